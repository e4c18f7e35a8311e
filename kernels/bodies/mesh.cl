/* Projects a mesh in three steps. Its vertices are cast onto the view; a fixed tree over its triangles gets
 * the rectangles of samples that they now cover; and each ray sorts its hits and counts how often the surface
 * winds around it. Nothing depends on the order of work-items or on the view's corner.
 *
 * A work-item takes PACKET x PACKET rays. It keeps the nearest MOST_HITS of each, and comes back for more. */
#include "bodies/rays.cl"

/* Of four children, nearest first. Node n has the children 4n + 1 to 4n + 4; those of a leaf are triangles.
 */
struct node {
    int4 windows[4];       /* the first x and y that a child covers, and those after its last */
    float near[4], far[4]; /* in depth */
    uint children[4];
};

/* A point has x and y in samples, a depth along z from the body's position, and a magnification. */
#define MESH_PARAMETERS global const coord4 *points, global const uint *triangles

INLINE uint list_index(void)
{
    return (uint)(get_global_id(1) * get_global_size(0) + get_global_id(0));
}

kernel void place_vertices(CAST_PARAMETERS, global const coord *vertices, uint count, global coord4 *points)
{
    uint index = list_index();
    if (index >= count)
        return;
    coord3 vertex = (coord3)(vertices[3 * index], vertices[3 * index + 1], vertices[3 * index + 2]);
    coord at[3];
    for (int axis = 0; axis < 3; axis++)
        at[axis] = inner(vertex, (coord3)(cast.pose.rotation[axis][0], cast.pose.rotation[axis][1],
                                          cast.pose.rotation[axis][2]));
    coord scale = cast.diverges ? cast.source[2] / (cast.source[2] - cast.pose.position[2] - at[2]) : 1;
    for (int axis = 0; axis < 2; axis++) {
        at[axis] += cast.pose.position[axis];
        if (cast.diverges)
            at[axis] = cast.source[axis] + (at[axis] - cast.source[axis]) * scale;
        at[axis] = (at[axis] - cast.origin[axis]) / cast.pitch[axis];
    }
    points[index] = (coord4)(at[0], at[1], at[2], scale);
}

struct extent {
    int4 window;
    float near, far;
    uint child;
};

#define NO_WINDOW (int4)(INT_MAX, INT_MAX, INT_MIN, INT_MIN)

/* The first sample of the cast that does not lie before a coordinate. */
INLINE int sample_from(const struct cast *cast, int axis, coord at)
{
    coord within =
        lesser(greater(at, cast->first[axis] + cast->low[axis]), cast->first[axis] + cast->high[axis]);
    int whole = (int)within;
    return whole + (whole < within) - cast->first[axis];
}

INLINE struct extent triangle_extent(const struct cast *cast, MESH_PARAMETERS, uint index)
{
    coord4 a = points[triangles[3 * index]], b = points[triangles[3 * index + 1]],
           c = points[triangles[3 * index + 2]];
    int4 window = (int4)(sample_from(cast, 0, lesser(a.x, lesser(b.x, c.x))),
                         sample_from(cast, 1, lesser(a.y, lesser(b.y, c.y))),
                         sample_from(cast, 0, greater(a.x, greater(b.x, c.x))),
                         sample_from(cast, 1, greater(a.y, greater(b.y, c.y))));
    float near = (float)lesser(a.z, lesser(b.z, c.z)), far = (float)greater(a.z, greater(b.z, c.z));
    float rounding = 16 * FLT_EPSILON * (fabs(near) + fabs(far)) + FLT_MIN;
    struct extent extent = {window, near - rounding, far + rounding, index};
    struct extent nothing = {NO_WINDOW, FLT_MAX, -FLT_MAX, index};
    return window.x < window.z && window.y < window.w ? extent : nothing;
}

INLINE struct extent node_extent(global const struct node *nodes, uint index)
{
    global const struct node *node = nodes + index;
    struct extent extent = {node->windows[0], node->near[0], node->far[0], index};
    for (int i = 1; i < 4; i++) {
        extent.window.xy = min(extent.window.xy, node->windows[i].xy);
        extent.window.zw = max(extent.window.zw, node->windows[i].zw);
        extent.far = node->far[i] > extent.far ? node->far[i] : extent.far;
    }
    return extent;
}

