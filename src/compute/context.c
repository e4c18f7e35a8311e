/* Picks the devices that a user asks for, and opens them with their queues. */
#include "compute/context.h"
#include "base/memory.h"
#include "base/string.h"
#include "compute/internal.h"
#include "compute/parts.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

/* One keeps the device busy while the host plans for the other. */
enum { USUAL_QUEUES = 2 };

struct choice {
    struct syrisc_device_entry *entries;
    size_t count;
    bool *chosen;
};

static bool choose_by_number(struct choice *choice, const char *list, struct syrisc_error *err)
{
    for (const char *next = list; *next; next += strspn(next, ", ")) {
        char *end;
        unsigned long number = strtoul(next, &end, 10);
        if (!isdigit((unsigned char)*next))
            return syrisc_refuse(err, "--devices %s: expected all, gpu, cpu, or numbers such as 0,2", list);
        if (number >= choice->count)
            return syrisc_refuse(
                err, "--devices %s: there is no device %lu, only 0 to %zu; `syrisc devices` lists them", list,
                number, choice->count - 1);
        choice->chosen[number] = true;
        next = end;
    }
    return true;
}

/* Two drivers may offer the same card, so the default takes a maker's GPUs from the first only. */
static bool has_earlier_driver(const struct choice *choice, size_t index)
{
    const struct syrisc_device_entry *own = &choice->entries[index];
    for (const struct syrisc_device_entry *other = choice->entries; other < own; other++)
        if (own->info.is_gpu && other->info.is_gpu && other->info.vendor == own->info.vendor &&
            strcmp(other->info.platform, own->info.platform) != 0)
            return true;
    return false;
}

static bool choose(struct choice *choice, const char *wanted, struct syrisc_error *err)
{
    bool any_gpu = false, any = false, left_out = false;
    for (size_t i = 0; i < choice->count; i++)
        any_gpu |= choice->entries[i].info.is_gpu;
    bool all = wanted && !strcasecmp(wanted, "all"), cpu = wanted && !strcasecmp(wanted, "cpu");
    bool gpu = wanted ? !strcasecmp(wanted, "gpu") : any_gpu;
    if (wanted && !all && !cpu && !gpu && !choose_by_number(choice, wanted, err))
        return false;
    for (size_t i = 0; i < choice->count; i++) {
        const struct syrisc_device_info *info = &choice->entries[i].info;
        /* Two drivers may offer the same processor, so the default takes only the first. */
        choice->chosen[i] |= all || (gpu && info->is_gpu && (wanted || !has_earlier_driver(choice, i))) ||
                             (cpu && info->is_cpu) || (!wanted && !gpu && !any);
        left_out |= choice->chosen[i] && info->is_llvmpipe;
        choice->chosen[i] &= !info->is_llvmpipe;
        any |= choice->chosen[i];
    }
    if (!any && left_out)
        return syrisc_fail(err,
                           "llvmpipe, Mesa's driver for CPUs, is not used: it takes many minutes to compile "
                           "the kernels. PoCL runs them on the same CPU: sudo apt install pocl-opencl-icd");
    const char *advice = syrisc_devices_advice(choice->entries, choice->count);
    return any || syrisc_refuse(err, "--devices %s: there is no such device; `syrisc devices` lists them. %s",
                                wanted, advice ? advice : "");
}

/* Leaves this rank its part of the chosen devices. Returns how many ranks then share each. */
static size_t take_share(struct choice *choice, size_t rank, size_t ranks)
{
    size_t count = 0;
    for (size_t i = 0; i < choice->count; i++)
        if (choice->chosen[i])
            count++;
    for (size_t i = 0, place = 0; i < choice->count; i++)
        if (choice->chosen[i]) {
            choice->chosen[i] = count >= ranks ? place % ranks == rank : place == rank % count;
            place++;
        }
    return count ? syrisc_divide_up(ranks, count) : 1;
}

