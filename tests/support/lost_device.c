/* The linker sends the status of every launch, and the end of every device, through this file. */
#include "compute/internal.h"
#include "support/testing.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct countdown {
    const struct syrisc_device *device;
    long launches;
    bool has_failed;
} countdowns[8];

static struct countdown *countdown_of(const struct syrisc_device *device)
{
    for (size_t i = 0; i < SYRISC_COUNT_OF(countdowns); i++)
        if (countdowns[i].device == device)
            return &countdowns[i];
    return NULL;
}

void syrisc_device_fail_after(struct syrisc_device *device, long launches)
{
    pthread_mutex_lock(&lock);
    struct countdown *countdown = countdown_of(countdown_of(device) ? device : NULL);
    if (!countdown)
        abort();
    *countdown = (struct countdown){device, launches, false};
    pthread_mutex_unlock(&lock);
}

bool syrisc_device_has_failed(const struct syrisc_device *device)
{
    pthread_mutex_lock(&lock);
    const struct countdown *countdown = countdown_of(device);
    bool has_failed = countdown && countdown->has_failed;
    pthread_mutex_unlock(&lock);
    return has_failed;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
cl_int __real_syrisc_gate_leave(struct syrisc_queue *queue, cl_int status);
void __real_syrisc_device_destroy(struct syrisc_device *device);

cl_int __wrap_syrisc_gate_leave(struct syrisc_queue *queue, cl_int status)
{
    status = __real_syrisc_gate_leave(queue, status);
    pthread_mutex_lock(&lock);
    struct countdown *countdown = countdown_of(queue->device);
    if (countdown && !countdown->launches) {
        status = CL_DEVICE_NOT_AVAILABLE;
        countdown->has_failed = true;
    } else if (countdown) {
        countdown->launches--;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void __wrap_syrisc_device_destroy(struct syrisc_device *device)
{
    pthread_mutex_lock(&lock);
    if (countdown_of(device))
        countdown_of(device)->device = NULL;
    pthread_mutex_unlock(&lock);
    __real_syrisc_device_destroy(device);
}
/* NOLINTEND(bugprone-reserved-identifier) */