/* Fits the level that begins with node `first` to its `count` children. */
kernel void fit_nodes(CAST_PARAMETERS, MESH_PARAMETERS, global struct node *nodes, uint first_leaf,
                      uint first, uint count)
{
    uint index = list_index();
    if (4 * index >= count)
        return;
    struct extent extents[4];
    UNROLL for (uint i = 0; i < 4; i++)
    {
        struct extent extent = {NO_WINDOW, FLT_MAX, -FLT_MAX, 0};
        uint child = 4 * index + i;
        if (child < count)
            extent = first == first_leaf ? triangle_extent(&cast, points, triangles, child)
                                         : node_extent(nodes, 4 * first + 1 + child);
        extents[i] = extent;
    }
    global struct node *node = nodes + first + index;
    UNROLL for (int i = 0; i < 4; i++)
    {
        int rank = 0;
        UNROLL for (int j = 0; j < 4; j++) rank +=
            j < i ? extents[j].near <= extents[i].near : extents[j].near < extents[i].near;
        node->windows[rank] = extents[i].window;
        node->near[rank] = extents[i].near;
        node->far[rank] = extents[i].far;
        node->children[rank] = extents[i].child;
    }
}

/* The hits of the rays in a window that lie beyond `after`, sorted. Those at one depth are merged. */
struct hits {
    coord (*depths)[MOST_HITS];
    int (*entries)[MOST_HITS]; /* less the exits */
    int *counts;
    coord after;
};

INLINE void add_hit(const struct hits *hits, int ray, coord depth, int entries)
{
    int count = hits->counts[ray], at = count;
    while (at > 0 && hits->depths[ray][at - 1] > depth)
        at--;
    if (at > 0 && hits->depths[ray][at - 1] == depth) {
        hits->entries[ray][at - 1] += entries;
        return;
    }
    if (at == MOST_HITS)
        return;
    count += count < MOST_HITS;
    for (int i = count - 1; i > at; i--) {
        hits->depths[ray][i] = hits->depths[ray][i - 1];
        hits->entries[ray][i] = hits->entries[ray][i - 1];
    }
    hits->depths[ray][at] = depth;
    hits->entries[ray][at] = entries;
    hits->counts[ray] = count;
}

/* Kahan's determinant. Its sign is exact, so two triangles always agree about the edge between them. */
INLINE coord determinant(coord2 a, coord2 b)
{
    coord product = a.y * b.x;
    return fma(a.x, b.y, -product) + fma(-a.y, b.x, product);
}

/* The side of the edge from a to b on which the ray passes. A ray on the edge counts as moved by an
 * infinitely small step along x and a yet smaller one along y, and so belongs to just one triangle. */
INLINE int side_of(coord2 a, coord2 b, coord area)
{
    coord lean = area != 0 ? area : a.y != b.y ? a.y - b.y : b.x - a.x;
    return (lean > 0) - (lean < 0);
}

INLINE void cross_triangle(const struct hits *hits, int ray, coord2 at, coord4 a, coord4 b, coord4 c)
{
    coord2 p = a.xy - at, q = b.xy - at, r = c.xy - at;
    coord u = determinant(q, r), v = determinant(r, p), w = determinant(p, q);
    if (lesser(u, lesser(v, w)) < 0 && greater(u, greater(v, w)) > 0)
        return;
    int sides = side_of(q, r, u) + side_of(r, p, v) + side_of(p, q, w);
    if (sides != 3 && sides != -3)
        return;
    u *= a.w;
    v *= b.w;
    w *= c.w;
    coord depth = a.z + (v * (b.z - a.z) + w * (c.z - a.z)) / (u + v + w);
    if (depth > hits->after)
        add_hit(hits, ray, depth, sides < 0 ? 1 : -1);
}

/* True only where no ray within `reach` of the centre can meet the triangle. Slivers have wide windows. */
INLINE bool passes_by(coord2 centre, coord reach, coord4 a, coord4 b, coord4 c)
{
    coord2 corners[3] = {a.xy - centre, b.xy - centre, c.xy - centre};
    bool left = false, right = false;
    UNROLL for (int i = 0; i < 3; i++)
    {
        coord2 from = corners[i], to = corners[(i + 1) % 3];
        coord area = determinant(from, to), change = reach * (fabs(to.x - from.x) + fabs(to.y - from.y));
        left |= area > change;
        right |= area < -change;
    }
    return left && right;
}

