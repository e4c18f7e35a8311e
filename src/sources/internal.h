/* What the files of this folder share. */
#pragma once
#include "sources/type.h"

#define SYRISC_MONOCHROMATOR_REACH 6.0 /* sigmas */

enum syrisc_map_scale { SYRISC_MAP_BY_MEAN, SYRISC_MAP_BY_PEAK, SYRISC_MAP_AS_IS };

/* The keys that every type has. */
struct syrisc_source_settings {
    int type, preset;
    struct syrisc_list energy;
    double energy_range[2], energy_resolution, flux, distance, size[2];
    double monochromator, bandwidth, monochromator_transmission;
    double beam_size[2];
    char *flux_map;
    double flux_map_pixel_size[2];
    int flux_map_scale;
    long points[2];
    double grating_period, grating_duty, grating_position;
    char *trajectory;
};

/* One axis of the beam's profile, tabulated once for each band or once for all. */
struct syrisc_profiles {
    struct syrisc_profile *items;
    size_t count;
};

struct syrisc_source_details {
    struct syrisc_source_settings settings;
    void *kind; /* what the type's keys fill */
    struct syrisc_emission emission;
    struct syrisc_profiles profiles[2];
    struct syrisc_picture *pages, *patterns; /* of the flux map, and of the type */
    size_t page_count, pattern_count;
};

/* The photons within two limits. */
struct syrisc_band {
    double energy, width, photons, limits[2];
    double mean, spread; /* of its photons' energies */
    size_t index;        /* into the scene's list of energies, where it has one */
};

/* NAN, and 1, without a monochromator. */
double syrisc_monochromator_sigma(const struct syrisc_source_settings *settings);
double syrisc_monochromator_passing(const struct syrisc_source_settings *settings, double energy);
/* The energies beyond which the scene has no use for photons. */
void syrisc_source_wanted(const struct syrisc_source_settings *settings, double wanted[2]);

/* The bands that hold photons, ascending. Free the result. */
struct syrisc_band *syrisc_source_bands(const struct syrisc_source *self, const struct syrisc_loader *loader,
                                        const double *breaks, size_t break_count, bool fine, size_t *count,
                                        struct syrisc_error *err);

bool syrisc_source_tabulate_profiles(struct syrisc_source *self, const struct syrisc_band *bands,
                                     struct syrisc_error *err);
bool syrisc_source_read_maps(struct syrisc_source *self, struct syrisc_inputs *inputs,
                             struct syrisc_error *err);
/* Hands out the pages of those bands that hold photons. */
void syrisc_source_select_maps(struct syrisc_source *self, const struct syrisc_band *bands);

/* Also corrects the bands' photons. */
bool syrisc_source_paint_patterns(struct syrisc_source *self, struct syrisc_band *bands, size_t count,
                                  struct syrisc_error *err);
/* Multiplies the selected maps by them. */
bool syrisc_source_apply_patterns(struct syrisc_source *self, struct syrisc_error *err);

extern const char *const syrisc_source_preset_names[];
/* The section's entries and those of the preset that it lacks. Free only `entries`. */
bool syrisc_source_apply_preset(const struct syrisc_section *section, int preset,
                                struct syrisc_section *merged, struct syrisc_error *err);
