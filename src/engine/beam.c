#include "engine/beam.h"
#include "base/memory.h"
#include "compute/kernel.h"

/* To the finest detail of a beam, or to a pixel. */
static const double BEAM_SAMPLES = 3;
static const struct syrisc_picture no_map = {.pixel_size = {1, 1}};

static size_t map_count(const struct syrisc_plan *plan)
{
    return plan->terms.maps ? plan->terms.tabled : plan->map_count;
}

static const struct syrisc_picture *maps_of(const struct syrisc_plan *plan)
{
    return plan->terms.maps ? plan->terms.maps : plan->experiment->source.maps;
}

bool syrisc_beam_init(struct syrisc_beam *self, struct syrisc_queue *queue, const struct syrisc_plan *plan,
                      struct syrisc_error *err)
{
    const struct syrisc_terms *terms = &plan->terms;
    enum syrisc_precision precision = plan->beamline.precision;
    *self = (struct syrisc_beam){.queue = queue, .plan = plan};
    if (!(self->maps = syrisc_calloc(map_count(plan), sizeof *self->maps, err)) ||
        !(self->weights = syrisc_buffer_upload_reals(
              queue, terms->weights, terms->count * plan->beamline.channels, precision, err)) ||
        !(self->bare_weights =
              syrisc_buffer_upload_reals(queue, terms->bare_weights, terms->tabled, precision, err)))
        return false;
    for (size_t i = 0; i < map_count(plan); i++) {
        const struct syrisc_picture *map = &maps_of(plan)[i];
        if (!(self->maps[i] =
                  syrisc_buffer_upload(queue, map->pixels, map->width * map->height * sizeof(float), err)))
            return false;
    }
    return true;
}

void syrisc_beam_rest(struct syrisc_beam *self)
{
    syrisc_buffer_release(self->profiles[0]);
    syrisc_buffer_release(self->profiles[1]);
    syrisc_buffer_release(self->mapped);
    self->profiles[0] = self->profiles[1] = self->mapped = NULL;
}

void syrisc_beam_clear(struct syrisc_beam *self)
{
    syrisc_beam_rest(self);
    for (size_t i = 0; self->maps && i < map_count(self->plan); i++)
        syrisc_buffer_release(self->maps[i]);
    syrisc_buffer_release(self->weights);
    syrisc_buffer_release(self->bare_weights);
    free(self->maps);
}

static bool is_relative(const struct syrisc_beam *self)
{
    return self->plan->experiment->detector.is_relative;
}

/* In double, because far from the beam's centre a float would be 0. */
static void divide_by_beam(const struct syrisc_terms *terms, double *table, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double beam = 0;
        for (size_t term = 0; term < terms->tabled; term++)
            beam += terms->bare_weights[term] * table[term * count + i];
        for (size_t term = 0; term < terms->tabled; term++)
            table[term * count + i] = beam > 0 ? table[term * count + i] / beam : 1;
    }
}

/* Of an empty beam that has entered, by its own diffraction. */
static double widening(const struct syrisc_plan *plan, size_t term, int axis)
{
    double spread = syrisc_wavelength(plan->terms.energies[term]) * syrisc_path_from(plan, plan->entrance.z);
    return hypot(1, spread / (4 * M_PI * pow(plan->entrance.widths[axis], 2)));
}

/* [term][sample], as the detector sees them where the beam has entered. */
static struct syrisc_buffer *upload_profiles(const struct syrisc_beam *self, int axis,
                                             struct syrisc_line line, size_t count, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    double *table = syrisc_calloc(plan->terms.tabled * count, sizeof *table, err);
    if (!table)
        return NULL;
    for (size_t term = 0; term < plan->terms.tabled; term++) {
        double scale = plan->entrance.has_beam ? 1 / widening(plan, term, axis) : 1,
               *row = table + term * count;
        syrisc_source_profile(&plan->experiment->source, plan->terms.energies[term], axis,
                              line.origin * scale, line.pitch * scale, count, row);
        for (size_t i = 0; i < count; i++)
            row[i] *= scale;
    }
    if (is_relative(self) && !plan->entrance.has_beam)
        divide_by_beam(&plan->terms, table, count);
    struct syrisc_buffer *profiles = syrisc_buffer_upload_reals(
        self->queue, table, plan->terms.tabled * count, plan->beamline.precision, err);
    free(table);
    return profiles;
}

