/* Speckle tracking: the whole shift that matches each window best, refined by linear fits. */
#include "base/memory.h"
#include "retrieve/analyser.h"
#include "retrieve/contrasts.h"
#include "retrieve/fill.h"
#include "retrieve/relative.h"

#define KERNELS "retrieve/speckle.cl"

enum { MEANS = 3, MOMENTS = 14, LAYERS = 4 }; /* as in the kernels */
enum { FITS = 5, MOST_WINDOW = 255, MOST_SEARCH = 64 };
#define WINDOW_SPECKLES 150.0 /* in squares of the correlation length, over all positions */
#define MOST_UNMATCHED 0.25   /* of the pixels, whose shift is the greatest that was searched */

struct options {
    struct syrisc_retrieval_options common;
    struct syrisc_analyser_options analyser;
    long steps, window, search;
    struct syrisc_texts transmission, refraction, dark_field;
};

#define KEY(member, form) SYRISC_KEY(struct options, member, form)

static const struct syrisc_key keys[] = {
    SYRISC_RETRIEVAL_KEYS,
    SYRISC_MASK_KEY,
    {KEY(steps, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = SYRISC_MAX_FRAMES, .absent = "the input's"},
    {KEY(window, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = MOST_WINDOW,
     .absent = "to suit the speckles"},
    {KEY(search, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .most = MOST_SEARCH, .fallback = "4"},
    {KEY(transmission, SYRISC_WORDS_LIST), .absent = "not written"},
    {KEY(refraction, SYRISC_WORDS_LIST), .absent = "not written"},
    {KEY(dark_field, SYRISC_WORDS_LIST), .absent = "not written"},
    {0},
};

struct speckle {
    struct syrisc_retrieval *retrieval;
    const struct options *options;
    struct syrisc_analyser analyser;
    struct syrisc_contrasts contrasts;
    size_t positions;
    bool has_own_flats; /* each projection has them, and not each position in a run */
    long window;
    double length;    /* over which the pattern's correlation falls to 1 / e, in pixels */
    double unmatched; /* the greatest share in any image */
    float *levels;    /* the mean of each position's reference */
    bool *dead;       /* in the references */
    struct syrisc_buffer *images, *references, *means, *sums, *spare, *result;
};

static bool settle_positions(struct speckle *self, struct syrisc_error *err)
{
    const struct syrisc_measured *measured = &self->retrieval->measured;
    const struct syrisc_dataset *dataset = measured->dataset;
    size_t frames = measured->supplies[SYRISC_PROJECTION].count,
           flats = measured->supplies[SYRISC_FLAT].count;
    bool turns = fabs(syrisc_measured_frame(measured, SYRISC_PROJECTION, 0)->angle -
                      syrisc_measured_frame(measured, SYRISC_PROJECTION, frames - 1)->angle) > 1e-3;
    bool sweeps = syrisc_dataset_sweeps(dataset) && !dataset->steps;
    self->has_own_flats = measured->flats_replay || sweeps;
    if (self->options->steps > 0 || dataset->steps)
        self->positions = self->options->steps > 0 ? (size_t)self->options->steps : dataset->steps;
    else if (frames == 1 || flats <= 1 || (dataset->scene && !sweeps && (turns || !measured->flats_replay)))
        self->positions = 1;
    else if (measured->flats_replay || (!sweeps && !turns && flats == frames))
        self->positions = frames;
    else
        return syrisc_refuse(
            err,
            "%s has %zu projections and %zu flats; say with --steps how many positions of the "
            "diffuser make one image",
            self->options->common.input, frames, flats);
    if (self->options->window > 0 && (self->options->window % 2 == 0 ||
                                      (double)self->positions * pow((double)self->options->window, 2) < 9))
        return syrisc_refuse(err, "--window must be odd, and hold 9 pixels or more over all positions");
    return syrisc_retrieval_check_runs(self->retrieval, SYRISC_PROJECTION, self->positions, err) &&
           syrisc_retrieval_check_runs(self->retrieval, SYRISC_FLAT,
                                       self->has_own_flats ? 1 : self->positions, err);
}

static bool allocate(struct speckle *self, struct syrisc_error *err)
{
    const struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_queue *queue = retrieval->queue;
    size_t bytes = retrieval->measured.bytes;
    return syrisc_retrieval_check_room(retrieval, 2 * (self->positions + MOMENTS) + MEANS + LAYERS,
                                       SYRISC_MAX(self->positions, MOMENTS), err) &&
           (self->levels = syrisc_calloc(self->positions, sizeof *self->levels, err)) &&
           (self->dead = syrisc_calloc(retrieval->measured.count, sizeof *self->dead, err)) &&
           (self->images = syrisc_buffer_acquire(queue, self->positions * bytes, err)) &&
           (self->references = syrisc_buffer_acquire(queue, self->positions * bytes, err)) &&
           (self->means = syrisc_buffer_acquire(queue, MEANS * bytes, err)) &&
           (self->sums = syrisc_buffer_acquire(queue, MOMENTS * bytes, err)) &&
           (self->spare = syrisc_buffer_acquire(queue, MOMENTS * bytes, err)) &&
           (self->result = syrisc_buffer_acquire(queue, LAYERS * bytes, err));
}

/* The mean square of the differences between pixels that lie `lag` apart, along rows and columns. */
static double mean_square_step(const float *pixels, size_t width, size_t height, size_t lag)
{
    double sum = 0, count = 0;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++) {
            const float *pixel = pixels + y * width + x;
            sum += (x + lag < width ? pow(pixel[lag] - *pixel, 2) : 0) +
                   (y + lag < height ? pow(pixel[lag * width] - *pixel, 2) : 0);
            count += (x + lag < width) + (y + lag < height);
        }
    return count ? sum / count : 0;
}

/* Differences grow with the lag until it passes the speckles' size. The beam's own profile adds to them
 * later. */
static bool choose_window(struct speckle *self, const float *reference, struct syrisc_error *err)
{
    size_t width = self->retrieval->model.width, height = self->retrieval->model.height;
    double first = mean_square_step(reference, width, height, 1), most = first;
    for (size_t lag = 2; lag <= MOST_SEARCH; lag *= 2) {
        double next = mean_square_step(reference, width, height, lag);
        bool is_level = next < 1.5 * most;
        most = fmax(most, next);
        if (is_level)
            break;
    }
    if (!(most > 1e-8))
        return syrisc_refuse(err, "the flats of %s show no speckles",
                             self->retrieval->measured.supplies[SYRISC_FLAT].path);
    self->length = fmax(sqrt(-1 / log(fmax(1 - first / most, 1e-3))), 1);
    double window = self->length * sqrt(WINDOW_SPECKLES / (double)self->positions);
    self->window = self->options->window > 0 ? self->options->window
                                             : (long)fmin(fmax(2 * floor(window / 2) + 1, 3), MOST_WINDOW);
    return true;
}

static bool load_reference(struct speckle *self, size_t position, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_measured *measured = &retrieval->measured;
    float *pixels = retrieval->pixels;
    size_t bad, stride = self->has_own_flats ? 1 : self->positions;
    if (!syrisc_retrieval_check_runs(retrieval, SYRISC_FLAT, stride, err) ||
        !syrisc_measured_flat(measured, position % stride, stride, pixels, err) ||
        !syrisc_measured_check_beam(measured, pixels, err))
        return false;
    syrisc_mark_dead_pixels(pixels, retrieval->model.width, retrieval->model.height);
    for (size_t i = 0; i < measured->count; i++)
        self->dead[i] = isnan(pixels[i]) && (!position || self->dead[i]);
    if (!syrisc_fill(pixels, retrieval->model.width, retrieval->model.height, 0, &bad, err))
        return false;
    double sum = 0;
    for (size_t i = 0; i < measured->count; i++)
        sum += pixels[i];
    self->levels[position] = (float)(sum / (double)measured->count);
    for (size_t i = 0; i < measured->count; i++)
        pixels[i] /= self->levels[position];
    return (self->window || choose_window(self, pixels, err)) &&
           syrisc_queue_write(retrieval->queue, self->references, position * measured->bytes, pixels,
                              measured->bytes, err);
}

static bool load_run(struct speckle *self, size_t first, size_t distance, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_measured *measured = &retrieval->measured;
    float *pixels = retrieval->pixels;
    bool is_new = false;
    for (size_t position = 0; position < self->positions; position++) {
        if ((!position || self->has_own_flats) &&
            !syrisc_measured_begin(measured, distance, first + position, &is_new, err))
            return false;
        if (((is_new || self->has_own_flats) && !load_reference(self, position, err)) ||
            !syrisc_measured_read(measured, SYRISC_PROJECTION, first + position, pixels, err))
            return false;
        for (size_t i = 0; i < measured->count; i++)
            pixels[i] = self->dead[i] ? NAN : pixels[i] / self->levels[position];
        if (!syrisc_measured_fill(measured, first + position, pixels, 1, NULL, err) ||
            !syrisc_queue_write(retrieval->queue, self->images, position * measured->bytes, pixels,
                                measured->bytes, err))
            return false;
    }
    return true;
}

static bool launch(const struct speckle *self, const char *name, const struct syrisc_argument *arguments,
                   struct syrisc_error *err)
{
    const struct syrisc_dataset *model = &self->retrieval->model;
    return syrisc_retrieval_launch(self->retrieval, KERNELS, name, model->width, model->height, arguments,
                                   err);
}

#define SIZE SYRISC_INT2(self->retrieval->model.width, self->retrieval->model.height)
#define FRAMES SYRISC_BUFFER(self->images), SYRISC_BUFFER(self->references), SIZE, SYRISC_INT(self->positions)

static bool smooth(const struct speckle *self, struct syrisc_buffer *layers, int count,
                   struct syrisc_error *err)
{
    return launch(self, "smooth",
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(layers), SYRISC_BUFFER(self->spare), SIZE, SYRISC_INT(count),
                                   SYRISC_INT2(1, 0), SYRISC_INT(self->window / 2)),
                  err) &&
           launch(self, "smooth",
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(self->spare), SYRISC_BUFFER(layers), SIZE, SYRISC_INT(count),
                                   SYRISC_INT2(0, 1), SYRISC_INT(self->window / 2)),
                  err);
}

