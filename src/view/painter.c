#include "view/painter.h"

#include "api/run.h"
#include "api/scene.h"
#include "base/clock.h"
#include "base/memory.h"
#include "output/axes.h"

#include <string.h>

/* A stage is left out where the full image is quicker than its `seconds`. */
static const struct {
    double tolerance, seconds;
    const char *text;
} loose[] = {[SYRISC_PREVIEW] = {0.3, 0.1, "30 %"}, [SYRISC_SHARPER] = {0.02, 1.5, "2 %"}};

enum { MOST_VALUES = 1 << 27 };

struct painting {
    struct syrisc_painter *painter;
    float *pixels;
    double progress;
};

void syrisc_painter_clear(struct syrisc_painter *self)
{
    for (int stage = 0; stage < SYRISC_STAGES; stage++) {
        syrisc_run_destroy(self->runs[stage]);
        self->runs[stage] = NULL;
    }
    syrisc_document_destroy(self->document);
    self->document = NULL;
}

static bool create_run(struct syrisc_painter *self, enum syrisc_sharpness stage, struct syrisc_error *err)
{
    const char *options[] = {"write=off", "quantity=intensity", self->is_trusted ? "trust=on" : NULL, NULL};
    struct syrisc_scene scene = {.document = syrisc_document_copy(self->document, err)};
    if (scene.document && (stage == SYRISC_FINAL ||
                           (syrisc_scene_set(&scene, "simulation", "oversample", "", err) &&
                            syrisc_scene_set(&scene, "simulation", "tolerance", loose[stage].text, err))))
        self->runs[stage] = syrisc_run_create(self->context, &scene, options, err);
    syrisc_document_destroy(scene.document);
    return self->runs[stage] &&
           self->show(self->user,
                      SYRISC_JSON_OBJECT(
                          {"inputs", syrisc_json_texts(&self->runs[stage]->experiment->inputs.files)}),
                      NULL, 0, err);
}

/* Narrows the run to one projection, without flats and darks. */
static void keep_frame(struct syrisc_run *run, size_t frame)
{
    const size_t *counts = run->experiment->scan.counts;
    struct syrisc_dataset *dataset = &run->datasets.items[0];
    dataset->frames = run->datasets.frames + counts[SYRISC_DARK] + counts[SYRISC_FLAT] +
                      SYRISC_MIN(frame, counts[SYRISC_PROJECTION] - 1);
    dataset->frame_count = 1;
}

static bool take_image(void *painting, const struct syrisc_image *image)
{
    float *out = ((struct painting *)painting)->pixels +
                 image->distance_index * image->layers * image->height * image->width;
    for (size_t layer = 0; layer < image->layers; layer++)
        for (size_t y = 0; y < image->height; y++)
            for (size_t i = layer * image->layer_stride + y * image->row_stride, end = i + image->width;
                 i < end; i++)
                *out++ = image->sample == SYRISC_FLOAT32   ? ((const float *)image->pixels)[i]
                         : image->sample == SYRISC_FLOAT64 ? (float)((const double *)image->pixels)[i]
                         : image->sample == SYRISC_UINT32  ? (float)((const uint32_t *)image->pixels)[i]
                         : image->sample == SYRISC_UINT16  ? (float)((const uint16_t *)image->pixels)[i]
                                                           : (float)((const uint8_t *)image->pixels)[i];
    return true;
}

static bool take_progress(void *painting, double fraction)
{
    struct painting *self = painting;
    struct syrisc_error ignored;
    if (fraction < self->progress + 0.05 || fraction >= 1)
        return true;
    self->progress = fraction;
    return self->painter->show(self->painter->user,
                               SYRISC_JSON_OBJECT({"progress", syrisc_json_number(fraction)}), NULL, 0,
                               &ignored);
}

static json_t *describe_image(const struct syrisc_run *run, enum syrisc_sharpness stage, double seconds)
{
    const struct syrisc_dataset *dataset = &run->datasets.items[0];
    const struct syrisc_frame *frame = dataset->frames;
    json_t *image = SYRISC_JSON_OBJECT(
        {"width", syrisc_json_number((double)dataset->width)},
        {"height", syrisc_json_number((double)dataset->height)},
        {"is_final", json_boolean(stage == SYRISC_FINAL)},
        {"tolerance", syrisc_json_number(dataset->tolerance)}, {"seconds", syrisc_json_number(seconds)},
        {"frame", syrisc_json_number((double)frame->number)},
        {"frames", syrisc_json_number((double)run->experiment->scan.counts[SYRISC_PROJECTION])},
        {"angle", syrisc_json_number(run->experiment->scan.rotates ? frame->angle : NAN)},
        {"time", syrisc_json_number(frame->time)}, {"value", syrisc_json_number(frame->value)});
    syrisc_json_add(&image, syrisc_dataset_axes_json(dataset));
    return SYRISC_JSON_OBJECT({"image", image}, {"error", json_null()}, {"stage", json_string("sharpening")});
}

