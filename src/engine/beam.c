#include "engine/beam.h"
#include "base/memory.h"
#include "compute/kernel.h"

static struct syrisc_buffer *upload_reals(const struct syrisc_beam *self, const double *values, size_t count,
                                          struct syrisc_error *err)
{
    enum syrisc_precision precision = self->plan->beamline.precision;
    struct syrisc_buffer *buffer =
        syrisc_buffer_acquire(self->queue, count * syrisc_real_size(precision), err);
    if (buffer && syrisc_queue_write_reals(self->queue, buffer, 0, values, count, precision, err))
        return buffer;
    syrisc_buffer_release(buffer);
    return NULL;
}

bool syrisc_beam_init(struct syrisc_beam *self, struct syrisc_queue *queue, const struct syrisc_plan *plan,
                      struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = &plan->beamline;
    *self = (struct syrisc_beam){.queue = queue, .plan = plan, .tabled = {NAN, NAN}};
    size_t longest = 0, terms = plan->terms.count, map_count = syrisc_plan_map_count(plan);
    for (int axis = 0; axis < 2; axis++) {
        size_t count = beamline->has_profile[axis] ? terms * (size_t)beamline->axes[axis].keep_count : 0;
        longest = SYRISC_MAX(longest, count);
        if (count && !(self->profiles[axis] =
                           syrisc_buffer_acquire(queue, count * syrisc_real_size(beamline->precision), err)))
            return false;
    }
    if (!(self->table = syrisc_calloc(longest, sizeof *self->table, err)) ||
        !(self->maps = syrisc_calloc(map_count, sizeof *self->maps, err)) ||
        !(self->weights = upload_reals(self, plan->terms.weights, terms * beamline->channels, err)) ||
        !(self->bare_weights = upload_reals(self, plan->terms.bare_weights, terms, err)))
        return false;
    for (size_t i = 0; i < map_count; i++) {
        const struct syrisc_picture *map = &plan->experiment->source.maps[i];
        if (!(self->maps[i] =
                  syrisc_buffer_upload(queue, map->pixels, map->width * map->height * sizeof(float), err)))
            return false;
    }
    return true;
}

void syrisc_beam_clear(struct syrisc_beam *self)
{
    for (size_t i = 0; self->maps && i < syrisc_plan_map_count(self->plan); i++)
        syrisc_buffer_release(self->maps[i]);
    struct syrisc_buffer *buffers[] = {self->profiles[0], self->profiles[1], self->weights,
                                       self->bare_weights, self->scratch};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        syrisc_buffer_release(buffers[i]);
    free(self->maps);
    free(self->table);
}

static bool is_relative(const struct syrisc_beam *self)
{
    return self->plan->experiment->detector.is_relative;
}

/* In double, because far from the beam's centre a float would be 0. */
static void divide_table_by_beam(struct syrisc_beam *self, size_t count)
{
    const struct syrisc_terms *terms = &self->plan->terms;
    for (size_t i = 0; i < count; i++) {
        double beam = 0;
        for (size_t term = 0; term < terms->count; term++)
            beam += terms->bare_weights[term] * self->table[term * count + i];
        for (size_t term = 0; term < terms->count; term++)
            self->table[term * count + i] = beam > 0 ? self->table[term * count + i] / beam : 1;
    }
}

static bool tabulate(struct syrisc_beam *self, int axis, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    double first = self->first[axis] - self->centre[axis];
    if (!self->profiles[axis] || first == self->tabled[axis])
        return true;
    size_t count = (size_t)plan->beamline.axes[axis].keep_count;
    for (size_t term = 0; term < plan->terms.count; term++)
        syrisc_source_profile(&plan->experiment->source, plan->terms.energies[term], axis, first,
                              plan->pitch[axis], count, self->table + term * count);
    if (is_relative(self))
        divide_table_by_beam(self, count);
    self->tabled[axis] = first;
    return syrisc_queue_write_reals(self->queue, self->profiles[axis], 0, self->table,
                                    plan->terms.count * count, plan->beamline.precision, err);
}

bool syrisc_beam_aim(struct syrisc_beam *self, const struct syrisc_task *item, double time, double share,
                     struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_trajectory *trajectory = plan->experiment->source.trajectory;
    struct syrisc_pose drift =
        trajectory && !is_relative(self) ? syrisc_trajectory_at(trajectory, time) : syrisc_pose_identity();
    self->share = share;
    for (int axis = 0; axis < 2; axis++) {
        long first = (item->first[axis] - plan->finish.halo[axis]) * plan->sampling.oversample[axis];
        self->first[axis] = plan->origin[axis] + (double)first * plan->pitch[axis];
        self->centre[axis] = drift.position[axis];
    }
    return tabulate(self, 0, err) && tabulate(self, 1, err);
}

/* 1 / R where the fall-off towards the image's corners would show in the result, or else 0. */
static double divergence(const struct syrisc_beam *self)
{
    const struct syrisc_plan *plan = self->plan;
    double corner = hypot(fabs(plan->origin[0]) + plan->beamline.smoothing.width[0],
                          fabs(plan->origin[1]) + plan->beamline.smoothing.width[1]);
    double inverse = 1 / plan->experiment->source.distance;
    double least_slope = plan->beamline.precision == SYRISC_DOUBLE ? 0 : 2e-4;
    return !is_relative(self) && corner * inverse > least_slope ? inverse : 0;
}

