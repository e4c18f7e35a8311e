/* The steps that lead from a tile's sums to its pixels. Planning them needs no device. */
#pragma once
#include "detectors/band.h"
#include "detectors/readout.h"

enum syrisc_step_kind {
    SYRISC_STEP_BIN,
    SYRISC_STEP_ROWS,
    SYRISC_STEP_COLUMNS,
    SYRISC_STEP_XRAYS,
    SYRISC_STEP_MEASURED,
    SYRISC_STEP_VARYING,
    SYRISC_STEP_READOUT
};

/* Reads planes of `from` samples and writes planes of `to`. None writes more than the sums hold. */
struct syrisc_step {
    enum syrisc_step_kind kind;
    long from[2], to[2];
    size_t planes;             /* that it writes */
    size_t channels;           /* of each bin that it reads */
    long first[2], samples[2]; /* the tile's first input, and the inputs to a pixel */
    struct syrisc_band band;
};

struct syrisc_chain {
    struct syrisc_step steps[12]; /* two smoothings of four bands, X-rays, a window and the readout */
    size_t count;
    size_t scratch; /* reals; steps write to the scratch and the sums in turn, and the last to the pixels */
};

void syrisc_chain_plan(struct syrisc_chain *self, const struct syrisc_readout_setup *finish);