static bool tabulate(struct syrisc_beam *self, int axis, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_line *line = &self->lines[axis], *tabled = &self->tabled[axis];
    if (!plan->beamline.has_profile[axis] || plan->entrance.has_beam ||
        (self->profiles[axis] && line->origin == tabled->origin && line->pitch == tabled->pitch))
        return true;
    self->tabled[axis] = *line;
    syrisc_buffer_release(self->profiles[axis]);
    self->profiles[axis] =
        upload_profiles(self, axis, *line, (size_t)self->piece->beamline.axes[axis].keep_count, err);
    return self->profiles[axis];
}

bool syrisc_beam_aim(struct syrisc_beam *self, const struct syrisc_piece *piece,
                     const struct syrisc_pass *pass, double time, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_trajectory *trajectory = plan->experiment->source.trajectory;
    struct syrisc_pose drift =
        trajectory && !is_relative(self) ? syrisc_trajectory_at(trajectory, time) : syrisc_pose_identity();
    self->piece = piece;
    self->angle = pass->angle;
    for (int axis = 0; axis < 2; axis++) {
        double pitch = plan->pixel[axis] / pass->samples[axis];
        double first = plan->corner[axis] + (pass->phase[axis] + (double)piece->first[axis]) * pitch;
        self->drift[axis] = drift.position[axis];
        self->lines[axis] = (struct syrisc_line){first - drift.position[axis], pitch, 0};
    }
    return tabulate(self, 0, err) && tabulate(self, 1, err);
}

static size_t bin_offset(const struct syrisc_beam *self, size_t term)
{
    const struct syrisc_beamline *beamline = &self->piece->beamline;
    return self->plan->terms.bins[term] * beamline->channels *
           (size_t)(beamline->axes[0].keep_count * beamline->axes[1].keep_count);
}

bool syrisc_beam_recording(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term, double share,
                           struct syrisc_recording *recording, struct syrisc_error *err)
{
    *recording = (struct syrisc_recording){sums, bin_offset(self, term), .share = share};
    for (int axis = 0; axis < 2; axis++)
        recording->profiles[axis] = self->profiles[axis];
    size_t bytes = syrisc_piece_sizes(self->piece, self->plan).mapped;
    if (!bytes)
        return true;
    if (!syrisc_buffer_reserve(self->queue, &self->mapped, bytes, err))
        return false;
    recording->target = self->mapped;
    recording->offset = 0;
    return syrisc_queue_zero(self->queue, self->mapped, 0, bytes, err);
}

static struct syrisc_kernel *kernel_of(const struct syrisc_beam *self, const char *name,
                                       struct syrisc_error *err)
{
    const struct syrisc_program program = {.file = "engine/beam.cl",
                                           .precision = self->plan->beamline.precision};
    return syrisc_kernel_get(self->queue, &program, name, err);
}

static bool launch(const struct syrisc_beam *self, const char *name, const struct syrisc_argument *arguments,
                   struct syrisc_error *err)
{
    const struct syrisc_axis *axes = self->piece->beamline.axes;
    struct syrisc_range range = {.global = {(size_t)axes[0].keep_count, (size_t)axes[1].keep_count}};
    return syrisc_kernel_launch(kernel_of(self, name, err), range, arguments, err);
}

#define KEPT(self)                                                                                           \
    SYRISC_INT2((self)->piece->beamline.axes[0].keep_count, (self)->piece->beamline.axes[1].keep_count),     \
        SYRISC_INT((self)->plan->beamline.channels)

#define PLACED(map, lines)                                                                                   \
    SYRISC_INT2((map)->width, (map)->height),                                                                \
        SYRISC_COORD((lines)[0].origin / (map)->pixel_size[0] + ((double)(map)->width - 1) / 2),             \
        SYRISC_COORD((lines)[1].origin / (map)->pixel_size[1] + ((double)(map)->height - 1) / 2),            \
        SYRISC_COORD((lines)[0].pitch / (map)->pixel_size[0]),                                               \
        SYRISC_COORD((lines)[1].pitch / (map)->pixel_size[1])

