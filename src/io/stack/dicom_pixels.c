/* The values of one frame of a DICOM file. */
#include "io/stack/dicom.h"

#include <string.h>

static const double AIR = -1000;

/* Takes the items' headers out from between the fragments, and returns what is left. */
static size_t join_fragments(unsigned char *data, size_t bytes)
{
    size_t joined = 0;
    for (size_t at = 0, length; at + SYRISC_DICOM_ITEM_BYTES <= bytes; at += length) {
        length = (size_t)syrisc_decode(data + at + 4, (struct syrisc_encoding){4, SYRISC_UNSIGNED, false});
        at += SYRISC_DICOM_ITEM_BYTES;
        length = SYRISC_MIN(length, bytes - at);
        memmove(data + joined, data + at, length);
        joined += length;
    }
    return joined;
}

/* The bits above the stored ones may hold anything. */
static void store(const struct syrisc_dicom *self, const struct syrisc_dicom_frame *frame,
                  const unsigned char *from, struct syrisc_encoding encoding, struct syrisc_page to)
{
    int64_t range = (int64_t)1 << SYRISC_MIN(self->stored_bits, 32);
    for (size_t i = 0; i < self->layout.width * self->layout.height; i++) {
        double value = syrisc_decode(from + i * encoding.size, encoding);
        if (encoding.kind != SYRISC_FLOATING) {
            int64_t kept = (int64_t)value & (range - 1);
            value = (double)(encoding.kind == SYRISC_SIGNED && kept >= range / 2 ? kept - range : kept);
        }
        bool is_outside = self->is_hounsfield && value == frame->padding;
        syrisc_page_put(to, i, is_outside ? AIR : value * frame->slope + frame->intercept);
    }
}

bool syrisc_dicom_read(const struct syrisc_dicom *self, const struct syrisc_dicom_frame *frame,
                       const struct syrisc_bytes *bytes, struct syrisc_page to, struct syrisc_error *err)
{
    const struct syrisc_raw_layout *layout = &self->layout;
    unsigned char *data = syrisc_calloc(frame->bytes, 1, err);
    uint16_t *pixels = NULL;
    bool ok = data && syrisc_bytes_read(bytes, frame->offset, data, frame->bytes, err);
    if (ok && frame->decode)
        ok = (pixels = syrisc_calloc(layout->width * layout->height, sizeof *pixels, err)) &&
             frame->decode(data, join_fragments(data, frame->bytes), layout->width, layout->height, pixels,
                           err);
    if (ok && pixels)
        store(self, frame, (const unsigned char *)pixels,
              (struct syrisc_encoding){sizeof *pixels, layout->encoding.kind, SYRISC_HOST_IS_BIG_ENDIAN}, to);
    else if (ok)
        store(self, frame, data, layout->encoding, to);
    free(pixels);
    free(data);
    return ok;
}
