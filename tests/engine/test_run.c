/* Runs through the public API, on two devices, with failures injected. */
#include "api/run.h"
#include "compute/internal.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdio.h>

enum { WIDTH = 150, HEIGHT = 101, FRAMES = 3 };

static const char *const SCENE = "[source]\nenergy = 14 keV to 26 keV step 2 keV\n"
                                 "[material resin]\ndelta = 1e-6\nbeta = 2e-9\n"
                                 "[sphere]\nradius = 30 um\nposition = 20, 0, 0 um\nmaterial = resin\n"
                                 "[detector]\npixels = 150, 101\npixel_size = 1 um\ndistance = 20 cm\n"
                                 "[scan]\ntype = tomography\nframes = 3\n"
                                 "[simulation]\noversample = 1\ntile = 41, 37\n";

struct rig {
    struct syrisc_context *context;
    struct syrisc_run *run;
    float frames[FRAMES][HEIGHT][WIDTH];
    size_t received;
    bool in_order, ok;
    double progress;
    struct syrisc_error error;
};

static void copy_rows(struct rig *self, const struct syrisc_image *image, const float *pixels)
{
    for (size_t y = 0; y < image->height; y++)
        memcpy(&self->frames[image->frame][image->y + y][image->x], pixels + y * image->row_stride,
               image->width * sizeof *pixels);
}

static bool keep_frame(void *user, const struct syrisc_image *image)
{
    struct rig *self = user;
    self->in_order &= image->frame == self->received++ % FRAMES && image->width == WIDTH;
    copy_rows(self, image, image->pixels);
    return true;
}

static struct rig *rig_create(const char *devices, const char *tile)
{
    struct rig *self = syrisc_calloc(1, sizeof *self, &test_error);
    struct syrisc_scene *scene = syrisc_scene_parse(SCENE, &test_error);
    assert_ok(self && scene && syrisc_scene_set(scene, "simulation", "tile", tile, &test_error));
    assert_ok(self->context =
                  syrisc_context_create((const char *[]){devices, "queues=2", NULL}, &test_error));
    assert_ok(self->run = syrisc_run_create(self->context, scene, NULL, &test_error));
    syrisc_scene_destroy(scene);
    syrisc_run_on_frame(self->run, keep_frame, self);
    self->in_order = true;
    return self;
}

/* However the run ended, all device memory must come back. */
static void rig_destroy(struct rig *self)
{
    syrisc_run_destroy(self->run);
    assert_int_equal(syrisc_context_count(self->context, SYRISC_BYTES_IN_USE), 0);
    assert_int_equal(syrisc_context_count(self->context, SYRISC_BUFFERS_IN_USE), 0);
    syrisc_context_release_idle(self->context);
    assert_int_equal(syrisc_context_count(self->context, SYRISC_BYTES_ALLOCATED), 0);
    assert_int_equal(syrisc_context_count(self->context, SYRISC_BUFFERS_ALLOCATED), 0);
    syrisc_context_destroy(self->context);
    free(self);
}

static void assert_right(const struct rig *actual)
{
    struct rig *expected = rig_create("devices=cpu", "41, 37");
    assert_ok(syrisc_run_execute(expected->run, &test_error));
    assert_true(actual->in_order && fabs(expected->frames[0][50][124] - 1.0) > 0.01);
    for (size_t frame = 0; frame < FRAMES; frame++)
        for (size_t y = 0; y < HEIGHT; y++)
            for (size_t x = 0; x < WIDTH; x++)
                assert_near(actual->frames[frame][y][x], expected->frames[frame][y][x], 1e-5);
    rig_destroy(expected);
}

static void a_failed_device_leaves_its_work_to_the_other(void **state)
{
    (void)state;
    const char *const tiles[] = {"41, 37", "150"}; /* many tiles to a frame, and one */
    size_t failures = 0;
    for (size_t i = 0; i < 8; i++) {
        struct rig *rig = rig_create("devices=cpu", tiles[i % 2]);
        assert_true(syrisc_context_count(rig->context, SYRISC_DEVICES) > 1);
        struct syrisc_device *device = rig->context->devices[i / 2 % 2].device;
        syrisc_device_fail_after(device, (long)i);
        assert_ok(syrisc_run_execute(rig->run, &test_error));
        assert_int_equal(rig->received, FRAMES);
        /* With few tiles, the other device may leave this one too few launches to fail. */
        const char *warning = rig->run->warnings.items[rig->run->warnings.count - 1];
        assert_int_equal(strstr(warning, "took over") != NULL, syrisc_device_has_failed(device));
        failures += syrisc_device_has_failed(device);
        assert_right(rig);
        rig_destroy(rig);
    }
    assert_in_range(failures, 4, 8);
}

static void the_run_stops_when_every_device_has_failed(void **state)
{
    (void)state;
    struct rig *rig = rig_create("devices=cpu", "41, 37");
    for (size_t i = 0; i < rig->context->device_count; i++)
        syrisc_device_fail_after(rig->context->devices[i].device, 20);
    assert_false(syrisc_run_execute(rig->run, &test_error));
    assert_int_equal(test_error.status, SYRISC_FAILED);
    assert_non_null(strstr(test_error.message, "lost"));
    rig_destroy(rig);
}

