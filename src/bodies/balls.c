#include "bodies/balls.h"

#include "base/hash.h"
#include "base/memory.h"

const char *const syrisc_container_choices[] = {"box", "capillary", NULL};

/* Moves the `middle` balls that lie lowest along the axis to the front. */
static void partition(struct syrisc_ball *balls, long count, long middle, int axis)
{
    uint64_t random = (uint64_t)count;
    for (long low = 0, high = count - 1; low < high;) {
        double pivot =
            balls[low + (long)(syrisc_random_next(&random) % (uint64_t)(high - low + 1))].centre[axis];
        long left = low, right = high;
        while (left <= right) {
            while (balls[left].centre[axis] < pivot)
                left++;
            while (balls[right].centre[axis] > pivot)
                right--;
            if (left <= right) {
                struct syrisc_ball swapped = balls[left];
                balls[left++] = balls[right];
                balls[right--] = swapped;
            }
        }
        low = right < middle ? left : low;
        high = middle < left ? right : high;
    }
}

static struct syrisc_bounds enclose(const struct syrisc_ball *balls, size_t count, double reach)
{
    struct syrisc_bounds box = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < 3; axis++) {
            box.low[axis] = SYRISC_MIN(box.low[axis], balls[i].centre[axis] - reach * balls[i].radius);
            box.high[axis] = SYRISC_MAX(box.high[axis], balls[i].centre[axis] + reach * balls[i].radius);
        }
    return box;
}

static bool build_tree(struct syrisc_balls *self, const struct syrisc_balls_rules *rules,
                       struct syrisc_error *err)
{
    size_t count = self->item_count;
    while (rules->leaf_size << self->depth < count)
        self->depth++;
    if (!(self->nodes = syrisc_calloc((size_t)2 << self->depth, sizeof *self->nodes, err)))
        return false;
    for (int level = 0; level <= self->depth; level++)
        for (size_t i = 0; i < (size_t)1 << level; i++) {
            size_t start = i * count >> level, end = (i + 1) * count >> level;
            struct syrisc_bounds *box = &self->nodes[((size_t)1 << level) + i];
            *box = enclose(self->items + start, end - start, rules->reach);
            int longest = 0;
            for (int axis = 1; axis < 3; axis++)
                if (box->high[axis] - box->low[axis] > box->high[longest] - box->low[longest])
                    longest = axis;
            size_t middle = (2 * i + 1) * count >> (level + 1);
            if (level < self->depth)
                partition(self->items + start, (long)(end - start), (long)(middle - start), longest);
        }
    return true;
}

static bool check_keys(const struct syrisc_balls *self, const struct syrisc_section *section,
                       struct syrisc_error *err)
{
    static const char *const of_random[] = {"count",          "radius", "size",      "radius_spread",
                                            "density_spread", "gap",    "container", "seed"};
    enum { NEEDED = 3 };
    for (size_t i = 0; i < SYRISC_COUNT_OF(of_random); i++) {
        bool given = syrisc_section_find(section, of_random[i]);
        if (self->file && given)
            return syrisc_section_refuse(section, of_random[i], err,
                                         "this key is for random balls; remove it, or remove file");
        if (!self->file && !given && i < NEEDED)
            return syrisc_section_refuse(section, NULL, err,
                                         "needs either a file, or count, radius and size; %s is missing",
                                         of_random[i]);
    }
    if (!self->file && (!isnan(self->unit) || self->raw_type != SYRISC_NOT_RAW))
        return syrisc_section_refuse(section, isnan(self->unit) ? "raw_type" : "unit", err,
                                     "this key is for a file; remove it");
    return true;
}

bool syrisc_balls_load(struct syrisc_body *body, const struct syrisc_balls_rules *rules,
                       const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct syrisc_balls *self = body->shape;
    if (!check_keys(self, body->section, err))
        return false;
    if (self->file ? !syrisc_balls_read(self, body->section, rules, loader, err)
                   : !syrisc_body_check_below(body, "radius_spread", self->radius_spread, "radius",
                                              self->radius, err) ||
                         !syrisc_balls_scatter(self, body->section, rules, err))
        return false;
    self->least_radius = INFINITY;
    for (size_t i = 0; i < self->item_count; i++) {
        const struct syrisc_ball *ball = &self->items[i];
        self->least_radius = fmin(self->least_radius, ball->radius);
        self->greatest_radius = fmax(self->greatest_radius, ball->radius);
        self->mean_radius += ball->radius / (double)self->item_count;
        self->greatest_density = fmax(self->greatest_density, ball->density);
    }
    return build_tree(self, rules, err);
}

void syrisc_balls_release(void *shape)
{
    struct syrisc_balls *self = shape;
    free(self->items);
    free(self->nodes);
}

struct syrisc_bounds syrisc_balls_bounds(const void *shape)
{
    const struct syrisc_balls *self = shape;
    return self->nodes[1];
}

struct syrisc_detail syrisc_balls_detail(const void *shape, const struct syrisc_pose *pose)
{
    (void)pose;
    const struct syrisc_balls *self = shape;
    /* A denser ball refracts like a larger one: the thickness near its rim grows as density * sqrt(radius).
     */
    return (struct syrisc_detail){.finest = {2 * self->least_radius, 2 * self->least_radius},
                                  .radius = self->greatest_radius * pow(self->greatest_density, 2)};
}
