/* The inside of the fused propagator: what its two kernel families share, and what each must provide. */
#pragma once
#include "compute/kernel.h"
#include "propagation/propagator.h"
#include "propagation/table_cache.h"

enum { SYRISC_FUSED_MOST_STAGES = 8 };

/* How a family transforms lines of one length on one device. */
struct syrisc_fused_shape {
    int length;
    int stage_count, radices[SYRISC_FUSED_MOST_STAGES];
    double cost; /* per point; about 1 for the best lengths */
    /* On a GPU: */
    int groups;                /* that a compute unit runs at once */
    int lines, registers;      /* of a work-group, and of a work-item */
    int row_pitch, slab_pitch; /* of a line's box in local memory */
    bool in_halves, has_spare_registers;
};

struct syrisc_fused_axis {
    struct syrisc_fused_shape shape;
    struct syrisc_buffer *twiddles, *stages;
};

struct syrisc_fused_plane {
    struct syrisc_buffer *factors[2]; /* of the step that follows, [energy][length]; NULL for no distance */
    size_t factor_count;              /* the energies that they hold so far */
    struct syrisc_buffer *maps;       /* only where the beamline keeps them */
    size_t first_material;            /* in the table of materials */
};

struct syrisc_fused {
    const struct syrisc_fused_family *family;
    struct syrisc_queue *queue;
    const struct syrisc_beamline *beamline;
    struct syrisc_table_cache *cache, own_cache; /* holds twiddles, factors, materials and weights */
    uint64_t energies_key;                       /* in that cache */
    struct syrisc_fused_axis axes[2];
    struct syrisc_fused_plane *planes;
    struct syrisc_buffer *materials, *weights;
    struct syrisc_buffer *maps;           /* of the plane loaded last, unless the beamline keeps them all */
    const struct syrisc_buffer *unpacked; /* the caller's maps, where the first pass gathers them itself */
    /* [energy of the batch], in the family's blocks. Where there are two, planes take turns to write. */
    struct syrisc_buffer *fields[2];
    struct syrisc_buffer *scratch;
    const struct syrisc_buffer *counter; /* in the cache */
    /* Of a reversible beamline: the fields on their way back and those that are held, and the packed weights.
     */
    struct syrisc_buffer *returning[2], **held, *image_weights;
};

/* The twin of `pass` in kernels/fused/pass.cl. Sizes count samples. */
struct syrisc_fused_numbers {
    cl_int first_energy, energy_count, share;        /* a work-group takes `share` of the energies */
    cl_int length, extent, keep_first, keep_count;   /* along a line; only kept samples are stored */
    cl_int first_line, line_count;                   /* the lines that are needed */
    cl_int field_size, blocks_along, blocks_across;  /* of one energy */
    cl_int map_size, material_count, first_material; /* of the plane that is crossed */
    cl_int along_y, is_first, channels, wants_field, has_share;
    cl_int streams;  /* the field is written past the caches */
    cl_float weight; /* a factor on all that is recorded */
};

/* A pass ends one step along its axis. It then either crosses a plane and begins the next step, or records.
 */
struct syrisc_fused_pass {
    struct syrisc_fused_numbers numbers;
    const struct syrisc_buffer *field, *next_field, *arrival, *departure, *maps, *unpacked;
    const struct syrisc_recording *recording;
    /* On the way back, a pass may instead reflect the wave with the weights in `maps` and the recording's
     * profiles. Or it gathers into the recording's target, and `next_field` is then a held one, which arrives
     * by `departure`. */
    enum { SYRISC_FUSED_FORWARD, SYRISC_FUSED_REFLECT, SYRISC_FUSED_GATHER } role;
    size_t material; /* that it gathers for */
};

struct syrisc_fused_family {
    long longest; /* transform */
    bool works_in_place, compiles_for_size;
    bool gathers_maps; /* of a patch's only plane, whose few energies would not pay for packing them */

