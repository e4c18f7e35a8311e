/* A CPU takes a mesh that is alone triangle by triangle, along a whole row of bundles. It sorts the entries
 * of each ray, and apart from them the exits. The ray is within from the nth entry to the nth exit, for every
 * n. */
#include "bodies/solids/mesh.cl"
#include "bodies/solids/results.cl"

#if HAS_SKETCHES && !FINDS_SPANS

#define MOST_LAYERS 12

/* Of exits, and of entries. A lane without one holds infinity. */
struct layers {
    wide depths[2][MOST_LAYERS + 1][ROW];
    int counts[2][ROW];
    uint overflows; /* a bit for each bundle */
};

INLINE void add_layer(struct layers *layers, int enters, int x, wide z)
{
    wide *first = &layers->depths[enters][0][x], rest = wide_greater(*first, z);
    *first = wide_lesser(*first, z);
    ROLLED
    for (int i = 1, *count = &layers->counts[enters][x]; WIDE_ANY(rest < INFINITY); i++) {
        wide *layer = &layers->depths[enters][i][x], other = i < *count ? *layer : (wide)INFINITY;
        *layer = wide_lesser(other, rest);
        rest = wide_greater(other, rest);
        *count += i == *count & i < MOST_LAYERS;
        layers->overflows |= (uint)(i == MOST_LAYERS) << x;
    }
}

APART void add_exact_layers(struct layers *layers, int x, const struct rays *rays,
                            const struct candidate *triangle)
{
    wide sense = exact_sense(rays, triangle), z = triangle_depth(rays, triangle);
    ROLLED
    for (int enters = 0; enters < 2; enters++)
        add_layer(layers, enters, x, sense == 2 * enters - 1 ? z : (wide)INFINITY);
}

/* The first and last bundle of a row that lie on the inner side of all edges. */
INLINE int2 bundles_met(const struct candidate *triangle, const struct window *window, int line)
{
    float first = 4 * window->first[0], last = 4 * window->last[0];
    if (last > first + 4) {
        float4 a = triangle->edges[0], b = triangle->edges[1];
        float4 ends =
            (b * (4 * line + 1.5f) + 1.5f * fabs(b) + triangle->edges[2] + 2 * triangle->doubt) / -a;
        float4 lows = a > 0 ? ends : first, highs = a < 0 ? ends : last;
        float low = LARGER(LARGER(lows.x, lows.y), LARGER(lows.z, first));
        float high = -LARGER(LARGER(-highs.x, -highs.y), LARGER(-highs.z, -last));
        first = low < MOST_TILE_WIDTH ? low : MOST_TILE_WIDTH;
        last = LARGER(high, -1.0f);
    }
    return (int2)((int)first, (int)last) >> 2;
}

/* Returns a bit for each bundle that has too many layers, and is left out. */
INLINE uint add_mesh_layers(struct row *row, const struct job *job, const struct rays *rays)
{
    const struct list *list = job->list;
    struct layers layers;
    layers.overflows = 0;
    struct rays own = *rays;
    int line = job->line.y;
    ROLLED
    for (int x = 0; x < row_width(job); x++) {
        layers.depths[0][0][x] = layers.depths[1][0][x] = INFINITY;
        layers.counts[0][x] = layers.counts[1][x] = 1;
    }
    for (int word = 0; 32 * word < job->count; word++)
        for (uint bits = row_bits(job, word); bits;) {
            int place = take_next(list, word, &bits);
            const struct candidate triangle = list->candidates[place];
            if (triangle.kind != TRIANGLE)
                continue;
            int2 met = bundles_met(&triangle, &list->windows[place], line);
            ROLLED
            for (int x = met.x; x <= met.y; x++) {
                int16 misses;
                own.x = rays[x].x;
                own.slope_x = rays[x].slope_x;
                if (sketch_triangle((int2)(x, line), &triangle, &misses))
                    add_layer(&layers, triangle.enters, x,
                              convert_long16(misses) ? (wide)INFINITY : triangle_depth(&own, &triangle));
                else
                    add_exact_layers(&layers, x, &rays[x], &list->candidates[place]);
            }
        }
    row_open(row, job, job->target);
    ROLLED
    for (int x = 0; x < row_width(job); x++) {
        wide length = 0, reached = job->cast->near;
        ROLLED
        for (int i = 0; i < layers.counts[1][x]; i++) {
            wide end = wide_lesser(i < layers.counts[0][x] ? layers.depths[0][i][x] : (wide)INFINITY,
                                   (wide)job->cast->far);
            length += wide_greater(end - wide_greater(layers.depths[1][i][x], reached), (wide)0);
            reached = wide_greater(reached, end);
        }
        if (!(layers.overflows >> x & 1))
            row_add(row, job, x, job->target, length * rays[x].stretch);
    }
    return layers.overflows;
}

#endif
