/* Data Exchange and NXtomo files, through the library, so that chunked, packed and virtual arrays work too.
 */
#include "output/h5.h"
#include "base/limits.h"
#include "base/memory.h"
#include "output/readers/backend.h"
#include "output/readers/h5_values.h"

#include <math.h>
#include <string.h>

#define WITHIN(entry, path) syrisc_path("/%s" path, entry).text

static const char *const exchange_arrays[] = {"/exchange/data", "/exchange/data_white",
                                              "/exchange/data_dark"};

struct state {
    struct syrisc_h5 file;
    char entry[NAME_MAX + 1]; /* empty in Data Exchange */
    size_t *rows[3];          /* NXtomo: where each frame of a kind lies in the one array */
};

struct shape {
    int axes;
    hsize_t lengths[SYRISC_H5_MOST_AXES];
    size_t pages;
};

static bool find_shape(hid_t array, struct shape *shape)
{
    hid_t space = H5Dget_space(array);
    shape->axes = H5Sget_simple_extent_ndims(space);
    bool ok = shape->axes >= 2 && shape->axes <= SYRISC_H5_MOST_AXES &&
              H5Sget_simple_extent_dims(space, shape->lengths, NULL) >= 0;
    H5Sclose(space);
    double pages = 1;
    for (int i = 0; ok && i < shape->axes; i++)
        if (i < shape->axes - 2)
            pages *= (double)shape->lengths[i];
        else
            ok = shape->lengths[i] > 0 && shape->lengths[i] <= SYRISC_MAX_PIXELS_PER_AXIS;
    shape->pages = pages < 0x1p48 ? (size_t)pages : 0;
    return ok && pages < 0x1p48;
}

/* `member` names the part of a complex number, or is NULL. */
static bool read_floats(hid_t array, size_t page, const char *member, float *pixels,
                        const struct syrisc_dataset *dataset)
{
    struct shape shape;
    hsize_t start[SYRISC_H5_MOST_AXES] = {0}, count[SYRISC_H5_MOST_AXES];
    if (!find_shape(array, &shape) || page >= shape.pages ||
        shape.lengths[shape.axes - 1] != dataset->width || shape.lengths[shape.axes - 2] != dataset->height)
        return false;
    for (int i = shape.axes - 1; i >= 0; i--) {
        count[i] = i < shape.axes - 2 ? 1 : shape.lengths[i];
        if (i < shape.axes - 2) {
            start[i] = page % shape.lengths[i];
            page /= shape.lengths[i];
        }
    }
    hid_t space = H5Dget_space(array), memory = H5Screate_simple(shape.axes, count, NULL);
    hid_t type = member ? H5Tcreate(H5T_COMPOUND, sizeof(float)) : H5Tcopy(H5T_NATIVE_FLOAT);
    bool ok = (!member || H5Tinsert(type, member, 0, H5T_NATIVE_FLOAT) >= 0) &&
              H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
              H5Dread(array, type, memory, space, H5P_DEFAULT, pixels) >= 0;
    H5Tclose(type);
    H5Sclose(memory);
    H5Sclose(space);
    return ok;
}

static bool read_page(struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame, size_t plane,
                      float *pixels, struct syrisc_error *err)
{
    const struct state *state = self->state;
    const struct syrisc_dataset *dataset = &self->dataset;
    struct syrisc_path path = !state->entry[0] ? syrisc_path("%s", exchange_arrays[kind])
                              : plane          ? syrisc_path("/entry%04zu/instrument/detector/data", plane)
                                               : syrisc_path("/%s/instrument/detector/data", state->entry);
    size_t page = state->entry[0] ? state->rows[kind][frame] : frame * syrisc_dataset_planes(dataset) + plane;
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    hid_t array = H5Dopen2(state->file.file, path.text, H5P_DEFAULT);
    bool ok = syrisc_sample_is_complex(dataset->sample)
                  ? read_floats(array, page, "r", pixels, dataset) &&
                        read_floats(array, page, "i", pixels + dataset->width * dataset->height, dataset)
                  : read_floats(array, page, NULL, pixels, dataset);
    H5Dclose(array);
    syrisc_h5_restore(printer);
    return ok ||
           syrisc_refuse(err, "%s: cannot read image %zu of %s; it is damaged, or needs an HDF5 plug-in",
                         self->path, page, path.text);
}

