#include "retrieve/views.h"

#include "base/memory.h"
#include "retrieve/scene.h"

enum { EDGE_COLUMNS = 32, BANDS = 16 };
#define FADING_ANGLE 0.3 /* over which the ends of the rotation fade, where other views can stand in */
#define MOST_GAP (10 * M_PI / 180)

static int compare_angles(const void *a, const void *b)
{
    double first = **(const double *const *)a, second = **(const double *const *)b;
    return (first > second) - (first < second);
}

/* Views at one angle share its step. Gives the number of different angles. */
static size_t share_steps(struct syrisc_views *self, const double **sorted)
{
    size_t distinct = 0;
    for (size_t first = 0, end = 0; first < self->count; first = end, distinct++) {
        while (end < self->count && *sorted[end] == *sorted[first])
            end++;
        double before = first ? *sorted[first] - *sorted[first - 1] : NAN;
        double after = end < self->count ? *sorted[end] - *sorted[first] : before;
        before = first ? before : after;
        self->first = first ? self->first : *sorted[0] - before / 2;
        self->last = *sorted[first] + after / 2;
        for (size_t i = first; i < end; i++)
            self->steps[sorted[i] - self->angles] = (before + after) / 2 / (double)(end - first);
    }
    return distinct;
}

/* Angles that were counted modulo a turn, such as 300 to 360 and 0 to 120 deg, begin behind their widest gap.
 */
static void close_gap(struct syrisc_views *self, const double **sorted)
{
    double widest = 2 * M_PI - (*sorted[self->count - 1] - *sorted[0]), start = *sorted[0];
    for (size_t i = 1; i < self->count && widest > -MOST_GAP; i++)
        if (*sorted[i] - *sorted[i - 1] > fmax(widest, 0) + MOST_GAP) {
            widest = *sorted[i] - *sorted[i - 1];
            start = *sorted[i];
        }
    for (size_t i = 0; i < self->count; i++)
        self->angles[i] += self->angles[i] < start ? 2 * M_PI : 0;
    qsort((void *)sorted, self->count, sizeof *sorted, compare_angles);
}

static bool settle_angles(struct syrisc_views *self, const struct syrisc_retrieval *retrieval, double range,
                          struct syrisc_error *err)
{
    const double **sorted = (const double **)syrisc_calloc(self->count, sizeof *sorted, err);
    bool ok = sorted && (self->angles = syrisc_calloc(self->count, sizeof(double), err)) &&
              (self->steps = syrisc_calloc(self->count, sizeof(double), err));
    for (size_t i = 0; ok && i < self->count; i++) {
        sorted[i] = &self->angles[i];
        self->angles[i] = isnan(range)
                              ? syrisc_measured_frame(&retrieval->measured, SYRISC_PROJECTION, i)->angle
                              : range * (double)i / (double)self->count;
        ok = isfinite(self->angles[i]) ||
             syrisc_retrieval_refuse_missing(retrieval, "its angles", NULL, "--range, such as 180deg", err);
    }
    if (ok) {
        qsort((void *)sorted, self->count, sizeof *sorted, compare_angles);
        close_gap(self, sorted);
        ok = share_steps(self, sorted) > 1 ||
             syrisc_refuse(err, "%s is no rotation scan: all its projections have one angle",
                           retrieval->options->input);
    }
    free((void *)sorted);
    return ok;
}

/* Our own scene tells what the record does not: where the detector stands, and whether the stage climbs. */
static bool read_scene(struct syrisc_views *self, const struct syrisc_retrieval *retrieval,
                       struct syrisc_error *err)
{
    const struct syrisc_dataset *dataset = retrieval->measured.dataset;
    struct syrisc_document *document = syrisc_document_parse(dataset->scene, "scene", "", err);
    const struct syrisc_section *scan, *detector;
    bool ok = document && syrisc_document_single(document, "scan", &scan, err) &&
              syrisc_document_single(document, "detector", &detector, err);
    for (int axis = 0; ok && axis < 2; axis++) {
        double shift = syrisc_scene_value(detector, "centre", SYRISC_PAIR, SYRISC_LENGTH, axis);
        self->centre[axis] -= isnan(shift) ? 0 : shift / retrieval->setups->pixel_size[axis];
    }
    for (int axis = 0; ok && axis < 3; axis++)
        self->is_turned |=
            fabs(syrisc_scene_value(detector, "rotation", SYRISC_TRIPLE, SYRISC_ANGLE, axis)) > 0;
    if (ok && (fabs(syrisc_scene_value(scan, "feed", SYRISC_SCALAR, SYRISC_LENGTH, 0)) > 0 ||
               fabs(dataset->tilt) > 0))
        ok = syrisc_refuse(
            err, "%s has a helix or a tilted axis, and only circular scans about +y are reconstructed",
            retrieval->options->input);
    syrisc_document_destroy(document);
    return ok;
}

