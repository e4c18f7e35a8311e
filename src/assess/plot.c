/* The picture of an assessment: the ratio over a grid, or the detector's curves for a single point. */
#include "io/plot.h"
#include "assess/assessor.h"
#include "base/memory.h"

#include <string.h>

/* More curves than colours cannot be told apart, so only those that reach highest are drawn. */
enum { MOST_CURVES = 8 };
/* Values that span more than this get a logarithmic axis. */
static const double WIDE_RANGE = 50;

static bool plot_detector(const struct syrisc_point *point, const char *path, struct syrisc_error *err)
{
    const struct syrisc_quality *quality = point->qualities;
    double frequencies[SYRISC_CURVE_POINTS], nps[SYRISC_CURVE_POINTS];
    for (int i = 0; i < SYRISC_CURVE_POINTS; i++) {
        frequencies[i] = quality->frequencies[i] / 1000;
        nps[i] = quality->nps[i] / quality->nps[0];
    }
    const struct syrisc_curve curves[] = {
        {"MTF", frequencies, quality->mtf, SYRISC_CURVE_POINTS, false},
        {"noise power, relative to that at 0", frequencies, nps, SYRISC_CURVE_POINTS, false},
        {"DQE", frequencies, quality->dqe, SYRISC_CURVE_POINTS, false}};
    return syrisc_plot_write(&(struct syrisc_plot){.title = "The detector in the empty beam",
                                                   .x_label = "frequency along x (lp/mm)",
                                                   .curves = curves,
                                                   .curve_count = SYRISC_COUNT_OF(curves)},
                             path, err);
}

/* Fills in the places of the axis's values, in the unit of the largest. Words are counted from 1. */
static char *lay_axis(const struct syrisc_grid_axis *axis, double *places, struct syrisc_error *err)
{
    struct syrisc_string label = {0}, shown = {0};
    size_t largest = 0;
    syrisc_string_printf(&label, "%s", axis->address);
    for (size_t i = 0; i < axis->words.count; i++) {
        places[i] = (double)i + 1;
        syrisc_string_printf(&label, "%s%zu %s", i ? ", " : ": ", i + 1, axis->words.items[i]);
    }
    for (size_t i = 0; i < axis->numbers.count; i++)
        largest = fabs(axis->numbers.values[i]) > fabs(axis->numbers.values[largest]) ? i : largest;
    syrisc_grid_show_value(&shown, axis, largest * axis->stride);
    const char *unit = axis->numbers.count && shown.data ? strchr(shown.data, ' ') : NULL;
    double size = 1;
    struct syrisc_error ignored;
    if (unit && syrisc_unit_convert(unit + 1, axis->dimension, &size, &ignored))
        syrisc_string_printf(&label, " (%s)", unit + 1);
    for (size_t i = 0; i < axis->numbers.count; i++)
        places[i] = axis->numbers.values[i] / size;
    free(shown.data);
    return syrisc_string_finish(&label, err);
}

static bool is_wide(const double *values, size_t count)
{
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, values[i]);
        most = fmax(most, values[i]);
    }
    return least > 0 && most > WIDE_RANGE * least;
}

static double peak_of(const struct syrisc_assessor *self, size_t curve)
{
    double peak = 0;
    for (size_t i = curve; i < self->grid.count; i += self->grid.axes->stride)
        peak = fmax(peak, self->points[i].snr);
    return peak;
}

/* The least peak of a curve that is drawn. */
static double least_peak(const struct syrisc_assessor *self)
{
    double peaks[MOST_CURVES] = {0};
    for (size_t curve = 0; curve < self->grid.axes->stride; curve++) {
        double peak = peak_of(self, curve);
        for (int i = 0; i < MOST_CURVES; i++) {
            double lower = fmin(peak, peaks[i]);
            peaks[i] = fmax(peak, peaks[i]);
            peak = lower;
        }
    }
    return peaks[MOST_CURVES - 1];
}

/* The first key runs along the abscissa, and each combination of the others is a curve. */
static bool plot_grid(const struct syrisc_assessor *self, const char *path, struct syrisc_error *err)
{
    const struct syrisc_grid_axis *axis = self->grid.axes;
    struct syrisc_curve curves[MOST_CURVES];
    struct syrisc_string labels[MOST_CURVES] = {0}, title = {0};
    double *places = syrisc_calloc((1 + MOST_CURVES) * axis->count, sizeof *places, err),
           least = least_peak(self);
    char *label = places ? lay_axis(axis, places, err) : NULL;
    size_t count = 0;
    for (size_t curve = 0; label && curve < axis->stride && count < MOST_CURVES; curve++) {
        if (peak_of(self, curve) < least)
            continue;
        double *values = places + (1 + count) * axis->count;
        for (size_t i = 0; i < axis->count; i++)
            values[i] = self->points[curve + i * axis->stride].snr;
        syrisc_grid_show(&labels[count], &self->grid, 1, curve);
        curves[count] = (struct syrisc_curve){labels[count].data, places, values, axis->count, true};
        count++;
    }
    syrisc_string_printf(&title, "How well %s shows", self->feature->name);
    if (!isnan(self->dose))
        syrisc_string_printf(&title, " at %s", syrisc_show_dose(self->dose).text);
    if (count < axis->stride)
        syrisc_string_printf(&title, ": the best %zu of %zu curves", count, axis->stride);
    bool ok = label && syrisc_plot_write(
                           &(struct syrisc_plot){.title = title.data,
                                                 .x_label = label,
                                                 .y_label = "SNR of an ideal observer",
                                                 .log_x = is_wide(places, axis->count),
                                                 .log_y = is_wide(places + axis->count, count * axis->count),
                                                 .curves = curves,
                                                 .curve_count = count},
                           path, err);
    for (size_t i = 0; i < count; i++)
        free(labels[i].data);
    free(title.data);
    free(label);
    free(places);
    return ok;
}

bool syrisc_assessor_plot(const struct syrisc_assessor *self, const char *path, struct syrisc_error *err)
{
    return self->grid.axis_count ? plot_grid(self, path, err) : plot_detector(self->points, path, err);
}
