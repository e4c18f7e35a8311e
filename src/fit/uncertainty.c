/* The errors of the values. They rest on the residuals as they are: a scintillator spreads noise over several
 * pixels, one flat puts the same noise into every frame, and a model that misses something misses it in whole
 * areas. With C the covariance that the residuals show, that of the values is N^-1 J^T C J N^-1. */
#include "base/memory.h"
#include "fit/fit.h"

#include <string.h>

enum { MOST_LAGS = 32 };
/* A correlation counts from so many of its own standard deviations. */
static const double SIGNIFICANT = 3;
/* Two values with a correlation of 0.99 have a direction this weak. */
static const double WEAK_DIRECTION = 0.01;
/* The parts of a direction from which a value is named with it, and from which it is left open. */
static const double NAMED_PART = 0.25, OPEN_PART = 0.05;

struct covariance {
    double lags[2][MOST_LAGS + 1]; /* correlations along x and y */
    size_t reach[2];
    double frames; /* the correlation of a pixel with itself in other frames */
    float *deviations;
};

/* The variance of the residuals, as a straight line in the prediction. It is level if the weights are right.
 */
static void find_deviations(const struct syrisc_fit *self, float *deviations)
{
    const float *residuals = self->linear.residuals;
    double used = (double)self->data.used, mean = 0, spread = 0, together = 0;
    double variance = syrisc_fit_chi_squared(self);
    for (size_t i = 0; i < self->data.count; i++)
        mean += self->weights[i] ? self->image[i] / used : 0;
    for (size_t i = 0; i < self->data.count; i++) {
        double off = self->weights[i] ? self->image[i] - mean : 0;
        spread += off * off;
        together += off * (pow(residuals[i], 2) - self->linear.cost / used);
    }
    double slope = together * together > pow(SIGNIFICANT * variance, 2) * 2 * spread ? together / spread : 0;
    for (size_t i = 0; i < self->data.count; i++)
        deviations[i] = self->weights[i]
                            ? (float)sqrt(fmax(variance + slope * (self->image[i] - mean), variance / 20))
                            : 0;
}

/* The sum of a[i] b[i + lag] along an axis. */
static double lagged(const struct syrisc_data *data, const float *a, const float *b, int axis, size_t lag)
{
    size_t run = axis ? data->area : data->size[0], shift = axis ? lag * data->size[0] : lag;
    double sum = 0;
    for (size_t first = 0; first < data->count; first += run)
        sum += syrisc_dot(a + first, b + first + shift, run - shift);
    return sum;
}

static void find_correlations(const struct syrisc_fit *self, const float *even, struct covariance *covariance)
{
    const struct syrisc_data *data = &self->data;
    double all = syrisc_dot(even, even, data->count), noise = SIGNIFICANT / sqrt((double)data->used);
    for (int axis = 0; axis < 2; axis++)
        for (size_t lag = 1; lag <= MOST_LAGS && lag < data->size[axis]; covariance->reach[axis] = lag++)
            if (!((covariance->lags[axis][lag] = lagged(data, even, even, axis, lag) / all) > noise))
                break;
    size_t frame = data->count / data->frame_count;
    double others = (double)data->frame_count - 1, square = 0;
    for (size_t i = 0; others > 0 && i < frame; i++) {
        double sum = 0;
        for (size_t j = i; j < data->count; j += frame)
            sum += even[j];
        square += sum * sum;
    }
    if (others > 0 && (square - all) / all > noise * sqrt(2 * others))
        covariance->frames = (square - all) / all / others;
}

static void correlate_along(const struct syrisc_data *data, const struct covariance *covariance, int axis,
                            const float *from, float *to)
{
    size_t run = axis ? data->area : data->size[0];
    memcpy(to, from, data->count * sizeof *to);
    for (size_t lag = 1; lag <= covariance->reach[axis]; lag++) {
        size_t shift = axis ? lag * data->size[0] : lag;
        float share = (float)covariance->lags[axis][lag];
        for (size_t first = 0; first < data->count; first += run)
            for (size_t i = first; i < first + run - shift; i++) {
                to[i] += share * from[i + shift];
                to[i + shift] += share * from[i];
            }
    }
}

/* The variance of a weighted sum of the residuals. `sum` has the weights, and `work` room for two images
 * more.
 */
