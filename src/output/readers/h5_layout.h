/* What the layouts of HDF5 files share. Their messages name no file: h5.c adds it. */
#pragma once
#include "output/readers/backend.h"
#include "output/readers/h5_array.h"
#include "output/readers/h5_values.h"

struct syrisc_h5_reader {
    struct syrisc_h5 file;
    struct syrisc_h5_array arrays[3]; /* by kind; NXtomo has only the first */
    size_t *rows[3];                  /* NXtomo: where each frame of a kind lies in the one array */
    size_t plane;                     /* our own NXtomo: the entry whose array is open */
};

/* Opens the array of one kind, which may be absent. The first decides the size, unless a record has. */
bool syrisc_h5_reader_open_array(struct syrisc_reader *self, enum syrisc_frame_kind kind, const char *path,
                                 struct syrisc_error *err);
/* Takes the dataset and the frames from our own record, if the file has one there. */
bool syrisc_h5_reader_load_record(struct syrisc_reader *self, const char *path, struct syrisc_error *err);
void syrisc_h5_reader_set_distance(struct syrisc_reader *self, double distance);

bool syrisc_reader_start_exchange(struct syrisc_reader *self, struct syrisc_error *err);
/* Whether the group has frames and their image keys. */
bool syrisc_h5_is_nxtomo(const struct syrisc_h5 *file, const char *group);
bool syrisc_reader_start_nxtomo(struct syrisc_reader *self, const char *entry, struct syrisc_error *err);
