/* How one product is computed at one detector distance. A plan follows from the scene alone, and does not
 * change once it is made.
 *
 * Grids lie at z = 0. With a cone beam they grow towards the detector, and the planes lie at reduced
 * distances. */
#pragma once
#include "bodies/projector.h"
#include "detectors/common_grid.h"
#include "plan/pass.h"
#include "propagation/propagator.h"
#include "scene/specimen.h"

/* The energies that are propagated, with spectrum, filters and detector folded into their weights. */
struct syrisc_terms {
    size_t count;
    size_t tabled; /* beyond `count` come energies that stand for the empty beam only */
    double *energies;
    size_t *bins;         /* of the detector, ascending */
    double *weights;      /* [term][channel] */
    double *bare_weights; /* the signal's weights without the filters: the empty beam */
    double *slants; /* [term][2]: factors on its weight for half the longest excess path, and for all of it */
    struct syrisc_picture *maps; /* of each term's flux, and then one without pixels; NULL for the source's */
    double empty;                /* the sum of those, dropped terms included */
    double mean_energy;          /* of the detected photons */
    double *bin_energies;        /* likewise for each bin; NAN where no photon arrives */

    /* Per pixel and exposure at the beam's centre, behind the filters and screens. Relative where the source
     * has no flux.
     */
    double incident, detected, signal;
    double fullest; /* the largest share of the signal that one bin takes */
    double *filtering,
        *detecting; /* per band: the share that passes the filters, and that is then detected */
};

/* The matter that acts in one plane of the beamline. */
struct syrisc_slab {
    struct syrisc_layer layer;
    double distance;  /* of the frame in which its bodies are placed */
    double near, far; /* within that frame */
    double z;         /* where it acts */
    /* [term][material]. The first slab's are followed by the same with the entrance's maps as further
     * materials, and then with a patch's share too. */
    struct syrisc_index *indices;
    struct syrisc_index *typical; /* [material] at the mean energy; only with a tolerance */
};

enum { SYRISC_MOST_MIXED = 4 };

/* What dims the light as it enters the first plane. Each map acts as one more material that only attenuates.
 * Those of the rays' slants come first. A beam that does not enter here weighs intensities at the detector.
 */
struct syrisc_entrance {
    size_t slant_count; /* of the maps e and ln(1 + e), where a ray's path is 1 + e times the axis's */
    bool has_beam;
    bool changes;                                 /* with the energy */
    size_t mixed_count, mixed[SYRISC_MOST_MIXED]; /* the terms whose beams, a map each, mix to all others */
    double range[2]; /* from the axis, within which the beam's light may reach the image */
    bool diffracts;  /* too much for rays */
    bool divides;    /* an ideal detector divides by the beam */
    bool is_ratio;   /* or, where the beam could be a weight, each energy's share of it enters */
    double z; /* where it has its profile. From behind the first slab, it is first taken back to there */
    double widths[2]; /* the standard deviations of its profiles at the mean energy */
    double width;     /* of its finest detail */
    double spread;    /* how far its own diffraction throws light, at z = 0 */
};

enum { SYRISC_WINDOW = 128 }; /* pixels to a side of the squares in which the tolerance holds */
/* No pixel may be off by more than so many tolerances. */
#define SYRISC_WORST_PIXEL 20
/* A window that is darker than this share of the brightest one counts as that bright. */
#define SYRISC_DARK_SHARE 0.01

/* How further passes correct the first, cell by cell, until they no longer change the image. Lengths are in
 * pixels. */
struct syrisc_refinement {
    double allowed;       /* the RMS error that sampling may leave; 0 where the first pass is all */
    long block[2];        /* the parts of the image that are refined each by itself */
    long cell;            /* the side of the squares of a block that get passes of their own */
    bool is_joint;        /* light strays or interferes too far for that, so all cells take the same passes */
    bool has_steps;       /* in thickness, or it may have */
    bool softens;         /* the rims of round solids, for waves */
    bool is_smooth;       /* they are all the edges there are, and blurred pixels resolve their fringes */
    bool may_turn;        /* a pass may follow a slanted edge */
    bool stacks_patterns; /* in several planes, which may leave far less light than their product */
    bool surveys_one_point; /* of the source, since all cast their shadows on the same cells */
    bool same_along[2];     /* no thickness changes along x, or y */
    bool is_flat[2];        /* nor does the light, so that nothing beyond the pixels matters */
    double farthest[2];     /* that light scattered by steps is followed: in a whole block, and in a patch */
    double scattered;       /* and that which the many rims of a crowd throw */
    double resolution[2];   /* the width of a pixel with all its blur */
    double spread[2];       /* lambda z, from the first plane and at the mean energy */
    double diffraction; /* the root of the sum of squares that rays miss along a line across an opaque step */
    double low_pass_from; /* waves with so many samples a pixel take the low-passed thickness of a projection
                             twice as fine */
    double gentle_rim;    /* its phase, in radians one pixel in, up to which the gentle plan holds */
    /* Where rims may lie on one another: it holds up to a rise in phase by so many radians over so many
     * pixels. */
    double gentle_rise, gentle_baseline;
    double shear;         /* of the strongest harmonic; 0 without gratings */
    double beating[2];    /* the shear at which edges beat with gratings, where only waves can tell how */
    double brightest;     /* the brightest window has at least this share of the beam */
    double shift;         /* of the first plane's shadow, by the farthest point of the source */
    double coarsest[2];   /* samples a pixel of the pass that covers a block first */
    double samples;       /* that a pixel is expected to take, in all passes together */
    double first_samples; /* those of them that it takes at any tolerance */
};

