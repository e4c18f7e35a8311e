/* Adds a piece of the harmonics method onto the common grid: the host side of kernels/harmonics/fringes.cl.
 */
#pragma once
#include "engine/renderer.h"

bool syrisc_fringes_add_piece(struct syrisc_renderer *renderer, const struct syrisc_addition *addition,
                              struct syrisc_error *err);
void syrisc_fringes_destroy(struct syrisc_fringes *self);
