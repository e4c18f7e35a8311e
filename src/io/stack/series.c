/* The files of a folder or a pattern, in natural order, as one stack. */
#include "io/numbering.h"
#include "io/stack/format.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct series {
    struct syrisc_texts paths;
    size_t *ends; /* the page that follows each file's last */
    struct syrisc_stack *current;
    size_t current_index;
};

static void series_release(void *state)
{
    struct series *self = state;
    syrisc_texts_clear(&self->paths);
    free(self->ends);
    syrisc_stack_destroy(self->current);
}

/* Runs of digits compare as numbers, so that 9 comes before 10. */
static int compare_naturally(const void *first, const void *second)
{
    const char *a = *(char *const *)first, *b = *(char *const *)second;
    while (*a && *b) {
        size_t length = 1;
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, "0123456789");
            if (length != strspn(b, "0123456789"))
                return length < strspn(b, "0123456789") ? -1 : 1;
        }
        int order = strncasecmp(a, b, length);
        if (order)
            return order;
        a += length;
        b += length;
    }
    return *a ? 1 : *b ? -1 : strcmp(*(char *const *)first, *(char *const *)second);
}

/* Only files of the best kind in a folder count, so that a preview beside the TIFFs does no harm. */
static int rank_of(const char *folder, const char *name)
{
    const char *end = strrchr(name, '.');
    char path[PATH_MAX];
    if (*name == '.')
        return 0;
    if (end && (strcasecmp(end, ".tif") == 0 || strcasecmp(end, ".tiff") == 0))
        return 5;
    if (end && strcasecmp(end, ".edf") == 0)
        return 4;
    if (end && (strcasecmp(end, ".npy") == 0 || strcasecmp(end, ".png") == 0))
        return strcasecmp(end, ".npy") == 0 ? 2 : 1;
    /* Scanners give DICOM files any name. */
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return (end && strcasecmp(end, ".dcm") == 0) || syrisc_is_dicom(path) ? 3 : 0;
}

static bool list_folder(struct syrisc_texts *paths, const char *path, struct syrisc_error *err)
{
    DIR *folder = opendir(path);
    if (!folder)
        return syrisc_refuse(err, "%s", strerror(errno));
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    bool ok = true;
    int best = 1;
    for (const struct dirent *entry; ok && paths->count <= SYRISC_MAX_FRAMES && (entry = readdir(folder));) {
        int rank = rank_of(path, entry->d_name);
        if (rank > best) {
            syrisc_texts_clear(paths);
            best = rank;
        }
        if (rank == best)
            ok = syrisc_texts_add(paths, err, "%s%s%s", path, slash, entry->d_name);
    }
    closedir(folder);
    return ok &&
           (paths->count || syrisc_refuse(err, "the folder holds no TIFF, EDF, DICOM, PNG or .npy file"));
}

static bool list_pattern(struct syrisc_texts *paths, const char *pattern, struct syrisc_error *err)
{
    glob_t found = {0};
    bool ok =
        glob(pattern, GLOB_NOSORT, NULL, &found) == 0 || syrisc_refuse(err, "no file matches this pattern");
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = syrisc_texts_add(paths, err, "%s", found.gl_pathv[i]);
    globfree(&found);
    return ok;
}

static bool visit(struct syrisc_stack *stack, size_t index, struct syrisc_error *err)
{
    struct series *self = stack->state;
    if (self->current && self->current_index == index)
        return true;
    syrisc_stack_destroy(self->current);
    self->current_index = index;
    if (!(self->current = syrisc_stack_open_file(self->paths.items[index], err)))
        return false;
    const struct syrisc_stack_shape *shape = &self->current->shape;
    if (!stack->shape.pages || (shape->width == stack->shape.width && shape->height == stack->shape.height))
        return true;
    syrisc_refuse(
        err,
        "%s has %zu x %zu pixels, but %s has %zu x %zu; choose the files with a pattern such as slice_*.tif",
        self->paths.items[index], shape->width, shape->height, self->paths.items[0], stack->shape.width,
        stack->shape.height);
    syrisc_stack_destroy(self->current);
    self->current = NULL;
    return false;
}

static bool read_page(struct syrisc_stack *stack, size_t page, struct syrisc_page to,
                      struct syrisc_error *err)
{
    const struct series *self = stack->state;
    size_t low = 0, high = self->paths.count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (self->ends[middle] > page)
            high = middle;
        else
            low = middle + 1;
    }
    return visit(stack, low, err) &&
           syrisc_stack_read_page(self->current, page - (low ? self->ends[low - 1] : 0), to, err);
}

static bool count_pages(struct syrisc_stack *stack, struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    const struct series *self = stack->state;
    for (size_t i = 0; i < self->paths.count; i++) {
        if (!visit(stack, i, err) || !syrisc_stack_note_files(self->current, inputs, err))
            return false;
        const struct syrisc_stack_shape *shape = &self->current->shape;
        if (i == 0) {
            stack->shape = *shape;
            if (shape->description && !(stack->description = syrisc_strdup(shape->description, err)))
                return false;
        } else {
            stack->shape.pages += shape->pages;
            stack->shape.is_integer &= shape->is_integer;
            if (shape->channels.count != stack->shape.channels.count ||
                shape->times.count != stack->shape.times.count)
                stack->shape.no_volume = "its files differ in their channels or times";
        }
        self->ends[i] = stack->shape.pages;
    }
    return true;
}

bool syrisc_stack_check_series(const struct syrisc_stack *self, bool must_be_whole, struct syrisc_error *err)
{
    return self->read != read_page ||
           syrisc_numbering_check(&((const struct series *)self->state)->paths, must_be_whole, err);
}

bool syrisc_stack_start_series(struct syrisc_stack *stack, const char *path, bool is_folder,
                               struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct series *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return false;
    stack->state = self;
    stack->read = read_page;
    stack->release = series_release;
    if (!(is_folder ? list_folder : list_pattern)(&self->paths, path, err))
        return false;
    if (self->paths.count > SYRISC_MAX_FRAMES)
        return syrisc_refuse(err, "a series may have at most %d files", SYRISC_MAX_FRAMES);
    qsort(self->paths.items, self->paths.count, sizeof *self->paths.items, compare_naturally);
    if (syrisc_is_dicom(self->paths.items[0])) {
        struct syrisc_texts paths = self->paths;
        free(self);
        return syrisc_stack_start_dicom_series(stack, &paths, inputs, err);
    }
    return (self->ends = syrisc_calloc(self->paths.count, sizeof *self->ends, err)) &&
           count_pages(stack, inputs, err);
}
