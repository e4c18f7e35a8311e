/* Drivers have miscompiled kernels without a word. So programs first solve a problem whose answer is known,
 * and the verdict is kept with the kernel cache. Thread-safe. */
#pragma once
#include "base/string.h"
#include "compute/queue.h"

/* How programs are compiled. Kernels see CAUTIOUS, and then leave out what has tripped compilers. */
enum syrisc_variant { SYRISC_TUNED, SYRISC_CAUTIOUS, SYRISC_UNOPTIMISED, SYRISC_VARIANTS };

struct syrisc_check {
    char name[96];
    uint64_t key; /* tells apart checks of one name that compile other programs */
    double tolerance;
    /* Sets the relative error. The queue is the check's own, with its own memory account. */
    bool (*measure)(const void *problem, struct syrisc_queue *queue, enum syrisc_variant variant,
                    double *error, struct syrisc_error *err);
    const void *problem;
};

/* Finds the first variant that passes. The programs that it used are compiled so from then on, for every
 * queue of the device. `variant` may be NULL. */
bool syrisc_check_pass(const struct syrisc_check *check, struct syrisc_queue *queue,
                       enum syrisc_variant *variant, struct syrisc_error *err);
bool syrisc_queue_is_checking(const struct syrisc_queue *queue);
struct syrisc_device *syrisc_queue_device(const struct syrisc_queue *queue);
/* From now on, the device disregards stored verdicts and appends a line for each check that passes. */
void syrisc_device_report_checks(struct syrisc_device *device, struct syrisc_string *report);
