/* Compares a few windows of a run's image with the same windows by brute force. */
#pragma once
#include "base/error.h"

struct syrisc_run;

enum { SYRISC_VERIFIED_WINDOWS = 3 };

struct syrisc_verified_window {
    long first[2], size[2], oversample[2], slices;
    double grid[2];  /* samples, with the margins; NAN where none was laid */
    size_t energies; /* 0 where brute force refuses the scene */
    /* The RMS and the worst pixel in the worst bin, as shares of the mean of the 128 x 128 pixels around. NAN
     * where even the least window takes too long or too much memory. */
    double difference, largest;
    /* Where only a grid coarser than wanted fits, its RMS difference from one coarser still. Else NAN. */
    double uncertainty;
};

struct syrisc_verification {
    size_t frame, distance_index, count;
    struct syrisc_verified_window windows[SYRISC_VERIFIED_WINDOWS];
};

/* Refuses a run that has no image with a tolerance. */
bool syrisc_run_can_verify(const struct syrisc_run *run, struct syrisc_error *err);
/* After an execution: fills the run's verification. */
bool syrisc_run_verify(struct syrisc_run *run, struct syrisc_error *err);
