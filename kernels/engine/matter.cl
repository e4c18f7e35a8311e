/* The twin of struct syrisc_matter in src/engine/renderer.h. */

/* Sums of maps give the phase and the gain, which is the logarithm of the intensity. */
typedef struct {
    global const real *maps;
    global const float2 *rates;
    size_t area;
    int count;
} matter;
