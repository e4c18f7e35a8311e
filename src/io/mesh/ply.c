/* PLY, as text or binary: the x, y and z of vertices, and faces. Everything else is passed over. */
#include "io/mesh/format.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum use { X, Y, Z, CORNERS, NONE };

struct property {
    struct syrisc_encoding type, count_type; /* the latter has no size unless it is a list */
    enum use use;
};

struct element {
    bool is_vertex, is_face;
    size_t count, first, properties;
    unsigned uses; /* a bit for each */
};

struct ply {
    struct element elements[SYRISC_MAX_PLY_PROPERTIES + 1];
    struct property properties[SYRISC_MAX_PLY_PROPERTIES + 1];
    size_t element_count, property_count;
    bool is_binary, big_endian;
    struct syrisc_scanner *text;
    const unsigned char *at, *end; /* of binary data */
    uint32_t corners[SYRISC_MAX_POLYGON_CORNERS];
};

static const char *word_of(struct ply *self)
{
    const char *word = syrisc_scanner_word(self->text);
    return word ? word : "";
}

static bool parse_type(const struct ply *self, const char *name, struct syrisc_encoding *type,
                       struct syrisc_error *err)
{
    static const struct {
        const char *old_name, *name;
        size_t size;
    } types[] = {{"float", "float32", 4}, {"double", "float64", 8}, {"char", "int8", 1},
                 {"short", "int16", 2},   {"int", "int32", 4},      {"int64", "int64", 8}};
    bool is_unsigned = *name == 'u' || *name == 'U';
    for (size_t i = 0; i < SYRISC_COUNT_OF(types); i++)
        if (!strcasecmp(name + is_unsigned, types[i].old_name) ||
            !strcasecmp(name + is_unsigned, types[i].name)) {
            *type = (struct syrisc_encoding){types[i].size,
                                             i < 2         ? SYRISC_FLOATING
                                             : is_unsigned ? SYRISC_UNSIGNED
                                                           : SYRISC_SIGNED,
                                             self->big_endian};
            return true;
        }
    return syrisc_refuse(err, "\"%.40s\" is no type of PLY", name);
}

static bool add_element(struct ply *self, struct syrisc_error *err)
{
    const char *name = word_of(self), *number = word_of(self);
    char *end;
    struct element element = {!strcasecmp(name, "vertex"),
                              !strcasecmp(name, "face"),
                              strtoull(number, &end, 10),
                              self->property_count,
                              0,
                              0};
    if (end == number || *end || *number == '-')
        return syrisc_refuse(err, "an element needs a name and a count");
    if (element.count && !strcasecmp(name, "tristrips"))
        return syrisc_refuse(err, "strips of triangles are not read; export faces");
    if (element.count > (element.is_face ? 1L : 3L) * SYRISC_MAX_TRIANGLES)
        return syrisc_refuse(err, "a mesh may have at most %d triangles", SYRISC_MAX_TRIANGLES);
    self->elements[self->element_count++] = element;
    return true;
}

static bool add_property(struct ply *self, struct syrisc_error *err)
{
    if (!self->element_count)
        return syrisc_refuse(err, "a property comes before any element");
    struct element *element = &self->elements[self->element_count - 1];
    struct property *property = &self->properties[self->property_count++];
    const char *type = word_of(self);
    bool is_list = !strcasecmp(type, "list");
    if ((is_list && !parse_type(self, word_of(self), &property->count_type, err)) ||
        !parse_type(self, is_list ? word_of(self) : type, &property->type, err))
        return false;
    const char *name = word_of(self);
    property->use = element->is_face && is_list && !strncasecmp(name, "vertex_ind", 10) ? CORNERS : NONE;
    for (int axis = 0; element->is_vertex && !is_list && axis < 3; axis++)
        if (!strcasecmp(name, (char[]){"xyz"[axis], '\0'}))
            property->use = (enum use)axis;
    element->uses |= 1U << property->use;
    element->properties++;
    return true;
}

static bool parse_header(struct ply *self, struct syrisc_error *err)
{
    for (const char *start = self->text->rest; syrisc_scanner_next_line(self->text);) {
        const char *word = word_of(self);
        if (self->text->words - start > SYRISC_MAX_HEADER_BYTES ||
            SYRISC_MAX(self->element_count, self->property_count) > SYRISC_MAX_PLY_PROPERTIES)
            return syrisc_refuse(err, "a header may have %s, and %d elements and properties",
                                 syrisc_show_bytes(SYRISC_MAX_HEADER_BYTES).text, SYRISC_MAX_PLY_PROPERTIES);
        if (!strcasecmp(word, "end_header"))
            return true;
        if (!strcasecmp(word, "format")) {
            word = word_of(self);
            self->is_binary = strcasecmp(word, "ascii") != 0;
            self->big_endian = !strcasecmp(word, "binary_big_endian");
            if (self->is_binary && !self->big_endian && strcasecmp(word, "binary_little_endian") != 0)
                return syrisc_refuse(err, "\"%.40s\" is no format of PLY", word);
        } else if ((!strcasecmp(word, "element") && !add_element(self, err)) ||
                   (!strcasecmp(word, "property") && !add_property(self, err))) {
            return false;
        }
    }
    return syrisc_refuse(err, "the file is cut off: it ends without end_header");
}

