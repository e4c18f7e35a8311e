/* The tags of one DICOM image. Debian 12 has libraries for this in C++ only. */
#pragma once
#include "io/stack/format.h"

struct syrisc_dicom_frame {
    double position[3]; /* in millimetres; NAN where the file does not say */
    double slope, intercept;
};

/* Numbers that the file lacks are NAN. Free the frames, after a failure too. */
struct syrisc_dicom {
    char series[65];
    struct syrisc_raw_layout layout; /* without pages where the file holds no image */
    unsigned stored_bits;
    bool is_hounsfield;
    double padding; /* the stored value of pixels outside the field of view */
    double orientation[6], pixel_spacing[2], slice_spacing, instance;
    struct syrisc_dicom_frame *frames;
};

bool syrisc_dicom_parse(struct syrisc_dicom *self, const struct syrisc_bytes *bytes,
                        struct syrisc_error *err);
