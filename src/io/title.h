/* What the title of one column means. */
#pragma once
#include "base/error.h"

enum syrisc_title_match {
    SYRISC_WHOLE_TITLE, /* but for its unit, punctuation, letter case and words such as "position" */
    SYRISC_ANY_WORD,
    SYRISC_UNIT_ALONE,
};

/* One way to title a quantity. In a list the earlier wins, and a row without spellings ends it. */
struct syrisc_title {
    const char *spellings; /* in lower case, without punctuation, separated by spaces */
    int role, variant;     /* the reader's own: which quantity, and in what form */
    enum syrisc_title_match match;
};

enum { SYRISC_UNIT_BYTES = 48 };

/* The first of the list that fits a text such as "POSITION_X", "E / keV" or "mu [1/cm]", or NULL. */
const struct syrisc_title *syrisc_title_find(const struct syrisc_title *titles, const char *text,
                                             char unit[SYRISC_UNIT_BYTES]);

/* Each gives the size of a unit as titles spell it, or NAN for one of another kind. */
double syrisc_length_unit(const char *unit);
double syrisc_time_unit(const char *unit);
double syrisc_energy_unit(const char *unit); /* in keV */
double syrisc_per_length_unit(const char *unit);
double syrisc_area_per_mass_unit(const char *unit);
/* Pixels or voxels, whose size the scene must give. */
bool syrisc_is_pixel_unit(const char *unit);
