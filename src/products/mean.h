/* The noiseless mean of what the detector records, read out of the same sums. */
#pragma once
#include "engine/renderer.h"

void syrisc_mean_destroy(struct syrisc_mean *self);
/* Fills the renderer's scratch with reals, [bin][y][x]. Leaves the sums as they are. */
bool syrisc_mean_read_out(struct syrisc_renderer *renderer, const struct syrisc_buffer *sums,
                          struct syrisc_error *err);
size_t syrisc_mean_bytes(const struct syrisc_plan *plan, const long tile[2]);
