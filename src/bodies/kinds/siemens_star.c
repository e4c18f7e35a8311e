#include "bodies/sheet.h"
#include "bodies/type.h"

struct star {
    double radius, inner_radius, thickness;
    long spokes;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct star, radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The radius at which the spokes end."},
    {SYRISC_KEY(struct star, inner_radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .absent = "a tenth of the radius",
     .help = "The radius at which the spokes begin."},
    {SYRISC_KEY(struct star, thickness, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The height of the spokes along z."},
    {SYRISC_KEY(struct star, spokes, SYRISC_WHOLE), .sign = SYRISC_POSITIVE,
     .most = SYRISC_MAX_PIXELS_PER_AXIS, .fallback = "36",
     .help = "The number of spokes, each as wide as a gap. One begins on the x axis and widens towards +y."},
    {0},
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    struct star *self = body->shape;
    if (isnan(self->inner_radius))
        self->inner_radius = self->radius / 10;
    return syrisc_body_check_below(body, "inner_radius", self->inner_radius, "radius", self->radius, err);
}

static struct syrisc_bounds bounds(const void *shape)
{
    const struct star *self = shape;
    return syrisc_convex_box(2 * self->radius, 2 * self->radius, self->thickness).box;
}

static struct syrisc_detail detail(const void *shape, const struct syrisc_pose *pose)
{
    const struct star *self = shape;
    double width = M_PI * self->inner_radius / (double)self->spokes;
    return syrisc_sheet_detail((struct syrisc_sheet){self->thickness, {width, width}, true}, pose);
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    const struct star *self = shape;
    double numbers[] = {self->radius, self->inner_radius, self->thickness, (double)self->spokes};
    return syrisc_cast_run(cast, "bodies/siemens_star.cl", "project_siemens_star",
                           SYRISC_ARGUMENTS(SYRISC_COORDS(cast->queue, numbers)), err);
}

const struct syrisc_body_type syrisc_siemens_star_body = {
    .name = "siemens_star",
    .help = "A resolution test pattern of radial spokes.",
    .keys = keys,
    .size = sizeof(struct star),
    .load = load,
    .bounds = bounds,
    .detail = detail,
    .project = project,
};
