/* The fused propagator's way back: the same passes in reverse order, with their two factors exchanged. */
#include "base/memory.h"
#include "propagation/fused/family.h"

size_t syrisc_fused_returning_fields(const struct syrisc_fused_family *family,
                                     const struct syrisc_beamline *beamline)
{
    /* Behind a single plane, nothing needs the wave once it has been reflected. */
    return (beamline->plane_count > 1) + !family->works_in_place;
}

/* A pass that reads and writes all samples. */
static struct syrisc_fused_pass whole_pass(const struct syrisc_fused *self, size_t number,
                                           struct syrisc_batch batch)
{
    struct syrisc_fused_pass pass = syrisc_fused_pass_of(self, number, batch);
    pass.numbers.is_first = pass.numbers.keep_first = pass.numbers.first_line = 0;
    pass.numbers.keep_count = pass.numbers.extent;
    pass.numbers.line_count = (cl_int)self->beamline->axes[!pass.numbers.along_y].extent;
    return pass;
}

static struct syrisc_fused_numbers last_numbers(const struct syrisc_fused *self)
{
    return syrisc_fused_pass_of(self, self->beamline->plane_count, (struct syrisc_batch){0, 1}).numbers;
}

static size_t field_bytes(const struct syrisc_fused *self, size_t energies)
{
    return energies * (size_t)last_numbers(self).field_size * sizeof(cl_float2);
}

bool syrisc_fused_prepare_reversal(struct syrisc_fused *self, size_t batch, struct syrisc_error *err)
{
    size_t held = self->beamline->held_waves,
           count = held + syrisc_fused_returning_fields(self->family, self->beamline);
    if (!(self->held = syrisc_calloc(held, sizeof *self->held, err)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!(*(i < held ? &self->held[i] : &self->returning[i - held]) =
                  syrisc_buffer_acquire(self->queue, field_bytes(self, batch), err)))
            return false;
    self->image_weights =
        syrisc_buffer_acquire(self->queue, (size_t)last_numbers(self).map_size * sizeof(cl_float), err);
    return self->image_weights != NULL;
}

/* Where the wave lies on its way back to a plane. */
static const struct syrisc_buffer *returning_to(const struct syrisc_fused *self, size_t plane)
{
    size_t count = syrisc_fused_returning_fields(self->family, self->beamline);
    return count ? self->returning[plane % count] : self->fields[0];
}

static bool weigh(void *object, const struct syrisc_recording *recording, struct syrisc_error *err)
{
    struct syrisc_fused *self = object;
    const struct syrisc_axis *axes = self->beamline->axes;
    const struct syrisc_fused_numbers numbers = last_numbers(self);
    const size_t size[2] = {(size_t)numbers.length, (size_t)(numbers.map_size / numbers.length)};
    if (!recording->offset && axes[0].keep_count == axes[0].extent && axes[1].keep_count == axes[1].extent)
        return self->family->pack(self, recording->target, 1, 0, self->image_weights, size, err);
    const struct syrisc_range range = {.global = {(size_t)axes[0].extent, (size_t)axes[1].extent}};
    struct syrisc_buffer *spread =
        syrisc_buffer_acquire(self->queue, range.global[0] * range.global[1] * sizeof(cl_float), err);
    bool ok = spread &&
              syrisc_kernel_launch(
                  syrisc_kernel_get(self->queue, &(struct syrisc_program){.file = "fused/surround.cl"},
                                    "surround", err),
                  range,
                  SYRISC_ARGUMENTS(SYRISC_BUFFER(recording->target), SYRISC_LONG(recording->offset),
                                   SYRISC_INT2(axes[0].keep_first, axes[1].keep_first),
                                   SYRISC_INT2(axes[0].keep_count, axes[1].keep_count), SYRISC_BUFFER(spread),
                                   SYRISC_INT2(axes[0].extent, axes[1].extent)),
                  err) &&
              self->family->pack(self, spread, 1, 0, self->image_weights, size, err);
    syrisc_buffer_release(spread);
    return ok;
}

static bool hold(void *object, size_t plane, struct syrisc_batch batch, size_t slot, struct syrisc_error *err)
{
    struct syrisc_fused *self = object;
    return syrisc_queue_copy(self->queue, syrisc_fused_pass_of(self, plane, batch).field, 0, self->held[slot],
                             0, field_bytes(self, batch.count), err);
}

static bool reflect(void *object, struct syrisc_batch batch, const struct syrisc_recording *recording,
                    struct syrisc_error *err)
{
    struct syrisc_fused *self = object;
    size_t planes = self->beamline->plane_count;
    struct syrisc_fused_pass pass = syrisc_fused_pass_of(self, planes, batch);
    pass.role = SYRISC_FUSED_REFLECT;
    pass.next_field = returning_to(self, planes - 1);
    pass.maps = self->image_weights;
    pass.recording = recording;
    pass.numbers.weight = (cl_float)recording->share;
    return self->family->run(self, pass, err);
}

static struct syrisc_fused_pass pass_back(const struct syrisc_fused *self, size_t plane,
                                          struct syrisc_batch batch)
{
    struct syrisc_fused_pass pass = whole_pass(self, plane, batch);
    const struct syrisc_buffer *arrival = pass.arrival;
    pass.arrival = pass.departure;
    pass.departure = arrival;
    pass.field = returning_to(self, plane);
    return pass;
}

static bool gather(void *object, size_t plane, struct syrisc_batch batch, size_t slot, size_t material,
                   struct syrisc_buffer *slopes, struct syrisc_error *err)
{
    struct syrisc_fused *self = object;
    const struct syrisc_axis *axes = self->beamline->axes;
    struct syrisc_fused_pass pass = pass_back(self, plane, batch);
    pass.role = SYRISC_FUSED_GATHER;
    pass.next_field = plane ? self->held[slot] : NULL;
    pass.material = material;
    const struct syrisc_recording recording = {
        .target = slopes, .offset = material * (size_t)axes[0].extent * (size_t)axes[1].extent};
    pass.recording = &recording;
    return self->family->run(self, pass, err);
}

static bool cross_back(void *object, size_t plane, struct syrisc_batch batch, struct syrisc_error *err)
{
    struct syrisc_fused *self = object;
    struct syrisc_fused_pass pass = pass_back(self, plane, batch);
    pass.next_field = returning_to(self, plane - 1);
    return self->family->run(self, pass, err);
}

const struct syrisc_reversal syrisc_fused_reversal = {weigh, hold, reflect, gather, cross_back};
