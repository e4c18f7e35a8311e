/* The names that need no section: the files of materials/, the elements, and NIST's compounds. */
#include "base/json.h"
#include "base/memory.h"
#include "materials/internal.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <xraylib.h>

#define STOCK_FOLDER "materials/"

static const char *const synonyms[][2] = {
    {"acrylic", "pmma"},
    {"plexiglass", "pmma"},
    {"perspex", "pmma"},
    {"lucite", "pmma"},
    {"h2o", "water"},
    {"polyimide", "kapton"},
    {"pet", "mylar"},
    {"teflon", "ptfe"},
    {"fused_silica", "glass"},
    {"silica", "glass"},
    {"gos", "gadox"},
    {"cadmium_telluride", "cdte"},
    {"pyrex", "borosilicate"},
    {"stainless_steel", "steel"},
    {"silicon_nitride", "si3n4"},
    {"silicon_carbide", "sic"},
    {"al2o3", "sapphire"},
    {"alumina", "sapphire"},
    {"fat", "adipose"},
    {"tissue", "soft_tissue"},
    {"pp", "polypropylene"},
    {"pe", "polyethylene"},
    {"ps", "polystyrene"},
    {"pc", "polycarbonate"},
    {"pi", "kapton"},
    {"pa6", "nylon"},
    {"pa66", "nylon"},
    {"polyamide", "nylon"},
    {"silicone", "pdms"},
    {"d2o", "heavy_water"},
    {"ss", "steel"},
    {"ss304", "steel"},
    {"steel_304", "steel"},
    {"ss316", "steel_316l"},
    {"ss316l", "steel_316l"},
    {"316l", "steel_316l"},
    {"steel_316", "steel_316l"},
    {"mild_steel", "carbon_steel"},
    {"ti64", "ti6al4v"},
    {"tial6v4", "ti6al4v"},
    {"duralumin", "al2024"},
    {"in718", "inconel_718"},
    {"in625", "inconel_625"},
    {"cuzn37", "brass"},
    {"cusn8", "bronze"},
    {"niti", "nitinol"},
};

/* Letter case, spaces and punctuation do not count. */
static bool is_same_name(const char *name, const char *other, const char *other_end)
{
    for (;; name++, other++) {
        name += strspn(name, " ,_-()");
        other += strspn(other, " ,_-()");
        if (!*name || other >= other_end)
            return !*name && other >= other_end;
        if (tolower((unsigned char)*name) != tolower((unsigned char)*other))
            return false;
    }
}

static bool is_name(const char *name, const char *other)
{
    return is_same_name(name, other, other + strlen(other));
}

/* Where the name begins in an embedded file's path, or NULL for a file that is no material. */
static const char *stock_name(const struct syrisc_embedded_file *file)
{
    return strncmp(file->path, STOCK_FOLDER, strlen(STOCK_FOLDER)) == 0 ? file->path + strlen(STOCK_FOLDER)
                                                                        : NULL;
}

const struct syrisc_embedded_file *syrisc_stock_file(const char *name)
{
    if (*name == '(') /* a formula, whatever it spells */
        return NULL;
    int element = syrisc_element_find(name);
    if (element)
        name = syrisc_element_symbol(element);
    for (size_t i = 0; i < SYRISC_COUNT_OF(synonyms); i++)
        if (is_name(name, synonyms[i][0]))
            name = synonyms[i][1];
    for (const struct syrisc_embedded_file *file = syrisc_embedded_files; file->path; file++)
        if (stock_name(file) && is_same_name(name, stock_name(file), strrchr(file->path, '.')))
            return file;
    return NULL;
}

static bool has_lower_case(const char *name)
{
    return strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
}

/* The formula of a stock file, or an empty text where it has none. */
static struct syrisc_label stock_formula(const struct syrisc_embedded_file *file)
{
    struct syrisc_label formula = {0};
    const char *key = "\nformula = ", *line = strstr(file->text, key);
    if (line)
        snprintf(formula.text, sizeof formula.text, "%.*s", (int)strcspn(line + strlen(key), "\n"),
                 line + strlen(key));
    return formula;
}

static bool have_same_elements(const struct syrisc_composition *first,
                               const struct syrisc_composition *second)
{
    for (int element = 1; element <= SYRISC_ELEMENTS; element++)
        if ((first->shares[element] > 0) != (second->shares[element] > 0))
            return false;
    return true;
}

bool syrisc_stock_is_designation(const char *formula)
{
    const struct syrisc_embedded_file *file = syrisc_stock_file(formula);
    struct syrisc_composition composition;
    struct syrisc_error ignored;
    if (!file || syrisc_element_find(formula) || strcmp(stock_formula(file).text, formula) == 0)
        return false;
    return !has_lower_case(formula) ||
           (!*stock_formula(file).text && !syrisc_formula_parse(formula, &composition, &ignored));
}

bool syrisc_stock_check_readings(const char *name, struct syrisc_error *err)
{
    if (strcmp(name, "PA") == 0)
        return syrisc_refuse(err, "PA may be polyamide or protactinium; write nylon or Pa");
    struct syrisc_composition spelled, stock = {0};
    struct syrisc_error ignored;
    int element = syrisc_element_find(name);
    const struct syrisc_embedded_file *file = syrisc_stock_file(name);
    struct syrisc_label other = {0};
    if (element)
        snprintf(other.text, sizeof other.text, "%s", syrisc_element_symbol(element));
    else if (file && has_lower_case(name)) /* in capitals, it is an abbreviation */
        other = stock_formula(file);
    if (!syrisc_formula_parse(name, &spelled, &ignored) ||
        !syrisc_formula_parse(other.text, &stock, &ignored) || have_same_elements(&spelled, &stock))
        return true;
    return syrisc_refuse(
        err,
        "%s is the formula of a compound, and needs a density: give it a [material NAME] section with "
        "formula and density; for %s, write %s",
        name, element ? syrisc_element_name(element) : "the stock material of these letters", other.text);
}

