/* How the beam's flux varies over one tile, on one queue. It changes slowly beside the fringes, so it weighs
 * intensities at the detector. Profiles go to the propagator; flux maps, the fall-off of oblique rays and the
 * share of a source point or an instant are applied to sums that were recorded apart. */
#pragma once
#include "engine/task.h"
#include "plan/plan.h"

struct syrisc_beam {
    struct syrisc_buffer *profiles[2]; /* as a recording wants them */

    struct syrisc_queue *queue;
    const struct syrisc_plan *plan;
    struct syrisc_buffer *weights, *bare_weights, *scratch, **maps;
    bool scratch_is_clear;
    double *table;
    double first[2];  /* the first kept sample, from the optical axis at z = 0 */
    double centre[2]; /* of the beam */
    double tabled[2]; /* first - centre of what the profiles hold */
    double share;
};

/* Clear it after a failure too. */
bool syrisc_beam_init(struct syrisc_beam *self, struct syrisc_queue *queue, const struct syrisc_plan *plan,
                      struct syrisc_error *err);
void syrisc_beam_clear(struct syrisc_beam *self);

/* `share` is the part of the exposure and the source that the terms to come stand for. */
bool syrisc_beam_aim(struct syrisc_beam *self, const struct syrisc_task *item, double time, double share,
                     struct syrisc_error *err);
/* Where to record the terms of one bin. End with syrisc_beam_settle, given one of those terms. */
bool syrisc_beam_recording(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term,
                           struct syrisc_recording *recording, struct syrisc_error *err);
bool syrisc_beam_settle(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term,
                        struct syrisc_error *err);

/* Records terms that meet no body. */
bool syrisc_beam_record_empty(struct syrisc_beam *self, struct syrisc_batch terms,
                              const struct syrisc_recording *recording, struct syrisc_error *err);
/* Makes whole sums relative to the empty beam, where the detector wants that and the weights could not do it.
 */
bool syrisc_beam_normalize(struct syrisc_beam *self, const struct syrisc_task *item,
                           struct syrisc_buffer *sums, struct syrisc_error *err);
