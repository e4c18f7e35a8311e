#include "base/limits.h"
#include "base/memory.h"
#include "output/readers/backend.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

static const char *const kind_names[] = {
    [SYRISC_PROJECTION] = "projection", [SYRISC_FLAT] = "flat", [SYRISC_DARK] = "dark"};

bool syrisc_reader_add_frames(struct syrisc_reader *self, enum syrisc_frame_kind kind,
                              const struct syrisc_frame *frames, size_t count, struct syrisc_error *err)
{
    size_t *total = &self->counts[kind];
    if (count > SYRISC_MAX_STORED_FRAMES - *total)
        return syrisc_refuse(err, "%s has more than %ld frames", self->path, SYRISC_MAX_STORED_FRAMES);
    if (!syrisc_reserve(&self->frames[kind], &self->capacities[kind], *total + count, sizeof *frames, err))
        return false;
    for (size_t i = 0; i < count; i++, ++*total)
        self->frames[kind][*total] =
            frames ? frames[i] : (struct syrisc_frame){kind, *total, NAN, NAN, {NAN, NAN, NAN}, NAN, NULL};
    return true;
}

void syrisc_reader_use_record(struct syrisc_reader *self)
{
    self->dataset = self->record.dataset;
    self->dataset.frames = NULL;
    self->dataset.frame_count = 0;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* tofu's layout, or a folder of projections alone. */
static bool start_folder(struct syrisc_reader *self, const char *folder, const struct syrisc_name *pattern,
                         struct syrisc_error *err)
{
    struct syrisc_path paths[3] = {0};
    for (size_t kind = 0; kind < 3; kind++)
        paths[kind] = syrisc_path("%s/%s", folder, syrisc_series_folders[kind]);
    if (!pattern && !is_folder(paths[SYRISC_PROJECTION].text)) {
        paths[SYRISC_PROJECTION] = syrisc_path("%s", folder);
        paths[SYRISC_FLAT].text[0] = paths[SYRISC_DARK].text[0] = '\0';
    }
    return syrisc_reader_start_series(self, paths, pattern, err) &&
           (self->read || syrisc_reader_start_stacks(self, paths, err));
}

static bool start(struct syrisc_reader *self, struct syrisc_error *err)
{
    struct syrisc_name name = syrisc_name_parse(self->path);
    struct stat status;
    bool exists = stat(self->path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return start_folder(self, self->path, NULL, err);
    if (!exists && name.counter)
        return start_folder(self, syrisc_name_beside(&name, ".").text, &name, err);
    if ((!exists || S_ISREG(status.st_mode)) && !syrisc_reader_start_h5(self, err))
        return false;
    if (self->read)
        return true;
    if (exists && S_ISREG(status.st_mode)) {
        if (!syrisc_record_read(&self->record, self->path, err))
            return false;
        if (self->record.place.offset)
            return syrisc_reader_start_recorded(self, err);
        self->dataset.scene = self->record.dataset.scene;
    }
    struct syrisc_path paths[3];
    for (size_t kind = 0; kind < 3; kind++)
        paths[kind] = syrisc_name_beside(&name, syrisc_name_part(&name, kind, 0).text);
    return syrisc_reader_start_stacks(self, paths, err);
}

static struct syrisc_reader *open_reader(const char *path, bool holds_references, struct syrisc_error *error)
{
    struct syrisc_reader *self = syrisc_calloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->dataset = (struct syrisc_dataset){.quantity = "intensity",
                                            .unit = "",
                                            .layers = 1,
                                            .pixel_size = {NAN, NAN},
                                            .source_distance = NAN,
                                            .optics = {NAN, NAN, NAN},
                                            .exposure = NAN,
                                            .axis = NAN,
                                            .tilt = NAN,
                                            .periods = NAN,
                                            .empty_beam = NAN,
                                            .tolerance = NAN};
    self->acquisition = (struct syrisc_acquisition){.sample_pixel = {NAN, NAN}, .dark_level = NAN};
    self->holds_references = holds_references;
    if ((self->path = syrisc_strdup(path, error)) && start(self, error))
        return self;
    syrisc_reader_destroy(self);
    return NULL;
}

struct syrisc_reader *syrisc_reader_open(const char *path, struct syrisc_error *error)
{
    return open_reader(path, false, error);
}

struct syrisc_reader *syrisc_reader_open_references(const char *path, struct syrisc_error *err)
{
    return open_reader(path, true, err);
}

const struct syrisc_acquisition *syrisc_reader_acquisition(const struct syrisc_reader *self)
{
    return &self->acquisition;
}

struct syrisc_dose syrisc_reader_dose(const struct syrisc_reader *self, enum syrisc_frame_kind kind,
                                      size_t frame)
{
    if (self->doses[kind])
        return self->doses[kind][frame];
    bool is_relative = !strcmp(self->dataset.unit, "relative intensity");
    return (struct syrisc_dose){is_relative ? NAN : self->dataset.exposure, NAN};
}

size_t syrisc_reader_count(const struct syrisc_reader *reader, enum syrisc_frame_kind kind)
{
    return (size_t)kind < SYRISC_COUNT_OF(reader->counts) ? reader->counts[kind] : 0;
}

const struct syrisc_dataset *syrisc_reader_dataset(const struct syrisc_reader *self)
{
    return &self->dataset;
}

const struct syrisc_frame *syrisc_reader_frame(const struct syrisc_reader *self, enum syrisc_frame_kind kind,
                                               size_t frame)
{
    return &self->frames[kind][frame];
}

const char *syrisc_reader_scene(const struct syrisc_reader *reader)
{
    return reader->dataset.scene;
}

static bool check_frame(const struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame,
                        struct syrisc_error *err)
{
    if ((size_t)kind >= SYRISC_COUNT_OF(kind_names))
        return syrisc_refuse(err, "%d is no kind of frame", (int)kind);
    return frame < self->counts[kind] ||
           syrisc_refuse(err, "%s has no %s %zu: it holds %zu, counted from 0", self->path, kind_names[kind],
                         frame, self->counts[kind]);
}

static size_t parts_of(const struct syrisc_dataset *dataset)
{
    return syrisc_sample_is_complex(dataset->sample) ? 2 : 1;
}

const struct syrisc_image *syrisc_reader_describe(struct syrisc_reader *reader, enum syrisc_frame_kind kind,
                                                  size_t frame, struct syrisc_error *error)
{
    if (!check_frame(reader, kind, frame, error))
        return NULL;
    const struct syrisc_dataset *dataset = &reader->dataset;
    const struct syrisc_frame *values = syrisc_reader_frame(reader, kind, frame);
    reader->image =
        (struct syrisc_image){.quantity = dataset->quantity,
                              .kind = kind,
                              .frame = values->number,
                              .angle = values->angle,
                              .time = values->time,
                              .position = {values->position[0], values->position[1], values->position[2]},
                              .value = values->value,
                              .sample = dataset->sample,
                              .width = dataset->width,
                              .height = dataset->height,
                              .layers = syrisc_dataset_planes(dataset) * parts_of(dataset),
                              .row_stride = dataset->width,
                              .layer_stride = dataset->width * dataset->height};
    return &reader->image;
}

bool syrisc_reader_read_plane(struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame,
                              size_t plane, float *pixels, struct syrisc_error *err)
{
    if (!check_frame(self, kind, frame, err))
        return false;
    if (plane >= syrisc_dataset_planes(&self->dataset))
        return syrisc_refuse(err, "%s has no layer %zu", self->path, plane);
    return self->read(self, kind, frame, plane, pixels, err);
}

bool syrisc_reader_read(struct syrisc_reader *reader, enum syrisc_frame_kind kind, size_t frame,
                        float *pixels, struct syrisc_error *error)
{
    const struct syrisc_dataset *dataset = &reader->dataset;
    size_t floats = dataset->width * dataset->height * parts_of(dataset);
    for (size_t plane = 0; plane < syrisc_dataset_planes(dataset); plane++)
        if (!syrisc_reader_read_plane(reader, kind, frame, plane, pixels + plane * floats, error))
            return false;
    return true;
}

void syrisc_reader_destroy(struct syrisc_reader *reader)
{
    if (!reader)
        return;
    if (reader->state)
        reader->release(reader->state);
    for (size_t kind = 0; kind < 3; kind++) {
        free(reader->frames[kind]);
        free(reader->doses[kind]);
    }
    syrisc_record_clear(&reader->record);
    free(reader->state);
    free(reader->path);
    free(reader);
}
