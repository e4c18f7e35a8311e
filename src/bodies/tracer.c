#include "bodies/tracer.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

enum {
    LEAST_CELL_BITS = 6, /* so that a cell holds whole tiles */
    MOST_TILE_BUNDLES = 16,
    LEAST_SOFTENED = 16, /* samples a side, that a team takes */
    MOST_SOFTENED = 128,
    TEAM_BYTES = 24 << 10,
    FEW_MEMBERS = 8,
    MOST_CELLS_PER_MEMBER = 32,
    MEMBER_NUMBERS = SYRISC_POSE_NUMBERS + SYRISC_SOLID_NUMBERS + 2,
    MEMBER_INTS = 16,
    MEMBER_BYTES = MEMBER_NUMBERS * sizeof(double) + MEMBER_INTS * sizeof(cl_int)
};

struct syrisc_tracer {
    struct syrisc_offsets total;
    bool has_kind[SYRISC_MESH + 1], has_overlaps;
    bool *is_sent; /* for each body */
    struct syrisc_buffer *nodes, *numbers, *indices, *launch, *flag;
    unsigned char *packed; /* what `launch` gets: the members, and the lists of the cells */
    size_t packed_capacity;
};

static struct syrisc_offsets offsets_after(const struct syrisc_body *body)
{
    struct syrisc_offsets end = body->offsets;
    if (body->type->parts) {
        struct syrisc_parts parts = syrisc_body_parts(body);
        end.nodes += parts.tree->node_count;
        end.numbers += parts.number_count;
        end.indices += parts.index_count;
    }
    return end;
}

void syrisc_tracer_lay_out(struct syrisc_bodies *bodies)
{
    for (size_t i = 1; i < bodies->count; i++)
        bodies->items[i].offsets = offsets_after(&bodies->items[i - 1]);
}

struct syrisc_footprint syrisc_tracer_footprint(const struct syrisc_body *body)
{
    struct syrisc_offsets first = body->offsets, end = offsets_after(body);
    size_t own = (end.nodes - first.nodes) * sizeof(struct syrisc_node) +
                 (end.numbers - first.numbers) * sizeof(double) +
                 (end.indices - first.indices) * sizeof(uint32_t);
    size_t largest = SYRISC_MAX(end.nodes * sizeof(struct syrisc_node),
                                SYRISC_MAX(end.numbers * sizeof(double), end.indices * sizeof(uint32_t)));
    return (struct syrisc_footprint){own + MEMBER_BYTES + MOST_CELLS_PER_MEMBER * sizeof(cl_int), largest};
}

struct syrisc_tracer *syrisc_tracer_create(const struct syrisc_bodies *bodies, struct syrisc_error *err)
{
    struct syrisc_tracer *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    for (size_t i = 0, traced = 0; i < bodies->count; i++) {
        self->total = offsets_after(&bodies->items[i]);
        if (!syrisc_body_is_traced(&bodies->items[i]))
            continue;
        struct syrisc_parts parts = syrisc_body_parts(&bodies->items[i]);
        self->has_kind[parts.kind] = true;
        self->has_overlaps |= traced++ || !parts.is_disjoint;
    }
    bool fits =
        SYRISC_MAX(self->total.numbers, self->total.indices) <= UINT32_MAX ||
        syrisc_refuse(err, "the meshes and lists of a scene hold at most %u numbers together", UINT32_MAX);
    if (fits && (self->is_sent = syrisc_calloc(bodies->count, sizeof *self->is_sent, err)))
        return self;
    syrisc_tracer_destroy(self);
    return NULL;
}

void syrisc_tracer_destroy(struct syrisc_tracer *self)
{
    if (!self)
        return;
    struct syrisc_buffer *buffers[] = {self->nodes, self->numbers, self->indices, self->launch, self->flag};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        syrisc_buffer_release(buffers[i]);
    free(self->packed);
    free(self->is_sent);
    free(self);
}

static bool send_parts(struct syrisc_tracer *self, struct syrisc_queue *queue, const struct syrisc_body *body,
                       struct syrisc_error *err)
{
    if (!body->type->parts || self->is_sent[body->index])
        return true;
    struct syrisc_parts parts = syrisc_body_parts(body);
    enum syrisc_precision precision = syrisc_coord_precision(queue);
    size_t node = sizeof(struct syrisc_node), index = sizeof *parts.indices;
    self->is_sent[body->index] =
        syrisc_buffer_reserve(queue, &self->nodes, self->total.nodes * node, err) &&
        syrisc_buffer_reserve(queue, &self->numbers, self->total.numbers * syrisc_real_size(precision),
                              err) &&
        (!parts.index_count ||
         syrisc_buffer_reserve(queue, &self->indices, self->total.indices * index, err)) &&
        syrisc_queue_write(queue, self->nodes, body->offsets.nodes * node, parts.tree->nodes,
                           parts.tree->node_count * node, err) &&
        syrisc_queue_write_reals(queue, self->numbers, body->offsets.numbers, parts.numbers,
                                 parts.number_count, precision, err) &&
        syrisc_queue_write(queue, self->indices, body->offsets.indices * index, parts.indices,
                           parts.index_count * index, err);
    return self->is_sent[body->index];
}

