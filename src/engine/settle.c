/* A zoom has three grids: the detector's samples, the field's, and the shifts that place edges between those.
 * The first two are compared on the same points of the bodies, so that chance plays no part. The shifts then
 * grow until they no longer matter. */
#include "base/memory.h"
#include "engine/difference.h"
#include "engine/field.h"
#include "propagation/general/zoom.h"

#include <string.h>

/* The error of a grid, as a multiple of what one and a half times its samples change; and its part of what is
 * allowed. */
static const double GRID_REST = 1.5, GRID_SHARE = 0.4;
/* The error at a round edge falls as this power of the shifts, and at a straight one faster. */
static const double FALL = 0.75;
/* A focus is off by little more than one random number, the error in an area. So the estimate is the largest
 * that the last changes give, and must be so many times below the limit. A first change alone counts more. */
static const double SAFETY = 2, UNCONFIRMED = 3;
/* Of the brightest pixel, in single precision. */
static const double ROUNDING = 1e-6;
/* Points of a plane: that a first lattice takes, and the most. */
static const double LEAST_POINTS = 1 << 19, MOST_POINTS = 1e11;
enum { CHANGES = 4, MOST_FIELD = 1 << 14, MOST_SAMPLES = 1 << 15, MOST_SHIFTS = 1 << 21 };

struct settler {
    struct syrisc_renderer *renderer;
    struct syrisc_pass pass;
    struct syrisc_raster pixels;
    void *values;              /* as the device has the pixels */
    double *image, *candidate; /* [bin][y][x] */
    struct syrisc_difference difference;
    double error; /* that the finest grid so far is known to keep within */
};

static bool refuse(const struct settler *self, const char *cause, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    const struct syrisc_section *section = plan->experiment->simulation.section;
    double tolerance = 1.2 * self->error * plan->tolerance / syrisc_plan_allowed(plan);
    if (!(tolerance <= 0.5))
        return syrisc_section_refuse(section, NULL, err,
                                     "no tolerance can be reached: %s; use a smaller field_size, or give "
                                     "field_pixels for a run without one",
                                     cause);
    return syrisc_section_refuse(
        section, NULL, err,
        "the tolerance cannot be reached: %s; tolerance = %.2g %% in [simulation] can be had", cause,
        100 * fmax(tolerance, 1.2 * plan->tolerance));
}

static bool take(struct settler *self, const struct syrisc_pass *pass, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_device_info *info = syrisc_queue_info(renderer->queue);
    struct syrisc_stretch stretches[2];
    struct syrisc_piece piece;
    syrisc_pass_stretches(renderer->plan, pass, renderer->task->first, renderer->tiling->tile, stretches);
    if (SYRISC_MAX(pass->field.counts[0], pass->field.counts[1]) > MOST_FIELD ||
        SYRISC_MAX(stretches[0].count, stretches[1].count) >
            SYRISC_MAX(MOST_SAMPLES, 4 * self->pixels.size[0]))
        return refuse(self, "the zoom does not settle on its finest grid", err);
    if (!syrisc_piece_lay(&piece, renderer->plan, pass, stretches, false, renderer->tiling->piece.back_end,
                          info) ||
        !syrisc_piece_fit(&piece, renderer->plan, pass, info, renderer->room))
        return refuse(self, "a finer zoom does not fit into the device's memory", err);
    return syrisc_renderer_take(renderer, &piece, err);
}

/* Into the sums, and as pixels into the candidate. */
static bool compute(struct settler *self, const struct syrisc_pass *pass, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_addition addition = {pass, 0, syrisc_renderer_terms(renderer), 1,
                                             .target = &renderer->sums};
    size_t area = (size_t)(self->pixels.size[0] * self->pixels.size[1]), channels = plan->beamline.channels;
    if (!take(self, pass, err) || !syrisc_renderer_zero(renderer, &renderer->sums, err) ||
        !syrisc_renderer_add(renderer, &addition, err) ||
        !syrisc_resample_to_pixels(&renderer->resampler, &renderer->sums, &self->pixels, err) ||
        !syrisc_queue_read(renderer->queue, self->pixels.buffer, 0, self->values,
                           plan->layers * channels * area * syrisc_real_size(plan->beamline.precision), err))
        return false;
    for (size_t i = 0; i < plan->layers * area; i++) {
        size_t at = i / area * channels * area + i % area;
        self->candidate[i] = plan->beamline.precision == SYRISC_DOUBLE ? ((double *)self->values)[at]
                                                                       : ((float *)self->values)[at];
    }
    return true;
}

static void keep_candidate(struct settler *self)
{
    double *image = self->image;
    self->image = self->candidate;
    self->candidate = image;
}

/* Between the candidate and another image, which may be NULL for darkness. */
static double difference(struct settler *self, const double *other)
{
    const long *size = self->pixels.size;
    double worst = 0;
    for (size_t bin = 0, i = 0; bin < self->renderer->plan->layers; bin++) {
        for (long y = 0; y < size[1]; y++)
            for (long x = 0; x < size[0]; x++, i++)
                syrisc_difference_add(&self->difference, x, y, self->candidate[i],
                                      self->candidate[i] - (other ? other[i] : 0));
        worst = fmax(worst, syrisc_difference_take(&self->difference));
    }
    return worst;
}

static bool check_rounding(struct settler *self, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    double error = ROUNDING * difference(self, NULL) / GRID_SHARE;
    if (plan->beamline.precision == SYRISC_DOUBLE || error <= syrisc_plan_allowed(plan))
        return true;
    self->error = error;
    return refuse(self, "the brightest pixels would need precision = double", err);
}

