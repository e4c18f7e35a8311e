/* Whether the names of files make one series. */
#pragma once
#include "base/string.h"

/* Refuses, by name, a file that is not named like the others, and with `must_be_whole` a gap or a repeat in
 * their numbers. The paths are in the order of their numbers. */
bool syrisc_numbering_check(const struct syrisc_texts *paths, bool must_be_whole, struct syrisc_error *err);
