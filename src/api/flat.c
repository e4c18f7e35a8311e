#include "api/flat.h"
#include "base/memory.h"
#include "bodies/type.h"
#include "detectors/panel.h"

#include <stdio.h>
#include <string.h>

/* A flat that is not even is computed in a window, which narrows to keep the work within so many samples. */
enum { WIDEST_WINDOW = 256, NARROWEST_WINDOW = 16, SWEPT_FRAMES = 9 };
static const double MOST_WORK = 1e8, LEAST_TOLERANCE = 0.005;
/* A pixel is expected to take no more, without the sample's rims. */
static const double FLAT_SAMPLES = 25;
/* A zoom's peak is far brighter than the mean that this is a share of. */
static const double LEAST_ZOOM_TOLERANCE = 0.02;
/* By how much a fringe, and a focus, can be brighter than the beam. */
static const double FRINGE_GAIN = 16, FOCUS_GAIN = 1e9;

/* The most by which a pixel can outshine what the terms give; 0 where they give the brightest one. */
static double most_gain(const struct syrisc_plan *plan)
{
    const struct syrisc_experiment *experiment = plan->experiment;
    const struct syrisc_pose upright = syrisc_pose_identity();
    bool varies = plan->beamline.has_profile[0] || plan->beamline.has_profile[1];
    double gain = plan->first.method->has_own_grid ? FOCUS_GAIN : varies || plan->map_count ? FRINGE_GAIN : 0;
    if (isfinite(experiment->source.distance) &&
        (experiment->detector.centre[0] != 0 || experiment->detector.centre[1] != 0))
        gain = fmax(gain, FRINGE_GAIN);
    for (size_t i = 0; i < plan->contents.body_count; i++) {
        const struct syrisc_body *body = plan->contents.bodies[i];
        if (!body->on_stage && isnan(plan->screens[body->index]))
            gain =
                fmax(gain, syrisc_body_detail(body, &upright).is_pattern && !body->type->pupil ? FRINGE_GAIN
                                                                                               : FOCUS_GAIN);
    }
    double peak = 1;
    for (const struct syrisc_picture *map = experiment->source.maps;
         map < experiment->source.maps + plan->map_count; map++)
        for (size_t i = 0; i < map->width * map->height; i++)
            peak = fmax(peak, map->pixels[i]);
    return gain * peak;
}

/* The place at z = 0, within the image if it can be, where the beam is brightest. */
static void find_peak(const struct syrisc_plan *plan, double time, double peak[2])
{
    const struct syrisc_source *source = &plan->experiment->source;
    const struct syrisc_picture *map =
        plan->map_count ? syrisc_source_map(source, plan->terms.mean_energy) : NULL;
    struct syrisc_pose drift =
        source->trajectory ? syrisc_trajectory_at(source->trajectory, time) : syrisc_pose_identity();
    double most = 0;
    memcpy(peak, drift.position, 2 * sizeof *peak);
    for (size_t i = 0; map && i < map->width * map->height; i++) {
        const size_t at[2] = {i % map->width, i / map->width}, size[2] = {map->width, map->height};
        double flux = map->pixels[i], place[2], profile;
        for (int axis = 0; axis < 2 && flux > most; axis++) {
            double offset = ((double)at[axis] - ((double)size[axis] - 1) / 2) * map->pixel_size[axis];
            place[axis] = drift.position[axis] + offset;
            syrisc_source_profile(source, plan->terms.mean_energy, axis, offset, 0, 1, &profile);
            flux *= place[axis] < plan->corner[axis] ||
                            place[axis] > plan->corner[axis] + plan->beamline.smoothing.width[axis]
                        ? 0
                        : profile;
        }
        if (flux > most) {
            most = flux;
            memcpy(peak, place, sizeof place);
        }
    }
}

static bool compute_brightest(const struct syrisc_run *run, const struct syrisc_plan *plan, double *signal,
                              struct syrisc_error *err)
{
    struct syrisc_frame frame = syrisc_scan_frame(&plan->experiment->scan, SYRISC_PROJECTION, 0);
    if (plan->experiment->scan.counts[SYRISC_FLAT])
        frame = syrisc_scan_frame(&plan->experiment->scan, SYRISC_FLAT, 0);
    frame.kind = SYRISC_FLAT;
    struct syrisc_plan looser = *plan;
    looser.refinement.samples = fmin(plan->refinement.samples, FLAT_SAMPLES);
    double work = syrisc_plan_work(&looser) / (double)plan->pixels[0] / (double)plan->pixels[1], peak[2];
    long side = WIDEST_WINDOW, size[2];
    while (side > NARROWEST_WINDOW &&
           work * (double)(SYRISC_MIN(side, plan->pixels[0]) * SYRISC_MIN(side, plan->pixels[1])) > MOST_WORK)
        side /= 2;
    for (int axis = 0; axis < 2; axis++)
        size[axis] = plan->beamline.periodic || plan->first.method->has_own_grid
                         ? plan->pixels[axis]
                         : SYRISC_MIN(side, plan->pixels[axis]);
    struct syrisc_tiling tiling;
    if (!syrisc_tiling_choose(&tiling, plan, size, syrisc_workers_resources(run->workers), err))
        return false;
    struct syrisc_task task = {&frame, .chunk = SYRISC_ALL_CHUNKS};
    find_peak(plan, frame.time, peak);
    for (int axis = 0; axis < 2; axis++) {
        double first = (peak[axis] - plan->corner[axis]) / plan->pixel[axis] - (double)tiling.tile[axis] / 2;
        task.first[axis] = lround(fmax(fmin(first, (double)(plan->pixels[axis] - tiling.tile[axis])), 0));
    }
    if (syrisc_plan_keeps_tolerance(plan)) {
        looser.tolerance =
            fmax(plan->tolerance, syrisc_plan_settles(plan) ? LEAST_ZOOM_TOLERANCE : LEAST_TOLERANCE);
        looser.refinement.allowed *= looser.tolerance / plan->tolerance;
    }
    return syrisc_workers_brightest(run->workers, &looser, &tiling, &task, signal, err);
}

