/* The inside of a readout, which its transpose shares. */
#pragma once
#include "detectors/chain.h"
#include "detectors/type.h"

struct syrisc_step_tables {
    struct syrisc_buffer *starts, *weights;
};

struct syrisc_readout {
    struct syrisc_queue *queue;
    struct syrisc_readout_setup finish;
    const struct syrisc_detector_details *details;
    struct syrisc_chain chain;
    struct syrisc_step_tables tables[SYRISC_COUNT_OF(((struct syrisc_chain *)0)->steps)];
    struct syrisc_buffer *scratch[SYRISC_SUMS], *blur_map, *gain_map;
    struct syrisc_buffer *clusters;
    size_t cluster_count;
    struct syrisc_buffer *flat; /* the sensitivity of the tile that begins at `flat_first` */
    long flat_first[2];
};

bool syrisc_readout_update_flat(struct syrisc_readout *self, const long first[2], struct syrisc_error *err);
/* Of a measured blur or an aperture, in samples. */
void syrisc_readout_window_reach(const struct syrisc_readout *self, const struct syrisc_step *step,
                                 long reach[2]);
/* Follows the panel's map from the step's outputs to its inputs, or with `back` adds to those. */
bool syrisc_readout_warp(struct syrisc_readout *self, const struct syrisc_step *step, const long first[2],
                         const struct syrisc_buffer *in, const struct syrisc_buffer *out, bool back,
                         struct syrisc_error *err);
