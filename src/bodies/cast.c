/* Which samples a body covers, and the launch of its kernel over them. */
#include "base/memory.h"
#include "bodies/type.h"

#include <string.h>

enum {
    CPU_LANES = 8, /* as in bundles.cl */
    MAX_ARGUMENTS = 48,
    MAX_LAUNCH_WIDTH = 1 << 15,
    CAST_NUMBERS = SYRISC_POSE_NUMBERS + 10,
    CAST_INTS = 12
};

/* The x or y at z = 0 of the ray through a point. */
static double shadow(const struct syrisc_view *view, int axis, double coordinate, double z)
{
    if (!view->diverges || isinf(coordinate))
        return coordinate;
    const double *source = view->source;
    return source[axis] + (coordinate - source[axis]) * source[2] / (source[2] - z);
}

bool syrisc_cast_cover(struct syrisc_cast *cast, const struct syrisc_bounds *bounds)
{
    const struct syrisc_view *view = cast->view;
    struct syrisc_bounds box = syrisc_pose_bounds(cast->pose, bounds);
    if (bounds->low[0] > bounds->high[0] || box.high[2] < view->near || box.low[2] >= view->far)
        return false;
    double near = fmax(box.low[2], view->near), far = fmin(box.high[2], view->far);
    if (view->is_section && cast->body && cast->body->type->solid) {
        const struct syrisc_solid solid = cast->body->type->solid(cast->body->shape);
        if (!syrisc_convex_narrow(&solid.hull, cast->pose, near, far, &box))
            return false;
    }
    if (view->diverges && far <= view->source[2])
        return false;
    bool holds_source = view->diverges && near <= view->source[2];
    for (int axis = 0; axis < 2; axis++) {
        double low = -INFINITY, high = INFINITY;
        if (!holds_source) {
            low = fmin(shadow(view, axis, box.low[axis], near), shadow(view, axis, box.low[axis], far));
            high = fmax(shadow(view, axis, box.high[axis], near), shadow(view, axis, box.high[axis], far));
        }
        /* Rounding outwards leaves the samples on the border to the kernel. */
        double first = (double)view->first[axis], least = (double)view->skipped[axis][0],
               most = (double)(view->count[axis] - view->skipped[axis][1]);
        low = floor((low - view->origin[axis]) / view->pitch[axis]) - first;
        high = ceil((high - view->origin[axis]) / view->pitch[axis]) + 1 - first;
        cast->low[axis] = (long)fmin(fmax(low, least), most);
        cast->high[axis] = (long)fmin(fmax(high, least), most);
    }
    return cast->low[0] < cast->high[0] && cast->low[1] < cast->high[1];
}

size_t syrisc_coords_pack(const struct syrisc_queue *queue, const double *values, size_t count, void *packed)
{
    if (syrisc_coord_precision(queue) == SYRISC_DOUBLE) {
        memmove(packed, values, count * sizeof(double));
        return count * sizeof(double);
    }
    for (size_t i = 0; i < count; i++)
        memcpy((char *)packed + i * sizeof(float), &(float){(float)values[i]}, sizeof(float));
    return count * sizeof(float);
}

struct syrisc_buffer *syrisc_coords_upload(struct syrisc_queue *queue, const void *doubles, size_t bytes,
                                           struct syrisc_error *err)
{
    enum syrisc_precision precision = syrisc_coord_precision(queue);
    size_t count = bytes / sizeof(double);
    struct syrisc_buffer *buffer = syrisc_buffer_acquire(queue, count * syrisc_real_size(precision), err);
    if (buffer && syrisc_queue_write_reals(queue, buffer, 0, doubles, count, precision, err))
        return buffer;
    syrisc_buffer_release(buffer);
    return NULL;
}

