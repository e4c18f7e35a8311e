/* The names of the files that make up one output. */
#pragma once
#include "output/file.h"

/* Points into the path that it was parsed from. */
struct syrisc_name {
    const char *path;
    int folder_length;     /* with its last slash; 0 for the working folder */
    const char *base;      /* what follows the folder */
    const char *extension; /* with its dot; may be empty */
    const char *counter;   /* a run of #, or %04d or its like, which makes a numbered series; else NULL */
    const char *after_counter;
    int digits;
    char part[48]; /* such as ".0-100" where parts of a scan each have their own staging folder */
};

/* tofu's folders, by enum syrisc_frame_kind. */
extern const char *const syrisc_series_folders[3];

struct syrisc_name syrisc_name_parse(const char *path);
/* `relative` within the name's folder. */
struct syrisc_path syrisc_name_beside(const struct syrisc_name *self, const char *relative);

/* These two are relative to the name's folder. Part 0 of the projections bears the name itself. */
struct syrisc_path syrisc_name_part(const struct syrisc_name *self, enum syrisc_frame_kind kind, size_t part);
struct syrisc_path syrisc_name_member(const struct syrisc_name *self, enum syrisc_frame_kind kind,
                                      size_t number);
/* Whether a file's base name fits the series' pattern. */
bool syrisc_name_matches(const struct syrisc_name *self, const char *base);
