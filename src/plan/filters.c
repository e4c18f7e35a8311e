#include "plan/filters.h"
#include "base/memory.h"
#include "base/string.h"
#include "propagation/host_fft.h"

#include <string.h>

/* To 0.1 %, diffraction is linear between beats that change the shears by so many periods, over the orders.
 * Its kinks make the error fall as the step to the power of 1.5. */
static const double LINEAR_STEP = 0.08;
/* The parts of the tolerance that the ends of one filter may hold when they are cut off, and a beat that is
 * left out. */
static const double CUT_OFF = 0.002, FAINT_BEAT = 1e-4;
/* In frequencies of the sample's visible detail. */
static const double FAR_CARRIER = 6;

/* A filter is the Fourier transform of a harmonic's weights at the beats k / (taps x pitch), for |k| < taps.
 */
struct builder {
    const struct syrisc_filtering *filtering;
    const struct syrisc_plan *plan;
    int axis;
    long taps, phases, low, high; /* the last two are the k that pass */
    long longest;                 /* the taps that the cells count from */
    double beat_step;
    size_t shades[2];
    struct syrisc_passage *passages; /* by shade, or else by energy */
    double *kept; /* by k + taps: what the filter leaves of a beat, whatever the harmonic */
    double *cell_shades;
    double complex *outer, *inner, *nodes, *turns, *weights; /* the first two go by k + taps */
    float *table;
    size_t size, capacity, most; /* in floats */
};

/* As a share of the mean, for the darkest step. */
static double tolerance_of(const struct builder *self)
{
    return self->plan->tolerance * self->plan->gratings->darkest;
}

/* With several source points, the filter holds only the blur that all planes share. */
static double without_points(const struct builder *self, double beat)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_source *source = &plan->experiment->source;
    double rate = 2 * M_PI * beat / SYRISC_FWHM_PER_SIGMA;
    double own = rate * source->size[self->axis] * plan->gratings->path / source->distance;
    double shared = rate * plan->source_blur[self->axis] / plan->magnification;
    if (!plan->gratings->is_linear || plan->gratings->resolution[self->axis] == 0)
        return 1;
    return fabs(own) < 6 ? exp((own * own - shared * shared) / 2) : plan->point_count == 1;
}

/* For a point p of a split source, the place x in it counts 1 + x / p times. The projection has shifted the
 * sample for p already, so that is undone. */
static double complex coherence(const struct builder *self, const struct syrisc_harmonic *harmonic,
                                double beat)
{
    const struct syrisc_plan *plan = self->plan;
    double shift = self->filtering->point * plan->gratings->path / plan->experiment->source.distance;
    double complex value = syrisc_harmonic_coherence(plan, harmonic->orders, self->axis, beat);
    if (shift == 0 || self->axis != plan->gratings->axis || value == 0)
        return value;
    double step = 1e-3 / shift;
    double complex slope = (syrisc_harmonic_coherence(plan, harmonic->orders, self->axis, beat + step) -
                            syrisc_harmonic_coherence(plan, harmonic->orders, self->axis, beat - step)) /
                           (2 * step);
    return (value + slope / (2 * M_PI * I * shift)) * syrisc_turn(-beat * shift);
}

/* The first and the last k that the source may leave of a harmonic. */
static void find_coherent(const struct builder *self, const struct syrisc_harmonic *harmonic, long range[2])
{
    const struct syrisc_source *source = &self->plan->experiment->source;
    double lever[2], rate = self->plan->gratings->path * self->beat_step;
    double most = syrisc_source_bandwidth(source, self->axis) * source->distance;
    syrisc_harmonic_shear(self->plan->gratings, harmonic->orders, INFINITY, lever);
    for (int end = 0; end < 2; end++) {
        double side = end ? 1 : -1, k = rate > 0 ? (side * most - lever[self->axis]) / rate : side * INFINITY;
        range[end] = (long)fmin(fmax(k + side, (double)(1 - self->taps)), (double)(self->taps - 1));
    }
}

