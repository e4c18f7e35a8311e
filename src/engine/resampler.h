/* Adds a piece's recorded intensities onto a tile's common grid, on one queue. */
#pragma once
#include "plan/piece.h"
#include "propagation/table_cache.h"

/* Planes of reals on a grid whose sample i lies at (phase + i) / samples pixels. */
struct syrisc_raster {
    struct syrisc_buffer *buffer;
    long first[2], size[2];
    double samples[2], phase[2];
};

struct syrisc_resampler {
    struct syrisc_queue *queue;
    const struct syrisc_plan *plan;
    struct syrisc_table_cache *cache;
    size_t planes; /* of its rasters; 0 for the plan's images and channels */
};

/* Adds `factor` times what the cells of `to` take of `from`, which is dark beyond its ends unless the plan is
 * periodic. */
bool syrisc_resample(const struct syrisc_resampler *self, const struct syrisc_raster *from,
                     const struct syrisc_sensitivity cells[2], double factor, const struct syrisc_raster *to,
                     struct syrisc_error *err);
/* Fills pixels from the common grid, with a Gaussian for the blur that the readout would add. Reserves their
 * buffer. */
bool syrisc_resample_to_pixels(const struct syrisc_resampler *self, const struct syrisc_raster *from,
                               struct syrisc_raster *to, struct syrisc_error *err);
/* As syrisc_resample, onto the common grid, from a pass at any angle. */
bool syrisc_resample_pass(const struct syrisc_resampler *self, const struct syrisc_pass *pass,
                          const struct syrisc_raster *from, double factor, const struct syrisc_raster *to,
                          struct syrisc_error *err);
/* Its transpose for a pass that is not turned, which adds to `from`. */
bool syrisc_resample_pass_back(const struct syrisc_resampler *self, const struct syrisc_pass *pass,
                               const struct syrisc_raster *from, double factor,
                               const struct syrisc_raster *to, struct syrisc_error *err);
/* Adds `factor` times `from` to `to`, which are alike, and may then raise what is negative to 0. */
bool syrisc_add_rasters(const struct syrisc_resampler *self, const struct syrisc_raster *from, double factor,
                        const struct syrisc_raster *to, bool clips, struct syrisc_error *err);
