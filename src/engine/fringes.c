#include "engine/fringes.h"
#include "base/hash.h"
#include "base/memory.h"
#include "compute/kernel.h"
#include "engine/cells.h"
#include "materials/grains.h"
#include "plan/fringes.h"
#include "propagation/envelopes.h"

enum { MOST_LANES = 16 };

/* The twin of `numbers` in the kernel. */
struct fringe_numbers {
    cl_int size[2], first[2], image[2];
    cl_int axis, first_envelope, envelope_count, is_empty, first_plane, channels, has_slopes;
    cl_float weights[2];
};

/* The tables of the tile at hand, as far as there is room to keep them. */
struct syrisc_fringes {
    uint64_t key; /* of the tile, and of where the gratings stand */
    struct syrisc_buffer *first_rows;
    size_t count;
    struct syrisc_buffer *tables[]; /* by energy */
};

static void drop_tables(struct syrisc_fringes *self, size_t first)
{
    for (size_t i = first; i < self->count; i++) {
        syrisc_buffer_release(self->tables[i]);
        self->tables[i] = NULL;
    }
}

void syrisc_fringes_destroy(struct syrisc_fringes *self)
{
    if (!self)
        return;
    drop_tables(self, 0);
    syrisc_buffer_release(self->first_rows);
    free(self);
}

static bool create(struct syrisc_renderer *renderer, struct syrisc_error *err)
{
    const struct syrisc_gratings *gratings = renderer->plan->gratings;
    size_t count = renderer->plan->terms.count;
    struct syrisc_fringes *self = renderer->fringes =
        syrisc_calloc(1, sizeof *self + count * sizeof(struct syrisc_buffer *), err);
    cl_int *rows = self ? syrisc_calloc(gratings->envelope_count + 1, sizeof *rows, err) : NULL;
    if (!rows)
        return false;
    self->count = count;
    for (size_t i = 0; i <= gratings->envelope_count; i++)
        rows[i] = (cl_int)gratings->envelopes[i].first_row;
    self->first_rows =
        syrisc_buffer_upload(renderer->queue, rows, (gratings->envelope_count + 1) * sizeof *rows, err);
    free(rows);
    return self->first_rows;
}

static const struct syrisc_buffer *table_for(struct syrisc_renderer *renderer, size_t energy,
                                             struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_raster *image = &renderer->sums;
    const struct syrisc_pose *poses = renderer->geometry.poses;
    struct syrisc_fringes *self = renderer->fringes;
    uint64_t key = syrisc_hash(1, image->first, sizeof image->first);
    for (size_t i = 0; i < plan->gratings->ruling_count; i++)
        key = syrisc_hash(key, &poses[plan->gratings->rulings[i].body->index], sizeof *poses);
    size_t reals = syrisc_fringe_table_size(plan->gratings, image->size);
    drop_tables(self, key == self->key ? syrisc_table_room(renderer->room) / 2 /
                                             (reals * syrisc_real_size(plan->beamline.precision))
                                       : 0);
    self->key = key;
    struct syrisc_passage light;
    double *table = NULL;
    if (!self->tables[energy] && syrisc_passage_begin(&light, plan, plan->terms.energies[energy], err) &&
        (table = syrisc_calloc(reals, sizeof *table, err))) {
        syrisc_fringe_table_fill(plan, &light, poses, image->first, image->size, table);
        self->tables[energy] =
            syrisc_buffer_upload_reals(renderer->queue, table, reals, plan->beamline.precision, err);
    }
    free(table);
    return self->tables[energy];
}

