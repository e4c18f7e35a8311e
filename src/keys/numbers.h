/* The numbers of a value as they were written, for whoever edits them. */
#pragma once
#include "base/json.h"
#include "keys/key.h"

/* An array of {value, unit, joint}, where the joint is the text before the number. NULL where the text holds
 * no numbers, or more than `most`. */
json_t *syrisc_numbers_split(const struct syrisc_key *key, const char *text, size_t most);
/* The text of such an array. Free it. */
char *syrisc_numbers_join(const json_t *numbers, struct syrisc_error *err);
