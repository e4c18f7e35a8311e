/* The seed of a scene that gives none. */
#pragma once
#include "io/inputs.h"
#include "keys/document.h"

/* A hash of the scene's physics and input data. It ignores how values are spelled, the order of keys, the
 * names of bodies and files, and all that only steers the computation or the output. */
bool syrisc_scene_seed(const struct syrisc_document *document, const struct syrisc_inputs *inputs, long *seed,
                       struct syrisc_error *err);
