/* A volume whose voxels each have their own delta and beta. It is the sum of two densities: one of a material
 * with the least beta for its delta that any voxel has, and one of a material that only attenuates. */
#pragma once
#include "bodies/volume/voxels.h"
#include "io/stack.h"

/* `parts` are laid out and empty, and `stacks` hold delta and beta. Gives the body their materials. */
bool syrisc_indices_read(struct syrisc_voxels *parts, struct syrisc_stack *const stacks[2],
                         struct syrisc_body *body, const struct syrisc_loader *loader,
                         struct syrisc_error *err);
