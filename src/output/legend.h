/* The strip below a picture for people: a scale bar and a grey scale. */
#pragma once
#include "io/canvas.h"
#include "output/view.h"

/* The least width of a picture with a strip. */
enum { SYRISC_LEGEND_WIDTH = 320 };

/* Begins the canvas as an image, about as wide as the view or 8192 pixels. `unit` may be NULL. */
void syrisc_legend_draw(struct syrisc_canvas *canvas, const struct syrisc_picture_view *view,
                        double magnification, const char *unit);
