/* Wavefront OBJ: vertices, faces, objects and groups. Textures, normals and materials are ignored. */
#include "io/mesh/format.h"

#include <string.h>
#include <strings.h>

/* The next word of a statement, which a backslash continues on the next line and a comment ends. */
static char *next_word(struct syrisc_scanner *text)
{
    char *word = syrisc_scanner_word(text);
    while (word && strcmp(word, "\\") == 0)
        word = syrisc_scanner_next_line(text) ? syrisc_scanner_word(text) : NULL;
    return word && *word != '#' ? word : NULL;
}

static bool parse_corner(const struct syrisc_mesh *self, const char *word, uint32_t *corner,
                         struct syrisc_error *err)
{
    char *end;
    long long index = strtoll(word, &end, 10), count = (long long)self->vertex_count;
    if (end == word || (*end && *end != '/'))
        return syrisc_refuse(err, "the corner \"%.40s\" does not begin with the number of a vertex", word);
    if (index == 0)
        return syrisc_refuse(err, "vertex 0 is out of range: OBJ counts from 1");
    if (index > count || index < -count)
        return syrisc_refuse(err, "vertex %lld is out of range: %lld come before this face", index, count);
    *corner = (uint32_t)(index > 0 ? index - 1 : count + index);
    return true;
}

static bool parse_face(struct syrisc_mesh *self, struct syrisc_scanner *text, uint32_t *corners,
                       struct syrisc_error *err)
{
    size_t count = 0;
    for (const char *word; (word = next_word(text)); count++) {
        if (count == SYRISC_MAX_POLYGON_CORNERS)
            return syrisc_refuse(err, "a face may have at most %d corners", SYRISC_MAX_POLYGON_CORNERS);
        if (!parse_corner(self, word, &corners[count], err))
            return false;
    }
    if (count < 3)
        return syrisc_refuse(
            err, "a face needs three corners at least, but this has %zu; is the file cut off?", count);
    return syrisc_mesh_add_polygon(self, corners, count, err);
}

bool syrisc_mesh_parse_obj(struct syrisc_mesh *self, struct syrisc_scanner *text, struct syrisc_error *err)
{
    uint32_t *corners = syrisc_calloc(SYRISC_MAX_POLYGON_CORNERS, sizeof *corners, err);
    bool ok = corners;
    while (ok && syrisc_scanner_next_line(text)) {
        const char *word = next_word(text);
        if (!word)
            continue;
        if (strcasecmp(word, "v") == 0)
            ok = syrisc_scanner_vertex(text, self, err);
        else if (strcasecmp(word, "f") == 0)
            ok = parse_face(self, text, corners, err);
        else if (strcasecmp(word, "o") == 0 || strcasecmp(word, "g") == 0)
            ok = syrisc_mesh_add_part(self, syrisc_scanner_remainder(text), strcasecmp(word, "g") == 0, err);
        else if (strcasecmp(word, "surf") == 0)
            ok = syrisc_refuse(err, "free-form surfaces are not read; export polygons");
    }
    free(corners);
    return ok;
}
