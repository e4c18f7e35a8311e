/* Projects the bodies of a scene text into maps on the host. */
#pragma once
#include "bodies/projector.h"
#include "support/testing.h"

/* All bodies form one layer, whose materials stand in the order in which the text first names them. */
struct test_bodies {
    struct syrisc_inputs inputs;
    struct syrisc_texts warnings;
    struct syrisc_document *document;
    struct syrisc_catalogue *catalogue;
    struct syrisc_trajectories *trajectories;
    struct syrisc_bodies bodies;
    struct syrisc_layer layer;
    struct syrisc_pose *poses; /* at time 0; a test may change them */
    enum syrisc_precision precision;
    struct syrisc_projector *projector;
};

/* Begin with a zeroed struct; attachments and the precision may be set first. Relative paths start in the
 * folder of test_path. False leaves the cause in test_error. Clear the struct after a failure too. */
bool test_bodies_read(struct test_bodies *self, const char *text);
void test_bodies_clear(struct test_bodies *self);

/* Lets the device pass for a GPU, or for what it is again, so that a CPU runs the kernels of both. */
void test_act_as_gpu(bool on);

/* Parallel rays through the centres of square pixels about the axis, with no slab. */
struct syrisc_view test_view(long width, long height, double pitch);
/* Thickness as [material][y][x], or NULL with the cause in test_error. Free it. */
double *test_bodies_project(struct test_bodies *self, const struct syrisc_view *view);
/* Reads, projects in single precision and clears; fails the test on any error. */
double *test_project(const char *text, const struct syrisc_view *view);
/* Fails the test unless the text is refused as bad input with these words. */
void test_bodies_refused(const char *text, const char *words);

/* The ray of a sample in the frame of a body at this pose. It crosses the plane's z = 0 at `origin`. */
void test_ray(const struct syrisc_view *view, const struct syrisc_pose *pose, long x, long y,
              double origin[3], double direction[3]);
