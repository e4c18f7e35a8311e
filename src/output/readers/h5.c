/* Tells an HDF5 file's layout, and reads its frames. */
#include "base/limits.h"
#include "base/memory.h"
#include "output/readers/h5_layout.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static bool read_frame(struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame, size_t plane,
                       float *pixels, struct syrisc_error *err)
{
    struct syrisc_h5_reader *state = self->state;
    const struct syrisc_dataset *dataset = &self->dataset;
    bool is_nxtomo = state->rows[kind] != NULL;
    struct syrisc_h5_array *array = &state->arrays[is_nxtomo ? SYRISC_PROJECTION : kind];
    if (is_nxtomo && plane != state->plane) {
        syrisc_h5_array_clear(array);
        state->plane = SIZE_MAX;
        struct syrisc_path path = syrisc_path("/entry%04zu/instrument/detector/data", plane);
        if (!syrisc_h5_reader_open_array(self, SYRISC_PROJECTION, path.text, err))
            return false;
        state->plane = plane;
    }
    if (!array->handle)
        return syrisc_refuse(err, "it lacks an array that its syrisc record lists");
    size_t page = is_nxtomo ? state->rows[kind][frame] : frame * syrisc_dataset_planes(dataset) + plane;
    if (!syrisc_sample_is_complex(dataset->sample))
        return syrisc_h5_array_read(array, page, NULL, pixels, err);
    return syrisc_h5_array_read(array, page, "r", pixels, err) &&
           syrisc_h5_array_read(array, page, "i", pixels + dataset->width * dataset->height, err);
}

static bool read_page(struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame, size_t plane,
                      float *pixels, struct syrisc_error *err)
{
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    bool ok = read_frame(self, kind, frame, plane, pixels, err);
    syrisc_h5_restore(printer);
    return ok || syrisc_error_prefix(err, "%s", self->path);
}

static void release(void *pointer)
{
    struct syrisc_h5_reader *state = pointer;
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    for (size_t kind = 0; kind < 3; kind++) {
        syrisc_h5_array_clear(&state->arrays[kind]);
        free(state->rows[kind]);
    }
    syrisc_h5_close(&state->file);
    syrisc_h5_restore(printer);
}

bool syrisc_h5_reader_open_array(struct syrisc_reader *self, enum syrisc_frame_kind kind, const char *path,
                                 struct syrisc_error *err)
{
    struct syrisc_h5_reader *state = self->state;
    struct syrisc_h5_array *array = &state->arrays[kind];
    struct syrisc_dataset *dataset = &self->dataset;
    if (!syrisc_h5_array_open(array, &state->file, path, kind ? state->arrays : NULL, err))
        return false;
    if (!dataset->width) {
        dataset->width = array->width;
        dataset->height = array->height;
        dataset->is_series = array->axes > 2;
    }
    return !array->handle || (dataset->width == array->width && dataset->height == array->height) ||
           syrisc_refuse(err, "%s has images of %zu x %zu pixels, but the scan has %zu x %zu", path,
                         array->width, array->height, dataset->width, dataset->height);
}

