/* A detector's own blur, as the scene describes it. */
#pragma once
#include "detectors/mixture.h"
#include "materials/material.h"

#ifndef SYRISC_MAX_WINDOW_SAMPLES
#define SYRISC_MAX_WINDOW_SAMPLES 1024
#endif

/* Gaussians end at so many standard deviations, beyond which lies 7e-6 of their weight. */
#define SYRISC_BLUR_SIGMAS 4.5

enum syrisc_blur_kind { SYRISC_NO_BLUR, SYRISC_GAUSSIAN_BLUR, SYRISC_MEASURED_BLUR, SYRISC_VARYING_BLUR };

/* Pages of numbers that are finite and not negative. */
struct syrisc_pattern {
    size_t width, height, pages;
    double greatest;
    float *values;
};

/* Reads the file that `key` names. Free the values after a failure too. */
bool syrisc_pattern_read(struct syrisc_pattern *self, const char *path, size_t most_pages,
                         const struct syrisc_section *section, const char *key, struct syrisc_inputs *inputs,
                         struct syrisc_error *err);

struct syrisc_blur {
    double blur[2], psf_pixel_size[2];
    int blur_shape;
    char *blur_map, *psf;
    struct syrisc_list tail, tail_share;
    int tail_shape;

    enum syrisc_blur_kind kind;
    bool is_disk;
    struct syrisc_pattern pattern; /* the map or the PSF */
    double
        width[2];  /* in pixels: a Gaussian's standard deviation, a disk's radius, or one pixel of the PSF */
    long reach[2]; /* in pixels */
    bool after_binning;          /* a PSF in whole pixels says nothing of what happens within one */
    double fwhm;                 /* the least anywhere, where the X-rays land */
    struct syrisc_mixture tails; /* of a Gaussian, whose own share comes first */
};

extern const struct syrisc_key syrisc_blur_keys[];

/* Completes a blur whose keys have been read. `optics` is the FWHM of a Gaussian that a lens adds. */
bool syrisc_blur_load(struct syrisc_blur *self, double optics, const double pitch[2],
                      const struct syrisc_section *section, struct syrisc_inputs *inputs,
                      struct syrisc_error *err);
void syrisc_blur_clear(struct syrisc_blur *self);

/* The standard deviation in pixels; 0 where it is too small to change a float. */
double syrisc_blur_sigma(double fwhm, double pitch);

/* The measured PSF on a grid of `samples` to a pixel, mirrored for convolution and with a sum of 1. It has
 * 2 reach + 1 weights along each axis, in rows padded with zeros to a multiple of four. */
void syrisc_blur_psf_reach(const struct syrisc_blur *self, const long samples[2], long reach[2]);
double *syrisc_blur_psf_weights(const struct syrisc_blur *self, const long samples[2], size_t *count,
                                struct syrisc_error *err);
