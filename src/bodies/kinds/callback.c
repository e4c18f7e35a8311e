#include "base/memory.h"
#include "bodies/custom.h"

#include <string.h>

/* Rays go to the callback in bands of whole rows, of about so many samples. */
enum { BAND_SAMPLES = 1 << 16 };

struct callback {
    struct syrisc_custom custom;
    syrisc_thickness_callback *function;
    void *user;
};

/* As the public header describes it. */
struct ray {
    double origin[3], direction[3], least, greatest;
};

struct band {
    struct ray *rays;
    size_t *samples; /* of the band, for each ray */
    double *paths, *thickness;
    void *spans;
    struct syrisc_buffer *buffer;
};

static const struct syrisc_key keys[] = {SYRISC_CUSTOM_KEYS, {0}};

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct callback *self = body->shape;
    const struct syrisc_attachment *attachment = syrisc_inputs_find(loader->inputs, body->name);
    if (!attachment || !attachment->callback)
        return syrisc_section_refuse(
            body->section, NULL, err,
            "no callback called \"%s\" is attached; a program supplies it with syrisc_scene_attach_callback, "
            "and a scene file can use [kernel] instead",
            body->name);
    self->function = attachment->callback;
    self->user = attachment->user;
    return true;
}

static struct syrisc_footprint footprint(const void *shape, size_t samples)
{
    (void)shape;
    return (struct syrisc_footprint){samples * sizeof(double), samples * sizeof(double)};
}

/* As cast_ray in rays.cl. `inverse` leads from the plane's frame into the body's. */
static struct ray make_ray(const struct syrisc_view *view, const struct syrisc_pose *inverse, long x, long y)
{
    double point[3] = {view->origin[0] + (double)(view->first[0] + x) * view->pitch[0],
                       view->origin[1] + (double)(view->first[1] + y) * view->pitch[1], 0};
    double slope[3] = {0, 0, 1}, near = view->near;
    if (view->diverges) {
        for (int axis = 0; axis < 2; axis++)
            slope[axis] = (view->source[axis] - point[axis]) / view->source[2];
        near = fmax(near, view->source[2]);
    }
    double stretch = sqrt(slope[0] * slope[0] + slope[1] * slope[1] + 1);
    struct ray ray = {.least = near * stretch, .greatest = view->far * stretch};
    syrisc_pose_apply(inverse, point, ray.origin);
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++)
            ray.direction[axis] += inverse->rotation[axis][i] * slope[i] / stretch;
    return ray;
}

static void limit_ray(struct ray *ray, double least, double greatest)
{
    ray->least = SYRISC_MAX(ray->least, least);
    ray->greatest = SYRISC_MIN(ray->greatest, greatest);
}

static void limit_to_box(struct ray *ray, const double size[3])
{
    for (int axis = 0; axis < 3; axis++) {
        double origin = ray->origin[axis], direction = ray->direction[axis],
               reach = copysign(size[axis] / 2, direction);
        if (direction != 0)
            limit_ray(ray, (-reach - origin) / direction, (reach - origin) / direction);
        else if (origin < -size[axis] / 2 || origin >= size[axis] / 2)
            limit_ray(ray, 0, 0);
    }
}

static double coord_at(const struct syrisc_cast *cast, const void *coords, size_t index)
{
    bool is_double = syrisc_coord_precision(cast->queue) == SYRISC_DOUBLE;
    return is_double ? ((const double *)coords)[index] : ((const float *)coords)[index];
}

/* Returns how many of the cast's rays have a part that counts. */
static size_t gather_rays(const struct callback *self, const struct syrisc_cast *cast, struct band *band)
{
    struct syrisc_pose inverse = syrisc_pose_invert(cast->pose);
    size_t count = 0, sample = 0;
    for (long y = cast->low[1]; y < cast->high[1]; y++)
        for (long x = cast->low[0]; x < cast->high[0]; x++, sample++) {
            struct ray ray = make_ray(cast->view, &inverse, x, y);
            limit_to_box(&ray, self->custom.size);
            size_t span = 2 * (size_t)((y - cast->low[1]) * cast->view->count[0] + x);
            if (cast->spans)
                limit_ray(&ray, coord_at(cast, band->spans, span), coord_at(cast, band->spans, span + 1));
            band->thickness[sample] = 0;
            band->rays[count] = ray;
            band->samples[count] = sample;
            count += ray.least < ray.greatest;
        }
    return count;
}

