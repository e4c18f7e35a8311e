/* Writes indented JSON. A zeroed struct is empty. Within an array, and at the top, `name` is NULL. */
#pragma once
#include "base/string.h"

struct syrisc_json {
    struct syrisc_string text;
    int depth;
    bool has_items;
};

/* `bracket` is one of { [ ] }. */
void syrisc_json_open(struct syrisc_json *self, const char *name, char bracket);
void syrisc_json_close(struct syrisc_json *self, char bracket);
/* NULL, and numbers that are not finite, become null. */
void syrisc_json_text(struct syrisc_json *self, const char *name, const char *value);
void syrisc_json_number(struct syrisc_json *self, const char *name, double value);
void syrisc_json_pair(struct syrisc_json *self, const char *name, double x, double y);
void syrisc_json_texts(struct syrisc_json *self, const char *name, const struct syrisc_texts *values);
