#include "api/report.h"
#include "base/memory.h"
#include "detectors/flaws.h"
#include "engine/block.h"
#include "plan/gratings.h"

#include <string.h>

enum { WINDOW = 128, LEAST_WINDOW = 4, LEAST_OVERSAMPLE = 9, LEAST_COARSE = 3, MOST_OVERSAMPLE = 1 << 16 };
/* Samples, each through one energy and plane. A window shrinks to the first, which takes a core some seconds.
 * Beyond the second it is left out. */
static const double USUAL_WORK = 1 << 29, MOST_WORK = 32.0 * (1 << 29);
/* Where that is out of reach, the grid gets coarser step by step until it has so little work and so few
 * samples, but keeps a share of the run's finest. A still coarser one then tells how good it is. */
static const double COARSE_WORK = 12.0 * (1 << 29), COARSE_AREA = 1 << 26;
static const double COARSER = 0.85, COARSEST = 0.25, SECOND_GRID = 0.7;
/* An image that changes along one axis only can afford a grid so many times finer. */
static const double LINE_FINER = 4;
/* A bar's edge snaps to the nearest sample: the samples in a period, times the tolerance. */
static const double BAR_SAMPLES = 4;
/* Projecting costs about as much as so many energies. */
static const double PROJECTING = 3;
/* A pixel that is less rough than this share of the roughest needs no window. */
static const double SMOOTH = 1e-4;

/* The tile that took the most samples, computed again without noise and flaws. */
struct verifier {
    struct syrisc_run *run;
    const struct syrisc_frame *frame;
    struct syrisc_experiment *experiment;
    struct syrisc_plan *plan;
    struct syrisc_tiling tiling;
    struct syrisc_texts warnings; /* the run has given those that matter */
    long first[2], size[2], most_samples;
    double *pixels, *roughness; /* [bin][y][x] and [y][x], with the tiling's strides */
    double zero;                /* what a pixel reads without light */
    double deflection;
};

struct area {
    long first[2], size[2]; /* within the tile */
};

/* One try at brute force. */
struct effort {
    long oversample[2];
    bool takes_all_energies, is_coarse, keeps_size;
};

static bool goes_on(void *run, double fraction)
{
    (void)fraction;
    return !atomic_load(&((struct syrisc_run *)run)->cancelled);
}

static double *render(struct verifier *self, const struct syrisc_plan *plan,
                      const struct syrisc_tiling *tiling, const long first[2], struct syrisc_outcome *outcome,
                      struct syrisc_error *err)
{
    const struct syrisc_task task = {self->frame, {first[0], first[1]}, SYRISC_ALL_CHUNKS};
    size_t count = plan->layers * (size_t)(tiling->tile[0] * tiling->tile[1]);
    double *pixels = syrisc_calloc(count, sizeof *pixels, err);
    void *raw = pixels ? syrisc_calloc(syrisc_pixel_bytes(plan, tiling->tile), 1, err) : NULL;
    bool ok =
        raw && syrisc_workers_render(self->run->workers, plan, tiling, &task,
                                     (struct syrisc_watcher){goes_on, .user = self->run}, raw, outcome, err);
    for (size_t i = 0; ok && i < count; i++)
        pixels[i] = (plan->sample == SYRISC_FLOAT64 ? ((double *)raw)[i] : ((float *)raw)[i]) - self->zero;
    free(raw);
    if (ok)
        return pixels;
    free(pixels);
    return NULL;
}

static bool quieten(struct syrisc_document *document, struct syrisc_error *err)
{
    bool ok = syrisc_document_set(document, "detector", "noise", "off", err);
    for (const struct syrisc_key *key = syrisc_flaw_keys; ok && key->name; key++)
        ok = syrisc_document_set(document, "detector", key->name, "", err);
    return ok;
}

static double pixel_at(const struct verifier *self, size_t bin, long x, long y)
{
    const long *tile = self->tiling.tile;
    x = SYRISC_MIN(SYRISC_MAX(x, 0), self->size[0] - 1);
    y = SYRISC_MIN(SYRISC_MAX(y, 0), self->size[1] - 1);
    return self->pixels[((long)bin * tile[1] + y) * tile[0] + x];
}

