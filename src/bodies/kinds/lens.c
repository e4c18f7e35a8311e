#include "bodies/sheet.h"
#include "bodies/type.h"

struct lens {
    double radius, aperture, web, spacing;
    long count;
    int focus;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct lens, radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The radius of curvature at the apex of each parabolic surface."},
    {SYRISC_KEY(struct lens, aperture, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The diameter of the hollows. Beyond it, each lens is a flat plate."},
    {SYRISC_KEY(struct lens, count, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_PLANES,
     .fallback = "1",
     .help = "The number of biconcave lenses. The focal length is radius / (2 x count x delta)."},
    {SYRISC_KEY(struct lens, web, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE,
     .fallback = "0 um", .help = "The thickness of one lens on its axis."},
    {SYRISC_KEY(struct lens, spacing, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "the lenses touch",
     .help = "The distance along z between the centres of neighbouring lenses."},
    {SYRISC_KEY(struct lens, focus, SYRISC_CHOICE), .choices = syrisc_focus_choices, .fallback = "both",
     .help = "The axes along which it focuses: both for a point, or one for a line."},
    {0},
};

static double plate_thickness(const struct lens *self)
{
    return self->web + self->aperture * self->aperture / (4 * self->radius);
}

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    struct lens *self = body->shape;
    double plate = plate_thickness(self);
    if (plate * (double)self->count > SYRISC_MAX_LENGTH)
        return syrisc_section_refuse(body->section, "aperture", err,
                                     "with this radius each lens would be %s thick",
                                     syrisc_show_length(plate).text);
    if (self->spacing < plate * (1 - 1e-9))
        return syrisc_section_refuse(body->section, "spacing", err,
                                     "the lenses would overlap: each is %s thick",
                                     syrisc_show_length(plate).text);
    self->spacing = fmax(self->spacing, plate);
    return true;
}

static struct syrisc_bounds bounds(const void *shape)
{
    const struct lens *self = shape;
    return syrisc_convex_box(INFINITY, INFINITY,
                             (double)(self->count - 1) * self->spacing + plate_thickness(self))
        .box;
}

static struct syrisc_bounds opening(const void *shape)
{
    const struct lens *self = shape;
    struct syrisc_bounds box = bounds(shape);
    for (int axis = 0; axis < 2; axis++)
        if (syrisc_focus_acts_along(self->focus, axis))
            box.low[axis] = -(box.high[axis] = self->aperture / 2);
    return box;
}

static double pupil(const void *shape, int axis)
{
    (void)axis;
    return ((const struct lens *)shape)->aperture / 2;
}

static struct syrisc_detail detail(const void *shape, const struct syrisc_pose *pose)
{
    const struct lens *self = shape;
    struct syrisc_sheet sheet = {.is_round = true};
    for (int axis = 0; axis < 2; axis++)
        sheet.finest[axis] = syrisc_focus_acts_along(self->focus, axis) ? self->aperture : INFINITY;
    struct syrisc_detail result = syrisc_sheet_detail(sheet, pose);
    result.slope = (double)self->count * self->aperture / self->radius;
    result.slope_width = self->aperture / 2;
    result.elements = self->count;
    return result;
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    const struct lens *self = shape;
    double numbers[] = {syrisc_focus_acts_along(self->focus, 0) / (2 * self->radius),
                        syrisc_focus_acts_along(self->focus, 1) / (2 * self->radius),
                        self->web,
                        plate_thickness(self),
                        self->spacing,
                        (double)self->count};
    const double *beam = cast->pose->rotation[2];
    bool is_aligned = !cast->view->diverges && beam[0] == 0 && beam[1] == 0;
    return syrisc_cast_run(cast, "bodies/lens.cl", is_aligned ? "project_aligned_lens" : "project_lens",
                           SYRISC_ARGUMENTS(SYRISC_COORDS(cast->queue, numbers)), err);
}

const struct syrisc_body_type syrisc_lens_body = {
    .name = "lens",
    .help = "A stack of parabolic refractive lenses along z.",
    .keys = keys,
    .size = sizeof(struct lens),
    .is_optic = true,
    .load = load,
    .bounds = bounds,
    .opening = opening,
    .pupil = pupil,
    .detail = detail,
    .project = project,
};
