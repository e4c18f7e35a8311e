#include "bodies/balls.h"

#include "base/memory.h"

const char *const syrisc_container_choices[] = {"box", "capillary", NULL};

struct reaching {
    const struct syrisc_ball *balls;
    double reach;
};

static struct syrisc_bounds ball_bounds(const void *data, size_t index)
{
    const struct reaching *self = data;
    const double *centre = self->balls[index].centre, reach = self->reach * self->balls[index].radius;
    return (struct syrisc_bounds){{centre[0] - reach, centre[1] - reach, centre[2] - reach},
                                  {centre[0] + reach, centre[1] + reach, centre[2] + reach}};
}

static bool build_tree(struct syrisc_balls *self, double reach, struct syrisc_error *err)
{
    size_t count = self->item_count;
    struct reaching balls = {self->items, reach};
    for (size_t i = 0; i < count; i++)
        self->items[i].number = (double)i;
    uint32_t *order = syrisc_tree_order(count, ball_bounds, &balls, err);
    bool ok = order && syrisc_reorder(self->items, sizeof *self->items, order, count, err) &&
              syrisc_tree_build(&self->tree, count, ball_bounds, &balls, err);
    free(order);
    return ok;
}

static bool check_keys(const struct syrisc_balls *self, const struct syrisc_section *section,
                       struct syrisc_error *err)
{
    static const char *const of_random[] = {"count", "radius",    "size", "radius_spread", "density_spread",
                                            "gap",   "container", "seed", "overlap"};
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
        self->greatest_density = fmax(self->greatest_density, ball->density);
        self->cross_section += M_PI * pow(ball->radius * ball->density, 2);
    }
    return build_tree(self, rules->reach, err);
}

void syrisc_balls_release(void *shape)
{
    struct syrisc_balls *self = shape;
    free(self->items);
    free(self->tree.nodes);
}

struct syrisc_parts syrisc_balls_parts(const void *shape)
{
    const struct syrisc_balls *self = shape;
    return (struct syrisc_parts){.kind = SYRISC_SPHERES,
                                 .tree = &self->tree,
                                 .numbers = (const double *)self->items,
                                 .number_count = self->item_count * sizeof *self->items / sizeof(double),
                                 .solid_count = self->item_count,
                                 .least_size = self->least_radius,
                                 .most_size = self->greatest_radius,
                                 .is_disjoint = !self->file && !self->overlap};
}

struct syrisc_detail syrisc_balls_detail(const void *shape, const struct syrisc_pose *pose)
{
    const struct syrisc_balls *self = shape;
    /* A denser ball refracts like a larger one: the thickness near its rim grows as density * sqrt(radius).
     */
    return (struct syrisc_detail){.finest = {2 * self->least_radius, 2 * self->least_radius},
                                  .radius = self->greatest_radius * pow(self->greatest_density, 2),
                                  .layers = self->cross_section /
                                            syrisc_bounds_shadow(&self->tree.bounds, pose->rotation[2])};
}