/* The square of the second difference along an axis, summed over the bins. */
static double bend_at(const struct verifier *self, long x, long y, int axis)
{
    double sum = 0;
    for (size_t bin = 0; bin < self->plan->layers; bin++)
        sum += pixel_at(self, bin, x - !axis, y - axis) - 2 * pixel_at(self, bin, x, y) +
               pixel_at(self, bin, x + !axis, y + axis);
    return sum * sum;
}

static bool render_default(struct verifier *self, struct syrisc_error *err)
{
    struct syrisc_run *run = self->run;
    const struct syrisc_dataset *dataset = run->datasets.items;
    struct syrisc_patch hardest = {.frame = dataset->frame_count - 1};
    bool is_known = syrisc_workers_hardest(run->workers, &hardest);
    const struct syrisc_dataset_plan *planned = &run->datasets.plans[hardest.distance];
    self->frame = &dataset->frames[hardest.frame];
    run->verification =
        (struct syrisc_verification){.frame = self->frame->number, .distance_index = hardest.distance};
    if (!(self->experiment =
              syrisc_experiment_varied(run->experiment, self->frame, quieten, &self->warnings, err)) ||
        !(self->plan = syrisc_plan_create(self->experiment, planned->plan->product, hardest.distance,
                                          syrisc_run_previewer(run), &self->warnings, err)) ||
        !syrisc_tiling_choose(&self->tiling, self->plan, self->experiment->simulation.tile,
                              syrisc_workers_resources(run->workers), err))
        return false;
    const long *tile = self->tiling.tile, *pixels = self->plan->pixels;
    const size_t middle[2] = {hardest.x + hardest.width / 2, hardest.y + hardest.height / 2};
    for (int axis = 0; axis < 2; axis++) {
        self->first[axis] = (is_known ? (long)middle[axis] : pixels[axis] / 2) / tile[axis] * tile[axis];
        self->size[axis] = SYRISC_MIN(tile[axis], pixels[axis] - self->first[axis]);
    }
    self->zero = syrisc_detector_reading(&self->experiment->detector, 0).value;
    struct syrisc_outcome outcome;
    struct syrisc_pose *poses = syrisc_calloc(self->experiment->bodies.count, sizeof *poses, err);
    if (!poses)
        return false;
    syrisc_scan_place(&self->experiment->scan, self->frame, self->frame->time, poses);
    self->deflection = syrisc_plan_deflection(self->plan, poses);
    free(poses);
    if (!(self->pixels = render(self, self->plan, &self->tiling, self->first, &outcome, err)) ||
        !(self->roughness = syrisc_calloc((size_t)(tile[0] * tile[1]), sizeof *self->roughness, err)))
        return false;
    self->most_samples = outcome.most_samples;
    for (long y = 0; y < self->size[1]; y++)
        for (long x = 0; x < self->size[0]; x++)
            self->roughness[y * tile[0] + x] = bend_at(self, x, y, 0) + bend_at(self, x, y, 1);
    return true;
}

static struct area area_about(const struct verifier *self, const long centre[2], const long size[2])
{
    struct area area;
    for (int axis = 0; axis < 2; axis++) {
        area.size[axis] = SYRISC_MIN(size[axis], self->size[axis]);
        area.first[axis] =
            SYRISC_MIN(SYRISC_MAX(centre[axis] - area.size[axis] / 2, 0), self->size[axis] - area.size[axis]);
    }
    return area;
}

/* Declares x and y. */
#define FOR_PIXELS(area)                                                                                     \
    for (long y = (area).first[1]; y < (area).first[1] + (area).size[1]; y++)                                \
        for (long x = (area).first[0]; x < (area).first[0] + (area).size[0]; x++)

/* The samples a pixel for the gratings that the run took as harmonics, and that brute force must sample. */
static double bar_samples(const struct syrisc_plan *plan, int axis)
{
    double highest = 0;
    for (size_t i = 0; plan->gratings && i < plan->gratings->ruling_count; i++)
        highest = fmax(highest, fabs(plan->gratings->rulings[i].frequency[axis]));
    return BAR_SAMPLES / plan->tolerance * highest * plan->pixel[axis];
}

/* The grid must throw light as far as the steepest slope does, and be twice as fine as the finest pass. Along
 * an edge it may be coarser, by as much as the image is smoother. An odd count shares no lattice with passes.
 */
