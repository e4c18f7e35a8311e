#include "base/memory.h"
#include "materials/energies.h"
#include "materials/grains.h"
#include "materials/internal.h"

#define END_TOLERANCE 1e-6

struct syrisc_material *syrisc_material_create(const char *name, struct syrisc_error *err)
{
    struct syrisc_material *self = syrisc_calloc(1, sizeof *self, err);
    if (self && (self->name = syrisc_strdup(name, err)))
        return self;
    syrisc_material_destroy(self);
    return NULL;
}

void syrisc_material_destroy(struct syrisc_material *self)
{
    if (!self)
        return;
    syrisc_tabulated_destroy(self->own_table);
    free(self->name);
    free(self->origin);
    free(self->source.data);
    if (self->grains)
        syrisc_material_destroy(self->grains->around);
    free(self->grains);
    free(self->terms);
    free(self->edges);
    free(self);
}

static bool add_term(struct syrisc_material *self, struct syrisc_term term, struct syrisc_error *err)
{
    if (term.amount == 0)
        return true;
    for (size_t i = 0; i < self->term_count; i++) {
        struct syrisc_term *other = &self->terms[i];
        if (other->table == term.table && other->element == term.element && other->beta == term.beta) {
            other->amount += term.amount;
            return true;
        }
    }
    if (self->term_count == SYRISC_MAX_MATERIALS_PER_PLANE)
        return syrisc_refuse(err, "the mixture has more than %d elements and tables",
                             SYRISC_MAX_MATERIALS_PER_PLANE);
    if (!syrisc_reserve(&self->terms, &self->term_capacity, self->term_count + 1, sizeof term, err))
        return false;
    self->terms[self->term_count++] = term;
    return true;
}

bool syrisc_material_add(struct syrisc_material *self, const struct syrisc_material *part, double factor,
                         struct syrisc_error *err)
{
    self->density += factor * part->density;
    self->constant.delta += factor * part->constant.delta;
    self->constant.beta += factor * part->constant.beta;
    for (size_t i = 0; i < part->term_count; i++) {
        struct syrisc_term term = part->terms[i];
        term.amount *= factor;
        if (!add_term(self, term, err))
            return false;
    }
    return true;
}

bool syrisc_material_compose(struct syrisc_material *self, const struct syrisc_composition *composition,
                             double density, struct syrisc_error *err)
{
    self->density = density;
    for (int element = 1; element <= SYRISC_ELEMENTS; element++)
        if (!add_term(
                self,
                (struct syrisc_term){.element = element, .amount = density * composition->shares[element]},
                err))
            return false;
    return true;
}

bool syrisc_material_adopt(struct syrisc_material *self, struct syrisc_tabulated *table,
                           struct syrisc_error *err)
{
    self->own_table = table;
    self->density = table->density;
    return add_term(self, (struct syrisc_term){.table = table, .element = table->element, .amount = 1}, err);
}

void syrisc_material_scale(struct syrisc_material *self, double factor)
{
    self->density *= factor;
    self->constant.delta *= factor;
    self->constant.beta *= factor;
    for (size_t i = 0; i < self->term_count; i++)
        self->terms[i].amount *= factor;
}

bool syrisc_material_set_density(struct syrisc_material *self, double density, struct syrisc_error *err)
{
    if (!(self->density > 0))
        return syrisc_refuse(err, "%s has no known density to scale from; use density_factor", self->name);
    syrisc_material_scale(self, density / self->density);
    return true;
}

bool syrisc_material_derive(struct syrisc_material *self, const struct syrisc_material *base,
                            struct syrisc_error *err)
{
    if (base->source.data)
        syrisc_string_append(&self->source, base->source.data, base->source.length);
    return syrisc_material_add(self, base, 1, err);
}

bool syrisc_material_from_formula(struct syrisc_material *self, const char *formula, double density,
                                  struct syrisc_error *err)
{
    struct syrisc_composition composition;
    if (!syrisc_formula_parse(formula, &composition, err))
        return false;
    for (int element = 1; element <= SYRISC_ELEMENTS && isnan(density); element++)
        if (composition.shares[element] > 1 - 1e-12)
            density = syrisc_element_density(element);
    if (isnan(density))
        return syrisc_refuse(err, "the formula %s needs a density, such as 1.19 g/cm3", formula);
    syrisc_string_printf(&self->source, "%s", formula);
    return syrisc_material_compose(self, &composition, density, err);
}

bool syrisc_material_choose_beta(struct syrisc_material *self, enum syrisc_beta beta,
                                 struct syrisc_error *err)
{
    bool is_listed = self->constant.beta > 0;
    for (size_t i = 0; i < self->term_count; i++) {
        struct syrisc_term *term = &self->terms[i];
        is_listed |= term->table && !(term->element && beta == SYRISC_BETA_PHOTO);
        term->beta = beta;
    }
    if (beta == SYRISC_BETA_NONE)
        self->constant.beta = 0;
    else if (is_listed)
        return syrisc_refuse(err, "a listed beta cannot be turned into %s; use a formula or a stock material",
                             beta == SYRISC_BETA_PHOTO ? "photo-absorption" : "total attenuation");
    return true;
}

static bool add_edge(struct syrisc_material *self, size_t *capacity, double edge, struct syrisc_error *err)
{
    if (edge <= self->lowest || edge >= self->highest)
        return true;
    if (!syrisc_reserve(&self->edges, capacity, self->edge_count + 1, sizeof edge, err))
        return false;
    self->edges[self->edge_count++] = edge;
    return true;
}

