/* The paths in a scene's values. */
#pragma once
#include "base/string.h"

/* The first absolute path in a value that ends with its line, or NULL. `length` is that of its folder, with
 * the slash. An input counts only where its folder exists, since units and HDF5's names have slashes too. */
const char *syrisc_path_find_absolute(const char *value, bool is_output, size_t *length);

/* What a result may tell of a scene, or of one of its values: UTF-8, with paths only relative to `folder`,
 * which is empty for the working folder. A path that would show where the user's files lie, and with a NULL
 * folder any, keeps only its last name. Free the result. */
char *syrisc_scene_for_record(const char *text, const char *folder, struct syrisc_error *err);

/* Names that are no UTF-8 count as Latin-1. */
void syrisc_string_name(struct syrisc_string *self, const char *text, size_t length);
bool syrisc_names_agree(const char *recorded, const char *name);
/* The way back: spells in Latin-1 each name in the path that is on disk only so. */
void syrisc_path_respell(char *path);
