/* The tags of one DICOM image. Debian 12 has libraries for this in C++ only. */
#pragma once
#include "io/stack/format.h"

enum { SYRISC_DICOM_ITEM_BYTES = 8 };

/* The pixels begin as zeros. */
typedef bool syrisc_grey_decoder(const unsigned char *data, size_t bytes, size_t width, size_t height,
                                 uint16_t *pixels, struct syrisc_error *err);
syrisc_grey_decoder syrisc_lossless_jpeg_decode, syrisc_jpeg_ls_decode, syrisc_jpeg2000_decode,
    syrisc_run_lengths_decode;

struct syrisc_dicom_frame {
    double position[3]; /* in millimetres; NAN where the file does not say */
    double slope, intercept;
    double padding; /* the stored value of pixels outside the field of view */
    size_t offset, bytes;
    syrisc_grey_decoder *decode; /* NULL where it is not compressed */
};

/* Numbers that the file lacks are NAN. Free the frames, after a failure too. */
struct syrisc_dicom {
    char series[65];
    struct syrisc_raw_layout layout; /* without pages where the file holds no image */
    unsigned stored_bits;
    bool is_hounsfield;
    double orientation[6], pixel_spacing[2], slice_spacing, instance;
    struct syrisc_dicom_frame *frames;
};

bool syrisc_dicom_parse(struct syrisc_dicom *self, const struct syrisc_bytes *bytes,
                        struct syrisc_error *err);
/* `self` may be that of another file of the same size and kind of values. */
bool syrisc_dicom_read(const struct syrisc_dicom *self, const struct syrisc_dicom_frame *frame,
                       const struct syrisc_bytes *bytes, struct syrisc_page to, struct syrisc_error *err);
