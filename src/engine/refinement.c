/* Brings a block within the tolerance. A coarse pass covers it, and round by round the cells whose error is
 * too large are corrected by finer ones. Each correction also tells how much error is left. */
#include "base/clock.h"
#include "base/memory.h"
#include "engine/history.h"

#include <string.h>

/* What a block saves between rounds. The cells, their levels and the sums follow it. */
struct state {
    uint64_t round, is_joint;
};

static size_t host_bytes(const struct syrisc_block *self)
{
    return sizeof(struct state) +
           self->count *
               (sizeof *self->cells + syrisc_plan_images(self->renderer->plan) * sizeof *self->levels);
}

/* A method's address means nothing to another process, so the flag, which is free between rounds, names it.
 */
static bool save(struct syrisc_block *self, struct state *state, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    size_t bytes = syrisc_sum_bytes(renderer->plan, renderer->tiling->tile);
    char *saved = syrisc_calloc(host_bytes(self) + bytes, 1, err);
    *state = (struct state){self->round, self->is_joint};
    for (struct syrisc_cell *cell = self->cells; cell < self->cells + self->count; cell++)
        cell->is_flagged = !cell->pass.method->wraps;
    bool ok =
        saved &&
        syrisc_queue_read(renderer->queue, renderer->sums.buffer, 0, saved + host_bytes(self), bytes, err) &&
        renderer->watcher.save(renderer->watcher.user, memcpy(saved, state, host_bytes(self)),
                               host_bytes(self) + bytes, err);
    free(saved);
    return ok;
}

static bool load(struct syrisc_block *self, struct state *state, bool *found, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    size_t bytes = syrisc_sum_bytes(renderer->plan, renderer->tiling->tile);
    char *saved = syrisc_calloc(host_bytes(self) + bytes, 1, err);
    bool ok =
        saved && renderer->watcher.load(renderer->watcher.user, saved, host_bytes(self) + bytes, found, err);
    if (ok && *found) {
        memcpy(state, saved, host_bytes(self));
        self->round = state->round;
        self->is_joint = state->is_joint;
        for (struct syrisc_cell *cell = self->cells; cell < self->cells + self->count; cell++)
            cell->pass.method = syrisc_refining_method(renderer->plan, !cell->is_flagged);
        ok = syrisc_queue_write(renderer->queue, renderer->sums.buffer, 0, saved + host_bytes(self), bytes,
                                err);
    }
    free(saved);
    return ok;
}

static bool begin(struct syrisc_block *self, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const long *first = renderer->cells->first, *size = renderer->cells->size;
    struct syrisc_pass pass = renderer->plan->first;
    memcpy(pass.samples, renderer->plan->refinement.coarsest, sizeof pass.samples);
    syrisc_tilt_at(renderer->plan,
                   (double[]){(double)first[0] + (double)size[0] / 2, (double)first[1] + (double)size[1] / 2},
                   pass.tilt);
    for (size_t i = 0; i < self->count; i++)
        self->cells[i] = (struct syrisc_cell){.pass = pass, .light = 1};
    return syrisc_block_shade(self, err);
}

/* The first 2^k points form a lattice, which cancels more aliases than a net does, and lie evenly along each
 * axis. The factor is the best for round edges. */
static double shift_of(unsigned number, int axis)
{
    uint32_t digits = 0;
    for (uint32_t digit = 1u << 31; number; number >>= 1, digit >>= 1)
        digits |= number & 1 ? digit : 0;
    return ldexp(digits * (axis ? 2323u : 1u), -32);
}

