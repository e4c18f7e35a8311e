/* What the files of this folder share. */
#pragma once
#include "keys/key.h"

/* A piece of a longer text. */
struct syrisc_substring {
    const char *text;
    size_t length;
};

/* For "%.*s": as much of it as suits a message. */
#define SYRISC_SUBSTRING_SHOWN(part) syrisc_substring_shown(part), (part).text

struct syrisc_substring syrisc_substring_of(const char *text);
/* Without blanks, typographic ones included, at either end. */
struct syrisc_substring syrisc_substring_trim(struct syrisc_substring part);
bool syrisc_substring_is(struct syrisc_substring part, const char *word); /* in any letter case */
int syrisc_substring_shown(struct syrisc_substring part);
char *syrisc_substring_copy(struct syrisc_substring part, struct syrisc_error *err);
/* Bytes of the blank at `text`, or 0. */
size_t syrisc_blank_length(const char *text, size_t available);
/* Up to the first comment. A quote at the start of an item protects what it encloses. */
struct syrisc_substring syrisc_substring_uncomment(struct syrisc_substring value);

/* `header` is "type" or "type name". Refuses a name that is taken. Moves the sections in memory. */
struct syrisc_section *syrisc_document_add(struct syrisc_document *self, struct syrisc_substring header,
                                           int line, struct syrisc_error *err);
struct syrisc_document *syrisc_document_create(const char *file, const char *folder,
                                               struct syrisc_error *err);
/* Refuses a key that the section has already. */
bool syrisc_section_add(struct syrisc_section *self, struct syrisc_substring key,
                        struct syrisc_substring value, int line, struct syrisc_error *err);

/* A unit is factor x 10^exponent of the stored one. Keeping the power of ten apart lets 11 mm equal 1.1 cm.
 */
struct syrisc_unit {
    double factor;
    int exponent;
};
/* `text` has passed through syrisc_units_plain. */
bool syrisc_unit_parse(struct syrisc_substring text, enum syrisc_dimension dimension,
                       struct syrisc_unit *unit, struct syrisc_error *err);
/* False where the text is no unit. */
bool syrisc_unit_dimension(struct syrisc_substring text, enum syrisc_dimension *dimension);
/* A copy with ASCII in place of typographic signs, such as u for either mu. */
char *syrisc_units_plain(const char *text, struct syrisc_error *err);

/* The numbers of any numeric form, in stored units and unchecked. Free the list after a failure too. */
bool syrisc_numbers_parse(const struct syrisc_key *key, const char *text, struct syrisc_list *list,
                          struct syrisc_error *err);
/* Reads the member of a key that has no value as NAN, -1, NULL or an empty list. */
void syrisc_key_blank(const struct syrisc_key *key, void *target);
