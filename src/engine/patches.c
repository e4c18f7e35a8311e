/* Gathers flagged cells into patches. Their price counts samples, and depends on no device.
 *
 * Light that a coarse pass aliases interferes over long distances, so that pass cut in two would not add up
 * to itself. It is therefore taken away in the very patches in which it was added. */
#include "base/memory.h"
#include "engine/block.h"

/* Setting up a pass costs as much as so many samples of all terms, and projecting as so many terms. */
static const double PASS_COST = 1 << 17, PROJECTING = 3;

static const double LATER_ROUNDS = 3;

/* A cell or, where a pass is taken away, cells that hang together. The box lies along the pass's axes. */
struct member {
    size_t cell;
    struct syrisc_box lit;
};

struct cover {
    struct syrisc_block *block;
    bool adds;
    struct member *members;
    bool *ends;    /* of the patches, among the members */
    size_t *leads; /* per cell: the first of those that hang together with it */
    size_t *stack;
};

/* A cell at the block's border also takes what lies outside. */
struct syrisc_box syrisc_cell_lit(const struct syrisc_block *self, size_t cell, double angle)
{
    const struct syrisc_cells *cells = self->renderer->cells;
    const struct syrisc_plan *plan = self->renderer->plan;
    const long at[2] = {(long)cell % cells->count[0], (long)cell / cells->count[0]};
    struct syrisc_box box;
    for (int axis = 0; axis < 2; axis++) {
        double first = (double)cells->first[axis], side = (double)plan->refinement.cell;
        double outside = plan->refinement.is_flat[axis] ? (double)syrisc_pass_border(plan, &plan->first, axis)
                                                        : cells->ring + side;
        box.low[axis] = first + (at[axis] ? ((double)at[axis] - 0.5) * side : -outside);
        box.high[axis] = first + (at[axis] + 1 < cells->count[axis] ? ((double)at[axis] + 1.5) * side
                                                                    : (double)cells->size[axis] + outside);
    }
    return syrisc_box_turn(box, angle);
}

double syrisc_region_price(const struct syrisc_block *self, const struct syrisc_region *region)
{
    const struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    double samples = 1, farthest,
           arrangements = (double)(renderer->instant_count * plan->point_count * plan->slab_count);
    for (int axis = 0; axis < 2; axis++)
        samples *= (region->lit.high[axis] - region->lit.low[axis]) * region->pass.samples[axis] +
                   2.0 * (double)region->pass.method->margin(plan, &region->pass, axis, renderer->deflection,
                                                             &farthest);
    return ldexp(arrangements, region->pass.shifts) *
           (samples * ((double)syrisc_plan_for(plan, &region->pass)->terms.count + PROJECTING) + PASS_COST);
}

/* The patch that gives every member its wish, or takes its pass away. */
static struct syrisc_region region_for(const struct cover *self, const struct member *members, size_t count)
{
    const struct syrisc_cell *cells = self->block->cells, *lead = &cells[members->cell];
    struct syrisc_region region = {self->adds ? lead->wish : lead->pass, syrisc_box_empty()};
    double samples[2] = {0, 0};
    for (const struct member *member = members; member < members + count; member++) {
        region.lit = syrisc_box_join(region.lit, member->lit);
        for (int axis = 0; axis < 2; axis++)
            samples[axis] = SYRISC_MAX(samples[axis], cells[member->cell].wish.samples[axis]);
    }
    if (self->adds && lead->wish.angle != 0) {
        region.pass = syrisc_pass_finer(self->block, &lead->wish, samples);
    } else if (self->adds) {
        region.pass = lead->wish.shifts > lead->pass.shifts
                          ? lead->wish
                          : syrisc_pass_finer(self->block, &lead->pass, samples);
        region.pass.method = lead->wish.method;
        region.pass.is_thorough = lead->wish.is_thorough;
    }
    region.pass.is_patch = true;
    return region;
}

static double price(const struct cover *self, const struct member *members, size_t count)
{
    if (!count)
        return INFINITY;
    struct syrisc_region region = region_for(self, members, count);
    return syrisc_region_price(self->block, &region);
}

static double middle_of(const struct syrisc_box *box, int axis)
{
    return (box->low[axis] + box->high[axis]) / 2;
}

/* Moves the members before the middle of an axis to the front, and counts them. */
static size_t halve(struct member *members, size_t count, int axis)
{
    double low = INFINITY, high = -INFINITY;
    size_t before = 0;
    for (size_t i = 0; i < count; i++) {
        low = SYRISC_MIN(low, middle_of(&members[i].lit, axis));
        high = SYRISC_MAX(high, middle_of(&members[i].lit, axis));
    }
    for (size_t i = 0; i < count; i++)
        if (middle_of(&members[i].lit, axis) < (low + high) / 2) {
            const struct member moved = members[i];
            members[i] = members[before];
            members[before++] = moved;
        }
    return before;
}

