/* The energy, geometry and material of each image: what the file says, unless a flag does. */
#include "base/memory.h"
#include "materials/material.h"
#include "retrieve/retrieval.h"

static double either(double given, double otherwise)
{
    return isnan(given) ? otherwise : given;
}

bool syrisc_retrieval_refuse_missing(const struct syrisc_retrieval *self, const char *what,
                                     const struct syrisc_doubt *doubt, const char *flag,
                                     struct syrisc_error *err)
{
    if (doubt && doubt->text[0])
        return syrisc_refuse(err, "%s leaves %s in doubt: %s; add %s", self->options->input, what,
                             doubt->text, flag);
    return syrisc_refuse(err, "%s does not give %s; add %s", self->options->input, what, flag);
}

const struct syrisc_setup *syrisc_retrieval_setup(const struct syrisc_retrieval *self, size_t projection,
                                                  size_t distance)
{
    return &self->setups[(projection * self->measured.distance_count + distance) % self->setup_count];
}

static bool gives_constants(const struct syrisc_material_options *given)
{
    return given->material || !isnan(given->ratio) + !isnan(given->delta) + !isnan(given->beta) > 1;
}

/* Whether a sweep has blanked a number that is needed and that no flag gives. */
static bool lacks_swept_values(const struct syrisc_retrieval *self, struct syrisc_needs needs)
{
    const struct syrisc_measured *measured = &self->measured;
    const struct syrisc_retrieval_options *options = self->options;
    for (size_t i = 0; syrisc_dataset_sweeps(measured->dataset) && i < measured->distance_count; i++) {
        struct syrisc_setup own = syrisc_setup_of(measured->dataset, measured->layer, i);
        double pixel = either(options->pixel_size[0], own.pixel_size[0] + own.pixel_size[1]);
        if ((needs.energy && isnan(either(options->energy, own.energy))) ||
            (needs.pixel_size && isnan(pixel)) ||
            (needs.distance && isnan(own.source_distance) && !options->source_distance.count) ||
            (needs.distance && isnan(own.distance) && !options->distance.count) ||
            (needs.material && !gives_constants(needs.material) && isnan(own.delta + own.beta)) ||
            (needs.empty_beam && !measured->supplies[SYRISC_FLAT].count && isnan(own.empty_beam)))
            return true;
    }
    return false;
}

/* One flag cannot stand for all the values of a sweep. */
static bool check_sweep(const struct syrisc_retrieval *self, struct syrisc_error *err)
{
    const struct syrisc_retrieval_options *options = self->options;
    struct syrisc_setup own = syrisc_setup_of(self->measured.dataset, self->measured.layer, 0);
    const char *flag =
        isnan(own.energy) && !isnan(options->energy)                                     ? "--energy"
        : isnan(own.distance) && options->distance.count == 1                            ? "--distance"
        : isnan(own.source_distance) && options->source_distance.count == 1              ? "--source-distance"
        : isnan(own.pixel_size[0] + own.pixel_size[1]) && !isnan(options->pixel_size[0]) ? "--pixel-size"
                                                                                         : NULL;
    return !flag || !syrisc_dataset_sweeps(self->measured.dataset) ||
           self->measured.supplies[SYRISC_PROJECTION].count == 1 ||
           syrisc_refuse(err, "%s is a sweep of %s, and its frames differ in what %s would make alike",
                         options->input, self->measured.dataset->sweep, flag);
}

static bool list_setups(struct syrisc_retrieval *self, struct syrisc_needs needs, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &self->measured;
    size_t frames = measured->supplies[SYRISC_PROJECTION].count, given = self->listed_distances;
    size_t distances = self->options->distance.count, sources = self->options->source_distance.count;
    if ((distances || sources > 1) && measured->distance_count > 1)
        return syrisc_refuse(err, "--distance: %s has %zu distances of its own", self->options->input,
                             measured->distance_count);
    if (distances > 1 && sources > 1 && distances != sources)
        return syrisc_refuse(err, "--distance lists %zu values, but --source-distance %zu", distances,
                             sources);
    if (frames % given)
        return syrisc_refuse(err, "the %zu frames of %s are no whole runs of %zu distances", frames,
                             self->options->input, given);
    bool replans = lacks_swept_values(self, needs);
    self->setup_count =
        replans ? frames * measured->distance_count : SYRISC_MAX(given, measured->distance_count);
    if (!(self->setups = syrisc_calloc(self->setup_count, sizeof *self->setups, err)))
        return false;
    for (size_t i = 0; i < self->setup_count; i++)
        self->setups[i] = syrisc_setup_of(measured->dataset, measured->layer, i % measured->distance_count);
    return !replans || syrisc_retrieval_replan(self, self->setups, err);
}

