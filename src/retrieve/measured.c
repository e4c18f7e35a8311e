#include "retrieve/measured.h"

#include "base/memory.h"
#include "retrieve/fill.h"

#include <math.h>
#include <string.h>

static const char *const kind_names[] = {
    [SYRISC_PROJECTION] = "projection", [SYRISC_FLAT] = "flat", [SYRISC_DARK] = "dark"};

static size_t count_distances(const struct syrisc_dataset *dataset)
{
    return SYRISC_MAX(dataset->distance_count, 1);
}

static bool open_supply(struct syrisc_measured *self, enum syrisc_frame_kind kind, const char *path,
                        struct syrisc_error *err)
{
    struct syrisc_supply *supply = &self->supplies[kind];
    *supply = self->supplies[SYRISC_PROJECTION];
    if (path) {
        *supply = (struct syrisc_supply){
            .path = path,
            .reader =
                (kind == SYRISC_PROJECTION ? syrisc_reader_open : syrisc_reader_open_references)(path, err)};
        if (!supply->reader)
            return false;
    }
    /* A file of flats or darks that does not know what it is holds them as plain frames. */
    supply->kind = path && !syrisc_reader_count(supply->reader, kind) ? SYRISC_PROJECTION : kind;
    supply->count = syrisc_reader_count(supply->reader, supply->kind);
    if (path && !supply->count)
        return syrisc_refuse(err, "%s holds no %s", path,
                             kind == SYRISC_PROJECTION ? "projections" : "frames");
    enum syrisc_frame_kind held =
        supply->count ? syrisc_reader_frame(supply->reader, supply->kind, 0)->kind : kind;
    if (kind != SYRISC_PROJECTION && held != SYRISC_PROJECTION && held != kind)
        return syrisc_refuse(err, "%s holds %s; are --flats and --darks swapped?", supply->path,
                             held == SYRISC_FLAT ? "flats" : "darks");
    const struct syrisc_dataset *own = syrisc_reader_dataset(supply->reader);
    if (own->sample == SYRISC_COMPLEX64 || own->sample == SYRISC_COMPLEX128)
        return syrisc_refuse(err, "%s holds a complex wave, and retrieval starts from intensities",
                             supply->path);
    if (strcmp(own->quantity, "intensity") != 0 && strcmp(own->quantity, "mean") != 0)
        return syrisc_refuse(err, "%s holds %s, and retrieval starts from intensities", supply->path,
                             own->quantity);
    if (kind == SYRISC_PROJECTION)
        self->dataset = own;
    const struct syrisc_dataset *main = self->dataset;
    const char *input = self->supplies[SYRISC_PROJECTION].path;
    if (own->width != main->width || own->height != main->height)
        return syrisc_refuse(err, "%s has %zu x %zu pixels, but %s has %zu x %zu", supply->path, own->width,
                             own->height, input, main->width, main->height);
    if (own->layers != main->layers || count_distances(own) != count_distances(main))
        return syrisc_refuse(err, "%s and %s differ in their numbers of distances or energy bins",
                             supply->path, input);
    return true;
}

static bool choose_layer(struct syrisc_measured *self, long layer, struct syrisc_error *err)
{
    const char *path = self->supplies[SYRISC_PROJECTION].path;
    size_t layers = self->dataset->layers;
    if (layer < 0 && layers > 1)
        return syrisc_refuse(err, "%s has %zu energy bins; choose one with --layer, counted from 0", path,
                             layers);
    self->layer = layer < 0 ? 0 : (size_t)layer;
    return self->layer < layers ||
           syrisc_refuse(err, "--layer: %s has %zu, counted from 0, so there is no layer %ld", path, layers,
                         layer);
}

const struct syrisc_frame *syrisc_measured_frame(const struct syrisc_measured *self,
                                                 enum syrisc_frame_kind kind, size_t index)
{
    return syrisc_reader_frame(self->supplies[kind].reader, self->supplies[kind].kind, index);
}

static struct syrisc_dose dose_of(const struct syrisc_measured *self, enum syrisc_frame_kind kind,
                                  size_t index)
{
    return syrisc_reader_dose(self->supplies[kind].reader, self->supplies[kind].kind, index);
}

