/* Free space between the planes of a beamline, as a factor on a grid's spectrum. */
#pragma once
#include "propagation/general/grid.h"
#include "propagation/propagator.h"

/* Whether the wave leaves this plane by Fourier transforms. */
static inline bool syrisc_plane_steps(const struct syrisc_beamline *beamline, size_t plane)
{
    return beamline->planes[plane].distance != 0 &&
           (beamline->free_space != SYRISC_ZOOM || plane + 1 < beamline->plane_count);
}

struct syrisc_grid_shape syrisc_steps_shape(const struct syrisc_beamline *beamline,
                                            const struct syrisc_device_info *info);
/* For the grid and the factors. */
struct syrisc_demand syrisc_steps_demand(const struct syrisc_beamline *beamline,
                                         const struct syrisc_device_info *info);

struct syrisc_steps;

/* The grid has the beamline's shape and `batch` layers. It and the beamline must outlive the result. */
struct syrisc_steps *syrisc_steps_create(struct syrisc_grid *grid, const struct syrisc_beamline *beamline,
                                         size_t batch, struct syrisc_error *err);
void syrisc_steps_destroy(struct syrisc_steps *self);
/* Carries the grid's image on from a plane that steps. With `crops` only the kept rows are left. */
bool syrisc_steps_carry(struct syrisc_steps *self, size_t plane, struct syrisc_batch batch, bool crops,
                        struct syrisc_error *err);
