#include "output/journal.h"

#include "base/hash.h"
#include "base/limits.h"
#include "base/memory.h"
#include "output/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECTANGLE_FIELDS 7

/* Later versions keep the first 16 bytes: this word and the version. */
static const unsigned char magic[8] = {'s', 'y', 'r', 'i', 's', 'c', '-', 'j'};

void syrisc_identity_encode(const struct syrisc_identity *self, unsigned char bytes[SYRISC_IDENTITY_BYTES])
{
    memcpy(bytes, magic, sizeof magic);
    syrisc_put_little(bytes + 8, SYRISC_JOURNAL_VERSION, 8);
    syrisc_put_little(bytes + 16, self->fingerprint, 8);
    syrisc_put_little(bytes + 24, self->layout, 8);
    syrisc_put_little(bytes + 32, self->run, 8);
    syrisc_put_little(bytes + 40, syrisc_hash(0, bytes, 40), 8);
}

enum syrisc_identity_status syrisc_identity_decode(struct syrisc_identity *self, const void *data,
                                                   size_t bytes)
{
    const unsigned char *header = data;
    if (bytes < SYRISC_IDENTITY_BYTES || memcmp(header, magic, sizeof magic) != 0)
        return SYRISC_IDENTITY_NONE;
    uint64_t version = syrisc_get_little(header + 8, 8);
    if (version < 1 || version > SYRISC_JOURNAL_VERSION)
        return SYRISC_IDENTITY_OTHER_VERSION;
    if (syrisc_get_little(header + 40, 8) != syrisc_hash(0, header, 40))
        return SYRISC_IDENTITY_NONE;
    self->fingerprint = syrisc_get_little(header + 16, 8);
    self->layout = syrisc_get_little(header + 24, 8);
    self->run = syrisc_get_little(header + 32, 8);
    return SYRISC_IDENTITY_VALID;
}

void syrisc_rectangle_encode(const struct syrisc_rectangle *self, uint64_t run,
                             unsigned char bytes[SYRISC_RECTANGLE_BYTES])
{
    const uint32_t fields[RECTANGLE_FIELDS] = {self->dataset, self->frame, self->distance, self->y,
                                               self->height,  self->x,     self->width};
    for (size_t i = 0; i < RECTANGLE_FIELDS; i++)
        syrisc_put_little(bytes + 4 * i, fields[i], 4);
    syrisc_put_little(bytes + sizeof fields, syrisc_hash(run, bytes, sizeof fields), 4);
}

static bool decode_rectangle(struct syrisc_rectangle *self, uint64_t run, const unsigned char *bytes)
{
    uint32_t fields[RECTANGLE_FIELDS];
    for (size_t i = 0; i < RECTANGLE_FIELDS; i++)
        fields[i] = (uint32_t)syrisc_get_little(bytes + 4 * i, 4);
    *self = (struct syrisc_rectangle){fields[0], fields[1], fields[2], fields[3],
                                      fields[4], fields[5], fields[6]};
    return syrisc_get_little(bytes + sizeof fields, 4) == (uint32_t)syrisc_hash(run, bytes, sizeof fields) &&
           (uint64_t)self->x + self->width <= SYRISC_MAX_PIXELS_PER_AXIS &&
           (uint64_t)self->y + self->height <= SYRISC_MAX_PIXELS_PER_AXIS;
}

bool syrisc_journal_parse(const void *data, size_t bytes, uint64_t run, struct syrisc_coverage *coverage,
                          struct syrisc_error *err)
{
    struct syrisc_identity identity;
    if (syrisc_identity_decode(&identity, data, bytes) != SYRISC_IDENTITY_VALID || identity.run != run)
        return true;
    for (size_t at = SYRISC_IDENTITY_BYTES; at + SYRISC_RECTANGLE_BYTES <= bytes;
         at += SYRISC_RECTANGLE_BYTES) {
        struct syrisc_rectangle rectangle;
        if (!decode_rectangle(&rectangle, run, (const unsigned char *)data + at))
            break;
        if (!syrisc_reserve(&coverage->rectangles, &coverage->capacity, coverage->count + 1, sizeof rectangle,
                            err))
            return false;
        coverage->rectangles[coverage->count++] = rectangle;
    }
    return true;
}

static bool load_file(const char *path, uint64_t run, struct syrisc_coverage *coverage,
                      struct syrisc_error *err)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return syrisc_file_fail(err, "read", path);
    struct stat status;
    size_t bytes = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    bytes = SYRISC_MIN(bytes, (size_t)SYRISC_MAX_JOURNAL_BYTES);
    void *data = syrisc_calloc(bytes, 1, err);
    bool ok = data &&
              (syrisc_file_read_at(descriptor, data, bytes, 0) || syrisc_file_fail(err, "read", path)) &&
              syrisc_journal_parse(data, bytes, run, coverage, err);
    free(data);
    close(descriptor);
    return ok;
}

static bool is_journal(const struct dirent *entry)
{
    return !strncmp(entry->d_name, SYRISC_JOURNAL_PREFIX, strlen(SYRISC_JOURNAL_PREFIX));
}

