#include "products/dose/dosimeter.h"
#include "bodies/type.h"
#include "plan/steps.h"

#include <string.h>

/* Matter is cut into slabs of this optical depth, in which its order hardly counts. In a cone, a slab is also
 * at most this share of the distance from the source deep. */
static const double SLAB_DEPTH = 0.06, SLAB_SHARE = 0.02;
enum { MOST_SLABS = 96 };
/* Rays that end on a slice must not run within it. They rise by at least this slope, and a parallel beam
 * comes from so many times the slice's width away. */
static const double LEAST_RISE = 1e-4, FAR_AWAY = 1e4;
/* Of the mass of a pixel's width of water. */
static const double TRACE = 1e-7 * 1000;

/* How one launch of `absorb` treats its maps. */
struct crossing {
    const struct syrisc_buffer *maps, *table;
    size_t count;
    bool is_flipped, attenuates;
    double weight, growth;
};

static struct syrisc_kernel *kernel_of(const struct syrisc_dosimeter *self, const char *name,
                                       struct syrisc_error *err)
{
    return syrisc_kernel_in_lanes(self->queue, "products/dose.cl", self->precision, name, err);
}

static struct syrisc_range range_of(const struct syrisc_dosimeter *self)
{
    return syrisc_range_in_lanes(self->queue, (size_t)self->rays.count[0], (size_t)self->rays.count[1], 1);
}

#define RAYS(self) SYRISC_INT2((self)->rays.count[0], (self)->rays.count[1]), SYRISC_INT((self)->stride)

struct syrisc_dosimeter *syrisc_dosimeter_create(struct syrisc_queue *queue,
                                                 struct syrisc_projector *projector,
                                                 enum syrisc_precision precision,
                                                 const struct syrisc_experiment *experiment,
                                                 struct syrisc_error *err)
{
    struct syrisc_dosimeter *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_dosimeter){.queue = queue, .projector = projector, .precision = precision};
    const struct syrisc_irradiation *irradiation = &self->irradiation;
    const struct syrisc_beam_table *beam = &irradiation->beam;
    if (syrisc_irradiation_init(&self->irradiation, experiment, err) &&
        (self->poses = syrisc_calloc(2 * experiment->bodies.count, sizeof *self->poses, err)) &&
        (self->layer.bodies = syrisc_calloc(experiment->bodies.count, sizeof *self->layer.bodies, err)) &&
        (self->beam = syrisc_buffer_upload(
             queue, beam->values,
             irradiation->count * (size_t)(beam->size[0] * beam->size[1]) * sizeof(float), err)) &&
        (self->spectrum =
             syrisc_buffer_acquire(queue, 2 * irradiation->count * syrisc_real_size(precision), err)) &&
        syrisc_queue_write_reals(queue, self->spectrum, 0, irradiation->powers, irradiation->count, precision,
                                 err) &&
        syrisc_queue_write_reals(queue, self->spectrum, irradiation->count, irradiation->depths,
                                 irradiation->count, precision, err))
        return self;
    syrisc_dosimeter_destroy(self);
    return NULL;
}

void syrisc_dosimeter_destroy(struct syrisc_dosimeter *self)
{
    if (!self)
        return;
    struct syrisc_buffer *const buffers[] = {self->powers, self->tally, self->spectrum,
                                             self->beam,   self->maps,  self->table};
    for (size_t i = 0; i < SYRISC_COUNT_OF(buffers); i++)
        syrisc_buffer_release(buffers[i]);
    syrisc_irradiation_clear(&self->irradiation);
    free(self->poses);
    free(self->layer.bodies);
    free(self->layer.materials);
    free(self->owners);
    free(self);
}

size_t syrisc_dosimeter_reals(const struct syrisc_irradiation *irradiation)
{
    size_t maps = irradiation->acting.material_count;
    for (size_t i = 0; i < irradiation->acting.body_count; i++)
        if (!syrisc_body_is_sample(irradiation->acting.bodies[i], irradiation->has_stage))
            maps += irradiation->acting.bodies[i]->material_count;
    return irradiation->count + 2 + maps;
}

