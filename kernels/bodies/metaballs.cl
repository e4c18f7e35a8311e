/* Between the points where a ray enters or leaves a ball's influence, the field is one quartic. The ray is
 * walked from one such point to the next, and the tree is asked anew each time, so nothing is stored per
 * ball. */
#include "bodies/balls.cl"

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

INLINE coord2 span_in_node(coord2 span, struct ray ray, struct box box)
{
    span = span_between(span, ray.origin.x, ray.direction.x, box.low[0], box.high[0]);
    span = span_between(span, ray.origin.y, ray.direction.y, box.low[1], box.high[1]);
    return span_between(span, ray.origin.z, ray.direction.z, box.low[2], box.high[2]);
}

/* Ends the stretch where the ball's influence begins or ends. If it holds at the start, adds the ball's field
 * as a function of the path from there, in multiples of `scale`. */
INLINE void meet_ball(struct ball ball, struct ray ray, coord scale, coord2 *stretch, struct quartic *field)
{
    coord3 offset = ball_centre(ball) - ray.origin;
    coord middle = inner(offset, ray.direction);
    coord3 miss = offset - middle * ray.direction;
    coord square = 4 * ball.radius * ball.radius - inner(miss, miss);
    if (square <= 0)
        return;
    coord reach = sqrt(square), enter = middle - reach, leave = middle + reach;
    if (leave <= stretch->x)
        return;
    stretch->y = lesser(stretch->y, enter > stretch->x ? enter : leave);
    if (enter > stretch->x)
        return;
    coord weight = 1 / (3 * ball.radius * ball.radius), ahead = middle - stretch->x;
    coord a = (square - ahead * ahead) * weight, b = 2 * ahead * scale * weight, c = -scale * scale * weight;
    *field = (struct quartic){field->c0 + a * a, field->c1 + 2 * a * b, field->c2 + b * b + 2 * a * c,
                              field->c3 + 2 * b * c, field->c4 + c * c};
}

/* Node n has the children 2n and 2n + 1. No ball's influence is wider than `widest`. */
kernel void project_metaballs(CAST_PARAMETERS, global const struct ball *balls, int ball_count, int depth,
                              global const struct box *nodes, coord widest)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord2 whole = span_in_node(ray_span(ray), ray, nodes[1]);
    coord thickness = 0, start = whole.x, step = widest;
    while (start < whole.y) {
        coord2 stretch = (coord2)(start, lesser(start + step, whole.y));
        struct quartic field = {-1, 0, 0, 0, 0};
        for (int node = 1; node;) {
            coord2 met = span_in_node(stretch, ray, nodes[node]);
            int leaf = node - (1 << depth);
            if (met.x < met.y && leaf < 0) {
                node *= 2;
                continue;
            }
            if (met.x < met.y)
                for (int i = leaf_start(leaf, ball_count, depth); i < leaf_start(leaf + 1, ball_count, depth);
                     i++)
                    meet_ball(balls[i], ray, widest, &stretch, &field);
            while (node & 1)
                node >>= 1;
            node += node != 0;
        }
        if (field.c4 > 0)
            thickness += widest * length_not_below_zero(field, (stretch.y - start) / widest);
        /* Empty space is crossed in ever longer steps. */
        step = field.c4 > 0 && stretch.y > start ? widest / 4 : 2 * step;
        start = stretch.y;
    }
    cast_add(&cast, maps, sample, cast.target, thickness);
}
