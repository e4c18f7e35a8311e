#include "base/memory.h"
#include "io/text.h"
#include "materials/internal.h"
#include "materials/pickle.h"

#include <search.h>
#include <string.h>

/* Sections and built-in names ignore letter case. Files go by their real path, so each is read once. */
enum shelf { SECTIONS, BUILT_IN, FILES };

struct record {
    enum shelf shelf;
    char *key;
    const struct syrisc_section *section;
    struct syrisc_material *material;
    bool is_made, is_used;
};

struct syrisc_catalogue {
    const struct syrisc_document *document;
    struct syrisc_inputs *inputs;
    void *tree; /* owns the records */
    const struct syrisc_material **used;
    size_t used_count, used_capacity, depth;
    struct syrisc_material *variant;
    struct syrisc_material **twins; /* which own nothing */
    size_t twin_count, twin_capacity;
    struct syrisc_material **constants;
    size_t constant_count, constant_capacity;
    struct syrisc_error innermost;
};

static int compare_records(const void *first, const void *second)
{
    const struct record *a = first, *b = second;
    if (a->shelf != b->shelf)
        return (int)a->shelf - (int)b->shelf;
    return a->shelf == FILES ? strcmp(a->key, b->key) : strcasecmp(a->key, b->key);
}

static void destroy_record(void *pointer)
{
    struct record *record = pointer;
    syrisc_material_destroy(record->material);
    free(record->key);
    free(record);
}

static struct record *look_up(const struct syrisc_catalogue *self, enum shelf shelf, const char *key)
{
    struct record **found =
        tfind(&(struct record){.shelf = shelf, .key = (char *)key}, &self->tree, compare_records);
    return found ? *found : NULL;
}

/* Finds or adds. */
static struct record *enter(struct syrisc_catalogue *self, enum shelf shelf, const char *key,
                            struct syrisc_error *err)
{
    struct record *record = look_up(self, shelf, key);
    if (record || !(record = syrisc_calloc(1, sizeof *record, err)))
        return record;
    record->shelf = shelf;
    if ((record->key = syrisc_strdup(key, err)) && tsearch(record, &self->tree, compare_records))
        return record; /* NOLINT(clang-analyzer-unix.Malloc): the tree owns it */
    destroy_record(record);
    syrisc_fail(err, "out of host memory for materials");
    return NULL;
}

static bool follow(struct syrisc_material *material, const struct syrisc_scope *scope,
                   struct syrisc_error *err)
{
    struct syrisc_catalogue *self = scope->catalogue;
    if (self->depth == SYRISC_MAX_NESTING)
        return syrisc_refuse(err, "materials are made of each other more than %d deep", SYRISC_MAX_NESTING);
    self->depth++;
    bool ok = syrisc_recipe_follow(material, scope, err);
    self->depth--;
    /* Name the first and the last place only, since a long chain would push the cause out of the message. */
    if (!ok && self->depth && self->innermost.status != SYRISC_OK)
        *err = self->innermost;
    self->innermost = !ok && self->depth ? *err : (struct syrisc_error){0};
    return ok;
}

static bool follow_text(struct syrisc_catalogue *self, struct syrisc_material *material, const char *text,
                        const char *path, struct syrisc_error *err)
{
    const char *slash = strrchr(path, '/');
    char *folder = syrisc_format(err, "%.*s", slash ? (int)(slash - path) + 1 : 0, path);
    struct syrisc_document *document = folder ? syrisc_document_parse(text, path, folder, err) : NULL;
    bool ok = document;
    if (ok && (document->count != 1 || strcmp(document->sections[0].type, "material") != 0))
        ok = syrisc_refuse(err, "%s: a material file holds one [material] section and no other", path);
    ok = ok && follow(material, &(struct syrisc_scope){self, document->sections, false}, err);
    syrisc_document_destroy(document);
    free(folder);
    return ok;
}

static bool has_material_section(const char *text)
{
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\n");
        if (strncasecmp(line, "[material", strlen("[material")) == 0)
            return true;
    }
    return false;
}

static bool adopt(struct syrisc_material *material, struct syrisc_tabulated *table, const char *path,
                  struct syrisc_error *err)
{
    if (!table)
        return false;
    syrisc_string_printf(&material->source, "%s%s%s, %s",
                         table->element ? syrisc_element_symbol(table->element) : "",
                         table->element ? " from " : "", path, table->format);
    return syrisc_material_adopt(material, table, err);
}

