#include "base/memory.h"
#include "keys/internal.h"

#include <string.h>
#include <strings.h>

struct syrisc_substring syrisc_substring_of(const char *text)
{
    return (struct syrisc_substring){text, strlen(text)};
}

size_t syrisc_blank_length(const char *text, size_t available)
{
    /* No-break, thin and narrow spaces come with text pasted from papers and web pages. */
    static const char *const typographic[] = {"\xC2\xA0", "\xE2\x80\x89", "\xE2\x80\xAF", "\xEF\xBB\xBF"};
    if (!available)
        return 0;
    if ((unsigned char)*text < 0x80)
        return *text == ' ' || (*text >= '\t' && *text <= '\r');
    for (size_t i = 0; i < SYRISC_COUNT_OF(typographic); i++) {
        size_t length = strlen(typographic[i]);
        if (length <= available && !memcmp(text, typographic[i], length))
            return length;
    }
    return 0;
}

struct syrisc_substring syrisc_substring_trim(struct syrisc_substring part)
{
    size_t first = part.length, end = part.length;
    for (size_t i = 0; i < part.length;) {
        size_t blank = syrisc_blank_length(part.text + i, part.length - i);
        if (!blank) {
            first = SYRISC_MIN(first, i);
            end = i + 1;
        }
        i += blank ? blank : 1;
    }
    return (struct syrisc_substring){part.text + first, end - first};
}

bool syrisc_substring_is(struct syrisc_substring part, const char *word)
{
    return strlen(word) == part.length && !strncasecmp(part.text, word, part.length);
}

int syrisc_substring_shown(struct syrisc_substring part)
{
    size_t length = SYRISC_MIN(part.length, 60);
    while (length && length < part.length && (part.text[length] & 0xC0) == 0x80)
        length--;
    return (int)length;
}

char *syrisc_substring_copy(struct syrisc_substring part, struct syrisc_error *err)
{
    char *copy = syrisc_calloc(part.length + 1, 1, err);
    if (copy)
        memcpy(copy, part.text, part.length);
    return copy;
}

struct syrisc_substring syrisc_substring_uncomment(struct syrisc_substring value)
{
    bool item_begins = true, after_blank = false;
    for (size_t i = 0; i < value.length;) {
        const char *at = value.text + i;
        size_t left = value.length - i, blank = syrisc_blank_length(at, left);
        if (after_blank && (*at == ';' || *at == '#'))
            return (struct syrisc_substring){value.text, i};
        const char *closing =
            item_begins && (*at == '"' || *at == '\'') ? memchr(at + 1, *at, left - 1) : NULL;
        i += closing ? (size_t)(closing - at) + 1 : blank ? blank : 1;
        item_begins = *at == ',' || (item_begins && blank);
        after_blank = blank > 0;
    }
    return value;
}
