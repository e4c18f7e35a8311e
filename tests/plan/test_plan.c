/* The planner, on made-up devices. */
#include "base/hash.h"
#include "plan/tiling.h"
#include "products/product.h"
#include "support/testing.h"

static struct syrisc_resource gpu_with(size_t memory)
{
    return (struct syrisc_resource){.info = {.name = "a GPU",
                                             .is_gpu = true,
                                             .has_double = true,
                                             .memory = memory,
                                             .max_allocation = memory / 4,
                                             .local_memory = 48 << 10,
                                             .max_work_group = 1024,
                                             .compute_units = 60,
                                             .vector_width = 1},
                                    .queues = 2};
}

struct planned {
    struct syrisc_experiment *experiment;
    struct syrisc_plan *plan;
    struct syrisc_tiling tiling;
    bool fits;
    struct syrisc_texts warnings;
};

static struct planned plan(long width, long height, double distance, const char *more,
                           struct syrisc_resource device)
{
    char *text = syrisc_format(&test_error,
                               "[source]\nenergy = 10, 20 keV\n[material resin]\ndelta = 1e-6\nbeta = 1e-9\n"
                               "[sphere]\nradius = 1 mm\nmaterial = resin\n"
                               "[detector]\npixels = %ld, %ld\npixel_size = 1 um\ndistance = %g m\n%s",
                               width, height, distance, more);
    struct syrisc_document *document = syrisc_document_parse(text, "scene.ini", "", &test_error);
    struct planned self = {0};
    assert_ok(document && (self.experiment = syrisc_experiment_create(document, &(struct syrisc_inputs){0},
                                                                      &self.warnings, &test_error)));
    self.plan = syrisc_plan_create(self.experiment, &syrisc_intensity_product, 0,
                                   (struct syrisc_previewer){0}, &self.warnings, &test_error);
    self.fits = self.plan && syrisc_tiling_choose(&self.tiling, self.plan, self.experiment->simulation.tile,
                                                  (struct syrisc_resources){&device, 1}, &test_error);
    syrisc_document_destroy(document);
    free(text);
    return self;
}

static void discard(struct planned *self)
{
    syrisc_plan_destroy(self->plan);
    syrisc_experiment_destroy(self->experiment);
    syrisc_texts_clear(&self->warnings);
}

static void tiles_cover_any_image_within_any_memory(void **state)
{
    (void)state;
    uint64_t random = 3;
    for (int trial = 0; trial < 60; trial++) {
        long pixels[2];
        for (int axis = 0; axis < 2; axis++)
            pixels[axis] = lround(exp(11 * syrisc_random_uniform(&random)));
        struct syrisc_resource device = gpu_with((size_t)64 << (20 + syrisc_random_next(&random) % 9));
        double distance = 2 * syrisc_random_uniform(&random);
        struct planned planned = plan(pixels[0], pixels[1], distance, "[simulation]\noversample = 2", device);
        const struct syrisc_tiling *tiling = &planned.tiling;
        assert_ok(planned.fits);
        for (int axis = 0; axis < 2; axis++) {
            long tile = tiling->tile[axis];
            assert_true(tiling->tiles[axis] * tile >= pixels[axis] &&
                        (tiling->tiles[axis] - 1) * tile < pixels[axis]);
            assert_near((double)tiling->margin[axis], syrisc_wavelength(10) * distance / (2 * 0.25e-12) + 64,
                        1.01);
            assert_true(tiling->lengths[axis] >= 2 * (tile + tiling->margin[axis]));
        }
        assert_true(syrisc_tiling_bytes(tiling, planned.plan, &device.info) *
                        syrisc_tiling_queues(tiling, planned.plan, &device) <=
                    device.info.memory);
        discard(&planned);
    }
}

static void large_images_waste_little(void **state)
{
    (void)state;
    struct syrisc_resource device = gpu_with((size_t)16 << 30);
    struct planned planned = plan(65536, 50001, 0.5, "[simulation]\noversample = 1", device);
    assert_ok(planned.fits);
    for (int axis = 0; axis < 2; axis++) {
        long length = planned.tiling.lengths[axis];
        assert_true((double)(length * planned.tiling.tiles[axis]) <
                    1.25 * (double)planned.plan->pixels[axis]);
    }
    discard(&planned);
}

static void filters_cost_no_plane(void **state)
{
    (void)state;
    struct planned planned =
        plan(64, 64, 0.1, "[filter]\nthickness = 1 mm\ndistance = -3 m\nmaterial = resin", gpu_with(1 << 30));
    assert_ok(planned.fits);
    assert_int_equal(planned.plan->slab_count, 1);
    assert_relative(planned.plan->terms.weights[1],
                    0.5 * exp(-4 * M_PI * 1e-9 / syrisc_wavelength(20) * 1e-3), 1e-12);
    discard(&planned);
}

static void memory_does_not_grow_with_many_slices(void **state)
{
    (void)state;
    struct syrisc_resource device = gpu_with((size_t)4 << 30);
    struct planned planned = plan(2000, 2000, 0.1, "[simulation]\noversample = 1\nslices = 1000", device);
    assert_ok(planned.fits);
    assert_int_equal(planned.plan->slab_count, 1000);
    assert_true(syrisc_tiling_bytes(&planned.tiling, planned.plan, &device.info) < (size_t)512 << 20);
    discard(&planned);
}

static void double_precision_needs_a_device_that_has_it(void **state)
{
    (void)state;
    struct syrisc_resource device = gpu_with(1 << 30);
    device.info.has_double = false;
    struct planned planned;
    assert_refused((planned = plan(64, 64, 0.1, "[simulation]\nprecision = double", device)).fits,
                   "no double");
    discard(&planned);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_cover_any_image_within_any_memory),
        cmocka_unit_test(large_images_waste_little),
        cmocka_unit_test(filters_cost_no_plane),
        cmocka_unit_test(memory_does_not_grow_with_many_slices),
        cmocka_unit_test(double_precision_needs_a_device_that_has_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
