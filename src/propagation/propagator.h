/* Ways to carry waves along a beamline on one queue. For each batch of energies the engine crosses every
 * plane in order and then records; it loads a plane's maps before crossing it, unless the beamline has kept
 * them. */
#pragma once
#include "compute/queue.h"
#include "propagation/beamline.h"

/* Consecutive energies of the beamline. */
struct syrisc_batch {
    size_t first, count;
};

struct syrisc_recording {
    /* Reals ordered [channel][y][x] over the kept samples, to which weight x intensity is added. For a field,
     * complex numbers ordered [energy of the batch][y][x], which are overwritten. */
    struct syrisc_buffer *target;
    size_t offset; /* in reals */
    /* Where the beamline has them: reals ordered [energy of the beamline][kept column], or row. */
    const struct syrisc_buffer *profiles[2];
    double share; /* a factor on all weights */
};

/* A rectangle of the maps' samples. */
struct syrisc_field_part {
    long first[2], count[2];
};

/* Samples to each side, over which a blended transmission rings on. */
enum { SYRISC_BLEND_GUARD = 17 };

/* One of the shifted grids whose weighted sum is a plane's transmission. */
struct syrisc_blend {
    const struct syrisc_buffer *maps; /* [material][y][x] over the part */
    struct syrisc_field_part part;    /* leaves a sample free on all sides */
    struct syrisc_field_part hole;    /* is left out */
    double offset[2];                 /* of its points from the samples, at most half of one */
    double weight;
    bool is_first; /* of the plane */
};

/* Device memory, tables and a library's own scratch included. */
struct syrisc_demand {
    size_t fixed, per_energy; /* a batch of n energies takes fixed + n * per_energy */
    size_t largest;           /* single buffer, with a batch of one */
    size_t best_batch;        /* beyond which it gets no faster */
};

/* The way back, for the gradient of sum(weights x intensity). What travels is the conjugate of the adjoint
 * wave: free space and transmission are symmetric, so it meets the same factors as the wave did. A plane's
 * maps must be loaded as for crossing it. */
struct syrisc_reversal {
    /* Takes the weights from the recording's target, which must stay as it is. */
    bool (*weigh)(void *self, const struct syrisc_recording *recording, struct syrisc_error *err);
    /* Keeps the waves that are about to cross a plane other than the first. */
    bool (*hold)(void *self, size_t plane, struct syrisc_batch batch, size_t slot, struct syrisc_error *err);
    /* In place of recording: sends the waves back to the last plane. Crossing leaves those alone. */
    bool (*reflect)(void *self, struct syrisc_batch batch, const struct syrisc_recording *recording,
                    struct syrisc_error *err);
    /* Adds the gradient by one material's thickness to its map among `slopes`, which lie like the plane's
     * maps. The first plane needs no slot. */
    bool (*gather)(void *self, size_t plane, struct syrisc_batch batch, size_t slot, size_t material,
                   struct syrisc_buffer *slopes, struct syrisc_error *err);
    /* On to the plane before. */
    bool (*cross_back)(void *self, size_t plane, struct syrisc_batch batch, struct syrisc_error *err);
};

struct syrisc_propagator_type {
    const char *name;
    double slowness;     /* the time per sample, relative to the fused kernels */
    bool borrows_maps;   /* it reads them where they lie, and so keeps only one plane's */
    bool can_hold_first; /* the waves that have left the first of two planes, until that is crossed again */
    bool is_incoherent;  /* it moves intensities, so a sample that is partly lit has that share of the flux */

    /* These need no device. */
    /* NULL if it can run such a beamline at some size; otherwise why not, in a few words. */
    const char *(*refusal)(const struct syrisc_beamline *beamline, const struct syrisc_device_info *info);
    /* The length that it would transform for an axis of the beamline; 0 where the axis is too long. */
    long (*length)(const struct syrisc_beamline *beamline, int axis, const struct syrisc_device_info *info);
    /* The time per point of a line of that length, relative to its best lengths. */
    double (*cost)(long length, const struct syrisc_device_info *info);
    struct syrisc_demand (*demand)(const struct syrisc_beamline *beamline,
                                   const struct syrisc_device_info *info);

    /* The beamline must outlive the result. No batch will hold more than `batch` energies. */
    void *(*create)(struct syrisc_queue *queue, const struct syrisc_beamline *beamline, size_t batch,
                    struct syrisc_error *err);
    void (*destroy)(void *self);
    /* Takes reals ordered [material][y][x] over the extents: thickness in metres. Those of the plane loaded
     * last must stay as they are. */
    bool (*load)(void *self, size_t plane, const struct syrisc_buffer *maps, struct syrisc_error *err);
    /* In place of loading, where the beamline blends. It serves the next crossing only. */
    bool (*blend)(void *self, size_t plane, struct syrisc_batch batch, const struct syrisc_blend *blend,
                  struct syrisc_error *err);
    bool (*cross)(void *self, size_t plane, struct syrisc_batch batch, struct syrisc_error *err);
    bool (*record)(void *self, struct syrisc_batch batch, const struct syrisc_recording *recording,
                   struct syrisc_error *err);
    const struct syrisc_reversal *reversal; /* for beamlines that are reversible; may be NULL */
};

/* Two passes over memory per energy, with a kernel family each for GPUs and CPUs. */
extern const struct syrisc_propagator_type syrisc_fused_propagator;
/* Every beamline, on clFFT and, for the zoom, CLBlast. */
extern const struct syrisc_propagator_type syrisc_general_propagator;
/* Bends one ray for each sample by the slope of the phase. Nothing interferes, and nothing aliases. */
extern const struct syrisc_propagator_type syrisc_ray_propagator;