static void a_second_execution_allocates_nothing(void **state)
{
    (void)state;
    struct syrisc_context *context =
        syrisc_context_create((const char *[]){"devices=0", "queues=1", NULL}, &test_error);
    struct syrisc_scene *scene = syrisc_scene_parse(SCENE, &test_error);
    assert_ok(context && scene);
    struct syrisc_run *run =
        syrisc_run_create(context, scene, (const char *[]){"write=off", NULL}, &test_error);
    assert_ok(run && syrisc_run_execute(run, &test_error));
    uint64_t allocations = syrisc_context_count(context, SYRISC_ALLOCATIONS);
    assert_ok(syrisc_run_execute(run, &test_error));
    assert_int_equal(syrisc_context_count(context, SYRISC_ALLOCATIONS), allocations);
    syrisc_run_destroy(run);
    syrisc_scene_destroy(scene);
    syrisc_context_destroy(context);
}

static void runs_take_turns_with_the_memory(void **state)
{
    (void)state;
    struct syrisc_context *context =
        syrisc_context_create((const char *[]){"devices=0", "memory=2 MiB", NULL}, &test_error);
    struct syrisc_scene *scene = syrisc_scene_parse(SCENE, &test_error);
    assert_ok(context && scene && syrisc_scene_apply(scene, "simulation.tile=auto", &test_error));
    struct syrisc_run *runs[2];
    for (size_t i = 0; i < 2; i++)
        assert_ok(runs[i] =
                      syrisc_run_create(context, scene, (const char *[]){"write=off", NULL}, &test_error));
    for (size_t i = 0; i < 3; i++) {
        assert_ok(syrisc_run_execute(runs[i % 2], &test_error));
        assert_true(syrisc_context_count(context, SYRISC_BYTES_IN_USE) > 1 << 20);
    }
    syrisc_context_release_idle(context);
    assert_int_equal(syrisc_context_count(context, SYRISC_BYTES_ALLOCATED), 0);
    syrisc_run_destroy(runs[0]);
    syrisc_run_destroy(runs[1]);
    syrisc_scene_destroy(scene);
    syrisc_context_destroy(context);
}

static void a_device_without_double_precision_serves(void **state)
{
    (void)state;
    struct rig *rig = rig_create("devices=0", "41, 37");
    rig->context->devices[0].device->info.has_double = false;
    assert_ok(syrisc_run_execute(rig->run, &test_error));
    assert_right(rig);
    rig_destroy(rig);
}

static void only_a_long_wait_is_forecast(void **state)
{
    (void)state;
    struct rig *rig = rig_create("devices=0", "41, 37");
    char *planned = syrisc_run_forecast(rig->run, 0, &test_error),
         *paced = syrisc_run_forecast(rig->run, 905, &test_error);
    assert_string_equal(planned, "");
    assert_non_null(strstr(paced, "about 15 minutes, for 150 x 101 pixels"));
    syrisc_free(planned);
    syrisc_free(paced);
    rig_destroy(rig);
}

static void reports_refuse_formats_that_they_lack(void **state)
{
    (void)state;
    struct rig *rig = rig_create("devices=0", "41, 37");
    assert_refused(syrisc_run_describe(rig->run, SYRISC_AS_CSV, &test_error), "text or JSON");
    assert_refused(syrisc_run_summarize(rig->run, SYRISC_AS_MARKDOWN, &test_error), "text or JSON");
    assert_refused(syrisc_devices_describe(SYRISC_AS_CSV, &test_error), "text or JSON");
    assert_refused(syrisc_material_describe("pmma", NULL, SYRISC_AS_MARKDOWN, &test_error), "CSV");
    assert_refused(syrisc_help(NULL, SYRISC_AS_CSV, &test_error), "Markdown");
    rig_destroy(rig);
}

static void the_header_has_the_version_of_the_library(void **state)
{
    (void)state;
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", SYRISC_VERSION_MAJOR, SYRISC_VERSION_MINOR,
             SYRISC_VERSION_PATCH);
    assert_string_equal(syrisc_version(), version);
}

static bool note_progress(void *user, double fraction)
{
    struct rig *self = user;
    self->in_order &= fraction >= self->progress;
    self->progress = fraction;
    return self->ok;
}

static void a_cancelled_run_can_run_again(void **state)
{
    (void)state;
    struct rig *rig = rig_create("devices=cpu", "41, 37");
    syrisc_run_on_progress(rig->run, note_progress, rig);
    assert_false(syrisc_run_execute(rig->run, &test_error));
    assert_int_equal(test_error.status, SYRISC_CANCELLED);
    assert_int_equal(rig->received, 0);
    rig->ok = true;
    rig->progress = 0;
    assert_ok(syrisc_run_execute(rig->run, &test_error));
    assert_near(rig->progress, 1, 0);
    assert_right(rig);
    rig_destroy(rig);
}

