/* Gathers flagged cells into patches. Their price counts samples, and depends on no device. */
#include "base/memory.h"
#include "engine/block.h"

/* Setting up a pass costs as much as so many samples of all terms, and projecting as so many terms. */
static const double PASS_COST = 1 << 17, PROJECTING = 2;

struct member {
    size_t cell;
    double at[2]; /* of its centre, along the axes of the group's wish */
    struct syrisc_box from, to;
};

/* The pixels that a cell's share lights. One at the block's border also takes what lies outside. */
static struct syrisc_box lit_by(const struct syrisc_block *self, size_t cell)
{
    const struct syrisc_cells *cells = self->renderer->cells;
    const long at[2] = {(long)cell % cells->count[0], (long)cell / cells->count[0]},
               side = self->renderer->plan->refinement.cell;
    struct syrisc_box box;
    for (int axis = 0; axis < 2; axis++) {
        double first = (double)self->renderer->task->first[axis], outside = cells->ring + self->ramp;
        if (self->renderer->plan->refinement.is_flat[axis])
            outside = (double)syrisc_pass_border(self->renderer->plan, &self->cells[cell].pass, axis);
        box.low[axis] = first + (at[axis] ? (double)(at[axis] * side) - self->ramp / 2 : -outside);
        box.high[axis] =
            first + (at[axis] + 1 < cells->count[axis] ? (double)((at[axis] + 1) * side) + self->ramp / 2
                                                       : (double)cells->size[axis] + outside);
    }
    return box;
}

static double price_pass(const struct syrisc_block *self, const struct syrisc_pass *pass,
                         struct syrisc_box lit)
{
    const struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    double samples = 1, farthest,
           arrangements = (double)(renderer->instant_count * plan->point_count * plan->slab_count);
    for (int axis = 0; axis < 2; axis++)
        samples *= (lit.high[axis] - lit.low[axis]) * (double)pass->samples[axis] +
                   2.0 * (double)pass->method->margin(plan, pass, axis, renderer->deflection, &farthest);
    return arrangements * (samples * ((double)plan->terms.count + PROJECTING) + PASS_COST);
}

/* The correction that gives every member its wish. */
static struct syrisc_correction correction_for(const struct syrisc_block *self, const struct member *members,
                                               size_t count)
{
    const struct syrisc_cell *lead = &self->cells[members->cell];
    struct syrisc_correction correction = {lead->pass, lead->wish, syrisc_box_empty(), syrisc_box_empty()};
    bool axes[2] = {false, false};
    for (const struct member *member = members; member < members + count; member++) {
        correction.lit_from = syrisc_box_join(correction.lit_from, member->from);
        correction.lit_to = syrisc_box_join(correction.lit_to, member->to);
        for (int axis = 0; axis < 2; axis++)
            axes[axis] |= self->cells[member->cell].wish.samples[axis] > lead->pass.samples[axis];
    }
    if (lead->wish.angle == lead->pass.angle)
        correction.to = syrisc_pass_doubled(self, &lead->pass, axes);
    correction.to.method = lead->wish.method;
    return correction;
}

static double price(const struct syrisc_block *self, const struct member *members, size_t count)
{
    if (!count)
        return INFINITY;
    struct syrisc_correction correction = correction_for(self, members, count);
    return price_pass(self, &correction.from, correction.lit_from) +
           price_pass(self, &correction.to, correction.lit_to);
}

/* Moves the members before the middle of an axis to the front, and counts them. */
static size_t halve(struct member *members, size_t count, int axis)
{
    double low = INFINITY, high = -INFINITY;
    size_t before = 0;
    for (size_t i = 0; i < count; i++) {
        low = SYRISC_MIN(low, members[i].at[axis]);
        high = SYRISC_MAX(high, members[i].at[axis]);
    }
    for (size_t i = 0; i < count; i++)
        if (members[i].at[axis] < (low + high) / 2) {
            const struct member moved = members[i];
            members[i] = members[before];
            members[before++] = moved;
        }
    return before;
}

/* Orders the members into patches, marks the last of each in `ends`, and returns their price. */
static double split(const struct syrisc_block *self, struct member *members, bool *ends, size_t count)
{
    double whole = price(self, members, count), halves[2];
    for (int axis = 0; axis < 2; axis++) {
        size_t before = halve(members, count, axis);
        halves[axis] = price(self, members, before) + price(self, members + before, count - before);
    }
    int axis = halves[1] < halves[0];
    if (isfinite(halves[axis]) && halves[axis] < 1.6 * whole) {
        size_t before = halve(members, count, axis);
        double parts =
            split(self, members, ends, before) + split(self, members + before, ends + before, count - before);
        if (parts < whole)
            return parts;
    }
    for (size_t i = 0; i < count; i++)
        ends[i] = i + 1 == count;
    return whole;
}

