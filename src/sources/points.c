/* Incoherent points that stand for a Gaussian source spot and its grating. */
#include "base/memory.h"
#include "sources/internal.h"

#include <gsl/gsl_integration.h>

#define SPOT_REACH 3.5 /* sigmas */
/* Six nodes give the visibility of sharp fringes to 2 %; three are 11 % off. GSL holds Gauss-Legendre rules
 * of up to 20 nodes ready, and so cannot fail for them. */
enum { LEAST_SLIT_NODES = 6, USUAL_MOST_SLIT_NODES = 10, MOST_SLIT_NODES = 20 };

struct node {
    double position, weight;
};

struct axis {
    struct node *nodes;
    size_t count, capacity;
};

static bool refuse_count(double count, struct syrisc_error *err)
{
    return syrisc_refuse(err,
                         "the source needs %.0f points, more than the limit of %d; set fewer with points",
                         count, SYRISC_MAX_SOURCE_POINTS);
}

static bool add_node(struct axis *self, double position, double weight, struct syrisc_error *err)
{
    if (!syrisc_reserve(&self->nodes, &self->capacity, self->count + 1, sizeof *self->nodes, err))
        return false;
    self->nodes[self->count++] = (struct node){position, weight};
    return true;
}

static double gaussian(double position, double sigma)
{
    return exp(-position * position / (2 * sigma * sigma));
}

static void normalise(struct axis *self, size_t first, double total)
{
    double sum = 0;
    for (size_t i = first; i < self->count; i++)
        sum += self->nodes[i].weight;
    for (size_t i = first; i < self->count; i++)
        self->nodes[i].weight *= total / sum;
}

static double count_for_spacing(double sigma, double spacing)
{
    if (sigma < spacing / 32)
        return 1;
    return sigma < spacing / 2 ? 3 : 2 * ceil(SPOT_REACH * sigma / spacing) + 1;
}

/* Evenly spaced points, stretched so that their variance is exact. */
static bool sample_spot(struct axis *self, double sigma, double spacing, long wanted,
                        struct syrisc_error *err)
{
    double count = sigma == 0 ? 1 : wanted > 0 ? (double)wanted : count_for_spacing(sigma, spacing);
    if (!(count <= SYRISC_MAX_SOURCE_POINTS))
        return refuse_count(count, err);
    if (count == 1)
        return add_node(self, 0, 1, err);
    double reach = fmin(SPOT_REACH, sqrt(1.4 * (count - 1))), variance = 0;
    for (size_t i = 0; i < (size_t)count; i++) {
        double position = reach * (2 * (double)i / (count - 1) - 1);
        if (!add_node(self, position, gaussian(position, 1), err))
            return false;
    }
    normalise(self, 0, 1);
    for (size_t i = 0; i < self->count; i++)
        variance += self->nodes[i].weight * self->nodes[i].position * self->nodes[i].position;
    for (size_t i = 0; i < self->count; i++)
        self->nodes[i].position *= sigma / sqrt(variance);
    return true;
}

/* Slit i spans start + i period to that plus width. */
struct mask {
    double sigma, period, start, width;
    long slits; /* to either side of slit 0 that the spot can reach */
    const gsl_integration_glfixed_table *rule;
};

static double spot_share(double sigma, double low, double high)
{
    return (erf(high / (sigma * M_SQRT2)) - erf(low / (sigma * M_SQRT2))) / 2;
}

static double open_share(const struct mask *mask)
{
    if (mask->sigma > mask->period) /* exact to 1e-8 */
        return mask->width / mask->period;
    double share = 0;
    for (int slit = -8; slit <= 8; slit++)
        share += spot_share(mask->sigma, mask->start + slit * mask->period,
                            mask->start + slit * mask->period + mask->width);
    return share;
}

static bool sample_every_slit(struct axis *self, const struct mask *mask, struct syrisc_error *err)
{
    for (long slit = -mask->slits; slit <= mask->slits; slit++) {
        double edge = mask->start + (double)slit * mask->period, reach = SPOT_REACH * mask->sigma;
        double low = fmax(edge, -reach), high = fmin(edge + mask->width, reach), position, weight;
        for (size_t i = 0; low < high && i < mask->rule->n; i++) {
            gsl_integration_glfixed_point(low, high, i, &position, &weight, mask->rule);
            if (!add_node(self, position, weight * gaussian(position, mask->sigma), err))
                return false;
        }
    }
    return self->count ||
           syrisc_refuse(
               err, "a bar of the source grating hides the whole source spot; move it with grating_position");
}

