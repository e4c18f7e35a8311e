/* How the beam's flux varies over one piece, on one queue. It enters the first plane as a map, or, where the
 * plan allows, weighs intensities at the detector. Then profiles go to the propagator, and a flux map is
 * applied to sums that were recorded apart. */
#pragma once
#include "engine/resampler.h"

struct syrisc_beam {
    struct syrisc_queue *queue;
    const struct syrisc_plan *plan;
    const struct syrisc_piece *piece;
    struct syrisc_buffer *profiles[2], *weights, *bare_weights, *mapped, **maps;
    struct syrisc_line lines[2]; /* the recorded samples, from the beam's centre at z = 0 */
    double drift[2], angle;
    struct syrisc_line tabled[2]; /* those that the profiles hold */
};

/* Clear it after a failure too. */
bool syrisc_beam_init(struct syrisc_beam *self, struct syrisc_queue *queue, const struct syrisc_plan *plan,
                      struct syrisc_error *err);
void syrisc_beam_clear(struct syrisc_beam *self);
/* Gives back what it holds for the last piece. */
void syrisc_beam_rest(struct syrisc_beam *self);

bool syrisc_beam_aim(struct syrisc_beam *self, const struct syrisc_piece *piece,
                     const struct syrisc_pass *pass, double time, struct syrisc_error *err);
/* Draws the entrance's maps behind the first slab's, as a term sees them from a point of the source. */
bool syrisc_beam_enter(struct syrisc_beam *self, struct syrisc_buffer *maps, const double source[2],
                       size_t term, struct syrisc_error *err);
/* Where to record the terms of one bin. End with syrisc_beam_settle, given one of those terms. */
bool syrisc_beam_recording(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term, double share,
                           struct syrisc_recording *recording, struct syrisc_error *err);
bool syrisc_beam_settle(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term,
                        struct syrisc_error *err);

/* Records terms that meet no body. */
bool syrisc_beam_record_empty(struct syrisc_beam *self, struct syrisc_batch terms,
                              const struct syrisc_recording *recording, struct syrisc_error *err);
/* As syrisc_resample_pass, but relative to the empty beam where the detector wants that and the weights could
 * not do it. May change `from`. */
bool syrisc_beam_deposit(struct syrisc_beam *self, const struct syrisc_resampler *resampler,
                         const struct syrisc_pass *pass, const struct syrisc_raster *from, double factor,
                         const struct syrisc_raster *to, struct syrisc_error *err);
/* The transposes of depositing, for a pass that is not turned and a zeroed `from`, and of settling. */
bool syrisc_beam_collect(struct syrisc_beam *self, const struct syrisc_resampler *resampler,
                         const struct syrisc_pass *pass, const struct syrisc_raster *from, double factor,
                         const struct syrisc_raster *to, struct syrisc_error *err);
bool syrisc_beam_unsettle(struct syrisc_beam *self, struct syrisc_buffer *sums, size_t term,
                          struct syrisc_error *err);
/* Dims sums by how obliquely their rays arrive. Sample (i, j) lies at first + (i, j) x pitch. */
bool syrisc_beam_fall_off(struct syrisc_beam *self, struct syrisc_buffer *sums, const long size[2],
                          const double first[2], const double pitch[2], struct syrisc_error *err);
