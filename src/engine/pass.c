/* Runs a pass over a tile, piece by piece: project, propagate, and add onto the common grid. */
#include "base/memory.h"
#include "engine/cells.h"
#include "engine/fringes.h"
#include "propagation/transfer.h"

/* Pieces beyond these gain nothing, unless their margins are wide. A CPU's stay in its last cache. */
static const double ROOMY_FOR_CORE = 1 << 18, ROOMY_ON_GPU = 1 << 24, CACHE_SPARE = 1.25;
static const double FEWEST_FRINGES = 100;
/* Pixels, so that the frames of a scan share their tables. */
static const double ROUNDED_TO = 16;
enum { WIDE_MARGINS = 16 };
/* Of a piece, in samples along an axis. A GPU takes long to start one, and little to transform it. */
enum { COST_ON_CPU = 64, COST_ON_GPU = 512 };

size_t syrisc_alike_until(const struct syrisc_plan *plan, size_t first, size_t end)
{
    size_t last = first + 1;
    while (last < end && plan->terms.bins[last] == plan->terms.bins[first] && !syrisc_beam_is_by_energy(plan))
        last++;
    return last;
}

static double piece_work(const struct syrisc_renderer *self)
{
    const struct syrisc_axis *axes = self->piece.beamline.axes;
    return self->work.is_estimate ? (double)axes[0].extent * (double)axes[1].extent : 1;
}

static bool add_energies(struct syrisc_renderer *self, const struct syrisc_addition *addition, size_t first,
                         size_t end, double share, double surveyed, struct syrisc_error *err)
{
    bool is_empty = !addition->pass->method->has_own_grid && !addition->share &&
                    !syrisc_entrance_maps(self->plan) &&
                    syrisc_geometry_is_empty(&self->geometry, &self->piece);
    struct syrisc_addition later = *addition;
    bool surveys = later.surveys &= surveyed > 0;
    while (first < end) {
        size_t last = syrisc_alike_until(self->plan, first, end);
        size_t step = is_empty
                          ? last - first
                          : syrisc_divide_up(last - first, syrisc_divide_up(last - first, self->piece.batch));
        struct syrisc_recording recording;
        if (!syrisc_beam_recording(&self->beam, self->recorded, first, share, &recording, err))
            return false;
        for (; first < last; first = SYRISC_MIN(first + step, last), later.surveys = false) {
            struct syrisc_batch batch = {first, SYRISC_MIN(last - first, step)};
            if (is_empty ? !syrisc_beam_record_empty(&self->beam, batch, &recording, err) ||
                               !syrisc_renderer_advance(self, (double)batch.count, err)
                         : !syrisc_renderer_propagate(self, batch, &recording, &later, piece_work(self), err))
                return false;
        }
        if (!syrisc_beam_settle(&self->beam, self->recorded, last - 1, err))
            return false;
    }
    if (addition->rises && !is_empty)
        return syrisc_renderer_find_rises(self, addition, err);
    return !surveys || syrisc_cells_survey(self, addition, is_empty, surveyed, err);
}

/* From the recorded samples to the target, or for an addition that is reversed the other way. */
static bool exchange(struct syrisc_renderer *self, const struct syrisc_addition *addition,
                     struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_pass *pass = addition->pass;
    const struct syrisc_piece *piece = &self->piece;
    struct syrisc_raster recorded = {.buffer = self->recorded};
    double first[2], pitch[2];
    for (int axis = 0; axis < 2; axis++) {
        recorded.first[axis] = piece->first[axis];
        recorded.size[axis] = piece->beamline.axes[axis].keep_count;
        recorded.samples[axis] = pass->samples[axis];
        pitch[axis] = plan->pixel[axis] / pass->samples[axis];
        recorded.phase[axis] = pass->phase[axis] + self->geometry.shift[axis] / pitch[axis];
        first[axis] = plan->corner[axis] + (pass->phase[axis] + (double)piece->first[axis]) * pitch[axis];
    }
    if (addition->is_reversed && !(syrisc_beam_aim(&self->beam, piece, pass, self->instants->time, err) &&
                                   syrisc_beam_collect(&self->beam, &self->resampler, pass, &recorded,
                                                       addition->factor, addition->target, err)))
        return false;
    return (plan->beamline.is_patch ||
            syrisc_beam_fall_off(&self->beam, self->recorded, recorded.size, first, pitch, err)) &&
           (addition->is_reversed || syrisc_beam_deposit(&self->beam, &self->resampler, pass, &recorded,
                                                         addition->factor, addition->target, err));
}

