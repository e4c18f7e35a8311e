/* PATTERN is one of these. Positions are counted in periods; a bar spans 0 to `duty` of each. */
#define LINES 0
#define GRID 1
#define CHECKERBOARD 2

#if PATTERN != LINES
#define LANES 1
#endif
#include "bodies/bundles.cl"

/* A ray that crosses more bars of both sets runs nearly within the grating's plane, and gets their mean. */
#define MAX_CROSSINGS 4096

struct grating {
    coord size[3], period[2], duty[2], curvature;
};

/* A straight path across one set of bars, which starts within the first period. */
struct crossing {
    wide start, travel;
    coord duty;
};

INLINE struct crossing cross_bars(wide start, wide travel, coord period, coord duty)
{
    start = (start + EDGE_NUDGE) / period;
    return (struct crossing){start - floor(start), travel / period, duty};
}

/* The share of the path from `from` to `to`, both between 0 and 1, that lies in bars. */
INLINE wide share_in_bars(struct crossing path, coord from, coord to)
{
    wide a = path.start + from * path.travel, b = path.start + to * path.travel, duty = (wide)path.duty;
    wide period = floor(wide_lesser(a, b)), low = wide_lesser(a, b) - period,
         high = wide_greater(a, b) - period;
    wide whole = floor(high),
         covered = whole * duty + wide_lesser(high - whole, duty) - wide_lesser(low, duty);
    return (high > low ? covered / (high - low) : low < duty ? (wide)1 : (wide)0) * (to - from);
}

#if PATTERN != LINES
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
#endif

kernel void project_grating(CAST_PARAMETERS, const struct grating grating)
{
    int2 sample = bundle_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct bundle rays = bundle_enter(cast_plane_bundle(&cast, spans, sample), &cast.pose);
    struct vectors origin = rays.origin, direction = rays.direction;
    struct spans within =
        spans_between(rays.spans, origin.x, direction.x, -grating.size[0] / 2, grating.size[0] / 2);
    within = spans_between(within, origin.y, direction.y, -grating.size[1] / 2, grating.size[1] / 2);
    within = spans_between(within, origin.z, direction.z, -grating.size[2] / 2, grating.size[2] / 2);
    wide path = spans_length(within);
    struct vectors start = vectors_advance(origin, within.least, direction);
    /* Bent bars fan out, so each ray crosses the pattern of the middle plane where this scale takes it. */
    wide scale = 1 / (1 + grating.curvature * start.z),
         last = 1 / (1 + grating.curvature * (start.z + path * direction.z));
    struct crossing x = cross_bars(start.x * scale, path * direction.x * last + start.x * (last - scale),
                                   grating.period[0], grating.duty[0]);
    wide share = share_in_bars(x, 0, 1);
#if PATTERN != LINES
    struct crossing y = cross_bars(start.y * scale, path * direction.y * last + start.y * (last - scale),
                                   grating.period[1], grating.duty[1]);
    coord both = fabs(x.travel) < fabs(y.travel) ? share_in_both(x, y) : share_in_both(y, x);
    coord either = share + share_in_bars(y, 0, 1) - both;
    share = PATTERN == GRID ? either : 1 - either + both;
#endif
    bundle_add(&cast, maps, sample, path * wide_greater(share, (wide)0));
}
