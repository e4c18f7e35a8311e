/* Optional values in an HDF5 file: what is absent or unreadable is NULL or NAN. Free the results. */
#pragma once
#include "output/h5.h"
#include "output/reader.h"

/* The text at `path`, or that of its attribute. Several texts are joined by colons. */
char *syrisc_h5_get_text(const struct syrisc_h5 *self, const char *path, const char *attribute);
char *syrisc_h5_get_unit(const struct syrisc_h5 *self, const char *path);
bool syrisc_h5_lacks_unit(const struct syrisc_h5 *self, const char *path);
/* How many values the dataset has, or 0. */
size_t syrisc_h5_count(const struct syrisc_h5 *self, const char *path);

enum syrisc_h5_measure {
    SYRISC_H5_PLAIN,
    SYRISC_H5_LENGTH,
    SYRISC_H5_ENERGY,
    SYRISC_H5_ANGLE,
    SYRISC_H5_TIME
};

/* `count` numbers in metres, keV, radians or seconds; one stored number serves all. Without a unit they are
 * taken times `bare`, and with an unknown one they are NAN. Plain numbers are never scaled. */
double *syrisc_h5_get_numbers(const struct syrisc_h5 *self, const char *path, size_t count,
                              enum syrisc_h5_measure measure, double bare);

/* A number that holds for a whole scan, and where files keep it. */
struct syrisc_h5_setting {
    enum syrisc_h5_measure measure;
    double bare_below;    /* a number without a unit is in metres or keV below this, and else in doubt */
    const char *paths[5]; /* the first that exists counts */
};
/* NAN where the file lacks it, or where it is in doubt; then `doubt` says why. */
double syrisc_h5_get_setting(const struct syrisc_h5 *self, const char *group,
                             struct syrisc_h5_setting setting, struct syrisc_doubt *doubt);

/* A pixel of this many metres would be 100 nm in millimetres, the next unit that files leave unsaid. */
#define SYRISC_BARE_PIXEL 1e-4
#define SYRISC_BARE_ENERGY 300
#define SYRISC_BARE_DISTANCE 1e3
