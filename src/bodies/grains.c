#include "bodies/grains.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/vector.h"

enum { MOST_TURNS = 1000, MOST_SEGMENTS = 16, RADII_PER_SEGMENT = 8 };

static double draw_signed(uint64_t *random)
{
    return 2 * syrisc_random_uniform(random) - 1;
}

/* Its y axis lies anywhere within the tilt, and it is turned anyhow about that. */
static void draw_form(const double halves[3], double tilt, struct syrisc_axes *form, uint64_t *random)
{
    static const double none[3] = {0};
    double lean = acos(1 - syrisc_random_uniform(random) * (1 - cos(tilt)));
    struct syrisc_pose spin = syrisc_pose_make(none, (double[]){0, M_PI * draw_signed(random), 0});
    struct syrisc_pose aim = syrisc_pose_make(none, (double[]){lean, M_PI * draw_signed(random), 0});
    struct syrisc_pose turn = syrisc_pose_compose(&aim, &spin);
    for (int i = 0; i < 3; i++)
        for (int axis = 0; axis < 3; axis++)
            form->axes[i][axis] = halves[i] * turn.rotation[axis][i];
}

/* Turns one until it fits the container, and puts it anywhere there. False where it never does. */
static bool place(struct syrisc_packing *packing, size_t index, const double halves[3], double tilt,
                  uint64_t *random)
{
    const struct syrisc_balls *keys = packing->keys;
    double rooms[3], arm[3];
    for (int turns = 0; turns < MOST_TURNS; turns++) {
        draw_form(halves, tilt, &packing->forms[index], random);
        bool fits =
            keys->container != SYRISC_IN_CAPILLARY || syrisc_packing_round_wall(packing, index).depth < 0;
        for (int axis = 0; axis < 3; axis++) {
            rooms[axis] =
                keys->size[axis] / 2 -
                syrisc_packing_reach(packing, index, (double[]){axis == 0, axis == 1, axis == 2}, arm);
            fits &= rooms[axis] > -1e-14 * keys->size[axis];
        }
        if (fits) {
            syrisc_container_draw(keys, rooms, packing->balls[index].centre, random);
            return true;
        }
    }
    return false;
}

static bool scatter(struct syrisc_grains *self, struct syrisc_packing *packing,
                    const struct syrisc_section *section, struct syrisc_error *err)
{
    struct syrisc_balls *keys = &self->balls;
    uint64_t random = syrisc_hash(0, &(int64_t){keys->seed}, sizeof(int64_t));
    bool is_fibre = self->kind == SYRISC_FIBRES;
    double volume = 0;
    self->least_width = keys->least_radius = INFINITY;
    for (size_t i = 0; i < packing->count; i++) {
        double spread = draw_signed(&random), halves[3];
        for (int axis = 0; axis < 3; axis++)
            halves[axis] = !is_fibre   ? self->radii[axis] * (1 + self->size_spread * spread)
                           : axis == 1 ? self->length / 2
                                       : keys->radius + keys->radius_spread * spread;
        double cube = halves[0] * halves[1] * halves[2] * (is_fibre ? 1.5 : 1);
        struct syrisc_ball *ball = &packing->balls[i];
        *ball = (struct syrisc_ball){.radius = cbrt(cube),
                                     .density = 1 + keys->density_spread * draw_signed(&random),
                                     .number = (double)i};
        if (!place(packing, i, halves, self->tilt, &random))
            return syrisc_section_refuse(
                section, "size", err,
                "the container is too small for one of the %s, however it is turned within the tilt",
                section->type);
        double least = fmin(fmin(halves[0], halves[1]), halves[2]);
        volume += 4 * M_PI / 3 * cube;
        self->least_width = fmin(self->least_width, 2 * least);
        /* Few are seen end on, so that of a common view serves. */
        double curve =
            is_fibre ? halves[0] * (1 + pow(sin(self->tilt), 2)) : ball->radius * ball->radius / least;
        self->greatest_curve = fmax(self->greatest_curve, curve * ball->density * ball->density);
        keys->least_radius = fmin(keys->least_radius, ball->radius);
        keys->greatest_radius = fmax(keys->greatest_radius, ball->radius);
        keys->cross_section += M_PI * pow(ball->radius * ball->density, 2);
    }
    bool jams = false;
    return syrisc_packing_relax(packing, &random, &jams, err) &&
           (!jams || syrisc_packing_refuse(section, volume / syrisc_container_volume(keys), err));
}

