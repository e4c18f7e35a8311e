/* What a kind of detector supplies. Each is a file in kinds/ and a row of the list in detector.c. */
#pragma once
#include "detectors/dead_time.h"
#include "detectors/flaws.h"
#include "detectors/focus.h"
#include "detectors/sharing.h"

/* How a pixel's signal becomes its value. The first three are in the signal's unit. */
struct syrisc_electronics {
    double dark, well, read_noise;
    double gain, offset;
    long bits;       /* 0 for values that are not digitised */
    bool is_counted; /* the signal is the mean of a number of photons or electrons */
    const char *unit;
};

struct syrisc_detector_details {
    int type, noise;
    struct syrisc_blur blur;
    struct syrisc_focus focus;
    struct syrisc_sharing sharing;
    struct syrisc_dead_time dead_time;
    struct syrisc_flaws flaws;
    struct syrisc_electronics electronics;
    void *state; /* what the type's keys fill */
};

struct syrisc_detector_type {
    const char *name, *help;
    const struct syrisc_key *keys; /* besides those of every detector */
    size_t size;                   /* of the struct that they fill */
    bool is_relative;
    /* A photon's signal has a size, and blur spreads it. Otherwise blur moves whole photons. */
    bool integrates;

    /* Optional: checks the keys, and changes the pitch, bins and readout from those of a plain counter. */
    bool (*load)(void *state, struct syrisc_detector *detector, const struct syrisc_loader *loader,
                 struct syrisc_error *err);
    /* Fills in the response of each bin. Optional: without it, every photon counts as 1. */
    bool (*respond)(const void *state, double energy, double obliquity, struct syrisc_response *responses,
                    struct syrisc_error *err);
    void (*release)(void *state); /* optional; also runs after a failed load */
};

extern const struct syrisc_detector_type syrisc_ideal_detector, syrisc_counting_detector,
    syrisc_integrating_detector, syrisc_indirect_detector;

/* The greatest value that can be recorded; infinite without a converter. */
static inline double syrisc_electronics_top(const struct syrisc_electronics *self)
{
    return self->bits ? ldexp(1, (int)self->bits) - 1 : INFINITY;
}
