#include "bodies/volume/labels.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* One less than a byte holds, for the empty voxel. */
enum { MOST_MATERIALS = SYRISC_MIN(SYRISC_MAX_MATERIALS_PER_PLANE, UINT8_MAX) };

/* Returns what follows the number and any space, or NULL. */
static const char *take_number(const char *text, double *number)
{
    char *end;
    *number = syrisc_strtod(text, &end);
    return end != text && isfinite(*number) ? end + strspn(end, " \t") : NULL;
}

static const struct syrisc_material *find_material(const char *text, const struct syrisc_loader *loader,
                                                   struct syrisc_error *err)
{
    text += strspn(text, " \t");
    size_t length = strlen(text), quoted = length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;
    char *name = syrisc_format(err, "%.*s", (int)(length - 2 * quoted), text + quoted);
    const struct syrisc_material *material =
        name ? syrisc_catalogue_find(loader->materials, name, err) : NULL;
    free(name);
    return material;
}

static bool parse_item(struct syrisc_label_range *range, const char *item, struct syrisc_body *body,
                       const struct syrisc_loader *loader, struct syrisc_error *err)
{
    const char *rest = take_number(item, &range->low);
    range->high = range->low;
    if (rest && strncasecmp(rest, "to", 2) == 0)
        rest = take_number(rest + 2, &range->high);
    if (!rest || (*rest != ':' && *rest != '=') || !rest[1] || range->high < range->low)
        return syrisc_refuse(err, "\"%.60s\" is no label; write them as 1: water, 2: bone, 10 to 20: pmma",
                             item);
    const struct syrisc_material *material = find_material(rest + 1, loader, err);
    if (!material)
        return false;
    size_t index = 0;
    while (index < body->material_count && body->materials[index] != material)
        index++;
    if (index == MOST_MATERIALS)
        return syrisc_refuse(err, "a volume may have at most %d materials", MOST_MATERIALS);
    body->materials[index] = material;
    body->material_count = SYRISC_MAX(body->material_count, index + 1);
    range->material = (int)index + 1;
    return true;
}

static int compare_ranges(const void *first, const void *second)
{
    const struct syrisc_label_range *a = first, *b = second;
    return (a->low > b->low) - (a->low < b->low);
}

bool syrisc_labels_parse(struct syrisc_labels *self, const struct syrisc_texts *items,
                         struct syrisc_body *body, const struct syrisc_loader *loader,
                         struct syrisc_error *err)
{
    if (!(self->ranges = syrisc_calloc(items->count, sizeof *self->ranges, err)) ||
        !(body->materials = syrisc_calloc(MOST_MATERIALS, sizeof *body->materials, err)))
        return false;
    for (; self->count < items->count; self->count++)
        if (!parse_item(&self->ranges[self->count], items->items[self->count], body, loader, err))
            return false;
    qsort(self->ranges, self->count, sizeof *self->ranges, compare_ranges);
    for (size_t i = 1; i < self->count; i++)
        if (self->ranges[i].low <= self->ranges[i - 1].high)
            return syrisc_refuse(err, "the label %.10g is given twice", self->ranges[i].low);
    return true;
}

size_t syrisc_labels_apply(const struct syrisc_labels *self, const double *values, size_t count,
                           float *materials)
{
    struct syrisc_label_range range = {1, 0, 0}; /* the last one found */
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        if (!(value >= range.low && value <= range.high)) {
            const struct syrisc_label_range *at = self->ranges;
            for (size_t left = self->count; left > 1; left -= left / 2)
                at += at[left / 2].low <= value ? left / 2 : 0;
            if (value >= at->low && value <= at->high)
                range = *at;
            else if (value == 0)
                range = (struct syrisc_label_range){0};
            else
                return i;
        }
        materials[i] = (float)range.material;
    }
    return count;
}
