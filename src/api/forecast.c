/* Says in plain words how a run will compute its images, and how long that should take. */
#include "api/report.h"
#include "base/memory.h"

#include <stdio.h>

/* Samples a second, each through one energy and plane, for a core with vectors of 8 and a GPU's compute unit.
 */
static const double CORE_RATE = 1.6e8, UNIT_RATE = 4e8;
static const double LONG_RUN = 60, LOOSER = 10;
enum { PASSES = 3, FRAMES_TRIED = 3 };

struct pass_words {
    const char *method;
    char samples[48], where[160];
};

static size_t list_passes(const struct syrisc_plan *plan, struct pass_words passes[PASSES])
{
    const struct syrisc_refinement *refinement = &plan->refinement;
    struct pass_words *pass = passes;
    *pass = (struct pass_words){plan->first.method->name, .where = "over the whole image"};
    const double *first = syrisc_plan_refines(plan) ? refinement->coarsest : plan->first.samples;
    snprintf(pass->samples, sizeof pass->samples, "%g x %g", first[0], first[1]);
    if (syrisc_plan_settles(plan)) {
        snprintf(pass->where, sizeof pass->where, "from %ld x %ld across the field",
                 plan->first.field.counts[0], plan->first.field.counts[1]);
        *++pass = (struct pass_words){plan->first.method->name, "as many or more",
                                      "from finer and shifted fields, until it changes too little to matter"};
        return 2;
    }
    if (!syrisc_plan_refines(plan) || !plan->contents.body_count)
        return 1;
    *++pass = (struct pass_words){plan->first.method->name, .samples = "2, 4, 8 and more"};
    snprintf(pass->where, sizeof pass->where,
             refinement->is_joint ? "over each tile, until it changes too little to matter"
                                  : "in those cells of %ld pixels that still change%s",
             refinement->cell, refinement->may_turn ? ", on grids that turn along edges" : "");
    if (plan->first.method->wraps || (refinement->diffraction < plan->tolerance / 2 &&
                                      refinement->beating[0] + refinement->beating[1] == 0))
        return 2;
    *++pass = (struct pass_words){syrisc_refining_method(plan, true)->name, "yet more",
                                  "at edges whose diffraction shows"};
    return 3;
}

void syrisc_report_passes(struct syrisc_string *text, const struct syrisc_plan *plan)
{
    struct pass_words passes[PASSES];
    const struct syrisc_errors *errors = &plan->errors;
    for (size_t i = 0, count = list_passes(plan, passes); i < count; i++) {
        syrisc_report_heading(text, i ? "" : "passes");
        syrisc_string_printf(text, "%s with %s samples a pixel, %s\n", passes[i].method, passes[i].samples,
                             passes[i].where);
    }
    if (!syrisc_plan_keeps_tolerance(plan))
        return;
    const double parts[] = {syrisc_plan_allowed(plan), errors->energies, errors->slices, errors->points,
                            errors->instants};
    const char *const names[] = {"sampling", "energies", "slices", "source points", "sub-steps"};
    syrisc_report_heading(text, "error");
    syrisc_string_printf(text, "at most about %.2g %% in any window",
                         100 * syrisc_plan_error(plan, parts[0]));
    for (size_t i = 0; i < SYRISC_COUNT_OF(parts); i++)
        if (parts[i] > plan->tolerance / 100)
            syrisc_string_printf(text, "%s %.2g %% from %s", i ? "," : ":", 100 * parts[i], names[i]);
    syrisc_string_printf(text, "\n");
    syrisc_report_walls(text, plan);
}

json_t *syrisc_report_passes_json(const struct syrisc_plan *plan)
{
    struct pass_words passes[PASSES];
    json_t *list = json_array();
    for (size_t i = 0, count = list_passes(plan, passes); i < count; i++)
        syrisc_json_add(&list, SYRISC_JSON_OBJECT({"method", syrisc_json_text(passes[i].method)},
                                                  {"samples", syrisc_json_text(passes[i].samples)},
                                                  {"where", syrisc_json_text(passes[i].where)}));
    return list;
}

size_t syrisc_report_instants(const struct syrisc_plan *plan)
{
    const struct syrisc_scan *scan = &plan->experiment->scan;
    size_t most = 1, count, frames = scan->counts[SYRISC_PROJECTION];
    for (size_t i = 0; i < FRAMES_TRIED && i < frames && plan->product->is_detected; i++) {
        struct syrisc_frame frame = syrisc_scan_frame(scan, SYRISC_PROJECTION, i * frames / FRAMES_TRIED);
        struct syrisc_error ignored; /* the run will meet it again */
        struct syrisc_instant *instants = syrisc_plan_instants(plan, &frame, &count, &ignored);
        most = instants ? SYRISC_MAX(most, count) : most;
        free(instants);
    }
    return most;
}

