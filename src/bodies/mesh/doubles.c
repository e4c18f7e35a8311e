/* Finds faces that a file has more than once, as where it shows both sides of each. The copies of a polygon
 * may be cut into different triangles, so faces are told by their outlines. */
#include "base/hash.h"
#include "bodies/mesh/repair.h"

#include <string.h>

/* For each triangle. The first of a face, or of a patch of doubled faces, speaks for the others. */
struct record {
    uint32_t face, patch;
    uint64_t outline; /* a sum of the hashes of the face's edges */
    long corners;     /* its edges less its triangles: 2 for a polygon */
    bool is_doubled, is_copy;
    bool meets_singles, closes_singles; /* of a patch */
};

static uint32_t face_of(struct record *records, uint32_t at)
{
    while (records[at].face != at)
        at = records[at].face = records[records[at].face].face;
    return at;
}

static uint32_t patch_of(struct record *records, uint32_t at)
{
    for (at = face_of(records, at); records[at].patch != at;)
        at = records[at].patch = records[records[at].patch].patch;
    return at;
}

/* Along the rim of a hole, an edge has just the two copies, which lie on each other. */
static bool is_within_face(const struct syrisc_mesh *mesh, const struct syrisc_side *side)
{
    if (syrisc_sides_sharing(side) != 2)
        return false;
    double a[3], b[3];
    double areas =
        syrisc_triangle_normal(mesh, side[0].triangle, a) * syrisc_triangle_normal(mesh, side[1].triangle, b);
    return syrisc_dot(a, b) * (side[0].rises == side[1].rises ? -1 : 1) >= -0.99 * areas;
}

static void find_faces(const struct syrisc_mesh *mesh, const struct syrisc_side *sides,
                       struct record *records)
{
    const struct syrisc_side *end = sides + 3 * mesh->triangle_count;
    for (uint32_t i = 0; i < mesh->triangle_count; i++)
        records[i].face = records[i].patch = i;
    for (const struct syrisc_side *side = sides; side < end; side += syrisc_sides_sharing(side))
        if (is_within_face(mesh, side)) {
            uint32_t a = face_of(records, side[0].triangle), b = face_of(records, side[1].triangle);
            records[SYRISC_MAX(a, b)].face = SYRISC_MIN(a, b);
        }
    for (const struct syrisc_side *side = sides; side < end; side += syrisc_sides_sharing(side)) {
        const uint32_t *corners = mesh->triangles[side->triangle];
        uint32_t edge[2] = {corners[(side->corner + !side->rises) % 3], side->higher};
        uint64_t hash = syrisc_hash(0, edge, sizeof edge);
        for (size_t i = is_within_face(mesh, side) ? 0 : syrisc_sides_sharing(side); i-- > 0;) {
            struct record *face = &records[face_of(records, side[i].triangle)];
            face->outline += hash;
            face->corners++;
        }
    }
    for (uint32_t i = 0; i < mesh->triangle_count; i++)
        records[face_of(records, i)].corners--;
}

static int by_outline(const void *first, const void *second)
{
    const struct record *a = *(struct record *const *)first, *b = *(struct record *const *)second;
    return a->outline != b->outline ? (a->outline < b->outline ? -1 : 1) : (a > b) - (a < b);
}

static bool find_copies(struct record *records, size_t count, struct syrisc_error *err)
{
    struct record **polygons = syrisc_calloc(count, sizeof *polygons, err);
    if (!polygons)
        return false;
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (records[i].face == i && records[i].corners == 2)
            polygons[found++] = &records[i];
    qsort(polygons, found, sizeof *polygons, by_outline);
    for (size_t i = 1; i < found; i++)
        if (polygons[i]->outline == polygons[i - 1]->outline)
            polygons[i]->is_copy = polygons[i]->is_doubled = polygons[i - 1]->is_doubled = true;
    free(polygons);
    return true;
}

/* Joins the doubled faces at each edge, and notes what the patch meets there. */
static void find_patches(const struct syrisc_side *sides, size_t triangles, struct record *records)
{
    for (const struct syrisc_side *side = sides; side < sides + 3 * triangles;
         side += syrisc_sides_sharing(side)) {
        struct record *patch = NULL;
        size_t singles = 0;
        for (size_t i = syrisc_sides_sharing(side); i-- > 0;) {
            if (!records[face_of(records, side[i].triangle)].is_doubled) {
                singles++;
                continue;
            }
            struct record *other = &records[patch_of(records, side[i].triangle)];
            patch = patch ? patch : other;
            other->patch = patch->patch;
            patch->meets_singles |= other->meets_singles;
            patch->closes_singles |= other->closes_singles;
        }
        if (patch) {
            patch->meets_singles |= singles > 0;
            patch->closes_singles |= singles % 2;
        }
    }
}

bool syrisc_mesh_drop_doubles(struct syrisc_mesh *self, const struct syrisc_side *sides,
                              struct syrisc_error *err)
{
    size_t count = self->triangle_count, kept = 0;
    bool is_manifold = true;
    for (size_t i = 1; i < 3 * count; i++)
        is_manifold &= !(sides[i - 1].continues && sides[i].continues);
    if (is_manifold)
        return true;
    struct record *records = syrisc_calloc(count, sizeof *records, err);
    if (!records)
        return false;
    find_faces(self, sides, records);
    bool ok = find_copies(records, count, err);
    find_patches(sides, count, records);
    /* Where the single faces about a patch pair up by themselves, two solids touch there and each needs its
     * copy. */
    for (uint32_t i = 0; i < count; i++) {
        const struct record *patch = &records[patch_of(records, i)];
        if (!records[face_of(records, i)].is_copy || (patch->meets_singles && !patch->closes_singles))
            memmove(self->triangles[kept++], self->triangles[i], sizeof *self->triangles);
    }
    self->triangle_count = kept;
    free(records);
    return ok;
}
