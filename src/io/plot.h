/* Line plots. */
#pragma once
#include "io/canvas.h"

struct syrisc_curve {
    const char *label;
    const double *x, *y;
    size_t count;
    bool markers; /* a dot on each point, besides the line */
};

struct syrisc_plot {
    const char *title, *x_label, *y_label;
    bool log_x, log_y;
    const struct syrisc_curve *curves;
    size_t curve_count;
};

/* The extension picks the format: .svg or .png. Texts may be NULL. Points that are not finite, or on a
 * logarithmic axis not positive or 16 decades below the greatest, leave a gap. */
bool syrisc_plot_write(const struct syrisc_plot *plot, const char *path, struct syrisc_error *err);
/* Begins the canvas, and draws on it. */
void syrisc_plot_draw(const struct syrisc_plot *plot, struct syrisc_canvas *canvas, double scale);