static bool clear_recorded(struct syrisc_renderer *self, struct syrisc_error *err)
{
    return syrisc_queue_zero(self->queue, self->recorded, 0,
                             syrisc_piece_sizes(&self->piece, self->plan).recorded, err);
}

/* Terms run through energies, then source points, then instants. */
static bool add_piece(struct syrisc_renderer *self, const struct syrisc_addition *addition,
                      struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_pass *pass = addition->pass;
    const struct syrisc_piece *piece = &self->piece;
    if (!clear_recorded(self, err) || (addition->is_reversed && !exchange(self, addition, err)))
        return false;
    for (size_t first = addition->first_term, energies = plan->terms.count; first < addition->end_term;) {
        size_t arrangement = first / energies, start = arrangement * energies,
               last = SYRISC_MIN(addition->end_term, start + energies);
        const struct syrisc_source_point *point = &plan->points[arrangement % plan->point_count];
        const struct syrisc_instant *instant = &self->instants[arrangement / plan->point_count];
        syrisc_geometry_arrange(&self->geometry, self->task->frame, instant->time, point->position,
                                pass->angle);
        /* A chunk may go on with the maps of the one before. */
        self->is_loaded &= first > start;
        self->has_first_waves &= point > plan->points;
        double share = point->weight * instant->weight;
        double surveyed = plan->refinement.surveys_one_point ? point == plan->points : point->weight;
        if (!syrisc_beam_aim(&self->beam, piece, pass, instant->time, err) ||
            !(addition->is_reversed ? syrisc_renderer_reverse(self, first - start, last - start, share, err)
                                    : add_energies(self, addition, first - start, last - start, share,
                                                   surveyed * instant->weight, err)))
            return false;
        first = last;
        /* The samples of the next point lie elsewhere in the image. */
        if (plan->beamline.holds_first && first < addition->end_term &&
            !(exchange(self, addition, err) && clear_recorded(self, err)))
            return false;
    }
    self->outcome.samples += (double)piece->beamline.axes[0].extent * (double)piece->beamline.axes[1].extent;
    return addition->is_reversed || exchange(self, addition, err);
}

/* Where bodies and tile are small, no light that matters goes further than from one to the other. A kernel
 * must still hold enough fringes to carry an even beam. */
static void shorten(const struct syrisc_plan *plan, const struct syrisc_box *lit,
                    const struct syrisc_box *tile, int axis, double samples, struct syrisc_stretch *stretch)
{
    double across = fmax(fmax(lit->high[axis] - tile->low[axis], tile->high[axis] - lit->low[axis]),
                         lit->high[axis] - lit->low[axis]);
    double fringes = FEWEST_FRINGES * cbrt(1e-3 / plan->tolerance) * (plan->terms.count > 1 ? 2 : 1);
    double farthest =
        ceil(fmax(across, sqrt(fringes * plan->refinement.spread[axis])) / ROUNDED_TO) * ROUNDED_TO * samples;
    if (farthest >= stretch->farthest || plan->experiment->simulation.overlap[axis] >= 0)
        return;
    long steps = SYRISC_MIN((long)plan->slab_count, 2);
    stretch->farthest = farthest;
    stretch->margin = SYRISC_MIN(
        stretch->margin, steps * ((long)ceil(SYRISC_FARTHEST_TAPER * farthest) + plan->beamline.guard));
}

