/* A key is declared once. Its row drives parsing, units, ranges, defaults, `syrisc help` and the reference.
 */
#pragma once
#include "base/limits.h"
#include "keys/document.h"

#include <stddef.h>

/* What a key holds, and the type of its member. */
enum syrisc_form {
    SYRISC_SCALAR,       /* double */
    SYRISC_PAIR,         /* double[2]: one value for both, or x, y */
    SYRISC_TRIPLE,       /* double[3] */
    SYRISC_LIST,         /* struct syrisc_list: one value, several, or A to B step S */
    SYRISC_WHOLE,        /* long */
    SYRISC_WHOLE_PAIR,   /* long[2]: one value for both, or x, y */
    SYRISC_WHOLE_TRIPLE, /* long[3] */
    SYRISC_SWITCH,       /* int: on or off */
    SYRISC_CHOICE,       /* int: an index into `choices` */
    SYRISC_WORDS,        /* char *: as written, but for quotes around it */
    SYRISC_INPUT_PATH,   /* char *: joined to the scene's folder */
    SYRISC_WORDS_LIST,   /* struct syrisc_texts: split at commas outside quotes */
};

static inline bool syrisc_form_is_whole(enum syrisc_form form)
{
    return form == SYRISC_WHOLE || form == SYRISC_WHOLE_PAIR || form == SYRISC_WHOLE_TRIPLE;
}

/* Values are stored in SI units, except for the two that name keV. */
enum syrisc_dimension {
    SYRISC_NUMBER, /* no unit; % is allowed */
    SYRISC_LENGTH,
    SYRISC_ENERGY,     /* keV */
    SYRISC_PER_ENERGY, /* per keV, such as a scintillator's yield */
    SYRISC_ANGLE,
    SYRISC_TIME,
    SYRISC_FREQUENCY,
    SYRISC_SPEED,
    SYRISC_ANGULAR_SPEED,
    SYRISC_DENSITY,
    SYRISC_FLUX, /* photons per second and square metre */
    SYRISC_CURRENT,
    SYRISC_VOLTAGE,
    SYRISC_MAGNETIC_FIELD,
    SYRISC_BYTES,
    SYRISC_ABSORBED_DOSE,
};

/* Every value must also be finite. Lengths stay within the bounds of limits.h. */
enum syrisc_sign { SYRISC_ANY_SIGN, SYRISC_NOT_NEGATIVE, SYRISC_POSITIVE };

struct syrisc_list {
    double *values;
    size_t count;
};

/* A key with neither `fallback` nor `absent` is required. Left out, or given as its `keyword`, a key without
 * a value reads as NAN, -1, NULL or an empty list. A table ends with a row without a name. */
struct syrisc_key {
    const char *name;
    enum syrisc_form form;
    size_t offset;
    enum syrisc_dimension dimension;
    enum syrisc_sign sign;
    double least, most;         /* further bounds; 0 for none */
    const char *fallback;       /* the default, as a user would write it */
    const char *absent;         /* makes it optional, and says in a few words what leaving it out means */
    const char *keyword;        /* a word allowed in place of a value, such as "auto" */
    const char *const *choices; /* ends with NULL */
    const char *help;
};

/* The first three members of a row, for a key named like its member. */
#define SYRISC_KEY(type, member, key_form)                                                                   \
    .name = #member, .form = (key_form), .offset = offsetof(type, member)

/* A table with the struct that it fills. A list of bindings ends with a NULL table. */
struct syrisc_binding {
    const struct syrisc_key *keys;
    void *target;
};

/* Fills the zeroed targets from the section, and refuses keys that no table has. Without a section, the
 * defaults are filled in. Release the targets after a failure too. */
bool syrisc_keys_read(const struct syrisc_section *section, const struct syrisc_binding *bindings,
                      struct syrisc_error *err);
/* The same for the public API's "key=value" options, which may be NULL. Messages name them as --key. Each
 * repeat of a SYRISC_WORDS_LIST key adds one item, unsplit. */
bool syrisc_options_read(const char *const *options, const struct syrisc_key *keys, void *target,
                         struct syrisc_error *err);
/* Frees the texts and lists that reading allocated. */
void syrisc_keys_release(const struct syrisc_key *keys, void *target);
/* Parses one value into the member of `target`. Messages do not name a place. */
bool syrisc_key_parse(const struct syrisc_key *key, const char *text, const char *folder, void *target,
                      struct syrisc_error *err);

/* One block of the reference: the keys of a section type, or those that one of its variants adds. */
struct syrisc_topic {
    const char *section, *variant; /* such as "source" and "tube"; the variant is NULL for common keys */
    const char *help;
    const struct syrisc_key *keys;
};

/* Refuses a key that the bindings lack but another of the topics' variants has: most likely `type` is wrong.
 */
bool syrisc_keys_check_type(const struct syrisc_section *section, const struct syrisc_binding *bindings,
                            const char *type, bool (*topic_at)(size_t index, struct syrisc_topic *topic),
                            struct syrisc_error *err);

struct syrisc_dimension_words {
    const char *noun;   /* such as "a length" */
    const char *stored; /* the unit in which values are kept; empty for a plain number */
    const char *usual;  /* the unit that a bare number most likely lacks */
    const char *units;  /* the common ones, for messages and the reference */
};
/* NULL past the last dimension. */
const struct syrisc_dimension_words *syrisc_dimension_words(enum syrisc_dimension dimension);
/* A stored value with its unit, for messages. */
struct syrisc_label syrisc_show_quantity(double value, enum syrisc_dimension dimension);
/* The dimension of values that no key describes, from their last unit. */
bool syrisc_values_dimension(const char *text, enum syrisc_dimension *dimension, struct syrisc_error *err);
/* Converts `value`, given in a unit such as "um" or "deg/s", to the stored one. */
bool syrisc_unit_convert(const char *unit, enum syrisc_dimension dimension, double *value,
                         struct syrisc_error *err);
