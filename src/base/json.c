#include "base/json.h"

static void begin_item(struct syrisc_json *self, const char *name)
{
    if (self->depth)
        syrisc_string_printf(&self->text, "%s\n%*s", self->has_items ? "," : "", 2 * self->depth, "");
    if (name) {
        syrisc_string_json(&self->text, name);
        syrisc_string_printf(&self->text, ": ");
    }
    self->has_items = true;
}

void syrisc_json_open(struct syrisc_json *self, const char *name, char bracket)
{
    begin_item(self, name);
    syrisc_string_append(&self->text, &bracket, 1);
    self->depth++;
    self->has_items = false;
}

void syrisc_json_close(struct syrisc_json *self, char bracket)
{
    self->depth--;
    if (self->has_items)
        syrisc_string_printf(&self->text, "\n%*s", 2 * self->depth, "");
    syrisc_string_printf(&self->text, "%c%s", bracket, self->depth ? "" : "\n");
    self->has_items = true;
}

void syrisc_json_text(struct syrisc_json *self, const char *name, const char *value)
{
    begin_item(self, name);
    if (value)
        syrisc_string_json(&self->text, value);
    else
        syrisc_string_printf(&self->text, "null");
}

void syrisc_json_number(struct syrisc_json *self, const char *name, double value)
{
    begin_item(self, name);
    syrisc_string_json_number(&self->text, value);
}

void syrisc_json_pair(struct syrisc_json *self, const char *name, double x, double y)
{
    begin_item(self, name);
    syrisc_string_printf(&self->text, "[");
    syrisc_string_json_number(&self->text, x);
    syrisc_string_printf(&self->text, ", ");
    syrisc_string_json_number(&self->text, y);
    syrisc_string_printf(&self->text, "]");
}

void syrisc_json_texts(struct syrisc_json *self, const char *name, const struct syrisc_texts *values)
{
    syrisc_json_open(self, name, '[');
    for (size_t i = 0; i < values->count; i++)
        syrisc_json_text(self, NULL, values->items[i]);
    syrisc_json_close(self, ']');
}