/* In pixels: the resolution below which a pixel counts as having no blur. */
#define SYRISC_SHARP 1.2

static inline bool syrisc_has_sharp_pixels(const struct syrisc_refinement *self)
{
    return fmin(self->resolution[0], self->resolution[1]) < SYRISC_SHARP;
}

/* The RMS errors, as shares of a window's mean, that the planner expects from each of its choices. */
struct syrisc_errors {
    double energies, slices, points, instants, seams;
};

/* The errors of a quadrature in space come to the root of the sum of power x |error|^2 over these. */
enum { SYRISC_FREQUENCIES = 64 };
struct syrisc_power {
    double frequencies[SYRISC_FREQUENCIES]; /* cycles a pixel */
    double values[SYRISC_FREQUENCIES];
};

struct syrisc_plan {
    const struct syrisc_experiment *experiment;
    const struct syrisc_product *product;
    size_t distance_index;
    double distance, magnification; /* of the detector */
    struct syrisc_specimen specimen;
    double tolerance; /* 0 for a literal plan */

    /* What it yields. */
    long pixels[2];
    double corner[2], pixel[2]; /* of the image, at z = 0 */
    bool is_on_field;           /* its pixels are the samples of a zoom's field */
    double slice_count;         /* of a volume: the detector's rows, and as many more as the scan shows */
    size_t layers;
    size_t later_steps; /* of a stepped grating, whose images are computed along with one */
    enum syrisc_sample sample;
    bool has_mean;  /* the detector is also read out without noise */
    bool has_mu;    /* the scratch of labels begins with a layer of mu, which thus needs no rays of its own */
    size_t scratch; /* reals that the product needs on the device for each pixel, besides its layers */
    struct syrisc_layer contents; /* the bodies that take part, and their materials */
    double *screens;  /* per body: the thickness of an even sheet that takes part and stays for the flats; or
                         NAN */
    bool may_overlap; /* the bounds of two of them meet, or one is made of many */
    struct syrisc_index
        *strengths; /* per body: the largest delta and beta of its materials at the mean energy */

    struct syrisc_gratings *gratings; /* that are no part of the contents; NULL without harmonics */

    /* The beamline, and the quadratures that all passes share. */
    struct syrisc_slab *slabs;
    size_t slab_count;
    struct syrisc_plane *planes;     /* one for each slab, and then the same for a patch */
    struct syrisc_beamline beamline; /* without axes, which are each pass's own */
    struct syrisc_terms terms;
    struct syrisc_entrance entrance;
    struct syrisc_source_point *points;
    size_t point_count;
    double source_blur[2];  /* FWHM at the detector, of what the points leave out */
    double source_slide[2]; /* rays end so far aside at z = 0, for each metre that their point lies aside */
    size_t map_count;       /* the source's flux maps that show in the image */
    double least_motion;    /* at z = 0, that a literal plan follows */
    struct syrisc_power power;
    struct syrisc_errors errors;
    struct syrisc_guiding {
        double error; /* that walls along the beam add to those, where it matters; else 0 */
        long slices;  /* that would remove it */
    } guiding;

    struct syrisc_pass first; /* covers the whole image */
    char reason[160];         /* for its samples */
    long field_pixels[2];     /* of a zoom, where it takes points */
    struct syrisc_refinement refinement;
    struct syrisc_common_grid grid;

    /* The same with fewer energies, for cells whose rims are gentle; or NULL. It shares all else. */
    struct syrisc_plan *gentle;
};

enum { SYRISC_BASELINES = 6 }; /* of 1, 2, 4 and so on pixels */

struct syrisc_preview {
    float *pixels; /* [y][x] */
    /* Optional, [y][x][baseline] of the windows that follow each other from the corner on: the most by which
     * the phase differs along x or y. */
    float *rises;
};

static inline size_t syrisc_rise_count(const long size[2])
{
    return (size_t)((size[0] + SYRISC_WINDOW - 1) / SYRISC_WINDOW *
                    ((size[1] + SYRISC_WINDOW - 1) / SYRISC_WINDOW)) *
           SYRISC_BASELINES;
}

/* Computes part of a draft's image with its first pass alone. */
struct syrisc_previewer {
    bool (*render)(void *user, const struct syrisc_plan *draft, const struct syrisc_frame *frame,
                   const long first[2], const long size[2], struct syrisc_preview preview,
                   struct syrisc_error *err);
    void *user;
};

/* Without a previewer's `render`, the planner takes the image to be as hard as any. */
struct syrisc_plan *syrisc_plan_create(const struct syrisc_experiment *experiment,
                                       const struct syrisc_product *product, size_t distance_index,
                                       struct syrisc_previewer previewer, struct syrisc_texts *warnings,
                                       struct syrisc_error *err);
