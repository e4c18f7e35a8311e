/* A white sheet that becomes SVG or PNG. y grows downwards. Drawing never reports failure: saving does. */
#pragma once
#include "base/string.h"

struct syrisc_point {
    double x, y;
};

struct syrisc_pen {
    uint32_t colour; /* 0xRRGGBB */
    double width;
};

struct syrisc_lettering {
    double size;
    double anchor; /* 0, 0.5 or 1: the point lies on the baseline at the text's start, middle or end */
    bool upwards;
};

struct syrisc_canvas {
    long width, height;
    struct syrisc_string svg;
    uint8_t *rgb, *ink; /* for PNG: the picture, and the cover of the line being drawn */
};

/* Clear the canvas after a failure too. */
bool syrisc_canvas_begin(struct syrisc_canvas *self, long width, long height, bool as_png,
                         struct syrisc_error *err);
/* A single point gives a dot as wide as the pen. */
void syrisc_canvas_line(struct syrisc_canvas *self, const struct syrisc_point *points, size_t count,
                        struct syrisc_pen pen);
void syrisc_canvas_text(struct syrisc_canvas *self, struct syrisc_point place, const char *text,
                        struct syrisc_lettering lettering);
bool syrisc_canvas_save(struct syrisc_canvas *self, const char *path, struct syrisc_error *err);
void syrisc_canvas_clear(struct syrisc_canvas *self);

/* The strokes of the next UTF-8 character, which is passed. Each is a run of x, y digit pairs, and spaces
 * part them. y is 2 on the baseline and 8 at the top of capitals; a letter's size is SYRISC_FONT_UNITS. */
#define SYRISC_FONT_UNITS 9.0
const char *syrisc_font_next(const char **text, double *advance);
double syrisc_font_width(const char *text, double size);
