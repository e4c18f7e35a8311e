/* Bytes that are packed with gzip or zlib, unpacked as they are read. Going back starts anew. */
#include "io/stack/format.h"

#include <zlib.h>

enum { BUFFER_BYTES = 1 << 16, BEST_RATIO = 1032, ANY_WRAPPER = 32, LONGEST_TAIL = 1 << 20 };

struct syrisc_inflater {
    struct syrisc_bytes packed;
    size_t start, taken, given; /* in the file, in the file, and unpacked */
    z_stream stream;
    bool has_ended;
    unsigned char input[BUFFER_BYTES], skipped[BUFFER_BYTES];
};

bool syrisc_bytes_inflate(struct syrisc_bytes *self, size_t start, struct syrisc_error *err)
{
    if (self->inflater)
        return syrisc_refuse(err, "it is packed twice; unpack it with gunzip");
    struct syrisc_inflater *inflater = syrisc_calloc(1, sizeof *inflater, err);
    if (!inflater)
        return false;
    inflater->packed = *self;
    inflater->taken = inflater->start = SYRISC_MIN(start, self->size);
    self->inflater = inflater;
    self->size = (self->size - inflater->start) * BEST_RATIO;
    return inflateInit2(&inflater->stream, MAX_WBITS + ANY_WRAPPER) == Z_OK ||
           syrisc_fail(err, "zlib could not start");
}

void syrisc_inflater_destroy(struct syrisc_inflater *self)
{
    if (self)
        inflateEnd(&self->stream);
    free(self);
}

/* One call of zlib. Programs that pack in parallel write several members in a row. */
static bool step(struct syrisc_inflater *self, unsigned char *data, size_t size, struct syrisc_error *err)
{
    z_stream *stream = &self->stream;
    if (!stream->avail_in) {
        size_t count = SYRISC_MIN(self->packed.size - self->taken, BUFFER_BYTES);
        if (!syrisc_bytes_read(&self->packed, self->taken, self->input, count, err))
            return false;
        self->taken += count;
        stream->next_in = self->input;
        stream->avail_in = (uInt)count;
    }
    if (self->has_ended)
        inflateReset(stream);
    stream->next_out = data;
    stream->avail_out = (uInt)SYRISC_MIN(size, 1U << 30);
    int status = inflate(stream, Z_NO_FLUSH);
    self->given += (size_t)(stream->next_out - data);
    self->has_ended = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR)
        return syrisc_fail(err, "out of host memory for zlib");
    if (status == Z_BUF_ERROR)
        return syrisc_refuse(err, "the file is cut off: it unpacks to only %zu bytes", self->given);
    return status == Z_OK || self->has_ended ||
           syrisc_refuse(err, "the packed data are damaged: %s", stream->msg ? stream->msg : "no zlib data");
}

bool syrisc_inflater_read(struct syrisc_inflater *self, size_t offset, void *data, size_t size,
                          struct syrisc_error *err)
{
    if (offset < self->given) {
        self->has_ended = true;
        self->stream.avail_in = 0;
        self->taken = self->start;
        self->given = 0;
    }
    bool ok = true;
    while (ok && self->given < offset)
        ok = step(self, self->skipped, SYRISC_MIN(offset - self->given, BUFFER_BYTES), err);
    while (ok && self->given < offset + size)
        ok = step(self, (unsigned char *)data + (self->given - offset), offset + size - self->given, err);
    return ok;
}

bool syrisc_inflater_verify(struct syrisc_inflater *self, struct syrisc_error *err)
{
    for (size_t end = self->given + LONGEST_TAIL; !self->has_ended && self->given < end;)
        if (!step(self, self->skipped, BUFFER_BYTES, err))
            return false;
    return true;
}
