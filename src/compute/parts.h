/* Cuts a CPU into devices with equal numbers of cores. */
#pragma once
#include "compute/device.h"

/* `count` is at most the number of cores. The parts last as long as the process. */
const cl_device_id *syrisc_device_parts(const struct syrisc_device_entry *entry, size_t count,
                                        struct syrisc_error *err);
