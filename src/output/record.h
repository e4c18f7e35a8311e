/* The text that every output file carries: the dataset's geometry and frames as comment lines, and then the
 * scene, so that the whole is itself a scene file. docs/output.md describes it. */
#pragma once
#include "output/store.h"

#define SYRISC_RECORD_FORMAT 1
#define SYRISC_LAYER_LINE_BYTES 90 /* at most */

/* Where one file stands within its output. */
struct syrisc_record_place {
    const char *output; /* the name that was asked for, without its folder */
    size_t counts[3];   /* frames in the whole output, by enum syrisc_frame_kind */
    size_t first_page;  /* counted within the kind of this file's frames */
    size_t pages;
    size_t offset; /* of the pixels, or 0 where the format says */
};

struct syrisc_record {
    struct syrisc_dataset dataset; /* its frames are those of this file, and its sample is the stored one */
    struct syrisc_record_place place;
    char *text; /* a parsed record owns these four */
    struct syrisc_frame *frames;
    double *distances;
    struct syrisc_optics *layer_optics;
    size_t layer_count;
};

/* Ends with a line that gives its length, by which it is found at the end of a file. */
char *syrisc_record_format(const struct syrisc_dataset *dataset, const struct syrisc_record_place *place,
                           struct syrisc_error *err);
/* Takes `text` over. Clear the record after a failure too. */
bool syrisc_record_parse(struct syrisc_record *self, char *text, struct syrisc_error *err);
/* Leaves `text` NULL, and succeeds, where the file has no record. */
bool syrisc_record_read(struct syrisc_record *self, const char *path, struct syrisc_error *err);
void syrisc_record_clear(struct syrisc_record *self);