static struct syrisc_pass with_more_samples(struct syrisc_pass pass)
{
    for (int axis = 0; axis < 2; axis++)
        pass.samples[axis] = ceil(1.5 * pass.samples[axis]);
    return pass;
}

/* Leaves the pass with enough samples on the detector, and its image. */
static bool settle_detector(struct settler *self, double limit, double *error, struct syrisc_error *err)
{
    *error = 0;
    while (self->renderer->plan->experiment->simulation.oversample[0] < 0) {
        const struct syrisc_pass finer = with_more_samples(self->pass);
        if (!compute(self, &finer, err))
            return false;
        if ((*error = GRID_REST * difference(self, self->image)) <= limit)
            break;
        self->error = *error / GRID_SHARE;
        self->pass = finer;
        keep_candidate(self);
    }
    return true;
}

/* The same for the field. Three parts of a sample have the points of two parts on the finer grid. */
static bool settle_field(struct settler *self, double limit, double *error, struct syrisc_error *err)
{
    for (;;) {
        struct syrisc_pass finer = self->pass;
        finer.field.parts = 2;
        for (int axis = 0; axis < 2; axis++)
            finer.field.counts[axis] += finer.field.counts[axis] / 2;
        if (!compute(self, &finer, err))
            return false;
        if ((*error = GRID_REST * difference(self, self->image)) <= limit)
            return true;
        self->error = *error / GRID_SHARE;
        for (int axis = 0; axis < 2; axis++)
            self->pass.field.counts[axis] = syrisc_field_count(finer.field.counts[axis]);
        if (!compute(self, &self->pass, err))
            return false;
        keep_candidate(self);
    }
}

/* Leaves the last pass in the sums. */
static bool settle_shifts(struct settler *self, double limit, double *error, struct syrisc_error *err)
{
    struct syrisc_field_grid *grid = &self->pass.field;
    double area = (double)grid->counts[0] * (double)grid->counts[1], scaled[CHANGES] = {0};
    double before = (double)(grid->parts * grid->parts * grid->shifts);
    double most = fmin(MOST_POINTS / area, MOST_SHIFTS) / 3;
    grid->parts = 1;
    for (size_t round = 0;; round++) {
        while ((double)grid->shifts <= before || (double)grid->shifts * area < LEAST_POINTS)
            grid->shifts = syrisc_next_shifts(grid->shifts);
        if (!compute(self, &self->pass, err))
            return false;
        /* A change is mostly the error of the pass before. */
        scaled[round % CHANGES] = difference(self, self->image) * pow(before, FALL);
        keep_candidate(self);
        before = (double)grid->shifts;
        double largest = 0;
        for (size_t i = 0; i < CHANGES; i++)
            largest = fmax(largest, scaled[i]);
        *error = largest / pow(before, FALL);
        if (SAFETY * *error * (round ? 1 : UNCONFIRMED) <= limit)
            return true;
        /* Not even the most shifts would do, with errors that fall as fast as any can. */
        if (before >= most || (round + 1 >= CHANGES && SAFETY * *error * before / most > limit)) {
            self->error = 1.5 * SAFETY * *error * pow(fmin(before / most, 1), FALL);
            return refuse(self, "the zoom's edges cannot be placed finely enough", err);
        }
    }
}

static bool settle(struct settler *self, struct syrisc_error *err)
{
    struct syrisc_outcome *outcome = &self->renderer->outcome;
    double allowed = syrisc_plan_allowed(self->renderer->plan), detector, field, shifts;
    if (!compute(self, &self->pass, err) || !check_rounding(self, err))
        return false;
    keep_candidate(self);
    if (!settle_field(self, GRID_SHARE * allowed, &field, err) ||
        !settle_detector(self, GRID_SHARE * allowed, &detector, err) ||
        !settle_shifts(self, allowed - hypot(field, detector), &shifts, err))
        return false;
    outcome->error = fmax(outcome->error, hypot(hypot(field, detector), shifts));
    outcome->most_samples =
        SYRISC_MAX(outcome->most_samples, (long)fmax(self->pass.samples[0], self->pass.samples[1]));
    return true;
}

bool syrisc_field_settle(struct syrisc_renderer *renderer, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const long *first = renderer->task->first, *tile = renderer->tiling->tile;
    struct settler self = {
        renderer,
        plan->first,
        {.first = {first[0], first[1]}, .size = {tile[0], tile[1]}, .samples = {1, 1}, .phase = {0.5, 0.5}},
        .error = INFINITY};
    size_t count = plan->layers * (size_t)(tile[0] * tile[1]);
    renderer->work = (struct syrisc_work){
        .total = syrisc_field_points(plan) * (double)(plan->slab_count * syrisc_renderer_terms(renderer)),
        true};
    if (!syrisc_zoom_hold(err))
        return false;
    bool ok = (self.values = syrisc_calloc(count * plan->beamline.channels, sizeof(double), err)) &&
              (self.image = syrisc_calloc(count, sizeof *self.image, err)) &&
              (self.candidate = syrisc_calloc(count, sizeof *self.candidate, err)) &&
              syrisc_difference_init(&self.difference, tile, err) && settle(&self, err) &&
              /* Interpolation may overshoot in a dark ring. */
              syrisc_renderer_clip(renderer, err);
    syrisc_zoom_let_go();
    syrisc_buffer_release(self.pixels.buffer);
    free(self.values);
    free(self.image);
    free(self.candidate);
    syrisc_difference_clear(&self.difference);
    return ok;
}