static bool shear_slab(const struct syrisc_renderer *renderer, size_t slab, size_t term,
                       const struct syrisc_envelope *envelope, struct syrisc_sheared_map *maps,
                       struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_plane *plane = &plan->planes[slab];
    const struct syrisc_layer *layer = &plan->slabs[slab].layer;
    double scale = syrisc_magnification(plan->experiment, plan->slabs[slab].z);
    double energy = plan->terms.energies[term], wavelength = syrisc_wavelength(energy);
    double path = syrisc_path_from(plan, plan->slabs[slab].z), shear[2];
    syrisc_harmonic_shear(plan->gratings, envelope->orders, path, shear);
    for (size_t m = 0; m < plane->material_count; m++) {
        struct syrisc_index index = plane->indices[term * plane->material_count + m];
        const struct syrisc_fine_grains *grains =
            m < layer->material_count ? syrisc_material_grains(layer->materials[m]) : NULL;
        double extinction = 0;
        if (grains && !syrisc_grains_extinction(
                          grains, energy, wavelength * hypot(shear[0], shear[1]) * scale, &extinction, err))
            return false;
        maps[m].gain = (float)(-(syrisc_attenuation(index, energy) + extinction) / 2 * M_LOG2E);
        maps[m].turns = (float)(index.delta / wavelength);
        for (int axis = 0; axis < 2; axis++) {
            double pitch = renderer->piece.lines[axis].pitch;
            maps[m].half[axis] =
                plan->refinement.same_along[axis] ? 0 : (float)(wavelength * shear[axis] / 2 / pitch);
            maps[m].bends[axis] = (float)(-index.delta * path / (4 * pitch * pitch));
        }
    }
    return true;
}

static struct syrisc_buffer *upload_shears(const struct syrisc_renderer *renderer, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    size_t count = 0, envelopes = plan->gratings->envelope_count;
    for (size_t i = 0; i < plan->slab_count; i++)
        count += plan->terms.count * envelopes * plan->planes[i].material_count;
    struct syrisc_sheared_map *table = syrisc_calloc(count + 1, sizeof *table, err), *next = table;
    bool ok = table != NULL;
    for (size_t i = 0; ok && i < plan->terms.count * envelopes; i++)
        for (size_t slab = 0; slab < plan->slab_count; next += plan->planes[slab++].material_count)
            ok = ok && shear_slab(renderer, slab, i / envelopes, &plan->gratings->envelopes[i % envelopes],
                                  next, err);
    struct syrisc_buffer *buffer =
        ok ? syrisc_buffer_upload(renderer->queue, table, (count + 1) * sizeof *table, err) : NULL;
    free(table);
    return buffer;
}

/* Leaves NULL where no envelope has a carrier. */
static bool upload_carriers(const struct syrisc_renderer *renderer, struct syrisc_buffer **buffer,
                            struct syrisc_error *err)
{
    const struct syrisc_piece *piece = &renderer->piece;
    size_t count = renderer->plan->gratings->envelope_count;
    float(*table)[3] = syrisc_calloc(count, sizeof *table, err);
    bool any = false;
    for (size_t i = 0; table && i < count; i++) {
        double carrier[2], turns = 0;
        syrisc_envelope_carrier(renderer->plan, i, carrier);
        for (int axis = 0; axis < 2; axis++) {
            const struct syrisc_line *line = &piece->lines[axis];
            turns += carrier[axis] * (line->origin + (double)piece->first[axis] * line->pitch);
            table[i][1 + axis] = (float)(carrier[axis] * line->pitch);
            any |= carrier[axis] != 0;
        }
        table[i][0] = (float)remainder(turns, 1);
    }
    bool ok = table &&
              (!any || (*buffer = syrisc_buffer_upload(renderer->queue, table, count * sizeof *table, err)));
    free(table);
    return ok;
}

/* The piece's samples, and the cells that they reach with one more to each side. */
struct rasters {
    struct syrisc_raster samples, cells;
};