static bool count_rays(void *user, const double *rays, size_t count, double *thickness)
{
    struct rig *self = user;
    (void)rays;
    memset(thickness, 0, count * sizeof *thickness);
    self->received++;
    syrisc_run_cancel(self->run);
    return true;
}

static void cancelling_does_not_wait_for_every_slice(void **state)
{
    (void)state;
    static struct rig rig;
    rig.context = syrisc_context_create((const char *[]){"devices=0", "queues=1", NULL}, &test_error);
    struct syrisc_scene *scene = syrisc_scene_parse(SCENE, &test_error);
    assert_ok(rig.context && scene &&
              syrisc_scene_set(scene, "callback own", "material", "resin", &test_error) &&
              syrisc_scene_apply(scene, "own.size=5, 5, 80 um", &test_error) &&
              syrisc_scene_apply(scene, "simulation.slices=200", &test_error) &&
              syrisc_scene_attach_callback(scene, "own", count_rays, &rig, &test_error));
    assert_ok(rig.run =
                  syrisc_run_create(rig.context, scene, (const char *[]){"write=off", NULL}, &test_error));
    assert_false(syrisc_run_execute(rig.run, &test_error));
    assert_in_range(rig.received, 1, 10);
    syrisc_run_destroy(rig.run);
    syrisc_scene_destroy(scene);
    syrisc_context_destroy(rig.context);
}

static bool refuse_rays(void *user, const double *rays, size_t count, double *thickness)
{
    (void)user, (void)rays, (void)count, (void)thickness;
    return false;
}

static void a_body_that_gives_up_ends_the_run(void **state)
{
    (void)state;
    struct syrisc_context *context =
        syrisc_context_create((const char *[]){"devices=cpu", NULL}, &test_error);
    struct syrisc_scene *scene = syrisc_scene_parse(SCENE, &test_error);
    assert_ok(context && scene && syrisc_scene_set(scene, "callback own", "material", "resin", &test_error) &&
              syrisc_scene_apply(scene, "own.size=50, 50, 50 um", &test_error) &&
              syrisc_scene_attach_callback(scene, "own", refuse_rays, NULL, &test_error));
    struct syrisc_run *run =
        syrisc_run_create(context, scene, (const char *[]){"write=off", NULL}, &test_error);
    assert_ok(run);
    assert_false(syrisc_run_execute(run, &test_error));
    assert_int_equal(test_error.status, SYRISC_CANCELLED);
    syrisc_run_destroy(run);
    syrisc_scene_destroy(scene);
    syrisc_context_destroy(context);
}

static bool read_tile(void *user, const struct syrisc_image *image)
{
    float pixels[41 * 37];
    if (image->pixels || image->layer_stride != SYRISC_COUNT_OF(pixels) ||
        clEnqueueReadBuffer(image->queue, image->buffer, CL_TRUE, 0, sizeof pixels, pixels, 0, NULL, NULL))
        return false;
    copy_rows(user, image, pixels);
    return true;
}

static void tiles_are_handed_out_on_the_device(void **state)
{
    (void)state;
    struct rig *rig = rig_create("devices=cpu", "41, 37");
    syrisc_run_on_frame(rig->run, NULL, NULL);
    syrisc_run_on_device_tile(rig->run, read_tile, rig);
    assert_ok(syrisc_run_execute(rig->run, &test_error));
    assert_right(rig);
    rig_destroy(rig);
}

static void *execute(void *rig)
{
    struct rig *self = rig;
    self->ok = syrisc_run_execute(self->run, &self->error);
    return NULL;
}

static void two_contexts_work_side_by_side(void **state)
{
    (void)state;
    struct rig *rigs[] = {rig_create("devices=cpu", "41, 37"), rig_create("devices=cpu", "150")};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, execute, rigs[0]), 0);
    execute(rigs[1]);
    pthread_join(thread, NULL);
    for (size_t i = 0; i < 2; i++) {
        assert_true(rigs[i]->ok);
        assert_right(rigs[i]);
        rig_destroy(rigs[i]);
    }
}

int main(void)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_device_leaves_its_work_to_the_other),
        cmocka_unit_test(the_run_stops_when_every_device_has_failed),
        cmocka_unit_test(a_second_execution_allocates_nothing),
        cmocka_unit_test(runs_take_turns_with_the_memory),
        cmocka_unit_test(a_device_without_double_precision_serves),
        cmocka_unit_test(only_a_long_wait_is_forecast),
        cmocka_unit_test(reports_refuse_formats_that_they_lack),
        cmocka_unit_test(the_header_has_the_version_of_the_library),
        cmocka_unit_test(a_cancelled_run_can_run_again),
        cmocka_unit_test(cancelling_does_not_wait_for_every_slice),
        cmocka_unit_test(a_body_that_gives_up_ends_the_run),
        cmocka_unit_test(tiles_are_handed_out_on_the_device),
        cmocka_unit_test(two_contexts_work_side_by_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
