/* One frame of a model, forwards or backwards, tile by tile. */
#include "base/memory.h"
#include "detectors/transpose.h"
#include "engine/block.h"
#include "model/model.h"

#include <string.h>

/* A detector that holds so many times the empty beam is taken never to saturate. */
static const double FOCUS_GAIN = 1e4;

struct frame {
    struct syrisc_model *model;
    struct syrisc_model_part *part;
    struct syrisc_frame frame;
    struct syrisc_task task;
    size_t tile_number, tile_count, tile_bytes;
    char *tile; /* on the host; NULL where it is the whole image */
};

static bool proceed(void *frame, double fraction)
{
    const struct frame *self = frame;
    const struct syrisc_model *model = self->model;
    double done = ((double)self->tile_number + fraction) / (double)self->tile_count;
    return !model->on_progress ||
           model->on_progress(model->progress_user,
                              model->progress[0] + done * (model->progress[1] - model->progress[0]));
}

static bool begin(struct frame *self, struct syrisc_model *model, struct syrisc_model_part *part,
                  size_t number, struct syrisc_error *err)
{
    const struct syrisc_tiling *tiling = &part->tiling;
    *self = (struct frame){
        model, part,
        syrisc_scan_frame(&model->experiment->scan, SYRISC_PROJECTION, model->first_frame + number),
        .tile_count = (size_t)(tiling->tiles[0] * tiling->tiles[1]),
        .tile_bytes = syrisc_pixel_bytes(&part->plan, tiling->tile)};
    return syrisc_model_enter(model, part, err) &&
           (self->tile_count == 1 || (self->tile = syrisc_calloc(self->tile_bytes, 1, err)));
}

static void turn_to_tile(struct frame *self)
{
    const struct syrisc_tiling *tiling = &self->part->tiling;
    long number = (long)self->tile_number;
    self->task = (struct syrisc_task){
        .frame = &self->frame,
        .first = {number % tiling->tiles[0] * tiling->tile[0], number / tiling->tiles[0] * tiling->tile[1]},
        .chunk = SYRISC_ALL_CHUNKS};
}

/* From the tile to the image, or from the weights to the tile. One of the two is NULL. */
static void copy_tile(const struct frame *self, char *image, const char *weights)
{
    const struct syrisc_plan *plan = &self->part->plan;
    const long *tile = self->part->tiling.tile, *first = self->task.first, *pixels = plan->pixels;
    size_t real = syrisc_sample_size(plan->sample),
           bytes = (size_t)SYRISC_MIN(tile[0], pixels[0] - first[0]) * real;
    if (weights)
        memset(self->tile, 0, self->tile_bytes);
    for (long layer = 0; layer < (long)plan->layers; layer++)
        for (long y = 0; y < SYRISC_MIN(tile[1], pixels[1] - first[1]); y++) {
            char *own = self->tile + (size_t)((layer * tile[1] + y) * tile[0]) * real;
            size_t place = (size_t)((layer * pixels[1] + first[1] + y) * pixels[0] + first[0]) * real;
            if (weights)
                memcpy(own, weights + place, bytes);
            else if (image)
                memcpy(image + place, own, bytes);
        }
}

static bool add_pass(struct frame *self, bool is_reversed, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->part->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    struct syrisc_pass pass = plan->first;
    double middle[2], samples = 1;
    for (int axis = 0; axis < 2; axis++) {
        long size = SYRISC_MIN(renderer->tiling->tile[axis], plan->pixels[axis] - self->task.first[axis]);
        middle[axis] = (double)self->task.first[axis] + (double)size / 2;
        samples *= (double)size * pass.samples[axis];
    }
    if (syrisc_plan_refines(plan))
        syrisc_tilt_at(plan, middle, pass.tilt);
    if (!syrisc_renderer_expose(renderer, err) ||
        (!syrisc_plan_refines(plan) && !syrisc_renderer_take_tile(renderer, &self->task, err)))
        return false;
    const struct syrisc_addition addition = {&pass,
                                             0,
                                             syrisc_renderer_terms(renderer),
                                             1,
                                             &renderer->sums,
                                             .lit = {{-INFINITY, -INFINITY}, {INFINITY, INFINITY}},
                                             .is_reversed = is_reversed};
    renderer->work = (struct syrisc_work){.total = samples * (double)addition.end_term, true};
    return syrisc_renderer_add(renderer, &addition, err);
}

/* A plan that is not reversible is the run's, and is rendered as that would. */
static bool render_tile(struct frame *self, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->part->renderer;
    renderer->watcher = (struct syrisc_watcher){.proceed = proceed, .user = self};
    return (renderer->plan->beamline.is_reversible
                ? syrisc_renderer_begin(renderer, &self->task, err) &&
                      syrisc_renderer_zero(renderer, &renderer->sums, err) && add_pass(self, false, err)
                : syrisc_renderer_render(renderer, &self->task, renderer->watcher, err)) &&
           syrisc_renderer_read_out(renderer, &self->task, err);
}

bool syrisc_model_render(struct syrisc_model *model, struct syrisc_model_part *part, size_t frame,
                         void *pixels, struct syrisc_error *err)
{
    struct frame self;
    bool ok = begin(&self, model, part, frame, err);
    for (; ok && self.tile_number < self.tile_count; self.tile_number++) {
        turn_to_tile(&self);
        ok = render_tile(&self, err) &&
             syrisc_queue_read_large(model->queue, part->renderer->pixels, self.tile ? self.tile : pixels,
                                     self.tile_bytes, err);
        if (ok && self.tile)
            copy_tile(&self, pixels, NULL);
    }
    free(self.tile);
    return ok;
}

static bool is_zero(const char *bytes, size_t count)
{
    return !bytes[0] && !memcmp(bytes, bytes + 1, count - 1);
}

static bool reverse_tile(struct frame *self, const char *weights, struct syrisc_error *err)
{
    struct syrisc_model *model = self->model;
    struct syrisc_renderer *renderer = self->part->renderer;
    bool is_linear = syrisc_detector_is_linear(&renderer->plan->experiment->detector,
                                               FOCUS_GAIN * renderer->plan->terms.signal);
    renderer->watcher = (struct syrisc_watcher){.proceed = proceed, .user = self};
    return is_zero(weights, self->tile_bytes) ||
           ((is_linear ? syrisc_renderer_begin(renderer, &self->task, err) : render_tile(self, err)) &&
            syrisc_buffer_reserve(model->queue, &model->weights, self->tile_bytes, err) &&
            syrisc_queue_write_large(model->queue, model->weights, weights, self->tile_bytes, err) &&
            syrisc_intensity_weigh(renderer, model->weights, is_linear, err) && add_pass(self, true, err));
}

bool syrisc_model_reverse(struct syrisc_model *model, struct syrisc_model_part *part, size_t frame,
                          const void *weights, struct syrisc_error *err)
{
    struct frame self;
    bool ok = begin(&self, model, part, frame, err);
    for (; ok && self.tile_number < self.tile_count; self.tile_number++) {
        turn_to_tile(&self);
        if (self.tile)
            copy_tile(&self, NULL, weights);
        ok = reverse_tile(&self, self.tile ? self.tile : weights, err);
    }
    free(self.tile);
    return ok;
}