/* As `struct member` in members.cl. Returns its size. */
static size_t pack_member(const struct syrisc_queue *queue, const struct syrisc_member *member, int *meshes,
                          unsigned char *packed)
{
    const struct syrisc_body *body = member->body;
    double numbers[MEMBER_NUMBERS] = {0};
    struct syrisc_parts parts = {.kind = SYRISC_CONVEX, .is_disjoint = true};
    syrisc_pose_flatten(member->pose, numbers);
    if (body->type->solid) {
        struct syrisc_solid solid = body->type->solid(body->shape);
        syrisc_solid_flatten(&solid, numbers + SYRISC_POSE_NUMBERS);
    } else {
        parts = syrisc_body_parts(body);
    }
    struct syrisc_bounds own = syrisc_body_bounds(body), box = syrisc_pose_bounds(member->pose, &own);
    double rounding = 1e-6 * (fabs(box.low[2]) + fabs(box.high[2]));
    numbers[MEMBER_NUMBERS - 2] = box.low[2] - rounding;
    numbers[MEMBER_NUMBERS - 1] = box.high[2] + rounding;
    const cl_uint ints[MEMBER_INTS] = {member->low[0],
                                       member->low[1],
                                       member->high[0],
                                       member->high[1],
                                       parts.kind,
                                       member->target,
                                       member->is_background,
                                       member->sums || parts.is_disjoint,
                                       *meshes,
                                       member->rank.least_size,
                                       member->rank.most_size,
                                       member->rank.order,
                                       body->offsets.nodes,
                                       parts.tree ? parts.tree->first_item : 0,
                                       body->offsets.numbers,
                                       body->offsets.indices};
    *meshes += parts.kind == SYRISC_MESH;
    size_t bytes = syrisc_coords_pack(queue, numbers, MEMBER_NUMBERS, packed);
    memcpy(packed + bytes, ints, sizeof ints);
    return bytes + sizeof ints;
}

/* Squares of samples, each with a list of the members that may meet it. */
struct cells {
    int bits;
    long count[2];
    size_t entries;
};

struct cell_range {
    long first[2], end[2];
};

static struct cell_range cells_of(const struct syrisc_cast *cast, const struct syrisc_member *member,
                                  int bits)
{
    struct cell_range range = {0};
    for (int axis = 0; axis < 2; axis++) {
        long low = SYRISC_MAX(member->low[axis], cast->low[axis]),
             high = SYRISC_MIN(member->high[axis], cast->high[axis]);
        if (low >= high)
            return (struct cell_range){0};
        range.first[axis] = (low - cast->low[axis]) >> bits;
        range.end[axis] = ((high - 1 - cast->low[axis]) >> bits) + 1;
    }
    return range;
}

static struct cells choose_cells(const struct syrisc_cast *cast, const struct syrisc_member *members,
                                 size_t count)
{
    for (struct cells cells = {.bits = LEAST_CELL_BITS};; cells.bits++) {
        for (int axis = 0; axis < 2; axis++)
            cells.count[axis] = ((cast->high[axis] - 1 - cast->low[axis]) >> cells.bits) + 1;
        size_t all = (size_t)(cells.count[0] * cells.count[1]);
        if (all > (count > FEW_MEMBERS ? 2 * count : 1))
            continue;
        cells.entries = all + 1;
        for (size_t i = 0; i < count; i++) {
            struct cell_range range = cells_of(cast, &members[i], cells.bits);
            cells.entries += (size_t)((range.end[0] - range.first[0]) * (range.end[1] - range.first[1]));
        }
        if (cells.entries <= MOST_CELLS_PER_MEMBER * count)
            return cells;
    }
}

/* Counts the members of each cell, and then fills the lists from their ends. */
static void list_members(const struct syrisc_cast *cast, const struct syrisc_member *members, size_t count,
                         const struct cells *cells, cl_int *lists)
{
    long all = cells->count[0] * cells->count[1];
    memset(lists, 0, (size_t)(all + 1) * sizeof *lists);
    lists[0] = (cl_int)all + 1;
    for (int fills = 0; fills < 2; fills++) {
        for (size_t i = count; i-- > 0;) {
            struct cell_range range = cells_of(cast, &members[i], cells->bits);
            for (long y = range.first[1]; y < range.end[1]; y++)
                for (long cell = y * cells->count[0] + range.first[0];
                     cell < y * cells->count[0] + range.end[0]; cell++)
                    if (fills)
                        lists[--lists[cell]] = (cl_int)i;
                    else
                        lists[cell]++;
        }
        for (long cell = 0; !fills && cell < all; cell++)
            lists[cell + 1] += lists[cell];
    }
}

