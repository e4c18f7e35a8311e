/* What several commands do alike. */
#include "cli/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool syrisc_command_fail(struct syrisc_error *err, enum syrisc_status status, const char *format, ...)
{
    char message[sizeof err->message]; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    err->status = status;
    memcpy(err->message, message, sizeof message);
    return false;
}

bool syrisc_print(char *text, struct syrisc_error *err)
{
    if (!text)
        return false;
    bool lacks_newline = *text && text[strlen(text) - 1] != '\n';
    bool ok = printf("%s%s", text, lacks_newline ? "\n" : "") >= 0 && fflush(stdout) == 0;
    if (!ok)
        syrisc_command_fail(err, SYRISC_FAILED, "cannot write to standard output: %s", strerror(errno));
    syrisc_free(text);
    return ok;
}

enum syrisc_format syrisc_arguments_format(struct syrisc_arguments *self)
{
    enum syrisc_format format = SYRISC_AS_TEXT;
    while (syrisc_arguments_take(self, "json"))
        format = SYRISC_AS_JSON;
    return format;
}

struct syrisc_context *syrisc_arguments_context(struct syrisc_arguments *self, int rank, int ranks,
                                                struct syrisc_error *err)
{
    static const char *const names[] = {"devices", "queues", "memory"};
    const char *options[sizeof names / sizeof *names + 2] = {0}, **next = options;
    char share[48];
    snprintf(share, sizeof share, "share=%d, %d", rank, ranks);
    if (ranks > 1)
        *next++ = share;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = syrisc_arguments_take(self, names[i]);
        if (value && syrisc_arguments_take(self, names[i])) {
            syrisc_command_fail(err, SYRISC_BAD_INPUT, "--%s: it is given twice", names[i]);
            return NULL;
        }
        if (value)
            *next++ = value - strlen(names[i]) - 1; /* the whole "NAME=VALUE" */
    }
    return syrisc_context_create(options, err);
}

struct syrisc_scene *syrisc_arguments_scene(struct syrisc_arguments *self, const char *path,
                                            struct syrisc_error *err)
{
    struct syrisc_scene *scene = syrisc_scene_read(path, err);
    for (const char *setting; scene && (setting = syrisc_arguments_take(self, "set"));)
        if (!syrisc_scene_apply(scene, setting, err)) {
            syrisc_scene_destroy(scene);
            return NULL;
        }
    return scene;
}
