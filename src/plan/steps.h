/* The steps of planning, in their order. Each fills its part of the plan. */
#pragma once
#include "base/memory.h"
#include "methods/method.h"
#include "products/product.h"

#include <complex.h>

/* Where the bodies are in a few frames spread over the scan. */
enum { SYRISC_SNAPSHOTS = 9 };
struct syrisc_snapshots {
    size_t count, body_count;
    struct syrisc_frame frames[SYRISC_SNAPSHOTS];
    struct syrisc_pose *poses; /* [snapshot][body] */
    struct syrisc_pose *later; /* [body]: in the first exposure, at a time that no snapshot has */
};

static inline const struct syrisc_pose *syrisc_snapshot_pose(const struct syrisc_snapshots *self,
                                                             size_t snapshot, const struct syrisc_body *body)
{
    return &self->poses[snapshot * self->body_count + body->index];
}

/* Above this Fresnel number of a blurred pixel, the first passes are rays. */
#define SYRISC_RAYS_FROM 20
/* Above this one, one ray a pixel shows more of an edge than one sample of a wave. */
#define SYRISC_PREVIEW_RAYS_FROM 2

/* What a preview shows of the image's hardest window. Each is a share of that window's mean. */
struct syrisc_survey {
    double contrast;      /* the RMS of its finest structure */
    double per_depth;     /* the RMS change for each metre that the matter moves along the beam */
    double brightest;     /* the mean of the brightest window, as a share of the beam */
    double mean_contrast; /* of all windows */
    /* In pixels, the deflection of one rim that needs as many energies as the steepest place: of all, and in
     * the middling window. Both are 0 where each body's own rim tells. */
    double crowded_rim, usual_rim;
    bool is_measured; /* otherwise these are the worst that is likely */
};

/* Fitted to heaps of grains: where rims lie on one another they form foci, which need the energies of a rim
 * that deflects so many times as far as one of their steepness. */
#define SYRISC_FOCUSING 1.2

/* The parts of the tolerance that each choice may use. Their errors add as squares. */
#define SYRISC_ENERGY_SHARE 0.4
#define SYRISC_SLICE_SHARE 0.45
#define SYRISC_POINT_SHARE 0.4
#define SYRISC_INSTANT_SHARE 0.3

struct syrisc_planner {
    struct syrisc_plan *plan;
    struct syrisc_previewer previewer;
    struct syrisc_snapshots snapshots;
    double *folded; /* per body: the thickness of a filter that became a weight; NAN for the others */
    struct syrisc_detail *details; /* per body, over the scan */
    struct syrisc_survey survey;
    struct syrisc_terms gentle_terms; /* none where they would not be fewer */
    struct syrisc_texts *warnings;
};

bool syrisc_plan_contents(struct syrisc_planner *planner, struct syrisc_error *err);
/* One term for each band and bin. */
bool syrisc_plan_terms(struct syrisc_planner *planner, struct syrisc_error *err);
bool syrisc_plan_gratings(struct syrisc_planner *planner, struct syrisc_error *err);
/* Three parts of the last step. `suffice` tells whether the harmonics keep the tolerance. */
bool syrisc_plan_halo(struct syrisc_planner *planner, struct syrisc_error *err);
bool syrisc_plan_harmonics(struct syrisc_planner *planner, bool has_sample, bool *suffice,
                           struct syrisc_error *err);
bool syrisc_plan_shades(struct syrisc_plan *plan, struct syrisc_error *err);
bool syrisc_plan_survey(struct syrisc_planner *planner, struct syrisc_error *err);
/* Replaces the terms by as few as the tolerance allows. */
bool syrisc_plan_energies(struct syrisc_planner *planner, struct syrisc_error *err);
bool syrisc_plan_slabs(struct syrisc_planner *planner, struct syrisc_error *err);
/* In square pixels: lambda z, from which a sharp pixel's border shows how fringes change with the energy. */
#define SYRISC_WIDE_FRINGES 0.02

/* Equal slabs between two z of a frame. */
struct syrisc_cut {
    double near, far, slices;
};
/* Part of the last step: estimates what a cut misses where the walls of solids guide the wave. */
bool syrisc_plan_guiding(struct syrisc_planner *planner, const struct syrisc_layer *layer,
                         struct syrisc_cut cut, struct syrisc_error *err);
bool syrisc_plan_placement(struct syrisc_planner *planner, struct syrisc_error *err);
/* For a method whose samples lie under the pixels: the beam may also weigh them, or be divided out. */
bool syrisc_plan_entrance(struct syrisc_planner *planner, struct syrisc_error *err);
/* Lets the beam enter as an amplitude, whatever it is like. */
bool syrisc_plan_amplitude(struct syrisc_planner *planner, struct syrisc_error *err);
bool syrisc_plan_coherence(struct syrisc_planner *planner, struct syrisc_error *err);
/* Refuses grains whose scattering would show where it cannot be computed. */
bool syrisc_plan_grains(const struct syrisc_planner *planner, struct syrisc_error *err);
/* Chooses the first pass and its refinement, where the planner is free to. */
bool syrisc_plan_refinement(struct syrisc_planner *planner, struct syrisc_error *err);
/* Adapts that to the beats and shears of harmonics. */
void syrisc_plan_refine_harmonics(struct syrisc_plan *plan);
/* Ends it with the samples that a pixel is expected to take. */
void syrisc_plan_effort(struct syrisc_planner *planner);
/* Once the plan has its layers and common grid: how many steps of a grating are computed together. */
void syrisc_plan_share_steps(struct syrisc_plan *plan);

