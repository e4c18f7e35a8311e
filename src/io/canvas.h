/* A white sheet that cairo draws on, for plots and drawings. Lengths are in points from its top left. */
#pragma once
#include "base/string.h"

#include <cairo.h>

enum { SYRISC_INK = 0x222222, SYRISC_FAINT_INK = 0x666666 };

struct syrisc_canvas {
    cairo_t *cairo;
    bool is_svg;
    struct syrisc_string file, texts; /* an SVG's words are elements, which can be searched and edited */
};

/* An SVG for a `scale` of 0, or else an image with so many pixels to a point. It must stay where it is.
 * Failures show when it is finished. */
void syrisc_canvas_begin(struct syrisc_canvas *self, int width, int height, double scale);
/* Gives the SVG or PNG, and clears the canvas. Free the result. `bytes` may be NULL. */
char *syrisc_canvas_finish(struct syrisc_canvas *self, size_t *bytes, struct syrisc_error *err);
void syrisc_canvas_clear(struct syrisc_canvas *self);
/* The `scale` for a file, whose name must end in .svg or .png. */
bool syrisc_canvas_scale_for(const char *path, double *scale, struct syrisc_error *err);
/* Finishes the canvas into a file. */
bool syrisc_canvas_save(struct syrisc_canvas *self, const char *path, struct syrisc_error *err);

/* Colours that colour-blind readers can tell apart, repeated as needed. */
uint32_t syrisc_canvas_palette(size_t index);
void syrisc_canvas_colour(struct syrisc_canvas *self, uint32_t rgb, double opacity);
/* Adds to the path. */
void syrisc_canvas_line(struct syrisc_canvas *self, double x, double y, double right, double down);
void syrisc_canvas_stroke(struct syrisc_canvas *self, uint32_t rgb, double width);
void syrisc_canvas_dash(struct syrisc_canvas *self, uint32_t rgb, double width);

struct syrisc_lettering {
    double size;
    double anchor; /* 0, 0.5 or 1 where the point lies at the start, the middle or the end of the baseline */
    double room;   /* a wider text shrinks, and then loses its end */
    bool is_faint, runs_up;
};
/* Returns the width. The text may be NULL. Above the sheet, it is only measured. */
double syrisc_canvas_text(struct syrisc_canvas *self, double x, double y, struct syrisc_lettering style,
                          const char *text);
void syrisc_canvas_printf(struct syrisc_canvas *self, double x, double y, struct syrisc_lettering style,
                          const char *format, ...) SYRISC_PRINTF(5, 6);

/* A bar of a round length that starts at x, and is at most `room` points long. Returns the length in metres.
 */
double syrisc_canvas_scale_bar(struct syrisc_canvas *self, double x, double y, double room,
                               double metres_per_point);
/* To three digits, with a micro sign. */
struct syrisc_label syrisc_canvas_length(double metres);
