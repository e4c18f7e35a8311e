/* A kind of source is one file in kinds/ and one row in source.c. */
#pragma once
#include "sources/source.h"

/* Photons of one energy: a line, a row of a file, or a node of a quadrature. */
struct syrisc_packet {
    double energy, photons;
    double width;  /* of the band that it stands for, or 0 */
    bool is_apart; /* an automatic grid gives it a band of its own */
};

struct syrisc_packets {
    struct syrisc_packet *items;
    size_t count, capacity;
};

struct syrisc_knots {
    double *energies;
    size_t count, capacity;
};

bool syrisc_packets_add(struct syrisc_packets *self, struct syrisc_packet packet, struct syrisc_error *err);
bool syrisc_knots_add(struct syrisc_knots *self, double energy, struct syrisc_error *err);
/* Both ends, and energies between them that differ by at most the share `step`. */
bool syrisc_knots_fill(struct syrisc_knots *self, double lowest, double highest, double step,
                       struct syrisc_error *err);
/* Enough to resolve a Gaussian out to where it no longer counts. */
bool syrisc_knots_peak(struct syrisc_knots *self, double centre, double sigma, struct syrisc_error *err);

/* Interpolates four evenly spaced values, at the share t of the way from the second to the third. */
static inline double syrisc_cubic(const double values[4], double t)
{
    double a = values[0], b = values[1], c = values[2], d = values[3];
    return b + t / 6 * (6 * c - 2 * a - 3 * b - d + t * (3 * (a + c) - 6 * b + t * (3 * (b - c) + d - a)));
}

/* What a source gives off on its axis at z = 0: lines, and a continuum from the lowest knot to the highest
 * that is close to a cubic between neighbouring knots. Both may come in any order. */
struct syrisc_emission {
    struct syrisc_packets lines;
    struct syrisc_knots knots;
    double margin[2];    /* how far the continuum's ends lie beyond the rows that it was listed at */
    double usual_lowest; /* where an automatic grid begins unless the scene says */
    bool is_absolute;    /* per second and square metre */
};

/* What the common keys ask for. */
struct syrisc_source_request {
    const struct syrisc_source *source;
    const struct syrisc_loader *loader;
    struct syrisc_list energies; /* ascending, or none */
    bool has_monochromator;
};

/* A range of energies, and the picture that its photons add to with a weight. */
struct syrisc_stripe {
    double lowest, highest, weight;
    size_t picture;
};

struct syrisc_source_type {
    const char *name, *help;
    const struct syrisc_key *keys;
    size_t size;
    bool needs_distance;
    bool (*emit)(void *self, const struct syrisc_source_request *request, struct syrisc_emission *emission,
                 struct syrisc_error *err);
    /* Optional: another type that suits these keys better, or NULL. */
    const struct syrisc_source_type *(*delegate)(const void *self);
    /* Optional: completes the emission, once it is known how far from the axis and at which energies it is
     * wanted. */
    bool (*aim)(void *self, const double window[2], const double wanted[2], struct syrisc_emission *emission,
                struct syrisc_error *err);
    /* Of the continuum, per keV. */
    double (*density)(const void *self, double energy);
    /* Optional: the distance from the centre at z = 0 beyond which no flux is left; INFINITY for a uniform
     * axis. */
    double (*reach)(const void *self, int axis, double energy);
    /* The flux within that reach, relative to the centre. It is symmetric. */
    double (*profile)(const void *self, int axis, double energy, double position);
    /* Optional, in place of the profile: makes pictures of the flux at z = 0, with a pixel on the axis. The
     * stripes come in the order of their pictures. */
    bool (*paint)(const void *self, const struct syrisc_stripe *stripes, size_t count, double mean_energy,
                  struct syrisc_picture *pictures, struct syrisc_error *err);
    void (*release)(void *self); /* optional; also runs after a failure */
};

extern const struct syrisc_source_type syrisc_ideal_source, syrisc_bending_magnet_source,
    syrisc_wiggler_source, syrisc_undulator_source, syrisc_tube_source;
