/* Builds a scene from text and key by key, runs it, and receives each frame in memory. */
#include <stdio.h>
#include <syrisc.h>

static const char text[] = "[source]\n energy = 20 keV\n"
                           "[sphere bead]\n radius = 20 um\n position = 30, 0, 0 um\n material = pmma\n"
                           "[detector]\n pixels = 128, 64\n pixel_size = 1 um\n distance = 5 cm\n";

/* Returning false would cancel the run. */
static bool print_frame(void *user, const struct syrisc_image *image)
{
    (void)user;
    const float *pixels = image->pixels;
    float darkest = pixels[0];
    for (size_t y = 0; y < image->height; y++)
        for (size_t x = 0; x < image->width; x++)
            if (pixels[y * image->row_stride + x] < darkest)
                darkest = pixels[y * image->row_stride + x];
    printf("frame %zu at %.3f rad: darkest pixel %.3f\n", image->frame, image->angle, darkest);
    return true;
}

int main(void)
{
    struct syrisc_error error;
    struct syrisc_context *context = NULL;
    struct syrisc_run *run = NULL;
    struct syrisc_scene *scene = syrisc_scene_parse(text, &error);
    bool ok = scene && syrisc_scene_set(scene, "scan", "type", "tomography", &error) &&
              syrisc_scene_set(scene, "scan", "frames", "4", &error) &&
              (context = syrisc_context_create(NULL, &error)) &&
              (run = syrisc_run_create(context, scene, (const char *[]){"write=off", NULL}, &error));
    if (ok) {
        syrisc_run_on_frame(run, print_frame, NULL);
        ok = syrisc_run_execute(run, &error);
    }
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    syrisc_run_destroy(run);
    syrisc_context_destroy(context);
    syrisc_scene_destroy(scene);
    return !ok;
}
