/* Projections divided by the empty beam, with their bad pixels filled. */
#pragma once
#include "retrieve/retrieval.h"

struct syrisc_relative {
    struct syrisc_retrieval *retrieval;
    double level; /* of the empty beam, in place of flats; NAN where each setup gives it */
    float *flat;  /* NULL where a level stands in */
    bool has_flat;
    size_t first_flat, flat_stride; /* which flats it is the mean of; at first all */
};

/* `flat_level` is the option's value, or NAN. Settle the setups first. Clear it after a failure too. */
bool syrisc_relative_init(struct syrisc_relative *self, struct syrisc_retrieval *retrieval, double flat_level,
                          struct syrisc_error *err);
/* Projections come in order, from 0 at each distance. */
bool syrisc_relative_read(struct syrisc_relative *self, size_t distance, size_t projection, float *pixels,
                          struct syrisc_error *err);
void syrisc_relative_clear(struct syrisc_relative *self);

/* Makes NAN of the pixels in a mean flat that do not answer to the beam. */
void syrisc_mark_dead_pixels(float *flat, size_t width, size_t height);
