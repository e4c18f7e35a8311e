/* The drawings of a run: its spectrum and its layout. */
#include "api/run.h"
#include "base/memory.h"
#include "io/plot.h"
#include "io/save.h"
#include "layout/layout.h"

/* On a linear axis, a source that is mostly filtered away would press what is detected onto the baseline.
 * Such a plot becomes logarithmic, and loses the values that would stretch it over needless decades. */
static bool trim_for_log_axis(double *values, size_t count)
{
    double emitted = 0, detected = 0;
    for (size_t i = 0; i < count; i++) {
        emitted = fmax(emitted, values[i]);
        detected = fmax(detected, values[2 * count + i]);
    }
    if (detected == 0 || detected > emitted / 10)
        return false;
    for (size_t i = 0; i < 3 * count; i++)
        if (values[i] < detected * 1e-3)
            values[i] = NAN;
    return true;
}

static bool draw_spectrum(const struct syrisc_run *run, struct syrisc_canvas *canvas, double scale,
                          struct syrisc_error *error)
{
    const struct syrisc_spectrum *spectrum = &run->experiment->source.spectrum;
    const struct syrisc_terms *terms = &run->datasets.plans[0].plan->terms;
    size_t count = spectrum->count;
    double *values = syrisc_calloc(3 * count, sizeof *values, error);
    if (!values)
        return false;
    bool has_bands = false;
    for (size_t i = 0; i < count; i++)
        has_bands |= spectrum->widths[i] > 0;
    for (size_t i = 0; i < count; i++) {
        /* A line among bands is drawn as if it were 1 keV wide. */
        values[i] = spectrum->photons[i] * (spectrum->is_absolute ? 1e-6 : 1) /
                    (spectrum->widths[i] > 0 ? spectrum->widths[i] : 1);
        values[count + i] = values[i] * terms->filtering[i];
        values[2 * count + i] = values[count + i] * terms->detecting[i];
    }
    static const char *const labels[2][2] = {
        {"Relative photons", "Relative photons per keV"},
        {"Photons / s / mm2 at z = 0", "Photons / s / mm2 / keV at z = 0"}};
    const struct syrisc_curve curves[] = {
        {"at the source", spectrum->energies, values, count, !has_bands},
        {"behind the filters", spectrum->energies, values + count, count, !has_bands},
        {"detected", spectrum->energies, values + 2 * count, count, !has_bands},
    };
    const struct syrisc_plot plot = {.title = "Spectrum",
                                     .x_label = "Energy (keV)",
                                     .y_label = labels[spectrum->is_absolute][has_bands],
                                     .log_y = trim_for_log_axis(values, count),
                                     .curves = curves,
                                     .curve_count = SYRISC_COUNT_OF(curves)};
    syrisc_plot_draw(&plot, canvas, scale);
    free(values);
    return true;
}

/* As it is in the run's first projection. */
static bool draw_layout(const struct syrisc_run *run, struct syrisc_canvas *canvas, double scale,
                        struct syrisc_error *error)
{
    const struct syrisc_plan *plan = run->datasets.plans[0].plan;
    const struct syrisc_frame *frame = run->datasets.items[0].frames;
    while (frame->kind != SYRISC_PROJECTION)
        frame++;
    struct syrisc_swept swept = {0};
    struct syrisc_texts warnings = {0};
    syrisc_context_evict(run->context, NULL);
    bool ok = (!syrisc_plan_sweeps(plan) ||
               syrisc_swept_init(&swept, plan, frame, syrisc_workers_resources(run->workers),
                                 (struct syrisc_previewer){0}, &warnings, error)) &&
              syrisc_layout_draw(swept.plan ? swept.plan : plan, frame, syrisc_context_queue(run->context),
                                 canvas, scale, error);
    syrisc_swept_clear(&swept);
    syrisc_texts_clear(&warnings);
    return ok;
}

/* Leaves nothing to clear after a failure. */
typedef bool drawer(const struct syrisc_run *run, struct syrisc_canvas *canvas, double scale,
                    struct syrisc_error *error);

static bool write_drawing(const struct syrisc_run *run, drawer *draw, const char *path,
                          struct syrisc_error *error)
{
    double scale;
    struct syrisc_canvas canvas;
    return syrisc_inputs_spare(&run->experiment->inputs, path, error) &&
           syrisc_save_check(path, run->options.force, error) &&
           syrisc_canvas_scale_for(path, &scale, error) && draw(run, &canvas, scale, error) &&
           syrisc_canvas_save(&canvas, path, error);
}

bool syrisc_run_plot_spectrum(const struct syrisc_run *run, const char *path, struct syrisc_error *error)
{
    return write_drawing(run, draw_spectrum, path, error);
}

bool syrisc_run_plot_layout(const struct syrisc_run *run, const char *path, struct syrisc_error *error)
{
    return write_drawing(run, draw_layout, path, error);
}

char *syrisc_run_draw_spectrum(const struct syrisc_run *run, struct syrisc_error *error)
{
    struct syrisc_canvas canvas;
    return draw_spectrum(run, &canvas, 0, error) ? syrisc_canvas_finish(&canvas, NULL, error) : NULL;
}

char *syrisc_run_draw_layout(const struct syrisc_run *run, struct syrisc_error *error)
{
    struct syrisc_canvas canvas;
    return draw_layout(run, &canvas, 0, error) ? syrisc_canvas_finish(&canvas, NULL, error) : NULL;
}