static bool try_shift(const struct speckle *self, long x, long y, struct syrisc_error *err)
{
    return launch(self, "multiply",
                  SYRISC_ARGUMENTS(FRAMES, SYRISC_BUFFER(self->means), SYRISC_INT2(x, y),
                                   SYRISC_BUFFER(self->sums)),
                  err) &&
           smooth(self, self->sums, 1, err) &&
           launch(self, "keep_best",
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(self->sums), SYRISC_BUFFER(self->means), SIZE,
                                   SYRISC_INT2(x, y), SYRISC_INT(!x && !y), SYRISC_BUFFER(self->result)),
                  err);
}

static bool match(const struct speckle *self, struct syrisc_error *err)
{
    long search = self->options->search;
    bool ok = launch(self, "take_means", SYRISC_ARGUMENTS(FRAMES, SYRISC_BUFFER(self->means)), err) &&
              smooth(self, self->means, MEANS, err) && try_shift(self, 0, 0, err);
    for (long y = -search; y <= search; y++)
        for (long x = -search; ok && x <= search; x++)
            ok = (!x && !y) || try_shift(self, x, y, err);
    for (int fit = 0; ok && fit < FITS; fit++)
        ok = launch(self, "take_moments",
                    SYRISC_ARGUMENTS(FRAMES, SYRISC_BUFFER(self->result), SYRISC_BUFFER(self->sums)), err) &&
             smooth(self, self->sums, MOMENTS, err) &&
             launch(self, "fit_windows",
                    SYRISC_ARGUMENTS(SYRISC_BUFFER(self->sums), SIZE, SYRISC_REAL(search),
                                     SYRISC_BUFFER(self->result)),
                    err);
    return ok;
}