static bool collect_edges(struct syrisc_material *self, struct syrisc_error *err)
{
    size_t capacity = 0;
    bool ok = true;
    for (size_t i = 0; i < self->term_count; i++) {
        const struct syrisc_term *term = &self->terms[i];
        double edges[SYRISC_ELEMENT_EDGES];
        for (size_t row = 0; ok && term->table && syrisc_tabulated_next_edge(term->table, &row, edges);)
            ok = add_edge(self, &capacity, edges[0], err);
        for (size_t left = term->table ? 0 : syrisc_element_edges(term->element, edges); ok && left > 0;)
            ok = add_edge(self, &capacity, edges[--left], err);
    }
    self->edge_count = syrisc_energies_sort(self->edges, self->edge_count);
    return ok;
}

static bool write_origin(struct syrisc_material *self, struct syrisc_error *err)
{
    static const char *const meanings[] = {"total attenuation", "photo-absorption",
                                           "0 (a pure phase material)"};
    bool has[SYRISC_COUNT_OF(meanings)] = {false}, has_tables = false;
    for (size_t i = 0; i < self->term_count; i++) {
        has_tables |= self->terms[i].table != NULL;
        has[self->terms[i].beta] |= !self->terms[i].table || self->terms[i].beta == SYRISC_BETA_NONE;
    }
    struct syrisc_string text = {.failed = self->source.failed};
    syrisc_string_printf(&text, "%s", self->source.data ? self->source.data : "vacuum");
    for (size_t i = 0; !has_tables && self->term_count > 1 && i < self->term_count; i++)
        syrisc_string_printf(
            &text, "%s%s %.4g%s", i ? ", " : " (", syrisc_element_symbol(self->terms[i].element),
            100 * self->terms[i].amount / self->density, i + 1 < self->term_count ? "" : " % by mass)");
    if (self->density > 0)
        syrisc_string_printf(&text, ", density %.6g g/cm3", self->density / 1000);
    const char *joint = "; beta is ";
    for (size_t i = 0; i < SYRISC_COUNT_OF(meanings); i++)
        if (has[i]) {
            syrisc_string_printf(&text, "%s%s", joint, meanings[i]);
            joint = ", and in part ";
        }
    return (self->origin = syrisc_string_finish(&text, err));
}

bool syrisc_material_finish(struct syrisc_material *self, struct syrisc_error *err)
{
    self->lowest = SYRISC_MIN_ENERGY;
    self->highest = SYRISC_MAX_ENERGY;
    double sum = fabs(self->constant.delta) + self->constant.beta;
    for (size_t i = 0; i < self->term_count; i++) {
        const struct syrisc_tabulated *table = self->terms[i].table;
        self->lowest = fmax(self->lowest, table ? table->energies[0] : SYRISC_ELEMENT_LOWEST);
        self->highest =
            fmin(self->highest, table ? table->energies[table->count - 1] : SYRISC_ELEMENT_HIGHEST);
        sum += self->terms[i].amount;
    }
    if (!(sum < 1e9))
        return syrisc_refuse(err, "%s is far denser than any matter", self->name);
    if (self->lowest > self->highest)
        return syrisc_refuse(err, "the tables of the parts of %s have no energy in common", self->name);
    return collect_edges(self, err) && write_origin(self, err);
}

static bool sum_terms(const struct syrisc_material *self, double energy, struct syrisc_index *sum,
                      double *photo_sum, struct syrisc_error *err)
{
    if (!(energy >= self->lowest * (1 - END_TOLERANCE) && energy <= self->highest * (1 + END_TOLERANCE)))
        return syrisc_refuse(err, "%s covers %g to %g keV, not %.7g keV", self->name, self->lowest,
                             self->highest, energy);
    *sum = self->constant;
    *photo_sum = sum->beta;
    for (const struct syrisc_term *term = self->terms; term && term < self->terms + self->term_count;
         term++) {
        struct syrisc_index index;
        double photo;
        if (term->table) {
            index = syrisc_tabulated_at(term->table, energy);
            photo = index.beta;
        } else if (!syrisc_element_index(term->element, energy, &index, &photo, err)) {
            return syrisc_error_prefix(err, "%s", self->name);
        }
        sum->delta += term->amount * index.delta;
        if (term->beta != SYRISC_BETA_NONE) {
            sum->beta += term->amount * (term->beta == SYRISC_BETA_PHOTO ? photo : index.beta);
            *photo_sum += term->amount * photo;
        }
    }
    return true;
}

bool syrisc_material_index(const struct syrisc_material *self, double energy, struct syrisc_index *index,
                           struct syrisc_error *err)
{
    double photo;
    return sum_terms(self, energy, index, &photo, err);
}

bool syrisc_material_photo_share(const struct syrisc_material *self, double energy, double *share,
                                 struct syrisc_error *err)
{
    struct syrisc_index index;
    double photo;
    if (!sum_terms(self, energy, &index, &photo, err))
        return false;
    *share = index.beta > 0 ? photo / index.beta : 1;
    return true;
}

bool syrisc_material_is_listed(const struct syrisc_material *self)
{
    bool is_listed = self->constant.beta > 0;
    for (size_t i = 0; i < self->term_count; i++)
        is_listed |= self->terms[i].table != NULL;
    return is_listed;
}

const char *syrisc_material_name(const struct syrisc_material *self)
{
    return self->name;
}

const char *syrisc_material_origin(const struct syrisc_material *self)
{
    return self->origin;
}

double syrisc_material_density(const struct syrisc_material *self)
{
    return self->density;
}

bool syrisc_material_is_vacuum(const struct syrisc_material *self)
{
    return !self->term_count && self->constant.delta == 0 && self->constant.beta == 0;
}

void syrisc_material_range(const struct syrisc_material *self, double *lowest, double *highest)
{
    *lowest = self->lowest;
    *highest = self->highest;
}

size_t syrisc_material_edges(const struct syrisc_material *self, const double **edges)
{
    *edges = self->edges;
    return self->edge_count;
}
