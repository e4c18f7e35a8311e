/* Sorts a source's photons into bands: those of the scene's energies, or those of an automatic grid. */
#include "base/memory.h"
#include "materials/energies.h"
#include "sources/internal.h"

#define END_TOLERANCE 1e-6
#define USUAL_BANDWIDTH 1e-3
/* Shares of all photons. */
#define NEGLIGIBLE_LOW_END 1e-6
#define MOST_LEFT_OUT 1e-3

/* A band of relative width w, taken at its mean energy, errs by (3 w mu t)^2 / 24 behind a thickness t. The
 * faint high end is kept far out, since filters can leave little else. */
static const struct grid {
    double widest, least_bands, negligible_high_end;
} coarse_grid = {INFINITY, 16, 1e-8}, fine_grid = {4e-3, 128, 1e-13};

struct binning {
    const struct syrisc_source *source;
    const struct syrisc_source_settings *settings;
    const struct syrisc_loader *loader;
    const struct grid *grid;
    struct syrisc_packets packets; /* ascending */
    struct syrisc_knots cuts, limits;
    double total;
    struct syrisc_error *err;
};

double syrisc_monochromator_sigma(const struct syrisc_source_settings *settings)
{
    return settings->monochromator * settings->bandwidth / SYRISC_FWHM_PER_SIGMA;
}

double syrisc_monochromator_passing(const struct syrisc_source_settings *settings, double energy)
{
    double offset = (energy - settings->monochromator) / syrisc_monochromator_sigma(settings);
    if (isnan(offset))
        return 1;
    return fabs(offset) < SYRISC_MONOCHROMATOR_REACH
               ? settings->monochromator_transmission * exp(-offset * offset / 2)
               : 0;
}

void syrisc_source_wanted(const struct syrisc_source_settings *settings, double wanted[2])
{
    double reach = SYRISC_MONOCHROMATOR_REACH * syrisc_monochromator_sigma(settings);
    bool is_narrow = settings->energy.count == 1 && isnan(reach);
    double centre = is_narrow ? settings->energy.values[0] : settings->monochromator;
    reach = is_narrow ? centre * USUAL_BANDWIDTH / 2 : reach;
    /* fmin and fmax pass over what the scene leaves out. */
    wanted[0] = fmax(fmax(settings->energy_range[0], centre - reach), 0);
    wanted[1] = fmin(fmin(settings->energy_range[1], centre + reach), INFINITY);
}

static bool add_packet(struct binning *self, struct syrisc_packet packet)
{
    packet.photons *= syrisc_monochromator_passing(self->settings, packet.energy);
    self->total += packet.photons;
    return !(packet.photons > 0) || syrisc_packets_add(&self->packets, packet, self->err);
}

static bool add_cuts(struct binning *self, const double *energies, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!syrisc_knots_add(&self->cuts, energies[i], self->err))
            return false;
    return true;
}

/* Two Gauss nodes between neighbouring cuts. */
static bool sample_continuum(struct binning *self, double lowest, double highest)
{
    const struct syrisc_source_details *details = self->source->details;
    struct syrisc_knots *cuts = &self->cuts;
    cuts->count = syrisc_energies_sort(cuts->energies, cuts->count);
    for (size_t i = 0; i + 1 < cuts->count; i++) {
        double low = fmax(cuts->energies[i], lowest), half = (fmin(cuts->energies[i + 1], highest) - low) / 2;
        for (int side = -1; half > 0 && side <= 1; side += 2) {
            double energy = low + half + side * half / sqrt(3);
            if (!add_packet(self, (struct syrisc_packet){
                                      energy, half * self->source->type->density(details->kind, energy), half,
                                      false}))
                return false;
        }
    }
    return true;
}

static int compare_packets(const void *first, const void *second)
{
    double a = ((const struct syrisc_packet *)first)->energy,
           b = ((const struct syrisc_packet *)second)->energy;
    return (a > b) - (a < b);
}

static double nearest_emitted(const struct syrisc_emission *emission, double wanted)
{
    double nearest = INFINITY;
    for (size_t i = 0; i < emission->knots.count + emission->lines.count; i++) {
        double energy = i < emission->knots.count ? emission->knots.energies[i]
                                                  : emission->lines.items[i - emission->knots.count].energy;
        nearest = fabs(energy - wanted) < fabs(nearest - wanted) ? energy : nearest;
    }
    return nearest;
}

