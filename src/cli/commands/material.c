#include "cli/command.h"

static const struct syrisc_flag flags[] = {
    {"energy", 'e', "ENERGIES",
     "One, a list, or \"10 keV to 30 keV step 1 keV\" (a grid over the material's range)."},
    {"density", 0, "DENSITY", "Such as \"2.2 g/cm3\"; a compound's formula needs it."},
    {"attenuation", 0, "total|photo|none", "What beta stands for (total)."},
    SYRISC_JSON_FLAG,
    {"csv", 0, NULL, "Print CSV."},
    {0},
};

static bool run(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    enum syrisc_format format = syrisc_arguments_format(arguments);
    if (syrisc_arguments_take(arguments, "csv")) {
        if (format == SYRISC_AS_JSON)
            return syrisc_command_fail(err, SYRISC_BAD_INPUT, "give --json or --csv, not both");
        format = SYRISC_AS_CSV;
    }
    const char *name = arguments->operand_count ? arguments->operands[0] : NULL;
    return syrisc_print(syrisc_material_describe(name, arguments->options, format, err), err);
}

const struct syrisc_command syrisc_material_command = {
    .name = "material",
    .operands = "[NAME|FORMULA|FILE]",
    .help = "Print delta, beta and attenuation as a material file, or list the stock materials.",
    .most_operands = 1,
    .flags = flags,
    .run = run,
};
