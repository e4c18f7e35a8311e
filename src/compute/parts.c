#include "compute/parts.h"
#include "compute/internal.h"

/* PoCL 3.1 reads a part while its threads release the last events, which may be after the queue has finished.
 * So parts are never released, and are made once for each size. */
struct partition {
    struct partition *next;
    cl_device_id whole;
    size_t units;
    cl_device_id parts[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct partition *partitions;

static struct partition *add_partition(cl_device_id whole, size_t all_units, size_t units,
                                       struct syrisc_error *err)
{
    const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY,
                                                    (cl_device_partition_property)units, 0};
    struct partition *self = syrisc_calloc(1, sizeof *self + all_units * sizeof(cl_device_id), err);
    if (!self || !syrisc_cl_check(clCreateSubDevices(whole, equally, (cl_uint)all_units, self->parts, NULL),
                                  "clCreateSubDevices", err)) {
        free(self);
        return NULL;
    }
    self->next = partitions;
    self->whole = whole;
    self->units = units;
    return partitions = self;
}

const cl_device_id *syrisc_device_parts(const struct syrisc_device_entry *entry, size_t count,
                                        struct syrisc_error *err)
{
    size_t all_units = entry->info.compute_units, units = all_units / count;
    pthread_mutex_lock(&lock);
    struct partition *found = partitions;
    while (found && (found->whole != entry->id || found->units != units))
        found = found->next;
    if (!found)
        found = add_partition(entry->id, all_units, units, err);
    pthread_mutex_unlock(&lock);
    return found ? found->parts : NULL;
}
