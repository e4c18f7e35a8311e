/* OpenCL devices. A device owns a context, its compiled programs and its memory account; it is thread-safe.
 */
#pragma once
#include "base/error.h"
#include "compute/device_info.h"

#include <CL/cl.h>

struct syrisc_device_entry {
    cl_device_id id;
    struct syrisc_device_info info;
};

/* Every device of every platform, numbered as `--devices` counts them. None is no failure. Free the array. */
bool syrisc_devices_list(struct syrisc_device_entry **entries, size_t *count, struct syrisc_error *err);
/* How to get a device, or a GPU whose driver is not registered; NULL where nothing seems amiss. */
const char *syrisc_devices_advice(const struct syrisc_device_entry *entries, size_t count);
bool syrisc_device_query(cl_device_id id, struct syrisc_device_info *info, struct syrisc_error *err);

struct syrisc_device;

/* `memory` caps the pool; 0 leaves the cap to the device's size. */
struct syrisc_device *syrisc_device_create(cl_device_id id, size_t memory, struct syrisc_error *err);
/* The device of a caller's queue, in the caller's context. */
struct syrisc_device *syrisc_device_adopt(cl_command_queue queue, struct syrisc_error *err);
/* Destroy its queues first. */
void syrisc_device_destroy(struct syrisc_device *self);

/* Its `memory` is the cap. */
const struct syrisc_device_info *syrisc_device_info(const struct syrisc_device *self);
uint64_t syrisc_device_count(struct syrisc_device *self, enum syrisc_count count);
void syrisc_device_release_idle(struct syrisc_device *self);

/* True for CL_SUCCESS; otherwise an error that names `what` and the status. */
bool syrisc_cl_check(cl_int status, const char *what, struct syrisc_error *err);
