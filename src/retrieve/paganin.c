/* The thickness of a sample of one material from one image: Paganin's filter, in the sample's own scale. */
#include "retrieve/paganin.h"

#include "base/memory.h"
#include "materials/material.h"
#include "retrieve/filter.h"
#include "retrieve/relative.h"

enum quantity { THICKNESS, PHASE };

#define LEAST_FRINGE 0.005   /* relative to the empty beam */
#define MOST_EDGE_ERROR 0.03 /* in the image's middle, relative to the greatest thickness */

struct options {
    struct syrisc_retrieval_options common;
    struct syrisc_material_options material;
    double flat_level;
    int quantity, cut_fringes;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form), .absent = "the input's"

static const struct syrisc_key keys[] = {
    SYRISC_RETRIEVAL_KEYS,
    SYRISC_MATERIAL_KEYS(struct options),
    {KEY(flat_level, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 1e-30, .most = 1e30},
    {KEY(quantity, SYRISC_CHOICE), .choices = (const char *const[]){"thickness", "phase", NULL}},
    {SYRISC_KEY(struct options, cut_fringes, SYRISC_SWITCH), .fallback = "off"},
    {0},
};

struct paganin {
    struct syrisc_retrieval *retrieval;
    const struct options *options;
    enum quantity quantity;
    struct syrisc_relative relative;
    struct syrisc_filter filter;
    float *image;
};

/* The filter is 1 / (1 + (2 pi width f)^2), with the width in pixels and f in cycles per pixel. */
static double filter_width(const struct syrisc_setup *setup, int axis)
{
    double path = setup->distance * syrisc_setup_magnification(setup);
    return sqrt(syrisc_wavelength(setup->energy) * path * setup->ratio / (4 * M_PI)) /
           setup->pixel_size[axis];
}

bool syrisc_paganin_prepare(struct syrisc_filter *filter, struct syrisc_retrieval *retrieval,
                            struct syrisc_error *err)
{
    double reach[2] = {0};
    for (size_t i = 0; i < retrieval->setup_count; i++) {
        if (retrieval->setups[i].beta == 0)
            return syrisc_refuse(
                err, "the method needs a material that absorbs, but beta is 0; add --ratio or --beta");
        for (int axis = 0; axis < 2; axis++)
            reach[axis] =
                fmax(reach[axis], SYRISC_PAGANIN_WIDTHS * filter_width(&retrieval->setups[i], axis));
    }
    return syrisc_filter_init(filter, retrieval, reach, 0, err);
}

bool syrisc_paganin_apply(struct syrisc_filter *filter, const struct syrisc_setup *setup, const float *image,
                          double scale, float *result, struct syrisc_error *err)
{
    return syrisc_filter_forward(filter, image, SYRISC_MIRRORED, err) &&
           syrisc_filter_launch(filter, "paganin",
                                SYRISC_ARGUMENTS(SYRISC_SPECTRUM(filter->grid),
                                                 SYRISC_REAL(filter_width(setup, 0)),
                                                 SYRISC_REAL(filter_width(setup, 1))),
                                err) &&
           syrisc_filter_backward(filter, -scale, true, result, err);
}

/* By how much the image, averaged along one of its edges, varies within `depth` pixels of it beyond its
 * noise. */
static double edge_fringe(const float *image, const size_t size[2], int axis, int side, size_t depth)
{
    size_t stride = axis ? size[0] : 1, gap = axis ? 1 : size[0], lines = size[!axis];
    double least = INFINITY, most = -INFINITY, steps = 0;
    for (size_t i = 0; i <= depth; i++) {
        const float *pixel = image + (side ? size[axis] - 1 - i : i) * stride;
        double sum = *pixel;
        for (size_t line = 1; line < lines; line++, pixel += gap) {
            sum += pixel[gap];
            steps += pow(pixel[gap] - *pixel, 2) / (2 * (double)((lines - 1) * (depth + 1)));
        }
        least = fmin(least, sum / (double)lines);
        most = fmax(most, sum / (double)lines);
    }
    return fmax(most - least - fmax(5 * sqrt(steps / (double)lines), LEAST_FRINGE), 0);
}

/* Light that a fringe has carried across the edge is taken for absorption, and the filter spreads that
 * inwards. */
static bool check_edges(const struct paganin *self, const struct syrisc_setup *setup, size_t frame,
                        double scale, struct syrisc_error *err)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    const size_t size[] = {retrieval->model.width, retrieval->model.height};
    for (int axis = 0; axis < 2; axis++) {
        double width = filter_width(setup, axis), count = (double)size[axis];
        double path = setup->distance * syrisc_setup_magnification(setup);
        double fringe = fmax(sqrt(syrisc_wavelength(setup->energy) * path) / setup->pixel_size[axis], 1);
        size_t depth = (size_t)fmax(ceil(fringe), 2);
        if (2 * depth >= size[axis] || count > 2 * SYRISC_PAGANIN_WIDTHS * width)
            continue;
        double lost = fringe * (edge_fringe(self->image, size, axis, 0, depth) +
                                edge_fringe(self->image, size, axis, 1, depth));
        double error = lost / (2 * width * sinh(count / (2 * width))), most = 0;
        for (size_t i = 0; error > 0 && i < retrieval->measured.count; i++)
            most = fmax(most, fabs(retrieval->pixels[i] / scale));
        if (error > MOST_EDGE_ERROR * most)
            return syrisc_refuse(
                err,
                "%s: the %s edge of projection %zu cuts through fringes, and a filter that spans %.0f of "
                "its %zu pixels spreads their missing light over the whole result; take a %s image or a "
                "shorter distance, or add --cut-fringes to accept that",
                retrieval->options->input, axis ? "top or bottom" : "left or right", frame, 2 * width,
                size[axis], axis ? "taller" : "wider");
    }
    return true;
}

