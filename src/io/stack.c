#include "io/stack/format.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool syrisc_bytes_read(const struct syrisc_bytes *self, size_t offset, void *data, size_t size,
                       struct syrisc_error *err)
{
    if (offset > self->size || size > self->size - offset)
        return syrisc_refuse(err, "the file is cut off after %zu bytes", self->size);
    if (self->inflater)
        return syrisc_inflater_read(self->inflater, offset, data, size, err);
    if (self->memory) {
        memcpy(data, self->memory + offset, size);
        return true;
    }
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(self->descriptor, (char *)data + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return syrisc_refuse(err, "%s", got ? strerror(errno) : "the file shrank while it was read");
    }
    return true;
}

static struct syrisc_stack *create(const char *path, struct syrisc_error *err)
{
    struct syrisc_stack *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    self->bytes.descriptor = -1;
    self->shape.pixel_size[0] = self->shape.pixel_size[1] = self->shape.page_spacing = NAN;
    self->shape.channels = self->shape.times = (struct syrisc_page_axis){1, 1};
    for (int axis = 0; axis < 3; axis++)
        self->shape.axes[axis] = axis;
    self->interleaved = 1;
    self->calibration[1] = 1;
    if (!path || (self->path = syrisc_strdup(path, err)))
        return self;
    free(self);
    return NULL;
}

static bool locate(const struct syrisc_stack *self, struct syrisc_error *err)
{
    return self->path ? syrisc_error_prefix(err, "%s", self->path) : false;
}

static struct syrisc_stack *finish(struct syrisc_stack *self, bool started, struct syrisc_error *err)
{
    if (started) {
        self->shape.description = self->description;
        return self;
    }
    locate(self, err);
    syrisc_stack_destroy(self);
    return NULL;
}

