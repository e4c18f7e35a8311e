/* Sorts a plan's bodies into planes along the beam, and cuts deep matter into slabs. */
#include "bodies/type.h"
#include "plan/steps.h"

/* The share of the propagation distance that a sample's depth may reach before a literal run warns. */
static const double THIN_SAMPLE = 0.04;
/* A slab is so many times as deep as the RMS distance of its edges from its middle. */
static const double DEPTH_PER_OFFSET = 3;

struct depth {
    double near, far;
};

/* A body, with the z that it covers in any snapshot, and the z at which rays graze it. */
struct placed {
    const struct syrisc_body *body;
    struct depth whole, edges;
    long elements;
};

static struct depth join(struct depth a, struct depth b)
{
    return (struct depth){fmin(a.near, b.near), fmax(a.far, b.far)};
}

/* How much of a body's depth, at each end, holds no edge. Rays graze a round solid about its middle, and a
 * wall along the beam acts from there, unless the detector is as near as the body is deep. */
static double inset(const struct syrisc_planner *planner, const struct syrisc_body *body,
                    const struct syrisc_pose *pose, const struct syrisc_bounds *box)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_detail *detail = &planner->details[body->index];
    double half = (box->high[2] - box->low[2]) / 2,
           path = plan->distance - body->distance - pose->position[2];
    if (body->type->is_optic || (detail->same_along[0] && detail->same_along[1]))
        return detail->elements > 1 ? 0 : half;
    const double *beam = pose->rotation[2];
    bool faces_beam = fmax(fmax(fabs(beam[0]), fabs(beam[1])), fabs(beam[2])) > 1 - 1e-12;
    if (!body->type->solid || (detail->radius == 0 && !faces_beam))
        return 0;
    double off_axis = hypot(fmax(-plan->corner[0], plan->corner[0] + plan->beamline.smoothing.width[0]),
                            fmax(-plan->corner[1], plan->corner[1] + plan->beamline.smoothing.width[1])) /
                      plan->experiment->source.distance;
    struct syrisc_bounds own = syrisc_body_bounds(body);
    double core = half;
    for (int axis = 0; axis < 3 && !faces_beam; axis++)
        core = fmin(core, (own.high[axis] - own.low[axis]) / 2);
    return core * (1 - fmin(fmax(path > core ? core / path : 1, off_axis), 1));
}

/* An endless body counts as far as the image is wide. */
static struct placed place(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const struct syrisc_plan *plan = planner->plan;
    double reach = hypot(plan->beamline.smoothing.width[0], plan->beamline.smoothing.width[1]);
    struct syrisc_bounds own = syrisc_body_bounds(body);
    for (int axis = 0; axis < 3; axis++) {
        own.low[axis] = isinf(own.low[axis]) ? -reach / 2 : own.low[axis];
        own.high[axis] = isinf(own.high[axis]) ? reach / 2 : own.high[axis];
    }
    const struct depth none = {INFINITY, -INFINITY};
    struct placed placed = {body, none, none, planner->details[body->index].elements};
    for (size_t i = 0; i < planner->snapshots.count; i++) {
        const struct syrisc_pose *pose = syrisc_snapshot_pose(&planner->snapshots, i, body);
        struct syrisc_bounds box = syrisc_pose_bounds(pose, &own);
        double within = inset(planner, body, pose, &box);
        placed.whole = join(placed.whole, (struct depth){box.low[2], box.high[2]});
        placed.edges = join(placed.edges, (struct depth){box.low[2] + within, box.high[2] - within});
    }
    /* Matter beyond the detector acts in its plane, and none acts at the source. */
    double first = -0.99 * (plan->experiment->source.distance + body->distance),
           last = plan->distance - body->distance;
    placed.edges =
        (struct depth){fmin(fmax(placed.edges.near, first), last), fmin(fmax(placed.edges.far, first), last)};
    return placed;
}

