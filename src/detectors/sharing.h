/* How a photon's charge and fluorescence fall on a counter's pixels. Places are in pixels. */
#pragma once
#include "detectors/sensor.h"

enum { SYRISC_MOST_SHARING_BINS = 16, SYRISC_MOST_FOLLOWED_LINES = 12, SYRISC_MOST_TOUCHED = 162 };

/* The energies at which a counter's bins begin, and the last one's end. */
struct syrisc_comparators {
    size_t bins;
    const double *edges;
    double noise; /* the standard deviation of a measured energy */
};
/* Adds `weight` times the chance of each bin, for energies spread evenly within `width`. */
void syrisc_comparators_add(const struct syrisc_comparators *self, double energy, double width, double weight,
                            double *counts);

struct syrisc_sharing {
    const struct syrisc_sensor *sensor; /* NULL where every photon stays within its pixel */
    struct syrisc_comparators comparators;
    double sigma[2]; /* of a cloud */
    double pitch[2]; /* in metres */
    long reach[2];   /* the most pixels between a photon and its counts */
    /* The first stands for a single cloud. */
    size_t line_count;
    struct syrisc_followed_line {
        double energy, range, depth; /* its mean free path, and that of the photons which excite it */
        size_t count;
        struct syrisc_footprint_part *parts;
    } lines[1 + SYRISC_MOST_FOLLOWED_LINES];
};

/* `cloud` is a FWHM. Clear it after a failure too. */
bool syrisc_sharing_load(struct syrisc_sharing *self, const struct syrisc_sensor *sensor, double cloud,
                         const struct syrisc_detector *detector, struct syrisc_error *err);
void syrisc_sharing_clear(struct syrisc_sharing *self);

/* Adds the counts in each bin of all pixels that a deposit gives, on average over its place. */
void syrisc_sharing_count(const struct syrisc_sharing *self, const struct syrisc_deposit *deposit,
                          double *counts);

/* One photon in pixel 0, 0, and the pixels that take a share of its own cloud and of its fluorescence. */
struct syrisc_event {
    double place[2];
    size_t count;
    struct syrisc_touch {
        long pixel[2];
        double shares[2];
    } touched[SYRISC_MOST_TOUCHED];
};
/* Gives the next of a sequence of events that lie evenly. `turn` counts them from 0. */
void syrisc_sharing_event(const struct syrisc_sharing *self, double fluorescence, uint64_t *turn,
                          struct syrisc_event *event);
