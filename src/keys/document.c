#include "base/hash.h"
#include "base/memory.h"
#include "keys/internal.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct header {
    struct syrisc_substring type, name;
};

static struct header split_header(struct syrisc_substring text)
{
    text = syrisc_substring_trim(text);
    size_t length = 0;
    while (length < text.length && !syrisc_blank_length(text.text + length, text.length - length))
        length++;
    struct syrisc_substring rest = {text.text + length, text.length - length};
    return (struct header){{text.text, length}, syrisc_substring_trim(rest)};
}

static const char *label_of(const struct syrisc_section *section)
{
    return section->name ? section->name : section->type;
}

/* ---- The table of labels ---- */

/* Walks the sections whose label is `label`, in any letter case. */
struct search {
    const struct syrisc_document *document;
    struct syrisc_substring label;
    size_t slot; /* a free one, once the walk has ended */
};

static struct search search_begin(const struct syrisc_document *self, struct syrisc_substring label)
{
    char lowered[SYRISC_MAX_NAME_BYTES];
    size_t length = SYRISC_MIN(label.length, sizeof lowered);
    for (size_t i = 0; i < length; i++)
        lowered[i] = (char)tolower((unsigned char)label.text[i]);
    return (struct search){self, label, syrisc_hash(0, lowered, length) % self->slot_count};
}

static struct syrisc_section *search_next(struct search *self)
{
    const struct syrisc_document *document = self->document;
    while (document->slots[self->slot]) {
        struct syrisc_section *section = &document->sections[document->slots[self->slot] - 1];
        self->slot = (self->slot + 1) % document->slot_count;
        if (syrisc_substring_is(self->label, label_of(section)))
            return section;
    }
    return NULL;
}

/* Two nameless sections of a type show that it is ambiguous; more would only lengthen every walk. */
static void enter(struct syrisc_document *self, size_t index)
{
    const struct syrisc_section *section = &self->sections[index], *other;
    struct search search = search_begin(self, syrisc_substring_of(label_of(section)));
    size_t nameless = 0;
    while ((other = search_next(&search)))
        nameless += !other->name;
    if (section->name || nameless < 2)
        self->slots[search.slot] = index + 1;
}

static bool make_room(struct syrisc_document *self, struct syrisc_error *err)
{
    if (!syrisc_reserve(&self->sections, &self->capacity, self->count + 1, sizeof *self->sections, err))
        return false;
    if (2 * self->count < self->slot_count)
        return true;
    size_t count = 4 * self->count + 32, *slots = syrisc_calloc(count, sizeof *slots, err);
    if (!slots)
        return false;
    free(self->slots);
    self->slots = slots;
    self->slot_count = count;
    for (size_t i = 0; i < self->count; i++)
        enter(self, i);
    return true;
}

/* ---- Building ---- */

struct syrisc_document *syrisc_document_create(const char *file, const char *folder, struct syrisc_error *err)
{
    struct syrisc_document *self = syrisc_calloc(1, sizeof *self, err);
    if (self && (self->file = syrisc_strdup(file, err)) &&
        (self->folder = syrisc_strdup(folder ? folder : "", err)) && make_room(self, err))
        return self;
    syrisc_document_destroy(self);
    return NULL;
}

static void clear_section(struct syrisc_section *self)
{
    for (size_t i = 0; i < self->count; i++) {
        free(self->entries[i].key);
        free(self->entries[i].value);
    }
    free(self->entries);
    free(self->type);
    free(self->name);
}

void syrisc_document_destroy(struct syrisc_document *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++)
        clear_section(&self->sections[i]);
    free(self->sections);
    free(self->slots);
    free(self->file);
    free(self->folder);
    free(self);
}

