/* How a file's pages and axes lie in space. */
#include "io/stack/format.h"
#include "io/title.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double LARGEST_SKEW = 5e-3; /* the cosine of the angle between two axes */

double syrisc_stack_unit(const char *name, size_t length)
{
    static const char *const signs[][2] = {
        {"\\u00B5", "um"}, {"\\u03BC", "um"}, {"\xB5", "um"}, {"\\u00C5", "A"}, {"\\u212B", "A"}};
    char unit[SYRISC_UNIT_BYTES];
    snprintf(unit, sizeof unit, "%.*s", (int)SYRISC_MIN(length, sizeof unit), name);
    for (size_t i = 0; i < SYRISC_COUNT_OF(signs); i++)
        if (strncasecmp(unit, signs[i][0], strlen(signs[i][0])) == 0)
            return syrisc_length_unit(signs[i][1]);
    return strcmp(unit, "\xC5") == 0 ? 1e-10 : syrisc_length_unit(unit);
}

void syrisc_stack_set_pitch(struct syrisc_stack *self, int axis, double length)
{
    bool is_sound = length >= SYRISC_MIN_LENGTH && length <= SYRISC_MAX_LENGTH;
    *(axis < 2 ? &self->shape.pixel_size[axis] : &self->shape.page_spacing) = is_sound ? length : NAN;
}

void syrisc_stack_name_axes(struct syrisc_stack *self, const char *letters, const size_t *lengths,
                            size_t count)
{
    struct syrisc_stack_shape *shape = &self->shape;
    struct syrisc_page_axis slices = {1, 1};
    double pages = 1;
    for (size_t i = count; i-- > 0 && pages <= (double)shape->pages; pages *= (double)lengths[i]) {
        int letter = letters ? letters[i] : 'Z';
        struct syrisc_page_axis *axis = letter == 'C' || letter == 'S' ? &shape->channels
                                        : letter == 'T'                ? &shape->times
                                                                       : &slices;
        if (lengths[i] > 1 && axis->count > 1)
            shape->no_volume =
                "it has more than three axes, and does not say which of them counts the slices";
        if (lengths[i] > 1)
            *axis = (struct syrisc_page_axis){lengths[i], (size_t)pages};
    }
    if (pages == (double)shape->pages)
        return;
    if (shape->channels.count > 1 || shape->times.count > 1)
        shape->no_volume = "its description lists channels or times that do not match its pages";
    shape->channels = shape->times = (struct syrisc_page_axis){1, 1};
}

static double inner(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Gives each of the file's axes the nearest one of its space. */
static void match_axes(struct syrisc_stack_shape *shape, double directions[3][3])
{
    static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    double best = 0;
    for (size_t i = 0; i < SYRISC_COUNT_OF(orders); i++) {
        double fit = 0;
        for (int axis = 0; axis < 3; axis++)
            fit += fabs(directions[axis][orders[i][axis]]);
        if (fit > best)
            memcpy(shape->axes, orders[i], sizeof shape->axes);
        best = fmax(best, fit);
    }
    for (int axis = 0; axis < 3; axis++)
        shape->is_reversed[axis] = directions[axis][shape->axes[axis]] < 0;
}

bool syrisc_stack_orient(struct syrisc_stack *self, double steps[3][3], const char *space,
                         struct syrisc_error *err)
{
    struct syrisc_stack_shape *shape = &self->shape;
    for (int axis = 0; axis < 3; axis++) {
        double length = sqrt(inner(steps[axis], steps[axis]));
        if (!(length > 0 && isfinite(length)))
            return syrisc_refuse(err, "its voxels have no extent along axis %d", axis + 1);
        for (int i = 0; i < 3; i++)
            steps[axis][i] /= length;
    }
    for (int axis = 0; axis < 3; axis++) {
        double skew = fabs(inner(steps[axis], steps[(axis + 1) % 3]));
        if (skew > LARGEST_SKEW)
            return syrisc_refuse(
                err,
                "its grid is sheared by %.3g degrees, as by a tilted gantry; resample it onto "
                "square axes",
                asin(fmin(skew, 1)) * 180 / M_PI);
    }
    match_axes(shape, steps);
    /* Programs that know no orientation write forward axes, whatever they call their space. */
    bool is_as_stored = true;
    for (int axis = 0; axis < 3; axis++)
        is_as_stored &= shape->axes[axis] == axis && !shape->is_reversed[axis];
    for (int axis = 0; !is_as_stored && axis < 3; axis++)
        shape->is_reversed[axis] ^= space[shape->axes[axis]] != "LPS"[shape->axes[axis]];
    return true;
}