void syrisc_dosimeter_place(struct syrisc_dosimeter *self, const struct syrisc_frame *frame)
{
    const struct syrisc_experiment *experiment = self->irradiation.experiment;
    const struct syrisc_trajectory *drift = experiment->source.trajectory;
    syrisc_scan_place(&experiment->scan, frame, frame->time, self->poses);
    for (size_t i = 0; i < experiment->bodies.count; i++)
        self->poses[i].position[2] += experiment->bodies.items[i].distance - self->irradiation.plane;
    for (int axis = 0; drift && axis < 2; axis++)
        self->drift[axis] = syrisc_trajectory_at(drift, frame->time).position[axis];
}

struct syrisc_bounds syrisc_dosimeter_bounds(const struct syrisc_dosimeter *self,
                                             const struct syrisc_body *body)
{
    return syrisc_body_seen_bounds(self->irradiation.experiment, body, &self->poses[body->index]);
}

static size_t plane_bytes(const struct syrisc_dosimeter *self)
{
    return (size_t)self->stride * (size_t)self->rays.count[1] * syrisc_real_size(self->precision);
}

bool syrisc_dosimeter_begin(struct syrisc_dosimeter *self, struct syrisc_rays rays, struct syrisc_error *err)
{
    self->rays = rays;
    self->stride = (long)syrisc_round_up((size_t)rays.count[0], syrisc_queue_lanes(self->queue));
    return syrisc_buffer_reserve(self->queue, &self->powers, self->irradiation.count * plane_bytes(self),
                                 err) &&
           syrisc_buffer_reserve(self->queue, &self->tally, 2 * plane_bytes(self), err) &&
           syrisc_queue_zero(self->queue, self->tally, 0, 2 * plane_bytes(self), err);
}

/* `frame` takes the plane of the rays to that of the poses. */
static bool illuminate(struct syrisc_dosimeter *self, const struct syrisc_pose *frame,
                       struct syrisc_error *err)
{
    enum { FIRST = 0, ACROSS = 3, DOWN = 6, CURVATURE = 9, SCALE = 10, OFFSET = 12, NUMBERS = 14 };
    const struct syrisc_irradiation *irradiation = &self->irradiation;
    const struct syrisc_beam_table *beam = &irradiation->beam;
    double lattice[NUMBERS] = {[CURVATURE] = 1 / irradiation->experiment->source.distance};
    syrisc_pose_apply(frame, (double[]){self->rays.origin[0], self->rays.origin[1], 0}, lattice + FIRST);
    lattice[FIRST + 2] += irradiation->plane;
    for (int axis = 0; axis < 3; axis++) {
        lattice[ACROSS + axis] = frame->rotation[axis][0] * self->rays.pitch[0];
        lattice[DOWN + axis] = frame->rotation[axis][1] * self->rays.pitch[1];
    }
    for (int axis = 0; axis < 2; axis++) {
        lattice[SCALE + axis] = (double)beam->size[axis] / (2 * beam->reach[axis]);
        lattice[OFFSET + axis] =
            (double)(beam->size[axis] - 1) / 2 - self->drift[axis] * lattice[SCALE + axis];
    }
    return syrisc_kernel_launch(
        kernel_of(self, "illuminate", err), range_of(self),
        SYRISC_ARGUMENTS(SYRISC_BUFFER(self->powers), RAYS(self), SYRISC_COORDS(self->queue, lattice),
                         SYRISC_BUFFER(self->spectrum), SYRISC_INT(irradiation->count),
                         SYRISC_BUFFER(self->beam), SYRISC_INT2(beam->size[0], beam->size[1])),
        err);
}

static bool absorb(struct syrisc_dosimeter *self, struct crossing crossing, struct syrisc_error *err)
{
    return syrisc_kernel_launch(
        kernel_of(self, "absorb", err), range_of(self),
        SYRISC_ARGUMENTS(SYRISC_BUFFER(self->powers), SYRISC_BUFFER(self->tally), RAYS(self),
                         SYRISC_BUFFER(crossing.maps), SYRISC_INT(crossing.count),
                         SYRISC_INT(crossing.is_flipped), SYRISC_BUFFER(crossing.table),
                         SYRISC_INT(self->irradiation.count), SYRISC_INT(crossing.attenuates),
                         SYRISC_REAL(crossing.weight), SYRISC_REAL(crossing.growth)),
        err);
}

