/* What ImageJ, OME and tifffile say of a TIFF in its description: axes, units and the meaning of values. */
#include "io/stack/format.h"

#include <expat.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

const char *syrisc_imagej_value(const char *description, const char *key)
{
    size_t length = strlen(key);
    if (description && strncmp(description, "ImageJ", 6) == 0)
        for (const char *at = description; (at = strchr(at, '\n')); at++)
            if (strncmp(at + 1, key, length) == 0 && at[1 + length] == '=')
                return at + 2 + length;
    return "";
}

static double imagej_number(const char *description, const char *key, double fallback)
{
    const char *value = syrisc_imagej_value(description, key);
    return *value ? syrisc_strtod(value, NULL) : fallback;
}

static size_t as_count(double value)
{
    return value >= 1 && value < 0x1p32 ? (size_t)value : 1;
}

static bool read_imagej_values(struct syrisc_stack *self, enum syrisc_number_kind kind,
                               struct syrisc_error *err)
{
    enum { STRAIGHT_LINE = 0, FOURTH_DEGREE = 3, NO_FUNCTION = 20 };
    const char *text = self->description, *unit = syrisc_imagej_value(text, "vunit");
    double function = imagej_number(text, "cf", NO_FUNCTION);
    self->shape.is_hounsfield = strncmp(unit, "HU", 2) == 0 || strncasecmp(unit, "hounsfield", 10) == 0;
    /* ImageJ calibrates whole numbers only, and holds signed ones with 32768 added. */
    if (function == NO_FUNCTION || kind == SYRISC_FLOATING ||
        (kind == SYRISC_SIGNED && imagej_number(text, "c0", 0) == -32768))
        return true;
    if (!(function >= STRAIGHT_LINE && function <= FOURTH_DEGREE))
        return syrisc_refuse(err,
                             "ImageJ's calibration of its values is no polynomial; convert it to 32 bits");
    for (int i = 0; i < function + 2; i++)
        self->calibration[i] = imagej_number(text, (char[]){'c', (char)('0' + i), '\0'}, 0);
    return true;
}

static void read_imagej_axes(struct syrisc_stack *self, const double per_unit[2])
{
    static const char *const units[] = {"unit", "yunit", "zunit"};
    const char *text = self->description;
    const size_t lengths[] = {as_count(imagej_number(text, "frames", 1)),
                              as_count(imagej_number(text, "slices", 1)),
                              as_count(imagej_number(text, "channels", 1))};
    for (int axis = 0; axis < 3; axis++) {
        const char *name = syrisc_imagej_value(text, units[axis]);
        name = *name ? name : syrisc_imagej_value(text, "unit");
        /* A spacing of 1 is left out, but a single slice does not know its stack's. */
        double size =
            axis < 2
                ? 1 / per_unit[axis]
                : fabs(imagej_number(text, "spacing", lengths[1] > 1 && self->shape.pages > 1 ? 1 : NAN));
        /* ImageJ keeps the inches of a picture that came with a printer's resolution. */
        if (*name && !(strncmp(name, "inch", 4) == 0 && 0.0254 * size >= SYRISC_COARSEST_MEANT_PIXEL))
            syrisc_stack_set_pitch(self, axis, size * syrisc_stack_unit(name, strcspn(name, "\r\n")));
    }
    if (self->shape.pages > 1)
        syrisc_stack_name_axes(self, "TZC", lengths, 3);
}

struct ome {
    struct syrisc_stack *stack;
    size_t images, samples; /* the colours of a pixel count as channels, but share a page */
    char letters[3];        /* the slowest axis first */
    size_t lengths[3];
};

static const char *attribute(const XML_Char **list, const char *stem, char letter, const char *ending)
{
    for (size_t length = strlen(stem); *list; list += 2)
        if (strncmp(*list, stem, length) == 0 && (!letter || (*list)[length] == letter) &&
            strcmp(*list + length + (letter != 0), ending) == 0)
            return list[1];
    return "";
}

static void on_element(void *user, const XML_Char *name, const XML_Char **list)
{
    struct ome *self = user;
    name = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    if (strcmp(name, "Channel") == 0 && self->images == 1)
        self->samples = as_count(syrisc_strtod(attribute(list, "SamplesPerPixel", 0, ""), NULL));
    if (strcmp(name, "Pixels") != 0 || self->images++)
        return;
    const char *order = attribute(list, "DimensionOrder", 0, "");
    for (int i = 0; i < 3; i++) {
        const char *unit = attribute(list, "PhysicalSize", "XYZ"[i], "Unit");
        syrisc_stack_set_pitch(self->stack, i,
                               syrisc_strtod(attribute(list, "PhysicalSize", "XYZ"[i], ""), NULL) *
                                   (*unit ? syrisc_stack_unit(unit, strlen(unit)) : 1e-6));
        self->letters[i] = (strlen(order) == 5 ? order : "XYZCT")[4 - i];
        self->lengths[i] = as_count(syrisc_strtod(attribute(list, "Size", self->letters[i], ""), NULL));
    }
}

static bool read_ome(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct ome self = {.stack = stack, .samples = 1};
    XML_Parser parser = XML_ParserCreate("UTF-8");
    if (!parser)
        return syrisc_fail(err, "Expat could not start");
    XML_SetUserData(parser, &self);
    XML_SetStartElementHandler(parser, on_element);
    size_t length = strlen(stack->description);
    bool is_sound =
        XML_Parse(parser, stack->description, (int)SYRISC_MIN(length, INT32_MAX), true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    for (int i = 0; i < 3; i++)
        self.lengths[i] /= self.letters[i] == 'C' && self.lengths[i] >= self.samples ? self.samples : 1;
    if (self.images)
        syrisc_stack_name_axes(stack, self.letters, self.lengths, 3);
    if (!is_sound || self.images > 1)
        stack->shape.no_volume =
            is_sound ? "it holds several OME images; save one" : "its OME-XML is damaged";
    return true;
}

/* The axes that count the pages are the leading ones whose lengths multiply to that. */
static void read_tifffile(struct syrisc_stack *self)
{
    json_t *root = json_loads(self->description, 0, NULL), *shape = json_object_get(root, "shape");
    const char *letters = json_string_value(json_object_get(root, "axes"));
    size_t lengths[SYRISC_MOST_AXES], count = 0;
    double pages = 1;
    for (; count < SYRISC_MIN(json_array_size(shape), SYRISC_MOST_AXES) && pages < (double)self->shape.pages;
         count++)
        pages *= (double)(lengths[count] = as_count(json_number_value(json_array_get(shape, count))));
    if (pages == (double)self->shape.pages)
        syrisc_stack_name_axes(self, letters && strlen(letters) >= count ? letters : NULL, lengths, count);
    json_decref(root);
}

bool syrisc_stack_describe(struct syrisc_stack *self, const double per_unit[2], enum syrisc_number_kind kind,
                           struct syrisc_error *err)
{
    const char *text = self->description ? self->description : "";
    if (strncmp(text, "ImageJ", 6) == 0) {
        read_imagej_axes(self, per_unit);
        return read_imagej_values(self, kind, err);
    }
    if (*text == '{')
        read_tifffile(self);
    return *text != '<' || !(strstr(text, "<OME") || strstr(text, ":OME")) || read_ome(self, err);
}
