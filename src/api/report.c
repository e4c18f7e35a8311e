#include "api/report.h"

#include <string.h>

void syrisc_report_materials(struct syrisc_string *text, const struct syrisc_run *run)
{
    const struct syrisc_material *material;
    for (size_t i = 0; (material = syrisc_catalogue_used(run->experiment->materials, i)); i++)
        if (!syrisc_material_is_vacuum(material)) {
            syrisc_report_heading(text, "material");
            syrisc_string_printf(text, "%s: %s\n", syrisc_material_name(material),
                                 syrisc_material_origin(material));
        }
}

json_t *syrisc_report_materials_json(const struct syrisc_run *run)
{
    const struct syrisc_material *material;
    json_t *list = json_array();
    for (size_t i = 0; (material = syrisc_catalogue_used(run->experiment->materials, i)); i++)
        syrisc_json_add(&list,
                        SYRISC_JSON_OBJECT({"name", syrisc_json_text(syrisc_material_name(material))},
                                           {"origin", syrisc_json_text(syrisc_material_origin(material))}));
    return list;
}

static const char *setting_name(const char *key, int value)
{
    const struct syrisc_key *row = syrisc_simulation_keys;
    while (strcmp(row->name, key) != 0)
        row++;
    return row->choices[value];
}

/* Rays take no transform, but their patches of waves may. */
const char *syrisc_report_fft(const struct syrisc_run *run, const struct syrisc_dataset_plan *planned)
{
    const struct syrisc_propagator_type *usable[2];
    struct syrisc_error ignored;
    if (planned->plan->first.method->takes_fft)
        return planned->tiling.piece.back_end->name;
    const struct syrisc_device_info *info = &syrisc_workers_resources(run->workers).devices[0].info;
    return syrisc_back_ends(planned->plan, &syrisc_wave_method, info, usable, &ignored) ? usable[0]->name
                                                                                        : "none";
}

void syrisc_report_grid(struct syrisc_string *text, const struct syrisc_run *run,
                        const struct syrisc_dataset_plan *planned)
{
    const struct syrisc_plan *plan = planned->plan;
    const struct syrisc_tiling *tiling = &planned->tiling;
    syrisc_report_heading(text, "sampling");
    if (syrisc_plan_keeps_tolerance(plan))
        syrisc_string_printf(text, "as fine as a tolerance of %g %% needs\n", 100 * plan->tolerance);
    else
        syrisc_string_printf(text, "%.0f x %.0f samples a pixel (%s)\n", plan->first.samples[0],
                             plan->first.samples[1], plan->reason);
    syrisc_report_heading(text, "tiles");
    syrisc_string_printf(
        text, "%ld x %ld of %ld x %ld pixels, margins of %ld x %ld samples; %s, %s, %s precision\n",
        tiling->tiles[0], tiling->tiles[1], tiling->tile[0], tiling->tile[1], tiling->margin[0],
        tiling->margin[1], setting_name("propagator", plan->experiment->simulation.propagator),
        syrisc_report_fft(run, planned), setting_name("precision", (int)plan->beamline.precision));
}

static json_t *whole_pair(const long pair[2])
{
    return syrisc_json_pair((double)pair[0], (double)pair[1]);
}

json_t *syrisc_report_grid_json(const struct syrisc_run *run, const struct syrisc_dataset_plan *planned,
                                double sampling_error)
{
    const struct syrisc_plan *plan = planned->plan;
    const struct syrisc_tiling *tiling = &planned->tiling;
    return SYRISC_JSON_OBJECT(
        {"tolerance", syrisc_json_number(plan->tolerance ? plan->tolerance : NAN)},
        {"error_estimate",
         syrisc_json_number(hypot(syrisc_plan_error(plan, sampling_error), plan->guiding.error))},
        {"oversample", whole_pair(SYRISC_WHOLE_SAMPLES(&plan->first))},
        {"oversample_reason", syrisc_json_text(plan->reason)}, {"margin", whole_pair(tiling->margin)},
        {"tile", whole_pair(tiling->tile)}, {"tiles", whole_pair(tiling->tiles)},
        {"fft_length", whole_pair(tiling->lengths)},
        {"propagator", json_string(setting_name("propagator", plan->experiment->simulation.propagator))},
        {"fft", json_string(syrisc_report_fft(run, planned))},
        {"precision", json_string(setting_name("precision", (int)plan->beamline.precision))});
}

void syrisc_report_walls(struct syrisc_string *text, const struct syrisc_plan *plan)
{
    if (!plan->guiding.error)
        return;
    syrisc_report_heading(text, "");
    syrisc_string_printf(
        text,
        "and about %.2g %% more, since walls along the beam guide the wave; slices = %ld in [simulation] "
        "takes that in, slowly\n",
        100 * plan->guiding.error, plan->guiding.slices);
}

bool syrisc_report_check_format(enum syrisc_format format, enum syrisc_format other, struct syrisc_error *err)
{
    return format == SYRISC_AS_TEXT || format == SYRISC_AS_JSON || format == other ||
           syrisc_refuse(err, "this comes as text%s",
                         other == SYRISC_AS_CSV        ? ", JSON or CSV"
                         : other == SYRISC_AS_MARKDOWN ? ", JSON or Markdown"
                                                       : " or JSON");
}
