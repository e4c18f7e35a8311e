/* DICOM's RLE: a table of segments, each of which packs one byte of every pixel, the highest first. */
#include "io/stack/dicom.h"

enum { TABLE_BYTES = 64, NO_OPERATION = 128 };

static size_t table_entry(const unsigned char *data, size_t index)
{
    return (size_t)syrisc_decode(data + 4 * index, (struct syrisc_encoding){4, SYRISC_UNSIGNED, false});
}

/* Shifts a byte into each pixel. False where the segment ends too soon. */
static bool unpack(const unsigned char *data, size_t at, size_t end, uint16_t *pixels, size_t count)
{
    size_t done = 0;
    while (done < count && at < end) {
        size_t code = data[at++];
        if (code == NO_OPERATION)
            continue;
        bool repeats = code > NO_OPERATION;
        size_t length = repeats ? 257 - code : code + 1, stored = repeats ? 1 : length;
        if (stored > end - at)
            return false;
        for (size_t i = 0; i < length && done < count; i++, done++)
            pixels[done] = (uint16_t)(pixels[done] << 8 | data[repeats ? at : at + i]);
        at += stored;
    }
    return done == count;
}

bool syrisc_run_lengths_decode(const unsigned char *data, size_t bytes, size_t width, size_t height,
                               uint16_t *pixels, struct syrisc_error *err)
{
    size_t segments = bytes >= TABLE_BYTES ? table_entry(data, 0) : 0;
    bool ok = segments == 1 || segments == 2;
    for (size_t i = 1; ok && i <= segments; i++) {
        size_t end = i < segments ? table_entry(data, i + 1) : bytes;
        ok = end <= bytes && unpack(data, table_entry(data, i), end, pixels, width * height);
    }
    return ok || syrisc_refuse(err, "its RLE is damaged, or not %zu x %zu greys", width, height);
}