static int along_beam(const void *a, const void *b)
{
    const struct syrisc_body *x = ((const struct placed *)a)->body, *y = ((const struct placed *)b)->body;
    if (x->distance != y->distance)
        return x->distance < y->distance ? -1 : 1;
    if (x->on_stage != y->on_stage)
        return x->on_stage ? -1 : 1;
    return x->index < y->index ? -1 : 1;
}

static int by_depth(const void *a, const void *b)
{
    const struct placed *x = a, *y = b;
    if (x->body->distance == y->body->distance && x->whole.near != y->whole.near)
        return x->whole.near < y->whole.near ? -1 : 1;
    return along_beam(a, b);
}

static int by_index(const void *a, const void *b)
{
    const struct syrisc_body *x = *(const struct syrisc_body *const *)a,
                             *y = *(const struct syrisc_body *const *)b;
    return x->index < y->index ? -1 : 1;
}

static int by_place(const void *a, const void *b)
{
    const struct syrisc_slab *x = a, *y = b;
    if (x->z != y->z)
        return x->z < y->z ? -1 : 1;
    return x->layer.bodies[0]->index < y->layer.bodies[0]->index ? -1 : 1;
}

static struct placed *place_all(const struct syrisc_planner *planner, bool by_own_depth,
                                struct syrisc_error *err)
{
    const struct syrisc_layer *contents = &planner->plan->contents;
    struct placed *placed = syrisc_calloc(contents->body_count, sizeof *placed, err);
    for (size_t i = 0; placed && i < contents->body_count; i++)
        placed[i] = place(planner, contents->bodies[i]);
    if (placed)
        qsort(placed, contents->body_count, sizeof *placed, by_own_depth ? by_depth : along_beam);
    return placed;
}

double syrisc_plan_depth(const struct syrisc_planner *planner)
{
    const struct syrisc_layer *contents = &planner->plan->contents;
    struct depth edges = {INFINITY, -INFINITY};
    for (size_t i = 0; i < contents->body_count; i++) {
        struct placed placed = place(planner, contents->bodies[i]);
        if (placed.elements <= 1)
            edges = join(edges, placed.edges);
    }
    return fmax(edges.far - edges.near, 0) / 2;
}

static bool add_slab(struct syrisc_plan *plan, size_t *capacity, struct syrisc_slab slab,
                     struct syrisc_error *err)
{
    if (slab.layer.body_count && plan->slab_count == SYRISC_MAX_PLANES)
        return syrisc_section_refuse(slab.layer.bodies[0]->section, "distance", err,
                                     "a scene holds at most %d planes and slices", SYRISC_MAX_PLANES);
    if (!syrisc_reserve(&plan->slabs, capacity, plan->slab_count + 1, sizeof slab, err))
        return false;
    plan->slabs[plan->slab_count] = slab;
    return syrisc_layer_collect(&plan->slabs[plan->slab_count++].layer, err);
}

/* The outer slabs are open-ended, so that no frame loses a part that the snapshots missed. */
static bool cut(struct syrisc_plan *plan, size_t *capacity, struct syrisc_layer layer, struct depth depth,
                long slices, struct syrisc_error *err)
{
    double step = (depth.far - depth.near) / (double)slices, distance = layer.bodies[0]->distance;
    for (long i = 0; i < slices; i++) {
        const struct syrisc_slab slab = {
            .layer = layer,
            .distance = distance,
            .near = i ? depth.near + (double)i * step : -INFINITY,
            .far = i + 1 < slices ? depth.near + (double)(i + 1) * step : INFINITY,
            .z = fmin(distance + (depth.near + ((double)i + 0.5) * step), plan->distance)};
        if (!add_slab(plan, capacity, slab, err))
            return false;
    }
    return true;
}

static bool warn_of_depth(struct syrisc_planner *planner, const struct syrisc_body *body, struct depth depth,
                          struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    double extent = fmax(depth.far, 0) - fmin(depth.near, 0), path = plan->distance - body->distance;
    return !plan->product->is_detected || plan->experiment->simulation.slices > 0 ||
           syrisc_path_from(plan, body->distance) <= 0 || extent <= THIN_SAMPLE * path ||
           syrisc_section_warn(
               body->section, NULL, planner->warnings, err,
               "the sample covers %s along the beam, %.0f %% of the %s to the detector, but a "
               "literal run has it act in one plane; set `slices` or `tolerance` in [simulation]",
               syrisc_show_length(extent).text, 100 * extent / path, syrisc_show_length(path).text);
}

