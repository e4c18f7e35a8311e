/* Filters an image in Fourier space. Its edges are mirrored, so that nothing wraps around and noise stays
 * even. */
#pragma once
#include "propagation/general/grid.h"
#include "retrieve/retrieval.h"

struct syrisc_filter {
    struct syrisc_retrieval *retrieval;
    struct syrisc_window window;
    struct syrisc_grid *grid;
    struct syrisc_buffer *image; /* floats of the frames' size, on their way in and out */
    double zoom[2]; /* by which images are enlarged about their middle on the way in; at first 1 */
};

/* `reach` is how far the filter's kernel extends, in pixels. `spectra` further ones must fit on the device.
 * Clear it after a failure too. */
bool syrisc_filter_init(struct syrisc_filter *self, struct syrisc_retrieval *retrieval, const double reach[2],
                        size_t spectra, struct syrisc_error *err);
void syrisc_filter_clear(struct syrisc_filter *self);

/* An image that fades to nothing at its edges suits correlations, which mirror images would confuse. */
enum syrisc_edges { SYRISC_MIRRORED, SYRISC_FADED };

/* Leaves the spectrum of the image less 1 in the grid. */
bool syrisc_filter_forward(struct syrisc_filter *self, const float *pixels, enum syrisc_edges edges,
                           struct syrisc_error *err);
/* Runs a kernel of retrieve/filter.cl over the spectrum. */
bool syrisc_filter_launch(const struct syrisc_filter *self, const char *name,
                          const struct syrisc_argument *arguments, struct syrisc_error *err);
/* The first four arguments of such a kernel. */
#define SYRISC_SPECTRUM(grid)                                                                                \
    SYRISC_BUFFER((grid)->spectrum),                                                                         \
        SYRISC_INT2((grid)->shape.lines[1].length, (grid)->shape.lines[0].bins),                             \
        SYRISC_INT((grid)->shape.lines[1].bins), SYRISC_BUFFER((grid)->frequencies)
/* Gives `scale` times the filtered image, or with `takes_logarithm` times the logarithm of 1 more. */
bool syrisc_filter_backward(struct syrisc_filter *self, double scale, bool takes_logarithm, float *pixels,
                            struct syrisc_error *err);
