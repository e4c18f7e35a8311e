#include "detectors/sharing.h"

#include "base/memory.h"

#define RESOLUTION_REACH 5.0 /* sigmas */
#define CLOUD_REACH 3.3
/* A pixel with less of a cloud is not touched. */
static const double LEAST_SHARE = 5e-4;
/* In pixels: the widest cloud, the shortest path of fluorescence that is followed, and the longest. */
static const double WIDEST_CLOUD = 2, SHORTEST_RANGE = 0.05, FARTHEST = 8;
enum { EVENTS = 1 << 15, CLOUD_CLASSES = 128, LINE_CLASSES = 32, MOST_ACROSS = 9 };

/* The pixels that take about the same shares of the two clouds: how many there are to a photon, and the means
 * and covariances of their shares. */
struct syrisc_footprint_part {
    double pixels, means[2], variances[2], covariance;
};

/* The integral of a normal distribution's cumulative function, up to x. */
static double soft_ramp(double x, double sigma)
{
    double scaled = x / (sigma * M_SQRT2);
    return sigma > 0 ? x * erfc(-scaled) / 2 + sigma * exp(-scaled * scaled) / sqrt(2 * M_PI) : fmax(x, 0);
}

static double share_above(double energy, double width, double threshold, double sigma)
{
    /* An energy meant to lie on a threshold may be rounded to just below it. */
    double excess = energy * (1 + 1e-12) - threshold, half = width / 2;
    if (fabs(excess) >= half + RESOLUTION_REACH * sigma)
        return excess >= 0;
    return half > 1e-6 * sigma ? (soft_ramp(excess + half, sigma) - soft_ramp(excess - half, sigma)) / width
                               : erfc(-excess / (sigma * M_SQRT2)) / 2;
}

void syrisc_comparators_add(const struct syrisc_comparators *self, double energy, double width, double weight,
                            double *counts)
{
    double above = share_above(energy, width, self->edges[0], self->noise);
    for (size_t bin = 0; bin < self->bins && above > 0; bin++) {
        double beyond = share_above(energy, width, self->edges[bin + 1], self->noise);
        counts[bin] += weight * fmax(above - beyond, 0);
        above = beyond;
    }
}

static const struct syrisc_followed_line *line_of(const struct syrisc_sharing *self, double energy)
{
    for (size_t i = 1; i < self->line_count; i++)
        if (self->lines[i].energy == energy)
            return &self->lines[i];
    return self->lines;
}

/* Multiples of the powers of a root of x^7 = x + 1 fill six dimensions evenly. */
static double evenly(uint64_t turn, int dimension)
{
    static const double steps[] = {0.8986537126286993, 0.8075784952213448, 0.7257334129697598,
                                   0.6521830259439717, 0.5860866975779695, 0.5266889867007359};
    double place = 0.5 + (double)turn * steps[dimension];
    return place - floor(place);
}

/* False where the fluorescence leaves through a face. */
static bool find_flight(const struct syrisc_sharing *self, const struct syrisc_followed_line *line,
                        uint64_t turn, double flight[2])
{
    double thickness = self->sensor->thickness,
           depth = -line->depth * log1p(evenly(turn, 2) * expm1(-thickness / line->depth));
    double path = -line->range * log1p(-evenly(turn, 3)), down = 2 * evenly(turn, 4) - 1,
           angle = 2 * M_PI * evenly(turn, 5);
    double across = fmin(path * sqrt(1 - down * down), FARTHEST * fmin(self->pitch[0], self->pitch[1]));
    flight[0] = across * cos(angle) / self->pitch[0];
    flight[1] = across * sin(angle) / self->pitch[1];
    return fabs(depth + path * down - thickness / 2) < thickness / 2;
}

/* Returns the first of the pixels along one axis that a cloud reaches. */
static long divide_cloud(double sigma, double centre, double shares[MOST_ACROSS], long *count)
{
    long first = (long)floor(centre - CLOUD_REACH * sigma);
    double before = 0;
    *count = (long)floor(centre + CLOUD_REACH * sigma) - first + 1;
    for (long i = 0; i < *count; i++) {
        double sum = i + 1 < *count ? erfc((centre - (double)(first + i + 1)) / (sigma * M_SQRT2)) / 2 : 1;
        shares[i] = sum - before;
        before = sum;
    }
    return first;
}

static void add_cloud(const struct syrisc_sharing *self, const double centre[2], int which,
                      struct syrisc_event *event)
{
    double shares[2][MOST_ACROSS];
    long first[2], count[2];
    for (int axis = 0; axis < 2; axis++)
        first[axis] = divide_cloud(self->sigma[axis], centre[axis], shares[axis], &count[axis]);
    for (long y = 0; y < count[1]; y++)
        for (long x = 0; x < count[0]; x++) {
            if (shares[0][x] * shares[1][y] < LEAST_SHARE)
                continue;
            struct syrisc_touch *touch = event->touched, *end = touch + event->count;
            while (touch < end && (touch->pixel[0] != first[0] + x || touch->pixel[1] != first[1] + y))
                touch++;
            if (touch == end)
                event->touched[event->count++] = (struct syrisc_touch){.pixel = {first[0] + x, first[1] + y}};
            touch->shares[which] = shares[0][x] * shares[1][y];
        }
}

void syrisc_sharing_event(const struct syrisc_sharing *self, double fluorescence, uint64_t *turn,
                          struct syrisc_event *event)
{
    const struct syrisc_followed_line *line = line_of(self, fluorescence);
    double flight[2] = {0, 0};
    for (int tries = 0; line != self->lines && !find_flight(self, line, *turn, flight) && tries < 64; tries++)
        ++*turn;
    event->count = 0;
    for (int axis = 0; axis < 2; axis++) {
        event->place[axis] = evenly(*turn, axis);
        flight[axis] += event->place[axis];
    }
    ++*turn;
    add_cloud(self, event->place, 0, event);
    if (line != self->lines)
        add_cloud(self, flight, 1, event);
    for (size_t i = 0; line == self->lines && i < event->count; i++)
        event->touched[i].shares[1] = event->touched[i].shares[0];
}

