#include "bodies/type.h"

static const struct syrisc_key keys[] = {{0}};

const struct syrisc_body_type syrisc_group_body = {
    .name = "group",
    .help = "A frame in which bodies and other groups move as one. They join it with group = NAME.",
    .keys = keys,
};
