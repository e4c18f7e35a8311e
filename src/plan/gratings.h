/* Gratings that are taken as Fourier series instead of being projected.
 *
 * A harmonic takes one order of each ruling. Its part of the image is the product of the gratings' ambiguity
 * functions, the source's Fourier transform, a carrier wave, and an envelope: the sample's transmission times
 * its conjugate a shear further on. Frequencies and shears are those at z = 0. */
#pragma once
#include "bodies/grating.h"
#include "plan/plan.h"

#include <complex.h>

enum { SYRISC_MOST_RULINGS = 4 };

/* One set of parallel bars. Lines have one, and a grid two that follow each other. */
struct syrisc_ruling {
    const struct syrisc_body *body;
    int own_axis;
    double direction[2], frequency[2];
    double to_source, path; /* the second is the reduced distance to the detector */
};

struct syrisc_harmonic {
    int orders[SYRISC_MOST_RULINGS];
    double carrier[2];
    double amplitude; /* as a share of the mean intensity */
    size_t envelope, row;
};

/* Harmonics of nearly the same shear share an envelope. The strongest come first. */
struct syrisc_envelope {
    int orders[SYRISC_MOST_RULINGS];
    size_t first_row;
    double carrier[2]; /* of its strongest harmonic, where the pixels resolve that; else 0 */
};

struct syrisc_gratings {
    struct syrisc_ruling rulings[SYRISC_MOST_RULINGS];
    size_t ruling_count;
    int axis;       /* across the bars; along it their shade changes */
    double passing; /* the share of the source that its grating lets through */
    double level;   /* the mean transmission */

    /* Of the sample: its reduced distance to the detector, and a frequency of its visible detail along each
     * axis, which is 0 where that cannot change a harmonic. */
    double path, detail[2];
    struct syrisc_sensitivity cells[2]; /* of the common grid, without the source's blur */
    double pixel[2];

    /* A row holds the harmonics of one envelope that have the same carrier along the bars. */
    struct syrisc_harmonic *harmonics; /* by row; those of opposite orders are left to symmetry */
    struct syrisc_envelope *envelopes; /* one more ends the last one's rows */
    size_t harmonic_count, row_count, envelope_count;
    size_t strong_count; /* of envelopes, whose refraction shows */
};

/* What light of one energy meets along one ray. */
struct syrisc_passage {
    double wavelength; /* 0 without diffraction */
    double slope[2];
    double complex exponents[SYRISC_MOST_RULINGS]; /* of the transmission of a bar */
    double smears[SYRISC_MOST_RULINGS]; /* the periods that the ray crosses within the bars' height */
};

bool syrisc_passage_begin(struct syrisc_passage *self, const struct syrisc_plan *plan, double energy,
                          struct syrisc_error *err);
/* The same light along the ray through `place` at z = 0. */
struct syrisc_passage syrisc_passage_through(const struct syrisc_passage *self,
                                             const struct syrisc_plan *plan, const struct syrisc_pose *poses,
                                             const double place[2]);

/* The shear in a plane so far from the detector, for a wavelength of 1. */
void syrisc_harmonic_shear(const struct syrisc_gratings *self, const int *orders, double path,
                           double shear[2]);

/* A harmonic's coefficient has three factors. With a `beat`, the frequency of some detail of the sample, they
 * give that detail's part in the envelope, relative to what blur and cells leave of it without gratings. */
double complex syrisc_harmonic_diffraction(const struct syrisc_gratings *self, const int *orders,
                                           const struct syrisc_passage *passage, const double beat[2]);
double complex syrisc_harmonic_coherence(const struct syrisc_plan *plan, const int *orders,
                                         const double beat[2]);
double syrisc_harmonic_response(const struct syrisc_gratings *self, const double carrier[2],
                                const double beat[2]);

/* The part of an envelope's carrier that it takes before it is blurred. Its detail then passes the detector's
 * blur at the frequency of the fringes, and the source's at its own. */
void syrisc_envelope_carrier(const struct syrisc_plan *plan, size_t envelope, double carrier[2]);
/* What blur and cells leave of a frequency. */
double syrisc_envelope_response(const struct syrisc_plan *plan, const double frequency[2]);

/* The phase of a harmonic on the axis, in turns, where the gratings have these poses. */
double syrisc_harmonic_phase(const struct syrisc_gratings *self, const int *orders,
                             const struct syrisc_pose *poses);

void syrisc_gratings_destroy(struct syrisc_gratings *self);
