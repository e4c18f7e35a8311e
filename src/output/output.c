#include "output/output.h"

#include "base/memory.h"
#include "output/staging.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const struct syrisc_output_format *const formats[] = {
    &syrisc_tiff_format,     &syrisc_png_format,    &syrisc_npy_format,
    &syrisc_exchange_format, &syrisc_nxtomo_format,
};

static const struct syrisc_output_format *find_format(const char *extension)
{
    for (size_t i = 0; i < SYRISC_COUNT_OF(formats); i++)
        for (size_t j = 0; j < SYRISC_COUNT_OF(formats[i]->extensions) && formats[i]->extensions[j]; j++)
            if (!strcasecmp(extension, formats[i]->extensions[j]))
                return formats[i];
    return NULL;
}

bool syrisc_is_output_name(const char *path)
{
    return find_format(syrisc_name_parse(path).extension) != NULL;
}

static bool count_frames(struct syrisc_output *self, struct syrisc_error *err)
{
    const struct syrisc_dataset *dataset = self->dataset;
    for (size_t i = 0; i < dataset->frame_count; i++) {
        enum syrisc_frame_kind kind = dataset->frames[i].kind;
        if (!self->counts[kind]++)
            self->first[kind] = i;
    }
    if (!self->counts[SYRISC_PROJECTION] || !self->planes || !dataset->width || !dataset->height)
        return syrisc_refuse(err, "there is no image to write");
    double pages = (double)dataset->frame_count * (double)self->planes;
    double bytes = pages * (double)syrisc_output_page_bytes(self);
    return bytes < 0x1p62 || syrisc_refuse(err, "no file system holds %.3g bytes", bytes);
}

static bool number_frames(struct syrisc_output *self, struct syrisc_error *err)
{
    if (!self->format->can_be_numbered)
        return syrisc_refuse(err, "only TIFF files can be a numbered series; use .tif, or drop the %.*s",
                             (int)(self->name.after_counter - self->name.counter), self->name.counter);
    /* Readers sort names as text, so all numbers have one width. */
    for (size_t i = 0; i < self->dataset->frame_count; i++) {
        int digits = 1;
        for (size_t rest = self->dataset->frames[i].number; rest >= 10; rest /= 10)
            digits++;
        self->name.digits = SYRISC_MAX(self->name.digits, digits);
    }
    self->pages_per_file = self->planes;
    return true;
}

static size_t files_of_kind(const struct syrisc_output *self, size_t kind)
{
    return syrisc_divide_up(self->counts[kind] * self->planes, self->pages_per_file);
}

bool syrisc_dataset_has_series(const struct syrisc_dataset *dataset)
{
    for (size_t i = 0; i < dataset->file_count; i++)
        if (syrisc_name_parse(dataset->files[i]).counter)
            return true;
    return false;
}

static void share_among_parts(struct syrisc_output *self)
{
    const struct syrisc_dataset *dataset = self->dataset;
    size_t first = dataset->frames[self->first[SYRISC_PROJECTION]].number;
    self->is_shared =
        dataset->is_part && (self->name.counter || self->format->draw) && syrisc_dataset_has_series(dataset);
    size_t step = syrisc_dataset_frame_step(dataset),
           end = first + step * (self->counts[SYRISC_PROJECTION] - 1) + 1;
    if (self->is_shared && step > 1)
        snprintf(self->name.part, sizeof self->name.part, ".%zu-%zu-%zu", first, end, step);
    else if (self->is_shared)
        snprintf(self->name.part, sizeof self->name.part, ".%zu-%zu", first, end);
}

static bool plan(struct syrisc_output *self, struct syrisc_texts *warnings, struct syrisc_error *err)
{
    if (!self->format)
        return syrisc_refuse(err,
                             "the name must end in .tif, .png, .npy, .h5 or .nx, which picks the format");
    if (self->role == SYRISC_OUTPUT_OVERVIEW && !self->format->draw)
        return syrisc_refuse(err, "an overview is a picture; its name must end in .png");
    if (!count_frames(self, err) || (self->name.counter && !number_frames(self, err)) ||
        (self->format->arrange && !self->format->arrange(self, warnings, err)))
        return false;
    if (self->format->separates_kinds)
        self->file_count = files_of_kind(self, 0) + files_of_kind(self, 1) + files_of_kind(self, 2);
    share_among_parts(self);
    return true;
}

