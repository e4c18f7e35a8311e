/* Runs kernels/bodies/mesh.cl. The mesh stays on the device, so a new pose costs the host nothing per
 * triangle. */
#include "bodies/mesh/repair.h"

enum { NODE_BYTES = 112, LIST_WIDTH = 4096, MOST_PACKETS = 1 << 15 };

/* A CPU shares one walk through the tree among a square of rays, and has the stack for long lists of hits. */
#define CPU_PACKET 8
#define TEXT_OF(number) #number
#define OPTIONS(packet, hits) "-DPACKET=" TEXT_OF(packet) " -DMOST_HITS=" TEXT_OF(hits)

enum { VERTICES, TRIANGLES, POINTS, NODES, BUFFERS };

struct state {
    struct syrisc_buffer *buffers[BUFFERS];
};

static void size_buffers(const struct syrisc_mesh *mesh, size_t coord_size, size_t bytes[BUFFERS])
{
    struct syrisc_tree_level leaves = syrisc_tree_leaves(mesh->triangle_count);
    bytes[VERTICES] = 3 * mesh->vertex_count * coord_size;
    bytes[TRIANGLES] = mesh->triangle_count * sizeof *mesh->triangles;
    bytes[POINTS] = 4 * mesh->vertex_count * coord_size;
    bytes[NODES] = (leaves.first + leaves.count) * NODE_BYTES;
}

struct syrisc_footprint syrisc_surface_footprint(const struct syrisc_surface *self)
{
    size_t bytes[BUFFERS];
    size_buffers(&self->mesh, sizeof(double), bytes);
    struct syrisc_footprint footprint = {0};
    for (int i = 0; i < BUFFERS; i++) {
        footprint.total += bytes[i];
        footprint.largest = SYRISC_MAX(footprint.largest, bytes[i]);
    }
    return footprint;
}

void syrisc_surface_release_state(void *state)
{
    struct state *self = state;
    for (int i = 0; self && i < BUFFERS; i++)
        syrisc_buffer_release(self->buffers[i]);
    free(self);
}

static struct state *upload(const struct syrisc_mesh *mesh, struct syrisc_queue *queue,
                            struct syrisc_error *err)
{
    enum syrisc_precision precision = syrisc_coord_precision(queue);
    size_t bytes[BUFFERS];
    size_buffers(mesh, syrisc_real_size(precision), bytes);
    struct state *self = syrisc_calloc(1, sizeof *self, err);
    bool ok = self;
    for (int i = 0; ok && i < BUFFERS; i++)
        ok = (self->buffers[i] = syrisc_buffer_acquire(queue, bytes[i], err));
    if (ok &&
        syrisc_queue_write_reals(queue, self->buffers[VERTICES], 0, (const double *)mesh->vertices,
                                 3 * mesh->vertex_count, precision, err) &&
        syrisc_queue_write(queue, self->buffers[TRIANGLES], 0, mesh->triangles, bytes[TRIANGLES], err))
        return self;
    syrisc_surface_release_state(self);
    return NULL;
}

/* A vertex beside or behind the source has no shadow. */
static bool check_source(const struct syrisc_surface *self, const struct syrisc_cast *cast,
                         struct syrisc_error *err)
{
    const struct syrisc_view *view = cast->view;
    if (!view->diverges || syrisc_pose_bounds(cast->pose, &self->bounds).low[2] > view->source[2])
        return true;
    for (size_t i = 0; i < self->mesh.vertex_count; i++)
        if (syrisc_dot(cast->pose->rotation[2], self->mesh.vertices[i]) + cast->pose->position[2] <=
            view->source[2])
            return syrisc_section_refuse(
                cast->body->section, NULL, err,
                "the mesh reaches the source, %s upstream; check its unit and position",
                syrisc_show_length(-view->source[2]).text);
    return true;
}

