/* The images with and without the feature. An observer sums over all pixels, so errors of sampling far below
 * the tolerance could pass for a faint feature. Both images therefore share one plan, cover only the pixels
 * in which it shows, and are held to a tolerance that follows its contrast. */
#include "assess/assessor.h"
#include "base/memory.h"
#include "bodies/type.h"
#include "detectors/type.h"
#include "plan/steps.h"

#include <string.h>

/* Windows come in few sizes, since some devices compile for each. */
enum { GRAIN = 16, LEAST_MARGIN = 4, MOST_TRIES = 10, INSTANTS = 9 };
/* The tolerance as a share of the RMS difference, which keeps the ratio within a few percent. */
static const double WANTED_ERROR = 0.05, TIGHTENING = 3, SETTLED = 0.02;
/* The samples of a pixel without a rim, and the work that takes a core about a second. */
static const double FEW_SAMPLES = 64, MUCH_WORK = 3e7;
/* The outer third of the margins may hold this share of the squared difference. */
static const double STRAY = 4e-3, WIDENING = 2.5, MOST_WIDENING = 30;
/* In single precision; a difference below this share of the mean is rounding. */
static const double LEAST_TOLERANCE = 1e-5, ROUNDING = 5e-7;

struct job {
    struct syrisc_assessor *assessor;
    struct syrisc_window *window;
    const struct syrisc_frame *frame;
    struct syrisc_portion portion;
    enum syrisc_sample sample;
    double dark;
    double margin[2];
    bool is_refined;
    double samples, work; /* of the last images: the latter through all energies, points and planes */
};

struct syrisc_bounds syrisc_feature_bounds(const struct syrisc_assessor *assessor,
                                           const struct syrisc_experiment *experiment,
                                           const struct syrisc_pose *poses)
{
    struct syrisc_bounds all = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (const struct syrisc_body *body = experiment->bodies.items;
         body < experiment->bodies.items + experiment->bodies.count; body++) {
        if (!assessor->left_out[body->index] || !body->material_count)
            continue;
        struct syrisc_bounds own = syrisc_body_seen_bounds(experiment, body, &poses[body->index]);
        for (int axis = 0; axis < 3; axis++) {
            all.low[axis] = fmin(all.low[axis], own.low[axis] + (axis == 2) * body->distance);
            all.high[axis] = fmax(all.high[axis], own.high[axis] + (axis == 2) * body->distance);
        }
    }
    return all;
}

static struct syrisc_pose panel_pose(const struct syrisc_detector *detector, size_t distance)
{
    return syrisc_pose_make(
        (double[]){detector->centre[0], detector->centre[1], detector->distances.values[distance]},
        detector->rotation);
}