/* As in members.cl. */
struct team {
    int lanes, width, bundle_width;
    double most_candidates;
    size_t tiles_per_unit; /* that keep the device busy */
};

/* Oclgrind calls itself a CPU and a GPU, and is to test what a GPU runs. PoCL, where a test lets it pass for
 * a GPU, cannot compile a team's barriers. */
static struct team team_of(const struct syrisc_device_info *info)
{
    if (info->is_cpu && !info->is_gpu)
        return (struct team){16, 1, 4, 2048, 2};
    bool has_teams =
        info->max_work_group >= 64 && info->local_memory >= TEAM_BYTES && !(info->is_cpu && info->is_pocl);
    int width = has_teams ? 8 : 1;
    return (struct team){1, width, width, 96, info->is_cpu ? 0 : 16};
}

/* The parts that an average square of so many samples a side meets, were they spread over the body's box. */
static double parts_met(const struct syrisc_view *view, const struct syrisc_member *member, int width)
{
    if (!member->body->type->parts)
        return 0;
    struct syrisc_parts parts = syrisc_body_parts(member->body);
    struct syrisc_bounds box = syrisc_pose_bounds(member->pose, &parts.tree->bounds);
    double count = parts.kind == SYRISC_MESH ? (double)parts.index_count / 3 : (double)parts.solid_count;
    for (int axis = 0; axis < 2; axis++)
        count *= fmin(width * view->pitch[axis] / (box.high[axis] - box.low[axis]), 1);
    return count;
}

/* In samples. A wider tile shares its search among more rays, as long as its list holds what it finds. */
static int choose_tile_width(const struct syrisc_cast *cast, const struct team *team,
                             const struct syrisc_member *members, size_t count)
{
    size_t samples = (size_t)(cast->high[0] - cast->low[0]) * (size_t)(cast->high[1] - cast->low[1]);
    size_t tiles = team->tiles_per_unit * syrisc_queue_info(cast->queue)->compute_units;
    int width = SYRISC_MIN(1 << LEAST_CELL_BITS, MOST_TILE_BUNDLES * team->bundle_width);
    while (width > team->bundle_width && samples < tiles * width * width)
        width /= 2;
    for (size_t i = 0; i < count; i++)
        while (width > team->bundle_width &&
               4 * parts_met(cast->view, &members[i], width) > team->most_candidates)
            width /= 2;
    return width;
}

/* It is compiled for what the scene has. Left to itself, NVIDIA's assembler gives registers to all that the
 * outer loops share, and then has room for few teams. */
static struct syrisc_kernel *get_kernel(const struct syrisc_tracer *self, const struct syrisc_cast *cast,
                                        const struct team *team, bool finds_spans, struct syrisc_error *err)
{
    const bool *has = self->has_kind;
    /* A lone body spares a team registers. Elsewhere it would only be one more program to compile. */
    bool overlaps = self->has_overlaps || finds_spans || team->width == 1;
    char options[256];
    snprintf(options, sizeof options,
             "-DLANES=%d -DTEAM_WIDTH=%d -DFINDS_SPANS=%d -DHAS_OVERLAPS=%d -DHAS_CONVEX=%d -DHAS_SPHERES=%d "
             "-DHAS_GRAINS=%d -DHAS_METABALLS=%d -DHAS_MESHES=%d%s",
             team->lanes, team->width, finds_spans, overlaps, overlaps || has[SYRISC_CONVEX],
             has[SYRISC_SPHERES], has[SYRISC_ELLIPSOIDS] || has[SYRISC_FIBRES], has[SYRISC_METABALLS],
             has[SYRISC_MESH], syrisc_queue_info(cast->queue)->is_nvidia ? " -cl-nv-maxrregcount=128" : "");
    struct syrisc_program program = {
        .file = "bodies/solids/trace.cl", .precision = cast->precision, .options = options};
    return syrisc_kernel_get(cast->queue, &program, "trace_solids", err);
}

/* Begins `packed` with the members, and leaves room for more. Returns their size, or 0. */
static size_t pack_members(struct syrisc_tracer *self, struct syrisc_queue *queue,
                           const struct syrisc_member *members, size_t count, size_t more,
                           struct syrisc_error *err)
{
    size_t bytes = 0;
    int meshes = 0;
    if (!syrisc_reserve(&self->packed, &self->packed_capacity, count * MEMBER_BYTES + more, 1, err))
        return 0;
    for (size_t i = 0; i < count; i++) {
        if (!send_parts(self, queue, members[i].body, err))
            return 0;
        bytes += pack_member(queue, &members[i], &meshes, self->packed + bytes);
    }
    return bytes;
}