static bool open_device(struct syrisc_context *self, size_t *capacity, cl_device_id id,
                        const struct syrisc_selection *selection, size_t sharers, struct syrisc_error *err)
{
    if (selection->most && self->device_count == selection->most)
        return true;
    if (!syrisc_reserve(&self->devices, capacity, self->device_count + 1, sizeof *self->devices, err))
        return false;
    struct syrisc_context_device *opened = &self->devices[self->device_count];
    struct syrisc_device_info info;
    if (!syrisc_device_query(id, &info, err))
        return false;
    size_t memory =
        isnan(selection->memory) ? syrisc_usable_memory(&info) / sharers : (size_t)selection->memory;
    if (!(opened->device = syrisc_device_create(id, memory, err)))
        return false;
    self->device_count++;
    size_t queues = selection->queues > 0 ? (size_t)selection->queues : USUAL_QUEUES;
    for (; opened->queue_count < queues; opened->queue_count++)
        if (!(opened->queues[opened->queue_count] = syrisc_queue_create(opened->device, err)))
            return false;
    return true;
}

static bool open_parts(struct syrisc_context *self, size_t *capacity, const struct syrisc_device_entry *entry,
                       const struct syrisc_selection *selection, size_t sharers, struct syrisc_error *err)
{
    size_t parts = (size_t)selection->split, units = entry->info.compute_units;
    if (parts > units)
        return syrisc_refuse(err, "--split %zu: %s has only %zu cores", parts, entry->info.name, units);
    const cl_device_id *ids = syrisc_device_parts(entry, parts, err);
    for (size_t i = 0; ids && i < parts; i++)
        if (!open_device(self, capacity, ids[i], selection, sharers * parts, err))
            return false;
    return ids != NULL;
}

static bool open_chosen(struct syrisc_context *self, struct choice *choice,
                        const struct syrisc_selection *selection, struct syrisc_error *err)
{
    if (!choice->count)
        return syrisc_fail(err, "%s", syrisc_devices_advice(NULL, 0));
    if (!(choice->chosen = syrisc_calloc(choice->count, sizeof *choice->chosen, err)) ||
        !choose(choice, selection->devices, err))
        return false;
    if (selection->share[0] >= selection->share[1])
        return syrisc_refuse(err, "share: the rank must be less than the number of ranks");
    size_t sharers = take_share(choice, (size_t)selection->share[0], (size_t)selection->share[1]),
           capacity = 0;
    for (int gpus = 1; gpus >= 0; gpus--)
        for (size_t i = 0; i < choice->count; i++) {
            const struct syrisc_device_entry *entry = &choice->entries[i];
            if (!choice->chosen[i] || entry->info.is_gpu != gpus)
                continue;
            if (entry->info.is_cpu && selection->split > 1
                    ? !open_parts(self, &capacity, entry, selection, sharers, err)
                    : !open_device(self, &capacity, entry->id, selection, sharers, err))
                return false;
        }
    return true;
}

struct syrisc_context *syrisc_context_open(const struct syrisc_selection *selection, struct syrisc_error *err)
{
    struct choice choice = {0};
    struct syrisc_context *self = syrisc_calloc(1, sizeof *self, err);
    bool ok = self && syrisc_devices_list(&choice.entries, &choice.count, err) &&
              open_chosen(self, &choice, selection, err);
    free(choice.entries);
    free(choice.chosen);
    if (!ok) {
        syrisc_context_destroy(self);
        return NULL;
    }
    self->queues_given = selection->queues > 0;
    return self;
}

uint64_t syrisc_context_count(const struct syrisc_context *context, enum syrisc_count count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < context->device_count; i++)
        sum += syrisc_device_count(context->devices[i].device, count);
    return sum;
}

void syrisc_context_evict(struct syrisc_context *self, const void *newcomer)
{
    if (self->tenant && self->tenant != newcomer)
        self->evict(self->tenant);
    self->tenant = NULL;
}

void *syrisc_context_pin(struct syrisc_context *context, size_t bytes, struct syrisc_error *error)
{
    return syrisc_queue_pin(syrisc_context_queue(context), bytes, error);
}

void syrisc_context_release_idle(struct syrisc_context *context)
{
    syrisc_context_evict(context, NULL);
    for (size_t i = 0; i < context->device_count; i++)
        syrisc_device_release_idle(context->devices[i].device);
}

void syrisc_context_destroy(struct syrisc_context *context)
{
    if (!context)
        return;
    if (context->on_destroy)
        context->on_destroy();
    for (size_t i = 0; i < context->device_count; i++) {
        for (size_t q = 0; q < context->devices[i].queue_count; q++)
            syrisc_queue_destroy(context->devices[i].queues[q]);
        syrisc_device_destroy(context->devices[i].device);
    }
    free(context->devices);
    free(context);
}