static bool retrieve_frame(struct paganin *self, size_t result, size_t frame, size_t distance,
                           struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_setup *setup = syrisc_retrieval_setup(retrieval, frame, distance);
    double scale = self->quantity == PHASE
                       ? -setup->ratio / 2
                       : 1 / syrisc_attenuation((struct syrisc_index){.beta = setup->beta}, setup->energy);
    return syrisc_relative_read(&self->relative, distance, frame, self->image, err) &&
           syrisc_paganin_apply(&self->filter, setup, self->image, scale, retrieval->pixels, err) &&
           (self->options->cut_fringes || check_edges(self, setup, frame, scale, err)) &&
           syrisc_retrieval_write(retrieval, result, frame, distance, retrieval->pixels, err);
}

static bool retrieve_all(struct paganin *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_measured *measured = &retrieval->measured;
    bool phase = self->quantity == PHASE;
    size_t result = syrisc_retrieval_add(retrieval, phase ? "phase" : "thickness", phase ? "rad" : "m", 1,
                                         &retrieval->options->output);
    if (!(self->image = syrisc_calloc(measured->bytes, 1, err)) || !syrisc_retrieval_open(retrieval, 1, err))
        return false;
    for (size_t distance = 0; distance < measured->distance_count; distance++)
        for (size_t frame = 0; frame < measured->supplies[SYRISC_PROJECTION].count; frame++)
            if (!retrieve_frame(self, result, frame, distance, err))
                return false;
    return true;
}

static bool settle(struct paganin *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct options *options = self->options;
    struct syrisc_needs needs = {true, true, true, isnan(options->flat_level), &options->material};
    if (!syrisc_retrieval_settle(retrieval, needs, err))
        return false;
    bool has_beta = !isnan(retrieval->setups->beta);
    self->quantity = options->quantity >= 0 ? options->quantity : has_beta ? THICKNESS : PHASE;
    syrisc_string_printf(&retrieval->report, "result     %s\n",
                         self->quantity == PHASE ? "phase in radians" : "thickness in metres");
    syrisc_retrieval_report_setups(retrieval);
    return self->quantity == PHASE || has_beta ||
           syrisc_refuse(
               err, "--ratio alone gives only the phase; for a thickness add --delta, --beta or --material");
}

static bool run(struct syrisc_retrieval *retrieval, const void *options, struct syrisc_error *err)
{
    struct paganin self = {.retrieval = retrieval, .options = options};
    bool ok = settle(&self, err) &&
              syrisc_relative_init(&self.relative, retrieval, self.options->flat_level, err) &&
              syrisc_paganin_prepare(&self.filter, retrieval, err) && retrieve_all(&self, err);
    syrisc_filter_clear(&self.filter);
    syrisc_relative_clear(&self.relative);
    free(self.image);
    return ok;
}

const struct syrisc_retrieval_method syrisc_paganin_method = {"paganin", keys, sizeof(struct options), run};
