/* Propagates a field of one's own: a Gaussian beam, whose peak intensity halves over its Rayleigh length. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <syrisc.h>

enum { SIZE = 128 };

int main(void)
{
    static float complex field[SIZE][SIZE];
    const double pixel = 0.5e-6, waist = 4e-6, wavelength = 1.239842e-10, middle = SIZE / 2.0;
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++)
            field[y][x] = (float)exp(-pow(hypot(x - middle, y - middle) * pixel / waist, 2));

    char distance[64];
    snprintf(distance, sizeof distance, "distance=%.9g m", acos(-1) * waist * waist / wavelength);
    const char *const options[] = {"energy=10 keV", "pixel_size=0.5 um", distance, NULL};
    struct syrisc_error error;
    struct syrisc_context *context = syrisc_context_create(NULL, &error);
    bool ok = context && syrisc_propagate(context, field, SYRISC_COMPLEX64, SIZE, SIZE, options, &error);
    if (ok)
        printf("peak intensity %.3f\n", pow(cabsf(field[SIZE / 2][SIZE / 2]), 2));
    else
        fprintf(stderr, "%s\n", error.message);
    syrisc_context_destroy(context);
    return !ok;
}
