/* The thickness of a sample of one material, however strong, by fitting a model to its holograms. The unknown
 * is a map in radians of phase, which begins as the linear retrieval and reaches beyond every image. */
#include "base/memory.h"
#include "base/physics.h"
#include "io/stack.h"
#include "output/name.h"
#include "retrieve/bounded.h"
#include "retrieve/ctf.h"
#include "retrieve/hologram.h"

#include <gsl/gsl_statistics_float.h>
#include <string.h>

/* In radians for each square pixel: gentler bends count by their square. */
static const double GENTLE = 0.05;
/* A veil is thinner than this share of the sample's peak. Its weight is relative to that of the bending. */
static const double VEIL = 0.1, VEIL_WEIGHT = 0.012;
static const double FIRST_STEP = 0.3;
/* Holograms show slow changes of the phase faintly. Steps are stretched by so much where they are wider than
 * this share of lambda z, as a variance. */
static const double STRETCH = 50, WIDTH = 0.4;
enum { SMOOTHINGS = 4, LEAST_MARGIN = 8 };

struct options {
    struct syrisc_ctf_options ctf;
    char *scene, *support;
    double blur, smoothing;
    long iterations, oversample;
    int non_negative;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form)

static const struct syrisc_key keys[] = {
    SYRISC_CTF_KEYS,
    {SYRISC_KEY(struct syrisc_ctf_options, quantity, SYRISC_CHOICE), .choices = syrisc_ctf_quantities,
     .absent = "thickness, where the constants give one"},
    {SYRISC_KEY(struct syrisc_ctf_options, align, SYRISC_SWITCH), .absent = "for another program's files"},
    {KEY(scene, SYRISC_WORDS), .absent = "the input's"},
    {KEY(support, SYRISC_WORDS), .absent = "everywhere"},
    {KEY(blur, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE,
     .absent = "the scene's"},
    {KEY(smoothing, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1e6, .fallback = "0.3"},
    {KEY(iterations, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = 1e6, .fallback = "300"},
    {KEY(oversample, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = 16, .fallback = "2"},
    {KEY(non_negative, SYRISC_SWITCH), .fallback = "on"},
    {0},
};

struct iterative {
    const struct options *options;
    const struct syrisc_ctf *ctf;
    struct syrisc_document *beamline;
    size_t fineness; /* the map's pixels to one of the result's */
    double *support; /* on the result's pixels; may be NULL */

    /* Of the view at hand. */
    size_t size[2], margin[2]; /* of the map, and around the result in its pixels */
    float *map, *gradient;
    bool *is_free;
    struct syrisc_hologram *holograms;
    double smoothing, spread[2], squares;
    double peak; /* of the linear result, in radians; 0 where thickness may be negative */

    size_t energies, unsettled;
    long most_iterations;
    double worst_rms, noise;
};

static size_t area_of(const struct iterative *self)
{
    return self->size[0] * self->size[1];
}

/* The total bending. Slopes would not do: weighing them flattens what the holograms show only faintly. */
static double add_roughness(const struct iterative *self, const float *map, float *gradient)
{
    size_t width = self->size[0];
    double sum = 0, gentle = GENTLE / (double)(self->fineness * self->fineness);
    for (size_t y = 1; y + 1 < self->size[1]; y++)
        for (size_t i = y * width + 1; i + 1 < (y + 1) * width; i++) {
            double across = map[i - 1] + map[i + 1] - 2 * map[i],
                   down = map[i - width] + map[i + width] - 2 * map[i];
            double bend = sqrt(across * across + down * down + gentle * gentle),
                   weight = self->smoothing / bend;
            sum += bend - gentle;
            gradient[i] -= (float)(2 * weight * (across + down));
            for (size_t side = 0; side <= 2; side += 2) {
                gradient[i + side - 1] += (float)(weight * across);
                gradient[i + side * width - width] += (float)(weight * down);
            }
        }
    return self->smoothing * sum;
}

/* The holograms hardly show a thin veil over everything, so the empty beam is preferred to one. */
static double add_veil(const struct iterative *self, const float *map, float *gradient)
{
    double weight = VEIL_WEIGHT * self->smoothing * self->peak / (double)(self->fineness * self->fineness),
           sum = 0;
    for (size_t i = 0; weight > 0 && i < area_of(self); i++) {
        double left = 1 / (1 + map[i] / (VEIL * self->peak));
        sum += map[i] * left;
        gradient[i] += (float)(weight * left * left);
    }
    return weight * sum;
}

static bool evaluate(void *user, const float *map, double *value, float *gradient, struct syrisc_error *err)
{
    struct iterative *self = user;
    memset(gradient, 0, area_of(self) * sizeof *gradient);
    self->squares = 0;
    for (size_t k = 0; k < self->ctf->count; k++) {
        double squares;
        if (!syrisc_hologram_compare(&self->holograms[k], map,
                                     self->ctf->images + k * self->holograms[k].count, &squares,
                                     self->gradient, err))
            return false;
        self->squares += squares;
        for (size_t i = 0; i < area_of(self); i++)
            gradient[i] += self->gradient[i];
    }
    *value = self->squares / 2 + add_roughness(self, map, gradient) + add_veil(self, map, gradient);
    return true;
}

/* A recursive low-pass there and back, which is symmetric. */
static void smooth(const struct iterative *self, float *image, int axis)
{
    double square = fmax(WIDTH * self->spread[axis], 1e-3);
    float pole = (float)((1 + 2 * square - sqrt(1 + 4 * square)) / (2 * square));
    long width = (long)self->size[0], height = (long)self->size[1];
    for (long way = 1; way >= -1; way -= 2) {
        float *pixel = way > 0 ? image : image + width * height - 1;
        for (long y = 0; y < height; y++)
            for (long x = 0; x < width; x++) {
                long at = way * (y * width + x);
                float next = (1 - pole) * pixel[at] +
                             ((axis ? y : x) ? pole * pixel[at - way * (axis ? width : 1)] : 0);
                pixel[at] = fabsf(next) > 1e-25f ? next : 0; /* denormals are slow */
            }
    }
}

static void precondition(void *user, float *image)
{
    struct iterative *self = user;
    memcpy(self->gradient, image, area_of(self) * sizeof *image);
    for (int i = 0; i < 2 * SMOOTHINGS; i++)
        smooth(self, self->gradient, i % 2);
    for (size_t i = 0; i < area_of(self); i++)
        image[i] += (float)STRETCH * self->gradient[i];
}

/* From the median of the finest diagonal detail, which fringes hardly reach. */
static bool estimate_noise(struct iterative *self, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &self->ctf->retrieval->measured;
    size_t width = measured->dataset->width, height = measured->dataset->height, count = 0;
    float *details = syrisc_calloc(self->ctf->count * measured->count / 4, sizeof *details, err);
    for (size_t k = 0; details && k < self->ctf->count; k++)
        for (size_t y = 0; y + 1 < height; y += 2)
            for (size_t x = 0; x + 1 < width; x += 2) {
                const float *pixel = self->ctf->images + k * measured->count + y * width + x;
                details[count++] = fabsf(pixel[0] - pixel[1] - pixel[width] + pixel[width + 1]) / 2;
            }
    double noise = count ? gsl_stats_float_median(details, 1, count) / 0.6745 : 0;
    self->smoothing = self->options->smoothing * noise;
    self->noise = fmax(self->noise, noise);
    free(details);
    return details != NULL;
}

static double zoom_of(const struct iterative *self, size_t view, size_t hologram, int axis)
{
    const struct syrisc_setup *setup = syrisc_ctf_setup(self->ctf, view, hologram);
    return setup->pixel_size[axis] / syrisc_setup_magnification(setup) / self->ctf->pixel[axis];
}

/* The map holds all that any hologram sees, and what throws light into that. */
static bool lay_map(struct iterative *self, size_t view, struct syrisc_error *err)
{
    const struct syrisc_ctf *ctf = self->ctf;
    const size_t pixels[2] = {ctf->retrieval->model.width, ctf->retrieval->model.height};
    for (int axis = 0; axis < 2; axis++) {
        double margin = 0, half = (double)pixels[axis] / 2;
        self->spread[axis] = 0;
        for (size_t k = 0; k < ctf->count; k++) {
            double spread = syrisc_ctf_spread(ctf, view, k).s[axis];
            self->spread[axis] += spread * (double)(self->fineness * self->fineness) / (double)ctf->count;
            margin = fmax(margin, half * (zoom_of(self, view, k, axis) - 1) + fmin(spread / 2, half) +
                                      fabsf(ctf->shifts[k].s[axis]));
        }
        self->margin[axis] =
            syrisc_round_up((size_t)fmin(margin, SYRISC_MAX_PIXELS_PER_AXIS) + LEAST_MARGIN, LEAST_MARGIN);
        self->size[axis] = (pixels[axis] + 2 * self->margin[axis]) * self->fineness;
    }
    return (self->map = syrisc_calloc(area_of(self), sizeof *self->map, err)) &&
           (self->gradient = syrisc_calloc(area_of(self), sizeof *self->gradient, err)) &&
           (self->is_free = syrisc_calloc(area_of(self), sizeof *self->is_free, err)) &&
           (self->holograms = syrisc_calloc(ctf->count, sizeof *self->holograms, err));
}

/* The linear result between its pixels' centres. Beyond them, its edges go on. */
static double interpolate(const struct syrisc_retrieval *retrieval, const double place[2], size_t *nearest)
{
    const size_t pixels[2] = {retrieval->model.width, retrieval->model.height};
    size_t low[2], high[2];
    double part[2];
    for (int axis = 0; axis < 2; axis++) {
        double at = fmin(fmax(place[axis], 0), (double)(pixels[axis] - 1));
        low[axis] = (size_t)at;
        high[axis] = SYRISC_MIN(low[axis] + 1, pixels[axis] - 1);
        part[axis] = at - (double)low[axis];
    }
    *nearest = (part[1] < 0.5 ? low : high)[1] * pixels[0] + (part[0] < 0.5 ? low : high)[0];
    const float *upper = retrieval->pixels + low[1] * pixels[0],
                *lower = retrieval->pixels + high[1] * pixels[0];
    return (1 - part[1]) * ((1 - part[0]) * upper[low[0]] + part[0] * upper[high[0]]) +
           part[1] * ((1 - part[0]) * lower[low[0]] + part[0] * lower[high[0]]);
}

/* Returns the value that stands for no thickness. */
static float begin_map(struct iterative *self, double radians)
{
    const struct syrisc_retrieval *retrieval = self->ctf->retrieval;
    float base = 0;
    self->peak = 0;
    for (size_t i = 0; !self->options->non_negative && i < retrieval->measured.count; i++)
        base = fmaxf(base, 1 + 2 * fabsf((float)radians * retrieval->pixels[i]));
    for (size_t i = 0; i < area_of(self); i++) {
        size_t at[2] = {i % self->size[0], i / self->size[0]}, pixel;
        double place[2];
        for (int axis = 0; axis < 2; axis++)
            place[axis] =
                ((double)at[axis] + 0.5) / (double)self->fineness - 0.5 - (double)self->margin[axis];
        float linear = (float)(radians * interpolate(retrieval, place, &pixel));
        self->is_free[i] = !self->support || self->support[pixel] != 0;
        self->map[i] = self->is_free[i] ? fmaxf(base + linear, 0) : base;
        self->peak = self->options->non_negative ? fmax(self->peak, self->map[i]) : 0;
    }
    return base;
}

/* Each pixel of the result takes the mean of its part of the map. */
static void end_map(const struct iterative *self, float base, double radians)
{
    struct syrisc_retrieval *retrieval = self->ctf->retrieval;
    size_t width = retrieval->model.width, fine = self->fineness;
    for (size_t i = 0; i < retrieval->measured.count; i++) {
        const float *corner =
            self->map + ((i / width + self->margin[1]) * self->size[0] + i % width + self->margin[0]) * fine;
        double sum = 0;
        for (size_t k = 0; k < fine * fine; k++)
            sum += corner[k / fine * self->size[0] + k % fine] - base;
        retrieval->pixels[i] = (float)(sum / (double)(fine * fine) / radians);
    }
}

/* The name by which the beamline knows the material at every energy, or NULL. */
static const char *material_of(const struct iterative *self)
{
    const struct syrisc_material_options *given = &self->options->ctf.material;
    const char *name = self->ctf->retrieval->model.material;
    bool has_numbers =
        !isnan(given->delta) || !isnan(given->beta) || !isnan(given->ratio) || !isnan(given->density);
    return self->beamline && name && *name && !has_numbers && !strstr(name, " against ") ? name : NULL;
}

static bool make_holograms(struct iterative *self, size_t view, double unit, double base,
                           struct syrisc_error *err)
{
    const struct syrisc_ctf *ctf = self->ctf;
    for (size_t k = 0; k < ctf->count; k++) {
        struct syrisc_hologram_request request = {
            self->beamline,
            material_of(self),
            *syrisc_ctf_setup(ctf, view, k),
            self->options->blur,
            lround(ceil((double)self->options->oversample * zoom_of(self, view, k, 0) - 0.25)),
            {self->size[0], self->size[1]},
            {ctf->pixel[0] / (double)self->fineness, ctf->pixel[1] / (double)self->fineness},
            {ctf->shifts[k].s[0] * ctf->pixel[0], ctf->shifts[k].s[1] * ctf->pixel[1]},
            unit,
            base};
        request.setup.delta = syrisc_wavelength(request.setup.energy) / (2 * M_PI * unit);
        request.setup.beta = request.setup.delta / request.setup.ratio;
        if (!syrisc_hologram_init(&self->holograms[k], ctf->retrieval, &request, self->map, err))
            return self->beamline && !self->options->scene &&
                   syrisc_error_prefix(err, "the scene in %s cannot be used, so name one with --scene",
                                       ctf->retrieval->options->input);
        self->energies = SYRISC_MAX(self->energies, self->holograms[k].energies);
    }
    return true;
}

static bool fit_view(struct iterative *self, size_t view, struct syrisc_error *err)
{
    const struct syrisc_setup *setup = syrisc_ctf_setup(self->ctf, view, 0);
    struct syrisc_retrieval *retrieval = self->ctf->retrieval;
    /* A ratio alone leaves the thickness open, and any delta gives the same phase. */
    double unit = syrisc_wavelength(setup->energy) / (2 * M_PI * (setup->delta > 0 ? setup->delta : 1e-6));
    double radians = self->ctf->options->quantity == SYRISC_CTF_PHASE ? -1 : 1 / unit;
    float base = begin_map(self, radians);
    struct syrisc_bounded problem = {area_of(self),       0,    self->is_free, evaluate,
                                     precondition,        self, FIRST_STEP,    self->options->iterations,
                                     .has_settled = false};
    if (!make_holograms(self, view, unit, base, err) || !syrisc_bounded_minimise(&problem, self->map, err))
        return false;
    end_map(self, base, radians);
    self->unsettled += !problem.has_settled;
    self->most_iterations = SYRISC_MAX(self->most_iterations, problem.iterations);
    self->worst_rms =
        fmax(self->worst_rms, sqrt(self->squares / (double)(self->ctf->count * retrieval->measured.count)));
    return true;
}

static bool improve(const struct syrisc_ctf *ctf, size_t view, struct syrisc_error *err)
{
    struct iterative *self = ctf->user;
    self->ctf = ctf;
    self->map = self->gradient = NULL;
    self->is_free = NULL;
    self->holograms = NULL;
    bool ok = estimate_noise(self, err) && lay_map(self, view, err) && fit_view(self, view, err);
    for (size_t k = 0; self->holograms && k < ctf->count; k++)
        syrisc_hologram_clear(&self->holograms[k]);
    free(self->holograms);
    free(self->is_free);
    free(self->gradient);
    free(self->map);
    return ok;
}

/* A recorded scene does not hold where flags or a sweep have changed more than distances. */
static bool find_beamline(struct iterative *self, const struct syrisc_retrieval *retrieval,
                          struct syrisc_error *err)
{
    const struct syrisc_retrieval_options *given = retrieval->options;
    const struct syrisc_dataset *dataset = retrieval->measured.dataset;
    if (self->options->scene)
        return (self->beamline = syrisc_document_read(self->options->scene, err)) != NULL;
    const char *key = syrisc_dataset_sweeps(dataset) ? strrchr(dataset->sweep, '.') : NULL;
    if (!dataset->scene || !isnan(given->energy) || !isnan(given->pixel_size[0]) ||
        (key && strcasecmp(key, ".distance") != 0))
        return true;
    struct syrisc_path beside =
        syrisc_path("%.*s", syrisc_name_parse(given->input).folder_length, given->input);
    return (self->beamline = syrisc_document_parse(dataset->scene, "scene", beside.text, err)) != NULL;
}

static bool read_support(struct iterative *self, const struct syrisc_retrieval *retrieval,
                         struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    const char *path = self->options->support;
    const size_t most[2] = {SYRISC_MAX_PIXELS_PER_AXIS, SYRISC_MAX_PIXELS_PER_AXIS};
    struct syrisc_stack_shape shape;
    if (!path)
        return true;
    if (!(self->support = syrisc_picture_read(&shape, path, most, inputs, err)))
        return syrisc_error_prefix(err, "--support");
    if (shape.width != retrieval->model.width || shape.height != retrieval->model.height)
        return syrisc_refuse(err, "--support: %s has %zu x %zu pixels, but the result %zu x %zu", path,
                             shape.width, shape.height, retrieval->model.width, retrieval->model.height);
    for (size_t i = 0; i < retrieval->measured.count; i++)
        if (self->support[i] != 0)
            return true;
    return syrisc_refuse(err, "--support: %s is 0 everywhere, which leaves no room for a sample", path);
}

static void report(const struct iterative *self, struct syrisc_string *text)
{
    syrisc_string_printf(text, "model      %zu %s, from %s\n", self->energies,
                         self->energies == 1 ? "energy" : "energies",
                         self->options->scene ? self->options->scene
                         : self->beamline     ? "the input's scene"
                                              : "the numbers above");
    syrisc_string_printf(text, "fitted     in up to %ld iterations, to an RMS of %.2g at a noise of %.2g\n",
                         self->most_iterations, self->worst_rms, self->noise);
    if (self->unsettled)
        syrisc_string_printf(text, "           %zu view%s still improving; --iterations allows more\n",
                             self->unsettled, self->unsettled == 1 ? " was" : "s were");
}

static bool run(struct syrisc_retrieval *retrieval, const void *given, struct syrisc_error *err)
{
    struct iterative self = {.options = given};
    self.fineness = (size_t)self.options->oversample;
    struct syrisc_ctf_options options = self.options->ctf;
    const struct syrisc_material_options *material = &options.material;
    bool has_delta = material->material || !isnan(material->delta) ||
                     !isnan(material->beta * material->ratio) || retrieval->measured.dataset->scene;
    options.quantity = options.quantity >= 0 ? options.quantity
                       : has_delta           ? SYRISC_CTF_THICKNESS
                                             : SYRISC_CTF_PHASE;
    options.align = options.align >= 0 ? options.align : !retrieval->measured.dataset->scene;
    struct syrisc_inputs inputs = {0};
    bool ok = find_beamline(&self, retrieval, err) && read_support(&self, retrieval, &inputs, err) &&
              (!self.options->scene || syrisc_inputs_protect(&inputs, self.options->scene, err));
    for (size_t i = 0; ok && i < options.common.output.count; i++)
        ok = syrisc_inputs_spare(&inputs, options.common.output.items[i], err);
    ok = ok && syrisc_ctf_run((struct syrisc_ctf){retrieval, &options, improve, .user = &self}, err);
    if (ok)
        report(&self, &retrieval->report);
    syrisc_inputs_clear(&inputs);
    syrisc_document_destroy(self.beamline);
    free(self.support);
    return ok;
}

const struct syrisc_retrieval_method syrisc_iterative_method = {"iterative", keys, sizeof(struct options),
                                                                run};
