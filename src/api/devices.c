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

static json_t *describe_as_json(const struct syrisc_device_entry *entries, size_t count, const char *advice)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < count; i++) {
        const struct syrisc_device_info *info = &entries[i].info;
        syrisc_json_add(
            &devices,
            SYRISC_JSON_OBJECT(
                {"index", syrisc_json_number((double)i)}, {"type", syrisc_json_text(kind_of(info))},
                {"name", syrisc_json_text(info->name)}, {"id", syrisc_json_text(info->id)},
                {"platform", syrisc_json_text(info->platform)}, {"driver", syrisc_json_text(info->driver)},
                {"memory", syrisc_json_number((double)info->memory)},
                {"max_allocation", syrisc_json_number((double)info->max_allocation)},
                {"compute_units", syrisc_json_number((double)info->compute_units)},
                {"double", json_boolean(info->has_double)}));
    }
    return SYRISC_JSON_OBJECT({"devices", devices}, {"advice", syrisc_json_text(advice)});
}

static char *describe_as_text(const struct syrisc_device_entry *entries, size_t count, const char *advice,
                              struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    for (size_t i = 0; i < count; i++) {
        const struct syrisc_device_info *info = &entries[i].info;
        syrisc_string_printf(&text, "%zu  %s  %s\n   %s, driver %s\n   %s of memory, %zu compute units, %s\n",
                             i, kind_of(info), info->name, info->platform, info->driver,
                             syrisc_show_bytes((double)info->memory).text, info->compute_units,
                             info->has_double ? "double precision" : "no double precision");
    }
    if (advice)
        syrisc_string_printf(&text, "%s\n", advice);
    return syrisc_string_finish(&text, err);
}

char *syrisc_devices_describe(enum syrisc_format format, struct syrisc_error *error)
{
    struct syrisc_device_entry *entries;
    size_t count;
    if (!syrisc_report_check_format(format, SYRISC_AS_JSON, error) ||
        !syrisc_devices_list(&entries, &count, error))
        return NULL;
    const char *advice = syrisc_devices_advice(entries, count);
    char *report = format == SYRISC_AS_JSON
                       ? syrisc_json_finish(describe_as_json(entries, count, advice), error)
                       : describe_as_text(entries, count, advice, error);
    free(entries);
    return report;
}
