/* Between the points where a ray enters or leaves a ball's influence, the field is one quartic. The ray is
 * walked from one such point to the next. */
#include "bodies/balls.cl"

/* A ray keeps this many balls at hand. One that meets more asks the tree anew at each step. */
#define KEPT_BALLS 32

struct box {
    coord low[3], high[3];
};

struct quartic {
    coord c0, c1, c2, c3, c4;
};

INLINE coord evaluate(struct quartic p, coord s)
{
    return p.c0 + s * (p.c1 + s * (p.c2 + s * (p.c3 + s * p.c4)));
}

INLINE struct quartic derive(struct quartic p)
{
    return (struct quartic){p.c1, 2 * p.c2, 3 * p.c3, 4 * p.c4, 0};
}

/* The root of a polynomial that is monotonic from a to b, or b where there is none. */
static coord find_root(struct quartic p, coord a, coord b)
{
    bool starts_below = evaluate(p, a) < 0;
    if (starts_below == (evaluate(p, b) < 0))
        return b;
    struct quartic slope = derive(p);
    coord s = (a + b) / 2, tolerance = (b - a) * (HAS_DOUBLE ? 1e-13f : 1e-6f);
    for (int i = 0; i < 60; i++) {
        coord value = evaluate(p, s), step = value / evaluate(slope, s);
        if (fabs(step) <= tolerance || b - a <= tolerance)
            break;
        if ((value < 0) == starts_below)
            a = s;
        else
            b = s;
        s = s - step > a && s - step < b ? s - step : (a + b) / 2;
    }
    return s;
}

/* How much of 0 to `end` has p >= 0. The roots of each derivative part the one before into monotonic pieces.
 */
INLINE coord length_not_below_zero(struct quartic p, coord end)
{
    coord cuts[5] = {0, clamp(-p.c3 / (4 * p.c4), (coord)0, end), end, end, end};
    for (int pieces = 2; pieces < 4; pieces++) {
        struct quartic derivative = pieces == 2 ? derive(derive(p)) : derive(p);
        for (int i = pieces; i > 0; i--)
            cuts[i] = find_root(derivative, cuts[i - 1], cuts[i]);
    }
    coord inside = 0;
    for (int i = 0; i < 4; i++) {
        coord root = find_root(p, cuts[i], cuts[i + 1]);
        inside += evaluate(p, cuts[i]) < 0 ? cuts[i + 1] - root : root - cuts[i];
    }
    return inside;
}

/* Node n has the children 2n and 2n + 1, and the last 1 << depth nodes are leaves. */
struct tree {
    global const struct box *nodes;
    int ball_count, depth;
    coord3 origin, inverse; /* of the ray */
};

INLINE coord2 span_along(coord2 span, coord low, coord high, coord origin, coord inverse)
{
    coord a = (low - origin) * inverse, b = (high - origin) * inverse;
    return span_meet(span, (coord2)(lesser(a, b), greater(a, b)));
}

INLINE coord2 span_in_node(coord2 span, const struct tree *tree, int node)
{
    global const struct box *box = tree->nodes + node;
    span = span_along(span, box->low[0], box->high[0], tree->origin.x, tree->inverse.x);
    span = span_along(span, box->low[1], box->high[1], tree->origin.y, tree->inverse.y);
    return span_along(span, box->low[2], box->high[2], tree->origin.z, tree->inverse.z);
}

/* Gives the balls of the next leaf from `*node` on that the span meets. Begin with node 1. */
INLINE bool next_leaf(const struct tree *tree, coord2 span, int *node, int2 *balls)
{
    while (*node) {
        coord2 met = span_in_node(span, tree, *node);
        int leaf = *node - (1 << tree->depth);
        if (met.x < met.y && leaf < 0) {
            *node *= 2;
            continue;
        }
        while (*node & 1)
            *node >>= 1;
        *node += *node != 0;
        if (met.x < met.y) {
            *balls = (int2)(leaf_start(leaf, tree->ball_count, tree->depth),
                            leaf_start(leaf + 1, tree->ball_count, tree->depth));
            return true;
        }
    }
    return false;
}

