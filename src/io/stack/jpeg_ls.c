/* JPEG-LS in memory, through CharLS. */
#include "io/stack/dicom.h"

#include <charls/charls.h>

bool syrisc_jpeg_ls_decode(const unsigned char *data, size_t bytes, size_t width, size_t height,
                           uint16_t *pixels, struct syrisc_error *err)
{
    charls_jpegls_decoder *decoder = charls_jpegls_decoder_create();
    if (!decoder)
        return syrisc_fail(err, "CharLS could not start");
    charls_frame_info frame = {0};
    size_t count = width * height;
    bool ok = !charls_jpegls_decoder_set_source_buffer(decoder, data, bytes) &&
              !charls_jpegls_decoder_read_header(decoder) &&
              !charls_jpegls_decoder_get_frame_info(decoder, &frame) && frame.component_count == 1 &&
              frame.width == width && frame.height == height &&
              !charls_jpegls_decoder_decode_to_buffer(decoder, pixels, count * sizeof *pixels, 0);
    charls_jpegls_decoder_destroy(decoder);
    for (size_t i = count; ok && frame.bits_per_sample <= 8 && i-- > 0;)
        pixels[i] = ((const unsigned char *)pixels)[i];
    return ok || syrisc_refuse(err, "its JPEG-LS is damaged, or not %zu x %zu greys", width, height);
}
