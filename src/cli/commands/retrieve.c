#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct syrisc_flag flags[] = {
    {"output", 'o', "FILE", "Write the result here; the extension picks the format. May be repeated."},
    {"flats", 0, "FILE", "Frames without the sample (the input's own)."},
    {"darks", 0, "FILE", "Frames without the beam (the input's own)."},
    {"layer", 0, "N", "The energy bin to use where there are several, counted from 0."},
    {"monitor", 0, "on|off", "Divide each frame by the input's beam monitor, where it has one (on)."},
    {"energy", 'e', "ENERGY", "Such as 20keV (the input's)."},
    {"distance", 0, "LENGTH", "From the sample to the detector, or to the mask before it (the input's)."},
    {"source-distance", 0, "LENGTH", "From the source to the sample (the input's, or a plane wave)."},
    {"pixel-size", 0, "LENGTH", "Of the detector, one value or x, y (the input's)."},
    {"material", 0, "NAME", "paganin: a name, formula or file (that of the input's sample)."},
    {"density", 0, "DENSITY", "paganin: of that material; a formula needs it."},
    {"delta", 0, "NUMBER", "paganin: in place of the material's."},
    {"beta", 0, "NUMBER", "paganin: in place of the material's."},
    {"ratio", 0, "NUMBER", "paganin: delta / beta. Alone it gives the phase."},
    {"quantity", 0, "thickness|phase", "paganin: the result, in metres or radians (thickness)."},
    {"flat-level", 0, "COUNTS", "paganin: an even empty beam, less the dark, in place of flats."},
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
    {"quiet", 'q', NULL, "Print only warnings and errors."},
    SYRISC_FORCE_FLAG,
    SYRISC_DEVICE_FLAGS,
    {0},
};

static char *retrieve(struct syrisc_context *context, const struct syrisc_arguments *arguments,
                      struct syrisc_error *err)
{
    size_t count = 0;
    while (arguments->options[count])
        count++;
    const char **options = calloc(count + 2, sizeof *options);
    char *input = NULL, *report = NULL;
    if (options && asprintf(&input, "input=%s", arguments->operands[1]) >= 0) {
        for (size_t i = 0; i < count; i++)
            options[i] = arguments->options[i];
        options[count] = input;
        report = syrisc_retrieve(context, arguments->operands[0], options, err);
        free(input);
    } else {
        syrisc_command_fail(err, SYRISC_FAILED, "out of memory");
    }
    free(options);
    return report;
}

/* Moves the report's warnings to standard error. */
static void warn(char *report)
{
    static const char heading[] = "warning ";
    for (char *line = report; *line;) {
        char *end = line + strcspn(line, "\n"), *next = end + (*end != '\0');
        if (strncmp(line, heading, strlen(heading)) != 0) {
            line = next;
            continue;
        }
        const char *text = line + strlen(heading) + strspn(line + strlen(heading), " ");
        fprintf(stderr, "syrisc: warning: %.*s\n", (int)(end - text), text);
        memmove(line, next, strlen(next) + 1);
    }
}

static bool run(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    bool quiet = false;
    while (syrisc_arguments_take(arguments, "quiet"))
        quiet = true;
    struct syrisc_context *context = syrisc_arguments_context(arguments, 0, 1, err);
    char *report = context ? retrieve(context, arguments, err) : NULL;
    if (report)
        warn(report);
    if (report && quiet)
        *report = '\0';
    bool ok = syrisc_print(report, err);
    syrisc_context_destroy(context);
    return ok;
}

const struct syrisc_command syrisc_retrieve_command = {
    .name = "retrieve",
    .operands = "paganin|stepping|edge-illumination|speckle INPUT",
    .help = "Retrieve thickness from phase contrast, or three contrasts from steps or speckles.",
    .least_operands = 2,
    .most_operands = 2,
    .flags = flags,
    .run = run,
};
