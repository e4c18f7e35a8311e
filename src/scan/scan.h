/* The [scan] section: which frames are taken, and where everything is at each instant. Thread-safe once read.
 */
#pragma once
#include "base/frame.h"
#include "bodies/body.h"
#include "keys/assign.h"

struct syrisc_scan_type;

struct syrisc_scan {
    const struct syrisc_section *section; /* NULL for a plain image, which is one projection at time 0 */
    const struct syrisc_scan_type *type;
    size_t counts[3];   /* by enum syrisc_frame_kind */
    bool rotates;       /* the stage turns */
    double axis_offset; /* x of the rotation axis in the sample's plane */
    double travel;      /* of a helical scan along its axis, from end to end */
    double tilt;        /* of the axis from y towards the beam, for laminography */
    size_t steps;       /* projections, and flats, come in runs of so many grating positions; else 0 */
    double periods;     /* of the stepped grating that one run covers */
    bool sweeps;        /* each frame has its own scene: see syrisc_scan_apply_sweep */
    double exposure;    /* 0 for an instant */
    struct syrisc_scan_details *details;
    syrisc_key_finder *find_key; /* among the scene's keys, which a sweep needs */
};

/* `section` may be NULL, and `exposure` NAN. The bodies must outlive the scan. Clear it after a failure too.
 */
bool syrisc_scan_read(struct syrisc_scan *self, const struct syrisc_section *section,
                      const struct syrisc_bodies *bodies, double exposure, uint64_t seed,
                      const struct syrisc_loader *loader, struct syrisc_error *err);
void syrisc_scan_clear(struct syrisc_scan *self);

struct syrisc_frame syrisc_scan_frame(const struct syrisc_scan *self, enum syrisc_frame_kind kind,
                                      size_t number);

/* The stage at `time`, which lies within the frame's exposure. */
struct syrisc_pose syrisc_scan_stage(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                                     double time);
/* Every body's pose in its plane's frame at `time`, which lies within the frame's exposure. */
void syrisc_scan_place(const struct syrisc_scan *self, const struct syrisc_frame *frame, double time,
                       struct syrisc_pose *poses);

/* Whether a body stands still through each run of steps. */
bool syrisc_scan_rests_in_runs(const struct syrisc_scan *self, const struct syrisc_body *body);

/* How far the stage or a raster carries the sample along x and y from where it is at time 0, at the least and
 * at the most. Jitter does not count. */
void syrisc_scan_shifts(const struct syrisc_scan *self, double least[2], double most[2]);

/* Whether anything may move during an exposure. `beam` is the trajectory of the beam's centre, or NULL. */
bool syrisc_scan_blurs(const struct syrisc_scan *self, const struct syrisc_trajectory *beam);
/* Whether the scene says into how many sub-steps an exposure is cut. */
bool syrisc_scan_has_substeps(const struct syrisc_scan *self);
/* The most cycles, turns and pieces of a path that anything goes through in the frame's exposure. */
double syrisc_scan_cycles(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                          const struct syrisc_trajectory *beam);

/* Into how many equal sub-steps the frame's exposure must be cut for nothing within `reach` of the optical
 * axis to move by more than `resolution` in one. */
bool syrisc_scan_instants(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                          const struct syrisc_trajectory *beam, double resolution, double reach,
                          double to_source, size_t *count, struct syrisc_error *err);

/* The middle of one sub-step. */
static inline double syrisc_scan_instant(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                                         size_t index, size_t count)
{
    return frame->time + self->exposure * (((double)index + 0.5) / (double)count - 0.5);
}

enum { SYRISC_MOST_SWEPT_KEYS = 4 };
/* As SECTION.KEY, with commas between them; NULL without a sweep. */
const char *syrisc_scan_swept_keys(const struct syrisc_scan *self);
/* The frames of a sweep in which each key has its least and its greatest value. Returns their count. */
size_t syrisc_scan_extremes(const struct syrisc_scan *self, struct syrisc_frame *frames);
/* Sets the swept keys of `document` to their values in the frame. With several keys, a frame's `value` is the
 * number of their combination. */
bool syrisc_scan_apply_sweep(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                             struct syrisc_document *document, struct syrisc_error *err);

bool syrisc_scan_topic(size_t index, struct syrisc_topic *topic);
