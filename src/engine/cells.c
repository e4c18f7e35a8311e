#include "engine/cells.h"
#include "base/memory.h"
#include "compute/kernel.h"

static const float ENDLESS = 1e6f;
enum { SPACING = 4, FINDINGS = 10, PIXELS_IN_PART = 64 };

/* Of a sample's light at a rim, measured on rods. Only the last plane splits rays. */
static const float RAYS_MISPLACE = 0.45f, FANS_MISPLACE = 0.3f;

/* The twins of those in the kernels. */
struct lattice {
    cl_int size[2], cell, cells[2], parts;
    cl_int points[2], before[2], spacing[2];
    cl_float ring[2];
};

struct survey {
    cl_int first_point[2], extent[2], first[2], own_first[2], own_end[2], walks[2], fits_walls[2];
    cl_int reaches[2], label, difference, is_turned, is_empty, has_steps, has_only_rims;
    cl_float samples[2], throws[2], per_rim[2], per_rise[2], shows[2], shears[2], resolution[2], share,
        misplacing, diffraction;
};

/* A GPU needs a work-item for every few pixels, however large the cells are. */
static size_t parts_of(const struct syrisc_renderer *renderer)
{
    long cell = renderer->plan->refinement.cell;
    return syrisc_queue_info(renderer->queue)->is_cpu ? 1
                                                      : (size_t)SYRISC_MAX(cell * cell / PIXELS_IN_PART, 1);
}

static struct lattice lattice_of(const struct syrisc_renderer *renderer)
{
    const struct syrisc_cells *self = renderer->cells;
    const struct syrisc_plan *plan = renderer->plan;
    struct lattice lattice = {.cell = (cl_int)plan->refinement.cell, .parts = (cl_int)parts_of(renderer)};
    for (int axis = 0; axis < 2; axis++) {
        bool has_ring = !plan->beamline.periodic && !plan->refinement.same_along[axis];
        lattice.ring[axis] = plan->refinement.is_flat[axis] ? ENDLESS : (cl_float)self->ring;
        lattice.size[axis] = (cl_int)self->size[axis];
        lattice.cells[axis] = (cl_int)self->count[axis];
        lattice.spacing[axis] = (cl_int)self->spacing[axis];
        lattice.before[axis] = has_ring ? (cl_int)ceil(self->ring / (double)self->spacing[axis]) : 0;
        lattice.points[axis] =
            2 * lattice.before[axis] + (cl_int)syrisc_divide_up(self->size[axis], self->spacing[axis]);
    }
    return lattice;
}

static size_t point_bytes(const struct syrisc_renderer *renderer)
{
    const struct lattice lattice = lattice_of(renderer);
    return (size_t)lattice.points[0] * (size_t)lattice.points[1] * FINDINGS * sizeof(cl_float);
}

static size_t sum_bytes(const struct syrisc_renderer *renderer, size_t cells)
{
    return cells * parts_of(renderer) *
           (sizeof(struct syrisc_findings) +
            syrisc_plan_images(renderer->plan) * sizeof(struct syrisc_measure));
}

bool syrisc_cells_begin(struct syrisc_renderer *renderer, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const long *stray = plan->grid.stray,
               tile[2] = {renderer->tiling->tile[0] + 2 * stray[0], renderer->tiling->tile[1] + 2 * stray[1]};
    size_t most =
        syrisc_divide_up(tile[0], plan->refinement.cell) * syrisc_divide_up(tile[1], plan->refinement.cell);
    struct syrisc_cells *self = renderer->cells;
    if (!self && !(self = renderer->cells = syrisc_calloc(1, sizeof *self, err)))
        return false;
    if (!self->findings && !(self->findings = syrisc_calloc(sum_bytes(renderer, most), 1, err)))
        return false;
    self->ring = renderer->deflection;
    /* Where all cells take the same smooth pass, the survey need not tell them apart. */
    long spacing =
        plan->refinement.is_joint && plan->refinement.is_smooth && !plan->gentle ? 2 * SPACING : SPACING;
    for (int axis = 0; axis < 2; axis++) {
        self->first[axis] = renderer->task->first[axis] - stray[axis];
        self->size[axis] = SYRISC_MIN(tile[axis], plan->pixels[axis] + stray[axis] - self->first[axis]);
        self->count[axis] = (long)syrisc_divide_up(self->size[axis], plan->refinement.cell);
        self->spacing[axis] = self->size[axis] >= spacing ? spacing : 1;
        self->ring = fmax(self->ring, (double)syrisc_pass_border(plan, &plan->first, axis));
        self->blurred.first[axis] = self->first[axis];
        self->blurred.size[axis] = tile[axis];
        self->blurred.samples[axis] = 1;
    }
    self->measures = (struct syrisc_measure *)(self->findings + syrisc_cell_count(self));
    return syrisc_buffer_reserve(renderer->queue, &self->label_buffer, most * sizeof(cl_int), err) &&
           syrisc_buffer_reserve(renderer->queue, &self->sum_buffer, sum_bytes(renderer, most), err) &&
           syrisc_buffer_reserve(renderer->queue, &self->point_buffer, point_bytes(renderer), err) &&
           syrisc_queue_zero(renderer->queue, self->point_buffer, 0, point_bytes(renderer), err);
}