/* Each node of the slit's rule visits every stride-th slit, staggered, so that together they fill the spot.
 */
static bool sample_some_slits(struct axis *self, const struct mask *mask, long stride,
                              struct syrisc_error *err)
{
    long nodes = (long)mask->rule->n, visits = mask->slits / stride + 1;
    for (long i = 0; i < nodes; i++) {
        double offset, weight;
        gsl_integration_glfixed_point(mask->start, mask->start + mask->width, (size_t)i, &offset, &weight,
                                      mask->rule);
        size_t first = self->count;
        long stagger = (2 * i + 1 - nodes) * stride / (2 * nodes);
        for (long visit = -visits; visit <= visits; visit++) {
            double position = offset + (double)(stagger + visit * stride) * mask->period;
            if (fabs(position) <= SPOT_REACH * mask->sigma &&
                !add_node(self, position, gaussian(position, mask->sigma), err))
                return false;
        }
        normalise(self, first, weight);
    }
    return true;
}

static bool sample_mask(struct axis *self, const struct syrisc_source_settings *settings, double spacing,
                        struct syrisc_error *err)
{
    double period = settings->grating_period, sigma = settings->size[0] / SYRISC_FWHM_PER_SIGMA;
    struct mask mask = {sigma,
                        period,
                        remainder(settings->grating_position + settings->grating_duty * period, period),
                        (1 - settings->grating_duty) * period,
                        (long)fmin(SPOT_REACH * sigma / period + 2, 1e15),
                        NULL};
    long wanted = settings->points[0];
    if (wanted == 1 || (wanted < 0 && isinf(spacing)))
        return add_node(self, 0, open_share(&mask), err);
    double lit = fmin(mask.width, 2 * SPOT_REACH * sigma), slits = fmax(1, 2 * SPOT_REACH * sigma / period);
    double nodes = fmin(fmax(ceil(lit / spacing), LEAST_SLIT_NODES), USUAL_MOST_SLIT_NODES),
           stride = floor(sigma / period);
    nodes = fmax(nodes, ceil(2 * lit / sigma));
    if (wanted > 0) {
        stride = fmin(ceil(slits * nodes / (double)wanted), floor(slits / 2));
        nodes = fmax(2, round((double)wanted * fmax(stride, 1) / slits));
    }
    gsl_integration_glfixed_table *rule =
        gsl_integration_glfixed_table_alloc((size_t)fmin(nodes, MOST_SLIT_NODES));
    mask.rule = rule;
    bool ok = stride > 1 ? sample_some_slits(self, &mask, (long)fmin(stride, 1e15), err)
                         : sample_every_slit(self, &mask, err);
    gsl_integration_glfixed_table_free(rule);
    normalise(self, 0, open_share(&mask));
    return ok;
}

static struct syrisc_source_point *combine(const struct axis axes[2], size_t *count, struct syrisc_error *err)
{
    *count = axes[0].count * axes[1].count;
    if (*count > SYRISC_MAX_SOURCE_POINTS) {
        refuse_count((double)*count, err);
        return NULL;
    }
    struct syrisc_source_point *points = syrisc_calloc(*count, sizeof *points, err);
    for (size_t i = 0; points && i < *count; i++) {
        struct node x = axes[0].nodes[i % axes[0].count], y = axes[1].nodes[i / axes[0].count];
        points[i] = (struct syrisc_source_point){{x.position, y.position}, x.weight * y.weight};
    }
    return points;
}

struct syrisc_source_point *syrisc_source_points(const struct syrisc_source *self, const double spacing[2],
                                                 size_t *count, struct syrisc_error *err)
{
    const struct syrisc_source_settings *settings = &self->details->settings;
    struct axis axes[2] = {0};
    bool ok = true;
    for (int axis = 0; ok && axis < 2; axis++)
        ok = axis == 0 && !isnan(settings->grating_period)
                 ? sample_mask(&axes[0], settings, spacing[0], err)
                 : sample_spot(&axes[axis], self->size[axis] / SYRISC_FWHM_PER_SIGMA, spacing[axis],
                               settings->points[axis], err);
    struct syrisc_source_point *points = ok ? combine(axes, count, err) : NULL;
    if (!points)
        syrisc_section_blame(self->section, "size", err);
    free(axes[0].nodes);
    free(axes[1].nodes);
    return points;
}
