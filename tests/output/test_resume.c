/* Unfinished runs: what they leave, and what a later run makes of it. */
#include "fixture.h"

#include "output/journal.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static void abandon(const struct fixture *scan, size_t tile, size_t most)
{
    struct syrisc_store *store = fixture_open(scan);
    fixture_write(scan, store, tile, most);
    syrisc_store_destroy(store);
}

static void another_tiling_finishes_the_rest(void **state)
{
    (void)state;
    FIXTURE(scan, "rest.h5", "rest.tif", "rest.png", "rest/##.tif");
    scan.request.resume = true;
    abandon(&scan, 8, 2 * 9 + 6); /* two frames, and the lower 9 of 17 rows of a third */
    assert_false(exists("rest.h5") || exists("rest.tif") || exists("rest.png") || exists("rest/tomo"));
    assert_int_equal(fixture_run(&scan, 4), 5 * 30 + 12);
    fixture_verify(&scan, scan.files[0]);
    fixture_verify(&scan, scan.files[1]);
    fixture_verify(&scan, scan.files[3]);
    assert_false(exists("rest.h5.partial"));

    abandon(&scan, 32, 3);
    scan.request.resume = false;
    assert_int_equal(fixture_run(&scan, 32), 8);
    scan.request.can_resume = true;
    abandon(&scan, 32, 3);
    assert_int_equal(fixture_run(&scan, 32), 5);
    abandon(&scan, 32, 3);
    scan.request.fingerprint++;
    assert_int_equal(fixture_run(&scan, 32), 8);
    abandon(&scan, 32, 0);
    assert_false(exists("rest.h5.partial"));
}

static void changes_are_refused_and_cost_nothing(void **state)
{
    (void)state;
    FIXTURE(scan, "changed.npy");
    scan.request.resume = true;
    abandon(&scan, 32, 3);
    scan.request.fingerprint++;
    assert_refused(syrisc_store_open(&scan.request, &test_error), "has changed");
    scan.request.fingerprint--;
    scan.frames[7].number++;
    assert_refused(syrisc_store_open(&scan.request, &test_error), "other outputs or frames");
    scan.frames[7].number--;
    assert_int_equal(fixture_run(&scan, 32), 5);

    abandon(&scan, 32, 3);
    int descriptor = open(test_path("changed.npy.partial/state"), O_WRONLY);
    assert_true(syrisc_file_write_at(descriptor, "\3", 1, 8) && close(descriptor) == 0);
    assert_refused(syrisc_store_open(&scan.request, &test_error), "does not know");
}

static void damage_costs_only_work(void **state)
{
    (void)state;
    FIXTURE(scan, "torn.npy");
    scan.request.resume = true;
    abandon(&scan, 32, 4);
    assert_int_equal(truncate(test_path("torn.npy.partial/journal.0.0"),
                              SYRISC_IDENTITY_BYTES + 3 * SYRISC_RECTANGLE_BYTES - 1),
                     0);
    assert_int_equal(fixture_run(&scan, 32), 6);
    fixture_verify(&scan, scan.files[0]);

    abandon(&scan, 32, 4);
    assert_int_equal(truncate(test_path("torn.npy.partial/torn.npy.part"), 5000), 0);
    assert_int_equal(fixture_run(&scan, 32), 8);
    fixture_verify(&scan, scan.files[0]);
}

/* What version 0.1 saved after the last two frames. It must stay resumable. */
static void the_first_journal_format_resumes(void **state)
{
    (void)state;
    static const uint64_t journal[] = {
        0x6a2d637369727973, 0x0000000000000001, 0x0000000000000001, 0x4e8e2ebdc7e54a2e, 0x5c29ab3e9bb45947,
        0x6e3a40874a87ee9c, 0x0000000700000000, 0x0000000000000000, 0x0000000000000011, 0xb4aa251700000017,
        0x0000000600000000, 0x0000000000000000, 0x0000000000000011, 0x61593fb500000017};
    FIXTURE(scan, "first.npy");
    scan.request.resume = true;
    abandon(&scan, 32, 4);
    test_write("first.npy.partial/state", journal, SYRISC_IDENTITY_BYTES);
    test_write("first.npy.partial/journal.1.0", journal, sizeof journal);
    assert_int_equal(fixture_run(&scan, 32), 6);
    fixture_verify(&scan, scan.files[0]);
}