static bool compose_nist(struct syrisc_material *material, const struct compoundDataNIST *compound,
                         struct syrisc_error *err)
{
    struct syrisc_composition composition = {0};
    for (int i = 0; i < compound->nElements; i++)
        composition.shares[compound->Elements[i]] = compound->massFractions[i];
    syrisc_string_printf(&material->source, "NIST's %s", compound->name);
    return syrisc_material_compose(material, &composition, 1000 * compound->density, err);
}

bool syrisc_stock_compound(struct syrisc_material *material, const char *name, bool *found,
                           struct syrisc_error *err)
{
    int element = syrisc_element_find(name);
    *found = element || strcasecmp(name, "vacuum") == 0;
    if (*found)
        return !element || syrisc_material_from_formula(material, syrisc_element_symbol(element), NAN, err);
    bool ok = true;
    struct compoundDataNIST *compound;
    for (int i = 0; !*found && (compound = GetCompoundDataNISTByIndex(i, NULL)); i++) {
        *found = is_name(name, compound->name);
        ok = !*found || compose_nist(material, compound, err);
        FreeCompoundDataNIST(compound);
    }
    return ok;
}

/* Candidates here are short-lived, so the best is copied. */
struct nearest {
    struct syrisc_suggestion suggestion;
    char text[SYRISC_MAX_NAME_BYTES + 1];
};

static void offer(struct nearest *self, const char *name, size_t length)
{
    char candidate[sizeof self->text];
    snprintf(candidate, sizeof candidate, "%.*s", (int)length, name);
    syrisc_suggestion_offer(&self->suggestion, candidate);
    const char *word = self->suggestion.word;
    if (!self->suggestion.best && strlen(word) > 3 && strcasestr(candidate, word)) {
        self->suggestion.best = candidate;
        self->suggestion.distance = SIZE_MAX;
    }
    if (self->suggestion.best == candidate)
        self->suggestion.best = memcpy(self->text, candidate, sizeof candidate);
}

static void offer_all(struct nearest *self)
{
    offer(self, "vacuum", strlen("vacuum"));
    for (const struct syrisc_embedded_file *file = syrisc_embedded_files; file->path; file++)
        if (stock_name(file))
            offer(self, stock_name(file), strcspn(stock_name(file), "."));
    for (size_t i = 0; i < SYRISC_COUNT_OF(synonyms); i++)
        offer(self, synonyms[i][0], strlen(synonyms[i][0]));
    for (int element = 1; element <= SYRISC_ELEMENTS; element++)
        offer(self, syrisc_element_name(element), strlen(syrisc_element_name(element)));
    struct compoundDataNIST *compound;
    for (int i = 0; (compound = GetCompoundDataNISTByIndex(i, NULL)); i++) {
        offer(self, compound->name, strlen(compound->name));
        FreeCompoundDataNIST(compound);
    }
}

bool syrisc_stock_refuse(struct syrisc_suggestion suggestion, struct syrisc_error *err)
{
    const char *name = suggestion.word;
    struct syrisc_composition composition;
    if (!suggestion.best && syrisc_formula_parse(name, &composition, err))
        return syrisc_refuse(err,
                             "%s is a formula, and needs a density: give it a [material NAME] section with "
                             "formula and density",
                             name);
    if (!suggestion.best && !syrisc_formula_check_alloy(name, err))
        return false;
    struct nearest nearest = {.suggestion = suggestion};
    offer_all(&nearest);
    if (nearest.suggestion.best)
        return syrisc_refuse(err, "unknown material \"%.80s\"; did you mean \"%s\"?", name,
                             nearest.suggestion.best);
    return syrisc_refuse(err,
                         "unknown material \"%.80s\": no [material] section, stock material, element, NIST "
                         "compound or file has this name; "
                         "`syrisc material` lists the stock",
                         name);
}

char *syrisc_stock_report(enum syrisc_format format, struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    json_t *list = format == SYRISC_AS_JSON ? json_array() : NULL;
    if (format == SYRISC_AS_CSV)
        syrisc_string_printf(&text, "name,description\n");
    for (const struct syrisc_embedded_file *file = syrisc_embedded_files; file->path; file++) {
        const char *name = stock_name(file), *comment = file->text + strspn(file->text, "; ");
        if (!name)
            continue;
        int length = (int)strcspn(name, "."), comment_length = (int)strcspn(comment, "\n");
        if (format == SYRISC_AS_JSON)
            syrisc_json_add(
                &list, json_pack("{ss# ss#}", "name", name, length, "description", comment, comment_length));
        else
            syrisc_string_printf(&text, format == SYRISC_AS_CSV ? "%.*s,\"%.*s\"\n" : "%-16.*s%.*s\n", length,
                                 name, comment_length, comment);
    }
    if (format == SYRISC_AS_JSON)
        return syrisc_json_finish(list, err);
    if (format != SYRISC_AS_CSV)
        syrisc_string_printf(&text, "\nElements (Mo, molybdenum), NIST compounds (\"Bone, Compact "
                                    "(ICRU)\") and vacuum work too.\n");
    return syrisc_string_finish(&text, err);
}
