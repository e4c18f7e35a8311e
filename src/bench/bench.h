/* What the benchmarks share: their options, their scenes, and timing and checking a run. */
#pragma once
#include "api/run.h"
#include "base/memory.h"
#include "bench/results.h"

struct syrisc_bench {
    struct syrisc_selection selection;
    char *scene, *sizes, *precisions, *ffts, *count_text, *energy_text;
    int workload, check, force, trust;
    struct syrisc_list counts, energies;
    long runs, frames;
    struct syrisc_texts set, output;
    struct syrisc_results results;
};

/* Their names, ended by NULL. */
extern const char *const syrisc_workloads[];

/* The user's scene, or the workload at a size such as "1024" or "2560x2160", with --set applied. */
struct syrisc_scene *syrisc_bench_scene(const struct syrisc_bench *self, const char *size, long energies,
                                        struct syrisc_error *err);
/* A context on the first `count` of the chosen devices; 0 for all. */
struct syrisc_context *syrisc_bench_context(const struct syrisc_bench *self, size_t count,
                                            struct syrisc_error *err);
/* A run that leaves its results on the device. */
struct syrisc_run *syrisc_bench_run(struct syrisc_context *context, const struct syrisc_scene *scene,
                                    struct syrisc_error *err);

struct syrisc_timing {
    double median, mean, deviation;
};
/* Executes once to warm up, and then so many times. */
bool syrisc_bench_time(struct syrisc_run *run, long runs, struct syrisc_timing *timing,
                       struct syrisc_error *err);

/* The first frame of a scene without its noise, kept for comparing. A zeroed struct is empty. */
struct syrisc_snapshot {
    double *values;
    size_t count;
};

bool syrisc_snapshot_take(struct syrisc_snapshot *self, struct syrisc_context *context,
                          const struct syrisc_scene *scene, const char *precision, const char *fft,
                          struct syrisc_error *err);
/* In relative L2. */
double syrisc_snapshot_distance(const struct syrisc_snapshot *self, const struct syrisc_snapshot *reference);

char *syrisc_bench_speed(struct syrisc_bench *self, struct syrisc_error *err);
char *syrisc_bench_scaling(struct syrisc_bench *self, struct syrisc_error *err);
