#include "detectors/sensor.h"

enum { BY_ENERGY, TOTAL, PHOTO };
enum { ESCAPE_DIRECTIONS = 32 };

const char *const syrisc_absorptions[] = {[BY_ENERGY] = "energy", [TOTAL] = "total", [PHOTO] = "photo", NULL};

bool syrisc_sensor_load(struct syrisc_sensor *self, const struct syrisc_section *section, const char *key,
                        const struct syrisc_loader *loader, struct syrisc_error *err)
{
    if (self->escape && (!self->name || self->absorption != BY_ENERGY))
        return syrisc_section_refuse(section, "escape", err, "this needs a %s, with absorption = energy",
                                     key);
    if (!self->name)
        return isnan(self->thickness) || syrisc_section_refuse(section, "thickness", err,
                                                               "name the material too, such as %s = si", key);
    if (isnan(self->thickness))
        return syrisc_section_refuse(section, key, err, "give its thickness too, such as thickness = 450 um");
    self->material = syrisc_catalogue_find(loader->materials, self->name, err);
    return self->material || syrisc_section_locate(section, key, err);
}

/* Of fluorescence that is emitted evenly in all directions. `incoming` and `outgoing` are the sensor's
 * thickness in attenuation lengths, for the photon on its path and for the fluorescence at right angles. */
static double escaping_share(double incoming, double outgoing)
{
    double sum = 0;
    for (int i = 0; i < ESCAPE_DIRECTIONS; i++) {
        double root = (i + 0.5) / ESCAPE_DIRECTIONS,
               slanted = outgoing / (root * root); /* root of the cosine */
        double front = syrisc_mean_decay(incoming + slanted),
               back = exp(-fmin(incoming, slanted)) * syrisc_mean_decay(fabs(incoming - slanted));
        sum += root * (front + back);
    }
    return sum / ESCAPE_DIRECTIONS / syrisc_mean_decay(incoming);
}

static double stopping(const struct syrisc_interactions *interactions)
{
    double sum = interactions->photo;
    for (int band = 0; band < SYRISC_RECOIL_BANDS; band++)
        sum += interactions->compton[band];
    return sum;
}

bool syrisc_sensor_stopping(const struct syrisc_sensor *self, double energy, double *chance,
                            struct syrisc_error *err)
{
    struct syrisc_index index;
    if (!syrisc_material_index(self->material, energy, &index, err))
        return false;
    struct syrisc_interactions interactions = syrisc_material_interactions(self->material, energy);
    *chance = self->absorption == BY_ENERGY ? stopping(&interactions) : syrisc_attenuation(index, energy);
    return true;
}

static void add_deposit(struct syrisc_deposits *deposits, struct syrisc_deposit deposit)
{
    if (deposit.chance > 0)
        deposits->items[deposits->count++] = deposit;
}

/* A photon goes on after Rayleigh scattering, which turns it only a little, and is lost after Compton
 * scattering. */
static void deposit_by_energy(const struct syrisc_sensor *self, double energy, double path,
                              struct syrisc_deposits *deposits)
{
    struct syrisc_interactions interactions = syrisc_material_interactions(self->material, energy);
    double depth = stopping(&interactions) * path, reach = path * syrisc_mean_decay(depth);
    const double *recoils = interactions.recoils;
    deposits->items[0].chance = reach * interactions.photo;
    for (int band = 0; band < SYRISC_RECOIL_BANDS; band++)
        add_deposit(deposits, (struct syrisc_deposit){reach * interactions.compton[band],
                                                      (recoils[band] + recoils[band + 1]) / 2,
                                                      recoils[band + 1] - recoils[band], 0});
    if (!self->escape)
        return;
    struct syrisc_fluorescence lines[SYRISC_FLUORESCENCE_LINES];
    double lowest, highest;
    syrisc_material_range(self->material, &lowest, &highest);
    for (size_t left = syrisc_material_fluorescence(self->material, energy, lines); left-- > 0;) {
        struct syrisc_interactions own =
            syrisc_material_interactions(self->material, fmax(lines[left].energy, lowest));
        double chance = reach * lines[left].chance,
               escaping = escaping_share(depth, stopping(&own) * self->thickness);
        deposits->items[0].chance -= chance;
        add_deposit(deposits, (struct syrisc_deposit){chance * escaping, energy - lines[left].energy, 0, 0});
        add_deposit(deposits,
                    (struct syrisc_deposit){chance * (1 - escaping), energy, 0, lines[left].energy});
    }
}

bool syrisc_sensor_deposits(const struct syrisc_sensor *self, double energy, double obliquity,
                            struct syrisc_deposits *deposits, struct syrisc_error *err)
{
    double *whole = &deposits->items[0].chance, path = self->thickness * obliquity;
    deposits->count = 1;
    deposits->items[0] = (struct syrisc_deposit){1, energy, 0, 0};
    if (!self->material)
        return true;
    struct syrisc_index index;
    if (!syrisc_material_index(self->material, energy, &index, err) ||
        (self->absorption == PHOTO && !syrisc_material_photo_share(self->material, energy, whole, err)))
        return false;
    if (self->absorption == BY_ENERGY)
        deposit_by_energy(self, energy, path, deposits);
    else
        *whole *= -expm1(-syrisc_attenuation(index, energy) * path);
    return true;
}

bool syrisc_sensor_integrate(const struct syrisc_sensor *self, double energy, double obliquity,
                             struct syrisc_response *response, struct syrisc_error *err)
{
    struct syrisc_deposits deposits;
    if (!syrisc_sensor_deposits(self, energy, obliquity, &deposits, err))
        return false;
    *response = (struct syrisc_response){0};
    for (const struct syrisc_deposit *one = deposits.items; one < deposits.items + deposits.count; one++) {
        response->detected += one->chance;
        response->moments[0] += one->chance * one->energy;
        response->moments[1] += one->chance * (one->energy * one->energy + one->width * one->width / 12);
    }
    return true;
}
