#include "detectors/transpose.h"
#include "base/memory.h"
#include "compute/kernel.h"
#include "detectors/readout_state.h"

/* One step backwards: from the weights on what it wrote, to those on what it read. */
struct back {
    struct syrisc_readout *readout;
    const struct syrisc_step *step;
    const struct syrisc_step_tables *tables;
    struct syrisc_buffer *in, *out;
    const struct syrisc_buffer *image;
    const long *first;
};

#define PAIR(values) SYRISC_INT2((values)[0], (values)[1])
#define IMAGES(self)                                                                                         \
    SYRISC_BUFFER((self)->in), SYRISC_BUFFER((self)->out), PAIR((self)->step->from), PAIR((self)->step->to)

static struct syrisc_kernel *kernel_of(const struct back *self, const char *name, struct syrisc_error *err)
{
    const struct syrisc_program program = {.file = "detectors/transpose.cl",
                                           .precision = self->readout->finish.precision};
    return syrisc_kernel_get(self->readout->queue, &program, name, err);
}

static bool launch(const struct back *self, const char *name, const long size[2],
                   const struct syrisc_argument *arguments, struct syrisc_error *err)
{
    return syrisc_kernel_launch(kernel_of(self, name, err),
                                (struct syrisc_range){.global = {size[0], size[1], self->step->planes}},
                                arguments, err);
}

static bool scale(const struct back *self, double factor, const struct syrisc_buffer *flat,
                  const struct syrisc_buffer *image, struct syrisc_error *err)
{
    double full = syrisc_detector_reading(self->readout->finish.detector, INFINITY).value;
    return launch(self, "scale_back", self->step->from,
                  SYRISC_ARGUMENTS(IMAGES(self), SYRISC_REAL(factor), SYRISC_BUFFER(flat),
                                   SYRISC_BUFFER(image), SYRISC_REAL(full * (1 - 1e-6))),
                  err);
}

static bool go_back(const struct back *self, struct syrisc_error *err)
{
    struct syrisc_readout *readout = self->readout;
    const struct syrisc_step *step = self->step;
    const struct syrisc_blur *blur = &readout->details->blur;
    bool periodic = readout->finish.periodic;
    long reach[2];
    switch (step->kind) {
    case SYRISC_STEP_BIN:
        return launch(self, "bin_back", step->from,
                      SYRISC_ARGUMENTS(IMAGES(self), PAIR(step->first), PAIR(step->samples)), err);
    case SYRISC_STEP_ROWS:
    case SYRISC_STEP_COLUMNS:
        return launch(self, "band_back", step->from,
                      SYRISC_ARGUMENTS(
                          IMAGES(self), SYRISC_INT(periodic), SYRISC_INT(step->kind == SYRISC_STEP_COLUMNS),
                          SYRISC_BUFFER(self->tables->starts), SYRISC_BUFFER(self->tables->weights),
                          SYRISC_INT(step->band.taps), SYRISC_INT(step->band.pitch)),
                      err);
    case SYRISC_STEP_WARP:
        return syrisc_readout_warp(readout, step, self->first, self->in, self->out, true, err);
    case SYRISC_STEP_COUNT:
        return syrisc_kernel_launch(kernel_of(self, "count_back", err),
                                    (struct syrisc_range){.global = {step->from[0], step->from[1]}},
                                    SYRISC_ARGUMENTS(IMAGES(self), SYRISC_INT(step->planes),
                                                     SYRISC_BUFFER(readout->flat),
                                                     SYRISC_REAL(readout->details->dead_time.share),
                                                     SYRISC_INT(readout->details->dead_time.is_paralysable)),
                                    err);
    case SYRISC_STEP_MEASURED:
    case SYRISC_STEP_APERTURE:
        syrisc_readout_window_reach(readout, step, reach);
        return launch(self, "measured_back", step->from,
                      SYRISC_ARGUMENTS(IMAGES(self), SYRISC_INT(periodic), PAIR(step->first),
                                       PAIR(step->samples), SYRISC_BUFFER(self->tables->weights), PAIR(reach),
                                       SYRISC_INT(step->kind == SYRISC_STEP_APERTURE)),
                      err);
    case SYRISC_STEP_VARYING:
        return launch(
            self, "varying_back", step->to,
            SYRISC_ARGUMENTS(
                IMAGES(self), SYRISC_INT(periodic), PAIR(step->first), PAIR(step->samples),
                SYRISC_INT(blur->is_disk), SYRISC_REAL(blur->width[0] * (double)step->samples[0]),
                SYRISC_REAL(blur->width[1] * (double)step->samples[1]), SYRISC_REAL(SYRISC_BLUR_SIGMAS),
                SYRISC_BUFFER(readout->blur_map), SYRISC_INT2(blur->pattern.width, blur->pattern.height),
                SYRISC_INT(blur->pattern.pages), PAIR(self->first), PAIR(readout->finish.detector->pixels)),
            err);
    case SYRISC_STEP_MIX:
        return scale(self, step->share, NULL, NULL, err);
    case SYRISC_STEP_READOUT:
        return syrisc_readout_update_flat(readout, self->first, err) &&
               scale(self, readout->details->electronics.gain,
                     readout->details->dead_time.share > 0 ? NULL : readout->flat, self->image, err);
    default:
        return syrisc_section_refuse(readout->finish.detector->section, NULL, err,
                                     "a step of its readout has no gradient");
    }
}

bool syrisc_detector_is_linear(const struct syrisc_detector *self, double signal)
{
    return self->details->dead_time.share == 0 && !(syrisc_detector_reading(self, signal).saturation > 1);
}

bool syrisc_readout_transpose(struct syrisc_readout *self, struct syrisc_buffer *weights,
                              const struct syrisc_buffer *image, const long first[2],
                              struct syrisc_buffer *sums, struct syrisc_error *err)
{
    const struct syrisc_readout_setup *finish = &self->finish;
    size_t real = syrisc_real_size(finish->precision);
    if (!self->chain.count)
        return syrisc_queue_copy(self->queue, weights, 0, sums, 0, finish->tile[0] * finish->tile[1] * real,
                                 err);
    struct syrisc_buffer *slots[] = {[SYRISC_SUMS] = sums, [SYRISC_PIXELS] = weights};
    for (int slot = 0; slot < SYRISC_SUMS; slot++)
        slots[slot] = self->scratch[slot];
    /* Every step adds, since the parts of a mixture read the same slot. But counting replaces its means. */
    bool has_weights[SYRISC_COUNT_OF(slots)] = {false};
    for (size_t i = self->chain.count; i--;) {
        const struct syrisc_step *step = &self->chain.steps[i];
        const struct back back = {self,  step, &self->tables[i], slots[step->in], slots[step->out],
                                  image, first};
        if ((!has_weights[step->in] && step->kind != SYRISC_STEP_COUNT &&
             !syrisc_queue_zero(self->queue, back.in, 0, step->planes * step->from[0] * step->from[1] * real,
                                err)) ||
            !go_back(&back, err))
            return false;
        has_weights[step->in] = true;
        has_weights[step->out] = step->kind == SYRISC_STEP_MIX && step->part > 0;
    }
    return true;
}
