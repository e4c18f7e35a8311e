/* An array of an HDF5 file: the one that FILE::/path names, or else the only one of images. */
#include "io/stack/format.h"
#include "output/readers/h5_array.h"

#include <math.h>

struct hdf5 {
    struct syrisc_h5 file;
    struct syrisc_h5_array array;
    float *page;
};

static void release(void *state)
{
    struct hdf5 *self = state;
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    syrisc_h5_array_clear(&self->array);
    syrisc_h5_close(&self->file);
    syrisc_h5_restore(printer);
    free(self->page);
}

static bool read_page(struct syrisc_stack *stack, size_t page, struct syrisc_page to,
                      struct syrisc_error *err)
{
    struct hdf5 *self = stack->state;
    size_t count = stack->shape.width * stack->shape.height;
    if (!self->page && !(self->page = syrisc_calloc(count, sizeof *self->page, err)))
        return false;
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    bool ok = syrisc_h5_array_read(&self->array, page, NULL, self->page, err);
    syrisc_h5_restore(printer);
    for (size_t i = 0; ok && i < count; i++)
        syrisc_page_put(to, i, self->page[i]);
    return ok;
}

/* Stacks count before single images. */
struct survey {
    int axes;
    size_t count;
    struct syrisc_path first, second;
};

static herr_t on_object(hid_t file, const char *name, const H5O_info_t *object, void *user)
{
    struct survey *self = user;
    if (object->type != H5O_TYPE_DATASET)
        return 0;
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    if (dataset < 0)
        return -1;
    hid_t space = H5Dget_space(dataset);
    int axes = SYRISC_MIN(H5Sget_simple_extent_ndims(space), 3);
    H5Sclose(space);
    H5Dclose(dataset);
    if (axes > self->axes)
        *self = (struct survey){.axes = axes};
    if (axes == self->axes && self->count++ < 2)
        *(self->count == 1 ? &self->first : &self->second) = syrisc_path("/%s", name);
    return 0;
}

static bool find_array(const struct hdf5 *self, struct survey *survey, struct syrisc_error *err)
{
    *survey = (struct survey){.axes = 2};
#if H5_VERSION_GE(1, 12, 0)
    herr_t status = H5Ovisit(self->file.file, H5_INDEX_NAME, H5_ITER_INC, on_object, survey, H5O_INFO_BASIC);
#else
    herr_t status = H5Ovisit(self->file.file, H5_INDEX_NAME, H5_ITER_INC, on_object, survey);
#endif
    if (status < 0)
        return syrisc_h5_refuse_unreadable("the file", err);
    if (!survey->count)
        return syrisc_refuse(err, "it holds no array of images");
    return survey->count == 1 ||
           syrisc_refuse(err,
                         "it holds %zu arrays, such as %.100s; name one after the file, as in FILE::%.100s",
                         survey->count, survey->second.text, survey->first.text);
}

/* Leaves `values` alone unless the array has this attribute, with so many numbers. */
static void read_attribute(const struct hdf5 *self, const char *name, double *values, size_t count)
{
    hid_t attribute = H5Aopen(self->array.handle, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) == (hssize_t)count)
        H5Aread(attribute, H5T_NATIVE_DOUBLE, values);
    H5Sclose(space);
    H5Aclose(attribute);
}

static void describe(struct syrisc_stack *stack)
{
    const struct hdf5 *self = stack->state;
    const struct syrisc_h5_array *array = &self->array;
    stack->shape.width = array->width;
    stack->shape.height = array->height;
    stack->shape.pages = array->pages;
    size_t lengths[SYRISC_H5_MOST_AXES], count = 0;
    char letters[SYRISC_H5_MOST_AXES];
    for (int axis = 0; axis < array->axes; axis++)
        if (axis != array->row_axis && axis != array->column_axis) {
            letters[count] = array->letters[axis];
            lengths[count++] = array->lengths[axis];
        }
    syrisc_stack_name_axes(stack, letters, lengths, count);
    double microns[3] = {NAN, NAN, NAN}; /* z, y, x */
    read_attribute(self, "element_size_um", microns, 3);
    read_attribute(self, "element_size_um", microns + 1, 2);
    for (int axis = 0; axis < 3; axis++)
        syrisc_stack_set_pitch(stack, axis, 1e-6 * microns[2 - axis]);
    read_attribute(self, "add_offset", &stack->calibration[0], 1);
    read_attribute(self, "scale_factor", &stack->calibration[1], 1);
}

static bool start(struct syrisc_stack *stack, const char *path, struct syrisc_error *err)
{
    struct hdf5 *self = stack->state;
    struct survey survey;
    self->file = syrisc_h5_open(stack->path, false);
    if (self->file.failed)
        return syrisc_refuse(err, "this is no HDF5 file, or one that is cut off or damaged");
    if (!path && !find_array(self, &survey, err))
        return false;
    path = path ? path : survey.first.text;
    if (!syrisc_h5_array_open(&self->array, &self->file, path, NULL, err))
        return false;
    if (!self->array.handle)
        return syrisc_refuse(err, "it has no array %.200s", path);
    describe(stack);
    stack->other_files = self->array.other_files;
    self->array.other_files = (struct syrisc_texts){0};
    return true;
}

bool syrisc_stack_start_hdf5_array(struct syrisc_stack *stack, const char *path, struct syrisc_error *err)
{
    if (!(stack->state = syrisc_calloc(1, sizeof(struct hdf5), err)))
        return false;
    stack->read = read_page;
    stack->release = release;
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    bool ok = start(stack, path, err);
    syrisc_h5_restore(printer);
    return ok;
}

bool syrisc_stack_start_hdf5(struct syrisc_stack *stack, struct syrisc_error *err)
{
    return stack->path ? syrisc_stack_start_hdf5_array(stack, NULL, err)
                       : syrisc_refuse(err, "HDF5 needs a file");
}
