/* Runs jobs on every queue of a context, each queue on a thread of its own. */
#pragma once
#include "compute/context.h"
#include "engine/job.h"
#include "engine/timeline.h"

struct syrisc_crew;

struct syrisc_crew *syrisc_crew_create(struct syrisc_context *context, struct syrisc_error *err);
void syrisc_crew_destroy(struct syrisc_crew *self);

/* What the planner needs to know of the devices. The crew owns it. */
struct syrisc_resources syrisc_crew_resources(const struct syrisc_crew *self);

/* Resets the counts, and begins a new timeline if one is wanted. */
bool syrisc_crew_begin(struct syrisc_crew *self, bool tracing, struct syrisc_error *err);
/* A device that fails is left out from then on, with a warning, while others remain. */
bool syrisc_crew_work(struct syrisc_crew *self, const struct syrisc_job *job, struct syrisc_texts *warnings,
                      struct syrisc_error *err);
/* Drops what the queues keep for the last job's shot. Call it before destroying that shot. */
void syrisc_crew_forget(struct syrisc_crew *self);
bool syrisc_crew_end(struct syrisc_crew *self, struct syrisc_error *err);
/* After an execution: the crew keeps its buffers until the context needs the memory for something else. */
void syrisc_crew_rest(struct syrisc_crew *self);

const struct syrisc_timeline *syrisc_crew_timeline(const struct syrisc_crew *self);
size_t syrisc_crew_items(const struct syrisc_crew *self, size_t device);
