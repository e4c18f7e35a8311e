/* An input file that is saved again, removed or joined by another does not change a run that has begun. */
#include "support/testing.h"

#include "base/string.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FRAMES = 4, PIXELS = 8 * 8 };

#define SCENE                                                                                                \
    "[source]\nspectrum = spectrum.txt\n"                                                                    \
    "[sphere bead]\nradius = 3 um\nmaterial = %s\n"                                                          \
    "[map sheet]\nfile = ../data/sheet/\nunit = 1 um\npixel_size = 4 um\nmaterial = al\n"                    \
    "[detector]\npixels = 8, 8\npixel_size = 1 um\ndistance = 0\n"                                           \
    "[simulation]\noversample = 1\n"                                                                         \
    "[scan]\ntype = sweep\nkey = sheet.unit\nvalues = 1, 2, 3, 4 um\n"

struct watcher {
    float pixels[FRAMES][PIXELS];
    void (*edit)(void); /* after the first frame */
};

static void write_sheet(const char *name, unsigned char height)
{
    char file[132];
    snprintf(file, sizeof file, "\x93NUMPY\1?v?%-117s\n",
             "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 2), }");
    file[7] = file[9] = 0;
    memset(file + 128, height, 4);
    test_write(name, file, sizeof file);
}

static void write_inputs(void)
{
    test_write_text("scenes/spectrum.txt", "15 1\n20 1\n");
    test_write_text("data/resin.txt", "10 2e-6 4e-7\n30 3e-7 2e-8\n");
    write_sheet("data/sheet/1.npy", 5);
    unlink(test_path("data/sheet/0.npy"));
}

static void save_again(void)
{
    test_write_text("scenes/spectrum.txt", "15 3\n20 1\n");
    test_write_text("data/resin.txt", "10 2e-6 8e-7\n30 3e-7 4e-8\n");
    write_sheet("data/sheet/1.npy", 9);
}

static void remove_one(void)
{
    unlink(test_path("data/resin.txt"));
}

static void add_one(void)
{
    write_sheet("data/sheet/0.npy", 9);
}

static bool watch(void *user, const struct syrisc_image *image)
{
    struct watcher *self = user;
    for (size_t i = 0; i < PIXELS; i++)
        self->pixels[image->frame][i] = ((const float *)image->pixels)[i / 8 * image->row_stride + i % 8];
    if (!image->frame && self->edit)
        self->edit();
    return true;
}

static bool run_sweep(struct watcher *watcher)
{
    struct syrisc_context *context = syrisc_context_create(NULL, &test_error);
    struct syrisc_scene *scene = syrisc_scene_read(test_path("scenes/sweep.ini"), &test_error);
    assert_ok(context && scene);
    struct syrisc_run *run = syrisc_run_create(context, scene, NULL, &test_error);
    assert_ok(run);
    syrisc_run_on_frame(run, watch, watcher);
    bool ok = syrisc_run_execute(run, &test_error);
    syrisc_run_destroy(run);
    syrisc_scene_destroy(scene);
    syrisc_context_destroy(context);
    return ok;
}

static void a_sweep_keeps_its_first_inputs(void **state)
{
    (void)state;
    const char *const folders[] = {"scenes", "data", "data/sheet", "tmp"};
    for (size_t i = 0; i < SYRISC_COUNT_OF(folders); i++)
        assert_int_equal(mkdir(test_path(folders[i]), 0700), 0);
    char *scene = syrisc_format(&test_error, SCENE, test_path("data/resin.txt"));
    test_write_text("scenes/sweep.ini", scene);
    free(scene);
    setenv("TMPDIR", test_path("tmp"), 1);
    struct watcher first = {0}, next = {0};
    write_inputs();
    assert_ok(run_sweep(&first));
    void (*const edits[])(void) = {add_one, remove_one, save_again};
    for (size_t i = 0; i < SYRISC_COUNT_OF(edits); i++) {
        write_inputs();
        struct watcher edited = {.edit = edits[i]};
        assert_ok(run_sweep(&edited));
        assert_memory_equal(edited.pixels, first.pixels, sizeof first.pixels);
    }
    glob_t left;
    assert_int_equal(glob(test_path("tmp/syrisc*"), 0, NULL, &left), GLOB_NOMATCH);
    assert_ok(run_sweep(&next));
    assert_true(next.pixels[FRAMES - 1][27] < 0.95F * first.pixels[FRAMES - 1][27]);

    setenv("TMPDIR", test_path("absent"), 1);
    write_inputs();
    assert_false(run_sweep(&(struct watcher){.edit = save_again}));
    assert_non_null(strstr(test_error.message, "has changed during the sweep"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_sweep_keeps_its_first_inputs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
