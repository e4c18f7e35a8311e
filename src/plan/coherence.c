/* Accounts for the source's size. Along an axis where a single plane has structure, moving the source only
 * shifts the image, so a blur is exact. Where several have, they shift against each other, and the image is a
 * sum over points of the source, each blurred by as much as all planes share. */
#include "base/quadrature.h"
#include "plan/gratings.h"
#include "plan/steps.h"

/* Where the slices of a literal run share a blur within this share of their frame's, it takes that. */
static const double LITERAL_BLUR = 0.003;
/* Points shift a pattern by so much of a bar, times the root of the tolerance. */
static const double BAR_PART = 2.5;
enum { MOST_GAUSS_POINTS = 8, MOST_POINTS = 400, NORMAL_POINTS = 65, BLUR_SHARES = 5, SLIDES = 8 };

struct structure {
    size_t frames;         /* with structure */
    double distance;       /* of the first of them */
    double spacing;        /* of source points that shift no plane by more than it can show */
    double sample_spacing; /* the same without the patterns */
    bool has_pattern;
    double least, most; /* of the blurs of the slabs with structure, as FWHM at the detector */
};

/* False only for a body at rest that has no part in the slab near the image. */
static bool may_show(const struct syrisc_planner *planner, const struct syrisc_slab *slab,
                     const struct syrisc_body *body)
{
    enum { SPARE_PIXELS = 32 };
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    double scale = syrisc_magnification(experiment, slab->distance);
    double spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, slab->z);
    struct syrisc_view view = {.diverges = true,
                               .source[2] = -(experiment->source.distance + slab->distance),
                               .near = slab->near,
                               .far = slab->far};
    for (int axis = 0; axis < 2; axis++) {
        double blur =
            (syrisc_source_blur_at(plan, axis, slab->z) + syrisc_detector_blur(&experiment->detector)) /
            experiment->detector.pitch[axis];
        long spare = (long)fmin(SPARE_PIXELS + 3 * blur + 8 * spread / pow(plan->pixel[axis], 2), 1e8);
        view.first[axis] = -spare;
        view.count[axis] = plan->pixels[axis] + 2 * spare;
        view.origin[axis] = plan->corner[axis] * scale;
        view.pitch[axis] = plan->pixel[axis] * scale;
    }
    return planner->snapshots.count > 1 || syrisc_scan_blurs(&experiment->scan, NULL) ||
           plan->first.method->has_own_grid ||
           syrisc_view_meets(&view, body, syrisc_snapshot_pose(&planner->snapshots, 0, body));
}

static struct structure structure_along(const struct syrisc_planner *planner, int axis)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_experiment *experiment = plan->experiment;
    struct structure found = {.spacing = INFINITY, .sample_spacing = INFINITY, .least = INFINITY};
    double last = NAN;
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        const struct syrisc_detail *detail = &planner->details[body->index];
        if (detail->same_along[axis])
            continue;
        if (body->distance != last && !found.frames++)
            found.distance = body->distance;
        last = body->distance;
        found.has_pattern |= detail->is_pattern;
        double pixel = plan->pixel[axis] * syrisc_magnification(experiment, last);
        /* The harmonic that even points mistake for the mean falls as the square of its order. */
        double part = plan->tolerance ? fmin(BAR_PART * sqrt(plan->tolerance), 0.5) : 0.5;
        /* The fringes at the edges of wide bars are finer than those. */
        double fringe = sqrt(syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, last));
        double finest = fmin(detail->finest[axis], plan->tolerance && fringe > 0 ? fringe : INFINITY);
        double visible = fmin(pixel / 2, detail->is_pattern && finest > 0 ? part * finest : pixel);
        double lever = (plan->distance - last) / (experiment->source.distance + plan->distance);
        if (lever > 0)
            found.spacing = fmin(found.spacing, visible / lever);
        if (lever > 0 && !detail->is_pattern)
            found.sample_spacing = fmin(found.sample_spacing, visible / lever);
    }
    for (const struct syrisc_slab *slab = plan->slabs; slab < plan->slabs + plan->slab_count; slab++)
        for (size_t i = 0; i < slab->layer.body_count; i++)
            if (!planner->details[slab->layer.bodies[i]->index].same_along[axis] &&
                may_show(planner, slab, slab->layer.bodies[i])) {
                found.least = fmin(found.least, syrisc_source_blur_at(plan, axis, slab->z));
                found.most = fmax(found.most, syrisc_source_blur_at(plan, axis, slab->z));
                break;
            }
    if (plan->entrance.has_beam && !plan->entrance.divides && !plan->entrance.is_ratio &&
        (plan->map_count || plan->beamline.has_profile[axis])) {
        found.least = fmin(found.least, syrisc_source_blur_at(plan, axis, plan->entrance.z));
        found.most = fmax(found.most, syrisc_source_blur_at(plan, axis, plan->entrance.z));
        if (!found.frames) {
            found.frames = 1;
            found.distance = plan->entrance.z;
        }
    }
    found.least = fmin(found.least, found.most);
    return found;
}

/* A plane whose blur has the FWHM w is shifted over part x w + slide by the points, and then blurred. */
struct division {
    double blur, part, slide;
};

