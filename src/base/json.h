/* JSON values for Jansson. Without memory a value is NULL, and so is all that is built from it, so that only
 * the finished text needs a check. Every function takes over the values that it is given. */
#pragma once
#include "base/string.h"

#include <jansson.h>

/* NULL becomes null. Text that is no UTF-8 keeps its ASCII, and gets U+FFFD for the rest. */
json_t *syrisc_json_text(const char *text);
/* A whole number has no decimal point, and one that is not finite becomes null. */
json_t *syrisc_json_number(double value);
json_t *syrisc_json_pair(double x, double y);
json_t *syrisc_json_texts(const struct syrisc_texts *texts);
/* An object from members such as {"name", value}. */
#define SYRISC_JSON_OBJECT(...) syrisc_json_object((const struct syrisc_json_member[]){__VA_ARGS__, {0}})
struct syrisc_json_member {
    const char *name;
    json_t *value;
};
json_t *syrisc_json_object(const struct syrisc_json_member *members);
/* Adds an item to an array, or the members of an object to an object. */
void syrisc_json_add(json_t **whole, json_t *part);
/* Adds a member whose name is a user's text. */
void syrisc_json_put(json_t **object, const char *name, json_t *value);
/* Appends the value on one line. */
void syrisc_string_json(struct syrisc_string *text, json_t *value);
/* The value as an indented document. */
char *syrisc_json_finish(json_t *value, struct syrisc_error *err);