static char *lowered_copy(struct syrisc_substring part, struct syrisc_error *err)
{
    char *copy = syrisc_substring_copy(part, err);
    for (char *at = copy; at && *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
    return copy;
}

static bool check_word(struct syrisc_substring word, const char *what, const char *banned,
                       struct syrisc_error *err)
{
    if (word.length > SYRISC_MAX_NAME_BYTES)
        return syrisc_refuse(err, "the %s \"%.*s...\" is longer than %d bytes", what,
                             SYRISC_SUBSTRING_SHOWN(word), SYRISC_MAX_NAME_BYTES);
    for (size_t i = 0; i < word.length; i++) {
        if ((unsigned char)word.text[i] < ' ' && word.text[i] != '\t')
            return syrisc_refuse(err, "a %s cannot hold a line break or another control character", what);
        if (strchr(banned, word.text[i]))
            return syrisc_refuse(err, "the %s \"%.*s\" cannot hold '%c'", what, SYRISC_SUBSTRING_SHOWN(word),
                                 word.text[i]);
    }
    return true;
}

/* Materials and trajectories are only ever looked up as such, so [sphere bone] may be of [material bone]. */
static bool has_own_names(struct syrisc_substring type)
{
    return syrisc_substring_is(type, "material") || syrisc_substring_is(type, "trajectory");
}

static bool check_header(const struct syrisc_document *self, struct header header, struct syrisc_error *err)
{
    if (!header.type.length)
        return syrisc_refuse(err, "a section needs a type, as in [source] or [sphere bead]");
    if (!check_word(header.type, "section type", "[]", err) ||
        !check_word(header.name, "section name", "[]", err))
        return false;
    if (self->count == SYRISC_MAX_SECTIONS)
        return syrisc_refuse(err, "a scene can have at most %d sections", SYRISC_MAX_SECTIONS);
    struct search search = search_begin(self, header.name);
    for (const struct syrisc_section *other; (other = search_next(&search));) {
        bool apart = !syrisc_substring_is(header.type, other->type) &&
                     (has_own_names(header.type) || has_own_names(syrisc_substring_of(other->type)));
        if (other->name && !apart)
            return syrisc_refuse(err, "the name \"%s\" is already that of [%s %s] on line %d; choose another",
                                 other->name, other->type, other->name, other->line);
    }
    return true;
}

static struct syrisc_section *append_section(struct syrisc_document *self, struct header header, int line,
                                             struct syrisc_error *err)
{
    struct syrisc_section section = {.file = self->file, .folder = self->folder, .line = line};
    if (!make_room(self, err) || !(section.type = lowered_copy(header.type, err)) ||
        (header.name.length && !(section.name = syrisc_substring_copy(header.name, err)))) {
        clear_section(&section);
        return NULL;
    }
    self->sections[self->count] = section;
    enter(self, self->count);
    return &self->sections[self->count++];
}

struct syrisc_section *syrisc_document_add(struct syrisc_document *self, struct syrisc_substring header,
                                           int line, struct syrisc_error *err)
{
    struct header parts = split_header(header);
    return check_header(self, parts, err) ? append_section(self, parts, line, err) : NULL;
}

static struct syrisc_entry *find_entry(const struct syrisc_section *self, struct syrisc_substring key)
{
    for (size_t i = 0; i < self->count; i++)
        if (syrisc_substring_is(key, self->entries[i].key))
            return &self->entries[i];
    return NULL;
}

static bool check_key(struct syrisc_substring key, struct syrisc_error *err)
{
    if (!key.length)
        return syrisc_refuse(err, "the key is missing; write key = value");
    return check_word(key, "key", "[]=:;#", err);
}

bool syrisc_section_add(struct syrisc_section *self, struct syrisc_substring key,
                        struct syrisc_substring value, int line, struct syrisc_error *err)
{
    if (!check_key(key, err))
        return false;
    const struct syrisc_entry *earlier = find_entry(self, key);
    if (earlier)
        return syrisc_refuse(err, "%s is repeated: line %d sets it already; remove one of the two",
                             earlier->key, earlier->line);
    if (self->count == SYRISC_MAX_KEYS_PER_SECTION)
        return syrisc_refuse(err, "a section can have at most %d keys", SYRISC_MAX_KEYS_PER_SECTION);
    struct syrisc_entry entry = {.line = line};
    if (!syrisc_reserve(&self->entries, &self->capacity, self->count + 1, sizeof entry, err) ||
        !(entry.key = lowered_copy(key, err)) || !(entry.value = syrisc_substring_copy(value, err))) {
        free(entry.key);
        return false;
    }
    self->entries[self->count++] = entry;
    return true;
}

static bool copy_section(struct syrisc_document *self, const struct syrisc_section *section,
                         struct syrisc_error *err)
{
    struct header header = {syrisc_substring_of(section->type),
                            syrisc_substring_of(section->name ? section->name : "")};
    struct syrisc_section *copy = append_section(self, header, section->line, err);
    for (size_t i = 0; copy && i < section->count; i++) {
        const struct syrisc_entry *entry = &section->entries[i];
        if (!syrisc_section_add(copy, syrisc_substring_of(entry->key), syrisc_substring_of(entry->value),
                                entry->line, err))
            return false;
    }
    return copy != NULL;
}

struct syrisc_document *syrisc_document_copy(const struct syrisc_document *self, struct syrisc_error *err)
{
    struct syrisc_document *copy = syrisc_document_create(self->file, self->folder, err);
    for (size_t i = 0; copy && i < self->count; i++)
        if (!copy_section(copy, &self->sections[i], err)) {
            syrisc_document_destroy(copy);
            return NULL;
        }
    return copy;
}

/* ---- Finding and setting ---- */

/* An empty `type` matches any. */
static bool find_labelled(const struct syrisc_document *self, struct syrisc_substring label, bool named,
                          struct syrisc_substring type, const struct syrisc_section **section,
                          struct syrisc_error *err)
{
    struct search search = search_begin(self, label);
    for (const struct syrisc_section *other; (other = search_next(&search));) {
        if ((other->name != NULL) != named || (type.length && !syrisc_substring_is(type, other->type)))
            continue;
        if (*section && named)
            return syrisc_refuse(err, "%s: two sections are named \"%s\"; write \"%s %s\" or \"%s %s\"",
                                 self->file, other->name, (*section)->type, other->name, other->type,
                                 other->name);
        if (*section)
            return syrisc_refuse(err,
                                 "%s: there are several [%s] sections; give them names, as in [%s first]",
                                 self->file, other->type, other->type);
        *section = other;
    }
    return true;
}

bool syrisc_document_find(const struct syrisc_document *self, const char *address,
                          const struct syrisc_section **section, struct syrisc_error *err)
{
    struct syrisc_substring whole = syrisc_substring_trim(syrisc_substring_of(address)), any = {"", 0};
    struct header header = split_header(whole);
    *section = NULL;
    if (header.name.length)
        return find_labelled(self, header.name, true, header.type, section, err) &&
               (*section || find_labelled(self, whole, true, any, section, err));
    /* The type goes first, so that [source] stays within reach beside a [sphere source]. */
    return find_labelled(self, whole, false, any, section, err) &&
           (*section || find_labelled(self, whole, true, any, section, err));
}

/* Adding a nameless twin of [sphere bead] for sphere.radius would not be what was meant. */
static bool check_not_named(const struct syrisc_document *self, struct syrisc_substring address,
                            struct syrisc_error *err)
{
    struct header header = split_header(address);
    for (size_t i = 0; !header.name.length && i < self->count; i++) {
        const struct syrisc_section *section = &self->sections[i];
        if (syrisc_substring_is(header.type, section->type))
            return syrisc_section_refuse(
                section, NULL, err, "a section with a name is set by it: write %s.KEY", label_of(section));
    }
    return true;
}

static bool check_value(struct syrisc_substring value, struct syrisc_error *err)
{
    if (value.length > SYRISC_MAX_LINE_BYTES - 2L * SYRISC_MAX_NAME_BYTES)
        return syrisc_refuse(err, "the value is longer than a line may be (%ld bytes)",
                             SYRISC_MAX_LINE_BYTES);
    for (size_t i = 0; i < value.length; i++)
        if ((unsigned char)value.text[i] < ' ' && value.text[i] != '\t')
            return syrisc_refuse(err, "a value cannot hold a line break or another control character");
    if (syrisc_substring_uncomment(value).length < value.length ||
        (value.length && (*value.text == ';' || *value.text == '#')))
        return syrisc_refuse(err, "; or # would begin a comment in \"%.*s\"; put the text in quotes",
                             SYRISC_SUBSTRING_SHOWN(value));
    return true;
}

static bool set_entry(struct syrisc_section *self, struct syrisc_substring key, struct syrisc_substring value,
                      struct syrisc_error *err)
{
    struct syrisc_entry *entry = find_entry(self, key);
    if (!entry)
        return !value.length || syrisc_section_add(self, key, value, 0, err);
    char *copy = value.length ? syrisc_substring_copy(value, err) : NULL;
    if (value.length && !copy)
        return false;
    free(entry->value);
    *entry = (struct syrisc_entry){entry->key, copy, 0};
    if (!copy) {
        free(entry->key);
        self->count--;
        memmove(entry, entry + 1, (self->count - (size_t)(entry - self->entries)) * sizeof *entry);
    }
    return true;
}

bool syrisc_document_set(struct syrisc_document *self, const char *section, const char *key,
                         const char *value, struct syrisc_error *err)
{
    struct syrisc_substring address = syrisc_substring_of(section),
                            name = syrisc_substring_trim(syrisc_substring_of(key)),
                            text = syrisc_substring_trim(syrisc_substring_of(value));
    const struct syrisc_section *found;
    if (!check_key(name, err) || !check_value(text, err) || !syrisc_document_find(self, section, &found, err))
        return false;
    if (!found &&
        (!check_not_named(self, address, err) || !(found = syrisc_document_add(self, address, 0, err))))
        return false;
    return set_entry(&self->sections[found - self->sections], name, text, err);
}

bool syrisc_document_remove(struct syrisc_document *self, const char *address, struct syrisc_error *err)
{
    const struct syrisc_section *found;
    if (!syrisc_document_find(self, address, &found, err))
        return false;
    if (!found)
        return syrisc_refuse(err, "%s has no section named \"%.60s\" to remove", self->file, address);
    size_t index = (size_t)(found - self->sections);
    clear_section(&self->sections[index]);
    self->count--;
    memmove(&self->sections[index], found + 1, (self->count - index) * sizeof *found);
    memset(self->slots, 0, self->slot_count * sizeof *self->slots);
    for (size_t i = 0; i < self->count; i++)
        enter(self, i);
    return true;
}

bool syrisc_document_single(const struct syrisc_document *self, const char *type,
                            const struct syrisc_section **section, struct syrisc_error *err)
{
    *section = NULL;
    for (size_t i = 0; i < self->count; i++) {
        if (strcmp(self->sections[i].type, type) != 0)
            continue;
        if (*section)
            return syrisc_section_refuse(&self->sections[i], NULL, err,
                                         "a scene has one [%s], and line %d began it already; merge the two",
                                         type, (*section)->line);
        *section = &self->sections[i];
    }
    return true;
}

const struct syrisc_entry *syrisc_section_find(const struct syrisc_section *self, const char *key)
{
    return self && key ? find_entry(self, syrisc_substring_of(key)) : NULL;
}

bool syrisc_sections_agree(const struct syrisc_section *a, const struct syrisc_section *b,
                           const char *const *ignored)
{
    for (size_t i = 0; i < a->count + b->count; i++) {
        const struct syrisc_entry *entry = i < a->count ? &a->entries[i] : &b->entries[i - a->count],
                                  *other = syrisc_section_find(i < a->count ? b : a, entry->key);
        const char *const *key = ignored;
        while (*key && strcmp(*key, entry->key) != 0)
            key++;
        if (!*key && (!other || strcmp(entry->value, other->value) != 0))
            return false;
    }
    return true;
}