static bool add_mapped(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term, bool back,
                       struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    if (!plan->map_count || plan->entrance.has_beam)
        return true;
    const struct syrisc_picture *map = syrisc_term_map(plan, term);
    return launch(self, "add_mapped",
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(sums), SYRISC_LONG(bin_offset(self, term)),
                                   SYRISC_BUFFER(self->mapped), SYRISC_INT(back), KEPT(self),
                                   SYRISC_BUFFER(self->maps[map - maps_of(plan)]), PLACED(map, self->lines)),
                  err);
}

bool syrisc_beam_settle(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term,
                        struct syrisc_error *err)
{
    return add_mapped(self, sums, term, false, err);
}

bool syrisc_beam_unsettle(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term,
                          struct syrisc_error *err)
{
    return add_mapped(self, sums, term, true, err);
}

/* Tabulates the stretch that the piece covers, and turns its place from metres into rows of that table. */
static bool upload_profile(const struct syrisc_beam *self, size_t term, int axis, double place[3],
                           struct syrisc_buffer **profile, long *count, struct syrisc_error *err)
{
    enum { ROWS_PER_WIDTH = 512, MOST_ROWS = 1 << 14 };
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_axis *axes = self->piece->beamline.axes;
    double first = place[0], length = 0;
    for (int i = 0; i < 2; i++) {
        first += fmin(place[1 + i], 0) * (double)axes[i].extent;
        length += fabs(place[1 + i]) * (double)axes[i].extent;
    }
    *count = 1 + (self->angle == 0 || !plan->beamline.has_profile[axis]
                      ? axes[axis].extent
                      : (long)fmin(ceil(ROWS_PER_WIDTH * length / plan->entrance.widths[axis]), MOST_ROWS));
    size_t rows = (size_t)*count;
    double step = length / (double)(rows - 1);
    place[0] -= first;
    for (int i = 0; i < 3; i++)
        place[i] /= step;
    if (!plan->beamline.has_profile[axis])
        return true;
    double *table =
        syrisc_entrance_profiles(plan, (struct syrisc_batch){term, 1}, axis, first, step, rows, err);
    *profile =
        table ? syrisc_buffer_upload_reals(self->queue, table, rows, plan->beamline.precision, err) : NULL;
    free(table);
    return *profile;
}

static bool draw_beam(struct syrisc_beam *self, struct syrisc_buffer *maps, size_t offset,
                      const struct syrisc_line lines[2], const double source[2], size_t term,
                      struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_source *from = &plan->experiment->source;
    const struct syrisc_axis *axes = self->piece->beamline.axes;
    double z = plan->entrance.z;
    double lever = plan->entrance.divides ? 0
                                          : (plan->distance - z) / (from->distance + plan->distance) /
                                                syrisc_magnification(plan->experiment, z);
    const struct syrisc_picture *map = plan->map_count ? syrisc_term_map(plan, term) : &no_map;
    double steps[3][2] = {{lines[0].origin + source[0] * lever, lines[1].origin + source[1] * lever},
                          {lines[0].pitch, 0},
                          {0, lines[1].pitch}},
           places[4][3];
    for (int i = 0; i < 3; i++) {
        syrisc_turn_axes(-self->angle, steps[i], steps[i]);
        for (int axis = 0; axis < 2; axis++) {
            places[axis][i] = steps[i][axis] - (i ? 0 : self->drift[axis]);
            places[2 + axis][i] = places[axis][i] / map->pixel_size[axis] +
                                  (i ? 0 : ((double)(axis ? map->height : map->width) - 1) / 2);
        }
    }
    const struct syrisc_propagator_type *back_end = self->piece->back_end;
    bool is_wave = !(back_end && back_end->is_incoherent) && syrisc_path_from(plan, plan->slabs->z) > 0;
    struct syrisc_buffer *profiles[2] = {NULL, NULL}, *placed = NULL,
                         *pixels = plan->map_count ? self->maps[map - maps_of(plan)] : NULL;
    long counts[2];
    bool ok = upload_profile(self, term, 0, places[0], &profiles[0], &counts[0], err) &&
              upload_profile(self, term, 1, places[1], &profiles[1], &counts[1], err) &&
              (placed = syrisc_buffer_upload_reals(self->queue, (const double *)places,
                                                   sizeof places / sizeof(double),
                                                   syrisc_coord_precision(self->queue), err)) &&
              syrisc_kernel_launch(
                  syrisc_kernel_in_lanes(self->queue, "engine/entrance.cl", plan->beamline.precision,
                                         "draw_beam", err),
                  syrisc_range_in_lanes(self->queue, (size_t)axes[0].extent, (size_t)axes[1].extent, 1),
                  SYRISC_ARGUMENTS(
                      SYRISC_BUFFER(maps), SYRISC_LONG(offset), SYRISC_INT2(axes[0].extent, axes[1].extent),
                      SYRISC_BUFFER(placed), SYRISC_BUFFER(profiles[0]), SYRISC_BUFFER(profiles[1]),
                      SYRISC_INT2(counts[0], counts[1]), SYRISC_REAL(syrisc_least_beam(plan)),
                      SYRISC_INT(is_wave), SYRISC_BUFFER(pixels), SYRISC_INT2(map->width, map->height)),
                  err);
    syrisc_buffer_release(profiles[0]);
    syrisc_buffer_release(profiles[1]);
    syrisc_buffer_release(placed);
    return ok;
}

