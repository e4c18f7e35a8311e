/* Each map is a random function of x plus one of y. The wave is then a product of two lines, which the host
 * carries through the planes at little cost, however large the grid is. */
#include "propagation/check.h"

#include "base/hash.h"
#include "base/memory.h"
#include "compute/verdict.h"
#include "propagation/host_fft.h"
#include "propagation/transfer.h"

#include <stdio.h>

enum { ENERGIES = 2, MOST_MATERIALS = 5, CHANNELS = 2 };

struct problem {
    const struct syrisc_propagator_type *type;
    struct syrisc_beamline beamline;
};

struct trial {
    const struct syrisc_beamline *beamline;
    struct syrisc_queue *queue;
    struct syrisc_buffer *maps, *target, *profiles[2];
    double complex *lines[2], *factor; /* each line is [energy][stride] */
    long lengths[2];
    size_t stride; /* a zoom's window may be longer than its maps */
    double *row, *columns;
};

/* Multiples of 1/256, whose sums single precision holds exactly. */
static double pattern(size_t which, long position)
{
    return (double)(syrisc_hash(which, &position, sizeof position) % 256) / 256;
}

/* The exact propagator does not separate, so its maps vary along x only. */
static double thickness(const struct trial *self, size_t plane, size_t material, int axis, long position)
{
    bool is_even = axis && self->beamline->free_space == SYRISC_ANGULAR_SPECTRUM;
    return is_even ? 0 : 0x1p-20 * pattern((plane * MOST_MATERIALS + material) * 2 + axis, position);
}

static double profile(const struct trial *self, int axis, size_t energy, long position)
{
    return self->beamline->has_profile[axis] ? 1 + pattern(~(2 * energy + axis), position) : 1;
}

static bool step_line(struct trial *self, int axis, double energy, double distance, double complex *line,
                      struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    long length = self->lengths[axis];
    double wavelength = syrisc_wavelength(energy);
    if (!syrisc_transfer(beamline, axis, energy, distance, length, self->factor, err) ||
        !syrisc_host_fft(line, length, err))
        return false;
    for (long i = 0; i < length; i++) {
        double sine =
            wavelength * (double)SYRISC_MIN(i, length - i) / ((double)length * beamline->axes[axis].pitch);
        if (beamline->free_space == SYRISC_ANGULAR_SPECTRUM)
            self->factor[i] = syrisc_turn(-distance / wavelength * sine * sine / (1 + sqrt(1 - sine * sine)));
        line[i] = conj(line[i] * self->factor[i]);
    }
    bool ok = syrisc_host_fft(line, length, err);
    for (long i = 0; i < length; i++)
        line[i] = i < beamline->axes[axis].extent ? conj(line[i]) / (double)length : 0;
    return ok;
}

/* The Fresnel integral as a sum, which fades beyond the maps' highest frequency. */
static void zoom_line(struct trial *self, const struct syrisc_axis *axis, double lambda_z,
                      double complex *line)
{
    for (long to = 0; to < axis->keep_count; to++) {
        self->factor[to] = 0;
        for (long from = 0; from < axis->extent; from++) {
            double offset = axis->zoom_first + (double)to * axis->zoom_pitch - (double)from * axis->pitch;
            double fade = cos(2 * M_PI * fmin(fmax(fabs(offset) * axis->pitch / lambda_z - 0.5, 0), 0.25));
            self->factor[to] +=
                line[from] * fade * fade * syrisc_turn(offset * offset / (2 * lambda_z) - 0.125);
        }
    }
    for (long to = 0; to < axis->keep_count; to++)
        line[axis->keep_first + to] = self->factor[to] * axis->pitch / sqrt(lambda_z);
}

