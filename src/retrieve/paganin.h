/* Paganin's filter, for whatever else begins with it. */
#pragma once
#include "retrieve/filter.h"

/* The filter's kernel falls by e over its width, and counts for so many widths. */
#define SYRISC_PAGANIN_WIDTHS 10

/* Makes a filter that serves all the setups. Clear it after a failure too. */
bool syrisc_paganin_prepare(struct syrisc_filter *filter, struct syrisc_retrieval *retrieval,
                            struct syrisc_error *err);
/* Gives `scale` x mu x thickness from an image relative to the empty beam. `result` may be that image. */
bool syrisc_paganin_apply(struct syrisc_filter *filter, const struct syrisc_setup *setup, const float *image,
                          double scale, float *result, struct syrisc_error *err);
