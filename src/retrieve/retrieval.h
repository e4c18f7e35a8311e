/* What the methods of retrieval share: their input, its geometry, their output files and their report. */
#pragma once
#include "compute/kernel.h"
#include "keys/key.h"
#include "retrieve/measured.h"

#include <math.h>

enum { SYRISC_MOST_RESULTS = 5 };

/* Begins every method's options. */
struct syrisc_retrieval_options {
    char *input, *flats, *darks;
    struct syrisc_texts output;
    long layer;
    int force, scale_bar, monitor;
    double energy, pixel_size[2];
    struct syrisc_list distance, source_distance; /* one, or one for each frame of a run */
};

struct syrisc_material_options {
    char *material;
    double density, delta, beta, ratio;
};

/* clang-format off */
#define SYRISC_RETRIEVAL_KEY(member, form) \
    SYRISC_KEY(struct syrisc_retrieval_options, member, form), .absent = "the input's"
#define SYRISC_RETRIEVAL_KEYS \
    {SYRISC_KEY(struct syrisc_retrieval_options, input, SYRISC_WORDS)}, \
    {SYRISC_RETRIEVAL_KEY(flats, SYRISC_WORDS)}, \
    {SYRISC_RETRIEVAL_KEY(darks, SYRISC_WORDS)}, \
    {SYRISC_KEY(struct syrisc_retrieval_options, output, SYRISC_WORDS_LIST), .absent = "not written"}, \
    {SYRISC_KEY(struct syrisc_retrieval_options, scale_bar, SYRISC_SWITCH), .fallback = "off"}, \
    {SYRISC_KEY(struct syrisc_retrieval_options, force, SYRISC_SWITCH), .fallback = "off"}, \
    {SYRISC_KEY(struct syrisc_retrieval_options, monitor, SYRISC_SWITCH), .fallback = "on"}, \
    {SYRISC_RETRIEVAL_KEY(layer, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE}, \
    {SYRISC_RETRIEVAL_KEY(energy, SYRISC_SCALAR), .dimension = SYRISC_ENERGY, .sign = SYRISC_POSITIVE}, \
    {SYRISC_RETRIEVAL_KEY(distance, SYRISC_LIST), .dimension = SYRISC_LENGTH, .sign = SYRISC_NOT_NEGATIVE}, \
    {SYRISC_RETRIEVAL_KEY(source_distance, SYRISC_LIST), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE}, \
    {SYRISC_RETRIEVAL_KEY(pixel_size, SYRISC_PAIR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE}

/* For a struct with the member `material`. */
#define SYRISC_MATERIAL_KEY(type, member, key_form) \
    .name = #member, .form = (key_form), .offset = offsetof(type, material.member), .absent = "the input's"
#define SYRISC_MATERIAL_KEYS(type) \
    {SYRISC_MATERIAL_KEY(type, material, SYRISC_WORDS)}, \
    {SYRISC_MATERIAL_KEY(type, density, SYRISC_SCALAR), .dimension = SYRISC_DENSITY, .sign = SYRISC_POSITIVE}, \
    {SYRISC_MATERIAL_KEY(type, delta, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1}, \
    {SYRISC_MATERIAL_KEY(type, beta, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1}, \
    {SYRISC_MATERIAL_KEY(type, ratio, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1e12}
/* clang-format on */

/* How one image was taken. Numbers that neither the file nor a flag gives are NAN. */
struct syrisc_setup {
    double energy, distance, source_distance, pixel_size[2];
    double delta, beta, ratio;
    double empty_beam;
};

static inline double syrisc_setup_magnification(const struct syrisc_setup *self)
{
    return 1 + self->distance / self->source_distance;
}

struct syrisc_retrieval {
    struct syrisc_context *context;
    struct syrisc_queue *queue;
    const struct syrisc_retrieval_options *options;
    struct syrisc_measured measured;
    float *pixels;     /* one image, for any use */
    double flat_level; /* that stood in for the first frame's flats, or 0 */

    struct syrisc_setup *setups; /* [projection][distance] where they differ by frame; else [distance] */
    size_t setup_count;
    size_t listed_distances; /* the frames of a run that the flags give distances for, or 1 */

    struct syrisc_dataset model; /* of the results; it starts as the input's, and a method may change it */
    struct syrisc_dataset results[SYRISC_MOST_RESULTS];
    size_t result_count;
    struct syrisc_frame *frames;
    struct syrisc_store *store;
    struct syrisc_string report;
};

/* A method is one file and one row in retrieve.c. */
struct syrisc_retrieval_method {
    const char *name;
    const struct syrisc_key *keys;
    size_t options_size;
    bool (*run)(struct syrisc_retrieval *retrieval, const void *options, struct syrisc_error *err);
};

extern const struct syrisc_retrieval_method syrisc_paganin_method, syrisc_stepping_method,
    syrisc_edge_illumination_method, syrisc_speckle_method, syrisc_ctf_method, syrisc_iterative_method,
    syrisc_reconstruction;

/* ---- setup.c ---- */

struct syrisc_needs {
    bool energy, pixel_size, distance;
    bool empty_beam;                                /* where there are no flats */
    const struct syrisc_material_options *material; /* NULL where none is needed */
};

/* Fills the setups from the file and the flags, and the model with what they share. Refuses where a need is
 * not met. */
bool syrisc_retrieval_settle(struct syrisc_retrieval *self, struct syrisc_needs needs,
                             struct syrisc_error *err);
const struct syrisc_setup *syrisc_retrieval_setup(const struct syrisc_retrieval *self, size_t projection,
                                                  size_t distance);
/* Returns false. `doubt` may be NULL. */
bool syrisc_retrieval_refuse_missing(const struct syrisc_retrieval *self, const char *what,
                                     const struct syrisc_doubt *doubt, const char *flag,
                                     struct syrisc_error *err);
/* Adds the energy, the material and the geometry to the report. */
void syrisc_retrieval_report_setups(struct syrisc_retrieval *self);

/* ---- swept.c ---- */

/* Fills a setup for each projection and distance of our own sweep, by planning its scene for each value. */
bool syrisc_retrieval_replan(struct syrisc_retrieval *self, struct syrisc_setup *setups,
                             struct syrisc_error *err);

static inline struct syrisc_setup syrisc_setup_of(const struct syrisc_dataset *dataset, size_t layer,
                                                  size_t distance)
{
    struct syrisc_optics optics = syrisc_dataset_optics(dataset, layer);
    return (struct syrisc_setup){optics.energy,
                                 dataset->distance_count ? dataset->distances[distance] : NAN,
                                 dataset->source_distance,
                                 {dataset->pixel_size[0], dataset->pixel_size[1]},
                                 optics.delta,
                                 optics.beta,
                                 NAN,
                                 dataset->empty_beam};
}

/* ---- retrieve.c ---- */

/* Adds a result like the model, and returns its index. Without files it is never written. */
size_t syrisc_retrieval_add(struct syrisc_retrieval *self, const char *quantity, const char *unit,
                            size_t layers, const struct syrisc_texts *files);
/* Opens the results' files, with a frame for each `run` consecutive projections. */
bool syrisc_retrieval_open(struct syrisc_retrieval *self, size_t run, struct syrisc_error *err);
/* The same for a volume, whose frames are slices. */
bool syrisc_retrieval_open_slices(struct syrisc_retrieval *self, size_t first, size_t count,
                                  struct syrisc_error *err);
/* `pixels` are ordered [layer][y][x]. */
bool syrisc_retrieval_write(struct syrisc_retrieval *self, size_t result, size_t frame, size_t distance,
                            const float *pixels, struct syrisc_error *err);
/* Tells the caller what share is done. Fails where it cancels. */
bool syrisc_retrieval_progress(const struct syrisc_retrieval *self, double fraction,
                               struct syrisc_error *err);
/* Refuses so many images, of which one buffer holds `together`, where the device has no room for them. */
bool syrisc_retrieval_check_room(const struct syrisc_retrieval *self, size_t images, size_t together,
                                 struct syrisc_error *err);
/* Runs a kernel of a file below kernels/ over a range. */
bool syrisc_retrieval_launch(const struct syrisc_retrieval *self, const char *file, const char *name,
                             size_t width, size_t height, const struct syrisc_argument *arguments,
                             struct syrisc_error *err);
