#pragma once
#include <time.h>

/* Monotonic seconds. */
static inline double syrisc_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* How old saved work may get: finished tiles, and the state of those that are begun. */
double syrisc_checkpoint_seconds(void);