static void fill_outer(struct builder *self, const struct syrisc_harmonic *harmonic)
{
    const struct syrisc_gratings *gratings = self->plan->gratings;
    long range[2];
    find_coherent(self, harmonic, range);
    self->low = self->taps;
    self->high = -self->taps;
    for (long k = range[0]; k <= range[1]; k++) {
        double beat = (double)k * self->beat_step;
        double complex value = self->kept[k + self->taps];
        if (value != 0)
            value *= coherence(self, harmonic, beat);
        if (value != 0)
            value *= syrisc_cell_response(gratings, self->axis, harmonic->carrier[self->axis] + beat);
        if (value != 0 && harmonic->is_band)
            value *= syrisc_halo_part(&gratings->halo, self->axis, harmonic->bands[self->axis], beat);
        self->outer[k + self->taps] = value;
        if (fabs(creal(value)) + fabs(cimag(value)) > FAINT_BEAT * tolerance_of(self) * gratings->level) {
            self->low = SYRISC_MIN(self->low, k);
            self->high = k;
        }
    }
}

/* Adds `factor` times the diffraction, which is interpolated between every few beats. One of those is 0. */
static void add_inner(struct builder *self, const struct syrisc_harmonic *harmonic,
                      const struct syrisc_passage *passage, double factor)
{
    double rate = 0;
    for (size_t i = 0; i < self->plan->gratings->ruling_count; i++)
        rate += passage->wavelength * syrisc_ruling_spreading(self->plan->gratings, i, self->axis) *
                (abs(harmonic->orders[i]) + 3);
    double linear =
        LINEAR_STEP * fmin(pow(self->plan->tolerance / 1e-3, 2.0 / 3) * self->plan->gratings->darkest, 1);
    long step = (long)fmax(fmin(linear / (rate * self->beat_step), (double)self->taps), 1);
    long first = (long)floor((double)self->low / (double)step),
         count = (long)ceil((double)self->high / (double)step) - first + 1;
    double beat[2] = {harmonic->anchor[0], harmonic->anchor[1]}, steps[2] = {0, 0};
    steps[self->axis] = (double)step * self->beat_step;
    beat[self->axis] = (double)first * steps[self->axis];
    syrisc_harmonic_spectrum(self->plan->gratings, harmonic->orders, passage, beat, steps, (size_t)count,
                             self->nodes);
    self->nodes[count] = 0;
    const double complex *node = self->nodes;
    for (long at = first * step; at <= self->high; at += step, node++) {
        double complex value = factor * node[0], rise = (node[1] - node[0]) * (factor / (double)step);
        for (long k = SYRISC_MAX(at, self->low); k < SYRISC_MIN(at + step, self->high + 1); k++)
            self->inner[k + self->taps] += value + rise * (double)(k - at);
    }
}

/* Planes that sum the energies hold the gratings' part, or its slope in the beat. The mean's has a kink at 0
 * instead, for the light that bars throw far, so its filters take that shape. */
static void fill_summed(struct builder *self, const struct syrisc_harmonic *harmonic)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_gratings *gratings = plan->gratings;
    bool is_mean = harmonic == gratings->harmonics || harmonic->is_band;
    double mean = 0, slope = self->beat_step / syrisc_gratings_detail(gratings, self->axis);
    for (long k = self->low; k <= self->high; k++)
        self->inner[k + self->taps] = harmonic->changes[self->axis] ? (double)k * slope : !is_mean;
    /* A line does not hold out to the beats that cancel a carrier far beyond the pixels'. */
    double carrier = harmonic->carrier[self->axis];
    for (long k = self->low;
         k <= self->high && fabs(carrier) > FAR_CARRIER * syrisc_gratings_detail(gratings, self->axis); k++)
        self->inner[k + self->taps] *= exp(-pow(2.5 * (double)k * self->beat_step / carrier, 4));
    for (size_t i = 0; is_mean && i < plan->terms.count; i++) {
        double weight = plan->terms.weights[i * plan->beamline.channels];
        add_inner(self, harmonic, &self->passages[i], weight);
        mean += weight * creal(syrisc_harmonic_diffraction(gratings, harmonic->orders, &self->passages[i]));
    }
    for (long k = self->low; k <= self->high && mean > 0; k++)
        self->inner[k + self->taps] /= mean;
}

/* Otherwise it goes into the filter across the bars, and only its change into one along them. */
static void fill_inner(struct builder *self, const struct syrisc_harmonic *harmonic, size_t shade)
{
    const struct syrisc_gratings *gratings = self->plan->gratings;
    bool is_across = self->axis == gratings->axis, is_void = is_across && harmonic->changes[self->axis];
    bool diffracts = is_across != harmonic->changes[!gratings->axis] && !is_void;
    double complex level = !diffracts && !is_void;
    if (diffracts && !is_across)
        level = -syrisc_harmonic_at_beat(gratings, harmonic->orders, self->passages, harmonic->anchor);
    for (long k = self->low; k <= self->high; k++)
        self->inner[k + self->taps] = level;
    if (diffracts)
        add_inner(self, harmonic, &self->passages[shade], 1);
}