void syrisc_cells_destroy(struct syrisc_cells *self)
{
    if (!self)
        return;
    struct syrisc_buffer *buffers[] = {self->label_buffer, self->point_buffer, self->sum_buffer,
                                       self->blurred.buffer};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        syrisc_buffer_release(buffers[i]);
    free(self->findings);
    free(self);
}

bool syrisc_cells_send_labels(struct syrisc_renderer *renderer, const int *labels, struct syrisc_error *err)
{
    const struct syrisc_cells *self = renderer->cells;
    return syrisc_queue_write(renderer->queue, self->label_buffer, 0, labels,
                              syrisc_cell_count(self) * sizeof(cl_int), err);
}

static struct syrisc_kernel *kernel_of(const struct syrisc_renderer *renderer, const char *name,
                                       struct syrisc_error *err)
{
    return syrisc_kernel_in_lanes(renderer->queue, "engine/cells.cl", renderer->plan->beamline.precision,
                                  name, err);
}

#define EXTENT(axes) SYRISC_INT2((axes)[0].extent, (axes)[1].extent)

/* Where a sample of the piece's maps lies in the block. */
static void place_of(const struct syrisc_renderer *renderer, const struct syrisc_pass *pass,
                     const double sample[2], double place[2])
{
    for (int axis = 0; axis < 2; axis++)
        place[axis] = (pass->phase[axis] + (double)renderer->piece.lines[axis].first + sample[axis]) /
                      pass->samples[axis];
    syrisc_turn_axes(-pass->angle, place, place);
    for (int axis = 0; axis < 2; axis++)
        place[axis] -= (double)renderer->cells->first[axis];
}

bool syrisc_cells_draw_share(struct syrisc_renderer *renderer, const struct syrisc_addition *addition,
                             struct syrisc_error *err)
{
    const struct syrisc_pass *pass = addition->pass;
    const struct syrisc_axis *axes = renderer->piece.beamline.axes;
    struct lattice lattice = lattice_of(renderer);
    for (int axis = 0; axis < 2; axis++)
        lattice.ring[axis] =
            syrisc_pass_runs_through(renderer->plan, pass, axis) ? ENDLESS : lattice.ring[axis];
    double first[2], c = cos(pass->angle), s = sin(pass->angle), u = pass->samples[0] * lattice.cell,
                     v = pass->samples[1] * lattice.cell;
    size_t rows = syrisc_divide_up(axes[1].extent, syrisc_queue_lanes(renderer->queue));
    place_of(renderer, pass, (double[]){0, 0}, first);
    return syrisc_kernel_launch(
        kernel_of(renderer, "draw_share", err),
        syrisc_range_in_lanes(renderer->queue, (size_t)axes[0].extent, rows, 1),
        SYRISC_ARGUMENTS(
            SYRISC_BUFFER(renderer->geometry.maps),
            SYRISC_LONG((long)renderer->plan->planes[0].material_count * axes[0].extent * axes[1].extent),
            EXTENT(axes), SYRISC_VALUE(lattice), SYRISC_BUFFER(renderer->cells->label_buffer),
            SYRISC_INT(addition->share->label), SYRISC_COORD(first[0] / lattice.cell),
            SYRISC_COORD(first[1] / lattice.cell), SYRISC_COORD(c / u), SYRISC_COORD(s / u),
            SYRISC_COORD(-s / v), SYRISC_COORD(c / v)),
        err);
}

