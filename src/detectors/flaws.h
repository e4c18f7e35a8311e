/* Faults of a real detector, for testing the algorithms that correct them. */
#pragma once
#include "detectors/blur.h"

struct syrisc_flaws {
    double gain_spread, spot_size, spot_gain, zingers, zinger_height;
    long spots;
    char *gain_map;

    struct syrisc_pattern map;
    double spot_cell, spot_radius[2]; /* in pixels; each square cell holds one spot */
};

struct syrisc_detector;

extern const struct syrisc_key syrisc_flaw_keys[];

/* Completes flaws whose keys have been read. */
bool syrisc_flaws_load(struct syrisc_flaws *self, const struct syrisc_detector *detector,
                       struct syrisc_inputs *inputs, struct syrisc_error *err);
void syrisc_flaws_clear(struct syrisc_flaws *self);

static inline bool syrisc_flaws_change_gain(const struct syrisc_flaws *self)
{
    return self->gain_spread > 0 || self->spots > 0 || self->map.values;
}
