/* Adds each body to its material's map, and then takes from each host what its guests displace. */
#include "base/memory.h"
#include "bodies/type.h"

#include <string.h>

#define TEXT_OF(number) #number
#define DEFINE(name, number) "-D" name "=" TEXT_OF(number)

enum { PLACED_NUMBERS = SYRISC_POSE_NUMBERS + SYRISC_SOLID_NUMBERS };

struct slot {
    void *state;
    size_t projection; /* the last one whose layer held the body */
};

struct syrisc_projector {
    struct syrisc_queue *queue;
    enum syrisc_precision precision;
    const struct syrisc_bodies *bodies;
    struct slot *slots;
    int *targets;
    struct syrisc_buffer *spans, *solids;

    /* The projection under way. */
    size_t projection;
    const struct syrisc_layer *layer;
    const struct syrisc_pose *poses;
    const struct syrisc_view *view;
    struct syrisc_buffer *maps;
};

struct syrisc_projector *syrisc_projector_create(struct syrisc_queue *queue, enum syrisc_precision precision,
                                                 const struct syrisc_bodies *bodies, struct syrisc_error *err)
{
    struct syrisc_projector *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct syrisc_projector){.queue = queue, .precision = precision, .bodies = bodies};
    size_t most_materials = 1;
    for (size_t i = 0; i < bodies->count; i++)
        most_materials = SYRISC_MAX(most_materials, bodies->items[i].material_count);
    if ((self->slots = syrisc_calloc(bodies->count, sizeof *self->slots, err)) &&
        (self->targets = syrisc_calloc(most_materials, sizeof *self->targets, err)))
        return self;
    syrisc_projector_destroy(self);
    return NULL;
}

void syrisc_projector_destroy(struct syrisc_projector *self)
{
    if (!self)
        return;
    for (size_t i = 0; self->slots && i < self->bodies->count; i++)
        if (self->slots[i].state && self->bodies->items[i].type->release_state)
            self->bodies->items[i].type->release_state(self->slots[i].state);
    syrisc_buffer_release(self->spans);
    syrisc_buffer_release(self->solids);
    free(self->slots);
    free(self->targets);
    free(self);
}

bool syrisc_view_meets(const struct syrisc_view *view, const struct syrisc_body *body,
                       const struct syrisc_pose *pose)
{
    struct syrisc_bounds bounds = syrisc_body_bounds(body);
    return body->material_count &&
           syrisc_cast_cover(&(struct syrisc_cast){.view = view, .pose = pose}, &bounds);
}

/* False where the body misses the view. */
static bool begin_cast(struct syrisc_projector *self, const struct syrisc_body *body,
                       struct syrisc_cast *cast)
{
    *cast = (struct syrisc_cast){.queue = self->queue,
                                 .precision = self->precision,
                                 .body = body,
                                 .view = self->view,
                                 .pose = &self->poses[body->index],
                                 .maps = self->maps,
                                 .targets = self->targets,
                                 .sign = 1,
                                 .state = &self->slots[body->index].state};
    struct syrisc_bounds bounds = syrisc_body_bounds(body);
    return body->material_count && syrisc_cast_cover(cast, &bounds);
}

/* Sends the body's thickness to the maps of `owner`: itself, or a host of one material. False for none. */
static bool aim(struct syrisc_projector *self, const struct syrisc_body *body,
                const struct syrisc_body *owner)
{
    bool any = false;
    for (size_t i = 0; i < body->material_count; i++) {
        const struct syrisc_material *material = owner->materials[owner == body ? i : 0];
        int target = (int)self->layer->material_count - 1;
        while (target >= 0 && self->layer->materials[target] != material)
            target--;
        self->targets[i] = target;
        any = any || target >= 0;
    }
    return any;
}

