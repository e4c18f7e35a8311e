/* The holograms of each view and their linear retrieval, which another method may improve. */
#pragma once
#include "retrieve/filter.h"
#include "retrieve/relative.h"

enum { SYRISC_CTF_THICKNESS, SYRISC_CTF_PHASE };
extern const char *const syrisc_ctf_quantities[];

struct syrisc_ctf_options {
    struct syrisc_retrieval_options common;
    struct syrisc_material_options material;
    double flat_level, damping[2];
    int quantity, align;
};

/* All but `quantity` and `align`, whose defaults differ. */
/* clang-format off */
#define SYRISC_CTF_KEYS \
    SYRISC_RETRIEVAL_KEYS, \
    SYRISC_MATERIAL_KEYS(struct syrisc_ctf_options), \
    {SYRISC_KEY(struct syrisc_ctf_options, flat_level, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .least = 1e-30, \
     .most = 1e30, .absent = "the input's"}, \
    {SYRISC_KEY(struct syrisc_ctf_options, damping, SYRISC_PAIR), .sign = SYRISC_NOT_NEGATIVE, .most = 1e6, \
     .absent = "to suit the material"}
/* clang-format on */

struct syrisc_ctf {
    struct syrisc_retrieval *retrieval;
    const struct syrisc_ctf_options *options;
    /* Optional: changes a view's result in the retrieval's pixels, before that is written. */
    bool (*improve)(const struct syrisc_ctf *self, size_t view, struct syrisc_error *err);
    void *user;

    size_t count;     /* holograms of one view */
    size_t run;       /* frames that hold them: as many, or 1 where each frame has all the distances */
    size_t reference; /* the most magnified, whose pixels the result has */
    size_t unaligned; /* holograms whose correlation with that one has no clear peak */
    double pixel[2];  /* those, at the sample */
    double ratio, damping[2], greatest_shift;
    struct syrisc_relative *relatives;
    struct syrisc_filter filter;
    struct syrisc_buffer *anchor, *sum, *weights; /* spectra: the reference's for aligning, and two sums */
    float *images;                                /* of the view at hand, relative to the empty beam */
    cl_float2 *shifts;                            /* of the sample in each, in the result's pixels */
};

/* Retrieves and writes every view. Only the first four members are given. */
bool syrisc_ctf_run(struct syrisc_ctf self, struct syrisc_error *err);

const struct syrisc_setup *syrisc_ctf_setup(const struct syrisc_ctf *self, size_t view, size_t hologram);
/* Lambda z, in square pixels of the result. */
cl_float2 syrisc_ctf_spread(const struct syrisc_ctf *self, size_t view, size_t hologram);