bool syrisc_beam_enter(struct syrisc_beam *self, struct syrisc_buffer *maps, const double source[2],
                       size_t term, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_axis *axes = self->piece->beamline.axes;
    const struct syrisc_range range = {.global = {(size_t)axes[0].extent, (size_t)axes[1].extent}};
    size_t area = range.global[0] * range.global[1], offset = plan->slabs->layer.material_count * area;
    double inverse = 1 / plan->experiment->source.distance;
    struct syrisc_line lines[2] = {self->piece->lines[0], self->piece->lines[1]};
    for (int axis = 0; axis < 2; axis++)
        lines[axis].origin += (double)lines[axis].first * lines[axis].pitch;
    if (plan->entrance.slant_count &&
        !syrisc_kernel_launch(
            syrisc_kernel_in_lanes(self->queue, "engine/entrance.cl", plan->beamline.precision, "draw_slants",
                                   err),
            syrisc_range_in_lanes(self->queue, range.global[0], range.global[1], 1),
            SYRISC_ARGUMENTS(SYRISC_BUFFER(maps), SYRISC_LONG(offset),
                             SYRISC_INT2(axes[0].extent, axes[1].extent),
                             SYRISC_INT(plan->entrance.slant_count), SYRISC_REAL(lines[0].origin * inverse),
                             SYRISC_REAL(lines[1].origin * inverse), SYRISC_REAL(lines[0].pitch * inverse),
                             SYRISC_REAL(lines[1].pitch * inverse)),
            err))
        return false;
    bool ok = true;
    for (size_t first = plan->entrance.slant_count, i = first; ok && i < syrisc_entrance_maps(plan); i++)
        ok = draw_beam(self, maps, offset + i * area, lines, source,
                       plan->entrance.mixed_count ? plan->entrance.mixed[i - first] : term, err);
    return ok;
}

bool syrisc_beam_record_empty(struct syrisc_beam *self, struct syrisc_batch terms,
                              const struct syrisc_recording *recording, struct syrisc_error *err)
{
    return launch(self, "add_empty_beam",
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(recording->target), SYRISC_LONG(recording->offset),
                                   KEPT(self), SYRISC_BUFFER(self->weights), SYRISC_REAL(recording->share),
                                   SYRISC_INT(terms.first), SYRISC_INT(terms.count),
                                   SYRISC_BUFFER(self->profiles[0]), SYRISC_BUFFER(self->profiles[1])),
                  err);
}

