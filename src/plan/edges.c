/* A model of the image's spectrum, with which the planner prices its quadratures. The survey gives its size,
 * and the physics of one edge its shape. */
#include "plan/steps.h"

#include <string.h>

static const double LOWEST_FREQUENCY = 1.0 / 256, HIGHEST_FREQUENCY = 2;
/* A few instants are exact for slow fringes and fail abruptly for faster ones, however faint. */
static const double HIGHEST_IN_MOTION = 4;
/* The border of a sharp pixel sees fringes that are far narrower than the pixel. */
static const double HIGHEST_IF_SHARP = 8;
/* Fitted to rods in two planes: a rim along the pixels may show so many times as strongly as on average. */
static const double UPRIGHT = 1.5;

double syrisc_source_blur_at(const struct syrisc_plan *plan, int axis, double z)
{
    const struct syrisc_source *source = &plan->experiment->source;
    return source->size[axis] * (plan->distance - z) / (source->distance + z);
}

double syrisc_plan_resolution(const struct syrisc_plan *plan, int axis)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    return hypot(1, hypot(plan->source_blur[axis], syrisc_detector_blur(detector)) / detector->pitch[axis]);
}

long syrisc_contrast_step(const struct syrisc_plan *plan, int axis)
{
    return lround(fmin(fmax(syrisc_plan_resolution(plan, axis) / 2, 1), 32));
}

double syrisc_rim_deflection(double delta, double radius, double path)
{
    return pow(path * delta * sqrt(2 * radius), 2.0 / 3);
}

double syrisc_crowding_baseline(const struct syrisc_plan *plan, double spread, double rim)
{
    return fmax(2 * fmax(rim, 1),
                1.5 * spread / fmin(syrisc_plan_resolution(plan, 0), syrisc_plan_resolution(plan, 1)));
}

/* The thickness at a rim grows as a root. While its phase is weak, that gives a spectrum of f^-1.5 times the
 * contrast transfer; where it bends light further than the shear, the image is a caustic at about twice that
 * distance. A strong rim also diffracts as a step would, and that wave meets light which has crossed the body
 * one shear further in. */
double complex syrisc_edge_spectrum(double frequency, double spread, double rim)
{
    double phase = M_PI * spread * frequency * frequency, shear = spread * frequency;
    if (rim < 0)
        return cos(phase) / frequency;
    double strong = rim * rim / (rim * rim + shear * shear), bend = 2 * M_PI * frequency * rim * strong;
    double complex spectrum =
        sin(phase) / spread / (frequency * sqrt(frequency)) * cexp(2 * I * bend) / (1 + bend * strong);
    double depth = rim * sqrt(rim / shear), delay = 4 * M_PI * frequency * depth,
           power = delay * delay / (2 * phase);
    /* All is divided by the rim's strength, which is 8.9 rim^1.5 where a step's is 1. The preview shows too
     * little of such rims, so the wave counts 1.5 times. */
    double step = rim > 0 ? 1.5 * power / (1 + power) * shear / hypot(shear, depth) /
                                (8.9 * rim * sqrt(rim) * frequency)
                          : 0;
    return spectrum + step * cexp(I * (delay - phase));
}

static double gaussian_transfer(double fwhm, double frequency)
{
    return exp(-2 * pow(M_PI * frequency * fwhm / SYRISC_FWHM_PER_SIGMA, 2));
}

/* Points of the source blur every plane at least as much as the last. */
static double least_source_blur(const struct syrisc_plan *plan, int axis)
{
    bool has_points = plan->point_count > 1 && !plan->gratings && !plan->experiment->source.needs_points;
    return fmax(plan->source_blur[axis],
                has_points ? syrisc_source_blur_at(plan, axis, plan->slabs[plan->slab_count - 1].z) : 0);
}

double syrisc_planner_rim(const struct syrisc_planner *planner, const struct syrisc_body *body)
{
    const struct syrisc_plan *plan = planner->plan;
    double scale = syrisc_magnification(plan->experiment, body->distance);
    return syrisc_rim_deflection(plan->strengths[body->index].delta, planner->details[body->index].radius,
                                 syrisc_path_from(plan, body->distance) * scale * scale) /
           scale / fmin(plan->pixel[0], plan->pixel[1]);
}

/* Of the detector alone. */
static double response_at(const struct syrisc_plan *plan, int axis, double frequency)
{
    const struct syrisc_detector *detector = &plan->experiment->detector;
    return sin(M_PI * frequency) / (M_PI * frequency) *
           gaussian_transfer(syrisc_detector_blur(detector) / detector->pitch[axis], frequency);
}

