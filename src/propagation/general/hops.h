/* Free space between the planes of a course, as a factor on a grid's spectrum. */
#pragma once
#include "propagation/general/grid.h"
#include "propagation/propagator.h"

/* Whether the wave leaves this plane by Fourier transforms. */
static inline bool syrisc_plane_hops(const struct syrisc_course *course, size_t plane)
{
    return course->planes[plane].distance != 0 &&
           (course->method != SYRISC_ZOOM || plane + 1 < course->plane_count);
}

struct syrisc_grid_shape syrisc_hops_shape(const struct syrisc_course *course,
                                           const struct syrisc_device_info *info);
/* For the grid and the factors. */
struct syrisc_demand syrisc_hops_demand(const struct syrisc_course *course,
                                        const struct syrisc_device_info *info);

struct syrisc_hops;

/* The grid has the course's shape and `batch` layers. It and the course must outlive the result. */
struct syrisc_hops *syrisc_hops_create(struct syrisc_grid *grid, const struct syrisc_course *course,
                                       size_t batch, struct syrisc_error *err);
void syrisc_hops_destroy(struct syrisc_hops *self);
/* Carries the grid's image on from a plane that hops. After the last plane only the kept rows are left. */
bool syrisc_hops_carry(struct syrisc_hops *self, size_t plane, struct syrisc_batch batch,
                       struct syrisc_error *err);