/* Adds all the terms and grids that the pass takes. */
static bool add(struct syrisc_renderer *renderer, struct syrisc_addition addition, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    syrisc_renderer_turn_to(renderer, syrisc_plan_for(plan, addition.pass));
    addition.end_term = syrisc_renderer_terms(renderer);
    const struct syrisc_pass *mean = addition.pass;
    struct syrisc_pass shifted = *mean;
    addition.pass = &shifted;
    for (int axis = 0; axis < 2; axis++)
        if (syrisc_pass_runs_through(plan, mean, axis))
            addition.lit.low[axis] = -(addition.lit.high[axis] = INFINITY);
    addition.factor = ldexp(addition.factor, -mean->shifts);
    bool ok = true;
    for (unsigned i = 0; ok && i < 1u << mean->shifts; i++, addition.surveys = addition.watches = false) {
        for (int axis = 0; axis < 2; axis++)
            shifted.phase[axis] = fmod(mean->phase[axis] + shift_of(i, axis), 1);
        ok = syrisc_renderer_add(renderer, &addition, err);
    }
    syrisc_renderer_turn_to(renderer, plan);
    return ok;
}

static bool cover_coarsely(struct syrisc_block *self, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_addition addition = {&self->cells->pass, .factor = 1, &renderer->sums,
                                             .lit = self->shadow};
    return add(renderer, addition, err) && syrisc_cells_measure(renderer, &renderer->sums, err) &&
           syrisc_block_update(self, err);
}

/* Whether an edge beyond the block may throw light into it that the passes so far have missed. */
static bool may_gain_light(const struct syrisc_block *self)
{
    double most = self->round == 1 ? INFINITY : 0;
    for (long i = 0; i < (long)self->count; i++)
        if (syrisc_is_outer_cell(self->renderer->cells, i))
            most = fmax(most, self->cells[i].misplaced[0] + self->cells[i].misplaced[1]);
    return most > pow(self->renderer->plan->refinement.allowed * SYRISC_WINDOW, 2) / 100;
}

static bool add_regions(struct syrisc_block *self, const struct syrisc_regions *regions, double factor,
                        bool watches, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    struct syrisc_outcome *outcome = &renderer->outcome;
    bool ok = syrisc_cells_send_labels(renderer, regions->labels, err);
    for (size_t i = 0; ok && i < regions->count; i++) {
        const struct syrisc_pass *pass = &regions->items[i].pass;
        const struct syrisc_share share = {(int)i};
        const struct syrisc_addition addition = {pass,
                                                 .factor = factor,
                                                 &renderer->change,
                                                 pass->is_patch ? regions->items[i].lit : self->shadow,
                                                 pass->is_patch ? &share : NULL,
                                                 factor > 0,
                                                 factor > 0 && (pass->is_patch || watches)};
        ok = add(renderer, addition, err);
        outcome->patches += pass->is_patch && factor > 0;
        outcome->most_samples =
            SYRISC_MAX(outcome->most_samples, (long)fmax(pass->samples[0], pass->samples[1]));
    }
    return ok;
}

static bool add_round(struct syrisc_block *self, const struct syrisc_round *round, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    return syrisc_renderer_zero(renderer, &renderer->change, err) &&
           add_regions(self, &round->added, 1, round->watches, err) &&
           (round->removed.count ? add_regions(self, &round->removed, -1, false, err)
                                 : syrisc_add_rasters(&renderer->resampler, &renderer->sums, -1,
                                                      &renderer->change, false, err)) &&
           syrisc_add_rasters(&renderer->resampler, &renderer->change, 1, &renderer->sums, false, err);
}

/* A history gets the round through `rounds`. */
static bool correct(struct syrisc_block *self, struct syrisc_round **rounds, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    if (!syrisc_block_cover(self, err))
        return false;
    const struct syrisc_round round = {self->added, self->removed, may_gain_light(self), NULL};
    return (!renderer->watcher.history || syrisc_rounds_add(rounds, self, round.watches, err)) &&
           add_round(self, &round, err) && syrisc_cells_measure(renderer, &renderer->change, err) &&
           syrisc_block_update(self, err);
}

static bool repeat(struct syrisc_block *self, const struct syrisc_round *rounds, struct syrisc_error *err)
{
    bool ok = begin(self, err) && cover_coarsely(self, err);
    for (; ok && rounds; rounds = rounds->next)
        ok = add_round(self, rounds, err);
    return ok;
}