static double variance_of(const struct syrisc_data *data, const struct covariance *covariance, float *sum,
                          float *work)
{
    float *spread = work + data->count;
    for (size_t i = 0; i < data->count; i++)
        sum[i] *= covariance->deviations[i];
    correlate_along(data, covariance, 0, sum, work);
    correlate_along(data, covariance, 1, work, spread);
    size_t frame = data->count / data->frame_count;
    double shared = 0;
    for (size_t i = 0; covariance->frames > 0 && i < frame; i++) {
        double a = 0, b = 0;
        for (size_t j = i; j < data->count; j += frame) {
            a += sum[j];
            b += spread[j];
        }
        shared += a * b;
    }
    return (1 - covariance->frames) * syrisc_dot(sum, spread, data->count) + covariance->frames * shared;
}

static void find_errors(struct syrisc_fit *self, const struct syrisc_directions *directions, float *work)
{
    const struct syrisc_data *data = &self->data;
    size_t n = self->unknowns.count, count = data->count;
    struct covariance covariance = {.deviations = work + 3 * count};
    find_deviations(self, covariance.deviations);
    for (size_t i = 0; i < count; i++)
        work[i] = covariance.deviations[i] > 0 ? self->linear.residuals[i] / covariance.deviations[i] : 0;
    find_correlations(self, work, &covariance);
    self->correlation = fmax(covariance.lags[0][1], covariance.lags[1][1]);
    self->inflation = INFINITY;
    for (size_t i = 0; i < n; i++) {
        /* In units of its error for even noise of 1, which suits a float. */
        double plain = sqrt(directions->inverse[i * n + i]), even = syrisc_fit_chi_squared(self);
        self->estimates[i].error = syrisc_unknown_is_held(&self->unknowns.items[i]) ? 0 : INFINITY;
        if (!(plain > 0))
            continue;
        for (size_t k = 0; k < count; k++) {
            double sum = 0;
            for (size_t j = 0; j < n; j++)
                sum += directions->inverse[i * n + j] * self->linear.columns[j * count + k];
            work[k] = (float)(sum / plain);
        }
        /* Correlations that are cut off need not be those of any noise, and could give less than nothing. */
        double variance = fmax(variance_of(data, &covariance, work, work + count), even / 20);
        self->estimates[i].error = hypot(plain * sqrt(variance), self->estimates[i].drift);
        self->inflation = fmin(self->inflation, variance / even);
    }
    self->inflation = isfinite(self->inflation) ? fmax(self->inflation, 1) : 1;
}

static void find_groups(struct syrisc_fit *self, const struct syrisc_directions *directions)
{
    size_t n = self->unknowns.count;
    for (size_t i = 0; i < n; i++)
        self->estimates[i].group = 0;
    for (size_t k = 0; k < n; k++) {
        bool is_lost = directions->strengths[k] <= SYRISC_WEAKEST_DIRECTION;
        size_t members[SYRISC_MAX_UNKNOWNS], count = 0;
        for (size_t i = 0; i < n && directions->strengths[k] < WEAK_DIRECTION; i++)
            if (fabs(directions->vectors[i * n + k]) > (is_lost ? OPEN_PART : NAMED_PART))
                members[count++] = i;
        /* The scale and the offset of a faint image always trade off, and nobody asks for them. */
        if (count < 2 || (!is_lost && members[0] >= self->unknowns.of_scene))
            continue;
        for (size_t m = 0; m < count; m++) {
            struct syrisc_estimate *member = &self->estimates[members[m]];
            size_t earlier = member->group;
            for (size_t i = 0; earlier && i < n; i++)
                if (self->estimates[i].group == earlier)
                    self->estimates[i].group = k + 1;
            member->group = k + 1;
            member->error = is_lost ? INFINITY : member->error;
        }
    }
}

bool syrisc_fit_assess(struct syrisc_fit *self, struct syrisc_error *err)
{
    struct syrisc_directions directions;
    float *work = NULL;
    bool ok = syrisc_fit_directions(self, false, &directions, err) &&
              (work = syrisc_calloc(4 * self->data.count, sizeof *work, err));
    if (ok) {
        find_errors(self, &directions, work);
        find_groups(self, &directions);
    }
    free(directions.vectors);
    free(work);
    return ok;
}
