/* The place where outputs go: whether it can take them, and what an earlier output of their name left. */
#pragma once
#include "output/output.h"

/* Refuses a folder or a name that cannot be written, or only by destroying what was not named. Creates
 * nothing. */
bool syrisc_destination_check(const struct syrisc_output *output, struct syrisc_error *err);
/* Refuses two outputs that would write one file. */
bool syrisc_destination_check_pair(const struct syrisc_output *a, const struct syrisc_output *b,
                                   struct syrisc_error *err);
/* Fails where the outputs, whose staging folders exist, exceed the free space or the limit on a file's size.
 */
bool syrisc_destination_check_space(const struct syrisc_output *outputs, size_t count,
                                    struct syrisc_error *err);
/* Whether the output's first file is there under its final name. */
bool syrisc_destination_exists(const struct syrisc_output *output);
/* Removes the flats, darks, parts and numbered frames of an earlier output of this name, which a reader would
 * otherwise take for part of this one. Only files whose record says that they are such go. */
void syrisc_destination_sweep(const struct syrisc_output *output);
