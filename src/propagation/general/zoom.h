/* The last step of a beamline as the Fresnel integral onto a window: two matrix products on CLBlast, which no
 * other file calls. They show in a queue's timeline as spans named "zoom". */
#pragma once
#include "propagation/general/grid.h"
#include "propagation/propagator.h"

/* The floating-point operations of both products, for one energy. */
double syrisc_zoom_operations(const struct syrisc_beamline *beamline);
struct syrisc_demand syrisc_zoom_demand(const struct syrisc_beamline *beamline,
                                        const struct syrisc_device_info *info);

/* Between these, the programs of one zoom stay compiled for the next. Thread-safe. */
bool syrisc_zoom_hold(struct syrisc_error *err);
void syrisc_zoom_let_go(void);

struct syrisc_zoom;

/* The beamline must outlive the result. */
struct syrisc_zoom *syrisc_zoom_create(struct syrisc_queue *queue, const struct syrisc_beamline *beamline,
                                       size_t batch, struct syrisc_error *err);
void syrisc_zoom_destroy(struct syrisc_zoom *self);
/* Takes the wave that leaves the last plane to the window. */
bool syrisc_zoom_carry(struct syrisc_zoom *self, const struct syrisc_grid *wave, struct syrisc_batch batch,
                       struct syrisc_error *err);
/* The zoom owns it. */
const struct syrisc_grid *syrisc_zoom_window(const struct syrisc_zoom *self);
