#include "engine/renderer.h"
#include "base/memory.h"
#include "compute/kernel.h"
#include "engine/truth.h"

enum { PLANES_BETWEEN_REPORTS = 4 };

struct syrisc_renderer *syrisc_renderer_create(struct syrisc_queue *queue, const struct syrisc_plan *plan,
                                               size_t batch, struct syrisc_error *err)
{
    struct syrisc_renderer *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_renderer){.plan = plan, .queue = queue, .batch = batch};
    struct syrisc_tile_sizes sizes = syrisc_plan_sizes(plan);
    bool ok = syrisc_geometry_init(&self->geometry, queue, plan, err) &&
              (self->pixels = syrisc_buffer_acquire(queue, sizes.pixels, err)) &&
              (!plan->propagator ||
               (self->propagator = plan->propagator->create(queue, &plan->beamline, batch, err))) &&
              (!sizes.field || (self->waves = syrisc_buffer_acquire(queue, batch * sizes.field, err)));
    if (ok && plan->quantity == SYRISC_INTENSITY)
        ok = (self->sums = syrisc_buffer_acquire(queue, sizes.sums, err)) &&
             syrisc_beam_init(&self->beam, queue, plan, err) &&
             (self->readout = syrisc_readout_create(queue, &plan->finish, err));
    if (ok)
        return self;
    syrisc_renderer_destroy(self);
    return NULL;
}

void syrisc_renderer_destroy(struct syrisc_renderer *self)
{
    if (!self)
        return;
    if (self->propagator)
        self->plan->propagator->destroy(self->propagator);
    syrisc_readout_destroy(self->readout);
    syrisc_beam_clear(&self->beam);
    syrisc_geometry_clear(&self->geometry);
    syrisc_buffer_release(self->waves);
    syrisc_buffer_release(self->sums);
    syrisc_buffer_release(self->pixels);
    free(self);
}

/* The way through one item's terms. */
struct walk {
    struct syrisc_watcher watcher;
    size_t done, total;
    bool loaded; /* the propagator has the maps of the present arrangement */
};

/* Staying little ahead of the device keeps progress true and cancelling quick. */
static bool report(struct syrisc_renderer *self, const struct walk *walk, double terms_under_way,
                   struct syrisc_error *err)
{
    if (walk->done < walk->total && !syrisc_queue_pace(self->queue, err))
        return false;
    if (walk->watcher.proceed(walk->watcher.user,
                              ((double)walk->done + terms_under_way) / (double)walk->total))
        return true;
    syrisc_error_set(err, SYRISC_CANCELLED, "cancelled");
    return false;
}

static bool advance(struct syrisc_renderer *self, struct walk *walk, size_t terms, struct syrisc_error *err)
{
    walk->done += terms;
    return report(self, walk, 0, err);
}

static bool propagate(struct syrisc_renderer *self, struct walk *walk, struct syrisc_batch batch,
                      const struct syrisc_recording *recording, struct syrisc_error *err)
{
    const struct syrisc_propagator_type *type = self->plan->propagator;
    for (size_t plane = 0, count = self->plan->plane_count; plane < count; plane++) {
        if (plane && plane % PLANES_BETWEEN_REPORTS == 0 &&
            !report(self, walk, (double)(batch.count * plane) / (double)count, err))
            return false;
        if (!walk->loaded && !(syrisc_geometry_project(&self->geometry, plane, err) &&
                               type->load(self->propagator, plane, self->geometry.maps, err)))
            return false;
        if (!type->cross(self->propagator, plane, batch, err))
            return false;
    }
    walk->loaded = self->plan->beamline.keeps_maps;
    return type->record(self->propagator, batch, recording, err);
}

/* Terms from `first` on that go to one bin under one flux map. */
static size_t alike_until(const struct syrisc_plan *plan, size_t first, size_t end)
{
    size_t last = first + 1;
    while (last < end && plan->terms.bins[last] == plan->terms.bins[first] && syrisc_plan_map_count(plan) < 2)
        last++;
    return last;
}

