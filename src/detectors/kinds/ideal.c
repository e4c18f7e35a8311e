#include "detectors/type.h"

static const struct syrisc_key keys[] = {{0}};

const struct syrisc_detector_type syrisc_ideal_detector = {
    .name = "ideal",
    .help =
        "Records the number of photons relative to the empty beam; with noise, it needs flux and exposure.",
    .keys = keys,
    .is_relative = true,
};
