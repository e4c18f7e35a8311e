#include "base/hash.h"
#include "bodies/balls.h"

enum { REACH = 2, VOLUME_SAMPLES = 4096 };

static const struct syrisc_key keys[] = {SYRISC_BALLS_KEYS, {0}};

/* The balls at a point. */
struct probe {
    const struct syrisc_ball *balls;
    double point[3], field;
    int cores, influences;
};

static void probe_ball(void *data, size_t index)
{
    struct probe *probe = data;
    const struct syrisc_ball *ball = &probe->balls[index];
    double square = 0;
    for (int axis = 0; axis < 3; axis++)
        square += pow((probe->point[axis] - ball->centre[axis]) / ball->radius, 2);
    probe->cores += square < 1;
    probe->influences += square < REACH * REACH;
    probe->field += pow(fmax(REACH * REACH - square, 0) / 3, 2);
}

/* At a random point between two distances from a ball's centre, in its radii. */
static struct probe probe_about(const struct syrisc_balls *self, const struct syrisc_ball *ball, double inner,
                                double outer, uint64_t *random)
{
    struct probe probe = {.balls = self->items};
    struct syrisc_bounds at;
    for (double square = -1; square < inner * inner || square >= outer * outer;) {
        square = 0;
        for (int axis = 0; axis < 3; axis++) {
            double offset = outer * (2 * syrisc_random_uniform(random) - 1);
            square += offset * offset;
            at.low[axis] = at.high[axis] = probe.point[axis] = ball->centre[axis] + offset * ball->radius;
        }
    }
    syrisc_tree_visit(&self->tree, &at, NULL, probe_ball, &probe);
    return probe;
}

/* The balls' union and what blending adds to it are sampled apart, so balls that do not meet come out exact.
 * Each ball gets samples in proportion to its volume. */
static double estimate_size(const struct syrisc_balls *self)
{
    double cubes = 0, passed = 0, share = 0;
    for (size_t i = 0; i < self->item_count; i++)
        cubes += pow(self->items[i].radius, 3);
    uint64_t random = 1;
    for (size_t sample = 0, next = 0; sample < VOLUME_SAMPLES; sample++) {
        while (next < self->item_count && passed < cubes * ((double)sample + 0.5) / VOLUME_SAMPLES)
            passed += pow(self->items[next++].radius, 3);
        struct probe core = probe_about(self, &self->items[next - 1], 0, 1, &random);
        struct probe halo = probe_about(self, &self->items[next - 1], 1, REACH, &random);
        share += 1 / fmax(core.cores, 1);
        if (!halo.cores && halo.field >= 1)
            share += (pow(REACH, 3) - 1) / halo.influences;
    }
    return cbrt(cubes * share / VOLUME_SAMPLES);
}

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    static const struct syrisc_balls_rules rules = {
        .limit = SYRISC_MAX_METABALLS, .reach = REACH, .blend = true};
    struct syrisc_balls *self = body->shape;
    if (!syrisc_balls_load(body, &rules, loader, err))
        return false;
    self->blend_size = estimate_size(self);
    return true;
}

static struct syrisc_parts parts(const void *shape)
{
    struct syrisc_parts one = syrisc_balls_parts(shape);
    one.kind = SYRISC_METABALLS;
    one.solid_count = 1;
    one.least_size = one.most_size = ((const struct syrisc_balls *)shape)->blend_size;
    one.is_disjoint = true;
    return one;
}

const struct syrisc_body_type syrisc_metaballs_body = {
    .name = "metaballs",
    .help = "Balls that blend into one smooth body where they come near each other, from a list or as a "
            "random cloud.",
    .keys = keys,
    .size = sizeof(struct syrisc_balls),
    .load = load,
    .release = syrisc_balls_release,
    .parts = parts,
    .detail = syrisc_balls_detail,
};
