/* A block's lattice of cells on the device: the host side of kernels/engine/cells.cl. */
#pragma once
#include "engine/renderer.h"

/* What the survey of a pass found in a cell. */
struct syrisc_findings {
    float misplaced[2]; /* along each of the pass's axes: light that it cannot follow, as a sum of squared
                           lengths */
    float jumps;        /* the same for edges along the grid, which lie up to half a sample wrong */
    float diffracted;   /* likewise, what edges diffract that rays miss, or that lies beyond a wave's band */
    float tensor[3]; /* uu, uv, vv: the directions in which the thickness is rough, from sample to sample */
    float strayed;   /* light that leaves the cell, as a sum of lengths */
    float light;
    float rims; /* the points in its share that have a strong one, weighted by how strong */
    float points;
};

/* A cell's pixels in one bin, as shares of the whole beam. */
struct syrisc_measure {
    float square, largest, sum;
};

struct syrisc_cells {
    long first[2], size[2]; /* of the block, within the image, and of what a turned panel sees around it */
    long count[2];          /* of cells */
    long spacing[2];        /* in pixels, of the lines that are surveyed */
    double ring;            /* the pixels beyond the block whose light reaches it */

    /* Filled by syrisc_cells_measure. */
    struct syrisc_findings *findings;
    struct syrisc_measure *measures; /* [bin][cell] */

    struct syrisc_buffer *label_buffer, *point_buffer, *sum_buffer;
    struct syrisc_raster blurred;
};

/* Lays the renderer's cells over its task. */
bool syrisc_cells_begin(struct syrisc_renderer *renderer, struct syrisc_error *err);
void syrisc_cells_destroy(struct syrisc_cells *self);
/* The patch of each cell, or -1, for the passes that follow. */
bool syrisc_cells_send_labels(struct syrisc_renderer *renderer, const int *labels, struct syrisc_error *err);

/* These two follow the projection of the piece at hand. */
bool syrisc_cells_draw_share(struct syrisc_renderer *renderer, const struct syrisc_addition *addition,
                             struct syrisc_error *err);
bool syrisc_cells_survey(struct syrisc_renderer *renderer, const struct syrisc_addition *addition,
                         bool is_empty, double share, struct syrisc_error *err);

/* Waits for the measures of an image on the common grid, and for the findings since the last call. */
bool syrisc_cells_measure(struct syrisc_renderer *renderer, const struct syrisc_raster *image,
                          struct syrisc_error *err);

static inline bool syrisc_is_outer_cell(const struct syrisc_cells *self, long index)
{
    long x = index % self->count[0], y = index / self->count[0];
    return x == 0 || y == 0 || x == self->count[0] - 1 || y == self->count[1] - 1;
}

static inline size_t syrisc_cell_count(const struct syrisc_cells *self)
{
    return (size_t)(self->count[0] * self->count[1]);
}
