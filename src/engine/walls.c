/* Fits a pass's samples between the walls of boxes, slits, bars and voxels. Other grids misplace each step by
 * up to half a sample, and take hundreds to a pixel before that no longer shows. */
#include "bodies/walls.h"
#include "engine/block.h"
#include "propagation/transfer.h"

/* A wall may lie so many tolerances, in pixels, from where it is taken to be. */
static const double SLACK = 0.5;
/* Samples are fitted from so many a pixel on, unless that takes more than this many times as many. */
static const double FITS_FROM = 2, MOST_GROWTH = 1.4;

/* Narrows the period until a place lies on the lattice too. */
static void take_in(struct syrisc_wall_lattice *self, double place, double slack)
{
    if (self->kind == SYRISC_NO_WALLS)
        *self = (struct syrisc_wall_lattice){SYRISC_KNOWN_WALLS, place, 0};
    double distance = fabs(place - self->offset), period = self->period, rest = distance;
    /* Far tighter than the slack, which the periods up to the farthest wall must share. */
    while (rest > slack * 1e-3) {
        double next = period > 0 ? fabs(remainder(period, rest)) : 0;
        period = rest;
        rest = next;
    }
    self->period = period;
}

/* By how many pixels a wall leans from its place, along the rays and along its own length. */
static double lean_of(const struct syrisc_plan *plan, const struct syrisc_body *body,
                      const struct syrisc_pose *pose, int own, int axis)
{
    struct syrisc_bounds bounds = syrisc_body_bounds(body), box = syrisc_pose_bounds(pose, &bounds);
    double width = plan->pixel[axis] * (double)plan->pixels[axis];
    double slope = fmax(-plan->corner[axis], plan->corner[axis] + width) / plan->experiment->source.distance;
    double lean = 0;
    for (int other = 0; other < 3; other++)
        if (other != axis)
            lean += (fabs(pose->rotation[other][own]) + (other == 2 ? slope : 0)) *
                    fmin(box.high[other] - box.low[other], 1);
    return lean / 2 / plan->pixel[axis];
}

static void add_body(struct syrisc_block *self, const struct syrisc_body *body, int axis)
{
    const struct syrisc_renderer *renderer = self->renderer;
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_pose *pose = &renderer->geometry.poses[body->index];
    struct syrisc_wall_lattice *lattice = &self->walls[axis];
    double slack = SLACK * plan->tolerance,
           reach = fmax(renderer->cells->ring + (double)plan->refinement.cell,
                        SYRISC_FARTHEST_TAPER * plan->refinement.farthest[0]);
    double low = (double)renderer->cells->first[axis] - reach,
           high = low + (double)renderer->cells->size[axis] + 2 * reach;
    double pixel =
        plan->pixel[axis] * syrisc_magnification(plan->experiment, body->distance + pose->position[2]);
    int own = 0;
    for (int i = 1; i < 3; i++)
        own = fabs(pose->rotation[axis][i]) > fabs(pose->rotation[axis][own]) ? i : own;
    struct syrisc_walls walls;
    double lean = lean_of(plan, body, pose, own, axis);
    if (!syrisc_body_walls(body, pose, own, &walls))
        lattice->kind = SYRISC_UNKNOWN_WALLS;
    /* One that leans by more than a pixel is placed right on average. */
    for (size_t i = 0; i < walls.count && lean < 1 && lattice->kind != SYRISC_UNKNOWN_WALLS; i++) {
        double place = (pose->position[axis] + pose->rotation[axis][own] * walls.places[i]) / pixel -
                       plan->corner[axis] / plan->pixel[axis];
        if (walls.period == 0 && (place < low || place > high))
            continue;
        double period = walls.period / pixel;
        place = period > 0 ? low + remainder(place - low, period) : place;
        take_in(lattice, place, slack);
        take_in(lattice, place + period, slack);
        lattice->kind = lean > slack || plan->point_count > 1 ? SYRISC_UNKNOWN_WALLS : lattice->kind;
    }
}

void syrisc_block_add_walls(struct syrisc_block *self, const struct syrisc_body *body)
{
    const struct syrisc_plan *plan = self->renderer->plan;
    /* The passes of a history must also serve walls that have moved. */
    bool may_fit = !self->renderer->watcher.history && !plan->beamline.periodic &&
                   !plan->first.method->has_envelopes && !plan->experiment->source.trajectory;
    for (int axis = 0; axis < 2 && may_fit; axis++)
        if (self->walls[axis].kind != SYRISC_UNKNOWN_WALLS && !plan->refinement.same_along[axis])
            add_body(self, body, axis);
}

void syrisc_pass_fit_walls(const struct syrisc_block *self, struct syrisc_pass *pass, int axis)
{
    const struct syrisc_wall_lattice *walls = &self->walls[axis];
    double wished = pass->samples[axis];
    double samples = walls->period > 0 ? ceil(wished * walls->period * (1 - 1e-9)) / walls->period : wished;
    pass->fits_walls[axis] = walls->kind == SYRISC_KNOWN_WALLS && pass->angle == 0 && wished >= FITS_FROM &&
                             samples <= MOST_GROWTH * wished;
    if (!pass->fits_walls[axis])
        return;
    pass->samples[axis] = fabs(samples - round(samples)) < 1e-9 * samples ? round(samples) : samples;
    double phase = walls->offset * pass->samples[axis] + 0.5;
    pass->phase[axis] = phase - floor(phase);
}
