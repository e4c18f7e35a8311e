/* A wall along the beam reflects the light that grazes it and refracts some out of its side. One plane misses
 * that as if the wall stood up to half of sqrt(lambda depth) aside, however far away the detector is, and no
 * preview shows it. The constants are fitted to the multislice wave of one wall.
 *
 * The error is told, and left to the user: slices for a box take a CPU minutes, or more memory than it has.
 */
#include "base/vector.h"
#include "bodies/type.h"
#include "plan/steps.h"

/* In units of sqrt(lambda depth): the most that is missed, and what is for each radian of a slice. */
static const double MOST_MISSED = 0.5, MISSED_PER_RADIAN = 0.09;
/* What a leaning wall's ends miss, and the phase of a slice that no longer reflects as the wall does. */
static const double ENDS = 0.15, MIRRORS_FROM = 4.5;
/* A face that leans further from the rays has only its edges, which the survey judges. */
static const double MOST_LEAN = 0.2;
/* The part of the tolerance that the advised slices leave to walls. */
static const double WALL_SHARE = 0.6;
enum { ROUND_FACETS = 8, MOST_FACETS = 2 * (6 + ROUND_FACETS) };

/* A flat piece of a surface, in its body's frame. */
struct facet {
    double centre[3], normal[3];
    double depth, length; /* along the rays, and across them */
    double lean;          /* the sine of its angle to them */
};

struct wall {
    size_t snapshot;
    double near, far;
    double phase, attenuation; /* of the amplitude, over its whole depth */
    double lean, resolution;   /* its shadow's width and a blurred pixel's, over sqrt(lambda depth) */
    double path;               /* to the detector, over its depth */
    double weight;             /* a window's RMS error, were all of sqrt(lambda depth) missed */
};

struct walls {
    const struct syrisc_planner *planner;
    struct wall *items;
    size_t count, capacity;
};

/* A body in one snapshot. */
struct sight {
    const struct syrisc_body *body;
    const struct syrisc_pose *pose;
    size_t snapshot;
    struct syrisc_index contrast; /* against what lies around it */
    struct syrisc_bounds own;
};

static void turn(const struct syrisc_pose *pose, const double direction[3], double result[3])
{
    for (int axis = 0; axis < 3; axis++)
        result[axis] = syrisc_dot(pose->rotation[axis], direction);
}

/* The direction of the ray through a point, both in the body's frame. */
static void ray_through(const struct syrisc_plan *plan, const struct sight *sight, const double point[3],
                        double ray[3])
{
    double at[3];
    syrisc_pose_apply(sight->pose, point, at);
    double range = plan->experiment->source.distance + sight->body->distance + at[2];
    double slopes[2] = {at[0] / range, at[1] / range}, length = hypot(1, hypot(slopes[0], slopes[1]));
    const struct syrisc_pose back = syrisc_pose_invert(sight->pose);
    turn(&back, (double[]){slopes[0] / length, slopes[1] / length, 1 / length}, ray);
}

/* The flat faces, and the side of a cylinder. */
static size_t list_facets(const struct syrisc_plan *plan, const struct sight *sight,
                          const struct syrisc_convex *convex, struct facet *facets)
{
    struct syrisc_bounds bounds = syrisc_convex_bounds(convex);
    double size[3], middle[3], ray[3];
    size_t count = 0;
    for (int axis = 0; axis < 3; axis++) {
        double low = fmax(bounds.low[axis], sight->own.low[axis]),
               high = fmin(bounds.high[axis], sight->own.high[axis]);
        size[axis] = high - low;
        middle[axis] = isfinite(size[axis]) ? (low + high) / 2 : 0;
    }
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        for (int end = 0; end < 2; end++) {
            struct facet face = {.centre = {middle[0], middle[1], middle[2]}};
            face.centre[axis] = (end ? convex->box.high : convex->box.low)[axis];
            face.normal[axis] = 1;
            if (!isfinite(face.centre[axis]) ||
                syrisc_dot(convex->normal, face.centre) > convex->limit + 1e-9 * size[axis])
                continue;
            ray_through(plan, sight, face.centre, ray);
            face.lean = fabs(ray[axis]);
            face.depth = fmin(size[u] / fabs(ray[u]), size[v] / fabs(ray[v]));
            face.length = size[u] * size[v] / face.depth;
            /* The side of a wedge counts only near its thick end. */
            face.length /= convex->normal[u] != 0 && convex->normal[v] != 0 ? 4 : 1;
            facets[count++] = face;
        }
        bool is_axis = isinf(convex->radii[axis]) && isfinite(convex->radii[u] + convex->radii[v]);
        for (int i = 0; is_axis && i < ROUND_FACETS; i++) {
            struct facet side = {.depth = size[axis], .length = M_PI * fmax(size[u], size[v]) / ROUND_FACETS};
            side.centre[axis] = middle[axis];
            side.centre[u] = convex->radii[u] * (side.normal[u] = cos(2 * M_PI * i / ROUND_FACETS));
            side.centre[v] = convex->radii[v] * (side.normal[v] = sin(2 * M_PI * i / ROUND_FACETS));
            ray_through(plan, sight, side.centre, ray);
            side.lean = hypot(ray[u], ray[v]);
            facets[count++] = side;
        }
    }
    return count;
}

