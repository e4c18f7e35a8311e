/* What the files of this folder share. */
#pragma once
#include "base/embedded.h"
#include "materials/elements.h"
#include "materials/material.h"
#include "materials/tabulated.h"

enum syrisc_beta { SYRISC_BETA_TOTAL, SYRISC_BETA_PHOTO, SYRISC_BETA_NONE };

/* A multiple of a table, or of an element at 1 kg/m3. */
struct syrisc_term {
    const struct syrisc_tabulated *table;
    int element;
    enum syrisc_beta beta;
    double amount;
};

/* Every material is a flat sum, so that mixtures of mixtures cost no more than their distinct parts. */
struct syrisc_material {
    char *name, *origin;
    struct syrisc_string source; /* the start of the origin */
    struct syrisc_index constant;
    struct syrisc_term *terms;
    size_t term_count, term_capacity;
    double density; /* NAN where it is unknown */
    double lowest, highest, *edges;
    size_t edge_count;
    struct syrisc_tabulated *own_table;
    struct syrisc_fine_grains *grains; /* or NULL */
};

/* A vacuum, to be added to and then finished. */
struct syrisc_material *syrisc_material_create(const char *name, struct syrisc_error *err);
bool syrisc_material_add(struct syrisc_material *self, const struct syrisc_material *part, double factor,
                         struct syrisc_error *err);
bool syrisc_material_compose(struct syrisc_material *self, const struct syrisc_composition *composition,
                             double density, struct syrisc_error *err);
/* Takes the table over, after a failure too. */
bool syrisc_material_adopt(struct syrisc_material *self, struct syrisc_tabulated *table,
                           struct syrisc_error *err);
void syrisc_material_scale(struct syrisc_material *self, double factor);
bool syrisc_material_set_density(struct syrisc_material *self, double density, struct syrisc_error *err);
/* Fills a new material with a copy of another. */
bool syrisc_material_derive(struct syrisc_material *self, const struct syrisc_material *base,
                            struct syrisc_error *err);
bool syrisc_material_from_formula(struct syrisc_material *self, const char *formula, double density,
                                  struct syrisc_error *err);
bool syrisc_material_choose_beta(struct syrisc_material *self, enum syrisc_beta beta,
                                 struct syrisc_error *err);
bool syrisc_material_finish(struct syrisc_material *self, struct syrisc_error *err);
void syrisc_material_destroy(struct syrisc_material *self);

/* Where a recipe stands. Those in files do not see the scene's sections. */
struct syrisc_scope {
    struct syrisc_catalogue *catalogue;
    const struct syrisc_section *section;
    bool is_in_scene;
};

bool syrisc_recipe_follow(struct syrisc_material *material, const struct syrisc_scope *scope,
                          struct syrisc_error *err);
/* Like syrisc_catalogue_find, but does not count as a use. */
const struct syrisc_material *syrisc_catalogue_part(const struct syrisc_scope *scope, const char *name,
                                                    struct syrisc_error *err);
/* Fills the material from a file of any format. `element` is that of a Henke table, or 0. */
bool syrisc_catalogue_load(struct syrisc_catalogue *self, struct syrisc_material *material, const char *path,
                           int element, struct syrisc_error *err);

/* The embedded file for a stock name or one of its synonyms, or NULL. */
const struct syrisc_embedded_file *syrisc_stock_file(const char *name);
/* Whether a formula is rather the abbreviation or the alloy's name of a stock material, as PP and Ti6Al4V
 * are. */
bool syrisc_stock_is_designation(const char *formula);
/* Refuses a name that only letter case tells from a built-in one, as CO from Co or CSi from CsI. */
bool syrisc_stock_check_readings(const char *name, struct syrisc_error *err);
/* Fills in an element or a NIST compound; `*found` says whether the name is one. */
bool syrisc_stock_compound(struct syrisc_material *material, const char *name, bool *found,
                           struct syrisc_error *err);
/* Always fails, offering the nearest built-in name or the one that `nearest` already holds. */
bool syrisc_stock_refuse(struct syrisc_suggestion nearest, struct syrisc_error *err);
