/* Joins neighbouring patches where one costs less than two. Along a curved rim, each few cells wish for an
 * angle and samples of their own, and the margins of so many patches would be most of the work. */
#include "base/memory.h"
#include "engine/block.h"

/* Patches further apart than this many cells, beyond what light is deflected, gain nothing by it. */
static const double NEAR = 2;

struct group {
    size_t first, last;    /* cells, in a list; SIZE_MAX where it has joined another */
    struct syrisc_box box; /* along x and y */
    double price;
    bool is_fixed;
};

struct merger {
    struct syrisc_block *block;
    struct group *groups;
    size_t *next; /* per cell */
};

/* The frequencies that a wish is to carry fill an ellipse, which the new grid must hold. */
static void take_in(const struct merger *self, const struct group *group, struct syrisc_region *region)
{
    double angle = region->pass.angle, *samples = region->pass.samples;
    const struct syrisc_pass *last = NULL;
    for (size_t cell = group->first; cell != SIZE_MAX; cell = self->next[cell]) {
        const struct syrisc_pass *wish = &self->block->cells[cell].wish;
        region->lit = syrisc_box_join(region->lit, syrisc_cell_lit(self->block, cell, angle));
        if (last && syrisc_pass_equals(wish, last))
            continue;
        double c = cos(wish->angle - angle), s = sin(wish->angle - angle);
        samples[0] = fmax(samples[0], round(hypot(wish->samples[0] * c, wish->samples[1] * s)));
        samples[1] = fmax(samples[1], round(hypot(wish->samples[0] * s, wish->samples[1] * c)));
        last = wish;
    }
}

/* Across the edge that a pass is finest for. */
static double direction(const struct syrisc_pass *pass)
{
    return pass->angle + (pass->samples[1] > pass->samples[0] ? M_PI / 2 : 0);
}

/* The cheapest patch for both groups, and its price. */
static double join(const struct merger *self, size_t a, size_t b, struct syrisc_region *best)
{
    const struct syrisc_region *regions = self->block->added.items;
    double first = direction(&regions[a].pass), turn = remainder(direction(&regions[b].pass) - first, M_PI);
    const double angles[] = {0, regions[a].pass.angle, regions[b].pass.angle,
                             remainder(first + turn / 2, M_PI)};
    double least = INFINITY;
    for (size_t i = 0; i < SYRISC_COUNT_OF(angles); i++) {
        struct syrisc_region region = {regions[a].pass, syrisc_box_empty()};
        region.pass.angle = angles[i];
        region.pass.samples[0] = region.pass.samples[1] = 1;
        take_in(self, &self->groups[a], &region);
        take_in(self, &self->groups[b], &region);
        bool is_across = angles[i] == 0 || region.pass.samples[0] >= region.pass.samples[1];
        double price = is_across ? syrisc_region_price(self->block, &region) : INFINITY;
        if (price < least) {
            least = price;
            *best = region;
        }
    }
    return least;
}

static bool may_join(const struct merger *self, size_t a, size_t b)
{
    const struct syrisc_renderer *renderer = self->block->renderer;
    const struct syrisc_pass *x = &self->block->added.items[a].pass, *y = &self->block->added.items[b].pass;
    const struct group *one = &self->groups[a], *other = &self->groups[b];
    double reach = NEAR * (double)renderer->plan->refinement.cell + renderer->deflection;
    bool may = a != b && !other->is_fixed && x->method == y->method && x->is_thorough == y->is_thorough;
    for (int axis = 0; axis < 2; axis++)
        may &= one->box.low[axis] < other->box.high[axis] + reach &&
               other->box.low[axis] < one->box.high[axis] + reach;
    return may;
}

/* Joins to a group the neighbour that saves most, and returns that saving. */
static double grow(const struct merger *self, size_t a)
{
    struct syrisc_regions *added = &self->block->added;
    struct group *own = &self->groups[a], *taken = NULL;
    struct syrisc_region best = {0}, region = {0};
    double most = 0;
    for (size_t b = 0; b < added->count; b++) {
        double saving =
            may_join(self, a, b) ? own->price + self->groups[b].price - join(self, a, b, &region) : 0;
        if (saving > most) {
            most = saving;
            taken = &self->groups[b];
            best = region;
        }
    }
    if (!taken)
        return 0;
    syrisc_pass_scatter(self->block, &best.pass);
    added->items[a] = best;
    self->next[own->last] = taken->first;
    *own = (struct group){own->first, taken->last, syrisc_box_join(own->box, taken->box),
                          own->price + taken->price - most, false};
    *taken = (struct group){.first = SIZE_MAX, .is_fixed = true};
    return most;
}

/* An edge along the grid keeps the samples that hold its coarser ones. */
static void form_groups(const struct merger *self)
{
    const struct syrisc_block *block = self->block;
    for (size_t i = 0; i < block->added.count; i++) {
        const struct syrisc_region *region = &block->added.items[i];
        self->groups[i] =
            (struct group){SIZE_MAX, SIZE_MAX, syrisc_box_empty(), syrisc_region_price(block, region),
                           region->pass.shifts || region->pass.fits_walls[0] || region->pass.fits_walls[1] ||
                               region->pass.samples[0] < 1 || region->pass.samples[1] < 1};
    }
    for (size_t cell = 0; cell < block->count; cell++) {
        if (block->added.labels[cell] < 0)
            continue;
        struct group *group = &self->groups[block->added.labels[cell]];
        self->next[cell] = group->first;
        group->last = group->first == SIZE_MAX ? cell : group->last;
        group->first = cell;
        group->box = syrisc_box_join(group->box, syrisc_cell_lit(block, cell, 0));
        group->is_fixed |= block->cells[cell].is_aligned && block->cells[cell].wish.angle == 0;
    }
}

bool syrisc_block_merge(struct syrisc_block *block, double *price, struct syrisc_error *err)
{
    struct syrisc_regions *added = &block->added;
    struct merger self = {block, NULL, NULL};
    if (!block->renderer->plan->refinement.may_turn || added->count < 2)
        return true;
    bool ok = (self.groups = syrisc_calloc(added->count, sizeof *self.groups, err)) &&
              (self.next = syrisc_calloc(block->count, sizeof *self.next, err));
    if (ok) {
        form_groups(&self);
        /* One neighbour at a time for each, so that groups grow alike. */
        for (bool has_grown = true; has_grown;) {
            double saved = 0;
            for (size_t i = 0; i < added->count; i++)
                saved += self.groups[i].is_fixed ? 0 : grow(&self, i);
            has_grown = saved > 0;
            *price -= saved;
        }
        size_t count = 0;
        for (size_t i = 0; i < added->count; i++) {
            for (size_t cell = self.groups[i].first; cell != SIZE_MAX; cell = self.next[cell])
                added->labels[cell] = (int)count;
            if (self.groups[i].first != SIZE_MAX)
                added->items[count++] = added->items[i];
        }
        added->count = count;
    }
    free(self.groups);
    free(self.next);
    return ok;
}