/* As many slices of the sample as the scene asks for, and one plane for all else in each frame. */
static bool cut_as_given(struct syrisc_planner *planner, const struct placed *placed, size_t *capacity,
                         struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_body **bodies = plan->contents.bodies;
    long slices = plan->product->propagates ? plan->experiment->simulation.slices : 1;
    for (size_t first = 0, end, count = plan->contents.body_count; first < count; first = end) {
        const struct syrisc_body *lead = bodies[first];
        bool is_cut = slices > 1 && lead->on_stage;
        struct depth depth = {INFINITY, -INFINITY};
        for (end = first;
             end < count && bodies[end]->distance == lead->distance && (!is_cut || bodies[end]->on_stage);
             end++)
            if (bodies[end]->on_stage)
                depth = join(depth, placed[end].whole);
        if (is_cut && lead->distance + depth.near <= -plan->experiment->source.distance)
            return syrisc_section_refuse(plan->experiment->simulation.section, "slices", err,
                                         "the sample reaches from z = %s to %s, past the source",
                                         syrisc_show_length(lead->distance + depth.near).text,
                                         syrisc_show_length(lead->distance + depth.far).text);
        const struct syrisc_layer layer = {.bodies = bodies + first, .body_count = end - first};
        if (!cut(plan, capacity, layer, is_cut ? depth : (struct depth){0, 0}, is_cut ? slices : 1, err) ||
            !warn_of_depth(planner, lead, depth, err))
            return false;
    }
    return true;
}

/* Lenses that act in one plane move the focus by a sixth of their depth, over the square of the slices. That
 * is measured against the depth of focus. A slice holds whole lenses. */
static double stack_slices(const struct syrisc_planner *planner, const struct placed *placed, size_t count,
                           long elements, double depth)
{
    const struct syrisc_plan *plan = planner->plan;
    double angle = 0;
    for (size_t i = 0; i < count; i++) {
        const struct syrisc_body *body = placed[i].body;
        angle += plan->strengths[body->index].delta * planner->details[body->index].slope;
        if (!body->type->is_optic)
            return (double)elements;
    }
    double defocus = depth / 6 * angle * angle / syrisc_wavelength(plan->terms.mean_energy);
    long slices =
        (long)fmin(ceil(sqrt(2 * defocus / (SYRISC_SLICE_SHARE * plan->tolerance))), (double)elements);
    for (slices = SYRISC_MAX(slices, 2); elements % slices;)
        slices++;
    return (double)slices;
}

/* Two slabs that shared a thin screen would each stop all that it stops, so it takes a plane of its own.
 * Moves the screens behind the other bodies, and leaves the count of those. */
static bool part_screens(struct syrisc_plan *plan, size_t *capacity, const struct placed *placed,
                         struct syrisc_layer *layer, double slab_depth, struct syrisc_error *err)
{
    for (size_t i = layer->body_count; i-- > 0;) {
        const struct syrisc_body *body = placed[i].body;
        if (!syrisc_body_is_screen(body) || body->host || body->first_guest ||
            placed[i].whole.far - placed[i].whole.near > slab_depth)
            continue;
        const struct syrisc_layer own = {.bodies = layer->bodies + --layer->body_count, .body_count = 1};
        layer->bodies[i] = *own.bodies;
        *own.bodies = body;
        if (!cut(plan, capacity, own, placed[i].edges, 1, err))
            return false;
    }
    return true;
}

