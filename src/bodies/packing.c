/* Each overlap is a spring, and the whole runs downhill by the FIRE method. All are taken a little larger
 * than they are, so that the true overlaps end after few steps. Where that jams, as between close walls, the
 * packing is shaken and cooled ever more slowly. */
#include "bodies/packing.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/vector.h"

#include <string.h>

/* In units of the mean of the least semi-axes. */
static const double MARGIN = 0.006, SKIN = 0.6, LONGEST_MOVE = 0.3, FIRST_SHAKE = 0.1, ROUNDING = 1e-9;
static const double LONGEST_STEP = 0.5, SHAKING_STEP = 0.35;
/* The energy must fall by a tenth in so many steps. */
enum { PATIENCE = 150, FIRST_COOLING = 500, LAST_COOLING = 32000 };
/* Shaking ends after so many contacts have been worked out, which takes some seconds. */
static const double SHAKING_WORK = 6e8;

struct relaxation {
    struct syrisc_packing *packing;
    size_t ways; /* in which one can move: 3, or 6 if it turns. A turn counts by the path of its far end. */
    double unit, moved;
    double *velocities, *forces, *shifts; /* the last since the pairs were listed */
    double *lengths;                      /* from each one's centre to its farthest point */
    uint32_t (*pairs)[2];
    size_t pair_count, pair_capacity;
    double energy, deepest; /* of the true overlaps */
};

/* Cells that are wide enough for only neighbours to matter, and the things in order of their cells. */
struct grid {
    long cells[3];
    uint32_t *starts, *order;
};

static long cell_of(const struct grid *grid, const struct syrisc_packing *packing, size_t index, long at[3])
{
    for (int axis = 0; axis < 3; axis++) {
        double cell = (packing->balls[index].centre[axis] / packing->keys->size[axis] + 0.5) *
                      (double)grid->cells[axis];
        at[axis] = SYRISC_MIN(SYRISC_MAX((long)cell, 0), grid->cells[axis] - 1);
    }
    return (at[2] * grid->cells[1] + at[1]) * grid->cells[0] + at[0];
}

static bool grid_fill(struct grid *grid, const struct syrisc_packing *packing, double spacing,
                      struct syrisc_error *err)
{
    double widths[3] = {0}, cells[3], arm[3];
    for (size_t i = 0; i < packing->count; i++)
        for (int axis = 0; axis < 3; axis++) {
            double reach = syrisc_packing_reach(packing, i, (double[]){axis == 0, axis == 1, axis == 2}, arm);
            /* Fibres meet as if their ends were round. */
            reach += packing->kind == SYRISC_FIBRES
                         ? sqrt(syrisc_dot(packing->forms[i].axes[0], packing->forms[i].axes[0]))
                         : 0;
            widths[axis] = SYRISC_MAX(widths[axis], 2 * reach + spacing);
        }
    do {
        for (int axis = 0; axis < 3; axis++) {
            cells[axis] = fmax(floor(packing->keys->size[axis] / widths[axis]), 1);
            widths[axis] *= 1.1;
        }
    } while (cells[0] * cells[1] * cells[2] > 2.0 * (double)packing->count);
    size_t all = (size_t)(cells[0] * cells[1] * cells[2]);
    *grid = (struct grid){.cells = {(long)cells[0], (long)cells[1], (long)cells[2]}};
    if (!(grid->starts = syrisc_calloc(all + 1, sizeof *grid->starts, err)) ||
        !(grid->order = syrisc_calloc(packing->count, sizeof *grid->order, err)))
        return false;
    long at[3];
    for (size_t i = 0; i < packing->count; i++)
        grid->starts[cell_of(grid, packing, i, at)]++;
    for (size_t cell = 0; cell < all; cell++)
        grid->starts[cell + 1] += grid->starts[cell];
    for (size_t i = packing->count; i-- > 0;)
        grid->order[--grid->starts[cell_of(grid, packing, i, at)]] = (uint32_t)i;
    return true;
}

static void grid_clear(struct grid *grid)
{
    free(grid->starts);
    free(grid->order);
}

