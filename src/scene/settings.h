/* The [simulation] and [output] sections. */
#pragma once
#include "keys/key.h"

enum syrisc_fft { SYRISC_FFT_AUTO, SYRISC_FFT_FUSED, SYRISC_FFT_CLFFT };

#define SYRISC_MOST_TOLERANCE 0.5

struct syrisc_simulation {
    const struct syrisc_section *section;    /* may be NULL */
    double tolerance;                        /* 0 for a literal run */
    long oversample[2], tile[2], overlap[2]; /* -1 for auto */
    int boundary;                            /* 1 for periodic */
    int propagator;                          /* enum syrisc_free_space */
    int precision;                           /* enum syrisc_precision */
    int fft;                                 /* enum syrisc_fft */
    long slices, seed;
    int mollifier, kernel; /* as in struct syrisc_smoothing */
    double coherence_region;
    double field_size[2];
    long field_pixels[2];
    bool is_brute_force;     /* for a verification: twice the slices */
    bool takes_all_energies; /* likewise */
};

/* What a run can write out, in the order in which it does. */
enum syrisc_quantity {
    SYRISC_INTENSITY,
    SYRISC_MEAN,
    SYRISC_FIELD,
    SYRISC_PHASE,
    SYRISC_EXIT_WAVE,
    SYRISC_THICKNESS,
    SYRISC_DELTA,
    SYRISC_BETA,
    SYRISC_UNWRAPPED_PHASE,
    SYRISC_ATTENUATION,
    SYRISC_MU,
    SYRISC_LABELS,
    SYRISC_DOSE,
    SYRISC_DOSE_VOLUME,
    SYRISC_QUANTITIES
};

struct syrisc_outputs {
    const struct syrisc_section *section; /* may be NULL */
    struct syrisc_texts files[SYRISC_QUANTITIES];
    char *overview;
    int scale_bar;
    int grid; /* 1 where the exit wave and the thickness lie on a zoom's field */
};

extern const struct syrisc_key syrisc_simulation_keys[];
/* Its first rows are those of the quantities, in their order. */
extern const struct syrisc_key syrisc_output_keys[];

bool syrisc_simulation_read(struct syrisc_simulation *self, const struct syrisc_section *section,
                            struct syrisc_error *err);

/* As -o does: the files take the place of all that the scene's own text names, but not of what was set
 * afterwards. Without files, nothing changes. */
bool syrisc_outputs_replace(struct syrisc_outputs *self, const struct syrisc_texts *files,
                            struct syrisc_error *err);
