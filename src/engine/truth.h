/* The ground truth: thickness maps, and slices of the sample's delta or beta. */
#pragma once
#include "engine/scenery.h"

bool syrisc_truth_render(struct syrisc_queue *queue, struct syrisc_scenery *scenery,
                         const struct syrisc_item *item, struct syrisc_buffer *pixels,
                         struct syrisc_error *err);