static double dose_part(struct syrisc_dose dose, bool is_monitor)
{
    return is_monitor ? dose.monitor : dose.time;
}

/* Exposure times, or the monitor, count where they differ and both flats and projections have them. */
static bool settle_scaling(const struct syrisc_measured *self, bool is_monitor, bool *scales,
                           struct syrisc_error *err)
{
    size_t known[2] = {0};
    for (int kind = SYRISC_PROJECTION; kind <= SYRISC_FLAT; kind++)
        for (size_t i = 0; i < self->supplies[kind].count; i++)
            known[kind] += dose_part(dose_of(self, kind, i), is_monitor) > 0;
    for (int kind = SYRISC_PROJECTION; known[0] && known[1] && kind <= SYRISC_FLAT; kind++)
        for (size_t i = 0; i < self->supplies[kind].count; i++) {
            double value = dose_part(dose_of(self, kind, i), is_monitor);
            if (!(value > 0 && isfinite(value)))
                return syrisc_refuse(err, "%s gives %s %zu the %s %g%s", self->supplies[kind].path,
                                     kind_names[kind], i, is_monitor ? "monitor reading" : "exposure time",
                                     value, is_monitor ? "; --monitor off leaves the monitor out" : "");
            *scales |= value != dose_part(dose_of(self, SYRISC_FLAT, 0), is_monitor);
        }
    return true;
}

static bool settle_doses(struct syrisc_measured *self, bool heeds_monitor, struct syrisc_error *err)
{
    for (int kind = SYRISC_PROJECTION; heeds_monitor && kind <= SYRISC_FLAT; kind++) {
        const char *doubt = syrisc_reader_acquisition(self->supplies[kind].reader)->monitor.text;
        if (*doubt)
            return syrisc_refuse(err, "%s: %s; --monitor off leaves the monitor out",
                                 self->supplies[kind].path, doubt);
    }
    return settle_scaling(self, false, &self->scales_by_time, err) &&
           (!heeds_monitor || settle_scaling(self, true, &self->scales_by_monitor, err));
}

/* Both kinds are in order of time. Flats that are stepped come in runs, which are averaged. */
static bool flats_replay(const struct syrisc_measured *self)
{
    size_t flat = 0, flats = self->supplies[SYRISC_FLAT].count;
    if (self->dataset->steps || syrisc_dataset_sweeps(self->dataset) || !flats ||
        syrisc_measured_frame(self, SYRISC_FLAT, 0)->time ==
            syrisc_measured_frame(self, SYRISC_FLAT, flats - 1)->time)
        return false;
    for (size_t i = 0; i < self->supplies[SYRISC_PROJECTION].count; i++) {
        double time = syrisc_measured_frame(self, SYRISC_PROJECTION, i)->time;
        while (flat < flats && syrisc_measured_frame(self, SYRISC_FLAT, flat)->time != time)
            flat++;
    }
    return flat < flats;
}

bool syrisc_measured_open(struct syrisc_measured *self, const struct syrisc_measured_request *request,
                          struct syrisc_error *err)
{
    *self = (struct syrisc_measured){0};
    for (int kind = SYRISC_PROJECTION; kind <= SYRISC_DARK; kind++)
        if (!open_supply(self, kind, request->paths[kind], err))
            return false;
    self->distance_count = count_distances(self->dataset);
    self->count = self->dataset->width * self->dataset->height;
    self->bytes = self->count * sizeof(float);
    self->flats_replay = flats_replay(self);
    double level = syrisc_reader_acquisition(self->supplies[SYRISC_PROJECTION].reader)->dark_level;
    self->dark_level = self->supplies[SYRISC_DARK].count || !isfinite(level) ? 0 : level;
    return choose_layer(self, request->layer, err) && settle_doses(self, request->heeds_monitor, err);
}

void syrisc_measured_clear(struct syrisc_measured *self)
{
    for (int kind = SYRISC_PROJECTION; kind <= SYRISC_DARK; kind++)
        if (kind == SYRISC_PROJECTION ||
            self->supplies[kind].reader != self->supplies[SYRISC_PROJECTION].reader)
            syrisc_reader_destroy(self->supplies[kind].reader);
    free(self->dark);
    *self = (struct syrisc_measured){0};
}

