#include "sources/ring.h"

#define LEAST_WIGGLER_DEFLECTION 3.0

struct wiggler {
    struct syrisc_magnet magnet;
    long periods;
    double period;
};

static const struct syrisc_key keys[] = {
    SYRISC_RING_KEYS,
    {SYRISC_KEY(struct syrisc_magnet, field, SYRISC_SCALAR), SYRISC_FIELD_RANGE,
     .help = "The peak magnetic field."},
    {SYRISC_KEY(struct wiggler, periods, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = 1e4,
     .help = "The number of periods, each of two poles."},
    {SYRISC_KEY(struct wiggler, period, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "a fan that is uniform along x",
     .help = "The length of one period, which sets the width of the fan."},
    {0},
};

/* A weak one has distinct harmonics. */
static const struct syrisc_source_type *delegate(const void *wiggler)
{
    const struct wiggler *self = wiggler;
    bool is_weak = syrisc_deflection(self->magnet.field, self->period) < LEAST_WIGGLER_DEFLECTION;
    return is_weak && self->periods >= SYRISC_FEWEST_UNDULATOR_PERIODS ? &syrisc_undulator_source : NULL;
}

static bool emit(void *wiggler, const struct syrisc_source_request *request, struct syrisc_emission *emission,
                 struct syrisc_error *err)
{
    struct wiggler *self = wiggler;
    self->magnet.poles = 2 * (double)self->periods;
    self->magnet.deflection =
        isnan(self->period) ? INFINITY : syrisc_deflection(self->magnet.field, self->period);
    return syrisc_magnet_emit(&self->magnet, request->source, emission, err);
}

const struct syrisc_source_type syrisc_wiggler_source = {
    .name = "wiggler",
    .help = "The incoherent sum of two bending magnets for each period.",
    .keys = keys,
    .size = sizeof(struct wiggler),
    .needs_distance = true,
    .emit = emit,
    .delegate = delegate,
    .density = syrisc_magnet_density,
    .reach = syrisc_magnet_reach,
    .profile = syrisc_magnet_profile,
};
