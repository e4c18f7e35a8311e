/* A model of one hologram: a map of one material in the beam that took it, relative to the empty beam. */
#pragma once
#include "retrieve/retrieval.h"

struct syrisc_hologram_request {
    const struct syrisc_document
        *beamline;        /* whose source, filters and detector count; NULL for one energy */
    const char *material; /* its name there; NULL for the setup's constants */
    struct syrisc_setup setup;
    double blur; /* NAN for the beamline's */
    long samples;
    size_t size[2]; /* of the map */
    double pitch[2], position[2];
    double unit, base; /* the thickness of a value of 1, and the value that stands for the empty beam */
};

struct syrisc_hologram {
    struct syrisc_hologram_request request;
    struct syrisc_model *model;
    size_t count, layer, layers; /* pixels of an image, and the energy bin that was measured */
    float *image, *flat;         /* of all bins */
    double dark;
    size_t energies;
};

/* Plans for these values of the map. Clear it after a failure too. */
bool syrisc_hologram_init(struct syrisc_hologram *self, const struct syrisc_retrieval *retrieval,
                          const struct syrisc_hologram_request *request, const float *values,
                          struct syrisc_error *err);
void syrisc_hologram_clear(struct syrisc_hologram *self);

/* The sum of the squared differences from the measured image, and the gradient of half that. */
bool syrisc_hologram_compare(struct syrisc_hologram *self, const float *values, const float *measured,
                             double *squares, float *gradient, struct syrisc_error *err);