/* Orders the members into patches, marks the last of each, and returns their price. */
static double split(const struct cover *self, size_t first, size_t count)
{
    struct member *members = self->members + first;
    const struct syrisc_pass pass = region_for(self, members, count).pass;
    double whole = price(self, members, count), halves[2];
    for (int axis = 0; axis < 2; axis++) {
        size_t before = halve(members, count, axis);
        halves[axis] = syrisc_pass_runs_through(self->block->renderer->plan, &pass, axis)
                           ? INFINITY
                           : price(self, members, before) + price(self, members + before, count - before);
    }
    int axis = halves[1] < halves[0];
    if (halves[axis] < 1.25 * whole) {
        size_t before = halve(members, count, axis);
        double parts = split(self, first, before) + split(self, first + before, count - before);
        if (parts < whole)
            return parts;
    }
    for (size_t i = 0; i < count; i++)
        self->ends[first + i] = i + 1 == count;
    return whole;
}

static bool goes_with(const struct syrisc_block *self, const struct syrisc_cell *a,
                      const struct syrisc_cell *b)
{
    const struct syrisc_pass *x = &a->wish, *y = &b->wish;
    if (syrisc_block_runs_through(self, x) || syrisc_block_runs_through(self, y))
        return syrisc_pass_equals(x, y) && syrisc_pass_equals(&a->pass, &b->pass);
    return x->method == y->method && x->shifts == y->shifts && x->is_thorough == y->is_thorough &&
           x->angle == y->angle &&
           (x->angle != 0 ? x->samples[1] == y->samples[1] : syrisc_pass_equals(&a->pass, &b->pass));
}

static bool holds(struct syrisc_box outer, struct syrisc_box inner)
{
    return inner.low[0] >= outer.low[0] && inner.low[1] >= outer.low[1] && inner.high[0] <= outer.high[0] &&
           inner.high[1] <= outer.high[1];
}

static void add_patch(const struct cover *cover, const struct member *members, size_t count)
{
    struct syrisc_regions *added = &cover->block->added;
    for (size_t i = 0; i < count; i++)
        added->labels[members[i].cell] = (int)added->count;
    added->items[added->count++] = region_for(cover, members, count);
}

/* Other cells in the patch's box come along for nothing. */
static void finish_patch(struct syrisc_block *self, int label)
{
    int *labels = self->added.labels;
    struct syrisc_region *region = &self->added.items[label];
    const struct syrisc_pass *from = NULL;
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        if (labels[i] == label && !count++)
            from = &self->cells[i].pass;
    if (!from)
        return;
    /* A turned patch takes them only from one that follows the same edge. */
    double turn = fabs(region->pass.angle - from->angle);
    bool is_parallel = from->angle == 0 ? turn == 0 : turn * from->samples[0] < from->samples[1];
    bool is_finer = count > 1 && is_parallel && !syrisc_block_runs_through(self, from) &&
                    region->pass.samples[0] >= from->samples[0] &&
                    region->pass.samples[1] >= from->samples[1];
    for (size_t i = 0; i < self->count && is_finer; i++)
        if (labels[i] < 0 && syrisc_pass_equals(&self->cells[i].pass, from) &&
            holds(region->lit, syrisc_cell_lit(self, i, region->pass.angle)))
            labels[i] = label;
    if (region->pass.method == self->renderer->plan->first.method)
        return;
    double middle[2] = {middle_of(&region->lit, 0), middle_of(&region->lit, 1)};
    syrisc_turn_axes(-region->pass.angle, middle, middle);
    syrisc_tilt_at(self->renderer->plan, middle, region->pass.tilt);
}

static double cover_wishes(struct cover *cover)
{
    struct syrisc_block *self = cover->block;
    const int *labels = self->added.labels;
    double total = 0;
    for (size_t lead = 0; lead < self->count; lead++) {
        if (!self->cells[lead].is_flagged || labels[lead] >= 0)
            continue;
        size_t count = 0;
        for (size_t i = lead; i < self->count; i++)
            if (self->cells[i].is_flagged && labels[i] < 0 &&
                goes_with(self, &self->cells[lead], &self->cells[i]))
                cover->members[count++] =
                    (struct member){i, syrisc_cell_lit(self, i, self->cells[i].wish.angle)};
        total += split(cover, 0, count);
        for (size_t first = 0, i = 0; i < count; i++)
            if (cover->ends[i]) {
                add_patch(cover, cover->members + first, i + 1 - first);
                first = i + 1;
            }
    }
    return total;
}

/* Finds the cells to be corrected that came in one patch with this one, and hang together with it. */
static struct member gather(const struct cover *cover, size_t lead)
{
    const struct syrisc_block *self = cover->block;
    const long *count = self->renderer->cells->count;
    struct member member = {lead, syrisc_box_empty()};
    size_t depth = 0;
    cover->leads[cover->stack[depth++] = lead] = lead;
    while (depth) {
        size_t cell = cover->stack[--depth];
        long x = (long)cell % count[0], y = (long)cell / count[0];
        member.lit = syrisc_box_join(member.lit, syrisc_cell_lit(self, cell, self->cells[lead].pass.angle));
        for (long j = SYRISC_MAX(y - 1, 0); j <= SYRISC_MIN(y + 1, count[1] - 1); j++)
            for (long i = SYRISC_MAX(x - 1, 0); i <= SYRISC_MIN(x + 1, count[0] - 1); i++) {
                size_t other = (size_t)(j * count[0] + i);
                if (cover->leads[other] == SIZE_MAX && self->added.labels[other] >= 0 &&
                    self->cells[other].patch == self->cells[lead].patch)
                    cover->leads[cover->stack[depth++] = other] = lead;
            }
    }
    return member;
}

