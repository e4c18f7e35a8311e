#include "base/memory.h"
#include "keys/assign.h"
#include "scan/type.h"

#include <ctype.h>
#include <string.h>

enum { GRID, TOGETHER };

struct swept_key {
    char *key, *values;
    int component;

    char *name; /* after the last dot of `key`, which is cut there to leave the section */
    enum syrisc_dimension dimension;
    struct syrisc_list list;
    size_t stride; /* the views from one of its values to the next */
};

struct sweep {
    struct swept_key items[SYRISC_MOST_SWEPT_KEYS];
    int combine;
    size_t count;
    char *title;
};

static const char *const axes[] = {"x", "y", "z", NULL};

#define ROW(index, suffix, member, key_form)                                                                 \
    .name = #member suffix, .form = (key_form), .offset = offsetof(struct sweep, items[index].member)
/* clang-format off */
#define FURTHER_KEY(index, suffix, ordinal)                                                                  \
    {ROW(index, suffix, key, SYRISC_WORDS), .absent = "none", .help = "A " ordinal " key that changes."},    \
    {ROW(index, suffix, values, SYRISC_WORDS), .absent = "needed with key" suffix, .help = "The values of key" suffix "."},   \
    {ROW(index, suffix, component, SYRISC_CHOICE), .choices = axes, .absent = "the whole value",             \
     .help = "The one value that changes in key" suffix "."}
/* clang-format on */

/* Each swept key has three rows. */
enum { KEY_ROW, VALUES_ROW, COMPONENT_ROW, ROWS };
static const struct syrisc_key keys[] = {
    {ROW(0, "", key, SYRISC_WORDS), .help = "The numeric key that changes, as SECTION.KEY."},
    {ROW(0, "", values, SYRISC_WORDS),
     .help = "The swept key's value in each frame, with its unit: a list, or A to B step S."},
    {ROW(0, "", component, SYRISC_CHOICE), .choices = axes, .absent = "the whole value",
     .help = "The one value that changes in a key such as position or rotation."},
    FURTHER_KEY(1, "2", "second"),
    FURTHER_KEY(2, "3", "third"),
    FURTHER_KEY(3, "4", "fourth"),
    {SYRISC_KEY(struct sweep, combine, SYRISC_CHOICE),
     .choices = (const char *const[]){"grid", "together", NULL}, .fallback = "grid",
     .help = "Whether several keys take every combination, the last changing fastest, or change in step."},
    {0},
};
_Static_assert(SYRISC_COUNT_OF(keys) == ROWS * SYRISC_MOST_SWEPT_KEYS + 2, "each swept key needs its rows");

static const char *row_name(size_t index, size_t row)
{
    return keys[ROWS * index + row].name;
}

static bool split_key(struct swept_key *self, size_t index, struct syrisc_error *err)
{
    char *dot = strrchr(self->key, '.');
    if (strchr(self->key, ','))
        return syrisc_refuse(err, "it takes one key; give the next as key2, with its values2");
    if (!dot || dot == self->key || !dot[1])
        return syrisc_refuse(err, "write it as SECTION.KEY, as in bead.radius or detector.distance");
    *dot = '\0';
    if (!dot[2] && strchr("xyzXYZ", dot[1]) && strchr(self->key, '.')) {
        if (self->component >= 0)
            return syrisc_refuse(err, "it names a component already; leave %s out",
                                 row_name(index, COMPONENT_ROW));
        self->component = tolower((unsigned char)dot[1]) - 'x';
        dot = strrchr(self->key, '.');
        *dot = '\0';
    }
    self->name = dot + 1;
    if (!strcasecmp(self->key, "scan") || !strcasecmp(self->key, "output") ||
        !strcasecmp(self->name, "pixels"))
        return syrisc_refuse(err, "%s.%s shapes the output, so it must be the same in every frame", self->key,
                             self->name);
    if (!strcasecmp(self->name, "stage"))
        return syrisc_refuse(err,
                             "a sweep cannot move a body on or off the stage; run the scene once for each");
    for (const struct swept_key *other = self - index; other < self; other++)
        if (!strcasecmp(other->key, self->key) && !strcasecmp(other->name, self->name) &&
            (other->component == self->component || other->component < 0 || self->component < 0))
            return syrisc_refuse(err, "%s.%s is swept twice", self->key, self->name);
    return true;
}

static bool read_values(struct swept_key *self, struct syrisc_error *err)
{
    if (!syrisc_values_dimension(self->values, &self->dimension, err))
        return false;
    const struct syrisc_key key = {.name = "values", .form = SYRISC_LIST, .dimension = self->dimension};
    return syrisc_key_parse(&key, self->values, "", &self->list, err);
}