static bool carry_line(struct trial *self, int axis, size_t e, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    double complex *line = self->lines[axis] + e * self->stride;
    double wavelength = syrisc_wavelength(beamline->energies[e]);
    for (size_t p = 0; p < beamline->plane_count; p++) {
        const struct syrisc_plane *plane = &beamline->planes[p];
        for (long i = 0; i < beamline->axes[axis].extent; i++) {
            double complex path = 0;
            for (size_t m = 0; m < plane->material_count; m++) {
                struct syrisc_index index = plane->indices[e * plane->material_count + m];
                path += (index.beta + index.delta * I) * thickness(self, p, m, axis, i);
            }
            line[i] = (p ? line[i] : 1) * cexp(-2 * M_PI / wavelength * path);
        }
        if (beamline->free_space == SYRISC_ZOOM && p + 1 == beamline->plane_count)
            zoom_line(self, &beamline->axes[axis], wavelength * plane->distance, line);
        else if (!step_line(self, axis, beamline->energies[e], plane->distance, line, err))
            return false;
    }
    return true;
}

static bool write_row(struct trial *self, struct syrisc_buffer *buffer, size_t row, long width,
                      struct syrisc_error *err)
{
    return syrisc_queue_write_reals(self->queue, buffer, row * width, self->row, width,
                                    self->beamline->precision, err);
}

static bool write_maps(struct trial *self, size_t plane, struct syrisc_error *err)
{
    long width = self->beamline->axes[0].extent, height = self->beamline->axes[1].extent;
    for (size_t m = 0; m < self->beamline->planes[plane].material_count; m++) {
        for (long x = 0; x < width; x++)
            self->columns[x] = thickness(self, plane, m, 0, x);
        for (long y = 0; y < height; y++) {
            double of_row = thickness(self, plane, m, 1, y);
            for (long x = 0; x < width; x++)
                self->row[x] = self->columns[x] + of_row;
            if (!write_row(self, self->maps, m * height + y, width, err))
                return false;
        }
    }
    return true;
}

static bool set_up(struct trial *self, const struct syrisc_propagator_type *type, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    const struct syrisc_axis *axes = beamline->axes;
    size_t real = syrisc_real_size(beamline->precision), longest = 0, materials = 0;
    for (int axis = 0; axis < 2; axis++) {
        long length = beamline->periodic ? axes[axis].extent
                                         : type->length(beamline, axis, syrisc_queue_info(self->queue));
        self->lengths[axis] = length;
        longest = SYRISC_MAX(longest, (size_t)(length + axes[axis].keep_count));
    }
    self->stride = longest;
    for (size_t p = 0; p < beamline->plane_count; p++)
        materials = SYRISC_MAX(materials, beamline->planes[p].material_count);
    size_t layers = beamline->wants_field ? 2 * beamline->energy_count : beamline->channels;
    size_t target_bytes = layers * axes[0].keep_count * axes[1].keep_count * real;
    bool ok = (self->factor = syrisc_calloc(longest, sizeof *self->factor, err)) &&
              (self->row = syrisc_calloc(2 * longest, sizeof *self->row, err)) &&
              (self->columns = syrisc_calloc(longest, sizeof *self->columns, err)) &&
              (self->maps = syrisc_buffer_acquire(self->queue,
                                                  materials * axes[0].extent * axes[1].extent * real, err)) &&
              (self->target = syrisc_buffer_acquire(self->queue, target_bytes, err)) &&
              syrisc_queue_zero(self->queue, self->target, 0, target_bytes, err);
    for (int axis = 0; axis < 2; axis++) {
        ok = ok && (self->lines[axis] = syrisc_calloc(ENERGIES * longest, sizeof *self->factor, err)) &&
             (self->profiles[axis] = syrisc_buffer_acquire(self->queue, ENERGIES * longest * real, err));
        for (size_t e = 0; ok && e < beamline->energy_count; e++) {
            for (long i = 0; i < axes[axis].keep_count; i++)
                self->row[i] = profile(self, axis, e, i);
            ok = write_row(self, self->profiles[axis], e, axes[axis].keep_count, err) &&
                 carry_line(self, axis, e, err);
        }
    }
    return ok;
}