double syrisc_report_seconds(const struct syrisc_run *run)
{
    struct syrisc_resources resources = syrisc_workers_resources(run->workers);
    double rate = 0, work = 0;
    for (const struct syrisc_resource *device = resources.devices;
         device < resources.devices + resources.count; device++)
        rate += (double)device->info.compute_units *
                (device->info.is_cpu ? CORE_RATE * sqrt((double)device->info.vector_width / 8) : UNIT_RATE);
    for (size_t i = 0; i < run->datasets.plan_count; i++) {
        const struct syrisc_dataset_plan *planned = &run->datasets.plans[i];
        const struct syrisc_propagator_type *back_end = planned->tiling.piece.back_end;
        const struct syrisc_dataset *dataset = &run->datasets.items[planned->dataset];
        if (planned->dataset || dataset->file_count || run->datasets.dataset_count == 1 ||
            !run->options.write)
            work += syrisc_plan_work(planned->plan) *
                    (double)(syrisc_report_instants(planned->plan) * dataset->frame_count) *
                    (back_end ? back_end->slowness : 1);
    }
    return work / rate / run->team.size;
}

struct syrisc_label syrisc_report_wait(double seconds)
{
    static const struct {
        double seconds, least;
        const char *name;
    } units[] = {{86400, 2, "days"}, {3600, 2, "hours"}, {60, 2, "minutes"}, {1, 0, "s"}};
    size_t unit = 0;
    while (seconds < units[unit].least * units[unit].seconds)
        unit++;
    struct syrisc_label label;
    snprintf(label.text, sizeof label.text, "%.*f %s", seconds < 1, fmax(seconds / units[unit].seconds, 0.1),
             units[unit].name);
    return label;
}

char *syrisc_run_forecast(const struct syrisc_run *run, double seconds, struct syrisc_error *error)
{
    const struct syrisc_plan *plan = run->datasets.plans[0].plan;
    double planned = syrisc_report_seconds(run);
    seconds = seconds > 0 ? seconds : planned;
    struct syrisc_string text = {0};
    if (seconds <= LONG_RUN)
        return syrisc_strdup("", error);
    const size_t counts[] = {run->datasets.items[0].frame_count, plan->terms.count, plan->slab_count,
                             plan->point_count, syrisc_report_instants(plan)};
    const char *const names[] = {"frames", "energies", "planes", "source points", "sub-steps"};
    double samples = plan->first.samples[0] * plan->first.samples[1] *
                     (syrisc_plan_refines(plan) ? plan->refinement.samples * fmax(seconds / planned, 1) : 1);
    syrisc_string_printf(&text, "this should take about %s, for ", syrisc_report_wait(seconds).text);
    if (syrisc_plan_settles(plan))
        syrisc_string_printf(&text, "the edges in a zoom's field");
    else
        syrisc_string_printf(&text, "%ld x %ld pixels with some %.0f samples each", plan->pixels[0],
                             plan->pixels[1], samples);
    for (size_t i = 0; i < SYRISC_COUNT_OF(counts); i++)
        if (counts[i] > 1)
            syrisc_string_printf(&text, ", %zu %s", counts[i], names[i]);
    /* Samples and slices both fall as fast as the tolerance rises. */
    double slices = plan->errors.slices > 0 ? fmin((double)plan->slab_count, LOOSER) : 1;
    double stays = plan->refinement.first_samples / samples;
    if (syrisc_plan_refines(plan))
        syrisc_string_printf(&text, "; with tolerance = %g %% in [simulation], about %s",
                             100 * LOOSER * plan->tolerance,
                             syrisc_report_wait(seconds * (stays + (1 - stays) / LOOSER) / slices).text);
    else if (syrisc_plan_settles(plan))
        syrisc_string_printf(&text,
                             "; tolerance = %g %% in [simulation] would take about a twentieth of the work",
                             100 * LOOSER * plan->tolerance);
    else if (!plan->tolerance)
        syrisc_string_printf(
            &text, "; with a tolerance in place of oversample, it would take only what the image needs");
    return syrisc_string_finish(&text, error);
}
