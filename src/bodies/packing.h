/* Pushes random spheres, ellipsoids or fibres apart until they overlap neither each other nor the wall. */
#pragma once
#include "bodies/balls.h"

/* The semi-axes of an ellipsoid, or of a cylinder whose axis is the second. They are at right angles. */
struct syrisc_axes {
    double axes[3][3];
};

struct syrisc_packing {
    enum syrisc_parts_kind kind;
    const struct syrisc_balls *keys; /* for the container and the gap */
    struct syrisc_ball *balls;
    struct syrisc_axes *forms; /* NULL for spheres */
    size_t count;
    bool turns;    /* the forms may */
    bool overlaps; /* only the wall pushes */
};

/* Also reorders them. `*jams` says that there was no room, which is no failure. */
bool syrisc_packing_relax(struct syrisc_packing *self, uint64_t *random, bool *jams,
                          struct syrisc_error *err);

/* The error for a packing that jams, and would fill this share of its container. Returns false. */
bool syrisc_packing_refuse(const struct syrisc_section *section, double share, struct syrisc_error *err);

/* Where two things push each other. */
struct syrisc_contact {
    double depth;      /* negative where they are apart */
    double normal[3];  /* along which the second is pushed */
    double arms[2][3]; /* from their centres */
};

/* The depth may be more than the true one, never less. Below -`margin` it is not refined. */
struct syrisc_contact syrisc_packing_contact(const struct syrisc_packing *self, size_t a, size_t b,
                                             double margin);
/* How far one reaches from its centre along a unit vector, and with which point. */
double syrisc_packing_reach(const struct syrisc_packing *self, size_t index, const double direction[3],
                            double arm[3]);
/* With a capillary's round wall, which is the second. */
struct syrisc_contact syrisc_packing_round_wall(const struct syrisc_packing *self, size_t index);
