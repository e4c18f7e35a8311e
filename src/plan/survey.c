/* Previews the image with one energy and one sample a pixel, to learn how much it asks of the quadratures. */
#include "bodies/type.h"
#include "plan/steps.h"

#include <gsl/gsl_statistics_double.h>

enum { PART = 1024, MOST_PARTS = 4, FRAMES = 3 }; /* parts are counted along each axis */
/* An edge outside the image sends fine fringes into it, from up to so many times the distance over which
 * light interferes. One sample a pixel does not show those, so the edge itself is looked at. */
static const double FRINGES_REACH = 6, LEAST_BORDER = 4, MOST_BORDER = 32;
static const double WORST_CONTRAST = 0.3, USUAL_CONTRAST = 0.01;
/* What an image that is too large to preview is taken to hold elsewhere. */
static const double UNSEEN_CONTRAST = 0.03;
/* Measured on heaps of grains up to 30 deep: by how many times their steepest place deflects more than one
 * rim, and more than the steepest in a part of the image or in another frame. */
static const double WORST_CROWDING = 6, UNSEEN_CROWDING = 1.15;
enum { FEW_SOLIDS = 4 };

struct window {
    double mean, contrast, change; /* sums at first */
    double count;
    bool is_beyond; /* partly outside the image */
};

struct preview {
    const struct syrisc_planner *planner;
    struct syrisc_plan draft, moved;
    double move; /* of the matter, for the second image; 0 for none */
    float *images[2];
    float *rises;
    double *rims; /* of the windows that have rises */
    size_t rim_count, rim_capacity;
    bool wants_rises;
    long border[2]; /* around each part of the image */
    struct window *windows;
    size_t count, capacity;
};

/* The window at `corner` in images of `size`. */
static struct window measure(const struct preview *self, const long size[2], const long corner[2])
{
    const long step[2] = {syrisc_contrast_step(&self->draft, 0), syrisc_contrast_step(&self->draft, 1)};
    const long right = corner[0] + SYRISC_MIN(size[0] - 2 * self->border[0], SYRISC_WINDOW),
               bottom = corner[1] + SYRISC_MIN(size[1] - 2 * self->border[1], SYRISC_WINDOW);
    struct window window = {0};
    for (long y = corner[1]; y < bottom; y++) {
        const float *row = self->images[0] + y * size[0], *moved = self->images[self->move > 0] + y * size[0];
        const float *above = self->images[0] + SYRISC_MAX(y - step[1], 0) * size[0],
                    *below = self->images[0] + SYRISC_MIN(y + step[1], size[1] - 1) * size[0];
        for (long x = corner[0]; x < right; x++, window.count++) {
            float around = above[x] + below[x] + row[SYRISC_MAX(x - step[0], 0)] +
                           row[SYRISC_MIN(x + step[0], size[0] - 1)];
            double fine = row[x] - around / 4, change = moved[x] - row[x];
            window.mean += row[x];
            window.contrast += fine * fine;
            window.change += change * change;
        }
    }
    return window;
}

/* The phase rises by 4 pi deflection^1.5 sqrt(x) / spread within x pixels of a rim. */
static double rim_of(const struct syrisc_plan *draft, const float *rises)
{
    double spread = fmax(draft->refinement.spread[0], draft->refinement.spread[1]), rim = 0;
    for (int i = 0; i < SYRISC_BASELINES && (1 << i) <= syrisc_crowding_baseline(draft, spread, rim); i++)
        rim = fmax(rim, pow(rises[i] * spread / (4 * M_PI * sqrt(1 << i)), 2.0 / 3));
    return rim;
}