static void release(void *pointer)
{
    struct state *state = pointer;
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    syrisc_h5_close(&state->file);
    syrisc_h5_restore(printer);
    for (size_t kind = 0; kind < 3; kind++)
        free(state->rows[kind]);
}

/* Gives no pages where the array is absent. The first array decides the size, unless a record has. */
static bool count_pages(struct syrisc_reader *self, const char *path, size_t *pages, struct syrisc_error *err)
{
    const struct state *state = self->state;
    struct syrisc_dataset *dataset = &self->dataset;
    struct shape shape = {0};
    hid_t array = H5Dopen2(state->file.file, path, H5P_DEFAULT);
    *pages = 0;
    if (array < 0)
        return true;
    bool ok = find_shape(array, &shape);
    H5Dclose(array);
    if (ok && !dataset->width) {
        dataset->width = shape.lengths[shape.axes - 1];
        dataset->height = shape.lengths[shape.axes - 2];
        dataset->is_series = shape.axes > 2;
    }
    *pages = shape.pages;
    return (ok && dataset->width == shape.lengths[shape.axes - 1] &&
            dataset->height == shape.lengths[shape.axes - 2]) ||
           syrisc_refuse(err, "%s is no stack of images of the scan's size", path);
}

static bool load_record(struct syrisc_reader *self, const char *path, struct syrisc_error *err)
{
    const struct state *state = self->state;
    char *text = syrisc_h5_get_text(&state->file, path, NULL);
    if (!text)
        return true;
    if (!syrisc_record_parse(&self->record, text, err))
        return false;
    syrisc_reader_use_record(self);
    for (size_t i = 0; i < self->record.dataset.frame_count; i++)
        if (!syrisc_reader_add_frames(self, self->record.frames[i].kind, &self->record.frames[i], 1, err))
            return false;
    return true;
}

static void set_distance(struct syrisc_reader *self, double distance)
{
    self->distance = distance;
    self->dataset.distances = &self->distance;
    self->dataset.distance_count = isfinite(distance) ? 1 : 0;
}

static bool start_exchange(struct syrisc_reader *self, struct syrisc_error *err)
{
    const struct syrisc_h5 *file = &((struct state *)self->state)->file;
    if (!load_record(self, "/process/syrisc/record", err))
        return false;
    for (size_t kind = 0, pages; kind < 3; kind++)
        if (!count_pages(self, exchange_arrays[kind], &pages, err) ||
            (!self->record.text && !syrisc_reader_add_frames(self, kind, NULL, pages, err)))
            return false;
    if (self->record.text)
        return true;
    size_t count = self->counts[SYRISC_PROJECTION];
    double *angles = syrisc_h5_get_numbers(file, "/exchange/theta", count, M_PI / 180);
    for (size_t i = 0; angles && i < count; i++)
        self->frames[SYRISC_PROJECTION][i].angle = angles[i];
    free(angles);
    self->dataset.optics.energy =
        syrisc_h5_get_number(file, "/measurement/instrument/monochromator/energy", 1);
    return true;
}

static void load_nexus_geometry(struct syrisc_reader *self, const struct syrisc_h5 *file, const char *entry)
{
    struct syrisc_dataset *dataset = &self->dataset;
    dataset->optics.energy = syrisc_h5_get_number(file, WITHIN(entry, "/instrument/beam/incident_energy"), 1);
    dataset->pixel_size[0] =
        syrisc_h5_get_number(file, WITHIN(entry, "/instrument/detector/x_pixel_size"), 1);
    dataset->pixel_size[1] =
        syrisc_h5_get_number(file, WITHIN(entry, "/instrument/detector/y_pixel_size"), 1);
    dataset->source_distance =
        fabs(syrisc_h5_get_number(file, WITHIN(entry, "/instrument/source/distance"), 1));
    set_distance(self, syrisc_h5_get_number(file, WITHIN(entry, "/instrument/detector/distance"), 1));
}

