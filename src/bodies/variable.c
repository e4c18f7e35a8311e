#include "bodies/variable.h"
#include "base/memory.h"

enum { ROWS_AT_ONCE = 16 }; /* as in kernels/bodies/variable.cl */

static size_t bytes_of(const struct syrisc_variable *self)
{
    return self->count * syrisc_real_size(self->precision);
}

static struct syrisc_kernel *kernel_of(const struct syrisc_variable *self, const char *name,
                                       struct syrisc_error *err)
{
    const struct syrisc_program program = {.file = "bodies/variable.cl", .precision = self->precision};
    return syrisc_kernel_get(self->queue, &program, name, err);
}

/* From the gradient's buffer, which is free between calls. */
static bool take_values(struct syrisc_variable *self, double unit, double offset, struct syrisc_error *err)
{
    const size_t *size = self->values.size;
    struct {
        cl_float greatest, step, is_clipped, is_invalid;
    } found = {0};
    struct syrisc_buffer *findings = syrisc_buffer_acquire(self->queue, sizeof found, err);
    bool ok =
        findings && syrisc_queue_zero(self->queue, findings, 0, sizeof found, err) &&
        syrisc_kernel_launch(
            kernel_of(self, "take_values", err),
            (struct syrisc_range){.global = {size[0], syrisc_divide_up(size[1], ROWS_AT_ONCE), size[2]}},
            SYRISC_ARGUMENTS(SYRISC_BUFFER(self->gradient), SYRISC_INT2(size[0], size[1]), SYRISC_COORD(unit),
                             SYRISC_COORD(offset), SYRISC_BUFFER(self->matter), SYRISC_BUFFER(findings)),
            err) &&
        syrisc_queue_read(self->queue, findings, 0, &found, sizeof found, err);
    syrisc_buffer_release(findings);
    self->extremes = (struct syrisc_extremes){found.greatest, found.step, found.is_clipped > 0};
    if (ok && found.is_invalid > 0)
        return syrisc_refuse(err, "the values of %s hold NaN or infinity", self->body->name);
    return ok &&
           (self->values.dimensions > 2 || found.greatest <= SYRISC_MAX_LENGTH ||
            syrisc_refuse(err, "%s would be %g m thick; its values count in units of %s", self->body->name,
                          found.greatest, syrisc_show_length(self->values.unit).text));
}

/* Such bodies meet in runs of samples, whose ends have no gradient. */
static bool check_contacts(const struct syrisc_body *body, struct syrisc_error *err)
{
    const struct syrisc_body *other = body->host && !syrisc_body_is_traced(body->host) ? body->host : NULL;
    for (const struct syrisc_body *guest = body->first_guest; guest; guest = guest->next_guest)
        other = syrisc_body_is_traced(guest) ? other : guest;
    return !other || syrisc_section_refuse(
                         (other == body->host ? body : other)->section, "inside", err,
                         "where %s and %s displace each other, there is no gradient; a variable may lie in "
                         "a solid or a mesh, or hold them",
                         body->name, other->name);
}

bool syrisc_variable_init(struct syrisc_variable *self, struct syrisc_body *body, struct syrisc_queue *queue,
                          enum syrisc_precision precision, struct syrisc_error *err)
{
    *self = (struct syrisc_variable){.body = body, .queue = queue, .precision = precision};
    if (!body->type->variable)
        return syrisc_section_refuse(
            body->section, NULL, err,
            "only a [map] or a [volume] can be a variable; syrisc fit finds the keys of "
            "other bodies");
    if (!body->type->variable->describe(body, &self->values, err) || !check_contacts(body, err))
        return false;
    self->count = self->values.size[0] * self->values.size[1] * self->values.size[2];
    const struct syrisc_device_info *info = syrisc_queue_info(queue);
    if (bytes_of(self) > SYRISC_MIN(info->max_allocation, info->memory / 3))
        return syrisc_section_refuse(
            body->section, "file", err,
            "as a variable it takes %s, and as much for its gradient, which is too much "
            "for %s",
            syrisc_show_bytes((double)bytes_of(self)).text, info->name);
    double *matter = syrisc_calloc(self->count, sizeof *matter, err);
    if (matter)
        body->type->variable->read(body->shape, matter);
    bool ok = matter && (self->matter = syrisc_buffer_acquire(queue, bytes_of(self), err)) &&
              (self->gradient = syrisc_buffer_upload_reals(queue, matter, self->count, precision, err)) &&
              take_values(self, 1, 0, err);
    free(matter);
    return ok;
}

void syrisc_variable_clear(struct syrisc_variable *self)
{
    syrisc_buffer_release(self->matter);
    syrisc_buffer_release(self->gradient);
}

bool syrisc_variable_set(struct syrisc_variable *self, const void *values, struct syrisc_error *err)
{
    return syrisc_queue_write_large(self->queue, self->gradient, values, bytes_of(self), err) &&
           take_values(self, self->values.unit, self->values.offset, err);
}

/* Reads (from + shift) x factor, and with `masks` 0 where the matter was clipped. */
static bool hand_out(struct syrisc_variable *self, const struct syrisc_buffer *from, double shift,
                     double factor, bool masks, void *values, struct syrisc_error *err)
{
    const size_t *size = self->values.size;
    return syrisc_kernel_launch(
               kernel_of(self, "hand_out", err), (struct syrisc_range){.global = {size[0], size[1], size[2]}},
               SYRISC_ARGUMENTS(SYRISC_BUFFER(from), SYRISC_INT2(size[0], size[1]), SYRISC_REAL(shift),
                                SYRISC_REAL(factor), SYRISC_BUFFER(masks ? self->matter : NULL),
                                SYRISC_BUFFER(self->gradient)),
               err) &&
           syrisc_queue_read_large(self->queue, self->gradient, values, bytes_of(self), err);
}

bool syrisc_variable_get(struct syrisc_variable *self, void *values, struct syrisc_error *err)
{
    return hand_out(self, self->matter, -self->values.offset, 1 / self->values.unit, false, values, err);
}

bool syrisc_variable_settle(struct syrisc_variable *self, struct syrisc_error *err)
{
    struct syrisc_body *body = self->body;
    double *matter = syrisc_calloc(self->count, sizeof *matter, err), widest = body->features.widest;
    float *floats = self->precision == SYRISC_SINGLE ? syrisc_calloc(self->count, sizeof *floats, err) : NULL;
    bool ok = matter && (floats || self->precision == SYRISC_DOUBLE) &&
              syrisc_queue_read(self->queue, self->matter, 0, floats ? (void *)floats : matter,
                                bytes_of(self), err);
    for (size_t i = 0; ok && i < self->count; i++)
        matter[i] = fabs(floats ? floats[i] : matter[i]);
    ok = ok && body->type->variable->adopt(body->shape, matter, err);
    free(floats);
    free(matter);
    if (!ok)
        return false;
    free(body->features.items);
    body->features = (struct syrisc_features){0};
    return syrisc_body_find_features(body, widest, err);
}

bool syrisc_variable_begin_gradient(struct syrisc_variable *self, struct syrisc_error *err)
{
    return syrisc_queue_zero(self->queue, self->gradient, 0, bytes_of(self), err);
}

bool syrisc_variable_end_gradient(struct syrisc_variable *self, void *gradient, struct syrisc_error *err)
{
    return hand_out(self, self->gradient, 0, self->values.unit, self->extremes.is_clipped, gradient, err);
}
