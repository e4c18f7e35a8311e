#include "base/memory.h"
#include "sources/type.h"

enum { PEAK_SIGMAS = 5, KNOTS_PER_SIGMA = 4 };

bool syrisc_packets_add(struct syrisc_packets *self, struct syrisc_packet packet, struct syrisc_error *err)
{
    if (!syrisc_reserve(&self->items, &self->capacity, self->count + 1, sizeof packet, err))
        return false;
    self->items[self->count++] = packet;
    return true;
}

bool syrisc_knots_add(struct syrisc_knots *self, double energy, struct syrisc_error *err)
{
    if (!syrisc_reserve(&self->energies, &self->capacity, self->count + 1, sizeof energy, err))
        return false;
    self->energies[self->count++] = energy;
    return true;
}

bool syrisc_knots_fill(struct syrisc_knots *self, double lowest, double highest, double step,
                       struct syrisc_error *err)
{
    size_t steps = (size_t)fmax(1, ceil(log(highest / lowest) / log1p(step) - 1e-9));
    for (size_t i = 0; i < steps; i++)
        if (!syrisc_knots_add(self, lowest * pow(highest / lowest, (double)i / (double)steps), err))
            return false;
    return syrisc_knots_add(self, highest, err);
}

bool syrisc_knots_peak(struct syrisc_knots *self, double centre, double sigma, struct syrisc_error *err)
{
    for (int i = -PEAK_SIGMAS * KNOTS_PER_SIGMA; i <= PEAK_SIGMAS * KNOTS_PER_SIGMA; i++) {
        double energy = centre + i * sigma / KNOTS_PER_SIGMA;
        if (!syrisc_knots_add(self, fmin(fmax(energy, SYRISC_MIN_ENERGY), SYRISC_MAX_ENERGY), err))
            return false;
    }
    return true;
}
