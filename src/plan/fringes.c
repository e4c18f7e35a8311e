#include "plan/fringes.h"
#include "base/memory.h"

enum { MOST_LANES = 16, MOST_NODES = 128 };
/* Coefficients are interpolated between nodes whose shade differs by this many periods, at a tolerance of 1.
 */
static const double SMEAR_STEP = 0.15;
/* Even without shade, the rays of two nodes differ in slope by no more. */
static const double SLOPE_STEP = 0.01;

static size_t row_size(const struct syrisc_gratings *gratings, const long size[2])
{
    return (size_t)(6 * size[gratings->axis] + 2 * size[!gratings->axis]);
}

size_t syrisc_fringe_table_size(const struct syrisc_gratings *gratings, const long size[2])
{
    return gratings->row_count * row_size(gratings, size) + MOST_LANES;
}

struct line {
    double first[2], pitch[2]; /* of the cells' centres */
    long size[2];
    struct syrisc_passage nodes[MOST_NODES + 1];
    long intervals;
    double taken[2]; /* the carrier that the envelope at hand has already */
};

static void lay_nodes(struct line *self, const struct syrisc_plan *plan, const struct syrisc_passage *light,
                      const struct syrisc_pose *poses)
{
    const struct syrisc_gratings *gratings = plan->gratings;
    int axis = gratings->axis;
    double length = (double)(self->size[axis] - 1) * self->pitch[axis], place[2];
    double to_source = plan->experiment->source.distance, steps = length / to_source / SLOPE_STEP;
    for (size_t i = 0; i < gratings->ruling_count; i++) {
        const struct syrisc_ruling *ruling = &gratings->rulings[i];
        const struct syrisc_grating *shape = ruling->body->shape;
        double scale = isfinite(to_source) ? ruling->to_source / to_source : 1;
        double smear =
            length * fabs(1 / to_source - scale / shape->bend_radius) * shape->thickness / shape->period[0];
        steps = fmax(steps, smear / (SMEAR_STEP * sqrt(plan->tolerance)));
    }
    self->intervals =
        (long)fmin(ceil(steps) * (steps < 0.01 ? 1 : 2), fmin((double)self->size[axis] - 1, MOST_NODES));
    place[!axis] = self->first[!axis] + (double)(self->size[!axis] - 1) / 2 * self->pitch[!axis];
    for (long i = 0; i <= self->intervals; i++) {
        place[axis] = self->first[axis] + (i ? length * (double)i / (double)self->intervals : 0);
        self->nodes[i] = syrisc_passage_through(light, plan, poses, place);
    }
}

/* Adds `factor` times the coefficient with this beat, and its carrier, to a line across the bars. */
static void add_line(const struct line *self, const struct syrisc_plan *plan,
                     const struct syrisc_harmonic *harmonic, const double beat[2], double complex factor,
                     double *line)
{
    const struct syrisc_gratings *gratings = plan->gratings;
    int axis = gratings->axis;
    long count = self->size[axis];
    double frequency = harmonic->carrier[axis] - self->taken[axis];
    if (self->taken[0] != 0 || self->taken[1] != 0)
        factor *= syrisc_envelope_response(plan, beat) /
                  fmax(syrisc_envelope_response(
                           plan, (double[]){self->taken[0] + beat[0], self->taken[1] + beat[1]}),
                       1e-4);
    factor *= syrisc_harmonic_response(gratings, harmonic->carrier, beat) *
              syrisc_harmonic_coherence(plan, harmonic->orders, beat) *
              cexp(2 * M_PI * I * frequency * self->first[axis]);
    if (cabs(factor) < 1e-9)
        return;
    double complex values[MOST_NODES + 2], turn = cexp(2 * M_PI * I * frequency * self->pitch[axis]);
    for (long i = 0; i <= self->intervals; i++)
        values[i] = values[i + 1] =
            syrisc_harmonic_diffraction(gratings, harmonic->orders, &self->nodes[i], beat);
    double step = count > 1 ? (double)self->intervals / (double)(count - 1) : 0;
    for (long i = 0; i < count; i++, factor *= turn) {
        long node = (long)((double)i * step);
        double complex value =
            factor * (values[node] + ((double)i * step - (double)node) * (values[node + 1] - values[node]));
        line[i] += creal(value);
        line[count + i] += cimag(value);
    }
}

void syrisc_fringe_table_fill(const struct syrisc_plan *plan, const struct syrisc_passage *light,
                              const struct syrisc_pose *poses, const long first[2], const long size[2],
                              double *table)
{
    const struct syrisc_gratings *gratings = plan->gratings;
    struct line line = {.size = {size[0], size[1]}};
    for (int axis = 0; axis < 2; axis++) {
        line.pitch[axis] = plan->pixel[axis] / (double)plan->grid.samples[axis];
        line.first[axis] = plan->corner[axis] + ((double)first[axis] + 0.5) * line.pitch[axis];
    }
    lay_nodes(&line, plan, light, poses);
    int along = !gratings->axis;
    for (size_t i = 0; i < gratings->harmonic_count; i++) {
        const struct syrisc_harmonic *harmonic = &gratings->harmonics[i];
        double *row = table + harmonic->row * row_size(gratings, size), *carrier = row + 6 * size[!along];
        /* Each but the mean also stands for its conjugate. */
        double complex factor =
            (i ? 2 : 1) * cexp(2 * M_PI * I * syrisc_harmonic_phase(gratings, harmonic->orders, poses));
        syrisc_envelope_carrier(plan, harmonic->envelope, line.taken);
        add_line(&line, plan, harmonic, (double[]){0, 0}, factor, row);
        /* The difference of an envelope's neighbours takes 2 i sin(2 pi beat pitch) of its detail. */
        for (int k = 0; k < 4; k++) {
            int axis = k / 2;
            double beat[2] = {0, 0};
            if ((beat[axis] = gratings->detail[axis] * (k % 2 ? 1 : -1)) == 0)
                continue;
            double taken = 2 * M_PI * line.taken[axis] * line.pitch[axis];
            /* Near half the grid's highest frequency, differences tell nothing of the detail. */
            if (fabs(cos(taken)) < 0.3)
                continue;
            double complex slope =
                factor / (4 * I * cos(taken) * sin(2 * M_PI * beat[axis] * line.pitch[axis]));
            add_line(&line, plan, harmonic, beat, slope, row + 2 * (1 + axis) * size[!along]);
            if (taken != 0)
                add_line(&line, plan, harmonic, beat, -2 * I * sin(taken) * slope, row);
        }
        for (long k = 0; (!i || harmonic->row != harmonic[-1].row) && k < size[along]; k++) {
            double angle = 2 * M_PI * (harmonic->carrier[along] - line.taken[along]) *
                           (line.first[along] + (double)k * line.pitch[along]);
            carrier[k] = cos(angle);
            carrier[size[along] + k] = sin(angle);
        }
    }
}
