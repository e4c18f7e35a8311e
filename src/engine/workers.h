/* Runs jobs on every queue of a context, each queue on a thread of its own. */
#pragma once
#include "compute/context.h"
#include "engine/job.h"
#include "engine/renderer.h"
#include "engine/timeline.h"

struct syrisc_workers;

struct syrisc_workers *syrisc_workers_create(struct syrisc_context *context, struct syrisc_error *err);
void syrisc_workers_destroy(struct syrisc_workers *self);

/* What a tiling needs to know of the devices. It lasts as long as the workers. */
struct syrisc_resources syrisc_workers_resources(const struct syrisc_workers *self);

/* Renders drafts on the first queue, which keeps the bodies for the job that follows. */
struct syrisc_previewer syrisc_workers_previewer(struct syrisc_workers *self);

/* Computes one tile there, and gives the signal of its brightest pixel in any bin, before noise and clipping.
 */
bool syrisc_workers_brightest(struct syrisc_workers *self, const struct syrisc_plan *plan,
                              const struct syrisc_tiling *tiling, const struct syrisc_task *task,
                              double *signal, struct syrisc_error *err);

/* Resets the counts, and begins a new timeline if one is wanted. */
bool syrisc_workers_begin(struct syrisc_workers *self, bool tracing, struct syrisc_error *err);
/* A device that fails is left out from then on, with a warning, while others remain. */
bool syrisc_workers_work(struct syrisc_workers *self, const struct syrisc_job *job,
                         struct syrisc_texts *warnings, struct syrisc_error *err);
/* Drops what the queues keep for the last plan and its bodies. Call it before destroying either. */
void syrisc_workers_forget(struct syrisc_workers *self);
/* Drops what they keep for the last plan, but keeps the shapes that its bodies share with these. Call it
 * before destroying the plan and the experiment of a sweep's frame. */
void syrisc_workers_return(struct syrisc_workers *self, const struct syrisc_bodies *bodies);
/* Computes one tile, which may begin at any pixel, and adds to no count. */
bool syrisc_workers_render(struct syrisc_workers *self, const struct syrisc_plan *plan,
                           const struct syrisc_tiling *tiling, const struct syrisc_task *task,
                           struct syrisc_watcher watcher, void *pixels, struct syrisc_outcome *outcome,
                           struct syrisc_error *err);
/* The refined tile of a projection that took the most samples. False where there was none. */
bool syrisc_workers_hardest(const struct syrisc_workers *self, struct syrisc_patch *tile);
bool syrisc_workers_end(struct syrisc_workers *self, struct syrisc_error *err);
/* After an execution: the workers keep their buffers until the context needs the memory for something else.
 */
void syrisc_workers_rest(struct syrisc_workers *self);

const struct syrisc_timeline *syrisc_workers_timeline(const struct syrisc_workers *self);
struct syrisc_outcome syrisc_workers_outcome(const struct syrisc_workers *self);
size_t syrisc_workers_tasks(const struct syrisc_workers *self, size_t device);