static double cover_removals(struct cover *cover)
{
    struct syrisc_block *self = cover->block;
    struct syrisc_regions *removed = &self->removed;
    double total = 0;
    cover->adds = false;
    for (size_t lead = 0; lead < self->count; lead++) {
        if (self->added.labels[lead] < 0 || cover->leads[lead] != SIZE_MAX)
            continue;
        size_t count = 0;
        for (size_t i = lead; i < self->count; i++)
            if (self->added.labels[i] >= 0 && cover->leads[i] == SIZE_MAX &&
                self->cells[i].patch == self->cells[lead].patch)
                cover->members[count++] = gather(cover, i);
        total += split(cover, 0, count);
        for (size_t first = 0, i = 0; i < count; i++) {
            removed->labels[cover->members[i].cell] = (int)removed->count;
            if (cover->ends[i]) {
                removed->items[removed->count++] = region_for(cover, cover->members + first, i + 1 - first);
                first = i + 1;
            }
        }
    }
    for (size_t i = 0; i < self->count; i++)
        if (cover->leads[i] != SIZE_MAX)
            removed->labels[i] = removed->labels[cover->leads[i]];
    return total;
}

/* A pass over the whole block replaces all the sums, so nothing need be taken away. */
static void consider_whole(struct syrisc_block *self, double patches)
{
    const struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_pass *pass = &self->cells->pass;
    const struct syrisc_method *method = pass->method;
    double samples[2] = {pass->samples[0], pass->samples[1]};
    size_t flagged = 0, thorough = 0, shifted = 0, along = 0;
    for (const struct syrisc_cell *cell = self->cells; cell < self->cells + self->count; cell++) {
        flagged += cell->is_flagged;
        along +=
            cell->is_flagged && (cell->wish.angle != 0 || cell->wish.samples[0] != cell->wish.samples[1]);
        shifted += cell->is_flagged && cell->wish.shifts > pass->shifts;
        thorough += cell->is_flagged && cell->wish.is_thorough;
        if (!syrisc_pass_equals(&cell->pass, pass) || pass->angle != 0)
            return;
        method = cell->is_flagged && cell->wish.method != pass->method ? cell->wish.method : method;
        for (int axis = 0; axis < 2 && cell->is_flagged; axis++)
            samples[axis] = SYRISC_MAX(samples[axis], cell->wish.samples[cell->wish.angle != 0 ? 0 : axis]);
    }
    struct syrisc_region whole = {
        syrisc_pass_finer(self, pass, samples),
        {{0, 0}, {(double)renderer->tiling->tile[0], (double)renderer->tiling->tile[1]}}};
    if (shifted == flagged)
        whole.pass = syrisc_pass_shifted(pass);
    whole.pass.method = method;
    whole.pass.is_patch = false;
    /* Otherwise the few cells with strong rims get patches later. */
    whole.pass.is_thorough |= self->is_joint ? thorough > 0 : 2 * thorough > flagged;
    /* Patches that follow edges make the later rounds cheaper too. */
    bool is_even = whole.pass.samples[0] == whole.pass.samples[1];
    if (syrisc_region_price(self, &whole) * (1 + LATER_ROUNDS * is_even * (double)along / (double)flagged) >
        patches)
        return;
    self->added.items[0] = (struct syrisc_region){whole.pass, self->shadow};
    self->added.count = 1;
    self->removed.count = 0;
    for (size_t i = 0; i < self->count; i++)
        self->added.labels[i] = 0;
}

bool syrisc_block_cover(struct syrisc_block *self, struct syrisc_error *err)
{
    struct cover cover = {self, .adds = true};
    bool ok = (cover.members = syrisc_calloc(self->count, sizeof *cover.members, err)) &&
              (cover.ends = syrisc_calloc(self->count, sizeof *cover.ends, err)) &&
              (cover.leads = syrisc_calloc(2 * self->count, sizeof *cover.leads, err));
    self->added.count = self->removed.count = 0;
    for (size_t i = 0; ok && i < self->count; i++) {
        self->added.labels[i] = self->removed.labels[i] = -1;
        cover.leads[i] = SIZE_MAX;
    }
    if (ok) {
        cover.stack = cover.leads + self->count;
        double patches = self->is_joint ? INFINITY : cover_wishes(&cover);
        ok = syrisc_block_merge(self, &patches, err);
        for (size_t i = 0; i < self->added.count; i++)
            finish_patch(self, (int)i);
        consider_whole(self, patches + cover_removals(&cover));
    }
    free(cover.members);
    free(cover.ends);
    free(cover.leads);
    return ok;
}
