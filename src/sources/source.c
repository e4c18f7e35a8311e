#include "base/memory.h"
#include "materials/energies.h"
#include "sources/internal.h"

#include <string.h>

static const char *const type_names[] = {"ideal", "bending_magnet", "wiggler", "undulator", "tube", NULL};
static const struct syrisc_source_type *const types[] = {&syrisc_ideal_source, &syrisc_bending_magnet_source,
                                                         &syrisc_wiggler_source, &syrisc_undulator_source,
                                                         &syrisc_tube_source};
static const char *const map_scales[] = {"mean", "peak", "none", NULL};

#define KEY(member, form) SYRISC_KEY(struct syrisc_source_settings, member, form)
#define PHOTON_ENERGY                                                                                        \
    .dimension = SYRISC_ENERGY, .sign = SYRISC_POSITIVE, .least = SYRISC_MIN_ENERGY, .most = SYRISC_MAX_ENERGY
#define POSITIVE_LENGTH .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE

enum { TYPE_KEY, PRESET_KEY };

static const struct syrisc_key common_keys[] = {
    [TYPE_KEY] = {KEY(type, SYRISC_CHOICE), .choices = type_names, .fallback = "ideal",
                  .help = "What makes the X-rays."},
    [PRESET_KEY] = {KEY(preset, SYRISC_CHOICE), .choices = syrisc_source_preset_names, .absent = "none",
                    .help =
                        "A known beamline, which supplies the type and whichever of its keys are left out."},
    {KEY(energy, SYRISC_LIST), PHOTON_ENERGY, .keyword = "auto",
     .absent = "a grid that respects the materials' edges",
     .help =
         "The energies to simulate, ascending; each takes the photons of a spectrum that lie nearest to it."},
    {KEY(energy_range, SYRISC_PAIR), PHOTON_ENERGY, .absent = "wherever there are photons",
     .help = "The lowest and highest energy of the spectrum; photons beyond them are left out."},
    {KEY(energy_resolution, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 2e-4, .most = 1,
     .fallback = "5 %",
     .help = "The greatest width of a band of the automatic grid, relative to its energy."},
    {KEY(flux, SYRISC_SCALAR), .dimension = SYRISC_FLUX, .sign = SYRISC_POSITIVE, .most = 1e40,
     .absent = "the source's own, or else relative",
     .help = "Photons of all simulated energies at the beam's centre at z = 0, before any filter."},
    {KEY(distance, SYRISC_SCALAR), POSITIVE_LENGTH, .keyword = "infinite", .absent = "a plane wave",
     .help = "The distance from the source to z = 0, from which the rays diverge and magnify."},
    {KEY(size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 um",
     .help = "FWHM of the Gaussian source spot, which blurs the image; needs distance."},
    {KEY(bandwidth, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 1e-9, .most = 1,
     .absent = "no monochromator",
     .help = "FWHM of a Gaussian monochromator band relative to its centre, such as 2 %."},
    {KEY(monochromator, SYRISC_SCALAR), PHOTON_ENERGY,
     .absent = "the single energy, around which a grid is then chosen",
     .help = "The central energy of the monochromator's band."},
    {KEY(monochromator_transmission, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1, .fallback = "1",
     .help = "The share of the photons that the monochromator passes at its central energy."},
    {KEY(beam_size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 mm",
     .help = "FWHM of a Gaussian beam profile at z = 0; 0 leaves that axis uniform."},
    {KEY(flux_map, SYRISC_INPUT_PATH), .absent = "none",
     .help = "An image that multiplies the flux at z = 0, centred on the beam and dark outside; one page, or "
             "one for each energy."},
    {KEY(flux_map_pixel_size, SYRISC_PAIR), POSITIVE_LENGTH, .absent = "the file's",
     .help = "The size of the flux map's pixels at z = 0."},
    {KEY(flux_map_scale, SYRISC_CHOICE), .choices = map_scales, .fallback = "mean",
     .help = "What the flux map is divided by, so that flux is its mean or its peak."},
    {KEY(points, SYRISC_WHOLE_PAIR), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_SOURCE_POINTS,
     .keyword = "auto", .absent = "a blur for one plane, or as many as several planes need",
     .help = "How many incoherent points stand for the source's size along x and y."},
    {KEY(grating_period, SYRISC_SCALAR), POSITIVE_LENGTH, .absent = "no source grating",
     .help = "The period of a source grating (G0): opaque bars along y that mask the source spot."},
    {KEY(grating_duty, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 0.9999, .fallback = "0.5",
     .help = "The share of the source grating's period that a bar covers."},
    {KEY(grating_position, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .fallback = "0 um",
     .help = "The x at which one of the source grating's bars begins."},
    {KEY(trajectory, SYRISC_WORDS), .absent = "at rest",
     .help = "The [trajectory] that the beam's centre follows at z = 0, for drift and vibration."},
    {0},
};

bool syrisc_source_topic(size_t index, struct syrisc_topic *topic)
{
    if (index > SYRISC_COUNT_OF(types))
        return false;
    const struct syrisc_source_type *type = index ? types[index - 1] : NULL;
    *topic = type ? (struct syrisc_topic){"source", type->name, type->help, type->keys}
                  : (struct syrisc_topic){"source", NULL,
                                          "The spectrum, flux, size and distance of the X-ray source.",
                                          common_keys};
    return true;
}

/* These keys decide which others there are. */
static bool read_choice(const struct syrisc_section *section, const struct syrisc_key *key,
                        struct syrisc_source_settings *settings, struct syrisc_error *err)
{
    const struct syrisc_entry *entry = syrisc_section_find(section, key->name);
    return !entry || syrisc_key_parse(key, entry->value, section->folder, settings, err) ||
           syrisc_section_locate(section, key->name, err);
}

/* `type` overrides the section's, unless it is NULL. */
static bool read_keys(struct syrisc_source *self, const struct syrisc_source_type *type,
                      struct syrisc_error *err)
{
    struct syrisc_source_details *details = self->details;
    struct syrisc_source_settings choices = {.preset = -1};
    struct syrisc_section merged = {0};
    bool ok = read_choice(self->section, &common_keys[PRESET_KEY], &choices, err) &&
              syrisc_source_apply_preset(self->section, choices.preset, &merged, err) &&
              read_choice(&merged, &common_keys[TYPE_KEY], &choices, err);
    self->type = type ? type : types[choices.type];
    ok = ok && (details->kind = syrisc_calloc(1, self->type->size, err));
    const struct syrisc_binding bindings[] = {
        {common_keys, &details->settings}, {self->type->keys, details->kind}, {0}};
    ok = ok && syrisc_keys_check_type(self->section, bindings, self->type->name, syrisc_source_topic, err) &&
         syrisc_keys_read(&merged, bindings, err);
    free(merged.entries);
    return ok;
}

static void release_keys(struct syrisc_source_details *details, const struct syrisc_source_type *type)
{
    if (details->kind && type->release)
        type->release(details->kind);
    if (details->kind)
        syrisc_keys_release(type->keys, details->kind);
    syrisc_keys_release(common_keys, &details->settings);
    free(details->kind);
    details->kind = NULL;
    details->settings = (struct syrisc_source_settings){0};
}

static bool delegate(struct syrisc_source *self, struct syrisc_error *err)
{
    const struct syrisc_source_type *type =
        self->type->delegate ? self->type->delegate(self->details->kind) : NULL;
    if (type)
        release_keys(self->details, self->type);
    return !type || read_keys(self, type, err);
}

static bool check_energies(const struct syrisc_section *section,
                           const struct syrisc_source_settings *settings, struct syrisc_error *err)
{
    const struct syrisc_list *energy = &settings->energy;
    if (energy->count > SYRISC_MAX_ENERGIES)
        return syrisc_section_refuse(section, "energy", err,
                                     "%zu energies are more than the limit of %d; take a larger step",
                                     energy->count, SYRISC_MAX_ENERGIES);
    for (size_t i = 1; i < energy->count; i++) {
        if (energy->values[i] == energy->values[i - 1])
            return syrisc_section_refuse(section, "energy", err, "%g keV is repeated; list each energy once",
                                         energy->values[i]);
        if (energy->values[i] < energy->values[i - 1])
            return syrisc_section_refuse(
                section, "energy", err,
                "the energies are unsorted: %g keV follows %g keV; list them in ascending order",
                energy->values[i], energy->values[i - 1]);
    }
    if (settings->energy_range[0] >= settings->energy_range[1])
        return syrisc_section_refuse(section, "energy_range", err,
                                     "give the lowest and then the highest energy, as in 5, 40 keV");
    if (energy->count == 1 && syrisc_section_find(section, "energy_range"))
        return syrisc_section_refuse(
            section, "energy_range", err,
            "a single energy is a narrow band, and a range is a broad one; keep one of the two");
    if (energy->count && syrisc_section_find(section, "energy_resolution"))
        return syrisc_section_refuse(
            section, "energy_resolution", err,
            "this steers the automatic grid, but energy already gives one; keep one of the two");
    return true;
}

static bool check_needs(const struct syrisc_source *self, struct syrisc_error *err)
{
    static const char *const needs[][2] = {
        {"monochromator", "bandwidth"},      {"monochromator_transmission", "bandwidth"},
        {"flux_map_pixel_size", "flux_map"}, {"flux_map_scale", "flux_map"},
        {"grating_duty", "grating_period"},  {"grating_position", "grating_period"}};
    const struct syrisc_section *section = self->section;
    for (size_t i = 0; i < SYRISC_COUNT_OF(needs); i++)
        if (syrisc_section_find(section, needs[i][0]) && !syrisc_section_find(section, needs[i][1]))
            return syrisc_section_refuse(section, needs[i][0], err, "this needs %s as well", needs[i][1]);
    if (syrisc_section_find(section, "monochromator_transmission") && syrisc_section_find(section, "flux"))
        return syrisc_section_refuse(
            section, "monochromator_transmission", err,
            "flux counts the photons behind the monochromator; give only one of the two");
    if (isinf(self->distance) && self->type->needs_distance)
        return syrisc_section_refuse(
            section, "type", err,
            "the flux of this source depends on its distance; add one, such as distance = 1 m");
    if (isinf(self->distance) && (self->size[0] > 0 || self->size[1] > 0))
        return syrisc_section_refuse(section, "size", err,
                                     "a source's size needs its distance; add one, such as distance = 30 m");
    if (!isnan(self->details->settings.grating_period) && self->size[0] == 0)
        return syrisc_section_refuse(section, "grating_period", err,
                                     "a source grating masks the source spot, so it needs size and distance");
    return true;
}

/* A single energy with a bandwidth is the centre of a band, not a grid. */
static bool settle_monochromator(const struct syrisc_section *section,
                                 struct syrisc_source_settings *settings, struct syrisc_error *err)
{
    if (isnan(settings->bandwidth) || !isnan(settings->monochromator))
        return true;
    if (settings->energy.count != 1)
        return syrisc_section_refuse(section, "bandwidth", err,
                                     "give the band's centre, as in monochromator = 20 keV");
    settings->monochromator = settings->energy.values[0];
    settings->energy.count = 0;
    return true;
}

static bool find_trajectory(struct syrisc_source *self, const struct syrisc_trajectories *trajectories,
                            struct syrisc_error *err)
{
    const char *name = self->details->settings.trajectory;
    return !name || (self->trajectory = syrisc_trajectories_find(trajectories, name, err)) ||
           syrisc_section_locate(self->section, "trajectory", err);
}

static bool emit(struct syrisc_source *self, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct syrisc_source_details *details = self->details;
    struct syrisc_source_request request = {self, loader, details->settings.energy,
                                            !isnan(details->settings.bandwidth)};
    return self->type->emit(details->kind, &request, &details->emission, err);
}

bool syrisc_source_read(struct syrisc_source *self, const struct syrisc_section *section,
                        const struct syrisc_trajectories *trajectories, const struct syrisc_loader *loader,
                        struct syrisc_error *err)
{
    *self = (struct syrisc_source){.section = section};
    if (!section)
        return syrisc_refuse(err, "the scene has no [source]; add one with a line such as energy = 20 keV");
    if (!(self->details = syrisc_calloc(1, sizeof *self->details, err)) || !read_keys(self, NULL, err) ||
        !delegate(self, err))
        return false;
    struct syrisc_source_settings *settings = &self->details->settings;
    self->distance = isnan(settings->distance) ? INFINITY : settings->distance;
    memcpy(self->size, settings->size, sizeof self->size);
    self->needs_points =
        !isnan(settings->grating_period) || (settings->points[0] > 0 && self->size[0] + self->size[1] > 0);
    return check_needs(self, err) && settle_monochromator(section, settings, err) &&
           check_energies(section, settings, err) && find_trajectory(self, trajectories, err) &&
           emit(self, loader, err) && syrisc_source_read_maps(self, loader->inputs, err);
}

static bool fill_spectrum(struct syrisc_source *self, const struct syrisc_band *bands, size_t count,
                          struct syrisc_error *err)
{
    struct syrisc_spectrum *spectrum = &self->spectrum;
    if (!(spectrum->energies = syrisc_calloc(count, sizeof(double), err)) ||
        !(spectrum->widths = syrisc_calloc(count, sizeof(double), err)) ||
        !(spectrum->photons = syrisc_calloc(count, sizeof(double), err)))
        return false;
    double flux = self->details->settings.flux, total = 0;
    for (size_t i = 0; i < count; i++)
        total += bands[i].photons;
    if (!isfinite(total))
        return syrisc_section_refuse(self->section, NULL, err, "the photon numbers are too large to add up");
    bool keeps_own = isnan(flux) && self->details->emission.is_absolute;
    spectrum->count = count;
    spectrum->is_absolute = keeps_own || !isnan(flux);
    for (size_t i = 0; i < count; i++) {
        spectrum->energies[i] = bands[i].energy;
        spectrum->widths[i] = bands[i].width;
        spectrum->photons[i] =
            keeps_own ? bands[i].photons : bands[i].photons / total * (isnan(flux) ? 1 : flux);
    }
    return true;
}

static bool aim(struct syrisc_source *self, struct syrisc_error *err)
{
    struct syrisc_source_details *details = self->details;
    struct syrisc_knots *knots = &details->emission.knots;
    double wanted[2];
    syrisc_source_wanted(&details->settings, wanted);
    if (self->type->aim && !self->type->aim(details->kind, self->window, wanted, &details->emission, err))
        return syrisc_section_locate(self->section, NULL, err);
    knots->count = syrisc_energies_sort(knots->energies, knots->count);
    return true;
}

bool syrisc_source_resolve(struct syrisc_source *self, const struct syrisc_loader *loader,
                           const double *breaks, size_t break_count, bool fine, struct syrisc_error *err)
{
    size_t count;
    struct syrisc_band *bands =
        aim(self, err) ? syrisc_source_bands(self, loader, breaks, break_count, fine, &count, err) : NULL;
    bool ok = bands && syrisc_source_paint_patterns(self, bands, count, err) &&
              fill_spectrum(self, bands, count, err) && syrisc_source_tabulate_profiles(self, bands, err);
    if (ok)
        syrisc_source_select_maps(self, bands);
    free(bands);
    return ok && syrisc_source_apply_patterns(self, err);
}

static void destroy_details(struct syrisc_source_details *self, const struct syrisc_source_type *type)
{
    release_keys(self, type);
    for (size_t i = 0; i < self->page_count; i++)
        free(self->pages[i].pixels);
    free(self->pages);
    for (size_t i = 0; i < self->pattern_count; i++)
        free(self->patterns[i].pixels);
    free(self->patterns);
    free(self->emission.lines.items);
    free(self->emission.knots.energies);
    free(self->profiles[0].items);
    free(self->profiles[1].items);
    free(self);
}

void syrisc_source_clear(struct syrisc_source *self)
{
    if (self->details)
        destroy_details(self->details, self->type);
    free(self->spectrum.energies);
    free(self->spectrum.widths);
    free(self->spectrum.photons);
    *self = (struct syrisc_source){0};
}
