/* Brings a zoom within the tolerance. Its field is one piece, so all of it is refined together. */
#pragma once
#include "engine/renderer.h"

/* field.c: as syrisc_renderer_propagate, for a pass that blends shifted grids. */
bool syrisc_field_propagate(struct syrisc_renderer *renderer, const struct syrisc_pass *pass,
                            struct syrisc_batch batch, const struct syrisc_recording *recording,
                            struct syrisc_error *err);
/* settle.c: fills the sums with the first pass that finer ones would change too little. */
bool syrisc_field_settle(struct syrisc_renderer *renderer, struct syrisc_error *err);