/* Fills a zeroed raster. */
static bool draw_empty(const struct syrisc_beam *self, const struct syrisc_raster *empty,
                       struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    struct syrisc_buffer *profiles[2] = {NULL, NULL};
    struct syrisc_line lines[2] = {0};
    bool ok = true;
    for (int axis = 0; ok && axis < 2; axis++) {
        lines[axis].pitch = plan->pixel[axis] / empty->samples[axis];
        lines[axis].origin =
            plan->corner[axis] + (empty->phase[axis] + (double)empty->first[axis]) * lines[axis].pitch;
        ok = !plan->beamline.has_profile[axis] ||
             (profiles[axis] = upload_profiles(self, axis, lines[axis], (size_t)empty->size[axis], err));
    }
    size_t step = plan->map_count > 1 ? 1 : plan->terms.tabled;
    for (size_t first = plan->terms.maps ? plan->terms.count : 0, term = first;
         ok && term < plan->terms.tabled; term += step) {
        const struct syrisc_picture *map = plan->map_count ? syrisc_term_map(plan, term) : &no_map;
        ok = syrisc_kernel_launch(
            kernel_of(self, "add_bare_beam", err),
            (struct syrisc_range){.global = {(size_t)empty->size[0], (size_t)empty->size[1]}},
            SYRISC_ARGUMENTS(SYRISC_BUFFER(empty->buffer), SYRISC_INT2(empty->size[0], empty->size[1]),
                             SYRISC_BUFFER(self->bare_weights), SYRISC_INT(term), SYRISC_INT(step),
                             SYRISC_REAL(term > first ? 0 : syrisc_least_beam(plan)),
                             SYRISC_BUFFER(profiles[0]), SYRISC_BUFFER(profiles[1]),
                             SYRISC_BUFFER(plan->map_count ? self->maps[map - maps_of(plan)] : NULL),
                             PLACED(map, lines)),
            err);
    }
    syrisc_buffer_release(profiles[0]);
    syrisc_buffer_release(profiles[1]);
    return ok;
}

static bool acquire_zeroed(const struct syrisc_beam *self, struct syrisc_raster *raster,
                           struct syrisc_error *err)
{
    size_t bytes =
        (size_t)(raster->size[0] * raster->size[1]) * syrisc_real_size(self->plan->beamline.precision);
    return (raster->buffer =
                syrisc_buffer_acquire_roughly(self->queue, bytes, self->plan->beamline.is_patch, err)) &&
           syrisc_queue_zero(self->queue, raster->buffer, 0, bytes, err);
}

/* The pass for the empty beam. On the image's own samples, the errors of both cancel, but a beam needs far
 * fewer than a rim does. */
static struct syrisc_pass empty_pass(const struct syrisc_plan *plan, const struct syrisc_pass *pass)
{
    struct syrisc_pass empty = *pass;
    for (int axis = 0; axis < 2 && syrisc_plan_refines(plan); axis++) {
        double enough = plan->map_count || plan->beamline.has_profile[axis]
                            ? BEAM_SAMPLES * ceil(plan->pixel[axis] / plan->entrance.width)
                            : 1;
        if (pass->angle != 0 || pass->samples[axis] > enough) {
            empty.samples[axis] = enough;
            empty.phase[axis] = 0.5;
            empty.shifts = 0;
        }
    }
    empty.angle = 0;
    return empty;
}

/* Image and empty beam each go onto the cells that the piece reaches, and only then are divided, as an image
 * is by its flat. Those cells also draw on the beam beyond the piece. */
static bool add_ratio(const struct syrisc_beam *self, const struct syrisc_resampler *resampler,
                      const struct syrisc_pass *pass, const struct syrisc_raster *from, double factor,
                      const struct syrisc_raster *to, bool back, struct syrisc_error *err)
{
    const struct syrisc_pass bare = empty_pass(self->plan, pass);
    struct syrisc_sensitivity cells[2];
    syrisc_pass_sensitivities(self->plan, self->plan->beamline.periodic ? pass : &bare, cells);
    struct syrisc_box box;
    for (int axis = 0; axis < 2; axis++) {
        double border =
            (double)(syrisc_pass_border(self->plan, pass, axis) - self->plan->grid.halo[axis] + 1);
        box.low[axis] = ((double)from->first[axis] + from->phase[axis]) / from->samples[axis] - border;
        box.high[axis] = box.low[axis] + (double)from->size[axis] / from->samples[axis] + 2 * border;
    }
    box = syrisc_box_turn(box, -pass->angle);
    struct syrisc_raster empty = *from, image = *to;
    for (int axis = 0; axis < 2 && !self->plan->beamline.periodic; axis++) {
        double in = empty.samples[axis] = bare.samples[axis], out = to->samples[axis];
        double reach = syrisc_sensitivity_reach(&cells[axis], in) + 2 / in;
        long end = SYRISC_MIN((long)ceil(box.high[axis] * out), to->first[axis] + to->size[axis]);
        image.first[axis] = SYRISC_MAX((long)floor(box.low[axis] * out), to->first[axis]);
        if ((image.size[axis] = end - image.first[axis]) < 1)
            return true;
        empty.phase[axis] = bare.phase[axis];
        empty.first[axis] = (long)floor(((double)image.first[axis] / out - reach) * in);
        empty.size[axis] = (long)ceil(((double)end / out + reach) * in) - empty.first[axis];
    }
    empty.buffer = image.buffer = NULL;
    struct syrisc_raster flat = image;
    bool ok = acquire_zeroed(self, &empty, err) && acquire_zeroed(self, &image, err) &&
              acquire_zeroed(self, &flat, err) && draw_empty(self, &empty, err) &&
              syrisc_resample(resampler, &empty, cells, 1, &flat, err) &&
              (back || syrisc_resample_pass(resampler, pass, from, factor, &image, err)) &&
              syrisc_kernel_launch(
                  kernel_of(self, "add_ratio", err),
                  (struct syrisc_range){.global = {(size_t)image.size[0], (size_t)image.size[1]}},
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(image.buffer), SYRISC_BUFFER(flat.buffer),
                                   SYRISC_INT2(image.size[0], image.size[1]),
                                   SYRISC_REAL(syrisc_least_beam(self->plan) / 2), SYRISC_BUFFER(to->buffer),
                                   SYRISC_INT(to->size[0]),
                                   SYRISC_INT2(image.first[0] - to->first[0], image.first[1] - to->first[1]),
                                   SYRISC_INT(back)),
                  err) &&
              (!back || syrisc_resample_pass_back(resampler, pass, from, factor, &image, err));
    syrisc_buffer_release(empty.buffer);
    syrisc_buffer_release(image.buffer);
    syrisc_buffer_release(flat.buffer);
    return ok;
}