static bool run_cast(const struct syrisc_cast *cast, struct syrisc_error *err)
{
    const struct syrisc_body *body = cast->body;
    if (!body->type->solid)
        return body->type->project(body->shape, cast, err);
    struct syrisc_solid solid = body->type->solid(body->shape);
    double numbers[SYRISC_SOLID_NUMBERS];
    syrisc_solid_flatten(&solid, numbers);
    struct syrisc_program program = {.file = "bodies/project_solid.cl", .precision = cast->precision};
    return syrisc_cast_launch_wide(cast, &program, "project_solid",
                                   SYRISC_ARGUMENTS(SYRISC_COORDS(cast->queue, numbers)), err);
}

/* True only where the guest surely lies within the solid host. */
static bool holds(const struct syrisc_projector *self, const struct syrisc_body *host,
                  const struct syrisc_body *guest)
{
    struct syrisc_solid solid = host->type->solid(host->shape);
    struct syrisc_pose into_host = syrisc_pose_invert(&self->poses[host->index]);
    struct syrisc_pose pose = syrisc_pose_compose(&into_host, &self->poses[guest->index]);
    if (guest->type->solid) {
        struct syrisc_convex hull = guest->type->solid(guest->shape).hull;
        double radius = fmax(fmax(hull.radii[0], hull.radii[1]), hull.radii[2]);
        if (isfinite(radius) && syrisc_solid_holds(&solid, pose.position, radius))
            return true;
    }
    struct syrisc_bounds bounds = syrisc_body_bounds(guest);
    for (int corner = 0; corner < 8; corner++) {
        double point[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = corner >> axis & 1 ? bounds.high[axis] : bounds.low[axis];
        syrisc_pose_apply(&pose, point, point);
        if (!isfinite(point[0] + point[1] + point[2]) || !syrisc_solid_holds(&solid, point, 0))
            return false;
    }
    return true;
}

/* Solids for find_spans: a ray counts where it lies in the first and in none of the others. */
struct region {
    double numbers[SYRISC_MAX_NESTING * PLACED_NUMBERS];
    int count, parts; /* the most stretches that a ray can have in it */
};

static void region_add(struct region *region, const struct syrisc_solid *solid,
                       const struct syrisc_pose *pose)
{
    double *numbers = region->numbers + region->count++ * PLACED_NUMBERS;
    syrisc_pose_flatten(pose, numbers);
    syrisc_solid_flatten(solid, numbers + SYRISC_POSE_NUMBERS);
    region->parts += 1 + solid->is_hollow;
}

static bool find_spans(const struct syrisc_projector *self, const struct syrisc_cast *cast,
                       const struct region *region, int part, struct syrisc_error *err)
{
    struct syrisc_program program = {.file = "bodies/solid_span.cl", .precision = self->precision};
    if (region->parts == 1)
        return syrisc_cast_launch_wide(
            cast, &program, "find_span",
            SYRISC_ARGUMENTS(SYRISC_BUFFER(self->solids), SYRISC_BUFFER(self->spans)), err);
    program.file = "bodies/spans.cl";
    program.options = DEFINE("MAX_SOLIDS", SYRISC_MAX_NESTING);
    return syrisc_cast_launch(cast, &program, "find_spans", (struct syrisc_range){0},
                              SYRISC_ARGUMENTS(SYRISC_BUFFER(self->solids), SYRISC_INT(region->count),
                                               SYRISC_INT(part), SYRISC_BUFFER(self->spans)),
                              err);
}

/* Runs the cast where its rays lie in `within`, or anywhere for NULL, but in none of the hosts that stand
 * between the guest and `host`. */
static bool cast_in_region(struct syrisc_projector *self, struct syrisc_cast *cast,
                           const struct syrisc_body *within, const struct syrisc_body *guest,
                           const struct syrisc_body *host, struct syrisc_error *err)
{
    if (!within && guest->host == host)
        return run_cast(cast, err);
    struct region region;
    region.count = region.parts = 0;
    struct syrisc_solid solid = {.hull = syrisc_convex_box(INFINITY, INFINITY, INFINITY)};
    if (within)
        solid = within->type->solid(within->shape);
    region_add(&region, &solid, within ? &self->poses[within->index] : cast->pose);
    for (const struct syrisc_body *nearer = guest->host; nearer != host; nearer = nearer->host) {
        solid = nearer->type->solid(nearer->shape);
        region_add(&region, &solid, &self->poses[nearer->index]);
    }

    size_t bytes =
        syrisc_coords_pack(self->queue, region.numbers, region.count * PLACED_NUMBERS, region.numbers);
    size_t span_bytes = 2 * syrisc_real_size(syrisc_coord_precision(self->queue));
    if (!syrisc_buffer_reserve(self->queue, &self->solids, sizeof region.numbers, err) ||
        !syrisc_buffer_reserve(self->queue, &self->spans,
                               self->view->count[0] * self->view->count[1] * span_bytes, err) ||
        !syrisc_queue_write(self->queue, self->solids, 0, region.numbers, bytes, err))
        return false;
    struct syrisc_cast limited = *cast;
    limited.spans = self->spans;
    for (int part = 0; part < region.parts; part++)
        if (!find_spans(self, cast, &region, part, err) || !run_cast(&limited, err))
            return false;
    return true;
}

/* Where either of the two is a solid, the other is cast through it, which gives their overlap. Otherwise the
 * guest is taken to lie within the host, unless their bounds are apart. */
static bool take_from(struct syrisc_projector *self, const struct syrisc_body *host,
                      const struct syrisc_body *guest, bool is_held, struct syrisc_error *err)
{
    struct syrisc_cast of_guest, of_host;
    if (!begin_cast(self, guest, &of_guest) || !begin_cast(self, host, &of_host))
        return true;
    if (!host->type->solid && !guest->type->solid && syrisc_body_fit(guest, host, self->poses).gap > 0)
        return true;
    bool casts_host = !host->type->solid && guest->type->solid;
    struct syrisc_cast cast = casts_host ? of_host : of_guest;
    for (int axis = 0; axis < 2; axis++) {
        cast.low[axis] = SYRISC_MAX(of_guest.low[axis], of_host.low[axis]);
        cast.high[axis] = SYRISC_MIN(of_guest.high[axis], of_host.high[axis]);
    }
    if (cast.low[0] >= cast.high[0] || cast.low[1] >= cast.high[1] || !aim(self, cast.body, host))
        return true;
    cast.sign = -1;
    cast.as_shape = !casts_host;
    /* A host that stays whole while its guest is cut into slices has its thickness in another layer. */
    cast.clamps = self->slots[host->index].projection == self->projection;
    const struct syrisc_body *within = casts_host ? guest : host->type->solid && !is_held ? host : NULL;
    return cast_in_region(self, &cast, within, guest, host, err);
}

/* What juts out of a solid host displaces that host's own host. */
static bool displace(struct syrisc_projector *self, const struct syrisc_body *guest, struct syrisc_error *err)
{
    for (const struct syrisc_body *host = guest->host; host; host = host->host) {
        if (host->material_count > 1 && !guest->type->solid)
            break;
        bool is_held = host->type->solid && holds(self, host, guest);
        if (!take_from(self, host, guest, is_held, err))
            return false;
        if (is_held || !host->type->solid)
            break;
    }
    return true;
}

bool syrisc_projector_project(struct syrisc_projector *self, const struct syrisc_layer *layer,
                              const struct syrisc_pose *poses, const struct syrisc_view *view,
                              struct syrisc_buffer *maps, struct syrisc_error *err)
{
    size_t reals = layer->material_count * (size_t)view->count[0] * (size_t)view->count[1];
    if (!reals)
        return true;
    self->projection++;
    self->layer = layer;
    self->poses = poses;
    self->view = view;
    self->maps = maps;
    if (!syrisc_queue_zero(self->queue, maps, 0, reals * syrisc_real_size(self->precision), err))
        return false;
    for (size_t i = 0; i < layer->body_count; i++) {
        const struct syrisc_body *body = layer->bodies[i];
        self->slots[body->index].projection = self->projection;
        struct syrisc_cast cast;
        if (begin_cast(self, body, &cast) && aim(self, body, body) && !run_cast(&cast, err))
            return false;
    }
    for (size_t i = 0; i < layer->body_count; i++)
        if (!displace(self, layer->bodies[i], err))
            return false;
    return true;
}
