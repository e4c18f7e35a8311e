/* Computes the tasks of one plan on one queue. Its calls only enqueue. */
#pragma once
#include "detectors/readout.h"
#include "engine/beam.h"
#include "engine/geometry.h"
#include "engine/resampler.h"
#include "engine/task.h"
#include "plan/tiling.h"
#include "products/product.h"

/* How far a task is, in any unit. */
struct syrisc_work {
    double done, total;
    bool is_estimate; /* then it counts samples times energies, and `done` may pass the total */
    double paced;     /* where the host last waited for the device */
};

/* What the refinement of some tiles came to. */
struct syrisc_outcome {
    double error;   /* the largest RMS that sampling is estimated to leave in a window */
    double samples; /* of all pieces, margins included */
    size_t patches;
    long most_samples; /* to a pixel, along any axis */
};

struct syrisc_renderer {
    const struct syrisc_plan *plan;
    const struct syrisc_tiling *tiling;
    struct syrisc_queue *queue;
    size_t room; /* for a piece */
    struct syrisc_geometry geometry;
    struct syrisc_beam beam, other_beam; /* of the plan at hand, and of its gentle or thorough twin */
    struct syrisc_table_cache cache;
    struct syrisc_resampler resampler;
    struct syrisc_readout *readout;
    struct syrisc_cells *cells;
    struct syrisc_fringes *fringes;
    struct syrisc_mean *mean;
    struct syrisc_dosimeter *dosimeter;

    struct syrisc_raster sums, change; /* of the task's tile, and what is to be added to that */
    struct syrisc_buffer *pixels;      /* [layer][y][x] of a whole tile */
    struct syrisc_buffer *scratch;     /* the product's */

    /* Of the task at hand. */
    const struct syrisc_task *task;
    struct syrisc_watcher watcher;
    struct syrisc_work work;
    struct syrisc_instant *instants;
    size_t instant_count;
    double deflection;
    bool lacks_room;               /* for a pass, however it is cut */
    struct syrisc_outcome outcome; /* of all tasks so far */

    /* Of the piece at hand. */
    struct syrisc_piece piece;
    void *propagator;
    struct syrisc_buffer *recorded, *exponents;
    bool has_first_waves; /* of all energies, at the present instant */
    bool is_loaded;       /* the propagator has the maps of the present arrangement */
};

struct syrisc_renderer *syrisc_renderer_create(struct syrisc_queue *queue, struct syrisc_projector *projector,
                                               const struct syrisc_plan *plan,
                                               const struct syrisc_tiling *tiling, struct syrisc_error *err);
void syrisc_renderer_destroy(struct syrisc_renderer *self);

/* Fails with SYRISC_CANCELLED when the watcher says so. */
bool syrisc_renderer_render(struct syrisc_renderer *self, const struct syrisc_task *task,
                            struct syrisc_watcher watcher, struct syrisc_error *err);
/* Makes the pixels, once the sums hold every chunk of the tile. */
bool syrisc_renderer_read_out(struct syrisc_renderer *self, const struct syrisc_task *task,
                              struct syrisc_error *err);

/* Waits for a draft's first pass. */
bool syrisc_renderer_preview(struct syrisc_renderer *self, const struct syrisc_task *task,
                             struct syrisc_preview preview, struct syrisc_error *err);

/* ---- For products and passes ---- */

/* A patch's part of the light. */
struct syrisc_share {
    int label; /* of its cells */
};

/* One pass over the task's tile. */
struct syrisc_addition {
    const struct syrisc_pass *pass;
    size_t first_term, end_term;
    double factor;
    const struct syrisc_raster *target;
    struct syrisc_box lit; /* along the pass's axes: beyond it the beam is even, or for a patch dark */
    const struct syrisc_share *share; /* NULL for all the light */
    bool surveys;                     /* whether the cells hear of the light that it cannot follow */
    bool watches;     /* whether that includes what lies around the tile, as far as light is deflected */
    bool is_reversed; /* the target holds weights, whose gradient is added to the variables' */
    struct syrisc_buffer *rises; /* optional: floats that are raised to those of a preview */
};

/* Makes a task the one at hand. */
bool syrisc_renderer_begin(struct syrisc_renderer *self, const struct syrisc_task *task,
                           struct syrisc_error *err);
