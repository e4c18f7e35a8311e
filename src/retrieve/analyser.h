/* Where the gratings, masks or diffuser stand, which turns a shift of their pattern into an angle. */
#pragma once
#include "retrieve/retrieval.h"

/* Each is NAN or -1 where no flag gives it. */
struct syrisc_analyser_options {
    double mask_distance, period, direction;
    int stepped;
};

/* clang-format off */
/* For a `struct options` with the member `analyser`. */
#define SYRISC_ANALYSER_KEY(member, key_form) \
    .name = #member, .form = (key_form), .offset = offsetof(struct options, analyser.member), .absent = "the input's"
#define SYRISC_MASK_KEY {SYRISC_ANALYSER_KEY(mask_distance, SYRISC_SCALAR), .dimension = SYRISC_LENGTH}
#define SYRISC_ANALYSER_KEYS \
    SYRISC_MASK_KEY, \
    {SYRISC_ANALYSER_KEY(period, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE}, \
    {SYRISC_ANALYSER_KEY(stepped, SYRISC_CHOICE), .choices = (const char *const[]){"first", "second", NULL}}
/* clang-format on */

enum syrisc_stepped { SYRISC_FIRST_MOVES, SYRISC_SECOND_MOVES, SYRISC_NOTHING_MOVES };

/* The first makes the pattern, and the second reads it. */
struct syrisc_analyser {
    double first, second; /* behind the sample; the second is NAN where the detector reads the pattern */
    enum syrisc_stepped stepped;
    double period, direction; /* of what is stepped; the period is NAN where nothing gives it */
};

/* From the flags, or else from the scene in our own file. `usual` is stepped where neither says. */
bool syrisc_analyser_find(struct syrisc_analyser *self, const struct syrisc_retrieval *retrieval,
                          const struct syrisc_analyser_options *options, enum syrisc_stepped usual,
                          struct syrisc_error *err);
/* How far a deflection by one radian shifts the pattern: in the travel of what is stepped, or on the
 * detector. */
double syrisc_analyser_lever(const struct syrisc_analyser *self, const struct syrisc_setup *setup);
