#include "fit/data.h"
#include "base/memory.h"
#include "io/stack.h"
#include "retrieve/measured.h"

#include <ctype.h>
#include <math.h>

static const double SAME_ANGLE = 0.01;

/* Reads up to `most` numbers between colons, and leaves those alone that are not given. Returns how many
 * places there were. */
static size_t read_span(const char **text, size_t *numbers, size_t most)
{
    for (size_t count = 1;; count++, ++*text) {
        while (**text == ' ')
            ++*text;
        char *end = (char *)*text;
        if (isdigit((unsigned char)*end))
            numbers[count - 1] = strtoul(*text, &end, 10);
        for (*text = end; **text == ' ';)
            ++*text;
        if (count == most || **text != ':')
            return count;
    }
}

static bool choose_frames(struct syrisc_data *self, const char *text, size_t projections,
                          struct syrisc_error *err)
{
    size_t span[3] = {0, projections, 1};
    const char *rest = text ? text : ":";
    if (read_span(&rest, span, 3) == 1)
        span[1] = span[0] + 1;
    if (*rest || !span[2])
        return syrisc_refuse(
            err, "--frames %s: expected A:B or A:B:STEP, from frame A up to but not including B", text);
    if (span[0] >= (span[1] = SYRISC_MIN(span[1], projections)))
        return syrisc_refuse(err, "--frames %s picks nothing: the scene has the frames 0:%zu", text,
                             projections);
    self->first_frame = span[0];
    self->frame_step = span[2];
    self->frame_count = (span[1] - span[0] - 1) / span[2] + 1;
    return true;
}

static bool choose_crop(struct syrisc_data *self, const char *text, const long pixels[2],
                        struct syrisc_error *err)
{
    const char *rest = text ? text : ":";
    for (int axis = 0; axis < 2; axis++) {
        size_t span[2] = {0, (size_t)pixels[axis]};
        bool is_given = !axis || *rest == ',';
        rest += axis && is_given;
        if ((is_given && read_span(&rest, span, 2) < 2) || (axis && *rest))
            return syrisc_refuse(err, "--crop %s: expected columns and then rows, as in 100:300,0:200", text);
        if (span[0] >= span[1] || span[1] > (size_t)pixels[axis])
            return syrisc_refuse(err, "--crop %s: the scene's image has the %s 0:%ld", text,
                                 axis ? "rows" : "columns", pixels[axis]);
        self->first[axis] = span[0];
        self->size[axis] = span[1] - span[0];
    }
    return true;
}

/* Where the crop begins in an image that is either the scene's or that crop. */
static bool find_crop(const struct syrisc_data *self, const long pixels[2], size_t width, size_t height,
                      size_t *start)
{
    const size_t size[2] = {width, height};
    size_t first[2];
    for (int axis = 0; axis < 2; axis++) {
        if (size[axis] != (size_t)pixels[axis] && size[axis] != self->size[axis])
            return false;
        first[axis] = size[axis] == (size_t)pixels[axis] ? self->first[axis] : 0;
    }
    *start = first[1] * width + first[0];
    return true;
}

/* How the file holds the scene's images. */
struct reading {
    struct syrisc_measured measured;
    const char *path;
    size_t start, width;
    bool is_sinogram;             /* its one page has a row for each frame */
    size_t pages;                 /* to a frame, where it knows nothing of distances and bins; else 1 */
    bool has_chosen;              /* it holds the chosen frames alone */
    size_t first_held, held_step; /* the scene's number of its first frame, and the step to the next */
    size_t next;                  /* the first page that has not been begun */
    float *page, *flat;
    double level; /* the mean of the first frame's flat, in the plane at hand */
};

