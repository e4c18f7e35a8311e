#include "scan/type.h"

struct time_series {
    long frames;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct time_series, frames, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES,
     .help = "The number of frames in the series."},
    {0},
};

static bool load(struct syrisc_scan *scan, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    const struct time_series *self = scan->details->own;
    scan->details->views = (double)self->frames;
    if (scan->details->interval == 0 && self->frames > 1)
        return syrisc_section_refuse(scan->section, "interval", err,
                                     "a time series needs it, or else an exposure in [detector]");
    return true;
}

const struct syrisc_scan_type syrisc_time_series_scan = {
    .help = "The stage rests while time passes and bodies follow their trajectories.",
    .keys = keys,
    .size = sizeof(struct time_series),
    .load = load,
};
