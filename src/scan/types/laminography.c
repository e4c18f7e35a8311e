#include "scan/types/tomography.h"

struct laminography {
    struct syrisc_tomography turning;
    double tilt;
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct laminography, tilt, SYRISC_SCALAR), .dimension = SYRISC_ANGLE, .least = -M_PI / 2,
     .most = M_PI / 2,
     .help = "Lean of the stage, with its axis and the sample, from +y towards +z; 0 is tomography."},
    {0},
};

static bool load(struct syrisc_scan *scan, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct laminography *self = scan->details->own;
    if (isnan(self->turning.range))
        self->turning.range = 2 * M_PI;
    scan->tilt = self->tilt;
    return syrisc_tomography_load(scan, loader, err);
}

const struct syrisc_scan_type syrisc_laminography_scan = {
    .help = "The stage turns about an axis that leans towards the beam. It takes the keys of tomography too.",
    .keys = keys,
    .inherited_keys = syrisc_tomography_keys,
    .size = sizeof(struct laminography),
    .load = load,
    .release = syrisc_tomography_release,
    .describe = syrisc_tomography_describe,
    .stage = syrisc_tomography_stage,
};