/* Nothing is computed where no pixel can come to `wanted` times what it holds. */
static bool flat_of(const struct syrisc_run *run, const struct syrisc_plan *plan, double wanted,
                    struct syrisc_flat *flat, struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    const struct syrisc_terms *terms = &plan->terms;
    double even = terms->signal * terms->fullest, signal = even, gain = most_gain(plan);
    bool matters = wanted == 0 || syrisc_detector_reading(detector, gain * even).saturation > wanted;
    if (gain > 0 && matters && !detector->is_relative && syrisc_run_previewer(run).render &&
        !compute_brightest(run, plan, &signal, err))
        return false;
    signal *= syrisc_panel_brightening(detector, &plan->grid.incidence);
    double share = even > 0 ? signal / even : 0;
    signal *= syrisc_detector_live_share(detector, share * terms->signal);
    *flat = (struct syrisc_flat){share * terms->incident, share * terms->detected, signal,
                                 .reading = syrisc_detector_reading(detector, signal)};
    flat->least_reading = flat->reading.value;
    return true;
}

static bool flat_of_frames(const struct syrisc_run *run, const struct syrisc_plan *plan, double wanted,
                           struct syrisc_flat *flat, struct syrisc_error *err)
{
    if (!syrisc_plan_sweeps(plan))
        return flat_of(run, plan, wanted, flat, err);
    const struct syrisc_scan *scan = &plan->experiment->scan;
    size_t count = scan->counts[SYRISC_PROJECTION], spaced = SYRISC_MIN(count, (size_t)SWEPT_FRAMES);
    struct syrisc_frame frames[SWEPT_FRAMES + 2 * SYRISC_MOST_SWEPT_KEYS];
    for (size_t i = 0; i < spaced; i++)
        frames[i] = syrisc_scan_frame(scan, SYRISC_PROJECTION, i ? i * (count - 1) / (spaced - 1) : 0);
    size_t extremes = syrisc_scan_extremes(scan, frames + spaced);
    struct syrisc_texts warnings = {0}; /* each frame gives its own when it is run */
    double least = INFINITY;
    bool ok = true;
    for (size_t i = 0; ok && i < (spaced < count ? spaced + extremes : spaced); i++) {
        struct syrisc_swept swept = {0};
        struct syrisc_flat own;
        ok = syrisc_swept_init(&swept, plan, &frames[i], syrisc_workers_resources(run->workers),
                               (struct syrisc_previewer){0}, &warnings, err) &&
             flat_of(run, swept.plan, wanted, &own, err);
        syrisc_workers_forget(run->workers);
        syrisc_swept_clear(&swept);
        if (!ok)
            break;
        own.frame = frames[i].number;
        least = fmin(least, own.reading.value);
        if (!i || (isnan(own.reading.saturation) ? own.reading.value > flat->reading.value
                                                 : own.reading.saturation > flat->reading.saturation))
            *flat = own;
    }
    flat->least_reading = least;
    syrisc_texts_clear(&warnings);
    return ok;
}

bool syrisc_run_flat(const struct syrisc_run *run, const struct syrisc_plan *plan, struct syrisc_flat *flat,
                     struct syrisc_error *err)
{
    return plan->experiment->source.spectrum.is_absolute ? flat_of_frames(run, plan, 0, flat, err)
                                                         : flat_of(run, plan, 0, flat, err);
}

static bool warn(struct syrisc_run *run, const struct syrisc_flat *flat, struct syrisc_texts *warnings,
                 struct syrisc_error *err)
{
    char frame[48] = "";
    if (run->experiment->scan.sweeps)
        snprintf(frame, sizeof frame, "in frame %zu of the sweep, ", flat->frame);
    run->saturates = flat->reading.saturation > 1;
    return !run->saturates ||
           syrisc_texts_add(
               warnings, err,
               "%sthe empty beam gives %.3g times what a pixel of the detector can hold, so the image "
               "saturates; shorten the exposure or lower the flux",
               frame, flat->reading.saturation);
}

bool syrisc_run_warn_of_saturation(struct syrisc_run *run, struct syrisc_texts *warnings,
                                   struct syrisc_error *err)
{
    struct syrisc_flat most = {0}, flat = {0};
    for (size_t i = 0; !run->experiment->detector.is_relative && i < run->datasets.items[0].distance_count;
         i++) {
        if (!flat_of_frames(run, run->datasets.plans[i].plan, 1, &flat, err))
            return false;
        if (flat.reading.saturation > most.reading.saturation)
            most = flat;
    }
    return warn(run, &most, warnings, err);
}

bool syrisc_frame_warn_of_saturation(struct syrisc_run *run, const struct syrisc_plan *plan, size_t frame,
                                     struct syrisc_texts *warnings, struct syrisc_error *err)
{
    struct syrisc_flat flat;
    if (run->saturates || !plan->product->is_detected)
        return true;
    if (!flat_of(run, plan, 1, &flat, err))
        return false;
    flat.frame = frame;
    return warn(run, &flat, warnings, err);
}
