#include "base/hash.h"
#include "engine/dealer.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { TICKETS = 200, WORKERS = 6 };
static const size_t TEAMS[WORKERS] = {0, 1, 2, 0, 1, 2};

struct table {
    struct syrisc_dealer *dealer;
    atomic_int claims[2 * TICKETS];
};

struct player {
    struct table *table;
    size_t seat;
    uint64_t random;
};

/* Team 1 is slow, team 2 fails at some point, and every tenth ticket has a sequel. */
static void *play(void *argument)
{
    struct player *self = argument;
    struct syrisc_dealer *dealer = self->table->dealer;
    for (size_t ticket; syrisc_dealer_take(dealer, self->seat, &ticket);) {
        usleep((useconds_t)(syrisc_random_next(&self->random) % (TEAMS[self->seat] == 1 ? 8000 : 100)));
        if (TEAMS[self->seat] == 2 && syrisc_random_next(&self->random) % 30 == 0) {
            syrisc_dealer_retire(dealer, self->seat);
        } else if (syrisc_dealer_claim(dealer, self->seat)) {
            size_t sequel = TICKETS + ticket;
            atomic_fetch_add(&self->table->claims[ticket], 1);
            syrisc_dealer_settle(dealer, self->seat, ticket < TICKETS && ticket % 10 == 0 ? &sequel : NULL);
        }
    }
    return NULL;
}

static void every_ticket_is_claimed_exactly_once(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct table table = {
            .dealer = syrisc_dealer_create(TICKETS, seed % 2 ? SIZE_MAX : 8, TEAMS, WORKERS, &test_error)};
        struct player players[WORKERS];
        pthread_t threads[WORKERS];
        for (size_t i = 0; i < WORKERS; i++) {
            players[i] = (struct player){&table, i, seed * WORKERS + i};
            assert_int_equal(pthread_create(&threads[i], NULL, play, &players[i]), 0);
        }
        for (size_t i = 0; i < WORKERS; i++)
            pthread_join(threads[i], NULL);
        for (size_t i = 0; i < SYRISC_COUNT_OF(table.claims); i++)
            assert_int_equal(atomic_load(&table.claims[i]), i < TICKETS || i % 10 == 0);
        assert_near(syrisc_dealer_progress(table.dealer), 1, 0);
        syrisc_dealer_destroy(table.dealer);
    }
}

static void a_stalled_device_is_overtaken(void **state)
{
    (void)state;
    struct syrisc_dealer *dealer = syrisc_dealer_create(3, SIZE_MAX, TEAMS, 2, &test_error);
    size_t ticket = 0, stalled = 0;
    assert_true(syrisc_dealer_take(dealer, 1, &stalled));
    for (int i = 0; i < 3; i++) {
        assert_true(syrisc_dealer_take(dealer, 0, &ticket) && syrisc_dealer_claim(dealer, 0));
        syrisc_dealer_settle(dealer, 0, NULL);
    }
    assert_int_equal(ticket, stalled);
    assert_false(syrisc_dealer_advance(dealer, 1, 0.5) || syrisc_dealer_claim(dealer, 1));
    assert_false(syrisc_dealer_take(dealer, 1, &ticket));
    syrisc_dealer_destroy(dealer);
}

static void nobody_runs_far_ahead_of_a_stalled_device(void **state)
{
    (void)state;
    enum { LEAD = 5 };
    struct syrisc_dealer *dealer = syrisc_dealer_create(TICKETS, LEAD, TEAMS, 2, &test_error);
    size_t ticket = 0, stalled = 0;
    assert_true(syrisc_dealer_take(dealer, 1, &stalled));
    while (ticket != stalled) {
        assert_true(syrisc_dealer_take(dealer, 0, &ticket) && syrisc_dealer_claim(dealer, 0));
        assert_true(ticket < stalled + LEAD);
        syrisc_dealer_settle(dealer, 0, NULL);
    }
    assert_true(syrisc_dealer_take(dealer, 0, &ticket));
    assert_int_equal(ticket, stalled + LEAD);
    syrisc_dealer_destroy(dealer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_ticket_is_claimed_exactly_once),
        cmocka_unit_test(a_stalled_device_is_overtaken),
        cmocka_unit_test(nobody_runs_far_ahead_of_a_stalled_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
