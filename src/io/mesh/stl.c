/* STL, binary and text. The order of a facet's vertices orients it; its normal is ignored. */
#include "io/mesh/format.h"

#include <string.h>
#include <strings.h>

enum { COUNT_AT = 80, HEADER_BYTES = SYRISC_STL_HEADER_BYTES, FACET_BYTES = 50, NORMAL_BYTES = 12 };

static uint32_t little_endian(const unsigned char *bytes)
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

size_t syrisc_binary_stl_count(const unsigned char *header)
{
    return little_endian(header + COUNT_AT);
}

bool syrisc_is_binary_stl(const unsigned char *data, size_t bytes)
{
    return bytes >= HEADER_BYTES && (bytes - HEADER_BYTES) / FACET_BYTES == syrisc_binary_stl_count(data);
}

static bool add_facet(struct syrisc_mesh *self, const unsigned char *numbers, struct syrisc_error *err)
{
    size_t first = self->vertex_count;
    for (int corner = 0; corner < 3; corner++) {
        double point[3];
        for (int axis = 0; axis < 3; axis++, numbers += 4) {
            union {
                uint32_t bits;
                float value;
            } number = {little_endian(numbers)};
            point[axis] = number.value;
        }
        if (!syrisc_mesh_add_vertex(self, point, err))
            return false;
    }
    return syrisc_mesh_add_triangle(self, first, first + 1, first + 2, err);
}

bool syrisc_mesh_parse_binary_stl(struct syrisc_mesh *self, const unsigned char *data, size_t bytes,
                                  struct syrisc_error *err)
{
    if (bytes < HEADER_BYTES)
        return syrisc_refuse(err, "the file is cut off: a binary STL has %d bytes at least", HEADER_BYTES);
    size_t count = syrisc_binary_stl_count(data), held = (bytes - HEADER_BYTES) / FACET_BYTES;
    if (count != held)
        return syrisc_refuse(
            err,
            "as a binary STL it announces %zu triangles but holds %zu: the file is %s, or is no STL or OBJ",
            count, held, count > held ? "cut off" : "inconsistent");
    if (count > SYRISC_MAX_TRIANGLES)
        return syrisc_refuse(err, "a mesh may have at most %d triangles", SYRISC_MAX_TRIANGLES);
    if (!syrisc_reserve(&self->vertices, &self->vertex_capacity, 3 * count, sizeof *self->vertices, err) ||
        !syrisc_reserve(&self->triangles, &self->triangle_capacity, count, sizeof *self->triangles, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!add_facet(self, data + HEADER_BYTES + i * FACET_BYTES + NORMAL_BYTES, err))
            return syrisc_error_prefix(err, "triangle %zu", i + 1);
    return true;
}

struct progress {
    bool in_solid, in_facet;
    size_t first; /* vertex of the facet */
};

static bool end_facet(struct syrisc_mesh *self, struct progress *at, struct syrisc_error *err)
{
    at->in_facet = false;
    if (self->vertex_count - at->first != 3)
        return syrisc_refuse(err, "a facet needs three vertices, but this has %zu",
                             self->vertex_count - at->first);
    return syrisc_mesh_add_triangle(self, at->first, at->first + 1, at->first + 2, err);
}

static bool is_one_of(const char *word, const char *const *words)
{
    for (; *words; words++)
        if (strcasecmp(word, *words) == 0)
            return true;
    return false;
}

static bool take_word(struct syrisc_mesh *self, struct syrisc_scanner *text, const char *word,
                      struct progress *at, struct syrisc_error *err)
{
    if (at->in_facet) {
        if (strcasecmp(word, "vertex") == 0)
            return syrisc_scanner_vertex(text, self, err);
        if (strcasecmp(word, "normal") == 0) {
            for (int axis = 0; axis < 3; axis++)
                syrisc_scanner_word(text);
            return true;
        }
        if (strcasecmp(word, "endfacet") == 0)
            return end_facet(self, at, err);
        if (is_one_of(word, (const char *const[]){"outer", "loop", "endloop", NULL}))
            return true;
    } else if (strcasecmp(word, "facet") == 0) {
        *at = (struct progress){true, true, self->vertex_count};
        return true;
    } else if (strncasecmp(word, "solid", 5) == 0) {
        at->in_solid = true;
        return syrisc_mesh_add_part(self, syrisc_scanner_remainder(text), false, err);
    } else if (strncasecmp(word, "endsolid", 8) == 0 ||
               is_one_of(word, (const char *const[]){"end", "color", NULL})) {
        at->in_solid &= strcasecmp(word, "color") == 0;
        syrisc_scanner_remainder(text);
        return true;
    }
    return syrisc_refuse(err, "\"%.40s\" stands where %s belongs; is the file cut off?", word,
                         at->in_facet ? "vertex or endfacet" : "facet or endsolid");
}

bool syrisc_mesh_parse_text_stl(struct syrisc_mesh *self, struct syrisc_scanner *text,
                                struct syrisc_error *err)
{
    struct progress at = {0};
    while (syrisc_scanner_next_line(text))
        for (const char *word; (word = syrisc_scanner_word(text)) && *word != '#';)
            if (!take_word(self, text, word, &at, err))
                return false;
    return !at.in_solid || syrisc_refuse(err, "the file is cut off: it ends without endsolid");
}
