/* Many balls, from a list or placed at random, in a tree of boxes. [spheres] and [metaballs] are made of
 * them. */
#pragma once
#include "bodies/type.h"

struct syrisc_ball {
    double centre[3], radius;
    double density; /* relative to its material's */
    double number;  /* its place in the list */
};

enum syrisc_container { SYRISC_IN_BOX, SYRISC_IN_CAPILLARY };

enum syrisc_balls_raw { SYRISC_NOT_RAW, SYRISC_RAW_FLOAT32, SYRISC_RAW_FLOAT64 };

struct syrisc_balls {
    /* From the keys. */
    char *file;
    double unit, radius, radius_spread, density_spread, gap, size[3];
    long count, seed;
    int container, raw_type, overlap;

    struct syrisc_ball *items; /* in the order of the tree */
    size_t item_count;
    double least_radius, greatest_radius, greatest_density;
    double cross_section; /* of all together, each times the square of its density */
    double blend_size;    /* of metaballs: the radius of a ball of their volume */
    struct syrisc_tree tree;
};

struct syrisc_balls_rules {
    size_t limit;
    double reach; /* of a ball, in radii */
    bool blend;   /* then random balls may overlap, and none has a density of its own */
};

extern const char *const syrisc_container_choices[], *const syrisc_balls_raw_choices[];

/* The rows that both types have. */
/* clang-format off */
#define SYRISC_BALLS_KEYS                                                                                    \
    {SYRISC_KEY(struct syrisc_balls, file, SYRISC_INPUT_PATH), .absent = "they are placed at random",        \
     .help = "A table (CSV or .npy) with a row for each ball, in the columns x, y, z and radius."},          \
    {SYRISC_KEY(struct syrisc_balls, unit, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,                       \
     .sign = SYRISC_POSITIVE, .absent = "as the titles of the columns say",                                  \
     .help = "The length of one unit of the file, such as 1 um."},                                           \
    {SYRISC_KEY(struct syrisc_balls, raw_type, SYRISC_CHOICE), .choices = syrisc_balls_raw_choices,          \
     .fallback = "none",                                                                                     \
     .help = "The type of a binary file's little-endian numbers, four to a ball, as syris writes them."},    \
    {SYRISC_KEY(struct syrisc_balls, count, SYRISC_WHOLE), .sign = SYRISC_POSITIVE,                          \
     .absent = "they come from the file", .help = "How many balls to place at random."},                     \
    {SYRISC_KEY(struct syrisc_balls, radius, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,                     \
     .sign = SYRISC_POSITIVE, .absent = "needed with count", .help = "The mean radius of random balls."},    \
    {SYRISC_KEY(struct syrisc_balls, radius_spread, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,              \
     .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 um",                                                        \
     .help = "How far the random radii reach to either side of their mean."},                      \
    {SYRISC_KEY(struct syrisc_balls, container, SYRISC_CHOICE), .choices = syrisc_container_choices,         \
     .fallback = "box", .help = "The space that holds the random parts. A capillary's bore runs along y."},  \
    {SYRISC_KEY(struct syrisc_balls, size, SYRISC_TRIPLE), .dimension = SYRISC_LENGTH,                       \
     .sign = SYRISC_POSITIVE, .absent = "needed with count",                                                 \
     .help = "The container's size along x, y and z; for a capillary, diameter, height and diameter."},      \
    {SYRISC_KEY(struct syrisc_balls, seed, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE, .fallback = "0",      \
     .help = "Chooses the random arrangement, which the same seed repeats."}

/* The rows of those that need not blend. */
#define SYRISC_PACKING_KEYS                                                                                  \
    {SYRISC_KEY(struct syrisc_balls, density_spread, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1, \
     .fallback = "0",                                                                                        \
     .help = "How far the random densities reach to either side of the material's, as a share such "         \
             "as 20 %."},                                                                                    \
    {SYRISC_KEY(struct syrisc_balls, gap, SYRISC_SCALAR), .dimension = SYRISC_LENGTH,                        \
     .sign = SYRISC_NOT_NEGATIVE, .fallback = "0 um",                                                        \
     .help = "The least distance between the surfaces of randomly placed parts."},                           \
    {SYRISC_KEY(struct syrisc_balls, overlap, SYRISC_SWITCH), .fallback = "off",                             \
     .help = "Lets randomly placed parts overlap, as the pores of an open foam do."}
/* clang-format on */

/* The body's shape is a struct syrisc_balls. */
bool syrisc_balls_load(struct syrisc_body *body, const struct syrisc_balls_rules *rules,
                       const struct syrisc_loader *loader, struct syrisc_error *err);
void syrisc_balls_release(void *shape);
struct syrisc_parts syrisc_balls_parts(const void *shape);
struct syrisc_detail syrisc_balls_detail(const void *shape, const struct syrisc_pose *pose);

/* The two ways to fill `items`. */
bool syrisc_balls_read(struct syrisc_balls *self, const struct syrisc_section *section,
                       const struct syrisc_balls_rules *rules, const struct syrisc_loader *loader,
                       struct syrisc_error *err);
bool syrisc_balls_scatter(struct syrisc_balls *self, const struct syrisc_section *section,
                          const struct syrisc_balls_rules *rules, struct syrisc_error *err);

/* Of the container that the keys describe. */
bool syrisc_container_check(const struct syrisc_balls *self, const struct syrisc_section *section,
                            struct syrisc_error *err);
double syrisc_container_volume(const struct syrisc_balls *self);
/* A random point of a container of its shape that reaches only so far along each axis. */
void syrisc_container_draw(const struct syrisc_balls *self, const double rooms[3], double point[3],
                           uint64_t *random);
