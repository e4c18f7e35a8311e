/* A run's output files. Every format is laid out in full before the first pixel is known, so patches go
 * straight to their places, in any order, from any thread or rank. No file bears its final name before the
 * commit. */
#pragma once
#include "base/frame.h"
#include "io/inputs.h"

/* The mean detected energy, and the sample's constants there against its surroundings; NAN without a sample.
 */
struct syrisc_optics {
    double energy, delta, beta;
};

/* One array, [frame][distance][layer][row][column], and the files that receive it. */
struct syrisc_dataset {
    const char *quantity, *unit; /* such as "intensity" and "counts" */
    const char *const *files;    /* the extension picks the format */
    size_t file_count;
    const char *overview;               /* a small PNG of it, or NULL */
    bool has_scale_bar;                 /* and a grey scale, below its pictures */
    const struct syrisc_inputs *inputs; /* which none of the files may replace; may be NULL */
    bool force;                         /* they may replace files that syrisc did not write */

    bool is_series; /* it has a frame axis, even for one frame */
    bool is_part;   /* the scan has further projections */
    enum syrisc_sample sample;
    size_t width, height, layers;
    const struct syrisc_frame *frames; /* darks, then flats, then projections */
    size_t frame_count;
    const char *sweep;       /* the swept key, or NULL or empty; the numbers below that it changes are NAN */
    const double *distances; /* from the sample's plane */
    size_t distance_count;

    double pixel_size[2];   /* where the X-rays land on the detector */
    double source_distance; /* to the sample's plane; INFINITY for a plane wave */
    double exposure;        /* NAN where there is none */
    double axis;            /* column of the rotation axis, with the first pixel's centre at 0; else NAN */
    double tilt;
    size_t steps;                             /* grating positions per run, or 0 */
    double periods;                           /* that they cover */
    const char *material;                     /* the sample's main one, or NULL or empty */
    struct syrisc_optics optics;              /* over all layers */
    const struct syrisc_optics *layer_optics; /* one for each layer where they differ in energy; else NULL */
    double empty_beam; /* what every pixel reads without the sample; NAN where only flats can tell */
    const char *scene;
    size_t input_digest; /* of the scene's files, by which the parts of a series know each other; else 0 */
    /* A stamp of how the pixels are computed, set by whoever fills in the dataset: 0 where they are the first
     * release's, else any number that changes whenever they would. A resumed run computes again, without
     * complaint, the datasets that were begun under another stamp, and keeps the others. */
    uint64_t numerics;
    double tolerance;    /* that the image was held to; NAN for none */
    uint64_t tiff_limit; /* bytes at which TIFF stacks are split; 0 for 4 GiB */
};

static inline struct syrisc_optics syrisc_dataset_optics(const struct syrisc_dataset *self, size_t layer)
{
    return self->layer_optics ? self->layer_optics[layer] : self->optics;
}

static inline bool syrisc_dataset_sweeps(const struct syrisc_dataset *self)
{
    return self->sweep && *self->sweep;
}

/* From the number of one of its projections to the next. */
static inline size_t syrisc_dataset_frame_step(const struct syrisc_dataset *self)
{
    if (self->frame_count < 2)
        return 1;
    const struct syrisc_frame *before = &self->frames[self->frame_count - 2];
    return before->kind == SYRISC_PROJECTION && before[1].number > before->number
               ? before[1].number - before->number
               : 1;
}

/* Whether they can be parts of one scan. */
bool syrisc_datasets_share_scene(const struct syrisc_dataset *a, const struct syrisc_dataset *b);

/* A rectangle of one image, through all its layers. */
struct syrisc_patch {
    size_t dataset, frame, distance; /* indices */
    size_t x, y, width, height;
    const void *pixels;
    size_t row_stride, layer_stride; /* in samples */
};

struct syrisc_team {
    int rank, size; /* 0 and 1 for a process alone */
    syrisc_minimum_callback *minimum;
    void *user;
};

struct syrisc_store_request {
    const struct syrisc_dataset *datasets; /* what they point to must outlive the store */
    size_t dataset_count;
    uint64_t fingerprint; /* of the scene and its inputs */
    bool can_resume; /* the fingerprint covers all that shapes the pixels, so unfinished work is taken up */
    bool resume;     /* take it up in any case, and refuse to discard another run's */
    bool is_disposable; /* nothing will ever take it up, so unfinished work is not kept */
    struct syrisc_team team;
    bool (*is_cancelled)(void *user); /* optional; asked while the commit draws pictures */
    void *user;
};

struct syrisc_store;

/* Refuses, without creating anything, files that cannot be written or cannot hold the dataset. */
bool syrisc_dataset_check(const struct syrisc_dataset *dataset, struct syrisc_texts *warnings,
                          struct syrisc_error *err);

/* The lengths of the array of so many frames, by the axes that it has. Returns their count. */
size_t syrisc_dataset_shape(const struct syrisc_dataset *dataset, size_t frames, uint64_t shape[5]);

/* Whether the name ends as those of results do. */
bool syrisc_is_output_name(const char *path);

/* Opening and committing are collective: every rank calls them. */
struct syrisc_store *syrisc_store_open(const struct syrisc_store_request *request, struct syrisc_error *err);
/* Whether an earlier run left all of the patch durably written. Its pixels are not read. Thread-safe. */
bool syrisc_store_has(const struct syrisc_store *self, const struct syrisc_patch *patch);
/* Thread-safe. What is written becomes durable within a few seconds. */
bool syrisc_store_write(struct syrisc_store *self, const struct syrisc_patch *patch,
                        struct syrisc_error *err);

/* Partial sums of a tile that takes long: any bytes, kept under a key of the caller's until the commit. A
 * later run finds them only with the same fingerprint and the same `numerics` in all datasets. The three
 * functions are thread-safe, and ranks may call them for different keys. */
/* Replaces the key's earlier bytes atomically. Does not wait for the disk, and passes over a full one. */
bool syrisc_store_save_partial(struct syrisc_store *self, uint64_t key, const void *data, size_t bytes,
                               struct syrisc_error *err);
/* Bytes that are damaged or of another length are not `found`; `data` may then have been overwritten. */
bool syrisc_store_load_partial(const struct syrisc_store *self, uint64_t key, void *data, size_t bytes,
                               bool *found, struct syrisc_error *err);
/* Call it after the tile's syrisc_store_write. If the key has bytes, it first waits until all patches are
 * durable, so that no kill loses both. */
void syrisc_store_drop_partial(struct syrisc_store *self, uint64_t key);

/* Draws the pictures, gives every file its name, and adds the names to `written`. */
bool syrisc_store_commit(struct syrisc_store *self, struct syrisc_texts *written, struct syrisc_error *err);
/* Without a commit, keeps what a later run can resume from, if there is any, and removes the rest. */
void syrisc_store_destroy(struct syrisc_store *self);
