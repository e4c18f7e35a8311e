/* What the methods of retrieval share: their input, their output files and their report. */
#pragma once
#include "keys/key.h"
#include "retrieve/measured.h"

enum { SYRISC_MOST_RESULTS = 4 };

/* Begins every method's options. */
struct syrisc_retrieval_options {
    char *input, *flats, *darks;
    struct syrisc_texts output;
    long layer;
    int force;
};

/* clang-format off */
#define SYRISC_RETRIEVAL_KEYS \
    {SYRISC_KEY(struct syrisc_retrieval_options, input, SYRISC_WORDS)}, \
    {SYRISC_KEY(struct syrisc_retrieval_options, flats, SYRISC_WORDS), .absent = "the input's"}, \
    {SYRISC_KEY(struct syrisc_retrieval_options, darks, SYRISC_WORDS), .absent = "the input's"}, \
    {SYRISC_KEY(struct syrisc_retrieval_options, output, SYRISC_WORDS_LIST), .absent = "not written"}, \
    {SYRISC_KEY(struct syrisc_retrieval_options, force, SYRISC_SWITCH), .fallback = "off"}, \
    {SYRISC_KEY(struct syrisc_retrieval_options, layer, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE, \
     .absent = "the only one"}
/* clang-format on */

struct syrisc_retrieval {
    struct syrisc_measured measured;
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

extern const struct syrisc_retrieval_method syrisc_paganin_method, syrisc_stepping_method;

/* Adds a result like the model, and returns its index. Without files it is never written. */
size_t syrisc_retrieval_add(struct syrisc_retrieval *self, const char *quantity, const char *unit,
                            size_t layers, const struct syrisc_texts *files);
/* Opens the results' files, with a frame for each `run` consecutive projections. */
bool syrisc_retrieval_open(struct syrisc_retrieval *self, size_t run, struct syrisc_error *err);
/* `pixels` are ordered [layer][y][x]. */
bool syrisc_retrieval_write(struct syrisc_retrieval *self, size_t result, size_t frame, size_t distance,
                            const float *pixels, struct syrisc_error *err);