/* Neighbours then lie together in memory. */
static bool sort_by_cell(struct syrisc_packing *packing, struct syrisc_error *err)
{
    struct grid grid = {0};
    bool ok = grid_fill(&grid, packing, 0, err) &&
              syrisc_reorder(packing->balls, sizeof *packing->balls, grid.order, packing->count, err) &&
              (!packing->forms ||
               syrisc_reorder(packing->forms, sizeof *packing->forms, grid.order, packing->count, err));
    grid_clear(&grid);
    return ok;
}

static bool may_touch(const struct relaxation *self, size_t a, size_t b, double spacing)
{
    const double *from = self->packing->balls[a].centre, *to = self->packing->balls[b].centre;
    double offset[3] = {to[0] - from[0], to[1] - from[1], to[2] - from[2]},
           reach = self->lengths[a] + self->lengths[b] + spacing;
    return syrisc_dot(offset, offset) < reach * reach;
}

static bool pair_with_row(struct relaxation *self, uint32_t a, const uint32_t *others, const uint32_t *end,
                          double spacing, struct syrisc_error *err)
{
    for (; others < end; others++) {
        if (*others <= a || !may_touch(self, a, *others, spacing) ||
            (self->packing->forms &&
             syrisc_packing_contact(self->packing, a, *others, spacing).depth < -spacing))
            continue;
        if (self->pair_count == self->pair_capacity &&
            !syrisc_reserve(&self->pairs, &self->pair_capacity, self->pair_count + 1, sizeof *self->pairs,
                            err))
            return false;
        self->pairs[self->pair_count][0] = a;
        self->pairs[self->pair_count++][1] = *others;
    }
    return true;
}

static bool list_pairs(struct relaxation *self, struct syrisc_error *err)
{
    const struct syrisc_packing *packing = self->packing;
    self->pair_count = 0;
    self->moved = 0;
    memset(self->shifts, 0, packing->count * self->ways * sizeof *self->shifts);
    if (packing->overlaps)
        return true;
    double spacing = packing->keys->gap + SKIN * self->unit;
    struct grid grid = {0};
    bool ok = grid_fill(&grid, packing, spacing, err);
    const long *cells = grid.cells;
    for (uint32_t a = 0; ok && a < packing->count; a++) {
        long at[3];
        cell_of(&grid, packing, a, at);
        for (long z = SYRISC_MAX(at[2] - 1, 0); z < SYRISC_MIN(at[2] + 2, cells[2]); z++)
            for (long y = SYRISC_MAX(at[1] - 1, 0); ok && y < SYRISC_MIN(at[1] + 2, cells[1]); y++) {
                const uint32_t *row = grid.starts + (z * cells[1] + y) * cells[0];
                ok = pair_with_row(self, a, grid.order + row[SYRISC_MAX(at[0] - 1, 0)],
                                   grid.order + row[SYRISC_MIN(at[0] + 2, cells[0])], spacing, err);
            }
    }
    grid_clear(&grid);
    return ok;
}

static void push(struct relaxation *self, size_t index, const double arm[3], const double normal[3],
                 double force)
{
    double *forces = self->forces + index * self->ways, torque[3];
    for (int axis = 0; axis < 3; axis++)
        forces[axis] += force * normal[axis];
    if (self->ways == 3)
        return;
    syrisc_cross(arm, normal, torque);
    for (int axis = 0; axis < 3; axis++)
        forces[3 + axis] += force * torque[axis] / self->lengths[index];
}

/* Returns the spring's force. */
static double strain(struct relaxation *self, double depth, double margin)
{
    double force = SYRISC_MAX(depth + margin, 0);
    self->deepest = SYRISC_MAX(self->deepest, depth);
    self->energy += force * force;
    return force;
}

static void push_from_walls(struct relaxation *self, size_t index)
{
    const struct syrisc_balls *keys = self->packing->keys;
    const double *centre = self->packing->balls[index].centre;
    double margin = MARGIN * self->unit, near = self->lengths[index] + margin, arm[3];
    bool is_round = keys->container == SYRISC_IN_CAPILLARY;
    for (int axis = is_round; axis < 3 - is_round; axis++) {
        if (fabs(centre[axis]) + near < keys->size[axis] / 2)
            continue;
        for (int side = -1; side <= 1; side += 2) {
            double normal[3] = {0};
            normal[axis] = side;
            double room = keys->size[axis] / 2 - syrisc_packing_reach(self->packing, index, normal, arm);
            /* One that just fits between two walls leaves no margin. */
            double own_margin = self->packing->turns ? margin : SYRISC_MIN(margin, room);
            push(self, index, arm, normal, -strain(self, side * centre[axis] - room, own_margin));
        }
    }
    if (is_round && sqrt(centre[0] * centre[0] + centre[2] * centre[2]) + near > keys->size[0] / 2) {
        struct syrisc_contact wall = syrisc_packing_round_wall(self->packing, index);
        push(self, index, wall.arms[0], wall.normal, -strain(self, wall.depth, margin));
    }
}

