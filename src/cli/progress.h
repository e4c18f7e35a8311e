/* A progress bar with the time left, on a terminal's standard error. A zeroed struct is ready. */
#pragma once
#include <stdbool.h>

struct syrisc_progress_bar {
    double first_time, first_fraction; /* of the first progress, which comes after compiling */
    bool drawn;
};

double syrisc_progress_now(void);
/* A syrisc_progress_callback. */
bool syrisc_progress_draw(void *bar, double fraction);
void syrisc_progress_erase(struct syrisc_progress_bar *self);