static void choose_oversample(const struct verifier *self, struct area area, long oversample[2])
{
    const struct syrisc_refinement *refinement = &self->plan->refinement;
    double bends[2] = {0, 0};
    FOR_PIXELS(area)
    for (int axis = 0; axis < 2; axis++)
        bends[axis] += bend_at(self, x, y, axis);
    for (int axis = 0; axis < 2; axis++) {
        double carrying = refinement->spread[axis] > 0 ? 2 * self->deflection / refinement->spread[axis] : 0;
        double needed = fmax(carrying, 2 * (double)self->most_samples) *
                        (refinement->same_along[!axis] ? LINE_FINER : 1) *
                        fmin(2 * pow(bends[axis] / bends[!axis], 0.25), 1);
        needed = refinement->same_along[axis] ? 1 : fmax(needed, LEAST_OVERSAMPLE);
        oversample[axis] = (long)fmin(fmax(needed, bar_samples(self->plan, axis)), 1e9) | 1;
    }
}

/* Beyond the rays' reach and the fringes', a fine grid's own margins would hold no light that shows. */
static void make_literal(const struct verifier *self, const struct effort *effort,
                         struct syrisc_simulation *simulation)
{
    const long *oversample = effort->oversample;
    const struct syrisc_refinement *refinement = &self->plan->refinement;
    simulation->is_brute_force = true;
    simulation->takes_all_energies = effort->takes_all_energies;
    simulation->tolerance /= 2;
    simulation->slices *= simulation->slices > 0 ? 2 : 1;
    for (int axis = 0; axis < 2; axis++) {
        double spread = refinement->spread[axis], samples = (double)oversample[axis];
        double light =
            fmax(self->deflection, fmax(refinement->farthest[0], 4 * spread / refinement->resolution[axis]));
        simulation->oversample[axis] = oversample[axis];
        bool is_less = 1.5 * light < spread * samples / 2 && bar_samples(self->plan, axis) == 0;
        simulation->overlap[axis] = is_less ? (long)ceil(1.5 * light) + 1 : -1;
    }
}

/* Halves the window until its work is the usual. False where none fits. */
static bool fit_window(const struct verifier *self, const struct syrisc_plan *plan,
                       const struct effort *effort, size_t instants, struct syrisc_verified_window *window,
                       struct syrisc_tiling *tiling)
{
    long *size = window->size;
    double most = effort->is_coarse ? COARSE_WORK : MOST_WORK;
    for (;;) {
        struct syrisc_stretch stretches[2];
        struct syrisc_error ignored;
        double work = (double)(plan->slab_count * plan->point_count * instants) *
                      (PROJECTING + (double)plan->terms.count),
               shares[2];
        syrisc_tile_stretches(plan, (long[]){0, 0}, size, stretches);
        for (int axis = 0; axis < 2; axis++) {
            double own = (double)size[axis] * plan->first.samples[axis],
                   all = own + 2 * ((double)plan->grid.halo[axis] * plan->first.samples[axis] +
                                    (double)stretches[axis].margin);
            bool is_fixed = size[axis] <= LEAST_WINDOW || plan->beamline.periodic || effort->keeps_size;
            shares[axis] = is_fixed ? 0 : own / all;
            work *= window->grid[axis] = all;
        }
        if (effort->is_coarse && window->grid[0] * window->grid[1] > COARSE_AREA)
            work = INFINITY;
        /* Where the margins take nearly all, a smaller window saves nothing. */
        bool may_shrink = fmax(shares[0], shares[1]) > (work > most ? 0 : 0.2);
        if ((work <= USUAL_WORK || (!may_shrink && work <= most)) &&
            syrisc_tiling_choose(tiling, plan, size, syrisc_workers_resources(self->run->workers),
                                 &ignored) &&
            tiling->tile[0] == size[0] && tiling->tile[1] == size[1])
            return true;
        /* And it is not worth a grid that is only a step finer. */
        if (fmax(shares[0], shares[1]) <= (effort->is_coarse ? 0.2 : 0))
            return false;
        int axis = shares[1] * (double)size[1] > shares[0] * (double)size[0];
        size[axis] = SYRISC_MAX(size[axis] / 2, LEAST_WINDOW);
    }
}

