/* NRRD, with the header attached or detached. Teem, its own library, keeps errors in globals and holds a
 * whole volume in memory. */
#include "io/stack/header.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

struct nrrd {
    struct syrisc_header header;
    size_t dimension, sizes[SYRISC_HEADER_AXES];
    size_t first, spatial; /* the axes of space are so many from the first on */
    char extra;            /* the letter of one further axis, before or after them */
};

static bool read_type(const struct syrisc_header *header, struct syrisc_encoding *encoding,
                      struct syrisc_error *err)
{
    static const struct {
        const char *word;
        size_t size;
    } sizes[] = {{"float", 4}, {"double", 8}, {"char", 1},  {"int8", 1}, {"short", 2},
                 {"int16", 2}, {"long", 8},   {"int64", 8}, {"int", 4}};
    const char *type = syrisc_header_value(header, "type"), *endian = syrisc_header_value(header, "endian");
    for (size_t i = 0; type && i < SYRISC_COUNT_OF(sizes); i++)
        if (strcasestr(type, sizes[i].word)) {
            *encoding = (struct syrisc_encoding){sizes[i].size,
                                                 i < 2                   ? SYRISC_FLOATING
                                                 : tolower(*type) == 'u' ? SYRISC_UNSIGNED
                                                                         : SYRISC_SIGNED,
                                                 endian && strcasecmp(endian, "big") == 0};
            return true;
        }
    return syrisc_refuse(err, "its type, \"%.40s\", is no kind of number", type ? type : "");
}

static bool read_form(const struct syrisc_header *header, struct syrisc_header_data *data,
                      struct syrisc_error *err)
{
    const char *name = syrisc_header_value(header, "encoding");
    name = name ? name : "";
    double lines = 0;
    if (!strcasecmp(name, "gz") || !strcasecmp(name, "gzip"))
        data->form = SYRISC_DATA_PACKED;
    else if (!strcasecmp(name, "txt") || !strcasecmp(name, "text") || !strcasecmp(name, "ascii"))
        data->form = SYRISC_DATA_TEXT;
    else if (strcasecmp(name, "raw") != 0)
        return syrisc_refuse(err, "its encoding is \"%.40s\"; save it as raw, gzip or ascii", name);
    if (data->form != SYRISC_DATA_TEXT && data->layout.encoding.size > 1 &&
        !syrisc_header_value(header, "endian"))
        return syrisc_refuse(err, "its header lacks endian");
    data->file = syrisc_header_value(header, "data file");
    return syrisc_header_numbers(header, "byte skip", &data->skip, 1, err) &&
           syrisc_header_numbers(header, "line skip", &lines, 1, err) &&
           (lines == 0 || syrisc_refuse(err, "line skip is not read; give byte skip instead"));
}

/* The item for an axis in a list of words, (vectors) or "texts". */
static const char *item_at(const char *list, size_t index)
{
    for (; list && index; index--) {
        const char *closing =
            *list == '"' || *list == '(' ? strchr(list + 1, *list == '(' ? ')' : '"') : NULL;
        list = closing ? closing + 1 : list + strcspn(list, " \t");
        list += strspn(list, " \t");
    }
    return list && *list ? list : NULL;
}

/* 'C' or 'T' for an axis of channels or times, 'Z' for one of space. */
static char letter_of(const struct nrrd *self, size_t axis)
{
    const char *kind = item_at(syrisc_header_value(&self->header, "kinds"), axis);
    const char *direction = item_at(syrisc_header_value(&self->header, "space directions"), axis);
    if (kind && strncasecmp(kind, "time", 4) == 0)
        return 'T';
    if (direction)
        return *direction == '(' ? 'Z' : 'C';
    bool is_space = !kind || *kind == '?' || !strncasecmp(kind, "domain", 6) ||
                    !strncasecmp(kind, "space", 5) || !strncasecmp(kind, "none", 4);
    return is_space ? 'Z' : 'C';
}

static bool read_axes(struct nrrd *self, struct syrisc_error *err)
{
    if (!syrisc_header_counts(&self->header, "dimension", &self->dimension, 1, err))
        return false;
    if (self->dimension < 2 || self->dimension > 4)
        return syrisc_refuse(err, "it has %zu axes, not 2 to 4", self->dimension);
    self->first = letter_of(self, 0) != 'Z';
    while (self->spatial < 3 && self->first + self->spatial < self->dimension &&
           letter_of(self, self->first + self->spatial) == 'Z')
        self->spatial++;
    if (self->spatial < 2 || self->dimension > self->spatial + 1)
        return syrisc_refuse(err, "it needs two or three axes of space in a row, and at most one other");
    self->extra = letter_of(self, self->first ? 0 : self->dimension - 1);
    return syrisc_header_counts(&self->header, "sizes", self->sizes, self->dimension, err);
}

