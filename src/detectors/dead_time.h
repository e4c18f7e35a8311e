/* The counts that a pixel misses while it is busy. kernels/detectors/counts.cl has the twins. */
#pragma once
#include <math.h>
#include <stdbool.h>

struct syrisc_dead_time {
    double share; /* of the exposure, after each pulse; 0 for none */
    bool is_paralysable;
};

/* For so many pulses in an exposure: the share that is counted, the counts that one more pulse adds, and the
 * variance of the counts where the number of pulses is given. */
struct syrisc_liveness {
    double share, slope, variance;
};

static inline struct syrisc_liveness syrisc_dead_time_at(const struct syrisc_dead_time *self, double pulses)
{
    double load = pulses * self->share, live = self->is_paralysable ? exp(-load) : 1 / (1 + load);
    if (self->is_paralysable)
        return (struct syrisc_liveness){live, live * (1 - load),
                                        pulses * live * (1 - live * (1 + load * load))};
    return (struct syrisc_liveness){live, live * live, pulses * live * live * live * (1 - live)};
}