/* From the image to the shadow of a line in a body, at z = 0. */
static double gap_to(const struct syrisc_plan *plan, const struct sight *sight, const double point[2],
                     const double normal[2], double scale)
{
    const double *width = plan->beamline.smoothing.width;
    struct syrisc_bounds box = syrisc_pose_bounds(sight->pose, &sight->own);
    double offset = 0, half = 0, gap = 0;
    for (int axis = 0; axis < 2; axis++) {
        offset += normal[axis] * (point[axis] / scale - plan->corner[axis] - width[axis] / 2);
        half += fabs(normal[axis]) * width[axis] / 2;
        gap = fmax(gap, fmax(box.low[axis] / scale - plan->corner[axis] - width[axis],
                             plan->corner[axis] - box.high[axis] / scale));
    }
    return fmax(gap, fabs(offset) - half);
}

static double window_width(const struct syrisc_plan *plan, int axis)
{
    return plan->pixel[axis] * (double)SYRISC_MIN(plan->pixels[axis], (long)SYRISC_WINDOW);
}

/* What is missed shines like a line. Its fringes at x have the frequency x / spread, and a window sums their
 * squares as far as the pixels resolve them. All lengths lie at z = 0. */
static double seen_per_length(double pixel, double blur, double window, double spread, double gap)
{
    double frequency = gap / spread, span = fmin(window, gap + spread / hypot(pixel, 1.5 * blur));
    double response = exp(-pow(2 * M_PI * frequency * blur / SYRISC_FWHM_PER_SIGMA, 2)) /
                      (1 + 2 * pow(M_PI * frequency * pixel, 2));
    return sqrt(2 * response * span / spread / window);
}

/* False for a facet whose light cannot show. */
static bool judge(const struct syrisc_plan *plan, const struct sight *sight, const struct facet *facet,
                  struct wall *wall)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    double centre[3], normal[3], distance = sight->body->distance, last = plan->distance - distance;
    syrisc_pose_apply(sight->pose, facet->centre, centre);
    turn(sight->pose, facet->normal, normal);
    *wall = (struct wall){.snapshot = sight->snapshot,
                          .near = centre[2] - facet->depth / 2,
                          .far = fmin(centre[2] + facet->depth / 2, last)};
    double depth = wall->far - wall->near;
    if (facet->lean > MOST_LEAN || !(depth > 0) || !(distance + wall->near > -experiment->source.distance))
        return false;
    double wavelength = syrisc_wavelength(plan->terms.mean_energy), zone = sqrt(wavelength * depth);
    wall->phase = 2 * M_PI * sight->contrast.delta * depth / wavelength;
    wall->attenuation = 2 * M_PI * sight->contrast.beta * depth / wavelength;
    wall->lean = facet->lean * depth / zone;

    int across = fabs(normal[1]) > fabs(normal[0]);
    double scale = syrisc_magnification(experiment, distance + centre[2]), pixel = plan->pixel[across];
    double blur = hypot(syrisc_source_blur_at(plan, across, distance + wall->far),
                        syrisc_detector_blur(&experiment->detector)) /
                  plan->magnification;
    double path = syrisc_path_from(plan, distance + wall->near),
           reach = path * scale * fmax(sqrt(2 * sight->contrast.delta), wavelength / zone);
    double gap = fmax(gap_to(plan, sight, centre, normal, scale) - wall->lean * zone / scale / 2, 0);
    wall->resolution = hypot(pixel, blur) * scale / zone;
    wall->path = path * scale * scale / depth;
    /* Light that is only moved within a blur does not show. It may still cross the border of a sharp pixel.
     */
    double passed = exp(-2 * wall->attenuation), moved = fmin(1 - passed + 2 * reach / blur, 1);
    double filled = fmin(facet->length / scale / window_width(plan, !across), 1);
    wall->weight = zone / scale * moved * sqrt(filled * 2 / (1 + passed)) *
                   seen_per_length(pixel, blur, window_width(plan, across), wavelength * path, gap);
    return gap < 3 * (reach + blur) && wall->weight > 0;
}