/* Turns the shifts into angles. */
static bool convert(struct speckle *self, size_t first, size_t distance, struct syrisc_error *err)
{
    const struct syrisc_setup *setup = syrisc_retrieval_setup(self->retrieval, first, distance);
    size_t count = self->retrieval->measured.count, unmatched = 0;
    float *x = self->contrasts.pixels + count, *y = x + count;
    double lever = syrisc_analyser_lever(&self->analyser, setup);
    for (size_t i = 0; i < count; i++) {
        unmatched += fmaxf(fabsf(x[i]), fabsf(y[i])) > (float)self->options->search - 0.25f;
        x[i] *= (float)(setup->pixel_size[0] / lever);
        y[i] *= (float)(setup->pixel_size[1] / lever);
    }
    self->unmatched = fmax(self->unmatched, (double)unmatched / (double)count);
    return self->unmatched < MOST_UNMATCHED ||
           syrisc_refuse(
               err,
               "%s: %.0f %% of projection %zu finds no match within %ld pixels; raise --search, or check "
               "that each position of the diffuser has its flat, in the same order",
               self->options->common.input, 100 * self->unmatched, first, self->options->search);
}

static bool retrieve_all(struct speckle *self, struct syrisc_error *err)
{
    struct syrisc_retrieval *retrieval = self->retrieval;
    struct syrisc_measured *measured = &retrieval->measured;
    const struct options *options = self->options;
    const struct syrisc_contrast contrasts[] = {{"transmission", "", 1, &options->transmission},
                                                {"refraction", "rad", 2, &options->refraction},
                                                {"dark_field", "", 1, &options->dark_field}};
    bool ok = allocate(self, err) && syrisc_contrasts_init(&self->contrasts, retrieval, contrasts, err) &&
              syrisc_retrieval_open(retrieval, self->positions, err);
    for (size_t distance = 0; ok && distance < measured->distance_count; distance++)
        for (size_t first = 0; ok && first < measured->supplies[SYRISC_PROJECTION].count;
             first += self->positions)
            ok = load_run(self, first, distance, err) && match(self, err) &&
                 syrisc_queue_read(retrieval->queue, self->result, 0, self->contrasts.pixels,
                                   LAYERS * measured->bytes, err) &&
                 syrisc_measured_fill(measured, first, self->contrasts.pixels, LAYERS, NULL, err) &&
                 convert(self, first, distance, err) &&
                 syrisc_contrasts_write(&self->contrasts, first / self->positions, distance, err);
    return ok;
}