static bool find_forces(struct relaxation *self, struct syrisc_error *err)
{
    const struct syrisc_packing *packing = self->packing;
    if (self->moved > SKIN * self->unit && !list_pairs(self, err))
        return false;
    memset(self->forces, 0, packing->count * self->ways * sizeof *self->forces);
    self->energy = 0;
    self->deepest = -INFINITY;
    double gap = packing->keys->gap, margin = MARGIN * self->unit;
    for (size_t i = 0; i < self->pair_count; i++) {
        size_t a = self->pairs[i][0], b = self->pairs[i][1];
        if (!may_touch(self, a, b, gap + margin))
            continue;
        struct syrisc_contact contact = syrisc_packing_contact(packing, a, b, gap + margin);
        double force = strain(self, contact.depth + gap, margin);
        push(self, a, contact.arms[0], contact.normal, -force);
        push(self, b, contact.arms[1], contact.normal, force);
    }
    for (size_t i = 0; i < packing->count; i++)
        push_from_walls(self, i);
    return true;
}

/* By Cayley's formula, which keeps lengths and angles. */
static void turn_form(struct syrisc_axes *form, const double path[3], double length)
{
    double half[3] = {path[0] / length / 2, path[1] / length / 2, path[2] / length / 2};
    for (int i = 0; i < 3; i++) {
        double once[3], twice[3];
        syrisc_cross(half, form->axes[i], once);
        syrisc_cross(half, once, twice);
        for (int axis = 0; axis < 3; axis++)
            form->axes[i][axis] += 2 * (once[axis] + twice[axis]) / (1 + syrisc_dot(half, half));
    }
}

static void move(struct relaxation *self, double step)
{
    double longest = LONGEST_MOVE * self->unit, farthest = 0;
    for (size_t i = 0; i < self->packing->count; i++) {
        double path[6] = {0}, square = 0;
        for (size_t way = 0, at = i * self->ways; way < self->ways; way++, at++) {
            path[way] = SYRISC_MIN(SYRISC_MAX(step * self->velocities[at], -longest), longest);
            self->shifts[at] += path[way];
            square += self->shifts[at] * self->shifts[at];
        }
        farthest = SYRISC_MAX(farthest, square);
        for (int axis = 0; axis < 3; axis++)
            self->packing->balls[i].centre[axis] += path[axis];
        if (self->ways > 3)
            turn_form(&self->packing->forms[i], path + 3, self->lengths[i]);
    }
    self->moved = sqrt(farthest);
}

/* Speeds up and steers along the forces while they do work, and stops dead when they do not. */
static void accelerate(struct relaxation *self, double *step, double *steering)
{
    size_t count = self->packing->count * self->ways;
    double power = 0, speed = 0, force = 0;
    for (size_t i = 0; i < count; i++) {
        power += self->forces[i] * self->velocities[i];
        speed += self->velocities[i] * self->velocities[i];
        force += self->forces[i] * self->forces[i];
    }
    *step = power < 0 ? fmax(*step / 2, LONGEST_STEP / 32) : fmin(*step * 1.1, LONGEST_STEP);
    *steering = power < 0 ? 0.15 : *steering * 0.99;
    double kept = power < 0 ? 0 : 1 - *steering, steered = power > 0 ? *steering * sqrt(speed / force) : 0;
    for (size_t i = 0; i < count; i++)
        self->velocities[i] = kept * self->velocities[i] + (steered + *step) * self->forces[i];
}

