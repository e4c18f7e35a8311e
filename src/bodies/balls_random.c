/* Seeded balls in a container. Those that must not overlap are tried at random places, the largest first.
 * That jams at about a third of the space; the rest are then dropped in anywhere, and all are pushed apart.
 */
#include "bodies/packing.h"

#include "base/hash.h"
#include "base/memory.h"

/* Equal spheres jam at 64 %, and mixed ones a little later. */
#define HOPELESS_SHARE 0.68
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

static bool balls_touch(const struct syrisc_ball *ball, const struct syrisc_ball *other, double gap)
{
    double square = 0, least = ball->radius + other->radius + gap;
    for (int axis = 0; axis < 3; axis++)
        square += (ball->centre[axis] - other->centre[axis]) * (ball->centre[axis] - other->centre[axis]);
    return square < least * least;
}

/* Follows the chains side by side and without branches, so that their cache misses overlap. */
static bool chains_touch(const struct grid *grid, const struct syrisc_balls *balls, int32_t *links,
                         size_t count, const struct syrisc_ball *ball)
{
    bool touches = false;
    while (count && !touches) {
        size_t left = 0;
        for (size_t i = 0; i < count; i++) {
            touches |= balls_touch(ball, &balls->items[links[i] - 1], balls->gap);
            links[left] = grid->next[links[i] - 1];
            left += links[left] != 0;
        }
        count = left;
    }
    return touches;
}

/* False where the ball would touch another. */
static bool grid_add(struct grid *grid, const struct syrisc_balls *balls, size_t index)
{
    const struct syrisc_ball *ball = &balls->items[index];
    const long *cells = grid->cells;
    long at[3], low[3], high[3];
    double reach = (ball->radius + balls->items[0].radius + balls->gap) * (1 + 1e-9);
    for (int axis = 0; axis < 3; axis++) {
        double cell = (ball->centre[axis] / balls->size[axis] + 0.5) * (double)cells[axis];
        double span = reach / balls->size[axis] * (double)cells[axis];
        at[axis] = SYRISC_MIN((long)cell, cells[axis] - 1);
        low[axis] = at[axis] - ((at[axis] > 0) & (cell - span < (double)at[axis]));
        high[axis] = at[axis] + ((at[axis] + 1 < cells[axis]) & (cell + span >= (double)at[axis] + 1));
    }
    long own = (at[2] * cells[1] + at[1]) * cells[0] + at[0];
    int32_t links[27] = {grid->first[own]};
    if (chains_touch(grid, balls, links, links[0] != 0, ball))
        return false;
    size_t count = 0;
    for (long z = low[2]; z <= high[2]; z++)
        for (long y = low[1]; y <= high[1]; y++)
            for (long x = low[0]; x <= high[0]; x++) {
                links[count] = grid->first[(z * cells[1] + y) * cells[0] + x];
                count += links[count] != 0;
            }
    if (chains_touch(grid, balls, links, count, ball))
        return false;
    grid->next[index] = grid->first[own];
    grid->first[own] = (int32_t)index + 1;
    return true;
}

static double draw_signed(uint64_t *random)
{
    return 2 * syrisc_random_uniform(random) - 1;
}

bool syrisc_container_check(const struct syrisc_balls *self, const struct syrisc_section *section,
                            struct syrisc_error *err)
{
    if (self->overlap && self->gap > 0)
        return syrisc_section_refuse(section, "gap", err,
                                     "those that may overlap keep no gap; remove it, or overlap");
    if (self->container == SYRISC_IN_CAPILLARY && fabs(self->size[0] / self->size[2] - 1) > 1e-9)
        return syrisc_section_refuse(
            section, "size", err,
            "a capillary's size is diameter, height, diameter, so x and z must be equal");
    return true;
}

double syrisc_container_volume(const struct syrisc_balls *self)
{
    return self->size[0] * self->size[1] * self->size[2] *
           (self->container == SYRISC_IN_CAPILLARY ? M_PI / 4 : 1);
}

void syrisc_container_draw(const struct syrisc_balls *self, const double rooms[3], double point[3],
                           uint64_t *random)
{
    do {
        for (int axis = 0; axis < 3; axis++)
            point[axis] = draw_signed(random);
    } while (self->container == SYRISC_IN_CAPILLARY && point[0] * point[0] + point[2] * point[2] > 1);
    for (int axis = 0; axis < 3; axis++)
        point[axis] *= rooms[axis];
}

static void draw_centre(const struct syrisc_balls *self, struct syrisc_ball *ball, uint64_t *random)
{
    const double *size = self->size, radius = ball->radius;
    syrisc_container_draw(self, (double[]){size[0] / 2 - radius, size[1] / 2 - radius, size[2] / 2 - radius},
                          ball->centre, random);
}

/* Gives the balls their radii, the largest first. Even draws fall nearly into order by their leading digits.
 */
static bool draw_radii(struct syrisc_balls *self, uint64_t *random, struct syrisc_error *err)
{
    size_t count = self->item_count;
    uint32_t *starts = syrisc_calloc(count + 1, sizeof *starts, err);
    if (!starts)
        return false;
    uint64_t ahead = *random;
    for (size_t i = 0; i < count; i++)
        starts[count - (size_t)(syrisc_random_uniform(&ahead) * (double)count)]++;
    for (size_t i = 0; i < count; i++)
        starts[i + 1] += starts[i];
    for (size_t i = 0; i < count; i++) {
        double draw = syrisc_random_uniform(random);
        self->items[starts[count - 1 - (size_t)(draw * (double)count)]++].radius =
            self->radius + self->radius_spread * (2 * draw - 1);
    }
    free(starts);
    for (size_t i = 1; i < count; i++) {
        double radius = self->items[i].radius;
        size_t at = i;
        for (; at && self->items[at - 1].radius < radius; at--)
            self->items[at].radius = self->items[at - 1].radius;
        self->items[at].radius = radius;
    }
    return true;
}

static bool pack(struct syrisc_balls *self, const struct syrisc_section *section, uint64_t *random,
                 struct syrisc_error *err)
{
    double share = 0;
    for (size_t i = 0; i < self->item_count; i++)
        share += 4 * M_PI / 3 * pow(self->items[i].radius, 3) / syrisc_container_volume(self);
    if (share > HOPELESS_SHARE)
        return syrisc_packing_refuse(section, share, err);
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
    if (!ok || placed == self->item_count)
        return ok;
    for (; placed < self->item_count; placed++)
        draw_centre(self, &self->items[placed], random);
    struct syrisc_packing packing = {
        .kind = SYRISC_SPHERES, .keys = self, .balls = self->items, .count = self->item_count};
    bool jams = false;
    return syrisc_packing_relax(&packing, random, &jams, err) &&
           (!jams || syrisc_packing_refuse(section, share, err));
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
    if (!syrisc_container_check(self, section, err) ||
        !(self->items = syrisc_calloc((size_t)self->count, sizeof *self->items, err)))
        return false;
    self->item_count = (size_t)self->count;
    uint64_t random = syrisc_hash(0, &(int64_t){self->seed}, sizeof(int64_t));
    if (!draw_radii(self, &random, err))
        return false;
    for (size_t i = 0; i < self->item_count; i++)
        self->items[i].density = 1 + self->density_spread * draw_signed(&random);
    if (!rules->blend && !self->overlap)
        return pack(self, section, &random, err);
    for (size_t i = 0; i < self->item_count; i++)
        draw_centre(self, &self->items[i], &random);
    return true;
}
