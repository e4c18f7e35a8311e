#include "materials/tabulated.h"
#include "base/limits.h"
#include "base/memory.h"
#include "materials/energies.h"

#define LARGEST_DECREMENT 10.0
#define LEAST_EDGE_JUMP 1.02

struct syrisc_tabulated *syrisc_tabulated_create(size_t count, const char *format, struct syrisc_error *err)
{
    struct syrisc_tabulated *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    self->format = format;
    self->density = NAN;
    if ((self->energies = syrisc_calloc(count, sizeof *self->energies, err)) &&
        (self->indices = syrisc_calloc(count, sizeof *self->indices, err)))
        return self;
    syrisc_tabulated_destroy(self);
    return NULL;
}

void syrisc_tabulated_destroy(struct syrisc_tabulated *self)
{
    if (!self)
        return;
    free(self->energies);
    free(self->indices);
    free(self);
}

static bool check_order(const struct syrisc_tabulated *self, double energy, struct syrisc_index index,
                        struct syrisc_error *err)
{
    size_t last = self->count - 1;
    double before = self->energies[last], direction = before - self->energies[0];
    if ((energy - before) * direction < 0)
        return syrisc_refuse(err, "%g keV is out of order after %g keV; sort the rows by energy", energy,
                             before);
    bool is_edge = (index.beta > self->indices[last].beta) == (direction >= 0) &&
                   (!last || self->energies[last - 1] != energy);
    if (energy == before && !is_edge)
        return syrisc_refuse(err, "%g keV is listed twice with different values", energy);
    return true;
}

bool syrisc_tabulated_add(struct syrisc_tabulated *self, double energy, struct syrisc_index index,
                          struct syrisc_error *err)
{
    if (!(energy >= SYRISC_MIN_ENERGY && energy <= SYRISC_MAX_ENERGY))
        return syrisc_refuse(
            err,
            "the energy of %g keV is outside %g to %g keV; name its unit in the header, as in "
            "\"# energy_eV delta beta\"",
            energy, SYRISC_MIN_ENERGY, SYRISC_MAX_ENERGY);
    if (index.beta < 0)
        return syrisc_refuse(err, "beta is negative (%g); the index is 1 - delta + i beta", index.beta);
    if (!(fabs(index.delta) < LARGEST_DECREMENT && index.beta < LARGEST_DECREMENT))
        return syrisc_refuse(err, "%g and %g are no delta and beta; the columns are energy, delta, beta",
                             index.delta, index.beta);
    if (self->count) {
        const struct syrisc_index *last = &self->indices[self->count - 1];
        if (energy == self->energies[self->count - 1] && index.delta == last->delta &&
            index.beta == last->beta)
            return true;
        if (!check_order(self, energy, index, err))
            return false;
    }
    self->energies[self->count] = energy;
    self->indices[self->count++] = index;
    return true;
}

bool syrisc_tabulated_finish(struct syrisc_tabulated *self, struct syrisc_error *err)
{
    if (!self->count)
        return syrisc_refuse(err, "the table has no usable rows");
    if (self->energies[0] <= self->energies[self->count - 1])
        return true;
    for (size_t low = 0, high = self->count - 1; low < high; low++, high--) {
        double energy = self->energies[low];
        struct syrisc_index index = self->indices[low];
        self->energies[low] = self->energies[high];
        self->indices[low] = self->indices[high];
        self->energies[high] = energy;
        self->indices[high] = index;
    }
    return true;
}

static double interpolate(const double ends[2], double low, double high, double energy)
{
    if (low > 0 && high > 0)
        return exp(log(low) + (log(high) - log(low)) * log(energy / ends[0]) / log(ends[1] / ends[0]));
    return low + (high - low) * (energy - ends[0]) / (ends[1] - ends[0]);
}

struct syrisc_index syrisc_tabulated_at(const struct syrisc_tabulated *self, double energy)
{
    size_t rank = syrisc_energies_rank(self->energies, self->count, energy);
    if (!rank)
        return self->indices[0];
    const double *ends = &self->energies[rank - 1];
    const struct syrisc_index *rows = &self->indices[rank - 1];
    if (rank == self->count || energy == ends[0])
        return rows[0];
    return (struct syrisc_index){interpolate(ends, rows[0].delta, rows[1].delta, energy),
                                 interpolate(ends, rows[0].beta, rows[1].beta, energy)};
}

/* Beta falls with energy except at an edge, which is put at the largest step of each rise. */
bool syrisc_tabulated_next_edge(const struct syrisc_tabulated *self, size_t *row, double *edge)
{
    const struct syrisc_index *rows = self->indices;
    for (; *row + 1 < self->count; ++*row) {
        size_t first = *row, largest = first;
        for (; *row + 1 < self->count && rows[*row + 1].beta > rows[*row].beta; ++*row)
            if (rows[*row + 1].beta - rows[*row].beta > rows[largest + 1].beta - rows[largest].beta)
                largest = *row;
        if (rows[*row].beta > LEAST_EDGE_JUMP * rows[first].beta) {
            *edge = (self->energies[largest] + self->energies[largest + 1]) / 2;
            return true;
        }
    }
    return false;
}
