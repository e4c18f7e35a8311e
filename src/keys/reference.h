/* Key tables as documentation. */
#pragma once
#include "base/json.h"
#include "keys/key.h"

/* Appends one block as text or Markdown. `opens` gives it its section's heading. */
/* Markdown refers to the `earlier` topics for the keys that it shares with them. */
void syrisc_topic_write(const struct syrisc_topic *topic, enum syrisc_format format,
                        const struct syrisc_topic *earlier, size_t count, bool opens,
                        struct syrisc_string *out);
json_t *syrisc_topic_json(const struct syrisc_topic *topic);
/* Appends `text` from the present column on, wrapped and indented, and ends the line. */
void syrisc_write_paragraph(struct syrisc_string *out, size_t indent, const char *text);
