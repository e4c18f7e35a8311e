/* Any scan can step a grating. This one does nothing else. */
#include "scan/type.h"

static bool load(struct syrisc_scan *scan, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    (void)loader;
    scan->details->views = 1;
    return scan->steps || syrisc_section_refuse(scan->section, "grating", err,
                                                "it is required, but missing; name the body that is stepped");
}

const struct syrisc_scan_type syrisc_stepping_scan = {
    .help = "One run of phase steps, as the keys grating and steps describe it.",
    .keys = (const struct syrisc_key[]){{0}},
    .load = load,
};
