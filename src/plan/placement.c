/* Warns of bodies that stand where the user hardly meant them to, or where a result needs explaining. */
#include "bodies/type.h"
#include "detectors/panel.h"
#include "plan/steps.h"

static const struct syrisc_pose *poses_in(const struct syrisc_planner *planner, size_t snapshot)
{
    return planner->snapshots.poses + snapshot * planner->snapshots.body_count;
}

static bool check_guest(const struct syrisc_planner *planner, const struct syrisc_body *body,
                        struct syrisc_error *err)
{
    for (size_t i = 0; i < planner->snapshots.count; i++)
        if (!syrisc_body_is_apart(body, body->host, poses_in(planner, i)))
            return true;
    return syrisc_section_warn(
        body->section, "inside", planner->warnings, err,
        "it lies wholly outside %s, and displaces none of it; `inside` does not move a body",
        body->host->name);
}

static bool holds_source(const struct syrisc_body *body, const struct syrisc_pose *pose, double to_source)
{
    struct syrisc_pose into_body = syrisc_pose_invert(pose);
    double point[3];
    syrisc_pose_apply(&into_body, (double[]){0, 0, -(to_source + body->distance)}, point);
    if (body->type->solid) {
        struct syrisc_solid solid = body->type->solid(body->shape);
        return syrisc_solid_holds(&solid, point, 0);
    }
    struct syrisc_bounds bounds = syrisc_body_bounds(body);
    for (int axis = 0; axis < 3; axis++)
        if (point[axis] <= bounds.low[axis] || point[axis] >= bounds.high[axis])
            return false;
    return true;
}

static bool check_source(const struct syrisc_planner *planner, const struct syrisc_body *body,
                         struct syrisc_error *err)
{
    double to_source = planner->plan->experiment->source.distance;
    for (size_t i = 0; isfinite(to_source) && i < planner->snapshots.count; i++)
        if (holds_source(body, syrisc_snapshot_pose(&planner->snapshots, i, body), to_source))
            return syrisc_section_warn(body->section, NULL, planner->warnings, err,
                                       "the source lies within %s; check its size and the source's distance",
                                       body->type->solid ? "this body" : "this body's bounds");
    return true;
}

/* A detector in the body's own plane stands for contact with it, wherever it lies. */
static bool check_detector(const struct syrisc_planner *planner, const struct syrisc_body *body,
                           struct syrisc_error *err)
{
    struct syrisc_bounds own = syrisc_body_bounds(body);
    double path = planner->plan->distance - body->distance;
    bool is_behind = path > 0;
    for (size_t i = 0; is_behind && i < planner->snapshots.count; i++)
        is_behind =
            syrisc_pose_bounds(syrisc_snapshot_pose(&planner->snapshots, i, body), &own).low[2] > path;
    return !is_behind ||
           syrisc_section_warn(body->section, "position", planner->warnings, err,
                               "it lies behind the detector, which is %s from its plane, and still casts a "
                               "shadow; check the position and its unit",
                               syrisc_show_length(path).text);
}

/* Takes the shadows of all snapshots together, since a body may cross the image between two. */
static bool may_show(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_detector *detector = &plan->experiment->detector;
    struct syrisc_bounds own = syrisc_body_bounds(body);
    double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < planner->snapshots.count; i++) {
        struct syrisc_bounds box =
            syrisc_pose_bounds(syrisc_snapshot_pose(&planner->snapshots, i, body), &own);
        for (int end = 0; end < 2; end++) {
            double scale =
                syrisc_magnification(plan->experiment, body->distance + (end ? box.high : box.low)[2]);
            if (!(scale > 0 && isfinite(scale)))
                return true;
            for (int axis = 0; axis < 2; axis++) {
                low[axis] = fmin(low[axis], box.low[axis] * plan->magnification / scale);
                high[axis] = fmax(high[axis], box.high[axis] * plan->magnification / scale);
            }
        }
    }
    for (int axis = 0; axis < 2; axis++) {
        double half = detector->pitch[axis] * (double)detector->pixels[axis] / 2;
        if (low[axis] > detector->centre[axis] + half || high[axis] < detector->centre[axis] - half)
            return false;
    }
    return true;
}