static bool lay_rasters(const struct syrisc_renderer *renderer, const struct syrisc_pass *pass,
                        struct rasters *self)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_raster *image = &renderer->sums;
    *self = (struct rasters){0};
    for (int axis = 0; axis < 2; axis++) {
        long first = self->samples.first[axis] = renderer->piece.first[axis];
        long count = self->samples.size[axis] = renderer->piece.beamline.axes[axis].keep_count;
        double samples = self->samples.samples[axis] = pass->samples[axis];
        double cells = self->cells.samples[axis] = image->samples[axis];
        double reach = plan->beamline.periodic
                           ? INFINITY
                           : (double)(syrisc_pass_border(plan, pass, axis) - plan->grid.halo[axis] + 1);
        double low = fmax(floor(((double)first / samples - reach) * cells), (double)image->first[axis]);
        double high = fmin(ceil(((double)(first + count) / samples + reach) * cells),
                           (double)(image->first[axis] + image->size[axis]));
        self->samples.phase[axis] = pass->phase[axis];
        self->cells.phase[axis] = image->phase[axis];
        self->cells.first[axis] = (long)low - 1;
        self->cells.size[axis] = (long)(high - low) + 2;
    }
    return self->cells.size[0] > 2 && self->cells.size[1] > 2;
}

static size_t cell_bytes(const struct syrisc_renderer *renderer, const struct rasters *rasters,
                         size_t envelopes)
{
    return (2 * envelopes * (size_t)(rasters->cells.size[0] * rasters->cells.size[1]) + MOST_LANES) *
           syrisc_real_size(renderer->plan->beamline.precision);
}

static bool record(struct syrisc_renderer *renderer, const struct syrisc_envelope_batch *batch,
                   struct rasters *rasters, struct syrisc_error *err)
{
    struct syrisc_resampler resampler = renderer->resampler;
    resampler.planes = 2 * batch->count;
    return (rasters->samples.buffer = syrisc_envelopes_record(renderer->propagator, batch, err)) &&
           syrisc_queue_zero(renderer->queue, rasters->cells.buffer, 0,
                             cell_bytes(renderer, rasters, batch->count), err) &&
           syrisc_resample(&resampler, &rasters->samples, renderer->plan->grid.sensitivities, 1,
                           &rasters->cells, err);
}

/* Without a table of shears the piece is empty, and one envelope serves every harmonic. */
static bool add_energy(struct syrisc_renderer *renderer, const struct syrisc_addition *addition,
                       struct syrisc_envelope_batch batch, struct rasters *rasters, double share,
                       struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_gratings *gratings = plan->gratings;
    const struct syrisc_buffer *table = table_for(renderer, batch.energy, err);
    size_t channels = plan->beamline.channels, all = gratings->envelope_count;
    size_t step = batch.table ? syrisc_envelopes_at_once(syrisc_queue_info(renderer->queue)) : all;
    struct fringe_numbers numbers = {.axis = gratings->axis,
                                     .is_empty = !batch.table,
                                     .first_plane = (cl_int)(plan->terms.bins[batch.energy] * channels),
                                     .channels = (cl_int)channels};
    for (int i = 0; i < 2; i++) {
        numbers.size[i] = (cl_int)rasters->cells.size[i] - 2;
        numbers.first[i] = (cl_int)(rasters->cells.first[i] + 1 - addition->target->first[i]);
        numbers.image[i] = (cl_int)addition->target->size[i];
        numbers.has_slopes |= (gratings->detail[i] > 0) << i;
    }
    for (size_t i = 0; i < channels; i++)
        numbers.weights[i] =
            (cl_float)(addition->factor * share * plan->terms.weights[batch.energy * channels + i]);
    for (; table && batch.first < all; batch.first += step) {
        numbers.first_envelope = (cl_int)batch.first;
        numbers.envelope_count = (cl_int)SYRISC_MIN(step, all - batch.first);
        batch.count = batch.table ? (size_t)numbers.envelope_count : 1;
        batch.refracted = batch.table && batch.first < gratings->strong_count
                              ? SYRISC_MIN(batch.count, gratings->strong_count - batch.first)
                              : 0;
        bool is_recorded = !batch.table && batch.energy && !batch.profiles[0] && !batch.profiles[1];
        if ((!is_recorded && !record(renderer, &batch, rasters, err)) ||
            !syrisc_kernel_launch(
                syrisc_kernel_in_lanes(renderer->queue, "harmonics/fringes.cl", plan->beamline.precision,
                                       "add_fringes", err),
                syrisc_range_in_lanes(renderer->queue, (size_t)numbers.size[0], (size_t)numbers.size[1], 1),
                SYRISC_ARGUMENTS(SYRISC_VALUE(numbers), SYRISC_BUFFER(rasters->cells.buffer),
                                 SYRISC_BUFFER(renderer->fringes->first_rows), SYRISC_BUFFER(table),
                                 SYRISC_BUFFER(addition->target->buffer)),
                err))
            return false;
    }
    return table;
}

