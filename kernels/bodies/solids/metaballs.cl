/* The crossings of metaballs, ray by ray. Between the points where a ray enters or leaves a ball's influence,
 * the field is one quartic. The ray is walked from one such point to the next. */
#include "bodies/solids/mesh.cl"

/* A ray keeps this many balls at hand, the nearest ones, and then asks the tree anew. */
#define KEPT_BALLS 32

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
    ROLLED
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

/* A ball's field along a ray is (weight * (z - enter) * (leave - z))^2 between the two. It alone reaches 1
 * within `core` of their middle. */
struct influence {
    coord enter, leave, weight, core;
};

/* A part of the ray with one set of balls, and their field less 1 in units of `scale` from its start. */
struct step {
    coord start, end, scale;
    coord filled; /* a single ball fills the ray from the start up to here */
    struct quartic field;
};

INLINE struct step step_begin(coord start, coord end, coord scale)
{
    return (struct step){start, end, scale, start, {-1, 0, 0, 0, 0}};
}

/* Ends the step where the influence begins or ends, and adds the field if it holds at the start. */
INLINE void step_meet(struct step *step, struct influence ball)
{
    if (ball.leave <= step->start)
        return;
    step->end = lesser(step->end, ball.enter > step->start ? ball.enter : ball.leave);
    if (ball.enter > step->start)
        return;
    coord behind = step->start - ball.enter, ahead = ball.leave - step->start,
          middle = (ball.enter + ball.leave) / 2;
    coord a = ball.weight * behind * ahead, b = ball.weight * step->scale * (ahead - behind),
          c = -ball.weight * step->scale * step->scale;
    struct quartic sum = step->field;
    step->field = (struct quartic){sum.c0 + a * a, sum.c1 + 2 * a * b, sum.c2 + b * b + 2 * a * c,
                                   sum.c3 + 2 * b * c, sum.c4 + c * c};
    if (middle - ball.core <= step->start && ball.core > 0)
        step->filled = greater(step->filled, middle + ball.core);
}

/* The crossings of one ray, which go to its lane of the rows. */
struct trail {
    union lanes *rows;
    int lane, count;
    bool is_within;
};

INLINE void trail_mark(struct trail *trail, coord z, bool is_within)
{
    if (is_within == trail->is_within)
        return;
    trail->is_within = is_within;
    union lanes hit = {hit_make((wide)z, (wide)(is_within ? 1 : -1))};
    if (trail->count < MOST_HITS)
        trail->rows[trail->count].each[trail->lane] = hit.each[0];
    trail->count++;
}

/* Returns where the next step starts. */
INLINE coord step_finish(const struct step *step, struct trail *trail)
{
    if (step->filled > step->start) {
        trail_mark(trail, step->start, true);
        return step->filled;
    }
    coord length = step->end - step->start, s = step->field.c4 > 0 ? length / step->scale : 0;
    struct quartic p = step->field;
    p = (struct quartic){p.c0, p.c1 * s, p.c2 * s * s, p.c3 * s * s * s, p.c4 * s * s * s * s};
    trail_mark(trail, step->start, p.c0 >= 0);

    /* It has at most as many roots as its Bernstein coefficients change their sign. */
    bool signs[5] = {p.c0 < 0, 4 * p.c0 + p.c1 < 0, 6 * p.c0 + 3 * p.c1 + p.c2 < 0,
                     4 * p.c0 + 3 * p.c1 + 2 * p.c2 + p.c3 < 0, evaluate(p, 1) < 0};
    int changes =
        (signs[0] != signs[1]) + (signs[1] != signs[2]) + (signs[2] != signs[3]) + (signs[3] != signs[4]);
    if (!changes)
        return step->end;
    /* The roots of each derivative part the one before into monotonic pieces. */
    coord cuts[5] = {0, 1, 1, 1, 1};
    if (changes > 1) {
        cuts[1] = lesser(greater(-p.c3 / (4 * p.c4), 0), 1);
        ROLLED
        for (int pieces = 2; pieces < 4; pieces++) {
            struct quartic derivative = pieces == 2 ? derive(derive(p)) : derive(p);
            ROLLED
            for (int i = pieces; i > 0; i--)
                cuts[i] = find_root(derivative, cuts[i - 1], cuts[i]);
        }
    }
    ROLLED
    for (int i = 0; i < 4; i++)
        if ((evaluate(p, cuts[i + 1]) >= 0) != trail->is_within)
            trail_mark(trail, step->start + length * find_root(p, cuts[i], cuts[i + 1]), !trail->is_within);
    return step->end;
}

/* The balls at hand, in the order in which the ray enters them. They are all that matter up to `horizon`. */
struct hand {
    struct influence balls[KEPT_BALLS + 1];
    int count;
    coord horizon;
};

