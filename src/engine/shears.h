/* The tables from which kernels/harmonics/envelopes.cl makes the envelopes of the piece at hand. */
#pragma once
#include "engine/renderer.h"
#include "propagation/envelopes.h"

/* The table, shifts and reach of a batch, as the geometry is arranged. Release the two buffers after a
 * failure too; either may stay NULL. */
bool syrisc_shears_upload(const struct syrisc_renderer *renderer, const struct syrisc_pass *pass,
                          struct syrisc_buffer **table, struct syrisc_buffer **shifts, long reach[2],
                          struct syrisc_error *err);
/* For the rays through a place along the bars. */
struct syrisc_buffer *syrisc_coefficients_upload(const struct syrisc_renderer *renderer, double along,
                                                 struct syrisc_error *err);
struct syrisc_buffer *syrisc_shades_upload(const struct syrisc_renderer *renderer, struct syrisc_error *err);
