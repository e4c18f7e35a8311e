/* Gratings that are taken as Fourier series instead of being projected.
 *
 * A harmonic takes one order of each ruling, and has an envelope: the sample's wave times its conjugate a
 * shear further on. Each frequency of the envelope, a beat, is weighed by the gratings' ambiguity functions,
 * the source's Fourier transform and the detector's response, and rides on the harmonic's carrier. For a
 * sample in one plane that is exact. Frequencies and shears are those at z = 0. */
#pragma once
#include "bodies/grating.h"
#include "plan/plan.h"

#include <complex.h>

enum { SYRISC_MOST_RULINGS = 4, SYRISC_MOST_STEPS = 32, SYRISC_MOST_SHADES = 256, SYRISC_MOST_BANDS = 16 };
enum { SYRISC_MOST_ENVELOPES = 8192 };

/* One set of parallel bars. Lines have one, and a grid two that follow each other. */
struct syrisc_ruling {
    const struct syrisc_body *body;
    int own_axis;
    double direction[2], frequency[2], position[2];
    double tilt;            /* the tangent of the angle by which it is turned about its bars */
    double to_source, path; /* the second is the reduced distance to the detector */
};

struct syrisc_harmonic {
    int orders[SYRISC_MOST_RULINGS];
    double carrier[2];
    double amplitude; /* as a share of the mean intensity */
    bool refracts;    /* it shows how the sample bends the rays */
    double copies;    /* 2 where it also stands for its conjugate */
    size_t envelope, row;
    /* Diffraction changes with the beat along either axis about this one, which is 0 unless only beats show.
     */
    double anchor[2];
    bool changes[2]; /* it adds only how another harmonic's diffraction changes along x, or y */
    bool is_band;    /* it takes only the beats about these nodes of the halo */
    int bands[2];
};

/* Harmonics of nearly the same shear share an envelope. The strongest come first. */
struct syrisc_envelope {
    int orders[SYRISC_MOST_RULINGS];
    double beat[2]; /* at which the grains scatter */
};

/* Grains weigh each beat of the mean intensity differently. That is interpolated between nodes, of which node
 * i lies at scale x sinh(i x step). */
struct syrisc_halo {
    int bands[2]; /* the last node along each axis; 0 without a halo */
    double scale, step, reach;
    bool is_even; /* along each axis by itself, so that negative nodes need no envelopes */
};

struct syrisc_gratings {
    struct syrisc_ruling rulings[SYRISC_MOST_RULINGS];
    size_t ruling_count;
    int axis;                           /* across the bars; along it their shade changes */
    double passing;                     /* the share of the source that its grating lets through */
    double level;                       /* the mean transmission */
    double darkest;                     /* the darkest step's share of that */
    struct syrisc_sensitivity cells[2]; /* of the common grid, without the source's blur */
    double pixel[2];

    /* Of the sample: its reduced distance to the detector, by how much that differs within it, and the width
     * of a blurred pixel, which is 0 along an axis where it does not change. */
    double path, depth, resolution[2];
    bool is_straight;  /* an edge may run along the bars */
    double highest[2]; /* of the beats that show */
    double shear[2];   /* of the most telling harmonic, for a wavelength of 1 */
    /* Diffraction is linear in the beats that show, so rays can sum the energies before they are filtered. */
    bool is_linear;
    /* Otherwise the source blurs all of the sample as its middle plane. A deep one is then seen from two
     * points across the bars, whose filters weigh the source more on their own side. */
    bool splits_source;

    /* A row holds the harmonics of one envelope that are filtered alike along the bars. */
    struct syrisc_harmonic *harmonics; /* by row; the mean comes first */
    struct syrisc_envelope *envelopes;
    size_t harmonic_count, row_count, envelope_count;
    size_t strong_count; /* of envelopes, whose refraction shows */

    double shades[SYRISC_MOST_SHADES]; /* ascending places across the bars; between them all is linear */
    size_t shade_count;
    struct syrisc_halo halo;
};

