/* One output: a dataset in one format, under one name that the user gave. It may take several files. A page
 * is one layer at one distance in one frame, and a frame's pages are its planes. */
#pragma once
#include "output/name.h"
#include "output/record.h"

/* Where the pixels begin in the formats that are written without a library. */
#define SYRISC_PIXELS_OFFSET 4096

struct syrisc_output;

struct syrisc_output_file {
    enum syrisc_frame_kind kind; /* in formats that keep the kinds apart */
    size_t first_page, pages;    /* within that kind */
    struct syrisc_path name;     /* relative to the output's folder */
};

struct syrisc_drawing {
    const struct syrisc_output *source; /* a laid-out output of the same dataset, with all its pixels */
    bool (*is_cancelled)(void *user);
    void *user;
};

/* A format is one file in formats/ and one row in output.c. It has either `create` or `draw`. */
struct syrisc_output_format {
    const char *extensions[3];
    bool separates_kinds; /* flats and darks get files of their own */
    bool can_be_numbered;
    /* Optional. Refuses what the format cannot hold, and may change the output's sample and file counts. */
    bool (*arrange)(struct syrisc_output *output, struct syrisc_texts *warnings, struct syrisc_error *err);
    /* Writes all of a file but its pixels. */
    bool (*create)(const struct syrisc_output *output, const struct syrisc_output_file *file,
                   const char *path, struct syrisc_error *err);
    /* For formats that hold all kinds in one file: fills the output's `offsets` from it, and finds a page. */
    bool (*survey)(struct syrisc_output *output, const char *path, struct syrisc_error *err);
    uint64_t (*offset)(const struct syrisc_output *output, size_t frame, size_t plane);
    /* For pictures: names, and draws at the commit, each file. */
    struct syrisc_path (*name)(const struct syrisc_output *output, size_t index);
    bool (*draw)(const struct syrisc_output *output, size_t index, const struct syrisc_drawing *drawing,
                 const char *path, struct syrisc_error *err);
};

extern const struct syrisc_output_format syrisc_npy_format, syrisc_tiff_format, syrisc_png_format,
    syrisc_exchange_format, syrisc_nxtomo_format;

enum syrisc_output_role {
    SYRISC_OUTPUT_FILE,
    SYRISC_OUTPUT_OVERVIEW,
    SYRISC_OUTPUT_SCRATCH /* the pixels of a picture that has no other source; never published */
};

struct syrisc_output {
    const struct syrisc_dataset *dataset;
    const struct syrisc_output_format *format;
    enum syrisc_output_role role;
    struct syrisc_name name;
    bool is_shared;            /* other parts of the scan write it too: a series, or a picture beside one */
    enum syrisc_sample sample; /* as stored */
    size_t planes;
    size_t first[3], counts[3]; /* frames, by enum syrisc_frame_kind */
    size_t pages_per_file, file_count;
    uint64_t *offsets; /* the format's own */
    int *descriptors;  /* one for each file while open; NULL where there are too many to keep open */
};

/* Touches no file. `path` picks the format, and the files go by `target`, where its links lead. `warnings`
 * may be NULL. Clear the output after a failure too. */
bool syrisc_output_plan(struct syrisc_output *self, const struct syrisc_dataset *dataset, const char *path,
                        const char *target, enum syrisc_output_role role, struct syrisc_texts *warnings,
                        struct syrisc_error *err);
void syrisc_output_clear(struct syrisc_output *self);

/* File 0 holds the first projection. */
struct syrisc_output_file syrisc_output_file(const struct syrisc_output *self, size_t index);
/* Where the file lies until the commit. */
struct syrisc_path syrisc_output_staged(const struct syrisc_output *self, size_t index);
/* Gives the page's offset, and the index of its file. */
uint64_t syrisc_output_locate(const struct syrisc_output *self, size_t frame, size_t plane, size_t *file);
uint64_t syrisc_output_page_bytes(const struct syrisc_output *self);
/* The record of one file of a format that separates kinds, or for NULL of the whole output. */
char *syrisc_output_record(const struct syrisc_output *self, const struct syrisc_output_file *file,
                           struct syrisc_error *err);

bool syrisc_dataset_has_series(const struct syrisc_dataset *dataset);

static inline size_t syrisc_dataset_planes(const struct syrisc_dataset *dataset)
{
    return (dataset->distance_count ? dataset->distance_count : 1) * dataset->layers;
}

static inline bool syrisc_sample_is_complex(enum syrisc_sample sample)
{
    return sample == SYRISC_COMPLEX64 || sample == SYRISC_COMPLEX128;
}
