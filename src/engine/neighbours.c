/* Keeps the cells about an edge, and those of a line that one pass runs through, in step with each other. */
#include "base/memory.h"
#include "engine/block.h"

/* A cell holds no edge of its own where it is only so rough as a neighbour. */
static const double SLIGHT = 0.1;
static const double SPARSEST_RAYS = 1.0 / 32;
enum { FARTHEST_LEAD = 6 }; /* cells */
enum { WAITS_FROM = 16 };   /* samples a pixel; below, another round costs more than waiting saves */

/* The roughest cell nearby. The changes of a smooth one are light that an edge has thrown from further. */
static const struct syrisc_cell *lead_of(const struct syrisc_block *self, size_t index)
{
    const long *count = self->renderer->cells->count, x = (long)index % count[0], y = (long)index / count[0];
    const struct syrisc_cell *lead = &self->cells[index];
    double thrown = self->renderer->deflection / (double)self->renderer->plan->refinement.cell;
    long reach = syrisc_cell_roughness(lead) > 0 ? 1 : (long)fmin(2 + thrown, FARTHEST_LEAD);
    for (long j = SYRISC_MAX(y - reach, 0); j <= SYRISC_MIN(y + reach, count[1] - 1); j++)
        for (long i = SYRISC_MAX(x - reach, 0); i <= SYRISC_MIN(x + reach, count[0] - 1); i++)
            if (syrisc_cell_roughness(&self->cells[j * count[0] + i]) > syrisc_cell_roughness(lead))
                lead = &self->cells[j * count[0] + i];
    return lead;
}

/* In a turned patch, such light is mended only by a finer pass over all that shares in its edge. */
static void flag_edges(struct syrisc_block *self)
{
    const long *count = self->renderer->cells->count;
    double thrown = self->renderer->deflection / (double)self->renderer->plan->refinement.cell;
    long reach = (long)fmin(1 + thrown, FARTHEST_LEAD);
    for (long index = 0; index < (long)self->count; index++) {
        struct syrisc_cell *own = &self->cells[index];
        long x = index % count[0], y = index / count[0];
        bool shares_edge = false, is_near_excess = false;
        if (own->is_flagged || own->pass.angle == 0)
            continue;
        for (long j = SYRISC_MAX(y - reach, 0); j <= SYRISC_MIN(y + reach, count[1] - 1); j++)
            for (long i = SYRISC_MAX(x - reach, 0); i <= SYRISC_MIN(x + reach, count[0] - 1); i++) {
                const struct syrisc_cell *cell = &self->cells[j * count[0] + i];
                if (cell->patch != own->patch)
                    continue;
                shares_edge |= labs(i - x) <= 1 && labs(j - y) <= 1 && syrisc_cell_roughness(cell) > 0;
                is_near_excess |= cell->is_flagged && cell->excess > 0;
            }
        /* Without an excess of its own, it flags no further cells. */
        own->is_flagged = shares_edge && is_near_excess;
    }
}

/* A cell that only its share's ramp brings to an edge knows nothing of that, and does as the cell that holds
 * it. */
static void follow_neighbour(struct syrisc_block *self, size_t index)
{
    struct syrisc_cell *own = &self->cells[index];
    const struct syrisc_cell *lead = lead_of(self, index);
    const struct syrisc_pass *pass = lead->is_flagged ? &lead->wish : &lead->pass;
    if (pass->angle != 0 && !syrisc_block_runs_through(self, &own->pass) &&
        syrisc_cell_roughness(own) < SLIGHT * syrisc_cell_roughness(lead) &&
        pass->samples[0] >= fmax(own->wish.samples[0], own->wish.samples[1]) &&
        pass->samples[1] >= fmax(own->least[0], own->least[1]) && pass->is_thorough >= own->wish.is_thorough)
        own->wish = *pass;
}

/* The changes beside a strong edge are mostly that edge's light, which more samples there would not mend. So
 * such a cell waits, with its error, until the edge has settled. */
