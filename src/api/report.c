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

static const char *fft_name(const struct syrisc_plan *plan)
{
    return setting_name("fft",
                        plan->propagator == &syrisc_fused_propagator ? SYRISC_FFT_FUSED : SYRISC_FFT_CLFFT);
}

void syrisc_report_grid(struct syrisc_string *text, const struct syrisc_plan *plan)
{
    syrisc_report_heading(text, "sampling");
    syrisc_string_printf(text, "%ld x %ld samples a pixel (%s)\n", plan->sampling.oversample[0],
                         plan->sampling.oversample[1], plan->sampling.reason);
    syrisc_report_heading(text, "tiles");
    syrisc_string_printf(
        text, "%ld x %ld of %ld x %ld pixels, margins of %ld x %ld samples; %s, %s, %s precision\n",
        plan->tiles[0], plan->tiles[1], plan->finish.tile[0], plan->finish.tile[1], plan->margin[0],
        plan->margin[1], setting_name("propagator", (int)plan->beamline.free_space), fft_name(plan),
        setting_name("precision", (int)plan->beamline.precision));
}

static json_t *whole_pair(const long pair[2])
{
    return syrisc_json_pair((double)pair[0], (double)pair[1]);
}

json_t *syrisc_report_grid_json(const struct syrisc_run *run, const struct syrisc_plan *plan)
{
    const struct syrisc_device_info *info = &syrisc_workers_resources(run->workers).devices[0].info;
    const struct syrisc_beamline *beamline = &plan->beamline;
    const long lengths[] = {plan->propagator->length(beamline, 0, info),
                            plan->propagator->length(beamline, 1, info)};
    return SYRISC_JSON_OBJECT(
        {"oversample", whole_pair(plan->sampling.oversample)},
        {"oversample_reason", syrisc_json_text(plan->sampling.reason)}, {"margin", whole_pair(plan->margin)},
        {"tile", whole_pair(plan->finish.tile)}, {"tiles", whole_pair(plan->tiles)},
        {"fft_length", whole_pair(lengths)},
        {"propagator", json_string(setting_name("propagator", (int)beamline->free_space))},
        {"fft", json_string(fft_name(plan))},
        {"precision", json_string(setting_name("precision", (int)beamline->precision))});
}

bool syrisc_report_check_format(enum syrisc_format format, enum syrisc_format other, struct syrisc_error *err)
{
    return format == SYRISC_AS_TEXT || format == SYRISC_AS_JSON || format == other ||
           syrisc_refuse(err, "this comes as text%s",
                         other == SYRISC_AS_CSV        ? ", JSON or CSV"
                         : other == SYRISC_AS_MARKDOWN ? ", JSON or Markdown"
                                                       : " or JSON");
}
