#include "propagation/general/steps.h"

#include "base/memory.h"
#include "propagation/transfer.h"

enum { MOST_RESIDENT_BYTES = 256 << 20 };

/* What a row of the factor table holds. A distance of 0 marks an empty one. */
struct row {
    size_t energy;
    double distance;
};

struct syrisc_steps {
    struct syrisc_grid *grid;
    const struct syrisc_beamline *beamline;
    /* The table has a row for each energy of each run of equal steps. Where that is too many, `runs` is NULL
     * and it has the rows of one batch. */
    size_t *runs; /* of each plane */
    struct row *rows;
    struct syrisc_buffer *table;
    double complex *natural, *shuffled; /* for making a row */
};

struct syrisc_grid_shape syrisc_steps_shape(const struct syrisc_beamline *beamline,
                                            const struct syrisc_device_info *info)
{
    bool transforms = false;
    for (size_t plane = 0; plane < beamline->plane_count && !transforms; plane++)
        transforms = syrisc_plane_steps(beamline, plane);
    struct syrisc_grid_shape shape =
        syrisc_grid_shape((long[]){beamline->axes[0].extent, beamline->axes[1].extent}, beamline->periodic,
                          transforms, beamline->precision, info);
    for (int axis = 0; transforms && beamline->blends && axis < 2; axis++)
        shape.lines[axis] =
            syrisc_line_shape(syrisc_least_length(beamline, axis), false, beamline->precision, info);
    return shape;
}

/* Slices lie equally far apart only to rounding. */
static bool is_same_distance(double a, double b)
{
    return fabs(a - b) <= 1e-12 * fabs(a);
}

static size_t count_runs(const struct syrisc_beamline *beamline, size_t *runs)
{
    size_t count = 0;
    double distance = 0;
    for (size_t plane = 0; plane < beamline->plane_count; plane++) {
        if (!syrisc_plane_steps(beamline, plane))
            continue;
        if (!is_same_distance(beamline->planes[plane].distance, distance)) {
            distance = beamline->planes[plane].distance;
            count++;
        }
        if (runs)
            runs[plane] = count - 1;
    }
    return count;
}

static size_t row_bytes(const struct syrisc_grid_shape *shape)
{
    return syrisc_grid_table_count(shape) * 2 * syrisc_real_size(shape->precision);
}

/* 0 where they do not all fit. */
static size_t resident_rows(const struct syrisc_beamline *beamline, const struct syrisc_grid_shape *shape,
                            const struct syrisc_device_info *info)
{
    size_t rows = count_runs(beamline, NULL) * beamline->energy_count;
    size_t room = SYRISC_MIN(SYRISC_MIN(info->memory / 8, info->max_allocation), MOST_RESIDENT_BYTES);
    return row_bytes(shape) && rows <= room / row_bytes(shape) ? rows : 0;
}

struct syrisc_demand syrisc_steps_demand(const struct syrisc_beamline *beamline,
                                         const struct syrisc_device_info *info)
{
    struct syrisc_grid_shape shape = syrisc_steps_shape(beamline, info);
    size_t image = syrisc_grid_image_bytes(&shape), spectrum = syrisc_grid_spectrum_bytes(&shape);
    struct syrisc_demand demand = {.per_energy = image + spectrum, .largest = SYRISC_MAX(image, spectrum)};
    if (shape.transforms) {
        size_t resident = resident_rows(beamline, &shape, info) * row_bytes(&shape);
        demand.fixed = syrisc_grid_table_bytes(&shape) + resident;
        demand.per_energy += resident ? 0 : row_bytes(&shape);
    }
    return demand;
}

struct syrisc_steps *syrisc_steps_create(struct syrisc_grid *grid, const struct syrisc_beamline *beamline,
                                         size_t batch, struct syrisc_error *err)
{
    struct syrisc_steps *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_steps){.grid = grid, .beamline = beamline};
    size_t resident = resident_rows(beamline, &grid->shape, syrisc_queue_info(grid->queue));
    size_t rows = resident ? resident : batch, count = syrisc_grid_table_count(&grid->shape);
    if ((resident && !(self->runs = syrisc_calloc(beamline->plane_count, sizeof *self->runs, err))) ||
        !(self->rows = syrisc_calloc(rows, sizeof *self->rows, err)) ||
        !(self->natural = syrisc_calloc(count, sizeof *self->natural, err)) ||
        !(self->shuffled = syrisc_calloc(count, sizeof *self->shuffled, err)) ||
        !(self->table = syrisc_buffer_acquire(grid->queue, rows * row_bytes(&grid->shape), err))) {
        syrisc_steps_destroy(self);
        return NULL;
    }
    count_runs(beamline, self->runs);
    return self;
}

void syrisc_steps_destroy(struct syrisc_steps *self)
{
    if (!self)
        return;
    syrisc_buffer_release(self->table);
    free(self->runs);
    free(self->rows);
    free(self->natural);
    free(self->shuffled);
    free(self);
}