void syrisc_plan_destroy(struct syrisc_plan *self);

/* The RMS error to expect where sampling leaves `sampling`; NAN where the plan does not control its samples.
 */
double syrisc_plan_error(const struct syrisc_plan *self, double sampling);
/* The error that sampling may leave. */
double syrisc_plan_allowed(const struct syrisc_plan *self);
/* The points at which a zoom that settles is expected to project a plane, in all passes together. */
double syrisc_field_points(const struct syrisc_plan *self);

struct syrisc_instant {
    double time, weight;
};
/* The instants that stand for a frame's exposure. Free the result. */
struct syrisc_instant *syrisc_plan_instants(const struct syrisc_plan *self, const struct syrisc_frame *frame,
                                            size_t *count, struct syrisc_error *err);

/* How many pixels sideways bodies in these poses throw light that would show. */
double syrisc_plan_deflection(const struct syrisc_plan *self, const struct syrisc_pose *poses);
/* One body's part in that, and what follows from the largest part. */
double syrisc_body_deflection(const struct syrisc_plan *plan, const struct syrisc_body *body,
                              const struct syrisc_pose *pose);
double syrisc_whole_deflection(const struct syrisc_plan *plan, double of_bodies);

/* Into how many chunks so many terms are cut. Each is summed by itself, and then added in order. */
size_t syrisc_plan_chunks(const struct syrisc_plan *self, size_t terms);

/* The samples that a frame is expected to take, through all its terms and planes. */
double syrisc_plan_work(const struct syrisc_plan *self);

/* From the sample's plane to the detector. */
static inline double syrisc_plan_enlargement(const struct syrisc_plan *self)
{
    return self->magnification / syrisc_magnification(self->experiment, self->specimen.distance);
}

static inline double syrisc_reduced_distance(const struct syrisc_plan *self, double z)
{
    return z / syrisc_magnification(self->experiment, z);
}

/* From a plane at z to the detector, as a plane wave would travel it. */
static inline double syrisc_path_from(const struct syrisc_plan *self, double z)
{
    if (self->experiment->simulation.propagator == SYRISC_NO_PROPAGATION)
        return 0;
    return fmax(syrisc_reduced_distance(self, self->distance) - syrisc_reduced_distance(self, z), 0);
}

static inline size_t syrisc_plan_steps(const struct syrisc_plan *self)
{
    return 1 + self->later_steps;
}

/* Of a frame, among the steps that are computed together. */
static inline size_t syrisc_plan_step(const struct syrisc_plan *self, const struct syrisc_frame *frame)
{
    return self->later_steps && frame->kind != SYRISC_DARK
               ? frame->number % self->experiment->scan.steps % syrisc_plan_steps(self)
               : 0;
}

/* That a tile's sums hold, each with all channels: [step][layer]. */
static inline size_t syrisc_plan_images(const struct syrisc_plan *self)
{
    return syrisc_plan_steps(self) * self->layers;
}

/* Where the plan has flux maps. */
static inline const struct syrisc_picture *syrisc_term_map(const struct syrisc_plan *self, size_t term)
{
    return self->terms.maps ? &self->terms.maps[term]
                            : syrisc_source_map(&self->experiment->source, self->terms.energies[term]);
}

static inline size_t syrisc_entrance_maps(const struct syrisc_plan *self)
{
    return self->entrance.slant_count +
           (self->entrance.mixed_count ? self->entrance.mixed_count : self->entrance.has_beam);
}

/* Added to the beam that enters. Where an ideal detector divides by less, the light is taken to be even. */
static inline double syrisc_least_beam(const struct syrisc_plan *self)
{
    return self->entrance.divides ? 1e-5 : 1e-30;
}

/* [term][count] at first + i step along an axis. Free the result. */
double *syrisc_entrance_profiles(const struct syrisc_plan *plan, struct syrisc_batch terms, int axis,
                                 double first, double step, size_t count, struct syrisc_error *err);

static inline bool syrisc_enters_by_energy(const struct syrisc_plan *self)
{
    return self->entrance.changes && !self->entrance.mixed_count;
}

/* Whether the energies must be propagated one at a time. */
static inline bool syrisc_beam_is_by_energy(const struct syrisc_plan *self)
{
    return self->map_count > 1 || syrisc_enters_by_energy(self);
}

static inline const struct syrisc_plan *syrisc_plan_for(const struct syrisc_plan *self,
                                                        const struct syrisc_pass *pass)
{
    return self->gentle && !pass->is_thorough ? self->gentle : self;
}

static inline bool syrisc_plan_refines(const struct syrisc_plan *self)
{
    return self->refinement.allowed > 0;
}

/* Whether it is a zoom whose grids grow until the image settles. */
static inline bool syrisc_plan_settles(const struct syrisc_plan *self)
{
    return self->first.field.shifts > 0;
}

static inline bool syrisc_plan_keeps_tolerance(const struct syrisc_plan *self)
{
    return syrisc_plan_refines(self) || syrisc_plan_settles(self);
}
