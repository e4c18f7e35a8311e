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
    SYRISC_STEP_MIX,
    SYRISC_STEP_WARP,
    SYRISC_STEP_APERTURE,
    SYRISC_STEP_COUNT,
    SYRISC_STEP_READOUT
};

/* Steps write to the scratch and the sums in turn. The parts of a mixture all read the same one of these,
 * work in the two branches, and are mixed into the other. */
enum syrisc_slot { SYRISC_SCRATCH, SYRISC_BRANCH, SYRISC_OTHER_BRANCH, SYRISC_SUMS, SYRISC_PIXELS };

/* Reads planes of `from` samples and writes planes of `to`. None writes more than the sums hold. */
struct syrisc_step {
    enum syrisc_step_kind kind;
    enum syrisc_slot in, out;
    long from[2], to[2];
    size_t planes;             /* that it writes */
    size_t channels;           /* of each bin that it reads */
    long first[2], samples[2]; /* the tile's first input, and the inputs to a pixel */
    struct syrisc_band band;
    size_t part;  /* of a mixture, whose first part overwrites where the others add */
    double share; /* of that part */
};

struct syrisc_chain {
    struct syrisc_step steps[16 + 11 * SYRISC_MOST_PARTS]; /* a smoothing takes up to four */
    size_t count;
    size_t reals[SYRISC_SUMS]; /* in each slot that the readout must provide */
};

void syrisc_chain_plan(struct syrisc_chain *self, const struct syrisc_readout_setup *finish);
