/* Fewer energies where each has a flux map of its own, as an undulator's have. Each band is shared between
 * the two chosen ones around it, and its map with it, so that every place keeps its photons and their mean
 * energy. */
#pragma once
#include "plan/plan.h"

/* Whether the maps can be added up. */
bool syrisc_maps_can_mix(const struct syrisc_plan *plan);
/* A term's weight at a place, which is given as shares of the image's width and height. */
double syrisc_term_flux(const struct syrisc_plan *plan, size_t term, const double along[2]);
/* For the terms of one bin: the most weight that each has anywhere in the image, scaled to that at its
 * centre. */
void syrisc_maps_weigh(const struct syrisc_plan *plan, size_t first, size_t end, double *weights);
/* Appends the chosen terms. The first and the last must be among them. */
bool syrisc_maps_mix(const struct syrisc_plan *plan, size_t first, size_t end, const bool *is_chosen,
                     struct syrisc_terms *fewer, struct syrisc_error *err);
/* Appends one term that stands for the empty beam. */
bool syrisc_maps_mix_bare(const struct syrisc_plan *plan, struct syrisc_terms *fewer,
                          struct syrisc_error *err);
