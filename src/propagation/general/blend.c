/* The host side of kernels/general/blend.cl. */
#include "propagation/general/blend.h"

#include "base/memory.h"

enum { REACH = SYRISC_BLEND_GUARD - 1, BORDER = 2 };

struct syrisc_blender {
    struct syrisc_queue *queue;
    const struct syrisc_beamline *beamline;
    struct syrisc_buffer *sums, *drawn, *taps;
};

/* Of a row, which ends in room for whole vectors. */
static size_t stride_of(long count)
{
    return syrisc_round_up(count + 2 * BORDER, SYRISC_MOST_LANES) + SYRISC_MOST_LANES;
}

static size_t layer_count(const struct syrisc_beamline *beamline)
{
    return 2 * stride_of(beamline->axes[0].extent) * (size_t)(beamline->axes[1].extent + 2 * BORDER);
}

struct syrisc_demand syrisc_blender_demand(const struct syrisc_beamline *beamline)
{
    size_t count = layer_count(beamline);
    return (struct syrisc_demand){.fixed = (REACH + 1) * sizeof(double),
                                  .per_energy =
                                      count * (sizeof(double) + syrisc_real_size(beamline->precision)),
                                  .largest = count * sizeof(double)};
}

/* The spline's response is (s / asin s)^3 with s = sin(pi f). Its inverse as a series in s^2 is right to 1e-6
 * up to a quarter cycle a sample. */
static void find_taps(double taps[REACH + 1])
{
    double series[REACH + 1] = {1}, cube[REACH + 1] = {0};
    for (int n = 1; n <= REACH; n++)
        series[n] = series[n - 1] * (2 * n - 1) * (2 * n - 1) / (2 * n * (2 * n + 1));
    for (int i = 0; i <= REACH; i++)
        for (int j = 0; i + j <= REACH; j++)
            for (int k = 0; i + j + k <= REACH; k++)
                cube[i + j + k] += series[i] * series[j] * series[k];
    double centre = 1; /* of the taps of s^2n, which are binomial */
    for (int n = 0; n <= REACH; n++) {
        double tap = centre;
        taps[n] = 0;
        for (int k = 0; k <= n; k++) {
            taps[k] += cube[n] * tap;
            tap *= -(double)(n - k) / (n + k + 1);
        }
        centre *= (2 * n + 1) / (2.0 * n + 2);
    }
}

struct syrisc_blender *syrisc_blender_create(struct syrisc_queue *queue,
                                             const struct syrisc_beamline *beamline, size_t batch,
                                             struct syrisc_error *err)
{
    struct syrisc_blender *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_blender){.queue = queue, .beamline = beamline};
    double taps[REACH + 1];
    find_taps(taps);
    size_t count = batch * layer_count(beamline), real = syrisc_real_size(beamline->precision);
    if ((self->taps = syrisc_buffer_upload_reals(queue, taps, REACH + 1, beamline->precision, err)) &&
        (self->sums = syrisc_buffer_acquire(queue, count * sizeof(double), err)) &&
        (self->drawn = syrisc_buffer_acquire(queue, count * real, err)))
        return self;
    syrisc_blender_destroy(self);
    return NULL;
}

void syrisc_blender_destroy(struct syrisc_blender *self)
{
    if (!self)
        return;
    syrisc_buffer_release(self->sums);
    syrisc_buffer_release(self->drawn);
    syrisc_buffer_release(self->taps);
    free(self);
}

static struct syrisc_kernel *kernel_of(const struct syrisc_blender *self, const char *name,
                                       struct syrisc_error *err)
{
    return syrisc_kernel_in_lanes(self->queue, "general/blend.cl", self->beamline->precision, name, err);
}

bool syrisc_blender_add(struct syrisc_blender *self, const struct syrisc_blend *blend,
                        struct syrisc_blend_optics optics, struct syrisc_error *err)
{
    const struct syrisc_axis *axes = self->beamline->axes;
    const long *first = blend->part.first, *count = blend->part.count;
    const long hole[2] = {blend->hole.first[0] - first[0], blend->hole.first[1] - first[1]};
    size_t width = stride_of(count[0]), height = (size_t)(count[1] + 2 * BORDER);
    return (!blend->is_first ||
            syrisc_queue_zero(self->queue, self->sums, 0,
                              optics.energies * layer_count(self->beamline) * sizeof(double), err)) &&
           syrisc_kernel_launch(
               kernel_of(self, "draw", err),
               syrisc_range_in_lanes(self->queue, width, height, optics.energies),
               SYRISC_ARGUMENTS(
                   SYRISC_BUFFER(self->drawn), SYRISC_INT2(width, height), SYRISC_BUFFER(blend->maps),
                   SYRISC_INT2(count[0], count[1]), SYRISC_INT2(hole[0], hole[1]),
                   SYRISC_INT2(hole[0] + blend->hole.count[0], hole[1] + blend->hole.count[1]),
                   SYRISC_INT(optics.materials), SYRISC_BUFFER(optics.pairs), SYRISC_LONG(optics.first)),
               err) &&
           syrisc_kernel_launch(
               kernel_of(self, "spread", err),
               syrisc_range_in_lanes(self->queue, (size_t)count[0] + 2, (size_t)count[1] + 2,
                                     2 * optics.energies),
               SYRISC_ARGUMENTS(
                   SYRISC_BUFFER(self->sums), SYRISC_INT2(stride_of(axes[0].extent), axes[1].extent),
                   SYRISC_INT2(first[0] - 1, first[1] - 1), SYRISC_INT2(count[0] + 2, count[1] + 2),
                   SYRISC_BUFFER(self->drawn), SYRISC_INT2(width, height), SYRISC_REAL(blend->offset[0]),
                   SYRISC_REAL(blend->offset[1]), SYRISC_COORD(blend->weight)),
               err);
}

bool syrisc_blender_transmit(struct syrisc_blender *self, struct syrisc_grid *wave, size_t energies,
                             bool is_first_plane, struct syrisc_error *err)
{
    const long *extent = wave->shape.extent;
    size_t stride = stride_of(extent[0]), length = (size_t)wave->shape.lines[0].length;
    wave->first_row = 0;
    wave->rows = extent[1];
    return syrisc_kernel_launch(kernel_of(self, "sharpen_columns", err),
                                syrisc_range_in_lanes(self->queue, stride, (size_t)extent[1], 2 * energies),
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(self->drawn), SYRISC_BUFFER(self->sums),
                                                 SYRISC_INT2(stride, extent[1]), SYRISC_BUFFER(self->taps)),
                                err) &&
           syrisc_kernel_launch(kernel_of(self, "transmit_sharpened", err),
                                (struct syrisc_range){.global = {length, (size_t)extent[1], energies}},
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(wave->image), SYRISC_INT2(length, extent[1]),
                                                 SYRISC_INT(extent[0]), SYRISC_BUFFER(self->drawn),
                                                 SYRISC_INT(stride), SYRISC_BUFFER(self->taps),
                                                 SYRISC_INT(is_first_plane)),
                                err);
}
