#include "cli/command.h"
#include "cli/progress.h"

#include <unistd.h>

static const struct syrisc_flag flags[] = {
    {"feature", 0, "BODY", "The body or group that is to be seen."},
    {"over", 0, "SECTION.KEY=VALUES", "Try a list, or A to B step S. Several give a grid."},
    {"dose", 0, "DOSE", "Set the exposure to give the sample this mean dose over the scan, such as 10mGy."},
    {"plot", 0, "FILE", "Plot the grid, or else the detector's MTF, noise and DQE, as .png or .svg."},
    SYRISC_JSON_FLAG,
    SYRISC_SET_FLAG,
    {"quiet", 'q', NULL, "Show no progress."},
    SYRISC_FORCE_FLAG,
    SYRISC_TRUST_FLAG,
    SYRISC_DEVICE_FLAGS,
    {0},
};

static bool assess(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    enum syrisc_format format = syrisc_arguments_format(arguments);
    bool shows_progress = !syrisc_arguments_take(arguments, "quiet") && isatty(STDERR_FILENO);
    struct syrisc_progress_bar bar = {0};
    struct syrisc_scene *scene = syrisc_arguments_scene(arguments, arguments->operands[0], err);
    struct syrisc_context *context = scene ? syrisc_arguments_context(arguments, 0, 1, err) : NULL;
    char *report = context ? syrisc_assess(context, scene, arguments->options,
                                           shows_progress ? syrisc_progress_draw : NULL, &bar, format, err)
                           : NULL;
    syrisc_progress_erase(&bar);
    syrisc_context_destroy(context);
    syrisc_scene_destroy(scene);
    return syrisc_print(report, err);
}

const struct syrisc_command syrisc_assess_command = {
    .name = "assess",
    .operands = "SCENE",
    .help = "Say whether a feature will be seen, at what dose, and how sharply.",
    .least_operands = 1,
    .most_operands = 1,
    .flags = flags,
    .run = assess,
};