/* Sums the rows of a projection in a few bands, which lowers the noise. */
static bool read_bands(struct syrisc_relative *relative, size_t view, double *bands, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = relative->retrieval;
    size_t width = retrieval->model.width, height = retrieval->model.height;
    if (!syrisc_relative_read(relative, 0, view, retrieval->pixels, err))
        return false;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            bands[y * BANDS / height * width + x] += retrieval->pixels[y * width + x];
    return true;
}

/* How unlike one view is to the other, mirrored about the column `twice` / 2: 0 for a match, and 1 by chance.
 */
static double mismatch(const double *bands, const double *opposite, size_t width, size_t twice)
{
    size_t first = twice >= width ? twice - width + 1 : 0, last = SYRISC_MIN(twice, width - 1);
    double differences = 0, spread = 0, count = (double)(last - first + 1);
    for (size_t band = 0; band < BANDS; band++, bands += width, opposite += width) {
        double sums[2] = {0};
        for (size_t x = first; x <= last; x++) {
            double a = bands[x] - bands[first], b = opposite[twice - x] - bands[first];
            differences += (a - b) * (a - b);
            spread += a * a + b * b;
            sums[0] += a;
            sums[1] += b;
        }
        spread -= (sums[0] * sums[0] + sums[1] * sums[1]) / count;
    }
    return spread > 0 ? differences / spread : INFINITY;
}

static double best_mirror(const double *bands, size_t width, double *least)
{
    const double *opposite = bands + BANDS * width;
    size_t margin = SYRISC_MAX(width / 10, 2), best = width - 1;
    *least = INFINITY;
    for (size_t twice = margin; twice + margin < 2 * width - 1; twice++) {
        double value = mismatch(bands, opposite, width, twice);
        best = value < *least ? twice : best;
        *least = fmin(*least, value);
    }
    if (isinf(*least))
        return NAN;
    double before = mismatch(bands, opposite, width, best - 1),
           after = mismatch(bands, opposite, width, best + 1);
    double fraction = (before - after) / (2 * (before + after - 2 * *least));
    return ((double)best + (fabs(fraction) <= 0.5 ? fraction : 0)) / 2;
}

/* Two views half a turn apart are each other's mirror images about the axis. */
static bool find_axis(struct syrisc_views *self, struct syrisc_relative *relative, struct syrisc_error *err)
{
    size_t opposite = 0;
    for (size_t i = 0; i < self->count; i++)
        if (cos(self->angles[i] - self->angles[0]) < cos(self->angles[opposite] - self->angles[0]))
            opposite = i;
    double *bands = syrisc_calloc(2 * (size_t)BANDS * self->width, sizeof *bands, err), least = INFINITY;
    bool ok = bands && read_bands(relative, 0, bands, err) &&
              read_bands(relative, opposite, bands + BANDS * self->width, err);
    if (ok)
        self->axis = best_mirror(bands, self->width, &least);
    free(bands);
    self->axis_origin = "found from opposite views";
    return ok && (least < 0.5 ||
                  syrisc_refuse(err,
                                "%s does not give its rotation axis, and its opposite views do not show it; "
                                "add --axis COLUMN",
                                relative->retrieval->options->input));
}

static double fan_angle(const struct syrisc_views *self, double column)
{
    return atan((column - self->centre[0]) / self->source) -
           atan((self->axis - self->centre[0]) / self->source);
}

