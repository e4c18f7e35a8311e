#include "engine/renderer.h"
#include "base/memory.h"
#include "compute/kernel.h"
#include "engine/truth.h"

enum { PLANES_BETWEEN_REPORTS = 4 };

struct syrisc_renderer *syrisc_renderer_create(struct syrisc_queue *queue, const struct syrisc_shot *shot,
                                               size_t batch, struct syrisc_error *err)
{
    struct syrisc_renderer *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_renderer){.shot = shot, .queue = queue, .batch = batch};
    struct syrisc_tile_sizes sizes = syrisc_shot_sizes(shot);
    bool ok = syrisc_scenery_init(&self->scenery, queue, shot, err) &&
              (self->pixels = syrisc_buffer_acquire(queue, sizes.pixels, err)) &&
              (!shot->propagator ||
               (self->propagator = shot->propagator->create(queue, &shot->course, batch, err))) &&
              (!sizes.field || (self->waves = syrisc_buffer_acquire(queue, batch * sizes.field, err)));
    if (ok && shot->quantity == SYRISC_INTENSITY)
        ok = (self->sums = syrisc_buffer_acquire(queue, sizes.sums, err)) &&
             syrisc_beam_init(&self->beam, queue, shot, err) &&
             (self->finisher = syrisc_finisher_create(queue, &shot->finish, err));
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
        self->shot->propagator->destroy(self->propagator);
    syrisc_finisher_destroy(self->finisher);
    syrisc_beam_clear(&self->beam);
    syrisc_scenery_clear(&self->scenery);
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
    const struct syrisc_propagator_type *type = self->shot->propagator;
    for (size_t plane = 0, count = self->shot->plane_count; plane < count; plane++) {
        if (plane && plane % PLANES_BETWEEN_REPORTS == 0 &&
            !report(self, walk, (double)(batch.count * plane) / (double)count, err))
            return false;
        if (!walk->loaded && !(syrisc_scenery_project(&self->scenery, plane, err) &&
                               type->load(self->propagator, plane, self->scenery.maps, err)))
            return false;
        if (!type->cross(self->propagator, plane, batch, err))
            return false;
    }
    walk->loaded = self->shot->course.keeps_maps;
    return type->record(self->propagator, batch, recording, err);
}

/* Terms from `first` on that go to one bin under one flux map. */
static size_t alike_until(const struct syrisc_shot *shot, size_t first, size_t end)
{
    size_t last = first + 1;
    while (last < end && shot->terms.bins[last] == shot->terms.bins[first] && syrisc_shot_map_count(shot) < 2)
        last++;
    return last;
}

static bool add_energies(struct syrisc_renderer *self, struct walk *walk, size_t first, size_t end,
                         struct syrisc_error *err)
{
    bool empty = !syrisc_shot_is_zoom(self->shot) && syrisc_scenery_is_empty(&self->scenery);
    walk->loaded = false;
    while (first < end) {
        size_t last = alike_until(self->shot, first, end);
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

static bool render_intensity(struct syrisc_renderer *self, const struct syrisc_item *item, struct walk *walk,
                             struct syrisc_error *err)
{
    const struct syrisc_shot *shot = self->shot;
    const struct syrisc_scan *scan = &shot->experiment->scan;
    if (!syrisc_queue_zero(self->queue, self->sums, 0, syrisc_shot_sizes(shot).sums, err))
        return false;
    if (item->frame->kind == SYRISC_DARK)
        return true;
    size_t instants, energies = shot->terms.count;
    if (!syrisc_shot_instants(shot, item->frame, &instants, err))
        return false;
    size_t terms = instants * shot->point_count * energies;
    size_t first = terms * item->part / item->parts, end = terms * (item->part + 1) / item->parts;
    walk->total = end - first;
    while (first < end) {
        size_t arrangement = first / energies, start = arrangement * energies,
               last = SYRISC_MIN(end, start + energies);
        const struct syrisc_source_point *point = &shot->points[arrangement % shot->point_count];
        double time = syrisc_scan_instant(scan, item->frame, arrangement / shot->point_count, instants);
        syrisc_scenery_arrange(&self->scenery, item, time, point->position);
        if (!syrisc_beam_aim(&self->beam, item, time, point->weight / (double)instants, err) ||
            !add_energies(self, walk, first - start, last - start, err))
            return false;
        first = last;
    }
    return true;
}

static bool render_wave(struct syrisc_renderer *self, const struct syrisc_item *item, struct walk *walk,
                        struct syrisc_error *err)
{
    const struct syrisc_shot *shot = self->shot;
    const struct syrisc_finish *finish = &shot->finish;
    const struct syrisc_program program = {.file = "engine/pixels.cl", .precision = finish->precision};
    syrisc_scenery_arrange(&self->scenery, item, item->frame->time, shot->points[0].position);
    walk->total = shot->terms.count;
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
                                                   SYRISC_INT(shot->quantity == SYRISC_PHASE)),
                                  err) ||
            !advance(self, walk, batch.count, err))
            return false;
    }
    return true;
}

bool syrisc_renderer_render(struct syrisc_renderer *self, const struct syrisc_item *item,
                            struct syrisc_watcher watcher, struct syrisc_error *err)
{
    struct walk walk = {.watcher = watcher};
    if (self->shot->quantity == SYRISC_INTENSITY)
        return render_intensity(self, item, &walk, err);
    if (syrisc_shot_has_wave(self->shot))
        return render_wave(self, item, &walk, err);
    return syrisc_truth_render(self->queue, &self->scenery, item, self->pixels, err);
}

bool syrisc_renderer_finish(struct syrisc_renderer *self, const struct syrisc_item *item,
                            struct syrisc_error *err)
{
    const struct syrisc_shot *shot = self->shot;
    return shot->quantity != SYRISC_INTENSITY ||
           (syrisc_beam_normalize(&self->beam, item, self->sums, err) &&
            syrisc_finisher_finish(self->finisher, self->sums, shot->terms.empty, item->frame,
                                   shot->distance_index, item->first, self->pixels, err));
}