static bool load_key(struct sweep *self, size_t index, const struct syrisc_section *section,
                     struct syrisc_error *err)
{
    struct swept_key *item = &self->items[index];
    if (!item->key && !item->values && item->component < 0)
        return true;
    if (index > self->count || !item->key || !item->values)
        return syrisc_section_refuse(
            section, NULL, err, "%s is missing",
            row_name(self->count, index == self->count && item->key ? VALUES_ROW : KEY_ROW));
    self->count++;
    if (!split_key(item, index, err))
        return syrisc_section_locate(section, row_name(index, KEY_ROW), err);
    if (!read_values(item, err))
        return syrisc_section_locate(section, row_name(index, VALUES_ROW), err);
    return self->combine == GRID || item->list.count == self->items->list.count ||
           syrisc_section_refuse(section, row_name(index, VALUES_ROW), err,
                                 "keys that change together need equally many values, not %zu and %zu",
                                 self->items->list.count, item->list.count);
}

static bool load(struct syrisc_scan *scan, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    struct sweep *self = scan->details->own;
    for (size_t i = 0; i < SYRISC_MOST_SWEPT_KEYS; i++)
        if (!load_key(self, i, scan->section, err))
            return false;
    double views = 1;
    for (size_t i = self->count; i--;) {
        self->items[i].stride = self->combine == GRID ? (size_t)fmin(views, SYRISC_MAX_FRAMES) : 1;
        views = (self->combine == GRID ? views : 1) * (double)self->items[i].list.count;
    }
    struct syrisc_string title = {0};
    for (size_t i = 0; i < self->count; i++)
        syrisc_string_printf(&title, "%s%s.%s", i ? ", " : "", self->items[i].key, self->items[i].name);
    if (!syrisc_section_find(scan->section, "interval"))
        scan->details->interval = 0;
    scan->sweeps = true;
    scan->details->views = views;
    return (self->title = syrisc_string_finish(&title, err)) != NULL;
}

static void release(void *own)
{
    struct sweep *self = own;
    for (size_t i = 0; i < self->count; i++)
        free(self->items[i].list.values);
    free(self->title);
}

static void describe(const struct syrisc_scan *scan, size_t view, struct syrisc_frame *frame)
{
    const struct sweep *self = scan->details->own;
    const long per_value[] = {
        [SYRISC_PROJECTION] = 1, [SYRISC_FLAT] = scan->details->flats, [SYRISC_DARK] = scan->details->darks};
    size_t index = view / (size_t)SYRISC_MAX(per_value[frame->kind], 1);
    index = SYRISC_MIN(index, (size_t)scan->details->views - 1);
    frame->value = self->count > 1 ? (double)index : self->items->list.values[index];
}

const char *syrisc_scan_swept_keys(const struct syrisc_scan *self)
{
    return self->sweeps ? ((const struct sweep *)self->details->own)->title : NULL;
}

size_t syrisc_scan_extremes(const struct syrisc_scan *self, struct syrisc_frame *frames)
{
    const struct sweep *sweep = self->details->own;
    for (size_t i = 0; i < 2 * sweep->count; i++) {
        const struct swept_key *item = &sweep->items[i / 2];
        const double *values = item->list.values;
        size_t best = 0;
        for (size_t k = 1; k < item->list.count; k++)
            best = (i % 2 ? values[k] > values[best] : values[k] < values[best]) ? k : best;
        frames[i] =
            syrisc_scan_frame(self, SYRISC_PROJECTION, best * item->stride * SYRISC_MAX(self->steps, 1));
    }
    return 2 * sweep->count;
}

bool syrisc_scan_apply_sweep(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                             struct syrisc_document *document, struct syrisc_error *err)
{
    const struct sweep *sweep = self->sweeps ? self->details->own : NULL;
    for (size_t i = 0; sweep && i < sweep->count; i++) {
        const struct swept_key *item = &sweep->items[i];
        size_t view = (size_t)fmin(fmax(frame->value, 0), self->details->views - 1);
        double value =
            sweep->count == 1 ? frame->value : item->list.values[view / item->stride % item->list.count];
        const struct syrisc_assignment number = {item->key, item->name,      item->component,
                                                 value,     item->dimension, self->find_key};
        if (!syrisc_document_assign(document, &number, err))
            return syrisc_section_locate(self->section, row_name(i, KEY_ROW), err);
    }
    return true;
}

const struct syrisc_scan_type syrisc_sweep_scan = {
    .help = "Each frame gives up to four numeric keys of the scene other values.",
    .keys = keys,
    .size = sizeof(struct sweep),
    .load = load,
    .release = release,
    .describe = describe,
};