static bool should_wait(const struct syrisc_block *self, size_t index)
{
    const struct syrisc_cell *own = &self->cells[index];
    double samples = fmin(own->wish.samples[0], own->wish.samples[1]);
    if (samples < WAITS_FROM)
        return false;
    const struct syrisc_cell *lead = lead_of(self, index);
    return lead->is_flagged && lead->wish.angle == 0 &&
           syrisc_cell_roughness(own) < SLIGHT * syrisc_cell_roughness(lead) &&
           samples > fmin(lead->wish.samples[0], lead->wish.samples[1]);
}

/* A line of the block's cells along an axis. */
struct line {
    struct syrisc_cell *first;
    long step, count;
};

static struct line line_of(const struct syrisc_block *self, int axis, long number)
{
    const long *count = self->renderer->cells->count;
    return (struct line){self->cells + number * (axis ? 1 : count[0]), axis ? count[0] : 1, count[axis]};
}

static void flag_together(const struct syrisc_block *self, int axis, struct line line)
{
    bool any = false;
    if (!syrisc_pass_runs_through(self->renderer->plan, &line.first->pass, axis))
        return;
    for (long i = 0; i < line.count; i++)
        any |= line.first[i * line.step].is_flagged;
    for (long i = 0; i < line.count; i++)
        line.first[i * line.step].is_flagged = any;
}

/* A bare edge changes alike all along. Where a few cells go on changing, its ramps hold something else. */
static bool holds_detail(struct line line)
{
    double stalled = 0;
    long calmer = 0;
    for (long i = 0; i < line.count; i++)
        stalled = fmax(stalled, line.first[i * line.step].stalls * line.first[i * line.step].change);
    for (long i = 0; i < line.count; i++)
        calmer += line.first[i * line.step].change < SLIGHT * stalled;
    return calmer > 2 && 4 * calmer > line.count;
}

/* An edge that is bare all through the block needs no ramps, and so hardly any samples along it. */
static void wish_together(const struct syrisc_block *self, int axis, struct line line)
{
    bool was_through = syrisc_pass_runs_through(self->renderer->plan, &line.first->pass, axis);
    struct syrisc_pass wish = line.first->pass;
    double samples[2] = {0, 0}, least = wish.method->wraps ? SYRISC_SPARSEST : SPARSEST_RAYS;
    for (long i = 0; i < line.count; i++) {
        const struct syrisc_cell *cell = &line.first[i * line.step];
        if (!cell->is_flagged || !syrisc_pass_equals(&cell->pass, &line.first->pass) || cell->wish.angle != 0)
            return;
        samples[0] = fmax(samples[0], cell->wish.samples[0]);
        samples[1] = fmax(samples[1], cell->wish.samples[1]);
        least = fmax(least, cell->least[axis]);
        wish.method = cell->wish.method->wraps ? cell->wish.method : wish.method;
        wish.is_thorough |= cell->wish.is_thorough;
        wish.shifts = SYRISC_MAX(wish.shifts, cell->wish.shifts);
    }
    if (!was_through && (samples[axis] > 1 || self->renderer->plan->refinement.same_along[axis]))
        return;
    if (!was_through)
        samples[axis] = exp2(ceil(log2(least)));
    if (was_through && holds_detail(line)) {
        samples[axis] = 2;
        samples[!axis] = wish.samples[!axis];
    }
    if (wish.shifts == line.first->pass.shifts)
        wish = syrisc_pass_finer(self, &wish, samples);
    for (long i = 0; i < line.count; i++)
        line.first[i * line.step].wish = wish;
}

static void for_each_line(const struct syrisc_block *self,
                          void (*act)(const struct syrisc_block *, int, struct line))
{
    for (int axis = 0; axis < 2 && !self->is_joint; axis++)
        for (long number = 0; number < self->renderer->cells->count[!axis]; number++)
            act(self, axis, line_of(self, axis, number));
}

void syrisc_block_flag_neighbours(struct syrisc_block *self)
{
    flag_edges(self);
    for_each_line(self, flag_together);
}

void syrisc_block_align_wishes(struct syrisc_block *self)
{
    for (size_t i = 0; i < self->count && !self->is_joint; i++)
        if (self->cells[i].is_flagged)
            follow_neighbour(self, i);
    for_each_line(self, wish_together);
    for (size_t i = 0; i < self->count && !self->is_joint; i++)
        self->cells[i].is_flagged = self->cells[i].is_flagged && !should_wait(self, i);
}
