/* Bad pixels take their neighbours' values. */
#pragma once
#include "base/error.h"

/* Replaces each pixel that is no finite number by the mean of its good neighbours, from a hole's rim inwards,
 * and gives their count. An image without a good pixel stays as it is. Values that wrap around, such as a
 * phase, have a `period`; others have 0. */
bool syrisc_fill(float *pixels, size_t width, size_t height, double period, size_t *count,
                 struct syrisc_error *err);
