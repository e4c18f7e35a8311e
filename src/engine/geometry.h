/* A plan's bodies as a piece sees them at one instant from one point of the source, on one queue. */
#pragma once
#include "plan/piece.h"

struct syrisc_geometry {
    const struct syrisc_plan *plan;
    struct syrisc_buffer *maps; /* of the slab that was projected last; the renderer's */

    struct syrisc_projector *projector;
    struct syrisc_pose *poses;
    const struct syrisc_body **visible;
    double source[2];
    double aside[2];      /* by which the rays end beside their samples */
    double shift[2];      /* of the samples in the image, where the plan holds its first plane */
    double near, far;     /* a slab that narrows every other */
    bool is_section;      /* parallel rays through the sample's plane, for a slice of a volume */
    bool softens;         /* the rims of round solids */
    bool without_sample;  /* for a flat */
    const bool *left_out; /* as in the frame */
};

/* Clear it after a failure too. */
bool syrisc_geometry_init(struct syrisc_geometry *self, struct syrisc_projector *projector,
                          const struct syrisc_plan *plan, struct syrisc_error *err);
void syrisc_geometry_clear(struct syrisc_geometry *self);

/* Places everything along axes that are turned by `angle`. */
void syrisc_geometry_arrange(struct syrisc_geometry *self, const struct syrisc_frame *frame, double time,
                             const double source[2], double angle);
/* The pixels whose rays may meet a box in a body's own frame, from any of the plan's source points. */
struct syrisc_box syrisc_geometry_shadow(const struct syrisc_geometry *self, const struct syrisc_body *body,
                                         const struct syrisc_bounds *own);

bool syrisc_geometry_is_empty(const struct syrisc_geometry *self, const struct syrisc_piece *piece);
/* The samples of the piece, from low to high - 1, whose rays may meet a slab's bodies, or else any body of a
 * `material` that is not NULL. False for none. */
bool syrisc_geometry_cover(const struct syrisc_geometry *self, const struct syrisc_piece *piece, size_t slab,
                           const struct syrisc_material *material, long low[2], long high[2]);
/* Of the first slab, only what a patch lights. */
bool syrisc_geometry_project(struct syrisc_geometry *self, const struct syrisc_piece *piece, size_t slab,
                             struct syrisc_error *err);
/* The same for any samples, into any maps. */
bool syrisc_geometry_project_along(struct syrisc_geometry *self, const struct syrisc_line lines[2],
                                   const long count[2], size_t slab, struct syrisc_buffer *maps,
                                   struct syrisc_error *err);
/* The transpose of projecting: from the gradient by a slab's maps to that by the variables. */
bool syrisc_geometry_reverse(struct syrisc_geometry *self, const struct syrisc_piece *piece, size_t slab,
                             struct syrisc_buffer *slopes, struct syrisc_error *err);
