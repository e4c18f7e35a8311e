/* The detector: its geometry and what a photon does in it. It does not change once read. */
#pragma once
#include "materials/material.h"

struct syrisc_detector_type;

struct syrisc_detector {
    const struct syrisc_section *section;
    const struct syrisc_detector_type *type;
    long pixels[2];
    double pixel_size[2]; /* physical */
    double pitch[2];      /* of the pixels where the X-rays land: pixel_size over a lens's magnification */
    double centre[2];     /* of the image, from the optical axis */
    double rotation[3];   /* about that centre, like a body's */
    struct syrisc_list distances;
    double exposure; /* NAN where the scene gives none */

    bool is_relative; /* records intensity relative to the empty beam */
    bool needs_flux;  /* and an exposure: it counts photons, for its signal or its noise */
    size_t bins;      /* energy bins: layers of each image */
    size_t channels;  /* sums per bin: the signal, and its second moment where the noise needs that */
    struct syrisc_list thresholds; /* energies at which its response jumps */
    bool is_digital;               /* frames hold whole numbers of type `sample`; otherwise reals */
    enum syrisc_sample sample;
    bool is_random;     /* its frames have noise or zingers */
    uint64_t flaw_seed; /* of the flaws that are the same in every frame */
    struct syrisc_detector_details *details;
};

/* Clear the detector after a failure too. */
bool syrisc_detector_read(struct syrisc_detector *self, const struct syrisc_section *section,
                          const struct syrisc_loader *loader, struct syrisc_error *err);
void syrisc_detector_clear(struct syrisc_detector *self);

/* Fills in a twin that shares its data, and reads out the expected values of the same sums. `empty` is the
 * signal of the empty beam. The twin is not cleared. */
void syrisc_detector_quieten(const struct syrisc_detector *self, double empty, struct syrisc_detector *twin,
                             struct syrisc_detector_details *details);

/* The photons that reach a pixel of an even beam in one exposure. The arrays are borrowed. */
struct syrisc_quanta {
    size_t count;
    const double *energies, *photons;
    const double *passing; /* a factor on each; may be NULL */
};

static inline double syrisc_quanta_at(const struct syrisc_quanta *self, size_t index)
{
    return self->photons[index] * (self->passing ? self->passing[index] : 1);
}

/* What one incident photon adds, on average. */
struct syrisc_response {
    long bin;
    double detected;   /* the chance that it is detected */
    double moments[2]; /* to each channel */
};
/* Fills in one response for each bin. Recoil electrons, escaping fluorescence and a counter's resolution
 * spread the photons of one energy over several. `obliquity` is the path's length through the sensor over its
 * thickness: 1 at right angles. */
bool syrisc_detector_respond_by_bin(const struct syrisc_detector *self, double energy, double obliquity,
                                    struct syrisc_response *responses, struct syrisc_error *err);
/* Only that of the likeliest bin, which is all of it for a detector with one. `bin` is -1 where it adds
 * nothing. */
bool syrisc_detector_respond(const struct syrisc_detector *self, double energy, double obliquity,
                             struct syrisc_response *response, struct syrisc_error *err);

/* What a pixel reads, on average, for a sum of first moments. */
struct syrisc_reading {
    const char *unit; /* such as "counts" or "keV" */
    double value;
    double
        saturation; /* the value, before clipping, over the greatest that it can record; NAN for no limit */
};
struct syrisc_reading syrisc_detector_reading(const struct syrisc_detector *self, double signal);
/* The share of a pixel's signal that dead time leaves, where all its bins have so much together. */
double syrisc_detector_live_share(const struct syrisc_detector *self, double signal);

/* The pixels beyond each side of a tile that its blurs draw on. `source_blur` is a FWHM at the detector. */
void syrisc_detector_halo(const struct syrisc_detector *self, const double source_blur[2], long halo[2]);
/* The FWHM of the sharpest part of its own blur, where the X-rays land; 0 for none. */
double syrisc_detector_blur(const struct syrisc_detector *self);

bool syrisc_detector_topic(size_t index, struct syrisc_topic *topic);
