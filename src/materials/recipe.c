/* The [material] section. */
#include "base/memory.h"
#include "materials/grains.h"
#include "materials/internal.h"

#define DENSEST 1e5 /* kg/m3 */

struct recipe {
    char *file, *formula, *base, *grains;
    struct syrisc_texts mixture;
    struct syrisc_list weights;
    double density, density_factor, delta, beta, grain_radius, grain_share, grain_spread, grain_direction[3];
    int attenuation;
};

const char *const syrisc_beta_names[] = {"total", "photo", "none", NULL};

static const struct syrisc_key recipe_keys[] = {
    {SYRISC_KEY(struct recipe, file, SYRISC_INPUT_PATH), .absent = "no file",
     .help = "A table of energy, delta and beta, a CXRO download, a Henke .nff, a syris .mat, or a file with "
             "one [material] section."},
    {SYRISC_KEY(struct recipe, formula, SYRISC_WORDS), .absent = "no formula",
     .help = "A chemical formula such as C5H8O2 or Ca5(PO4)3OH; beside a Henke file, its element."},
    {SYRISC_KEY(struct recipe, density, SYRISC_SCALAR), .dimension = SYRISC_DENSITY, .sign = SYRISC_POSITIVE,
     .most = DENSEST, .absent = "that of the element, file or base; in a mixture, volumes add",
     .help = "Mass density; a compound's formula needs it."},
    {SYRISC_KEY(struct recipe, delta, SYRISC_SCALAR), .least = -1, .most = 1,
     .absent = "from the formula or file",
     .help = "A decrement of the refractive index that holds at every energy. It needs beta."},
    {SYRISC_KEY(struct recipe, beta, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1,
     .absent = "from the formula or file",
     .help = "An absorption index that holds at every energy. It needs delta."},
    {SYRISC_KEY(struct recipe, base, SYRISC_WORDS),
     .absent = "the stock material of this name, if nothing else is given",
     .help = "Another material, of which this one is a variant in density or attenuation."},
    {SYRISC_KEY(struct recipe, mixture, SYRISC_WORDS_LIST), .absent = "no mixture",
     .help = "Materials to mix by weight; put a name that holds a comma in quotes."},
    {SYRISC_KEY(struct recipe, weights, SYRISC_LIST), .sign = SYRISC_NOT_NEGATIVE, .most = 1e12,
     .absent = "needed only for a mixture", .help = "Relative masses, one for each part of the mixture."},
    {SYRISC_KEY(struct recipe, density_factor, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1e6,
     .fallback = "1",
     .help = "Scales delta and beta, as for a foam or a powder; works where the density is unknown."},
    {SYRISC_KEY(struct recipe, attenuation, SYRISC_CHOICE), .choices = syrisc_beta_names,
     .absent = "total, or as a table lists it",
     .help = "What beta stands for: total attenuation, photo-absorption alone, or none for a pure phase "
             "material."},
    {SYRISC_KEY(struct recipe, grains, SYRISC_WORDS), .absent = "no grains",
     .help = "The material of spheres or fibres within this one that are too fine to sample. They give a "
             "dark field."},
    {SYRISC_KEY(struct recipe, grain_radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,
     .sign = SYRISC_POSITIVE, .absent = "needed only for grains",
     .help = "The radius of the grains, or with a spread its median by volume."},
    {SYRISC_KEY(struct recipe, grain_share, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 0.74,
     .absent = "needed only for grains", .help = "The share of the volume that the grains fill."},
    {SYRISC_KEY(struct recipe, grain_spread, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1,
     .fallback = "0", .help = "The standard deviation of the logarithm of the grains' radius."},
    {SYRISC_KEY(struct recipe, grain_direction, SYRISC_TRIPLE), .absent = "they are spheres",
     .help = "Makes the grains parallel fibres along this vector, which turns with each body."},
    {0},
};

bool syrisc_material_topic(size_t index, struct syrisc_topic *topic)
{
    *topic = (struct syrisc_topic){
        "material", NULL,
        "Optical constants under a name. Stock materials, elements and NIST compounds need no section.",
        recipe_keys};
    return index == 0;
}

static bool check_keys(const struct recipe *recipe, const struct syrisc_section *section,
                       struct syrisc_error *err)
{
    const char *const ways[] = {recipe->file ? "file" : NULL,
                                recipe->formula && !recipe->file ? "formula" : NULL,
                                isnan(recipe->delta) ? NULL : "delta", recipe->base ? "base" : NULL,
                                recipe->mixture.count ? "mixture" : NULL};
    const char *first = NULL;
    for (size_t i = 0; i < SYRISC_COUNT_OF(ways); i++) {
        if (first && ways[i])
            return syrisc_section_refuse(section, ways[i], err,
                                         "%s already defines the material; keep one of the two", first);
        first = first ? first : ways[i];
    }
    if (isnan(recipe->delta) != isnan(recipe->beta))
        return syrisc_section_refuse(section, isnan(recipe->beta) ? "delta" : "beta", err,
                                     "delta and beta go together; give both");
    if (recipe->grains ? isnan(recipe->grain_radius + recipe->grain_share)
                       : recipe->grain_radius > 0 || recipe->grain_share > 0 || recipe->grain_spread > 0 ||
                             !isnan(recipe->grain_direction[0]))
        return syrisc_section_refuse(section, NULL, err,
                                     "grains, grain_radius and grain_share go together; give all three");
    if (recipe->weights.count != recipe->mixture.count)
        return syrisc_section_refuse(section, recipe->weights.count ? "weights" : "mixture", err,
                                     "there are %zu weights for a mixture of %zu materials; give one each",
                                     recipe->weights.count, recipe->mixture.count);
    return true;
}

static bool mix(struct syrisc_material *material, const struct recipe *recipe,
                const struct syrisc_scope *scope, struct syrisc_error *err)
{
    double mass = 0, volume = 0;
    for (size_t i = 0; i < recipe->weights.count; i++)
        mass += recipe->weights.values[i];
    if (!(mass > 0))
        return syrisc_refuse(err, "every weight is 0");
    for (size_t i = 0; i < recipe->mixture.count; i++) {
        const char *name = recipe->mixture.items[i];
        const struct syrisc_material *part = syrisc_catalogue_part(scope, name, err);
        if (!part)
            return false;
        if (part->grains)
            return syrisc_refuse(err, "%s has grains, which a mixture would lose; give the mixture its own",
                                 name);
        if (!(part->density > 0))
            return syrisc_refuse(err,
                                 "%s has no known density, which mixing by weight needs; state it in the "
                                 "table's header, as in \"# density 1.19 g/cm3\"",
                                 name);
        double share = recipe->weights.values[i] / mass;
        volume += share / part->density;
        syrisc_string_printf(&material->source, "%s%.4g %% %s", i ? " + " : "", 100 * share, name);
        if (!syrisc_material_add(material, part, share / part->density, err))
            return false;
    }
    syrisc_material_scale(material, 1 / volume);
    return true;
}

static bool load(struct syrisc_material *material, const struct recipe *recipe,
                 const struct syrisc_scope *scope, struct syrisc_error *err)
{
    int element = recipe->formula ? syrisc_element_find(recipe->formula) : 0;
    if (recipe->formula && !element)
        return syrisc_refuse(
            err, "beside a file, formula names the element of a Henke table; keep one of the two keys");
    return syrisc_catalogue_load(scope->catalogue, material, recipe->file, element, err);
}

static bool derive(struct syrisc_material *material, const char *name, const struct syrisc_scope *scope,
                   struct syrisc_error *err)
{
    const struct syrisc_material *base = name ? syrisc_catalogue_part(scope, name, err) : NULL;
    if (base && base->grains)
        return syrisc_refuse(err, "%s has grains, which a variant would lose; give this material its own",
                             name);
    return base && syrisc_material_derive(material, base, err);
}

static bool fill(struct syrisc_material *material, const struct recipe *recipe,
                 const struct syrisc_scope *scope, struct syrisc_error *err)
{
    const struct syrisc_section *section = scope->section;
    if (recipe->file)
        return load(material, recipe, scope, err) || syrisc_section_locate(section, "file", err);
    if (recipe->formula && syrisc_stock_is_designation(recipe->formula))
        return derive(material, recipe->formula, &(struct syrisc_scope){scope->catalogue, section, false},
                      err) ||
               syrisc_section_locate(section, "formula", err);
    if (recipe->formula)
        return syrisc_material_from_formula(material, recipe->formula, recipe->density, err) ||
               syrisc_section_locate(section, "formula", err);
    if (recipe->mixture.count)
        return mix(material, recipe, scope, err) || syrisc_section_locate(section, "mixture", err);
    if (recipe->base)
        return derive(material, recipe->base, scope, err) || syrisc_section_locate(section, "base", err);
    if (isnan(recipe->delta))
        return derive(material, section->name, scope, err) ||
               syrisc_section_refuse(section, NULL, err,
                                     "give file, formula and density, delta and beta, base, or mixture");
    material->constant = (struct syrisc_index){recipe->delta, recipe->beta};
    material->density = NAN;
    syrisc_string_printf(&material->source, "delta %g and beta %g at every energy", recipe->delta,
                         recipe->beta);
    return true;
}

static bool adjust(struct syrisc_material *material, const struct recipe *recipe,
                   const struct syrisc_section *section, struct syrisc_error *err)
{
    if (!isnan(recipe->density) && !syrisc_material_set_density(material, recipe->density, err))
        return syrisc_section_locate(section, "density", err);
    syrisc_material_scale(material, recipe->density_factor);
    if (recipe->density_factor != 1 && isnan(material->density))
        syrisc_string_printf(&material->source, ", times %g", recipe->density_factor);
    return recipe->attenuation < 0 || syrisc_material_choose_beta(material, recipe->attenuation, err) ||
           syrisc_section_locate(section, "attenuation", err);
}

static bool add_grains(struct syrisc_material *material, const struct recipe *recipe,
                       const struct syrisc_scope *scope, struct syrisc_error *err)
{
    if (!recipe->grains)
        return true;
    const struct syrisc_material *part = syrisc_catalogue_part(scope, recipe->grains, err);
    struct syrisc_fine_grains *grains = NULL;
    if (!part || !(grains = material->grains = syrisc_calloc(1, sizeof *grains, err)))
        return false;
    if (recipe->base && part == syrisc_catalogue_part(scope, recipe->base, err))
        return syrisc_refuse(err, "grains of %s within itself would not scatter; name another material",
                             recipe->grains);
    *grains = (struct syrisc_fine_grains){
        .radius = recipe->grain_radius, .spread = recipe->grain_spread, .share = recipe->grain_share};
    const double *along = recipe->grain_direction, length = hypot(hypot(along[0], along[1]), along[2]);
    if (length == 0)
        return syrisc_refuse(err, "a grain_direction of 0, 0, 0 points nowhere; leave it out for spheres");
    for (int axis = 0; axis < 3 && !isnan(length); axis++)
        grains->direction[axis] = along[axis] / length;
    syrisc_grains_correlate(grains);
    if (!(grains->around = syrisc_material_create(material->name, err)) ||
        !syrisc_material_add(grains->around, material, 1, err) ||
        !syrisc_material_finish(grains->around, err))
        return false;
    grains->material = part;
    syrisc_material_scale(material, 1 - grains->share);
    syrisc_string_printf(&material->source, "%s, with %.4g %% of %s in %s of radius %s",
                         material->source.length ? "" : "vacuum", 100 * grains->share, recipe->grains,
                         isnan(length) ? "grains" : "fibres", syrisc_show_length(grains->radius).text);
    return syrisc_material_add(material, part, grains->share, err);
}

bool syrisc_recipe_follow(struct syrisc_material *material, const struct syrisc_scope *scope,
                          struct syrisc_error *err)
{
    struct recipe recipe = {0};
    bool ok =
        syrisc_keys_read(scope->section, (const struct syrisc_binding[]){{recipe_keys, &recipe}, {0}}, err) &&
        check_keys(&recipe, scope->section, err) && fill(material, &recipe, scope, err) &&
        adjust(material, &recipe, scope->section, err) &&
        (add_grains(material, &recipe, scope, err) || syrisc_section_locate(scope->section, "grains", err));
    syrisc_keys_release(recipe_keys, &recipe);
    return ok;
}
