/* The ground truth: thickness maps, and slices of the sample's delta or beta. */
#pragma once
#include "engine/geometry.h"

bool syrisc_truth_render(struct syrisc_queue *queue, struct syrisc_geometry *geometry,
                         const struct syrisc_task *item, struct syrisc_buffer *pixels,
                         struct syrisc_error *err);