/* What a flat or dark shares with its projection. */
static double key_of(const struct syrisc_measured *self, enum syrisc_frame_kind kind, size_t index)
{
    const struct syrisc_frame *frame = syrisc_measured_frame(self, kind, index);
    return self->flats_replay ? frame->time : frame->value;
}

static bool pick(struct syrisc_measured *self, enum syrisc_frame_kind kind, double key,
                 struct syrisc_error *err)
{
    struct syrisc_supply *supply = &self->supplies[kind];
    bool sweeps =
        syrisc_dataset_sweeps(self->dataset) && syrisc_dataset_sweeps(syrisc_reader_dataset(supply->reader));
    supply->used = supply->count;
    if (!supply->count || !(sweeps || (self->flats_replay && kind == SYRISC_FLAT)))
        return true;
    for (size_t tried = 0; tried < supply->count && key_of(self, kind, supply->first) != key; tried++)
        supply->first = (supply->first + 1) % supply->count;
    for (supply->used = 0; supply->first + supply->used < supply->count &&
                           key_of(self, kind, supply->first + supply->used) == key;)
        supply->used++;
    self->has_dark &= kind != SYRISC_DARK;
    return supply->used || syrisc_refuse(err, "%s has no %ss for the value %g of %s", supply->path,
                                         kind_names[kind], key, self->dataset->sweep);
}

bool syrisc_measured_begin(struct syrisc_measured *self, size_t distance, size_t projection, bool *is_new,
                           struct syrisc_error *err)
{
    double key = key_of(self, SYRISC_PROJECTION, projection);
    self->has_dark &= distance == self->distance;
    self->distance = distance;
    *is_new = !projection || !self->has_begun ||
              ((syrisc_dataset_sweeps(self->dataset) || self->flats_replay) &&
               key != key_of(self, SYRISC_PROJECTION, projection - 1));
    self->has_begun = true;
    return !*is_new || (pick(self, SYRISC_FLAT, key, err) && pick(self, SYRISC_DARK, key, err));
}

/* Hybrid detectors mark gaps and bad pixels with -1 and -2, or the same bits without a sign. */
static bool read_raw(struct syrisc_measured *self, enum syrisc_frame_kind kind, size_t index, float *pixels,
                     struct syrisc_error *err)
{
    const struct syrisc_supply *supply = &self->supplies[kind];
    if (!syrisc_reader_read_plane(supply->reader, supply->kind, index,
                                  self->distance * self->dataset->layers + self->layer, pixels, err))
        return false;
    bool is_ours = syrisc_reader_scene(supply->reader) != NULL;
    int has_marks = 0;
    for (size_t i = 0, count = self->count; i < count; i++)
        has_marks |= (pixels[i] < 0) | (pixels[i] >= 0x1p32f);
    for (size_t i = 0; has_marks && i < self->count; i++)
        if (isinf(pixels[i]) || (!is_ours && (pixels[i] == -1 || pixels[i] == -2 || pixels[i] == 0x1p32f)))
            pixels[i] = NAN;
    return true;
}

/* A mean in which each pixel leaves out the frames where it is bad. */
struct average {
    double *sums;
    unsigned *counts;
};

static bool average_begin(struct average *self, size_t count, struct syrisc_error *err)
{
    return (self->sums = syrisc_calloc(count, sizeof *self->sums, err)) &&
           (self->counts = syrisc_calloc(count, sizeof *self->counts, err));
}

static void average_add(struct average *self, const float *pixels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        self->sums[i] += isnan(pixels[i]) ? 0 : pixels[i];
        self->counts[i] += !isnan(pixels[i]);
    }
}

/* Passes `ok` on. */
static bool average_end(struct average *self, float *mean, size_t count, bool ok)
{
    for (size_t i = 0; ok && i < count; i++)
        mean[i] = self->counts[i] ? (float)(self->sums[i] / self->counts[i]) : NAN;
    free(self->sums);
    free(self->counts);
    return ok;
}

static bool is_same_time(double a, double b)
{
    return !(fabs(a - b) > 0.05 * a);
}

