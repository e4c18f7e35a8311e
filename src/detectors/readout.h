/* Turns a tile's sums into its pixels on one queue: blur, binning, noise and digitising. */
#pragma once
#include "base/frame.h"
#include "compute/queue.h"
#include "detectors/incidence.h"

struct syrisc_readout_setup {
    const struct syrisc_detector *detector;
    enum syrisc_precision precision;
    long tile[2], halo[2]; /* in detector pixels */
    long stray[2];         /* the part of the halo that a turned panel takes its pixels from */
    long oversample[2];
    bool periodic;         /* the tile is the whole image and has no halo: blurs wrap around */
    double source_blur[2]; /* FWHM of a Gaussian at the detector, applied before binning */
    double applied[2];     /* the variance in pixels of the detector's own Gaussian that the sums have had */
    struct syrisc_incidence incidence;
    uint64_t seed;
};

struct syrisc_readout;

/* Device memory that a readout takes for itself. Needs no device. */
size_t syrisc_readout_memory(const struct syrisc_readout_setup *finish);
struct syrisc_readout *syrisc_readout_create(struct syrisc_queue *queue,
                                             const struct syrisc_readout_setup *finish,
                                             struct syrisc_error *err);
void syrisc_readout_destroy(struct syrisc_readout *self);

/* `sums` holds reals ordered [bin][channel][y][x], (tile + 2 halo) x oversample along each axis, and may be
 * overwritten. Each is the channel's sum over the photons that a whole detector pixel would receive in one
 * exposure at that sample's intensity, so binning averages. For a relative detector that does not need the
 * flux, it is the relative intensity; for one that does, `empty` is the signal of the empty beam. `pixels`
 * receives [bin][y][x] of the tile, as the detector's `sample` if it is digital and else as reals. `first` is
 * the tile's first pixel in the image; the tile may reach past the image's far edges. */
bool syrisc_readout_run(struct syrisc_readout *self, struct syrisc_buffer *sums, double empty,
                        const struct syrisc_frame *frame, size_t distance, const long first[2],
                        struct syrisc_buffer *pixels, struct syrisc_error *err);
