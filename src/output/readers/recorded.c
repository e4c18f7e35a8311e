/* Our own .npy and TIFF files, whose records say where the pixels lie. */
#include "base/memory.h"
#include "output/pixels.h"
#include "output/readers/backend.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

struct segment {
    char *path;
    size_t first_page, offset;
};

/* The files of one kind. */
struct chain {
    struct segment *segments;
    size_t count, capacity, pages;
};

static bool read_page(struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame, size_t plane,
                      float *pixels, struct syrisc_error *err)
{
    const struct syrisc_dataset *dataset = &self->dataset;
    const struct chain *chain = (const struct chain *)self->state + kind;
    size_t page = frame * syrisc_dataset_planes(dataset) + plane, count = dataset->width * dataset->height;
    size_t low = 0;
    for (size_t high = chain->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(chain->segments[middle].first_page <= page ? &low : &high) = middle;
    }
    const struct segment *segment = &chain->segments[low];
    uint64_t offset =
        segment->offset + (page - segment->first_page) * count * syrisc_sample_size(dataset->sample);
    int descriptor = open(segment->path, O_RDONLY | O_CLOEXEC);
    return (descriptor >= 0 &&
            syrisc_file_close(descriptor, syrisc_pixels_read(descriptor, offset, dataset->sample, count,
                                                             pixels, pixels + count))) ||
           syrisc_file_fail(err, "read", segment->path);
}

static void release(void *state)
{
    for (struct chain *chain = state; chain < (struct chain *)state + 3; chain++) {
        for (size_t i = 0; i < chain->count; i++)
            free(chain->segments[i].path);
        free(chain->segments);
    }
}

static bool begin(struct syrisc_reader *self, struct syrisc_error *err)
{
    syrisc_reader_use_record(self);
    self->read = read_page;
    self->release = release;
    return (self->state = syrisc_calloc(3, sizeof(struct chain), err)) != NULL;
}

static bool check_member(const struct syrisc_reader *self, const char *path,
                         const struct syrisc_record *record, struct syrisc_error *err)
{
    const struct syrisc_dataset *ours = &self->dataset, *theirs = &record->dataset;
    if (!record->place.offset || theirs->width != ours->width || theirs->height != ours->height ||
        theirs->sample != ours->sample || syrisc_dataset_planes(theirs) != syrisc_dataset_planes(ours) ||
        !syrisc_datasets_share_scene(theirs, ours))
        return syrisc_refuse(err, "%s is not from the same run as the rest of %s", path, self->path);
    struct stat status;
    double bytes = (double)record->place.pages * (double)(ours->width * ours->height) *
                   (double)syrisc_sample_size(ours->sample);
    return (stat(path, &status) == 0 && bytes > 0 &&
            (double)record->place.offset + bytes < (double)status.st_size) ||
           syrisc_refuse(err, "%s: its syrisc record does not fit its size", path);
}

static bool add_file(struct syrisc_reader *self, enum syrisc_frame_kind kind, const char *path,
                     struct syrisc_error *err)
{
    struct chain *chain = (struct chain *)self->state + kind;
    struct syrisc_record record;
    char *copy = NULL;
    bool ok =
        syrisc_record_read(&record, path, err) && check_member(self, path, &record, err) &&
        syrisc_reader_add_frames(self, kind, record.frames, record.dataset.frame_count, err) &&
        syrisc_reserve(&chain->segments, &chain->capacity, chain->count + 1, sizeof(struct segment), err) &&
        (copy = syrisc_strdup(path, err));
    if (ok) {
        chain->segments[chain->count++] = (struct segment){copy, chain->pages, record.place.offset};
        chain->pages += record.place.pages;
    }
    syrisc_record_clear(&record);
    return ok;
}

static bool check_whole(const struct syrisc_reader *self, struct syrisc_error *err)
{
    const struct chain *chains = self->state;
    for (size_t kind = 0; kind < 3; kind++)
        if (chains[kind].pages != self->counts[kind] * syrisc_dataset_planes(&self->dataset))
            return syrisc_refuse(err, "%s does not hold whole frames; open the stack's first file",
                                 self->path);
    return true;
}