static bool run(struct syrisc_retrieval *retrieval, const void *given, struct syrisc_error *err)
{
    const struct options *options = given;
    const struct syrisc_analyser_options analyser = {options->analyser.mask_distance, NAN, NAN, -1};
    struct speckle self = {.retrieval = retrieval, .options = options};
    bool ok = settle_positions(&self, err) &&
              syrisc_retrieval_settle(retrieval, (struct syrisc_needs){.pixel_size = true, .distance = true},
                                      err) &&
              syrisc_analyser_find(&self.analyser, retrieval, &analyser, SYRISC_NOTHING_MOVES, err) &&
              retrieve_all(&self, err);
    if (ok)
        syrisc_string_printf(
            &retrieval->report,
            "result     transmission, refraction along x and y in rad, and dark field\n"
            "window     %ld pixels, for speckles of %.2g pixels; positions of the diffuser: %zu\n"
            "refraction %.4g urad shifts them by a pixel; %.2g %% reach the %ld that were searched\n",
            self.window, self.length, self.positions,
            1e6 * retrieval->setups->pixel_size[0] / syrisc_analyser_lever(&self.analyser, retrieval->setups),
            100 * self.unmatched, options->search);
    struct syrisc_buffer *buffers[] = {self.images, self.references, self.means,
                                       self.sums,   self.spare,      self.result};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        syrisc_buffer_release(buffers[i]);
    syrisc_contrasts_clear(&self.contrasts);
    free(self.levels);
    free(self.dead);
    return ok;
}

const struct syrisc_retrieval_method syrisc_speckle_method = {"speckle", keys, sizeof(struct options), run};
