/* The wide part of a detector's blur. */
#pragma once
#include "detectors/blur.h"

/* Fills in the blur's `tails` from its keys. */
bool syrisc_tail_load(struct syrisc_blur *self, const double pitch[2], const struct syrisc_section *section,
                      struct syrisc_error *err);