/* A single profile has been divided by the beam already. Two do not divide apart. */
static bool divide_by_profiles(struct syrisc_beam *self, const struct syrisc_raster *samples,
                               struct syrisc_error *err)
{
    return !(is_relative(self) && self->profiles[0] && self->profiles[1]) ||
           launch(self, "divide_by_beam",
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(samples->buffer), KEPT(self),
                                   SYRISC_BUFFER(self->bare_weights), SYRISC_INT(self->plan->terms.tabled),
                                   SYRISC_BUFFER(self->profiles[0]), SYRISC_BUFFER(self->profiles[1])),
                  err);
}

bool syrisc_beam_deposit(struct syrisc_beam *self, const struct syrisc_resampler *resampler,
                         const struct syrisc_pass *pass, const struct syrisc_raster *from, double factor,
                         const struct syrisc_raster *to, struct syrisc_error *err)
{
    if (self->plan->entrance.divides)
        return add_ratio(self, resampler, pass, from, factor, to, false, err);
    return divide_by_profiles(self, from, err) &&
           syrisc_resample_pass(resampler, pass, from, factor, to, err);
}

bool syrisc_beam_collect(struct syrisc_beam *self, const struct syrisc_resampler *resampler,
                         const struct syrisc_pass *pass, const struct syrisc_raster *from, double factor,
                         const struct syrisc_raster *to, struct syrisc_error *err)
{
    if (self->plan->entrance.divides)
        return add_ratio(self, resampler, pass, from, factor, to, true, err);
    return syrisc_resample_pass_back(resampler, pass, from, factor, to, err) &&
           divide_by_profiles(self, from, err);
}

bool syrisc_beam_fall_off(struct syrisc_beam *self, struct syrisc_buffer *sums, const long size[2],
                          const double first[2], const double pitch[2], struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const double *width = plan->beamline.smoothing.width;
    double inverse = 1 / plan->experiment->source.distance;
    double least_slope = plan->beamline.precision == SYRISC_DOUBLE ? 0 : 2e-4;
    if (is_relative(self) ||
        hypot(fabs(plan->corner[0]) + width[0], fabs(plan->corner[1]) + width[1]) * inverse <= least_slope)
        return true;
    return syrisc_kernel_launch(
        kernel_of(self, "fall_off", err), (struct syrisc_range){.global = {(size_t)size[0], (size_t)size[1]}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(sums), SYRISC_INT2(size[0], size[1]),
                         SYRISC_INT(plan->layers * plan->beamline.channels), SYRISC_COORD(first[0] * inverse),
                         SYRISC_COORD(first[1] * inverse), SYRISC_COORD(pitch[0] * inverse),
                         SYRISC_COORD(pitch[1] * inverse)),
        err);
}