static void only_datasets_with_another_stamp_are_computed_again(void **state)
{
    (void)state;
    FIXTURE(scan, "stamped.npy");
    const char *second_file = test_path("second.npy");
    struct syrisc_dataset datasets[] = {scan.dataset, scan.dataset};
    datasets[1].files = &second_file;
    scan.request.datasets = datasets;
    scan.request.dataset_count = 2;
    scan.request.resume = true;
    struct syrisc_patch patches[] = {fixture_tile(&scan, 32, 0), fixture_tile(&scan, 32, 0)};
    patches[1].dataset = 1;
    /* The second dataset's stamp, and whether its patch is kept from the round before. */
    const uint64_t rounds[][2] = {{0, false}, {0, true}, {5, false}, {5, true}, {0, false}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(rounds); i++) {
        datasets[1].numerics = rounds[i][0];
        struct syrisc_store *store = fixture_open(&scan);
        assert_int_equal(syrisc_store_has(store, &patches[0]), i > 0);
        assert_int_equal(syrisc_store_has(store, &patches[1]), rounds[i][1]);
        assert_ok(fixture_write_patch(&scan, store, patches[i > 0], &test_error));
        assert_ok(fixture_write_patch(&scan, store, patches[1], &test_error));
        syrisc_store_destroy(store);
    }
}

static bool finds_partial(const struct fixture *scan, uint64_t key, const char *expected)
{
    char data[16] = "";
    bool found;
    struct syrisc_store *store = fixture_open(scan);
    assert_ok(syrisc_store_load_partial(store, key, data, strlen(expected), &found, &test_error));
    syrisc_store_destroy(store);
    assert_true(!found || !strcmp(data, expected));
    return found;
}

static void partial_sums_last_until_their_tile_is_durable(void **state)
{
    (void)state;
    FIXTURE(scan, "sums.npy");
    scan.request.resume = true;
    struct syrisc_store *store = fixture_open(&scan);
    for (uint64_t key = 1; key <= 3; key++)
        assert_ok(syrisc_store_save_partial(store, key, "first", 5, &test_error));
    assert_ok(syrisc_store_save_partial(store, 1, "second", 6, &test_error));
    syrisc_store_destroy(store);
    test_write("sums.npy.partial/sum.0000000000000003", "first12345678", 13);
    assert_true(finds_partial(&scan, 1, "second") && finds_partial(&scan, 2, "first"));
    assert_false(finds_partial(&scan, 1, "first") || finds_partial(&scan, 3, "first") ||
                 finds_partial(&scan, 4, "first"));
    scan.dataset.numerics = 1;
    assert_false(finds_partial(&scan, 1, "second"));
    scan.dataset.numerics = 0;

    store = fixture_open(&scan);
    fixture_write(&scan, store, 32, 1);
    syrisc_store_drop_partial(store, 1);
    assert_true(exists("sums.npy.partial/journal.0.0"));
    syrisc_store_destroy(store);
    assert_false(finds_partial(&scan, 1, "second"));
    assert_int_equal(fixture_run(&scan, 32), 7);
    assert_false(exists("sums.npy.partial"));
}

static void a_second_run_is_kept_out(void **state)
{
    (void)state;
    FIXTURE(scan, "busy.npy", "busy.tif");
    FIXTURE(rival, "other.npy", "busy.tif");
    struct syrisc_store *store = fixture_open(&scan);
    fixture_write(&scan, store, 32, SIZE_MAX);
    assert_refused(syrisc_store_open(&rival.request, &test_error), "another run");
    assert_false(exists("other.npy.partial"));
    fixture_commit(store);
    fixture_verify(&scan, scan.files[1]);
}

static void a_failed_write_keeps_the_work_and_the_earlier_result(void **state)
{
    (void)state;
    FIXTURE(earlier, "full.npy");
    FIXTURE(scan, "full.npy");
    earlier.dataset.scene = "earlier";
    fixture_run(&earlier, 32);
    struct syrisc_store *store = fixture_open(&scan);
    fixture_write(&scan, store, 32, 2);

    struct rlimit before;
    struct syrisc_error late, early;
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, before.rlim_max});
    bool wrote = fixture_write_patch(&scan, store, fixture_tile(&scan, 32, 4), &late);
    syrisc_store_destroy(store);
    FIXTURE(other, "limited.npy");
    store = syrisc_store_open(&other.request, &early);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_true(!wrote && late.status == SYRISC_FAILED && strstr(late.message, "full.npy"));
    assert_true(!store && strstr(early.message, "ulimit") && !exists("limited.npy.partial"));

    fixture_verify(&earlier, scan.files[0]);
    scan.request.resume = true;
    assert_int_equal(fixture_run(&scan, 32), 6);
    fixture_verify(&scan, scan.files[0]);
}

