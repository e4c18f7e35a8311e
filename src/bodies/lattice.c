/* Finds the lone fine details of a map or a volume. A value that differs from both of those s places away,
 * and from no nearer pair, lies in a peak or dip that is at least s wide. */
#include "base/memory.h"
#include "bodies/features.h"

#include <math.h>
#include <string.h>

/* A peak stands out from noise and texture at so many times the mean step of its lines. It always counts
 * above the first share of the greatest value, and never below the second. */
static const double STANDS_OUT = 8, HIGH_PEAK = 0.25, LOW_PEAK = 1e-4;

struct bundle {
    const struct syrisc_lattice *lattice;
    int axis;
    size_t corner[3];
    long length, reach;             /* the latter is the widest peak that is looked for */
    float (*values)[SYRISC_BUNDLE]; /* with `reach` zeros before and after them */
    long *steps;                    /* how many places up to each differ from the one before */
    float least;
};

/* False where all values are zero. */
static bool count_steps(struct bundle *self)
{
    const struct syrisc_lattice *lattice = self->lattice;
    float sums[SYRISC_BUNDLE] = {0};
    for (long i = 0; i < self->length + self->reach; i++) {
        const float *here = self->values[i], *before = self->values[i - 1];
        int differs = 0;
        for (int lane = 0; lane < SYRISC_BUNDLE; lane++) {
            differs |= here[lane] != before[lane];
            sums[lane] += fabsf(here[lane] - before[lane]);
        }
        self->steps[i] = self->steps[i - 1] + differs;
    }
    double sum = 0, lanes = lattice->dimensions == 3 ? SYRISC_BUNDLE : SYRISC_BUNDLE_SIDE;
    for (int lane = 0; lane < SYRISC_BUNDLE; lane++)
        sum += sums[lane];
    self->least =
        (float)fmax(fmin(STANDS_OUT * sum / lanes / (double)self->length, HIGH_PEAK * lattice->greatest),
                    LOW_PEAK * lattice->greatest);
    return sum > 0;
}

static bool has_peak(const struct bundle *self, long at, long width)
{
    if (self->steps[at - width] == self->steps[at] || self->steps[at] == self->steps[at + width])
        return false;
    const float *before = self->values[at - width], *here = self->values[at],
                *after = self->values[at + width], least = self->least;
    int found = 0;
    if (self->lattice->labelled)
        for (int lane = 0; lane < SYRISC_BUNDLE; lane++)
            found |= (here[lane] != before[lane]) & (here[lane] != after[lane]);
    else
        for (int lane = 0; lane < SYRISC_BUNDLE; lane++) {
            float rise = here[lane] - before[lane], fall = here[lane] - after[lane];
            found |= ((rise > least) & (fall > least)) | ((rise < -least) & (fall < -least));
        }
    return found;
}

/* Of the peaks in the cube that begins here; 0 for none. */
static long narrowest_peak(const struct bundle *self, long first)
{
    for (long width = 1; width <= self->reach; width *= 2)
        for (long at = first; at < SYRISC_MIN(first + SYRISC_BUNDLE_SIDE, self->length); at++)
            if (has_peak(self, at, width))
                return width;
    return 0;
}

static bool search(struct bundle *self, struct syrisc_features *features, struct syrisc_error *err)
{
    const struct syrisc_lattice *lattice = self->lattice;
    memset(self->values, 0, (size_t)self->length * sizeof *self->values);
    lattice->read(lattice->data, self->axis, self->corner, self->values);
    if (!count_steps(self))
        return true;
    for (long first = 0; first < self->length; first += SYRISC_BUNDLE_SIDE) {
        long width = narrowest_peak(self, first);
        if (!width)
            continue;
        size_t low[3] = {self->corner[0], self->corner[1], self->corner[2]}, high[3];
        low[self->axis] = (size_t)first;
        for (int axis = 0; axis < 3; axis++)
            high[axis] = SYRISC_MIN(low[axis] + SYRISC_BUNDLE_SIDE, lattice->size[axis]);
        struct syrisc_feature feature = {lattice->bounds(lattice->data, low, high),
                                         .width = (double)width * lattice->pitch[self->axis]};
        feature.normal[lattice->axes[self->axis]] = 1;
        if (!syrisc_features_add(features, &feature, err))
            return false;
    }
    return true;
}

static bool search_along(const struct syrisc_lattice *lattice, int axis, struct syrisc_features *features,
                         struct syrisc_error *err)
{
    struct bundle self = {lattice, axis, .length = (long)lattice->size[axis]};
    self.reach = (long)fmin(features->widest / lattice->pitch[axis], (double)self.length);
    if (!self.reach)
        return true;
    size_t room = (size_t)(self.length + 2 * self.reach), *u = &self.corner[(axis + 1) % 3],
           *v = &self.corner[(axis + 2) % 3];
    float(*values)[SYRISC_BUNDLE] = syrisc_calloc(room, sizeof *values, err);
    long *steps = values ? syrisc_calloc(room, sizeof *steps, err) : NULL;
    bool ok = steps;
    if (ok) {
        self.values = values + self.reach;
        self.steps = steps + self.reach;
    }
    for (*v = 0; ok && *v < lattice->size[(axis + 2) % 3]; *v += SYRISC_BUNDLE_SIDE)
        for (*u = 0; ok && *u < lattice->size[(axis + 1) % 3]; *u += SYRISC_BUNDLE_SIDE)
            ok = search(&self, features, err);
    free(values);
    free(steps);
    return ok;
}

bool syrisc_lattice_find_features(const struct syrisc_lattice *self, struct syrisc_features *features,
                                  struct syrisc_error *err)
{
    for (int axis = 0; axis < self->dimensions; axis++)
        if (!search_along(self, axis, features, err))
            return false;
    return true;
}
