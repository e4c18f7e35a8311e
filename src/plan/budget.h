/* Device memory, for the plan's tile as it stands. */
#pragma once
#include "base/memory.h"
#include "plan/plan.h"

/* All that one queue allocates: the propagator's, the engine's, the detector's and the bodies'. */
struct syrisc_demand syrisc_plan_demand(const struct syrisc_plan *self,
                                        const struct syrisc_device_info *info);
bool syrisc_plan_can_keep_maps(const struct syrisc_plan *self, size_t memory);
/* What one queue of the device may take. */
size_t syrisc_resource_memory(const struct syrisc_resource *device, bool single_queue);
