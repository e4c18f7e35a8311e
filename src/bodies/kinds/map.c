#include "base/memory.h"
#include "bodies/variable.h"
#include "io/stack.h"

#include <math.h>
#include <string.h>

enum { AUTOMATIC, NEAREST, LINEAR, CUBIC };
static const int degrees[] = {[NEAREST] = 0, [LINEAR] = 1, [CUBIC] = 3};

/* A difference between neighbours is a jump where it stands out so far from those beside it. */
static const double JUMP_RATIO = 1.5;
/* Of the greatest thickness: less is taken for rounding. */
static const double NEGLIGIBLE = 1e-6;
/* Of the range of thicknesses: a jump that a cubic would ring at, and the most that it can overshoot. */
static const double HIGH_JUMP = 0.05, OVERSHOOT = 0.3;
enum { SLOPE_PIXELS = 4, MOST_SURVEYED_LINES = 1024, LONGEST_RUN = 32 };

struct map {
    char *file;
    double unit, pixel_size[2], offset;
    int interpolation, degree;
    size_t size[2];
    double *values; /* in metres */
    double thinnest, thickest;
    struct syrisc_detail detail; /* when it faces the beam */
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct map, file, SYRISC_INPUT_PATH),
     .help = "An image of the thickness: TIFF, PNG, .npy, any format of volumes, or memory:NAME."},
    {SYRISC_KEY(struct map, unit, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .help = "The thickness that a pixel value of 1 stands for."},
    {SYRISC_KEY(struct map, pixel_size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "as the file says", .help = "The size of the map's own pixels."},
    {SYRISC_KEY(struct map, offset, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .fallback = "0 um",
     .help = "A thickness added to every pixel, such as the substrate under a height profile."},
    {SYRISC_KEY(struct map, interpolation, SYRISC_CHOICE),
     .choices = (const char *const[]){"auto", "nearest", "linear", "cubic", NULL}, .fallback = "auto",
     .help = "How the thickness runs between the pixels' centres. Auto is cubic, or linear for a map with "
             "jumps."},
    {0},
};

static bool scale_values(struct map *self, const struct syrisc_section *section, struct syrisc_error *err)
{
    double thinnest = INFINITY;
    for (size_t i = 0; i < self->size[0] * self->size[1]; i++) {
        double value = self->values[i] * self->unit + self->offset;
        thinnest = SYRISC_MIN(thinnest, value);
        self->thickest = SYRISC_MAX(self->thickest, value);
        self->values[i] = SYRISC_MAX(value, 0);
    }
    self->thinnest = fmax(thinnest, 0);
    if (self->thickest > SYRISC_MAX_LENGTH)
        return syrisc_section_refuse(section, "unit", err, "the map would be %g m thick", self->thickest);
    if (thinnest < -NEGLIGIBLE * self->thickest)
        return syrisc_section_refuse(section, "file", err,
                                     "%s gives a negative thickness, down to %s; lift it with offset = %s",
                                     self->file, syrisc_show_length(thinnest).text,
                                     syrisc_show_length(self->offset - 1.001 * thinnest).text);
    return true;
}

/* The rises and falls of the map's lines along one axis. */
struct relief {
    double heights, heights_per_pixel; /* summed over the stretches from one turn to the next */
    double ramp, jump;                 /* the greatest, per pixel */
    double border;                     /* the greatest thickness there */
};

static void survey_line(struct relief *relief, const double *values, size_t count, size_t stride,
                        double least)
{
    double recent[SLOPE_PIXELS] = {0}, rise = 0;
    size_t turn = 0;
    for (size_t i = 1; i < count; i++) {
        double change = values[i * stride] - values[(i - 1) * stride], ramp = fabs(change);
        change = ramp > least ? change : 0;
        for (int back = SLOPE_PIXELS - 1; back > 0; back--) {
            recent[back] = recent[back - 1];
            ramp = recent[back] * change > 0 ? fmin(ramp, fabs(recent[back])) : 0;
        }
        recent[0] = change;
        relief->ramp = fmax(relief->ramp, ramp);
        if (i > 2 && fabs(recent[1]) > JUMP_RATIO * fmax(fabs(recent[0]), fabs(recent[2])))
            relief->jump = fmax(relief->jump, fabs(recent[1]));
        if (change * rise < 0) {
            relief->heights += fabs(rise);
            relief->heights_per_pixel += fabs(rise) / (double)(i - turn);
            rise = 0;
        }
        if (rise == 0)
            turn = i;
        rise += change;
    }
    relief->border = fmax(relief->border, fmax(values[0], values[(count - 1) * stride]));
}

/* Returns the highest jump within the map. */
static double survey(struct map *self)
{
    double jump = 0;
    struct syrisc_detail *detail = &self->detail;
    for (int axis = 0; axis < 2; axis++) {
        struct relief relief = {0};
        size_t lines = self->size[!axis], strides[2] = {1, self->size[0]};
        for (size_t line = 0; line < lines; line += syrisc_divide_up(lines, MOST_SURVEYED_LINES))
            survey_line(&relief, self->values + line * strides[!axis], self->size[axis], strides[axis],
                        NEGLIGIBLE * self->thickest);
        detail->finest[axis] =
            self->pixel_size[axis] *
            (relief.heights > 0 ? relief.heights / relief.heights_per_pixel : (double)self->size[axis]);
        detail->slope = fmax(detail->slope, relief.ramp / self->pixel_size[axis]);
        jump = fmax(jump, relief.jump);
        detail->step = fmax(detail->step, fmax(jump, relief.border));
    }
    if (detail->step < 1e3 * NEGLIGIBLE * self->thickest)
        detail->step = 0;
    if (detail->slope > 0)
        detail->slope_width = self->thickest / detail->slope;
    return jump;
}

static void study(struct map *self)
{
    double jump = survey(self), range = self->thickest - self->thinnest;
    /* A cubic has no kinks, which phase contrast would show as a grid. */
    self->degree = degrees[self->interpolation != AUTOMATIC ? self->interpolation
                           : jump > HIGH_JUMP * range       ? LINEAR
                                                            : CUBIC];
    if (self->degree == degrees[CUBIC])
        self->thickest += OVERSHOOT * range;
}

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct map *self = body->shape;
    struct syrisc_stack_shape shape;
    const size_t most[2] = {SYRISC_MAX_PIXELS_PER_AXIS, SYRISC_MAX_PIXELS_PER_AXIS};
    if (!(self->values = syrisc_picture_read(&shape, self->file, most, loader->inputs, err)))
        return syrisc_section_locate(body->section, "file", err);
    self->size[0] = shape.width;
    self->size[1] = shape.height;
    for (int axis = 0; axis < 2; axis++)
        if (isnan(self->pixel_size[axis]) && isnan(self->pixel_size[axis] = shape.pixel_size[axis]))
            return syrisc_section_refuse(
                body->section, "file", err,
                "%s does not say how large its pixels are; add a line such as pixel_size = 1 um", self->file);
    if (!scale_values(self, body->section, err))
        return false;
    study(self);
    return self->thickest > 0 || syrisc_section_warn(body->section, "file", loader->warnings, err,
                                                     "%s is zero everywhere", self->file);
}

static void release(void *shape)
{
    free(((struct map *)shape)->values);
}

static struct syrisc_bounds bounds(const void *shape)
{
    const struct map *self = shape;
    double x = (double)self->size[0] * self->pixel_size[0] / 2,
           y = (double)self->size[1] * self->pixel_size[1] / 2, z = self->thickest / 2;
    return (struct syrisc_bounds){{-x, -y, -z}, {x, y, z}};
}

static struct syrisc_detail detail(const void *shape, const struct syrisc_pose *pose)
{
    const struct map *self = shape;
    if (self->thickest == 0)
        return (struct syrisc_detail){.same_along = {true, true}};
    struct syrisc_detail detail = self->detail;
    const double *finest = self->detail.finest;
    /* A tilt foreshortens the features, until the map's own thickness is what shows. */
    double facing = fabs(pose->rotation[2][2]);
    for (int axis = 0; axis < 2; axis++) {
        const double *along = pose->rotation[axis];
        double within = 1 / hypot(along[0] / finest[0], along[1] / finest[1]), tilt = fabs(along[2]);
        double across = fmin(finest[0], finest[1]) * facing + self->thickest * tilt;
        detail.finest[axis] = tilt > 1e-9 ? fmin(within, across / tilt) : within;
    }
    return detail;
}

static bool walls(const void *shape, int axis, struct syrisc_walls *walls)
{
    const struct map *self = shape;
    double end = bounds(shape).high[axis];
    if (axis < 2 && (self->detail.step > 0 || self->interpolation == NEAREST))
        *walls = (struct syrisc_walls){
            {-end, end}, self->interpolation == NEAREST ? self->pixel_size[axis] : 0, 2};
    return true;
}

static struct syrisc_footprint footprint(const void *shape, size_t samples)
{
    (void)samples;
    const struct map *self = shape;
    size_t bytes = self->size[0] * self->size[1] * sizeof(double);
    return (struct syrisc_footprint){bytes, bytes};
}

static bool upload(const struct map *self, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    size_t count = self->size[0] * self->size[1];
    struct syrisc_buffer *values =
        syrisc_buffer_acquire(cast->queue, count * syrisc_real_size(cast->precision), err);
    if (values && syrisc_queue_write_reals(cast->queue, values, 0, self->values, count, cast->precision, err))
        return (*cast->state = values);
    syrisc_buffer_release(values);
    return false;
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    const struct map *self = shape;
    if (!cast->variable && !*cast->state && !upload(self, cast, err))
        return false;
    double numbers[] = {(double)self->size[0], (double)self->size[1], self->pixel_size[0],
                        self->pixel_size[1],   self->thickest,        self->degree};
    struct syrisc_program program = {.file = cast->is_reversed ? "bodies/map_gradient.cl" : "bodies/map.cl",
                                     .precision = cast->precision};
    const struct syrisc_buffer *values = cast->variable ? cast->variable->matter : *cast->state;
    if (cast->variable && cast->is_reversed) {
        /* Samples of one pixel would wait for each other to add to it. */
        size_t run = syrisc_queue_info(cast->queue)->is_cpu
                         ? LONGEST_RUN
                         : (size_t)fmin(ceil(self->pixel_size[0] / cast->view->pitch[0] - 1e-3), LONGEST_RUN);
        run = SYRISC_MAX(run, 1);
        return syrisc_cast_launch_tiles(
            cast, syrisc_kernel_get(cast->queue, &program, "reverse_map", err), (size_t[]){run, 1}, 0,
            SYRISC_ARGUMENTS(SYRISC_COORDS(cast->queue, numbers), SYRISC_BUFFER(values),
                             SYRISC_BUFFER(cast->variable->gradient), SYRISC_INT(run)),
            err);
    }
    return syrisc_cast_launch(cast, &program, "project_map", (struct syrisc_range){0},
                              SYRISC_ARGUMENTS(SYRISC_COORDS(cast->queue, numbers), SYRISC_BUFFER(values)),
                              err);
}

static void release_state(void *state)
{
    syrisc_buffer_release(state);
}

static void read_lines(const void *shape, int axis, const size_t corner[3], float (*values)[SYRISC_BUNDLE])
{
    const struct map *self = shape;
    const size_t strides[2] = {1, self->size[0]},
                 lines = SYRISC_MIN(self->size[!axis] - corner[!axis], SYRISC_BUNDLE_SIDE);
    for (size_t i = 0; i < self->size[axis]; i++)
        for (size_t line = 0; line < lines; line++)
            values[i][line] =
                (float)self->values[i * strides[axis] + (corner[!axis] + line) * strides[!axis]];
}

static struct syrisc_bounds part_bounds(const void *shape, const size_t low[3], const size_t high[3])
{
    const struct map *self = shape;
    struct syrisc_bounds part = bounds(shape);
    for (int axis = 0; axis < 2; axis++) {
        part.high[axis] = part.low[axis] + (double)high[axis] * self->pixel_size[axis];
        part.low[axis] += (double)low[axis] * self->pixel_size[axis];
    }
    return part;
}

static bool find_features(const void *shape, struct syrisc_features *features, struct syrisc_error *err)
{
    const struct map *self = shape;
    const struct syrisc_lattice lattice = {.data = self,
                                           .size = {self->size[0], self->size[1], 1},
                                           .pitch = {self->pixel_size[0], self->pixel_size[1]},
                                           .dimensions = 2,
                                           .greatest = self->thickest,
                                           .read = read_lines,
                                           .bounds = part_bounds,
                                           .axes = (const int[]){0, 1, 2}};
    return syrisc_lattice_find_features(&lattice, features, err);
}

static bool describe(const struct syrisc_body *body, struct syrisc_values *values, struct syrisc_error *err)
{
    const struct map *self = body->shape;
    (void)err;
    *values = (struct syrisc_values){{self->size[0], self->size[1], 1},
                                     2,
                                     self->unit,
                                     self->offset,
                                     fmin(self->pixel_size[0], self->pixel_size[1]),
                                     1};
    return true;
}

static void read_matter(const void *shape, double *matter)
{
    const struct map *self = shape;
    memcpy(matter, self->values, self->size[0] * self->size[1] * sizeof *matter);
}

static bool adopt(void *shape, const double *matter, struct syrisc_error *err)
{
    struct map *self = shape;
    (void)err;
    self->thickest = 0;
    self->thinnest = INFINITY;
    self->detail = (struct syrisc_detail){0};
    for (size_t i = 0; i < self->size[0] * self->size[1]; i++) {
        self->values[i] = matter[i];
        self->thinnest = SYRISC_MIN(self->thinnest, matter[i]);
        self->thickest = SYRISC_MAX(self->thickest, matter[i]);
    }
    study(self);
    return true;
}

/* Oblique paths depend a little on the bounds, so those change in rare steps only. */
static void widen(void *shape, double greatest)
{
    struct map *self = shape;
    self->thickest = exp2(ceil(log2(fmax((1 + OVERSHOOT) * greatest, 1e-3 * self->pixel_size[0]))));
}

static const struct syrisc_variable_type variable = {describe, read_matter, adopt, widen, project};

const struct syrisc_body_type syrisc_map_body = {
    .name = "map",
    .help = "A plate whose thickness is an image.",
    .keys = keys,
    .size = sizeof(struct map),
    .load = load,
    .release = release,
    .bounds = bounds,
    .detail = detail,
    .walls = walls,
    .find_features = find_features,
    .footprint = footprint,
    .project = project,
    .release_state = release_state,
    .variable = &variable,
};