static bool refuse_darkness(const struct binning *self, double wanted)
{
    double nearest = nearest_emitted(&self->source->details->emission, wanted);
    if (isinf(nearest) || wanted == 0)
        return syrisc_section_refuse(self->source->section, NULL, self->err,
                                     "the source gives no photons; check its keys' units");
    return syrisc_section_refuse(
        self->source->section, "energy", self->err,
        "the source has no photons at the energies asked for; its spectrum comes nearest at %.4g keV",
        nearest);
}

/* Turns all that lies between two energies into packets, none of which straddles a limit. */
static bool sample(struct binning *self, double lowest, double highest)
{
    const struct syrisc_emission *emission = &self->source->details->emission;
    const struct syrisc_knots *knots = &emission->knots;
    self->packets.count = self->cuts.count = 0;
    self->total = 0;
    for (size_t i = 0; i < emission->lines.count; i++) {
        struct syrisc_packet line = emission->lines.items[i];
        if (line.energy >= lowest * (1 - END_TOLERANCE) && line.energy <= highest * (1 + END_TOLERANCE) &&
            !add_packet(self, line))
            return false;
    }
    if (knots->count && !(add_cuts(self, knots->energies, knots->count) &&
                          add_cuts(self, self->limits.energies, self->limits.count) &&
                          (isnan(self->settings->bandwidth) ||
                           syrisc_knots_peak(&self->cuts, self->settings->monochromator,
                                             syrisc_monochromator_sigma(self->settings), self->err)) &&
                          sample_continuum(self, fmax(lowest, knots->energies[0]),
                                           fmin(highest, knots->energies[knots->count - 1]))))
        return false;
    if (!self->packets.count)
        return refuse_darkness(self,
                               isnan(self->settings->bandwidth) ? lowest : self->settings->monochromator);
    qsort(self->packets.items, self->packets.count, sizeof *self->packets.items, compare_packets);
    return true;
}

static double share_outside(const struct binning *self, double lowest, double highest)
{
    double photons = 0;
    for (const struct syrisc_packet *packet = self->packets.items;
         packet < self->packets.items + self->packets.count; packet++)
        if (packet->energy < lowest * (1 - END_TOLERANCE) || packet->energy > highest * (1 + END_TOLERANCE))
            photons += packet->photons;
    return photons / self->total;
}

/* The ends of what counts as the source's spectrum. A magnet's goes on into the infrared. */
static void find_spectrum_ends(const struct binning *self, double ends[2])
{
    const struct syrisc_source_settings *settings = self->settings;
    bool has_range = !isnan(settings->energy_range[0]);
    ends[0] = has_range                    ? settings->energy_range[0]
              : isnan(settings->bandwidth) ? self->source->details->emission.usual_lowest
                                           : 0;
    ends[1] = has_range ? settings->energy_range[1] : INFINITY;
    if (!has_range && settings->energy.count)
        ends[0] = fmin(ends[0], settings->energy.values[0]);
}

/* The outer bands reach half a step beyond the list, or on to the end of a file whose last row lies within
 * that. */
static void narrow_to_list(const struct binning *self, double ends[2])
{
    const double *margin = self->source->details->emission.margin, *energies = self->settings->energy.values;
    size_t last = self->settings->energy.count - 1;
    double lowest = energies[0] - (energies[1] - energies[0]) / 2,
           highest = energies[last] + (energies[last] - energies[last - 1]) / 2;
    if (self->packets.items[0].energy + margin[0] < lowest)
        ends[0] = fmax(ends[0], lowest);
    if (self->packets.items[self->packets.count - 1].energy - margin[1] > highest)
        ends[1] = fmin(ends[1], highest);
}

static bool use_narrow_band(struct binning *self)
{
    const struct syrisc_source *source = self->source;
    const struct syrisc_emission *emission = &source->details->emission;
    double energy = self->settings->energy.values[0], half = energy * USUAL_BANDWIDTH / 2;
    bool sets_count = emission->knots.count && emission->is_absolute && isnan(self->settings->flux);
    return syrisc_knots_add(&self->limits, energy - half, self->err) &&
           syrisc_knots_add(&self->limits, energy + half, self->err) &&
           sample(self, energy - half, energy + half) &&
           (!sets_count || !self->loader->warnings ||
            syrisc_section_warn(source->section, "energy", self->loader->warnings, self->err,
                                "a single energy takes the photons within a bandwidth of 0.1 %%; give "
                                "bandwidth for another"));
}