/* Points of a normal distribution, and the blur that stands for the rest of it. */
struct spot {
    size_t count;
    double nodes[MOST_POINTS], weights[MOST_POINTS], error;
    struct division division;
};

/* A few points follow Gauss; many are evenly spaced, which serves high frequencies better. */
static bool normal_points(size_t count, struct spot *spot, struct syrisc_error *err)
{
    size_t dense = count <= MOST_GAUSS_POINTS ? NORMAL_POINTS : count;
    double reach = count <= MOST_GAUSS_POINTS ? 8 : fmin(4.2, sqrt(1.3 * (double)count)), total = 0;
    for (size_t i = 0; i < dense; i++) {
        spot->nodes[i] = reach * (2 * (double)i / (double)(dense - 1) - 1);
        total += spot->weights[i] = exp(-spot->nodes[i] * spot->nodes[i] / 2);
    }
    for (size_t i = 0; i < dense; i++)
        spot->weights[i] /= total;
    spot->count = count;
    struct syrisc_rule rule;
    if (count == dense)
        return true;
    if (!syrisc_gauss_rule(spot->nodes, spot->weights, dense, count, &rule, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        spot->nodes[i] = (rule.nodes[i] - rule.nodes[count - 1 - i]) / 2;
        spot->weights[i] = rule.weights[i];
    }
    return true;
}

/* The largest error of any plane's blur. Planes also beat against each other, which acts like a blur beyond
 * the range of their own. */
static double spot_error(const struct spot *spot, const struct structure *found, struct division division,
                         const struct syrisc_power *power, double pitch)
{
    double span = found->most - found->least, worst = 0, scale = 2 * M_PI / SYRISC_FWHM_PER_SIGMA / pitch;
    for (int i = -1; i <= 3; i++) {
        double fwhm = found->least + span * (i < 0 ? -1 : i > 2 ? 2 : i / 2.0), square = 0;
        for (size_t k = 0; k < SYRISC_FREQUENCIES; k++) {
            double rate = scale * power->frequencies[k], sum = 0;
            for (size_t j = 0; j < spot->count; j++)
                sum +=
                    spot->weights[j] * cos(rate * (fwhm * division.part + division.slide) * spot->nodes[j]);
            square += power->values[k] *
                      pow(sum * exp(-pow(rate * division.blur, 2) / 2) - exp(-pow(rate * fwhm, 2) / 2), 2);
        }
        worst = fmax(worst, sqrt(square) * (i < 0 || i > 2 ? 0.1 : 1));
    }
    return worst;
}

/* The first ways take a share of the middling blur from all planes alike. In the others the image slides
 * against the points, so that the first and the last plane keep the width of their own blur. */
static struct division divide(const struct structure *found, int way)
{
    double shared = (double)way / BLUR_SHARES;
    if (way <= BLUR_SHARES)
        return (struct division){hypot(found->least, found->most) * sqrt(shared / 2), sqrt(1 - shared), 0};
    double blur = found->least * (way - BLUR_SHARES) / SLIDES,
           widest = sqrt(pow(found->most, 2) - blur * blur);
    double part = (widest - sqrt(fmax(pow(found->least, 2) - blur * blur, 0))) / (found->most - found->least);
    return (struct division){blur, part, widest - part * found->most};
}

static bool choose_spot(const struct syrisc_planner *planner, int axis, const struct structure *found,
                        struct spot *spot, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    bool may_slide =
        plan->tolerance && !plan->gratings && !plan->entrance.has_beam && !plan->first.method->has_own_grid;
    struct syrisc_power power;
    syrisc_image_power(planner, axis, false, &power);
    syrisc_power_add_rim(planner, axis, &power);
    for (size_t count = 1; count <= MOST_POINTS; count = syrisc_more_nodes(count)) {
        if (!normal_points(count, spot, err))
            return false;
        spot->error = INFINITY;
        for (int way = 0; way <= BLUR_SHARES + SLIDES * may_slide; way++) {
            const struct division division = divide(found, way);
            double error =
                (count == 1) == (way == BLUR_SHARES)
                    ? spot_error(spot, found, division, &power, plan->experiment->detector.pitch[axis])
                    : INFINITY;
            spot->division = error < spot->error ? division : spot->division;
            spot->error = fmin(spot->error, error);
        }
        if (spot->error > SYRISC_POINT_SHARE * syrisc_tolerance_of(plan))
            continue;
        for (size_t j = 0; j < count; j++)
            spot->nodes[j] *=
                spot->division.part * plan->experiment->source.size[axis] / SYRISC_FWHM_PER_SIGMA;
        return true;
    }
    return syrisc_section_refuse(
        plan->experiment->source.section, "size", err,
        "the planes' blurs range from %s to %s, which takes more than %d points a side; "
        "give `points`, or set a higher tolerance",
        syrisc_show_length(found->least).text, syrisc_show_length(found->most).text, MOST_POINTS);
}

static bool take_spots(struct syrisc_planner *planner, const struct structure found[2],
                       struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    struct spot spots[2] = {{1, .weights = {1}, .division.blur = found[0].most},
                            {1, .weights = {1}, .division.blur = found[1].most}};
    for (int axis = 0; axis < 2; axis++)
        if (found[axis].most > found[axis].least &&
            !choose_spot(planner, axis, &found[axis], &spots[axis], err))
            return false;
    plan->point_count = spots[0].count * spots[1].count;
    if (!(plan->points = syrisc_calloc(plan->point_count, sizeof *plan->points, err)))
        return false;
    for (size_t i = 0; i < plan->point_count; i++) {
        size_t x = i % spots[0].count, y = i / spots[0].count;
        plan->points[i] = (struct syrisc_source_point){{spots[0].nodes[x], spots[1].nodes[y]},
                                                       spots[0].weights[x] * spots[1].weights[y]};
    }
    for (int axis = 0; axis < 2; axis++) {
        const struct division *own = &spots[axis].division;
        if (plan->tolerance || spots[axis].count > 1 ||
            fabs(own->blur - plan->source_blur[axis]) > LITERAL_BLUR * own->blur)
            plan->source_blur[axis] = own->blur;
        if (own->slide != 0)
            plan->source_slide[axis] =
                own->slide / (own->part * plan->experiment->source.size[axis] * plan->magnification);
    }
    plan->errors.points = fmax(spots[0].error, spots[1].error);
    return true;
}

/* A source grating dims the empty beam too. The points' weights have summed to what passes it. */
static void dim_beam(struct syrisc_plan *plan, double passing)
{
    for (size_t i = 0; i < plan->point_count && !plan->experiment->detector.needs_flux; i++)
        plan->points[i].weight /= passing;
    struct syrisc_terms *terms = &plan->terms;
    terms->incident *= passing;
    terms->detected *= passing;
    terms->signal *= passing;
    if (plan->experiment->detector.needs_flux)
        terms->empty *= passing;
}

static bool take_even_points(struct syrisc_plan *plan, const struct structure found[2],
                             struct syrisc_error *err)
{
    const struct syrisc_source *source = &plan->experiment->source;
    struct syrisc_point_needs needs = {.slit_spacing = INFINITY, .left_out = 1};
    double passing = 0;
    for (int axis = 0; axis < 2; axis++)
        needs.spacing[axis] =
            found[axis].frames > 1 || (source->needs_points && axis == 0) ? found[axis].spacing : INFINITY;
    if (plan->tolerance) {
        needs.slit_spacing = found[0].sample_spacing;
        /* Behind masks, the spot's far tail may be all that lights a dark step. */
        needs.left_out = SYRISC_POINT_SHARE * SYRISC_DARK_SHARE * plan->tolerance;
    }
    if (!(plan->points = syrisc_source_points(source, needs, &plan->point_count, err)))
        return false;
    for (size_t i = 0; i < plan->point_count; i++) {
        passing += plan->points[i].weight;
        for (int axis = 0; axis < 2; axis++)
            if (plan->points[i].position[axis] != plan->points[0].position[axis])
                plan->source_blur[axis] = 0;
    }
    dim_beam(plan, passing);
    return true;
}

static bool split_source(struct syrisc_plan *plan, struct syrisc_error *err)
{
    int axis = plan->gratings->axis;
    free(plan->points);
    if (!(plan->points = syrisc_calloc(plan->point_count = 2, sizeof *plan->points, err)))
        return false;
    for (int i = 0; i < 2; i++) {
        plan->points[i].position[axis] =
            (2 * i - 1) * plan->experiment->source.size[axis] / SYRISC_FWHM_PER_SIGMA;
        plan->points[i].weight = 0.5;
    }
    return true;
}

bool syrisc_plan_coherence(struct syrisc_planner *planner, struct syrisc_error *err)
{
    struct syrisc_plan *plan = planner->plan;
    const struct syrisc_source *source = &plan->experiment->source;
    struct structure found[2] = {0};
    if (!plan->product->is_detected || isinf(source->distance))
        return take_spots(planner, found, err);
    bool is_even = source->needs_points;
    for (int axis = 0; axis < 2; axis++) {
        found[axis] = structure_along(planner, axis);
        is_even |= found[axis].frames > 1 && (found[axis].has_pattern || !plan->tolerance);
        if (found[axis].frames)
            plan->source_blur[axis] = plan->tolerance
                                          ? hypot(found[axis].least, found[axis].most) / M_SQRT2
                                          : syrisc_source_blur_at(plan, axis, found[axis].distance);
    }
    if (plan->gratings) {
        /* Where edges beat with the gratings, the sample acts in one plane. */
        for (int axis = 0; axis < 2 && !plan->gratings->is_linear; axis++)
            found[axis].least = found[axis].most = plan->source_blur[axis];
        if (!take_spots(planner, found, err) || (plan->gratings->splits_source && !split_source(plan, err)))
            return false;
        for (size_t i = 0; i < plan->point_count; i++)
            plan->points[i].weight *= plan->gratings->passing;
        dim_beam(plan, plan->gratings->passing);
        return true;
    }
    return is_even ? take_even_points(plan, found, err) : take_spots(planner, found, err);
}
