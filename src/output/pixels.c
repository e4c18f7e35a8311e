#include "output/pixels.h"

#include "base/memory.h"
#include "output/staging.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FILES_KEPT_OPEN 8
#define ROWS_PER_CALL 256
#define CHUNK_BYTES 32768

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "pixels go to little-endian files as they are");

/* Takes the space now, so that the disk cannot fill later and tiles do not scatter over it. On tmpfs that
 * would only move the writers' work to before the run. */
static bool reserve(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct stat status;
    struct statfs system;
    bool is_full = fstat(descriptor, &status) == 0 && fstatfs(descriptor, &system) == 0 &&
                   system.f_type != TMPFS_MAGIC && fallocate(descriptor, 0, 0, status.st_size) != 0 &&
                   (errno == ENOSPC || errno == EDQUOT);
    return syrisc_file_close(descriptor, !is_full);
}

bool syrisc_pixels_lay_out(struct syrisc_output *output, struct syrisc_error *err)
{
    for (size_t i = 0; i < output->file_count; i++) {
        struct syrisc_output_file file = syrisc_output_file(output, i);
        struct syrisc_path path = syrisc_output_staged(output, i);
        if (!output->format->create(output, &file, path.text, err))
            return false;
        if (!reserve(path.text))
            return syrisc_file_fail(err, "write", output->name.path);
    }
    return true;
}

static bool check_size(const struct syrisc_output *output, size_t index, struct syrisc_error *err)
{
    struct syrisc_path path = syrisc_output_staged(output, index);
    struct stat status;
    if (stat(path.text, &status) != 0)
        return syrisc_file_fail(err, "open", path.text);
    uint64_t pixels = syrisc_output_file(output, index).pages * syrisc_output_page_bytes(output);
    uint64_t start = output->format->separates_kinds ? SYRISC_PIXELS_OFFSET : 0;
    return (uint64_t)status.st_size > start + pixels || syrisc_fail(err, "%s is cut off", path.text);
}

bool syrisc_pixels_open(struct syrisc_output *output, struct syrisc_error *err)
{
    syrisc_output_clear(output);
    for (size_t i = 0; i < output->file_count; i++)
        if (!check_size(output, i, err))
            return false;
    if (output->format->survey && !output->format->survey(output, syrisc_output_staged(output, 0).text, err))
        return false;
    if (output->file_count > FILES_KEPT_OPEN)
        return true;
    if (!(output->descriptors = syrisc_calloc(output->file_count, sizeof(int), err)))
        return false;
    bool ok = true;
    for (size_t i = 0; i < output->file_count; i++) {
        struct syrisc_path path = syrisc_output_staged(output, i);
        if ((output->descriptors[i] = open(path.text, O_WRONLY | O_CLOEXEC)) < 0)
            ok = syrisc_file_fail(err, "open", path.text);
    }
    return ok;
}

/* Rows in memory and their places in a file. Lengths are in bytes. */
struct rows {
    const char *data;
    size_t count, length, stride;
    uint64_t offset, file_stride;
};

static bool write_narrowed(int descriptor, const double *values, size_t count, uint64_t offset)
{
    float chunk[CHUNK_BYTES / sizeof(float)];
    for (size_t done = 0, step; done < count; done += step) {
        step = SYRISC_MIN(count - done, SYRISC_COUNT_OF(chunk));
        for (size_t i = 0; i < step; i++)
            chunk[i] = (float)values[done + i];
        if (!syrisc_file_write_at(descriptor, chunk, step * sizeof(float), offset + done * sizeof(float)))
            return false;
    }
    return true;
}

/* Writes rows that follow each other in the file in one call. Returns how many of them went whole. */
static size_t write_gathered(int descriptor, const struct rows *rows, size_t first)
{
    struct iovec vectors[ROWS_PER_CALL];
    size_t count = SYRISC_MIN(rows->count - first, ROWS_PER_CALL);
    for (size_t i = 0; i < count; i++)
        vectors[i] = (struct iovec){(void *)(rows->data + (first + i) * rows->stride), rows->length};
    ssize_t bytes = pwritev(descriptor, vectors, (int)count, (off_t)(rows->offset + first * rows->length));
    return bytes > 0 ? (size_t)bytes / rows->length : 0;
}

static bool write_rows(int descriptor, struct rows rows, bool narrows)
{
    bool adjoin = rows.file_stride == (narrows ? rows.length / 2 : rows.length);
    if (adjoin && rows.stride == rows.length) {
        rows.length *= rows.count;
        rows.count = 1;
    }
    for (size_t row = 0; row < rows.count;) {
        size_t gathered = adjoin && !narrows && rows.count > 1 ? write_gathered(descriptor, &rows, row) : 0;
        const void *data = rows.data + row * rows.stride;
        uint64_t offset = rows.offset + row * rows.file_stride;
        if (!gathered && !(narrows ? write_narrowed(descriptor, data, rows.length / sizeof(double), offset)
                                   : syrisc_file_write_at(descriptor, data, rows.length, offset)))
            return false;
        row += SYRISC_MAX(gathered, 1);
    }
    return true;
}

