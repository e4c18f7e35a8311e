/* What a picture shows, as rows of floats: an image, a sinogram or a contact sheet. */
#pragma once
#include "output/output.h"

struct syrisc_view_range {
    double black, white;
};

struct syrisc_picture_view {
    size_t width, height;
    double pixel_size[2]; /* NAN where rows and columns are no lengths */
    struct syrisc_view_range range;
    bool has_mixed_ranges; /* each cell was scaled by itself, and `range` is 0 to 1 */
    size_t sinogram_row;

    /* The rows come from `pixels`, or else from the drawing's source. */
    float *pixels;
    const struct syrisc_drawing *drawing;
    bool is_sinogram;
    size_t frame, plane;
    size_t file;
    int descriptor;
};

/* Each of these fills the view and chooses its range. Clear it after a failure too. */
bool syrisc_picture_view_image(struct syrisc_picture_view *self, const struct syrisc_drawing *drawing,
                               struct syrisc_error *err);
/* The first projection's row with the most contrast, through all projections. */
bool syrisc_picture_view_sinogram(struct syrisc_picture_view *self, const struct syrisc_drawing *drawing,
                                  struct syrisc_error *err);
/* Evenly spaced pages, reduced to fit about `side` x `side` pixels. Gaps between them are NaN. */
bool syrisc_picture_view_sheet(struct syrisc_picture_view *self, const struct syrisc_drawing *drawing,
                               size_t side, struct syrisc_error *err);

bool syrisc_picture_view_row(struct syrisc_picture_view *self, size_t y, float *row,
                             struct syrisc_error *err);
void syrisc_picture_view_clear(struct syrisc_picture_view *self);

/* Black and white such that a few extreme pixels do not hide the fringes. */
bool syrisc_picture_view_choose_range(struct syrisc_picture_view *self, struct syrisc_error *err);