/* The samples whose light the tile takes. False where a patch's light misses it. */
static bool find_stretches(struct syrisc_renderer *self, const struct syrisc_addition *addition,
                           struct syrisc_stretch stretches[2])
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_pass *pass = addition->pass;
    struct syrisc_box tile;
    for (int axis = 0; axis < 2; axis++) {
        double border = (double)(pass->angle != 0 ? SYRISC_MAX(syrisc_pass_border(plan, pass, 0),
                                                               syrisc_pass_border(plan, pass, 1))
                                                  : syrisc_pass_border(plan, pass, axis));
        tile.low[axis] = (double)self->task->first[axis] - border;
        tile.high[axis] = (double)(self->task->first[axis] + self->tiling->tile[axis]) + border;
    }
    tile = syrisc_box_turn(tile, pass->angle);
    /* A patch's own light may all enter beyond the tile. */
    struct syrisc_box entered = addition->share ? addition->lit : tile;
    for (int axis = 0; axis < 2; axis++) {
        entered.low[axis] = fmax(entered.low[axis], tile.low[axis] - self->deflection);
        entered.high[axis] = fmin(entered.high[axis], tile.high[axis] + self->deflection);
    }
    double deflection = syrisc_renderer_deflection_in(self, syrisc_box_turn(entered, -pass->angle));
    for (int axis = 0; axis < 2; axis++) {
        struct syrisc_stretch *stretch = &stretches[axis];
        double samples = pass->samples[axis], phase = pass->phase[axis];
        double first = ceil(tile.low[axis] * samples - phase), end = ceil(tile.high[axis] * samples - phase);
        *stretch = (struct syrisc_stretch){.lit = {addition->lit.low[axis] * samples - phase - 1,
                                                   addition->lit.high[axis] * samples - phase + 2}};
        /* Waves keep their kernels, so that a pass takes away what it has added in a larger patch. */
        stretch->margin = pass->method->margin(
            plan, pass, axis, pass->method->wraps ? self->deflection : deflection, &stretch->farthest);
        if (pass->method->wraps && !plan->beamline.periodic && !pass->method->has_envelopes)
            shorten(plan, &addition->lit, &tile, axis, samples, stretch);
        if (addition->watches && !plan->beamline.periodic && !plan->refinement.same_along[axis])
            stretch->watched = (long)ceil(deflection * samples);
        if (plan->beamline.periodic)
            stretch->lit[0] = -INFINITY;
        if (addition->share) {
            first = fmax(first, floor(stretch->lit[0]) - (double)stretch->margin);
            end = fmin(end, ceil(stretch->lit[1]) + (double)stretch->margin);
            stretch->watched =
                (long)fmin((double)stretch->watched,
                           ceil(fmax(fmax(first - stretch->lit[0], stretch->lit[1] - end) + 2, 0)));
        }
        stretch->first = (long)first;
        stretch->count = (long)(end - first);
    }
    return stretches[0].count > 0 && stretches[1].count > 0;
}

struct cutting {
    const struct syrisc_propagator_type *back_end;
    long parts[2];
    long added[2]; /* samples that each part takes from the last */
};

/* The number of a part that needs as much room as any. */
enum { LARGEST = -1 };

