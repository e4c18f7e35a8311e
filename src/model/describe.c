/* What a model takes and gives, and how it computes that. */
#include "base/json.h"
#include "model/model.h"

/* As a run has it: without the axes that the scene lacks. */
static json_t *image_shape(const struct syrisc_model *self)
{
    const struct syrisc_detector *detector = &self->experiment->detector;
    const size_t counts[] = {self->frame_count, detector->distances.count, detector->bins,
                             (size_t)detector->pixels[1], (size_t)detector->pixels[0]};
    json_t *shape = json_array();
    for (int axis = 0; axis < 5; axis++)
        if (axis ? counts[axis] > 1 || axis > 2 : self->experiment->scan.section != NULL)
            syrisc_json_add(&shape, syrisc_json_number((double)counts[axis]));
    return shape;
}

static json_t *variables(const struct syrisc_model *self)
{
    json_t *all = json_array();
    for (size_t i = 0; i < self->variable_count; i++) {
        const struct syrisc_values *values = &self->variables[i].state.values;
        json_t *shape = json_array();
        for (int axis = values->dimensions; axis--;)
            syrisc_json_add(&shape, syrisc_json_number((double)values->size[axis]));
        syrisc_json_add(&all, SYRISC_JSON_OBJECT({"name", syrisc_json_text(self->options.variable.items[i])},
                                                 {"shape", shape}));
    }
    return all;
}

static json_t *passes(const struct syrisc_model *self)
{
    json_t *all = json_array();
    for (size_t i = 0; self->has_plan && i < self->part_count; i++) {
        const struct syrisc_plan *plan = &self->parts[i].plan;
        const long *tiles = self->parts[i].tiling.tiles;
        syrisc_json_add(
            &all,
            SYRISC_JSON_OBJECT({"samples", syrisc_json_pair(plan->first.samples[0], plan->first.samples[1])},
                               {"energies", syrisc_json_number((double)plan->terms.count)},
                               {"planes", syrisc_json_number((double)plan->slab_count)},
                               {"source_points", syrisc_json_number((double)plan->point_count)},
                               {"tiles", syrisc_json_pair((double)tiles[0], (double)tiles[1])}));
    }
    return all;
}

char *syrisc_model_describe(const struct syrisc_model *model, enum syrisc_format format,
                            struct syrisc_error *error)
{
    if (format != SYRISC_AS_JSON) {
        syrisc_refuse(error, "a model is described as JSON only");
        return NULL;
    }
    bool is_double = model->experiment->simulation.precision == SYRISC_DOUBLE;
    double peak = (double)syrisc_device_count(model->context->devices->device, SYRISC_BYTES_PEAK);
    return syrisc_json_finish(
        SYRISC_JSON_OBJECT(
            {"shape", image_shape(model)}, {"sample", syrisc_json_text(is_double ? "float64" : "float32")},
            {"variables", variables(model)}, {"passes", passes(model)},
            {"plans", syrisc_json_number((double)model->plans)},
            {"device", syrisc_json_text(model->device.info.name)}, {"peak_bytes", syrisc_json_number(peak)}),
        error);
}