static bool add_arrangement(struct syrisc_renderer *renderer, const struct syrisc_addition *addition,
                            const struct syrisc_buffer *shears, const struct syrisc_buffer *carriers,
                            struct rasters *rasters, double share, struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_axis *axes = renderer->piece.beamline.axes;
    bool is_empty = !addition->share && !carriers && !syrisc_entrance_maps(plan) &&
                    syrisc_geometry_is_empty(&renderer->geometry, &renderer->piece);
    struct syrisc_envelope_batch batch = {
        .table = is_empty ? NULL : shears,
        .carriers = carriers,
        .envelope_count = plan->gratings->envelope_count,
        .profiles = {renderer->beam.profiles[0], renderer->beam.profiles[1]}};
    for (struct syrisc_addition later = *addition; batch.energy < plan->terms.count;
         batch.energy++, later.surveys = false) {
        bool is_loaded = is_empty || (batch.energy && !syrisc_beam_is_by_energy(plan));
        for (size_t slab = 0; !is_loaded && slab < plan->slab_count; slab++)
            if (!syrisc_renderer_load(renderer, slab, batch.energy, &later, err))
                return false;
        if (!add_energy(renderer, addition, batch, rasters, share, err) ||
            !syrisc_renderer_advance(renderer, (double)axes[0].extent * (double)axes[1].extent, err))
            return false;
    }
    return !addition->surveys || syrisc_cells_survey(renderer, addition, is_empty, share, err);
}

bool syrisc_fringes_add_piece(struct syrisc_renderer *renderer, const struct syrisc_addition *addition,
                              struct syrisc_error *err)
{
    const struct syrisc_plan *plan = renderer->plan;
    const struct syrisc_axis *axes = renderer->piece.beamline.axes;
    struct rasters rasters;
    if (!lay_rasters(renderer, addition->pass, &rasters))
        return true;
    size_t bytes =
        cell_bytes(renderer, &rasters, syrisc_envelopes_at_once(syrisc_queue_info(renderer->queue)));
    struct syrisc_buffer *shears = NULL, *carriers = NULL;
    bool ok = (renderer->fringes || create(renderer, err)) && (shears = upload_shears(renderer, err)) &&
              upload_carriers(renderer, &carriers, err) &&
              (rasters.cells.buffer = syrisc_buffer_acquire_roughly(renderer->queue, bytes, true, err));
    for (size_t i = 0; ok && i < renderer->instant_count * plan->point_count; i++) {
        const struct syrisc_source_point *point = &plan->points[i % plan->point_count];
        const struct syrisc_instant *instant = &renderer->instants[i / plan->point_count];
        syrisc_geometry_arrange(&renderer->geometry, renderer->task->frame, instant->time, point->position,
                                0);
        ok = syrisc_beam_aim(&renderer->beam, &renderer->piece, addition->pass, instant->time, err) &&
             add_arrangement(renderer, addition, shears, carriers, &rasters, point->weight * instant->weight,
                             err);
    }
    renderer->outcome.samples += (double)axes[0].extent * (double)axes[1].extent;
    syrisc_buffer_release(rasters.cells.buffer);
    syrisc_buffer_release(shears);
    syrisc_buffer_release(carriers);
    return ok;
}
