/* What the kernels look up: computed once, in double, and rounded. */
#include "base/hash.h"
#include "base/memory.h"
#include "propagation/fused/family.h"
#include "propagation/transfer.h"

void syrisc_fused_twiddles(int radix, double shift, cl_float2 *column, size_t stride)
{
    for (int done = 1, prime; done < radix; done *= prime) {
        prime = radix / done % 5 == 0 ? 5 : radix / done % 3 == 0 ? 3 : 2;
        for (int k = 0; k < done; k++) {
            for (int j = 1; j < prime; j++, column += stride) {
                double angle = -2 * M_PI * j * (k + shift) / (done * prime);
                *column = (cl_float2){{(float)cos(angle), (float)sin(angle)}};
            }
        }
    }
}

struct syrisc_cached_table *syrisc_fused_find_twiddles(struct syrisc_fused *self,
                                                       const struct syrisc_fused_axis *axis,
                                                       struct syrisc_error *err)
{
    return syrisc_table_cache_find(self->cache,
                                   syrisc_hash(0, axis->shape.radices, sizeof axis->shape.radices), err);
}

/* An earlier plane whose step is as long, or else the plane itself. Equal steps, as between slices, lie close
 * together and differ by rounding. */
static size_t earlier_twin(const struct syrisc_beamline *beamline, size_t plane)
{
    enum { LOOK_BACK = 8 };
    double distance = beamline->planes[plane].distance;
    for (size_t back = 1; back <= SYRISC_MIN(plane, LOOK_BACK); back++)
        if (fabs(beamline->planes[plane - back].distance - distance) <= 1e-11 * fabs(distance))
            return plane - back;
    return plane;
}

static bool axes_are_alike(const struct syrisc_beamline *beamline)
{
    const struct syrisc_axis *axes = beamline->axes;
    return axes[0].extent == axes[1].extent && axes[0].pitch == axes[1].pitch &&
           axes[0].farthest == axes[1].farthest &&
           beamline->smoothing.width[0] == beamline->smoothing.width[1];
}

static size_t material_rows(const struct syrisc_beamline *beamline)
{
    size_t rows = 0;
    for (size_t plane = 0; plane < beamline->plane_count; plane++)
        rows += beamline->energy_count * beamline->planes[plane].material_count;
    return rows;
}

void syrisc_fused_tables_demand(const struct syrisc_beamline *beamline,
                                const struct syrisc_fused_shape shapes[2], struct syrisc_demand *demand)
{
    for (size_t plane = 0; plane < beamline->plane_count; plane++)
        if (beamline->planes[plane].distance != 0 && earlier_twin(beamline, plane) == plane)
            for (int axis = 0; axis < (axes_are_alike(beamline) ? 1 : 2); axis++)
                syrisc_fused_count_buffer(demand,
                                          beamline->energy_count * shapes[axis].length * sizeof(cl_float2));
    syrisc_fused_count_buffer(demand, material_rows(beamline) * sizeof(cl_float4));
    syrisc_fused_count_buffer(demand, beamline->energy_count * beamline->channels * sizeof(cl_float));
}

/* In the order in which the family's transform leaves the frequencies, and with the 1 / length. The entry's
 * first number counts the energies that it has. */
static bool extend_factors(struct syrisc_fused *self, int axis, double distance, size_t end,
                           struct syrisc_cached_table *cached, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    const struct syrisc_fused_shape *shape = &self->axes[axis].shape;
    size_t length = shape->length, first = (size_t)cached->numbers[0];
    double scale = 1.0 / shape->length;
    double complex *factor = syrisc_calloc(length, sizeof *factor, err);
    int *order = syrisc_calloc(length, sizeof *order, err);
    cl_float2 *table = syrisc_calloc((end - first) * length, sizeof *table, err);
    bool ok = factor && order && table;
    for (size_t i = 0; ok && i < length; i++)
        order[i] = self->family->frequency(shape, (int)i);
    for (size_t e = first; ok && e < end; e++) {
        ok = syrisc_transfer(beamline, axis, beamline->energies[e], distance, shape->length, factor, err);
        for (size_t i = 0; i < length; i++) {
            double complex value = factor[order[i]] * scale;
            table[(e - first) * length + i] = (cl_float2){{(float)creal(value), (float)cimag(value)}};
        }
    }
    ok = ok && syrisc_queue_write(self->queue, cached->buffer, first * length * sizeof *table, table,
                                  (end - first) * length * sizeof *table, err);
    cached->numbers[0] = (int)(ok ? end : first);
    free(factor);
    free(order);
    free(table);
    return ok;
}

