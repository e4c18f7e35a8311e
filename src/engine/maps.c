/* Fills the maps of the piece at hand. Only what a patch lights is projected, and a wave may take the
 * low-passed thickness of a finer projection: the host side of kernels/engine/maps.cl. */
#include "base/memory.h"
#include "compute/kernel.h"
#include "compute/verdict.h"
#include "engine/renderer.h"

/* The twin of `window` in the kernels. */
struct window {
    cl_int first[2], count[2];
    cl_int fineness[2], fine_count[2], extent[2], materials;
};

static bool filter(struct syrisc_queue *queue, enum syrisc_precision precision, struct window window,
                   const struct syrisc_buffer *band, const struct syrisc_buffer *rates,
                   struct syrisc_buffer *maps, struct syrisc_error *err)
{
    return syrisc_kernel_launch(
        syrisc_kernel_in_lanes(queue, "engine/maps.cl", precision, "filter_maps", err),
        syrisc_range_in_lanes(queue, (size_t)window.count[0], (size_t)window.count[1], 1),
        SYRISC_ARGUMENTS(SYRISC_VALUE(window), SYRISC_BUFFER(band), SYRISC_BUFFER(rates),
                         SYRISC_BUFFER(maps)),
        err);
}

/* The filter keeps a polynomial, and removes what alternates along either axis. */
static bool measure_filter(const void *problem, struct syrisc_queue *queue, enum syrisc_variant variant,
                           double *error, struct syrisc_error *err)
{
    enum {
        WIDE = 19,
        HIGH = 3,
        REACH = SYRISC_FILTER_REACH,
        ROW = 2 * (WIDE + REACH) - 1,
        ROWS = 2 * (HIGH + REACH) - 1
    };
    (void)problem, (void)variant;
    const struct window window = {{0, 0}, {WIDE, HIGH}, {2, 2}, {ROW, ROWS}, {WIDE, HIGH}, 1};
    float fine[ROW * ROWS + SYRISC_READ_BEYOND] = {0}, coarse[WIDE * HIGH];
    for (int i = 0; i < ROW * ROWS; i++) {
        int x = i % ROW - REACH, y = i / ROW - REACH;
        fine[i] = (float)(x * x + 3 * x * y) / 1024 + (x % 2 ? 1 : -1) + (y % 2 ? 2 : -2);
    }
    struct syrisc_buffer *band = NULL, *rates = NULL, *maps = NULL;
    bool ok = (band = syrisc_buffer_upload(queue, fine, sizeof fine, err)) &&
              (rates = syrisc_buffer_upload(queue, &(cl_float2){{0.01f, -0.001f}}, sizeof(cl_float2), err)) &&
              (maps = syrisc_buffer_acquire(queue, sizeof coarse, err)) &&
              filter(queue, SYRISC_SINGLE, window, band, rates, maps, err) &&
              syrisc_queue_read(queue, maps, 0, coarse, sizeof coarse, err);
    *error = 0;
    for (int i = 0; ok && i < WIDE * HIGH; i++) {
        int x = i % WIDE, y = i / WIDE;
        *error += fabs(coarse[i] - (x * x + 3 * x * y) / 256.0);
    }
    syrisc_buffer_release(band);
    syrisc_buffer_release(rates);
    syrisc_buffer_release(maps);
    return ok;
}

bool syrisc_check_low_pass(struct syrisc_queue *queue, struct syrisc_error *err)
{
    return syrisc_check_pass(
        &(struct syrisc_check){"low-passed thickness", .tolerance = 1e-3, .measure = measure_filter}, queue,
        NULL, err);
}

static const struct syrisc_buffer *rates_of(struct syrisc_renderer *self, const struct syrisc_slab *slab,
                                            struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    size_t materials = slab->layer.material_count;
    /* A plane near the detector moves no light, however steep its phase. A preview asks just how far it does.
     */
    double longest = syrisc_path_from(plan, plan->slabs[0].z), caution = syrisc_plan_refines(plan) ? 4 : 1;
    double matters = longest > 0 ? fmin(caution * syrisc_path_from(plan, slab->z) / longest, 1) : 0;
    cl_float2 rates[SYRISC_MAX_MATERIALS_PER_PLANE] = {0};
    for (size_t m = 0; m < materials; m++) {
        struct syrisc_index index = slab->typical[m];
        rates[m] = (cl_float2){
            {(float)(matters * 2 * M_PI * index.delta / syrisc_wavelength(plan->terms.mean_energy)),
             (float)-syrisc_attenuation(index, plan->terms.mean_energy)}};
    }
    return syrisc_table_cache_upload(&self->cache, self->queue, rates,
                                     SYRISC_MAX(materials, 1) * sizeof *rates, err);
}

static bool fill_band(struct syrisc_renderer *self, size_t slab, struct window window,
                      struct syrisc_buffer *band, struct syrisc_error *err)
{
    struct syrisc_line lines[2];
    long count[2];
    for (int axis = 0; axis < 2; axis++) {
        long fineness = window.fineness[axis], reach = (fineness - 1) * SYRISC_FILTER_REACH;
        lines[axis] = self->piece.lines[axis];
        lines[axis].pitch /= (double)fineness;
        lines[axis].first = (lines[axis].first + window.first[axis]) * fineness - reach;
        count[axis] = (window.count[axis] - 1) * fineness + 1 + 2 * reach;
        window.fine_count[axis] = (cl_int)count[axis];
    }
    const struct syrisc_buffer *rates = rates_of(self, &self->plan->slabs[slab], err);
    return rates && syrisc_geometry_project_along(&self->geometry, lines, count, slab, band, err) &&
           filter(self->queue, self->plan->beamline.precision, window, band, rates, self->geometry.maps, err);
}

