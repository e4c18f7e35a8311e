/* Hands out tickets to workers of unequal speed, so that all finish together. Thread-safe, and knows no
 * device. */
#pragma once
#include "base/error.h"

struct syrisc_dealer;

/* Tickets are 0 to count - 1, dealt in order and less than `lead` past any that a worker still holds. `teams`
 * numbers each worker's device; worker i starts with ticket i. */
struct syrisc_dealer *syrisc_dealer_create(size_t count, size_t lead, const size_t *teams, size_t workers,
                                           struct syrisc_error *err);
void syrisc_dealer_destroy(struct syrisc_dealer *self);

/* Waits for work; false when there will be none. Near the end a slow worker gets nothing that others would
 * finish sooner. An idle one gets a second copy of what a much slower one holds. */
bool syrisc_dealer_take(struct syrisc_dealer *self, size_t worker, size_t *ticket);
/* Starts the clock of the worker's ticket again, after a set-up that later tickets will not need. */
void syrisc_dealer_restart(struct syrisc_dealer *self, size_t worker);
/* Notes how far the worker is. False once its ticket is no longer wanted. */
bool syrisc_dealer_advance(struct syrisc_dealer *self, size_t worker, double fraction);
/* True if the worker is the first to finish its ticket. It must then use the result and call settle. */
bool syrisc_dealer_claim(struct syrisc_dealer *self, size_t worker);
/* Ends the worker's ticket. `sequel`, unless NULL, is a further ticket of `count` or above, dealt next. */
void syrisc_dealer_settle(struct syrisc_dealer *self, size_t worker, const size_t *sequel);
/* The worker's device has failed: its tickets go to the others. False if there are none. */
bool syrisc_dealer_retire(struct syrisc_dealer *self, size_t worker);
void syrisc_dealer_stop(struct syrisc_dealer *self);

double syrisc_dealer_progress(struct syrisc_dealer *self);
