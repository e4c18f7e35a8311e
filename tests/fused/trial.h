/* Runs a beamline of random samples on the fused propagator, and measures it against the host's reference. */
#pragma once
#include "base/hash.h"
#include "propagation/propagator.h"
#include "support/reference.h"
#include "support/testing.h"

enum { MOST_PLANES = 4, MOST_MATERIALS = 6, ENERGIES = 3, OFFSET = 3 };

struct trial {
    long extent[2], margin[2];
    bool periodic, wants_field, reloads_maps, has_profile[2], two_channels;
    size_t plane_count, materials[MOST_PLANES];
    double distances[MOST_PLANES];
    double thickness; /* the greatest; 20 um if 0 */
    size_t batch;     /* 2 if 0 */
};

struct setup {
    struct syrisc_beamline beamline;
    struct syrisc_plane planes[MOST_PLANES];
    struct syrisc_index indices[MOST_PLANES][ENERGIES * MOST_MATERIALS];
    double weights[2 * ENERGIES], *maps[MOST_PLANES], *profiles[2];
};

/* Numbers that single precision holds exactly. */
static inline double *random_values(size_t count, double greatest, uint64_t *seed)
{
    double *values = syrisc_calloc(count, sizeof *values, &test_error);
    assert_ok(values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(greatest * syrisc_random_uniform(seed));
    return values;
}

static inline void setup_init(struct setup *self, const struct trial *trial)
{
    static const double energies[ENERGIES] = {14, 20, 27};
    uint64_t seed = trial->extent[0] * 10000 + trial->extent[1];
    *self = (struct setup){.beamline = {.periodic = trial->periodic,
                                        .energy_count = ENERGIES,
                                        .energies = energies,
                                        .plane_count = trial->plane_count,
                                        .planes = self->planes,
                                        .keeps_maps = !trial->reloads_maps,
                                        .channels = trial->two_channels ? 2 : 1,
                                        .weights = self->weights,
                                        .wants_field = trial->wants_field},
                           .weights = {0.5, 1.5, 0.25, 2, 0.75, 1}};
    for (int axis = 0; axis < 2; axis++) {
        long kept = trial->extent[axis] - 2 * trial->margin[axis];
        self->beamline.axes[axis] = (struct syrisc_axis){.extent = trial->extent[axis],
                                                         .keep_first = trial->margin[axis],
                                                         .keep_count = kept,
                                                         .pitch = axis ? 1.25e-6 : 1e-6};
        self->beamline.has_profile[axis] = trial->has_profile[axis];
        self->profiles[axis] = random_values(ENERGIES * kept, 2, &seed);
    }
    for (size_t plane = 0; plane < trial->plane_count; plane++) {
        size_t count = trial->materials[plane];
        self->planes[plane] = (struct syrisc_plane){count, self->indices[plane], trial->distances[plane]};
        for (size_t i = 0; i < ENERGIES * count; i++)
            self->indices[plane][i] = (struct syrisc_index){
                2e-6 * syrisc_random_uniform(&seed),
                1e-12 / (trial->thickness ? trial->thickness : 1e-5) * syrisc_random_uniform(&seed)};
        self->maps[plane] = random_values(count * trial->extent[0] * trial->extent[1],
                                          trial->thickness ? trial->thickness : 20e-6, &seed);
    }
}

static inline void setup_release(struct setup *self)
{
    for (size_t plane = 0; plane < MOST_PLANES; plane++)
        free(self->maps[plane]);
    free(self->profiles[0]);
    free(self->profiles[1]);
}

static inline struct syrisc_buffer *upload(const double *values, size_t count)
{
    struct syrisc_buffer *buffer =
        syrisc_buffer_acquire(test_queue(), (count + 1) * sizeof(float), &test_error);
    assert_ok(buffer);
    if (count)
        assert_ok(
            syrisc_queue_write_reals(test_queue(), buffer, 0, values, count, SYRISC_SINGLE, &test_error));
    return buffer;
}

static inline size_t kept_samples(const struct syrisc_beamline *beamline)
{
    return beamline->axes[0].keep_count * beamline->axes[1].keep_count;
}

static inline size_t result_size(const struct syrisc_beamline *beamline)
{
    return kept_samples(beamline) * (beamline->wants_field ? (size_t)2 * ENERGIES : beamline->channels);
}

static inline void run_batch(void *propagator, const struct setup *setup, struct syrisc_batch batch,
                             struct syrisc_recording recording)
{
    const struct syrisc_beamline *beamline = &setup->beamline;
    for (size_t plane = 0; plane < beamline->plane_count; plane++) {
        if (!batch.first || !beamline->keeps_maps) {
            size_t count =
                beamline->planes[plane].material_count * beamline->axes[0].extent * beamline->axes[1].extent;
            struct syrisc_buffer *maps = upload(setup->maps[plane], count);
            assert_ok(syrisc_fused_propagator.load(propagator, plane, maps, &test_error));
            syrisc_buffer_release(maps);
        }
        assert_ok(syrisc_fused_propagator.cross(propagator, plane, batch, &test_error));
    }
    if (beamline->wants_field)
        recording.offset += 2 * batch.first * kept_samples(beamline);
    assert_ok(syrisc_fused_propagator.record(propagator, batch, &recording, &test_error));
}

/* The image, or the fields of all energies. Nothing around it in the target may change. */
static inline double *run_fused(const struct setup *setup, size_t batch)
{
    const struct syrisc_beamline *beamline = &setup->beamline;
    size_t size = result_size(beamline), total = size + (size_t)2 * OFFSET;
    double *result = syrisc_calloc(total, sizeof *result, &test_error);
    float *floats = syrisc_calloc(total, sizeof *floats, &test_error);
    assert_ok(result && floats);
    struct syrisc_buffer *target = upload(result, total), *profiles[2];
    for (int axis = 0; axis < 2; axis++)
        profiles[axis] = upload(setup->profiles[axis], ENERGIES * beamline->axes[axis].keep_count);
    void *propagator = syrisc_fused_propagator.create(test_queue(), beamline, batch, &test_error);
    assert_ok(propagator);
    for (size_t first = 0; first < ENERGIES; first += batch)
        run_batch(propagator, setup, (struct syrisc_batch){first, SYRISC_MIN(batch, ENERGIES - first)},
                  (struct syrisc_recording){target, OFFSET, {profiles[0], profiles[1]}, 1});
    assert_ok(syrisc_queue_read(test_queue(), target, 0, floats, total * sizeof *floats, &test_error));
    for (size_t i = 0; i < size; i++)
        result[i] = floats[OFFSET + i];
    for (size_t i = 0; i < OFFSET; i++)
        assert_true(floats[i] == 0 && floats[total - 1 - i] == 0);
    syrisc_fused_propagator.destroy(propagator);
    syrisc_buffer_release(target);
    syrisc_buffer_release(profiles[0]);
    syrisc_buffer_release(profiles[1]);
    free(floats);
    return result;
}

static inline double distance_from_reference(const struct setup *setup, const double *result)
{
    const struct syrisc_beamline *beamline = &setup->beamline;
    const double *const *maps = (const double *const *)setup->maps;
    size_t parts = beamline->wants_field ? ENERGIES : 1, size = result_size(beamline) / parts;
    double worst = 0;
    for (size_t i = 0; i < parts; i++) {
        double *expected = beamline->wants_field
                               ? (double *)reference_field(beamline, maps, i)
                               : reference_image(beamline, maps, (const double *const *)setup->profiles);
        double distance = reference_distance(result + i * size, expected, size);
        worst = distance > worst || isnan(distance) ? distance : worst;
        free(expected);
    }
    return worst;
}

static inline void check_trial(struct trial trial)
{
    struct setup setup;
    setup_init(&setup, &trial);
    double *result = run_fused(&setup, trial.batch ? trial.batch : 2);
    double distance = distance_from_reference(&setup, result);
    free(result);
    setup_release(&setup);
    if (!(distance < 3e-6))
        test_fail("%ld x %ld samples are %g from the reference", trial.extent[0], trial.extent[1], distance);
}