/* The other files of a result lie beside a link to it, or else beside the file that it leads to. */
static struct syrisc_path find_part(const char *first, enum syrisc_frame_kind kind, size_t part)
{
    struct syrisc_name name = syrisc_name_parse(first);
    struct syrisc_path path = syrisc_name_beside(&name, syrisc_name_part(&name, kind, part).text), real,
                       other;
    if (access(path.text, F_OK) == 0 || !realpath(first, real.text))
        return path;
    name = syrisc_name_parse(real.text);
    other = syrisc_name_beside(&name, syrisc_name_part(&name, kind, part).text);
    return access(other.text, F_OK) == 0 ? other : path;
}

bool syrisc_reader_start_recorded(struct syrisc_reader *self, struct syrisc_error *err)
{
    const struct syrisc_record *record = &self->record;
    if (!begin(self, err))
        return false;
    /* Any file but an output's first stands alone, and its frames count as projections. */
    if (record->place.first_page || !record->dataset.frame_count ||
        record->frames->kind != SYRISC_PROJECTION || syrisc_name_parse(record->place.output).counter)
        return add_file(self, SYRISC_PROJECTION, self->path, err) && check_whole(self, err);
    const struct chain *chains = self->state;
    for (size_t kind = 0; kind < 3; kind++) {
        size_t pages = record->place.counts[kind] * syrisc_dataset_planes(&self->dataset);
        for (size_t part = 0; chains[kind].pages < pages; part++) {
            struct syrisc_path path = find_part(self->path, kind, part);
            if (!part && access(path.text, F_OK) != 0)
                break;
            if (!add_file(self, kind, path.text, err))
                return false;
        }
    }
    return check_whole(self, err);
}

static int is_tiff(const struct dirent *entry)
{
    const char *extension = syrisc_name_parse(entry->d_name).extension;
    return entry->d_name[0] != '.' && (!strcasecmp(extension, ".tif") || !strcasecmp(extension, ".tiff"));
}

/* By length first, for numbers that outgrew their padding. */
static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    size_t first = strlen((*a)->d_name), second = strlen((*b)->d_name);
    return first != second ? (first > second) - (first < second) : strcmp((*a)->d_name, (*b)->d_name);
}

/* The first file of the projections decides whether the series is ours. */
static bool add_member(struct syrisc_reader *self, enum syrisc_frame_kind kind, const char *path,
                       bool *is_ours, struct syrisc_error *err)
{
    if (!self->read) {
        if (!syrisc_record_read(&self->record, path, err))
            return false;
        if (!(*is_ours = self->record.place.offset != 0))
            return true;
        if (!begin(self, err))
            return false;
    }
    return add_file(self, kind, path, err);
}

static bool check_numbers(const struct syrisc_reader *self, struct syrisc_error *err)
{
    const struct chain *chain = self->state;
    const struct syrisc_frame *frames = self->frames[SYRISC_PROJECTION];
    /* Only a numbered series has a file for each frame. Three or more may take even steps. */
    size_t step = self->counts[SYRISC_PROJECTION] > 2 && frames[1].number > frames[0].number &&
                          frames[2].number - frames[1].number == frames[1].number - frames[0].number
                      ? frames[1].number - frames[0].number
                      : 1;
    for (size_t i = 1; chain->count == self->counts[SYRISC_PROJECTION] && i < chain->count; i++)
        if (frames[i].number != frames[i - 1].number + step)
            return syrisc_refuse(
                err, "the series has a gap or a stray file: %s holds frame %zu, and %s frame %zu",
                chain->segments[i - 1].path, frames[i - 1].number, chain->segments[i].path, frames[i].number);
    return true;
}

bool syrisc_reader_start_series(struct syrisc_reader *self, const struct syrisc_path folders[3],
                                const struct syrisc_name *pattern, struct syrisc_error *err)
{
    bool ok = true, is_ours = true;
    for (size_t kind = 0; ok && kind < 3 && (kind == SYRISC_PROJECTION || self->read); kind++) {
        struct dirent **entries = NULL;
        int count = scandir(folders[kind].text, &entries, is_tiff, compare_entries);
        for (int i = 0; i < count; i++) {
            const char *base = entries[i]->d_name;
            if (ok && is_ours && (!pattern || syrisc_name_matches(pattern, base)))
                ok = add_member(self, kind, syrisc_path("%s/%s", folders[kind].text, base).text, &is_ours,
                                err);
            free(entries[i]);
        }
        free(entries);
    }
    if (ok && pattern && is_ours && !self->read)
        return syrisc_refuse(err, "no file in %s fits %s", folders[SYRISC_PROJECTION].text, pattern->base);
    return ok && (!self->read || (check_whole(self, err) && check_numbers(self, err)));
}