static bool use_listed_grid(struct binning *self)
{
    const struct syrisc_list *energies = &self->settings->energy;
    if (energies->count == 1 && isnan(self->settings->bandwidth))
        return use_narrow_band(self);
    double ends[2];
    find_spectrum_ends(self, ends);
    if (!sample(self, ends[0], ends[1]))
        return false;
    double whole = self->total;
    if (energies->count > 1)
        narrow_to_list(self, ends);
    for (size_t i = 0; i <= energies->count; i++) {
        double limit = !i                     ? ends[0]
                       : i == energies->count ? ends[1]
                                              : (energies->values[i - 1] + energies->values[i]) / 2;
        if (!syrisc_knots_add(&self->limits, fmin(fmax(limit, ends[0]), ends[1]), self->err))
            return false;
    }
    if (!sample(self, ends[0], ends[1]))
        return false;
    double lost = 1 - self->total / whole, first = energies->values[0],
           last = energies->values[energies->count - 1];
    return lost <= MOST_LEFT_OUT || syrisc_section_refuse(self->source->section, "energy", self->err,
                                                          "%.3g %% of the source's photons lie outside %g to "
                                                          "%g keV; remove energy to simulate them all, or "
                                                          "leave them out with energy_range = %g, %g keV",
                                                          100 * lost, first, last, first, last);
}

static void trim_faint_ends(const struct binning *self, double ends[2])
{
    const struct syrisc_packet *first = self->packets.items, *last = first + self->packets.count - 1;
    for (double dropped = first->photons; first < last && dropped < NEGLIGIBLE_LOW_END * self->total;
         dropped += first->photons)
        first++;
    for (double dropped = last->photons;
         last > first && dropped < self->grid->negligible_high_end * self->total; dropped += last->photons)
        last--;
    double slack = self->source->details->emission.knots.count ? 2 : 0; /* a node lies within its interval */
    ends[0] = fmax(ends[0], fmax(first->energy - slack * first->width, SYRISC_MIN_ENERGY));
    ends[1] = fmin(ends[1], last->energy + slack * last->width);
}

/* Narrows the ends to what every material covers, and collects their edges as limits. */
static bool respect_materials(struct binning *self, double ends[2])
{
    const struct syrisc_material *material;
    double checked[2] = {0, INFINITY};
    for (size_t i = 0;
         self->loader->materials && (material = syrisc_catalogue_used(self->loader->materials, i)); i++) {
        double lowest, highest;
        syrisc_material_range(material, &lowest, &highest);
        double share = lowest > checked[0] || highest < checked[1] ? share_outside(self, lowest, highest) : 0;
        if (share > MOST_LEFT_OUT)
            return syrisc_section_refuse(self->source->section, NULL, self->err,
                                         "%s covers %g to %g keV, but %.3g %% of the source's photons lie "
                                         "beyond that; use a material that covers the spectrum, "
                                         "or leave them out with energy_range = %g, %g keV",
                                         syrisc_material_name(material), lowest, highest, 100 * share, lowest,
                                         highest);
        checked[0] = fmax(checked[0], lowest);
        checked[1] = fmin(checked[1], highest);
        const double *edges;
        for (size_t left = syrisc_material_edges(material, &edges); left > 0;)
            if (!syrisc_knots_add(&self->limits, edges[--left], self->err))
                return false;
    }
    ends[0] = fmax(ends[0], checked[0]);
    ends[1] = fmax(fmin(ends[1], checked[1]), ends[0]);
    return true;
}

/* Replaces the limits by those within the ends, with as many between them as the resolution asks. */
static bool subdivide(struct binning *self, const double ends[2])
{
    struct syrisc_knots fixed = self->limits;
    self->limits = (struct syrisc_knots){0};
    fixed.count = syrisc_energies_sort(fixed.energies, fixed.count);
    double step = fmin(fmin(self->settings->energy_resolution, self->grid->widest),
                       expm1(log(ends[1] / ends[0]) / self->grid->least_bands)),
           low = ends[0];
    bool ok = true;
    for (size_t i = 0; ok && i <= fixed.count; i++) {
        double high = i < fixed.count ? fmin(fixed.energies[i], ends[1]) : ends[1];
        ok = high <= low || syrisc_knots_fill(&self->limits, low, high, step, self->err);
        low = fmax(low, high);
    }
    free(fixed.energies);
    self->limits.count = syrisc_energies_sort(self->limits.energies, self->limits.count);
    while (ok && self->limits.count < 2) /* a single line */
        ok = syrisc_knots_add(&self->limits, ends[0], self->err);
    return ok;
}

