/* The named parts of a mesh file. */
#include "io/mesh/format.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_LISTED = 8 };

bool syrisc_mesh_add_part(struct syrisc_mesh *self, const char *name, bool is_group, struct syrisc_error *err)
{
    if (self->part_count == SYRISC_MAX_LIST_ITEMS)
        return syrisc_refuse(err, "a mesh may have at most %d objects and groups", SYRISC_MAX_LIST_ITEMS);
    if (!syrisc_reserve(&self->parts, &self->part_capacity, self->part_count + 1, sizeof *self->parts, err))
        return false;
    char *copy = syrisc_format(err, "%.*s", SYRISC_MAX_NAME_BYTES, name);
    if (copy)
        self->parts[self->part_count++] = (struct syrisc_mesh_part){copy, self->triangle_count, is_group};
    return copy;
}

struct wish {
    const char *name;
    bool granted;
};

static int compare_wishes(const void *a, const void *b)
{
    return strcasecmp(((const struct wish *)a)->name, ((const struct wish *)b)->name);
}

static bool grant(struct wish *wishes, size_t count, const char *name)
{
    struct wish *found = bsearch(&(struct wish){.name = name}, wishes, count, sizeof *wishes, compare_wishes);
    if (found)
        found->granted = true;
    return found;
}

static void keep_wanted(struct syrisc_mesh *self, struct wish *wishes, size_t count)
{
    /* Numbers count the objects, or the groups of a file that has none. */
    bool only_groups = true, in_object = false;
    for (size_t i = 0; i < self->part_count; i++)
        only_groups &= self->parts[i].is_group;
    size_t kept = 0, number = 0;
    for (size_t i = 0; i < self->part_count; i++) {
        const struct syrisc_mesh_part *part = &self->parts[i];
        bool wanted = grant(wishes, count, part->name);
        if (part->is_group == only_groups) {
            char digits[24];
            snprintf(digits, sizeof digits, "%zu", ++number);
            wanted |= grant(wishes, count, digits);
        }
        if (!part->is_group)
            in_object = wanted;
        size_t length = (i + 1 < self->part_count ? part[1].first : self->triangle_count) - part->first;
        if (wanted || in_object) {
            memmove(self->triangles + kept, self->triangles + part->first, length * sizeof *self->triangles);
            kept += length;
        }
    }
    self->triangle_count = kept;
}

static bool refuse_wish(const struct syrisc_mesh *self, const char *name, struct syrisc_error *err)
{
    struct syrisc_string list = {0};
    for (size_t i = 0; i < SYRISC_MIN(self->part_count, MOST_LISTED); i++)
        syrisc_string_printf(&list, "%s\"%.60s\"", i ? ", " : "", self->parts[i].name);
    char *names = syrisc_string_finish(&list, err);
    if (names)
        syrisc_refuse(err, "the file has no object \"%.60s\" (numbers count from 1); it has %s%s", name,
                      self->part_count ? names : "no named objects",
                      self->part_count > MOST_LISTED ? " and more" : "");
    free(names);
    return false;
}

bool syrisc_mesh_select(struct syrisc_mesh *self, const struct syrisc_texts *wanted, struct syrisc_error *err)
{
    struct wish *wishes = syrisc_calloc(wanted->count, sizeof *wishes, err);
    if (!wishes)
        return false;
    for (size_t i = 0; i < wanted->count; i++)
        wishes[i].name = wanted->items[i];
    qsort(wishes, wanted->count, sizeof *wishes, compare_wishes);
    size_t count = 0;
    for (size_t i = 0; i < wanted->count; i++)
        if (!count || compare_wishes(&wishes[count - 1], &wishes[i]) != 0)
            wishes[count++] = wishes[i];
    keep_wanted(self, wishes, count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = wishes[i].granted || refuse_wish(self, wishes[i].name, err);
    free(wishes);
    while (self->part_count)
        free(self->parts[--self->part_count].name);
    return ok && (self->triangle_count || syrisc_refuse(err, "these objects have no faces"));
}
