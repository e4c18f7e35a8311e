/* The layer that stops the X-rays. */
#pragma once
#include "materials/material.h"

struct syrisc_sensor {
    char *name;
    double thickness;
    int absorption;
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
     .choices = syrisc_absorptions, .fallback = "total",                                                     \
     .help = "Whether every photon that the " key " attenuates is detected, or only the photo-absorbed."}
/* clang-format on */

bool syrisc_sensor_load(struct syrisc_sensor *self, const struct syrisc_section *section, const char *key,
                        const struct syrisc_loader *loader, struct syrisc_error *err);
/* The chance that it detects a photon. */
bool syrisc_sensor_efficiency(const struct syrisc_sensor *self, double energy, double obliquity,
                              double *efficiency, struct syrisc_error *err);
