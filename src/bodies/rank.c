/* Decides which of any two solids fills the space that they share. */
#include "base/memory.h"
#include "bodies/type.h"

#include <float.h>
#include <string.h>

/* Single precision makes a tie of volumes that differ only by rounding. Room is left below for guests. */
static uint32_t size_bits(double size)
{
    float rounded = (float)fmin(fmax(size, FLT_MIN), FLT_MAX);
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits;
}

struct entry {
    struct syrisc_body *body;
    double held_size; /* its own, where it counts as smaller for being a guest; else 0 */
};

/* A guest counts as smaller than its host, whatever its volume. One that adds is only just smaller. */
static void rank_family(struct entry *entries, const struct syrisc_body *member, uint32_t limit,
                        bool in_solid)
{
    struct entry *entry = &entries[member->index];
    struct syrisc_body *body = entry->body;
    body->is_ranked = syrisc_body_is_traced(body) && (in_solid || !body->adds);
    body->rank.least_size = body->rank.most_size = limit;
    if (!body->adds) {
        struct syrisc_parts parts = syrisc_body_parts(body);
        body->rank.least_size = SYRISC_MIN(size_bits(parts.least_size), limit);
        body->rank.most_size = SYRISC_MIN(size_bits(parts.most_size), limit);
        entry->held_size = size_bits(parts.most_size) > limit ? parts.most_size : 0;
    }
    for (const struct syrisc_body *guest = body->first_guest; guest; guest = guest->next_guest)
        rank_family(entries, guest, body->rank.least_size - 1, in_solid || !body->adds);
}

static int by_precedence(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if (a->held_size != b->held_size)
        return a->held_size < b->held_size ? -1 : 1;
    return a->body->index > b->body->index ? -1 : 1;
}

static bool set_orders(struct entry *entries, size_t count, struct syrisc_error *err)
{
    qsort(entries, count, sizeof *entries, by_precedence);
    size_t order = 0;
    for (size_t i = 0; i < count; i++) {
        struct syrisc_body *body = entries[i].body;
        order += syrisc_body_is_traced(body) ? syrisc_body_parts(body).solid_count : 0;
        if (order >= UINT32_MAX)
            return syrisc_section_refuse(body->section, NULL, err, "a scene holds at most %u solids",
                                         UINT32_MAX - 1);
        body->rank.order = (uint32_t)order;
    }
    return true;
}

/* Within a plane, the bodies off the stage come first. */
static int by_plane(const void *first, const void *second)
{
    const struct syrisc_body *a = ((const struct entry *)first)->body,
                             *b = ((const struct entry *)second)->body;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    if (a->on_stage != b->on_stage)
        return a->on_stage ? 1 : -1;
    return a->index > b->index ? -1 : 1;
}

static void link_off_stage(struct entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, by_plane);
    const struct syrisc_body *first = NULL;
    for (size_t i = 0; i < count; i++) {
        struct syrisc_body *body = entries[i].body;
        if (first && first->distance != body->distance)
            first = NULL;
        if (body->is_ranked && body->on_stage) {
            body->first_off_stage = first;
        } else if (body->is_ranked) {
            body->next_off_stage = first;
            first = body;
        }
    }
}

bool syrisc_bodies_rank(struct syrisc_bodies *bodies, struct syrisc_error *err)
{
    struct entry *entries = syrisc_calloc(bodies->count, sizeof *entries, err);
    if (!entries)
        return false;
    for (size_t i = bodies->count; i-- > 0;) {
        struct syrisc_body *body = entries[i].body = &bodies->items[i];
        if (body->host) {
            body->next_guest = body->host->first_guest;
            bodies->items[body->host->index].first_guest = body;
        }
    }
    for (size_t i = 0; i < bodies->count; i++)
        if (!bodies->items[i].host)
            rank_family(entries, &bodies->items[i], size_bits(INFINITY), false);
    bool ok = set_orders(entries, bodies->count, err);
    link_off_stage(entries, bodies->count);
    free(entries);
    return ok;
}
