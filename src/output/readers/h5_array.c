#include "output/readers/h5_array.h"

#include "base/limits.h"
#include "base/memory.h"
#include "output/readers/h5_values.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>

enum { BLOCK_BYTES = 512 << 20 };

/* Data Exchange names the axes, as in "y:theta:x". Names without both x and y say nothing of the image. */
static bool read_axes(struct syrisc_h5_array *self, char *names, struct syrisc_error *err)
{
    int count = 0, row = -1, column = -1, angle = -1;
    for (char *rest, *name = strtok_r(names, ":, []", &rest); name; name = strtok_r(NULL, ":, []", &rest)) {
        row = strcasecmp(name, "y") ? row : count;
        column = strcasecmp(name, "x") ? column : count;
        angle = strncasecmp(name, "theta", strlen("theta")) ? angle : count;
        count++;
    }
    if (count == self->axes && row >= 0 && column >= 0) {
        self->row_axis = row;
        self->column_axis = column;
        return true;
    }
    return angle <= 0 || syrisc_refuse(err, "its attribute axes does not say which axes are y and x");
}

/* ilastik lists them as JSON. */
static void read_axis_tags(struct syrisc_h5_array *self, const char *text)
{
    json_t *tags = json_loads(text, 0, NULL), *axes = json_object_get(tags, "axes");
    for (int axis = 0; json_array_size(axes) == (size_t)self->axes && axis < self->axes; axis++) {
        const char *key = json_string_value(json_object_get(json_array_get(axes, (size_t)axis), "key"));
        self->letters[axis] = (char)(key ? toupper((unsigned char)*key) : 0);
    }
    json_decref(tags);
    const char *row = memchr(self->letters, 'Y', sizeof self->letters),
               *column = memchr(self->letters, 'X', sizeof self->letters);
    if (row && column) {
        self->row_axis = (int)(row - self->letters);
        self->column_axis = (int)(column - self->letters);
    }
}

static bool settle_axes(struct syrisc_h5_array *self, const struct syrisc_h5 *file,
                        const struct syrisc_h5_array *model, struct syrisc_error *err)
{
    bool follows = model && model->axes == self->axes && self->lengths[model->row_axis] == model->height &&
                   self->lengths[model->column_axis] == model->width;
    self->row_axis = follows ? model->row_axis : self->axes - 2;
    self->column_axis = follows ? model->column_axis : self->axes - 1;
    char *tags = syrisc_h5_get_text(file, self->path, "axistags"),
         *names = syrisc_h5_get_text(file, self->path, "axes");
    if (tags)
        read_axis_tags(self, tags);
    free(tags);
    bool ok = !names || read_axes(self, names, err);
    free(names);
    return ok;
}

static bool counts_pages(const struct syrisc_h5_array *self, int axis)
{
    return axis != self->row_axis && axis != self->column_axis;
}

static bool measure(struct syrisc_h5_array *self, const struct syrisc_h5 *file,
                    const struct syrisc_h5_array *model, struct syrisc_error *err)
{
    hid_t space = H5Dget_space(self->handle);
    self->axes = H5Sget_simple_extent_ndims(space);
    bool ok = self->axes >= 2 && self->axes <= SYRISC_H5_MOST_AXES &&
              H5Sget_simple_extent_dims(space, self->lengths, NULL) >= 0;
    H5Sclose(space);
    if (!ok)
        return syrisc_refuse(err, "it is no stack of images");
    if (!settle_axes(self, file, model, err))
        return false;
    self->width = self->lengths[self->column_axis];
    self->height = self->lengths[self->row_axis];
    double pages = 1;
    for (int axis = 0; axis < self->axes; axis++)
        pages *= counts_pages(self, axis) ? (double)self->lengths[axis] : 1;
    if (!self->width || !self->height || SYRISC_MAX(self->width, self->height) > SYRISC_MAX_PIXELS_PER_AXIS ||
        pages >= 0x1p48)
        return syrisc_refuse(err, "its %.0f images of %zu x %zu pixels are empty or too large", pages,
                             self->width, self->height);
    self->pages = (size_t)pages;
    return true;
}

static size_t count_block_pages(const struct syrisc_h5_array *self)
{
    if (self->axes != 3)
        return 1;
    int axis = 3 - self->row_axis - self->column_axis;
    hsize_t chunk[3];
    hid_t properties = H5Dget_create_plist(self->handle);
    size_t together = H5Pget_chunk(properties, 3, chunk) == 3 ? chunk[axis] : axis ? self->pages : 1;
    H5Pclose(properties);
    size_t room = BLOCK_BYTES / (self->width * self->height * sizeof(float));
    return SYRISC_MAX(SYRISC_MIN(SYRISC_MIN(together, self->pages), room), 1);
}

