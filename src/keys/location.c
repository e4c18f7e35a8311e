/* Says where in a scene an error or a warning belongs. */
#include "keys/document.h"

#include <stdarg.h>
#include <stdio.h>

bool syrisc_section_locate(const struct syrisc_section *self, const char *key, struct syrisc_error *err)
{
    if (!self)
        return key ? syrisc_error_prefix(err, "%s", key) : false;
    const struct syrisc_entry *entry = syrisc_section_find(self, key);
    int line = entry ? entry->line : self->line;
    char number[16] = "";
    if (line)
        snprintf(number, sizeof number, ":%d", line);
    return syrisc_error_prefix(err, "%s%s: [%s%s%s]%s%s%s", self->file, number, self->type,
                               self->name ? " " : "", self->name ? self->name : "", key ? " " : "",
                               key ? key : "", entry && !line && self->line ? " (overridden)" : "");
}

bool syrisc_section_warn(const struct syrisc_section *self, const char *key, struct syrisc_texts *warnings,
                         struct syrisc_error *err, const char *format, ...)
{
    struct syrisc_error warning = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    syrisc_section_locate(self, key, &warning);
    return syrisc_texts_add(warnings, err, "%s", warning.message);
}
