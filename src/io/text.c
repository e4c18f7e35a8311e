#include "io/text.h"
#include "base/memory.h"
#include "io/inputs.h"
#include "io/paths.h"

#include <errno.h>
#include <iconv.h>
#include <magic.h>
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

enum { DOS_END_OF_FILE = 0x1A, SAMPLE_BYTES = 65536 };
#define NO_CONVERTER ((iconv_t)-1) /* NOLINT(performance-no-int-to-ptr) */

/* Opens a converter for the encoding that libmagic names. It looks only at a sample, which therefore begins
 * just before the first byte that is no ASCII. */
static iconv_t open_converter(const char *data, size_t bytes, size_t ascii_bytes, bool *is_latin)
{
    size_t start = ascii_bytes > 64 ? ascii_bytes - 64 : 0;
    magic_t magic = magic_open(MAGIC_MIME_ENCODING | (MAGIC_NO_CHECK_BUILTIN & ~MAGIC_NO_CHECK_ENCODING));
    const char *name = magic && !magic_load(magic, "/dev/null")
                           ? magic_buffer(magic, data + start, SYRISC_MIN(bytes - start, SAMPLE_BYTES))
                           : NULL;
    /* To libmagic, UTF-16 without a byte order mark is binary. */
    if (name && !strcmp(name, "binary"))
        name = bytes < 2 || !data[0] == !data[1] ? "utf-8" : data[0] ? "utf-16le" : "utf-16be";
    *is_latin = name && strncmp(name, "utf-", 4) != 0;
    /* Windows-1252 is Latin-1 with typographic quotes and dashes. */
    iconv_t converter = name ? iconv_open("UTF-8", *is_latin ? "WINDOWS-1252" : name) : NO_CONVERTER;
    magic_close(magic);
    return converter;
}

/* Leaves "\n" as the only line end, and drops byte order marks. */
static bool tidy(char *text, const char *end, bool is_whole, struct syrisc_error *err)
{
    size_t line = 1;
    const char *from = text;
    for (; from < end && ((unsigned char)*from >= ' ' || (*from >= '\t' && *from <= '\r')); from++)
        if (*from == '\xEF' && !strncmp(from, "\xEF\xBB\xBF", 3)) {
            from += 2;
        } else if (*from != '\r' || from[1] != '\n') {
            *text = (char)(*from == '\r' ? '\n' : *from);
            line += *text++ == '\n';
        }
    is_whole &= from + (*from == DOS_END_OF_FILE) == end;
    *text = '\0';
    return is_whole ||
           syrisc_refuse(err, "line %zu holds binary data; this is no text file, or a damaged one", line);
}

char *syrisc_text_decode(const char *data, size_t bytes, struct syrisc_error *err)
{
    if (bytes >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0)
        data += 3, bytes -= 3;
    if (bytes >= 2 && data[bytes - 1] == DOS_END_OF_FILE && data[bytes - 2])
        bytes--;
    size_t ascii_bytes = 0;
    while (ascii_bytes < bytes && (signed char)data[ascii_bytes] > 0)
        ascii_bytes++;
    bool is_latin;
    iconv_t converter = open_converter(data, bytes, ascii_bytes, &is_latin);
    if (converter == NO_CONVERTER) {
        syrisc_fail(err, "libmagic and iconv cannot convert text: %s", strerror(errno));
        return NULL;
    }
    size_t room = ascii_bytes + 3 * (bytes - ascii_bytes);
    char *text = syrisc_calloc(room + 1, 1, err), *in = (char *)data, *out = text;
    /* The five bytes that Windows leaves undefined occur in comments from other code pages. */
    while (text && iconv(converter, &in, &bytes, &out, &room) == (size_t)-1 && is_latin)
        *out++ = '?', room--, in++, bytes--;
    iconv_close(converter);
    if (text && tidy(text, out, !bytes, err))
        return text;
    free(text);
    return NULL;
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
    if (!folder || *path == '/' || strncmp(path, SYRISC_MEMORY_PREFIX, strlen(SYRISC_MEMORY_PREFIX)) == 0)
        folder = "";
    char *joined =
        syrisc_format(err, "%s%s%s", folder, !*folder || folder[strlen(folder) - 1] == '/' ? "" : "/", path);
    if (joined)
        syrisc_path_respell(joined);
    return joined;
}
