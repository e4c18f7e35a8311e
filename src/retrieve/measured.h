/* A measurement on its way to the device: projections, flats and darks of one size, from one file or three.
 */
#pragma once
#include "compute/kernel.h"
#include "output/reader.h"

struct syrisc_measured {
    struct syrisc_queue *queue;
    const struct syrisc_dataset *dataset; /* of the projections */
    size_t distance_count, layer;
    size_t bytes; /* of one image of floats */
    struct syrisc_supply {
        const char *path;
        struct syrisc_reader *reader;
        enum syrisc_frame_kind kind; /* that the frames have in that reader */
        size_t count;
        size_t first, used; /* the flats or darks that go with the projection at hand */
    } supplies[3];          /* by enum syrisc_frame_kind */
    float *pixels;          /* one image, free for other use between calls */
    struct syrisc_buffer *frame, *dark;
};

/* Flats and darks whose path is NULL come from the projections' file. `layer` is -1 where none was chosen.
 * Clear it after a failure too. */
bool syrisc_measured_open(struct syrisc_measured *self, struct syrisc_queue *queue,
                          const char *const paths[3], long layer, struct syrisc_error *err);
void syrisc_measured_clear(struct syrisc_measured *self);

/* Picks the flats and darks of a projection: all, or in a sweep those of its value. Takes the mean dark,
 * which every later sum subtracts. Projections come in order, from 0 at each distance. `*is_new` says that
 * the flats must be summed again. */
bool syrisc_measured_begin(struct syrisc_measured *self, size_t distance, size_t projection, bool *is_new,
                           struct syrisc_error *err);
/* Refuses a mean flat, less the dark, that holds no beam. */
bool syrisc_measured_check_flat(struct syrisc_measured *self, struct syrisc_buffer *flat,
                                struct syrisc_error *err);

/* Weighted sums over consecutive frames. */
struct syrisc_summation {
    enum syrisc_frame_kind kind;
    size_t distance, first, count;
    size_t parts;          /* sums, from 1 to 3 */
    size_t steps;          /* after which the weights repeat; it divides the count */
    const double *weights; /* [step][part] for one run of steps; several runs are averaged */
};
/* Overwrites floats ordered [part][y][x]. */
bool syrisc_measured_sum(struct syrisc_measured *self, const struct syrisc_summation *summation,
                         struct syrisc_buffer *sums, struct syrisc_error *err);
bool syrisc_measured_mean(struct syrisc_measured *self, enum syrisc_frame_kind kind, size_t distance,
                          size_t first, size_t count, struct syrisc_buffer *mean, struct syrisc_error *err);

/* Runs a kernel of retrieve/retrieve.cl over a range. */
bool syrisc_measured_launch(const struct syrisc_measured *self, const char *name, size_t width, size_t height,
                            const struct syrisc_argument *arguments, struct syrisc_error *err);
