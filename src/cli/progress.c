#include "cli/progress.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

enum { WIDTH = 30 };

double syrisc_progress_now(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
}

bool syrisc_progress_draw(void *bar, double fraction)
{
    struct syrisc_progress_bar *self = bar;
    double now = syrisc_progress_now();
    if (self->first_fraction == 0) {
        self->first_time = now;
        self->first_fraction = fraction;
    }
    char line[WIDTH + 1] = "", left[40] = "";
    for (int i = 0; i < WIDTH; i++)
        line[i] = i < (int)(fraction * WIDTH) ? '#' : '-';
    if (fraction >= 1) {
        snprintf(left, sizeof left, "finishing");
    } else if (fraction > self->first_fraction && now - self->first_time > 0.3) {
        long seconds =
            lround(fmin((now - self->first_time) * (1 - fraction) / (fraction - self->first_fraction), 1e9));
        snprintf(left, sizeof left, "%ld:%02ld:%02ld left", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    fprintf(stderr, "\r[%s] %3d %%  %s\033[K", line, (int)(100 * fraction), left);
    self->drawn = true;
    return true;
}

void syrisc_progress_erase(struct syrisc_progress_bar *self)
{
    if (self->drawn)
        fputs("\r\033[K", stderr);
}
