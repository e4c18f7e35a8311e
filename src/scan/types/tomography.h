/* The turning stage, which laminography shares. */
#pragma once
#include "scan/type.h"

struct syrisc_tomography {
    long frames, repeats;
    double range, start_angle, axis_offset, feed, pause, wobble;
    int rotation, angle_unit;
    char *angles;
    struct syrisc_list list; /* of those; `range` is then their span */
    double least;            /* among them */
};

extern const struct syrisc_key syrisc_tomography_keys[];

bool syrisc_tomography_load(struct syrisc_scan *scan, const struct syrisc_loader *loader,
                            struct syrisc_error *err);
void syrisc_tomography_release(void *own);
void syrisc_tomography_describe(const struct syrisc_scan *scan, size_t view, struct syrisc_frame *frame);
struct syrisc_pose syrisc_tomography_stage(const struct syrisc_scan *scan, const struct syrisc_frame *frame,
                                           double time);