/* The RMS difference of `literal` from `other`, or without that from the run, and the worst pixel's. */
static double compare(const struct verifier *self, struct area area, struct area around,
                      const double *literal, const double *other, double *worst)
{
    double rms = *worst = 0;
    for (size_t bin = 0; bin < self->plan->layers; bin++) {
        const struct area whole = {{0, 0}, {self->size[0], self->size[1]}};
        double level = 0, overall = 0, squares = 0, largest = 0;
        FOR_PIXELS(around)
        level += pixel_at(self, bin, x, y) / (double)(around.size[0] * around.size[1]);
        FOR_PIXELS(whole)
        overall += pixel_at(self, bin, x, y) / (double)(whole.size[0] * whole.size[1]);
        FOR_PIXELS(area)
        {
            double difference = (other ? *other++ : pixel_at(self, bin, x, y)) - *literal++;
            squares += difference * difference;
            largest = fmax(largest, fabs(difference));
        }
        level = fmax(level, SYRISC_DARK_SHARE * overall);
        if (!(level > 0))
            continue;
        rms = fmax(rms, sqrt(squares / (double)(area.size[0] * area.size[1])) / level);
        *worst = fmax(*worst, largest / level);
    }
    return rms;
}

/* Shrinks the window to fit, and describes the try in it. The caller frees the pixels, which are NULL where
 * it does not fit. */
static bool try_literal(struct verifier *self, const long centre[2], const struct effort *effort,
                        struct syrisc_verified_window *window, double **pixels, struct syrisc_error *err)
{
    *pixels = NULL;
    memcpy(window->oversample, effort->oversample, sizeof window->oversample);
    /* It shares all but its settings with the default one, and so is not destroyed. */
    struct syrisc_experiment literal = *self->experiment;
    make_literal(self, effort, &literal.simulation);
    struct syrisc_plan *plan = syrisc_plan_create(&literal, self->plan->product, self->plan->distance_index,
                                                  syrisc_run_previewer(self->run), &self->warnings, err);
    if (!plan) {
        /* A scene that only brute force refuses, as for its grains, is no fault of the run. */
        syrisc_workers_forget(self->run->workers);
        return err->status == SYRISC_BAD_INPUT;
    }
    window->energies = plan->terms.count;
    window->slices = (long)plan->slab_count;
    syrisc_tilt_at(plan,
                   (double[]){(double)(self->first[0] + centre[0]), (double)(self->first[1] + centre[1])},
                   plan->first.tilt);
    size_t instant_count;
    struct syrisc_instant *instants = syrisc_plan_instants(plan, self->frame, &instant_count, err);
    struct syrisc_tiling tiling;
    bool ok = instants, fits = ok &&
                               SYRISC_MAX(window->oversample[0], window->oversample[1]) <= MOST_OVERSAMPLE &&
                               fit_window(self, plan, effort, instant_count, window, &tiling);
    const struct area area = area_about(self, centre, window->size);
    for (int axis = 0; axis < 2; axis++)
        window->first[axis] = self->first[axis] + area.first[axis];
    if (fits)
        ok = (*pixels = render(self, plan, &tiling, window->first, &(struct syrisc_outcome){0}, err));
    syrisc_workers_return(self->run->workers, &self->experiment->bodies);
    syrisc_plan_destroy(plan);
    free(instants);
    return ok;
}

static void coarsen(struct effort *effort, double factor)
{
    effort->is_coarse = true;
    for (int axis = 0; axis < 2; axis++)
        effort->oversample[axis] = (long)fmax(factor * (double)effort->oversample[axis], 1);
}

/* Gives up energies first, and then samples, but none that the bars of gratings need. */
static bool lessen(const struct verifier *self, struct effort *effort)
{
    if (effort->takes_all_energies) {
        effort->takes_all_energies = false;
        return true;
    }
    coarsen(effort, COARSER);
    return !self->plan->gratings && (double)SYRISC_MAX(effort->oversample[0], effort->oversample[1]) >=
                                        fmax(COARSEST * (double)self->most_samples, LEAST_COARSE);
}