bool syrisc_cells_survey(struct syrisc_renderer *renderer, const struct syrisc_addition *addition,
                         bool is_empty, double share, struct syrisc_error *err)
{
    const struct syrisc_refinement *refinement = &renderer->plan->refinement;
    const struct syrisc_pass *pass = addition->pass;
    const struct syrisc_piece *piece = &renderer->piece;
    const struct lattice lattice = lattice_of(renderer);
    struct survey survey = {.label = addition->share ? addition->share->label : -1,
                            .difference = pass->method->limiting_difference,
                            .is_turned = pass->angle != 0,
                            .is_empty = is_empty,
                            .has_steps = refinement->has_steps,
                            .has_only_rims = !refinement->has_steps && !renderer->plan->gratings,
                            .diffraction = pass->method->wraps ? 0 : (cl_float)refinement->diffraction,

                            .share = (cl_float)share,
                            .misplacing = pass->method->wraps              ? 1
                                          : renderer->plan->slab_count > 1 ? RAYS_MISPLACE
                                                                           : FANS_MISPLACE};
    double corner[2] = {(double)renderer->cells->first[0], (double)renderer->cells->first[1]};
    syrisc_turn_axes(pass->angle, corner, corner);
    for (int i = 0; i < 2; i++) {
        const struct syrisc_axis *axis = &piece->beamline.axes[i];
        long border = !refinement->same_along[i];
        survey.extent[i] = (cl_int)axis->extent;
        survey.first[i] = (cl_int)piece->lines[i].first;
        /* Every sample is surveyed by one piece only, and needs its neighbours. */
        survey.own_first[i] = (cl_int)SYRISC_MAX(
            piece->is_outermost[i][0] ? axis->keep_first - piece->watched[i] : axis->keep_first, border);
        survey.own_end[i] = (cl_int)SYRISC_MIN(axis->keep_first + axis->keep_count +
                                                   (piece->is_outermost[i][1] ? piece->watched[i] : 0),
                                               axis->extent - border);
        survey.samples[i] = (cl_float)pass->samples[i];
        survey.fits_walls[i] = pass->fits_walls[i];
        survey.walks[i] = !refinement->same_along[i];
        survey.throws[i] = (cl_float)(refinement->spread[i] * pass->samples[i] / (2 * M_PI));
        survey.per_rim[i] =
            refinement->gentle_rim > 0 ? (cl_float)(sqrt(pass->samples[i]) / refinement->gentle_rim) : 0;
        double reach = fmax(round(refinement->gentle_baseline * pass->samples[i] / 2), 1);
        survey.reaches[i] = (cl_int)reach;
        /* The phase at a rim rises as the root of the baseline. */
        if (refinement->gentle_rise > 0)
            survey.per_rise[i] = (cl_float)(sqrt(refinement->gentle_baseline * pass->samples[i] / 2 / reach) /
                                            refinement->gentle_rise);
        survey.shows[i] = (cl_float)fmax(survey.throws[i] / refinement->resolution[i],
                                         refinement->beating[i] * pass->samples[i]);
        double spread = refinement->spread[i], blur = pow(refinement->resolution[i], 2) - 1;
        survey.shears[i] =
            (cl_float)(spread > 0 ? pass->samples[i] * spread / sqrt(fmax(blur, 0) + spread) : 0);
        survey.resolution[i] = (cl_float)refinement->resolution[i];
        corner[i] = corner[i] * pass->samples[i] - pass->phase[i];
    }
    struct syrisc_box box = syrisc_box_empty();
    for (int i = 0; i < 4; i++) {
        double at[2];
        place_of(renderer, pass,
                 (double[]){i & 1 ? survey.own_end[0] : survey.own_first[0],
                            i & 2 ? survey.own_end[1] : survey.own_first[1]},
                 at);
        box = syrisc_box_join(box, (struct syrisc_box){{at[0], at[1]}, {at[0], at[1]}});
    }
    struct syrisc_range range = {0};
    for (int i = 0; i < 2; i++) {
        survey.first_point[i] =
            (cl_int)fmax(floor((box.low[i] - SPACING) / lattice.spacing[i]) + lattice.before[i], 0);
        double end =
            fmin(ceil((box.high[i] + SPACING) / lattice.spacing[i]) + lattice.before[i], lattice.points[i]);
        range.global[i] = (size_t)fmax(end - survey.first_point[i], 0);
    }
    if (!range.global[0] || !range.global[1])
        return true;
    struct syrisc_matter matter;
    return syrisc_renderer_matter(renderer, &matter, err) &&
           syrisc_kernel_launch(
               kernel_of(renderer, "survey_points", err), range,
               SYRISC_ARGUMENTS(SYRISC_BUFFER(renderer->cells->point_buffer), SYRISC_VALUE(lattice),
                                SYRISC_VALUE(survey), SYRISC_BUFFER(renderer->cells->label_buffer),
                                SYRISC_BUFFER(matter.maps), SYRISC_BUFFER(matter.rates),
                                SYRISC_INT(matter.count), SYRISC_COORD(corner[0]), SYRISC_COORD(corner[1]),
                                SYRISC_COORD(cos(pass->angle)), SYRISC_COORD(sin(pass->angle))),
               err);
}