/* Turns between a plan and its gentle twin. */
void syrisc_renderer_turn_to(struct syrisc_renderer *self, const struct syrisc_plan *plan);
/* Makes a fitted piece the one at hand. */
bool syrisc_renderer_take(struct syrisc_renderer *self, const struct syrisc_piece *piece,
                          struct syrisc_error *err);
/* The same for the only piece of a tile whose plan is not refined. */
bool syrisc_renderer_take_tile(struct syrisc_renderer *self, const struct syrisc_task *task,
                               struct syrisc_error *err);
/* Projects a slab as the geometry is arranged, for the propagator and the survey. */
bool syrisc_renderer_load(struct syrisc_renderer *self, size_t slab, size_t term,
                          const struct syrisc_addition *addition, struct syrisc_error *err);
/* Carries a batch through the piece as the geometry is arranged, and counts `work` for each energy.
 * `addition` may be NULL. */
bool syrisc_renderer_propagate(struct syrisc_renderer *self, struct syrisc_batch batch,
                               const struct syrisc_recording *recording,
                               const struct syrisc_addition *addition, double work, struct syrisc_error *err);
/* Reports progress. Work that is not counted may be long, so with 0 the device is always waited for. */
bool syrisc_renderer_advance(struct syrisc_renderer *self, double work, struct syrisc_error *err);
/* Finds the instants of the task's frame, and how far its bodies throw light. */
bool syrisc_renderer_expose(struct syrisc_renderer *self, struct syrisc_error *err);
bool syrisc_renderer_zero(struct syrisc_renderer *self, struct syrisc_raster *raster,
                          struct syrisc_error *err);
/* Raises negative sums to 0. */
bool syrisc_renderer_clip(struct syrisc_renderer *self, struct syrisc_error *err);

/* maps.c: fills the geometry's maps. */
bool syrisc_renderer_project(struct syrisc_renderer *self, size_t slab, struct syrisc_error *err);
/* Has the driver low-pass a known map. */
bool syrisc_check_low_pass(struct syrisc_queue *queue, struct syrisc_error *err);
/* Adds those to the exponents of all slabs. */
bool syrisc_renderer_add_exponents(struct syrisc_renderer *self, size_t slab, struct syrisc_error *err);
/* What the survey reads: maps, and for each the phase and the logarithm of the intensity that a unit gives.
 */
struct syrisc_matter {
    const struct syrisc_buffer *maps, *rates;
    size_t count;
};
bool syrisc_renderer_matter(struct syrisc_renderer *self, struct syrisc_matter *matter,
                            struct syrisc_error *err);
/* Raises the addition's rises to those of the piece's recorded samples, of which a pixel has one. */
bool syrisc_renderer_find_rises(struct syrisc_renderer *self, const struct syrisc_addition *addition,
                                struct syrisc_error *err);
/* deflection.c: the pixels over which light is thrown that enters within a box, or within the frame's
 * deflection of it. Arranges the geometry. */
double syrisc_renderer_deflection_in(struct syrisc_renderer *self, struct syrisc_box box);
/* pass.c */
bool syrisc_renderer_add(struct syrisc_renderer *self, const struct syrisc_addition *addition,
                         struct syrisc_error *err);
/* The end of the terms from `first` on that go to one bin under one flux map. */
size_t syrisc_alike_until(const struct syrisc_plan *plan, size_t first, size_t end);
/* reversal.c: carries the weights on the piece's recorded samples back to the variables, as the geometry is
 * arranged. */
bool syrisc_renderer_reverse(struct syrisc_renderer *self, size_t first_energy, size_t end_energy,
                             double share, struct syrisc_error *err);
/* refinement.c: fills the sums with the first pass and all its corrections. */
bool syrisc_renderer_refine(struct syrisc_renderer *self, struct syrisc_error *err);

/* Whether a pass is too sparse for a ramp of the share along an axis. Its cells then fill whole lines of the
 * block, and its light has no end there. */
enum { SYRISC_RAMP_SAMPLES = 8 };
static inline bool syrisc_pass_runs_through(const struct syrisc_plan *plan, const struct syrisc_pass *pass,
                                            int axis)
{
    return pass->samples[axis] * (double)plan->refinement.cell < SYRISC_RAMP_SAMPLES;
}

static inline size_t syrisc_renderer_terms(const struct syrisc_renderer *self)
{
    return self->instant_count * self->plan->point_count * self->plan->terms.count;
}
