/* Scene text in and out. inih cuts long lines and names, joins indented lines and hides empty sections, so
 * our reader keeps headers, comments and values to itself and passes on only each line's head. */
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
    struct syrisc_substring value; /* of the line that inih is reading */
    bool pending;                  /* inih has been given a line, and has not yet taken it for a key */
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

static bool pass_head(struct parser *self, struct syrisc_substring line, char *buffer, size_t size)
{
    size_t bare = syrisc_substring_uncomment(line).length, head = strcspn(line.text, "=:\n");
    if (head >= bare)
        return syrisc_refuse(self->err,
                             "\"%.*s\" is neither key = value nor a [section]; a comment begins with ;",
                             SYRISC_SUBSTRING_SHOWN(line));
    struct syrisc_substring key = syrisc_substring_trim((struct syrisc_substring){line.text, head});
    if (key.length + sizeof "=\n" > size)
        return syrisc_refuse(self->err, "\"%.*s...\" is too long for a key", SYRISC_SUBSTRING_SHOWN(key));
    struct syrisc_substring value = {line.text + head + 1, line.length - head - 1};
    self->value = syrisc_substring_trim(syrisc_substring_uncomment(value));
    if (!self->document->count)
        return syrisc_refuse(self->err,
                             "\"%.*s\" stands before any section; begin with a line such as [source]",
                             SYRISC_SUBSTRING_SHOWN(key));
    if (!self->value.length)
        return syrisc_refuse(self->err, "\"%.*s\" has no value; give it one, or remove the line",
                             SYRISC_SUBSTRING_SHOWN(key));
    snprintf(buffer, size, "%.*s=\n", (int)key.length, key.text);
    self->pending = true;
    return true;
}

static bool read_line(struct parser *self, char *buffer, size_t size)
{
    struct syrisc_substring line = {self->rest, strcspn(self->rest, "\n")};
    self->rest += line.length + (self->rest[line.length] != '\0');
    self->line++;
    if (line.length > SYRISC_MAX_LINE_BYTES)
        return syrisc_refuse(self->err, "the line is longer than %ld bytes", SYRISC_MAX_LINE_BYTES);
    line = syrisc_substring_trim(line);
    if (!line.length || *line.text == ';' || *line.text == '#')
        return true;
    return *line.text == '[' ? read_header(self, line) : pass_head(self, line, buffer, size);
}

static char *next_head(char *buffer, int size, void *stream)
{
    struct parser *self = stream;
    if (self->pending && !self->failed) {
        syrisc_refuse(self->err, "the line is neither key = value nor a [section]");
        self->failed = true;
    }
    while (!self->failed && !self->pending && *self->rest)
        self->failed = !read_line(self, buffer, (size_t)size);
    return self->pending && !self->failed ? buffer : NULL;
}

static int take_key(void *user, const char *section, const char *key, const char *value)
{
    (void)section, (void)value;
    struct parser *self = user;
    struct syrisc_section *last = &self->document->sections[self->document->count - 1];
    self->pending = false;
    self->failed = !syrisc_section_add(last, syrisc_substring_of(key), self->value, self->line, self->err);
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
    int status = ini_parse_stream(next_head, &parser, take_key, &parser);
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
