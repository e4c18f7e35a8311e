#include "io/code.h"
#include "base/limits.h"
#include "base/memory.h"
#include "io/text.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

struct joiner {
    struct syrisc_string source;
    struct syrisc_inputs *inputs;
    struct syrisc_texts closed; /* real paths of the files that are being read, or say #pragma once */
    size_t includes;
};

static bool append_file(struct joiner *self, const char *path, struct syrisc_error *err);

/* The compiler's messages then name the user's file and lines. */
static void append_place(struct syrisc_string *source, const char *path, size_t line)
{
    const char *slash = strrchr(path, '/');
    syrisc_string_printf(source, "#line %zu \"", line);
    for (const char *letter = slash ? slash + 1 : path; *letter; letter++)
        syrisc_string_append(source, isalnum((unsigned char)*letter) || strchr(".-", *letter) ? letter : "_",
                             1);
    syrisc_string_printf(source, "\"\n");
}

/* Turns comments into spaces, so that only true directives are found. */
static void blank_comments(char *at)
{
    while (*at) {
        if (*at == '"' || *at == '\'') {
            for (char quote = *at++; *at && *at != '\n' && *at++ != quote;)
                at += at[-1] == '\\' && *at;
        } else if (*at == '/' && (at[1] == '/' || at[1] == '*')) {
            char *end = at[1] == '/' ? strchrnul(at, '\n') : strstr(at + 2, "*/");
            if (!end)
                return;
            /* A line break within a comment must not end a #define. */
            for (end += at[1] == '*' ? 2 : 0; at < end; at++)
                if (*at != '\n')
                    *at = at + 1 < end && at[1] == '\n' ? '\\' : ' ';
        } else {
            at++;
        }
    }
}

/* What follows the directive on this line, or NULL for any other line. */
static const char *after_directive(const char *line, const char *name)
{
    line += strspn(line, " \t");
    if (*line++ != '#')
        return NULL;
    line += strspn(line, " \t");
    return strncmp(line, name, strlen(name)) ? NULL
                                             : line + strlen(name) + strspn(line + strlen(name), " \t");
}

/* A fault is left to the compiler, since the line may lie within an #if that is false. */
static bool append_included(struct joiner *self, const char *path, const char *name, struct syrisc_error *err)
{
    size_t length = *name == '"' ? strcspn(name + 1, "\"\n") : 0;
    const char *slash = length && name[1] != '/' ? strrchr(path, '/') : NULL;
    char *included =
        syrisc_format(err, "%.*s%.*s", slash ? (int)(slash + 1 - path) : 0, path, (int)length, name + 1);
    bool ok = included != NULL;
    if (ok && length && access(included, F_OK) == 0)
        ok = append_file(self, included, err);
    else
        syrisc_string_printf(&self->source,
                             "#error an included file must be named in quotes, and lie beside this one\n");
    free(included);
    return ok;
}

static bool append_lines(struct joiner *self, const char *path, const char *line, bool *is_once,
                         struct syrisc_error *err)
{
    append_place(&self->source, path, 1);
    for (size_t number = 2; *line; number++) {
        size_t length = strcspn(line, "\n");
        const char *name = after_directive(line, "include"), *pragma = after_directive(line, "pragma");
        *is_once |= pragma && !strncmp(pragma, "once", strlen("once"));
        if (name && !append_included(self, path, name, err))
            return false;
        if (name)
            append_place(&self->source, path, number);
        else
            syrisc_string_printf(&self->source, "%.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
    return true;
}

static bool holds(const struct syrisc_texts *texts, const char *text)
{
    for (size_t i = 0; i < texts->count; i++)
        if (!strcmp(texts->items[i], text))
            return true;
    return false;
}

static bool append_file(struct joiner *self, const char *path, struct syrisc_error *err)
{
    if (self->includes++ > SYRISC_MAX_KERNEL_INCLUDES)
        return syrisc_refuse(err, "%s: a kernel may include at most %d files", path,
                             SYRISC_MAX_KERNEL_INCLUDES);
    char *real = realpath(path, NULL), *text = NULL;
    size_t slot = self->closed.count;
    bool is_once = false;
    bool ok = (real && holds(&self->closed, real)) ||
              ((text = syrisc_text_read(path, SYRISC_MAX_KERNEL_BYTES, err)) &&
               syrisc_inputs_note(self->inputs, path, err) &&
               (holds(&self->inputs->code, path) || syrisc_texts_add(&self->inputs->code, err, "%s", path)) &&
               syrisc_texts_add(&self->closed, err, "%s", real ? real : path));
    if (ok && text) {
        blank_comments(text);
        ok = append_lines(self, path, text, &is_once, err);
        if (!is_once)
            self->closed.items[slot][0] = '\0';
    }
    free(text);
    free(real);
    return ok;
}

char *syrisc_code_read(const char *path, struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct joiner self = {.inputs = inputs};
    char *source = append_file(&self, path, err) ? syrisc_string_finish(&self.source, err) : NULL;
    free(self.source.data);
    syrisc_texts_clear(&self.closed);
    return source;
}