static bool settle(struct relaxation *self, bool *jams, struct syrisc_error *err)
{
    memset(self->velocities, 0, self->packing->count * self->ways * sizeof *self->velocities);
    double step = LONGEST_STEP / 2, steering = 0.15, best = INFINITY;
    for (int idle = 0; idle < PATIENCE; idle++) {
        if (!find_forces(self, err))
            return false;
        if (self->deepest <= ROUNDING * self->unit && self->moved == 0) {
            *jams = false;
            return true;
        }
        if (self->energy < 0.9 * best) {
            best = self->energy;
            idle = 0;
        }
        /* Only a fresh list of pairs shows that nothing overlaps. */
        if (self->deepest <= ROUNDING * self->unit) {
            self->moved = INFINITY;
            continue;
        }
        accelerate(self, &step, &steering);
        move(self, step);
    }
    *jams = true;
    return true;
}

static bool shake(struct relaxation *self, int steps, uint64_t *random, struct syrisc_error *err)
{
    const double kept = 0.97, kick = sqrt(3 * (1 - kept * kept)) * FIRST_SHAKE * self->unit;
    for (int step = 0; step < steps; step++) {
        if (!find_forces(self, err))
            return false;
        double strength = kick * (double)(steps - step) / steps;
        for (size_t i = 0; i < self->packing->count * self->ways; i++)
            self->velocities[i] = kept * self->velocities[i] + SHAKING_STEP * self->forces[i] +
                                  strength * (2 * syrisc_random_uniform(random) - 1);
        move(self, SHAKING_STEP);
    }
    return true;
}

static void measure(struct relaxation *self)
{
    const struct syrisc_packing *packing = self->packing;
    for (size_t i = 0; i < packing->count; i++) {
        double halves[3];
        for (int axis = 0; axis < 3; axis++)
            halves[axis] = packing->forms
                               ? sqrt(syrisc_dot(packing->forms[i].axes[axis], packing->forms[i].axes[axis]))
                               : packing->balls[i].radius;
        self->lengths[i] = packing->kind == SYRISC_FIBRES ? halves[0] + halves[1]
                                                          : fmax(fmax(halves[0], halves[1]), halves[2]);
        self->unit += fmin(fmin(halves[0], halves[1]), halves[2]) / (double)packing->count;
    }
}

/* True where they would fill more than any packing can, each with half the gap about it. */
static bool is_hopeless(const struct relaxation *self)
{
    const struct syrisc_packing *packing = self->packing;
    const struct syrisc_balls *keys = packing->keys;
    double volume = 0, room = syrisc_container_volume(keys);
    for (size_t i = 0; i < packing->count; i++)
        volume += 4 * M_PI / 3 * pow(packing->balls[i].radius + keys->gap / 2, 3);
    for (int axis = 0; axis < 3; axis++)
        room *= 1 + keys->gap / keys->size[axis];
    return !packing->overlaps && volume > 0.8 * room;
}

bool syrisc_packing_relax(struct syrisc_packing *packing, uint64_t *random, bool *jams,
                          struct syrisc_error *err)
{
    struct relaxation self = {.packing = packing, .ways = packing->turns ? 6 : 3, .moved = INFINITY};
    size_t count = packing->count * self.ways;
    bool ok = sort_by_cell(packing, err) && (self.velocities = syrisc_calloc(count, sizeof(double), err)) &&
              (self.forces = syrisc_calloc(count, sizeof(double), err)) &&
              (self.shifts = syrisc_calloc(count, sizeof(double), err)) &&
              (self.lengths = syrisc_calloc(packing->count, sizeof(double), err));
    if (ok)
        measure(&self);
    *jams = ok && is_hopeless(&self);
    bool tries = ok && !*jams;
    ok = ok && (!tries || settle(&self, jams, err));
    double work = (double)(self.pair_count + 4 * packing->count) * (packing->forms ? 10 : 1);
    for (int steps = FIRST_COOLING;
         ok && tries && *jams && steps <= LAST_COOLING && steps * work < SHAKING_WORK; steps *= 4)
        ok = shake(&self, steps, random, err) && settle(&self, jams, err);
    free(self.velocities);
    free(self.forces);
    free(self.shifts);
    free(self.lengths);
    free(self.pairs);
    return ok;
}

bool syrisc_packing_refuse(const struct syrisc_section *section, double share, struct syrisc_error *err)
{
    return syrisc_section_refuse(
        section, "count", err,
        "they would fill %.0f %% of the container, and found no room: a random packing reaches about 60 %%, "
        "and less with gaps, close walls or long shapes; lower count, enlarge size, or set overlap = on",
        100 * share);
}
