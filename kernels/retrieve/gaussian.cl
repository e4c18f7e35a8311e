/* Fits each pixel's illumination curve with area x (floor + a Gaussian of unit area), repeated with the
 * mask's period. A fit holds the area, the centre, the logarithm of the width, and the floor. Positions span
 * about 1. */
#include "general/layers.cl"
#include "retrieve/solve.cl"

#define ROUNDS 24
#define LEAST_STEPS_FOR_FLOOR 5

struct curve {
    global const float *values, *positions;
    long stride;
    int steps;
    float period; /* 0 where it is unknown */
    float top;    /* the unit of the values and of the area */
};

INLINE float nearest_repeat(float offset, float period)
{
    return period > 0 ? offset - period * rint(offset / period) : offset;
}

/* The model's derivatives by the four parameters. The model itself is the area times the first. */
INLINE float4 slopes_at(float4 fit, float position, float period)
{
    float width = exp(fit.z), offset = nearest_repeat(position - fit.y, period);
    float4 slopes = (float4)(fit.w, 0, 0, fit.x);
    for (int repeat = period > 0 ? -1 : 0; repeat <= (period > 0); repeat++) {
        float u = (offset + repeat * period) / width, bell = 0.39894228f * exp(-u * u / 2) / width;
        slopes.xyz += bell * (float3)(1, fit.x * u / width, fit.x * (u * u - 1));
    }
    return slopes;
}

/* Levenberg and Marquardt's method, on the first `count` parameters. */
INLINE float4 refine(struct curve curve, float4 trial, int count)
{
    float4 best = trial;
    float least = INFINITY, damping = 1e-2f, normal[4][4], gradient[4];
    for (int round = 0; round < ROUNDS; round++) {
        float misfit = 0, matrix[4][4] = {{0}}, vector[4] = {0};
        for (int step = 0; step < curve.steps; step++) {
            float4 all = slopes_at(trial, curve.positions[step], curve.period);
            float slopes[4] = {all.x, all.y, all.z, all.w};
            float residual = curve.values[step * curve.stride] / curve.top - trial.x * all.x;
            misfit += residual * residual;
            for (int i = 0; i < 4; i++) {
                vector[i] += slopes[i] * residual;
                for (int j = 0; j < 4; j++)
                    matrix[i][j] += slopes[i] * slopes[j];
            }
        }
        bool is_better = misfit < least || !round;
        damping *= is_better ? 0.2f : 10;
        least = is_better ? misfit : least;
        best = is_better ? trial : best;
        for (int i = 0; i < 4; i++) {
            vector[i] = gradient[i] = is_better ? vector[i] : gradient[i];
            for (int j = 0; j < 4; j++)
                matrix[i][j] = normal[i][j] = is_better ? matrix[i][j] : normal[i][j];
            matrix[i][i] = matrix[i][i] * (1 + damping) + 1e-12f;
        }
        solve(matrix, vector, count);
        trial =
            best + (float4)(vector[0], vector[1], clamp(vector[2], -0.5f, 0.5f), count > 3 ? vector[3] : 0);
        trial.w = fmax(trial.w, 0);
    }
    return best;
}

/* Finds the curve's top, and gives the mean position and the variance around it. The top is NAN in a bad
 * pixel. */
INLINE float2 survey(struct curve *curve)
{
    float peak = 0, sum = 0;
    curve->top = -INFINITY;
    for (int step = 0; step < curve->steps; step++) {
        float value = curve->values[step * curve->stride];
        peak = value > curve->top ? curve->positions[step] : peak;
        curve->top = fmax(curve->top, value);
        sum += value;
    }
    float3 moments = 0;
    for (int step = 0; step < curve->steps; step++) {
        float offset = nearest_repeat(curve->positions[step] - peak, curve->period);
        float weight = fmax(curve->values[step * curve->stride] / curve->top, 0);
        moments += weight * weight * (float3)(1, offset, offset * offset);
    }
    moments /= moments.x;
    curve->top = isnan(sum) ? NAN : curve->top;
    return (float2)(peak + moments.y, 2 * (moments.z - moments.y * moments.y));
}

kernel void fit_flat(global const float *values, int2 size, global const float *positions, int steps,
                     float period, global float *fits, global float *unused)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    struct curve curve = {values + element(at, size, 0), positions, (long)size.x * size.y, steps, period, 0};
    float2 guess = survey(&curve);
    float width = fmax(sqrt(fmax(guess.y, 0)), 0.3f / steps);
    float4 fit = refine(curve, (float4)(2.5f * width, guess.x, log(width), 0), 3);
    if (steps >= LEAST_STEPS_FOR_FLOOR) /* and then as the sample's is fitted, so that their errors cancel */
        fit = refine(curve, refine(curve, fit, 4), 3);
    fit.x = curve.top > 0 ? fit.x * curve.top : NAN;
    for (int layer = 0; layer < 4; layer++, fit = fit.yzwx)
        fits[element(at, size, layer)] = fit.x;
}

/* Gives the share transmitted, the shift and the added variance. The floor stays the flat's. */
kernel void fit_sample(global const float *values, int2 size, global const float *positions, int steps,
                       float period, global const float *fits, global float *changes)
{
    int2 at = work_item();
    if (!is_within(at, size))
        return;
    struct curve curve = {values + element(at, size, 0), positions, (long)size.x * size.y, steps, period, 0};
    float4 flat = (float4)(fits[element(at, size, 0)], fits[element(at, size, 1)], fits[element(at, size, 2)],
                           fits[element(at, size, 3)]);
    float2 guess = survey(&curve);
    float3 change = isnan(flat.x + curve.top) ? NAN : 0;
    if (flat.x > 0 && curve.top > 0) {
        float4 fit = refine(curve, (float4)(1 / slopes_at(flat, flat.y, period).x, guess.x, flat.zw), 3);
        change = (float3)(fit.x * curve.top / flat.x, nearest_repeat(fit.y - flat.y, period),
                          exp(2 * fit.z) - exp(2 * flat.z));
    }
    for (int layer = 0; layer < 3; layer++, change = change.yzx)
        changes[element(at, size, layer)] = change.x;
}