INLINE void cross_window(const struct cast *cast, const struct hits *hits, int4 window, int4 covered,
                         coord4 a, coord4 b, coord4 c)
{
    coord2 corner = (coord2)(cast->first[0] + window.x, cast->first[1] + window.y);
    if (PACKET == 1) {
        cross_triangle(hits, 0, corner, a, b, c);
        return;
    }
    int2 low = max(window.xy, covered.xy) - window.xy, high = min(window.zw, covered.zw) - window.xy;
    if ((high.x - low.x) * (high.y - low.y) > PACKET &&
        passes_by(corner + PACKET / 2, PACKET / 2 + 1, a, b, c))
        return;
    for (int y = low.y; y < high.y; y++)
        for (int x = low.x; x < high.x; x++)
            cross_triangle(hits, y * PACKET + x, corner + (coord2)(x, y), a, b, c);
}

INLINE uint children_met(global const struct node *node, int4 window)
{
    uint met = 0;
    UNROLL for (int i = 0; i < 4; i++)
    {
        int4 child = node->windows[i];
        met |=
            (uint)((child.x < window.z) & (child.y < window.w) & (child.z > window.x) & (child.w > window.y))
            << i;
    }
    return met;
}

/* Walks the tree without a stack: `trail` has four bits for each level, for the children still to visit. */
INLINE void gather(const struct cast *cast, MESH_PARAMETERS, global const struct node *nodes, uint first_leaf,
                   int4 window, const struct hits *hits)
{
    bool alone = PACKET == 1 || (window.z - window.x == 1 && window.w - window.y == 1);
    uint at = 0;
    for (ulong trail = children_met(nodes, window); trail;) {
        for (; !(trail & 15); trail >>= 4)
            at = (at - 1) / 4;
        uint i = trail & 1 ? 0 : trail & 2 ? 1 : trail & 4 ? 2 : 3;
        trail ^= 1U << i;
        global const struct node *node = nodes + at;
        if (alone && ((hits->after > -FLT_MAX && node->far[i] < hits->after) ||
                      (hits->counts[0] == MOST_HITS && node->near[i] > hits->depths[0][MOST_HITS - 1])))
            continue;
        uint child = node->children[i];
        if (at >= first_leaf) {
            cross_window(cast, hits, window, node->windows[i], points[triangles[3 * child]],
                         points[triangles[3 * child + 1]], points[triangles[3 * child + 2]]);
        } else {
            at = child;
            trail = trail << 4 | children_met(nodes + at, window);
        }
    }
}

/* A ray's path in matter so far. Matter is where the surface winds around it at least once. A ray that met a
 * hole ends with some winding left, and takes `mended` instead: the stretches from an entry to an exit. */
struct path {
    coord last, length, mended, pending;
    int winding, unanswered;
};

INLINE void advance(struct path *path, coord depth, int entries)
{
    coord stretch = depth - path->last;
    path->last = depth;
    path->length += path->winding > 0 ? stretch : 0;
    path->pending += path->unanswered > 0 ? stretch : 0;
    if (entries < 0) {
        path->mended += path->pending;
        path->pending = 0;
    }
    path->winding += entries;
    path->unanswered = path->unanswered + entries > 0 ? path->unanswered + entries : 0;
}

kernel void project_mesh(CAST_PARAMETERS, MESH_PARAMETERS, global const struct node *nodes, uint first_leaf)
{
    int2 corner =
        (int2)(cast.low[0] + PACKET * (int)get_global_id(0), cast.low[1] + PACKET * (int)get_global_id(1));
    if (!cast_covers(&cast, corner))
        return;
    coord depths[PACKET * PACKET][MOST_HITS];
    int entries[PACKET * PACKET][MOST_HITS], counts[PACKET * PACKET] = {0};
    struct hits all = {depths, entries, counts, -FLT_MAX};
    gather(&cast, points, triangles, nodes, first_leaf, (int4)(corner, corner + PACKET), &all);

    for (int i = 0; i < PACKET * PACKET; i++) {
        int2 sample = corner + (int2)(i % PACKET, i / PACKET);
        if (!counts[i] || !cast_covers(&cast, sample))
            continue;
        struct ray ray = cast_plane_ray(&cast, spans, sample);
        coord2 slab = ray_span(ray) * ray.direction.z - cast.pose.position[2];
        struct path path = {0};
        for (;;) {
            for (int hit = 0; hit < counts[i]; hit++)
                advance(&path, lesser(greater(depths[i][hit], slab.x), slab.y), entries[i][hit]);
            if (counts[i] < MOST_HITS)
                break;
            struct hits own = {depths + i, entries + i, counts + i, depths[i][MOST_HITS - 1]};
            counts[i] = 0;
            gather(&cast, points, triangles, nodes, first_leaf, (int4)(sample, sample + 1), &own);
        }
        cast_add(&cast, maps, sample, cast.target,
                 (path.winding ? path.mended : path.length) / ray.direction.z);
    }
}