static bool settle_geometry(const struct syrisc_retrieval *self, size_t index, struct syrisc_needs needs,
                            struct syrisc_error *err)
{
    const struct syrisc_retrieval_options *options = self->options;
    const struct syrisc_acquisition *file = syrisc_reader_acquisition(self->measured.supplies->reader);
    struct syrisc_setup *setup = &self->setups[index];
    setup->energy = either(options->energy, setup->energy);
    if (options->source_distance.count)
        setup->source_distance = options->source_distance.values[index % options->source_distance.count];
    else if (!(setup->source_distance > 0))
        setup->source_distance = INFINITY;
    if (options->distance.count)
        setup->distance = options->distance.values[index % options->distance.count];
    else if (file->distance.text[0])
        setup->distance = NAN;
    double magnification = isinf(setup->source_distance) ? 1 : syrisc_setup_magnification(setup);
    for (int axis = 0; axis < 2; axis++)
        setup->pixel_size[axis] = either(
            options->pixel_size[axis], file->sample_pixel[axis] > 0 ? file->sample_pixel[axis] * magnification
                                                                    : setup->pixel_size[axis]);
    if (needs.energy && !(setup->energy > 0))
        return syrisc_retrieval_refuse_missing(self, "the energy", &file->energy, "--energy, such as 20keV",
                                               err);
    if (needs.pixel_size && !isnan(magnification) && !(setup->pixel_size[0] > 0 && setup->pixel_size[1] > 0))
        return syrisc_retrieval_refuse_missing(self, "the pixel size", &file->pixel_size,
                                               "--pixel-size, such as 1.2um", err);
    if ((needs.distance || (needs.pixel_size && isnan(magnification))) && !(setup->distance >= 0))
        return syrisc_retrieval_refuse_missing(self, "the detector's distance", &file->distance,
                                               "--distance, such as 50cm", err);
    return !needs.distance || !file->source_distance.text[0] || options->source_distance.count ||
           syrisc_retrieval_refuse_missing(self, "the source's distance", &file->source_distance,
                                           "--source-distance, such as 40m", err);
}

/* `own_energy` is the one at which the file's constants hold. `material` is that of the options, or NULL. */
static bool settle_constants(struct syrisc_retrieval *self, struct syrisc_setup *setup, double own_energy,
                             const struct syrisc_material_options *given,
                             const struct syrisc_material *material, struct syrisc_error *err)
{
    const char *own = self->measured.dataset->material;
    bool is_stale = !isnan(setup->delta) && fabs(setup->energy / own_energy - 1) > 1e-5;
    struct syrisc_index index = {is_stale ? NAN : setup->delta, is_stale ? NAN : setup->beta};
    if (material || is_stale || !isnan(given->delta) || !isnan(given->beta))
        self->model.material = given->material;
    if (material && !syrisc_material_index(material, setup->energy, &index, err))
        return syrisc_error_prefix(err, "--material");
    setup->delta = either(given->delta, either(given->ratio * given->beta, index.delta));
    setup->beta = either(given->beta, isnan(given->ratio) ? index.beta : setup->delta / given->ratio);
    setup->ratio = either(given->ratio, setup->delta / setup->beta);
    if (is_stale && isnan(setup->ratio))
        return syrisc_refuse(err,
                             "--energy: %s gives the constants of its sample (%s) at %.6g keV only; add "
                             "--material, --delta with --beta, or --ratio",
                             self->options->input, own ? own : "unnamed", own_energy);
    return setup->ratio >= 0 ||
           syrisc_retrieval_refuse_missing(self, "a material with positive constants", NULL,
                                           "--material, --delta with --beta, or --ratio", err);
}

