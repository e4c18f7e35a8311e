/* Gathers triangles into shells, and makes each shell face one way. */
#include "bodies/mesh/repair.h"

/* A union-find forest over the triangles. */
struct member {
    uint32_t parent;
    bool opposed; /* faces the other way than its parent */
    bool flipped;
    float votes; /* of a root: the area that faces as it does, less the rest */
};

static uint32_t find_root(struct member *members, uint32_t at, bool *opposed)
{
    for (*opposed = false; members[at].parent != at; at = members[at].parent) {
        const struct member *parent = &members[members[at].parent];
        members[at].opposed ^= parent->opposed;
        members[at].parent = parent->parent;
        *opposed ^= members[at].opposed;
    }
    return at;
}

static uint32_t root_of(struct member *members, uint32_t at)
{
    bool opposed;
    return find_root(members, at, &opposed);
}

static void join(struct member *members, const struct syrisc_side *a, const struct syrisc_side *b)
{
    bool a_opposed, b_opposed;
    uint32_t first = find_root(members, a->triangle, &a_opposed),
             second = find_root(members, b->triangle, &b_opposed);
    if (first == second)
        return;
    struct member *later = &members[SYRISC_MAX(first, second)];
    later->parent = SYRISC_MIN(first, second);
    later->opposed = a_opposed ^ b_opposed ^ (a->rises == b->rises);
}

/* Only an edge with two triangles tells which way they should face. */
static void flip_minorities(struct syrisc_surface *self, struct syrisc_side *sides, struct member *members)
{
    struct syrisc_mesh *mesh = &self->mesh;
    struct syrisc_side *end = sides + 3 * mesh->triangle_count;
    for (const struct syrisc_side *side = sides; side < end; side += syrisc_sides_sharing(side))
        if (syrisc_sides_sharing(side) == 2)
            join(members, side, side + 1);
    double size = syrisc_bounds_longest(&self->bounds), normal[3];
    bool opposed;
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        struct member *root = &members[find_root(members, i, &opposed)];
        root->votes += (float)(syrisc_triangle_normal(mesh, i, normal) / (opposed ? -size : size) / size);
    }
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        bool outvoted = members[find_root(members, i, &opposed)].votes < 0;
        members[i].flipped = opposed != outvoted;
        if (members[i].flipped)
            syrisc_triangle_flip(mesh->triangles[i]);
    }
    for (struct syrisc_side *side = sides; side < end; side++)
        if (members[side->triangle].flipped) {
            side->rises = !side->rises;
            side->corner = 2 - side->corner;
        }
}

/* Where shells touch, an edge has more triangles. A file lists one shell after the other, so neighbours in
 * the file belong together if they run opposite ways. */
static void join_touching(struct member *members, const struct syrisc_side *sides, size_t count)
{
    bool in_pairs = count % 2 == 0;
    for (size_t i = 1; in_pairs && i < count; i += 2)
        in_pairs = sides[i - 1].rises != sides[i].rises;
    for (size_t i = 1; i < count; i += in_pairs ? 2 : 1)
        join(members, &sides[i - 1], &sides[i]);
}

static struct member *create_members(size_t count, struct syrisc_error *err)
{
    struct member *members = syrisc_calloc(count, sizeof *members, err);
    for (uint32_t i = 0; members && i < count; i++)
        members[i].parent = i;
    return members;
}

bool syrisc_surface_orient(struct syrisc_surface *self, struct syrisc_side *sides, struct syrisc_error *err)
{
    struct member *members = create_members(self->mesh.triangle_count, err);
    if (!members)
        return false;
    flip_minorities(self, sides, members);
    free(members);
    return true;
}

uint32_t *syrisc_mesh_shells(const struct syrisc_mesh *self, const struct syrisc_side *sides,
                             struct syrisc_error *err)
{
    size_t count = self->triangle_count;
    struct member *members = create_members(count, err);
    uint32_t *shells = members ? syrisc_calloc(count, sizeof *shells, err) : NULL;
    for (const struct syrisc_side *side = sides; shells && side < sides + 3 * count;
         side += syrisc_sides_sharing(side))
        join_touching(members, side, syrisc_sides_sharing(side));
    for (uint32_t i = 0, next = 0; shells && i < count; i++) {
        uint32_t root = root_of(members, i); /* never after its members */
        shells[i] = root == i ? next++ : shells[root];
    }
    free(members);
    return shells;
}
