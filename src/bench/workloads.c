/* The scenes that benchmarks run: n x n pixels of 1 um, periodic and without oversampling, at 5 m. */
#include "api/scene.h"
#include "bench/bench.h"

#include <string.h>

enum workload { SPHERE, FIELD, MATERIALS, ZOOM };
const char *const syrisc_workloads[] = {"sphere", "field", "materials", "zoom", NULL};

static bool read_size(const char *text, long size[2], struct syrisc_error *err)
{
    char *end;
    size[0] = size[1] = strtol(text, &end, 10);
    if (*end == 'x' || *end == 'X')
        size[1] = strtol(end + 1, &end, 10);
    return (!*end && SYRISC_MIN(size[0], size[1]) > 0 &&
            SYRISC_MAX(size[0], size[1]) <= SYRISC_MAX_PIXELS_PER_AXIS) ||
           syrisc_refuse(err, "--sizes: \"%s\" is no size such as 1024 or 2560x2160", text);
}

/* All are as thick as the sphere, half the image's side. Those but the sphere cover every pixel and the
 * margins. */
static void write_sample(struct syrisc_string *text, enum workload workload, const long size[2])
{
    static const char *const materials[] = {"pmma", "water", "kapton", "be"};
    double radius = (double)SYRISC_MIN(size[0], size[1]) / 4;
    int layers = workload == MATERIALS ? SYRISC_COUNT_OF(materials) : 1;
    if (workload == SPHERE || workload == ZOOM)
        syrisc_string_printf(text, "[sphere bead]\nradius = %.10g um\nmaterial = pmma\n", radius);
    for (int i = 0; (workload == FIELD || workload == MATERIALS) && i < layers; i++)
        syrisc_string_printf(
            text, "[ellipsoid layer%d]\nradii = %ld, %ld, %.10g um\nposition = %d, 3, 0 um\nmaterial = %s\n",
            i, size[0], size[1], radius / layers, 7 * i + 5, materials[i]);
}

static struct syrisc_scene *workload_scene(enum workload workload, const char *size_text, long energies,
                                           struct syrisc_error *err)
{
    long size[2];
    if (!read_size(size_text, size, err))
        return NULL;
    struct syrisc_string text = {0};
    syrisc_string_printf(&text, "[source]\nenergy = ");
    for (long i = 0; i < energies; i++)
        syrisc_string_printf(&text, "%s%.7g", i ? ", " : "", 5 + 24.0 * (double)i / (double)energies);
    syrisc_string_printf(&text, " keV\n");
    write_sample(&text, workload, size);
    syrisc_string_printf(&text, "[detector]\npixels = %ld, %ld\npixel_size = 1 um\ndistance = 5 m\n", size[0],
                         size[1]);
    syrisc_string_printf(&text, "[simulation]\noversample = 1\n");
    if (workload == ZOOM)
        syrisc_string_printf(&text, "propagator = zoom\nfield_size = %ld, %ld um\nfield_pixels = %ld, %ld\n",
                             size[0], size[1], size[0], size[1]);
    else
        syrisc_string_printf(&text, "boundary = periodic\n");
    char *whole = syrisc_string_finish(&text, err);
    struct syrisc_scene *scene = whole ? syrisc_scene_parse(whole, err) : NULL;
    free(whole);
    return scene;
}

struct syrisc_scene *syrisc_bench_scene(const struct syrisc_bench *self, const char *size, long energies,
                                        struct syrisc_error *err)
{
    struct syrisc_scene *scene = self->scene ? syrisc_scene_read(self->scene, err)
                                             : workload_scene(self->workload, size, energies, err);
    if (scene)
        scene->lent.is_trusted = self->trust;
    for (size_t i = 0; scene && i < self->set.count; i++)
        if (!syrisc_scene_apply(scene, self->set.items[i], err)) {
            syrisc_scene_destroy(scene);
            return NULL;
        }
    return scene;
}
