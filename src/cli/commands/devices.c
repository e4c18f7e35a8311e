#include "cli/command.h"

static bool test_devices(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    size_t failures = 0;
    struct syrisc_context *context = syrisc_arguments_context(arguments, 0, 1, err);
    bool ok = context && syrisc_print(syrisc_context_test(context, &failures, err), err);
    syrisc_context_destroy(context);
    return ok && (!failures || syrisc_command_fail(err, SYRISC_FAILED, "%zu of the checks failed", failures));
}

static bool run(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    enum syrisc_format format = syrisc_arguments_format(arguments);
    bool tests = syrisc_arguments_take(arguments, "test");
    if (tests ? format != SYRISC_AS_TEXT : arguments->options[0] != NULL)
        return syrisc_command_fail(err, SYRISC_BAD_INPUT,
                                   "--devices goes with --test, and --json without it");
    return tests ? test_devices(arguments, err) : syrisc_print(syrisc_devices_describe(format, err), err);
}

const struct syrisc_command syrisc_devices_command = {
    .name = "devices",
    .operands = "",
    .help = "List the OpenCL devices, with their memory and double support.",
    .flags =
        (const struct syrisc_flag[]){
            SYRISC_JSON_FLAG,
            {"test", 0, NULL, "Check the drivers on known problems, and print a report."},
            {"devices", 0, "all|gpu|cpu|0,2", "Devices to check (all GPUs, or else the CPU)."},
            {0}},
    .run = run,
};