/* Tallies the maps whose owner is `tallied`. An unknown density counts as 1. */
static bool write_table(struct syrisc_dosimeter *self, const struct syrisc_layer *layer,
                        const struct syrisc_body *tallied, struct syrisc_error *err)
{
    const struct syrisc_irradiation *irradiation = &self->irradiation;
    size_t row = 1 + 2 * irradiation->count, count = SYRISC_MAX(layer->material_count, 1) * row;
    double *table = syrisc_calloc(count, sizeof *table, err);
    for (size_t m = 0; table && m < layer->material_count; m++) {
        size_t first = syrisc_irradiation_row(irradiation, layer->materials[m]);
        if (first == SIZE_MAX)
            continue;
        bool counts = (layer->owners ? layer->owners[m] : NULL) == tallied;
        double density = syrisc_material_density(layer->materials[m]);
        table[m * row] = !counts ? 0 : density > 0 ? density : 1;
        for (size_t i = 0; i < irradiation->count; i++) {
            table[m * row + 1 + 2 * i] = irradiation->attenuations[first + i];
            table[m * row + 2 + 2 * i] = counts ? irradiation->absorptions[first + i] : 0;
        }
    }
    bool ok =
        table &&
        syrisc_buffer_reserve(self->queue, &self->table, count * syrisc_real_size(self->precision), err) &&
        syrisc_queue_write_reals(self->queue, self->table, 0, table, count, self->precision, err);
    free(table);
    return ok;
}

static bool add_map(struct syrisc_dosimeter *self, const struct syrisc_material *material,
                    const struct syrisc_body *owner, struct syrisc_error *err)
{
    struct syrisc_layer *layer = &self->layer;
    if (syrisc_material_is_vacuum(material))
        return true;
    if (!syrisc_reserve(&layer->materials, &self->material_capacity, layer->material_count + 1,
                        sizeof *layer->materials, err) ||
        !syrisc_reserve(&self->owners, &self->owner_capacity, layer->material_count + 1, sizeof *self->owners,
                        err))
        return false;
    layer->owners = self->owners;
    layer->materials[layer->material_count] = material;
    self->owners[layer->material_count++] = owner;
    return true;
}

/* Gathers the bodies that the view meets. To tell what is tallied from the rest, one of the two gets maps of
 * its own: the single body, or else all that is not the sample. */
static bool gather(struct syrisc_dosimeter *self, const struct syrisc_view *view,
                   const struct syrisc_pose *poses, const struct syrisc_body *tallied,
                   struct syrisc_error *err)
{
    const struct syrisc_irradiation *irradiation = &self->irradiation;
    const struct syrisc_layer *acting = &irradiation->acting;
    struct syrisc_layer *layer = &self->layer;
    layer->body_count = layer->material_count = 0;
    for (enum syrisc_role role = SYRISC_SHIELD; role <= SYRISC_MATTER; role++) {
        self->shield_count = layer->body_count;
        for (size_t i = 0; i < acting->body_count; i++) {
            const struct syrisc_body *body = acting->bodies[i];
            if (irradiation->roles[body->index] == role && syrisc_view_meets(view, body, &poses[body->index]))
                layer->bodies[layer->body_count++] = body;
        }
    }
    struct syrisc_layer shared = {.bodies = layer->bodies, .body_count = layer->body_count};
    bool ok = syrisc_layer_collect(&shared, err);
    for (size_t m = 0; ok && m < shared.material_count; m++)
        ok = add_map(self, shared.materials[m], NULL, err);
    free(shared.materials);
    for (size_t i = self->shield_count; ok && i < layer->body_count; i++) {
        const struct syrisc_body *body = layer->bodies[i];
        bool is_apart = tallied ? body == tallied : !syrisc_body_is_sample(body, irradiation->has_stage);
        for (size_t m = 0; ok && is_apart && m < body->material_count; m++)
            ok = add_map(self, body->materials[m], body, err);
    }
    size_t reals =
        layer->material_count * (size_t)view->count[0] * (size_t)view->count[1] + SYRISC_SPARE_LANES;
    return ok &&
           syrisc_buffer_reserve(self->queue, &self->maps, reals * syrisc_real_size(self->precision), err) &&
           write_table(self, layer, tallied, err);
}