    /* These need no device. */
    /* False where the device cannot transform that length, whose prime factors are 2, 3 and 5. */
    bool (*shape)(int length, const struct syrisc_device_info *info, struct syrisc_fused_shape *shape);
    /* The side of the field's square blocks. */
    size_t (*block)(const struct syrisc_device_info *info);
    /* The frequency that a forward transform leaves at a position. */
    int (*frequency)(const struct syrisc_fused_shape *shape, int position);
    /* Sets the best batch, and adds what `prepare` takes. */
    void (*demand)(const struct syrisc_beamline *beamline, const struct syrisc_fused_shape shapes[2],
                   const struct syrisc_device_info *info, struct syrisc_demand *demand);

    /* Makes twiddles and scratch memory. */
    bool (*prepare)(struct syrisc_fused *self, size_t batch, struct syrisc_error *err);
    /* Lays maps out for passes along an axis: `size` is the samples of a line, and the lines. */
    bool (*pack)(struct syrisc_fused *self, const struct syrisc_buffer *maps, size_t count, int axis,
                 struct syrisc_buffer *packed, const size_t size[2], struct syrisc_error *err);
    bool (*run)(struct syrisc_fused *self, struct syrisc_fused_pass pass, struct syrisc_error *err);
};

extern const struct syrisc_fused_family syrisc_fused_gpu, syrisc_fused_cpu;

/* Pass `number` crosses that plane; the one after the last plane records, and lacks only its recording. */
struct syrisc_fused_pass syrisc_fused_pass_of(const struct syrisc_fused *self, size_t number,
                                              struct syrisc_batch batch);

/* ---- reversal.c ---- */

extern const struct syrisc_reversal syrisc_fused_reversal;
/* The fields of each energy that the way back adds to the beamline's own. */
size_t syrisc_fused_returning_fields(const struct syrisc_fused_family *family,
                                     const struct syrisc_beamline *beamline);
bool syrisc_fused_prepare_reversal(struct syrisc_fused *self, size_t batch, struct syrisc_error *err);

/* ---- lengths.c ---- */

/* The family that suits the device, unless SYRISC_KERNELS is gpu or cpu. */
const struct syrisc_fused_family *syrisc_fused_family_for(const struct syrisc_device_info *info);
/* False where the family cannot transform that length on the device. */
bool syrisc_fused_shape_of(const struct syrisc_fused_family *family, long length,
                           const struct syrisc_device_info *info, struct syrisc_fused_shape *shape);
/* The quickest shape that serves an axis; false where there is none. */
bool syrisc_fused_choose(const struct syrisc_fused_family *family, const struct syrisc_beamline *beamline,
                         int axis, const struct syrisc_device_info *info, struct syrisc_fused_shape *shape);

/* ---- tables.c ---- */

/* The radix - 1 twiddles, `stride` apart, with which a butterfly evaluates frequencies k + shift. */
void syrisc_fused_twiddles(int radix, double shift, cl_float2 *column, size_t stride);
/* The place in the cache for the twiddles of an axis. */
struct syrisc_cached_table *syrisc_fused_find_twiddles(struct syrisc_fused *self,
                                                       const struct syrisc_fused_axis *axis,
                                                       struct syrisc_error *err);
/* Adds what syrisc_fused_make_tables takes. */
void syrisc_fused_tables_demand(const struct syrisc_beamline *beamline,
                                const struct syrisc_fused_shape shapes[2], struct syrisc_demand *demand);
/* Makes a step's factors for the first so many energies. Made batch by batch, they take the host's time while
 * the device works. Planes must come in order. */
bool syrisc_fused_make_step(struct syrisc_fused *self, size_t number, size_t energies,
                            struct syrisc_error *err);
/* Uploads materials, weights and the first energy's factors. */
bool syrisc_fused_make_tables(struct syrisc_fused *self, struct syrisc_error *err);

static inline void syrisc_fused_count_buffer(struct syrisc_demand *demand, size_t bytes)
{
    demand->fixed += bytes;
    if (bytes > demand->largest)
        demand->largest = bytes;
}