static bool execute(struct syrisc_painter *self, struct syrisc_run *run, struct syrisc_error *err)
{
    atomic_store(&run->cancelled, false); /* it may have come just after the last execution */
    if (self->announce && !self->announce(self->user, run))
        return syrisc_fail(err, "the scene has changed");
    bool ok = syrisc_run_execute(run, err);
    if (self->announce)
        self->announce(self->user, NULL);
    return ok;
}

static bool show_image(struct syrisc_painter *self, enum syrisc_sharpness stage, struct syrisc_error *err)
{
    struct syrisc_run *run = self->runs[stage];
    const struct syrisc_dataset *dataset = &run->datasets.items[0];
    size_t size = dataset->width * dataset->height, pages = dataset->distance_count * dataset->layers;
    keep_frame(run, self->frame);
    if (size > MOST_VALUES / pages)
        return syrisc_refuse(err,
                             "the page shows at most %d pixels, through all distances and energy bins; lower "
                             "[detector] pixels, or use syrisc run",
                             MOST_VALUES);
    struct painting painting = {.painter = self, .pixels = syrisc_calloc(size * pages, sizeof(float), err)};
    syrisc_run_on_frame(run, take_image, &painting);
    syrisc_run_on_progress(run, stage == SYRISC_FINAL ? take_progress : NULL, &painting);
    double started = syrisc_now();
    bool ok = painting.pixels && execute(self, run, err);
    double seconds = syrisc_now() - started;
    if (stage == SYRISC_FINAL && (ok || seconds > fmax(self->final_seconds, loose[SYRISC_PREVIEW].seconds)))
        self->final_seconds = seconds;
    ok = ok && self->show(self->user, describe_image(run, stage, seconds), painting.pixels,
                          size * pages * sizeof(float), err);
    free(painting.pixels);
    return ok;
}

static bool show_drawing(struct syrisc_painter *self, const char *name, char *drawing,
                         struct syrisc_error *err)
{
    bool ok = drawing && self->show(self->user, SYRISC_JSON_OBJECT({name, json_null()}), drawing,
                                    strlen(drawing) + 1, err);
    free(drawing);
    return ok;
}

static bool show_layout(struct syrisc_painter *self, struct syrisc_run *run, struct syrisc_error *err)
{
    keep_frame(run, self->frame);
    return show_drawing(self, "layout", syrisc_run_draw_layout(run, err), err);
}

/* What `check` says, before the run is narrowed to one frame. */
static bool show_report(struct syrisc_painter *self, const struct syrisc_run *run, struct syrisc_error *err)
{
    char *report = syrisc_run_describe(run, SYRISC_AS_TEXT, err);
    bool ok = report && self->show(self->user,
                                   SYRISC_JSON_OBJECT({"check", syrisc_json_text(report)},
                                                      {"warnings", syrisc_json_texts(&run->warnings)}),
                                   NULL, 0, err);
    free(report);
    return ok && show_drawing(self, "spectrum", syrisc_run_draw_spectrum(run, err), err);
}

static bool is_worth_it(const struct syrisc_painter *self, enum syrisc_sharpness stage)
{
    struct syrisc_error ignored;
    struct syrisc_simulation simulation = {0};
    const struct syrisc_section *section;
    if (!syrisc_document_single(self->document, "simulation", &section, &ignored) ||
        !syrisc_simulation_read(&simulation, section, &ignored))
        return false;
    /* A literal grid may be coarser than any tolerance asks for. */
    if (simulation.tolerance == 0)
        return stage == SYRISC_PREVIEW && self->final_seconds > loose[stage].seconds;
    return 3 * simulation.tolerance < loose[stage].tolerance && !(self->final_seconds < loose[stage].seconds);
}

/* Its failures do not count: the scene's own run will tell. */
static bool show_loosely(struct syrisc_painter *self, enum syrisc_sharpness stage)
{
    struct syrisc_error ignored;
    return is_worth_it(self, stage) && (self->runs[stage] || create_run(self, stage, &ignored)) &&
           show_image(self, stage, &ignored);
}

bool syrisc_painter_preview(struct syrisc_painter *self)
{
    struct syrisc_error ignored;
    return show_loosely(self, SYRISC_PREVIEW) && show_layout(self, self->runs[SYRISC_PREVIEW], &ignored);
}

bool syrisc_painter_sharpen(struct syrisc_painter *self, bool with_layout, struct syrisc_error *err)
{
    struct syrisc_run **final = &self->runs[SYRISC_FINAL];
    if ((!*final && !(create_run(self, SYRISC_FINAL, err) && show_report(self, *final, err))) ||
        (with_layout && !show_layout(self, *final, err)))
        return false;
    show_loosely(self, SYRISC_SHARPER);
    return show_image(self, SYRISC_FINAL, err) &&
           self->show(self->user,
                      SYRISC_JSON_OBJECT({"stage", json_string("done")},
                                         {"warnings", syrisc_json_texts(&(*final)->warnings)}),
                      NULL, 0, err);
}
