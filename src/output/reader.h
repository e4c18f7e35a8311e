/* What the library knows of a stored result beyond the public syrisc_reader functions. A frame's layers, as
 * those give them, run through distances, then the dataset's layers, then the real and imaginary part. */
#pragma once
#include "output/store.h"

/* Why a number that the file does give cannot be used; else empty. */
struct syrisc_doubt {
    char text[240];
};

/* What another program's file says of its measurement beyond the dataset. Unknown numbers are NAN. */
struct syrisc_acquisition {
    double sample_pixel[2]; /* what a pixel spans of the sample; it outranks the detector's own pixel */
    double dark_level;      /* of every pixel, in a file without darks */
    struct syrisc_doubt energy, pixel_size, distance, source_distance, monitor;
    char part[200]; /* the entry or array that was read, where the file holds several; else empty */
};

/* How long a frame was exposed, and the beam's strength meanwhile in any unit; NAN where unknown. */
struct syrisc_dose {
    double time, monitor;
};

/* For a file of flats or darks, whose numbers may have gaps. */
struct syrisc_reader *syrisc_reader_open_references(const char *path, struct syrisc_error *err);
const struct syrisc_acquisition *syrisc_reader_acquisition(const struct syrisc_reader *self);
struct syrisc_dose syrisc_reader_dose(const struct syrisc_reader *self, enum syrisc_frame_kind kind,
                                      size_t frame);
/* Numbers that the file does not give are NAN, counts 0, and the scene NULL. It lists no files or frames. */
const struct syrisc_dataset *syrisc_reader_dataset(const struct syrisc_reader *self);
/* `frame` must be below the kind's count. Values that the file does not give are NAN. */
const struct syrisc_frame *syrisc_reader_frame(const struct syrisc_reader *self, enum syrisc_frame_kind kind,
                                               size_t frame);
/* Fills width x height floats, or twice as many from a complex file. `plane` is distance x layers + layer. */
bool syrisc_reader_read_plane(struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame,
                              size_t plane, float *pixels, struct syrisc_error *err);
