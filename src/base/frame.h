/* What is known of a frame besides its pixels. */
#pragma once
#include "syrisc.h"

struct syrisc_frame {
    enum syrisc_frame_kind kind;
    size_t number;        /* within its kind in the whole scan, whatever part of it is run */
    double angle, time;   /* at the middle of the exposure */
    double position[3];   /* of the stage, with the shift of a trajectory that the whole sample follows */
    double value;         /* of the swept key or the stepped grating; NAN in other scans */
    const bool *left_out; /* per body: whether this frame is taken without it; or NULL */
};

/* The same for a frame in every run of a scene, and different for every frame. */
static inline uint64_t syrisc_frame_key(const struct syrisc_frame *frame)
{
    return (uint64_t)frame->number * 4 + frame->kind;
}
