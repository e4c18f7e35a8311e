/* When each frame is taken, and where everything stands in it. */
#include "base/hash.h"
#include "scan/type.h"

#include <math.h>

void syrisc_scan_deviates(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                          enum syrisc_scan_flaw flaw, double deviates[3])
{
    const uint64_t words[] = {self->details->seed, syrisc_frame_key(frame), flaw};
    uint64_t state = syrisc_hash(syrisc_hash_text(0, "scan"), words, sizeof words);
    for (int axis = 0; axis < 3; axis++)
        deviates[axis] = syrisc_random_normal(&state);
}

static double grating_shift(const struct syrisc_scan *self, const struct syrisc_frame *frame)
{
    size_t step = frame->kind == SYRISC_DARK ? 0 : frame->number % self->steps;
    return self->details->period * self->periods * (double)step / (double)self->steps;
}

static void add_jitter(const struct syrisc_scan *self, const struct syrisc_frame *frame, double position[3])
{
    double deviates[3];
    syrisc_scan_deviates(self, frame, SYRISC_JITTER, deviates);
    for (int axis = 0; frame->kind == SYRISC_PROJECTION && axis < 3; axis++)
        position[axis] += self->details->jitter[axis] * deviates[axis];
}

static struct syrisc_frame schedule(const struct syrisc_scan *self, enum syrisc_frame_kind kind,
                                    size_t number)
{
    const struct syrisc_scan_details *details = self->details;
    /* Darks and then flats are taken just before the first projection. */
    size_t earlier = (kind != SYRISC_PROJECTION ? self->counts[SYRISC_FLAT] : 0) +
                     (kind == SYRISC_DARK ? self->counts[SYRISC_DARK] : 0);
    struct syrisc_frame frame = {.kind = kind, .number = number, .value = NAN};
    frame.time = details->start + details->interval * ((double)number - (double)earlier);
    if (self->steps)
        frame.value = grating_shift(self, &frame);
    if (self->type->describe)
        self->type->describe(self, self->steps && kind != SYRISC_DARK ? number / self->steps : number,
                             &frame);
    return frame;
}

/* The projection whose time a flat takes. Runs of steps stay whole. */
static size_t replayed_projection(const struct syrisc_scan *self, size_t flat)
{
    size_t steps = self->steps ? self->steps : 1;
    size_t run = flat / steps * self->counts[SYRISC_PROJECTION] / self->counts[SYRISC_FLAT];
    return run * steps + flat % steps;
}

struct syrisc_frame syrisc_scan_frame(const struct syrisc_scan *self, enum syrisc_frame_kind kind,
                                      size_t number)
{
    const struct syrisc_scan_details *details = self->details;
    if (!self->type)
        return (struct syrisc_frame){.kind = kind, .number = number, .value = NAN};
    struct syrisc_frame frame = schedule(self, kind, number);
    if (kind == SYRISC_FLAT && details->flats_replay && self->counts[SYRISC_FLAT])
        frame.time = schedule(self, SYRISC_PROJECTION, replayed_projection(self, number)).time;
    add_jitter(self, &frame, frame.position);
    if (kind == SYRISC_PROJECTION && details->raster) {
        struct syrisc_pose shift = syrisc_trajectory_at(details->raster, frame.time);
        for (int axis = 0; axis < 3; axis++)
            frame.position[axis] += shift.position[axis];
    }
    return frame;
}

void syrisc_scan_shifts(const struct syrisc_scan *self, double least[2], double most[2])
{
    least[0] = most[0] = self->axis_offset;
    most[1] = self->travel / 2;
    least[1] = -most[1];
    const struct syrisc_trajectory *raster = self->details->raster;
    if (!raster)
        return;
    struct syrisc_pose start = syrisc_trajectory_at(raster, 0);
    for (size_t i = 0; i < self->counts[SYRISC_PROJECTION]; i++) {
        struct syrisc_pose now = syrisc_trajectory_at(raster, schedule(self, SYRISC_PROJECTION, i).time);
        for (int axis = 0; axis < 2; axis++) {
            least[axis] = fmin(least[axis], now.position[axis] - start.position[axis]);
            most[axis] = fmax(most[axis], now.position[axis] - start.position[axis]);
        }
    }
}

struct syrisc_pose syrisc_scan_stage(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                                     double time)
{
    struct syrisc_pose stage = syrisc_pose_identity();
    if (self->type && self->type->stage)
        stage = self->type->stage(self, frame, time);
    else if (self->type)
        add_jitter(self, frame, stage.position);
    return stage;
}

static bool belongs_to(const struct syrisc_body *body, const struct syrisc_body *ancestor)
{
    while (body && body != ancestor)
        body = body->group;
    return body != NULL;
}

bool syrisc_scan_rests_in_runs(const struct syrisc_scan *self, const struct syrisc_body *body)
{
    const struct syrisc_scan_details *details = self->details;
    bool is_on_stage = body->on_stage;
    for (const struct syrisc_body *owner = body; owner; owner = owner->group)
        if (owner->trajectory || owner == details->stepped)
            return false;
    const struct syrisc_frame first = schedule(self, SYRISC_PROJECTION, 0),
                              second = schedule(self, SYRISC_PROJECTION, 1);
    const struct syrisc_pose stages[2] = {syrisc_scan_stage(self, &first, first.time),
                                          syrisc_scan_stage(self, &second, second.time)};
    for (int i = 0; i < 9 && is_on_stage; i++)
        if (stages[0].rotation[i / 3][i % 3] != stages[1].rotation[i / 3][i % 3] ||
            stages[0].position[i % 3] != stages[1].position[i % 3])
            return false;
    return true;
}

static void step_grating(const struct syrisc_scan *self, const struct syrisc_frame *frame,
                         struct syrisc_pose *poses)
{
    const struct syrisc_bodies *bodies = self->details->bodies;
    const struct syrisc_body *grating = self->details->stepped;
    double shift = grating_shift(self, frame);
    for (size_t i = 0; i < bodies->count; i++)
        if (belongs_to(&bodies->items[i], grating))
            for (int axis = 0; axis < 3; axis++)
                poses[i].position[axis] += shift * poses[grating->index].rotation[axis][0];
}

void syrisc_scan_place(const struct syrisc_scan *self, const struct syrisc_frame *frame, double time,
                       struct syrisc_pose *poses)
{
    const struct syrisc_pose stage = syrisc_scan_stage(self, frame, time);
    syrisc_bodies_place(self->details->bodies, time, &stage, poses);
    if (self->steps)
        step_grating(self, frame, poses);
}