/* As `struct cast` in rays.cl. */
static size_t pack_cast(const struct syrisc_cast *cast, unsigned char *packed)
{
    const struct syrisc_view *view = cast->view;
    double near = fmax(view->near, view->diverges ? view->source[2] : -SYRISC_MAX_LENGTH);
    double far = fmin(view->far, SYRISC_MAX_LENGTH);
    double numbers[CAST_NUMBERS] = {[SYRISC_POSE_NUMBERS] = view->origin[0],
                                    view->origin[1],
                                    view->pitch[0],
                                    view->pitch[1],
                                    view->source[0],
                                    view->source[1],
                                    view->source[2],
                                    near,
                                    far,
                                    cast->sign};
    syrisc_pose_flatten(cast->pose, numbers);
    cl_int ints[CAST_INTS] = {view->first[0], view->first[1],      view->count[0], view->count[1],
                              cast->low[0],   cast->low[1],        cast->high[0],  cast->high[1],
                              view->diverges, cast->spans != NULL, cast->clamps,   cast->targets[0]};
    size_t bytes = syrisc_coords_pack(cast->queue, numbers, CAST_NUMBERS, packed);
    memcpy(packed + bytes, ints, sizeof ints);
    return bytes + sizeof ints;
}

static bool launch(const struct syrisc_cast *cast, struct syrisc_kernel *kernel, struct syrisc_range range,
                   const struct syrisc_argument *arguments, struct syrisc_error *err)
{
    unsigned char packed[CAST_NUMBERS * sizeof(double) + CAST_INTS * sizeof(cl_int)];
    struct syrisc_argument all[MAX_ARGUMENTS + 1] = {
        {SYRISC_ARGUMENT_VALUE, packed, pack_cast(cast, packed), 0},
        SYRISC_BUFFER(cast->maps),
        SYRISC_BUFFER(cast->spans)};
    for (size_t count = 3; arguments && arguments->kind != SYRISC_ARGUMENT_END; arguments++) {
        if (count == MAX_ARGUMENTS)
            return syrisc_fail(err, "a body's kernel has more than %d arguments", MAX_ARGUMENTS);
        all[count++] = *arguments;
    }
    return syrisc_kernel_launch(kernel, range, all, err);
}

/* PoCL can abort when a kernel meets both narrow and very wide ranges, so those are cut up. A group of 0
 * leaves the choice to the device. */
bool syrisc_cast_launch_tiles(const struct syrisc_cast *cast, struct syrisc_kernel *kernel,
                              const size_t tile[2], size_t group, const struct syrisc_argument *arguments,
                              struct syrisc_error *err)
{
    struct syrisc_cast part = *cast;
    for (part.low[1] = cast->low[1]; part.low[1] < cast->high[1]; part.low[1] += MAX_LAUNCH_WIDTH)
        for (part.low[0] = cast->low[0]; part.low[0] < cast->high[0]; part.low[0] += MAX_LAUNCH_WIDTH) {
            struct syrisc_range range = {.local = {group, group}};
            for (int axis = 0; axis < 2; axis++) {
                part.high[axis] = SYRISC_MIN(cast->high[axis], part.low[axis] + MAX_LAUNCH_WIDTH);
                size_t items = syrisc_divide_up((size_t)(part.high[axis] - part.low[axis]), tile[axis]);
                range.global[axis] = syrisc_round_up(items, SYRISC_MAX(group, 1));
            }
            if (!launch(&part, kernel, range, arguments, err))
                return false;
        }
    return true;
}

bool syrisc_cast_launch(const struct syrisc_cast *cast, const struct syrisc_program *program,
                        const char *kernel, struct syrisc_range range,
                        const struct syrisc_argument *arguments, struct syrisc_error *err)
{
    struct syrisc_kernel *built = syrisc_kernel_get(cast->queue, program, kernel, err);
    return built &&
           (range.global[0] ? launch(cast, built, range, arguments, err)
                            : syrisc_cast_launch_tiles(cast, built, (size_t[]){1, 1}, 0, arguments, err));
}

bool syrisc_cast_launch_wide(const struct syrisc_cast *cast, const struct syrisc_program *program,
                             const char *kernel, const struct syrisc_argument *arguments,
                             struct syrisc_error *err)
{
    struct syrisc_kernel *built = syrisc_kernel_get(cast->queue, program, kernel, err);
    size_t lanes = syrisc_queue_info(cast->queue)->is_cpu ? CPU_LANES : 1;
    return built && syrisc_cast_launch_tiles(cast, built, (size_t[]){lanes, 1}, 0, arguments, err);
}

bool syrisc_cast_run(const struct syrisc_cast *cast, const char *file, const char *kernel,
                     const struct syrisc_argument *arguments, struct syrisc_error *err)
{
    struct syrisc_program program = {.file = file, .precision = cast->precision};
    return syrisc_cast_launch(cast, &program, kernel, (struct syrisc_range){0}, arguments, err);
}
