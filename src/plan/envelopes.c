/* Gathers the harmonics into envelopes by their shears, and into rows by their filters along the bars. */
#include "base/memory.h"
#include "plan/gratings.h"

#include <string.h>

/* The parts of the tolerance that shared envelopes may use: in all, and at first for each harmonic. */
static const double SHARED = 0.15, EACH = 0.1;

int syrisc_by_amplitude(const void *a, const void *b)
{
    const struct syrisc_harmonic *x = a, *y = b;
    return x->amplitude != y->amplitude ? (x->amplitude < y->amplitude ? 1 : -1)
           : memcmp(x->changes, y->changes, sizeof x->changes) != 0
               ? memcmp(x->changes, y->changes, sizeof x->changes)
               : memcmp(x->orders, y->orders, sizeof x->orders);
}

/* A harmonic takes the nearest envelope where its amplitude times the difference in shear stays below `most`.
 * Returns the root of the sum of their squares, which is infinite where there would be too many envelopes. */
static double assign_envelopes(struct syrisc_gratings *self, double most)
{
    double shears[SYRISC_MOST_ENVELOPES][2], square = 0;
    self->envelope_count = 0;
    for (struct syrisc_harmonic *own = self->harmonics; own < self->harmonics + self->harmonic_count; own++) {
        double nearest = INFINITY, shear[2];
        syrisc_harmonic_shear(self, own->orders, self->path, shear);
        for (size_t i = 0; i < self->envelope_count; i++) {
            double x = shear[0] - shears[i][0], y = shear[1] - shears[i][1];
            own->envelope = x * x + y * y < nearest ? i : own->envelope;
            nearest = SYRISC_MIN(nearest, x * x + y * y);
        }
        if (nearest == 0 || sqrt(nearest) * own->amplitude <= most) {
            square += nearest > 0 ? nearest * own->amplitude * own->amplitude : 0;
            continue;
        }
        if (self->envelope_count == SYRISC_MOST_ENVELOPES)
            return INFINITY;
        own->envelope = self->envelope_count++;
        memcpy(shears[own->envelope], shear, sizeof shear);
        memcpy(self->envelopes[own->envelope].orders, own->orders, sizeof own->orders);
    }
    return sqrt(square);
}

/* The sample is taken to turn the most telling harmonic by about a radian. */
bool syrisc_gratings_share_envelopes(struct syrisc_gratings *self, double tolerance)
{
    double unit = 0, most = 0, error = 0;
    for (size_t i = 1; i < self->harmonic_count; i++) {
        double shear[2];
        syrisc_harmonic_shear(self, self->harmonics[i].orders, self->path, shear);
        if (hypot(shear[0], shear[1]) * self->harmonics[i].amplitude <= most)
            continue;
        most = (unit = hypot(shear[0], shear[1])) * self->harmonics[i].amplitude;
        memcpy(self->shear, shear, sizeof shear);
    }
    for (int halvings = 0; !halvings || (error > SHARED * tolerance * unit && isfinite(error)); halvings++)
        error = assign_envelopes(self, ldexp(EACH * tolerance * unit, -halvings));
    for (const struct syrisc_harmonic *own = self->harmonics; own < self->harmonics + self->harmonic_count;
         own++)
        if (own->refracts || own == self->harmonics)
            self->strong_count = SYRISC_MAX(self->strong_count, own->envelope + 1);
    return isfinite(error);
}

static int by_row(const void *a, const void *b)
{
    const struct syrisc_harmonic *x = a, *y = b;
    return x->row != y->row ? (x->row < y->row ? -1 : 1) : syrisc_by_amplitude(a, b);
}

/* The mean has a row to itself, which a halo may cut into bands. */
static bool are_alike_along(const struct syrisc_gratings *self, const struct syrisc_harmonic *a,
                            const struct syrisc_harmonic *b)
{
    int along = !self->axis;
    double levers[2][2];
    if (a->envelope != b->envelope || a->changes[along] || b->changes[along] || a->copies != b->copies ||
        fabs(a->carrier[along] - b->carrier[along]) * self->pixel[along] > 1e-10)
        return false;
    syrisc_harmonic_shear(self, a->orders, INFINITY, levers[0]);
    syrisc_harmonic_shear(self, b->orders, INFINITY, levers[1]);
    return fabs(levers[0][along] - levers[1][along]) < 1e-6;
}

void syrisc_gratings_number_rows(struct syrisc_gratings *self)
{
    struct syrisc_harmonic *end = self->harmonics + self->harmonic_count;
    for (struct syrisc_harmonic *own = self->harmonics; own < end; own++)
        own->row = SIZE_MAX;
    for (size_t envelope = 0; envelope < self->envelope_count; envelope++)
        for (struct syrisc_harmonic *lead = self->harmonics; lead < end; lead++) {
            if (lead->envelope != envelope || lead->row != SIZE_MAX)
                continue;
            for (struct syrisc_harmonic *own = lead; own < end; own++)
                if (own == lead || are_alike_along(self, lead, own))
                    own->row = self->row_count;
            self->row_count++;
        }
    qsort(self->harmonics, self->harmonic_count, sizeof *self->harmonics, by_row);
}