static bool add_energies(struct syrisc_renderer *self, struct walk *walk, size_t first, size_t end,
                         struct syrisc_error *err)
{
    bool empty = !syrisc_plan_is_zoom(self->plan) && syrisc_geometry_is_empty(&self->geometry);
    walk->loaded = false;
    while (first < end) {
        size_t last = alike_until(self->plan, first, end);
        struct syrisc_recording recording;
        if (!syrisc_beam_recording(&self->beam, self->sums, first, &recording, err))
            return false;
        while (first < last) {
            struct syrisc_batch batch = {first, empty ? last - first : SYRISC_MIN(last - first, self->batch)};
            bool ok = empty ? syrisc_beam_record_empty(&self->beam, batch, &recording, err)
                            : propagate(self, walk, batch, &recording, err);
            if (!ok || !advance(self, walk, batch.count, err))
                return false;
            first += batch.count;
        }
        if (!syrisc_beam_settle(&self->beam, self->sums, last - 1, err))
            return false;
    }
    return true;
}

static bool render_intensity(struct syrisc_renderer *self, const struct syrisc_task *item, struct walk *walk,
                             struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_scan *scan = &plan->experiment->scan;
    if (!syrisc_queue_zero(self->queue, self->sums, 0, syrisc_plan_sizes(plan).sums, err))
        return false;
    if (item->frame->kind == SYRISC_DARK)
        return true;
    size_t instants, energies = plan->terms.count;
    if (!syrisc_plan_instants(plan, item->frame, &instants, err))
        return false;
    size_t terms = instants * plan->point_count * energies;
    size_t first = terms * item->part / item->parts, end = terms * (item->part + 1) / item->parts;
    walk->total = end - first;
    while (first < end) {
        size_t arrangement = first / energies, start = arrangement * energies,
               last = SYRISC_MIN(end, start + energies);
        const struct syrisc_source_point *point = &plan->points[arrangement % plan->point_count];
        double time = syrisc_scan_instant(scan, item->frame, arrangement / plan->point_count, instants);
        syrisc_geometry_arrange(&self->geometry, item, time, point->position);
        if (!syrisc_beam_aim(&self->beam, item, time, point->weight / (double)instants, err) ||
            !add_energies(self, walk, first - start, last - start, err))
            return false;
        first = last;
    }
    return true;
}

static bool render_wave(struct syrisc_renderer *self, const struct syrisc_task *item, struct walk *walk,
                        struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_readout_setup *finish = &plan->finish;
    const struct syrisc_program program = {.file = "engine/pixels.cl", .precision = finish->precision};
    syrisc_geometry_arrange(&self->geometry, item, item->frame->time, plan->points[0].position);
    walk->total = plan->terms.count;
    while (walk->done < walk->total) {
        struct syrisc_batch batch = {walk->done, SYRISC_MIN(walk->total - walk->done, self->batch)};
        if (!propagate(self, walk, batch, &(struct syrisc_recording){.target = self->waves}, err) ||
            !syrisc_kernel_launch(syrisc_kernel_get(self->queue, &program, "pick_centres", err),
                                  (struct syrisc_range){.global = {(size_t)finish->tile[0],
                                                                   (size_t)finish->tile[1], batch.count}},
                                  SYRISC_ARGUMENTS(SYRISC_BUFFER(self->pixels), SYRISC_INT(batch.first),
                                                   SYRISC_BUFFER(self->waves),
                                                   SYRISC_INT2(finish->tile[0], finish->tile[1]),
                                                   SYRISC_INT2(finish->oversample[0], finish->oversample[1]),
                                                   SYRISC_INT(plan->quantity == SYRISC_PHASE)),
                                  err) ||
            !advance(self, walk, batch.count, err))
            return false;
    }
    return true;
}

bool syrisc_renderer_render(struct syrisc_renderer *self, const struct syrisc_task *item,
                            struct syrisc_watcher watcher, struct syrisc_error *err)
{
    struct walk walk = {.watcher = watcher};
    if (self->plan->quantity == SYRISC_INTENSITY)
        return render_intensity(self, item, &walk, err);
    if (syrisc_plan_has_wave(self->plan))
        return render_wave(self, item, &walk, err);
    return syrisc_truth_render(self->queue, &self->geometry, item, self->pixels, err);
}

bool syrisc_renderer_finish(struct syrisc_renderer *self, const struct syrisc_task *item,
                            struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    return plan->quantity != SYRISC_INTENSITY ||
           (syrisc_beam_normalize(&self->beam, item, self->sums, err) &&
            syrisc_readout_run(self->readout, self->sums, plan->terms.empty, item->frame,
                               plan->distance_index, item->first, self->pixels, err));
}
