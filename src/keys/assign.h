/* Gives a key a number that the program has chosen. */
#pragma once
#include "keys/key.h"

/* The value is in the stored unit. With a `component` of 0, 1 or 2, only that one of a pair or a triple
 * changes, and a key that is left out counts as 0, 0, 0. */
bool syrisc_document_set_number(struct syrisc_document *self, const char *section, const char *key,
                                int component, double value, enum syrisc_dimension dimension,
                                struct syrisc_error *err);
