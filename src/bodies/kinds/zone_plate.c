#include "bodies/sheet.h"
#include "bodies/type.h"

enum centre { FILLED, OPEN };

struct zone_plate {
    double diameter, outer_zone, thickness;
    int centre, focus;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct zone_plate, diameter, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .help = "The diameter of the outermost zone."},
    {SYRISC_KEY(struct zone_plate, outer_zone, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE,
     .help = "The width of the outermost zone. The focal length is diameter x outer_zone / wavelength."},
    {SYRISC_KEY(struct zone_plate, thickness, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .help = "The height of the zones along z."},
    {SYRISC_KEY(struct zone_plate, centre, SYRISC_CHOICE),
     .choices = (const char *const[]){"filled", "open", NULL}, .fallback = "open",
     .help = "Whether the innermost zone holds material."},
    {SYRISC_KEY(struct zone_plate, focus, SYRISC_CHOICE), .choices = syrisc_focus_choices, .fallback = "both",
     .help = "The axes along which it focuses: both with rings, or one with straight zones."},
    {0},
};

static double zone_count(const struct zone_plate *self)
{
    return self->diameter / (4 * self->outer_zone);
}

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    double zones = zone_count(body->shape);
    if (zones < 2 - 1e-9 || zones > SYRISC_MAX_PIXELS_PER_AXIS)
        return syrisc_section_refuse(
            body->section, "outer_zone", err,
            "this makes diameter / (4 x outer_zone) = %.3g zones; there must be from 2 to %ld", zones,
            SYRISC_MAX_PIXELS_PER_AXIS);
    return true;
}

/* The length along an axis on which the zones depend, and infinity along the other. */
static double along(const struct zone_plate *self, int axis, double length)
{
    return syrisc_focus_acts_along(self->focus, axis) ? length : INFINITY;
}

static struct syrisc_bounds bounds(const void *shape)
{
    const struct zone_plate *self = shape;
    return syrisc_convex_box(along(self, 0, self->diameter), along(self, 1, self->diameter), self->thickness)
        .box;
}

static double pupil(const void *shape, int axis)
{
    return bounds(shape).high[axis];
}

static struct syrisc_detail detail(const void *shape, const struct syrisc_pose *pose)
{
    const struct zone_plate *self = shape;
    struct syrisc_sheet sheet = {
        self->thickness, {along(self, 0, self->outer_zone), along(self, 1, self->outer_zone)}, true};
    return syrisc_sheet_detail(sheet, pose);
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    const struct zone_plate *self = shape;
    double numbers[] = {2 / along(self, 0, self->diameter), 2 / along(self, 1, self->diameter),
                        self->thickness, zone_count(self), self->centre == OPEN};
    return syrisc_cast_run(cast, "bodies/zone_plate.cl", "project_zone_plate",
                           SYRISC_ARGUMENTS(SYRISC_COORDS(cast->queue, numbers)), err);
}

const struct syrisc_body_type syrisc_zone_plate_body = {
    .name = "zone_plate",
    .help = "A binary Fresnel zone plate, with nothing around it.",
    .keys = keys,
    .size = sizeof(struct zone_plate),
    .is_optic = true,
    .load = load,
    .bounds = bounds,
    .pupil = pupil,
    .detail = detail,
    .project = project,
};
