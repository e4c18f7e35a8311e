/* Replacing an earlier result: a kill at any step, and other runs that want the same names meanwhile. */
#include "fixture.h"

#include "output/record.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static size_t steps_left; /* 0 for no end */

static void count_step(void)
{
    if (steps_left && !--steps_left)
        raise(SIGKILL);
}

/* These take the place of the C library's. */
int rename(const char *from, const char *to) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    count_step();
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlinkat(int folder, const char *name,
             int flags) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    count_step();
    return (int)syscall(SYS_unlinkat, folder, name, flags);
}

int fsync(int descriptor) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    count_step();
    return descriptor < 0 ? -1 : 0;
}

/* False once the commit has fewer steps. */
static bool kill_commit(const struct fixture *scan, size_t step)
{
    int status;
    pid_t child = fork();
    if (!child) {
        struct syrisc_texts written = {0};
        struct syrisc_store *store = fixture_open(scan);
        fixture_write(scan, store, 32, SIZE_MAX);
        steps_left = step;
        _exit(!syrisc_store_commit(store, &written, &test_error));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status != 0;
}

static bool is_from(const char *name, const struct fixture *scan)
{
    struct syrisc_record record;
    bool is = syrisc_record_read(&record, test_path(name), &test_error) && record.text &&
              !strcmp(record.dataset.scene, scan->dataset.scene);
    syrisc_record_clear(&record);
    return is;
}

static const char *const names[] = {"set.npy",         "set_flats.npy",    "set_darks.npy",
                                    "set.png",         "set_sinogram.png", "set/tomo/00.tif",
                                    "set/tomo/02.tif", "set/flats/01.tif", "set/darks/00.tif"};

static size_t count_from(const struct fixture *scan)
{
    size_t count = 0;
    for (size_t i = 0; i < SYRISC_COUNT_OF(names); i++)
        count += is_from(names[i], scan);
    return count;
}

static void no_kill_leaves_a_mixed_set(void **state)
{
    (void)state;
    FIXTURE(old, "set.npy", "set.png", "set/##.tif");
    FIXTURE(new, "set.npy", "set.png", "set/##.tif");
    FIXTURE(third, "set/##.tif", "set.png", "set.npy");
    fixture_set_frames(&old, 1, 2, 3);
    fixture_set_frames(&new, 0, 2, 2);
    new.dataset.scene = "new";
    new.request.fingerprint = 2;
    new.request.can_resume = true;
    size_t step = 1, amid = 0;
    for (; fixture_run(&old, 32), kill_commit(&new, step); step++) {
        assert_true(!count_from(&old) || !count_from(&new));
        assert_true(!is_from("set.npy", &old) || count_from(&old) == SYRISC_COUNT_OF(names));
        assert_true(!is_from("set.npy", &new) || is_from("set_flats.npy", &new));
        bool is_amid = count_from(&old) < SYRISC_COUNT_OF(names) && count_from(&new) < 6;
        assert_true(!is_amid || is_from("set.npy.partial/set.npy.old", &old));
        amid += is_amid;
        if (is_amid && step % 2) {
            syrisc_store_destroy(fixture_open(&third));
        } else {
            size_t computed = fixture_run(&new, 32);
            assert_true(!is_amid || !computed);
        }
        assert_true(count_from(&new) == 6 && !count_from(&old) && !exists("set.npy.partial"));
        fixture_verify(&new, new.files[0]);
        fixture_verify(&new, new.files[2]);
    }
    assert_true(amid >= 15);
}

static void a_lone_file_is_always_there(void **state)
{
    (void)state;
    FIXTURE(scan, "lone.h5");
    fixture_run(&scan, 32);
    for (size_t step = 1; kill_commit(&scan, step); step++)
        fixture_verify(&scan, scan.files[0]);
}

static void a_name_taken_meanwhile_costs_neither_file(void **state)
{
    (void)state;
    FIXTURE(scan, "taken.npy");
    FIXTURE(rival, "taken_flats.npy");
    fixture_set_frames(&rival, 0, 0, 1);
    scan.request.can_resume = true;
    struct syrisc_texts written = {0};
    struct syrisc_store *store = fixture_open(&scan);
    fixture_write(&scan, store, 32, SIZE_MAX);
    fixture_run(&rival, 32);
    assert_refused(syrisc_store_commit(store, &written, &test_error), "taken_flats.npy");
    syrisc_store_destroy(store);
    fixture_verify(&rival, rival.files[0]);
    assert_int_equal(unlink(rival.files[0]), 0);
    assert_int_equal(fixture_run(&scan, 32), 0);

    /* The same after the seal, for a name that the next run does not even use. */
    for (size_t step = 1; !exists("taken.npy.partial/sealed"); step++)
        assert_true(kill_commit(&scan, step));
    test_write_text("taken_darks.npy", "the user's");
    fixture_set_frames(&scan, 0, 0, 1);
    assert_refused(syrisc_store_open(&scan.request, &test_error), "taken_darks.npy");
}

static void two_parts_of_a_series_run_at_once(void **state)
{
    (void)state;
    FIXTURE(whole, "parts/##.tif", "parts.png");
    FIXTURE(first, "parts/##.tif", "parts.png");
    FIXTURE(second, "parts/##.tif", "parts.png");
    fixture_set_frames(&first, 1, 2, 3);
    memmove(&second.frames[3], &second.frames[6], 2 * sizeof *second.frames);
    second.dataset.frame_count = 5;
    first.dataset.is_part = second.dataset.is_part = true;
    struct syrisc_store *stores[] = {fixture_open(&first), fixture_open(&second)};
    assert_refused(syrisc_store_open(&first.request, &test_error), "another run");
    fixture_write(&first, stores[0], 8, SIZE_MAX);
    fixture_write(&second, stores[1], 8, SIZE_MAX);
    fixture_commit(stores[0]);
    fixture_commit(stores[1]);
    fixture_verify(&whole, whole.files[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_kill_leaves_a_mixed_set),
        cmocka_unit_test(a_lone_file_is_always_there),
        cmocka_unit_test(a_name_taken_meanwhile_costs_neither_file),
        cmocka_unit_test(two_parts_of_a_series_run_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
