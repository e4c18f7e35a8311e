/* The numbers that a plan's files record besides their pixels: geometry, energies and the sample's material.
 */
#pragma once
#include "output/store.h"
#include "plan/plan.h"

/* Owns what a dataset points to. */
struct syrisc_metadata {
    double *distances;
    struct syrisc_optics *layer_optics;
    char *material;
};

/* Fills in those numbers of a dataset whose shape is set. Clear the metadata after a failure too. */
bool syrisc_metadata_record(struct syrisc_metadata *self, const struct syrisc_plan *plan,
                            struct syrisc_dataset *dataset, struct syrisc_error *err);
/* Makes those unknown in which another frame of a sweep differs. */
void syrisc_metadata_narrow(struct syrisc_metadata *self, struct syrisc_dataset *dataset,
                            const struct syrisc_dataset *other);
void syrisc_metadata_clear(struct syrisc_metadata *self);