bool syrisc_journal_load(const char *folder, uint64_t run, struct syrisc_coverage *coverage,
                         struct syrisc_error *err)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return syrisc_file_fail(err, "read", folder);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));)
        if (is_journal(entry))
            ok = load_file(syrisc_path("%s/%s", folder, entry->d_name).text, run, coverage, err);
    closedir(entries);
    syrisc_coverage_sort(coverage);
    return ok;
}

static bool write_whole(const char *path, const struct syrisc_identity *identity,
                        const struct syrisc_coverage *coverage, struct syrisc_error *err)
{
    size_t bytes = SYRISC_IDENTITY_BYTES + coverage->count * SYRISC_RECTANGLE_BYTES;
    unsigned char *data = syrisc_calloc(bytes, 1, err);
    if (!data)
        return false;
    syrisc_identity_encode(identity, data);
    for (size_t i = 0; i < coverage->count; i++)
        syrisc_rectangle_encode(&coverage->rectangles[i], identity->run,
                                data + SYRISC_IDENTITY_BYTES + i * SYRISC_RECTANGLE_BYTES);
    bool ok = syrisc_file_create(path, data, bytes, true) || syrisc_file_fail(err, "write", path);
    free(data);
    return ok;
}

bool syrisc_journal_replace(const char *folder, const struct syrisc_identity *identity,
                            const struct syrisc_coverage *coverage, struct syrisc_error *err)
{
    static const char kept[] = SYRISC_JOURNAL_PREFIX "kept";
    struct syrisc_path path = syrisc_path("%s/%s", folder, kept), fresh = syrisc_path("%s.new", path.text);
    if (!write_whole(fresh.text, identity, coverage, err))
        return false;
    DIR *entries = rename(fresh.text, path.text) == 0 ? opendir(folder) : NULL;
    if (!entries)
        return syrisc_file_fail(err, "write", path.text);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));)
        if (is_journal(entry) && strcmp(entry->d_name, kept) != 0)
            ok = unlinkat(dirfd(entries), entry->d_name, 0) == 0;
    ok = (ok && syrisc_file_sync(folder)) || syrisc_file_fail(err, "write the resume state in", folder);
    closedir(entries);
    return ok;
}

/* By image, then by rows, then by column. */
static int compare(const void *left, const void *right)
{
    const struct syrisc_rectangle *a = left, *b = right;
    const uint32_t first[] = {a->dataset, a->frame, a->distance, a->y, a->height, a->x};
    const uint32_t second[] = {b->dataset, b->frame, b->distance, b->y, b->height, b->x};
    for (size_t i = 0; i < SYRISC_COUNT_OF(first); i++)
        if (first[i] != second[i])
            return first[i] < second[i] ? -1 : 1;
    return 0;
}

static bool share_image(const struct syrisc_rectangle *a, const struct syrisc_rectangle *b)
{
    return a->dataset == b->dataset && a->frame == b->frame && a->distance == b->distance;
}

/* Also joins the tiles of a row, so that a look-up meets few rectangles however wide the image is. */
void syrisc_coverage_sort(struct syrisc_coverage *self)
{
    if (!self->count)
        return;
    qsort(self->rectangles, self->count, sizeof *self->rectangles, compare);
    struct syrisc_rectangle *last = self->rectangles;
    for (const struct syrisc_rectangle *next = last; next < self->rectangles + self->count; next++) {
        self->tallest = SYRISC_MAX(self->tallest, next->height);
        if (share_image(last, next) && last->y == next->y && last->height == next->height &&
            next->x <= last->x + last->width)
            last->width = SYRISC_MAX(last->width, next->x + next->width - last->x);
        else
            *++last = *next;
    }
    self->count = (size_t)(last - self->rectangles) + 1;
}

static const struct syrisc_rectangle *
find_holder(const struct syrisc_coverage *self, const struct syrisc_rectangle *image, uint32_t x, uint32_t y)
{
    struct syrisc_rectangle key = {image->dataset, image->frame, image->distance, y, UINT32_MAX, 0, 0};
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(&self->rectangles[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0) {
        const struct syrisc_rectangle *above = &self->rectangles[low];
        if (!share_image(above, image) || y - above->y >= self->tallest)
            break;
        if (y - above->y < above->height && x >= above->x && x - above->x < above->width)
            return above;
    }
    return NULL;
}

/* Walks across one row, and then skips to the first row that the rectangles on the way do not all share. */
bool syrisc_coverage_contains(const struct syrisc_coverage *self, const struct syrisc_rectangle *rectangle)
{
    uint32_t bottom = rectangle->y + rectangle->height;
    for (uint32_t y = rectangle->y, next; y < bottom; y = next) {
        next = bottom;
        for (uint32_t x = rectangle->x; x < rectangle->x + rectangle->width;) {
            const struct syrisc_rectangle *holder = find_holder(self, rectangle, x, y);
            if (!holder)
                return false;
            x = holder->x + holder->width;
            next = SYRISC_MIN(next, holder->y + holder->height);
        }
    }
    return true;
}

void syrisc_coverage_clear(struct syrisc_coverage *self)
{
    free(self->rectangles);
    *self = (struct syrisc_coverage){0};
}