static bool project_band(const struct callback *self, const struct syrisc_cast *cast, struct band *band,
                         struct syrisc_error *err)
{
    enum syrisc_precision precision = syrisc_coord_precision(cast->queue);
    size_t width = (size_t)(cast->high[0] - cast->low[0]), rows = (size_t)(cast->high[1] - cast->low[1]);
    size_t row_bytes = 2 * syrisc_real_size(precision) * (size_t)cast->view->count[0];
    if (cast->spans && !syrisc_queue_read(cast->queue, cast->spans, cast->low[1] * row_bytes, band->spans,
                                          rows * row_bytes, err))
        return false;
    size_t count = gather_rays(self, cast, band);
    if (!count)
        return true;
    memset(band->paths, 0, count * sizeof *band->paths);
    if (!self->function(self->user, (const double *)band->rays, count, band->paths)) {
        syrisc_error_set(err, SYRISC_CANCELLED, "the callback stopped the run");
        return syrisc_section_locate(cast->body->section, NULL, err);
    }
    for (size_t i = 0; i < count; i++) {
        if (!(band->paths[i] >= 0 && band->paths[i] <= SYRISC_MAX_LENGTH))
            return syrisc_section_refuse(
                cast->body->section, NULL, err,
                "the callback gave a thickness of %g m; it must be finite and not negative", band->paths[i]);
        band->thickness[band->samples[i]] = band->paths[i];
    }
    return syrisc_queue_write_reals(cast->queue, band->buffer, 0, band->thickness, width * rows, precision,
                                    err) &&
           syrisc_cast_run(cast, "bodies/add_thickness.cl", "add_thickness",
                           SYRISC_ARGUMENTS(SYRISC_BUFFER(band->buffer),
                                            SYRISC_INT2(cast->low[0], cast->low[1]), SYRISC_INT(width)),
                           err);
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    long full_width = cast->view->count[0],
         rows = SYRISC_MIN(SYRISC_MAX(BAND_SAMPLES / full_width, 1), cast->view->count[1]);
    size_t samples = (size_t)(rows * full_width);
    struct band band = {0};
    bool ok = (band.rays = syrisc_calloc(samples, sizeof *band.rays, err)) &&
              (band.samples = syrisc_calloc(samples, sizeof *band.samples, err)) &&
              (band.paths = syrisc_calloc(samples, sizeof *band.paths, err)) &&
              (band.thickness = syrisc_calloc(samples, sizeof *band.thickness, err)) &&
              (band.spans = syrisc_calloc(samples, 2 * sizeof(double), err)) &&
              (band.buffer = syrisc_buffer_acquire(cast->queue, samples * sizeof(double), err));
    struct syrisc_cast part = *cast;
    for (; ok && part.low[1] < cast->high[1]; part.low[1] += rows) {
        part.high[1] = SYRISC_MIN(part.low[1] + rows, cast->high[1]);
        ok = project_band(shape, &part, &band, err);
    }
    free(band.rays);
    free(band.samples);
    free(band.paths);
    free(band.thickness);
    free(band.spans);
    syrisc_buffer_release(band.buffer);
    return ok;
}

const struct syrisc_body_type syrisc_callback_body = {
    .name = "callback",
    .help = "A body whose thickness a function of the calling program gives; it is attached under the "
            "section's name.",
    .keys = keys,
    .size = sizeof(struct callback),
    .load = load,
    .bounds = syrisc_custom_bounds,
    .detail = syrisc_custom_detail,
    .find_features = syrisc_custom_find_features,
    .footprint = footprint,
    .project = project,
};