/* One work-item for each item of a list, in rows. */
static struct syrisc_range list_range(size_t count, size_t group)
{
    return (struct syrisc_range){
        {SYRISC_MIN(syrisc_round_up(count, group), LIST_WIDTH), syrisc_divide_up(count, LIST_WIDTH)},
        {group, 1}};
}

static bool fit_tree(const struct syrisc_mesh *mesh, const struct syrisc_cast *cast,
                     const struct syrisc_program *program, struct syrisc_error *err)
{
    struct syrisc_buffer **buffers = ((struct state *)*cast->state)->buffers;
    size_t group = syrisc_queue_info(cast->queue)->max_work_group >= 64 ? 64 : 1;
    if (!syrisc_cast_launch(cast, program, "place_vertices", list_range(mesh->vertex_count, group),
                            SYRISC_ARGUMENTS(SYRISC_BUFFER(buffers[VERTICES]), SYRISC_INT(mesh->vertex_count),
                                             SYRISC_BUFFER(buffers[POINTS])),
                            err))
        return false;
    struct syrisc_tree_level leaves = syrisc_tree_leaves(mesh->triangle_count), level = leaves;
    for (size_t children = mesh->triangle_count;; children = level.count, level = syrisc_tree_above(level)) {
        if (!syrisc_cast_launch(cast, program, "fit_nodes", list_range(level.count, group),
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(buffers[POINTS]),
                                                 SYRISC_BUFFER(buffers[TRIANGLES]),
                                                 SYRISC_BUFFER(buffers[NODES]), SYRISC_INT(leaves.first),
                                                 SYRISC_INT(level.first), SYRISC_INT(children)),
                                err))
            return false;
        if (!level.first)
            return true;
    }
}

static bool trace(const struct syrisc_mesh *mesh, const struct syrisc_cast *cast,
                  const struct syrisc_program *program, long packet, struct syrisc_error *err)
{
    struct syrisc_buffer **buffers = ((struct state *)*cast->state)->buffers;
    size_t first_leaf = syrisc_tree_leaves(mesh->triangle_count).first;
    size_t side = packet == 1 && syrisc_queue_info(cast->queue)->max_work_group >= 64 ? 8 : 1;
    struct syrisc_range range = {.local = {side, side}};
    struct syrisc_cast part = *cast;
    for (part.low[1] = cast->low[1]; part.low[1] < cast->high[1]; part.low[1] = part.high[1])
        for (part.low[0] = cast->low[0]; part.low[0] < cast->high[0]; part.low[0] = part.high[0]) {
            for (int axis = 0; axis < 2; axis++) {
                part.high[axis] = SYRISC_MIN(cast->high[axis], part.low[axis] + MOST_PACKETS * packet);
                range.global[axis] =
                    syrisc_round_up(syrisc_divide_up(part.high[axis] - part.low[axis], packet), side);
            }
            if (!syrisc_cast_launch(&part, program, "project_mesh", range,
                                    SYRISC_ARGUMENTS(SYRISC_BUFFER(buffers[POINTS]),
                                                     SYRISC_BUFFER(buffers[TRIANGLES]),
                                                     SYRISC_BUFFER(buffers[NODES]), SYRISC_INT(first_leaf)),
                                    err))
                return false;
        }
    return true;
}

bool syrisc_surface_project(const struct syrisc_surface *self, const struct syrisc_cast *cast,
                            struct syrisc_error *err)
{
    if (!check_source(self, cast, err) ||
        (!*cast->state && !(*cast->state = upload(&self->mesh, cast->queue, err))))
        return false;
    const struct syrisc_device_info *info = syrisc_queue_info(cast->queue);
    bool in_packets = info->is_cpu && !info->is_gpu;
    struct syrisc_program program = {.file = "bodies/mesh.cl",
                                     .precision = cast->precision,
                                     .options = in_packets ? OPTIONS(CPU_PACKET, 255) : OPTIONS(1, 24)};
    return fit_tree(&self->mesh, cast, &program, err) &&
           trace(&self->mesh, cast, &program, in_packets ? CPU_PACKET : 1, err);
}
