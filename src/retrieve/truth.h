/* Compares a few reconstructed slices with the matter of the scene that was scanned. */
#pragma once
#include "retrieve/retrieval.h"

enum { SYRISC_MOST_COMPARED = 5 };

struct syrisc_truth {
    size_t size, count;                  /* of a slice's side, and of the slices */
    size_t slices[SYRISC_MOST_COMPARED]; /* ascending, counted like the image's rows */
    float *values;                       /* their attenuation; NAN outside the true volume */
    double energy;
    struct syrisc_error obstacle; /* where there are no values */
    struct syrisc_truth_sums {
        double voxels, truth, true_squares, error, squares;
    } all, even;
};

/* Computes some of the `count` slices from `first` on. `path` names the scene. For NULL it is the input's
 * own, which need not be usable. Clear the truth after a failure too. */
bool syrisc_truth_init(struct syrisc_truth *self, const struct syrisc_retrieval *retrieval, const char *path,
                       size_t size, size_t first, size_t count, struct syrisc_error *err);
/* Passes over a slice that was not picked. */
void syrisc_truth_compare(struct syrisc_truth *self, size_t slice, const float *voxels);
void syrisc_truth_report(const struct syrisc_truth *self, struct syrisc_string *report);
void syrisc_truth_clear(struct syrisc_truth *self);