static bool always(void *user)
{
    (void)user;
    return true;
}

static void drawing_can_be_cancelled_and_resumed(void **state)
{
    (void)state;
    FIXTURE(scan, "slow.png");
    struct syrisc_texts written = {0};
    scan.request.is_cancelled = always;
    struct syrisc_store *store = fixture_open(&scan);
    fixture_write(&scan, store, 32, SIZE_MAX);
    assert_true(!syrisc_store_commit(store, &written, &test_error) && test_error.status == SYRISC_CANCELLED);
    syrisc_store_destroy(store);
    scan.request.is_cancelled = NULL;
    scan.request.resume = true;
    assert_int_equal(fixture_run(&scan, 32), 0);
}

static void run_until_killed(const struct fixture *scan, size_t tile, uint64_t last)
{
    struct syrisc_texts written = {0};
    struct syrisc_store *store = syrisc_store_open(&scan->request, &test_error);
    for (size_t i = 0; store && i < fixture_tiles(scan, tile); i++) {
        struct syrisc_patch patch = fixture_tile(scan, tile, i);
        if (syrisc_store_has(store, &patch))
            continue;
        if (!fixture_write_patch(scan, store, patch, &test_error))
            _exit(1);
        usleep(1000);
        if (!last--)
            raise(SIGKILL);
    }
    _exit(!store || !syrisc_store_commit(store, &written, &test_error));
}

static void killed_runs_add_up(void **state)
{
    (void)state;
    FIXTURE(scan, "killed.tif", "killed.nx");
    uint64_t random = 7;
    int status = 1;
    scan.request.resume = true;
    setenv("SYRISC_CHECKPOINT_SECONDS", "0.002", 1);
    /* No attempt lives long enough to finish alone, at first; a slow disk gets longer ones. */
    for (size_t attempt = 0; status != 0; attempt++) {
        size_t tile = 5 + syrisc_random_next(&random) % 4, last = attempt + syrisc_random_next(&random) % 30;
        assert_false(exists("killed.tif") || exists("killed.nx"));
        pid_t child = fork();
        if (!child)
            run_until_killed(&scan, tile, last);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    }
    unsetenv("SYRISC_CHECKPOINT_SECONDS");
    fixture_verify(&scan, scan.files[0]);
    fixture_verify(&scan, scan.files[1]);
}

struct rank {
    struct fixture scan;
    pthread_barrier_t *barrier;
    struct rank *all;
    uint64_t offer;
    size_t most, written;
    bool ok;
    struct syrisc_error err;
};

static bool minimum(void *user, uint64_t *value)
{
    struct rank *self = user;
    self->offer = *value;
    pthread_barrier_wait(self->barrier);
    for (int i = 0; i < self->scan.request.team.size; i++)
        *value = SYRISC_MIN(*value, self->all[i].offer);
    pthread_barrier_wait(self->barrier);
    return true;
}

static void *play_rank(void *argument)
{
    struct rank *self = argument;
    const struct syrisc_team *team = &self->scan.request.team;
    struct syrisc_texts written = {0};
    struct syrisc_store *store = syrisc_store_open(&self->scan.request, &self->err);
    self->ok = store != NULL;
    for (size_t i = team->rank; self->ok && i < fixture_tiles(&self->scan, 8) && i < self->most;
         i += team->size) {
        struct syrisc_patch patch = fixture_tile(&self->scan, 8, i);
        if (!syrisc_store_has(store, &patch) && ++self->written)
            self->ok = fixture_write_patch(&self->scan, store, patch, &self->err);
    }
    if (self->ok && self->most == SIZE_MAX)
        self->ok = syrisc_store_commit(store, &written, &self->err);
    syrisc_store_destroy(store);
    syrisc_texts_clear(&written);
    return NULL;
}

/* Threads stand in for ranks. The last has its own fingerprint. */
static void play_team(struct rank *ranks, int size, size_t most, uint64_t last_fingerprint)
{
    pthread_barrier_t barrier;
    pthread_t threads[3];
    pthread_barrier_init(&barrier, NULL, size);
    for (int i = 0; i < size; i++) {
        ranks[i] = (struct rank){.barrier = &barrier, .all = ranks, .most = most};
        fixture_init(&ranks[i].scan, (const char *[]){"team.h5", "team.png", NULL});
        ranks[i].scan.request.team = (struct syrisc_team){i, size, minimum, &ranks[i]};
        ranks[i].scan.request.resume = true;
    }
    ranks[size - 1].scan.request.fingerprint = last_fingerprint;
    for (int i = 0; i < size; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, play_rank, &ranks[i]), 0);
    for (int i = 0; i < size; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
}

