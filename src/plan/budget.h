/* Device memory, for the shot's tile as it stands. */
#pragma once
#include "base/memory.h"
#include "plan/shot.h"

/* All that one queue allocates: the propagator's, the engine's, the detector's and the bodies'. */
struct syrisc_demand syrisc_shot_demand(const struct syrisc_shot *self,
                                        const struct syrisc_device_info *info);
bool syrisc_shot_can_keep_maps(const struct syrisc_shot *self, size_t memory);
/* What one queue of the device may take. */
size_t syrisc_resource_memory(const struct syrisc_resource *device, bool single_queue);
