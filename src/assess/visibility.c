/* The feature's contrast, and what an ideal observer makes of all frames of a scan. */
#include "assess/assessor.h"
#include "base/memory.h"

/* That stand for a scan, and for a sweep, whose frames may differ wholly. */
enum { VIEWS = 12, SWEPT_VIEWS = 120 };
/* A pixel shows the feature where it changes by this share of the greatest change. */
static const double SHOWING = 0.1;
/* For the contrast, no pixel counts as darker than this share of the mean. */
static const double DARKEST = 0.01;

struct survey {
    struct syrisc_assessor *assessor;
    const struct syrisc_experiment *experiment;
    struct syrisc_point *point;
    struct syrisc_sampling sampling;
    struct syrisc_visibility visibility;
    double frames; /* in which the feature is in view */
};

static bool is_in_view(const void *user, const struct syrisc_pose *poses)
{
    const struct survey *self = user;
    const struct syrisc_experiment *experiment = self->experiment;
    const struct syrisc_bounds bounds = syrisc_feature_bounds(self->assessor, experiment, poses);
    bool shows = false;
    for (size_t i = 0; i < experiment->detector.distances.count; i++) {
        const struct syrisc_box box = syrisc_pixels_behind(experiment, &bounds, i);
        shows |= box.high[0] > 0 && box.high[1] > 0 && box.low[0] < (double)experiment->detector.pixels[0] &&
                 box.low[1] < (double)experiment->detector.pixels[1];
    }
    return shows;
}

/* The greatest change of a pixel, in all its bins, over its mean through the steps without the feature. */
static double contrast_of(const struct syrisc_window *window)
{
    size_t area = window->size[0] * window->size[1], count = window->steps * window->bins * area;
    const double *with = window->pixels, *without = with + count;
    double darkest = 0, most = 0;
    for (size_t i = 0; i < count; i++)
        darkest += DARKEST * without[i] / (double)(window->steps * area);
    for (size_t pixel = 0; pixel < area; pixel++) {
        double level = 0, largest = 0;
        for (size_t step = 0; step < window->steps; step++) {
            double change = 0;
            for (size_t i = step * window->bins * area + pixel; i < (step + 1) * window->bins * area;
                 i += area) {
                change += with[i] - without[i];
                level += without[i];
            }
            largest = SYRISC_MAX(largest, fabs(change));
        }
        level = SYRISC_MAX(level / (double)window->steps, darkest);
        most = largest > most * level && level > 0 ? largest / level : most;
    }
    return most;
}

/* The brightest pixel that shows the feature; of all, where none does. */
static double brightest_of(const struct syrisc_window *window)
{
    size_t count = window->steps * window->bins * window->size[0] * window->size[1];
    const double *with = window->pixels, *without = with + count;
    double largest = 0, most = 0;
    for (size_t i = 0; i < count; i++)
        largest = SYRISC_MAX(largest, fabs(with[i] - without[i]));
    for (size_t i = 0; i < count; i++)
        if (fabs(with[i] - without[i]) >= SHOWING * largest)
            most = SYRISC_MAX(most, SYRISC_MAX(with[i], without[i]));
    return most;
}

static bool observe(struct survey *self, const struct syrisc_station *station,
                    const struct syrisc_sampled_view *view, size_t distance,
                    const struct syrisc_window *window, struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &station->experiment->detector;
    const struct syrisc_spectrum *spectrum = &station->experiment->source.spectrum;
    const struct syrisc_dosimeter *dosimeter = station->dosimeter;
    struct syrisc_bounds bounds =
        syrisc_feature_bounds(self->assessor, station->experiment, dosimeter->poses);
    /* The dosimeter's poses hold the planes' distances already. */
    bounds.low[2] -= station->experiment->bodies.items[self->assessor->feature->index].distance;
    bounds.high[2] -= station->experiment->bodies.items[self->assessor->feature->index].distance;
    const struct syrisc_box shadow = syrisc_shadow_of(&dosimeter->irradiation, &bounds);
    double *photons = syrisc_station_photons(station, &shadow, distance, err);
    struct syrisc_observer *observer =
        photons ? syrisc_observer_create(
                      detector, &(struct syrisc_quanta){spectrum->count, spectrum->energies, photons, NULL},
                      window->size, err)
                : NULL;
    size_t image = window->bins * window->size[0] * window->size[1];
    struct syrisc_visibility own = {0};
    for (size_t step = 0; observer && step < window->steps; step++)
        syrisc_observer_look(observer, window->pixels + step * image,
                             window->pixels + (window->steps + step) * image, &own);
    syrisc_visibility_add(&self->visibility, &own, view->weight / (double)window->steps);
    double room =
        syrisc_detector_reading(detector, INFINITY).value - syrisc_detector_reading(detector, 0).value;
    self->point->filling = fmax(self->point->filling, brightest_of(window) / room);
    self->point->contrast += view->weight * contrast_of(window);
    self->frames += view->weight;
    syrisc_observer_destroy(observer);
    free(photons);
    return observer != NULL;
}

bool syrisc_assess_visibility(struct syrisc_assessor *assessor, struct syrisc_station *station,
                              const struct syrisc_experiment *experiment, struct syrisc_portion portion,
                              struct syrisc_point *point, struct syrisc_error *err)
{
    struct survey self = {assessor, experiment, point, .sampling = {1, 1}};
    struct syrisc_views views = {0};
    bool is_shadow = !experiment->scan.sweeps && experiment->simulation.propagator != SYRISC_ZOOM &&
                     !syrisc_bodies_find_lens(&experiment->bodies, -INFINITY, INFINITY);
    bool ok = syrisc_views_pick(&views, experiment, experiment->scan.sweeps ? SWEPT_VIEWS : VIEWS,
                                (struct syrisc_view_filter){is_shadow ? is_in_view : NULL, &self}, err);
    if (ok && !views.count)
        ok = syrisc_section_warn(experiment->bodies.items[assessor->feature->index].section, "position",
                                 &assessor->warnings, err,
                                 "the feature lies outside the image; check the positions and their units");
    point->contrast = point->filling = 0;
    size_t distances = experiment->detector.distances.count, count = views.count * distances;
    for (size_t i = 0; ok && i < count; i++) {
        const struct syrisc_sampled_view *view = &views.items[i / distances];
        struct syrisc_window window = {0};
        if (distances > 1 || experiment->scan.sweeps)
            self.sampling = (struct syrisc_sampling){1, 1};
        ok = syrisc_station_turn(station, assessor, experiment, &view->frame, err) &&
             syrisc_window_compute(&window, assessor, station, &view->frame, i % distances, &self.sampling,
                                   syrisc_portion_part(portion, (double)i / (double)count, 1 / (double)count),
                                   err) &&
             observe(&self, station, view, i % distances, &window, err);
        free(window.pixels);
    }
    point->contrast /= self.frames > 0 ? self.frames : 1;
    point->snr = syrisc_visibility_snr(&self.visibility, 1);
    point->needed = syrisc_visibility_factor(&self.visibility, SYRISC_VISIBLE_SNR);
    free(views.items);
    return ok;
}
