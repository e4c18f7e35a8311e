/* The scene in our own file. */
#pragma once
#include "retrieve/retrieval.h"

/* Hands it to `use`, with its input files sought beside the result, and if that fails in the working folder.
 */
bool syrisc_use_recorded_scene(const struct syrisc_retrieval *retrieval,
                               bool (*use)(void *user, struct syrisc_scene *scene, struct syrisc_error *err),
                               void *user, struct syrisc_error *err);

/* Needs none of those files.
 * One component of a key's value, or the first of a list. NAN where the section, which may be NULL, lacks it.
 */
double syrisc_scene_value(const struct syrisc_section *section, const char *name, enum syrisc_form form,
                          enum syrisc_dimension dimension, int component);
