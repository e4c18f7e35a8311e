/* The resume state. A journal is a run's identity followed by finished rectangles, each with a checksum. They
 * are rectangles and not tile numbers, so that any later plan can use them. */
#pragma once
#include "base/error.h"

/* Version 2 adds the datasets' stamps to the staging folder's state. */
#define SYRISC_JOURNAL_VERSION 2
#define SYRISC_JOURNAL_PREFIX "journal."
#define SYRISC_IDENTITY_BYTES 48
#define SYRISC_RECTANGLE_BYTES 32

struct syrisc_identity {
    uint64_t fingerprint; /* of the scene and its inputs */
    uint64_t layout;      /* of the outputs' names, shapes and frames */
    uint64_t run;         /* drawn when the files were laid out */
};

enum syrisc_identity_status { SYRISC_IDENTITY_NONE, SYRISC_IDENTITY_VALID, SYRISC_IDENTITY_OTHER_VERSION };

void syrisc_identity_encode(const struct syrisc_identity *self, unsigned char bytes[SYRISC_IDENTITY_BYTES]);
enum syrisc_identity_status syrisc_identity_decode(struct syrisc_identity *self, const void *data,
                                                   size_t bytes);

struct syrisc_rectangle {
    uint32_t dataset, frame, distance, y, height, x, width;
};

void syrisc_rectangle_encode(const struct syrisc_rectangle *self, uint64_t run,
                             unsigned char bytes[SYRISC_RECTANGLE_BYTES]);

/* The union of rectangles. A zeroed struct is empty. */
struct syrisc_coverage {
    struct syrisc_rectangle *rectangles;
    size_t count, capacity;
    uint32_t tallest;
};

/* Adds a journal's rectangles, up to the first that is torn or damaged; none if it is another run's. Any
 * bytes are safe, and only a lack of memory fails. */
bool syrisc_journal_parse(const void *data, size_t bytes, uint64_t run, struct syrisc_coverage *coverage,
                          struct syrisc_error *err);
/* The same for every journal in the folder. Leaves the coverage sorted. */
bool syrisc_journal_load(const char *folder, uint64_t run, struct syrisc_coverage *coverage,
                         struct syrisc_error *err);
/* Replaces all journals in the folder by one that lists the coverage, which must be part of theirs. */
bool syrisc_journal_replace(const char *folder, const struct syrisc_identity *identity,
                            const struct syrisc_coverage *coverage, struct syrisc_error *err);

void syrisc_coverage_sort(struct syrisc_coverage *self);
/* Needs it sorted. */
bool syrisc_coverage_contains(const struct syrisc_coverage *self, const struct syrisc_rectangle *rectangle);
void syrisc_coverage_clear(struct syrisc_coverage *self);
