/* What the library knows of a stored result beyond the public syrisc_reader functions. A frame's layers, as
 * those give them, run through distances, then the dataset's layers, then the real and imaginary part. */
#pragma once
#include "output/store.h"

/* Numbers that the file does not give are NAN, counts 0, and the scene NULL. It lists no files or frames. */
const struct syrisc_dataset *syrisc_reader_dataset(const struct syrisc_reader *self);
/* `frame` must be below the kind's count. Values that the file does not give are NAN. */
const struct syrisc_frame *syrisc_reader_frame(const struct syrisc_reader *self, enum syrisc_frame_kind kind,
                                               size_t frame);
/* Fills width x height floats, or twice as many from a complex file. `plane` is distance x layers + layer. */
bool syrisc_reader_read_plane(struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame,
                              size_t plane, float *pixels, struct syrisc_error *err);