/* A cache serves beamlines that agree in all else. */
static uint64_t factor_key(const struct syrisc_fused *self, int axis, double distance)
{
    const struct syrisc_beamline *beamline = self->beamline;
    const struct syrisc_axis *along = &beamline->axes[axis];
    const double numbers[] = {distance,
                              along->pitch,
                              along->farthest,
                              (double)along->extent,
                              self->axes[axis].shape.length,
                              beamline->smoothing.width[axis]};
    return syrisc_hash(self->energies_key, numbers, sizeof numbers);
}

bool syrisc_fused_make_step(struct syrisc_fused *self, size_t number, size_t energies,
                            struct syrisc_error *err)
{
    struct syrisc_fused_plane *plane = &self->planes[number];
    double distance = self->beamline->planes[number].distance;
    size_t twin = earlier_twin(self->beamline, number);
    for (int axis = 0; axis < 2 && distance != 0 && plane->factor_count < energies; axis++) {
        if (twin != number) {
            plane->factors[axis] = self->planes[twin].factors[axis];
            continue;
        }
        size_t bytes = self->beamline->energy_count * self->axes[axis].shape.length * sizeof(cl_float2);
        struct syrisc_cached_table *cached =
            syrisc_table_cache_find(self->cache, factor_key(self, axis, distance), err);
        if (!cached ||
            (!cached->buffer &&
             !syrisc_table_cache_fill(self->cache, cached, self->queue, NULL, bytes, err)) ||
            ((size_t)cached->numbers[0] < energies &&
             !extend_factors(self, axis, distance, energies, cached, err)))
            return false;
        plane->factors[axis] = cached->buffer;
    }
    plane->factor_count = SYRISC_MAX(plane->factor_count, energies);
    return true;
}

/* A `material` of kernels/fused/transmission.cl. */
static cl_float4 material_row(struct syrisc_index index, double energy)
{
    double turns = -index.delta / syrisc_wavelength(energy);
    double gain = -syrisc_attenuation(index, energy) / 2 * M_LOG2E;
    return (cl_float4){{(float)turns, (float)(turns - (float)turns), (float)gain, 0}};
}

static bool make_materials(struct syrisc_fused *self, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    size_t rows = material_rows(beamline), row = 0;
    if (!rows)
        return true;
    cl_float4 *table = syrisc_calloc(rows, sizeof *table, err);
    if (!table)
        return false;
    for (size_t plane = 0; plane < beamline->plane_count; plane++) {
        const struct syrisc_plane *crossing = &beamline->planes[plane];
        self->planes[plane].first_material = row;
        for (size_t i = 0; i < beamline->energy_count * crossing->material_count; i++)
            table[row++] =
                material_row(crossing->indices[i], beamline->energies[i / crossing->material_count]);
    }
    self->materials = syrisc_table_cache_upload(self->cache, self->queue, table, rows * sizeof *table, err);
    free(table);
    return self->materials;
}

static bool make_weights(struct syrisc_fused *self, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    size_t count = beamline->energy_count * beamline->channels;
    if (beamline->wants_field)
        return true;
    cl_float *table = syrisc_calloc(count, sizeof *table, err);
    for (size_t i = 0; table && i < count; i++)
        table[i] = (cl_float)beamline->weights[i];
    if (table)
        self->weights =
            syrisc_table_cache_upload(self->cache, self->queue, table, count * sizeof *table, err);
    free(table);
    return self->weights;
}

bool syrisc_fused_make_tables(struct syrisc_fused *self, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    self->energies_key =
        syrisc_hash(1, beamline->energies, beamline->energy_count * sizeof *beamline->energies);
    for (size_t plane = 0; plane < beamline->plane_count; plane++)
        if (!syrisc_fused_make_step(self, plane, 1, err))
            return false;
    return make_materials(self, err) && make_weights(self, err);
}
