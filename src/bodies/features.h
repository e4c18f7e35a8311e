/* The thin parts of a body, such as a wire, a fin or a crack, which every sample of a coarse grid may miss.
 */
#pragma once
#include "base/error.h"
#include "base/pose.h"

/* In the body's frame. */
struct syrisc_feature {
    struct syrisc_bounds box;
    double width;
    double normal[3]; /* along which it has that width; zero for any direction */
    double breadth;   /* the least that it measures at right angles to the normal */
    bool is_bound;    /* the box may hold anything of this width or wider */
};

/* A zeroed struct is empty. Free its items. */
struct syrisc_features {
    struct syrisc_feature *items;
    size_t count, capacity;
    double widest;          /* wider ones are not looked for */
    size_t halvings, added; /* where there are too many, 2^halvings that follow each other make one item */
};

bool syrisc_features_add(struct syrisc_features *self, const struct syrisc_feature *feature,
                         struct syrisc_error *err);
/* As rays along z see it, along x and y. It is infinite along an axis whose samples need not resolve it. */
void syrisc_feature_widths(const struct syrisc_feature *self, const struct syrisc_pose *pose,
                           double widths[2]);

enum { SYRISC_BUNDLE_SIDE = 8, SYRISC_BUNDLE = SYRISC_BUNDLE_SIDE * SYRISC_BUNDLE_SIDE };

/* Voxels, or the pixels of a map, with nothing around them. */
struct syrisc_lattice {
    const void *data;
    size_t size[3];
    double pitch[3];
    int dimensions;
    bool labelled;
    double greatest;
    /* Fills `values`, which are zero, with the lines along an axis that start in the square at `corner`. */
    void (*read)(const void *data, int axis, const size_t corner[3], float (*values)[SYRISC_BUNDLE]);
    struct syrisc_bounds (*bounds)(const void *data, const size_t low[3], const size_t high[3]);
    const int *axes; /* the body's axis for each of its own */
};
/* Adds the narrow peaks and dips that stand out from the rest of their lines. */
bool syrisc_lattice_find_features(const struct syrisc_lattice *self, struct syrisc_features *features,
                                  struct syrisc_error *err);
