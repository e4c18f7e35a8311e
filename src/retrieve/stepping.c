/* Phase stepping: absorption, differential phase and dark field from the first harmonic of each pixel's
 * curve. */
#include "base/memory.h"
#include "base/physics.h"
#include "retrieve/analyser.h"
#include "retrieve/contrasts.h"
#include "retrieve/harmonic.h"
#include "retrieve/unwrap.h"

#define MOST_SKEW (3 * M_PI / 180) /* of the steps' direction from a row or a column, for integrating */

struct options {
    struct syrisc_retrieval_options common;
    struct syrisc_analyser_options analyser;
    long steps;
    double periods;
    int unwrap, empty;
    struct syrisc_texts absorption, phase, dark_field, integrated;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form)

static const struct syrisc_key keys[] = {
    SYRISC_RETRIEVAL_KEYS,
    SYRISC_ANALYSER_KEYS,
    {SYRISC_ANALYSER_KEY(direction, SYRISC_SCALAR), .dimension = SYRISC_ANGLE},
    {KEY(steps, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES, .absent = "the input's"},
    {KEY(periods, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES,
     .absent = "the input's"},
    {KEY(unwrap, SYRISC_SWITCH), .fallback = "off"},
    {KEY(empty, SYRISC_CHOICE), .choices = (const char *const[]){"start", "end", "both", "auto", NULL},
     .fallback = "auto"},
    {KEY(absorption, SYRISC_WORDS_LIST), .absent = "not written"},
    {KEY(phase, SYRISC_WORDS_LIST), .absent = "not written"},
    {KEY(dark_field, SYRISC_WORDS_LIST), .absent = "not written"},
    {KEY(integrated, SYRISC_WORDS_LIST), .absent = "not written"},
    {0},
};

struct stepping {
    struct syrisc_retrieval *retrieval;
    const struct options *options;
    struct syrisc_harmonic harmonic;
    struct syrisc_contrasts contrasts;
    struct syrisc_analyser analyser;
    size_t integrated;                  /* a result */
    size_t sides[SYRISC_EMPTY_UNKNOWN]; /* how many images were integrated from each */
};

static bool settle_analyser(struct stepping *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    bool integrates = self->options->integrated.count;
    if (!syrisc_retrieval_settle(retrieval,
                                 (struct syrisc_needs){integrates, integrates, integrates, false, NULL}, err))
        return false;
    if (!integrates)
        return true;
    if (!syrisc_analyser_find(&self->analyser, retrieval, &self->options->analyser, SYRISC_SECOND_MOVES, err))
        return false;
    if (isnan(self->analyser.period))
        return syrisc_retrieval_refuse_missing(retrieval, "the stepped grating's period", NULL,
                                               "--period, such as 2.4um", err);
    return fabs(remainder(self->analyser.direction, M_PI / 2)) < MOST_SKEW ||
           syrisc_refuse(
               err, "--integrated: the grating is stepped at %.3g deg, and must go along rows or columns",
               self->analyser.direction * 180 / M_PI);
}

static bool integrate(struct stepping *self, size_t run, size_t distance, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct syrisc_setup *setup =
        syrisc_retrieval_setup(retrieval, run * self->harmonic.steps, distance);
    const double along[] = {cos(self->analyser.direction), sin(self->analyser.direction)};
    int axis = fabs(along[1]) > fabs(along[0]);
    /* A deflection is the slope of the wave's phase over its wavenumber. */
    double deflection = self->analyser.period / (2 * M_PI * syrisc_analyser_lever(&self->analyser, setup));
    double scale = 2 * M_PI / syrisc_wavelength(setup->energy) * deflection / along[axis] *
                   setup->pixel_size[axis] / syrisc_setup_magnification(setup);
    const float *layers = self->contrasts.pixels;
    self->sides[syrisc_integrate(layers + retrieval->measured.count, layers,
                                 (size_t[]){retrieval->model.width, retrieval->model.height}, axis, scale,
                                 self->options->empty, retrieval->pixels)]++;
    return syrisc_retrieval_write(retrieval, self->integrated, run, distance, retrieval->pixels, err);
}

static bool retrieve_run(struct stepping *self, size_t run, size_t distance, struct syrisc_error *err)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    const size_t size[] = {retrieval->model.width, retrieval->model.height};
    float *layers = self->contrasts.pixels, *phase = layers + retrieval->measured.count;
    bool unwraps = self->options->unwrap;
    return syrisc_harmonic_compare(&self->harmonic, run, distance, layers, err) &&
           (!unwraps || syrisc_unwrap(phase, layers, size, err)) &&
           syrisc_contrasts_write(&self->contrasts, run, distance, err) &&
           (!self->options->integrated.count ||
            ((unwraps || syrisc_unwrap(phase, layers, size, err)) && integrate(self, run, distance, err)));
}

static bool retrieve_all(struct stepping *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    const struct options *options = self->options;
    const struct syrisc_contrast contrasts[] = {{"absorption", "", 1, &options->absorption},
                                                {"differential_phase", "rad", 1, &options->phase},
                                                {"dark_field", "", 1, &options->dark_field}};
    size_t steps = self->harmonic.steps;
    if (!syrisc_contrasts_init(&self->contrasts, retrieval, contrasts, err))
        return false;
    self->integrated = syrisc_retrieval_add(retrieval, "phase", "rad", 1, &options->integrated);
    bool ok = syrisc_retrieval_open(retrieval, steps, err);
    for (size_t distance = 0; ok && distance < retrieval->measured.distance_count; distance++)
        for (size_t run = 0; ok && run < retrieval->measured.supplies[SYRISC_PROJECTION].count / steps; run++)
            ok = retrieve_run(self, run, distance, err);
    return ok;
}

static void report(const struct stepping *self, double periods)
{
    static const char *const sides[] = {"its start", "its end", "both ends"};
    struct syrisc_string *text = &self->retrieval->report;
    syrisc_string_printf(text, "result     absorption, %sdifferential phase and dark field\n",
                         self->options->unwrap ? "unwrapped " : "");
    syrisc_string_printf(text, "steps      %zu; periods covered: %g\n", self->harmonic.steps, periods);
    for (size_t side = 0; side < SYRISC_COUNT_OF(sides); side++)
        if (self->sides[side])
            syrisc_string_printf(text,
                                 "integrated with the phase of each line 0 at %s, in %zu of the images\n",
                                 sides[side], self->sides[side]);
}

static bool run(struct syrisc_retrieval *retrieval, const void *given, struct syrisc_error *err)
{
    const struct options *options = given;
    const struct syrisc_dataset *dataset = retrieval->measured.dataset;
    struct stepping self = {.retrieval = retrieval, .options = options};
    size_t steps = options->steps > 0 ? (size_t)options->steps
                   : dataset->steps   ? dataset->steps
                                      : retrieval->measured.supplies[SYRISC_PROJECTION].count;
    double periods = !isnan(options->periods) ? options->periods
                     : dataset->periods > 0   ? dataset->periods
                                              : 1;
    bool ok = syrisc_harmonic_init(&self.harmonic, retrieval, steps, periods, err) &&
              settle_analyser(&self, err) && retrieve_all(&self, err);
    report(&self, periods);
    syrisc_contrasts_clear(&self.contrasts);
    syrisc_harmonic_clear(&self.harmonic);
    return ok;
}

const struct syrisc_retrieval_method syrisc_stepping_method = {"stepping", keys, sizeof(struct options), run};
