#include "base/memory.h"
#include "scan/type.h"

#include <string.h>

struct sweep {
    char *key, *values;
    int component;

    char *name; /* after the last dot of `key`, which is cut there to leave the section */
    enum syrisc_dimension dimension;
    struct syrisc_list list;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct sweep, key, SYRISC_WORDS), .help = "The numeric key that changes, as SECTION.KEY."},
    {SYRISC_KEY(struct sweep, values, SYRISC_WORDS),
     .help = "The swept key's value in each frame, with its unit: a list, or A to B step S."},
    {SYRISC_KEY(struct sweep, component, SYRISC_CHOICE),
     .choices = (const char *const[]){"x", "y", "z", NULL}, .absent = "the whole value",
     .help = "The one value that changes in a key such as position or rotation."},
    {0},
};

static bool split_key(struct sweep *self, struct syrisc_error *err)
{
    char *dot = strrchr(self->key, '.');
    if (!dot || dot == self->key || !dot[1])
        return syrisc_refuse(err, "write it as SECTION.KEY, as in bead.radius or detector.distance");
    *dot = '\0';
    self->name = dot + 1;
    if (!dot[2] && strchr("xyzXYZ", dot[1]) && strchr(self->key, '.'))
        return syrisc_refuse(err, "write key = %s, and component = %s on a line of its own", self->key,
                             self->name);
    if (!strcasecmp(self->key, "scan") || !strcasecmp(self->key, "output") ||
        !strcasecmp(self->name, "pixels"))
        return syrisc_refuse(err, "%s.%s shapes the output, so it must be the same in every frame", self->key,
                             self->name);
    if (!strcasecmp(self->name, "stage"))
        return syrisc_refuse(err,
                             "a sweep cannot move a body on or off the stage; run the scene once for each");
    return true;
}

static bool read_values(struct sweep *self, struct syrisc_error *err)
{
    if (!syrisc_values_dimension(self->values, &self->dimension, err))
        return false;
    const struct syrisc_key key = {.name = "values", .form = SYRISC_LIST, .dimension = self->dimension};
    return syrisc_key_parse(&key, self->values, "", &self->list, err);
}

static bool load(struct syrisc_scan *scan, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    struct sweep *self = scan->details->own;
    if (!split_key(self, err))
        return syrisc_section_locate(scan->section, "key", err);
    if (!read_values(self, err))
        return syrisc_section_locate(scan->section, "values", err);
    if (!syrisc_section_find(scan->section, "interval"))
        scan->details->interval = 0;
    scan->sweeps = true;
    scan->details->views = (double)self->list.count;
    return true;
}

static void release(void *own)
{
    free(((struct sweep *)own)->list.values);
}

static void describe(const struct syrisc_scan *scan, size_t view, struct syrisc_frame *frame)
{
    const struct sweep *self = scan->details->own;
    const long per_value[] = {
        [SYRISC_PROJECTION] = 1, [SYRISC_FLAT] = scan->details->flats, [SYRISC_DARK] = scan->details->darks};
    size_t index = view / (size_t)SYRISC_MAX(per_value[frame->kind], 1);
    frame->value = self->list.values[SYRISC_MIN(index, self->list.count - 1)];
}

/* The key's present values: three, or else two. A key that is left out counts as 0, 0, 0. */
static bool read_components(const struct sweep *self, const struct syrisc_document *document,
                            double values[3], size_t *count, struct syrisc_error *err)
{
    const struct syrisc_section *section;
    if (!syrisc_document_find(document, self->key, &section, err))
        return false;
    const struct syrisc_entry *entry = syrisc_section_find(section, self->name);
    struct syrisc_key key = {.name = self->name, .form = SYRISC_TRIPLE, .dimension = self->dimension};
    *count = 3;
    if (!entry || syrisc_key_parse(&key, entry->value, "", values, err))
        return true;
    key.form = SYRISC_PAIR;
    *count = 2;
    if (self->component < 2 && syrisc_key_parse(&key, entry->value, "", values, err))
        return true;
    return syrisc_error_prefix(err, "%s.%s", self->key, self->name);
}

bool syrisc_scan_apply_sweep(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                             struct syrisc_document *document, struct syrisc_error *err)
{
    if (!self->sweeps)
        return true;
    const struct sweep *sweep = self->details->own;
    double values[3] = {0};
    size_t count = 1;
    if (sweep->component >= 0 && !read_components(sweep, document, values, &count, err))
        return syrisc_section_locate(self->section, "component", err);
    values[SYRISC_MAX(sweep->component, 0)] = frame->value;
    struct syrisc_string string = {0};
    for (size_t i = 0; i < count; i++)
        syrisc_string_printf(&string, "%s%.17g", i ? ", " : "", values[i]);
    syrisc_string_printf(&string, " %s", syrisc_dimension_words(sweep->dimension)->stored);
    char *text = syrisc_string_finish(&string, err);
    bool ok = text && syrisc_document_set(document, sweep->key, sweep->name, text, err);
    free(text);
    return ok || syrisc_section_locate(self->section, "key", err);
}

const struct syrisc_scan_type syrisc_sweep_scan = {
    .help = "Each frame gives one numeric key of the scene another value.",
    .keys = keys,
    .size = sizeof(struct sweep),
    .load = load,
    .release = release,
    .describe = describe,
};
