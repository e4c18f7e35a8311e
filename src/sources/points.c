/* Incoherent points that stand for a Gaussian source spot and its grating. */
#include "base/memory.h"
#include "sources/internal.h"

#include <gsl/gsl_cdf.h>

#define SPOT_REACH 3.5 /* sigmas, at least */
/* A slit of the source grating is cut into so many equal parts. */
enum { LEAST_PARTS = 8, USUAL_MOST_PARTS = 12, MOST_PARTS = 20 };

struct node {
    double position, weight;
    double width; /* of the part of a slit that it stands for */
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

static bool add_node(struct axis *self, struct node node, struct syrisc_error *err)
{
    if (!syrisc_reserve(&self->nodes, &self->capacity, self->count + 1, sizeof *self->nodes, err))
        return false;
    self->nodes[self->count++] = node;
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

static double count_for_spacing(double sigma, double spacing, double reach)
{
    if (sigma < spacing / 32)
        return 1;
    return sigma < spacing / 2 ? 3 : 2 * ceil(reach * sigma / spacing) + 1;
}

/* Evenly spaced points, stretched so that their variance is exact. */
static bool sample_spot(struct axis *self, double sigma, double spacing, long wanted, double left_out,
                        struct syrisc_error *err)
{
    double reach = fmax(gsl_cdf_ugaussian_Qinv(left_out / 2), SPOT_REACH), variance = 0;
    double count = sigma == 0 ? 1 : wanted > 0 ? (double)wanted : count_for_spacing(sigma, spacing, reach);
    if (!(count <= SYRISC_MAX_SOURCE_POINTS))
        return refuse_count(count, err);
    if (count == 1)
        return add_node(self, (struct node){.weight = 1}, err);
    reach = fmin(reach, sqrt(1.4 * (count - 1)));
    for (size_t i = 0; i < (size_t)count; i++) {
        double position = reach * (2 * (double)i / (count - 1) - 1);
        if (!add_node(self, (struct node){position, gaussian(position, 1), 0}, err))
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
    long parts;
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

/* The nodes from `first` on stand for the same part of different slits, and now share it out by weight.
 * A point shifts a grating by whole samples only, so a few offsets, repeated in every slit, would be rounded
 * alike and falsify the visibility. Neighbouring parts go opposite ways, which keeps the period. */
static void spread_over_part(struct axis *self, size_t first, long part)
{
    double total = 0, before = 0;
    for (size_t i = first; i < self->count; i++)
        total += self->nodes[i].weight;
    for (size_t i = first; i < self->count; i++) {
        struct node *node = &self->nodes[i];
        node->position += (part % 2 ? -1 : 1) * node->width * ((before + node->weight / 2) / total - 0.5);
        before += node->weight;
    }
}

static bool sample_every_slit(struct axis *self, const struct mask *mask, struct syrisc_error *err)
{
    for (long part = 0; part < mask->parts; part++) {
        size_t first = self->count;
        for (long slit = -mask->slits; slit <= mask->slits; slit++) {
            double edge = mask->start + (double)slit * mask->period, reach = SPOT_REACH * mask->sigma;
            double low = fmax(edge, -reach), high = fmin(edge + mask->width, reach);
            double width = (high - low) / (double)mask->parts, position = low + ((double)part + 0.5) * width;
            if (width > 0 &&
                !add_node(self, (struct node){position, width * gaussian(position, mask->sigma), width}, err))
                return false;
        }
        spread_over_part(self, first, part);
    }
    return self->count ||
           syrisc_refuse(
               err, "a bar of the source grating hides the whole source spot; move it with grating_position");
}

/* Each part is visited in every stride-th slit, staggered, so that together they fill the spot. */
static bool sample_some_slits(struct axis *self, const struct mask *mask, long stride,
                              struct syrisc_error *err)
{
    long visits = mask->slits / stride + 1;
    double width = mask->width / (double)mask->parts;
    for (long part = 0; part < mask->parts; part++) {
        double offset = mask->start + ((double)part + 0.5) * width;
        size_t first = self->count;
        long stagger = (2 * part + 1 - mask->parts) * stride / (2 * mask->parts);
        for (long visit = -visits; visit <= visits; visit++) {
            double position = offset + (double)(stagger + visit * stride) * mask->period;
            if (fabs(position) <= SPOT_REACH * mask->sigma &&
                !add_node(self, (struct node){position, gaussian(position, mask->sigma), width}, err))
                return false;
        }
        normalise(self, first, width);
        spread_over_part(self, first, part);
    }
    return true;
}

static bool sample_mask(struct axis *self, const struct syrisc_source_settings *settings,
                        struct syrisc_point_needs needs, struct syrisc_error *err)
{
    double period = settings->grating_period, sigma = settings->size[0] / SYRISC_FWHM_PER_SIGMA;
    struct mask mask = {sigma,
                        period,
                        remainder(settings->grating_position + settings->grating_duty * period, period),
                        (1 - settings->grating_duty) * period,
                        (long)fmin(SPOT_REACH * sigma / period + 2, 1e15),
                        0};
    long wanted = settings->points[0];
    if (wanted == 1 || (wanted < 0 && isinf(needs.spacing[0])))
        return add_node(self, (struct node){.weight = open_share(&mask)}, err);
    double lit = fmin(mask.width, 2 * SPOT_REACH * sigma), slits = fmax(1, 2 * SPOT_REACH * sigma / period);
    double parts = fmin(fmax(ceil(lit / needs.spacing[0]), LEAST_PARTS), USUAL_MOST_PARTS),
           stride = floor(fmin(sigma, needs.slit_spacing) / period);
    /* Spreading the parts skews the spot, as the square of their width, which a sample's blur shows. */
    parts = fmax(isfinite(needs.slit_spacing) ? USUAL_MOST_PARTS : parts, ceil(2 * lit / sigma));
    if (wanted > 0) {
        stride = fmin(ceil(slits * parts / (double)wanted), floor(slits / 2));
        parts = fmax(2, round((double)wanted * fmax(stride, 1) / slits));
    }
    mask.parts = (long)fmin(parts, MOST_PARTS);
    bool ok = stride > 1 ? sample_some_slits(self, &mask, (long)fmin(stride, 1e15), err)
                         : sample_every_slit(self, &mask, err);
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

struct syrisc_source_point *syrisc_source_points(const struct syrisc_source *self,
                                                 struct syrisc_point_needs needs, size_t *count,
                                                 struct syrisc_error *err)
{
    const struct syrisc_source_settings *settings = &self->details->settings;
    struct axis axes[2] = {0};
    bool ok = true;
    for (int axis = 0; ok && axis < 2; axis++)
        ok = axis == 0 && !isnan(settings->grating_period)
                 ? sample_mask(&axes[0], settings, needs, err)
                 : sample_spot(&axes[axis], self->size[axis] / SYRISC_FWHM_PER_SIGMA, needs.spacing[axis],
                               settings->points[axis], needs.left_out, err);
    struct syrisc_source_point *points = ok ? combine(axes, count, err) : NULL;
    if (!points)
        syrisc_section_locate(self->section, "size", err);
    free(axes[0].nodes);
    free(axes[1].nodes);
    return points;
}