struct syrisc_box syrisc_pixels_behind(const struct syrisc_experiment *experiment,
                                       const struct syrisc_bounds *bounds, size_t distance)
{
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_pose panel = panel_pose(detector, distance), into = syrisc_pose_invert(&panel);
    struct syrisc_box box = syrisc_box_empty();
    for (int corner = 0; corner < 8; corner++) {
        double point[3], further[3], from[3], to[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = (corner >> axis & 1 ? bounds->high : bounds->low)[axis];
        double to_source = experiment->source.distance + point[2];
        for (int axis = 0; axis < 3; axis++)
            further[axis] = point[axis] + (axis == 2 ? 1 : point[axis] / to_source);
        syrisc_pose_apply(&into, point, from);
        syrisc_pose_apply(&into, further, to);
        if (!(to_source > 0 && to[2] > from[2]))
            return (struct syrisc_box){{-INFINITY, -INFINITY}, {INFINITY, INFINITY}};
        for (int axis = 0; axis < 2; axis++) {
            double place = from[axis] - from[2] * (to[axis] - from[axis]) / (to[2] - from[2]);
            double pixel = place / detector->pitch[axis] + (double)detector->pixels[axis] / 2;
            box.low[axis] = fmin(box.low[axis], pixel);
            box.high[axis] = fmax(box.high[axis], pixel);
        }
    }
    return box;
}

/* Through all steps of the view, and through their exposures. */
static bool find_shadow(const struct job *self, const struct syrisc_experiment *experiment, size_t distance,
                        struct syrisc_box *shadow, double *z, struct syrisc_error *err)
{
    struct syrisc_pose *poses = syrisc_calloc(experiment->bodies.count, sizeof *poses, err);
    *shadow = syrisc_box_empty();
    for (size_t i = 0; poses && i < self->window->steps * INSTANTS; i++) {
        const struct syrisc_frame frame =
            syrisc_scan_frame(&experiment->scan, SYRISC_PROJECTION, self->frame->number + i / INSTANTS);
        syrisc_scan_place(
            &experiment->scan, &frame,
            frame.time + experiment->scan.exposure * ((double)(i % INSTANTS) / (INSTANTS - 1) - 0.5), poses);
        const struct syrisc_bounds bounds = syrisc_feature_bounds(self->assessor, experiment, poses);
        *shadow = syrisc_box_join(*shadow, syrisc_pixels_behind(experiment, &bounds, distance));
        *z = (bounds.low[2] + bounds.high[2]) / 2;
    }
    free(poses);
    return poses != NULL;
}

/* How far the feature turns light, at the most, over so long a path. */
static double deflection(const struct job *self, const struct syrisc_dosimeter *dosimeter, double energy,
                         double path)
{
    const struct syrisc_bodies *bodies = &dosimeter->irradiation.experiment->bodies;
    double most = 0;
    for (const struct syrisc_body *body = bodies->items; body < bodies->items + bodies->count; body++) {
        if (!self->assessor->left_out[body->index] || !body->material_count)
            continue;
        const struct syrisc_detail detail = syrisc_body_detail(body, &dosimeter->poses[body->index]);
        for (const struct syrisc_body *owner = body; owner; owner = owner == body ? body->host : NULL)
            for (size_t m = 0; m < owner->material_count; m++) {
                struct syrisc_index index = {0};
                struct syrisc_error ignored; /* the dosimeter has been through these look-ups */
                syrisc_material_index(owner->materials[m], energy, &index, &ignored);
                double delta = fabs(index.delta);
                most = fmax(most, fmax(delta * fmin(detail.slope, 100) * path,
                                       syrisc_rim_deflection(delta, detail.radius, path)));
            }
    }
    return most;
}

/* In pixels, for blur, fringes and refraction. It is a first guess, which the images then test. */
static void guess_margins(struct job *self, const struct syrisc_dosimeter *dosimeter, size_t distance,
                          double z)
{
    const struct syrisc_experiment *experiment = dosimeter->irradiation.experiment;
    const struct syrisc_detector *detector = &experiment->detector;
    double energy = syrisc_irradiation_mean(&dosimeter->irradiation, dosimeter->irradiation.energies);
    double behind = fmax(detector->distances.values[distance] - z, 0),
           spread = behind / (experiment->source.distance + z);
    double path = experiment->simulation.propagator == SYRISC_NO_PROPAGATION ? 0 : behind / (1 + spread);
    double zone = sqrt(syrisc_wavelength(energy) * path) * (1 + spread),
           bent = deflection(self, dosimeter, energy, path) * (1 + spread);
    for (int axis = 0; axis < 2; axis++) {
        double blur = hypot(syrisc_detector_blur(detector), spread * experiment->source.size[axis]);
        double fringes = fmin(zone * zone / hypot(detector->pitch[axis], blur) / 2, 12 * zone) + 2 * zone;
        self->margin[axis] = LEAST_MARGIN + (2 * blur + fringes + 2 * bent) / detector->pitch[axis];
    }
}

/* Otherwise the feature need not show in its shadow, or a part of the image would not be what it is in the
 * whole. */
static bool can_crop(const struct syrisc_experiment *experiment)
{
    return !experiment->simulation.boundary && experiment->simulation.propagator != SYRISC_ZOOM &&
           !experiment->detector.details->blur.blur_map && !experiment->simulation.mollifier &&
           !syrisc_bodies_find_lens(&experiment->bodies, -INFINITY, INFINITY);
}

static void place_window(struct job *self, const struct syrisc_experiment *experiment,
                         struct syrisc_box shadow, double widening)
{
    for (int axis = 0; axis < 2; axis++) {
        double pixels = (double)experiment->detector.pixels[axis],
               margin = can_crop(experiment) ? widening * self->margin[axis] : INFINITY;
        double low = fmin(fmax(shadow.low[axis] - margin, 0), pixels - 1),
               high = fmax(fmin(shadow.high[axis] + margin, pixels), low + 1);
        double size = fmin(GRAIN * ceil((high - low + 1) / GRAIN), pixels);
        self->window->size[axis] = (size_t)size;
        self->window->first[axis] = (long)fmin(fmax(round((low + high - size) / 2), 0), pixels - size);
    }
}

static bool take(void *user, const struct syrisc_patch *patch, struct syrisc_error *err)
{
    (void)err;
    const struct job *self = user;
    const struct syrisc_window *window = self->window;
    for (size_t bin = 0; bin < window->bins; bin++)
        for (size_t y = 0; y < patch->height; y++) {
            double *row =
                window->pixels +
                ((patch->frame * window->bins + bin) * window->size[1] + patch->y + y) * window->size[0] +
                patch->x;
            size_t first = bin * patch->layer_stride + y * patch->row_stride;
            for (size_t x = 0; x < patch->width; x++)
                row[x] = (self->sample == SYRISC_FLOAT64 ? ((const double *)patch->pixels)[first + x]
                                                         : ((const float *)patch->pixels)[first + x]) -
                         self->dark;
        }
    return true;
}

static void progress(void *user, double fraction)
{
    const struct job *self = user;
    struct syrisc_error ignored; /* the workers see the flag */
    syrisc_assessor_advance(self->assessor, self->portion.first + fraction * self->portion.share, &ignored);
}

/* In the planner's own frames, the window may be empty. */
static bool preview(void *user, const struct syrisc_plan *draft, const struct syrisc_frame *frame,
                    const long first[2], const long size[2], struct syrisc_preview result,
                    struct syrisc_error *err)
{
    (void)frame;
    const struct job *self = user;
    struct syrisc_previewer previewer = syrisc_workers_previewer(self->assessor->workers);
    return previewer.render(previewer.user, draft, self->frame, first, size, result, err);
}

static bool work(struct job *self, const struct syrisc_plan *plan, struct syrisc_error *err)
{
    struct syrisc_assessor *assessor = self->assessor;
    struct syrisc_window *window = self->window;
    size_t count = 2 * window->steps;
    struct syrisc_tiling tiling;
    struct syrisc_frame *frames = syrisc_calloc(count, sizeof *frames, err);
    for (size_t i = 0; frames && i < count; i++) {
        frames[i] = syrisc_scan_frame(&plan->experiment->scan, SYRISC_PROJECTION,
                                      self->frame->number + (i < window->steps ? i : i - window->steps));
        frames[i].left_out = i < window->steps ? NULL : assessor->left_out;
    }
    const struct syrisc_job job = {.plan = plan,
                                   .tiling = &tiling,
                                   .frames = frames,
                                   .frame_count = count,
                                   .ranks = 1,
                                   .sink = {.take = take, .progress = progress, .user = self},
                                   .cancelled = &assessor->cancelled};
    self->sample = plan->sample;
    free(window->pixels);
    bool ok = (window->pixels = syrisc_calloc(count * window->bins * window->size[0] * window->size[1],
                                              sizeof(double), err)) &&
              frames &&
              syrisc_tiling_choose(&tiling, plan, plan->experiment->simulation.tile,
                                   syrisc_workers_resources(assessor->workers), err) &&
              syrisc_workers_begin(assessor->workers, false, err) &&
              syrisc_workers_work(assessor->workers, &job, &assessor->warnings, err);
    self->is_refined = syrisc_plan_refines(plan);
    self->samples = syrisc_workers_outcome(assessor->workers).samples;
    self->work = self->samples * (double)(plan->terms.count * plan->point_count * plan->slab_count);
    free(frames);
    return ok;
}

/* The window is a detector of its own, in the same plane. */
static bool render(struct job *self, const struct syrisc_experiment *experiment, size_t distance,
                   double tolerance, struct syrisc_error *err)
{
    struct syrisc_experiment cropped = *experiment;
    struct syrisc_detector *detector = &cropped.detector;
    const struct syrisc_pose panel = panel_pose(detector, distance);
    double offset[3] = {0}, centre[3];
    for (int axis = 0; axis < 2; axis++) {
        offset[axis] = ((double)self->window->first[axis] +
                        ((double)self->window->size[axis] - (double)detector->pixels[axis]) / 2) *
                       detector->pitch[axis];
        detector->pixels[axis] = (long)self->window->size[axis];
    }
    syrisc_pose_apply(&panel, offset, centre);
    for (size_t i = 0; i < experiment->bodies.count; i++)
        centre[2] = fmax(centre[2], experiment->bodies.items[i].distance);
    detector->centre[0] = centre[0];
    detector->centre[1] = centre[1];
    detector->distances = (struct syrisc_list){&centre[2], 1};
    cropped.simulation.tolerance = tolerance;
    struct syrisc_plan *plan =
        syrisc_plan_create(&cropped, &syrisc_intensity_product, 0, (struct syrisc_previewer){preview, self},
                           &self->assessor->warnings, err);
    bool ok = plan && work(self, plan, err);
    syrisc_workers_return(self->assessor->workers, &experiment->bodies);
    syrisc_plan_destroy(plan);
    return ok;
}

struct differences {
    double relative; /* their RMS over the image's mean */
    double stray; /* the share of their squares that lies near the window's borders, but for the detector's */
};

static struct differences measure(const struct job *self, const long pixels[2], double widening)
{
    const struct syrisc_window *window = self->window;
    size_t rows = window->steps * window->bins * window->size[1], count = rows * window->size[0], inner[2][2];
    for (int axis = 0; axis < 2; axis++) {
        size_t ring = (size_t)fmin(widening * self->margin[axis] / 3, (double)window->size[axis] / 2);
        inner[axis][0] = window->first[axis] ? ring : 0;
        inner[axis][1] =
            window->size[axis] - (window->first[axis] + (long)window->size[axis] < pixels[axis] ? ring : 0);
    }
    double sum = 0, squares = 0, outer = 0;
    for (size_t row = 0; row < rows; row++) {
        const double *with = window->pixels + row * window->size[0], *without = with + count;
        bool is_outer = row % window->size[1] < inner[1][0] || row % window->size[1] >= inner[1][1];
        for (size_t x = 0; x < window->size[0]; x++) {
            double square = (with[x] - without[x]) * (with[x] - without[x]);
            sum += without[x];
            squares += square;
            outer += is_outer || x < inner[0][0] || x >= inner[0][1] ? square : 0;
        }
    }
    return (struct differences){sum > 0 ? sqrt(squares * (double)count) / sum : 0,
                                squares > 0 ? outer / squares : 0};
}

/* The next tolerance, or 0 where the last will do. Work may grow steeply at a rim that happens to lie in the
 * window, so the steps are small once there is one, and then end when the difference has settled. */
static double tighten(const struct job *self, double tolerance, double least, double relative, double before)
{
    double wanted = fmax(WANTED_ERROR * relative, least);
    if (!self->is_refined || wanted > tolerance / 1.5 ||
        (self->work > MUCH_WORK && fabs(before / relative - 1) < SETTLED))
        return 0;
    double pixels = 2 * (double)(self->window->steps * self->window->size[0] * self->window->size[1]);
    return self->samples < FEW_SAMPLES * pixels ? wanted : fmax(wanted, tolerance / TIGHTENING);
}

static bool converge(struct job *self, const struct syrisc_experiment *experiment, size_t distance,
                     struct syrisc_box shadow, struct syrisc_sampling *sampling, struct syrisc_error *err)
{
    const struct syrisc_simulation *simulation = &experiment->simulation;
    const struct syrisc_portion whole = self->portion;
    double precision = simulation->precision == SYRISC_DOUBLE ? 0.01 : 1, before = 0;
    double tolerance = simulation->tolerance / sampling->tightening, reached = simulation->tolerance;
    bool may_tighten = true;
    for (int attempt = 0; attempt < MOST_TRIES; attempt++) {
        self->portion = syrisc_portion_part(whole, 1 - ldexp(1, -attempt), ldexp(0.5, -attempt));
        place_window(self, experiment, shadow, sampling->widening);
        if (!render(self, experiment, distance, tolerance, err)) {
            if (err->status != SYRISC_BAD_INPUT || !may_tighten || tolerance == reached)
                return false;
            may_tighten = false;
            if (!render(self, experiment, distance, tolerance = reached, err) ||
                !syrisc_section_warn(
                    self->assessor->feature->section, NULL, &self->assessor->warnings, err,
                    "the feature is so faint that its images cannot be held to a small part of its "
                    "contrast, so the SNR is rough"))
                return false;
        }
        reached = tolerance;
        struct differences found = measure(self, experiment->detector.pixels, sampling->widening);
        if (found.relative < precision * precision * ROUNDING) {
            const struct syrisc_window *window = self->window;
            size_t count = window->steps * window->bins * window->size[0] * window->size[1];
            memcpy(window->pixels, window->pixels + count, count * sizeof *window->pixels);
            break;
        }
        double next =
            may_tighten ? tighten(self, tolerance, precision * LEAST_TOLERANCE, found.relative, before) : 0;
        before = found.relative;
        if (next > 0)
            tolerance = next;
        else if (found.stray > STRAY && sampling->widening < MOST_WIDENING)
            sampling->widening *= WIDENING;
        else
            break;
    }
    sampling->tightening = reached > 0 ? simulation->tolerance / reached : 1;
    return true;
}

bool syrisc_window_compute(struct syrisc_window *self, struct syrisc_assessor *assessor,
                           const struct syrisc_station *station, const struct syrisc_frame *frame,
                           size_t distance, struct syrisc_sampling *sampling, struct syrisc_portion portion,
                           struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = station->experiment;
    *self = (struct syrisc_window){.steps = SYRISC_MAX(experiment->scan.steps, 1),
                                   .bins = experiment->detector.bins};
    struct job job = {assessor, self, frame, portion,
                      .dark = syrisc_detector_reading(&experiment->detector, 0).value};
    struct syrisc_box shadow;
    double z = 0;
    if (!find_shadow(&job, experiment, distance, &shadow, &z, err))
        return false;
    guess_margins(&job, station->dosimeter, distance, z);
    return converge(&job, experiment, distance, shadow, sampling, err);
}
