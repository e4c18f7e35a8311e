#include "api/checks.h"

#include "base/hash.h"
#include "base/memory.h"
#include "compute/verdict.h"
#include "engine/renderer.h"
#include "propagation/propagator.h"

#include <stdio.h>
#include <string.h>

#define CUBE(x) ((double)(x) * (x) * (x))
#define BALL(radius) (4 * M_PI / 3 * CUBE(radius))
#define TURNED "material = matter\nrotation = 0, 0, 17 deg\n"
#define TILTED "material = matter\nrotation = 31, 23, 17 deg\n"

/* A pixel has a quarter of a square micrometre. The material's attenuation length is 10 um. */
static const char common_text[] =
    "[source]\nenergy = 12.39842 keV\n[material matter]\ndelta = 1e-6\nbeta = 7.957747e-7\n"
    "[simulation]\noversample = 1\nseed = 1\n"
    "[detector]\npixels = 96, 80\npixel_size = 0.5 um\ndistance = 0 m\n";
static const double PIXEL_AREA = 0.25, IMAGE_AREA = 48 * 40;

/* The triangles of a tetrahedron, which also serve as voxels and as a map. */
static const float corners[4][3][3] = {{{0, 0, 0}, {0, 1, 0}, {1, 0, 0}},
                                       {{0, 0, 0}, {1, 0, 0}, {0, 0, 1}},
                                       {{0, 0, 0}, {0, 0, 1}, {0, 1, 0}},
                                       {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/* Scenes that are held to a tolerance are small, and are compared pixel by pixel. */
static const char refined_text[] =
    "[source]\nenergy = 12.39842 keV\n[detector]\npixels = 64, 24\npixel_size = 10 um\n";

/* The share of a pixel behind a box whose edge passes through the axis at 17 degrees, three attenuation
 * lengths deep. */
static double behind_edge(double x, double y)
{
    enum { LINES = 64 };
    double covered = 0;
    for (int line = 0; line < LINES; line++)
        covered +=
            fmin(fmax(x + 0.5 + (y - 0.5 + (line + 0.5) / LINES) * tan(17 * M_PI / 180), 0), 1) / LINES;
    return 1 - covered * (1 - exp(-3));
}

/* At a fifth of the focal length. */
static double behind_lens(double x, double y)
{
    (void)x, (void)y;
    return 1 / (0.8 * 0.8);
}

static const struct known_scene {
    const char *name;
    const char
        *concerns; /* section types, keys of the detector, second_body or tolerance; NULL for every scene */
    const char *text; /* goes on from [detector] */
    double volume;    /* of the bodies in cubic micrometres, where the thickness is summed */
    double mean;      /* of the image, otherwise */
    double (*pixel)(double x, double y); /* or its value, so many pixels from the axis */
} scenes[] = {
    {"patches along an edge", " tolerance ",
     "distance = 0 m\n[simulation]\npropagator = none\ntolerance = 0.2 %\n"
     "[material matter]\ndelta = 1e-6\nbeta = 7.957747e-7\n"
     "[box]\nsize = 2000, 2000, 30 um\nposition = 956.3048, 292.3717, 0 um\n" TURNED,
     .pixel = behind_edge},
    {"refracted rays", " tolerance ",
     "distance = 20 mm\n[simulation]\nslices = 1\ntolerance = 0.2 %\n[material matter]\ndelta = 1e-3\nbeta = "
     "0\n"
     "[lens]\nradius = 200 um\naperture = 1200 um\nmaterial = matter\n",
     .pixel = behind_lens},
    {"solids", NULL, "[sphere]\nradius = 15 um\n" TURNED, .volume = BALL(15)},
    {"overlaps", " second_body ",
     "[sphere ball]\nradius = 15 um\n" TURNED
     "[box]\nsize = 9, 12, 15 um\ninside = ball\nmaterial = vacuum\nrotation = 31, 23, 17 deg\n",
     .volume = BALL(15) - 9 * 12 * 15},
    {"absorption", NULL, "[box]\nsize = 36, 27, 10 um\n" TURNED,
     .mean = 1 - 36 * 27 * (1 - 1 / M_E) / (48 * 40)},
    {"blur", " blur type ", "blur = 1 um\n[box]\nsize = 34, 26, 10 um\n" TURNED,
     .mean = 1 - 34 * 26 * (1 - 1 / M_E) / (48 * 40)},
    {"photon noise", " type exposure ", "type = counting\nexposure = 1 s\n", .mean = 100},
    {"spheres", " spheres ", "[spheres]\ncount = 5\nradius = 4 um\nsize = 22, 22, 22 um\n" TILTED,
     .volume = 5 * BALL(4)},
    {"ellipsoids and fibres", " ellipsoids fibres ",
     "[ellipsoids]\ncount = 3\nradii = 6, 4, 3 um\nsize = 22, 22, 22 um\n" TILTED,
     .volume = 3 * 6 * 4 * 3 * BALL(1)},
    {"metaballs", " metaballs ", "[metaballs]\ncount = 1\nradius = 8 um\nsize = 20, 20, 20 um\n" TILTED,
     .volume = BALL(8)},
    {"mesh", " mesh ", "[mesh]\nfile = memory:solid\nunit = 18 um\n" TILTED, .volume = CUBE(18) / 6},
    {"volume", " volume ", "[volume]\nfile = memory:solid\nvoxel_size = 6 um\n" TILTED,
     .volume = 9 * CUBE(6)},
    {"map", " map ",
     "[map]\nfile = memory:flat\nunit = 4 um\npixel_size = 4 um\ninterpolation = nearest\n" TURNED,
     .volume = 9 * CUBE(4)},
    {"grating", " grating ", "[grating]\nperiod = 6 um\nthickness = 5 um\nsize = 30, 24 um\n" TURNED,
     .volume = 30.0 * 24 * 5 / 2},
    {"lens", " lens ", "[lens]\nradius = 10 um\naperture = 36 um\n" TURNED,
     .volume = 18 * 18 / 10.0 * (48 * 40 - M_PI * 18 * 18 / 2)},
    {"siemens_star", " siemens_star ",
     "[siemens_star]\nradius = 18 um\ninner_radius = 6 um\nspokes = 7\nthickness = 5 um\n" TURNED,
     .volume = M_PI * (18 * 18 - 6 * 6) * 5 / 2},
    {"zone_plate", " zone_plate ",
     "[zone_plate]\ndiameter = 36 um\nouter_zone = 1.5 um\nthickness = 5 um\n" TURNED,
     .volume = M_PI * 18 * 18 * 5 / 2},
};

/* A scene that avoids one back end must not fail for that one's faults. */
struct problem {
    const struct known_scene *known;
    const char *fft;
};

struct total {
    const char *quantity;
    double sum; /* of the pixels, or of their squared errors as shares of the image */
    double (*pixel)(double x, double y);
};

static bool add_up(void *user, const struct syrisc_image *image)
{
    struct total *total = user;
    for (size_t y = 0; !strcmp(image->quantity, total->quantity) && y < image->height; y++)
        for (size_t x = 0, i = y * image->row_stride; x < image->width; x++, i++) {
            double value = image->sample == SYRISC_UINT32 ? (double)((const uint32_t *)image->pixels)[i]
                                                          : ((const float *)image->pixels)[i];
            double width = (double)image->width, height = (double)image->height;
            if (total->pixel)
                value =
                    pow(value - total->pixel((double)x + 0.5 - width / 2, (double)y + 0.5 - height / 2), 2) /
                    (width * height);
            total->sum += value;
        }
    return true;
}

static bool measure(const void *data, struct syrisc_queue *queue, enum syrisc_variant variant, double *error,
                    struct syrisc_error *err)
{
    (void)variant;
    const struct problem *problem = data;
    const struct known_scene *known = problem->known;
    struct syrisc_context_device device = {syrisc_queue_device(queue), {queue}, 1};
    struct syrisc_context context = {.devices = &device, .device_count = 1};
    struct total total = {known->volume ? "thickness" : "intensity", 0, known->pixel};
    char *text =
        syrisc_format(err, "%s%s[output]\n%s = unwritten.npy\n", known->pixel ? refined_text : common_text,
                      known->text, known->volume ? "thickness" : "file");
    struct syrisc_scene *scene = text ? syrisc_scene_parse(text, err) : NULL;
    struct syrisc_run *run = NULL;
    bool ok = scene && syrisc_scene_set(scene, "simulation", "fft", problem->fft, err) &&
              (!strstr(text, "exposure") || syrisc_scene_apply(scene, "source.flux=400 ph/s/um2", err)) &&
              syrisc_scene_attach_array(scene, "solid", corners, SYRISC_FLOAT32, 3, 3, 4, err) &&
              syrisc_scene_attach_array(scene, "flat", corners, SYRISC_FLOAT32, 6, 6, 1, err) &&
              (run = syrisc_run_create(&context, scene, (const char *const[]){"write=off", NULL}, err));
    if (ok) {
        syrisc_run_on_frame(run, add_up, &total);
        ok = syrisc_run_execute(run, err);
    }
    *error = known->pixel ? sqrt(total.sum)
                          : fabs(total.sum * PIXEL_AREA /
                                     (known->volume ? known->volume * 1e-6 : known->mean * IMAGE_AREA) -
                                 1);
    syrisc_run_destroy(run);
    syrisc_scene_destroy(scene);
    free(text);
    return ok;
}

static bool pass(const struct known_scene *known, const char *fft, struct syrisc_queue *queue,
                 struct syrisc_error *err)
{
    struct syrisc_check check = {.tolerance = 0.01,
                                 .measure = measure,
                                 .problem = &(struct problem){known, fft},
                                 .key = known->volume ? 0 : syrisc_hash_text(0, fft)};
    snprintf(check.name, sizeof check.name, "%s", known->name);
    return syrisc_check_pass(&check, queue, NULL, err);
}

static bool is_among(const char *word, const char *words)
{
    const char *found = strstr(words, word);
    return found && found > words && found[-1] == ' ' && found[strlen(word)] == ' ';
}

static bool concerns(const struct known_scene *known, const struct syrisc_document *document, bool refines)
{
    bool found = !known->concerns || (refines && is_among("tolerance", known->concerns));
    for (size_t s = 0, bodies = 0; !found && s < document->count; s++) {
        const struct syrisc_section *section = &document->sections[s];
        bodies += syrisc_section_find(section, "material") != NULL;
        found = is_among(section->type, known->concerns) ||
                (bodies > 1 && is_among("second_body", known->concerns));
        for (size_t i = 0; !strcmp(section->type, "detector") && i < section->count; i++)
            found |= is_among(section->entries[i].key, known->concerns);
    }
    return found;
}

bool syrisc_checks_pass(const struct syrisc_context *context, const struct syrisc_document *document,
                        bool refines, struct syrisc_error *err)
{
    const struct syrisc_section *simulation;
    const char *wish = getenv("SYRISC_SCENE_CHECKS");
    if (syrisc_queue_is_checking(syrisc_context_queue(context)) || (wish && !strcmp(wish, "off")))
        return true;
    if (!syrisc_document_single(document, "simulation", &simulation, err))
        return false;
    const struct syrisc_entry *choice = simulation ? syrisc_section_find(simulation, "fft") : NULL;
    const char *fft = choice ? choice->value : "auto";
    for (size_t d = 0; refines && d < context->device_count; d++)
        if (!syrisc_check_low_pass(context->devices[d].queues[0], err))
            return false;
    for (size_t i = 0; i < SYRISC_COUNT_OF(scenes); i++) {
        size_t devices = concerns(&scenes[i], document, refines) ? context->device_count : 0;
        for (size_t d = 0; d < devices; d++)
            if (!pass(&scenes[i], fft, context->devices[d].queues[0], err))
                return syrisc_error_prefix(err, "%s", syrisc_device_info(context->devices[d].device)->name);
    }
    return true;
}

/* Setting a propagator up checks it. */
static const struct known_beamline {
    const struct syrisc_propagator_type *type;
    enum syrisc_free_space free_space;
    enum syrisc_precision precision;
    long extent[2];
} beamlines[] = {
    {&syrisc_fused_propagator, SYRISC_FRESNEL, SYRISC_SINGLE, {1024, 320}},
    {&syrisc_general_propagator, SYRISC_FRESNEL, SYRISC_SINGLE, {320, 96}},
    {&syrisc_general_propagator, SYRISC_ANGULAR_SPECTRUM, SYRISC_SINGLE, {64, 64}},
    {&syrisc_general_propagator, SYRISC_ANGULAR_SPECTRUM, SYRISC_DOUBLE, {64, 64}},
    {&syrisc_general_propagator, SYRISC_ZOOM, SYRISC_SINGLE, {96, 80}},
};

static bool pass_beamline(const struct known_beamline *known, struct syrisc_queue *queue,
                          struct syrisc_error *err)
{
    struct syrisc_beamline beamline = {
        .periodic = known->free_space != SYRISC_ZOOM,
        .free_space = known->free_space,
        .precision = known->precision,
        .energy_count = 2,
        .energies = (const double[]){20, 22},
        .plane_count = 1,
        .channels = 1,
        .weights = (const double[]){1, 1},
        .planes = &(const struct syrisc_plane){1, (const struct syrisc_index[2]){{0}}, 1}};
    for (int axis = 0; axis < 2; axis++)
        beamline.axes[axis] = (struct syrisc_axis){
            known->extent[axis], 0, known->extent[axis], 1e-6, .zoom_first = 2e-5, .zoom_pitch = 5e-7};
    if (known->type->refusal(&beamline, syrisc_queue_info(queue)))
        return true;
    void *propagator = known->type->create(queue, &beamline, beamline.energy_count, err);
    known->type->destroy(propagator);
    return propagator != NULL;
}

char *syrisc_context_test(struct syrisc_context *context, size_t *failures, struct syrisc_error *error)
{
    struct syrisc_string report = {0};
    syrisc_string_printf(&report, "syrisc %s\n", syrisc_version());
    *failures = 0;
    for (size_t d = 0; d < context->device_count; d++) {
        struct syrisc_queue *queue = context->devices[d].queues[0];
        const struct syrisc_device_info *info = syrisc_queue_info(queue);
        syrisc_string_printf(
            &report, "\n%s\n   %s, driver %s\n   work-groups of %zu, %s of local memory, vectors of %zu\n",
            info->name, info->platform, info->driver, info->max_work_group,
            syrisc_show_bytes((double)info->local_memory).text, info->vector_width);
        syrisc_device_report_checks(context->devices[d].device, &report);
        for (size_t i = 0, last = SYRISC_COUNT_OF(scenes) + SYRISC_COUNT_OF(beamlines); i <= last; i++) {
            struct syrisc_error fault;
            if (i == last ? syrisc_check_low_pass(queue, &fault)
                : i < SYRISC_COUNT_OF(scenes)
                    ? pass(&scenes[i], "auto", queue, &fault)
                    : pass_beamline(&beamlines[i - SYRISC_COUNT_OF(scenes)], queue, &fault))
                continue;
            syrisc_string_printf(&report, "   FAILED  %s\n", fault.message);
            ++*failures;
        }
        syrisc_device_report_checks(context->devices[d].device, NULL);
    }
    return syrisc_string_finish(&report, error);
}