/* What light of one energy meets along one ray. */
struct syrisc_passage {
    double wavelength; /* 0 without diffraction */
    double spot;       /* the share of the source's size that makes rays oblique */
    double slope[2];
    double complex exponents[SYRISC_MOST_RULINGS]; /* of the transmission of a bar */
    double smears[SYRISC_MOST_RULINGS]; /* the periods that the ray crosses within the bars' height */
};

bool syrisc_passage_begin(struct syrisc_passage *self, const struct syrisc_plan *plan, double energy,
                          struct syrisc_error *err);
/* The same light along the ray through `place` at z = 0. */
struct syrisc_passage syrisc_passage_through(const struct syrisc_passage *self,
                                             const struct syrisc_plan *plan, const double place[2]);

/* The shear in a plane so far from the detector, for a wavelength of 1. */
void syrisc_harmonic_shear(const struct syrisc_gratings *self, const int *orders, double path,
                           double shear[2]);

/* The gratings' part of a harmonic's weight: without a beat, with one, and for `count` of them in equal
 * steps. */
double complex syrisc_harmonic_diffraction(const struct syrisc_gratings *self, const int *orders,
                                           const struct syrisc_passage *passage);
double complex syrisc_harmonic_at_beat(const struct syrisc_gratings *self, const int *orders,
                                       const struct syrisc_passage *passage, const double beat[2]);
void syrisc_harmonic_spectrum(const struct syrisc_gratings *self, const int *orders,
                              const struct syrisc_passage *passage, const double beat[2],
                              const double step[2], size_t count, double complex *values);
/* The source's part along an axis, and what a cell takes of a frequency. */
double complex syrisc_harmonic_coherence(const struct syrisc_plan *plan, const int *orders, int axis,
                                         double beat);
double syrisc_cell_response(const struct syrisc_gratings *self, int axis, double frequency);
/* Those two along both axes, without a beat. */
double complex syrisc_harmonic_weight(const struct syrisc_plan *plan, const struct syrisc_harmonic *harmonic);
/* What interpolation between samples leaves of a frequency, in cycles a sample. Its aliases add up to 1. */
double syrisc_interpolation_response(double frequency);

/* The phase of a harmonic on the axis, in turns, where the gratings have these poses. */
double syrisc_harmonic_phase(const struct syrisc_gratings *self, const int *orders,
                             const struct syrisc_pose *poses);

static inline bool syrisc_harmonic_is_change(const struct syrisc_harmonic *self)
{
    return self->changes[0] || self->changes[1];
}

/* A frequency of the sample's visible detail. */
static inline double syrisc_gratings_detail(const struct syrisc_gratings *self, int axis)
{
    return self->resolution[axis] > 0 ? 0.2 / self->resolution[axis] : 0;
}

/* The RMS that a sample's edges are taken to give an envelope about a beat, within the width of a blurred
 * pixel's response. */
double syrisc_gratings_contrast(const struct syrisc_plan *plan, int axis, double beat);

/* envelopes.c: compares two harmonics for qsort, so that the stronger comes first. */
int syrisc_by_amplitude(const void *a, const void *b);
/* Gives each harmonic, in that order, an envelope. False where there would be too many. */
bool syrisc_gratings_share_envelopes(struct syrisc_gratings *self, double tolerance);
/* Then gives each a row, and sorts them by it. */
void syrisc_gratings_number_rows(struct syrisc_gratings *self);

/* halo.c: gives the mean a harmonic and an envelope for each node. */
bool syrisc_gratings_add_bands(struct syrisc_gratings *self, struct syrisc_error *err);
/* The part of a beat that a node takes. */
double syrisc_halo_part(const struct syrisc_halo *self, int axis, int band, double beat);

void syrisc_gratings_destroy(struct syrisc_gratings *self);
/* Lists at most so many, the strongest first, and counts them. */
size_t syrisc_strongest_harmonics(const struct syrisc_gratings *self, bool with_changes, size_t most,
                                  const struct syrisc_harmonic **found);
