#include "detectors/sensor.h"

const char *const syrisc_absorptions[] = {"total", "photo", NULL};

bool syrisc_sensor_load(struct syrisc_sensor *self, const struct syrisc_section *section, const char *key,
                        const struct syrisc_loader *loader, struct syrisc_error *err)
{
    if (!self->name)
        return isnan(self->thickness) || syrisc_section_refuse(section, "thickness", err,
                                                               "name the material too, such as %s = si", key);
    if (isnan(self->thickness))
        return syrisc_section_refuse(section, key, err, "give its thickness too, such as thickness = 450 um");
    self->material = syrisc_catalogue_find(loader->materials, self->name, err);
    return self->material || syrisc_section_locate(section, key, err);
}

bool syrisc_sensor_efficiency(const struct syrisc_sensor *self, double energy, double obliquity,
                              double *efficiency, struct syrisc_error *err)
{
    *efficiency = 1;
    if (!self->material)
        return true;
    struct syrisc_index index;
    if (!syrisc_material_index(self->material, energy, &index, err) ||
        (self->absorption && !syrisc_material_photo_share(self->material, energy, efficiency, err)))
        return false;
    *efficiency *= -expm1(-syrisc_attenuation(index, energy) * self->thickness * obliquity);
    return true;
}