bool syrisc_h5_reader_load_record(struct syrisc_reader *self, const char *path, struct syrisc_error *err)
{
    const struct syrisc_h5_reader *state = self->state;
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

void syrisc_h5_reader_set_distance(struct syrisc_reader *self, double distance)
{
    self->distance = distance;
    self->dataset.distances = &self->distance;
    self->dataset.distance_count = isfinite(distance) ? 1 : 0;
}

/* What a file of no fixed layout offers. */
struct survey {
    const struct syrisc_h5 *file;
    struct syrisc_texts found;
    size_t links;
    struct syrisc_error *err;
    bool failed;
};

/* Entries lie at the top, and subentries within them. */
static void find_entries(struct survey *self, const char *group, bool is_top)
{
    char name[NAME_MAX + 1];
    for (hsize_t i = 0; !self->failed && i < SYRISC_MAX_NEXUS_ENTRIES; i++) {
        if (H5Lget_name_by_idx(self->file->file, is_top ? "/" : group, H5_INDEX_NAME, H5_ITER_INC, i, name,
                               sizeof name, H5P_DEFAULT) <= 0)
            break;
        struct syrisc_path path = syrisc_path("%s/%s", group, name);
        if (syrisc_h5_is_nxtomo(self->file, path.text))
            self->failed = !syrisc_texts_add(&self->found, self->err, "%s", path.text);
        else if (is_top)
            find_entries(self, path.text, false);
    }
}

static herr_t note_array(hid_t root, const char *name, const H5L_info_t *link, void *user)
{
    struct survey *self = user;
    struct syrisc_path path = syrisc_path("/%s", name);
    hid_t array = link->type == H5L_TYPE_SOFT ? H5I_INVALID_HID : H5Dopen2(root, name, H5P_DEFAULT);
    hid_t space = H5Dget_space(array);
    if (H5Sget_simple_extent_ndims(space) >= 2)
        self->failed = !syrisc_texts_add(&self->found, self->err, "%s", path.text);
    else if (link->type != H5L_TYPE_SOFT)
        self->failed = !syrisc_h5_check_links(self->file, path.text, self->err);
    H5Sclose(space);
    H5Dclose(array);
    if (!self->failed && ++self->links > SYRISC_MAX_H5_OBJECTS)
        self->failed = !syrisc_refuse(self->err, "it has more than %d objects; name the array as FILE::/PATH",
                                      SYRISC_MAX_H5_OBJECTS);
    return self->failed;
}

static bool start_array(struct syrisc_reader *self, const char *path, struct syrisc_error *err)
{
    const struct syrisc_h5_array *array = ((struct syrisc_h5_reader *)self->state)->arrays;
    return syrisc_h5_reader_open_array(self, SYRISC_PROJECTION, path, err) &&
           (array->handle || syrisc_refuse(err, "%s is neither an array nor an NXtomo entry", path)) &&
           syrisc_reader_add_frames(self, SYRISC_PROJECTION, NULL, array->pages, err);
}

static bool start_only_array(struct syrisc_reader *self, struct survey *survey, struct syrisc_error *err)
{
    H5Lvisit(survey->file->file, H5_INDEX_NAME, H5_ITER_INC, note_array, survey);
    char *const *paths = survey->found.items;
    if (survey->failed)
        return false;
    if (!survey->found.count)
        return syrisc_refuse(err,
                             "this HDF5 file has neither /exchange/data, an NXtomo entry nor any images");
    if (survey->found.count > 1)
        return syrisc_refuse(err,
                             "this HDF5 file has neither /exchange/data nor an NXtomo entry with image keys, "
                             "but %zu arrays, such as %s and %s; choose one as %s::%s",
                             survey->found.count, paths[0], paths[1], self->path, paths[0]);
    struct syrisc_path entry = syrisc_path("%.*s", (int)strcspn(paths[0] + 1, "/") + 1, paths[0]);
    char *definition = syrisc_h5_get_text(survey->file, syrisc_path("%s/definition", entry.text).text, NULL);
    bool lacks_keys = definition && !strcmp(definition, "NXtomo");
    free(definition);
    return lacks_keys ? syrisc_refuse(err, "%s needs an image_key for each of its frames", entry.text)
                      : start_array(self, paths[0], err);
}

static bool start_unnamed(struct syrisc_reader *self, struct syrisc_error *err)
{
    const struct syrisc_h5 *file = &((struct syrisc_h5_reader *)self->state)->file;
    if (H5Lexists(file->file, "/exchange/data", H5P_DEFAULT) > 0)
        return syrisc_reader_start_exchange(self, err);
    struct survey survey = {.file = file, .err = err};
    find_entries(&survey, "", true);
    size_t entries = survey.found.count;
    bool ok = !survey.failed && (entries ? syrisc_reader_start_nxtomo(self, survey.found.items[0], err)
                                         : start_only_array(self, &survey, err));
    if (ok && entries > 1 && !self->record.text)
        snprintf(self->acquisition.part, sizeof self->acquisition.part,
                 "%.60s, the first of %zu; FILE::%.60s reads the next", survey.found.items[0], entries,
                 survey.found.items[1]);
    syrisc_texts_clear(&survey.found);
    return ok;
}

static bool start(struct syrisc_reader *self, const char *path, const char *part, struct syrisc_error *err)
{
    struct syrisc_h5_reader *state = self->state;
    state->file = syrisc_h5_open(path, false);
    if (state->file.failed)
        return syrisc_refuse(err, "this HDF5 file is cut off or damaged");
    if (!part)
        return start_unnamed(self, err);
    struct syrisc_path inner = syrisc_path("/%s", part + strspn(part, "/"));
    return syrisc_h5_is_nxtomo(&state->file, inner.text) ? syrisc_reader_start_nxtomo(self, inner.text, err)
                                                         : start_array(self, inner.text, err);
}

bool syrisc_reader_start_h5(struct syrisc_reader *self, struct syrisc_error *err)
{
    struct stat status;
    const char *mark = stat(self->path, &status) == 0 ? NULL : strstr(self->path, "::");
    struct syrisc_path path =
        syrisc_path("%.*s", (int)(mark ? (size_t)(mark - self->path) : strlen(self->path)), self->path);
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    bool ok = true;
    if (stat(path.text, &status) == 0 && S_ISREG(status.st_mode) && H5Fis_hdf5(path.text) > 0) {
        self->read = read_page;
        self->release = release;
        ok = (self->state = syrisc_calloc(1, sizeof(struct syrisc_h5_reader), err)) &&
             start(self, path.text, mark ? mark + 2 : NULL, err);
    }
    syrisc_h5_restore(printer);
    return ok || syrisc_error_prefix(err, "%s", path.text);
}