static bool load_data(struct syrisc_catalogue *self, struct syrisc_material *material, const char *data,
                      size_t bytes, const char *path, int element, struct syrisc_error *err)
{
    if (strncmp(data, "ccopy_reg", strlen("ccopy_reg")) == 0)
        return syrisc_refuse(
            err, "%s: this is a text pickle from Python 2; save it again with a current syris", path);
    if (strncmp(data, "MATLAB", strlen("MATLAB")) == 0)
        return syrisc_refuse(
            err, "%s: this is a MATLAB file, not a syris material; export energy, delta and beta as text",
            path);
    if (syrisc_pickle_recognise(data, bytes))
        return adopt(material, syrisc_tabulated_unpickle(data, bytes, err), path, err) ||
               syrisc_error_prefix(err, "%s", path);
    char *text = syrisc_text_decode(data, bytes, err);
    if (!text)
        return syrisc_error_prefix(err, "%s", path);
    bool ok = has_material_section(text)
                  ? follow_text(self, material, text, path, err)
                  : adopt(material, syrisc_tabulated_parse(text, path, element, err), path, err);
    free(text);
    return ok;
}

bool syrisc_catalogue_load(struct syrisc_catalogue *self, struct syrisc_material *material, const char *path,
                           int element, struct syrisc_error *err)
{
    size_t bytes;
    char *data = syrisc_file_read(path, SYRISC_MAX_TABLE_BYTES, &bytes, err);
    bool ok = data && (!self->inputs || syrisc_inputs_note(self->inputs, path, err)) &&
              load_data(self, material, data, bytes, path, element, err);
    free(data);
    return ok;
}

/* `*found` turns false for a built-in name that does not exist. */
static bool fill(struct syrisc_catalogue *self, const struct record *record, const char *path, bool *found,
                 struct syrisc_error *err)
{
    if (record->shelf == SECTIONS)
        return follow(record->material, &(struct syrisc_scope){self, record->section, true}, err);
    if (record->shelf == FILES)
        return syrisc_catalogue_load(self, record->material, path, 0, err);
    const struct syrisc_embedded_file *file = syrisc_stock_file(record->key);
    if (file)
        return follow_text(self, record->material, file->text, file->path, err);
    return syrisc_stock_compound(record->material, record->key, found, err) && *found;
}

static bool make(struct syrisc_catalogue *self, struct record *record, const char *name, const char *path,
                 bool *found, struct syrisc_error *err)
{
    if (!record || record->is_made)
        return record;
    if (record->material)
        return syrisc_refuse(err, "%s is made of itself", name);
    if (!(record->material = syrisc_material_create(name, err)))
        return false;
    record->is_made = fill(self, record, path, found, err) &&
                      (syrisc_material_finish(record->material, err) ||
                       (record->section && syrisc_section_locate(record->section, NULL, err)));
    if (!record->is_made) {
        syrisc_material_destroy(record->material);
        record->material = NULL;
    }
    return record->is_made;
}

static bool refuse_unknown(const struct syrisc_catalogue *self, const char *name, struct syrisc_error *err)
{
    struct syrisc_suggestion suggestion = {.word = name};
    for (size_t i = 0; self->document && i < self->document->count; i++) {
        const struct syrisc_section *section = &self->document->sections[i];
        if (strcmp(section->type, "material") == 0 && section->name && strcasecmp(section->name, name) != 0)
            syrisc_suggestion_offer(&suggestion, section->name);
    }
    return syrisc_stock_refuse(suggestion, err);
}

static bool looks_like_path(const char *name)
{
    const char *point = strrchr(name, '.');
    return strchr(name, '/') || (point && (point[1] < '0' || point[1] > '9'));
}

static struct record *find_file(struct syrisc_catalogue *self, const char *folder, const char *name,
                                struct syrisc_error *err)
{
    char *path = syrisc_path_join(folder, name, err), *real = path ? realpath(path, NULL) : NULL;
    struct record *record = NULL;
    bool found;
    if (real || (path && looks_like_path(name)))
        record = enter(self, FILES, real ? real : path, err);
    else if (path)
        refuse_unknown(self, name, err);
    bool ok = make(self, record, name, path, &found, err);
    free(real);
    free(path);
    return ok ? record : NULL;
}

static struct record *find(const struct syrisc_scope *scope, const char *folder, const char *name,
                           struct syrisc_error *err)
{
    struct syrisc_catalogue *self = scope->catalogue;
    struct record *record = scope->is_in_scene ? look_up(self, SECTIONS, name) : NULL;
    bool found = true;
    if (record &&
        record->section != scope->section) /* within its own section, a name means the stock material */
        return make(self, record, record->key, NULL, &found, err) ? record : NULL;
    if (!syrisc_stock_check_readings(name, err))
        return NULL;
    record = enter(self, BUILT_IN, name, err);
    if (make(self, record, name, NULL, &found, err))
        return record;
    return found ? NULL : find_file(self, folder, name, err);
}

const struct syrisc_material *syrisc_catalogue_part(const struct syrisc_scope *scope, const char *name,
                                                    struct syrisc_error *err)
{
    const struct record *record = find(scope, scope->section->folder, name, err);
    return record ? record->material : NULL;
}