static bool send_packed(struct syrisc_tracer *self, struct syrisc_queue *queue, size_t bytes,
                        struct syrisc_error *err)
{
    return syrisc_buffer_reserve(queue, &self->launch, bytes, err) &&
           syrisc_queue_write(queue, self->launch, 0, self->packed, bytes, err);
}

static bool launch(struct syrisc_tracer *self, const struct syrisc_cast *cast,
                   const struct syrisc_member *members, size_t count, struct syrisc_buffer *spans,
                   struct syrisc_error *err)
{
    struct syrisc_queue *queue = cast->queue;
    struct team team = team_of(syrisc_queue_info(queue));
    struct syrisc_kernel *kernel = get_kernel(self, cast, &team, spans != NULL, err);
    struct cells cells = choose_cells(cast, members, count);
    size_t list_bytes = cells.entries * sizeof(cl_int);
    size_t bytes = kernel ? pack_members(self, queue, members, count, list_bytes, err) : 0;
    if (!bytes)
        return false;
    list_members(cast, members, count, &cells, (cl_int *)(self->packed + bytes));

    int width = choose_tile_width(cast, &team, members, count);
    size_t tile[2] = {(size_t)(width / team.width), (size_t)(width / team.width)}, group = (size_t)team.width;
    return send_packed(self, queue, bytes + list_bytes, err) &&
           syrisc_cast_launch_tiles(
               cast, kernel, tile, group,
               SYRISC_ARGUMENTS(
                   SYRISC_BUFFER(self->launch), SYRISC_INT(count), SYRISC_INT(width / team.bundle_width),
                   SYRISC_INT2(cast->low[0], cast->low[1]), SYRISC_INT(cells.bits),
                   SYRISC_INT(cells.count[0]), SYRISC_BUFFER(self->nodes), SYRISC_BUFFER(self->numbers),
                   SYRISC_BUFFER(self->indices), SYRISC_BUFFER(spans), SYRISC_BUFFER(self->flag)),
               err);
}

bool syrisc_tracer_add(struct syrisc_tracer *self, const struct syrisc_cast *cast,
                       const struct syrisc_member *members, size_t count, struct syrisc_error *err)
{
    return launch(self, cast, members, count, NULL, err);
}

bool syrisc_tracer_soften(struct syrisc_tracer *self, const struct syrisc_cast *cast,
                          const struct syrisc_member *members, size_t count, struct syrisc_error *err)
{
    struct syrisc_queue *queue = cast->queue;
    struct team team = team_of(syrisc_queue_info(queue));
    char options[64];
    snprintf(options, sizeof options, "-DLANES=%d -DTEAM_WIDTH=%d", team.lanes, team.width);
    struct syrisc_kernel *kernel = syrisc_kernel_get(
        queue, &(struct syrisc_program){"bodies/solids/rims.cl", cast->precision, options, NULL},
        "soften_rims", err);
    size_t bytes = kernel ? pack_members(self, queue, members, count, 0, err) : 0;
    size_t samples = (size_t)(cast->high[0] - cast->low[0]) * (size_t)(cast->high[1] - cast->low[1]),
           side = MOST_SOFTENED;
    while (side > LEAST_SOFTENED &&
           samples < team.tiles_per_unit * syrisc_queue_info(queue)->compute_units * side * side)
        side /= 2;
    size_t each = side / (size_t)team.width;
    return bytes && send_packed(self, queue, bytes, err) &&
           syrisc_cast_launch_tiles(cast, kernel, (size_t[]){each, each}, (size_t)team.width,
                                    SYRISC_ARGUMENTS(SYRISC_BUFFER(self->launch), SYRISC_INT(count),
                                                     SYRISC_INT(side), SYRISC_BUFFER(self->nodes),
                                                     SYRISC_BUFFER(self->numbers)),
                                    err);
}

bool syrisc_tracer_find(struct syrisc_tracer *self, const struct syrisc_cast *cast,
                        const struct syrisc_member *members, size_t count, struct syrisc_buffer *spans,
                        bool *found, struct syrisc_error *err)
{
    cl_uint flag = 0;
    if (!syrisc_buffer_reserve(cast->queue, &self->flag, sizeof flag, err) ||
        !syrisc_queue_write(cast->queue, self->flag, 0, &flag, sizeof flag, err) ||
        !launch(self, cast, members, count, spans, err) ||
        (found && !syrisc_queue_read(cast->queue, self->flag, 0, &flag, sizeof flag, err)))
        return false;
    if (found)
        *found = flag;
    return true;
}
