/* A pass: one method on one grid of samples. */
#pragma once
#include <math.h>
#include <stdbool.h>

struct syrisc_method;

/* The samples across a zoom's field. Each stands for parts x parts x shifts points of the bodies, or without
 * shifts for its centre alone. */
struct syrisc_field_grid {
    long counts[2], parts, shifts;
};

/* Places are counted in pixels from the image's corner, along axes that are turned by `angle` from x and y.
 * Sample i lies at (phase + i) / samples. */
struct syrisc_pass {
    const struct syrisc_method *method;
    double samples[2]; /* whole numbers unless they fit walls, or along a bare edge 1/2, 1/4 and so on */
    double phase[2];
    double angle;
    int shifts;         /* it is the mean over 2^shifts grids, which lie between each other's samples */
    bool fits_walls[2]; /* each step across that axis lies midway between two samples */
    bool is_patch;      /* it has a share of the light only, and follows that less far */
    bool is_thorough;   /* it takes all the plan's energies, even where there is a gentle plan */
    double tilt[2];     /* the slope of the unbent rays that its waves follow, along x and y */
    struct syrisc_field_grid field;
};

/* Rounds up to a count that can be halved, and of which a scan meets few. */
static inline long syrisc_field_count(long least)
{
    return (least + 15) / 16 * 16;
}

/* Shifts are every other Fibonacci number, whose lattices lie most evenly. */
#define SYRISC_SHIFT_GROWTH 2.618033988749895
static inline long syrisc_next_shifts(long shifts)
{
    return shifts < 2 ? 2 : lround((double)shifts * SYRISC_SHIFT_GROWTH);
}

/* Of a pass that has at least one to a pixel. */
#define SYRISC_WHOLE_SAMPLES(pass) ((const long[]){(long)(pass)->samples[0], (long)(pass)->samples[1]})

/* In pixels. Its ends may be infinite. */
struct syrisc_box {
    double low[2], high[2];
};

static inline struct syrisc_box syrisc_box_empty(void)
{
    return (struct syrisc_box){{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
}

static inline struct syrisc_box syrisc_box_join(struct syrisc_box a, struct syrisc_box b)
{
    return (struct syrisc_box){{fmin(a.low[0], b.low[0]), fmin(a.low[1], b.low[1])},
                               {fmax(a.high[0], b.high[0]), fmax(a.high[1], b.high[1])}};
}

static inline struct syrisc_box syrisc_box_meet(struct syrisc_box a, struct syrisc_box b)
{
    return (struct syrisc_box){{fmax(a.low[0], b.low[0]), fmax(a.low[1], b.low[1])},
                               {fmin(a.high[0], b.high[0]), fmin(a.high[1], b.high[1])}};
}

/* A point's place along axes that are turned by `angle`. */
static inline void syrisc_turn_axes(double angle, const double point[2], double turned[2])
{
    double c = cos(angle), s = sin(angle), x = point[0], y = point[1];
    turned[0] = c * x + s * y;
    turned[1] = c * y - s * x;
}

/* The box along turned axes that holds a finite one. */
static inline struct syrisc_box syrisc_box_turn(struct syrisc_box box, double angle)
{
    if (angle == 0)
        return box;
    const double c = cos(angle), s = sin(angle), factors[2][2] = {{c, s}, {-s, c}};
    struct syrisc_box turned = {{0, 0}, {0, 0}};
    for (int axis = 0; axis < 2; axis++)
        for (int from = 0; from < 2; from++) {
            double factor = factors[axis][from];
            turned.low[axis] += factor * (factor > 0 ? box.low : box.high)[from];
            turned.high[axis] += factor * (factor > 0 ? box.high : box.low)[from];
        }
    return turned;
}

static inline bool syrisc_pass_equals(const struct syrisc_pass *a, const struct syrisc_pass *b)
{
    return a->method == b->method && a->samples[0] == b->samples[0] && a->samples[1] == b->samples[1] &&
           a->phase[0] == b->phase[0] && a->phase[1] == b->phase[1] && a->angle == b->angle &&
           a->shifts == b->shifts && a->is_thorough == b->is_thorough && a->tilt[0] == b->tilt[0] &&
           a->tilt[1] == b->tilt[1];
}