/* Gives the layer the materials of its bodies, and of those that they may displace. */
bool syrisc_layer_collect(struct syrisc_layer *layer, struct syrisc_error *err);
/* Allocates the arrays of so many terms. */
bool syrisc_terms_allocate(struct syrisc_terms *terms, size_t count, struct syrisc_error *err);
void syrisc_terms_clear(struct syrisc_terms *terms);
/* Makes the beamline's planes from the slabs and the terms. */
bool syrisc_plan_lay_planes(struct syrisc_plan *plan, struct syrisc_error *err);
/* Copies a finished plan with the gentle terms, which it takes over. */
bool syrisc_plan_make_gentle(struct syrisc_planner *planner, struct syrisc_error *err);
void syrisc_plan_destroy_gentle(struct syrisc_plan *gentle);
void syrisc_plan_clear_slabs(struct syrisc_plan *plan);

/* A plan that is sampled as written has no tolerance, and holds its other choices to the usual one. */
static inline double syrisc_tolerance_of(const struct syrisc_plan *plan)
{
    return plan->tolerance ? plan->tolerance : 1e-3;
}

/* Of the image's borders, at z = 0. */
static inline double syrisc_farthest_from_axis(const struct syrisc_plan *plan, int axis)
{
    return fmax(-plan->corner[axis], plan->corner[axis] + plan->beamline.smoothing.width[axis]);
}

/* Of the rays to the image's farthest corner. */
double syrisc_plan_widest_slope(const struct syrisc_plan *plan);
/* The share by which their path through a sheet is longer than the axis's; 0 where that cannot show. */
double syrisc_plan_longest_excess(const struct syrisc_plan *plan);
/* One for each of the entrance's maps of slants. */
void syrisc_entrance_attenuations(const struct syrisc_plan *plan, size_t term, double *attenuations);
/* Chooses the entrance's mixed terms, and gives their weights as [term][SYRISC_MOST_MIXED]. */
bool syrisc_plan_mix_profiles(struct syrisc_plan *plan, double *weights, struct syrisc_error *err);
/* The longest chord that a body's bounds allow in any snapshot. */
double syrisc_planner_thickest(const struct syrisc_planner *planner, const struct syrisc_body *body);
/* The RMS by which the halo of these grains changes the image of an edge. */
bool syrisc_halo_blur(const struct syrisc_planner *planner, const struct syrisc_body *body,
                      const struct syrisc_material *material, double *blur, struct syrisc_error *err);
/* How far along z an edge may lie from the middle of the bodies that share its frame. */
double syrisc_plan_depth(const struct syrisc_planner *planner);
/* The FWHM at the detector by which the source blurs a plane at z. */
double syrisc_source_blur_at(const struct syrisc_plan *plan, int axis, double z);
/* The width in pixels of a pixel with all its blur. */
double syrisc_plan_resolution(const struct syrisc_plan *plan, int axis);
/* Chooses between rays and waves by the Fresnel number, and sets one sample a pixel. */
void syrisc_plan_begin_coarsely(struct syrisc_plan *plan, double least_fresnel_number);

/* ---- edges.c: the image of a typical edge, scaled to the survey's contrast ---- */

/* The distance in pixels over which the survey takes differences. */
long syrisc_contrast_step(const struct syrisc_plan *plan, int axis);
/* How far, at z = 0, the rim of a round body bends as much light as fits into that distance. */
double syrisc_rim_deflection(double delta, double radius, double path);
/* In pixels, as are `spread` and the deflection `rim`: from how far apart light comes together and
 * interferes. */
double syrisc_crowding_baseline(const struct syrisc_plan *plan, double spread, double rim);
/* A frequency's part in the image of an edge, up to a constant. Lengths are in pixels; `rim` is the rim's
 * deflection, and negative for a step in absorption. */
double complex syrisc_edge_spectrum(double frequency, double spread, double rim);
/* The squared response of pixel and blurs at each frequency, times its band, scaled so that an edge with this
 * spectrum has the survey's contrast. `source_blur` is false for the response without that. */
void syrisc_edge_power(const struct syrisc_planner *planner, int axis, double spread, double rim,
                       bool source_blur, struct syrisc_power *power);
/* The largest power of the likely edges at each frequency, their spectra included. */
void syrisc_image_power(const struct syrisc_planner *planner, int axis, bool source_blur,
                        struct syrisc_power *power);
/* Raises an edge's power to that of one rim in a window, where its fringes are too fine for the preview. */
void syrisc_power_raise_to_rim(const struct syrisc_plan *plan, int axis, double spread, double rim,
                               bool source_blur, struct syrisc_power *power);
/* The same for an image's power without the source's blur, and the scene's strongest rim. */
void syrisc_power_add_rim(const struct syrisc_planner *planner, int axis, struct syrisc_power *power);
/* In pixels: how far a body's rim deflects light. */
double syrisc_planner_rim(const struct syrisc_planner *planner, const struct syrisc_body *body);
