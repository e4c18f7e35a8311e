#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool bench(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    size_t count = 0;
    while (arguments->options[count])
        count++;
    const char **options = calloc(count + 2, sizeof *options);
    char *scene = NULL;
    if (!options ||
        (arguments->operand_count > 1 && asprintf(&scene, "scene=%s", arguments->operands[1]) < 0)) {
        free(options);
        return syrisc_command_fail(err, SYRISC_FAILED, "out of memory");
    }
    memcpy(options, arguments->options, count * sizeof *options);
    options[count] = scene;
    bool ok = syrisc_print(syrisc_bench(arguments->operands[0], options, err), err);
    free(scene);
    free(options);
    return ok;
}

const struct syrisc_command syrisc_bench_command = {
    .name = "bench",
    .operands = "speed|scaling [SCENE]",
    .help = "Time the engine on a built-in workload or a scene, and check the image.",
    .least_operands = 1,
    .most_operands = 2,
    .flags =
        (const struct syrisc_flag[]){
            {"output", 'o', "FILE",
             "Write the table as .csv or .json, or plot it as .png or .svg. May be repeated."},
            {"workload", 0, "sphere|field|materials|zoom",
             "A sphere of radius n/4, a sample over the whole field, four such materials, or a zoom "
             "(sphere)."},
            {"sizes", 0, "LIST", "Image sizes, such as 1024,2560x2160. Scaling takes one."},
            {"energies", 0, "LIST", "Numbers of energies (100; for scaling 1,3,10,30,100)."},
            {"counts", 0, "LIST", "For speed: numbers of devices (all)."},
            {"precisions", 0, "LIST", "For speed: single, double or both."},
            {"ffts", 0, "LIST", "For speed: fused, clfft or both."},
            {"frames", 0, "N", "For scaling: frames to share out (8 for each device)."},
            {"runs", 0, "N", "Timed runs after one to warm up (5)."},
            {"check", 0, "on|off", "Compare the image with a reference, and fail if it is wrong (on)."},
            {"split", 0, "N", "Cut each CPU into N equal devices."},
            SYRISC_SET_FLAG,
            SYRISC_FORCE_FLAG,
            SYRISC_TRUST_FLAG,
            SYRISC_DEVICE_FLAGS,
            {0}},
    .run = bench,
};
