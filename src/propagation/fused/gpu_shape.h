#pragma once
#include "propagation/fused/family.h"

/* All of a shape but its pitches. */
bool syrisc_fused_gpu_shape(int length, const struct syrisc_device_info *info,
                            struct syrisc_fused_shape *shape);
/* Searches for the pitches with the fewest bank conflicts. */
void syrisc_fused_pad_box(struct syrisc_fused_shape *shape, const struct syrisc_device_info *info);

/* The work-items of one line. */
static inline int syrisc_fused_items(const struct syrisc_fused_shape *shape)
{
    return shape->length / shape->radices[0];
}
