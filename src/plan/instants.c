/* Picks the instants that stand for an exposure. Each candidate rule is tried on how the fastest points of
 * the scene smear the image's frequencies, against many instants. */
#include "base/quadrature.h"
#include "plan/steps.h"

enum { PROBES = 4, MOST_DENSE = 16381, STRIDE = 4 }; /* every STRIDE-th frequency is tried */
static const double GOLDEN = 0.6180339887498949;

/* A point of a body or, without one, the beam's centre. */
struct probe {
    const struct syrisc_body *body;
    double point[3];
    double travel, direction[2]; /* in pixels */
};

struct motion {
    const struct syrisc_plan *plan;
    const struct syrisc_frame *frame;
    const struct syrisc_trajectory *beam;
    struct syrisc_pose *poses;
    struct probe probes[PROBES];
    size_t probe_count, dense;
    struct syrisc_instant *instants; /* the dense ones */
    double complex exact[PROBES][2][SYRISC_FREQUENCIES / STRIDE];
};

/* Where the probe's shadow lies, with the poses as they are. */
static void shadow(const struct motion *self, const struct probe *probe, double time, double pixels[2])
{
    const struct syrisc_plan *plan = self->plan;
    struct syrisc_pose pose =
        probe->body ? self->poses[probe->body->index] : syrisc_trajectory_at(self->beam, time);
    double point[3];
    syrisc_pose_apply(&pose, probe->point, point);
    double scale = probe->body
                       ? fmax(syrisc_magnification(plan->experiment, probe->body->distance + point[2]), 0.01)
                       : 1;
    for (int axis = 0; axis < 2; axis++)
        pixels[axis] = point[axis] / scale / plan->pixel[axis];
}

static void place(const struct motion *self, double time)
{
    syrisc_scan_place(&self->plan->experiment->scan, self->frame, time, self->poses);
}

/* The corners of what the image sees of a body's bounds at the frame's time. */
static void list_corners(const struct motion *self, const struct syrisc_body *body, struct probe corners[8])
{
    const struct syrisc_plan *plan = self->plan;
    const double *width = plan->beamline.smoothing.width;
    const struct syrisc_pose *pose = &self->poses[body->index], back = syrisc_pose_invert(pose);
    struct syrisc_bounds own = syrisc_body_bounds(body), box = syrisc_pose_bounds(pose, &own);
    double scale = syrisc_magnification(plan->experiment, body->distance);
    for (int corner = 0; corner < 8; corner++) {
        double point[3];
        for (int axis = 0; axis < 3; axis++) {
            double low =
                axis < 2 ? plan->corner[axis] * scale : pose->position[2] - hypot(width[0], width[1]);
            double high = axis < 2 ? low + width[axis] * scale : 2 * pose->position[2] - low;
            point[axis] = corner >> axis & 1 ? box.high[axis] : box.low[axis];
            if (axis < 2 || isinf(point[axis]))
                point[axis] = fmin(fmax(point[axis], low), high);
        }
        corners[corner] = (struct probe){.body = body};
        syrisc_pose_apply(&back, point, corners[corner].point);
    }
}