/* The layer is an energy of the field, or a channel of the intensity. */
static double complex expected(const struct trial *self, size_t layer, long x, long y)
{
    const struct syrisc_beamline *beamline = self->beamline;
    double sum = 0;
    for (size_t e = 0; e < beamline->energy_count; e++) {
        double complex wave = self->lines[0][e * self->stride + beamline->axes[0].keep_first + x] *
                              self->lines[1][e * self->stride + beamline->axes[1].keep_first + y];
        if (beamline->wants_field && e == layer)
            return wave;
        if (!beamline->wants_field)
            sum += creal(wave * conj(wave)) * beamline->weights[e * beamline->channels + layer] *
                   profile(self, 0, e, x) * profile(self, 1, e, y);
    }
    return sum;
}

/* The largest difference over the largest value. */
static bool compare(struct trial *self, double *error, struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    long width = beamline->axes[0].keep_count, height = beamline->axes[1].keep_count,
         parts = 1 + beamline->wants_field;
    size_t bytes = parts * width * syrisc_real_size(beamline->precision);
    double worst = 0, largest = 1e-30;
    for (size_t row = 0; row < height * (beamline->wants_field ? beamline->energy_count : beamline->channels);
         row++) {
        if (!syrisc_queue_read(self->queue, self->target, row * bytes, self->row, bytes, err))
            return false;
        for (long i = 0; i < parts * width; i++) {
            double complex value = expected(self, row / height, i / parts, (long)row % height);
            double right = i % parts ? cimag(value) : creal(value);
            double difference =
                fabs(right - (beamline->precision == SYRISC_DOUBLE ? self->row[i] : ((float *)self->row)[i]));
            worst = difference > worst || isnan(difference) ? difference : worst;
            largest = SYRISC_MAX(largest, fabs(right));
        }
    }
    *error = worst / largest;
    return true;
}

static bool measure(const void *data, struct syrisc_queue *queue, enum syrisc_variant variant, double *error,
                    struct syrisc_error *err)
{
    (void)variant;
    const struct problem *problem = data;
    const struct syrisc_propagator_type *type = problem->type;
    struct trial self = {.beamline = &problem->beamline, .queue = queue};
    struct syrisc_batch batch = {0, self.beamline->energy_count};
    void *propagator = type->create(queue, self.beamline, batch.count, err);
    bool ok = propagator && set_up(&self, type, err);
    for (size_t p = 0; ok && p < self.beamline->plane_count; p++)
        ok = write_maps(&self, p, err) && type->load(propagator, p, self.maps, err) &&
             type->cross(propagator, p, batch, err);
    struct syrisc_recording recording = {self.target, 0, {self.profiles[0], self.profiles[1]}, 1};
    ok = ok && type->record(propagator, batch, &recording, err) && compare(&self, error, err);
    type->destroy(propagator);
    for (int axis = 0; axis < 2; axis++) {
        free(self.lines[axis]);
        syrisc_buffer_release(self.profiles[axis]);
    }
    syrisc_buffer_release(self.maps);
    syrisc_buffer_release(self.target);
    free(self.factor);
    free(self.row);
    free(self.columns);
    return ok;
}

/* All that a plane's programs depend on, besides its neighbours and its place. */
static size_t kind_of(const struct syrisc_plane *plane)
{
    return 2 * SYRISC_MIN(plane->material_count, MOST_MATERIALS) + (plane->distance != 0);
}

/* Leaves out each pair of planes that only repeats the pair before it. */
static size_t copy_planes(const struct syrisc_beamline *beamline, const struct syrisc_index *indices,
                          struct syrisc_plane *planes)
{
    size_t count = 0;
    for (size_t p = 0; p < beamline->plane_count; p++) {
        const struct syrisc_plane *plane = &beamline->planes[p];
        if (p >= 3 && p + 3 < beamline->plane_count && kind_of(plane) == kind_of(plane - 2) &&
            kind_of(plane + 1) == kind_of(plane - 1) && kind_of(plane - 1) == kind_of(plane - 3))
            p++;
        else
            planes[count++] = (struct syrisc_plane){kind_of(plane) / 2, indices, plane->distance};
    }
    return count;
}

