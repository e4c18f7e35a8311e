/* The noise of each pixel, by which a fit weighs it. */
#include "base/memory.h"
#include "detectors/type.h"
#include "fit/fit.h"

/* Of the flats that are drawn, in each distance and bin. Their variance is then known to 0.6 %. */
enum { PIXELS_DRAWN = 1 << 16, MOST_FLATS = 64 };
/* No pixel counts as darker than this share of the mean signal, or than one photon. */
static const double DARKEST = 0.01;

/* The variance that does not grow with the signal. A counter's steps are its photons, so it rounds nothing.
 */
static double noise_floor(const struct syrisc_electronics *electronics)
{
    bool rounds = electronics->bits && (!electronics->is_counted || electronics->gain != 1);
    return (pow(electronics->read_noise, 2) + (electronics->is_counted ? electronics->dark : 0)) *
               pow(electronics->gain, 2) +
           rounds / 12.0;
}

/* Pixels that saturate in a flat show no noise, and are passed over. */
static struct syrisc_noise measure(const struct syrisc_fit *self, const struct syrisc_detector *detector,
                                   const float *flats, size_t count, size_t plane)
{
    const struct syrisc_data *data = &self->data;
    const struct syrisc_electronics *electronics = &detector->details->electronics;
    double dark = syrisc_detector_reading(detector, 0).value,
           top = detector->is_relative ? INFINITY : 0.98 * syrisc_detector_reading(detector, INFINITY).value;
    double signal = 0, variance = 0, seen = 0, level = 0;
    size_t stride = syrisc_data_planes(data) * data->area;
    for (size_t i = 0; i < data->area; i++) {
        const float *pixel = flats + plane * data->area + i;
        double mean = 0, square = 0, most = 0;
        for (size_t j = 0; j < count; j++) {
            mean += pixel[j * stride] / (double)count;
            most = fmax(most, pixel[j * stride]);
        }
        for (size_t j = 0; j < count; j++)
            square += pow(pixel[j * stride] - mean, 2) / (double)(count - 1);
        level += (mean - dark) / (double)data->area;
        if (most < top) {
            signal += mean - dark;
            variance += square;
            seen++;
        }
    }
    struct syrisc_noise noise = {.floor = noise_floor(electronics)};
    noise.slope =
        signal > 0 ? fmax(variance - seen * noise.floor, variance / 100) / signal : electronics->gain;
    if (data->beam && level > 0)
        noise = (struct syrisc_noise){noise.slope / level, noise.floor / (level * level)};
    return noise;
}

/* The detector itself is asked, since its blur, scintillator and spectrum all shape the noise. */
bool syrisc_fit_measure_noise(struct syrisc_fit *self, struct syrisc_error *err)
{
    if (!self->knows_noise)
        return true;
    const struct syrisc_data *data = &self->data;
    size_t planes = syrisc_data_planes(data),
           count = SYRISC_MIN(1 + syrisc_divide_up(PIXELS_DRAWN, data->area), (size_t)MOST_FLATS);
    float *flats = syrisc_calloc(count * planes * data->area, sizeof *flats, err);
    struct syrisc_experiment *experiment =
        flats ? syrisc_fit_model_experiment(&self->model, self->values, err) : NULL;
    bool ok = experiment && syrisc_fit_model_noisy_flats(&self->model, self->values, count, flats, err);
    for (size_t plane = 0; ok && plane < planes; plane++)
        self->noise[plane] = measure(self, &experiment->detector, flats, count, plane);
    syrisc_experiment_destroy(experiment);
    free(flats);
    return ok;
}

bool syrisc_fit_find_noise(struct syrisc_fit *self, enum syrisc_weighing weighing, struct syrisc_error *err)
{
    size_t planes = syrisc_data_planes(&self->data);
    self->knows_noise =
        weighing == SYRISC_WEIGH_AS_KNOWN && self->model.run->experiment->detector.details->noise;
    if (!self->knows_noise && weighing != SYRISC_WEIGH_BY_PHOTONS)
        return true;
    return (self->noise = syrisc_calloc(planes, sizeof *self->noise, err)) != NULL;
}

void syrisc_fit_weigh(struct syrisc_fit *self, bool is_rough)
{
    const struct syrisc_data *data = &self->data;
    double scale = syrisc_fit_scale(self, self->values), level = fabs(scale) * syrisc_fit_level(self);
    double dark = scale * self->dark;
    for (size_t i = 0; i < data->count; i++) {
        self->weights[i] = !isnan(data->pixels[i]);
        if (!self->noise || !self->weights[i])
            continue;
        struct syrisc_noise noise = self->noise[i / data->area % syrisc_data_planes(data)];
        double darkest = self->knows_noise ? noise.slope : DARKEST * level;
        noise.slope = self->knows_noise ? noise.slope : level;
        double signal = fmax(scale * self->image[i] - dark, darkest), beam = data->beam ? data->beam[i] : 1;
        if (is_rough)
            signal = fmax(signal, data->pixels[i] - dark - syrisc_fit_offset(self, self->values));
        double variance = (noise.slope * signal + noise.floor / beam) / beam;
        if (data->beam)
            variance +=
                signal * signal * (noise.slope + noise.floor / beam) / beam / (double)data->flat_count;
        self->weights[i] = variance > 0 ? (float)(1 / sqrt(variance)) : 1;
    }
}
