#include "cli/retrieval.h"

static const struct syrisc_flag flags[] = {
    SYRISC_MEASUREMENT_FLAGS,
    {"flat-level", 0, "COUNTS", "An even empty beam, less the dark, in place of flats."},
    {"slices", 0, "A:B", "Only these slices, counted like the image's rows from 0, without B."},
    {"axis", 0, "COLUMN",
     "Of the rotation axis, from 0 at the first pixel's centre (the input's, or found)."},
    {"range", 0, "ANGLE", "Projection i of N is turned by range x i / N (the input's angles)."},
    {"truth", 0, "SCENE|off", "Report the error against this scene's matter (the input's own scene)."},
    {"paganin", 0, NULL, "Apply Paganin's filter first. Each of the next five flags does so too."},
    SYRISC_MATERIAL_FLAGS("paganin"),
    {"quiet", 'q', NULL, "Print only errors."},
    SYRISC_FORCE_FLAG,
    SYRISC_DEVICE_FLAGS,
    {0},
};

static bool run(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    return syrisc_command_retrieve(arguments, NULL, err);
}

const struct syrisc_command syrisc_reconstruct_command = {
    .name = "reconstruct",
    .operands = "SCAN",
    .help = "Reconstruct the slices of a rotation scan by filtered back-projection.",
    .least_operands = 1,
    .most_operands = 1,
    .flags = flags,
    .run = run,
};