/* In place, which leaves the measures behind the findings of whole cells. */
static void join_parts(const struct syrisc_renderer *renderer)
{
    enum { NUMBERS = sizeof(struct syrisc_findings) / sizeof(float) };
    struct syrisc_cells *self = renderer->cells;
    size_t count = syrisc_cell_count(self), parts = parts_of(renderer);
    float *numbers = (float *)self->findings;
    const struct syrisc_measure *part = (struct syrisc_measure *)(self->findings + count * parts);
    for (size_t i = 0; parts > 1 && i < count * NUMBERS; i++) {
        float sum = 0;
        for (size_t k = 0; k < parts; k++)
            sum += numbers[(i / NUMBERS * parts + k) * NUMBERS + i % NUMBERS];
        numbers[i] = sum;
    }
    for (size_t i = 0; parts > 1 && i < count * syrisc_plan_images(renderer->plan); i++) {
        struct syrisc_measure all = {0};
        for (size_t k = 0; k < parts; k++, part++)
            all = (struct syrisc_measure){all.square + part->square, fmaxf(all.largest, part->largest),
                                          all.sum + part->sum};
        self->measures[i] = all;
    }
}

bool syrisc_cells_measure(struct syrisc_renderer *renderer, const struct syrisc_raster *image,
                          struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    struct syrisc_cells *self = renderer->cells;
    const struct lattice lattice = lattice_of(renderer);
    if (image->size[0] != self->blurred.size[0] || image->size[1] != self->blurred.size[1]) {
        if (!syrisc_resample_to_pixels(&renderer->resampler, image, &self->blurred, err))
            return false;
        image = &self->blurred;
    }
    double beam = 0;
    for (size_t term = 0; term < plan->terms.count; term++)
        beam += plan->terms.weights[term * plan->beamline.channels];
    const struct syrisc_range cells = {
        .global = {(size_t)self->count[0], (size_t)self->count[1] * parts_of(renderer), 1}};
    struct syrisc_range bins = cells;
    bins.global[2] = syrisc_plan_images(plan);
    bool ok = syrisc_kernel_launch(kernel_of(renderer, "sum_findings", err), cells,
                                   SYRISC_ARGUMENTS(SYRISC_BUFFER(self->point_buffer), SYRISC_VALUE(lattice),
                                                    SYRISC_BUFFER(self->sum_buffer)),
                                   err) &&
              syrisc_kernel_launch(
                  kernel_of(renderer, "measure_cells", err), bins,
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(image->buffer), SYRISC_INT2(image->size[0], image->size[1]),
                                   SYRISC_INT(plan->beamline.channels), SYRISC_REAL(1 / fmax(beam, 1e-30)),
                                   SYRISC_VALUE(lattice), SYRISC_BUFFER(self->sum_buffer)),
                  err) &&
              syrisc_queue_zero(renderer->queue, self->point_buffer, 0, point_bytes(renderer), err) &&
              syrisc_queue_read(renderer->queue, self->sum_buffer, 0, self->findings,
                                sum_bytes(renderer, syrisc_cell_count(self)), err);
    join_parts(renderer);
    return ok;
}
