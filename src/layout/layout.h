/* A drawing of the set-up: the beamline from the side and from above, and the sample to scale. */
#pragma once
#include "io/canvas.h"
#include "plan/plan.h"

/* Begins the canvas, and leaves nothing to clear after a failure. The queue projects bodies that are no
 * simple shapes. */
bool syrisc_layout_draw(const struct syrisc_plan *plan, const struct syrisc_frame *frame,
                        struct syrisc_queue *queue, struct syrisc_canvas *canvas, double scale,
                        struct syrisc_error *err);