static uint64_t key_of(const struct syrisc_beamline *beamline)
{
    const size_t features[] = {beamline->periodic,
                               beamline->channels,
                               beamline->wants_field + 2 * (size_t)beamline->is_patch,
                               beamline->has_profile[0],
                               beamline->axes[0].keep_count == beamline->axes[0].extent,
                               beamline->axes[1].keep_count == beamline->axes[1].extent};
    uint64_t key = syrisc_hash(0, features, sizeof features);
    for (size_t p = 0; p < beamline->plane_count; p++)
        key = syrisc_hash(key, &(size_t){kind_of(&beamline->planes[p])}, sizeof(size_t));
    return key;
}

bool syrisc_propagator_check(const struct syrisc_propagator_type *type, struct syrisc_queue *queue,
                             const struct syrisc_beamline *beamline, size_t batch, bool at_size,
                             struct syrisc_error *err)
{
    static const char *const methods[] = {"fresnel", "exact", "zoom"};
    static const double weights[ENERGIES * CHANNELS] = {0.5, 1.5, 0.25, 1};
    if (syrisc_queue_is_checking(queue))
        return true;
    /* Each material shifts the phase by about a radian, and absorbs little. */
    double energies[ENERGIES] = {at_size ? beamline->energies[0] : 0.1};
    energies[1] = 1.1 * energies[0];
    double wavelength = syrisc_wavelength(energies[0]);
    struct syrisc_index indices[ENERGIES * MOST_MATERIALS];
    for (size_t i = 0; i < SYRISC_COUNT_OF(indices); i++)
        indices[i] = (struct syrisc_index){wavelength * 2e4 * (double)(i + 5),
                                           wavelength * 2e3 / (double)beamline->plane_count};
    struct syrisc_plane *planes = syrisc_calloc(beamline->plane_count + 1, sizeof *planes, err);
    if (!planes)
        return false;
    struct problem problem = {type, *beamline};
    struct syrisc_beamline *own = &problem.beamline;
    if (at_size) {
        own->plane_count = copy_planes(beamline, indices, planes);
    } else {
        /* Lengths with every radix. */
        *own = (struct syrisc_beamline){.axes = {{240, 0, 240, 1e-7}, {128, 0, 128, 1.5e-7}},
                                        .periodic = true,
                                        .free_space = beamline->free_space,
                                        .precision = beamline->precision,
                                        .plane_count = 2,
                                        .channels = CHANNELS,
                                        .has_profile = {true, true},
                                        .wants_field = beamline->wants_field};
        planes[0] = (struct syrisc_plane){1, indices, 1e-4};
        planes[1] = (struct syrisc_plane){2, indices, 2e-4};
    }
    own->planes = planes;
    own->keeps_maps = false;
    own->cache = NULL;
    own->smoothing = (struct syrisc_smoothing){0};
    own->energies = energies;
    own->energy_count = at_size ? SYRISC_MIN(batch, ENERGIES) : ENERGIES;
    own->weights = weights;
    bool is_double = own->precision == SYRISC_DOUBLE;
    /* Without double, a zoom's many turns of phase lose digits. */
    bool is_rough = own->free_space == SYRISC_ZOOM && !syrisc_queue_info(queue)->has_double;
    struct syrisc_check check = {.key = key_of(own) + at_size,
                                 .tolerance = is_double  ? 1e-7
                                              : is_rough ? 3e-2
                                                         : 1e-3,
                                 .measure = measure,
                                 .problem = &problem};
    snprintf(check.name, sizeof check.name, "%s %s on %s, %ld x %ld, %s", methods[own->free_space],
             own->wants_field ? "field" : "intensity", type->name, own->axes[0].extent, own->axes[1].extent,
             is_double ? "double" : "single");
    bool ok = syrisc_check_pass(&check, queue, NULL, err);
    free(planes);
    return ok;
}