static bool lay_part(const struct syrisc_renderer *self, const struct syrisc_addition *addition,
                     const struct syrisc_stretch whole[2], const struct cutting *cutting, long number,
                     struct syrisc_piece *piece)
{
    struct syrisc_stretch stretches[2] = {whole[0], whole[1]};
    const long at[2] = {number % cutting->parts[0], number / cutting->parts[0]};
    for (int axis = 0; axis < 2; axis++) {
        /* The outermost parts also hold what is watched, and keep less for that. */
        long all = whole[axis].count, parts = cutting->parts[axis];
        long more = SYRISC_MAX(whole[axis].watched - whole[axis].margin, 0),
             less = SYRISC_MIN(more, all / parts / 2);
        long each = (long)syrisc_divide_up(all + 2 * less, parts) + cutting->added[axis];
        long first = SYRISC_MAX(at[axis] * each - less, 0),
             end = SYRISC_MIN((at[axis] + 1) * each - less, all);
        struct syrisc_stretch *part = &stretches[axis];
        if (number == LARGEST && parts > 1) {
            part->count = each + more - less;
            part->is_cut[0] = part->is_cut[1] = true;
        } else if (number != LARGEST) {
            part->first += first;
            part->count = SYRISC_MAX(end - first, 0);
            part->is_cut[0] = first > 0;
            part->is_cut[1] = end < all;
        }
    }
    return syrisc_piece_lay(piece, self->plan, addition->pass, stretches, addition->share != NULL,
                            cutting->back_end, syrisc_queue_info(self->queue));
}

static bool is_cached(const struct syrisc_renderer *self, const struct syrisc_addition *addition,
                      const struct syrisc_piece *piece, double spare)
{
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    double most = info->is_cpu
                      ? ROOMY_FOR_CORE * (double)info->compute_units / (addition->pass->method->wraps ? 1 : 2)
                      : ROOMY_ON_GPU;
    return (double)piece->beamline.axes[0].extent * (double)piece->beamline.axes[1].extent <= spare * most;
}

/* On a CPU, where any length is at hand, all parts but the last fill theirs. Returns the work along the axis.
 */
static double fill_parts(const struct syrisc_renderer *self, const struct syrisc_addition *addition,
                         const struct syrisc_stretch whole[2], int axis, const struct syrisc_axis *largest,
                         struct cutting *cutting)
{
    long parts = cutting->parts[axis];
    if (!syrisc_queue_info(self->queue)->is_cpu)
        return (double)parts * (double)(largest->extent + COST_ON_GPU);
    struct syrisc_piece last;
    long number = cutting->parts[0] * cutting->parts[1] - 1, extent = largest->extent;
    if (parts > 1 && lay_part(self, addition, whole, cutting, number, &last)) {
        cutting->added[axis] =
            SYRISC_MAX(SYRISC_MIN(largest->extent - largest->keep_count - 2 * whole[axis].margin,
                                  (last.beamline.axes[axis].keep_count - 1) / (parts - 1)),
                       0);
        if (lay_part(self, addition, whole, cutting, number, &last))
            extent = last.beamline.axes[axis].extent;
    }
    return (double)((parts - 1) * largest->extent + extent + parts * COST_ON_CPU);
}

