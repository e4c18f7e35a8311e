/* Lists devices, and opens a context on those that the options name. */
#include "api/report.h"
#include "base/memory.h"
#include "compute/context.h"
#include "keys/key.h"

#define KEY(member, form) SYRISC_KEY(struct syrisc_selection, member, form)

static const struct syrisc_key selection_keys[] = {
    {KEY(devices, SYRISC_WORDS), .absent = "all GPUs, or else the CPU"},
    {KEY(queues, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_QUEUES,
     .absent = "as suits the device"},
    {KEY(memory, SYRISC_SCALAR), .dimension = SYRISC_BYTES, .least = 1 << 20, .most = 1e15,
     .absent = "most of it"},
    {KEY(split, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .fallback = "1"},
    {KEY(share, SYRISC_WHOLE_PAIR), .sign = SYRISC_NOT_NEGATIVE, .fallback = "0, 1"},
    {0},
};

struct syrisc_context *syrisc_context_create(const char *const *options, struct syrisc_error *error)
{
    struct syrisc_selection selection = {0};
    struct syrisc_context *self = syrisc_options_read(options, selection_keys, &selection, error)
                                      ? syrisc_context_open(&selection, error)
                                      : NULL;
    syrisc_keys_release(selection_keys, &selection);
    return self;
}

static const char *kind_of(const struct syrisc_device_info *info)
{
    return info->is_gpu ? "gpu" : info->is_cpu ? "cpu" : "other";
}

static void describe_as_json(struct syrisc_string *text, const struct syrisc_device_entry *entries,
                             size_t count, const char *advice)
{
    syrisc_string_printf(text, "{\"devices\": [");
    for (size_t i = 0; i < count; i++) {
        const struct syrisc_device_info *info = &entries[i].info;
        syrisc_string_printf(text, "%s\n  {\"index\": %zu, \"type\": \"%s\", \"name\": ", i ? "," : "", i,
                             kind_of(info));
        syrisc_string_json(text, info->name);
        syrisc_string_printf(text, ", \"platform\": ");
        syrisc_string_json(text, info->platform);
        syrisc_string_printf(text, ", \"driver\": ");
        syrisc_string_json(text, info->driver);
        syrisc_string_printf(
            text, ", \"memory\": %zu, \"max_allocation\": %zu, \"compute_units\": %zu, \"double\": %s}",
            info->memory, info->max_allocation, info->compute_units, info->has_double ? "true" : "false");
    }
    syrisc_string_printf(text, "],\n \"advice\": ");
    if (advice)
        syrisc_string_json(text, advice);
    syrisc_string_printf(text, "%s}\n", advice ? "" : "null");
}

static void describe_as_text(struct syrisc_string *text, const struct syrisc_device_entry *entries,
                             size_t count, const char *advice)
{
    for (size_t i = 0; i < count; i++) {
        const struct syrisc_device_info *info = &entries[i].info;
        syrisc_string_printf(text, "%zu  %s  %s\n   %s, driver %s\n   %s of memory, %zu compute units, %s\n",
                             i, kind_of(info), info->name, info->platform, info->driver,
                             syrisc_show_bytes((double)info->memory).text, info->compute_units,
                             info->has_double ? "double precision" : "no double precision");
    }
    if (advice)
        syrisc_string_printf(text, "%s\n", advice);
}

char *syrisc_devices_describe(enum syrisc_format format, struct syrisc_error *error)
{
    struct syrisc_device_entry *entries;
    size_t count;
    if (!syrisc_report_check_format(format, SYRISC_AS_JSON, error) ||
        !syrisc_devices_list(&entries, &count, error))
        return NULL;
    struct syrisc_string text = {0};
    (format == SYRISC_AS_JSON ? describe_as_json : describe_as_text)(&text, entries, count,
                                                                     syrisc_devices_advice(entries, count));
    free(entries);
    return syrisc_string_finish(&text, error);
}
