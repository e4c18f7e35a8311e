#include "base/embedded.h"
#include "base/hash.h"
#include "compute/internal.h"

#include <math.h>
#include <string.h>

enum { MOST_PROGRAMS = 64 };

struct syrisc_verdict {
    struct stored {
        uint64_t variant, program_count, programs[MOST_PROGRAMS];
    } stored;
    uint64_t key;
    struct syrisc_verdict *next;
};

enum syrisc_variant syrisc_program_variant(struct syrisc_device *device, uint64_t program)
{
    uint64_t variant = SYRISC_TUNED;
    for (const struct syrisc_verdict *verdict = device->verdicts; verdict; verdict = verdict->next)
        for (size_t i = 0; verdict->stored.variant > variant && i < verdict->stored.program_count; i++)
            if (verdict->stored.programs[i] == program)
                variant = verdict->stored.variant;
    if (!device->checked)
        return variant;
    struct stored *open = &device->open_verdict->stored;
    pthread_mutex_lock(&device->program_lock);
    size_t place = 0;
    while (place < open->program_count && open->programs[place] != program)
        place++;
    if (place == open->program_count && place < MOST_PROGRAMS)
        open->programs[open->program_count++] = program;
    pthread_mutex_unlock(&device->program_lock);
    return open->variant;
}

/* On a second handle of the device, so that a check shows in no count and no timeline. */
static bool measure(const struct syrisc_check *check, struct syrisc_queue *queue,
                    struct syrisc_verdict *verdict, double *error, struct syrisc_error *err)
{
    struct syrisc_device *device = syrisc_device_adopt(queue->handle, err);
    if (!device)
        return false;
    size_t memory = device->info.memory, max_allocation = device->info.max_allocation;
    device->info = queue->device->info;
    device->info.memory = memory;
    device->info.max_allocation = max_allocation;
    device->checked = queue->device;
    device->open_verdict = verdict;
    device->report = queue->device->report;
    struct syrisc_queue *own = syrisc_queue_create(device, err);
    bool ok = own && check->measure(check->problem, own, verdict->stored.variant, error, err);
    syrisc_queue_destroy(own);
    syrisc_device_destroy(device);
    return ok;
}

static bool judge(const struct syrisc_check *check, struct syrisc_queue *queue,
                  struct syrisc_verdict *verdict, struct syrisc_error *err)
{
    static const char *const remarks[] = {"", " with cautious kernels", " without optimisation"};
    const struct syrisc_device_info *info = &queue->device->info;
    double error = NAN;
    for (int variant = 0; variant < SYRISC_VARIANTS; variant++) {
        verdict->stored = (struct stored){.variant = variant};
        if (!measure(check, queue, verdict, &error, err))
            return syrisc_error_prefix(err, "checking %s", check->name);
        if (!(error <= check->tolerance))
            continue;
        syrisc_cache_store(verdict->key, (const unsigned char *)&verdict->stored, sizeof verdict->stored);
        if (queue->device->report)
            syrisc_string_printf(queue->device->report, "   passed  %s: error %.1e of %.0e allowed%s\n",
                                 check->name, error, check->tolerance, remarks[variant]);
        return true;
    }
    return syrisc_fail(
        err,
        "%s: driver %s of %s computes a known problem wrongly (error %.1e of %.0e allowed), even "
        "without optimisation. Use another driver or other --devices; `syrisc devices --test` "
        "writes a report",
        check->name, info->driver, info->platform, error, check->tolerance);
}

static bool recall(const struct syrisc_device *device, struct syrisc_verdict *verdict)
{
    size_t bytes = 0;
    unsigned char *data = device->report ? NULL : syrisc_cache_load(verdict->key, &bytes);
    bool found = data && bytes == sizeof verdict->stored;
    if (found)
        memcpy(&verdict->stored, data, bytes);
    free(data);
    return found;
}

static uint64_t key_of(const struct syrisc_check *check, struct syrisc_device *device)
{
    if (!device->kernels_key) {
        device->kernels_key = syrisc_hash_text(syrisc_driver_key(&device->info), syrisc_version());
        for (const struct syrisc_embedded_file *file = syrisc_embedded_files; file->path; file++)
            if (!strncmp(file->path, "kernels/", strlen("kernels/")))
                device->kernels_key = syrisc_hash_text(device->kernels_key, file->text);
    }
    return syrisc_hash_text(device->kernels_key ^ check->key, check->name);
}

bool syrisc_check_pass(const struct syrisc_check *check, struct syrisc_queue *queue,
                       enum syrisc_variant *variant, struct syrisc_error *err)
{
    struct syrisc_device *device = queue->device;
    pthread_mutex_lock(&device->verdict_lock);
    uint64_t key = key_of(check, device);
    struct syrisc_verdict *verdict = device->verdicts;
    while (verdict && verdict->key != key)
        verdict = verdict->next;
    if (!verdict && (verdict = syrisc_calloc(1, sizeof *verdict, err))) {
        *verdict = (struct syrisc_verdict){.key = key, .next = device->verdicts};
        if (recall(device, verdict) || judge(check, queue, verdict, err)) {
            device->verdicts = verdict;
        } else {
            free(verdict);
            verdict = NULL;
        }
    }
    pthread_mutex_unlock(&device->verdict_lock);
    if (verdict && variant)
        *variant = verdict->stored.variant;
    return verdict != NULL;
}

void syrisc_verdicts_release(struct syrisc_device *device)
{
    for (struct syrisc_verdict *verdict = device->verdicts, *next; verdict; verdict = next) {
        next = verdict->next;
        free(verdict);
    }
}

bool syrisc_queue_is_checking(const struct syrisc_queue *queue)
{
    return queue->device->checked != NULL;
}

struct syrisc_device *syrisc_queue_device(const struct syrisc_queue *queue)
{
    return queue->device;
}

void syrisc_device_report_checks(struct syrisc_device *device, struct syrisc_string *report)
{
    device->report = report;
}