bool syrisc_h5_array_open(struct syrisc_h5_array *self, const struct syrisc_h5 *file, const char *path,
                          const struct syrisc_h5_array *model, struct syrisc_error *err)
{
    hid_t handle = H5Dopen2(file->file, path, H5P_DEFAULT);
    *self = (struct syrisc_h5_array){.handle = SYRISC_MAX(handle, 0)};
    if (!self->handle)
        return syrisc_h5_check_links(file, path, err);
    if (!(self->path = syrisc_strdup(path, err)) || !measure(self, file, model, err) ||
        !syrisc_h5_check_storage(file, handle, &self->other_files, err))
        return syrisc_error_prefix(err, "%s", path);
    self->block_pages = count_block_pages(self);
    return true;
}

static bool holds_shorts(const struct syrisc_h5_array *self)
{
    hid_t type = H5Dget_type(self->handle);
    bool holds = H5Tequal(type, H5T_NATIVE_USHORT) > 0;
    H5Tclose(type);
    return holds;
}

/* In place, from the end. HDF5's own conversion takes longer than the reading. */
static void widen_shorts(float *values, size_t count)
{
    for (size_t end = count, step; end; end -= step) {
        unsigned short part[2048];
        step = SYRISC_MIN(end, SYRISC_COUNT_OF(part));
        memcpy(part, (const char *)values + (end - step) * sizeof *part, step * sizeof *part);
        for (size_t i = 0; i < step; i++)
            values[end - step + i] = part[i];
    }
}

/* Reads in the file's order of axes. */
static bool read_pages(const struct syrisc_h5_array *self, size_t first, size_t pages, const char *member,
                       float *values)
{
    hsize_t start[SYRISC_H5_MOST_AXES] = {0}, count[SYRISC_H5_MOST_AXES];
    for (int axis = self->axes - 1; axis >= 0; axis--) {
        count[axis] = counts_pages(self, axis) ? pages : self->lengths[axis];
        if (counts_pages(self, axis)) {
            start[axis] = first % self->lengths[axis];
            first /= self->lengths[axis];
        }
    }
    hid_t space = H5Dget_space(self->handle), memory = H5Screate_simple(self->axes, count, NULL);
    bool is_short = holds_shorts(self);
    hid_t type = member ? H5Tcreate(H5T_COMPOUND, sizeof(float))
                        : H5Tcopy(is_short ? H5T_NATIVE_USHORT : H5T_NATIVE_FLOAT);
    bool ok = (!member || H5Tinsert(type, member, 0, H5T_NATIVE_FLOAT) >= 0) &&
              H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
              H5Dread(self->handle, type, memory, space, H5P_DEFAULT, values) >= 0;
    if (ok && is_short && !member)
        widen_shorts(values, (size_t)H5Sget_select_npoints(memory));
    H5Tclose(type);
    H5Sclose(memory);
    H5Sclose(space);
    return ok;
}

static void copy_page(const struct syrisc_h5_array *self, size_t page, float *pixels)
{
    size_t strides[SYRISC_H5_MOST_AXES], stride = 1, offset = 0;
    for (int axis = self->axes - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        offset = counts_pages(self, axis) ? (page - self->first_held) * stride : offset;
        stride *= counts_pages(self, axis) ? self->held : self->lengths[axis];
    }
    for (size_t y = 0; y < self->height; y++)
        for (size_t x = 0; x < self->width; x++)
            *pixels++ = self->block[offset + y * strides[self->row_axis] + x * strides[self->column_axis]];
}

static bool refuse_page(const struct syrisc_h5_array *self, size_t page, struct syrisc_error *err)
{
    return syrisc_refuse(err, "cannot read image %zu of %s; it is damaged, or holds no numbers", page,
                         self->path);
}

bool syrisc_h5_array_read(struct syrisc_h5_array *self, size_t page, const char *member, float *pixels,
                          struct syrisc_error *err)
{
    if (page >= self->pages)
        return refuse_page(self, page, err);
    if (member || (self->block_pages == 1 && self->row_axis < self->column_axis))
        return read_pages(self, page, 1, member, pixels) || refuse_page(self, page, err);
    if (!self->block &&
        !(self->block = syrisc_calloc(self->block_pages, self->width * self->height * sizeof(float), err)))
        return false;
    if (page < self->first_held || page >= self->first_held + self->held) {
        self->first_held = page - page % self->block_pages;
        self->held = SYRISC_MIN(self->block_pages, self->pages - self->first_held);
        if (!read_pages(self, self->first_held, self->held, NULL, self->block)) {
            self->held = 0;
            return refuse_page(self, page, err);
        }
    }
    copy_page(self, page, pixels);
    return true;
}

void syrisc_h5_array_clear(struct syrisc_h5_array *self)
{
    if (self->handle)
        H5Dclose(self->handle);
    free(self->path);
    syrisc_texts_clear(&self->other_files);
    free(self->block);
    *self = (struct syrisc_h5_array){0};
}