bool syrisc_output_plan(struct syrisc_output *self, const struct syrisc_dataset *dataset, const char *path,
                        const char *target, enum syrisc_output_role role, struct syrisc_texts *warnings,
                        struct syrisc_error *err)
{
    size_t planes = syrisc_dataset_planes(dataset);
    *self = (struct syrisc_output){.dataset = dataset,
                                   .role = role,
                                   .format = role == SYRISC_OUTPUT_SCRATCH
                                                 ? &syrisc_npy_format
                                                 : find_format(syrisc_name_parse(path).extension),
                                   .name = syrisc_name_parse(target),
                                   .sample = dataset->sample,
                                   .planes = planes,
                                   .pages_per_file = dataset->frame_count * planes,
                                   .file_count = 1};
    if (strcmp(path, target) != 0 || role == SYRISC_OUTPUT_SCRATCH)
        self->name.counter = NULL;
    return plan(self, warnings, err) || syrisc_error_prefix(err, "cannot write %s", path);
}

void syrisc_output_clear(struct syrisc_output *self)
{
    for (size_t i = 0; self->descriptors && i < self->file_count; i++)
        if (self->descriptors[i] >= 0)
            close(self->descriptors[i]);
    free(self->descriptors);
    free(self->offsets);
    self->descriptors = NULL;
    self->offsets = NULL;
}

struct syrisc_output_file syrisc_output_file(const struct syrisc_output *self, size_t index)
{
    struct syrisc_output_file file = {.pages = self->pages_per_file};
    if (!self->format->separates_kinds) {
        file.name = self->format->name ? self->format->name(self, index) : syrisc_path("%s", self->name.base);
        return file;
    }
    for (; file.kind < SYRISC_DARK && index >= files_of_kind(self, file.kind); file.kind++)
        index -= files_of_kind(self, file.kind);
    file.first_page = index * self->pages_per_file;
    file.pages = SYRISC_MIN(file.pages, self->counts[file.kind] * self->planes - file.first_page);
    if (self->name.counter)
        file.name = syrisc_name_member(&self->name, file.kind,
                                       self->dataset->frames[self->first[file.kind] + index].number);
    else
        file.name = syrisc_name_part(&self->name, file.kind, index);
    return file;
}

struct syrisc_path syrisc_output_staged(const struct syrisc_output *self, size_t index)
{
    return syrisc_staging_file(&self->name, syrisc_output_file(self, index).name.text,
                               self->role == SYRISC_OUTPUT_SCRATCH ? SYRISC_SCRATCH_SUFFIX
                                                                   : SYRISC_NEW_SUFFIX);
}

uint64_t syrisc_output_page_bytes(const struct syrisc_output *self)
{
    return (uint64_t)self->dataset->width * self->dataset->height * syrisc_sample_size(self->sample);
}

uint64_t syrisc_output_locate(const struct syrisc_output *self, size_t frame, size_t plane, size_t *file)
{
    *file = 0;
    if (!self->format->separates_kinds)
        return self->format->offset(self, frame, plane);
    size_t kind = self->dataset->frames[frame].kind,
           page = (frame - self->first[kind]) * self->planes + plane;
    for (size_t earlier = 0; earlier < kind; earlier++)
        *file += files_of_kind(self, earlier);
    *file += page / self->pages_per_file;
    return SYRISC_PIXELS_OFFSET + page % self->pages_per_file * syrisc_output_page_bytes(self);
}

size_t syrisc_dataset_shape(const struct syrisc_dataset *dataset, size_t frames, uint64_t shape[5])
{
    size_t axes = 0;
    if (dataset->is_series || frames > 1)
        shape[axes++] = frames;
    if (dataset->distance_count > 1)
        shape[axes++] = dataset->distance_count;
    if (dataset->layers > 1)
        shape[axes++] = dataset->layers;
    shape[axes++] = dataset->height;
    shape[axes++] = dataset->width;
    return axes;
}

char *syrisc_output_record(const struct syrisc_output *self, const struct syrisc_output_file *file,
                           struct syrisc_error *err)
{
    struct syrisc_dataset dataset = *self->dataset;
    struct syrisc_record_place place = {.output = self->name.base,
                                        .pages = dataset.frame_count * self->planes};
    memcpy(place.counts, self->counts, sizeof place.counts);
    dataset.sample = self->sample;
    if (file) {
        /* A frame is listed in the file that holds its first page. */
        size_t first = syrisc_divide_up(file->first_page, self->planes);
        dataset.frames += self->first[file->kind] + first;
        dataset.frame_count = syrisc_divide_up(file->first_page + file->pages, self->planes) - first;
        place.first_page = file->first_page;
        place.pages = file->pages;
        place.offset = SYRISC_PIXELS_OFFSET;
    }
    return syrisc_record_format(&dataset, &place, err);
}
