/* Scene text in and out. inih splits keys from values. It would cut long lines and names, join indented lines
 * and hide empty sections, so our reader trims each line and keeps headers to itself. */
#include "base/memory.h"
#include "io/text.h"
#include "keys/internal.h"

#include <ini.h>
#include <stdio.h>
#include <string.h>

struct parser {
    struct syrisc_document *document;
    struct syrisc_error *err;
    const char *rest;
    int line;
    struct syrisc_substring pending; /* the line that inih was given, until it has found a key there */
    const char *buffer;              /* inih's copy of that line */
    bool failed;
};

static bool read_header(struct parser *self, struct syrisc_substring line)
{
    const char *closing = memchr(line.text, ']', line.length);
    if (!closing)
        return syrisc_refuse(self->err, "\"%.*s\" lacks its closing ]", SYRISC_SUBSTRING_SHOWN(line));
    size_t length = (size_t)(closing - line.text) + 1;
    struct syrisc_substring after =
        syrisc_substring_trim((struct syrisc_substring){closing + 1, line.length - length});
    if (after.length && *after.text != ';' && *after.text != '#')
        return syrisc_refuse(self->err,
                             "stray text \"%.*s\" after ]; a name goes inside, as in [sphere bead], and each "
                             "key on a line of its own",
                             SYRISC_SUBSTRING_SHOWN(after));
    return syrisc_document_add(self->document, (struct syrisc_substring){line.text + 1, length - 2},
                               self->line, self->err) != NULL;
}

static bool read_line(struct parser *self)
{
    struct syrisc_substring line = {self->rest, strcspn(self->rest, "\n")};
    self->rest += line.length + (self->rest[line.length] != '\0');
    self->line++;
    if (line.length > SYRISC_MAX_LINE_BYTES)
        return syrisc_refuse(self->err, "the line is longer than %ld bytes", SYRISC_MAX_LINE_BYTES);
    line = syrisc_substring_trim(line);
    if (line.length && *line.text == '[')
        return read_header(self, line);
    if (*line.text != ';' && *line.text != '#')
        self->pending = line;
    return true;
}

static char *next_line(char *buffer, int size, void *stream)
{
    struct parser *self = stream;
    if (self->pending.length && !self->failed)
        self->failed = !syrisc_refuse(
            self->err, "\"%.*s\" is neither key = value nor a [section]; a comment begins with ;",
            SYRISC_SUBSTRING_SHOWN(self->pending));
    while (!self->failed && !self->pending.length && *self->rest)
        self->failed = !read_line(self);
    if (self->failed || !self->pending.length)
        return NULL;
    snprintf(buffer, size, "%.*s\n", SYRISC_MIN((int)self->pending.length, size - 3), self->pending.text);
    self->buffer = buffer;
    return buffer;
}

static bool add_key(struct parser *self, struct syrisc_substring key, struct syrisc_substring value)
{
    if (!self->document->count)
        return syrisc_refuse(self->err,
                             "\"%.*s\" stands before any section; begin with a line such as [source]",
                             SYRISC_SUBSTRING_SHOWN(key));
    if (!value.length)
        return syrisc_refuse(self->err, "\"%.*s\" has no value; give it one, or remove the line",
                             SYRISC_SUBSTRING_SHOWN(key));
    return syrisc_section_add(&self->document->sections[self->document->count - 1], key, value, self->line,
                              self->err);
}

/* inih's copy of the value ends with its buffer or at a quoted " ;", so it is taken from the line itself. */
static int take_key(void *user, const char *section, const char *key, const char *value)
{
    (void)section;
    struct parser *self = user;
    if (!value)
        return 0;
    size_t start = SYRISC_MIN((size_t)(value - self->buffer), self->pending.length);
    while (syrisc_blank_length(self->pending.text + start - 1, 1))
        start--;
    struct syrisc_substring rest = {self->pending.text + start, self->pending.length - start};
    self->pending.length = 0;
    self->failed = !add_key(self, syrisc_substring_trim(syrisc_substring_of(key)),
                            syrisc_substring_trim(syrisc_substring_uncomment(rest)));
    return !self->failed;
}

struct syrisc_document *syrisc_document_parse(const char *text, const char *file, const char *folder,
                                              struct syrisc_error *err)
{
    if (strlen(text) > SYRISC_MAX_SCENE_BYTES) {
        syrisc_refuse(err, "%s: a scene can have at most %ld bytes", file, SYRISC_MAX_SCENE_BYTES);
        return NULL;
    }
    struct parser parser = {.document = syrisc_document_create(file, folder, err), .err = err, .rest = text};
    if (!parser.document)
        return NULL;
    int status = ini_parse_stream(next_line, &parser, take_key, &parser);
    if (!status && !parser.failed)
        return parser.document;
    if (!parser.failed)
        syrisc_fail(err, "out of host memory for a line");
    syrisc_error_prepend(err, "%s:%d", file, parser.line);
    syrisc_document_destroy(parser.document);
    return NULL;
}

struct syrisc_document *syrisc_document_read(const char *path, struct syrisc_error *err)
{
    const char *slash = strrchr(path, '/');
    struct syrisc_substring folder_part = {path, !slash ? 0 : slash == path ? 1 : (size_t)(slash - path)};
    char *text = syrisc_text_read(path, SYRISC_MAX_SCENE_BYTES, err);
    char *folder = text ? syrisc_substring_copy(folder_part, err) : NULL;
    struct syrisc_document *self = folder ? syrisc_document_parse(text, path, folder, err) : NULL;
    free(folder);
    free(text);
    return self;
}

char *syrisc_document_text(const struct syrisc_document *self, struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    for (size_t i = 0; i < self->count; i++) {
        const struct syrisc_section *section = &self->sections[i];
        syrisc_string_printf(&text, "%s[%s%s%s]\n", i ? "\n" : "", section->type, section->name ? " " : "",
                             section->name ? section->name : "");
        for (size_t j = 0; j < section->count; j++) {
            const struct syrisc_entry *entry = &section->entries[j];
            bool like_comment = *entry->value == ';' || *entry->value == '#';
            syrisc_string_printf(&text, "%s =%s%s\n", entry->key, like_comment ? "" : " ", entry->value);
        }
    }
    return syrisc_string_finish(&text, err);
}
