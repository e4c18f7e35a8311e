/* The ways to reach a stored result's pixels. Each fills a reader that holds only defaults so far. */
#pragma once
#include "output/output.h"
#include "output/reader.h"

struct syrisc_reader {
    char *path;
    struct syrisc_dataset dataset;
    struct syrisc_record record; /* owns the dataset's texts and distances, in our own files */
    double distance;             /* in another program's */
    struct syrisc_acquisition acquisition;
    bool holds_references; /* the caller takes its frames for flats or darks */
    struct syrisc_frame *frames[3];
    struct syrisc_dose *doses[3]; /* one for each frame of the kind, or NULL */
    size_t counts[3], capacities[3];
    struct syrisc_image image;

    void *state; /* freed with the reader, after `release` */
    bool (*read)(struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame, size_t plane,
                 float *pixels, struct syrisc_error *err);
    void (*release)(void *state);
};

/* Appends copies of `frames`, or for NULL frames of which nothing is known. */
bool syrisc_reader_add_frames(struct syrisc_reader *self, enum syrisc_frame_kind kind,
                              const struct syrisc_frame *frames, size_t count, struct syrisc_error *err);
/* Takes the dataset from the reader's record. */
void syrisc_reader_use_record(struct syrisc_reader *self);

/* The .npy or TIFF file whose record the reader holds, with its parts, flats and darks. */
bool syrisc_reader_start_recorded(struct syrisc_reader *self, struct syrisc_error *err);
/* Our files in the folders, of which flats and darks may be absent. `pattern` may be NULL. Leaves `read` NULL
 * where they are another program's. */
bool syrisc_reader_start_series(struct syrisc_reader *self, const struct syrisc_path folders[3],
                                const struct syrisc_name *pattern, struct syrisc_error *err);
/* Anything that io/stack.h reads. Flats and darks may be absent. */
bool syrisc_reader_start_stacks(struct syrisc_reader *self, const struct syrisc_path paths[3],
                                struct syrisc_error *err);
/* Data Exchange, NXtomo or a plain array, by any program; FILE::PATH picks an entry or an array. Leaves
 * `read` NULL where the file is no HDF5. */
bool syrisc_reader_start_h5(struct syrisc_reader *self, struct syrisc_error *err);
