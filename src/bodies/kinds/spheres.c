#include "base/memory.h"
#include "bodies/balls.h"

enum { LEAF_SIZE = 64, LEAVES_PER_LAUNCH = 1 << 15, MOST_LANES = 1 << 14, GROUP_LANES = 32 };

static const struct syrisc_key keys[] = {
    SYRISC_BALLS_KEYS,
    {SYRISC_KEY(struct syrisc_balls, density_spread, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1,
     .fallback = "0",
     .help = "Random densities are spread evenly over the material's plus and minus this share of it, such "
             "as 20 %."},
    {SYRISC_KEY(struct syrisc_balls, gap, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 um",
     .help = "The least distance between the surfaces of random spheres."},
    {0},
};

struct visible_leaf {
    cl_int leaf, low, high;
};

struct state {
    struct syrisc_buffer *balls, *leaves, *sums;
    struct visible_leaf *visible;
    size_t visible_count;
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    static const struct syrisc_balls_rules rules = {
        .limit = SYRISC_MAX_SPHERES, .leaf_size = LEAF_SIZE, .reach = 1};
    return syrisc_balls_load(body, &rules, loader, err);
}

static struct syrisc_footprint footprint(const void *shape, size_t samples)
{
    const struct syrisc_balls *self = shape;
    size_t balls = self->item_count * sizeof *self->items, sums = samples * sizeof(cl_uint2);
    return (struct syrisc_footprint){balls + sums + (sizeof(struct visible_leaf) << self->depth),
                                     SYRISC_MAX(balls, sums)};
}

static void release_state(void *data)
{
    struct state *state = data;
    syrisc_buffer_release(state->balls);
    syrisc_buffer_release(state->leaves);
    syrisc_buffer_release(state->sums);
    free(state->visible);
    free(state);
}

static struct state *get_state(const struct syrisc_balls *self, const struct syrisc_cast *cast,
                               struct syrisc_error *err)
{
    struct state *state = *cast->state;
    if (state || !(state = syrisc_calloc(1, sizeof *state, err)))
        return state;
    if ((state->visible = syrisc_calloc((size_t)1 << self->depth, sizeof *state->visible, err)) &&
        (state->leaves = syrisc_buffer_acquire(cast->queue, sizeof *state->visible << self->depth, err)) &&
        (state->balls =
             syrisc_coords_upload(cast->queue, self->items, self->item_count * sizeof *self->items, err)))
        return *cast->state = state;
    release_state(state);
    return NULL;
}

static void find_visible(const struct syrisc_balls *self, const struct syrisc_cast *cast, int node,
                         struct state *state)
{
    struct syrisc_cast part = *cast;
    if (!syrisc_cast_cover(&part, &self->nodes[node]))
        return;
    for (int axis = 0; axis < 2; axis++)
        if (part.low[axis] >= cast->high[axis] || part.high[axis] <= cast->low[axis])
            return;
    int leaf = node - (1 << self->depth);
    if (leaf >= 0) {
        state->visible[state->visible_count++] = (struct visible_leaf){leaf, part.low[1], part.high[1]};
        return;
    }
    find_visible(self, cast, 2 * node, state);
    find_visible(self, cast, 2 * node + 1, state);
}

static bool sweep(const struct syrisc_balls *self, const struct syrisc_cast *cast, const struct state *state,
                  struct syrisc_error *err)
{
    struct syrisc_program program = {
        .file = "bodies/spheres.cl", .precision = cast->precision, .options = "-DSCATTER=0"};
    size_t rows = (size_t)(cast->high[1] - cast->low[1]);
    size_t band = SYRISC_MAX(syrisc_divide_up(rows, 16 * syrisc_queue_info(cast->queue)->compute_units), 4);
    return syrisc_cast_launch(
        cast, &program, "sweep_spheres", (struct syrisc_range){{syrisc_divide_up(rows, band)}, {1}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(state->balls), SYRISC_INT(self->item_count), SYRISC_INT(self->depth),
                         SYRISC_BUFFER(state->leaves), SYRISC_INT(state->visible_count),
                         SYRISC_INT(!cast->as_shape), SYRISC_INT(band)),
        err);
}

/* Work-items along x and y for one sphere: each takes some dozens of a common sphere's samples, and no more
 * than some thousands of the largest one's. */
static cl_int2 choose_lanes(const struct syrisc_balls *self, const struct syrisc_cast *cast)
{
    double across[2], diameter = 2 * fmax(self->mean_radius, self->greatest_radius / 16);
    for (int axis = 0; axis < 2; axis++)
        across[axis] =
            fmin(diameter / cast->view->pitch[axis] + 2, (double)(cast->high[axis] - cast->low[axis]));
    int wide = 1, tall = 1;
    while (wide < GROUP_LANES && 2 * wide <= across[0])
        wide *= 2;
    while (wide * tall < MOST_LANES && 32.0 * wide * tall < across[0] * across[1])
        tall *= 2;
    return (cl_int2){{wide, tall}};
}

static bool scatter(const struct syrisc_balls *self, const struct syrisc_cast *cast, struct state *state,
                    struct syrisc_error *err)
{
    struct syrisc_program program = {
        .file = "bodies/spheres.cl", .precision = cast->precision, .options = "-DSCATTER=1"};
    size_t row_bytes = (size_t)cast->view->count[0] * sizeof(cl_uint2);
    struct syrisc_kernel *kernel = syrisc_kernel_get(cast->queue, &program, "scatter_spheres", err);
    if (!kernel || !syrisc_buffer_reserve(cast->queue, &state->sums, cast->view->count[1] * row_bytes, err) ||
        !syrisc_queue_zero(cast->queue, state->sums, cast->low[1] * row_bytes,
                           (cast->high[1] - cast->low[1]) * row_bytes, err))
        return false;
    double unit = ldexp(2 * self->greatest_radius * fmax(self->greatest_density, 1), -31);
    cl_int2 lanes = choose_lanes(self, cast);
    size_t group = LEAF_SIZE, per_sphere = (size_t)lanes.s[0] * lanes.s[1];
    while (group > syrisc_kernel_max_work_group(kernel))
        group /= 2;
    size_t wide = SYRISC_MIN(per_sphere, group);
    for (size_t first = 0; first < state->visible_count; first += LEAVES_PER_LAUNCH) {
        size_t leaves = SYRISC_MIN(state->visible_count - first, LEAVES_PER_LAUNCH);
        struct syrisc_range range = {
            {per_sphere, syrisc_round_up(SYRISC_MIN(self->item_count, LEAF_SIZE), group / wide), leaves},
            {wide, group / wide, 1}};
        if (!syrisc_cast_launch(cast, &program, "scatter_spheres", range,
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(state->balls), SYRISC_INT(self->item_count),
                                                 SYRISC_INT(self->depth), SYRISC_BUFFER(state->leaves),
                                                 SYRISC_INT(first), SYRISC_INT(!cast->as_shape),
                                                 SYRISC_VALUE(lanes), SYRISC_COORD(unit),
                                                 SYRISC_BUFFER(state->sums)),
                                err))
            return false;
    }
    return syrisc_cast_launch(cast, &program, "collect_spheres", (struct syrisc_range){0},
                              SYRISC_ARGUMENTS(SYRISC_COORD(unit), SYRISC_BUFFER(state->sums)), err);
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    struct state *state = get_state(shape, cast, err);
    if (!state)
        return false;
    state->visible_count = 0;
    find_visible(shape, cast, 1, state);
    if (!state->visible_count)
        return true;
    if (!syrisc_queue_write(cast->queue, state->leaves, 0, state->visible,
                            state->visible_count * sizeof *state->visible, err))
        return false;
    return syrisc_queue_info(cast->queue)->is_gpu ? scatter(shape, cast, state, err)
                                                  : sweep(shape, cast, state, err);
}

const struct syrisc_body_type syrisc_spheres_body = {
    .name = "spheres",
    .help = "Many spheres, from a list or packed at random without overlaps. A list may add a column of "
            "relative densities.",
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