static bool verify_window(struct verifier *self, const long centre[2], struct syrisc_verified_window *window,
                          struct syrisc_error *err)
{
    const struct area around =
        area_about(self, centre, self->plan->beamline.periodic ? self->size : (long[]){WINDOW, WINDOW});
    const struct syrisc_verified_window whole = {
        .first = {self->first[0] + around.first[0], self->first[1] + around.first[1]},
        .size = {around.size[0], around.size[1]},
        .grid = {NAN, NAN},
        .difference = NAN,
        .largest = NAN,
        .uncertainty = NAN};
    struct effort effort = {.takes_all_energies = true};
    choose_oversample(self, around, effort.oversample);
    double *pixels, *coarser = NULL;
    *window = whole;
    bool ok = try_literal(self, centre, &effort, window, &pixels, err);
    struct syrisc_verified_window tried = *window;
    while (ok && !pixels && tried.energies && lessen(self, &effort)) {
        tried = whole;
        ok = try_literal(self, centre, &effort, &tried, &pixels, err);
    }
    if (ok && pixels && effort.is_coarse) {
        struct syrisc_verified_window second = tried;
        coarsen(&effort, SECOND_GRID);
        effort.keeps_size = true;
        ok = try_literal(self, centre, &effort, &second, &coarser, err);
    }
    if (ok && pixels && (coarser || !effort.is_coarse)) {
        const struct area area = area_about(self, centre, tried.size);
        *window = tried;
        window->difference = compare(self, area, around, pixels, NULL, &window->largest);
        if (coarser)
            window->uncertainty = compare(self, area, around, pixels, coarser, &(double){0});
    }
    free(pixels);
    free(coarser);
    return ok;
}

/* Each window lies about the roughest pixel that is not near an earlier one. */
static bool verify_windows(struct verifier *self, struct syrisc_error *err)
{
    struct syrisc_verification *verification = &self->run->verification;
    const struct area whole = {{0, 0}, {self->size[0], self->size[1]}};
    const long stride = self->tiling.tile[0];
    for (double roughest = 0; verification->count < SYRISC_VERIFIED_WINDOWS;) {
        long centre[2] = {self->size[0] / 2, self->size[1] / 2};
        FOR_PIXELS(whole)
        if (self->roughness[y * stride + x] > self->roughness[centre[1] * stride + centre[0]]) {
            centre[0] = x;
            centre[1] = y;
        }
        double roughness = self->roughness[centre[1] * stride + centre[0]];
        if (verification->count && roughness <= SMOOTH * roughest)
            break;
        roughest = fmax(roughest, roughness);
        struct syrisc_verified_window *window = &verification->windows[verification->count++];
        if (!verify_window(self, centre, window, err))
            return false;
        /* A coarser grid has taken the time of all windows. */
        if (isnan(window->difference) || !isnan(window->uncertainty))
            break;
        long near[2];
        for (int axis = 0; axis < 2; axis++)
            near[axis] = self->plan->refinement.same_along[axis] ? self->size[axis] : 2 * window->size[axis];
        const struct area taken = area_about(self, centre, near);
        FOR_PIXELS(taken)
        self->roughness[y * stride + x] = 0;
    }
    return true;
}

bool syrisc_run_can_verify(const struct syrisc_run *run, struct syrisc_error *err)
{
    if (syrisc_plan_settles(run->datasets.plans->plan))
        return syrisc_refuse(
            err,
            "%s: --verify cannot check a zoom, whose edges no even grid places as well as the "
            "run does; compare with a run at a third of the tolerance",
            run->experiment->document->file);
    return syrisc_plan_refines(run->datasets.plans->plan) ||
           syrisc_refuse(err,
                         "%s: --verify checks the sampling that a tolerance chooses, but this scene has a "
                         "grid of its own; leave out oversample and propagator = zoom",
                         run->experiment->document->file);
}

bool syrisc_run_verify(struct syrisc_run *run, struct syrisc_error *err)
{
    struct verifier self = {.run = run};
    bool ok = render_default(&self, err) && verify_windows(&self, err);
    syrisc_workers_return(run->workers, &run->experiment->bodies);
    syrisc_plan_destroy(self.plan);
    syrisc_experiment_destroy(self.experiment);
    syrisc_texts_clear(&self.warnings);
    free(self.pixels);
    free(self.roughness);
    return ok;
}