static bool goes_with(const struct syrisc_cell *a, const struct syrisc_cell *b)
{
    return syrisc_pass_equals(&a->pass, &b->pass) && a->wish.method == b->wish.method &&
           (a->wish.angle == a->pass.angle ? b->wish.angle == b->pass.angle
                                           : syrisc_pass_equals(&a->wish, &b->wish));
}

static bool holds(struct syrisc_box outer, struct syrisc_box inner)
{
    return inner.low[0] >= outer.low[0] && inner.low[1] >= outer.low[1] && inner.high[0] <= outer.high[0] &&
           inner.high[1] <= outer.high[1];
}

/* Other cells in the patch's box come along for nothing. */
static void add_correction(struct syrisc_block *self, const struct member *members, size_t count)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    int *labels = self->renderer->cells->labels, label = (int)self->correction_count++;
    struct syrisc_correction *correction = &self->corrections[label];
    *correction = correction_for(self, members, count);
    for (size_t i = 0; i < count; i++)
        labels[members[i].cell] = label;
    for (size_t i = 0;
         i < self->count && correction->to.angle == 0 && correction->from.angle == 0 && count > 1; i++)
        if (labels[i] < 0 && !self->cells[i].is_flagged && holds(correction->lit_to, lit_by(self, i)) &&
            syrisc_pass_equals(&self->cells[i].pass, &correction->from))
            labels[i] = label;
    if (correction->to.method == correction->from.method)
        return;
    const struct syrisc_box *lit = &correction->lit_to;
    double middle[2] = {(lit->low[0] + lit->high[0]) / 2, (lit->low[1] + lit->high[1]) / 2};
    syrisc_turn_axes(-correction->to.angle, middle, middle);
    syrisc_tilt_at(plan, middle, correction->to.tilt);
}

static double cover_with_patches(struct syrisc_block *self, struct member *members, bool *ends)
{
    const int *labels = self->renderer->cells->labels;
    double total = 0;
    for (size_t lead = 0; lead < self->count; lead++) {
        if (!self->cells[lead].is_flagged || labels[lead] >= 0)
            continue;
        size_t count = 0;
        for (size_t i = lead; i < self->count; i++) {
            const struct syrisc_cell *cell = &self->cells[i];
            if (!cell->is_flagged || labels[i] >= 0 || !goes_with(&self->cells[lead], cell))
                continue;
            struct syrisc_box lit = lit_by(self, i), to = syrisc_box_turn(lit, cell->wish.angle);
            members[count++] = (struct member){i,
                                               {(to.low[0] + to.high[0]) / 2, (to.low[1] + to.high[1]) / 2},
                                               syrisc_box_turn(lit, cell->pass.angle),
                                               to};
        }
        total += split(self, members, ends, count);
        for (size_t first = 0, i = 0; i < count; i++)
            if (ends[i]) {
                add_correction(self, members + first, i + 1 - first);
                first = i + 1;
            }
    }
    return total;
}

/* While all cells have had the same pass, the sums are that pass, and need not be computed again. */
static void consider_whole(struct syrisc_block *self, double patches)
{
    const struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_pass *pass = &self->cells->pass;
    const struct syrisc_method *method = pass->method;
    bool axes[2] = {false, false};
    for (const struct syrisc_cell *cell = self->cells; cell < self->cells + self->count; cell++) {
        if (!syrisc_pass_equals(&cell->pass, pass) || pass->angle != 0)
            return;
        method = cell->is_flagged && cell->wish.method != pass->method ? cell->wish.method : method;
        for (int axis = 0; axis < 2 && cell->is_flagged; axis++)
            axes[axis] |= cell->wish.angle != 0 || cell->wish.samples[axis] > pass->samples[axis];
    }
    struct syrisc_correction whole = {*pass, syrisc_pass_doubled(self, pass, axes), self->shadow,
                                      self->shadow};
    whole.to.method = method;
    const struct syrisc_box block = {{0, 0},
                                     {(double)renderer->tiling->tile[0], (double)renderer->tiling->tile[1]}};
    if (price_pass(self, &whole.to, block) > patches)
        return;
    self->corrections[0] = whole;
    self->correction_count = self->corrects_whole = true;
    for (size_t i = 0; i < self->count; i++)
        renderer->cells->labels[i] = 0;
}

bool syrisc_block_cover(struct syrisc_block *self, struct syrisc_error *err)
{
    struct member *members = syrisc_calloc(self->count, sizeof *members, err);
    bool *ends = members ? syrisc_calloc(self->count, sizeof *ends, err) : NULL;
    for (size_t i = 0; i < self->count; i++)
        self->renderer->cells->labels[i] = -1;
    self->correction_count = self->corrects_whole = false;
    /* The first pass has one sample a pixel, for which a ramp must be wider. */
    self->ramp = (double)self->renderer->plan->refinement.cell / (self->round > 1 ? 2 : 1);
    if (ends)
        consider_whole(self, self->is_joint ? INFINITY : cover_with_patches(self, members, ends));
    free(members);
    free(ends);
    return ends != NULL;
}