/* Windows cover the part, and one more at each end of a line reaches over its border. */
static bool look(struct preview *self, const struct syrisc_frame *frame, const long first[2],
                 const long part[2], struct syrisc_error *err)
{
    struct syrisc_previewer previewer = self->planner->previewer;
    const long *border = self->border, from[2] = {first[0] - border[0], first[1] - border[1]},
               size[2] = {part[0] + 2 * border[0], part[1] + 2 * border[1]};
    if (!previewer.render(previewer.user, &self->draft, frame, from, size,
                          (struct syrisc_preview){self->images[0], self->rises}, err) ||
        (self->move > 0 && !previewer.render(previewer.user, &self->moved, frame, from, size,
                                             (struct syrisc_preview){self->images[1], NULL}, err)))
        return false;
    for (size_t i = 0; self->rises && i < syrisc_rise_count(size); i += SYRISC_BASELINES) {
        if (!syrisc_reserve(&self->rims, &self->rim_capacity, self->rim_count + 1, sizeof *self->rims, err))
            return false;
        self->rims[self->rim_count++] = SYRISC_FOCUSING * rim_of(&self->draft, self->rises + i);
    }
    const long count[2] = {(long)syrisc_divide_up(part[0], SYRISC_WINDOW),
                           (long)syrisc_divide_up(part[1], SYRISC_WINDOW)};
    for (long i = 0; i < (count[0] + 2) * (count[1] + 2); i++) {
        long corner[2] = {i % (count[0] + 2) - 1, i / (count[0] + 2) - 1};
        bool is_beyond = false;
        for (int axis = 0; axis < 2; axis++) {
            long outwards = (corner[axis] == count[axis]) - (corner[axis] < 0);
            is_beyond |= outwards != 0;
            corner[axis] =
                SYRISC_MAX(SYRISC_MIN(corner[axis] * SYRISC_WINDOW, part[axis] - SYRISC_WINDOW), 0) +
                (1 + outwards) * border[axis];
        }
        if (!syrisc_reserve(&self->windows, &self->capacity, self->count + 1, sizeof *self->windows, err))
            return false;
        self->windows[self->count] = measure(self, size, corner);
        self->windows[self->count++].is_beyond = is_beyond;
    }
    return true;
}

static bool look_everywhere(struct preview *self, bool *is_whole, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = &self->draft;
    const struct syrisc_snapshots *snapshots = &self->planner->snapshots;
    long parts[2], size[2];
    *is_whole = true;
    for (int axis = 0; axis < 2; axis++) {
        long pixels = plan->pixels[axis];
        parts[axis] = plan->beamline.periodic || plan->first.method->has_own_grid
                          ? 1
                          : (long)syrisc_divide_up(pixels, PART);
        size[axis] = (long)syrisc_divide_up(pixels, parts[axis]);
        *is_whole &= parts[axis] <= MOST_PARTS + 1;
        parts[axis] = SYRISC_MIN(parts[axis], MOST_PARTS + 1);
        double interfering = plan->refinement.spread[axis] / plan->refinement.resolution[axis];
        self->border[axis] =
            plan->beamline.periodic ? 0 : (long)fmin(LEAST_BORDER + FRINGES_REACH * interfering, MOST_BORDER);
    }
    const long whole[2] = {size[0] + 2 * self->border[0], size[1] + 2 * self->border[1]};
    size_t area = (size_t)whole[0] * (size_t)whole[1];
    if (!(self->images[0] = syrisc_calloc(2 * area + syrisc_rise_count(whole), sizeof(float), err)))
        return false;
    self->images[1] = self->images[0] + area;
    self->rises = self->wants_rises ? self->images[1] + area : NULL;
    size_t frames = plan->experiment->scan.sweeps ? 1 : SYRISC_MIN(snapshots->count, (size_t)FRAMES);
    for (size_t frame = 0; frame < frames; frame++)
        for (long part = 0; part < parts[0] * parts[1]; part++) {
            long at[2] = {part % parts[0], part / parts[0]};
            for (int axis = 0; axis < 2; axis++)
                at[axis] = at[axis] * (plan->pixels[axis] - size[axis]) / SYRISC_MAX(parts[axis] - 1, 1);
            if (!look(self, &snapshots->frames[frame * snapshots->count / frames], at, size, err))
                return false;
        }
    return true;
}