static bool is_endless(const struct syrisc_body *body)
{
    return isinf(syrisc_body_bounds(body).high[1]);
}

/* True where the rod's axis runs through the block's bounds, which are wider than it every way. */
static bool pierces(const struct syrisc_body *rod, const struct syrisc_body *block,
                    const struct syrisc_pose *poses)
{
    struct syrisc_pose into_block = syrisc_pose_invert(&poses[block->index]);
    struct syrisc_pose pose = syrisc_pose_compose(&into_block, &poses[rod->index]);
    struct syrisc_bounds box = syrisc_body_bounds(block);
    double first = -INFINITY, last = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        double low = (box.low[axis] - pose.position[axis]) / pose.rotation[axis][1];
        double high = (box.high[axis] - pose.position[axis]) / pose.rotation[axis][1];
        first = fmax(first, fmin(low, high));
        last = fmin(last, fmax(low, high));
        if (box.high[axis] - box.low[axis] <= 2 * syrisc_body_bounds(rod).high[0])
            return false;
    }
    return first < last;
}

/* A thin fibre is larger than any block if it is endless, which is easily forgotten. */
static bool check_rods(const struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_layer *contents = &planner->plan->contents;
    const struct syrisc_body *block = NULL;
    for (size_t i = 0; i < contents->body_count; i++) {
        const struct syrisc_body *body = contents->bodies[i];
        if (!body->adds && !body->host && !is_endless(body) && syrisc_body_parts(body).solid_count == 1 &&
            (!block || body->rank.most_size > block->rank.most_size))
            block = body;
    }
    for (size_t i = 0; block && i < contents->body_count; i++) {
        const struct syrisc_body *rod = contents->bodies[i];
        if (!rod->adds && !rod->host && is_endless(rod) && rod->distance == block->distance &&
            rod->materials[0] != block->materials[0] && pierces(rod, block, poses_in(planner, 0)))
            return syrisc_section_warn(rod->section, NULL, planner->warnings, err,
                                       "it is endless, so %s is the smaller and fills what they share; for "
                                       "the opposite, write inside = %s",
                                       block->name, block->name);
    }
    return true;
}

static bool check_image(const struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_layer *contents = &plan->contents;
    /* A zoom's window or a turned panel need not lie behind the bodies, and a sweep may well take them out of
     * view. */
    bool shows = !contents->body_count || plan->first.method->has_own_grid || plan->experiment->scan.sweeps ||
                 syrisc_panel_is_turned(&plan->experiment->detector);
    for (size_t i = 0; i < contents->body_count; i++) {
        const struct syrisc_body *body = contents->bodies[i];
        if ((body->host && !check_guest(planner, body, err)) || !check_source(planner, body, err) ||
            !check_detector(planner, body, err))
            return false;
        shows = shows || may_show(planner, body);
    }
    return shows ||
           syrisc_section_warn(
               contents->bodies[0]->section, "position", planner->warnings, err,
               "%s outside the image, which shows at most fringes; check the positions and their units",
               contents->body_count > 1 ? "this body and all others lie" : "this body lies");
}

static bool check_truth(const struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    bool volume = plan->product->is_volume, ok = true;
    for (size_t i = 0; ok && i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        if (body->on_stage && body->host && !body->host->on_stage)
            ok = syrisc_section_warn(
                body->section, "inside", planner->warnings, err,
                "%s is off the stage, so the ground truth is the difference from it: delta and beta may be "
                "negative, and so is the thickness that is displaced",
                body->host->name);
        if (ok && volume && plan->specimen.body && body->distance != plan->specimen.distance)
            ok = syrisc_section_warn(body->section, "distance", planner->warnings, err,
                                     "the true volume lays this body's plane over that of %s",
                                     plan->specimen.body->name);
    }
    return ok;
}

bool syrisc_plan_placement(struct syrisc_planner *planner, struct syrisc_error *err)
{
    if (!planner->plan->product->propagates)
        return check_truth(planner, err);
    return !planner->plan->product->is_detected || (check_image(planner, err) && check_rods(planner, err));
}