static bool add_body(struct walls *self, const struct syrisc_body *body, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->planner->plan;
    const struct syrisc_snapshots *snapshots = &self->planner->snapshots;
    if (!body->type->solid || body->type->is_optic)
        return true;
    struct sight sight = {body, .contrast = plan->strengths[body->index], .own = syrisc_body_bounds(body)};
    if (body->host && body->material_count == 1 && body->host->material_count == 1) {
        struct syrisc_index own, host;
        if (!syrisc_material_index(body->materials[0], plan->terms.mean_energy, &own, err) ||
            !syrisc_material_index(body->host->materials[0], plan->terms.mean_energy, &host, err))
            return false;
        sight.contrast = (struct syrisc_index){fabs(own.delta - host.delta), fabs(own.beta - host.beta)};
    }
    const struct syrisc_solid solid = body->type->solid(body->shape);
    for (; sight.snapshot < snapshots->count; sight.snapshot++) {
        struct facet facets[MOST_FACETS];
        sight.pose = syrisc_snapshot_pose(snapshots, sight.snapshot, body);
        size_t count = list_facets(plan, &sight, &solid.hull, facets);
        count += solid.is_hollow ? list_facets(plan, &sight, &solid.hole, facets + count) : 0;
        if (!syrisc_reserve(&self->items, &self->capacity, self->count + count + 1, sizeof *self->items, err))
            return false;
        for (size_t i = 0; i < count; i++)
            self->count += judge(plan, &sight, &facets[i], &self->items[self->count]);
    }
    return true;
}

/* In so many slices, over sqrt(lambda depth). */
static double missed(const struct wall *wall, double slices)
{
    double strength = hypot(wall->phase, wall->attenuation);
    /* Slices that each turn the phase right round are as wrong as one, unless they absorb. */
    double apart = wall->phase > M_PI * slices && wall->attenuation < slices ? 1 : slices;
    double sheer =
        fmin(MISSED_PER_RADIAN * strength / apart, MOST_MISSED) * fmin(strength / 2, 1) / sqrt(apart);
    if (wall->lean == 0)
        return sheer;
    /* A leaning wall is a prism, and misplaces light only by its deflection within a slice. In one plane it
     * has no seams between slices either, and only its two ends lie wrong. */
    double deflection = strength / (2 * M_PI * wall->lean);
    double ends = sheer / (1 + 3 * wall->lean * wall->lean) + ENDS / sqrt(wall->resolution);
    double diffracted = fmin(fmin(sheer, deflection / slices / 4), slices > 1 ? INFINITY : ends);
    /* The light in its shadow leaves as a beam. Within the critical angle the wall mirrors that. Beyond, a
     * ray that it has bent meets more of it or less, which turns the beam a little. */
    double width = fmax(wall->resolution, wall->path / wall->lean), bend = fmin(deflection, 2 * wall->lean);
    double mirrored = fmin(wall->lean, deflection * deflection / wall->lean) *
                      fmin(pow(strength / slices / MIRRORS_FROM, 2), 1);
    double turned =
        fmin(wall->lean, width) * fmin(wall->path * bend * bend / (2 * wall->lean * slices * width), 1);
    return diffracted + fmax(mirrored, turned / (1 + wall->attenuation)) * sqrt(wall->resolution / width);
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Of the middling snapshot, since all frames share the slices and any turning face passes along the beam. */
static double error_of(const struct walls *self, struct syrisc_cut cut)
{
    const struct syrisc_plan *plan = self->planner->plan;
    double sums[SYRISC_SNAPSHOTS] = {0}, largest[SYRISC_SNAPSHOTS] = {0}, in_window = 1;
    double step = (cut.far - cut.near) / cut.slices;
    for (const struct wall *wall = self->items; wall < self->items + self->count; wall++) {
        double depth = wall->far - wall->near;
        bool is_cut = cut.slices > 1 && fmin(wall->far, cut.far) - fmax(wall->near, cut.near) > depth - step;
        double square = pow(wall->weight * missed(wall, is_cut ? fmax(depth / step, 1) : 1), 2);
        sums[wall->snapshot] += square;
        largest[wall->snapshot] = fmax(largest[wall->snapshot], square);
    }
    for (int axis = 0; axis < 2; axis++)
        in_window *= window_width(plan, axis) / plan->beamline.smoothing.width[axis];
    size_t count = self->planner->snapshots.count;
    for (size_t i = 0; i < count; i++)
        sums[i] = largest[i] + in_window * (sums[i] - largest[i]);
    qsort(sums, count, sizeof *sums, ascending);
    return sqrt(sums[count / 2]);
}

bool syrisc_plan_guiding(struct syrisc_planner *planner, const struct syrisc_layer *layer,
                         struct syrisc_cut cut, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct walls walls = {.planner = planner};
    bool ok = true;
    for (size_t i = 0; ok && i < layer->body_count; i++)
        ok = add_body(&walls, layer->bodies[i], err);
    double error = ok && walls.count ? error_of(&walls, cut) : 0;
    if (error > fmax(plan->tolerance, plan->guiding.error)) {
        for (const struct wall *wall = walls.items; wall < walls.items + walls.count; wall++)
            cut = (struct syrisc_cut){fmin(cut.near, wall->near), fmax(cut.far, wall->far), cut.slices};
        while (cut.slices < SYRISC_MAX_PLANES && error_of(&walls, cut) > WALL_SHARE * plan->tolerance)
            cut.slices = fmin(ceil(1.05 * cut.slices), SYRISC_MAX_PLANES);
        plan->guiding = (struct syrisc_guiding){error, (long)cut.slices};
    }
    free(walls.items);
    return ok;
}
