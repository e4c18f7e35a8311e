#include "detectors/clusters.h"

#include "base/hash.h"
#include "base/memory.h"

#include <string.h>

/* So many photons are followed. Clusters of three or more that are rarer, or come after the most common ones,
 * are drawn as their pairs. Pairs that correlate less are left out. */
enum { EVENTS = 1 << 16, LEAST_EVENTS = 12, MOST_LARGE = SYRISC_MOST_CLUSTERS / 2 };
static const double LEAST_CORRELATION = 2e-4;

struct candidate {
    struct syrisc_cluster cluster;
    double events, rank;
};

struct tally {
    const struct syrisc_sharing *sharing;
    const long *samples;
    struct syrisc_clusters *result;
    long span[2];
    size_t bins;
    double counts[SYRISC_MOST_SHARING_BINS];
    double *pairs; /* [y][x][bin][other's bin], with the other at x, y from -span on */
    struct candidate *candidates;
    size_t count, capacity;
    uint64_t turn, random;
};

static size_t aperture_pitch(const struct syrisc_sharing *sharing, const long samples[2])
{
    return syrisc_round_up(2 * syrisc_aperture_reach(sharing, samples, 0) + 1, 4);
}

size_t syrisc_aperture_size(const struct syrisc_sharing *sharing, const long samples[2])
{
    return aperture_pitch(sharing, samples) * (2 * syrisc_aperture_reach(sharing, samples, 1) + 1);
}

/* The intensity at a place follows from the parabola that has the means of three cells. The pixel is the same
 * in a mirror, so `corner` picks one of four places. */
static void add_to_aperture(struct tally *self, const double place[2], int corner, const double *chances)
{
    long first[2];
    double weights[2][3];
    for (int axis = 0; axis < 2; axis++) {
        double reach = (double)self->sharing->reach[axis],
               within =
                   fmin(fmax(corner >> axis & 1 ? 1 - place[axis] : place[axis], -reach), reach + 1 - 1e-9);
        double cell = floor(within * (double)self->samples[axis]),
               u = within * (double)self->samples[axis] - cell - 0.5;
        first[axis] = (long)cell - 1 + syrisc_aperture_reach(self->sharing, self->samples, axis);
        weights[axis][0] = (u * u - u) / 2 - 1.0 / 24;
        weights[axis][1] = 13.0 / 12 - u * u;
        weights[axis][2] = (u * u + u) / 2 - 1.0 / 24;
    }
    size_t pitch = aperture_pitch(self->sharing, self->samples),
           size = syrisc_aperture_size(self->sharing, self->samples);
    for (size_t bin = 0; bin < self->bins; bin++)
        for (long i = 0; i < 9 && chances[bin] > 0; i++)
            self->result->apertures[bin * size + (first[1] + i / 3) * pitch + first[0] + i % 3] +=
                chances[bin] * weights[0][i % 3] * weights[1][i / 3];
}

/* NULL where the two lie too far apart. */
static double *pair_of(const struct tally *self, const struct syrisc_member *a, const struct syrisc_member *b,
                       int corner)
{
    long x = (b->pixel[0] - a->pixel[0]) * (corner & 1 ? -1L : 1),
         y = (b->pixel[1] - a->pixel[1]) * (corner & 2 ? -1L : 1);
    if (labs(x) > self->span[0] || labs(y) > self->span[1])
        return NULL;
    size_t place = (y + self->span[1]) * (2 * self->span[0] + 1) + x + self->span[0];
    return &self->pairs[(place * self->bins + a->bin) * self->bins + b->bin];
}

/* Adds to each pair of the members, shared among its first `corners` mirror images. False where one is left
 * out. */
static bool add_pairs(struct tally *self, const struct syrisc_member *members, size_t count, double events,
                      int corners)
{
    bool is_whole = true;
    for (size_t i = 0; i < count * count; i++)
        for (int corner = 0; corner < corners && i / count != i % count; corner++) {
            double *pair = pair_of(self, &members[i / count], &members[i % count], corner);
            if (pair)
                *pair += events / corners;
            else
                is_whole = false;
        }
    return is_whole;
}

static int compare_members(const void *first, const void *second)
{
    const struct syrisc_member *a = first, *b = second;
    return a->pixel[1] != b->pixel[1] ? a->pixel[1] - b->pixel[1] : a->pixel[0] - b->pixel[0];
}

