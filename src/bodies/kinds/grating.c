#include "bodies/grating.h"
#include "bodies/sheet.h"

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct syrisc_grating, period, SYRISC_PAIR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE,
     .help = "The length after which the pattern repeats; x, y for a grid or checkerboard with two periods."},
    {SYRISC_KEY(struct syrisc_grating, thickness, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .help = "The height of the bars along z."},
    {SYRISC_KEY(struct syrisc_grating, duty, SYRISC_PAIR), .sign = SYRISC_POSITIVE, .most = 1,
     .fallback = "0.5",
     .help = "The share of a period that a bar takes; one bar spans x = 0 to duty x period."},
    {SYRISC_KEY(struct syrisc_grating, pattern, SYRISC_CHOICE),
     .choices = (const char *const[]){"lines", "grid", "checkerboard", NULL}, .fallback = "lines",
     .help = "Lines run along y, a grid crosses them at the same height, and a checkerboard has two fields "
             "to a period."},
    {SYRISC_KEY(struct syrisc_grating, size, SYRISC_PAIR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .absent = "endless", .keyword = "endless",
     .help = "The width and height of the patterned area."},
    {SYRISC_KEY(struct syrisc_grating, bend_radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .absent = "flat", .keyword = "flat",
     .help = "How far upstream the bars point. At the source's distance they cast no shade."},
    {0},
};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    struct syrisc_grating *self = body->shape;
    if (self->pattern == SYRISC_LINES &&
        (self->period[0] != self->period[1] || self->duty[0] != self->duty[1]))
        return syrisc_section_refuse(body->section, self->duty[0] == self->duty[1] ? "period" : "duty", err,
                                     "lines take one value; two need pattern = grid or checkerboard");
    if (isnan(self->size[0]))
        self->size[0] = self->size[1] = INFINITY;
    if (isnan(self->bend_radius))
        self->bend_radius = INFINITY;
    return true;
}

static struct syrisc_bounds bounds(const void *shape)
{
    const struct syrisc_grating *self = shape;
    return syrisc_convex_box(self->size[0], self->size[1], self->thickness).box;
}

static struct syrisc_detail detail(const void *shape, const struct syrisc_pose *pose)
{
    const struct syrisc_grating *self = shape;
    struct syrisc_sheet sheet = {.thickness = self->thickness, .finest = {self->size[0], self->size[1]}};
    for (int axis = 0; axis < (self->pattern == SYRISC_LINES ? 1 : 2); axis++)
        if (self->duty[axis] < 1)
            sheet.finest[axis] =
                fmin(sheet.finest[axis], self->period[axis] * fmin(self->duty[axis], 1 - self->duty[axis]));
    return syrisc_sheet_detail(sheet, pose);
}

static bool walls(const void *shape, int axis, struct syrisc_walls *walls)
{
    const struct syrisc_grating *self = shape;
    if (axis == 0 || (axis == 1 && self->pattern != SYRISC_LINES))
        *walls = (struct syrisc_walls){{0, self->duty[axis] * self->period[axis]}, self->period[axis], 2};
    for (int side = -1; side < 2 && axis < 2 && isfinite(self->size[axis]); side += 2)
        walls->places[walls->count++] = side * self->size[axis] / 2;
    return isinf(self->bend_radius);
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    static const char *const options[] = {"-DPATTERN=LINES", "-DPATTERN=GRID", "-DPATTERN=CHECKERBOARD"};
    const struct syrisc_grating *self = shape;
    struct syrisc_program program = {
        .file = "bodies/grating.cl", .precision = cast->precision, .options = options[self->pattern]};
    double numbers[] = {self->size[0],   self->size[1], self->thickness, self->period[0],
                        self->period[1], self->duty[0], self->duty[1],   1 / self->bend_radius};
    const struct syrisc_argument *arguments = SYRISC_ARGUMENTS(SYRISC_COORDS(cast->queue, numbers));
    if (self->pattern == SYRISC_LINES)
        return syrisc_cast_launch_wide(cast, &program, "project_grating", arguments, err);
    return syrisc_cast_launch(cast, &program, "project_grating", (struct syrisc_range){0}, arguments, err);
}

const struct syrisc_body_type syrisc_grating_body = {
    .name = "grating",
    .help = "A periodic pattern of bars. Turn it about z for lines at any angle.",
    .keys = keys,
    .size = sizeof(struct syrisc_grating),
    .is_optic = true,
    .load = load,
    .bounds = bounds,
    .detail = detail,
    .walls = walls,
    .project = project,
};