static bool refuse(const struct syrisc_block *self, double error, const char *cause, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->renderer->plan->experiment;
    const struct syrisc_section *section =
        experiment->simulation.section ? experiment->simulation.section : experiment->detector.section;
    const struct syrisc_plan *plan = self->renderer->plan;
    double reached = 1.1 * error * plan->tolerance / plan->refinement.allowed;
    bool lacks_room = self->renderer->lacks_room;
    if (self->round < 2 || (lacks_room && reached > SYRISC_MOST_TOLERANCE))
        return syrisc_section_refuse(section, NULL, err, "%s; give the run more memory%s", cause,
                                     plan->beamline.periodic ? ", or set boundary = open" : "");
    if (reached > SYRISC_MOST_TOLERANCE)
        return syrisc_section_refuse(section, NULL, err, "no tolerance can be reached: %s", cause);
    return syrisc_section_refuse(
        section, NULL, err,
        "the tolerance cannot be reached: %s; tolerance = %.2g %% in [simulation] can be had%s", cause,
        100 * reached, lacks_room ? ", or give the run more memory" : "");
}

static bool refine(struct syrisc_block *self, struct state *state, struct syrisc_round **rounds,
                   struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    bool found = false;
    if (!begin(self, err) || (renderer->watcher.load && !load(self, state, &found, err)) ||
        (!found && !cover_coarsely(self, err)))
        return false;
    double error = syrisc_block_flag(self), saved_at = syrisc_now();
    for (; syrisc_block_wish(self); error = syrisc_block_flag(self)) {
        self->round++;
        if (!correct(self, rounds, err)) {
            const struct syrisc_error cause = *err;
            return cause.status == SYRISC_BAD_INPUT && renderer->lacks_room &&
                   refuse(self, error, cause.message, err);
        }
        if (renderer->watcher.save && syrisc_now() - saved_at >= syrisc_checkpoint_seconds()) {
            if (!save(self, state, err))
                return false;
            saved_at = syrisc_now();
        }
    }
    if (syrisc_plan_error(plan, error) > plan->tolerance)
        return refuse(self, error, "the image does not settle at the finest sampling", err);
    renderer->outcome.error = fmax(renderer->outcome.error, error);
    return true;
}

static bool fill(struct syrisc_block *self, struct state *state, struct syrisc_error *err)
{
    struct syrisc_renderer *renderer = self->renderer;
    struct syrisc_history *history = renderer->watcher.history;
    const struct syrisc_round *known;
    struct syrisc_round *rounds = NULL;
    if (history && syrisc_history_find(history, self, &known)) {
        if (!repeat(self, known, err))
            return false;
    } else if (!refine(self, state, &rounds, err)) {
        syrisc_rounds_destroy(rounds);
        return false;
    } else if (history && !syrisc_history_keep(history, self, rounds, err)) {
        return false;
    }
    /* Corrections may overshoot in the dark. */
    return syrisc_renderer_clip(renderer, err);
}

bool syrisc_renderer_refine(struct syrisc_renderer *renderer, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    if (!syrisc_cells_begin(renderer, err))
        return false;
    struct syrisc_block self = {renderer, .count = syrisc_cell_count(renderer->cells),
                                .is_joint = plan->refinement.is_joint};
    double pixels = (double)renderer->cells->size[0] * (double)renderer->cells->size[1];
    renderer->work = (struct syrisc_work){
        .total = pixels * plan->refinement.samples * (double)syrisc_renderer_terms(renderer), true};
    struct state *state = syrisc_calloc(host_bytes(&self), 1, err);
    bool ok = state && (self.added.items = syrisc_calloc(2 * self.count, sizeof *self.added.items, err)) &&
              (self.added.labels = syrisc_calloc(2 * self.count, sizeof *self.added.labels, err)) &&
              (self.window_errors = syrisc_calloc(self.count, sizeof *self.window_errors, err));
    if (ok) {
        self.removed =
            (struct syrisc_regions){self.added.items + self.count, self.added.labels + self.count, 0};
        self.cells = (struct syrisc_cell *)(state + 1);
        self.levels = (double *)(self.cells + self.count);
        ok = fill(&self, state, err);
    }
    free(self.added.items);
    free(self.added.labels);
    free(self.window_errors);
    free(state);
    return ok;
}
