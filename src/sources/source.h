/* The source: its spectrum, how its flux varies over the beam, and its extent. Thread-safe once resolved. */
#pragma once
#include "io/stack.h"
#include "materials/material.h"
#include "motion/trajectory.h"

/* Resolved as `fine`, a grid of the source's own choosing stands for the continuous spectrum to well under
 * 0.1 % in any transmitted image. Listed energies are always taken as they are. */
struct syrisc_spectrum {
    size_t count;
    double *energies; /* ascending */
    double *widths;   /* of the band that each stands for, or 0 for a line */
    double
        *photons; /* in each band: per second and square metre at z = 0 at the beam's centre, or relative */
    bool is_absolute;
};

struct syrisc_source_type;

struct syrisc_source {
    const struct syrisc_section *section;
    const struct syrisc_source_type *type;
    double distance;                            /* to z = 0; INFINITY for a plane wave */
    double size[2];                             /* FWHM */
    const struct syrisc_trajectory *trajectory; /* of the beam's centre at z = 0, or NULL */

    double
        window[2]; /* set before resolving: how far from the axis at z = 0 an undulator's maps must reach */

    /* Filled by syrisc_source_resolve. */
    struct syrisc_spectrum spectrum;
    bool has_profile[2]; /* the flux at an energy varies along x, or y */

    /* Factors on the flux at z = 0, centred on the beam and 0 beyond their edges: none, one for all energies,
     * or one for each energy of the spectrum, as from a flux map's pages or an undulator's rings. Neighbours
     * may then differ wholly, so no band's map can stand for another's. */
    const struct syrisc_picture *maps;
    size_t map_count;

    bool needs_points; /* a source grating or the scene asks for a sum over points, even with one plane */
    struct syrisc_source_details *details;
};

/* Clear the source after a failure too. */
bool syrisc_source_read(struct syrisc_source *self, const struct syrisc_section *section,
                        const struct syrisc_trajectories *trajectories, const struct syrisc_loader *loader,
                        struct syrisc_error *err);
/* Works out the spectrum, once the catalogue holds every material in the beam. A grid of its own choosing has
 * band limits at their edges and at `breaks`, such as a detector's thresholds. Bands without photons are left
 * out. `fine` is for callers that do not propagate every band, and so can afford many. */
bool syrisc_source_resolve(struct syrisc_source *self, const struct syrisc_loader *loader,
                           const double *breaks, size_t break_count, bool fine, struct syrisc_error *err);
void syrisc_source_clear(struct syrisc_source *self);

/* The flux at first + i * step from the beam's centre along an axis at z = 0, relative to the centre, for any
 * energy: that of a band, or interpolated between two. The two axes multiply. Costs a few nanoseconds a
 * value. */
void syrisc_source_profile(const struct syrisc_source *self, double energy, int axis, double first,
                           double step, size_t count, double *values);
/* One of `maps`: that of the nearest energy, where each has its own. NULL without maps. */
const struct syrisc_picture *syrisc_source_map(const struct syrisc_source *self, double energy);

struct syrisc_source_point {
    double position[2], weight;
};

/* What a set-up asks of the source's points. The scene's `points` overrides their number. */
struct syrisc_point_needs {
    double spacing[2];   /* the coarsest along each axis, or INFINITY where a single point will do */
    double slit_spacing; /* the same for the slits of a source grating that stand for those between them */
    double left_out;     /* the share of a spot without a grating that may lie beyond the points */
};

/* Incoherent points that stand for the source's size and grating, with weights that sum to the share of the
 * flux that passes the grating. Free the result. */
struct syrisc_source_point *syrisc_source_points(const struct syrisc_source *self,
                                                 struct syrisc_point_needs needs, size_t *count,
                                                 struct syrisc_error *err);

/* The mean of exp(2 pi i frequency x) over the spot along an axis, times what its grating lets through. */
double _Complex syrisc_source_transform(const struct syrisc_source *self, int axis, double frequency);
/* The frequency beyond which that is 0, if there is one. */
double syrisc_source_bandwidth(const struct syrisc_source *self, int axis);
bool syrisc_source_has_given_points(const struct syrisc_source *self);

bool syrisc_source_topic(size_t index, struct syrisc_topic *topic);
