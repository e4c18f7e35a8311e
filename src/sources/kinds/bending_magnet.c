#include "sources/ring.h"

static const struct syrisc_key keys[] = {
    SYRISC_RING_KEYS,
    {SYRISC_KEY(struct syrisc_magnet, field, SYRISC_SCALAR), SYRISC_FIELD_RANGE,
     .help = "The magnetic field."},
    {0},
};

static bool emit(void *magnet, const struct syrisc_source_request *request, struct syrisc_emission *emission,
                 struct syrisc_error *err)
{
    struct syrisc_magnet *self = magnet;
    self->poles = 1;
    self->deflection = INFINITY;
    return syrisc_magnet_emit(self, request->source, emission, err);
}

const struct syrisc_source_type syrisc_bending_magnet_source = {
    .name = "bending_magnet",
    .help = "A white beam in true photons, uniform along x and with the vertical profile of each energy.",
    .keys = keys,
    .size = sizeof(struct syrisc_magnet),
    .needs_distance = true,
    .emit = emit,
    .density = syrisc_magnet_density,
    .reach = syrisc_magnet_reach,
    .profile = syrisc_magnet_profile,
};
