/* Seeded balls in a container. Those that must not overlap are tried at random places, the largest first. */
#include "bodies/balls.h"

#include "base/hash.h"
#include "base/memory.h"

/* Placing at random jams at 38 % for equal balls, and at somewhat more for mixed ones. */
#define HOPELESS_SHARE 0.6
enum { TRIES_PER_BALL = 100, SPARE_TRIES = 1000000 };

/* Each cell chains the balls whose centres lie in it, and is wide enough that only its neighbours matter. */
struct grid {
    long cells[3];
    int32_t *first, *next; /* a ball's index plus one, or 0 at the end */
};

static bool grid_create(struct grid *grid, const struct syrisc_balls *balls, struct syrisc_error *err)
{
    double cells[3], width = 2 * (balls->radius + balls->radius_spread) + balls->gap;
    do {
        for (int axis = 0; axis < 3; axis++)
            cells[axis] = fmax(floor(balls->size[axis] / width), 1);
        width *= 1.1;
    } while (cells[0] * cells[1] * cells[2] > 4.0 * (double)balls->item_count);
    for (int axis = 0; axis < 3; axis++)
        grid->cells[axis] = (long)cells[axis];
    return (grid->first =
                syrisc_calloc((size_t)(cells[0] * cells[1] * cells[2]), sizeof *grid->first, err)) &&
           (grid->next = syrisc_calloc(balls->item_count, sizeof *grid->next, err));
}

static bool cell_is_clear(const struct grid *grid, const struct syrisc_balls *balls, long cell,
                          const struct syrisc_ball *ball)
{
    for (int32_t link = grid->first[cell]; link; link = grid->next[link - 1]) {
        const struct syrisc_ball *other = &balls->items[link - 1];
        double square = 0, least = ball->radius + other->radius + balls->gap;
        for (int axis = 0; axis < 3; axis++)
            square += (ball->centre[axis] - other->centre[axis]) * (ball->centre[axis] - other->centre[axis]);
        if (square < least * least)
            return false;
    }
    return true;
}

/* False where the ball would touch another. */
static bool grid_add(struct grid *grid, const struct syrisc_balls *balls, size_t index)
{
    const struct syrisc_ball *ball = &balls->items[index];
    const long *cells = grid->cells;
    long at[3];
    for (int axis = 0; axis < 3; axis++) {
        double cell = (ball->centre[axis] / balls->size[axis] + 0.5) * (double)cells[axis];
        at[axis] = SYRISC_MIN((long)cell, cells[axis] - 1);
    }
    long own = (at[2] * cells[1] + at[1]) * cells[0] + at[0];
    if (!cell_is_clear(grid, balls, own, ball))
        return false;
    for (long z = SYRISC_MAX(at[2] - 1, 0); z < SYRISC_MIN(at[2] + 2, cells[2]); z++)
        for (long y = SYRISC_MAX(at[1] - 1, 0); y < SYRISC_MIN(at[1] + 2, cells[1]); y++)
            for (long x = SYRISC_MAX(at[0] - 1, 0); x < SYRISC_MIN(at[0] + 2, cells[0]); x++)
                if (!cell_is_clear(grid, balls, (z * cells[1] + y) * cells[0] + x, ball))
                    return false;
    grid->next[index] = grid->first[own];
    grid->first[own] = (int32_t)index + 1;
    return true;
}

static double draw_signed(uint64_t *random)
{
    return 2 * syrisc_random_uniform(random) - 1;
}

static void draw_centre(const struct syrisc_balls *self, struct syrisc_ball *ball, uint64_t *random)
{
    double *centre = ball->centre;
    do {
        for (int axis = 0; axis < 3; axis++)
            centre[axis] = draw_signed(random);
    } while (self->container == SYRISC_IN_CAPILLARY && centre[0] * centre[0] + centre[2] * centre[2] > 1);
    for (int axis = 0; axis < 3; axis++)
        centre[axis] *= self->size[axis] / 2 - ball->radius;
}

static int larger_first(const void *a, const void *b)
{
    const struct syrisc_ball *first = a, *second = b;
    return (first->radius < second->radius) - (first->radius > second->radius);
}

static bool pack(struct syrisc_balls *self, const struct syrisc_section *section, uint64_t *random,
                 struct syrisc_error *err)
{
    double space = self->size[0] * self->size[1] * self->size[2] *
                   (self->container == SYRISC_IN_CAPILLARY ? M_PI / 4 : 1);
    double share = 0, padded_share = 0;
    for (size_t i = 0; i < self->item_count; i++) {
        share += 4 * M_PI / 3 * pow(self->items[i].radius, 3) / space;
        padded_share += 4 * M_PI / 3 * pow(self->items[i].radius + self->gap / 2, 3) / space;
    }
    if (share > HOPELESS_SHARE)
        return syrisc_section_refuse(section, "count", err,
                                     "the spheres would fill %.0f %% of the container, but a random packing "
                                     "reaches about 30 %%; lower count or radius, or enlarge size",
                                     100 * share);
    struct grid grid = {0};
    bool ok = grid_create(&grid, self, err);
    size_t placed = 0;
    for (size_t tries = SPARE_TRIES; ok && placed < self->item_count && tries; tries--) {
        draw_centre(self, &self->items[placed], random);
        if (grid_add(&grid, self, placed)) {
            placed++;
            tries = SYRISC_MIN(tries + TRIES_PER_BALL, SPARE_TRIES);
        }
    }
    free(grid.first);
    free(grid.next);
    if (ok && placed < self->item_count)
        return syrisc_section_refuse(
            section, "count", err,
            "only %zu of the spheres found room: with their gaps they would fill %.0f %% of the container, "
            "and a random packing reaches about 30 %%; lower count or radius, or enlarge size",
            placed, 100 * padded_share);
    return ok;
}

bool syrisc_balls_scatter(struct syrisc_balls *self, const struct syrisc_section *section,
                          const struct syrisc_balls_rules *rules, struct syrisc_error *err)
{
    const double *size = self->size, widest = 2 * (self->radius + self->radius_spread);
    if ((size_t)self->count > rules->limit)
        return syrisc_section_refuse(section, "count", err, "the limit is %zu", rules->limit);
    if (widest > fmin(fmin(size[0], size[1]), size[2]) * (1 + 1e-12))
        return syrisc_section_refuse(section, "size", err, "the container is too small for a ball %s across",
                                     syrisc_show_length(widest).text);
    if (self->container == SYRISC_IN_CAPILLARY && fabs(size[0] / size[2] - 1) > 1e-9)
        return syrisc_section_refuse(
            section, "size", err,
            "a capillary's size is diameter, height, diameter, so x and z must be equal");
    if (!(self->items = syrisc_calloc((size_t)self->count, sizeof *self->items, err)))
        return false;
    self->item_count = (size_t)self->count;
    uint64_t random = syrisc_hash(0, &(int64_t){self->seed}, sizeof(int64_t));
    for (size_t i = 0; i < self->item_count; i++)
        self->items[i].radius = self->radius + self->radius_spread * draw_signed(&random);
    qsort(self->items, self->item_count, sizeof *self->items, larger_first);
    for (size_t i = 0; i < self->item_count; i++)
        self->items[i].density = 1 + self->density_spread * draw_signed(&random);
    if (!rules->blend)
        return pack(self, section, &random, err);
    for (size_t i = 0; i < self->item_count; i++)
        draw_centre(self, &self->items[i], &random);
    return true;
}
