/* Hands out tasks to workers of unequal speed, so that all finish together. Thread-safe, and knows no
 * device. */
#pragma once
#include "base/error.h"

struct syrisc_scheduler;

/* Tickets are 0 to count - 1, assigned in order and less than `lead` past any that a worker still holds.
 * `devices` numbers each worker's device; worker i starts with task i. */
struct syrisc_scheduler *syrisc_scheduler_create(size_t count, size_t lead, const size_t *devices,
                                                 size_t workers, struct syrisc_error *err);
void syrisc_scheduler_destroy(struct syrisc_scheduler *self);

/* Waits for work; false when there will be none. Near the end a slow worker gets nothing that others would
 * finish sooner. An idle one gets a second copy of what a much slower one holds. */
bool syrisc_scheduler_take(struct syrisc_scheduler *self, size_t worker, size_t *task);
/* Starts the clock of the worker's task again, after a set-up that later tasks will not need. */
void syrisc_scheduler_restart(struct syrisc_scheduler *self, size_t worker);
/* Notes how far the worker is. False once its task is no longer wanted. */
bool syrisc_scheduler_advance(struct syrisc_scheduler *self, size_t worker, double fraction);
/* True if the worker is the first to finish its task. It must then use the result and call settle. */
bool syrisc_scheduler_claim(struct syrisc_scheduler *self, size_t worker);
/* Ends the worker's task. `sequel`, unless NULL, is a further task of `count` or above, assigned next. */
void syrisc_scheduler_settle(struct syrisc_scheduler *self, size_t worker, const size_t *sequel);
/* The worker's device has failed: its tasks go to the others. False if there are none. */
bool syrisc_scheduler_retire(struct syrisc_scheduler *self, size_t worker);
void syrisc_scheduler_stop(struct syrisc_scheduler *self);

double syrisc_scheduler_progress(struct syrisc_scheduler *self);
