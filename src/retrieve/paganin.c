/* The thickness of a sample of one material from one image: Paganin's filter, in the sample's own scale. */
#include "base/memory.h"
#include "materials/material.h"
#include "propagation/general/grid.h"
#include "retrieve/retrieval.h"

enum quantity { THICKNESS, PHASE };
/* The filter's kernel falls by e over its width; the image is continued for so many widths. */
enum { MARGIN_WIDTHS = 10, LEAST_MARGIN = 16 };
enum { MOST_RELATIVE = 4 }; /* that fringes reach, relative to the empty beam */

struct options {
    struct syrisc_retrieval_options common;
    double energy, distance, source_distance, pixel_size[2];
    char *material;
    double density, delta, beta, ratio, flat_level;
    int quantity;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form), .absent = "the input's"

static const struct syrisc_key keys[] = {
    SYRISC_RETRIEVAL_KEYS,
    {KEY(energy, SYRISC_SCALAR), .dimension = SYRISC_ENERGY, .sign = SYRISC_POSITIVE},
    {KEY(distance, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE},
    {KEY(source_distance, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE},
    {KEY(pixel_size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE},
    {KEY(material, SYRISC_WORDS)},
    {KEY(density, SYRISC_SCALAR), .dimension = SYRISC_DENSITY, .sign = SYRISC_POSITIVE},
    {KEY(delta, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1},
    {KEY(beta, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1},
    {KEY(ratio, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1e12},
    {KEY(flat_level, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 1e-30, .most = 1e30},
    {KEY(quantity, SYRISC_CHOICE), .choices = (const char *const[]){"thickness", "phase", NULL}},
    {0},
};

struct paganin {
    struct syrisc_retrieval *retrieval;
    double ratio, flat_level;
    enum quantity quantity;
    struct syrisc_window image;
    struct syrisc_grid *grid;
    struct syrisc_buffer *flat, *mean;
};

static double either(double given, double otherwise)
{
    return isnan(given) ? otherwise : given;
}

static bool refuse_missing(const struct syrisc_dataset *dataset, const struct options *options,
                           const char *what, const char *flag, struct syrisc_error *err)
{
    if (syrisc_dataset_sweeps(dataset))
        return syrisc_refuse(
            err,
            "%s is a sweep of %s, and does not give %s for all frames alike; simulate each value by "
            "itself, or retrieve one frame at a time and add %s",
            options->common.input, dataset->sweep, what, flag);
    return syrisc_refuse(err, "%s does not give %s; add %s", options->common.input, what, flag);
}

/* One flag cannot stand for all the values of a sweep. */
static bool check_sweep(const struct paganin *self, const struct options *options, struct syrisc_error *err)
{
    const struct syrisc_dataset *model = &self->retrieval->model;
    double geometry =
        model->optics.energy + model->source_distance + model->pixel_size[0] + model->pixel_size[1];
    for (size_t i = 0; i < model->distance_count; i++)
        geometry += model->distances[i];
    if (!syrisc_dataset_sweeps(model) || !isnan(geometry))
        return true;
    if (self->retrieval->measured.supplies[SYRISC_PROJECTION].count > 1)
        return refuse_missing(model, options, "the energy and geometry", "its values as flags", err);
    return !isnan(either(options->source_distance, model->source_distance)) ||
           refuse_missing(model, options, "the source's distance", "--source-distance", err);
}

static bool settle_geometry(struct syrisc_dataset *model, const struct options *options,
                            struct syrisc_error *err)
{
    model->optics.energy = either(options->energy, model->optics.energy);
    model->source_distance =
        either(options->source_distance, model->source_distance > 0 ? model->source_distance : INFINITY);
    for (int axis = 0; axis < 2; axis++)
        model->pixel_size[axis] = either(options->pixel_size[axis], model->pixel_size[axis]);
    if (!isnan(options->distance)) {
        if (model->distance_count > 1)
            return syrisc_refuse(err, "--distance: %s has %zu distances of its own", options->common.input,
                                 model->distance_count);
        model->distances = &options->distance;
        model->distance_count = 1;
    }
    if (!(model->optics.energy > 0))
        return refuse_missing(model, options, "the energy", "--energy, such as 20keV", err);
    if (!(model->pixel_size[0] > 0 && model->pixel_size[1] > 0))
        return refuse_missing(model, options, "the pixel size", "--pixel-size, such as 1.2um", err);
    bool known = model->distance_count > 0;
    for (size_t i = 0; i < model->distance_count; i++)
        known = known && model->distances[i] >= 0;
    return known ||
           refuse_missing(model, options, "the detector's distance", "--distance, such as 50cm", err);
}

static bool look_up_material(struct syrisc_dataset *model, const struct options *options,
                             struct syrisc_error *err)
{
    struct syrisc_catalogue *catalogue = syrisc_catalogue_create(NULL, NULL, err);
    const struct syrisc_material *material =
        catalogue ? syrisc_catalogue_vary(catalogue, options->material, options->density, -1, err) : NULL;
    struct syrisc_index index = {0};
    bool ok = material && syrisc_material_index(material, model->optics.energy, &index, err);
    syrisc_catalogue_destroy(catalogue);
    model->optics.delta = index.delta;
    model->optics.beta = index.beta;
    return ok || syrisc_error_prefix(err, "--material");
}

static bool settle_optics(struct paganin *self, const struct options *options, struct syrisc_error *err)
{
    struct syrisc_dataset *model = &self->retrieval->model;
    if (!isnan(options->density) && !options->material)
        return syrisc_refuse(err, "--density needs --material");
    if (!isnan(options->ratio) && !isnan(options->delta) && !isnan(options->beta))
        return syrisc_refuse(err, "give two of --delta, --beta and --ratio, not all three");
    /* The file's constants hold at its own energy only. */
    const struct syrisc_measured *measured = &self->retrieval->measured;
    struct syrisc_optics own = syrisc_dataset_optics(measured->dataset, measured->layer);
    bool is_stale = !isnan(own.delta) && fabs(model->optics.energy / own.energy - 1) > 1e-5;
    if (is_stale)
        model->optics.delta = model->optics.beta = NAN;
    if (options->material || is_stale || !isnan(options->delta) || !isnan(options->beta))
        model->material = options->material;
    if (options->material && !look_up_material(model, options, err))
        return false;
    model->optics.delta = either(options->delta, either(options->ratio * options->beta, model->optics.delta));
    model->optics.beta = either(options->beta, isnan(options->ratio) ? model->optics.beta
                                                                     : model->optics.delta / options->ratio);
    self->ratio = either(options->ratio, model->optics.delta / model->optics.beta);
    if (model->optics.beta == 0)
        return syrisc_refuse(
            err, "the method needs a material that absorbs, but beta is 0; add --ratio or --beta");
    if (is_stale && isnan(self->ratio))
        return syrisc_refuse(
            err,
            "--energy: %s gives the constants of its sample (%s) at %.6g keV only; add --material, "
            "--delta with --beta, or --ratio",
            options->common.input, measured->dataset->material ? measured->dataset->material : "unnamed",
            own.energy);
    if (!(self->ratio >= 0))
        return refuse_missing(model, options, "a material with positive constants",
                              "--material, --delta with --beta, or --ratio", err);
    self->quantity = options->quantity >= 0      ? options->quantity
                     : isnan(model->optics.beta) ? PHASE
                                                 : THICKNESS;
    return self->quantity == PHASE || !isnan(model->optics.beta) ||
           syrisc_refuse(
               err, "--ratio alone gives only the phase; for a thickness add --delta, --beta or --material");
}

/* Without flats, another program's images must already have been divided by the empty beam. */
static bool check_relative(struct syrisc_measured *measured, const struct options *options,
                           struct syrisc_error *err)
{
    if (!syrisc_reader_read_plane(measured->supplies[SYRISC_PROJECTION].reader, SYRISC_PROJECTION, 0,
                                  measured->layer, measured->pixels, err))
        return false;
    size_t count = measured->bytes / sizeof *measured->pixels, bright = 0;
    for (size_t i = 0; i < count; i++)
        bright += measured->pixels[i] > MOST_RELATIVE;
    return 10 * bright <= count || refuse_missing(measured->dataset, options, "the counts of the empty beam",
                                                  "--flats FILE or --flat-level COUNTS", err);
}

static bool settle_flat(struct paganin *self, const struct options *options, struct syrisc_error *err)
{
    struct syrisc_measured *measured = &self->retrieval->measured;
    self->flat_level = either(options->flat_level, 1);
    if (!isnan(options->flat_level))
        return !options->common.flats || syrisc_refuse(err, "give --flats or --flat-level, not both");
    if (measured->supplies[SYRISC_FLAT].count)
        return (self->flat = syrisc_buffer_acquire(measured->queue, measured->bytes, err)) != NULL;
    if (!measured->dataset->scene)
        return check_relative(measured, options, err);
    self->flat_level = measured->dataset->empty_beam;
    return self->flat_level > 0 ||
           refuse_missing(measured->dataset, options, "the empty beam",
                          "flats = 1 to its [scan], --flats FILE or --flat-level COUNTS", err);
}

static double magnification(const struct syrisc_dataset *model, size_t distance)
{
    return 1 + model->distances[distance] / model->source_distance;
}

/* The filter is 1 / (1 + (2 pi width f)^2), with the width in pixels and f in cycles per pixel. */
static double filter_width(const struct paganin *self, size_t distance, int axis)
{
    const struct syrisc_dataset *model = &self->retrieval->model;
    double path = model->distances[distance] * magnification(model, distance);
    return sqrt(syrisc_wavelength(model->optics.energy) * path * self->ratio / (4 * M_PI)) /
           model->pixel_size[axis];
}

static double widest_filter(const struct paganin *self, int axis)
{
    double width = 0;
    for (size_t distance = 0; distance < self->retrieval->measured.distance_count; distance++)
        width = fmax(width, filter_width(self, distance, axis));
    return width;
}

static bool make_grid(struct paganin *self, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &self->retrieval->measured;
    const struct syrisc_device_info *info = syrisc_queue_info(measured->queue);
    self->image =
        (struct syrisc_window){.count = {(long)measured->dataset->width, (long)measured->dataset->height}};
    long extent[2];
    for (int axis = 0; axis < 2; axis++) {
        long count = self->image.count[axis];
        long margin = (long)fmin(MARGIN_WIDTHS * widest_filter(self, axis), (double)count) + LEAST_MARGIN;
        extent[axis] = syrisc_line_shape(count + 2 * margin, false, SYRISC_SINGLE, info).length;
        self->image.first[axis] = (extent[axis] - count) / 2;
    }
    struct syrisc_grid_shape shape = syrisc_grid_shape(extent, false, true, SYRISC_SINGLE, info);
    return syrisc_grid_check_room(&shape, 4 * measured->bytes, info, err) &&
           (self->mean = syrisc_buffer_acquire(measured->queue, measured->bytes, err)) &&
           (self->grid = syrisc_grid_create(measured->queue, &shape, 1, err));
}

static bool retrieve_frame(struct paganin *self, size_t result, size_t frame, size_t distance,
                           struct syrisc_error *err)
{
    struct syrisc_measured *measured = &self->retrieval->measured;
    const struct syrisc_dataset *model = &self->retrieval->model;
    struct syrisc_grid *grid = self->grid;
    const long *extent = grid->shape.extent, *first = self->image.first, *count = self->image.count;
    double scale = self->quantity == PHASE
                       ? self->ratio / 2
                       : -1 / syrisc_attenuation((struct syrisc_index){.beta = model->optics.beta},
                                                 model->optics.energy);
    return syrisc_measured_mean(measured, SYRISC_PROJECTION, distance, frame, 1, self->mean, err) &&
           syrisc_measured_launch(measured, "paganin_begin", extent[0], extent[1],
                                  SYRISC_ARGUMENTS(SYRISC_BUFFER(grid->image),
                                                   SYRISC_INT2(extent[0], extent[1]),
                                                   SYRISC_INT2(first[0], first[1]),
                                                   SYRISC_INT2(count[0], count[1]), SYRISC_BUFFER(self->mean),
                                                   SYRISC_BUFFER(self->flat), SYRISC_REAL(self->flat_level)),
                                  err) &&
           syrisc_grid_forward(grid, 1, err) &&
           syrisc_measured_launch(measured, "paganin_filter", extent[1], extent[0],
                                  SYRISC_ARGUMENTS(SYRISC_BUFFER(grid->spectrum),
                                                   SYRISC_INT2(extent[1], extent[0]),
                                                   SYRISC_BUFFER(grid->frequencies),
                                                   SYRISC_REAL(filter_width(self, distance, 0)),
                                                   SYRISC_REAL(filter_width(self, distance, 1))),
                                  err) &&
           syrisc_grid_backward(grid, 1, 0, extent[1], err) &&
           syrisc_measured_launch(
               measured, "paganin_end", count[0], count[1],
               SYRISC_ARGUMENTS(SYRISC_BUFFER(grid->image), SYRISC_INT2(extent[0], extent[1]),
                                SYRISC_INT2(first[0], first[1]), SYRISC_INT2(count[0], count[1]),
                                SYRISC_BUFFER(self->mean), SYRISC_REAL(scale)),
               err) &&
           syrisc_queue_read(measured->queue, self->mean, 0, measured->pixels, measured->bytes, err) &&
           syrisc_retrieval_write(self->retrieval, result, frame, distance, measured->pixels, err);
}

static bool renew_flat(struct paganin *self, size_t frame, size_t distance, struct syrisc_error *err)
{
    struct syrisc_measured *measured = &self->retrieval->measured;
    const struct syrisc_supply *flats = &measured->supplies[SYRISC_FLAT];
    bool is_new;
    return syrisc_measured_begin(measured, distance, frame, &is_new, err) &&
           (!is_new || !self->flat ||
            (syrisc_measured_mean(measured, SYRISC_FLAT, distance, flats->first, flats->used, self->flat,
                                  err) &&
             syrisc_measured_check_flat(measured, self->flat, err)));
}

static bool retrieve_all(struct paganin *self, const struct options *options, struct syrisc_error *err)
{
    struct syrisc_measured *measured = &self->retrieval->measured;
    bool phase = self->quantity == PHASE;
    size_t result = syrisc_retrieval_add(self->retrieval, phase ? "phase" : "thickness", phase ? "rad" : "m",
                                         1, &options->common.output);
    if (!syrisc_retrieval_open(self->retrieval, 1, err) || !make_grid(self, err))
        return false;
    for (size_t distance = 0; distance < measured->distance_count; distance++)
        for (size_t frame = 0; frame < measured->supplies[SYRISC_PROJECTION].count; frame++)
            if (!renew_flat(self, frame, distance, err) ||
                !retrieve_frame(self, result, frame, distance, err))
                return false;
    return true;
}

static void report(const struct paganin *self)
{
    const struct syrisc_dataset *model = &self->retrieval->model;
    struct syrisc_string *text = &self->retrieval->report;
    const char *name = model->material ? model->material : "";
    syrisc_string_printf(text, "result     %s\nenergy     %.6g keV\nmaterial   %s%sdelta / beta = %.4g",
                         self->quantity == PHASE ? "phase in radians" : "thickness in metres",
                         model->optics.energy, name, *name ? ": " : "", self->ratio);
    if (!isnan(model->optics.beta))
        syrisc_string_printf(text, ", delta = %.4g, beta = %.4g", model->optics.delta, model->optics.beta);
    for (size_t i = 0; i < model->distance_count; i++)
        syrisc_string_printf(text, "\ndistance   %s, magnification %.4g, a pixel spans %s of the sample",
                             syrisc_show_length(model->distances[i]).text, magnification(model, i),
                             syrisc_show_length(model->pixel_size[0] / magnification(model, i)).text);
    for (int axis = 0; axis < 2; axis++) {
        double width = widest_filter(self, axis);
        long count = self->image.count[axis];
        if (count > 1 && MARGIN_WIDTHS * width > (double)count) {
            syrisc_string_printf(text,
                                 "\nwarning    the filter spans %.0f pixels of %ld, so fringes at the "
                                 "image's edges shift the whole result",
                                 2 * width, count);
            break;
        }
    }
    if (!self->flat)
        syrisc_string_printf(text, "\nempty beam taken as %.6g", self->flat_level);
    syrisc_string_printf(text, "\n");
}

static bool run(struct syrisc_retrieval *retrieval, const void *options, struct syrisc_error *err)
{
    struct paganin self = {.retrieval = retrieval};
    bool ok = check_sweep(&self, options, err) && settle_geometry(&retrieval->model, options, err) &&
              settle_optics(&self, options, err) && settle_flat(&self, options, err) &&
              retrieve_all(&self, options, err);
    if (ok)
        report(&self);
    syrisc_grid_destroy(self.grid);
    syrisc_buffer_release(self.flat);
    syrisc_buffer_release(self.mean);
    return ok;
}

const struct syrisc_retrieval_method syrisc_paganin_method = {"paganin", keys, sizeof(struct options), run};
