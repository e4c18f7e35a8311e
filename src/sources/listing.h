/* Spectrum files. A format is one file in formats/ and one row in listing.c. */
#pragma once
#include "io/table.h"
#include "materials/energies.h"

#include <math.h>

/* What a listed value counts. */
enum syrisc_measure { SYRISC_PER_ROW, SYRISC_PER_KEV, SYRISC_PER_BANDWIDTH, SYRISC_UNSTATED };

/* What turns the photons into a flux. */
enum syrisc_basis {
    SYRISC_RELATIVE,
    SYRISC_PER_SECOND,
    SYRISC_PER_AREA,
    SYRISC_PER_SOLID_ANGLE,
    SYRISC_PER_CHARGE
};

struct syrisc_listing {
    /* Filled by the format. */
    struct syrisc_table table;
    struct syrisc_energy_column energy;
    size_t column;
    enum syrisc_measure measure;
    enum syrisc_basis basis;
    double
        scale; /* to SI units, per keV or per 0.1 % bandwidth; per charge means per coulomb and steradian */
    bool is_power;     /* in watts, not photons */
    bool lists_limits; /* each energy begins its band, and the last row only ends one */

    /* The result: ascending rows, each with a band from one limit to the next. */
    size_t count;
    double *energies, *limits, *photons;
    bool is_continuous; /* or else the rows are lines */
};

struct syrisc_spectrum_format {
    bool (*recognise)(const char *text, const char *name); /* NULL for the last, which takes any */
    /* May overwrite the text, but keeps its line ends. */
    bool (*read)(struct syrisc_listing *listing, char *text, const char *name, struct syrisc_error *err);
};

extern const struct syrisc_spectrum_format syrisc_spekpy_format, syrisc_spekcalc_format, syrisc_xop_format,
    syrisc_spectra_format, syrisc_mcgpu_format, syrisc_xcist_format, syrisc_tasmip_format,
    syrisc_xpecgen_format, syrisc_plain_format;

/* `measure` overrides the file's unless it is SYRISC_UNSTATED. `unit` is that of the energies in keV, or NAN;
 * a file that states another is refused. Clear the listing after a failure too. */
bool syrisc_listing_parse(struct syrisc_listing *self, char *text, const char *name,
                          enum syrisc_measure measure, double unit, struct syrisc_error *err);
void syrisc_listing_clear(struct syrisc_listing *self);

/* For formats: blanks the text before `end`, so that numbers in a header are not taken for rows. */
void syrisc_text_blank(char *text, const char *end);
/* Takes measure, basis and scale from a unit such as "ph/s/mm2/0.1%bw". */
void syrisc_listing_read_unit(struct syrisc_listing *self, const char *unit);
/* Parses the table, and picks the columns and units by their titles. `energy_unit` is the format's own,
 * or NAN. */
bool syrisc_listing_read_titled(struct syrisc_listing *self, const char *text, const char *name,
                                double energy_unit, struct syrisc_error *err);

/* Turns the corners of a histogram, two rows to a band as SpekPy gives them for plots, into a row a band. */
void syrisc_listing_merge_steps(struct syrisc_listing *self);
bool syrisc_listing_is_even(const struct syrisc_listing *self);
/* Takes all other scans, counted from 1, out of the text of a SPEC file. */
bool syrisc_xop_keep_scan(char *text, long number, const char *name, struct syrisc_error *err);
/* Whether the values of uneven rows are beyond doubt samples of a density. */
bool syrisc_listing_is_density(const struct syrisc_listing *self);
