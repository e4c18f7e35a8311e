/* Values of the scene in our own file. It is read as text alone, so the files that it names need not be at
 * hand. */
#pragma once
#include "keys/key.h"

/* One component of a key's value, or the first of a list. NAN where the section, which may be NULL, lacks it.
 */
double syrisc_scene_value(const struct syrisc_section *section, const char *name, enum syrisc_form form,
                          enum syrisc_dimension dimension, int component);