/* Takes the rays through what the view holds of the shields, or else of the matter. */
static bool pass(struct syrisc_dosimeter *self, const struct syrisc_view *view,
                 const struct syrisc_pose *poses, bool of_shields, struct crossing crossing,
                 struct syrisc_error *err)
{
    struct syrisc_layer layer = self->layer;
    layer.bodies += of_shields ? 0 : self->shield_count;
    layer.body_count = of_shields ? self->shield_count : layer.body_count - self->shield_count;
    bool meets = false;
    for (size_t i = 0; !meets && i < layer.body_count; i++)
        meets = syrisc_view_meets(view, layer.bodies[i], &poses[layer.bodies[i]->index]);
    crossing.maps = self->maps;
    crossing.table = self->table;
    crossing.count = layer.material_count;
    crossing.attenuates = true;
    return !meets || !layer.material_count ||
           (syrisc_projector_project(self->projector, &layer, poses, view, self->maps, err) &&
            absorb(self, crossing, err));
}

static struct syrisc_view whole_view(const struct syrisc_dosimeter *self)
{
    const struct syrisc_rays *rays = &self->rays;
    double to_source = self->irradiation.experiment->source.distance + self->irradiation.plane;
    return (struct syrisc_view){.count = {rays->count[0], rays->count[1]},
                                .origin = {rays->origin[0], rays->origin[1]},
                                .pitch = {rays->pitch[0], rays->pitch[1]},
                                .diverges = isfinite(to_source),
                                .source = {0, 0, -to_source},
                                .near = -INFINITY,
                                .far = INFINITY};
}

static bool light(struct syrisc_dosimeter *self, const struct syrisc_body *tallied, struct syrisc_error *err)
{
    const struct syrisc_view view = whole_view(self);
    const struct syrisc_pose upright = syrisc_pose_identity();
    return gather(self, &view, self->poses, tallied, err) && illuminate(self, &upright, err) &&
           pass(self, &view, self->poses, true, (struct crossing){0}, err);
}

bool syrisc_dosimeter_light(struct syrisc_dosimeter *self, struct syrisc_error *err)
{
    return light(self, NULL, err);
}

bool syrisc_dosimeter_transmit(struct syrisc_dosimeter *self, struct syrisc_error *err)
{
    const struct syrisc_view view = whole_view(self);
    return light(self, NULL, err) && pass(self, &view, self->poses, false, (struct crossing){0}, err);
}

/* A single material absorbs the same, however it is cut. */
static long count_slabs(const struct syrisc_dosimeter *self, const struct syrisc_body *tallied, double near,
                        double far)
{
    const struct syrisc_irradiation *irradiation = &self->irradiation;
    const struct syrisc_material *first = NULL;
    size_t met = 0;
    bool is_mixed = false;
    double depth = 0;
    for (size_t i = self->shield_count; i < self->layer.body_count; i++) {
        const struct syrisc_body *body = self->layer.bodies[i];
        struct syrisc_bounds bounds = syrisc_dosimeter_bounds(self, body);
        double length = fmin(bounds.high[2], far) - fmax(bounds.low[2], near);
        for (size_t m = 0; length > 0 && m < body->material_count; m++) {
            if (syrisc_material_is_vacuum(body->materials[m]))
                continue;
            first = met++ ? first : body->materials[m];
            is_mixed |= body->materials[m] != first ||
                        (tallied ? body != tallied : !syrisc_body_is_sample(body, irradiation->has_stage));
            depth = fmax(depth, length * syrisc_irradiation_mean(
                                             irradiation,
                                             irradiation->attenuations +
                                                 syrisc_irradiation_row(irradiation, body->materials[m])));
        }
    }
    double to_source = irradiation->experiment->source.distance + irradiation->plane + near;
    double slabs = fmax(is_mixed ? depth / SLAB_DEPTH : 1, (far - near) / (SLAB_SHARE * to_source));
    return (long)fmin(fmax(ceil(slabs), 1), MOST_SLABS);
}