static struct syrisc_cluster *add_candidate(struct tally *self, double events, double rank,
                                            struct syrisc_error *err)
{
    if (!syrisc_reserve(&self->candidates, &self->capacity, self->count + 1, sizeof *self->candidates, err))
        return NULL;
    self->candidates[self->count] = (struct candidate){.events = events, .rank = rank};
    return &self->candidates[self->count++].cluster;
}

static bool follow(struct tally *self, const struct syrisc_deposit *deposit, struct syrisc_error *err)
{
    struct syrisc_event event;
    struct syrisc_member members[SYRISC_MOST_TOUCHED];
    size_t count = 0;
    syrisc_sharing_event(self->sharing, deposit->fluorescence, &self->turn, &event);
    double own = deposit->energy - deposit->fluorescence +
                 deposit->width * (syrisc_random_uniform(&self->random) - 0.5);
    for (const struct syrisc_touch *touch = event.touched; touch < event.touched + event.count; touch++) {
        double chances[SYRISC_MOST_SHARING_BINS] = {0}, any = 0, left = syrisc_random_uniform(&self->random);
        syrisc_comparators_add(&self->sharing->comparators,
                               own * touch->shares[0] + deposit->fluorescence * touch->shares[1], 0, 1,
                               chances);
        for (size_t bin = 0; bin < self->bins; bin++) {
            if (left >= any && left < any + chances[bin])
                members[count++] = (struct syrisc_member){
                    {(int32_t)touch->pixel[0], (int32_t)touch->pixel[1]}, (int32_t)bin, 0};
            any += chances[bin];
            self->counts[bin] += chances[bin];
        }
        for (int corner = 0; corner < 4 && any > 0; corner++)
            add_to_aperture(self,
                            (double[]){event.place[0] - (double)touch->pixel[0],
                                       event.place[1] - (double)touch->pixel[1]},
                            corner, chances);
    }
    if (!add_pairs(self, members, count, 1, 4) || count < 3 || count > SYRISC_MOST_MEMBERS)
        return true;
    struct syrisc_cluster *cluster = add_candidate(self, 1, 1, err);
    qsort(members, count, sizeof *members, compare_members);
    for (size_t i = 0; cluster && i < count; i++)
        cluster->members[cluster->count++] = (struct syrisc_member){
            {members[i].pixel[0] - members->pixel[0], members[i].pixel[1] - members->pixel[1]},
            members[i].bin,
            0};
    return cluster;
}

/* Each deposit of each energy gets its share of the events. The first round only adds up the chances. */
static bool follow_all(struct tally *self, const struct syrisc_quanta *quanta, struct syrisc_error *err)
{
    double total = 0, sum = 0;
    long events = 0;
    for (size_t i = 0; i < 2 * quanta->count; i++) {
        size_t band = i % quanta->count;
        struct syrisc_deposits deposits;
        if (!syrisc_sensor_deposits(self->sharing->sensor, quanta->energies[band], 1, &deposits, err))
            return false;
        for (const struct syrisc_deposit *one = deposits.items; one < deposits.items + deposits.count;
             one++) {
            bool can_count = one->energy + one->width / 2 + 5 * self->sharing->comparators.noise >=
                             self->sharing->comparators.edges[0] * (1 - 1e-9);
            *(i < quanta->count ? &total : &sum) += can_count * syrisc_quanta_at(quanta, band) * one->chance;
            for (; ((double)events + 0.5) * total < sum * EVENTS; events++)
                if (!follow(self, one, err))
                    return false;
        }
    }
    return true;
}

static int compare_clusters(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct syrisc_cluster));
}

static int compare_ranks(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return a->rank != b->rank ? (a->rank < b->rank) - (a->rank > b->rank) : compare_clusters(a, b);
}

/* Takes the best candidates, and their pairs out of those that are still to be drawn. */
static void take(struct tally *self, double least_rank, size_t most)
{
    if (self->count)
        qsort(self->candidates, self->count, sizeof *self->candidates, compare_ranks);
    for (size_t i = 0;
         i < self->count && self->candidates[i].rank >= least_rank && self->result->count < most; i++) {
        struct syrisc_cluster *cluster = &self->result->items[self->result->count++];
        *cluster = self->candidates[i].cluster;
        add_pairs(self, cluster->members, cluster->count, -self->candidates[i].events, 1);
        for (int k = 0; k < cluster->count; k++)
            cluster->members[k].share =
                (float)(self->candidates[i].events / self->counts[cluster->members[k].bin]);
    }
    self->count = 0;
}

