#include "io/text.h"
#include "base/memory.h"
#include "io/inputs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static bool refuse_size(const char *path, size_t limit, struct syrisc_error *err)
{
    return syrisc_refuse(err, "%s: the file is larger than the limit of %s", path,
                         syrisc_show_bytes((double)limit).text);
}

/* Pipes have no size, so this reads to the end. */
static bool read_to_end(FILE *file, const char *path, size_t limit, char **data, size_t *bytes,
                        struct syrisc_error *err)
{
    struct stat status;
    size_t capacity = 0, wanted = 4096;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode)) {
        if ((uint64_t)status.st_size > limit)
            return refuse_size(path, limit, err);
        wanted = (size_t)status.st_size + 1;
    }
    while (!feof(file)) {
        if (!syrisc_reserve(data, &capacity, *bytes + wanted + 1, 1, err))
            return false;
        *bytes += fread(*data + *bytes, 1, wanted, file);
        if (ferror(file))
            return syrisc_refuse(err, "%s: cannot read it: %s", path, strerror(errno));
        if (*bytes > limit)
            return refuse_size(path, limit, err);
        wanted = 65536;
    }
    return true;
}

char *syrisc_file_read(const char *path, size_t limit, size_t *bytes, struct syrisc_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        syrisc_refuse(err, "%s: cannot open it: %s", path, strerror(errno));
        return NULL;
    }
    char *data = NULL;
    size_t length = 0;
    bool ok = read_to_end(file, path, limit, &data, &length, err);
    fclose(file);
    if (!ok) {
        free(data);
        return NULL;
    }
    if (bytes)
        *bytes = length;
    return data;
}

enum encoding { UTF8, LATIN1, UTF16_LITTLE, UTF16_BIG };
enum { INVALID = 0x110000, BYTE_ORDER_MARK = 0xFEFF, DOS_END_OF_FILE = 0x1A };

struct decoder {
    const unsigned char *at, *end;
    enum encoding encoding;
};

static uint32_t next_utf8(struct decoder *self)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = *self->at++;
    if (code < 0x80)
        return code;
    int more = code < 0xC0 ? 0 : code < 0xE0 ? 1 : code < 0xF0 ? 2 : code < 0xF8 ? 3 : 0;
    if (!more || self->end - self->at < more)
        return INVALID;
    code &= 0x3FU >> more;
    for (int i = 0; i < more; i++) {
        if ((*self->at & 0xC0) != 0x80)
            return INVALID;
        code = code << 6 | (*self->at++ & 0x3F);
    }
    return code < least[more] || code > INVALID || (code & ~0x7FFU) == 0xD800 ? INVALID : code;
}

static uint32_t next_utf16_unit(struct decoder *self)
{
    if (self->end - self->at < 2)
        return INVALID;
    bool big = self->encoding == UTF16_BIG;
    self->at += 2;
    return (uint32_t)self->at[big ? -2 : -1] << 8 | self->at[big ? -1 : -2];
}

static uint32_t next_utf16(struct decoder *self)
{
    uint32_t high = next_utf16_unit(self);
    if ((high & ~0x7FFU) != 0xD800)
        return high;
    uint32_t low = next_utf16_unit(self);
    if (high >= 0xDC00 || (low & ~0x3FFU) != 0xDC00)
        return INVALID;
    return 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF));
}

/* Windows puts typographic quotes and dashes where Latin-1 has control codes. */
static uint32_t next_latin1(struct decoder *self)
{
    static const uint16_t punctuation[] = {0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014};
    uint32_t code = *self->at++;
    return code >= 0x91 && code <= 0x97 ? punctuation[code - 0x91] : code;
}

static uint32_t next_character(struct decoder *self)
{
    return self->encoding == UTF8     ? next_utf8(self)
           : self->encoding == LATIN1 ? next_latin1(self)
                                      : next_utf16(self);
}

static enum encoding guess_encoding(const unsigned char *data, size_t bytes)
{
    if (bytes >= 2 && ((data[0] == 0xFF && data[1] == 0xFE) || (data[0] && !data[1])))
        return UTF16_LITTLE;
    if (bytes >= 2 && ((data[0] == 0xFE && data[1] == 0xFF) || (!data[0] && data[1])))
        return UTF16_BIG;
    for (struct decoder probe = {data, data + bytes, UTF8}; probe.at < probe.end;)
        if (next_utf8(&probe) == INVALID)
            return LATIN1;
    return UTF8;
}

static size_t put_utf8(uint32_t code, char *text)
{
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    if (text) {
        text[0] = (char)(leads[more] | code >> 6 * more);
        for (int i = 1; i <= more; i++)
            text[i] = (char)(0x80 | (code >> 6 * (more - i) & 0x3F));
    }
    return (size_t)more + 1;
}

/* Without `text`, only measures. */
static bool transcode(struct decoder decoder, char *text, size_t *length, struct syrisc_error *err)
{
    size_t line = 1;
    *length = 0;
    for (uint32_t code, previous = 0; decoder.at < decoder.end; previous = code) {
        code = next_character(&decoder);
        if (code == BYTE_ORDER_MARK || (code == '\n' && previous == '\r') ||
            (code == DOS_END_OF_FILE && decoder.at == decoder.end))
            continue;
        if (code == INVALID || code < '\t' || (code > '\r' && code < ' '))
            return syrisc_refuse(err, "line %zu holds binary data; this is no text file, or a damaged one",
                                 line);
        line += code == '\r' || code == '\n';
        *length += put_utf8(code == '\r' ? '\n' : code, text ? text + *length : NULL);
    }
    return true;
}

char *syrisc_text_decode(const char *data, size_t bytes, struct syrisc_error *err)
{
    if (bytes >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0)
        data += 3, bytes -= 3;
    const unsigned char *start = (const unsigned char *)data;
    struct decoder decoder = {start, start + bytes, guess_encoding(start, bytes)};
    size_t length;
    if (!transcode(decoder, NULL, &length, err))
        return NULL;
    char *text = syrisc_calloc(length + 1, 1, err);
    if (text)
        transcode(decoder, text, &length, err);
    return text;
}

char *syrisc_text_read(const char *path, size_t limit, struct syrisc_error *err)
{
    size_t bytes;
    char *data = syrisc_file_read(path, limit, &bytes, err);
    if (!data)
        return NULL;
    char *text = syrisc_text_decode(data, bytes, err);
    free(data);
    if (!text)
        syrisc_error_prefix(err, "%s", path);
    return text;
}

char *syrisc_path_join(const char *folder, const char *path, struct syrisc_error *err)
{
    if (!folder || !*folder || *path == '/' ||
        strncmp(path, SYRISC_MEMORY_PREFIX, strlen(SYRISC_MEMORY_PREFIX)) == 0)
        return syrisc_strdup(path, err);
    return syrisc_format(err, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", path);
}