bool syrisc_bytes_open(struct syrisc_bytes *self, const char *path, struct syrisc_error *err)
{
    struct stat status;
    /* Without O_NONBLOCK, opening a pipe would wait for ever. */
    *self = (struct syrisc_bytes){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (self->descriptor < 0 || fstat(self->descriptor, &status) != 0)
        return syrisc_refuse(err, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return syrisc_refuse(err, "this is not an ordinary file");
    self->size = (size_t)status.st_size;
    return self->size || syrisc_refuse(err, "the file is empty");
}

void syrisc_bytes_close(struct syrisc_bytes *self)
{
    syrisc_inflater_destroy(self->inflater);
    if (self->descriptor >= 0)
        close(self->descriptor);
}

static bool open_bytes(struct syrisc_stack *self, struct syrisc_error *err)
{
    return syrisc_bytes_open(&self->bytes, self->path, err);
}

bool syrisc_stack_open_beside(struct syrisc_stack *self, const char *name, struct syrisc_error *err)
{
    if (!self->path)
        return syrisc_refuse(err, "the data lie in another file");
    const char *slash = *name == '/' ? NULL : strrchr(self->path, '/');
    struct syrisc_texts *files = &self->other_files;
    if (!syrisc_texts_add(files, err, "%.*s%s", slash ? (int)(slash - self->path) + 1 : 0, self->path, name))
        return false;
    syrisc_bytes_close(&self->bytes);
    return syrisc_bytes_open(&self->bytes, files->items[files->count - 1], err);
}

bool syrisc_stack_note_files(const struct syrisc_stack *self, struct syrisc_inputs *inputs,
                             struct syrisc_error *err)
{
    bool ok = !inputs || syrisc_inputs_note(inputs, self->path, err);
    for (size_t i = 0; ok && inputs && i < self->other_files.count; i++)
        ok = syrisc_inputs_note(inputs, self->other_files.items[i], err);
    return ok;
}

static bool start_attachment(struct syrisc_stack *self, const char *name, const struct syrisc_inputs *inputs,
                             struct syrisc_error *err)
{
    const struct syrisc_attachment *array = inputs ? syrisc_inputs_find(inputs, name) : NULL;
    if (!array || !array->data)
        return syrisc_refuse(err, "no array of this name is attached to the scene");
    if (array->sample == SYRISC_COMPLEX64 || array->sample == SYRISC_COMPLEX128)
        return syrisc_refuse(err, "the array is complex; attach real numbers");
    bool floating = array->sample == SYRISC_FLOAT32 || array->sample == SYRISC_FLOAT64;
    struct syrisc_raw_layout layout = {{syrisc_sample_size(array->sample),
                                        floating ? SYRISC_FLOATING : SYRISC_UNSIGNED,
                                        SYRISC_HOST_IS_BIG_ENDIAN},
                                       array->width,
                                       array->height,
                                       array->depth,
                                       0};
    self->bytes.memory = array->data;
    self->bytes.size = array->width * array->height * array->depth * layout.encoding.size;
    return syrisc_stack_start_array(self, &layout, NULL, err);
}

static bool start_path(struct syrisc_stack *self, const char *path, struct syrisc_inputs *inputs,
                       struct syrisc_error *err)
{
    if (strncasecmp(path, SYRISC_MEMORY_PREFIX, strlen(SYRISC_MEMORY_PREFIX)) == 0)
        return start_attachment(self, path + strlen(SYRISC_MEMORY_PREFIX), inputs, err);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    const char *array = exists ? NULL : strstr(path, "::");
    if (array) {
        self->path[array - path] = '\0';
        return open_bytes(self, err) && syrisc_stack_start_hdf5_array(self, array + 2, err) &&
               syrisc_stack_note_files(self, inputs, err);
    }
    if (exists ? S_ISDIR(status.st_mode) : strpbrk(path, "*?[") != NULL)
        return syrisc_stack_start_series(self, path, exists, inputs, err);
    return open_bytes(self, err) && syrisc_stack_start_by_content(self, err) &&
           syrisc_stack_note_files(self, inputs, err);
}

struct syrisc_stack *syrisc_stack_open(const char *path, struct syrisc_inputs *inputs,
                                       struct syrisc_error *err)
{
    struct syrisc_stack *self = create(path, err);
    return self ? finish(self, start_path(self, path, inputs, err), err) : NULL;
}

struct syrisc_stack *syrisc_stack_open_file(const char *path, struct syrisc_error *err)
{
    struct syrisc_stack *self = create(path, err);
    return self ? finish(self, open_bytes(self, err) && syrisc_stack_start_by_content(self, err), err) : NULL;
}

static bool start_raw(struct syrisc_stack *self, const struct syrisc_raw_layout *layout,
                      struct syrisc_error *err)
{
    double needed = (double)layout->offset + (double)layout->width * (double)layout->height *
                                                 (double)layout->pages * (double)layout->encoding.size;
    if (needed != (double)self->bytes.size)
        return syrisc_refuse(err,
                             "the file has %zu bytes, but %zu x %zu x %zu values of %zu bits after a header "
                             "of %zu bytes make %.15g",
                             self->bytes.size, layout->width, layout->height, layout->pages,
                             8 * layout->encoding.size, layout->offset, needed);
    return syrisc_stack_start_array(self, layout, NULL, err);
}

struct syrisc_stack *syrisc_stack_open_raw(const char *path, const struct syrisc_raw_layout *layout,
                                           struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct syrisc_stack *self = create(path, err);
    if (!self)
        return NULL;
    return finish(self,
                  open_bytes(self, err) && start_raw(self, layout, err) &&
                      (!inputs || syrisc_inputs_note(inputs, path, err)),
                  err);
}

struct syrisc_stack *syrisc_stack_open_memory(const void *data, size_t bytes, struct syrisc_error *err)
{
    struct syrisc_stack *self = create(NULL, err);
    if (!self)
        return NULL;
    self->bytes.memory = data;
    self->bytes.size = bytes;
    return finish(self, syrisc_stack_start_by_content(self, err), err);
}

const struct syrisc_stack_shape *syrisc_stack_shape(const struct syrisc_stack *self)
{
    return &self->shape;
}

static void calibrate(const struct syrisc_stack *self, struct syrisc_page page)
{
    const double *terms = self->calibration;
    if (terms[0] == 0 && terms[1] == 1 && terms[2] == 0 && terms[3] == 0 && terms[4] == 0)
        return;
    for (size_t i = 0; i < self->shape.width * self->shape.height; i++) {
        double stored = page.singles ? page.singles[i] : page.doubles[i], value = 0;
        for (size_t power = SYRISC_COUNT_OF(self->calibration); power-- > 0;)
            value = value * stored + terms[power];
        syrisc_page_put(page, i, value);
    }
}

bool syrisc_stack_read_page(struct syrisc_stack *self, size_t page, struct syrisc_page to,
                            struct syrisc_error *err)
{
    bool ok = page < self->shape.pages
                  ? self->read(self, page, to, err)
                  : syrisc_refuse(err, "there is no page %zu among its %zu", page + 1, self->shape.pages);
    if (ok)
        calibrate(self, to);
    return ok || locate(self, err);
}

bool syrisc_stack_read(struct syrisc_stack *self, size_t page, float *pixels, struct syrisc_error *err)
{
    return syrisc_stack_read_page(self, page, (struct syrisc_page){.singles = pixels}, err);
}

bool syrisc_stack_read_doubles(struct syrisc_stack *self, size_t page, double *pixels,
                               struct syrisc_error *err)
{
    return syrisc_stack_read_page(self, page, (struct syrisc_page){.doubles = pixels}, err);
}

void syrisc_stack_destroy(struct syrisc_stack *self)
{
    if (!self)
        return;
    if (self->state && self->release)
        self->release(self->state);
    syrisc_bytes_close(&self->bytes);
    free(self->owned);
    syrisc_texts_clear(&self->other_files);
    free(self->state);
    free(self->path);
    free(self->description);
    free(self);
}
