/* The transpose of a readout without noise. */
#pragma once
#include "detectors/readout.h"

/* Whether what it reads is linear in all signals up to this one. */
bool syrisc_detector_is_linear(const struct syrisc_detector *self, double signal);

/* From weights on a tile's pixels to those on its sums. For a detector that is not linear, the readout must
 * just have made `image` from the same sums; otherwise that is NULL. */
bool syrisc_readout_transpose(struct syrisc_readout *self, struct syrisc_buffer *weights,
                              const struct syrisc_buffer *image, const long first[2],
                              struct syrisc_buffer *sums, struct syrisc_error *err);