/* Frames whose key is none of the three kinds are invalid ones, or serve alignment. */
static bool sort_rows(struct syrisc_reader *self, const double *keys, const double *angles, size_t pages,
                      struct syrisc_error *err)
{
    struct state *state = self->state;
    for (size_t kind = 0; kind < 3; kind++) {
        size_t count = 0;
        if (!(state->rows[kind] = syrisc_calloc(pages, sizeof(size_t), err)))
            return false;
        for (size_t row = 0; row < pages; row++)
            if (keys[row] == (double)kind)
                state->rows[kind][count++] = row;
        if (!self->record.text && !syrisc_reader_add_frames(self, kind, NULL, count, err))
            return false;
        if (count != self->counts[kind])
            return syrisc_refuse(err, "its image keys do not fit its syrisc record");
        for (size_t i = 0; angles && !self->record.text && i < count; i++)
            self->frames[kind][i].angle = angles[state->rows[kind][i]];
    }
    return true;
}

static bool start_nexus(struct syrisc_reader *self, struct syrisc_error *err)
{
    const struct state *state = self->state;
    const struct syrisc_h5 *file = &state->file;
    const char *entry = state->entry;
    size_t pages;
    if (!load_record(self, WITHIN(entry, "/syrisc/record"), err) ||
        !count_pages(self, WITHIN(entry, "/instrument/detector/data"), &pages, err))
        return false;
    if (!self->record.text)
        load_nexus_geometry(self, file, entry);
    double *keys =
        syrisc_h5_get_numbers(file, WITHIN(entry, "/instrument/detector/image_key_control"), pages, 1);
    if (!keys)
        keys = syrisc_h5_get_numbers(file, WITHIN(entry, "/instrument/detector/image_key"), pages, 1);
    double *angles = syrisc_h5_get_numbers(file, WITHIN(entry, "/sample/rotation_angle"), pages, M_PI / 180);
    bool ok = keys ? sort_rows(self, keys, angles, pages, err)
                   : syrisc_refuse(err, "%s needs an image_key for each of its %zu frames", entry, pages);
    free(angles);
    free(keys);
    return ok;
}

static bool has_array(const struct state *state, const char *path)
{
    return H5Dclose(H5Dopen2(state->file.file, path, H5P_DEFAULT)) >= 0;
}

static bool start(struct syrisc_reader *self, struct syrisc_error *err)
{
    struct state *state = self->state;
    state->file = syrisc_h5_open(self->path, false);
    if (state->file.failed)
        return syrisc_refuse(err, "this HDF5 file is cut off or damaged");
    if (has_array(state, exchange_arrays[SYRISC_PROJECTION]))
        return start_exchange(self, err);
    for (hsize_t i = 0; i < SYRISC_MAX_NEXUS_ENTRIES; i++) {
        if (H5Lget_name_by_idx(state->file.file, "/", H5_INDEX_NAME, H5_ITER_INC, i, state->entry,
                               sizeof state->entry, H5P_DEFAULT) <= 0)
            break;
        if (has_array(state, WITHIN(state->entry, "/instrument/detector/data")))
            return start_nexus(self, err);
    }
    return syrisc_refuse(err, "this HDF5 file has neither /exchange/data nor an NXtomo entry");
}

bool syrisc_reader_start_h5(struct syrisc_reader *self, struct syrisc_error *err)
{
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    bool ok = true;
    if (H5Fis_hdf5(self->path) > 0) {
        self->read = read_page;
        self->release = release;
        ok = (self->state = syrisc_calloc(1, sizeof(struct state), err)) && start(self, err);
    }
    syrisc_h5_restore(printer);
    return ok || syrisc_error_prefix(err, "%s", self->path);
}
