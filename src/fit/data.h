/* The measured pixels that a fit compares, laid out as the scene gives them. */
#pragma once
#include "scene/experiment.h"

struct syrisc_data_request {
    char *paths[3]; /* by enum syrisc_frame_kind; only the first is needed */
    char *frames, *crop, *mask;
    int heeds_monitor;
};

/* Images are ordered [frame][distance][bin], and hold the crop alone. */
struct syrisc_data {
    size_t first_frame, frame_step, frame_count; /* among the scene's projections */
    size_t distances, bins;
    size_t first[2], size[2];
    size_t area, images, count, used; /* pixels of an image, and of all: with and without those left out */
    float *pixels;                    /* NAN where they are left out */

    bool lacks_dark;   /* what a pixel reads without light has been taken away */
    float *beam;       /* with flats, which divide the pixels: those over the first's mean; else NULL */
    size_t flat_count; /* that were averaged for each frame */
    bool flats_differ; /* from frame to frame */
};

/* Clear it after a failure too. */
bool syrisc_data_read(struct syrisc_data *self, const struct syrisc_data_request *request,
                      const struct syrisc_experiment *experiment, struct syrisc_texts *warnings,
                      struct syrisc_error *err);
void syrisc_data_clear(struct syrisc_data *self);

static inline size_t syrisc_data_planes(const struct syrisc_data *self)
{
    return self->distances * self->bins;
}

/* The scene's number of a frame. */
static inline size_t syrisc_data_frame(const struct syrisc_data *self, size_t index)
{
    return self->first_frame + index * self->frame_step;
}