bool syrisc_views_init(struct syrisc_views *self, struct syrisc_relative *relative, double axis, double range,
                       struct syrisc_error *err)
{
    const struct syrisc_retrieval *retrieval = relative->retrieval;
    const struct syrisc_dataset *dataset = retrieval->measured.dataset;
    const struct syrisc_setup *setup = retrieval->setups;
    *self = (struct syrisc_views){
        .count = retrieval->measured.supplies[SYRISC_PROJECTION].count,
        .width = dataset->width,
        .source = isinf(setup->source_distance)
                      ? INFINITY
                      : (setup->source_distance + setup->distance) / setup->pixel_size[0],
        .axis = isnan(axis) ? dataset->axis : axis,
        .centre = {((double)dataset->width - 1) / 2, ((double)dataset->height - 1) / 2},
        .axis_origin = isnan(axis) ? "as the file says" : "as given"};
    if (!settle_angles(self, retrieval, range, err) || (dataset->scene && !read_scene(self, retrieval, err)))
        return false;
    double fan = fmin(-fan_angle(self, 0), fan_angle(self, (double)self->width - 1));
    double needed = M_PI + 2 * (isnan(fan) ? atan((double)self->width / 2 / self->source) : fan);
    if (self->last - self->first < needed - MOST_GAP)
        return syrisc_refuse(err, "%s turns by %.4g deg, and its beam needs %.4g", retrieval->options->input,
                             (self->last - self->first) * 180 / M_PI, needed * 180 / M_PI);
    if (isnan(self->axis) && !find_axis(self, relative, err))
        return false;
    return (self->axis >= 0 && self->axis <= (double)self->width - 1) ||
           syrisc_refuse(err, "%s: the rotation axis at column %g lies outside the image",
                         retrieval->options->input, self->axis);
}

void syrisc_views_clear(struct syrisc_views *self)
{
    free(self->angles);
    free(self->steps);
    *self = (struct syrisc_views){0};
}

bool syrisc_views_are_full_turn(const struct syrisc_views *self)
{
    return self->last - self->first > 2 * M_PI - MOST_GAP;
}

/* Rises smoothly from almost 0 at `inside` = 0 to 1 at 1, and is 0 outside. */
static double fade_in(double inside)
{
    double share = fmin(inside, 1);
    return inside > 0 ? fmax(share * share * (3 - 2 * share), 1e-6) : 0;
}

/* How much a ray counts, summed over all the turns that bring the same angle. */
static double turns_share(const struct syrisc_views *self, double angle)
{
    double share = 0, start = angle - 2 * M_PI * floor((angle - self->first) / (2 * M_PI));
    for (int turn = 0; start + 2 * M_PI * turn < self->last; turn++)
        share += fade_in(fmin(start + 2 * M_PI * turn - self->first, self->last - start - 2 * M_PI * turn) /
                         FADING_ANGLE);
    return share;
}

void syrisc_views_weigh(const struct syrisc_views *self, size_t view, float *weights)
{
    double angle = self->angles[view], width = (double)self->width;
    double own = fade_in(fmin(angle - self->first, self->last - angle) / FADING_ANGLE),
           same = turns_share(self, angle);
    double edge = fmin(EDGE_COLUMNS, 2 * fmin(self->axis + 0.5, width - 0.5 - self->axis));
    double to_axis = atan((self->axis - self->centre[0]) / self->source),
           across = turns_share(self, angle + M_PI);
    bool is_cone = !isinf(self->source), is_full = syrisc_views_are_full_turn(self);
    for (size_t x = 0; x < self->width; x++) {
        double column = (double)x, mirror = 2 * self->axis - column;
        if (is_cone) {
            double fan = atan((column - self->centre[0]) / self->source) - to_axis;
            mirror = self->centre[0] + self->source * tan(to_axis - fan);
            across = turns_share(self, angle + M_PI - 2 * fan);
        }
        /* In a full turn, the long side of an axis off the middle stands in for the short one. */
        double here = is_full ? fade_in(fmin(column + 0.5, width - 0.5 - column) / edge) : 1;
        double there = is_full ? fade_in(fmin(mirror + 0.5, width - 0.5 - mirror) / edge) : 1;
        weights[x] = (float)(self->steps[view] * own * here / (same * here + across * there));
    }
}
