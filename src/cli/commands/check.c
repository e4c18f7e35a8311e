#include "cli/prepare.h"

static bool check(struct syrisc_arguments *arguments, struct syrisc_error *err)
{
    enum syrisc_format format = syrisc_arguments_format(arguments);
    const char *plot = syrisc_arguments_take(arguments, "plot");
    const char *layout = syrisc_arguments_take(arguments, "layout");
    /* With trust, planning would preview the image by the scene's code. */
    syrisc_arguments_take(arguments, "trust");
    struct syrisc_prepared prepared = {0};
    bool ok = syrisc_prepare(&prepared, arguments, 0, 1, err) &&
              (!plot || syrisc_run_plot_spectrum(prepared.run, plot, err)) &&
              (!layout || syrisc_run_plot_layout(prepared.run, layout, err));
    if (ok)
        syrisc_prepared_warn(&prepared);
    ok = ok && syrisc_print(syrisc_run_describe(prepared.run, format, err), err);
    syrisc_prepared_clear(&prepared);
    return ok;
}

const struct syrisc_command syrisc_check_command = {
    .name = "check",
    .operands = "SCENE",
    .help = "Say what a run would do: photons, sampling, tiles and memory. Computes no image.",
    .least_operands = 1,
    .most_operands = 1,
    .flags = (const struct syrisc_flag[]){SYRISC_RUN_FLAGS,
                                          {"plot", 0, "FILE", "Plot the spectrum, as .png or .svg."},
                                          {"layout", 0, "FILE",
                                           "Draw the set-up from the side and from above, as .png or .svg."},
                                          SYRISC_JSON_FLAG,
                                          {0}},
    .run = check,
};
