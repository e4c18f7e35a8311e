/* A counter whose counts come in clusters, or are lost to dead time. */
#include "detectors/edges.cl"
#include "detectors/random.cl"

#define MOST_MEMBERS 6

/* The twin of that in src/detectors/clusters.h. */
struct cluster {
    int count;
    struct member {
        int x, y, bin;
        float share;
    } members[MOST_MEMBERS];
};

struct means {
    global const real *planes;
    global const float *flat;
    int2 size;
    int periodic;
};

INLINE real_lanes mean_at(const struct means *means, int bin, int2 at)
{
    size_t row = (size_t)within(at.y, means->size.y, means->periodic) * means->size.x;
    global const real *values = means->planes + (size_t)bin * means->size.x * means->size.y + row;
    real_lanes mean = 0;
    if (at.x >= 0 && at.x + WIDTH <= means->size.x) {
        mean = LOAD_LANES(values + at.x);
        if (means->flat)
            mean *= TO_REALS(LOAD_LANES(means->flat + row + at.x));
    } else {
        for (int k = 0; k < WIDTH; k++) {
            int x = within(at.x + k, means->size.x, means->periodic);
            LANE(real, mean, k) = values[x] * (means->flat ? (real)means->flat[row + x] : (real)1);
        }
    }
    return mean < 0 ? (real_lanes)0 : mean;
}

/* Every pixel of a cluster draws the same number of it, and makes up its own mean with single counts. So each
 * bin's counts stay Poisson. A cluster is as rare as its darkest member needs. */
INLINE real_lanes draw_counts(const struct means *means, int bin, int2 at,
                              global const struct cluster *clusters, int count, ulong seed, int2 stream,
                              int2 origin)
{
    real_lanes sum = 0, left = mean_at(means, bin, at);
    for (int i = 0; i < count; i++) {
        global const struct member *members = clusters[i].members;
        for (int own = 0; own < clusters[i].count; own++) {
            if (members[own].bin != bin)
                continue;
            int2 anchor = at - (int2)(members[own].x, members[own].y);
            real_lanes rate = INFINITY;
            for (int k = 0; k < clusters[i].count; k++) {
                real_lanes most = (real)members[k].share *
                                  mean_at(means, members[k].bin, anchor + (int2)(members[k].x, members[k].y));
                rate = most < rate ? most : rate;
            }
            sum += poisson(rate, draw(seed, stream, (uint)i, STAGE_CLUSTERS, origin + anchor).x);
            left -= rate;
        }
    }
    return sum + poisson(left, draw(seed, stream, (uint)bin, STAGE_READOUT, origin + at).y);
}

/* A whole number up to `total`, with a mean of `share` of it and this variance. The lesser part is drawn as a
 * Poisson number, brought nearer to its mean, and rounded at random. */
INLINE real_lanes some_of(real_lanes total, real_lanes share, real_lanes variance, uint_lanes bits,
                          uint_lanes rounding)
{
    real_lanes mean = total * (share < (real)0.5f ? share : 1 - share);
    real_lanes narrowing = sqrt(variance > 0 && mean > 0 ? variance / mean : (real_lanes)0);
    real_lanes part = ceil(mean + narrowing * (poisson(mean, bits) - mean) - TO_REALS(uniform(rounding)));
    part = clamp(part, (real_lanes)0, total);
    return share < (real)0.5f ? part : total - part;
}

/* Reads the pixels from `first` on of planes that have a rim. `dead` is the dead time over the exposure. */
kernel void count_photons(global const real *in, global real *out, int2 from, int2 to, int periodic,
                          int2 first, int bins, global const float *flat,
                          global const struct cluster *clusters, int cluster_count, real dead,
                          int is_paralysable, int is_noisy, ulong seed, int2 stream, int2 origin)
{
    int2 at = (int2)((int)get_global_id(0) * WIDTH, (int)get_global_id(1));
    if (at.x >= to.x || at.y >= to.y)
        return;
    const struct means means = {in, flat, from, periodic};
    size_t plane = (size_t)to.x * to.y;
    int count = min(to.x - at.x, WIDTH);
    out += (size_t)at.y * to.x + at.x;
    real_lanes pulses = 0;
    for (int bin = 0; bin < bins; bin++) {
        real_lanes value = is_noisy ? draw_counts(&means, bin, first + at, clusters, cluster_count, seed,
                                                  stream, origin - first)
                                    : mean_at(&means, bin, first + at);
        store_lanes(value, out + bin * plane, count);
        pulses += value;
    }
    if (dead == 0)
        return;

    /* A pulse is in the way of the others only. */
    real_lanes load = dead * (is_noisy ? fmax(pulses - 1, (real_lanes)0) : pulses);
    real_lanes live = is_paralysable ? exp(-load) : 1 / (1 + load), kept = 0;
    if (is_noisy) {
        words bits = draw(seed, stream, 0, STAGE_DEAD_TIME, origin + at);
        real_lanes spread = is_paralysable ? 1 - live * (1 + load * load) : live * live * (1 - live);
        kept = some_of(pulses, live, pulses * live * spread, bits.x, bits.y);
    }
    /* The bins draw those that are kept from an urn. */
    for (int bin = 0; bin < bins; bin++) {
        real_lanes own = 0;
        for (int k = 0; k < count; k++)
            LANE(real, own, k) = out[bin * plane + k];
        real_lanes value = own * live;
        if (is_noisy) {
            words bits = draw(seed, stream, (uint)bin, STAGE_DEAD_TIME, origin + at);
            real_lanes share = fmin(kept / fmax(pulses, (real_lanes)1), (real_lanes)1), others = pulses - own;
            value = some_of(own, share, own * share * (1 - share) * others / fmax(pulses - 1, (real_lanes)1),
                            bits.z, bits.w);
            value = fmax(fmin(fmax(value, kept - others), kept), (real_lanes)0);
            kept -= value;
            pulses = others;
        }
        store_lanes(value, out + bin * plane, count);
    }
}