static void conclude(const struct preview *self, bool is_whole, struct syrisc_survey *survey)
{
    *survey = (struct syrisc_survey){.is_measured = true, .contrast = is_whole ? 1e-6 : UNSEEN_CONTRAST};
    if (self->rim_count) {
        bool has_seen_all = is_whole && self->planner->snapshots.count == 1;
        survey->crowded_rim =
            gsl_stats_max(self->rims, 1, self->rim_count) * (has_seen_all ? 1 : UNSEEN_CROWDING);
        survey->usual_rim = gsl_stats_median(self->rims, 1, self->rim_count);
    }
    double within = 0;
    for (const struct window *window = self->windows; window < self->windows + self->count; window++) {
        survey->brightest = fmax(survey->brightest, window->is_beyond ? 0 : window->mean / window->count);
        within += !window->is_beyond;
    }
    for (const struct window *window = self->windows; window < self->windows + self->count; window++) {
        double level = fmax(window->mean / window->count, fmax(survey->brightest / 100, 1e-30));
        double contrast = sqrt(window->contrast / window->count) / level;
        survey->contrast = fmax(survey->contrast, contrast);
        if (self->move > 0)
            survey->per_depth =
                fmax(survey->per_depth, sqrt(window->change / window->count) / level / self->move);
        survey->mean_contrast += window->is_beyond ? 0 : contrast / within;
    }
}

/* A copy of the plan with one energy and one slab for each frame of bodies, moved towards the source. */
static bool make_draft(const struct syrisc_planner *planner, double move, struct syrisc_plan *draft,
                       struct syrisc_error *err)
{
    static struct syrisc_source_point centre = {.weight = 1};
    const struct syrisc_plan *plan = planner->plan;
    struct syrisc_texts warnings = {0};
    struct syrisc_planner drafter = {draft, .snapshots = planner->snapshots, .details = planner->details,
                                     .warnings = &warnings};
    *draft = *plan;
    draft->terms =
        (struct syrisc_terms){.count = 1, .tabled = 1, .empty = 1, .mean_energy = plan->terms.mean_energy};
    draft->beamline.channels = draft->point_count = draft->layers = 1;
    draft->beamline.has_profile[0] = draft->beamline.has_profile[1] = false;
    draft->map_count = 0;
    draft->gratings = NULL;
    draft->entrance = (struct syrisc_entrance){0};
    draft->sample = syrisc_real_sample(plan);
    draft->points = &centre;
    bool ok = syrisc_terms_allocate(&draft->terms, 1, err) && syrisc_plan_slabs(&drafter, err);
    syrisc_texts_clear(&warnings);
    if (!ok)
        return false;
    draft->terms.energies[0] = plan->terms.mean_energy;
    draft->terms.weights[0] = 1;
    for (size_t i = 0; i < draft->slab_count; i++)
        draft->slabs[i].z -= fmin(move, (plan->experiment->source.distance + draft->slabs[i].z) / 2);
    /* The sharpest plane sets the blur, so that none is taken for smoother than it is. */
    for (int axis = 0; axis < 2; axis++)
        draft->source_blur[axis] = syrisc_source_blur_at(draft, axis, draft->slabs[draft->slab_count - 1].z);
    syrisc_plan_begin_coarsely(draft, SYRISC_PREVIEW_RAYS_FROM);
    syrisc_common_grid_of_preview(&draft->grid, &plan->experiment->detector, draft->source_blur);
    return syrisc_plan_lay_planes(draft, err);
}

static void clear_draft(struct syrisc_plan *draft)
{
    syrisc_plan_clear_slabs(draft);
    syrisc_terms_clear(&draft->terms);
}