const struct syrisc_material *syrisc_catalogue_find(struct syrisc_catalogue *self, const char *name,
                                                    struct syrisc_error *err)
{
    struct record *record = find(&(struct syrisc_scope){self, NULL, true},
                                 self->document ? self->document->folder : "", name, err);
    if (!record ||
        !syrisc_reserve(&self->used, &self->used_capacity, self->used_count + 1, sizeof *self->used, err))
        return NULL;
    if (!record->is_used)
        self->used[self->used_count++] = record->material;
    record->is_used = true;
    return record->material;
}

const struct syrisc_material *syrisc_catalogue_vary(struct syrisc_catalogue *self, const char *name,
                                                    double density, int attenuation, struct syrisc_error *err)
{
    syrisc_material_destroy(self->variant);
    struct syrisc_material *variant = self->variant = syrisc_material_create(name, err);
    if (!variant)
        return NULL;
    const struct syrisc_material *base = syrisc_catalogue_find(self, name, err);
    struct syrisc_composition composition;
    struct syrisc_error ignored;
    bool is_formula = !base && syrisc_formula_parse(name, &composition, &ignored) &&
                      (!isnan(density) || syrisc_stock_check_readings(name, &ignored));
    bool ok = is_formula ? syrisc_material_from_formula(variant, name, density, err)
                         : base && syrisc_material_derive(variant, base, err) &&
                               (isnan(density) || syrisc_material_set_density(variant, density, err));
    ok = ok && (attenuation < 0 || syrisc_material_choose_beta(variant, attenuation, err)) &&
         syrisc_material_finish(variant, err);
    return ok ? variant : NULL;
}

const struct syrisc_material *syrisc_catalogue_used(const struct syrisc_catalogue *self, size_t index)
{
    return index < self->used_count ? self->used[index] : NULL;
}

static bool shelve(struct syrisc_catalogue *self, const struct syrisc_section *section,
                   struct syrisc_error *err)
{
    if (!section->name)
        return syrisc_section_refuse(section, NULL, err, "a material needs a name, as in [material resin]");
    struct record *record = enter(self, SECTIONS, section->name, err);
    if (!record)
        return false;
    if (record->section)
        return syrisc_section_refuse(section, NULL, err, "line %d already defines this material",
                                     record->section->line);
    record->section = section;
    return true;
}

static bool check(struct syrisc_catalogue *self, const struct syrisc_section *section,
                  struct syrisc_error *err)
{
    return find(&(struct syrisc_scope){self, NULL, true}, section->folder, section->name, err);
}

static bool visit_sections(struct syrisc_catalogue *self,
                           bool (*visit)(struct syrisc_catalogue *, const struct syrisc_section *,
                                         struct syrisc_error *),
                           struct syrisc_error *err)
{
    for (size_t i = 0; self->document && i < self->document->count; i++)
        if (strcmp(self->document->sections[i].type, "material") == 0 &&
            !visit(self, &self->document->sections[i], err))
            return false;
    return true;
}

struct syrisc_catalogue *syrisc_catalogue_create(const struct syrisc_document *document,
                                                 struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    struct syrisc_catalogue *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    self->document = document;
    self->inputs = inputs;
    if (visit_sections(self, shelve, err) && visit_sections(self, check, err))
        return self;
    syrisc_catalogue_destroy(self);
    return NULL;
}

const struct syrisc_material *syrisc_catalogue_twin(struct syrisc_catalogue *self,
                                                    const struct syrisc_material *material,
                                                    struct syrisc_error *err)
{
    struct syrisc_material *twin = NULL;
    if (syrisc_reserve(&self->twins, &self->twin_capacity, self->twin_count + 1,
                       sizeof(struct syrisc_material *), err) &&
        (twin = syrisc_calloc(1, sizeof *twin, err)))
        *(self->twins[self->twin_count++] = twin) = *material;
    return twin;
}

const struct syrisc_material *syrisc_catalogue_constant(struct syrisc_catalogue *self, const char *name,
                                                        struct syrisc_index index, struct syrisc_error *err)
{
    struct syrisc_material *material = NULL;
    if (!syrisc_reserve(&self->constants, &self->constant_capacity, self->constant_count + 1,
                        sizeof(struct syrisc_material *), err) ||
        !(material = syrisc_material_create(name, err)))
        return NULL;
    self->constants[self->constant_count++] = material;
    material->constant = index;
    material->density = NAN;
    syrisc_string_printf(&material->source, "delta %g and beta %g at every energy", index.delta, index.beta);
    return syrisc_material_finish(material, err) ? material : NULL;
}

void syrisc_catalogue_destroy(struct syrisc_catalogue *self)
{
    if (!self)
        return;
    tdestroy(self->tree, destroy_record);
    syrisc_material_destroy(self->variant);
    for (size_t i = 0; i < self->twin_count; i++)
        free(self->twins[i]);
    free(self->twins);
    for (size_t i = 0; i < self->constant_count; i++)
        syrisc_material_destroy(self->constants[i]);
    free(self->constants);
    free(self->used);
    free(self);
}