static bool use_automatic_grid(struct binning *self, const double *breaks, size_t break_count)
{
    double ends[2];
    find_spectrum_ends(self, ends);
    if (!sample(self, ends[0], ends[1]) || !respect_materials(self, ends))
        return false;
    trim_faint_ends(self, ends);
    ends[1] = fmax(ends[0], ends[1]);
    for (size_t i = 0; i < break_count; i++)
        if (!syrisc_knots_add(&self->limits, breaks[i], self->err))
            return false;
    return subdivide(self, ends) && sample(self, ends[0], ends[1]);
}

/* Welford's update, which leaves the mean of one packet exact. `spread` holds the variance. */
static void add_to_band(struct syrisc_band *band, const struct syrisc_packet *packet)
{
    band->photons += packet->photons;
    band->width += packet->width;
    double share = packet->photons / band->photons, offset = packet->energy - band->mean;
    band->mean += share * offset;
    band->spread = (1 - share) * (band->spread + share * offset * offset);
}

static int compare_bands(const void *first, const void *second)
{
    double a = ((const struct syrisc_band *)first)->energy, b = ((const struct syrisc_band *)second)->energy;
    return (a > b) - (a < b);
}

static struct syrisc_band *collect(const struct binning *self, size_t *count)
{
    const struct syrisc_list *listed = &self->settings->energy;
    const struct syrisc_packet *end = self->packets.items + self->packets.count;
    size_t regular = self->limits.count - 1, used = regular;
    for (const struct syrisc_packet *packet = self->packets.items; packet < end; packet++)
        used += packet->is_apart;
    struct syrisc_band *bands = syrisc_calloc(used, sizeof *bands, self->err);
    if (!bands)
        return NULL;
    used = regular;
    for (const struct syrisc_packet *packet = self->packets.items; packet < end; packet++) {
        size_t index = syrisc_energies_rank(self->limits.energies + 1, regular - 1, packet->energy);
        add_to_band(&bands[packet->is_apart && !listed->count ? used++ : index], packet);
    }
    *count = 0;
    for (size_t i = 0; i < used; i++) {
        struct syrisc_band band = bands[i];
        band.energy = listed->count ? listed->values[i] : band.mean;
        band.spread = sqrt(band.spread);
        band.index = i;
        for (size_t side = 0; i < regular && side < 2; side++)
            band.limits[side] = fmin(self->limits.energies[i + side], SYRISC_MAX_ENERGY);
        if (band.photons > 0)
            bands[(*count)++] = band;
    }
    qsort(bands, *count, sizeof *bands, compare_bands);
    return bands;
}

/* A list may be coarse for a broad spectrum, but a monochromator's photons belong within its band. */
static bool check_monochromator(const struct binning *self, const struct syrisc_band *bands, size_t count)
{
    const struct syrisc_source_settings *settings = self->settings;
    double shift = 0;
    for (size_t i = 0; i < count; i++)
        shift += bands[i].photons / self->total * fabs(bands[i].energy - bands[i].mean);
    return !(shift > settings->monochromator * settings->bandwidth / 2) ||
           syrisc_section_refuse(
               self->source->section, "energy", self->err,
               "the monochromator passes photons of %g keV, which this would simulate %.3g keV away; remove "
               "energy or monochromator, and the other sets the band's centre",
               settings->monochromator, shift);
}

struct syrisc_band *syrisc_source_bands(const struct syrisc_source *self, const struct syrisc_loader *loader,
                                        const double *breaks, size_t break_count, bool fine, size_t *count,
                                        struct syrisc_error *err)
{
    struct binning binning = {.source = self,
                              .settings = &self->details->settings,
                              .loader = loader,
                              .grid = fine ? &fine_grid : &coarse_grid,
                              .err = err};
    bool ok = binning.settings->energy.count ? use_listed_grid(&binning)
                                             : use_automatic_grid(&binning, breaks, break_count);
    if (ok && binning.limits.count > SYRISC_MAX_ENERGIES + 1)
        ok = syrisc_section_refuse(self->section, NULL, err,
                                   "the automatic grid has more than %d bands; list the energies with energy",
                                   SYRISC_MAX_ENERGIES);
    struct syrisc_band *bands = ok ? collect(&binning, count) : NULL;
    if (bands && !check_monochromator(&binning, bands, *count)) {
        free(bands);
        bands = NULL;
    }
    free(binning.packets.items);
    free(binning.cuts.energies);
    free(binning.limits.energies);
    return bands;
}
