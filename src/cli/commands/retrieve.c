#include "cli/retrieval.h"

static const struct syrisc_flag flags[] = {
    SYRISC_MEASUREMENT_FLAGS,
    SYRISC_MATERIAL_FLAGS("paganin, ctf"),
    {"quantity", 0, "thickness|phase", "paganin, ctf: the result, in metres or radians (thickness; phase)."},
    {"flat-level", 0, "COUNTS", "paganin, ctf: an even empty beam, less the dark, in place of flats."},
    {"damping", 0, "LOW, HIGH", "ctf: of low and high frequencies (0, 0.01)."},
    {"align", 0, "on|off", "ctf: shift the holograms onto each other (on)."},
    {"cut-fringes", 0, NULL,
     "paganin: go on where the image's edge cuts fringes that shift the whole result."},
    {"steps", 0, "N", "Positions of the grating, mask or diffuser in a run (the input's, or all frames)."},
    {"periods", 0, "NUMBER", "Periods that a run covers (the input's, or 1)."},
    {"period", 0, "LENGTH", "Of the stepped grating or mask (the input's)."},
    {"stepped", 0, "first|second",
     "Which one is stepped (the input's; or the second grating, the first mask)."},
    {"mask-distance", 0, "LENGTH",
     "From the sample to the first grating, mask or diffuser (the input's, or 0)."},
    {"absorption", 0, "FILE", "stepping: write the first of the result's three layers here."},
    {"phase", 0, "FILE", "stepping: the second, the differential phase."},
    {"unwrap", 0, NULL, "stepping: unwrap the differential phase."},
    {"integrated", 0, "FILE", "stepping: write the wave's phase here."},
    {"empty", 0, "start|end|both",
     "stepping: the ends of a row or column where that phase is 0 (those that look it)."},
    {"direction", 0, "ANGLE", "stepping: of the steps, from +x towards +y (the input's, or 0deg)."},
    {"positions", 0, "LENGTHS", "edge-illumination: of the mask in a run, in place of even steps."},
    {"flat-positions", 0, "LENGTHS", "edge-illumination: those of the flats, where they differ."},
    {"fit", 0, "harmonic|gaussian",
     "edge-illumination: (harmonic for 8 even steps or more to a whole period)."},
    {"window", 0, "N", "speckle: the odd width of the matched window, in pixels (to suit the speckles)."},
    {"search", 0, "N", "speckle: the greatest shift, in pixels (4)."},
    {"transmission", 0, "FILE", "edge-illumination, speckle: write the transmission here."},
    {"refraction", 0, "FILE", "edge-illumination, speckle: write the refraction here."},
    {"dark-field", 0, "FILE", "stepping, edge-illumination, speckle: write the dark field here."},
    {"quiet", 'q', NULL, "Print only errors."},
    SYRISC_FORCE_FLAG,
    SYRISC_DEVICE_FLAGS,
    {0},
};

static bool run(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    return syrisc_command_retrieve(arguments, arguments->operands[0], err);
}

const struct syrisc_command syrisc_retrieve_command = {
    .name = "retrieve",
    .operands = "paganin|ctf|stepping|edge-illumination|speckle INPUT",
    .help = "Retrieve thickness from phase contrast, or three contrasts from steps or speckles.",
    .least_operands = 2,
    .most_operands = 2,
    .flags = flags,
    .run = run,
};
