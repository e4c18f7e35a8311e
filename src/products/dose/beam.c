#include "products/dose/beam.h"
#include "base/memory.h"

/* Nodes along each axis where the beam varies along one, and along both. */
enum { LINE_NODES = 1024, AREA_NODES = 160, HALVINGS = 48, REFINEMENTS = 8 };
/* The table ends where the power has fallen to this share. */
static const double DARK = 1e-5;

static double power_at(const struct syrisc_irradiation *self, int axis, double offset)
{
    double sum = 0;
    for (size_t i = 0; i < self->count; i++) {
        double value;
        syrisc_source_profile(&self->experiment->source, self->energies[i], axis, offset, 0, 1, &value);
        sum += self->powers[i] * value;
    }
    return sum;
}

static double profile_reach(const struct syrisc_irradiation *self, int axis)
{
    double least = DARK * power_at(self, axis, 0), reach = SYRISC_MAX_LENGTH;
    for (int i = 0; i < HALVINGS && power_at(self, axis, reach / 2) < least; i++)
        reach /= 2;
    double step = reach / 4;
    for (int i = 0; i < REFINEMENTS; i++, step /= 2)
        reach -= power_at(self, axis, reach - step) < least ? step : 0;
    return reach;
}

static double reach_along(const struct syrisc_irradiation *self, int axis)
{
    const struct syrisc_source *source = &self->experiment->source;
    double reach = source->map_count ? 0 : INFINITY;
    for (const struct syrisc_picture *map = source->maps; map && map < source->maps + source->map_count;
         map++)
        reach = fmax(reach, (double)(axis ? map->height : map->width) * map->pixel_size[axis] / 2);
    return source->has_profile[axis] ? fmin(reach, profile_reach(self, axis)) : reach;
}

/* Linear between the centres of its pixels, and 0 beyond its edges. */
static double map_at(const struct syrisc_picture *map, const double place[2])
{
    const size_t size[2] = {map->width, map->height};
    size_t low[2], high[2];
    double part[2];
    for (int axis = 0; axis < 2; axis++) {
        double at = place[axis] / map->pixel_size[axis] + (double)size[axis] / 2;
        if (at < 0 || at > (double)size[axis])
            return 0;
        at = fmin(fmax(at - 0.5, 0), (double)size[axis] - 1);
        low[axis] = (size_t)at;
        high[axis] = SYRISC_MIN(low[axis] + 1, size[axis] - 1);
        part[axis] = at - (double)low[axis];
    }
    const float *above = map->pixels + low[1] * size[0], *below = map->pixels + high[1] * size[0];
    return (1 - part[1]) * ((1 - part[0]) * above[low[0]] + part[0] * above[high[0]]) +
           part[1] * ((1 - part[0]) * below[low[0]] + part[0] * below[high[0]]);
}

/* Nodes lie in the middle of equal cells. */
static void add_band(const struct syrisc_irradiation *self, size_t band, double share, float *values)
{
    const struct syrisc_source *source = &self->experiment->source;
    const struct syrisc_beam_table *table = &self->beam;
    const struct syrisc_picture *map = syrisc_source_map(source, source->spectrum.energies[band]);
    double profiles[2][LINE_NODES], first[2], step[2];
    for (int axis = 0; axis < 2; axis++) {
        step[axis] = table->size[axis] > 1 ? 2 * table->reach[axis] / (double)table->size[axis] : 0;
        first[axis] = step[axis] * (double)(1 - table->size[axis]) / 2;
        syrisc_source_profile(source, source->spectrum.energies[band], axis, first[axis], step[axis],
                              (size_t)table->size[axis], profiles[axis]);
    }
    for (long y = 0; y < table->size[1]; y++)
        for (long x = 0; x < table->size[0]; x++) {
            const double place[2] = {first[0] + (double)x * step[0], first[1] + (double)y * step[1]};
            *values++ += (float)(share * profiles[0][x] * profiles[1][y] * (map ? map_at(map, place) : 1));
        }
}

bool syrisc_beam_tabulate(struct syrisc_irradiation *irradiation, struct syrisc_error *err)
{
    const struct syrisc_spectrum *spectrum = &irradiation->experiment->source.spectrum;
    struct syrisc_beam_table *table = &irradiation->beam;
    for (int axis = 0; axis < 2; axis++)
        table->reach[axis] = reach_along(irradiation, axis);
    for (int axis = 0; axis < 2; axis++)
        table->size[axis] = isinf(table->reach[axis])    ? 1
                            : isinf(table->reach[!axis]) ? LINE_NODES
                                                         : AREA_NODES;
    size_t area = (size_t)(table->size[0] * table->size[1]);
    if (!(table->values = syrisc_calloc(irradiation->count * area, sizeof *table->values, err)))
        return false;
    for (size_t band = 0; band < spectrum->count; band++) {
        size_t group = irradiation->shared[band];
        if (group != SIZE_MAX)
            add_band(irradiation, band,
                     syrisc_irradiation_power(irradiation, band) / irradiation->powers[group],
                     table->values + group * area);
    }
    return true;
}
