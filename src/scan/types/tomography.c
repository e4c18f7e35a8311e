#include "scan/types/tomography.h"

#include "scan/angles.h"

#include <stdlib.h>
#include <string.h>

enum rotation { STEP, CONTINUOUS };

#define KEY(member, form) SYRISC_KEY(struct syrisc_tomography, member, form)

const struct syrisc_key syrisc_tomography_keys[] = {
    {KEY(frames, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES,
     .absent = "needed without angles", .help = "The number of projections within the range."},
    {KEY(range, SYRISC_SCALAR), .dimension = SYRISC_ANGLE, .absent = "180 deg; in laminography, 360 deg",
     .help =
         "The angle that the scan covers, which may be negative. Frame i is turned by range x i / frames."},
    {KEY(angles, SYRISC_WORDS), .absent = "even steps through the range",
     .help = "The angle of each frame, in place of frames and range: a list, or a text or .npy file."},
    {KEY(angle_unit, SYRISC_CHOICE), .choices = (const char *const[]){"deg", "rad", NULL},
     .absent = "that of the column's title", .help = "The unit of angles that have none."},
    {KEY(start_angle, SYRISC_SCALAR), .dimension = SYRISC_ANGLE, .fallback = "0 deg",
     .help = "Angle of the first frame; it is added to all angles."},
    {KEY(axis_offset, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .fallback = "0 um",
     .help = "Shift of the stage, with its axis and the sample, along x."},
    {KEY(feed, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .fallback = "0 um",
     .help = "Helical travel along the axis per full turn; the stage passes 0 halfway through the range."},
    {KEY(rotation, SYRISC_CHOICE), .choices = (const char *const[]){"step", "continuous", NULL},
     .fallback = "step", .help = "Whether the stage rests during each exposure, or turns on and blurs it."},
    {KEY(repeats, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES, .fallback = "1",
     .help = "How often the same angles are taken while time goes on."},
    {KEY(pause, SYRISC_SCALAR), .dimension = SYRISC_TIME, .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 s",
     .help = "Extra time between repeats."},
    {KEY(wobble, SYRISC_SCALAR), .dimension = SYRISC_ANGLE, .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 deg",
     .help = "Standard deviation of a random tilt of the axis, about x and about z, in each projection."},
    {0},
};

static bool has_sample(const struct syrisc_bodies *bodies)
{
    for (size_t i = 0; i < bodies->count; i++)
        if (bodies->items[i].on_stage)
            return true;
    return false;
}

static bool set_turn_rate(struct syrisc_scan *scan, struct syrisc_error *err)
{
    const struct syrisc_tomography *self = scan->details->own;
    if (scan->steps)
        return syrisc_section_refuse(scan->section, "rotation", err,
                                     "the stage must rest while a grating is stepped; use rotation = step");
    if (scan->exposure == 0)
        return syrisc_section_refuse(scan->section, "rotation", err,
                                     "continuous rotation blurs within the exposure; give [detector] one");
    scan->details->turn_rate = self->range / (double)self->frames / scan->details->interval;
    return true;
}

static bool read_angles(struct syrisc_scan *scan, const struct syrisc_loader *loader,
                        struct syrisc_error *err)
{
    struct syrisc_tomography *self = scan->details->own;
    const struct syrisc_section *section = scan->section;
    if (!self->angles && self->frames < 0)
        return syrisc_section_refuse(
            section, "frames", err,
            "it is required, but missing; add a line such as frames = 900, or give angles");
    if (!self->angles)
        return self->angle_unit < 0 ||
               syrisc_section_refuse(section, "angle_unit", err, "there is no file; add angles = FILE");
    if (syrisc_section_find(section, "range"))
        return syrisc_section_refuse(section, "angles", err, "give either angles or range, not both");
    if (self->rotation == CONTINUOUS)
        return syrisc_section_refuse(
            section, "rotation", err,
            "a continuous rotation takes even steps; give frames and range, not angles");
    double unit = self->angle_unit < 0 ? NAN : self->angle_unit ? 1 : M_PI / 180, most = -INFINITY;
    if (!syrisc_angles_read(&self->list, self->angles, unit, section, loader->inputs, err))
        return false;
    if (self->frames >= 0 && (size_t)self->frames != self->list.count)
        return syrisc_section_refuse(section, "frames", err, "there are %zu angles; leave frames out",
                                     self->list.count);
    self->frames = (long)self->list.count;
    self->least = INFINITY;
    for (size_t i = 0; i < self->list.count; i++) {
        self->least = fmin(self->least, self->list.values[i]);
        most = fmax(most, self->list.values[i]);
    }
    self->range = most - self->least;
    return true;
}

void syrisc_tomography_release(void *own)
{
    free(((struct syrisc_tomography *)own)->list.values);
}

bool syrisc_tomography_load(struct syrisc_scan *scan, const struct syrisc_loader *loader,
                            struct syrisc_error *err)
{
    struct syrisc_tomography *self = scan->details->own;
    if (!read_angles(scan, loader, err))
        return false;
    if (isnan(self->range))
        self->range = M_PI;
    scan->rotates = true;
    scan->axis_offset = self->axis_offset;
    scan->travel = fabs(self->feed * self->range) / (2 * M_PI);
    scan->details->views = (double)self->frames * (double)self->repeats;
    if (self->rotation == CONTINUOUS && !set_turn_rate(scan, err))
        return false;
    return has_sample(scan->details->bodies) ||
           syrisc_section_warn(scan->section, NULL, loader->warnings, err,
                               "no body is on the stage, so nothing turns; give the sample stage = on");
}

/* Moves a position along the axis by the feed of a further turn through `angle`. */
static void feed(const struct syrisc_scan *scan, double angle, double position[3])
{
    const struct syrisc_tomography *self = scan->details->own;
    double travel = self->feed * (self->range < 0 ? -angle : angle) / (2 * M_PI);
    position[1] += travel * cos(scan->tilt);
    position[2] += travel * sin(scan->tilt);
}

void syrisc_tomography_describe(const struct syrisc_scan *scan, size_t view, struct syrisc_frame *frame)
{
    const struct syrisc_tomography *self = scan->details->own;
    size_t frames = (size_t)self->frames, index = frame->kind == SYRISC_PROJECTION ? view : 0;
    size_t repeat = index / frames;
    double turned = self->angles ? self->list.values[index % frames]
                                 : self->range * (double)(index % frames) / (double)frames;
    frame->angle = self->start_angle + turned;
    frame->time += self->pause * (double)repeat;
    frame->position[0] = self->axis_offset;
    feed(scan, turned - self->least - self->range / 2, frame->position);
}

struct syrisc_pose syrisc_tomography_stage(const struct syrisc_scan *scan, const struct syrisc_frame *frame,
                                           double time)
{
    const struct syrisc_tomography *self = scan->details->own;
    double further = scan->details->turn_rate * (time - frame->time), position[3], deviates[3];
    memcpy(position, frame->position, sizeof position);
    feed(scan, further, position);
    syrisc_scan_deviates(scan, frame, SYRISC_WOBBLE, deviates);
    const double lean[3] = {scan->tilt + self->wobble * deviates[0], 0, self->wobble * deviates[2]};
    struct syrisc_pose axis = syrisc_pose_make(position, lean),
                       turn = syrisc_pose_make((double[3]){0}, (double[3]){0, frame->angle + further, 0});
    return syrisc_pose_compose(&axis, &turn);
}

const struct syrisc_scan_type syrisc_tomography_scan = {
    .help = "The stage turns about +y.",
    .keys = syrisc_tomography_keys,
    .size = sizeof(struct syrisc_tomography),
    .load = syrisc_tomography_load,
    .release = syrisc_tomography_release,
    .describe = syrisc_tomography_describe,
    .stage = syrisc_tomography_stage,
};