static bool match_size(const struct syrisc_data *self, struct reading *reading,
                       const struct syrisc_experiment *experiment, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &reading->measured;
    const struct syrisc_dataset *file = measured->dataset;
    const long *pixels = experiment->detector.pixels;
    reading->width = file->width;
    reading->is_sinogram = pixels[1] == 1 && file->height > 1 && syrisc_data_planes(self) == 1 &&
                           experiment->scan.counts[SYRISC_PROJECTION] > 1 &&
                           measured->supplies[SYRISC_PROJECTION].count == 1;
    if (reading->is_sinogram &&
        (measured->supplies[SYRISC_FLAT].count || measured->supplies[SYRISC_DARK].count))
        return syrisc_refuse(err, "%s is a sinogram, which must have been corrected by its flats and darks",
                             reading->path);
    if (find_crop(self, pixels, file->width, reading->is_sinogram ? 1 : file->height, &reading->start))
        return true;
    bool is_turned = file->width == (size_t)pixels[1] && file->height == (size_t)pixels[0];
    return syrisc_refuse(err,
                         "%s has the shape of %zu x %zu pixels, but the scene's detector has %ld x %ld; %s",
                         reading->path, file->width, file->height, pixels[0], pixels[1],
                         is_turned ? "are rows and columns swapped?"
                                   : "change its pixels, or say with --crop which part was measured");
}

/* Whether the file's record shows that --frames made it. One that counts from 0 may as well be a whole scan.
 */
static bool is_part(struct reading *reading, size_t held, size_t projections)
{
    const struct syrisc_measured *measured = &reading->measured;
    if (!held || held >= projections || !syrisc_reader_scene(measured->supplies[SYRISC_PROJECTION].reader))
        return false;
    size_t first = syrisc_measured_frame(measured, SYRISC_PROJECTION, 0)->number,
           step = held > 1 ? syrisc_measured_frame(measured, SYRISC_PROJECTION, 1)->number - first : 1;
    bool is_even =
        step > 0 && step < projections && first + (held - 1) * step < projections && (first > 0 || step > 1);
    for (size_t i = 0; is_even && i < held; i++)
        is_even = syrisc_measured_frame(measured, SYRISC_PROJECTION, i)->number == first + i * step;
    reading->first_held = is_even ? first : 0;
    reading->held_step = is_even ? step : 1;
    return is_even;
}

static bool match_part(struct syrisc_data *self, const struct reading *reading, bool are_chosen, size_t held,
                       struct syrisc_error *err)
{
    size_t first = reading->first_held, step = reading->held_step, last = first + (held - 1) * step;
    if (!are_chosen) {
        self->first_frame = first;
        self->frame_step = step;
        self->frame_count = held;
    }
    for (size_t i = 0; i < self->frame_count; i++) {
        size_t frame = syrisc_data_frame(self, i);
        if (frame < first || frame > last || (frame - first) % step)
            return syrisc_refuse(err, "%s holds only the frames %zu:%zu:%zu", reading->path, first, last + 1,
                                 step);
    }
    return true;
}

static bool match_frames(struct syrisc_data *self, struct reading *reading, bool are_chosen,
                         size_t projections, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &reading->measured;
    const struct syrisc_dataset *file = measured->dataset;
    const struct syrisc_supply *supply = &measured->supplies[SYRISC_PROJECTION];
    bool is_plain = measured->distance_count * file->layers == 1 && !syrisc_reader_scene(supply->reader) &&
                    !measured->supplies[SYRISC_FLAT].count && !measured->supplies[SYRISC_DARK].count;
    reading->pages = is_plain ? syrisc_data_planes(self) : 1;
    if (!is_plain && measured->distance_count * file->layers != syrisc_data_planes(self))
        return syrisc_refuse(err, "%s has %zu distances and %zu energy bins, but the scene has %zu and %zu",
                             reading->path, measured->distance_count, file->layers, self->distances,
                             self->bins);
    size_t held = reading->is_sinogram ? file->height : supply->count / reading->pages;
    bool is_whole = reading->is_sinogram || supply->count % reading->pages == 0;
    if (!reading->is_sinogram && is_part(reading, held, projections))
        return match_part(self, reading, are_chosen, held, err);
    reading->has_chosen = held != projections;
    if (is_whole && (held == projections || held == self->frame_count))
        return true;
    if (reading->pages > 1)
        return syrisc_refuse(err,
                             "%s has %zu images, but the scene has %zu frames of %zu distances and %zu bins",
                             reading->path, supply->count, self->frame_count, self->distances, self->bins);
    if (are_chosen)
        return syrisc_refuse(err, "%s has %zu frames, but the scene has %zu, of which --frames picks %zu",
                             reading->path, held, projections, self->frame_count);
    return syrisc_refuse(
        err, "%s has %zu frames, but the scene has %zu; %s", reading->path, held, projections,
        held < projections ? "say with --frames which were measured" : "give it a [scan] with as many");
}