static bool weighs(const struct syrisc_beam *self)
{
    return self->share != 1 || syrisc_plan_map_count(self->plan) || divergence(self) > 0;
}

static size_t bin_offset(const struct syrisc_plan *plan, size_t term)
{
    const struct syrisc_beamline *beamline = &plan->beamline;
    return plan->terms.bins[term] * beamline->channels *
           (size_t)(beamline->axes[0].keep_count * beamline->axes[1].keep_count);
}

bool syrisc_beam_recording(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term,
                           struct syrisc_recording *recording, struct syrisc_error *err)
{
    *recording =
        (struct syrisc_recording){sums, bin_offset(self->plan, term), {self->profiles[0], self->profiles[1]}};
    if (!weighs(self))
        return true;
    size_t bytes = syrisc_plan_sizes(self->plan).scratch;
    if (!syrisc_buffer_reserve(self->queue, &self->scratch, bytes, err) ||
        (!self->scratch_is_clear && !syrisc_queue_zero(self->queue, self->scratch, 0, bytes, err)))
        return false;
    self->scratch_is_clear = false;
    recording->target = self->scratch;
    recording->offset = 0;
    return true;
}

static bool launch(const struct syrisc_beam *self, const char *name, const struct syrisc_argument *arguments,
                   struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = &self->plan->beamline;
    const struct syrisc_program program = {.file = "engine/beam.cl", .precision = beamline->precision};
    struct syrisc_range range = {
        .global = {(size_t)beamline->axes[0].keep_count, (size_t)beamline->axes[1].keep_count}};
    return syrisc_kernel_launch(syrisc_kernel_get(self->queue, &program, name, err), range, arguments, err);
}

#define KEPT(plan) SYRISC_INT2((plan)->beamline.axes[0].keep_count, (plan)->beamline.axes[1].keep_count)

bool syrisc_beam_settle(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term,
                        struct syrisc_error *err)
{
    if (!weighs(self))
        return true;
    const struct syrisc_plan *plan = self->plan;
    size_t map_count = syrisc_plan_map_count(plan), which = map_count > 1 ? plan->terms.bands[term] : 0;
    const struct syrisc_picture none = {.pixel_size = {1, 1}};
    const struct syrisc_picture *map = map_count ? &plan->experiment->source.maps[which] : &none;
    const size_t map_size[2] = {map->width, map->height};
    double inverse = divergence(self), spot[2];
    for (int axis = 0; axis < 2; axis++)
        spot[axis] = (self->first[axis] - self->centre[axis]) / map->pixel_size[axis] +
                     ((double)map_size[axis] - 1) / 2;
    self->scratch_is_clear = launch(
        self, "add_weighed",
        SYRISC_ARGUMENTS(
            SYRISC_BUFFER(sums), SYRISC_LONG(bin_offset(plan, term)), SYRISC_BUFFER(self->scratch),
            KEPT(plan), SYRISC_INT(plan->beamline.channels), SYRISC_REAL(self->share),
            SYRISC_COORD(self->first[0] * inverse), SYRISC_COORD(self->first[1] * inverse),
            SYRISC_COORD(plan->pitch[0] * inverse), SYRISC_COORD(plan->pitch[1] * inverse),
            SYRISC_BUFFER(map_count ? self->maps[which] : NULL), SYRISC_INT2(map->width, map->height),
            SYRISC_COORD(spot[0]), SYRISC_COORD(spot[1]), SYRISC_COORD(plan->pitch[0] / map->pixel_size[0]),
            SYRISC_COORD(plan->pitch[1] / map->pixel_size[1])),
        err);
    return self->scratch_is_clear;
}

bool syrisc_beam_record_empty(struct syrisc_beam *self, struct syrisc_batch terms,
                              const struct syrisc_recording *recording, struct syrisc_error *err)
{
    return launch(self, "add_empty_beam",
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(recording->target), SYRISC_LONG(recording->offset),
                                   KEPT(self->plan), SYRISC_INT(self->plan->beamline.channels),
                                   SYRISC_BUFFER(self->weights), SYRISC_INT(terms.first),
                                   SYRISC_INT(terms.count), SYRISC_BUFFER(self->profiles[0]),
                                   SYRISC_BUFFER(self->profiles[1])),
                  err);
}

bool syrisc_beam_normalize(struct syrisc_beam *self, const struct syrisc_task *item,
                           struct syrisc_buffer *sums, struct syrisc_error *err)
{
    /* A single profile has been divided by the beam already. Two do not divide apart. */
    if (!is_relative(self) || !self->profiles[0] || !self->profiles[1])
        return true;
    return syrisc_beam_aim(self, item, item->frame->time, 1, err) &&
           launch(self, "divide_by_beam",
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(sums), KEPT(self->plan),
                                   SYRISC_INT(self->plan->beamline.channels),
                                   SYRISC_BUFFER(self->bare_weights), SYRISC_INT(self->plan->terms.count),
                                   SYRISC_BUFFER(self->profiles[0]), SYRISC_BUFFER(self->profiles[1])),
                  err);
}
