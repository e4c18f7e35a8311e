/* Minimises a function of an image whose pixels are bounded below, by limited-memory BFGS with projected
 * steps.
 */
#pragma once
#include "base/error.h"

struct syrisc_bounded {
    size_t count;
    float least;
    const bool *is_free; /* per pixel; the others stay as they are */
    bool (*evaluate)(void *user, const float *image, double *value, float *gradient,
                     struct syrisc_error *err);
    /* Multiplies by a symmetric, positive guess at the inverse of the Hessian, up to a factor. */
    void (*precondition)(void *user, float *image);
    void *user;
    double first_step; /* the most that a pixel changes before anything is known of the curvature */
    long most_iterations;

    long iterations;
    bool has_settled;
};

/* Improves the image in place. It must begin within the bounds. */
bool syrisc_bounded_minimise(struct syrisc_bounded *self, float *image, struct syrisc_error *err);
