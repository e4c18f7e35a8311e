/* What planning needs to know of a device, as plain data. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum syrisc_precision { SYRISC_SINGLE, SYRISC_DOUBLE };

struct syrisc_device_info {
    char name[128], platform[128], driver[128];
    char id[33]; /* tells equal cards apart; empty where the driver does not say */
    unsigned vendor;
    bool is_cpu, is_gpu, is_nvidia, is_pocl, is_llvmpipe;
    bool has_double; /* then kernels do geometry in double, whatever the precision of the wave */
    size_t memory, max_allocation, local_memory;
    size_t max_work_group, compute_units, vector_width;
};

static inline size_t syrisc_real_size(enum syrisc_precision precision)
{
    return precision == SYRISC_DOUBLE ? sizeof(double) : sizeof(float);
}

/* The driver and the display need some of a GPU; the system and other programs need much of the host. */
static inline size_t syrisc_usable_memory(const struct syrisc_device_info *info)
{
    return info->is_cpu ? info->memory / 2 : info->memory / 8 * 7;
}
