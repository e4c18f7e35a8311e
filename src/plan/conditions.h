/* The numbers that a shot's files record besides their pixels: geometry, energies and the sample's material.
 */
#pragma once
#include "output/store.h"
#include "plan/shot.h"

/* Owns what a dataset points to. */
struct syrisc_conditions {
    double *distances;
    struct syrisc_optics *layer_optics;
    char *material;
};

/* Fills in those numbers of a dataset whose shape is set. Clear the conditions after a failure too. */
bool syrisc_conditions_record(struct syrisc_conditions *self, const struct syrisc_shot *shot,
                              struct syrisc_dataset *dataset, struct syrisc_error *err);
/* Makes those unknown in which another frame of a sweep differs. */
void syrisc_conditions_narrow(struct syrisc_conditions *self, struct syrisc_dataset *dataset,
                              const struct syrisc_dataset *other);
void syrisc_conditions_clear(struct syrisc_conditions *self);