/* The dark current grows with time, so a frame takes the darks whose exposure is nearest to its own. */
static bool renew_dark(struct syrisc_measured *self, double exposure, struct syrisc_error *err)
{
    const struct syrisc_supply *darks = &self->supplies[SYRISC_DARK];
    double nearest = NAN;
    for (size_t i = darks->first; i < darks->first + darks->used; i++) {
        double time = dose_of(self, SYRISC_DARK, i).time;
        if (!isnan(exposure) && !(fabs(time - exposure) >= fabs(nearest - exposure)))
            nearest = time;
    }
    if (!darks->count || (self->has_dark && is_same_time(nearest, self->dark_time)))
        return true;
    struct average average = {0};
    bool ok = (self->dark || (self->dark = syrisc_calloc(self->bytes, 1, err))) &&
              average_begin(&average, self->count, err);
    for (size_t i = darks->first; ok && i < darks->first + darks->used; i++)
        if (is_same_time(nearest, dose_of(self, SYRISC_DARK, i).time) &&
            (ok = read_raw(self, SYRISC_DARK, i, self->dark, err)))
            average_add(&average, self->dark, self->count);
    self->dark_time = nearest;
    return self->has_dark = average_end(&average, self->dark, self->count, ok);
}

bool syrisc_measured_read(struct syrisc_measured *self, enum syrisc_frame_kind kind, size_t index,
                          float *pixels, struct syrisc_error *err)
{
    struct syrisc_dose dose = dose_of(self, kind, index);
    if (!renew_dark(self, dose.time, err) || !read_raw(self, kind, index, pixels, err))
        return false;
    float scale =
        (float)((self->scales_by_time ? dose_of(self, SYRISC_FLAT, 0).time / dose.time : 1) *
                (self->scales_by_monitor ? dose_of(self, SYRISC_FLAT, 0).monitor / dose.monitor : 1));
    bool is_blank = !syrisc_reader_scene(self->supplies[kind].reader);
    for (size_t i = 0; is_blank && i < self->count; i++)
        is_blank = !(pixels[i] > 0);
    const float *dark = self->dark, level = (float)self->dark_level;
    for (size_t i = 0, count = self->count; i < count; i++)
        pixels[i] = scale * (pixels[i] - (dark ? dark[i] : level));
    return !is_blank || syrisc_refuse(err, "%s: %s %zu holds no signal, as if it had never been written",
                                      self->supplies[kind].path, kind_names[kind], index);
}

bool syrisc_measured_flat(struct syrisc_measured *self, size_t first, size_t stride, float *mean,
                          struct syrisc_error *err)
{
    const struct syrisc_supply *flats = &self->supplies[SYRISC_FLAT];
    struct average average = {0};
    bool ok = average_begin(&average, self->count, err);
    for (size_t i = first; ok && i < flats->used; i += stride)
        if ((ok = syrisc_measured_read(self, SYRISC_FLAT, flats->first + i, mean, err)))
            average_add(&average, mean, self->count);
    return average_end(&average, mean, self->count, ok);
}

bool syrisc_measured_check_beam(const struct syrisc_measured *self, const float *flat,
                                struct syrisc_error *err)
{
    double sum = 0;
    for (size_t i = 0; i < self->count; i++)
        sum += isfinite(flat[i]) ? flat[i] : 0;
    return sum > 0 ||
           syrisc_refuse(err, "the flats of %s %s", self->supplies[SYRISC_FLAT].path,
                         self->dark ? "are no brighter than the darks; are --flats and --darks swapped?"
                                    : "hold no beam");
}

bool syrisc_measured_fill(struct syrisc_measured *self, size_t projection, float *layers, size_t count,
                          const double *periods, struct syrisc_error *err)
{
    size_t most = 0;
    for (size_t layer = 0, bad; layer < count; layer++) {
        if (!syrisc_fill(layers + layer * self->count, self->dataset->width, self->dataset->height,
                         periods ? periods[layer] : 0, &bad, err))
            return false;
        most = SYRISC_MAX(most, bad);
    }
    self->most_bad = SYRISC_MAX(self->most_bad, most);
    self->frames_with_bad += most > 0;
    return most < self->count ||
           syrisc_refuse(err, "%s: projection %zu has no pixel that is good in it and its flats",
                         self->supplies[SYRISC_PROJECTION].path, projection);
}