static bool next_value(struct ply *self, struct syrisc_encoding type, double *value, struct syrisc_error *err)
{
    if (self->is_binary) {
        if ((size_t)(self->end - self->at) < type.size)
            return syrisc_refuse(err, "the file is cut off");
        *value = syrisc_decode(self->at, type);
        self->at += type.size;
        return true;
    }
    char *word;
    while (!(word = syrisc_scanner_word(self->text)) || *word == '#')
        if (!syrisc_scanner_next_line(self->text))
            return syrisc_refuse(err, "the file is cut off");
    return syrisc_scanner_number(word, value) || syrisc_refuse(err, "\"%.40s\" is not a number", word);
}

static bool take_list(struct ply *self, const struct property *property, struct syrisc_mesh *mesh,
                      struct syrisc_error *err)
{
    double count, value;
    if (!next_value(self, property->count_type, &count, err))
        return false;
    bool is_face = property->use == CORNERS;
    if (!(count >= 3 * is_face && count <= (is_face ? SYRISC_MAX_POLYGON_CORNERS : UINT32_MAX)) ||
        count != floor(count))
        return syrisc_refuse(err, "a face needs 3 to %d corners, not %g", SYRISC_MAX_POLYGON_CORNERS, count);
    for (size_t i = 0; i < (size_t)count; i++) {
        if (!next_value(self, property->type, &value, err))
            return false;
        if (is_face && (!(value >= 0 && value < (double)mesh->vertex_count) || value != floor(value)))
            return syrisc_refuse(err, "vertex %g is out of range: %zu come before this face", value,
                                 mesh->vertex_count);
        if (is_face)
            self->corners[i] = (uint32_t)value;
    }
    return !is_face || syrisc_mesh_add_polygon(mesh, self->corners, (size_t)count, err);
}

static bool take_item(struct ply *self, const struct element *element, struct syrisc_mesh *mesh,
                      struct syrisc_error *err)
{
    double values[NONE + 1];
    for (size_t i = 0; i < element->properties; i++) {
        const struct property *property = &self->properties[element->first + i];
        if (!(property->count_type.size ? take_list(self, property, mesh, err)
                                        : next_value(self, property->type, &values[property->use], err)))
            return false;
    }
    const char *spare = self->is_binary ? NULL : syrisc_scanner_word(self->text);
    if (spare && *spare != '#')
        return syrisc_refuse(err, "the line holds more numbers than the header says, or one before it fewer");
    if (spare)
        syrisc_scanner_remainder(self->text);
    return !element->is_vertex || syrisc_mesh_add_vertex(mesh, values, err);
}

static bool take_elements(struct ply *self, struct syrisc_mesh *mesh, struct syrisc_error *err)
{
    for (const struct element *element = self->elements; element < self->elements + self->element_count;
         element++) {
        unsigned needed = element->is_vertex ? 1 << X | 1 << Y | 1 << Z : element->is_face ? 1 << CORNERS : 0;
        if (element->count && (element->uses & needed) != needed)
            return syrisc_refuse(err, "vertices need the properties x, y and z, and faces vertex_indices");
        for (size_t i = 0; element->properties && i < element->count; i++)
            if (!take_item(self, element, mesh, err))
                return false;
    }
    return mesh->triangle_count || syrisc_refuse(err, "it holds points but no faces; make a surface of them");
}

bool syrisc_mesh_parse_ply(struct syrisc_mesh *mesh, struct syrisc_scanner *text, const unsigned char *data,
                           size_t bytes, struct syrisc_error *err)
{
    struct ply *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return false;
    self->text = text;
    self->at = data;
    self->end = data + bytes;
    bool ok = parse_header(self, err);
    if (ok && self->is_binary)
        text->line = 0;
    ok = ok && take_elements(self, mesh, err);
    free(self);
    return ok;
}

size_t syrisc_binary_ply_header(const char *data, size_t bytes)
{
    size_t most = SYRISC_MIN(bytes, SYRISC_MAX_HEADER_BYTES);
    const char *last = bytes > 3 && memcmp(data, "ply", 3) == 0 ? memmem(data, most, "end_header", 10) : NULL;
    const char *end = last ? memchr(last, '\n', bytes - (size_t)(last - data)) : NULL;
    return end && memmem(data, (size_t)(end - data), "\nformat binary", 14) ? (size_t)(end - data) + 1 : 0;
}