/* The frame of the file that holds a chosen one. */
static size_t place_of(const struct syrisc_data *self, const struct reading *reading, size_t frame)
{
    return reading->has_chosen
               ? frame
               : (syrisc_data_frame(self, frame) - reading->first_held) / SYRISC_MAX(reading->held_step, 1);
}

static bool read_page(struct syrisc_data *self, struct reading *reading, size_t page, size_t distance,
                      size_t number, size_t steps, struct syrisc_error *err)
{
    struct syrisc_measured *measured = &reading->measured;
    bool is_stale = steps > 0;
    for (bool is_new; reading->next <= page; is_stale |= is_new)
        if (!syrisc_measured_begin(measured, distance, reading->next++, &is_new, err))
            return false;
    if (self->beam && is_stale) {
        size_t used = measured->supplies[SYRISC_FLAT].used, stride = steps && used % steps == 0 ? steps : 1;
        if (steps && stride == 1)
            return syrisc_refuse(err, "%s has %zu flats, which are no whole runs of the scene's %zu steps",
                                 measured->supplies[SYRISC_FLAT].path, used, steps);
        self->flat_count = used / stride;
        if (!syrisc_measured_flat(measured, number % stride, stride, reading->flat, err) ||
            !syrisc_measured_check_beam(measured, reading->flat, err))
            return false;
    }
    return syrisc_measured_read(measured, SYRISC_PROJECTION, page, reading->page, err);
}

static void cut_out(struct syrisc_data *self, struct reading *reading, size_t start, size_t image)
{
    float *pixels = self->pixels + image * self->area,
          *beam = self->beam ? self->beam + image * self->area : NULL;
    double sum = 0, count = 0;
    for (size_t i = 0; i < self->area; i++) {
        size_t at = start + i / self->size[0] * reading->width + i % self->size[0];
        pixels[i] = reading->page[at];
        if (!beam)
            continue;
        beam[i] = reading->flat[at];
        pixels[i] = beam[i] > 0 ? pixels[i] / beam[i] : NAN;
        sum += beam[i] > 0 ? beam[i] : 0;
        count += beam[i] > 0;
    }
    if (beam && image < syrisc_data_planes(self))
        reading->level = count ? sum / count : 1;
    for (size_t i = 0; beam && i < self->area; i++)
        beam[i] /= (float)reading->level;
}

static bool read_images(struct syrisc_data *self, struct reading *reading, size_t steps,
                        struct syrisc_error *err)
{
    struct syrisc_measured *measured = &reading->measured;
    size_t planes = syrisc_data_planes(self), layers = measured->dataset->layers;
    for (size_t plane = 0; plane < planes; plane++) {
        bool is_paged = reading->pages > 1;
        measured->layer = is_paged ? 0 : plane % layers;
        measured->has_dark = false;
        reading->next = 0;
        for (size_t frame = 0; frame < self->frame_count; frame++) {
            size_t place = place_of(self, reading, frame),
                   page = reading->is_sinogram ? 0 : place * reading->pages + (is_paged ? plane : 0);
            if ((!reading->is_sinogram || !frame) &&
                !read_page(self, reading, page, is_paged ? 0 : plane / layers, syrisc_data_frame(self, frame),
                           steps, err))
                return false;
            cut_out(self, reading, reading->start + (reading->is_sinogram ? place * reading->width : 0),
                    frame * planes + plane);
        }
    }
    return true;
}

static bool compare_angles(const struct syrisc_data *self, const struct reading *reading,
                           const struct syrisc_scan *scan, struct syrisc_texts *warnings,
                           struct syrisc_error *err)
{
    for (size_t i = 0; scan->rotates && !reading->is_sinogram && i < self->frame_count; i++) {
        size_t number = syrisc_data_frame(self, i), page = place_of(self, reading, i) * reading->pages;
        double own = syrisc_measured_frame(&reading->measured, SYRISC_PROJECTION, page)->angle,
               wanted = syrisc_scan_frame(scan, SYRISC_PROJECTION, number).angle;
        if (fabs(remainder(own - wanted, 2 * M_PI)) > SAME_ANGLE)
            return syrisc_texts_add(warnings, err,
                                    "%s took frame %zu at %.4g deg, but the scene begins with %.4g deg",
                                    reading->path, number, own * 180 / M_PI, wanted * 180 / M_PI);
    }
    return true;
}