static struct syrisc_bounds grain_bounds(const void *data, size_t index)
{
    const struct syrisc_grains *self = data;
    struct syrisc_grain *grain = &self->items[index];
    struct syrisc_packing one = {.kind = self->kind, .balls = &grain->ball, .forms = &grain->form};
    struct syrisc_bounds box;
    for (int axis = 0; axis < 3; axis++) {
        double arm[3],
            reach = syrisc_packing_reach(&one, 0, (double[]){axis == 0, axis == 1, axis == 2}, arm);
        box.low[axis] = grain->ball.centre[axis] - reach;
        box.high[axis] = grain->ball.centre[axis] + reach;
    }
    return box;
}

static bool build_tree(struct syrisc_grains *self, const struct syrisc_packing *packing,
                       struct syrisc_error *err)
{
    size_t segments =
        self->kind == SYRISC_FIBRES
            ? (size_t)fmin(ceil(self->length / self->balls.radius / RADII_PER_SEGMENT), MOST_SEGMENTS)
            : 1;
    self->item_count = packing->count * segments;
    if (!(self->items = syrisc_calloc(self->item_count, sizeof *self->items, err)))
        return false;
    for (size_t i = 0; i < self->item_count; i++) {
        struct syrisc_grain *grain = &self->items[i];
        *grain = (struct syrisc_grain){packing->balls[i / segments], packing->forms[i / segments]};
        for (int axis = 0; axis < 3; axis++) {
            grain->form.axes[1][axis] /= (double)segments;
            grain->ball.centre[axis] +=
                ((double)(2 * (i % segments) + 1) - (double)segments) * grain->form.axes[1][axis];
        }
    }
    uint32_t *order = syrisc_tree_order(self->item_count, grain_bounds, self, err);
    bool ok = order && syrisc_reorder(self->items, sizeof *self->items, order, self->item_count, err) &&
              syrisc_tree_build(&self->balls.tree, self->item_count, grain_bounds, self, err);
    free(order);
    return ok;
}

bool syrisc_grains_load(struct syrisc_body *body, enum syrisc_parts_kind kind, struct syrisc_error *err)
{
    struct syrisc_grains *self = body->shape;
    self->kind = kind;
    if (self->tilt > M_PI / 2 + 1e-9)
        return syrisc_section_refuse(body->section, "tilt", err, "90 deg already turns them every way");
    struct syrisc_packing packing = {.kind = kind,
                                     .keys = &self->balls,
                                     .count = (size_t)self->balls.count,
                                     .turns = self->tilt > M_PI / 2 - 1e-9,
                                     .overlaps = self->balls.overlap};
    bool ok = syrisc_container_check(&self->balls, body->section, err) &&
              (packing.balls = syrisc_calloc(packing.count, sizeof *packing.balls, err)) &&
              (packing.forms = syrisc_calloc(packing.count, sizeof *packing.forms, err)) &&
              scatter(self, &packing, body->section, err) && build_tree(self, &packing, err);
    free(packing.balls);
    free(packing.forms);
    return ok;
}

void syrisc_grains_release(void *shape)
{
    syrisc_balls_release(shape);
    free(((struct syrisc_grains *)shape)->items);
}

struct syrisc_parts syrisc_grains_parts(const void *shape)
{
    const struct syrisc_grains *self = shape;
    struct syrisc_parts parts = syrisc_balls_parts(&self->balls);
    parts.kind = self->kind;
    parts.numbers = (const double *)self->items;
    parts.number_count = self->item_count * sizeof *self->items / sizeof(double);
    parts.solid_count = (size_t)self->balls.count;
    return parts;
}

struct syrisc_detail syrisc_grains_detail(const void *shape, const struct syrisc_pose *pose)
{
    const struct syrisc_grains *self = shape;
    struct syrisc_detail detail = {
        .finest = {self->least_width, self->least_width},
        .radius = self->greatest_curve,
        .layers = syrisc_balls_detail(&self->balls, pose).layers,
        .end_depth = self->kind == SYRISC_FIBRES && self->tilt > 0 ? 2 * self->balls.radius : 0};
    /* Aligned fibres that are seen from the side end in a step, and along the beam they are one. */
    if (self->kind == SYRISC_FIBRES && self->tilt < 0.1)
        detail.step =
            fmin(self->length, 2 * self->balls.radius / hypot(pose->rotation[0][1], pose->rotation[1][1]));
    return detail;
}
