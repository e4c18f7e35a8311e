/* What `retrieve` and `reconstruct` share. */
#pragma once
#include "cli/command.h"

/* clang-format off */
#define SYRISC_MEASUREMENT_FLAGS \
    {"output", 'o', "FILE", "Write the result here; the extension picks the format. May be repeated."}, \
    {"scale-bar", 0, NULL, "Add a scale bar and a grey scale below each PNG."}, \
    {"flats", 0, "FILE", "Frames without the sample (the input's own)."}, \
    {"darks", 0, "FILE", "Frames without the beam (the input's own)."}, \
    {"layer", 0, "N", "The energy bin to use where there are several, counted from 0."}, \
    {"monitor", 0, "on|off", "Divide each frame by the input's beam monitor, where it has one (on)."}, \
    {"energy", 'e', "ENERGY", "Such as 20keV (the input's)."}, \
    {"distance", 0, "LENGTH", "From the sample to the detector, or to a mask before it (the input's)."}, \
    {"source-distance", 0, "LENGTH", "From the source to the sample (the input's, or a plane wave)."}, \
    {"pixel-size", 0, "LENGTH", "Of the detector, one value or x, y (the input's)."}
/* `methods` begins each line of help. */
#define SYRISC_MATERIAL_FLAGS(methods) \
    {"material", 0, "NAME", methods ": a name, formula or file (that of the input's sample)."}, \
    {"density", 0, "DENSITY", methods ": of that material; a formula needs it."}, \
    {"delta", 0, "NUMBER", methods ": in place of the material's."}, \
    {"beta", 0, "NUMBER", methods ": in place of the material's."}, \
    {"ratio", 0, "NUMBER", methods ": delta / beta."}
/* clang-format on */

/* Runs a method of retrieval, or for NULL a reconstruction, on the last operand, and prints the report. */
bool syrisc_command_retrieve(struct syrisc_arguments *arguments, const char *method,
                             struct syrisc_error *err);
