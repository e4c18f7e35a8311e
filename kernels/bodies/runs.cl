/* Finds where each ray runs within a body that tells only its path in a given span. That path bounds the
 * length of the run, or the gap, with which the span begins, so a few probes close in on its end. */
#include "bodies/rays.cl"

/* Ends are found to this share of the ray's path through the body's bounds. */
#define RESOLUTION 1e-6f
/* So many of the shortest runs in a row mean that the path is no path. */
#define MOST_CRUMBS 32

enum { UNFINISHED, IMPOSSIBLE }; /* the flags */

struct search {
    coord end, resolution;
    coord limit;     /* of the run or gap under way, once a probe has missed */
    short is_within; /* at the start of the probe, as far as is known */
    short misses;    /* probes that held both, since that run or gap began */
    int crumbs;
};

struct bounds {
    coord low[3], high[3];
};

kernel void begin_runs(CAST_PARAMETERS, const struct bounds bounds, global struct search *searches,
                       global coord2 *probes)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    struct ray ray = cast_ray(&cast, spans, sample);
    coord2 span = span_between(ray_span(ray), ray.origin.x, ray.direction.x, bounds.low[0], bounds.high[0]);
    span = span_between(span, ray.origin.y, ray.direction.y, bounds.low[1], bounds.high[1]);
    span = span_between(span, ray.origin.z, ray.direction.z, bounds.low[2], bounds.high[2]);
    coord rounding = HAS_DOUBLE ? 0 : 4 * FLT_EPSILON * greater(fabs(span.x), fabs(span.y));
    size_t index = cast_index(&cast, sample);
    searches[index] = (struct search){span.y, greater(RESOLUTION * span_length(span), rounding), 0, 0, 0, 0};
    probes[index] = span.x < span.y ? span : (coord2)(0, 0);
    maps[index] = 0;
}

/* `maps` holds the path within each probe, and is cleared. A probe that lies wholly within the body is a run.
 */
kernel void judge_probes(CAST_PARAMETERS, global struct search *searches, global coord2 *probes,
                         global coord2 *runs, global uint *flags)
{
    int2 sample = cast_sample(&cast);
    if (!cast_covers(&cast, sample))
        return;
    size_t index = cast_index(&cast, sample);
    struct search search = searches[index];
    coord2 probe = probes[index];
    coord length = probe.y - probe.x, path = maps[index];
    maps[index] = 0;
    runs[index] = (coord2)(0, 0);
    if (!(length > 0))
        return;
    if (lesser(path, length - path) > search.resolution) {
        search.limit = probe.x + (search.is_within ? path : length - path);
        probe.y = search.misses++ % 2 ? lesser(search.limit, probe.x + length / 2) : search.limit;
    } else {
        bool is_within = 2 * path > length, has_limit = search.misses && is_within == search.is_within;
        if (is_within)
            runs[index] = probe;
        search.crumbs = length < 64 * search.resolution ? search.crumbs + 1 : 0;
        if (has_limit && probe.y < search.limit) {
            probe = (coord2)(probe.y, search.limit);
        } else {
            coord stride = greater(4 * length, search.resolution / (2 * RESOLUTION));
            search.is_within = has_limit != is_within;
            search.misses = 0;
            probe = (coord2)(probe.y, lesser(probe.y + stride, search.end));
        }
    }
    if (path > 1.01f * length + search.resolution || search.crumbs > MOST_CRUMBS)
        flags[IMPOSSIBLE] = 1;
    if (probe.x < probe.y)
        flags[UNFINISHED] = 1;
    searches[index] = search;
    probes[index] = probe;
}
