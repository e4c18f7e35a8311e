#include "base/memory.h"
#include "bodies/balls.h"

enum { REACH = 2 };

static const struct syrisc_key keys[] = {SYRISC_BALLS_KEYS, {0}};

struct state {
    struct syrisc_buffer *balls, *nodes;
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    static const struct syrisc_balls_rules rules = {
        .limit = SYRISC_MAX_METABALLS, .leaf_size = 8, .reach = REACH, .blend = true};
    return syrisc_balls_load(body, &rules, loader, err);
}

static size_t node_bytes(const struct syrisc_balls *self)
{
    return 2 * sizeof *self->nodes << self->depth;
}

static struct syrisc_footprint footprint(const void *shape, size_t samples)
{
    (void)samples;
    const struct syrisc_balls *self = shape;
    size_t balls = self->item_count * sizeof *self->items;
    return (struct syrisc_footprint){balls + node_bytes(self), SYRISC_MAX(balls, node_bytes(self))};
}

static void release_state(void *data)
{
    struct state *state = data;
    syrisc_buffer_release(state->balls);
    syrisc_buffer_release(state->nodes);
    free(state);
}

static struct state *get_state(const struct syrisc_balls *self, const struct syrisc_cast *cast,
                               struct syrisc_error *err)
{
    struct state *state = *cast->state;
    if (state || !(state = syrisc_calloc(1, sizeof *state, err)))
        return state;
    if ((state->balls =
             syrisc_coords_upload(cast->queue, self->items, self->item_count * sizeof *self->items, err)) &&
        (state->nodes = syrisc_coords_upload(cast->queue, self->nodes, node_bytes(self), err)))
        return *cast->state = state;
    release_state(state);
    return NULL;
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    const struct syrisc_balls *self = shape;
    const struct state *state = get_state(self, cast, err);
    return state &&
           syrisc_cast_run(cast, "bodies/metaballs.cl", "project_metaballs",
                           SYRISC_ARGUMENTS(SYRISC_BUFFER(state->balls), SYRISC_INT(self->item_count),
                                            SYRISC_INT(self->depth), SYRISC_BUFFER(state->nodes),
                                            SYRISC_COORD(2 * REACH * self->greatest_radius)),
                           err);
}

const struct syrisc_body_type syrisc_metaballs_body = {
    .name = "metaballs",
    .help = "Balls that blend into one smooth body where they come near each other, from a list or as a "
            "random cloud.",
    .keys = keys,
    .size = sizeof(struct syrisc_balls),
    .load = load,
    .release = syrisc_balls_release,
    .bounds = syrisc_balls_bounds,
    .detail = syrisc_balls_detail,
    .footprint = footprint,
    .project = project,
    .release_state = release_state,
};
