/* The device memory that a plan takes. */
#include "plan/budget.h"

/* Maps stay on the device up to this size; beyond it, planes are projected again for each batch. */
static const size_t MOST_KEPT_MAPS = (size_t)1 << 30;
enum { BATCH_FOR_PROJECTING = 16, SMALL_TABLES = 1 << 16 };

static size_t map_samples(const struct syrisc_plan *self)
{
    return (size_t)self->beamline.axes[0].extent * (size_t)self->beamline.axes[1].extent;
}

/* Whether sums may need a factor that the propagator's weights do not hold: see engine/beam.h. */
static bool may_be_weighed(const struct syrisc_plan *self)
{
    const struct syrisc_experiment *experiment = self->experiment;
    return syrisc_plan_map_count(self) || isfinite(experiment->source.distance) ||
           experiment->scan.exposure > 0;
}

struct syrisc_tile_sizes syrisc_plan_sizes(const struct syrisc_plan *self)
{
    const struct syrisc_beamline *beamline = &self->beamline;
    size_t real = syrisc_real_size(beamline->precision), materials = 1;
    size_t kept = (size_t)beamline->axes[0].keep_count * (size_t)beamline->axes[1].keep_count * real;
    for (size_t i = 0; i < self->plane_count; i++)
        materials = SYRISC_MAX(materials, self->planes[i].layer.material_count);
    return (struct syrisc_tile_sizes){
        .maps = materials * map_samples(self) * real,
        .sums = self->quantity == SYRISC_INTENSITY ? self->layers * beamline->channels * kept : 0,
        .pixels = self->layers * (size_t)self->finish.tile[0] * (size_t)self->finish.tile[1] *
                  syrisc_sample_size(self->sample),
        .scratch = self->quantity == SYRISC_INTENSITY && may_be_weighed(self) ? beamline->channels * kept : 0,
        .field = beamline->wants_field ? 2 * kept : 0,
    };
}

bool syrisc_plan_can_keep_maps(const struct syrisc_plan *self, size_t memory)
{
    size_t maps = 0;
    for (size_t i = 0; i < self->plane_count; i++)
        maps += self->planes[i].layer.material_count * map_samples(self) *
                syrisc_real_size(self->beamline.precision);
    return self->plane_count == 1 ||
           (self->terms.count > 1 && maps <= SYRISC_MIN(memory / 4, MOST_KEPT_MAPS));
}

struct syrisc_demand syrisc_plan_demand(const struct syrisc_plan *self, const struct syrisc_device_info *info)
{
    struct syrisc_demand demand = {.best_batch = 1};
    if (self->propagator)
        demand = self->propagator->demand(&self->beamline, info);
    struct syrisc_tile_sizes sizes = syrisc_plan_sizes(self);
    size_t real = syrisc_real_size(self->beamline.precision);
    demand.fixed +=
        sizes.maps + sizes.sums + sizes.pixels + sizes.scratch + 3 * self->terms.count * real + SMALL_TABLES;
    demand.per_energy += sizes.field;
    const size_t buffers[] = {sizes.maps, sizes.sums, sizes.pixels, sizes.field};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        demand.largest = SYRISC_MAX(demand.largest, buffers[i]);

    if (self->quantity == SYRISC_INTENSITY)
        demand.fixed += syrisc_readout_memory(&self->finish);
    for (int axis = 0; axis < 2; axis++)
        if (self->beamline.has_profile[axis])
            demand.fixed += self->terms.count * (size_t)self->beamline.axes[axis].keep_count * real;
    for (size_t i = 0; i < syrisc_plan_map_count(self); i++)
        demand.fixed +=
            self->experiment->source.maps[i].width * self->experiment->source.maps[i].height * sizeof(float);
    for (size_t i = 0; i < self->contents.body_count; i++) {
        struct syrisc_footprint footprint =
            syrisc_body_footprint(self->contents.bodies[i], map_samples(self));
        demand.fixed += footprint.total;
        demand.largest = SYRISC_MAX(demand.largest, footprint.largest);
    }
    return demand;
}

size_t syrisc_resource_memory(const struct syrisc_resource *device, bool single_queue)
{
    /* The pool may hand out a buffer an eighth larger than was asked for. */
    return device->info.memory / 9 * 8 / (single_queue ? 1 : device->queues);
}

struct syrisc_allotment syrisc_plan_allot(const struct syrisc_plan *self,
                                          const struct syrisc_resource *device)
{
    struct syrisc_demand demand = syrisc_plan_demand(self, &device->info);
    size_t memory = syrisc_resource_memory(device, self->single_queue);
    size_t batch =
        self->beamline.keeps_maps ? demand.best_batch : SYRISC_MAX(demand.best_batch, BATCH_FOR_PROJECTING);
    if (demand.per_energy) {
        size_t room = memory > demand.fixed ? memory - demand.fixed : 0;
        batch = SYRISC_MIN(batch, SYRISC_MIN(room, device->info.max_allocation) / demand.per_energy);
    }
    if (syrisc_plan_map_count(self) > 1)
        batch = 1;
    batch = SYRISC_MAX(SYRISC_MIN(batch, self->terms.count), 1);
    /* Equal batches, so that the last is not a sliver. */
    if (batch < self->terms.count)
        batch = syrisc_divide_up(self->terms.count, syrisc_divide_up(self->terms.count, batch));
    return (struct syrisc_allotment){batch, demand.fixed + batch * demand.per_energy};
}
