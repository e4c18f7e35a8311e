#include "base/hash.h"
#include "engine/scheduler.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { TASKS = 200, WORKERS = 6 };
static const size_t TEAMS[WORKERS] = {0, 1, 2, 0, 1, 2};

struct table {
    struct syrisc_scheduler *scheduler;
    atomic_int claims[2 * TASKS];
};

struct player {
    struct table *table;
    size_t worker;
    uint64_t random;
};

/* Team 1 is slow, device 2 fails at some point, and every tenth task has a sequel. */
static void *play(void *argument)
{
    struct player *self = argument;
    struct syrisc_scheduler *scheduler = self->table->scheduler;
    for (size_t task; syrisc_scheduler_take(scheduler, self->worker, &task);) {
        usleep((useconds_t)(syrisc_random_next(&self->random) % (TEAMS[self->worker] == 1 ? 8000 : 100)));
        if (TEAMS[self->worker] == 2 && syrisc_random_next(&self->random) % 30 == 0) {
            syrisc_scheduler_retire(scheduler, self->worker);
        } else if (syrisc_scheduler_claim(scheduler, self->worker)) {
            size_t sequel = TASKS + task;
            atomic_fetch_add(&self->table->claims[task], 1);
            syrisc_scheduler_settle(scheduler, self->worker, task < TASKS && task % 10 == 0 ? &sequel : NULL);
        }
    }
    return NULL;
}

static void every_task_is_claimed_exactly_once(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct table table = {.scheduler = syrisc_scheduler_create(TASKS, seed % 2 ? SIZE_MAX : 8, TEAMS,
                                                                   WORKERS, &test_error)};
        struct player players[WORKERS];
        pthread_t threads[WORKERS];
        for (size_t i = 0; i < WORKERS; i++) {
            players[i] = (struct player){&table, i, seed * WORKERS + i};
            assert_int_equal(pthread_create(&threads[i], NULL, play, &players[i]), 0);
        }
        for (size_t i = 0; i < WORKERS; i++)
            pthread_join(threads[i], NULL);
        for (size_t i = 0; i < SYRISC_COUNT_OF(table.claims); i++)
            assert_int_equal(atomic_load(&table.claims[i]), i < TASKS || i % 10 == 0);
        assert_near(syrisc_scheduler_progress(table.scheduler), 1, 0);
        syrisc_scheduler_destroy(table.scheduler);
    }
}

static void a_stalled_device_is_overtaken(void **state)
{
    (void)state;
    struct syrisc_scheduler *scheduler = syrisc_scheduler_create(3, SIZE_MAX, TEAMS, 2, &test_error);
    size_t task = 0, stalled = 0;
    assert_true(syrisc_scheduler_take(scheduler, 1, &stalled));
    for (int i = 0; i < 3; i++) {
        assert_true(syrisc_scheduler_take(scheduler, 0, &task) && syrisc_scheduler_claim(scheduler, 0));
        syrisc_scheduler_settle(scheduler, 0, NULL);
    }
    assert_int_equal(task, stalled);
    assert_false(syrisc_scheduler_advance(scheduler, 1, 0.5) || syrisc_scheduler_claim(scheduler, 1));
    assert_false(syrisc_scheduler_take(scheduler, 1, &task));
    syrisc_scheduler_destroy(scheduler);
}

static void nobody_runs_far_ahead_of_a_stalled_device(void **state)
{
    (void)state;
    enum { LEAD = 5 };
    struct syrisc_scheduler *scheduler = syrisc_scheduler_create(TASKS, LEAD, TEAMS, 2, &test_error);
    size_t task = 0, stalled = 0;
    assert_true(syrisc_scheduler_take(scheduler, 1, &stalled));
    while (task != stalled) {
        assert_true(syrisc_scheduler_take(scheduler, 0, &task) && syrisc_scheduler_claim(scheduler, 0));
        assert_true(task < stalled + LEAD);
        syrisc_scheduler_settle(scheduler, 0, NULL);
    }
    assert_true(syrisc_scheduler_take(scheduler, 0, &task));
    assert_int_equal(task, stalled + LEAD);
    syrisc_scheduler_destroy(scheduler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_is_claimed_exactly_once),
        cmocka_unit_test(a_stalled_device_is_overtaken),
        cmocka_unit_test(nobody_runs_far_ahead_of_a_stalled_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
