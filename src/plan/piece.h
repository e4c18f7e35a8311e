/* The part of a pass that one propagator holds. Kernels are finite, so however a pass is cut into pieces, the
 * image is the same but for rounding. */
#pragma once
#include "methods/method.h"

/* One axis of what a piece is to compute, in the pass's samples. */
struct syrisc_stretch {
    long first, count; /* that are recorded */
    long margin;       /* to each side, whose light reaches those */
    long watched;      /* to each side, in which the engine looks for light that the margin would miss */
    double farthest;
    double lit[2];  /* beyond these, which may be infinite, the beam is even or dark */
    bool is_cut[2]; /* at each end, where another part of the pass goes on */
};

/* The twin of REACH in kernels/engine/maps.cl, and the reals that it may read beyond a projection. */
enum { SYRISC_FILTER_REACH = 5, SYRISC_READ_BEYOND = 64 };

struct syrisc_piece {
    struct syrisc_beamline beamline;
    struct syrisc_line lines[2];
    long first[2]; /* the first sample that is recorded */
    long watched[2];
    long lit[2][2];   /* the first and the end of the maps' samples that light enters, along each axis */
    long fineness[2]; /* of the projection: 2 where the maps are low-passed, else 1 */
    long band_rows;   /* of the maps, that are made at a time */
    bool softens;     /* the rims of round solids, as they are projected */
    bool is_outermost[2][2];                       /* of the pass's pieces, at each end of each axis */
    const struct syrisc_propagator_type *back_end; /* NULL where nothing is propagated */
    size_t batch;                                  /* energies at a time */
    size_t bytes, largest;                         /* on the device: in all, and in one buffer */
};

/* Bytes of the engine's own buffers for a piece. */
struct syrisc_piece_sizes {
    size_t maps, band;
    size_t exponents; /* of several slabs together, for the survey */
    size_t recorded;  /* the sums of all bins, or one energy's field */
    size_t mapped;    /* one bin's sums before a flux map weighs them */
};

/* False where the back end cannot transform so many samples on that device. `has_share` is for a patch. */
bool syrisc_piece_lay(struct syrisc_piece *self, const struct syrisc_plan *plan,
                      const struct syrisc_pass *pass, const struct syrisc_stretch stretches[2],
                      bool has_share, const struct syrisc_propagator_type *back_end,
                      const struct syrisc_device_info *info);
/* Sets the batch and the bytes. False where it needs more than `room`, or too large a buffer. */
bool syrisc_piece_fit(struct syrisc_piece *self, const struct syrisc_plan *plan,
                      const struct syrisc_pass *pass, const struct syrisc_device_info *info, size_t room);
struct syrisc_piece_sizes syrisc_piece_sizes(const struct syrisc_piece *self, const struct syrisc_plan *plan);

/* The back ends of the method that the scene allows and the device can run; a refusal where there is none. */
bool syrisc_back_ends(const struct syrisc_plan *plan, const struct syrisc_method *method,
                      const struct syrisc_device_info *info, const struct syrisc_propagator_type *usable[2],
                      struct syrisc_error *err);

/* The pixels beyond each side of a tile on which its pixels draw, through any of the pass's samples. */
long syrisc_pass_border(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis);
/* What the cells of the common grid take of a pass that is not turned. */
void syrisc_pass_sensitivities(const struct syrisc_plan *plan, const struct syrisc_pass *pass,
                               struct syrisc_sensitivity cells[2]);
/* A turned pass comes to the common grid through one of its own. */
struct syrisc_turned_grid {
    long samples[2]; /* to a pixel */
    long points;     /* to a cell's side, of which the cell takes the mean */
    bool is_sharp;   /* the blur does not hide where the points lie */
};
struct syrisc_turned_grid syrisc_turned_grid(const struct syrisc_plan *plan, const struct syrisc_pass *pass);
/* Whether the thickness is projected twice as finely along the axis, and filtered. */
bool syrisc_pass_low_passes(const struct syrisc_plan *plan, const struct syrisc_pass *pass, int axis);
