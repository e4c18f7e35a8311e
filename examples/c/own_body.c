/* Supplies the shape of a body as a function, and writes its image to own_body.png. */
#include <math.h>
#include <stdio.h>
#include <syrisc.h>

static const char text[] = "[source]\n energy = 20 keV\n"
                           "[callback ripples]\n material = pmma\n size = 200, 200, 10 um\n finest = 12 um\n"
                           "[detector]\n pixels = 256, 256\n pixel_size = 1 um\n distance = 10 cm\n";

/* A thin foil with circular ripples, in the plane z = 0 of the body. */
static bool ripples(void *user, const double *rays, size_t count, double *thickness)
{
    const double *period = user;
    for (size_t i = 0; i < count; i++) {
        const double *origin = rays + 8 * i, *direction = origin + 3, least = origin[6], greatest = origin[7];
        double along = -origin[2] / direction[2];
        double radius = hypot(origin[0] + along * direction[0], origin[1] + along * direction[1]);
        double height = 10e-6 * pow(cos(acos(-1) * radius / *period), 2);
        thickness[i] = along >= least && along < greatest ? height / fabs(direction[2]) : 0;
    }
    return true;
}

int main(void)
{
    double period = 24e-6;
    struct syrisc_error error;
    struct syrisc_context *context = NULL;
    struct syrisc_run *run = NULL;
    struct syrisc_scene *scene = syrisc_scene_parse(text, &error);
    bool ok =
        scene && syrisc_scene_attach_callback(scene, "ripples", ripples, &period, &error) &&
        (context = syrisc_context_create(NULL, &error)) &&
        (run = syrisc_run_create(context, scene, (const char *[]){"output=own_body.png", NULL}, &error)) &&
        syrisc_run_execute(run, &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    syrisc_run_destroy(run);
    syrisc_context_destroy(context);
    syrisc_scene_destroy(scene);
    return !ok;
}