/* None and all have classes of their own. */
static size_t class_of(double share, size_t classes)
{
    return share == 0 ? 0 : share > 1 - 1e-9 ? classes + 1 : 1 + (size_t)(share * (double)classes);
}

static bool tabulate(const struct syrisc_sharing *self, struct syrisc_followed_line *line,
                     struct syrisc_error *err)
{
    bool is_single = line == self->lines;
    size_t classes = is_single ? CLOUD_CLASSES : LINE_CLASSES,
           all = (classes + 2) * (is_single ? 1 : classes + 2);
    if (!(line->parts = syrisc_calloc(all, sizeof *line->parts, err)))
        return false;
    uint64_t turn = 0;
    for (int i = 0; i < EVENTS; i++) {
        struct syrisc_event event;
        syrisc_sharing_event(self, line->energy, &turn, &event);
        for (const struct syrisc_touch *touch = event.touched; touch < event.touched + event.count; touch++) {
            const double *shares = touch->shares;
            struct syrisc_footprint_part *part =
                &line->parts[class_of(shares[0], classes) +
                             (is_single ? 0 : (classes + 2) * class_of(shares[1], classes))];
            part->pixels++;
            part->covariance += shares[0] * shares[1];
            for (int k = 0; k < 2; k++) {
                part->means[k] += shares[k];
                part->variances[k] += shares[k] * shares[k];
            }
        }
    }
    for (size_t i = 0; i < all; i++) {
        struct syrisc_footprint_part part = line->parts[i];
        if (part.pixels == 0)
            continue;
        for (int k = 0; k < 2; k++) {
            part.means[k] /= part.pixels;
            part.variances[k] = part.variances[k] / part.pixels - part.means[k] * part.means[k];
        }
        part.covariance = part.covariance / part.pixels - part.means[0] * part.means[1];
        part.pixels /= EVENTS;
        line->parts[line->count++] = part;
    }
    return true;
}

/* Photons of twice a line's energy stand for those that excite it. */
static bool list_lines(struct syrisc_sharing *self, struct syrisc_error *err)
{
    struct syrisc_fluorescence lines[SYRISC_FLUORESCENCE_LINES];
    double lowest, highest, stopping[2];
    syrisc_material_range(self->sensor->material, &lowest, &highest);
    size_t count = syrisc_material_fluorescence(self->sensor->material, highest, lines);
    for (size_t i = 0; i < count && self->line_count <= SYRISC_MOST_FOLLOWED_LINES; i++) {
        for (int k = 0; k < 2; k++)
            if (!syrisc_sensor_stopping(self->sensor, fmin(fmax((k + 1) * lines[i].energy, lowest), highest),
                                        &stopping[k], err))
                return false;
        if (1 / stopping[0] > SHORTEST_RANGE * fmin(self->pitch[0], self->pitch[1]))
            self->lines[self->line_count++] = (struct syrisc_followed_line){
                .energy = lines[i].energy, .range = 1 / stopping[0], .depth = 1 / stopping[1]};
    }
    return true;
}

bool syrisc_sharing_load(struct syrisc_sharing *self, const struct syrisc_sensor *sensor, double cloud,
                         const struct syrisc_detector *detector, struct syrisc_error *err)
{
    double least = fmin(detector->pitch[0], detector->pitch[1]), flight = 0;
    if (cloud > WIDEST_CLOUD * least)
        return syrisc_section_refuse(detector->section, "charge_cloud", err,
                                     "it is %.3g pixels wide, and the limit is %g; check its size and unit",
                                     cloud / least, WIDEST_CLOUD);
    self->sensor = sensor;
    self->line_count = 1;
    for (int axis = 0; axis < 2; axis++) {
        self->pitch[axis] = detector->pitch[axis];
        self->sigma[axis] = cloud / SYRISC_FWHM_PER_SIGMA / self->pitch[axis];
    }
    if (sensor->escape && !list_lines(self, err))
        return syrisc_section_locate(detector->section, "escape", err);
    for (size_t i = 0; i < self->line_count; i++) {
        flight = fmax(flight, fmin(8 * self->lines[i].range, FARTHEST * least));
        if (!tabulate(self, &self->lines[i], err))
            return false;
    }
    for (int axis = 0; axis < 2; axis++)
        self->reach[axis] = (long)ceil(CLOUD_REACH * self->sigma[axis] + flight / self->pitch[axis]);
    return true;
}

void syrisc_sharing_clear(struct syrisc_sharing *self)
{
    for (size_t i = 0; i < self->line_count; i++)
        free(self->lines[i].parts);
}

void syrisc_sharing_count(const struct syrisc_sharing *self, const struct syrisc_deposit *deposit,
                          double *counts)
{
    const struct syrisc_followed_line *line = line_of(self, deposit->fluorescence);
    double own = deposit->energy - deposit->fluorescence, other = deposit->fluorescence;
    for (const struct syrisc_footprint_part *part = line->parts; part < line->parts + line->count; part++) {
        double variance = own * own * part->variances[0] + other * other * part->variances[1] +
                          2 * own * other * part->covariance;
        syrisc_comparators_add(&self->comparators, own * part->means[0] + other * part->means[1],
                               sqrt(12 * fmax(variance, 0) + pow(deposit->width * part->means[0], 2)),
                               deposit->chance * part->pixels, counts);
    }
}