/* Keeps the farthest-moving corner of each body, and of those the farthest-moving few. */
static bool choose_probes(struct motion *self, struct syrisc_error *err)
{
    enum { LOOKS = 17 };
    const struct syrisc_layer *contents = &self->plan->contents;
    size_t count = 8 * contents->body_count + 1;
    struct probe *all = syrisc_calloc(count, sizeof *all, err);
    double(*start)[2] = all ? syrisc_calloc(count, sizeof *start, err) : NULL;
    for (size_t look = 0; start && look < LOOKS; look++) {
        double time = self->frame->time + self->plan->experiment->scan.exposure *
                                              (look ? fmod((double)look * GOLDEN, 1) - 0.5 : 0);
        place(self, time);
        for (size_t i = 0; !look && i < contents->body_count; i++)
            list_corners(self, contents->bodies[i], all + 8 * i);
        for (size_t i = 0; i < count - !self->beam; i++) {
            double at[2];
            shadow(self, &all[i], time, at);
            for (int axis = 0; axis < 2 && !look; axis++)
                start[i][axis] = at[axis];
            double travel = hypot(at[0] - start[i][0], at[1] - start[i][1]);
            for (int axis = 0; axis < 2 && travel > all[i].travel; axis++)
                all[i].direction[axis] = (at[axis] - start[i][axis]) / travel;
            all[i].travel = fmax(all[i].travel, travel);
        }
    }
    while (start && self->probe_count < PROBES) {
        struct probe *best = all;
        for (struct probe *probe = all; probe < all + count; probe++) {
            if (probe->body && probe->body->on_stage && self->frame->kind != SYRISC_PROJECTION)
                probe->travel = 0;
            best = probe->travel > best->travel ? probe : best;
        }
        if (best->travel < 1e-6)
            break;
        const struct probe *chosen = &self->probes[self->probe_count];
        self->probes[self->probe_count++] = *best;
        for (struct probe *probe = all; probe < all + count; probe++)
            if (probe->body == chosen->body)
                probe->travel = 0;
    }
    free(all);
    free(start);
    return start != NULL;
}

/* What the instants make of each frequency, along and across each probe's travel. `path` gets the first
 * probe's places along its travel. */
static void smear(const struct motion *self, const struct syrisc_instant *instants, size_t count,
                  double complex sums[PROBES][2][SYRISC_FREQUENCIES / STRIDE], double *path)
{
    for (size_t i = 0; i < count; i++) {
        place(self, instants[i].time);
        for (size_t p = 0; p < self->probe_count; p++) {
            const double *direction = self->probes[p].direction;
            double at[2];
            shadow(self, &self->probes[p], instants[i].time, at);
            const double along[2] = {at[0] * direction[0] + at[1] * direction[1],
                                     at[1] * direction[0] - at[0] * direction[1]};
            if (path && !p)
                path[i] = along[0];
            for (int way = 0; way < 2; way++)
                for (size_t k = 0; k < SYRISC_FREQUENCIES / STRIDE; k++)
                    sums[p][way][k] +=
                        instants[i].weight *
                        cexp(2 * M_PI * I * self->plan->power.frequencies[k * STRIDE + STRIDE / 2] *
                             along[way]);
        }
    }
}

static bool suffices(const struct motion *self, const struct syrisc_instant *instants, size_t count)
{
    double complex sums[PROBES][2][SYRISC_FREQUENCIES / STRIDE] = {0};
    smear(self, instants, count, sums, NULL);
    for (size_t p = 0; p < 2 * self->probe_count; p++) {
        double square = 0;
        for (size_t k = 0; k < SYRISC_FREQUENCIES; k++)
            square += self->plan->power.values[k] *
                      pow(cabs(sums[p / 2][p % 2][k / STRIDE] - self->exact[p / 2][p % 2][k / STRIDE]), 2);
        if (square > pow(SYRISC_INSTANT_SHARE * self->plan->tolerance, 2))
            return false;
    }
    return true;
}

static void space_evenly(const struct syrisc_scan *scan, const struct syrisc_frame *frame,
                         struct syrisc_instant *instants, size_t count)
{
    for (size_t i = 0; i < count; i++)
        instants[i] = (struct syrisc_instant){syrisc_scan_instant(scan, frame, i, count), 1 / (double)count};
}

/* A Gauss rule in `values`, which are the dense instants' times or places. A node gets the first instant at
 * which the value is its own. */
static bool follow_gauss(const struct motion *self, const double *values, const double *weights,
                         size_t *count, struct syrisc_instant *instants, struct syrisc_error *err)
{
    struct syrisc_rule rule;
    if (!syrisc_gauss_rule(values, weights, self->dense, *count, &rule, err))
        return false;
    for (size_t k = 0; k < (*count = rule.count); k++) {
        size_t best = 0;
        for (size_t i = 1; i < self->dense; i++)
            best = fabs(values[i] - rule.nodes[k]) < fabs(values[best] - rule.nodes[k]) ? i : best;
        size_t other = best + 1 < self->dense ? best + 1 : best - 1;
        double part = (rule.nodes[k] - values[best]) / (values[other] - values[best]),
               time = self->instants[best].time;
        if (self->dense < MOST_DENSE && fabs(part) <= 1)
            time += part * (self->instants[other].time - time);
        instants[k] = (struct syrisc_instant){time, rule.weights[k]};
    }
    return true;
}

