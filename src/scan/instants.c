/* Cuts an exposure into sub-steps. Poses are compared across short probes, so that groups, trajectories and
 * the stage count just as they combine. Motion along the beam counts as far as it changes the magnification.
 */
#include "base/memory.h"
#include "scan/type.h"

enum { PROBES_PER_CYCLE = 16, MOST_PROBES = 512 };

struct survey {
    const struct syrisc_scan *scan;
    const struct syrisc_frame *frame;
    const struct syrisc_trajectory *beam;
    double reach, to_source;
    struct syrisc_pose *before, *after;
};

static bool is_seen(const struct syrisc_body *body, const struct syrisc_frame *frame)
{
    return body->material_count && (frame->kind == SYRISC_PROJECTION || !body->on_stage);
}

/* The farthest that a point of the body within reach of the optical axis moves across the beam. */
static double body_shift(const struct syrisc_body *body, const struct syrisc_pose *before,
                         const struct syrisc_pose *after, double reach, double to_source)
{
    struct syrisc_bounds own = syrisc_body_bounds(body), box = syrisc_pose_bounds(before, &own),
                         later = syrisc_pose_bounds(after, &own);
    for (int axis = 0; axis < 2; axis++) {
        box.low[axis] = fmax(fmin(box.low[axis], later.low[axis]), -reach);
        box.high[axis] = fmin(fmax(box.high[axis], later.high[axis]), reach);
        if (box.low[axis] > box.high[axis])
            return 0;
    }
    if (!isfinite(box.high[2] - box.low[2])) {
        box.low[2] = before->position[2] - reach;
        box.high[2] = before->position[2] + reach;
    }
    struct syrisc_pose back = syrisc_pose_invert(before), move = syrisc_pose_compose(after, &back);
    double shift = 0;
    for (int corner = 0; corner < 8; corner++) {
        double point[3], moved[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = corner >> axis & 1 ? box.high[axis] : box.low[axis];
        syrisc_pose_apply(&move, point, moved);
        double shrink =
            fabs(moved[2] - point[2]) / fmax(to_source + body->distance + point[2], to_source / 100);
        shift = fmax(
            shift, fmax(hypot(moved[0] - point[0], moved[1] - point[1]), shrink * hypot(point[0], point[1])));
    }
    return shift;
}

static double largest_shift(const struct survey *self, double from, double to)
{
    const struct syrisc_bodies *bodies = self->scan->details->bodies;
    double shift = 0;
    if (self->beam) {
        struct syrisc_pose first = syrisc_trajectory_at(self->beam, from),
                           last = syrisc_trajectory_at(self->beam, to);
        shift = hypot(last.position[0] - first.position[0], last.position[1] - first.position[1]);
    }
    syrisc_scan_place(self->scan, self->frame, from, self->before);
    syrisc_scan_place(self->scan, self->frame, to, self->after);
    for (size_t i = 0; i < bodies->count; i++)
        if (is_seen(&bodies->items[i], self->frame))
            shift = fmax(shift, body_shift(&bodies->items[i], &self->before[i], &self->after[i], self->reach,
                                           self->to_source));
    return shift;
}

bool syrisc_scan_blurs(const struct syrisc_scan *self, const struct syrisc_trajectory *beam)
{
    return self->exposure > 0 && (beam || self->details->bodies_move || self->details->turn_rate != 0);
}

bool syrisc_scan_has_substeps(const struct syrisc_scan *self)
{
    return self->details->substeps > 0;
}

double syrisc_scan_cycles(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                          const struct syrisc_trajectory *beam)
{
    const struct syrisc_scan_details *details = self->details;
    double from = frame->time - self->exposure / 2, to = from + self->exposure;
    double cycles = beam ? syrisc_trajectory_cycles(beam, from, to) : 0;
    for (size_t i = 0; i < details->bodies->count; i++) {
        const struct syrisc_trajectory *trajectory = details->bodies->items[i].trajectory;
        if (trajectory)
            cycles = fmax(cycles, syrisc_trajectory_cycles(trajectory, from, to));
    }
    return cycles + fabs(details->turn_rate) * (to - from) / (2 * M_PI);
}

/* How far the fastest point would go if it kept its top speed for the whole exposure. */
static double measure_travel(const struct survey *self)
{
    const double golden = 0.6180339887498949;
    double exposure = self->scan->exposure, from = self->frame->time - exposure / 2;
    double probes = fmax(2, ceil(PROBES_PER_CYCLE * syrisc_scan_cycles(self->scan, self->frame, self->beam))),
           span = exposure / probes, shift = 0;
    for (int i = 0; i < MOST_PROBES && i < probes; i++) {
        /* A selection of the probes must not fall into step with a vibration. */
        double start = from + (probes <= MOST_PROBES ? span * i : (exposure - span) * fmod(golden * i, 1));
        shift = fmax(shift, largest_shift(self, start, start + span));
    }
    return shift * probes;
}

bool syrisc_scan_instants(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                          const struct syrisc_trajectory *beam, double resolution, double reach,
                          double to_source, size_t *count, struct syrisc_error *err)
{
    const struct syrisc_scan_details *details = self->details;
    *count = 1;
    if (frame->kind == SYRISC_DARK || !syrisc_scan_blurs(self, beam))
        return true;
    struct syrisc_pose *poses = syrisc_calloc(2 * details->bodies->count, sizeof *poses, err);
    if (!poses)
        return false;
    double travel = measure_travel(
        &(struct survey){self, frame, beam, reach, to_source, poses, poses + details->bodies->count});
    free(poses);
    double needed = ceil(travel / resolution - 1e-6);
    if (details->substeps > 0 && needed > 0)
        needed = (double)details->substeps;
    if (!(needed <= SYRISC_MAX_INSTANTS))
        return syrisc_section_refuse(
            self->section, NULL, err,
            "something moves by %s within one exposure, which needs %.3g sub-steps, and "
            "at most %d are possible; shorten the exposure, slow the motion, or set "
            "substeps in [scan]",
            syrisc_show_length(travel).text, needed, SYRISC_MAX_INSTANTS);
    *count = (size_t)fmax(needed, 1);
    return true;
}