static bool transform(struct builder *self, double complex *weights, struct syrisc_error *err)
{
    long taps = self->taps;
    memset(weights, 0, (size_t)(taps * self->phases) * sizeof *weights);
    for (long phase = 0; phase < self->phases; phase++, weights += taps) {
        const double complex *turns = self->turns + 2 * taps * phase;
        for (long k = self->low + taps; k <= self->high + taps; k++)
            weights[k % taps] += self->outer[k] * self->inner[k] * turns[k];
        if (taps > 1 && !syrisc_host_fft(weights, taps, err))
            return false;
    }
    return true;
}

/* The taps at one end that hold less than `least` in every set. */
static long faint_taps(const struct builder *self, size_t sets, long direction, double least)
{
    long count = 0;
    for (double sum = 0; count < self->taps; count++) {
        double largest = 0;
        for (size_t set = 0; set < sets; set++) {
            double complex weight =
                self->weights[(long)set * self->taps + (direction > 0 ? count : self->taps - 1 - count)];
            largest = SYRISC_MAX(largest, fabs(creal(weight)) + fabs(cimag(weight)));
        }
        if ((sum += largest) > least)
            break;
    }
    return count;
}

/* The table may take gigabytes, so the room beyond its end stays untouched. */
static bool make_room(struct builder *self, size_t size, struct syrisc_error *err)
{
    if (size > self->most)
        return syrisc_refuse(err, "the filters of the gratings' harmonics need more than %s",
                             syrisc_show_bytes((double)(self->most * sizeof *self->table)).text);
    if (size <= self->capacity)
        return true;
    size_t capacity = SYRISC_MIN(2 * size, self->most);
    float *table = reallocarray(self->table, capacity, sizeof *table);
    if (!table)
        return syrisc_fail(err, "out of host memory for the filters of the gratings' harmonics");
    self->table = table;
    self->capacity = capacity;
    return true;
}

/* The outermost taps that are left take what is cut off, so that the sum stays. */
static bool append(struct builder *self, size_t number, size_t sets, double least, struct syrisc_error *err)
{
    long first = sets ? faint_taps(self, sets, 1, least) : 0,
         count = sets ? SYRISC_MAX(self->taps - faint_taps(self, sets, -1, least) - first, 0) : 0;
    size_t size = 2 * sets * (size_t)count;
    if (!make_room(self, self->size + size, err))
        return false;
    float *next = self->table + self->size;
    double imaginary = 0;
    for (size_t set = 0; set < sets && count; set++) {
        double complex *weights = self->weights + (long)set * self->taps;
        for (long t = 0; t < first; t++)
            weights[first] += weights[t];
        for (long t = first + count; t < self->taps; t++)
            weights[first + count - 1] += weights[t];
        for (long t = first; t < first + count; t++) {
            *next++ = (float)creal(weights[t]);
            *next++ = (float)cimag(weights[t]);
            imaginary += fabs(cimag(weights[t]));
        }
    }
    const struct syrisc_filter filter = {(int32_t)self->size,
                                         (int32_t)(first + (self->longest - self->taps) / 2), (int32_t)count,
                                         imaginary < least};
    memcpy((char *)self->table + number * sizeof filter, &filter, sizeof filter);
    self->size += size;
    return true;
}