bool syrisc_dosimeter_cross(struct syrisc_dosimeter *self, const struct syrisc_body *body,
                            struct syrisc_error *err)
{
    struct syrisc_view view = whole_view(self);
    if (!light(self, body, err))
        return false;
    double near = INFINITY, far = -INFINITY, to_source = -view.source[2];
    for (size_t i = self->shield_count; i < self->layer.body_count; i++) {
        const struct syrisc_body *other = self->layer.bodies[i];
        if (body ? other != body : !syrisc_body_is_sample(other, self->irradiation.has_stage))
            continue;
        struct syrisc_bounds bounds = syrisc_dosimeter_bounds(self, other);
        near = fmin(near, fmax(bounds.low[2], -0.99 * to_source));
        far = fmax(far, bounds.high[2]);
    }
    if (!(near < far))
        return pass(self, &view, self->poses, false, (struct crossing){0}, err);
    long slabs = count_slabs(self, body, near, far);
    double step = (far - near) / (double)slabs;
    bool ok = true;
    for (long i = -1; ok && i <= slabs; i++) {
        view.near = i < 0 ? -INFINITY : near + (double)i * step;
        view.far = i == slabs ? INFINITY : near + (double)(i + 1) * step;
        double middle = fmin(fmax(near + ((double)i + 0.5) * step, near), far);
        ok = pass(self, &view, self->poses, false,
                  (struct crossing){.weight = 1, .growth = pow(1 + middle / to_source, 2)}, err);
    }
    return ok;
}

/* The view's plane is the slice, so each ray's part up to that plane is the path of its voxel's light. Its z
 * must grow away from the source, for which the slice may have to be turned over. */
bool syrisc_dosimeter_reach(struct syrisc_dosimeter *self, const struct syrisc_pose *slice,
                            struct syrisc_error *err)
{
    const struct syrisc_bodies *bodies = &self->irradiation.experiment->bodies;
    const struct syrisc_rays *rays = &self->rays;
    struct syrisc_view view = whole_view(self);
    double width = hypot(fabs(rays->origin[0]) + (double)rays->count[0] * rays->pitch[0],
                         fabs(rays->origin[1]) + (double)rays->count[1] * rays->pitch[1]);
    double distance = view.diverges ? -view.source[2] : fmin(FAR_AWAY * width, SYRISC_MAX_LENGTH / 2);
    const double source[3] = {view.diverges ? 0 : slice->position[0], view.diverges ? 0 : slice->position[1],
                              -distance};
    struct syrisc_pose into = syrisc_pose_invert(slice), *poses = self->poses + bodies->count;
    syrisc_pose_apply(&into, source, view.source);
    bool is_flipped = view.source[2] > 0;
    if (is_flipped) {
        const struct syrisc_pose over = syrisc_pose_make((double[]){0, 0, 0}, (double[]){M_PI, 0, 0});
        into = syrisc_pose_compose(&over, &into);
        syrisc_pose_apply(&into, source, view.source);
        view.origin[1] = -(rays->origin[1] + (double)(rays->count[1] - 1) * rays->pitch[1]);
    }
    view.diverges = true;
    view.source[2] = fmin(view.source[2], -LEAST_RISE * distance);
    for (size_t i = 0; i < bodies->count; i++)
        poses[i] = syrisc_pose_compose(&into, &self->poses[i]);
    const struct crossing crossing = {.is_flipped = is_flipped};
    if (!gather(self, &view, poses, NULL, err) || !illuminate(self, slice, err) ||
        !pass(self, &view, poses, true, crossing, err))
        return false;
    view.far = 0;
    return pass(self, &view, poses, false, crossing, err);
}

bool syrisc_dosimeter_expose(struct syrisc_dosimeter *self, const struct syrisc_layer *layer,
                             const struct syrisc_buffer *maps, double frames, double share,
                             struct syrisc_error *err)
{
    return write_table(self, layer, NULL, err) &&
           absorb(
               self,
               (struct crossing){maps, self->table, layer->material_count, .weight = frames, .growth = share},
               err);
}

bool syrisc_dosimeter_divide(struct syrisc_dosimeter *self, double seconds, struct syrisc_buffer *pixels,
                             struct syrisc_error *err)
{
    return syrisc_kernel_launch(kernel_of(self, "divide", err), range_of(self),
                                SYRISC_ARGUMENTS(SYRISC_BUFFER(pixels), SYRISC_BUFFER(self->tally),
                                                 RAYS(self), SYRISC_REAL(TRACE * self->rays.pitch[0]),
                                                 SYRISC_REAL(seconds)),
                                err);
}