/* Tries Gauss rules in time and in place, and even steps, with ever more instants. */
static bool search(struct motion *self, struct syrisc_instant *found, size_t *count, struct syrisc_error *err)
{
    const struct syrisc_scan *scan = &self->plan->experiment->scan;
    /* A prime count falls in step with no vibration. */
    double needed =
        fmax(64 * syrisc_scan_cycles(scan, self->frame, self->beam) * fmax(self->probes[0].travel / 4, 1),
             64 * self->probes[0].travel);
    self->dense = needed <= 127 ? 127 : needed <= 1021 ? 1021 : needed <= 4093 ? 4093 : MOST_DENSE;
    double *times = syrisc_calloc(3 * self->dense, sizeof *times, err), *path = times + self->dense,
           *weights = path + self->dense;
    bool ok = times && (self->instants = syrisc_calloc(self->dense, sizeof *self->instants, err)),
         done = false;
    if (ok) {
        space_evenly(scan, self->frame, self->instants, self->dense);
        smear(self, self->instants, self->dense, self->exact, path);
    }
    for (size_t i = 0; ok && i < self->dense; i++) {
        times[i] = self->instants[i].time;
        weights[i] = self->instants[i].weight;
    }
    for (size_t tried = 1; ok && !done && tried <= SYRISC_MAX_INSTANTS; tried = syrisc_more_nodes(tried))
        for (int rule = tried <= SYRISC_MOST_NODES ? 0 : 2; ok && !done && rule < 3; rule++) {
            *count = tried;
            if (rule < 2)
                ok = follow_gauss(self, rule ? path : times, weights, count, found, err);
            else
                space_evenly(scan, self->frame, found, tried);
            done = ok && suffices(self, found, *count);
        }
    free(times);
    return ok &&
           (done || syrisc_section_refuse(
                        scan->section, NULL, err,
                        "something moves over %.3g pixels within one exposure, which needs more than %d "
                        "sub-steps; shorten the exposure, slow the motion, or set substeps in [scan]",
                        2 * self->probes[0].travel, SYRISC_MAX_INSTANTS));
}

struct syrisc_instant *syrisc_plan_instants(const struct syrisc_plan *self, const struct syrisc_frame *frame,
                                            size_t *count, struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->experiment;
    const struct syrisc_scan *scan = &experiment->scan;
    struct motion motion = {self, frame,
                            .beam = experiment->detector.is_relative ? NULL : experiment->source.trajectory};
    bool is_free =
        syrisc_plan_refines(self) && syrisc_scan_blurs(scan, motion.beam) && !syrisc_scan_has_substeps(scan);
    const double *centre = experiment->detector.centre, *width = self->beamline.smoothing.width;
    double reach = hypot(width[0], width[1]) / 2 + hypot(centre[0], centre[1]) / self->magnification;
    *count = 1;
    if (!is_free && self->least_motion > 0 &&
        !syrisc_scan_instants(scan, frame, motion.beam, self->least_motion, reach,
                              experiment->source.distance, count, err))
        return NULL;
    struct syrisc_instant *instants =
        syrisc_calloc(is_free ? SYRISC_MAX_INSTANTS : *count, sizeof *instants, err);
    if (instants)
        space_evenly(scan, frame, instants, *count);
    bool ok =
        instants &&
        (!is_free ||
         ((motion.poses = syrisc_calloc(experiment->bodies.count, sizeof *motion.poses, err)) &&
          choose_probes(&motion, err) && (!motion.probe_count || search(&motion, instants, count, err))));
    free(motion.poses);
    free(motion.instants);
    if (ok)
        return instants;
    free(instants);
    return NULL;
}
