/* Whether the place where outputs go can take them. */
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
/* Whether each of its files has its final name or, if it `may_wait`, lies in the staging folder. */
bool syrisc_destination_is_whole(const struct syrisc_output *output, bool may_wait);