static bool add_filter(struct builder *self, const struct syrisc_harmonic *harmonic, size_t number,
                       struct syrisc_error *err)
{
    const struct syrisc_gratings *gratings = self->plan->gratings;
    bool is_absolute = self->axis == gratings->axis && self->filtering->summing == SYRISC_BY_ENERGY;
    double scale = is_absolute               ? gratings->level
                   : harmonic->amplitude > 0 ? 1 / fmin(harmonic->amplitude, 1)
                                             : 1;
    fill_outer(self, harmonic);
    size_t shades = self->low <= self->high ? self->shades[1] : 0;
    for (size_t shade = 0; shade < shades; shade++) {
        if (self->filtering->summing == SYRISC_ENERGIES_FIRST)
            fill_summed(self, harmonic);
        else
            fill_inner(self, harmonic, shade);
        if (!transform(self, self->weights + (long)shade * self->phases * self->taps, err))
            return false;
    }
    /* A weak harmonic may owe that to this very filter, or to the one along the other axis. */
    double peak = 0;
    for (long k = self->low; k <= self->high; k++)
        peak =
            fmax(peak, fabs(creal(self->outer[k + self->taps])) + fabs(cimag(self->outer[k + self->taps])));
    bool is_shared = self->axis != gratings->axis && self->filtering->summing != SYRISC_ENERGIES_FIRST;
    scale = is_absolute ? scale : is_shared ? 1 : fmin(scale, 100) * fmin(peak, 1);
    return append(self, number, shades * (size_t)self->phases, CUT_OFF * tolerance_of(self) * scale, err);
}

/* Sums the harmonics from `first` to `end`, for each step and cell. */
static bool add_row(struct builder *self, size_t first, size_t end, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_gratings *gratings = plan->gratings;
    size_t steps = syrisc_plan_steps(plan), cells = (size_t)self->filtering->count[self->axis];
    double complex *sums = self->weights + cells;
    memset(sums, 0, steps * cells * sizeof *sums);
    for (size_t h = first; h < end; h++) {
        const struct syrisc_harmonic *harmonic = &gratings->harmonics[h];
        double carrier = harmonic->carrier[self->axis];
        double complex factor =
            syrisc_cell_response(gratings, self->axis, carrier) *
            syrisc_harmonic_coherence(plan, harmonic->orders, self->axis, 0) *
            syrisc_turn(carrier * syrisc_cell_centre(plan, self->axis, self->filtering->first[self->axis]));
        double complex turn =
            syrisc_turn(carrier * plan->pixel[self->axis] / (double)plan->grid.samples[self->axis]);
        for (size_t shade = 0; shade < self->shades[1]; shade++)
            self->nodes[shade] = self->nodes[shade + 1] =
                syrisc_harmonic_is_change(harmonic)
                    ? 1
                    : syrisc_harmonic_diffraction(gratings, harmonic->orders, &self->passages[shade]);
        for (size_t cell = 0; cell < cells; cell++, factor *= turn) {
            size_t shade = (size_t)self->cell_shades[cell];
            double complex value =
                factor * (self->nodes[shade] + (self->cell_shades[cell] - (double)shade) *
                                                   (self->nodes[shade + 1] - self->nodes[shade]));
            for (size_t step = 0; step < steps; step++)
                sums[step * cells + cell] += value * self->filtering->phases[h * steps + step];
        }
    }
    for (size_t step = 0; step < steps; step++) {
        memcpy(self->weights, sums + step * cells, cells * sizeof *sums);
        if (!append(self, gratings->harmonics[first].row * steps + step, cells, 0, err))
            return false;
    }
    return true;
}

static bool lay_passages(struct builder *self, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_gratings *gratings = plan->gratings;
    bool by_energy = self->filtering->summing == SYRISC_ENERGIES_FIRST;
    struct syrisc_passage light;
    double place[2];
    place[!gratings->axis] = self->filtering->along;
    for (size_t i = 0; i < (by_energy ? plan->terms.count : self->shades[1]); i++) {
        if ((by_energy || !i) &&
            !syrisc_passage_begin(&light, plan, plan->terms.energies[by_energy ? i : self->filtering->energy],
                                  err))
            return false;
        place[gratings->axis] = by_energy || self->axis != gratings->axis
                                    ? (gratings->shades[0] + gratings->shades[gratings->shade_count - 1]) / 2
                                    : gratings->shades[self->shades[0] + i];
        self->passages[i] = syrisc_passage_through(&light, plan, place);
    }
    return true;
}

static void set_taps(struct builder *self, long taps)
{
    if (taps == self->taps)
        return;
    self->taps = taps;
    self->beat_step =
        self->filtering->pass->samples[self->axis] / self->plan->pixel[self->axis] / (double)taps;
    for (long phase = 0; phase < self->phases; phase++) {
        double centre = syrisc_filter_centre(self->filtering, self->axis, phase);
        double first = floor(centre) - (double)self->taps / 2 + 1 - centre;
        for (long k = -self->taps; k < self->taps; k++)
            self->turns[(2 * phase + 1) * self->taps + k] =
                syrisc_turn(-(double)k * first / (double)self->taps) / (double)self->taps;
    }
    for (long k = 1 - self->taps; k < self->taps; k++)
        self->kept[k + self->taps] = k ? syrisc_interpolation_response((double)k / (double)self->taps) *
                                             without_points(self, (double)k * self->beat_step)
                                       : 1;
}

