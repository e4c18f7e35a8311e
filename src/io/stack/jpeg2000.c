/* JPEG 2000 in memory, through OpenJPEG. */
#include "io/stack/dicom.h"

#include <openjpeg.h>
#include <string.h>

struct source {
    const unsigned char *data;
    size_t size, at;
};

static OPJ_SIZE_T on_read(void *buffer, OPJ_SIZE_T wanted, void *user)
{
    struct source *self = user;
    size_t count = SYRISC_MIN(wanted, self->size - self->at);
    memcpy(buffer, self->data + self->at, count);
    self->at += count;
    return count ? count : (OPJ_SIZE_T)-1;
}

static OPJ_BOOL on_seek(OPJ_OFF_T place, void *user)
{
    struct source *self = user;
    self->at = SYRISC_MIN((size_t)place, self->size);
    return self->at == (size_t)place;
}

static OPJ_OFF_T on_skip(OPJ_OFF_T count, void *user)
{
    return on_seek((OPJ_OFF_T)((struct source *)user)->at + count, user) ? count : -1;
}

static bool has_shape(const opj_image_t *image, size_t width, size_t height)
{
    return image->numcomps == 1 && image->comps->w == width && image->comps->h == height &&
           image->comps->prec <= 16;
}

bool syrisc_jpeg2000_decode(const unsigned char *data, size_t bytes, size_t width, size_t height,
                            uint16_t *pixels, struct syrisc_error *err)
{
    struct source source = {data, bytes, 0};
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    opj_codec_t *codec = opj_create_decompress(bytes && *data == 0xFF ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    opj_stream_t *stream = opj_stream_default_create(true);
    opj_image_t *image = NULL;
    bool ok = (codec && stream && opj_setup_decoder(codec, &parameters)) ||
              syrisc_fail(err, "OpenJPEG could not start");
    if (ok) {
        opj_stream_set_user_data(stream, &source, NULL);
        opj_stream_set_user_data_length(stream, bytes);
        opj_stream_set_read_function(stream, on_read);
        opj_stream_set_skip_function(stream, on_skip);
        opj_stream_set_seek_function(stream, on_seek);
        ok = (opj_read_header(stream, codec, &image) && has_shape(image, width, height) &&
              opj_decode(codec, stream, image) && has_shape(image, width, height) && image->comps->data) ||
             syrisc_refuse(err, "its JPEG 2000 is damaged, or not %zu x %zu greys", width, height);
    }
    for (size_t i = 0; ok && i < width * height; i++)
        pixels[i] = (uint16_t)image->comps->data[i];
    opj_image_destroy(image);
    opj_stream_destroy(stream);
    opj_destroy_codec(codec);
    return ok;
}
