/* Listed energies, a spectrum file, or a bare monochromator band. */
#include "base/memory.h"
#include "io/pairs.h"
#include "sources/listing.h"
#include "sources/type.h"

enum { MOST_ROWS_APART = 64 };

struct ideal {
    struct syrisc_list weights;
    char *spectrum;
    long spectrum_scan;
    int spectrum_values, spectrum_unit;
    double spectrum_aperture[2], current;
    struct syrisc_listing listing;
};

static const char *const measures[] = {[SYRISC_PER_ROW] = "per_row",
                                       [SYRISC_PER_KEV] = "per_kev",
                                       [SYRISC_PER_BANDWIDTH] = "per_bandwidth",
                                       [SYRISC_UNSTATED] = "auto",
                                       NULL};

static const char *const energy_units[] = {"auto", "eV", "keV", "MeV", NULL};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct ideal, weights, SYRISC_LIST), .sign = SYRISC_NOT_NEGATIVE, .most = 1e100,
     .absent = "equal", .help = "Relative photon numbers, one for each energy."},
    {SYRISC_KEY(struct ideal, spectrum, SYRISC_INPUT_PATH), .absent = "the listed energies",
     .help = "A table of energies and photons, or a file from SpekPy, XOP, SPECTRA or the like."},
    {SYRISC_KEY(struct ideal, spectrum_unit, SYRISC_CHOICE), .choices = energy_units, .fallback = "auto",
     .help = "The unit of the file's energies, where its header does not say."},
    {SYRISC_KEY(struct ideal, spectrum_values, SYRISC_CHOICE), .choices = measures, .fallback = "auto",
     .help = "Whether the file counts photons per row, per keV or per 0.1 % bandwidth, where its header does "
             "not say."},
    {SYRISC_KEY(struct ideal, spectrum_scan, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .absent = "the only one",
     .help = "Which scan of an XOP file to read, counted from 1."},
    {SYRISC_KEY(struct ideal, spectrum_aperture, SYRISC_PAIR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .absent = "a relative spectrum",
     .help = "The width and height at z = 0 over which a file's photons per second spread, as from XOP or "
             "SPECTRA."},
    {SYRISC_KEY(struct ideal, current, SYRISC_SCALAR), .dimension = SYRISC_CURRENT, .sign = SYRISC_POSITIVE,
     .most = 1e5, .absent = "a relative spectrum",
     .help = "The tube current, which with distance turns a SpekPy or SpekCalc file into a flux."},
    {0},
};

static bool emit_listed(const struct ideal *self, const struct syrisc_source_request *request,
                        struct syrisc_emission *emission, struct syrisc_error *err)
{
    const struct syrisc_section *section = request->source->section;
    const struct syrisc_list *energies = &request->energies;
    if (self->weights.count && self->weights.count != energies->count)
        return syrisc_section_refuse(section, "weights", err,
                                     "there are %zu weights for %zu energies; give one each",
                                     self->weights.count, energies->count);
    if (!energies->count && request->has_monochromator)
        return syrisc_knots_add(&emission->knots, SYRISC_MIN_ENERGY, err) &&
               syrisc_knots_add(&emission->knots, SYRISC_MAX_ENERGY, err);
    if (!energies->count)
        return syrisc_section_refuse(
            section, NULL, err, "give energy, such as energy = 20 keV, or a spectrum file, or another type");
    double total = 0;
    for (size_t i = 0; i < energies->count; i++) {
        double photons = self->weights.count ? self->weights.values[i] : 1;
        total += photons;
        if (!syrisc_packets_add(&emission->lines,
                                (struct syrisc_packet){.energy = energies->values[i], .photons = photons},
                                err))
            return false;
    }
    return total > 0 || syrisc_section_refuse(section, "weights", err, "every weight is 0");
}

static bool read_file(struct ideal *self, const struct syrisc_source_request *request,
                      struct syrisc_error *err)
{
    const struct syrisc_loader *loader = request->loader;
    char *text = syrisc_pairs_read(self->spectrum, loader->inputs, err);
    bool ok =
        text &&
        (self->spectrum_scan < 1 || syrisc_xop_keep_scan(text, self->spectrum_scan, self->spectrum, err)) &&
        syrisc_listing_parse(&self->listing, text, self->spectrum, self->spectrum_values,
                             syrisc_energy_unit(energy_units[self->spectrum_unit]), err);
    free(text);
    return ok || syrisc_section_locate(request->source->section, "spectrum", err);
}

static bool check_flux_keys(const struct ideal *self, const struct syrisc_source *source,
                            struct syrisc_error *err)
{
    if (!isnan(self->current) && self->listing.basis != SYRISC_PER_CHARGE)
        return syrisc_section_refuse(source->section, "current", err,
                                     "this needs a type such as tube, or a spectrum file that counts photons "
                                     "per mAs; otherwise give flux");
    if (!isnan(self->current) && isinf(source->distance))
        return syrisc_section_refuse(
            source->section, "current", err,
            "a tube's flux depends on its distance; add one, such as distance = 1 m");
    if (!isnan(self->spectrum_aperture[0]) && self->listing.basis != SYRISC_PER_SECOND)
        return syrisc_section_refuse(
            source->section, "spectrum_aperture", err,
            "this needs a spectrum file that counts all photons per second; otherwise give flux");
    return true;
}

/* To photons per second and square metre; NAN where the scene lacks what that takes. */
static double flux_scale(const struct ideal *self, double distance)
{
    double per_steradian = isinf(distance) ? NAN : 1 / (distance * distance);
    const double scales[] = {[SYRISC_RELATIVE] = NAN,
                             [SYRISC_PER_SECOND] =
                                 1 / (self->spectrum_aperture[0] * self->spectrum_aperture[1]),
                             [SYRISC_PER_AREA] = 1,
                             [SYRISC_PER_SOLID_ANGLE] = per_steradian,
                             [SYRISC_PER_CHARGE] = self->current * per_steradian};
    return scales[self->listing.basis];
}

/* Rows keep their own energies, unless a grid or a monochromator cuts through their bands. */
static bool emit_file(struct ideal *self, const struct syrisc_source_request *request,
                      struct syrisc_emission *emission, struct syrisc_error *err)
{
    struct syrisc_listing *listing = &self->listing;
    double scale = flux_scale(self, request->source->distance);
    bool is_cut = listing->is_continuous && (request->energies.count || request->has_monochromator);
    emission->is_absolute = !isnan(scale);
    for (size_t i = 0; i < listing->count; i++) {
        listing->photons[i] *= emission->is_absolute ? scale : 1;
        double width = listing->is_continuous ? listing->limits[i + 1] - listing->limits[i] : 0;
        struct syrisc_packet row = {listing->energies[i], listing->photons[i], width,
                                    listing->count <= MOST_ROWS_APART};
        if (!(is_cut ? syrisc_knots_add(&emission->knots, listing->limits[i], err)
                     : syrisc_packets_add(&emission->lines, row, err)))
            return false;
        if (is_cut && row.photons > 0) {
            emission->margin[1] = width / 2;
            emission->margin[0] = emission->margin[0] > 0 ? emission->margin[0] : width / 2;
        }
    }
    return !is_cut || syrisc_knots_add(&emission->knots, listing->limits[listing->count], err);
}

static bool emit(void *ideal, const struct syrisc_source_request *request, struct syrisc_emission *emission,
                 struct syrisc_error *err)
{
    struct ideal *self = ideal;
    if (!self->spectrum)
        return check_flux_keys(self, request->source, err) && emit_listed(self, request, emission, err);
    if (self->weights.count)
        return syrisc_section_refuse(request->source->section, "weights", err,
                                     "the spectrum file already gives the weights; keep one of the two");
    return read_file(self, request, err) && check_flux_keys(self, request->source, err) &&
           emit_file(self, request, emission, err);
}

static double density(const void *ideal, double energy)
{
    const struct syrisc_listing *listing = &((const struct ideal *)ideal)->listing;
    if (!listing->count)
        return 1;
    size_t row = syrisc_energies_rank(listing->limits + 1, listing->count - 1, energy);
    return listing->photons[row] / (listing->limits[row + 1] - listing->limits[row]);
}

static void release(void *ideal)
{
    syrisc_listing_clear(&((struct ideal *)ideal)->listing);
}

const struct syrisc_source_type syrisc_ideal_source = {
    .name = "ideal",
    .help = "A uniform beam of listed energies, or with the spectrum of a file.",
    .keys = keys,
    .size = sizeof(struct ideal),
    .emit = emit,
    .density = density,
    .release = release,
};
