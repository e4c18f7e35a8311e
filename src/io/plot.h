/* Line plots. */
#pragma once
#include "base/error.h"

struct syrisc_curve {
    const char *label;
    const double *x, *y;
    size_t count;
    bool markers;
};

struct syrisc_plot {
    const char *title, *x_label, *y_label;
    bool log_x, log_y;
    const struct syrisc_curve *curves;
    size_t curve_count;
};

/* The extension picks the format: .svg or .png. */
bool syrisc_plot_write(const struct syrisc_plot *plot, const char *path, struct syrisc_error *err);
