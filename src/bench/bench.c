#include "bench/bench.h"

#include <string.h>
#include <strings.h>

#define KEY(member, form) SYRISC_KEY(struct syrisc_bench, member, form)
#define DEVICE_KEY(member, key_form)                                                                         \
    .name = #member, .form = (key_form), .offset = offsetof(struct syrisc_bench, selection.member)

static const struct syrisc_key keys[] = {
    {DEVICE_KEY(devices, SYRISC_WORDS), .absent = "all GPUs, or else the CPU"},
    {DEVICE_KEY(queues, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_QUEUES,
     .absent = "as in a run"},
    {DEVICE_KEY(memory, SYRISC_SCALAR), .dimension = SYRISC_BYTES, .least = 1 << 20, .most = 1e15,
     .absent = "as in a run"},
    {DEVICE_KEY(split, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .absent = "only where scaling needs it"},
    {KEY(scene, SYRISC_WORDS), .absent = "the workload"},
    {KEY(workload, SYRISC_CHOICE), .choices = syrisc_workloads, .fallback = "sphere"},
    {KEY(sizes, SYRISC_WORDS), .absent = "as suits the device"},
    {"counts", SYRISC_WORDS, offsetof(struct syrisc_bench, count_text), .absent = "all devices"},
    {KEY(precisions, SYRISC_WORDS), .absent = "the scene's"},
    {KEY(ffts, SYRISC_WORDS), .absent = "the scene's"},
    {"energies", SYRISC_WORDS, offsetof(struct syrisc_bench, energy_text),
     .absent = "100, or for scaling 1 to 100"},
    {KEY(runs, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = 10000, .fallback = "5"},
    {KEY(frames, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES,
     .absent = "8 for each device"},
    {KEY(check, SYRISC_SWITCH), .fallback = "on"},
    {KEY(force, SYRISC_SWITCH), .fallback = "off"},
    {KEY(trust, SYRISC_SWITCH), .fallback = "off"},
    {KEY(set, SYRISC_WORDS_LIST), .absent = "nothing"},
    {KEY(output, SYRISC_WORDS_LIST), .absent = "nothing"},
    {0},
};

/* In a list of whole numbers, a comma always separates. */
static bool read_counts(const char *flag, const char *text, struct syrisc_list *list,
                        struct syrisc_error *err)
{
    if (!text)
        return true;
    if (!(list->values = syrisc_calloc(strlen(text), sizeof *list->values, err)))
        return false;
    for (char *end; *text; text = end + strspn(end, ", ")) {
        long count = strtol(text, &end, 10);
        if (count < 1 || count > SYRISC_MAX_ENERGIES)
            return syrisc_refuse(err, "--%s: expected whole numbers from 1 to %d, such as 1,2", flag,
                                 SYRISC_MAX_ENERGIES);
        list->values[list->count++] = (double)count;
    }
    return true;
}

char *syrisc_bench(const char *kind, const char *const *options, struct syrisc_error *error)
{
    bool speed = !strcasecmp(kind, "speed");
    if (!speed && strcasecmp(kind, "scaling") != 0) {
        syrisc_refuse(error, "there is no benchmark \"%s\", only speed and scaling", kind);
        return NULL;
    }
    struct syrisc_bench self = {.selection.share = {0, 1}};
    char *report = NULL;
    if (syrisc_options_read(options, keys, &self, error) &&
        read_counts("counts", self.count_text, &self.counts, error) &&
        read_counts("energies", self.energy_text, &self.energies, error) &&
        syrisc_results_check(&self.output, self.force, error))
        report = speed ? syrisc_bench_speed(&self, error) : syrisc_bench_scaling(&self, error);
    syrisc_keys_release(keys, &self);
    free(self.counts.values);
    free(self.energies.values);
    free(self.results.cells);
    return report;
}

struct syrisc_context *syrisc_bench_context(const struct syrisc_bench *self, size_t count,
                                            struct syrisc_error *err)
{
    struct syrisc_selection selection = self->selection;
    selection.most = count;
    struct syrisc_context *context = syrisc_context_open(&selection, err);
    if (!context || context->device_count >= count)
        return context;
    syrisc_refuse(err, "--counts: there are %zu devices, not %zu; see --devices and --split",
                  context->device_count, count);
    syrisc_context_destroy(context);
    return NULL;
}