INLINE void hand_add(struct hand *hand, struct influence ball)
{
    int at = hand->count;
    ROLLED
    for (; at > 0 && hand->balls[at - 1].enter > ball.enter; at--)
        hand->balls[at] = hand->balls[at - 1];
    hand->balls[at] = ball;
    if (hand->count < KEPT_BALLS)
        hand->count++;
    else
        hand->horizon = lesser(hand->horizon, hand->balls[KEPT_BALLS].enter);
}

/* The influence is empty where the ray misses it. */
INLINE struct influence find_influence(global const struct ball *ball, struct ray ray, coord shrink)
{
    coord3 offset = (coord3)(ball->centre[0], ball->centre[1], ball->centre[2]) - ray.origin;
    coord middle = inner(offset, ray.direction) * shrink, square = ball->radius * ball->radius;
    coord3 miss = offset - middle * ray.direction;
    coord depth = square - inner(miss, miss), outer = depth + 3 * square;
    if (outer <= 0)
        return (struct influence){0, -INFINITY, 0, 0};
    coord reach = sqrt(outer * shrink);
    return (struct influence){middle - reach, middle + reach, 1 / (3 * square * shrink),
                              depth > 0 ? sqrt(depth * shrink) : 0};
}

/* The balls near a bundle, which spare its rays the tree if they are few. */
#define FEW_BALLS 64
struct nearby {
    uint items[LANES > 1 ? FEW_BALLS + 1 : 1];
    int count;
};

static void walk_metaballs(const struct scene *scene, global const struct member *member,
                           const struct nearby *nearby, const struct frustum *line, coord start, coord far,
                           struct trail *trail)
{
    struct pose pose = member->pose;
    struct ray ray = ray_enter((struct ray){(coord3)(line->centre[0], line->centre[1], 0),
                                            (coord3)(line->slope[0], line->slope[1], 1), start, far},
                               &pose);
    global const struct ball *balls = (global const struct ball *)(scene->numbers + member->numbers);
    coord shrink = 1 / inner(ray.direction, ray.direction), scale = balls->radius;
    while (start < far && trail->count <= MOST_HITS) {
        /* The first step is taken with all the balls, however many share its start. */
        struct step step = step_begin(start, far, scale);
        struct hand hand;
        hand.count = 0;
        hand.horizon = far;
        struct descent descent;
        uint stack[STACK_SIZE], item;
        bool are_few = LANES > 1 && nearby->count <= FEW_BALLS;
        stack[0] = 0;
        if (!are_few)
            descent = descent_begin(scene, member, *line, start, far);
        for (int i = 0; are_few ? i < nearby->count : descent_next(&descent, stack, 1, &item); i++) {
            struct influence ball = find_influence(balls + (are_few ? nearby->items[i] : item), ray, shrink);
            if (ball.leave <= start)
                continue;
            step_meet(&step, ball);
            hand_add(&hand, ball);
            sight_limit(&descent.sight, member, start, greater(hand.horizon, step.end));
        }
        ROLLED
        for (int first = 0; (start = step_finish(&step, trail)) < hand.horizon;) {
            step = step_begin(start, hand.horizon, scale);
            while (first < hand.count && hand.balls[first].leave <= start)
                first++;
            ROLLED
            for (int i = first; i < hand.count && hand.balls[i].enter < step.end; i++)
                step_meet(&step, hand.balls[i]);
        }
    }
    trail_mark(trail, far, false);
}

INLINE void cross_metaballs(struct stretch *stretch, struct store *store, const struct cast *cast,
                            const struct scene *scene, global const struct member *member, int2 sample)
{
    union lanes *rows = (union lanes *)store->sorted;
    int counts[LANES], most = 0;
    struct nearby nearby;
    if (LANES > 1) {
        struct frustum all = frustum_of(cast, sample, sample + LANE_WIDTH);
        struct descent descent = descent_begin(scene, member, all, stretch->near, stretch->far);
        uint stack[STACK_SIZE];
        stack[0] = 0;
        for (nearby.count = 0;
             nearby.count <= FEW_BALLS && descent_next(&descent, stack, 1, nearby.items + nearby.count);)
            nearby.count++;
        if (!nearby.count)
            return;
    }
    ROLLED
    for (int lane = 0; lane < LANES; lane++) {
        int2 at = lane_sample(sample, lane);
        struct frustum line = frustum_of(cast, at, at + 1);
        struct trail trail = {rows, lane, 0, false};
        if (cast_covers(cast, at) && !stretch->is_thin)
            walk_metaballs(scene, member, &nearby, &line, greater(stretch->near, member->near),
                           lesser(stretch->far, member->far), &trail);
        counts[lane] = trail.count;
        most = trail.count > most ? trail.count : most;
    }
    stretch->hit_count = most < MOST_HITS ? most : MOST_HITS;
    ROLLED
    for (int lane = 0; lane < LANES; lane++)
        for (int i = counts[lane]; i < stretch->hit_count; i++)
            rows[i].each[lane] = INFINITY;
    if (most > MOST_HITS)
        overflow_with_hits(stretch, store);
}