void syrisc_edge_power(const struct syrisc_planner *planner, int axis, double spread, double rim,
                       bool source_blur, struct syrisc_power *power)
{
    const struct syrisc_plan *plan = planner->plan;
    const struct syrisc_detector *detector = &plan->experiment->detector;
    double own = syrisc_detector_blur(detector) / detector->pitch[axis], seen = 0;
    double lowest = LOWEST_FREQUENCY / (double)syrisc_contrast_step(plan, axis);
    bool moves = syrisc_scan_blurs(&plan->experiment->scan, plan->experiment->source.trajectory);
    bool is_sharp = syrisc_plan_resolution(plan, axis) < SYRISC_SHARP && spread > SYRISC_WIDE_FRINGES;
    /* Points of the source miss fringes as instants do, and nothing else may blur those. */
    double highest = !source_blur ? HIGHEST_IF_SHARP
                     : is_sharp   ? fmin(HIGHEST_IN_MOTION / fmin(spread, 1), HIGHEST_IF_SHARP)
                     : moves      ? HIGHEST_IN_MOTION
                                  : HIGHEST_FREQUENCY;
    highest = fmin(highest, 1.5 / own);
    for (size_t i = 0; i < SYRISC_FREQUENCIES; i++) {
        /* Denser towards the low end, where wide fringes have their power. */
        double along = ((double)i + 0.5) / SYRISC_FREQUENCIES,
               f = lowest + (highest - lowest) * along * along;
        double response = response_at(plan, axis, f);
        double source = gaussian_transfer(least_source_blur(plan, axis) / detector->pitch[axis], f);
        double fine = pow(sin(M_PI * f * (double)syrisc_contrast_step(plan, axis)), 2);
        power->frequencies[i] = f;
        power->values[i] = along * pow(response * (source_blur ? source : 1), 2);
        seen += along * pow(response * source * fine * cabs(syrisc_edge_spectrum(f, spread, rim)), 2);
    }
    for (size_t i = 0; i < SYRISC_FREQUENCIES; i++)
        power->values[i] *= pow(planner->survey.contrast, 2) / seen;
}

void syrisc_image_power(const struct syrisc_planner *planner, int axis, bool source_blur,
                        struct syrisc_power *power)
{
    const struct syrisc_plan *plan = planner->plan;
    double spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, plan->slabs[0].z) /
                    pow(plan->pixel[axis], 2);
    *power = (struct syrisc_power){0};
    for (int rim = -1; rim < (spread > 0); rim++) {
        struct syrisc_power edge;
        syrisc_edge_power(planner, axis, spread, rim, source_blur, &edge);
        for (size_t i = 0; i < SYRISC_FREQUENCIES; i++) {
            double f = power->frequencies[i] = edge.frequencies[i];
            power->values[i] =
                fmax(power->values[i], edge.values[i] * pow(cabs(syrisc_edge_spectrum(f, spread, rim)), 2));
        }
    }
}

void syrisc_power_raise_to_rim(const struct syrisc_plan *plan, int axis, double spread, double rim,
                               bool source_blur, struct syrisc_power *power)
{
    if (spread * SYRISC_PREVIEW_RAYS_FROM >= pow(syrisc_plan_resolution(plan, axis), 2))
        return;
    double blur = source_blur ? least_source_blur(plan, axis) / plan->experiment->detector.pitch[axis] : 0;
    double window = fmin((double)plan->pixels[axis], SYRISC_WINDOW);
    for (size_t i = 1; i < SYRISC_FREQUENCIES; i++) {
        double f = power->frequencies[i], band = 2 * (f - power->frequencies[i - 1]);
        double amplitude =
            UPRIGHT * M_SQRT2 * rim * sqrt(rim) * response_at(plan, axis, f) * gaussian_transfer(blur, f);
        power->values[i] = fmax(power->values[i], band / window * amplitude * amplitude);
    }
}

void syrisc_power_add_rim(const struct syrisc_planner *planner, int axis, struct syrisc_power *power)
{
    const struct syrisc_plan *plan = planner->plan;
    double spread = syrisc_wavelength(plan->terms.mean_energy) * syrisc_path_from(plan, plan->slabs[0].z) /
                    pow(plan->pixel[axis], 2),
           rim = 0;
    for (size_t i = 0; i < plan->contents.body_count; i++)
        if (!planner->details[plan->contents.bodies[i]->index].same_along[axis])
            rim = fmax(rim, syrisc_planner_rim(planner, plan->contents.bodies[i]));
    struct syrisc_power own = {0};
    memcpy(own.frequencies, power->frequencies, sizeof own.frequencies);
    syrisc_power_raise_to_rim(plan, axis, spread, rim, false, &own);
    for (size_t i = 0; rim > 0 && i < SYRISC_FREQUENCIES; i++)
        power->values[i] =
            fmax(power->values[i],
                 own.values[i] * pow(cabs(syrisc_edge_spectrum(own.frequencies[i], spread, rim)), 2));
}
