/* What src/bodies/tracer.c hands to trace.cl, and the rays of a work-item.
 *
 * A team searches the bodies once for a tile of rays, and then takes those in bundles. On a CPU the team is
 * one work-item, with 4 x 4 rays in its vectors. On a GPU it is a work-group of 8 x 8, with a ray each. A
 * place on a ray is given by its z. */
#include "bodies/solids/convex.cl"

#if LANES == 1
#define LANE_WIDTH 1
#define MOST_CANDIDATES 96
#define MOST_PIECES (HAS_OVERLAPS ? 32 : 8)
#define MOST_HITS 32
#define SUMS 4
#else
#define LANE_WIDTH 4
#define MOST_CANDIDATES 2048
#define MOST_PIECES 256
#define MOST_HITS 512
#define SUMS 16
#endif
#define HAS_BALLS (HAS_SPHERES || HAS_GRAINS)
#define TEAM (TEAM_WIDTH * TEAM_WIDTH)
#define BUNDLE_WIDTH (TEAM_WIDTH * LANE_WIDTH)
#define MOST_TILE_WIDTH 64

#if TEAM > 1
#define SHARED local
#define WORKER ((int)(get_local_id(1) * TEAM_WIDTH + get_local_id(0)))
#define MEET() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define SHARED
#define WORKER 0
#define MEET()
#endif

/* For what a CPU needs seldom or in several places, and takes long to compile where it is inlined. */
#if TEAM == 1
#define APART static __attribute__((noinline))
#else
#define APART INLINE
#endif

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

#if LANES == 1
typedef coord strip;
#define STRIP_NUMBERS 0
#define IN_COLUMNS(values) (values)
#define IN_ROWS(values) (values)
#else
typedef coord4 strip; /* a value for each column of a work-item's rays, or for each row */
#define STRIP_NUMBERS (strip)(0, 1, 2, 3)
#define IN_COLUMNS(values) (values).s0123012301230123
#define IN_ROWS(values) (values).s0000111122223333
#endif

/* The points (x + slope_x * z, y + slope_y * z, z). */
struct rays {
    strip x, y, slope_x, slope_y;
    wide stretch, shrink; /* the path for each unit of z, and one over its square */
};

/* Up to this square of a slope, short series give `stretch` and `shrink` to double precision. */
#define GENTLE_LEAN 1e-4f

/* `spread` is one over the distance of the source, or 0. */
INLINE struct rays rays_from(const struct cast *cast, int2 sample, coord spread, bool are_gentle)
{
    struct rays rays = {.stretch = (wide)1, .shrink = (wide)1};
    rays.x = cast->origin[0] + ((coord)(cast->first[0] + sample.x) + STRIP_NUMBERS) * cast->pitch[0];
    rays.y = cast->origin[1] + ((coord)(cast->first[1] + sample.y) + STRIP_NUMBERS) * cast->pitch[1];
    if (spread == 0)
        return rays;
    rays.slope_x = (rays.x - cast->source[0]) * spread;
    rays.slope_y = (rays.y - cast->source[1]) * spread;
    strip across = rays.slope_x * rays.slope_x, down = rays.slope_y * rays.slope_y;
    wide lean = IN_COLUMNS(across) + IN_ROWS(down);
    if (are_gentle) {
        rays.stretch = 1 + lean * (0.5f + lean * (-0.125f + lean * 0.0625f));
        rays.shrink = 1 - lean * (1 - lean * (1 - lean));
    } else {
        rays.stretch = sqrt(1 + lean);
        rays.shrink = 1 / (1 + lean);
    }
    return rays;
}

INLINE int2 lane_sample(int2 sample, int lane)
{
    return sample + (int2)(lane % LANE_WIDTH, lane / LANE_WIDTH);
}
