#include "cli/command.h"
#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct syrisc_flag flags[] = {
    {"vary", 0, "KEY[=LOW:HIGH]...",
     "The keys to find, such as bead.radius, bead.position.x or 'core*.radius', each with bounds if it needs "
     "any."},
    {"scale", 0, NULL, "Also find a factor on the scene's image."},
    {"offset", 0, NULL, "Also find a number that is added to it."},
    {"frames", 0, "A:B[:STEP]", "Compare only these projections of the scene's scan, without B."},
    {"crop", 0, "A:B[,C:D]", "Compare only these columns and rows of the scene's image, without B and D."},
    {"mask", 0, "FILE", "Leave out the pixels where this image is 0."},
    {"flats", 0, "FILE", "Frames without the sample (the measurement's own)."},
    {"darks", 0, "FILE", "Frames without the beam (the measurement's own)."},
    {"monitor", 0, "on|off", "Divide each frame by the beam monitor, where there is one (on)."},
    {"noise", 0, "scene|even|photons",
     "Weigh pixels by the noise of the scene's detector, all alike, or as counted photons (scene)."},
    {"evaluations", 0, "N", "Give up after so many images (200, or 40 for each number to find)."},
    {"output", 'o', "FILE", "Write the fitted scene here (SCENE-fitted.ini)."},
    {"picture", 0, "FILE",
     "Draw measurement, model and residual here (named like the fitted scene, as .png)."},
    SYRISC_SET_FLAG,
    SYRISC_JSON_FLAG,
    {"quiet", 'q', NULL, "Show no progress."},
    SYRISC_FORCE_FLAG,
    SYRISC_TRUST_FLAG,
    SYRISC_DEVICE_FLAGS,
    {0},
};

static bool show_progress(void *bar, size_t evaluations, double rms)
{
    fprintf(stderr, "\revaluation %zu: RMS difference %.5g\033[K", evaluations, rms);
    return ((struct syrisc_progress_bar *)bar)->drawn = true;
}

static bool add_option(char ***next, const char *name, const char *value, size_t length, const char *ending)
{
    char *option;
    if (asprintf(&option, "%s=%.*s%s", name, (int)length, value, ending) < 0)
        return false;
    *(*next)++ = option;
    return true;
}

static size_t stem_length(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
}

static void free_options(char **options)
{
    for (char **option = options; option && *option; option++)
        free(*option);
    free(options);
}

/* Operands after the two files are further keys of --vary. */
static char **list_options(struct syrisc_arguments *arguments)
{
    const char *slash = strrchr(arguments->operands[0], '/'),
               *scene = slash ? slash + 1 : arguments->operands[0];
    const char *output = syrisc_arguments_take(arguments, "output"),
               *picture = syrisc_arguments_take(arguments, "picture"), *named = output ? output : scene;
    char **options = calloc(arguments->stored_count + arguments->operand_count + 1, sizeof *options),
         **next = options;
    bool ok =
        options &&
        add_option(&next, "output", named, output ? strlen(named) : stem_length(named),
                   output ? "" : "-fitted.ini") &&
        (picture ? add_option(&next, "picture", picture, strlen(picture), "")
                 : add_option(&next, "picture", named, stem_length(named), output ? ".png" : "-fitted.png"));
    for (const char **option = arguments->options; ok && *option; option++)
        ok = (*next++ = strdup(*option)) != NULL;
    for (size_t i = 2; ok && i < arguments->operand_count; i++)
        ok = add_option(&next, "vary", arguments->operands[i], strlen(arguments->operands[i]), "");
    if (ok)
        return options;
    free_options(options);
    return NULL;
}

static bool run(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    enum syrisc_format format = syrisc_arguments_format(arguments);
    bool shows_progress = isatty(STDERR_FILENO), converged = false;
    while (syrisc_arguments_take(arguments, "quiet"))
        shows_progress = false;
    struct syrisc_progress_bar bar = {0};
    struct syrisc_scene *scene = syrisc_arguments_scene(arguments, arguments->operands[0], err);
    struct syrisc_context *context = scene ? syrisc_arguments_context(arguments, 0, 1, err) : NULL;
    char **options = context ? list_options(arguments) : NULL, *report = NULL;
    if (options)
        report = syrisc_fit(context, scene, arguments->operands[1], (const char *const *)options,
                            shows_progress ? show_progress : NULL, &bar, &converged, format, err);
    else if (context)
        syrisc_command_fail(err, SYRISC_FAILED, "out of memory");
    syrisc_progress_erase(&bar);
    free_options(options);
    syrisc_context_destroy(context);
    syrisc_scene_destroy(scene);
    return syrisc_print(report, err) &&
           (converged || syrisc_command_fail(err, SYRISC_FAILED, "the fit has not converged"));
}

const struct syrisc_command syrisc_fit_command = {
    .name = "fit",
    .operands = "SCENE MEASURED",
    .help = "Find the values of a scene's keys that match a measured image or scan best.",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .flags = flags,
    .run = run,
};
