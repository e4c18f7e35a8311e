/* A plane's transmission as the mean over many shifted grids, band-limited to the wave's own grid. Edges then
 * lie where they should to a small part of a sample. */
#pragma once
#include "propagation/general/grid.h"
#include "propagation/propagator.h"

/* Of each energy in a batch. */
struct syrisc_demand syrisc_blender_demand(const struct syrisc_beamline *beamline);

struct syrisc_blender;

/* The beamline must outlive the result. */
struct syrisc_blender *syrisc_blender_create(struct syrisc_queue *queue,
                                             const struct syrisc_beamline *beamline, size_t batch,
                                             struct syrisc_error *err);
void syrisc_blender_destroy(struct syrisc_blender *self);

/* The turns of phase and the logarithms of amplitude per metre, as [energy][material] from pair `first`. */
struct syrisc_blend_optics {
    const struct syrisc_buffer *pairs;
    size_t first, materials, energies;
};

bool syrisc_blender_add(struct syrisc_blender *self, const struct syrisc_blend *blend,
                        struct syrisc_blend_optics optics, struct syrisc_error *err);
/* Multiplies the wave by all that was added, or sets it to that. */
bool syrisc_blender_transmit(struct syrisc_blender *self, struct syrisc_grid *wave, size_t energies,
                             bool is_first_plane, struct syrisc_error *err);