static long taps_of(const struct builder *self, const struct syrisc_harmonic *harmonic)
{
    long reach =
        syrisc_harmonic_reach(self->plan, harmonic, self->axis, self->filtering->pass->samples[self->axis]);
    return SYRISC_MAX(SYRISC_MIN(2 * reach, self->longest), 1);
}

/* Goes from the longest filters to the shortest, since each length takes tables of its own. */
static bool fill_table(struct builder *self, bool sums_rows, struct syrisc_error *err)
{
    const struct syrisc_gratings *gratings = self->plan->gratings;
    for (long cell = 0; sums_rows && cell < self->filtering->count[self->axis]; cell++)
        self->cell_shades[cell] = syrisc_filter_shade(self->filtering, cell) - (double)self->shades[0];
    bool by_row =
        sums_rows || (self->axis != gratings->axis && self->filtering->summing != SYRISC_ENERGIES_FIRST);
    for (long taps = self->longest, next; taps; taps = next) {
        next = 0;
        for (size_t first = 0, end; first < gratings->harmonic_count; first = end) {
            const struct syrisc_harmonic *lead = &gratings->harmonics[first];
            for (end = first + 1;
                 by_row && end < gratings->harmonic_count && gratings->harmonics[end].row == lead->row;)
                end++;
            long own = taps_of(self, lead);
            next = own < taps ? SYRISC_MAX(next, own) : next;
            if (own != taps)
                continue;
            set_taps(self, taps);
            if (sums_rows ? !add_row(self, first, end, err)
                          : !add_filter(self, lead, by_row ? lead->row : first, err))
                return false;
        }
    }
    return true;
}

void *syrisc_filter_table(const struct syrisc_filtering *self, int axis, size_t most_bytes, size_t *bytes,
                          struct syrisc_error *err)
{
    const struct syrisc_plan *plan = self->plan;
    const struct syrisc_gratings *gratings = plan->gratings;
    double samples = self->pass->samples[axis];
    long taps = SYRISC_MAX(2 * syrisc_filter_reach(plan, axis, samples), 1);
    struct builder builder = {
        self, plan, axis, .phases = syrisc_filter_phases(self, axis), .longest = taps, .shades = {0, 1}};
    builder.most = SYRISC_MIN(most_bytes / sizeof *builder.table, INT32_MAX);
    bool sums_rows = axis == gratings->axis && self->summing == SYRISC_HARMONICS_FIRST;
    if (axis == gratings->axis)
        syrisc_filter_shades(self, builder.shades);
    size_t steps = syrisc_plan_steps(plan), cells = (size_t)self->count[axis],
           phases = (size_t)builder.phases;
    size_t line = 2 * (size_t)taps + SYRISC_MOST_SHADES + (sums_rows ? cells : 0);
    size_t weights = sums_rows ? (steps + 1) * cells : builder.shades[1] * phases * (size_t)taps;
    builder.size = (sums_rows ? gratings->row_count * steps : gratings->harmonic_count) *
                   (sizeof(struct syrisc_filter) / sizeof(float));
    bool ok = (builder.outer = syrisc_calloc((3 + phases) * line + weights, sizeof *builder.outer, err)) &&
              (builder.kept = syrisc_calloc(2 * line, sizeof *builder.kept, err)) &&
              (builder.passages =
                   syrisc_calloc(plan->terms.count + builder.shades[1], sizeof *builder.passages, err)) &&
              syrisc_reserve(&builder.table, &builder.capacity, builder.size, sizeof *builder.table, err);
    if (ok) {
        builder.cell_shades = builder.kept + line;
        builder.inner = builder.outer + line;
        builder.nodes = builder.inner + line;
        builder.turns = builder.nodes + line;
        builder.weights = builder.turns + phases * line;
        ok = lay_passages(&builder, err) && fill_table(&builder, sums_rows, err);
    }
    free(builder.outer);
    free(builder.kept);
    free(builder.passages);
    *bytes = builder.size * sizeof *builder.table;
    if (ok)
        return builder.table;
    free(builder.table);
    return NULL;
}