/* Bodies that share no z go into planes of their own, and what is still too deep is cut. */
static bool cut_as_needed(struct syrisc_planner *planner, const struct placed *placed, size_t *capacity,
                          struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_body **bodies = plan->contents.bodies;
    double per_depth = planner->survey.per_depth;
    double deepest = DEPTH_PER_OFFSET * SYRISC_SLICE_SHARE * plan->tolerance / per_depth;
    for (size_t first = 0, end, count = plan->contents.body_count; first < count; first = end) {
        struct placed all = placed[first];
        for (end = first + 1; end < count && bodies[end]->distance == bodies[first]->distance; end++) {
            struct depth edges = join(all.edges, placed[end].edges);
            if (placed[end].whole.near > all.whole.far && edges.far - edges.near > deepest)
                break;
            all = (struct placed){NULL, join(all.whole, placed[end].whole), edges,
                                  SYRISC_MAX(all.elements, placed[end].elements)};
        }
        double depth = all.edges.far - all.edges.near, slices = fmax(ceil(depth / deepest), 1);
        /* A stack's focus moves with its depth, however sharp the preview is. */
        if (all.elements > 1)
            slices = depth > plan->tolerance * syrisc_path_from(plan, bodies[first]->distance) / 4
                         ? stack_slices(planner, placed + first, end - first, all.elements, depth)
                         : 1;
        else
            plan->errors.slices = fmax(plan->errors.slices, per_depth * depth / slices / DEPTH_PER_OFFSET);
        /* Its outer elements lie in the middle of their slabs too. */
        if (all.elements > 1 && slices > 1)
            all.edges = (struct depth){all.edges.near - depth / (double)(all.elements - 1) / 2,
                                       all.edges.far + depth / (double)(all.elements - 1) / 2};
        if (2 * slices > SYRISC_MAX_PLANES && planner->survey.is_measured)
            return syrisc_section_refuse(
                bodies[first]->section, NULL, err,
                "its depth of %s needs %.0f slices, and the limit is %d; set tolerance = %.2g %% "
                "or a number of slices in [simulation]",
                syrisc_show_length(depth).text, slices, SYRISC_MAX_PLANES / 2,
                110 * plan->tolerance * slices / (SYRISC_MAX_PLANES / 2.0));
        slices *= 1 + (plan->experiment->simulation.is_brute_force && depth > 0);
        struct syrisc_layer layer = {.bodies = bodies + first, .body_count = end - first};
        if (all.elements <= 1 && !plan->first.method->has_own_grid &&
            !syrisc_plan_guiding(planner, &layer, (struct syrisc_cut){all.edges.near, all.edges.far, slices},
                                 err))
            return false;
        if (all.elements > 1 && slices > 1 &&
            !part_screens(plan, capacity, placed + first, &layer, depth / slices, err))
            return false;
        qsort(layer.bodies, layer.body_count, sizeof *bodies, by_index);
        if (!cut(plan, capacity, layer, all.edges, (long)fmin(slices, SYRISC_MAX_PLANES / 2.0), err))
            return false;
    }
    return true;
}

bool syrisc_plan_slabs(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    size_t capacity = 0;
    if (!plan->contents.body_count) {
        double z = plan->first.method->has_own_grid ? 0 : plan->distance;
        return add_slab(plan, &capacity,
                        (struct syrisc_slab){.distance = z, .near = -INFINITY, .far = INFINITY, .z = z}, err);
    }
    bool is_free = plan->tolerance && plan->experiment->simulation.slices < 0;
    struct placed *placed = place_all(planner, is_free, err);
    for (size_t i = 0; placed && i < plan->contents.body_count; i++)
        plan->contents.bodies[i] = placed[i].body;
    bool ok = placed && (is_free ? cut_as_needed : cut_as_given)(planner, placed, &capacity, err);
    free(placed);
    if (ok)
        qsort(plan->slabs, plan->slab_count, sizeof *plan->slabs, by_place);
    return ok;
}

void syrisc_plan_clear_slabs(struct syrisc_plan *plan)
{
    for (size_t i = 0; i < plan->slab_count; i++) {
        free(plan->slabs[i].layer.materials);
        free(plan->slabs[i].indices);
    }
    free(plan->slabs);
    free(plan->planes);
}
