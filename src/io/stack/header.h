/* The text headers of NRRD and MetaImage, and the data that follow them or lie beside them. */
#pragma once
#include "io/stack/format.h"

enum { SYRISC_HEADER_AXES = 5 };

struct syrisc_header {
    char *text;    /* lines, each ended by a NUL */
    size_t length; /* of the text */
    size_t end;    /* where the data begin in the file */
    char separator;
};

/* Reads up to the line of `last_key`, or for NULL up to an empty line. Free the text after a failure too. */
bool syrisc_header_read(struct syrisc_header *self, const struct syrisc_bytes *bytes, char separator,
                        const char *last_key, struct syrisc_error *err);
/* The value of the first of the keys, which are separated by bars, or NULL. Spaces and case do not count. */
const char *syrisc_header_value(const struct syrisc_header *self, const char *keys);
/* Leaves `values` alone where the key is absent. The word "none" is left out. */
bool syrisc_header_numbers(const struct syrisc_header *self, const char *keys, double *values, size_t count,
                           struct syrisc_error *err);
/* The same for whole numbers from 1 on. */
bool syrisc_header_counts(const struct syrisc_header *self, const char *keys, size_t *values, size_t count,
                          struct syrisc_error *err);

struct syrisc_header_data {
    struct syrisc_raw_layout layout; /* without its offset */
    enum { SYRISC_DATA_RAW, SYRISC_DATA_PACKED, SYRISC_DATA_TEXT } form;
    const char *file; /* NULL where they follow the header */
    double skip;      /* in bytes; -1 where they end with the file */
};

bool syrisc_header_start_data(const struct syrisc_header *self, struct syrisc_stack *stack,
                              struct syrisc_header_data data, struct syrisc_error *err);
