/* The layer that stops the X-rays. */
#pragma once
#include "detectors/detector.h"
#include "materials/interactions.h"

struct syrisc_sensor {
    char *name;
    double thickness;
    int absorption, escape;
    const struct syrisc_material *material; /* NULL for one that stops every photon */
};

extern const char *const syrisc_absorptions[];

/* The rows for a type whose struct has a member `sensor`. `key` names the material. */
/* clang-format off */
#define SYRISC_SENSOR_KEYS(type, key, without)                                                               \
    {.name = (key), .form = SYRISC_WORDS, .offset = offsetof(type, sensor.name), .absent = (without),        \
     .help = "The material that stops the X-rays."},                                                         \
    {.name = "thickness", .form = SYRISC_SCALAR, .offset = offsetof(type, sensor.thickness),                 \
     .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE, .absent = (without),                               \
     .help = "Thickness of the " key "."},                                                                   \
    {.name = "absorption", .form = SYRISC_CHOICE, .offset = offsetof(type, sensor.absorption),               \
     .choices = syrisc_absorptions, .fallback = "energy",                                                    \
     .help = "What a scattered photon leaves in the " key ": its recoil electron's energy, all, or nothing."}, \
    {.name = "escape", .form = SYRISC_SWITCH, .offset = offsetof(type, sensor.escape), .fallback = "off",    \
     .help = "Whether the " key "'s own fluorescence can leave through its faces."}
/* clang-format on */

bool syrisc_sensor_load(struct syrisc_sensor *self, const struct syrisc_section *section, const char *key,
                        const struct syrisc_loader *loader, struct syrisc_error *err);

/* The chance per metre that a photon is stopped. The sensor must have a material. */
bool syrisc_sensor_stopping(const struct syrisc_sensor *self, double energy, double *chance,
                            struct syrisc_error *err);

/* The ways in which an incident photon can leave energy: each evenly within `width` about `energy`. */
struct syrisc_deposits {
    size_t count;
    struct syrisc_deposit {
        double chance, energy, width;
        double fluorescence; /* the part of the energy that a line carries elsewhere within the sensor */
    } items[1 + SYRISC_RECOIL_BANDS + 2 * SYRISC_FLUORESCENCE_LINES];
};
bool syrisc_sensor_deposits(const struct syrisc_sensor *self, double energy, double obliquity,
                            struct syrisc_deposits *deposits, struct syrisc_error *err);
/* The chance of a deposit, and the first two moments of its energy. */
bool syrisc_sensor_integrate(const struct syrisc_sensor *self, double energy, double obliquity,
                             struct syrisc_response *response, struct syrisc_error *err);