static void ranks_share_a_store_and_fail_together(void **state)
{
    (void)state;
    struct rank ranks[3];
    play_team(ranks, 2, SIZE_MAX, 99);
    assert_true(!ranks[0].ok && strstr(ranks[0].err.message, "rank 1 failed"));
    assert_true(ranks[0].err.status == SYRISC_BAD_INPUT && strstr(ranks[1].err.message, "another scene"));
    assert_false(exists("team.h5.partial"));

    play_team(ranks, 3, 50, 1);
    play_team(ranks, 2, SIZE_MAX, 1);
    assert_true(ranks[0].ok && ranks[1].ok);
    assert_int_equal(ranks[0].written + ranks[1].written, 72 - 50);
    fixture_verify(&ranks[0].scan, test_path("team.h5"));
    assert_true(exists("team.png") && !exists("team.h5.partial"));
}

static struct syrisc_rectangle draw_rectangle(uint64_t *random, uint32_t most)
{
    uint32_t numbers[5];
    for (size_t i = 0; i < 5; i++)
        numbers[i] = (uint32_t)(syrisc_random_next(random) >> 40);
    return (struct syrisc_rectangle){.frame = numbers[0] % 2,
                                     .x = numbers[1] % 12,
                                     .y = numbers[2] % 12,
                                     .width = 1 + numbers[3] % most,
                                     .height = 1 + numbers[4] % most};
}

static void coverage_agrees_with_a_bitmap(void **state)
{
    (void)state;
    uint64_t random = 1;
    size_t answers[2] = {0};
    for (int round = 0; round < 200; round++) {
        unsigned char journal[SYRISC_IDENTITY_BYTES + 50 * SYRISC_RECTANGLE_BYTES];
        bool bitmap[2][20][20] = {0};
        struct syrisc_coverage coverage = {0};
        syrisc_identity_encode(&(struct syrisc_identity){1, 2, 3}, journal);
        for (size_t i = 0; i < 50; i++) {
            struct syrisc_rectangle r = draw_rectangle(&random, 2 + round % 6);
            syrisc_rectangle_encode(&r, 3, journal + SYRISC_IDENTITY_BYTES + i * SYRISC_RECTANGLE_BYTES);
            for (uint32_t y = r.y; y < r.y + r.height; y++)
                memset(&bitmap[r.frame][y][r.x], true, r.width);
        }
        assert_ok(syrisc_journal_parse(journal, sizeof journal, 3, &coverage, &test_error));
        syrisc_coverage_sort(&coverage);
        for (size_t i = 0; i < 100; i++) {
            struct syrisc_rectangle r = draw_rectangle(&random, 6);
            bool expected = true;
            for (uint32_t y = r.y; y < r.y + r.height; y++)
                expected &= !memchr(&bitmap[r.frame][y][r.x], false, r.width);
            assert_int_equal(syrisc_coverage_contains(&coverage, &r), expected);
            answers[expected]++;
        }
        syrisc_coverage_clear(&coverage);

        size_t at = syrisc_random_next(&random) % sizeof journal;
        journal[at] ^= 1 << round % 8;
        assert_ok(syrisc_journal_parse(journal, sizeof journal, 3, &coverage, &test_error));
        assert_int_equal(coverage.count, at < SYRISC_IDENTITY_BYTES
                                             ? 0
                                             : (at - SYRISC_IDENTITY_BYTES) / SYRISC_RECTANGLE_BYTES);
        syrisc_coverage_clear(&coverage);
    }
    assert_true(answers[0] > 1000 && answers[1] > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_tiling_finishes_the_rest),
        cmocka_unit_test(changes_are_refused_and_cost_nothing),
        cmocka_unit_test(damage_costs_only_work),
        cmocka_unit_test(the_first_journal_format_resumes),
        cmocka_unit_test(only_datasets_with_another_stamp_are_computed_again),
        cmocka_unit_test(partial_sums_last_until_their_tile_is_durable),
        cmocka_unit_test(a_second_run_is_kept_out),
        cmocka_unit_test(a_failed_write_keeps_the_work_and_the_earlier_result),
        cmocka_unit_test(drawing_can_be_cancelled_and_resumed),
        cmocka_unit_test(killed_runs_add_up),
        cmocka_unit_test(ranks_share_a_store_and_fail_together),
        cmocka_unit_test(coverage_agrees_with_a_bitmap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