/* Halves the pieces until they fit, and then tries a few other counts for lengths that transform better. */
static double cut_for(const struct syrisc_renderer *self, const struct syrisc_addition *addition,
                      const struct syrisc_stretch whole[2], struct cutting *cutting)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    const long *tile = plan->experiment->simulation.tile;
    size_t room = self->room - syrisc_table_room(self->room);
    struct syrisc_piece piece;
    const struct syrisc_axis *axes = piece.beamline.axes;
    long fewest[2];
    for (int axis = 0; axis < 2; axis++)
        fewest[axis] = cutting->parts[axis] =
            tile[axis] > 0 && !plan->beamline.periodic
                ? (long)ceil((double)whole[axis].count / addition->pass->samples[axis] /
                             (double)(tile[axis] + 2 * syrisc_pass_border(plan, addition->pass, axis)))
                : 1;
    for (;;) {
        bool is_laid = lay_part(self, addition, whole, cutting, LARGEST, &piece);
        double gains[2];
        for (int axis = 0; axis < 2; axis++)
            gains[axis] = (double)syrisc_divide_up(whole[axis].count, cutting->parts[axis]) /
                          (double)(SYRISC_MAX(whole[axis].margin, whole[axis].watched / 8) + 8);
        int axis = is_laid ? gains[1] > gains[0] : axes[1].extent > axes[0].extent;
        if (is_laid && syrisc_piece_fit(&piece, plan, addition->pass, info, room) &&
            (gains[axis] < WIDE_MARGINS || plan->beamline.periodic || is_cached(self, addition, &piece, 1)))
            break;
        if (gains[axis] < 0.1 || plan->beamline.periodic)
            return INFINITY;
        cutting->parts[axis] += 1 + cutting->parts[axis] / 3;
    }
    double cost = cutting->back_end->slowness;
    for (int axis = 0; axis < 2; axis++) {
        double least = INFINITY;
        long first = cutting->parts[axis];
        for (int i = 0; i < (plan->beamline.periodic ? 1 : first > 1 ? 5 : 4); i++) {
            struct cutting tried = *cutting;
            tried.added[axis] = 0;
            tried.parts[axis] = i < 4 ? first + i : first - 1;
            if (tried.parts[axis] < fewest[axis] ||
                !lay_part(self, addition, whole, &tried, LARGEST, &piece) ||
                (i && !syrisc_piece_fit(&piece, plan, addition->pass, info, room)) ||
                (tried.parts[axis] < first && !is_cached(self, addition, &piece, CACHE_SPARE)))
                continue;
            double along = fill_parts(self, addition, whole, axis, &axes[axis], &tried);
            if (along < (info->is_cpu ? 1 : 0.95) * least) {
                least = along;
                *cutting = tried;
            }
        }
        cost *= least;
    }
    return cost;
}

static bool add_pieces(struct syrisc_renderer *self, const struct syrisc_addition *addition,
                       struct syrisc_error *err)
{
    const struct syrisc_device_info *info = syrisc_queue_info(self->queue);
    const struct syrisc_propagator_type *back_ends[2];
    struct syrisc_stretch whole[2];
    if (!find_stretches(self, addition, whole))
        return true;
    if (!syrisc_back_ends(self->plan, addition->pass->method, info, back_ends, err))
        return false;
    struct cutting best = {0};
    double least = INFINITY, area = (double)whole[0].count * (double)whole[1].count;
    for (size_t i = 0; i < 2 && back_ends[i] && least > back_ends[i]->slowness * area; i++) {
        struct cutting cutting = {back_ends[i], {1, 1}, {0, 0}};
        double cost = cut_for(self, addition, whole, &cutting);
        best = cost < least ? cutting : best;
        least = fmin(least, cost);
    }
    if ((self->lacks_room = isinf(least)))
        return syrisc_refuse(err, "%g x %g samples a pixel, with margins of %ld x %ld, do not fit into %s",
                             addition->pass->samples[0], addition->pass->samples[1], whole[0].margin,
                             whole[1].margin, info->name);
    for (long number = 0; number < best.parts[0] * best.parts[1]; number++) {
        struct syrisc_piece piece;
        if (!lay_part(self, addition, whole, &best, number, &piece) || !piece.beamline.axes[0].keep_count ||
            !piece.beamline.axes[1].keep_count)
            continue;
        for (int axis = 0; axis < 2; axis++) {
            piece.watched[axis] = whole[axis].watched;
            piece.is_outermost[axis][0] = piece.first[axis] == whole[axis].first;
            piece.is_outermost[axis][1] = piece.first[axis] + piece.beamline.axes[axis].keep_count ==
                                          whole[axis].first + whole[axis].count;
        }
        syrisc_piece_fit(&piece, self->plan, addition->pass, info,
                         self->room - syrisc_table_room(self->room));
        if (!syrisc_renderer_take(self, &piece, err) ||
            !(addition->pass->method->has_envelopes ? syrisc_fringes_add_piece : add_piece)(self, addition,
                                                                                            err))
            return false;
    }
    return true;
}

bool syrisc_renderer_add(struct syrisc_renderer *self, const struct syrisc_addition *addition,
                         struct syrisc_error *err)
{
    return self->plan->beamline.is_patch ? add_pieces(self, addition, err) : add_piece(self, addition, err);
}