static void take_large(struct tally *self)
{
    size_t distinct = 0;
    if (self->count)
        qsort(self->candidates, self->count, sizeof *self->candidates, compare_clusters);
    for (size_t i = 0; i < self->count; i++)
        if (distinct && !compare_clusters(&self->candidates[distinct - 1], &self->candidates[i]))
            self->candidates[distinct - 1].rank = ++self->candidates[distinct - 1].events;
        else
            self->candidates[distinct++] = self->candidates[i];
    self->count = distinct;
    take(self, LEAST_EVENTS, MOST_LARGE);
}

static bool take_pairs(struct tally *self, struct syrisc_error *err)
{
    long width = 2 * self->span[0] + 1, places = width * (2 * self->span[1] + 1), bins = (long)self->bins;
    for (long i = (places / 2 + 1) * bins * bins; i < places * bins * bins; i++) {
        long place = i / (bins * bins), a = i / bins % bins, b = i % bins;
        if (!(self->pairs[i] > 0))
            continue;
        struct syrisc_cluster *cluster = add_candidate(
            self, self->pairs[i], self->pairs[i] / sqrt(self->counts[a] * self->counts[b]), err);
        if (!cluster)
            return false;
        *cluster = (struct syrisc_cluster){
            2,
            {{.bin = (int32_t)a},
             {{(int32_t)(place % width - self->span[0]), (int32_t)(place / width - self->span[1])},
              (int32_t)b,
              0}}};
    }
    take(self, LEAST_CORRELATION, SYRISC_MOST_CLUSTERS);
    return true;
}

/* Pairs that stand for a larger cluster take more counts than it does, and no bin may give more than it has.
 */
static void keep_within_counts(struct syrisc_clusters *self)
{
    double taken[SYRISC_MOST_SHARING_BINS] = {0};
    for (struct syrisc_cluster *cluster = self->items; cluster < self->items + self->count; cluster++)
        for (int k = 0; k < cluster->count; k++)
            taken[cluster->members[k].bin] += cluster->members[k].share;
    for (struct syrisc_cluster *cluster = self->items; cluster < self->items + self->count; cluster++) {
        double most = 1;
        for (int k = 0; k < cluster->count; k++)
            most = fmax(most, taken[cluster->members[k].bin]);
        for (int k = 0; k < cluster->count; k++)
            cluster->members[k].share /= (float)most;
    }
}

/* A bin that the flat leaves all but empty gets the plain pixel. */
static void normalise_apertures(struct tally *self)
{
    size_t size = syrisc_aperture_size(self->sharing, self->samples),
           pitch = aperture_pitch(self->sharing, self->samples);
    long cells = self->samples[0] * self->samples[1];
    for (size_t bin = 0; bin < self->bins; bin++) {
        double *weights = self->result->apertures + bin * size;
        bool is_known = self->counts[bin] > 0.01;
        for (size_t i = 0; i < size; i++)
            weights[i] = is_known ? weights[i] / (4 * self->counts[bin]) : 0;
        weights += syrisc_aperture_reach(self->sharing, self->samples, 1) * pitch +
                   syrisc_aperture_reach(self->sharing, self->samples, 0);
        for (long i = 0; !is_known && i < cells; i++)
            weights[i / self->samples[0] * pitch + i % self->samples[0]] = 1 / (double)cells;
    }
}

struct syrisc_clusters *syrisc_clusters_create(const struct syrisc_sharing *sharing,
                                               const struct syrisc_quanta *quanta, const long samples[2],
                                               struct syrisc_error *err)
{
    struct tally self = {.sharing = sharing,
                         .samples = samples,
                         .span = {syrisc_cluster_span(sharing, 0), syrisc_cluster_span(sharing, 1)},
                         .bins = sharing->comparators.bins};
    size_t weights = self.bins * syrisc_aperture_size(sharing, samples),
           places = (2 * self.span[0] + 1) * (2 * self.span[1] + 1);
    bool ok = (self.result = syrisc_calloc(1, sizeof *self.result + weights * sizeof(double), err)) &&
              (self.pairs = syrisc_calloc(places * self.bins * self.bins, sizeof(double), err)) &&
              follow_all(&self, quanta, err);
    if (ok) {
        take_large(&self);
        ok = take_pairs(&self, err);
        keep_within_counts(self.result);
        normalise_apertures(&self);
    }
    free(self.pairs);
    free(self.candidates);
    if (ok)
        return self.result;
    free(self.result);
    return NULL;
}
