#include "cli/command.h"

static bool list_devices(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    return syrisc_print(syrisc_devices_describe(syrisc_arguments_format(arguments), err), err);
}

const struct syrisc_command syrisc_devices_command = {
    .name = "devices",
    .operands = "",
    .help = "List the OpenCL devices, with their memory and double support.",
    .flags = (const struct syrisc_flag[]){SYRISC_JSON_FLAG, {0}},
    .run = list_devices,
};
