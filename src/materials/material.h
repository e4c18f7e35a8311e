/* Optical constants. A material does not change once made, so any thread may ask it. */
#pragma once
#include "base/physics.h"
#include "io/inputs.h"
#include "keys/key.h"

struct syrisc_material;

const char *syrisc_material_name(const struct syrisc_material *self);
/* One line on where its numbers come from: composition, density, and what beta includes. */
const char *syrisc_material_origin(const struct syrisc_material *self);
/* NAN where it is unknown. */
double syrisc_material_density(const struct syrisc_material *self);
/* Whether a table or a constant gives part of its beta, which then cannot be split into processes. */
bool syrisc_material_is_listed(const struct syrisc_material *self);
bool syrisc_material_is_vacuum(const struct syrisc_material *self);
/* Refuses an energy outside the material's range, naming both. */
bool syrisc_material_index(const struct syrisc_material *self, double energy, struct syrisc_index *index,
                           struct syrisc_error *err);
/* The share of the attenuation that is photo-absorption; 1 where the material cannot tell. */
bool syrisc_material_photo_share(const struct syrisc_material *self, double energy, double *share,
                                 struct syrisc_error *err);
void syrisc_material_range(const struct syrisc_material *self, double *lowest, double *highest);
/* The energies of its absorption edges, ascending. The material owns them. */
size_t syrisc_material_edges(const struct syrisc_material *self, const double **edges);

/* Its constants at the energies, or at a choice of its own for none. As text, this is a material file. */
char *syrisc_material_report(const struct syrisc_material *self, const struct syrisc_list *energies,
                             enum syrisc_format format, struct syrisc_error *err);

/* The stock materials, each with a line about it. */
char *syrisc_stock_report(enum syrisc_format format, struct syrisc_error *err);

/* The materials of one scene. It owns them. */
struct syrisc_catalogue;

/* Reads and checks the document's [material] sections. The document and the inputs must outlive it; either
 * may be NULL. */
struct syrisc_catalogue *syrisc_catalogue_create(const struct syrisc_document *document,
                                                 struct syrisc_inputs *inputs, struct syrisc_error *err);
/* A section's name, a stock, element or NIST name, or a path from the scene's folder. The same name gives the
 * same pointer. */
const struct syrisc_material *syrisc_catalogue_find(struct syrisc_catalogue *self, const char *name,
                                                    struct syrisc_error *err);
/* The same, or a formula, at another density (NAN: its own) or with another kind of beta (-1: its own). The
 * result lasts until the next such call. */
const struct syrisc_material *syrisc_catalogue_vary(struct syrisc_catalogue *self, const char *name,
                                                    double density, int attenuation,
                                                    struct syrisc_error *err);
/* The same material at another address, so that it gets a map of its own. */
const struct syrisc_material *syrisc_catalogue_twin(struct syrisc_catalogue *self,
                                                    const struct syrisc_material *material,
                                                    struct syrisc_error *err);
/* A new material with the same constants at every energy. */
const struct syrisc_material *syrisc_catalogue_constant(struct syrisc_catalogue *self, const char *name,
                                                        struct syrisc_index index, struct syrisc_error *err);
extern const char *const syrisc_beta_names[];
/* Those that have been found so far, in that order; NULL past the last. */
const struct syrisc_material *syrisc_catalogue_used(const struct syrisc_catalogue *self, size_t index);
void syrisc_catalogue_destroy(struct syrisc_catalogue *self);

/* The blocks of the key reference, one for each index until it returns false. */
bool syrisc_material_topic(size_t index, struct syrisc_topic *topic);

/* What reading a section may draw on and add to. */
struct syrisc_loader {
    struct syrisc_catalogue *materials;
    struct syrisc_inputs *inputs;
    struct syrisc_texts *warnings;
};
