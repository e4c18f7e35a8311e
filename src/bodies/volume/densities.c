#include "bodies/volume/densities.h"
#include "base/memory.h"

#include <float.h>

/* More than this many times the material's density is more likely a grey value. */
static const double LIKELY_DENSITY = 4;
static const double HOUNSFIELD_AIR = -1000;

/* The mixture of a voxel attenuates at the scan's energy as its value says. */
static bool add_water_and_bone(const struct syrisc_densities *self, struct syrisc_voxels *voxels,
                               struct syrisc_body *body, const struct syrisc_loader *loader,
                               struct syrisc_error *err)
{
    static const char *const names[] = {"water", "bone"};
    struct syrisc_index indices[2];
    if (!(body->materials = syrisc_calloc(2, sizeof *body->materials, err)))
        return false;
    for (size_t i = 0; i < 2; i++)
        if (!(body->materials[i] = syrisc_catalogue_find(loader->materials, names[i], err)) ||
            !syrisc_material_index(body->materials[i], self->scan_energy, &indices[i], err))
            return false;
    body->material_count = 2;
    voxels->bone = indices[1].beta / indices[0].beta;
    return (isfinite(voxels->bone) && voxels->bone > SYRISC_SOFT_TISSUE) ||
           syrisc_refuse(err, "Hounsfield units need water that attenuates, and bone that attenuates more");
}

bool syrisc_densities_begin(struct syrisc_densities *self, struct syrisc_voxels *voxels,
                            struct syrisc_body *body, const struct syrisc_loader *loader,
                            struct syrisc_error *err)
{
    const struct syrisc_section *section = body->section;
    if (isnan(self->full_value))
        self->full_value = self->is_hounsfield ? 0 : 1;
    if (isnan(self->empty_value))
        self->empty_value = self->is_hounsfield ? HOUNSFIELD_AIR : 0;
    if (!(self->full_value - self->empty_value > 1e-30))
        return syrisc_section_refuse(section, "full_value", err, "full_value must be above empty_value");
    voxels->scale = 1 / (self->full_value - self->empty_value);
    self->least = INFINITY;
    if (body->material_count)
        return !syrisc_section_find(section, "scan_energy") ||
               syrisc_section_refuse(section, "scan_energy", err,
                                     "this is for water and bone; remove material");
    if (!self->is_hounsfield)
        return syrisc_section_refuse(section, "labels", err,
                                     "give either labels, as in labels = 1: water, 2: bone, or one material "
                                     "whose density the values are, or values = hounsfield");
    return add_water_and_bone(self, voxels, body, loader, err) ||
           syrisc_section_locate(section, "scan_energy", err);
}

size_t syrisc_densities_apply(struct syrisc_densities *self, const double *values, size_t count,
                              float *densities)
{
    double matter = 0, clipped = 0, least = self->least, empty = self->empty_value;
    size_t i = 0;
    for (; i < count && fabs(values[i] - empty) <= FLT_MAX; i++) {
        double value = values[i] - empty, kept = SYRISC_MAX(value, 0);
        matter += kept;
        clipped += kept - value;
        least = kept > 0 && kept < least ? kept : least;
        densities[i] = (float)kept;
    }
    self->matter += matter;
    self->clipped += clipped;
    self->least = least;
    return i;
}

bool syrisc_densities_finish(const struct syrisc_densities *self, struct syrisc_voxels *voxels,
                             const struct syrisc_section *section, struct syrisc_texts *warnings,
                             struct syrisc_error *err)
{
    if (self->is_hounsfield)
        return true;
    if (voxels->greatest * voxels->scale > LIKELY_DENSITY && !syrisc_section_find(section, "full_value")) {
        if ((float)self->least < voxels->greatest || self->clipped > 0)
            return syrisc_section_refuse(
                section, "file", err,
                "voxels would have up to %.4g times the material's density; set full_value to the value that "
                "stands for its own, or values = hounsfield",
                voxels->greatest * voxels->scale);
        voxels->scale = 1 / self->least;
    }
    return self->clipped <= 1e-3 * self->matter || syrisc_section_find(section, "empty_value") ||
           syrisc_section_warn(section, "file", warnings, err,
                               "negative voxels, which amount to %.2g %% of the matter, count as empty; "
                               "empty_value sets where matter begins",
                               100 * self->clipped / self->matter);
}
