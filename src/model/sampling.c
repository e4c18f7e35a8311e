/* Chooses a model's samples by holding ever finer passes against the image that a run gives. */
#include "base/memory.h"
#include "engine/difference.h"
#include "model/model.h"

enum { MOST_FRAMES = 4, MOST_SAMPLES = 256, ALWAYS_AFFORDABLE = 8 };
/* Of the tolerance. The rest is left to the frames that are not tried, and to values that change a little. */
static const double AIM = 0.75;
/* Samples of a frame, each through one energy and plane: a CPU's minute. Projecting counts as some energies.
 */
static const double MOST_WORK = 0x1p36, PROJECTING = 12;

struct trial {
    struct syrisc_model *model;
    struct syrisc_model_part *part;
    size_t frame_count;
    char *references, *image;
    struct syrisc_difference difference;
};

static double pixel_at(const struct trial *self, const void *pixels, size_t index)
{
    return self->part->plan.sample == SYRISC_FLOAT64 ? ((const double *)pixels)[index]
                                                     : ((const float *)pixels)[index];
}

static double difference_of(struct trial *self, const char *reference, size_t layer)
{
    const long *pixels = self->part->plan.pixels;
    double zero = syrisc_detector_reading(&self->part->plan.experiment->detector, 0).value;
    size_t index = layer * (size_t)(pixels[0] * pixels[1]);
    for (long y = 0; y < pixels[1]; y++)
        for (long x = 0; x < pixels[0]; x++, index++) {
            double right = pixel_at(self, reference, index);
            syrisc_difference_add(&self->difference, x, y, right - zero,
                                  pixel_at(self, self->image, index) - right);
        }
    return syrisc_difference_take(&self->difference);
}

/* Off an even spacing, which would meet a turning lattice at the same angle each time. */
static size_t frame_of(const struct trial *self, size_t tried)
{
    size_t count = self->part->frame_count;
    return self->part->first_frame +
           (count <= MOST_FRAMES ? tried : (size_t)(fmod((double)tried * 0.618, 1) * (double)count));
}

static bool fix(struct trial *self, double samples, struct syrisc_error *err)
{
    return syrisc_model_fix_pass(self->model, self->part, (double[]){samples, samples}, err);
}

static bool measure(struct trial *self, double *difference, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = &self->part->plan;
    *difference = 0;
    for (size_t i = 0; i < self->frame_count; i++) {
        if (!syrisc_model_render(self->model, self->part, frame_of(self, i), self->image, err))
            return false;
        for (size_t layer = 0; layer < plan->layers; layer++)
            *difference =
                fmax(*difference,
                     difference_of(self, self->references + i * syrisc_model_frame_bytes(plan), layer));
    }
    return true;
}

/* A gradient is rougher than the image of smooth values, and every value needs a ray through it. */
static double least_samples(const struct syrisc_model *model, const struct syrisc_plan *plan)
{
    double samples = 2;
    for (size_t i = 0; i < model->variable_count; i++) {
        const struct syrisc_variable *variable = &model->variables[i].state;
        double scale = syrisc_magnification(plan->experiment,
                                            plan->experiment->bodies.items[variable->body->index].distance);
        samples =
            fmax(samples, ceil(fmax(plan->pixel[0], plan->pixel[1]) * scale / variable->values.pitch - 0.01));
    }
    return samples;
}

static double most_samples(const struct syrisc_plan *plan)
{
    double work = (double)(plan->pixels[0] * plan->pixels[1]) *
                  (double)(plan->slab_count * plan->point_count) * ((double)plan->terms.count + PROJECTING);
    return fmax(fmin(floor(sqrt(MOST_WORK / work)), MOST_SAMPLES), ALWAYS_AFFORDABLE);
}

/* Values that have grown in the midst of the caller's work do not end it. */
static bool give_up(const struct trial *self, double samples, double difference,
                    struct syrisc_texts *warnings, struct syrisc_error *err)
{
    syrisc_refuse(
        err,
        "%s: a model samples the whole image evenly, and with %g x %g samples a pixel it is still %.2g %% "
        "from a run's; set tolerance = %.2g %% or an oversample in [simulation], or avoid sharp steps, such "
        "as "
        "the border of a map in view",
        self->model->experiment->document->file, samples, samples, 100 * difference, 150 * difference);
    const struct syrisc_error cause = *err;
    return self->model->plans && syrisc_texts_add(warnings, err, "%s", cause.message);
}

static bool search(struct trial *self, struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->part->planned;
    double most = most_samples(plan), samples = fmin(least_samples(self->model, plan), most),
           before = INFINITY;
    if (!fix(self, samples, err))
        return false;
    for (double difference; measure(self, &difference, err); before = difference) {
        /* The run has an error of its own, below which the difference cannot fall. */
        if (difference <= AIM * plan->tolerance ||
            (difference <= plan->tolerance && before < 1.5 * difference))
            return true;
        double growth = fmin(fmax(cbrt(difference / (AIM * plan->tolerance)), 1.25), 2),
               next = fmin(ceil(samples * growth), most);
        /* Margins grow with the square of the samples, so the memory may end before the time does. */
        if (next > samples && fix(self, next, err)) {
            samples = next;
            continue;
        }
        return (next == samples || (err->status == SYRISC_BAD_INPUT && fix(self, samples, err))) &&
               (difference <= plan->tolerance || give_up(self, samples, difference, warnings, err));
    }
    return false;
}

bool syrisc_model_choose_samples(struct syrisc_model *model, struct syrisc_model_part *part,
                                 struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = part->planned;
    size_t bytes = syrisc_model_frame_bytes(plan);
    struct trial self = {model, part, .frame_count = SYRISC_MIN(part->frame_count, (size_t)MOST_FRAMES)};
    bool ok = (self.references = syrisc_calloc(self.frame_count, bytes, err)) &&
              (self.image = syrisc_calloc(1, bytes, err)) &&
              syrisc_difference_init(&self.difference, plan->pixels, err);
    for (size_t i = 0; ok && i < self.frame_count; i++)
        ok = syrisc_model_render(model, part, frame_of(&self, i), self.references + i * bytes, err);
    ok = ok && search(&self, warnings, err);
    free(self.references);
    free(self.image);
    syrisc_difference_clear(&self.difference);
    return ok;
}