/* Whether any choice depends on the image. */
static bool is_needed(const struct syrisc_planner *planner, double depth)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_source *source = &plan->experiment->source;
    bool has_frames = false;
    for (size_t i = 1; i < plan->contents.body_count; i++)
        has_frames |= plan->contents.bodies[i]->distance != plan->contents.bodies[0]->distance;
    has_frames |= plan->experiment->simulation.slices > 1;
    double widest = hypot(fabs(plan->corner[0]) + plan->beamline.smoothing.width[0],
                          fabs(plan->corner[1]) + plan->beamline.smoothing.width[1]) /
                    source->distance;
    return plan->terms.count > 2 || depth > 0 || (has_frames && source->size[0] + source->size[1] > 0) ||
           syrisc_scan_blurs(&plan->experiment->scan, source->trajectory) ||
           widest * widest > plan->tolerance;
}

/* Whether slopes may add up, or be steeper than a body's detail tells. */
static bool may_be_crowded(const struct syrisc_planner *planner)
{
    const struct syrisc_layer *contents = &planner->plan->contents;
    size_t solids = 0;
    for (size_t i = 0; i < contents->body_count; i++) {
        const struct syrisc_body_type *type = contents->bodies[i]->type;
        if (type->solid ? ++solids > FEW_SOLIDS : !type->is_optic)
            return true;
    }
    return false;
}

static double likely_crowded_rim(const struct syrisc_planner *planner)
{
    const struct syrisc_layer *contents = &planner->plan->contents;
    double rim = 0;
    for (size_t i = 0; i < contents->body_count; i++) {
        const struct syrisc_body *body = contents->bodies[i];
        double count = body->type->parts ? (double)syrisc_body_parts(body).solid_count : 0;
        rim = fmax(rim, syrisc_planner_rim(planner, body) * fmin(sqrt(count), WORST_CROWDING));
    }
    return rim;
}

bool syrisc_plan_survey(struct syrisc_planner *planner, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = planner->plan;
    planner->survey = (struct syrisc_survey){
        .contrast = WORST_CONTRAST, .brightest = 1e-3, .mean_contrast = USUAL_CONTRAST};
    if (!plan->tolerance || !plan->contents.body_count)
        return true;
    planner->survey.crowded_rim = likely_crowded_rim(planner);
    double depth = plan->experiment->simulation.slices < 0 ? syrisc_plan_depth(planner) : 0, path = INFINITY;
    for (size_t i = 0; i < plan->contents.body_count; i++)
        if (plan->contents.bodies[i]->on_stage || isinf(path))
            path = fmin(path, plan->distance - plan->contents.bodies[i]->distance);
    double worst = WORST_CONTRAST / fmax(fmin(path, plan->experiment->source.distance), depth);
    /* Some depths are too small to matter in any image. */
    depth = depth * worst > SYRISC_SLICE_SHARE * plan->tolerance / 2 ? depth : 0;
    planner->survey.per_depth = isfinite(worst) ? worst : 0;
    if (!planner->previewer.render || plan->first.method->has_own_grid || !is_needed(planner, depth))
        return true;
    struct preview preview = {.planner = planner,
                              .wants_rises = plan->terms.count > 2 && may_be_crowded(planner),
                              .move = fmin(depth, fmax(path / 50, depth / 8))};
    bool is_whole, ok = make_draft(planner, 0, &preview.draft, err) &&
                        (preview.move == 0 || make_draft(planner, preview.move, &preview.moved, err));
    /* Both images take one method, so that only the move tells them apart. */
    if (ok && preview.move > 0)
        preview.draft.first = preview.moved.first;
    if ((ok = ok && look_everywhere(&preview, &is_whole, err)))
        conclude(&preview, is_whole, &planner->survey);
    clear_draft(&preview.draft);
    clear_draft(&preview.moved);
    free(preview.images[0]);
    free(preview.windows);
    free(preview.rims);
    return ok;
}