static bool fill_row(struct syrisc_steps *self, size_t index, struct row wanted, struct syrisc_error *err)
{
    struct row *row = &self->rows[index];
    if (row->energy == wanted.energy && is_same_distance(wanted.distance, row->distance))
        return true;
    const struct syrisc_grid *grid = self->grid;
    double complex *next = self->shuffled;
    for (int axis = 0; axis < 2; axis++) {
        long bins = grid->shape.lines[axis].bins;
        if (!syrisc_transfer(self->beamline, axis, self->beamline->energies[wanted.energy], wanted.distance,
                             bins, self->natural, err))
            return false;
        for (long i = 0; i < bins; i++)
            *next++ = self->natural[syrisc_lines_bin(grid->lines[axis], i)] / (double)bins;
    }
    size_t reals = 2 * syrisc_grid_table_count(&grid->shape);
    if (!syrisc_queue_write_reals(grid->queue, self->table, index * reals, (const double *)self->shuffled,
                                  reals, grid->shape.precision, err))
        return false;
    *row = wanted;
    return true;
}

static bool apply_separable(const struct syrisc_steps *self, size_t first_row, size_t layers,
                            struct syrisc_error *err)
{
    const struct syrisc_grid *grid = self->grid;
    long width = grid->shape.lines[1].length, height = grid->shape.lines[0].bins;
    return syrisc_kernel_launch(
        syrisc_general_kernel(grid->queue, grid->shape.precision, "apply_factors", err),
        (struct syrisc_range){.global = {width, height, layers}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(grid->spectrum), SYRISC_INT2(width, height),
                         SYRISC_BUFFER(self->table), SYRISC_INT(first_row)),
        err);
}

/* What the factors of the two axes leave out. */
static bool apply_remainder(const struct syrisc_steps *self, size_t layer, double energy, double distance,
                            struct syrisc_error *err)
{
    const struct syrisc_grid *grid = self->grid;
    const struct syrisc_beamline *beamline = self->beamline;
    long width = grid->shape.lines[1].length, height = grid->shape.lines[0].bins;
    double wavelength = syrisc_wavelength(energy), sines[2];
    cl_float2 edges, walks, reaches;
    for (int axis = 0; axis < 2; axis++) {
        double pitch = beamline->axes[axis].pitch;
        bool butterworth = beamline->smoothing.mollifier == SYRISC_BUTTERWORTH;
        sines[axis] = wavelength / pitch;
        edges.s[axis] = butterworth ? (float)(2 / syrisc_cutoff(beamline, axis, energy, distance)) : 0;
        walks.s[axis] = (float)(sines[axis] * fabs(distance) / pitch);
        reaches.s[axis] = (float)(syrisc_reach(beamline, axis, energy, distance) + SYRISC_GUARD_WHOLE);
    }
    double waves = beamline->free_space == SYRISC_ANGULAR_SPECTRUM ? distance / wavelength : 0;
    struct syrisc_program program = {.file = "general/remainder.cl", .precision = beamline->precision};
    return syrisc_kernel_launch(
        syrisc_kernel_get(grid->queue, &program, "apply_remainder", err),
        (struct syrisc_range){.global = {width, height}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(grid->spectrum), SYRISC_INT2(width, height), SYRISC_INT(layer),
                         SYRISC_BUFFER(grid->frequencies), SYRISC_COORD(sines[0]), SYRISC_COORD(sines[1]),
                         SYRISC_COORD(waves), SYRISC_VALUE(edges), SYRISC_INT(!beamline->periodic),
                         SYRISC_VALUE(walks), SYRISC_VALUE(reaches),
                         SYRISC_INT(SYRISC_GUARD - SYRISC_GUARD_WHOLE)),
        err);
}

bool syrisc_steps_carry(struct syrisc_steps *self, size_t plane, struct syrisc_batch batch, bool crops,
                        struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    double distance = beamline->planes[plane].distance;
    size_t first_row = self->runs ? self->runs[plane] * beamline->energy_count + batch.first : 0;
    if (!syrisc_grid_forward(self->grid, batch.count, err))
        return false;
    for (size_t i = 0; i < batch.count; i++)
        if (!fill_row(self, first_row + i, (struct row){batch.first + i, distance}, err))
            return false;
    if (!apply_separable(self, first_row, batch.count, err))
        return false;
    for (size_t i = 0; i < batch.count && !syrisc_beamline_is_separable(beamline); i++)
        if (!apply_remainder(self, i, beamline->energies[batch.first + i], distance, err))
            return false;
    const struct syrisc_axis *y = &beamline->axes[1];
    return syrisc_grid_backward(self->grid, batch.count, crops ? y->keep_first : 0,
                                crops ? y->keep_count : y->extent, err);
}