bool syrisc_renderer_project(struct syrisc_renderer *self, size_t slab, struct syrisc_error *err)
{
    const struct syrisc_piece *piece = &self->piece;
    struct window window = {.materials = (cl_int)self->plan->slabs[slab].layer.material_count};
    for (int axis = 0; axis < 2; axis++) {
        long extent = piece->beamline.axes[axis].extent;
        window.extent[axis] = (cl_int)extent;
        window.fineness[axis] = (cl_int)piece->fineness[axis];
        /* Behind the first plane, the light has spread. */
        window.first[axis] = (cl_int)(slab ? 0 : piece->lit[axis][0]);
        window.count[axis] = (cl_int)(slab ? extent : piece->lit[axis][1]) - window.first[axis];
    }
    size_t all = (size_t)window.extent[0] * (size_t)window.extent[1],
           lit = (size_t)window.count[0] * (size_t)window.count[1];
    if (!window.materials || piece->fineness[0] * piece->fineness[1] == 1)
        return syrisc_geometry_project(&self->geometry, piece, slab, err);
    size_t real = syrisc_real_size(piece->beamline.precision);
    struct syrisc_buffer *band =
        syrisc_buffer_acquire_roughly(self->queue, syrisc_piece_sizes(piece, self->plan).band, true, err);
    bool ok = band && (lit == all || syrisc_queue_zero(self->queue, self->geometry.maps, 0,
                                                       all * (size_t)window.materials * real, err));
    for (cl_int end = window.first[1] + window.count[1]; ok && lit && window.first[1] < end;
         window.first[1] += window.count[1]) {
        window.count[1] = (cl_int)SYRISC_MIN(end - window.first[1], piece->band_rows);
        ok = fill_band(self, slab, window, band, err);
    }
    syrisc_buffer_release(band);
    return ok;
}

bool syrisc_renderer_add_exponents(struct syrisc_renderer *self, size_t slab, struct syrisc_error *err)
{
    const struct syrisc_axis *axes = self->piece.beamline.axes;
    const struct syrisc_buffer *rates = rates_of(self, &self->plan->slabs[slab], err);
    return rates &&
           syrisc_kernel_launch(
               syrisc_kernel_in_lanes(self->queue, "engine/maps.cl", self->plan->beamline.precision,
                                      "add_exponents", err),
               syrisc_range_in_lanes(self->queue, (size_t)axes[0].extent, (size_t)axes[1].extent, 1),
               SYRISC_ARGUMENTS(SYRISC_BUFFER(self->exponents), SYRISC_INT2(axes[0].extent, axes[1].extent),
                                SYRISC_BUFFER(self->geometry.maps),
                                SYRISC_INT(self->plan->slabs[slab].layer.material_count),
                                SYRISC_BUFFER(rates), SYRISC_INT(slab == 0)),
               err);
}

bool syrisc_renderer_matter(struct syrisc_renderer *self, struct syrisc_matter *matter,
                            struct syrisc_error *err)
{
    static const cl_float2 units[2] = {{{1, 0}}, {{0, 1}}};
    const struct syrisc_slab *slab = self->plan->slabs;
    if (self->exponents)
        *matter = (struct syrisc_matter){
            self->exponents, syrisc_table_cache_upload(&self->cache, self->queue, units, sizeof units, err),
            2};
    else
        *matter = (struct syrisc_matter){self->geometry.maps, rates_of(self, slab, err),
                                         slab->layer.material_count};
    return matter->rates;
}

bool syrisc_renderer_find_rises(struct syrisc_renderer *self, const struct syrisc_addition *addition,
                                struct syrisc_error *err)
{
    enum { RISE_ROWS = 8 }; /* the twin of that in the kernel */
    const struct syrisc_axis *axes = self->piece.beamline.axes;
    struct syrisc_matter matter;
    return syrisc_renderer_matter(self, &matter, err) &&
           syrisc_kernel_launch(syrisc_kernel_in_lanes(self->queue, "engine/rises.cl",
                                                       self->plan->beamline.precision, "find_rises", err),
                                syrisc_range_in_lanes(self->queue, (size_t)axes[0].keep_count,
                                                      syrisc_divide_up(axes[1].keep_count, RISE_ROWS), 1),
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(addition->rises), SYRISC_INT(SYRISC_BASELINES),
                                                 SYRISC_INT(SYRISC_WINDOW),
                                                 SYRISC_INT2(self->tiling->tile[0], self->tiling->tile[1]),
                                                 SYRISC_INT2(self->piece.first[0] - self->task->first[0],
                                                             self->piece.first[1] - self->task->first[1]),
                                                 SYRISC_BUFFER(matter.maps), SYRISC_BUFFER(matter.rates),
                                                 SYRISC_INT(matter.count),
                                                 SYRISC_INT2(axes[0].extent, axes[1].extent),
                                                 SYRISC_INT2(axes[0].keep_first, axes[1].keep_first),
                                                 SYRISC_INT2(axes[0].keep_count, axes[1].keep_count),
                                                 SYRISC_INT2(axes[0].margin, axes[1].margin)),
                                err);
}