static bool write_layer(const struct syrisc_output *output, const struct syrisc_patch *patch, size_t layer)
{
    const struct syrisc_dataset *dataset = output->dataset;
    size_t given = syrisc_sample_size(dataset->sample), stored = syrisc_sample_size(output->sample), file;
    uint64_t page =
        syrisc_output_locate(output, patch->frame, patch->distance * dataset->layers + layer, &file);
    struct rows rows = {.data = (const char *)patch->pixels + layer * patch->layer_stride * given,
                        .count = patch->height,
                        .length = patch->width * given,
                        .stride = patch->row_stride * given,
                        .offset = page + ((uint64_t)patch->y * dataset->width + patch->x) * stored,
                        .file_stride = dataset->width * stored};
    if (output->descriptors)
        return write_rows(output->descriptors[file], rows, stored < given);
    int descriptor = open(syrisc_output_staged(output, file).text, O_WRONLY | O_CLOEXEC);
    return descriptor >= 0 && syrisc_file_close(descriptor, write_rows(descriptor, rows, stored < given));
}

bool syrisc_pixels_write(const struct syrisc_output *output, const struct syrisc_patch *patch,
                         struct syrisc_error *err)
{
    for (size_t layer = 0; layer < output->dataset->layers; layer++)
        if (!write_layer(output, patch, layer))
            return syrisc_file_fail(err, "write", output->name.path);
    return true;
}

bool syrisc_pixels_sync(const struct syrisc_output *output, struct syrisc_error *err)
{
    bool ok = true;
    if (output->descriptors) {
        for (size_t i = 0; ok && i < output->file_count; i++)
            ok = fdatasync(output->descriptors[i]) == 0;
    } else {
        /* One call for the whole file system is far quicker than one for each file of a series. */
        int folder = open(syrisc_staging_folder(&output->name).text, O_RDONLY | O_CLOEXEC);
        ok = folder >= 0 && syrisc_file_close(folder, syncfs(folder) == 0);
    }
    return ok || syrisc_file_fail(err, "write", output->name.path);
}

bool syrisc_pixels_flush(const struct syrisc_output *output, struct syrisc_error *err)
{
    for (size_t i = 0; output->descriptors && i < output->file_count; i++) {
        int copy = fcntl(output->descriptors[i], F_DUPFD_CLOEXEC, 0);
        if (copy < 0 || !syrisc_file_close(copy, true))
            return syrisc_file_fail(err, "write", output->name.path);
    }
    return true;
}

union chunk {
    uint8_t uint8[CHUNK_BYTES];
    uint16_t uint16[CHUNK_BYTES / 2];
    uint32_t uint32[CHUNK_BYTES / 4];
    float float32[CHUNK_BYTES / 4];
    double float64[CHUNK_BYTES / 8];
};

static float number_at(const union chunk *chunk, enum syrisc_sample sample, size_t index)
{
    switch (sample) {
    case SYRISC_UINT8:
        return chunk->uint8[index];
    case SYRISC_UINT16:
        return chunk->uint16[index];
    case SYRISC_UINT32:
        return (float)chunk->uint32[index];
    case SYRISC_FLOAT64:
    case SYRISC_COMPLEX128:
        return (float)chunk->float64[index];
    default:
        return chunk->float32[index];
    }
}

bool syrisc_pixels_read(int descriptor, uint64_t offset, enum syrisc_sample sample, size_t count, float *real,
                        float *imaginary)
{
    size_t size = syrisc_sample_size(sample);
    if (sample == SYRISC_FLOAT32)
        return syrisc_file_read_at(descriptor, real, count * size, offset);
    union chunk chunk;
    for (size_t done = 0, step; done < count; done += step) {
        step = SYRISC_MIN(count - done, CHUNK_BYTES / size);
        if (!syrisc_file_read_at(descriptor, &chunk, step * size, offset + done * size))
            return false;
        for (size_t i = 0; i < step && !syrisc_sample_is_complex(sample); i++)
            real[done + i] = number_at(&chunk, sample, i);
        for (size_t i = 0; i < step && syrisc_sample_is_complex(sample); i++) {
            float x = number_at(&chunk, sample, 2 * i), y = number_at(&chunk, sample, 2 * i + 1);
            real[done + i] = imaginary ? x : hypotf(x, y);
            if (imaginary)
                imaginary[done + i] = y;
        }
    }
    return true;
}
