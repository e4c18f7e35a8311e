/* DICOM images as one volume, in the order of their places. */
#include "io/stack/dicom.h"

#include <math.h>
#include <string.h>

/* Of a step between slices. Places are often rounded to hundredths of a millimetre. */
static const double LARGEST_UNEVENNESS = 0.1;

struct slice {
    struct syrisc_dicom_frame frame;
    size_t file;
    double place, instance;
};

struct series {
    struct syrisc_texts paths; /* none where the stack's own file holds all */
    struct syrisc_dicom first; /* without its frames */
    struct slice *slices;
    size_t count, capacity;
};

static void release(void *state)
{
    struct series *self = state;
    syrisc_texts_clear(&self->paths);
    free(self->slices);
}

static const char *name_of(const struct series *self, size_t slice)
{
    const char *path = self->paths.count ? self->paths.items[self->slices[slice].file] : "a frame";
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool read_page(struct syrisc_stack *stack, size_t page, struct syrisc_page to,
                      struct syrisc_error *err)
{
    const struct series *self = stack->state;
    const struct slice *slice = &self->slices[page];
    if (!self->paths.count)
        return syrisc_dicom_read(&self->first, &slice->frame, &stack->bytes, to, err);
    struct syrisc_bytes bytes;
    bool ok = syrisc_bytes_open(&bytes, self->paths.items[slice->file], err) &&
              syrisc_dicom_read(&self->first, &slice->frame, &bytes, to, err);
    syrisc_bytes_close(&bytes);
    return ok || syrisc_error_prefix(err, "%s", name_of(self, page));
}

static bool differ(const double *a, const double *b, size_t count, double scale)
{
    for (size_t i = 0; i < count; i++)
        if (fabs(a[i] - b[i]) > 1e-3 * scale)
            return true;
    return false;
}

static const char *difference(const struct syrisc_dicom *a, const struct syrisc_dicom *b)
{
    const struct syrisc_encoding *first = &a->layout.encoding, *second = &b->layout.encoding;
    if (strcmp(a->series, b->series) != 0)
        return "belongs to another series";
    if (a->layout.width != b->layout.width || a->layout.height != b->layout.height ||
        differ(a->pixel_spacing, b->pixel_spacing, 2, a->pixel_spacing[0]))
        return "has another size";
    if (first->size != second->size || first->kind != second->kind ||
        first->big_endian != second->big_endian || a->stored_bits != b->stored_bits ||
        a->is_hounsfield != b->is_hounsfield)
        return "has another kind of values";
    return differ(a->orientation, b->orientation, 6, 1) ? "faces another way" : NULL;
}

static bool add_slices(struct series *self, const struct syrisc_dicom *dicom, size_t file,
                       struct syrisc_error *err)
{
    const struct syrisc_raw_layout *layout = &dicom->layout;
    if (!self->count) {
        self->first = *dicom;
        self->first.frames = NULL;
    } else if (difference(&self->first, dicom)) {
        return syrisc_refuse(err, "it %s than %s; choose the files of one series with a folder or a pattern",
                             difference(&self->first, dicom), name_of(self, 0));
    }
    if (self->count + layout->pages > SYRISC_MAX_FRAMES)
        return syrisc_refuse(err, "a series may have at most %d slices", SYRISC_MAX_FRAMES);
    if (!syrisc_reserve(&self->slices, &self->capacity, self->count + layout->pages, sizeof *self->slices,
                        err))
        return false;
    for (size_t i = 0; i < layout->pages; i++)
        self->slices[self->count++] = (struct slice){dicom->frames[i], file, 0, dicom->instance + (double)i};
    return true;
}

/* Files without an image, such as DICOMDIR and reports, add nothing. */
static bool add_file(struct series *self, const struct syrisc_bytes *bytes, size_t file,
                     struct syrisc_error *err)
{
    struct syrisc_dicom dicom;
    bool ok = syrisc_dicom_parse(&dicom, bytes, err) &&
              (!dicom.layout.pages || add_slices(self, &dicom, file, err));
    free(dicom.frames);
    return ok;
}

static int compare_places(const void *first, const void *second)
{
    const struct slice *a = first, *b = second;
    return (a->place > b->place) - (a->place < b->place);
}

static bool check_steps(const struct series *self, const char *unit, struct syrisc_error *err)
{
    const struct slice *slices = self->slices;
    double mean = (slices[self->count - 1].place - slices[0].place) / (double)(self->count - 1),
           least = INFINITY;
    for (size_t i = 1; i < self->count; i++) {
        least = fmin(least, slices[i].place - slices[i - 1].place);
        if (!(least > 1e-3 * mean))
            return syrisc_refuse(err, "%s and %s lie at the same place; keep one phase or copy of the series",
                                 name_of(self, i - 1), name_of(self, i));
    }
    for (size_t i = 1; i < self->count; i++) {
        double step = slices[i].place - slices[i - 1].place;
        if (step - least > 2 * LARGEST_UNEVENNESS * least)
            return syrisc_refuse(err, "%s and %s are %g%s apart, but other slices %g%s; is one missing?",
                                 name_of(self, i - 1), name_of(self, i), step, unit, least, unit);
    }
    for (size_t i = 1; i < self->count; i++)
        if (fabs(slices[i].place - slices[0].place - (double)i * mean) > 2 * LARGEST_UNEVENNESS * mean)
            return syrisc_refuse(err, "its slices are unevenly spaced around %s; resample them",
                                 name_of(self, i));
    return true;
}

static bool arrange(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct series *self = stack->state;
    const double *along = self->first.orientation, *down = along + 3;
    double steps[3][3] = {{along[0], along[1], along[2]}, {down[0], down[1], down[2]}};
    bool has_places = true, has_instances = true;
    for (int i = 0; i < 3; i++)
        steps[2][i] = along[(i + 1) % 3] * down[(i + 2) % 3] - along[(i + 2) % 3] * down[(i + 1) % 3];
    for (struct slice *slice = self->slices; slice < self->slices + self->count; slice++) {
        for (int i = 0; i < 3; i++)
            slice->place += slice->frame.position[i] * steps[2][i];
        has_places &= isfinite(slice->place);
        has_instances &= isfinite(slice->instance);
    }
    for (size_t i = 0; !has_places && i < self->count; i++)
        self->slices[i].place = has_instances ? self->slices[i].instance : (double)i;
    qsort(self->slices, self->count, sizeof *self->slices, compare_places);
    if (self->count > 1 && !check_steps(self, has_places ? " mm" : " numbers", err))
        return false;
    const struct slice *first = self->slices, *last = first + self->count - 1;
    double spacing = self->first.slice_spacing;
    if (has_places && self->count > 1) {
        spacing = (last->place - first->place) / (double)(self->count - 1);
        for (int i = 0; i < 3; i++)
            steps[2][i] = last->frame.position[i] - first->frame.position[i];
    }
    /* PixelSpacing begins with that of the rows. */
    syrisc_stack_set_pitch(stack, 0, 1e-3 * self->first.pixel_spacing[1]);
    syrisc_stack_set_pitch(stack, 1, 1e-3 * self->first.pixel_spacing[0]);
    syrisc_stack_set_pitch(stack, 2, 1e-3 * spacing);
    return syrisc_stack_orient(stack, steps, "LPS", err);
}

static struct series *begin(struct syrisc_stack *stack, struct syrisc_error *err)
{
    stack->read = read_page;
    stack->release = release;
    return stack->state = syrisc_calloc(1, sizeof(struct series), err);
}

static bool finish(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct series *self = stack->state;
    if (!self->count)
        return syrisc_refuse(err, "this DICOM holds no image");
    stack->shape.width = self->first.layout.width;
    stack->shape.height = self->first.layout.height;
    stack->shape.pages = self->count;
    stack->shape.is_hounsfield = self->first.is_hounsfield;
    return arrange(stack, err);
}

bool syrisc_stack_start_dicom(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct series *self = begin(stack, err);
    return self && add_file(self, &stack->bytes, 0, err) && finish(stack, err);
}

bool syrisc_stack_start_dicom_series(struct syrisc_stack *stack, struct syrisc_texts *paths,
                                     struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct series *self = begin(stack, err);
    if (!self) {
        syrisc_texts_clear(paths);
        return false;
    }
    self->paths = *paths;
    for (size_t i = 0; i < self->paths.count; i++) {
        const char *path = self->paths.items[i];
        struct syrisc_bytes bytes;
        bool ok = syrisc_bytes_open(&bytes, path, err) &&
                  (syrisc_is_dicom(path) || syrisc_refuse(err, "this is no DICOM file")) &&
                  add_file(self, &bytes, i, err) && (!inputs || syrisc_inputs_note(inputs, path, err));
        syrisc_bytes_close(&bytes);
        if (!ok)
            return syrisc_error_prefix(err, "%s", strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
    }
    return finish(stack, err);
}

bool syrisc_is_dicom(const char *path)
{
    struct syrisc_bytes bytes;
    struct syrisc_error ignored;
    char magic[4];
    bool is_dicom = syrisc_bytes_open(&bytes, path, &ignored) &&
                    syrisc_bytes_read(&bytes, SYRISC_DICOM_MAGIC_AT, magic, sizeof magic, &ignored) &&
                    memcmp(magic, "DICM", sizeof magic) == 0;
    syrisc_bytes_close(&bytes);
    return is_dicom;
}
