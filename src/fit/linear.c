/* The linear problem at the present values. */
#include "base/memory.h"
#include "fit/fit.h"

#include <gsl/gsl_eigen.h>

double syrisc_dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

/* Weighs neighbours that lie 2^level apart by 1, 2, 1 along both axes. Levels in turn make a wide, round
 * blur, in a time that does not grow with its width. */
static void smooth(const struct syrisc_data *data, float *pixels, int level)
{
    size_t gap = (size_t)1 << level;
    for (size_t image = 0; image < data->images; image++)
        for (int axis = 0; axis < 2; axis++) {
            size_t along = axis ? data->size[0] : 1, length = data->size[axis];
            for (size_t line = 0; line < data->size[!axis]; line++)
                for (size_t start = 0; start < gap && length > 1; start++) {
                    float *row = pixels + image * data->area + line * (axis ? 1 : data->size[0]), before = 0;
                    for (size_t i = start; i < length; i += gap) {
                        float own = row[i * along], after = i + gap < length ? row[(i + gap) * along] : 0;
                        row[i * along] = (before + 2 * own + after) / 4;
                        before = own;
                    }
                }
        }
}

void syrisc_fit_residuals(const struct syrisc_fit *self, const float *image, const double *values,
                          float *residuals)
{
    double scale = syrisc_fit_scale(self, values), offset = syrisc_fit_offset(self, values);
    for (size_t i = 0; i < self->data.count; i++)
        residuals[i] = self->weights[i]
                           ? (float)(self->weights[i] * (scale * image[i] + offset - self->data.pixels[i]))
                           : 0;
    for (int level = 0; level < self->linear.level; level++)
        smooth(&self->data, residuals, level);
}

static void multiply_out(struct syrisc_fit *self)
{
    struct syrisc_linear *linear = &self->linear;
    size_t n = self->unknowns.count, count = self->data.count;
    linear->cost = syrisc_dot(linear->residuals, linear->residuals, count);
    for (size_t i = 0; i < n; i++) {
        const float *column = linear->columns + i * count;
        linear->gradient[i] = syrisc_dot(column, linear->residuals, count);
        for (size_t j = 0; j <= i; j++)
            linear->normal[i * n + j] = linear->normal[j * n + i] =
                syrisc_dot(column, linear->columns + j * count, count);
    }
}

void syrisc_fit_linearise(struct syrisc_fit *self, int level)
{
    const struct syrisc_unknowns *unknowns = &self->unknowns;
    size_t count = self->data.count;
    self->linear.level = level;
    syrisc_fit_residuals(self, self->image, self->values, self->linear.residuals);
    for (size_t i = 0; i < unknowns->count; i++) {
        bool is_of_scene = i < unknowns->of_scene;
        const float *slopes = is_of_scene                  ? self->slopes + i * count
                              : (long)i == unknowns->scale ? self->image
                                                           : NULL;
        float *column = self->linear.columns + i * count,
              factor = is_of_scene ? (float)syrisc_fit_scale(self, self->values) : 1;
        for (size_t j = 0; j < count; j++)
            column[j] = self->weights[j] ? self->weights[j] * (slopes ? factor * slopes[j] : 1) : 0;
        for (int k = 0; k < level; k++)
            smooth(&self->data, column, k);
    }
    multiply_out(self);
}

void syrisc_fit_smooth(struct syrisc_fit *self)
{
    struct syrisc_linear *linear = &self->linear;
    for (size_t i = 0; i < self->unknowns.count; i++)
        smooth(&self->data, linear->columns + i * self->data.count, linear->level);
    smooth(&self->data, linear->residuals, linear->level++);
    multiply_out(self);
}

bool syrisc_fit_is_free(const struct syrisc_fit *self, size_t index)
{
    const struct syrisc_unknown *unknown = &self->unknowns.items[index];
    double value = self->values[index], gradient = self->linear.gradient[index];
    if (self->is_aligning && index < self->unknowns.of_scene && !self->estimates[index].moves_edges)
        return false;
    return self->linear.normal[index * (self->unknowns.count + 1)] > 0 &&
           !(value <= unknown->low && gradient >= 0) && !(value >= unknown->high && gradient <= 0);
}

double syrisc_fit_change(const struct syrisc_fit *self, const double *step)
{
    size_t n = self->unknowns.count;
    double sum = 0;
    for (size_t i = 0; i < n * n; i++)
        sum += step[i / n] * self->linear.normal[i] * step[i % n];
    return sum;
}

static void invert(struct syrisc_directions *self, size_t n)
{
    for (size_t i = 0; i < n * n; i++) {
        const double *a = self->vectors + i / n * n, *b = self->vectors + i % n * n;
        double sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += self->strengths[k] > SYRISC_WEAKEST_DIRECTION ? a[k] * b[k] / self->strengths[k] : 0;
        self->inverse[i] = sum * self->scales[i / n] * self->scales[i % n];
    }
}

bool syrisc_fit_directions(const struct syrisc_fit *self, bool only_free,
                           struct syrisc_directions *directions, struct syrisc_error *err)
{
    size_t n = self->unknowns.count;
    const double *normal = self->linear.normal;
    double *scales = directions->scales;
    if (!(directions->vectors = syrisc_calloc(2 * n * n + 4 * n, sizeof(double), err)))
        return false;
    double *scaled = directions->inverse = directions->vectors + n * n, *work = scaled + n * n;
    for (size_t i = 0; i < n; i++)
        scales[i] = normal[i * n + i] > 0 && (!only_free || syrisc_fit_is_free(self, i))
                        ? 1 / sqrt(normal[i * n + i])
                        : 0;
    bool is_finite = isfinite(self->linear.cost);
    for (size_t i = 0; i < n * n; i++)
        is_finite &=
            isfinite(scaled[i] = i / n == i % n ? 1 : normal[i] * scales[i / n] * scales[i % n]) != 0;
    if (!is_finite)
        return syrisc_fail(err,
                           "the differences between the model and the measurement are too large to add up");
    gsl_eigen_symmv_workspace space = {n, work, work + n, work + 2 * n, work + 3 * n};
    gsl_matrix_view matrix = gsl_matrix_view_array(scaled, n, n),
                    vectors = gsl_matrix_view_array(directions->vectors, n, n);
    gsl_vector_view strengths = gsl_vector_view_array(directions->strengths, n);
    gsl_eigen_symmv(&matrix.matrix, &strengths.vector, &vectors.matrix, &space);
    invert(directions, n);
    return true;
}

bool syrisc_fit_solve(const struct syrisc_fit *self, double *step, struct syrisc_error *err)
{
    size_t n = self->unknowns.count;
    struct syrisc_directions directions;
    bool ok = syrisc_fit_directions(self, true, &directions, err);
    for (size_t i = 0; ok && i < n; i++) {
        step[i] = 0;
        for (size_t j = 0; j < n; j++)
            step[i] -= directions.inverse[i * n + j] * self->linear.gradient[j];
    }
    free(directions.vectors);
    return ok;
}
