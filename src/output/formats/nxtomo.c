/* NXtomo, with the additions that ESRF's tools read. Its array has three axes, so each distance and energy
 * bin is an entry of its own. */
#include "base/limits.h"
#include "base/memory.h"
#include "output/h5.h"

#include <math.h>

#define AT(member) offsetof(struct syrisc_frame, member)
#define ENTRY(path) syrisc_path("/entry%04zu" path, plane).text

static bool arrange(struct syrisc_output *output, struct syrisc_texts *warnings, struct syrisc_error *err)
{
    (void)warnings;
    if (syrisc_sample_is_complex(output->sample))
        return syrisc_refuse(err, "NXtomo holds no complex numbers; use .npy or .h5");
    return output->planes <= SYRISC_MAX_NEXUS_ENTRIES ||
           syrisc_refuse(err,
                         "NXtomo would need an entry for each of %zu layers and distances, but the limit is "
                         "%d; use .npy or .h5",
                         output->planes, SYRISC_MAX_NEXUS_ENTRIES);
}

static struct syrisc_path array_name(const struct syrisc_output *output, size_t plane)
{
    (void)output;
    return syrisc_path("/entry%04zu/instrument/detector/data", plane);
}

static void put_frame_lists(struct syrisc_h5 *file, const struct syrisc_dataset *dataset, size_t plane)
{
    _Static_assert(SYRISC_PROJECTION == 0 && SYRISC_FLAT == 1 && SYRISC_DARK == 2,
                   "these are the image keys");
    struct syrisc_error ignored;
    size_t count = dataset->frame_count;
    double *values = syrisc_calloc(count, sizeof *values, &ignored);
    if (!values) {
        file->failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = dataset->frames[i].kind;
    syrisc_h5_put_numbers(file, ENTRY("/instrument/detector/image_key"), values, count, H5T_STD_I32LE, NULL);
    syrisc_h5_put_numbers(file, ENTRY("/instrument/detector/image_key_control"), values, count, H5T_STD_I32LE,
                          NULL);
    for (size_t i = 0; i < count; i++)
        values[i] = (double)i;
    syrisc_h5_put_numbers(file, ENTRY("/instrument/detector/sequence_number"), values, count, H5T_STD_U32LE,
                          NULL);
    for (size_t i = 0; i < count; i++)
        values[i] = dataset->exposure;
    if (isfinite(dataset->exposure))
        syrisc_h5_put_numbers(file, ENTRY("/instrument/detector/count_time"), values, count, H5T_IEEE_F64LE,
                              "s");
    free(values);
}

static double axis_offset(const struct syrisc_dataset *dataset)
{
    return dataset->axis - ((double)dataset->width - 1) / 2;
}

/* A full turn about an axis near the edge, which doubles the field of view. nabu must be told. */
static bool is_half_acquisition(const struct syrisc_output *output)
{
    const struct syrisc_dataset *dataset = output->dataset;
    const struct syrisc_frame *frames = dataset->frames + output->first[SYRISC_PROJECTION];
    return fabs(frames[output->counts[SYRISC_PROJECTION] - 1].angle - frames->angle) > 1.9 * M_PI &&
           fabs(axis_offset(dataset)) > (double)dataset->width / 4;
}

static void put_detector(struct syrisc_h5 *file, const struct syrisc_output *output, size_t plane)
{
    const struct syrisc_dataset *dataset = output->dataset;
    const uint64_t shape[] = {dataset->frame_count, dataset->height, dataset->width};
    struct syrisc_path array = array_name(output, plane);
    syrisc_h5_put_group(file, ENTRY("/instrument/detector"), "NXdetector");
    syrisc_h5_put_array(file, array.text, output, SYRISC_COUNT_OF(shape), shape);
    syrisc_h5_put_attribute(file, array.text, "interpretation", "image");
    put_frame_lists(file, dataset, plane);
    syrisc_h5_put_text(file, ENTRY("/instrument/detector/field_of_view"),
                       is_half_acquisition(output) ? "Half" : "Full");
    syrisc_h5_put_number(file, ENTRY("/instrument/detector/x_pixel_size"), dataset->pixel_size[0], "m");
    syrisc_h5_put_number(file, ENTRY("/instrument/detector/y_pixel_size"), dataset->pixel_size[1], "m");
    /* nabu takes this for an offset from the middle. */
    syrisc_h5_put_number(file, ENTRY("/instrument/detector/x_rotation_axis_pixel_position"),
                         axis_offset(dataset), NULL);
    if (dataset->distance_count)
        syrisc_h5_put_number(file, ENTRY("/instrument/detector/distance"),
                             dataset->distances[plane / dataset->layers], "m");
}

static void put_beam(struct syrisc_h5 *file, const struct syrisc_dataset *dataset, size_t plane)
{
    syrisc_h5_put_group(file, ENTRY("/instrument/beam"), "NXbeam");
    syrisc_h5_put_number(file, ENTRY("/instrument/beam/incident_energy"),
                         syrisc_dataset_optics(dataset, plane % dataset->layers).energy, "keV");
    syrisc_h5_put_group(file, ENTRY("/instrument/source"), "NXsource");
    syrisc_h5_put_text(file, ENTRY("/instrument/source/name"), "simulation");
    syrisc_h5_put_text(file, ENTRY("/instrument/source/probe"), "x-ray");
    /* NeXus counts distances upstream of the sample as negative. */
    syrisc_h5_put_number(file, ENTRY("/instrument/source/distance"), -dataset->source_distance, "m");
}

static void put_sample(struct syrisc_h5 *file, const struct syrisc_output *output, size_t plane)
{
    const struct syrisc_dataset *dataset = output->dataset;
    const struct syrisc_name *name = &output->name;
    const struct syrisc_frame *frames = dataset->frames;
    size_t count = dataset->frame_count;
    syrisc_h5_put_group(file, ENTRY("/sample"), "NXsample");
    syrisc_h5_put_text(file, ENTRY("/sample/name"),
                       syrisc_path("%.*s", (int)(name->extension - name->base), name->base).text);
    syrisc_h5_put_column(file, ENTRY("/sample/rotation_angle"), frames, count, AT(angle), 180 / M_PI,
                         "degree");
    /* In NeXus, x points to the left of the image and y to its top. */
    syrisc_h5_put_column(file, ENTRY("/sample/x_translation"), frames, count, AT(position[0]), -1, "m");
    syrisc_h5_put_column(file, ENTRY("/sample/y_translation"), frames, count, AT(position[1]), -1, "m");
    syrisc_h5_put_column(file, ENTRY("/sample/z_translation"), frames, count, AT(position[2]), 1, "m");
    syrisc_h5_put_column(file, ENTRY("/sample/time"), frames, count, AT(time), 1, "s");
}

/* The plane-wave set-up that gives the same image, which is what nabu reconstructs with. */
static void put_effective_geometry(struct syrisc_h5 *file, const struct syrisc_dataset *dataset, size_t plane)
{
    double distance = dataset->distance_count ? dataset->distances[plane / dataset->layers] : 0;
    double magnification = 1 + distance / dataset->source_distance;
    syrisc_h5_put_number(file, ENTRY("/sample/x_pixel_size"), dataset->pixel_size[0] / magnification, "m");
    syrisc_h5_put_number(file, ENTRY("/sample/y_pixel_size"), dataset->pixel_size[1] / magnification, "m");
    syrisc_h5_put_number(file, ENTRY("/sample/propagation_distance"), distance / magnification, "m");
}

static void put_entry(struct syrisc_h5 *file, const struct syrisc_output *output, size_t plane)
{
    syrisc_h5_put_group(file, ENTRY(""), "NXentry");
    syrisc_h5_put_attribute(file, ENTRY(""), "definition", "NXtomo");
    syrisc_h5_put_attribute(file, ENTRY(""), "default", "data");
    syrisc_h5_put_number_attribute(file, ENTRY(""), "version", 2.0); /* of ESRF's layout */
    syrisc_h5_put_text(file, ENTRY("/definition"), "NXtomo");
    syrisc_h5_put_text(file, ENTRY("/title"), output->name.base);
    syrisc_h5_put_text(file, ENTRY("/program_name"), "syrisc");
    syrisc_h5_put_attribute(file, ENTRY("/program_name"), "version", syrisc_version());
    syrisc_h5_put_group(file, ENTRY("/instrument"), "NXinstrument");
    put_beam(file, output->dataset, plane);
    put_detector(file, output, plane);
    put_sample(file, output, plane);
    put_effective_geometry(file, output->dataset, plane);
    syrisc_h5_put_group(file, ENTRY("/data"), "NXdata");
    syrisc_h5_put_attribute(file, ENTRY("/data"), "signal", "data");
    syrisc_h5_put_link(file, ENTRY("/data/data"), array_name(output, plane).text);
    syrisc_h5_put_link(file, ENTRY("/data/image_key"), ENTRY("/instrument/detector/image_key"));
    syrisc_h5_put_link(file, ENTRY("/data/rotation_angle"), ENTRY("/sample/rotation_angle"));
}

static void fill(struct syrisc_h5 *file, const struct syrisc_output *output)
{
    syrisc_h5_put_attribute(file, "/", "NX_class", "NXroot");
    syrisc_h5_put_attribute(file, "/", "creator", "syrisc");
    syrisc_h5_put_attribute(file, "/", "default", "entry0000");
    for (size_t plane = 0; plane < output->planes; plane++)
        put_entry(file, output, plane);
    syrisc_h5_put_group(file, "/entry0000/syrisc", "NXcollection");
}

static bool create(const struct syrisc_output *output, const struct syrisc_output_file *file,
                   const char *path, struct syrisc_error *err)
{
    (void)file;
    return syrisc_h5_create(output, path, "/entry0000/syrisc", fill, err);
}

static bool survey(struct syrisc_output *output, const char *path, struct syrisc_error *err)
{
    return syrisc_h5_survey(output, path, output->planes, array_name, err);
}

static uint64_t offset(const struct syrisc_output *output, size_t frame, size_t plane)
{
    return output->offsets[plane] + frame * syrisc_output_page_bytes(output);
}

const struct syrisc_output_format syrisc_nxtomo_format = {
    .extensions = {".nx", ".nxs"}, .arrange = arrange, .create = create, .survey = survey, .offset = offset};
