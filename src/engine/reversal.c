/* The way back through a piece. Each batch of energies goes to the detector again, is reflected there with
 * the weights, and leaves its gradient in every slab that a variable reaches. */
#include "base/memory.h"
#include "engine/renderer.h"

struct reversal {
    struct syrisc_renderer *renderer;
    const struct syrisc_reversal *back_end;
    struct syrisc_batch batch;
    struct varying {
        size_t slab;
        bool materials[SYRISC_MAX_MATERIALS_PER_PLANE];
    } * varying; /* the slabs that vary, in order */
    size_t count;
    size_t first_held;  /* of those, whose arriving waves are at hand */
    size_t last_loaded; /* slab */
    struct syrisc_buffer *slopes;
};

static bool find_varying(struct reversal *self, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    if (!(self->varying = syrisc_calloc(plan->slab_count, sizeof *self->varying, err)))
        return false;
    for (size_t slab = 0; slab < plan->slab_count; slab++) {
        struct varying *next = &self->varying[self->count];
        next->slab = slab;
        self->count += syrisc_projector_find_varying(self->renderer->geometry.projector,
                                                     &plan->slabs[slab].layer, next->materials);
    }
    return true;
}

static bool load(struct reversal *self, size_t slab, struct syrisc_error *err)
{
    if (self->renderer->is_loaded || slab == self->last_loaded)
        return true;
    self->last_loaded = slab;
    return syrisc_renderer_load(self->renderer, slab, self->batch.first, NULL, err);
}

static size_t slot_of(const struct reversal *self, size_t index)
{
    return index % SYRISC_MAX(self->renderer->piece.beamline.held_waves, 1);
}

/* Crosses the slabs before `end`, and holds the waves that arrive at the varying ones up to `last`, as many
 * as there is room for. The others are made again when their turn comes. */
static bool go_forward(struct reversal *self, size_t end, size_t last, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    size_t slots = renderer->piece.beamline.held_waves, next = last + 1 - SYRISC_MIN(slots, last + 1);
    self->first_held = next;
    next += next <= last && self->varying[next].slab == 0;
    for (size_t slab = 0; slab < end; slab++) {
        if (!load(self, slab, err) ||
            !renderer->piece.back_end->cross(renderer->propagator, slab, self->batch, err))
            return false;
        if (next <= last && self->varying[next].slab == slab + 1 &&
            !self->back_end->hold(renderer->propagator, slab + 1, self->batch, slot_of(self, next++), err))
            return false;
    }
    return true;
}

static bool clear_slopes(struct reversal *self, struct syrisc_error *err)
{
    const struct syrisc_renderer *renderer = self->renderer;
    return syrisc_queue_zero(renderer->queue, self->slopes, 0,
                             syrisc_piece_sizes(&renderer->piece, renderer->plan).maps, err);
}

static bool project_back(struct reversal *self, size_t slab, struct syrisc_error *err)
{
    return syrisc_geometry_reverse(&self->renderer->geometry, &self->renderer->piece, slab, self->slopes,
                                   err);
}

/* A lone slab's slopes add up over all batches. */
static bool gather(struct reversal *self, size_t index, struct syrisc_error *err)
{
    const struct varying *varying = &self->varying[index];
    size_t slab = varying->slab;
    bool ok = (!slab || index >= self->first_held || go_forward(self, slab, index, err)) &&
              load(self, slab, err) && (self->count == 1 || clear_slopes(self, err));
    for (size_t m = 0; ok && m < self->renderer->plan->slabs[slab].layer.material_count; m++)
        ok = !varying->materials[m] || self->back_end->gather(self->renderer->propagator, slab, self->batch,
                                                              slot_of(self, index), m, self->slopes, err);
    return ok && (self->count == 1 || project_back(self, slab, err));
}

static bool reverse_batch(struct reversal *self, const struct syrisc_recording *recording,
                          struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    size_t slab = renderer->plan->slab_count;
    renderer->is_loaded &= !syrisc_enters_by_energy(renderer->plan);
    self->last_loaded = SIZE_MAX;
    if (!go_forward(self, slab, self->count - 1, err) ||
        !self->back_end->reflect(renderer->propagator, self->batch, recording, err))
        return false;
    renderer->is_loaded = renderer->piece.beamline.keeps_maps;
    for (size_t left = self->count; left;) {
        if (self->varying[left - 1].slab == --slab && !gather(self, --left, err))
            return false;
        if (left && !(load(self, slab, err) &&
                      self->back_end->cross_back(renderer->propagator, slab, self->batch, err)))
            return false;
    }
    return syrisc_renderer_advance(renderer, 0, err);
}

static bool reverse_energies(struct reversal *self, size_t first, size_t end, double share,
                             struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    while (first < end) {
        size_t last = syrisc_alike_until(renderer->plan, first, end);
        size_t step = syrisc_divide_up(last - first, syrisc_divide_up(last - first, renderer->piece.batch));
        struct syrisc_recording recording;
        if (!syrisc_beam_recording(&renderer->beam, renderer->recorded, first, share, &recording, err) ||
            !syrisc_beam_unsettle(&renderer->beam, renderer->recorded, first, err) ||
            !self->back_end->weigh(renderer->propagator, &recording, err))
            return false;
        for (; first < last; first += self->batch.count) {
            self->batch = (struct syrisc_batch){first, SYRISC_MIN(last - first, step)};
            if (!reverse_batch(self, &recording, err))
                return false;
        }
    }
    return true;
}

bool syrisc_renderer_reverse(struct syrisc_renderer *renderer, size_t first_energy, size_t end_energy,
                             double share, struct syrisc_error *err)
{
    struct reversal self = {.renderer = renderer, .back_end = renderer->piece.back_end->reversal};
    bool ok = find_varying(&self, err);
    if (ok && self.count && !syrisc_geometry_is_empty(&renderer->geometry, &renderer->piece))
        ok = (self.slopes = syrisc_buffer_acquire_roughly(
                  renderer->queue, syrisc_piece_sizes(&renderer->piece, renderer->plan).maps,
                  renderer->piece.beamline.is_patch, err)) &&
             (self.count > 1 || clear_slopes(&self, err)) &&
             reverse_energies(&self, first_energy, end_energy, share, err) &&
             (self.count > 1 || project_back(&self, self.varying->slab, err));
    syrisc_buffer_release(self.slopes);
    free(self.varying);
    return ok;
}