static double unit_at(const struct nrrd *self, const char *key, size_t index)
{
    const char *item = item_at(syrisc_header_value(&self->header, key), index);
    return item ? syrisc_stack_unit(item + (*item == '"'), strcspn(item + (*item == '"'), "\" ")) : NAN;
}

/* The initials of a space such as "right-anterior-superior" or "RAS". */
static void name_space(const char *name, char space[4])
{
    bool is_spelt_out = name && strchr(name, '-');
    for (int i = 0; name && *name && i < 3; i++) {
        if (toupper((unsigned char)*name) == "RAI"[i])
            space[i] = "RAI"[i];
        name += is_spelt_out ? strcspn(name, "-") : 1;
        name += *name == '-';
    }
}

static bool read_directions(const struct nrrd *self, struct syrisc_stack *stack, struct syrisc_error *err)
{
    const struct syrisc_header *header = &self->header;
    const char *name = syrisc_header_value(header, "space");
    double steps[3][3] = {[2] = {0, 0, 1}}, listed[16] = {0};
    size_t size = name ? 3 + (strcasestr(name, "time") != NULL) : 0;
    size_t vectors = self->spatial;
    if (!name && !syrisc_header_counts(header, "space dimension", &size, 1, err))
        return false;
    if (size > 4)
        return syrisc_refuse(err, "its space has %zu dimensions", size);
    vectors += size == 4 && self->dimension == 4 && !self->first &&
               !strcasestr(syrisc_header_value(header, "space directions"), "none");
    if (!syrisc_header_numbers(header, "space directions", listed, vectors * size, err))
        return false;
    bool has_units = syrisc_header_value(header, "space units"), is_plain = true;
    double lengths[3] = {NAN, NAN, NAN};
    for (size_t axis = 0; axis < self->spatial; axis++) {
        lengths[axis] = 0;
        for (size_t i = 0; i < 3; i++) {
            steps[axis][i] = i < size ? listed[axis * size + i] : 0;
            /* ITK and Slicer leave their millimetres unsaid. */
            double unit = has_units ? unit_at(self, "space units", i) : name ? 1e-3 : NAN;
            lengths[axis] = hypot(lengths[axis], steps[axis][i] != 0 ? steps[axis][i] * unit : 0);
            is_plain &= steps[axis][i] == (axis == i);
        }
    }
    for (int axis = 0; axis < 3 && (has_units || !is_plain); axis++)
        syrisc_stack_set_pitch(stack, axis, lengths[axis]);
    char space[] = "LPS";
    name_space(name, space);
    return self->spatial < 3 || syrisc_stack_orient(stack, steps, space, err);
}

static bool read_spacings(const struct nrrd *self, struct syrisc_stack *stack, struct syrisc_error *err)
{
    double spacings[SYRISC_HEADER_AXES] = {0};
    if (!syrisc_header_numbers(&self->header, "spacings", spacings, self->dimension, err))
        return false;
    for (size_t axis = 0; axis < self->spatial; axis++) {
        double spacing = spacings[self->first + axis], unit = unit_at(self, "units", self->first + axis);
        syrisc_stack_set_pitch(stack, (int)axis,
                               fabs(spacing) * (isnan(unit) ? unit_at(self, "space units", axis) : unit));
        stack->shape.is_reversed[axis] = spacing < 0;
    }
    return true;
}

static bool start(struct nrrd *self, struct syrisc_stack *stack, struct syrisc_error *err)
{
    const struct syrisc_header *header = &self->header;
    struct syrisc_header_data data = {0};
    if (!read_type(header, &data.layout.encoding, err) || !read_form(header, &data, err) ||
        !read_axes(self, err))
        return false;
    const size_t *sizes = self->sizes + self->first;
    size_t slices = self->spatial > 2 ? sizes[2] : 1;
    size_t others = self->dimension == self->spatial ? 1 : self->sizes[self->first ? 0 : self->spatial];
    data.layout = (struct syrisc_raw_layout){data.layout.encoding, sizes[0], sizes[1], slices * others, 0};
    stack->interleaved = self->first ? others : 1;
    const char *values = syrisc_header_value(header, "sample units");
    stack->shape.is_hounsfield = values && (strstr(values, "HU") || strcasestr(values, "hounsfield"));
    if (!(syrisc_header_value(header, "space directions") ? read_directions : read_spacings)(self, stack,
                                                                                             err) ||
        !syrisc_header_start_data(header, stack, data, err))
        return false;
    if (self->first)
        syrisc_stack_name_axes(stack, (char[]){'Z', self->extra}, (size_t[]){slices, others}, 2);
    else
        syrisc_stack_name_axes(stack, (char[]){self->extra, 'Z'}, (size_t[]){others, slices}, 2);
    return true;
}

bool syrisc_stack_start_nrrd(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct nrrd self = {0};
    bool ok = syrisc_header_read(&self.header, &stack->bytes, ':', NULL, err) && start(&self, stack, err);
    free(self.header.text);
    return ok;
}
