/* What the brightest pixel of a flat takes in, for `check` and for the warning of saturation. */
#pragma once
#include "api/run.h"

/* Per exposure. The signal is that of the fullest energy bin. */
struct syrisc_flat {
    double incident, detected, signal;
    struct syrisc_reading reading;
    double least_reading; /* of a sweep, whose brightest frame gives the rest */
    size_t frame;
};

bool syrisc_run_flat(const struct syrisc_run *run, const struct syrisc_plan *plan, struct syrisc_flat *flat,
                     struct syrisc_error *err);

/* Warns at most once in a run. The first looks at a few frames of a sweep, and the second at one. */
bool syrisc_run_warn_of_saturation(struct syrisc_run *run, struct syrisc_texts *warnings,
                                   struct syrisc_error *err);
bool syrisc_frame_warn_of_saturation(struct syrisc_run *run, const struct syrisc_plan *plan, size_t frame,
                                     struct syrisc_texts *warnings, struct syrisc_error *err);
