/* A scene as text: sections of keys and values that remember where they stood. */
#pragma once
#include "base/string.h"

struct syrisc_entry {
    char *key, *value; /* the key in lower case */
    int line;          /* 0 where the program or the command line set it */
};

struct syrisc_section {
    char *type, *name;         /* the type in lower case; the name is NULL where there is none */
    const char *file, *folder; /* the document's */
    int line;
    struct syrisc_entry *entries;
    size_t count, capacity;
};

struct syrisc_document {
    char *file,
        *folder; /* the name for messages, and where input paths start (empty for the working folder) */
    struct syrisc_section *sections;
    size_t count, capacity;
    size_t *slots, slot_count; /* a hash table of section numbers plus one, by name or else by type */
};

struct syrisc_document *syrisc_document_read(const char *path, struct syrisc_error *err);
struct syrisc_document *syrisc_document_parse(const char *text, const char *file, const char *folder,
                                              struct syrisc_error *err);
struct syrisc_document *syrisc_document_copy(const struct syrisc_document *self, struct syrisc_error *err);
void syrisc_document_destroy(struct syrisc_document *self);

/* The section that a name, a type or "type name" stands for, as in --set; NULL where there is none. */
bool syrisc_document_find(const struct syrisc_document *self, const char *address,
                          const struct syrisc_section **section, struct syrisc_error *err);
/* As syrisc_scene_set; an empty value removes the key. Moves the sections in memory. */
bool syrisc_document_set(struct syrisc_document *self, const char *section, const char *key,
                         const char *value, struct syrisc_error *err);
/* Removes a section, which must exist. Moves the others in memory. */
bool syrisc_document_remove(struct syrisc_document *self, const char *address, struct syrisc_error *err);
/* Text that parses to the same sections, keys and values. */
char *syrisc_document_text(const struct syrisc_document *self, struct syrisc_error *err);

/* The only section of a type. Where there is none, `*section` is NULL; a second one is an error. */
bool syrisc_document_single(const struct syrisc_document *self, const char *type,
                            const struct syrisc_section **section, struct syrisc_error *err);
/* NULL where the key or the section is absent. */
const struct syrisc_entry *syrisc_section_find(const struct syrisc_section *self, const char *key);

/* Whether both have the same keys and values, but for the `ignored` keys, a list that ends with NULL. */
bool syrisc_sections_agree(const struct syrisc_section *a, const struct syrisc_section *b,
                           const char *const *ignored);

/* Puts "FILE:LINE: [type name] key" before the message and returns false. Without that key, or for NULL,
 * the line is the section's. */
bool syrisc_section_locate(const struct syrisc_section *self, const char *key, struct syrisc_error *err);
#define syrisc_section_refuse(section, key, err, ...)                                                        \
    (syrisc_refuse(err, __VA_ARGS__), syrisc_section_locate(section, key, err), syrisc_failed())
/* Adds a warning that begins in the same way. Returns false only without memory. */
bool syrisc_section_warn(const struct syrisc_section *self, const char *key, struct syrisc_texts *warnings,
                         struct syrisc_error *err, const char *format, ...) SYRISC_PRINTF(5, 6);
