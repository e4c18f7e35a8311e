/* What a type of scan supplies. Each is a file in types/ and a row in scan.c. */
#pragma once
#include "scan/scan.h"

struct syrisc_scan_details {
    /* The keys of every scan. */
    int type;
    long flats, darks, steps, substeps;
    double start, interval, jitter[3], periods, period;
    char *grating;
    int flats_replay;

    void *own; /* what the type's keys fill */
    const struct syrisc_bodies *bodies;
    const struct syrisc_body *stepped; /* NULL without phase stepping */
    uint64_t seed;
    bool bodies_move;                       /* some body has a trajectory */
    const struct syrisc_trajectory *raster; /* that the whole sample follows on a resting stage, or NULL */

    /* Set by the type's `load`. A view is one frame, or one run of grating positions. */
    double views;
    double turn_rate; /* of the stage during an exposure */
};

struct syrisc_scan_type {
    const char *help;
    const struct syrisc_key *keys;
    const struct syrisc_key *inherited_keys; /* another type's, whose struct begins this one's; may be NULL */
    size_t size;

    /* Checks the keys and counts the views. */
    bool (*load)(struct syrisc_scan *scan, const struct syrisc_loader *loader, struct syrisc_error *err);
    void (*release)(void *own); /* optional; also runs after a failed load */
    /* Optional: completes a frame whose time assumes an even pace. Shots are counted within their kind. */
    void (*describe)(const struct syrisc_scan *scan, size_t view, struct syrisc_frame *frame);
    /* Optional: the stage at an instant of the frame, where it does more than jitter. */
    struct syrisc_pose (*stage)(const struct syrisc_scan *scan, const struct syrisc_frame *frame,
                                double time);
};

extern const struct syrisc_scan_type syrisc_tomography_scan, syrisc_laminography_scan,
    syrisc_time_series_scan, syrisc_stepping_scan, syrisc_sweep_scan;

/* Flaws draw from separate streams, so that switching one on leaves the others as they were. */
enum syrisc_scan_flaw { SYRISC_JITTER, SYRISC_WOBBLE };
/* Three normal deviates that depend only on the seed, the frame and the flaw. */
void syrisc_scan_deviates(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                          enum syrisc_scan_flaw flaw, double deviates[3]);