static bool settle_each(struct syrisc_retrieval *self, struct syrisc_needs needs,
                        const struct syrisc_material *material, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->setup_count; i++) {
        double own_energy = self->setups[i].energy;
        if (!settle_geometry(self, i, needs, err) ||
            (needs.material &&
             !settle_constants(self, &self->setups[i], own_energy, needs.material, material, err)))
            return false;
    }
    return true;
}

static bool settle_with_material(struct syrisc_retrieval *self, struct syrisc_needs needs,
                                 struct syrisc_error *err)
{
    const struct syrisc_material_options *given = needs.material;
    if (given && !isnan(given->density) && !given->material)
        return syrisc_refuse(err, "--density needs --material");
    if (given && !isnan(given->ratio) && !isnan(given->delta) && !isnan(given->beta))
        return syrisc_refuse(err, "give two of --delta, --beta and --ratio, not all three");
    if (!given || !given->material)
        return settle_each(self, needs, NULL, err);
    struct syrisc_catalogue *catalogue = syrisc_catalogue_create(NULL, NULL, err);
    const struct syrisc_material *material =
        catalogue ? syrisc_catalogue_vary(catalogue, given->material, given->density, -1, err) : NULL;
    bool ok = material ? settle_each(self, needs, material, err) : syrisc_error_prefix(err, "--material");
    syrisc_catalogue_destroy(catalogue);
    return ok;
}

/* The double at this offset in every setup, or NAN where they differ. */
static double shared(const struct syrisc_retrieval *self, size_t offset)
{
    double value = *(const double *)((const char *)self->setups + offset);
    for (size_t i = 1; i < self->setup_count; i++)
        if (value != *(const double *)((const char *)&self->setups[i] + offset))
            return NAN;
    return value;
}

#define SHARED(member) shared(self, offsetof(struct syrisc_setup, member))

bool syrisc_retrieval_settle(struct syrisc_retrieval *self, struct syrisc_needs needs,
                             struct syrisc_error *err)
{
    if (!check_sweep(self, err) || !list_setups(self, needs, err) || !settle_with_material(self, needs, err))
        return false;
    struct syrisc_dataset *model = &self->model;
    model->optics = (struct syrisc_optics){SHARED(energy), SHARED(delta), SHARED(beta)};
    model->source_distance = SHARED(source_distance);
    model->pixel_size[0] = SHARED(pixel_size[0]);
    model->pixel_size[1] = SHARED(pixel_size[1]);
    if (self->options->distance.count) {
        model->distances = self->options->distance.values;
        model->distance_count = self->options->distance.count == 1;
    }
    return true;
}

void syrisc_retrieval_report_setups(struct syrisc_retrieval *self)
{
    enum { MOST_LINES = 8 };
    struct syrisc_string *text = &self->report;
    const struct syrisc_setup *first = self->setups;
    const char *name = self->model.material ? self->model.material : "";
    syrisc_string_printf(text, "energy     %.6g keV%s\n", first->energy,
                         isnan(SHARED(energy)) ? " in the first frame" : "");
    if (!isnan(first->ratio)) {
        syrisc_string_printf(text, "material   %s%sdelta / beta = %.4g", name, *name ? ": " : "",
                             first->ratio);
        if (!isnan(first->beta))
            syrisc_string_printf(text, ", delta = %.4g, beta = %.4g", first->delta, first->beta);
        syrisc_string_printf(text, "%s\n", isnan(SHARED(ratio)) ? " in the first frame" : "");
    }
    bool is_steady = !isnan(SHARED(distance) + SHARED(source_distance) + SHARED(pixel_size[0]));
    for (size_t i = 0; i < (is_steady ? 1 : SYRISC_MIN(self->setup_count, MOST_LINES)); i++) {
        double magnification = syrisc_setup_magnification(&first[i]);
        syrisc_string_printf(text, "distance   %s, magnification %.4g, a pixel spans %s of the sample\n",
                             syrisc_show_length(first[i].distance).text, magnification,
                             syrisc_show_length(first[i].pixel_size[0] / magnification).text);
    }
    if (!is_steady && self->setup_count > MOST_LINES)
        syrisc_string_printf(text, "           and %zu more\n", self->setup_count - MOST_LINES);
}