static bool apply_mask(struct syrisc_data *self, const char *path, const long pixels[2],
                       struct syrisc_error *err)
{
    struct syrisc_stack_shape shape;
    size_t start;
    double *mask = syrisc_picture_read(
        &shape, path, (const size_t[]){SYRISC_MAX_PIXELS_PER_AXIS, SYRISC_MAX_PIXELS_PER_AXIS}, NULL, err);
    bool ok = mask && (find_crop(self, pixels, shape.width, shape.height, &start) ||
                       syrisc_refuse(err, "%s has %zu x %zu pixels, but the scene's detector has %ld x %ld",
                                     path, shape.width, shape.height, pixels[0], pixels[1]));
    for (size_t i = 0; ok && i < self->count; i++)
        if (mask[start + i % self->area / self->size[0] * shape.width + i % self->size[0]] == 0)
            self->pixels[i] = NAN;
    free(mask);
    return ok || syrisc_error_prefix(err, "--mask");
}

static bool allocate(struct syrisc_data *self, struct reading *reading, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &reading->measured;
    self->area = self->size[0] * self->size[1];
    self->images = self->frame_count * syrisc_data_planes(self);
    if ((double)self->area * (double)self->images > SYRISC_MAX_FITTED_PIXELS)
        return syrisc_refuse(
            err, "a fit compares at most %ld pixels, and this has %.3g; choose --frames or a --crop",
            SYRISC_MAX_FITTED_PIXELS, (double)self->area * (double)self->images);
    self->count = self->area * self->images;
    bool has_flats = measured->supplies[SYRISC_FLAT].count;
    self->lacks_dark = measured->supplies[SYRISC_DARK].count || measured->dark_level != 0;
    self->flats_differ = measured->flats_replay;
    return (self->pixels = syrisc_calloc(self->count, sizeof(float), err)) &&
           (reading->page = syrisc_calloc(measured->count, sizeof(float), err)) &&
           (!has_flats || ((self->beam = syrisc_calloc(self->count, sizeof(float), err)) &&
                           (reading->flat = syrisc_calloc(measured->count, sizeof(float), err))));
}

bool syrisc_data_read(struct syrisc_data *self, const struct syrisc_data_request *request,
                      const struct syrisc_experiment *experiment, struct syrisc_texts *warnings,
                      struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &experiment->detector;
    const struct syrisc_scan *scan = &experiment->scan;
    size_t projections = scan->counts[SYRISC_PROJECTION];
    *self = (struct syrisc_data){.distances = detector->distances.count, .bins = detector->bins};
    struct reading reading = {.path = request->paths[SYRISC_PROJECTION]};
    const struct syrisc_measured_request files = {
        .paths = {request->paths[0], request->paths[1], request->paths[2]},
        .heeds_monitor = request->heeds_monitor};
    bool ok = choose_frames(self, request->frames, projections, err) &&
              choose_crop(self, request->crop, detector->pixels, err) &&
              syrisc_measured_open(&reading.measured, &files, err) &&
              match_size(self, &reading, experiment, err) &&
              match_frames(self, &reading, request->frames != NULL, projections, err) &&
              allocate(self, &reading, err) && read_images(self, &reading, scan->steps, err) &&
              compare_angles(self, &reading, scan, warnings, err) &&
              (!request->mask || apply_mask(self, request->mask, detector->pixels, err));
    for (size_t i = 0; ok && i < self->count; i++) {
        self->pixels[i] = isfinite(self->pixels[i]) ? self->pixels[i] : NAN;
        self->used += !isnan(self->pixels[i]);
    }
    self->flats_differ |= scan->steps || scan->sweeps;
    syrisc_measured_clear(&reading.measured);
    free(reading.page);
    free(reading.flat);
    return ok;
}

void syrisc_data_clear(struct syrisc_data *self)
{
    free(self->pixels);
    free(self->beam);
}
