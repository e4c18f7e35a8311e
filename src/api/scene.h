/* The inside of the public scene. */
#pragma once
#include "io/inputs.h"
#include "keys/document.h"

struct syrisc_scene {
    struct syrisc_document *document;
    struct syrisc_inputs lent;
};
