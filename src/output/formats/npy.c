/* NumPy arrays. The record follows the pixels, where numpy.load does not look. */
#include "base/memory.h"
#include "output/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void fill_header(const struct syrisc_output *output, size_t frames, char header[SYRISC_PIXELS_OFFSET])
{
    static const char *const types[] = {
        [SYRISC_FLOAT32] = "<f4",    [SYRISC_FLOAT64] = "<f8", [SYRISC_UINT8] = "|u1",
        [SYRISC_UINT16] = "<u2",     [SYRISC_UINT32] = "<u4",  [SYRISC_COMPLEX64] = "<c8",
        [SYRISC_COMPLEX128] = "<c16"};
    static const char magic[8] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0};
    uint64_t shape[5];
    size_t axes = syrisc_dataset_shape(output->dataset, frames, shape), at = sizeof magic + 2;
    memcpy(header, magic, sizeof magic);
    syrisc_put_little((unsigned char *)header + sizeof magic, SYRISC_PIXELS_OFFSET - at, 2);
    at += snprintf(header + at, SYRISC_PIXELS_OFFSET - at,
                   "{'descr': '%s', 'fortran_order': False, 'shape': (", types[output->sample]);
    for (size_t i = 0; i < axes; i++)
        at += snprintf(header + at, SYRISC_PIXELS_OFFSET - at, "%" PRIu64 "%s", shape[i],
                       i + 1 < axes ? ", " : "), }");
    memset(header + at, ' ', SYRISC_PIXELS_OFFSET - at);
    header[SYRISC_PIXELS_OFFSET - 1] = '\n';
}

static bool create(const struct syrisc_output *output, const struct syrisc_output_file *file,
                   const char *path, struct syrisc_error *err)
{
    char header[SYRISC_PIXELS_OFFSET], *record = syrisc_output_record(output, file, err);
    if (!record)
        return false;
    fill_header(output, file->pages / output->planes, header);
    uint64_t end = SYRISC_PIXELS_OFFSET + file->pages * syrisc_output_page_bytes(output);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok =
        (descriptor >= 0 &&
         syrisc_file_close(descriptor, syrisc_file_write_at(descriptor, header, sizeof header, 0) &&
                                           syrisc_file_write_at(descriptor, record, strlen(record), end))) ||
        syrisc_file_fail(err, "write", output->name.path);
    free(record);
    return ok;
}

const struct syrisc_output_format syrisc_npy_format = {
    .extensions = {".npy"}, .separates_kinds = true, .create = create};
