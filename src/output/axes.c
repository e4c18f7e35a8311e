#include "output/axes.h"

json_t *syrisc_dataset_axes_json(const struct syrisc_dataset *dataset)
{
    json_t *distances = json_array(), *energies = json_array();
    for (size_t i = 0; i < dataset->distance_count; i++)
        syrisc_json_add(&distances, syrisc_json_number(dataset->distances[i]));
    for (size_t i = 0; i < (dataset->layer_optics ? dataset->layers : 1); i++)
        syrisc_json_add(&energies, syrisc_json_number(syrisc_dataset_optics(dataset, i).energy));
    return SYRISC_JSON_OBJECT(
        {"unit", syrisc_json_text(dataset->unit)}, {"is_series", json_boolean(dataset->is_series)},
        {"sweep", syrisc_json_text(syrisc_dataset_sweeps(dataset) ? dataset->sweep : NULL)},
        {"distances", distances}, {"layers", syrisc_json_number((double)dataset->layers)},
        {"energies", energies}, {"source_distance", syrisc_json_number(dataset->source_distance)},
        {"pixel_size", syrisc_json_pair(dataset->pixel_size[0], dataset->pixel_size[1])});
}