/* A ball's field along a ray is (weight * (square - (t - middle)^2))^2, where the bracket is positive. */
struct influence {
    coord middle, square, weight;
};

INLINE struct influence find_influence(struct ball ball, struct ray ray)
{
    coord3 offset = ball_centre(ball) - ray.origin;
    coord middle = inner(offset, ray.direction), square = ball.radius * ball.radius;
    coord3 miss = offset - middle * ray.direction;
    return (struct influence){middle, 4 * square - inner(miss, miss), 1 / (3 * square)};
}

/* A part of the ray with one set of balls, and their field less 1 over the path in multiples of `scale`. */
struct stretch {
    coord2 span;
    coord scale, peak;
    struct quartic field;
};

/* Ends the stretch where the influence begins or ends, and adds the field if it holds at the start. */
INLINE void stretch_meet(struct stretch *stretch, struct influence ball)
{
    if (ball.square <= 0)
        return;
    coord start = stretch->span.x, reach = sqrt(ball.square), enter = ball.middle - reach,
          leave = ball.middle + reach;
    if (leave <= start)
        return;
    stretch->span.y = lesser(stretch->span.y, enter > start ? enter : leave);
    if (enter > start)
        return;
    coord ahead = ball.middle - start, scale = stretch->scale, peak = ball.square * ball.weight;
    coord a = peak - ahead * ahead * ball.weight, b = 2 * ahead * scale * ball.weight,
          c = -scale * scale * ball.weight;
    struct quartic sum = stretch->field;
    stretch->field = (struct quartic){sum.c0 + a * a, sum.c1 + 2 * a * b, sum.c2 + b * b + 2 * a * c,
                                      sum.c3 + 2 * b * c, sum.c4 + c * c};
    stretch->peak += ahead > 0 ? peak * peak : a * a;
}

/* No ball's influence is wider than `widest`. */
kernel void project_metaballs(CAST_PARAMETERS, global const struct ball *balls, int ball_count, int depth,
                              global const struct box *nodes, coord widest)
{
    int2 sample = cast_sample(&cast), leaf;
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    struct tree tree = {nodes, ball_count, depth, ray.origin,
                        1 / (ray.direction == 0 ? (coord3)1e-20f : ray.direction)};
    coord2 whole = span_in_node(ray_span(ray), &tree, 1);

    struct influence kept[KEPT_BALLS + 1];
    int count = 0;
    for (int node = 1; count <= KEPT_BALLS && next_leaf(&tree, whole, &node, &leaf);)
        for (int i = leaf.x; i < leaf.y && count <= KEPT_BALLS; i++) {
            kept[count] = find_influence(balls[i], ray);
            count += kept[count].square > 0;
        }

    bool all_kept = count <= KEPT_BALLS;
    coord thickness = 0, start = whole.x, step = widest;
    while (start < whole.y) {
        struct stretch stretch = {
            (coord2)(start, all_kept ? whole.y : lesser(start + step, whole.y)), widest, 0, {-1, 0, 0, 0, 0}};
        for (int i = 0; all_kept && i < count; i++)
            stretch_meet(&stretch, kept[i]);
        for (int node = 1; !all_kept && next_leaf(&tree, stretch.span, &node, &leaf);)
            for (int i = leaf.x; i < leaf.y; i++)
                stretch_meet(&stretch, find_influence(balls[i], ray));
        if (stretch.peak >= 1)
            thickness += widest * length_not_below_zero(stretch.field, (stretch.span.y - start) / widest);
        /* Empty space is crossed in ever longer steps. */
        step = stretch.field.c4 > 0 && stretch.span.y > start ? widest / 2 : 2 * step;
        start = stretch.span.y;
    }
    cast_add(&cast, maps, sample, cast.target, thickness);
}
