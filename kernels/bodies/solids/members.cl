/* What src/bodies/tracer.c hands to trace.cl, and the rays of a work-item.
 *
 * On a CPU a work-item takes a tile of 8 x 8 bundles, each of 4 x 4 rays in its vectors, and searches the
 * bodies once for all of them. On a GPU it takes one ray. A place on a ray is given by its z. */
#include "bodies/solids/convex.cl"

#if LANES == 1
#define BUNDLE_WIDTH 1
#define TILE_BUNDLES 1
#define LANE_COLUMNS 0
#define LANE_ROWS 0
#define MOST_PIECES 32
#define MOST_HITS 32
#define SUMS 4
#else
#define BUNDLE_WIDTH 4
#define TILE_BUNDLES 8
#define LANE_COLUMNS (wide)(0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3)
#define LANE_ROWS (wide)(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3)
#define MOST_PIECES 256
#define MOST_HITS 512
#define SUMS 16
#endif
#define BUNDLE_SIZE (int2)(BUNDLE_WIDTH, LANES / BUNDLE_WIDTH)

/* For loops that gain nothing from unrolling, and take long to compile with it. */
#define ROLLED _Pragma("nounroll")

/* As enum syrisc_parts_kind, and the parts of a mesh. */
enum kind { CONVEX, SPHERES, ELLIPSOIDS, FIBRES, METABALLS, MESH, TRIANGLE };

/* A body that takes part in a launch. */
struct member {
    struct pose pose;
    struct solid solid;
    coord near, far;
    int low[2], high[2]; /* the samples that it covers */
    int kind;
    int target;                               /* the map of its material; -1 where it only displaces others */
    int is_background;                        /* only what the others take from it counts */
    int is_disjoint;                          /* its parts take nothing from each other */
    int mesh_number;                          /* among the launch's meshes */
    uint least_size, most_size, order;        /* see struct syrisc_rank */
    uint nodes, first_item, numbers, indices; /* where its parts are */
};

/* The twins of the structs in src/bodies/balls.h. */
struct ball {
    coord centre[3], radius, density, number;
};

struct grain {
    struct ball ball;
    coord axes[3][3];
};

/* Four boxes. Node n has the children 4n + 1 to 4n + 4, which from `first_item` on are the body's parts. */
struct node {
    float4 centres[3], halves[3];
};

struct scene {
    global const struct member *members;
    global const int *listed, *listed_end; /* the members that may meet the tile */
    global const struct node *nodes;
    global const coord *numbers;
    global const uint *indices;
};

/* The lower rank fills the space that two solids share. */
INLINE ulong rank_of(global const struct member *member, coord radius, uint number)
{
    uint size = as_uint((float)radius);
    size = size < member->least_size ? member->least_size : size;
    size = size > member->most_size ? member->most_size : size;
    return (ulong)size << 32 | (member->order - number);
}

/* The points (x + slope_x * z, y + slope_y * z, z). */
struct rays {
    wide x, y, slope_x, slope_y;
    wide stretch, shrink; /* the path for each unit of z, and one over its square */
};

INLINE struct rays rays_from(const struct cast *cast, int2 sample)
{
    struct rays rays = {.stretch = (wide)1, .shrink = (wide)1};
    rays.x = cast->origin[0] + ((coord)(cast->first[0] + sample.x) + LANE_COLUMNS) * cast->pitch[0];
    rays.y = cast->origin[1] + ((coord)(cast->first[1] + sample.y) + LANE_ROWS) * cast->pitch[1];
    if (cast->diverges) {
        coord inverse = 1 / cast->source[2];
        rays.slope_x = (cast->source[0] - rays.x) * inverse;
        rays.slope_y = (cast->source[1] - rays.y) * inverse;
        wide square = 1 + rays.slope_x * rays.slope_x + rays.slope_y * rays.slope_y;
        rays.stretch = sqrt(square);
        rays.shrink = 1 / square;
    }
    return rays;
}

INLINE int2 lane_sample(int2 sample, int lane)
{
    return sample + (int2)(lane % BUNDLE_WIDTH, lane / BUNDLE_WIDTH);
}
