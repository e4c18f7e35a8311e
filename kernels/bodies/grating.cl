/* PATTERN is one of these. Positions are counted in periods; a bar spans 0 to `duty` of each. */
#include "bodies/rays.cl"

#define LINES 0
#define GRID 1
#define CHECKERBOARD 2

/* A ray that crosses more bars of both sets runs nearly within the grating's plane, and gets their mean. */
#define MAX_CROSSINGS 4096

struct grating {
    coord size[3], period[2], duty[2];
};

/* A straight path across one set of bars, which starts within the first period. */
struct crossing {
    coord start, travel, duty;
};

INLINE struct crossing cross_bars(coord start, coord travel, coord period, coord duty)
{
    start = (start + EDGE_NUDGE) / period;
    return (struct crossing){start - floor(start), travel / period, duty};
}

/* The share of the path from `from` to `to`, both between 0 and 1, that lies in bars. */
INLINE coord share_in_bars(struct crossing path, coord from, coord to)
{
    coord a = path.start + from * path.travel, b = path.start + to * path.travel;
    coord period = floor(lesser(a, b)), low = lesser(a, b) - period, high = greater(a, b) - period;
    coord whole = floor(high),
          covered = whole * path.duty + lesser(high - whole, path.duty) - lesser(low, path.duty);
    coord share = high > low ? covered / (high - low) : low < path.duty ? 1 : 0;
    return share * (to - from);
}

/* Walks through the bars of `few`, and measures those of `many` within each. */
INLINE coord share_in_both(struct crossing few, struct crossing many)
{
    if (few.start + few.travel == few.start || fabs(few.travel) > MAX_CROSSINGS)
        return share_in_bars(few, 0, 1) * share_in_bars(many, 0, 1);
    coord share = 0;
    for (coord bar = floor(few.start + lesser(few.travel, 0)); bar <= few.start + greater(few.travel, 0);
         bar++) {
        coord2 part = span_between((coord2)(0, 1), few.start, few.travel, bar, bar + few.duty);
        if (part.x < part.y)
            share += share_in_bars(many, part.x, part.y);
    }
    return share;
}

kernel void project_grating(CAST_PARAMETERS, const struct grating grating)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord2 span = span_in_box(ray, (coord3)(grating.size[0], grating.size[1], grating.size[2]));
    coord path = span_length(span);
    coord3 start = ray_point(ray, span.x), travel = path * ray.direction;
    struct crossing x = cross_bars(start.x, travel.x, grating.period[0], grating.duty[0]);
    coord share = share_in_bars(x, 0, 1);
#if PATTERN != LINES
    struct crossing y = cross_bars(start.y, travel.y, grating.period[1], grating.duty[1]);
    coord both = fabs(x.travel) < fabs(y.travel) ? share_in_both(x, y) : share_in_both(y, x);
    coord either = share + share_in_bars(y, 0, 1) - both;
    share = PATTERN == GRID ? either : 1 - either + both;
#endif
    cast_add(&cast, maps, sample, cast.target, path * greater(share, 0));
}
