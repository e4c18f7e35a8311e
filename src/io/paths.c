#include "io/paths.h"
#include "base/json.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Jansson takes only UTF-8. */
static bool is_utf8(const char *text, size_t length)
{
    json_t *probe = json_stringn(text, length);
    json_decref(probe);
    return probe != NULL;
}

void syrisc_string_name(struct syrisc_string *self, const char *text, size_t length)
{
    for (const char *end = text + length, *next; text < end; text = next) {
        next = text + 1;
        while (next < end && !strchr("/,\n", *next))
            next++;
        bool stays = is_utf8(text, (size_t)(next - text));
        for (const unsigned char *at = (const unsigned char *)text; at < (const unsigned char *)next; at++)
            if (stays || *at < 0x80)
                syrisc_string_append(self, (const char *)at, 1);
            else
                syrisc_string_append(self, (char[]){(char)(0xC0 | *at >> 6), (char)(*at & 0xBF)}, 2);
    }
}

bool syrisc_names_agree(const char *recorded, const char *name)
{
    struct syrisc_string spelt = {0};
    syrisc_string_name(&spelt, name, strlen(name));
    bool agree = !strcmp(recorded, name) || (spelt.length == strlen(recorded) && spelt.data &&
                                             !memcmp(recorded, spelt.data, spelt.length));
    free(spelt.data);
    return agree;
}

static bool is_on_disk(const char *path)
{
    glob_t found = {0};
    bool exists = access(path, F_OK) == 0 || glob(path, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return exists;
}

void syrisc_path_respell(char *path)
{
    char tried[PATH_MAX];
    for (size_t start = 0, end; path[start] && strlen(path) < sizeof tried;
         start = end + (path[end] == '/')) {
        end = start + strcspn(path + start, "/");
        size_t length = start;
        for (size_t i = start; i < end; i++)
            length += (path[i] & 0xFE) != 0xC2;
        snprintf(tried, sizeof tried, "%.*s", (int)end, path);
        if (length == end || !is_utf8(path + start, end - start) || is_on_disk(tried))
            continue;
        for (size_t i = start, to = start; i < end; i++) {
            bool is_pair = (path[i] & 0xFE) == 0xC2;
            tried[to++] = (char)(is_pair ? (path[i] & 3) << 6 | (path[i + 1] & 0x3F) : path[i]);
            i += is_pair;
        }
        tried[length] = '\0';
        if (is_on_disk(tried)) {
            memcpy(path, tried, length);
            memmove(path + length, path + end, strlen(path + end) + 1);
            end = length;
        }
    }
}

/* Shortens `length` to the longest leading folder that exists, and gives its real path. */
static bool resolve_folder(const char *path, size_t *length, char real[PATH_MAX])
{
    char folder[PATH_MAX];
    for (; *length; --*length)
        if (path[*length - 1] == '/' && *length < sizeof folder &&
            (snprintf(folder, sizeof folder, "%.*s", (int)*length, path), realpath(folder, real)))
            return true;
    return false;
}

static size_t item_length(const char *item, char before)
{
    if (before == '"' || before == '\'')
        return strcspn(item, (char[]){before, '\n', '\0'});
    size_t length = 0;
    while (item[length] && !strchr(",\n", item[length]) &&
           !(strchr(" :", item[length]) && item[length + 1] == '/'))
        length++;
    return length;
}

const char *syrisc_path_find_absolute(const char *value, bool is_output, size_t *length)
{
    char real[PATH_MAX], before = ' ';
    for (const char *at = value; *at && *at != '\n'; before = *at++) {
        if (*at != '/' || !strchr(" \t,\"'=", before))
            continue;
        size_t whole = item_length(at, before), existing;
        for (*length = whole - 1; *length && at[*length - 1] != '/';)
            --*length;
        existing = *length;
        if (!resolve_folder(at, &existing, real))
            continue;
        snprintf(real, sizeof real, "%.*s", (int)whole, at);
        if (is_output || existing > 1 || access(real, F_OK) == 0)
            return at;
    }
    return NULL;
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

/* Appends the way from `base` to the path's folder, unless it leads through the root or into a home. */
static void append_way(struct syrisc_string *text, const char *base, const char *path, size_t length)
{
    char real[PATH_MAX], home[PATH_MAX], common[PATH_MAX];
    size_t existing = length, ups = 0;
    if (!resolve_folder(path, &existing, real))
        return;
    for (snprintf(common, sizeof common, "%s", base); *common && !is_within(real, common); ups++)
        *strrchr(common, '/') = '\0';
    const char *own = getenv("HOME"), *down = real + strlen(common);
    if (!*common || !strcmp(common, "/home") ||
        (own && realpath(own, home) && is_within(real, home) && !is_within(base, home)))
        return;
    for (size_t i = 0; i < ups; i++)
        syrisc_string_printf(text, "../");
    if (*down) {
        syrisc_string_name(text, down + 1, strlen(down + 1));
        syrisc_string_printf(text, "/");
    }
    syrisc_string_name(text, path + existing, length - existing);
}

/* Returns the line's end. */
static const char *append_line(struct syrisc_string *text, const char *line, bool is_output, const char *base)
{
    size_t length;
    bool is_plain = *line == '[' || !strncmp(line, "dataset =", strlen("dataset ="));
    for (const char *path; !is_plain && (path = syrisc_path_find_absolute(line, is_output, &length));) {
        syrisc_string_name(text, line, (size_t)(path - line));
        size_t before = text->length;
        if (base && !is_output)
            append_way(text, base, path, length);
        line = path + length;
        /* A bare word would name a stock material. */
        if (text->length == before && line[strcspn(line, ".,\n")] != '.')
            syrisc_string_printf(text, "./");
    }
    const char *end = strchrnul(line, '\n');
    end += *end != '\0';
    syrisc_string_name(text, line, (size_t)(end - line));
    return end;
}

char *syrisc_scene_for_record(const char *text, const char *folder, struct syrisc_error *err)
{
    char base[PATH_MAX];
    bool has_base = folder && realpath(*folder ? folder : ".", base), is_output = false;
    struct syrisc_string record = {0};
    while (*text) {
        if (*text == '[')
            is_output = !strncmp(text, "[output", strlen("[output"));
        text = append_line(&record, text, is_output, has_base ? base : NULL);
    }
    return syrisc_string_finish(&record, err);
}
