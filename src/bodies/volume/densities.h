/* Voxel values as the density of one material, or as Hounsfield units of water and bone. */
#pragma once
#include "bodies/volume/voxels.h"

struct syrisc_densities {
    double full_value, empty_value; /* NAN until they are settled */
    double scan_energy;
    bool is_hounsfield;
    double matter, clipped,
        least; /* so far: the sum, what lay below the empty value, and the least above it */
};

/* Settles the scale of the voxels. Gives a body without a material those of Hounsfield units. */
bool syrisc_densities_begin(struct syrisc_densities *self, struct syrisc_voxels *voxels,
                            struct syrisc_body *body, const struct syrisc_loader *loader,
                            struct syrisc_error *err);
/* Stops at a value that is not finite, and returns how many it has done. */
size_t syrisc_densities_apply(struct syrisc_densities *self, const double *values, size_t count,
                              float *densities);
/* Rescales a mask, and refuses other values that are far above the material's own density. */
bool syrisc_densities_finish(const struct syrisc_densities *self, struct syrisc_voxels *voxels,
                             const struct syrisc_section *section, struct syrisc_texts *warnings,
                             struct syrisc_error *err);
