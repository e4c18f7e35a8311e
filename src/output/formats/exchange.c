/* Data Exchange, as dxchange and TomoPy read it. */
#include "base/memory.h"
#include "output/h5.h"

#include <math.h>
#include <string.h>

#define INSTRUMENT "/measurement/instrument/"
#define AT(member) offsetof(struct syrisc_frame, member)

static const char *const suffixes[] = {
    [SYRISC_PROJECTION] = "", [SYRISC_FLAT] = "_white", [SYRISC_DARK] = "_dark"};

static struct syrisc_path array_name(const struct syrisc_output *output, size_t kind)
{
    return output->counts[kind] ? syrisc_path("/exchange/data%s", suffixes[kind]) : (struct syrisc_path){""};
}

static void put_kind(struct syrisc_h5 *file, const struct syrisc_output *output, size_t kind)
{
    const struct syrisc_dataset *dataset = output->dataset;
    const struct syrisc_frame *frames = dataset->frames + output->first[kind];
    const char *suffix = suffixes[kind];
    size_t count = output->counts[kind];
    uint64_t shape[SYRISC_H5_MOST_AXES];
    size_t axes = syrisc_dataset_shape(output->dataset, count, shape);
    struct syrisc_path array = array_name(output, kind);
    struct syrisc_path axis_names =
        syrisc_path("theta%s:%s%sy:x", suffix, dataset->distance_count > 1 ? "distance:" : "",
                    dataset->layers > 1 ? "layer:" : "");
    syrisc_h5_put_array(file, array.text, output, axes, shape);
    syrisc_h5_put_attribute(file, array.text, "axes",
                            axis_names.text + (dataset->is_series ? 0 : strcspn(axis_names.text, ":") + 1));
    syrisc_h5_put_column(file, syrisc_path("/exchange/theta%s", suffix).text, frames, count, AT(angle),
                         180 / M_PI, "degrees");
    syrisc_h5_put_column(file, syrisc_path("/exchange/time%s", suffix).text, frames, count, AT(time), 1, "s");
    if (!isnan(frames->value))
        syrisc_h5_put_column(file, syrisc_path("/exchange/value%s", suffix).text, frames, count, AT(value), 1,
                             NULL);
    for (size_t axis = 0; axis < 3 && kind == SYRISC_PROJECTION; axis++)
        syrisc_h5_put_column(file, syrisc_path("/exchange/position_%c", "xyz"[axis]).text, frames, count,
                             AT(position) + axis * sizeof(double), 1, "m");
}

static void put_layer_energies(struct syrisc_h5 *file, const struct syrisc_dataset *dataset)
{
    struct syrisc_error ignored;
    double *energies = syrisc_calloc(dataset->layers, sizeof *energies, &ignored);
    for (size_t i = 0; energies && i < dataset->layers; i++)
        energies[i] = dataset->layer_optics[i].energy;
    if (energies)
        syrisc_h5_put_numbers(file, "/exchange/energy", energies, dataset->layers, H5T_IEEE_F64LE, "keV");
    file->failed |= !energies;
    free(energies);
}

static void fill(struct syrisc_h5 *file, const struct syrisc_output *output)
{
    const struct syrisc_dataset *dataset = output->dataset;
    syrisc_h5_put_text(file, "/implements", "exchange:measurement:process");
    for (size_t kind = 0; kind < 3; kind++)
        if (output->counts[kind])
            put_kind(file, output, kind);
    syrisc_h5_put_number(file, INSTRUMENT "monochromator/energy", dataset->optics.energy, "keV");
    if (dataset->layer_optics)
        put_layer_energies(file, dataset);
    syrisc_h5_put_number(file, INSTRUMENT "source/distance", dataset->source_distance, "m");
    syrisc_h5_put_number(file, INSTRUMENT "detector/pixel_size_x", dataset->pixel_size[0], "m");
    syrisc_h5_put_number(file, INSTRUMENT "detector/pixel_size_y", dataset->pixel_size[1], "m");
    syrisc_h5_put_number(file, INSTRUMENT "detector/exposure_time", dataset->exposure, "s");
    syrisc_h5_put_numbers(file, INSTRUMENT "detector/distance", dataset->distances, dataset->distance_count,
                          H5T_IEEE_F64LE, "m");
    if (isfinite(dataset->axis)) {
        syrisc_h5_put_number(file, "/process/acquisition/rotation/center", dataset->axis, "pixels");
        syrisc_h5_put_number(file, "/process/acquisition/rotation/tilt", dataset->tilt * 180 / M_PI,
                             "degrees");
    }
}

static bool create(const struct syrisc_output *output, const struct syrisc_output_file *file,
                   const char *path, struct syrisc_error *err)
{
    (void)file;
    return syrisc_h5_create(output, path, "/process/syrisc", fill, err);
}

static bool survey(struct syrisc_output *output, const char *path, struct syrisc_error *err)
{
    return syrisc_h5_survey(output, path, 3, array_name, err);
}

static uint64_t offset(const struct syrisc_output *output, size_t frame, size_t plane)
{
    size_t kind = output->dataset->frames[frame].kind;
    return output->offsets[kind] +
           ((frame - output->first[kind]) * output->planes + plane) * syrisc_output_page_bytes(output);
}

const struct syrisc_output_format syrisc_exchange_format = {
    .extensions = {".h5", ".hdf5"}, .create = create, .survey = survey, .offset = offset};
