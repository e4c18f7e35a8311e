/* The geometry of a rotation scan, in the plane of its axis. Lengths are in pixels across, as they span the
 * sample. */
#pragma once
#include "retrieve/relative.h"

struct syrisc_views {
    size_t count, width;
    double *angles, *steps; /* of each view, and the share of the rotation that it stands for */
    double first, last;     /* the rotation's ends, half a step beyond the outer views */
    double source;          /* its distance; INFINITY for a parallel beam */
    double axis;            /* the column onto which the rotation axis falls */
    double centre[2];       /* the column and the row that the central ray meets */
    const char *axis_origin;
    bool is_turned; /* the scene rolls or tilts the detector */
};

/* `axis` and `range` are the options' values, or NAN. Refuses what is no circular scan of half a turn or
 * more. Clear the views after a failure too. */
bool syrisc_views_init(struct syrisc_views *self, struct syrisc_relative *relative, double axis, double range,
                       struct syrisc_error *err);
void syrisc_views_clear(struct syrisc_views *self);

bool syrisc_views_are_full_turn(const struct syrisc_views *self);
/* Fills a weight for each column: the view's step, shared among all the views that see the same line. */
void syrisc_views_weigh(const struct syrisc_views *self, size_t view, float *weights);
