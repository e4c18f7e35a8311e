/* All solids of a layer are traced together, in one launch. Each body that adds is cast by itself, and where
 * `inside` joins it to others, the host then loses what they share. */
#include "base/memory.h"
#include "bodies/runs.h"
#include "bodies/tracer.h"
#include "bodies/variable.h"

#include <string.h>

/* A ray has at most so many spans to be cast without asking the device whether any are left. */
enum { UNASKED_SPANS = 3 };

struct slot {
    void *state;
    const struct syrisc_variable *variable;
    size_t projection;  /* the last one in which the body took part */
    bool is_background; /* it was not in the layer, but those in it may displace it */
};

struct syrisc_projector {
    struct syrisc_queue *queue;
    enum syrisc_precision precision;
    const struct syrisc_bodies *bodies;
    struct syrisc_tracer *tracer;
    struct slot *slots;
    int *targets;
    struct syrisc_buffer *spans;

    /* The projection under way. */
    size_t projection;
    const struct syrisc_layer *layer;
    const struct syrisc_pose *poses;
    const struct syrisc_view *view;
    struct syrisc_buffer *maps;
    bool is_reversed;
    const struct syrisc_body **present; /* the layer's bodies, and then the background */
    struct syrisc_member *members;      /* of the next launch */
    size_t present_count, member_count;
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
        (self->present = syrisc_calloc(bodies->count, sizeof *self->present, err)) &&
        (self->members = syrisc_calloc(bodies->count, sizeof *self->members, err)) &&
        (self->targets = syrisc_calloc(most_materials, sizeof *self->targets, err)) &&
        (self->tracer = syrisc_tracer_create(bodies, err)))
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
    syrisc_tracer_destroy(self->tracer);
    syrisc_buffer_release(self->spans);
    free(self->slots);
    free(self->present);
    free(self->members);
    free(self->targets);
    free(self);
}

bool syrisc_projector_switch(struct syrisc_projector *self, const struct syrisc_bodies *bodies,
                             struct syrisc_error *err)
{
    if (bodies == self->bodies)
        return true;
    bool is_alike = bodies->count == self->bodies->count, keeps_parts = true;
    for (size_t i = 0; is_alike && i < bodies->count; i++) {
        const struct syrisc_body *before = &self->bodies->items[i], *body = &bodies->items[i];
        is_alike = body->type == before->type && body->material_count == before->material_count;
        if (body->shape == before->shape)
            continue;
        keeps_parts &= !body->type->parts;
        if (self->slots[i].state && before->type->release_state)
            before->type->release_state(self->slots[i].state);
        self->slots[i].state = NULL;
    }
    if (!is_alike)
        return syrisc_fail(err, "these are the bodies of another scene");
    self->bodies = bodies;
    if (!keeps_parts) {
        syrisc_tracer_destroy(self->tracer);
        self->tracer = syrisc_tracer_create(bodies, err);
    }
    return self->tracer != NULL;
}

bool syrisc_view_meets(const struct syrisc_view *view, const struct syrisc_body *body,
                       const struct syrisc_pose *pose)
{
    struct syrisc_bounds bounds = syrisc_body_bounds(body);
    return body->material_count &&
           syrisc_cast_cover(&(struct syrisc_cast){.body = body, .view = view, .pose = pose}, &bounds);
}

static bool is_present(const struct syrisc_projector *self, const struct syrisc_body *body)
{
    return self->slots[body->index].projection == self->projection;
}

static bool is_background(const struct syrisc_projector *self, const struct syrisc_body *body)
{
    return self->slots[body->index].is_background;
}

static void make_present(struct syrisc_projector *self, const struct syrisc_body *body, bool background)
{
    if (is_present(self, body))
        return;
    self->slots[body->index].projection = self->projection;
    self->slots[body->index].is_background = background;
    self->present[self->present_count++] = body;
}

static void find_present(struct syrisc_projector *self)
{
    const struct syrisc_layer *layer = self->layer;
    const struct syrisc_body *off_stage = NULL;
    self->projection++;
    self->present_count = 0;
    for (size_t i = 0; i < layer->body_count; i++) {
        make_present(self, layer->bodies[i], false);
        off_stage = off_stage ? off_stage : layer->bodies[i]->first_off_stage;
    }
    for (; off_stage; off_stage = off_stage->next_off_stage)
        make_present(self, off_stage, true);
    for (size_t i = 0; i < self->present_count; i++)
        if (self->present[i]->host)
            make_present(self, self->present[i]->host, true);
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
                                 .state = &self->slots[body->index].state,
                                 .variable = self->slots[body->index].variable,
                                 .is_reversed = self->is_reversed};
    struct syrisc_bounds bounds = syrisc_body_bounds(body);
    return body->material_count && syrisc_cast_cover(cast, &bounds);
}

/* False where no sample is left. */
static bool narrow_cast(struct syrisc_cast *cast, const long low[2], const long high[2])
{
    for (int axis = 0; axis < 2; axis++) {
        cast->low[axis] = SYRISC_MAX(cast->low[axis], low[axis]);
        cast->high[axis] = SYRISC_MIN(cast->high[axis], high[axis]);
    }
    return cast->low[0] < cast->high[0] && cast->low[1] < cast->high[1];
}

static int target_of(const struct syrisc_projector *self, const struct syrisc_body *body, size_t material)
{
    const struct syrisc_layer *layer = self->layer;
    int target = (int)layer->material_count - 1;
    while (target >= 0 && (layer->materials[target] != body->materials[material] ||
                           (layer->owners && layer->owners[target] && layer->owners[target] != body)))
        target--;
    return target;
}

/* Sends the body's thickness to the maps of `owner`: itself, or a host of one material. False for none. */
static bool aim(struct syrisc_projector *self, const struct syrisc_body *body,
                const struct syrisc_body *owner)
{
    bool any = false;
    for (size_t i = 0; i < body->material_count; i++) {
        self->targets[i] = target_of(self, owner, owner == body ? i : 0);
        any = any || self->targets[i] >= 0;
    }
    return any;
}

/* A traced body's part in a launch. False where it misses the view. */
static bool make_member(struct syrisc_projector *self, const struct syrisc_body *body, int target,
                        struct syrisc_member *member)
{
    struct syrisc_cast cast;
    if (!begin_cast(self, body, &cast))
        return false;
    *member = (struct syrisc_member){
        body,       cast.pose, {cast.low[0], cast.low[1]}, {cast.high[0], cast.high[1]},
        body->rank, target,    is_background(self, body),  false};
    return true;
}

static void add_member(struct syrisc_projector *self, const struct syrisc_body *body, int target)
{
    self->member_count += make_member(self, body, target, &self->members[self->member_count]);
}

/* Its guests and theirs, as far as they are traced. */
static void add_guests(struct syrisc_projector *self, const struct syrisc_body *host)
{
    for (const struct syrisc_body *guest = host->first_guest; guest; guest = guest->next_guest) {
        if (!is_present(self, guest))
            continue;
        if (syrisc_body_is_traced(guest))
            add_member(self, guest, -1);
        add_guests(self, guest);
    }
}

/* Narrows the cast to the samples of the members that are not in the background. */
static bool narrow_to_members(const struct syrisc_projector *self, struct syrisc_cast *cast)
{
    long low[2] = {self->view->count[0], self->view->count[1]}, high[2] = {0, 0};
    for (size_t i = 0; i < self->member_count; i++)
        for (int axis = 0; !self->members[i].is_background && axis < 2; axis++) {
            low[axis] = SYRISC_MIN(low[axis], self->members[i].low[axis]);
            high[axis] = SYRISC_MAX(high[axis], self->members[i].high[axis]);
        }
    return narrow_cast(cast, low, high);
}

/* For a launch of the members, over the whole view. */
static struct syrisc_cast whole_cast(struct syrisc_projector *self)
{
    struct syrisc_cast cast;
    begin_cast(self, self->members[0].body, &cast);
    for (int axis = 0; axis < 2; axis++) {
        cast.low[axis] = self->view->skipped[axis][0];
        cast.high[axis] = self->view->count[axis] - self->view->skipped[axis][1];
    }
    return cast;
}

static bool trace_members(struct syrisc_projector *self, struct syrisc_error *err)
{
    bool has_target = false;
    for (size_t i = 0; i < self->member_count; i++)
        has_target |= self->members[i].target >= 0;
    if (!has_target)
        return true;
    struct syrisc_cast cast = whole_cast(self);
    return !narrow_to_members(self, &cast) ||
           syrisc_tracer_add(self->tracer, &cast, self->members, self->member_count, err);
}

static bool add_solids(struct syrisc_projector *self, struct syrisc_error *err)
{
    self->member_count = 0;
    for (size_t i = 0; i < self->present_count; i++) {
        const struct syrisc_body *body = self->present[i];
        if (body->is_ranked)
            add_member(self, body, body->adds ? -1 : target_of(self, body, 0));
    }
    return trace_members(self, err);
}

/* Solids beside the view take part too, so that all views agree on what a rim displaces. */
static bool soften_solids(struct syrisc_projector *self, struct syrisc_error *err)
{
    self->member_count = 0;
    for (size_t i = 0; self->view->softens && i < self->present_count; i++) {
        const struct syrisc_body *body = self->present[i];
        if (body->is_ranked && !body->adds)
            self->members[self->member_count++] = (struct syrisc_member){
                body, &self->poses[body->index], .rank = body->rank, .target = target_of(self, body, 0),
                .is_background = is_background(self, body)};
    }
    if (!self->member_count)
        return true;
    const struct syrisc_cast cast = whole_cast(self);
    return syrisc_tracer_soften(self->tracer, &cast, self->members, self->member_count, err);
}

/* Casts a body that adds, as if it were alone. */
static bool run_cast(struct syrisc_projector *self, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    const struct syrisc_body *body = cast->body;
    if (cast->variable)
        return body->type->variable->cast(body->shape, cast, err);
    if (!syrisc_body_is_traced(body))
        return body->type->project(body->shape, cast, err);
    struct syrisc_member alone;
    if (!make_member(self, body, cast->targets[0], &alone))
        return true;
    alone.is_background = false;
    alone.sums = true;
    return syrisc_tracer_add(self->tracer, cast, &alone, 1, err);
}

/* True where a body that adds, such as a tank of water, can be traced together with its guests. */
static bool is_traced_with_guests(const struct syrisc_body *body)
{
    return syrisc_body_is_traced(body) && syrisc_body_parts(body).is_disjoint;
}

static bool add_body(struct syrisc_projector *self, const struct syrisc_body *body, struct syrisc_error *err)
{
    struct syrisc_cast cast;
    if (!begin_cast(self, body, &cast) || !aim(self, body, body))
        return true;
    if (!is_traced_with_guests(body))
        return is_background(self, body) || run_cast(self, &cast, err);
    self->member_count = 0;
    add_member(self, body, cast.targets[0]);
    add_guests(self, body);
    return trace_members(self, err);
}

/* The most spans in which the members with a target can show on a ray, where that is few; else 0. */
static int count_spans(const struct syrisc_projector *self)
{
    size_t pieces = 0, shown = 0;
    for (size_t i = 0; i < self->member_count; i++) {
        const struct syrisc_body *body = self->members[i].body;
        if (!body->type->solid)
            return 0;
        pieces += 1 + body->type->solid(body->shape).is_hollow;
        shown += self->members[i].target >= 0;
    }
    return shown == 1 && pieces <= UNASKED_SPANS ? (int)pieces : 0;
}

/* Takes the cast from its maps wherever a member with a target shows, one span of each ray at a time. */
static bool take_within_members(struct syrisc_projector *self, struct syrisc_cast *cast,
                                const struct syrisc_body *host, struct syrisc_error *err)
{
    size_t span_bytes = 2 * syrisc_real_size(syrisc_coord_precision(self->queue));
    if (!syrisc_buffer_reserve(self->queue, &self->spans,
                               self->view->count[0] * self->view->count[1] * span_bytes, err))
        return false;
    cast->sign = -1;
    cast->clamps = !is_background(self, host);
    int known = count_spans(self);
    for (int span = 0; !known || span < known; span++) {
        bool found = true;
        if (!syrisc_tracer_find(self->tracer, cast, self->members, self->member_count, self->spans,
                                known ? NULL : &found, err))
            return false;
        if (!found)
            break;
        cast->spans = self->spans;
        if (!run_cast(self, cast, err))
            return false;
    }
    return true;
}

/* A host that adds, such as a volume, loses what it has within its traced guests. */
static bool take_from_host(struct syrisc_projector *self, const struct syrisc_body *host,
                           struct syrisc_error *err)
{
    struct syrisc_cast cast;
    if (!host->first_guest || is_traced_with_guests(host) || !begin_cast(self, host, &cast) ||
        !aim(self, host, host))
        return true;
    self->member_count = 0;
    add_guests(self, host);
    for (struct syrisc_member *guest = self->members; guest < self->members + self->member_count; guest++)
        if (guest->is_background)
            guest->rank.least_size = guest->rank.most_size = 0;
        else
            guest->target = 0;
    return !narrow_to_members(self, &cast) || take_within_members(self, &cast, host, err);
}

/* The host as a member with a target, and those that may hide it within the cast. */
static void list_host(struct syrisc_projector *self, const struct syrisc_body *host,
                      const struct syrisc_cast *cast)
{
    self->member_count = 0;
    add_member(self, host, 0);
    if (host->adds)
        add_guests(self, host);
    for (size_t i = 0; !host->adds && i < self->present_count; i++) {
        const struct syrisc_body *other = self->present[i];
        struct syrisc_member *member = &self->members[self->member_count];
        struct syrisc_cast shared = *cast;
        if (other != host && other->is_ranked && other->rank.least_size <= host->rank.most_size &&
            make_member(self, other, -1, member) && narrow_cast(&shared, member->low, member->high))
            self->member_count++;
    }
}

/* A guest that is not traced takes its shape from its host, and what juts out of a traced one from the
 * host's own. */
static bool displace_hosts(struct syrisc_projector *self, const struct syrisc_body *guest,
                           struct syrisc_error *err)
{
    for (const struct syrisc_body *host = guest->host; host; host = host->host) {
        if (host != guest->host && !syrisc_body_is_traced(host))
            continue;
        struct syrisc_cast cast, of_host;
        if (!begin_cast(self, guest, &cast) || !begin_cast(self, host, &of_host) ||
            !narrow_cast(&cast, of_host.low, of_host.high))
            continue;
        if (!syrisc_body_is_traced(host)) {
            narrow_cast(&of_host, cast.low, cast.high);
            of_host.sign = -1;
            of_host.clamps = !is_background(self, host);
            return !aim(self, host, host) || syrisc_cast_within_runs(&of_host, &cast, err);
        }
        bool has_matter = aim(self, guest, host);
        cast.as_shape = true;
        list_host(self, host, &cast);
        if (has_matter && !take_within_members(self, &cast, host, err))
            return false;
    }
    return true;
}

static bool takes_part(const struct syrisc_projector *self, const struct syrisc_body *body)
{
    return !self->is_reversed || self->slots[body->index].variable;
}

static bool cast_layer(struct syrisc_projector *self, const struct syrisc_layer *layer,
                       const struct syrisc_pose *poses, const struct syrisc_view *view,
                       struct syrisc_buffer *maps, struct syrisc_error *err)
{
    size_t reals = layer->material_count * (size_t)view->count[0] * (size_t)view->count[1];
    if (!reals)
        return true;
    self->layer = layer;
    self->poses = poses;
    self->view = view;
    self->maps = maps;
    find_present(self);
    bool ok = self->is_reversed ||
              (syrisc_queue_zero(self->queue, maps, 0, reals * syrisc_real_size(self->precision), err) &&
               add_solids(self, err) && soften_solids(self, err));
    for (size_t i = 0; ok && i < self->present_count; i++)
        ok = !self->present[i]->adds || !takes_part(self, self->present[i]) ||
             add_body(self, self->present[i], err);
    for (size_t i = 0; ok && i < self->present_count; i++) {
        const struct syrisc_body *body = self->present[i];
        ok = !takes_part(self, body) ||
             ((!body->adds || take_from_host(self, body, err)) &&
              (syrisc_body_is_traced(body) || is_background(self, body) || displace_hosts(self, body, err)));
    }
    return ok;
}

bool syrisc_projector_project(struct syrisc_projector *self, const struct syrisc_layer *layer,
                              const struct syrisc_pose *poses, const struct syrisc_view *view,
                              struct syrisc_buffer *maps, struct syrisc_error *err)
{
    self->is_reversed = false;
    return cast_layer(self, layer, poses, view, maps, err);
}

bool syrisc_projector_reverse(struct syrisc_projector *self, const struct syrisc_layer *layer,
                              const struct syrisc_pose *poses, const struct syrisc_view *view,
                              struct syrisc_buffer *slopes, struct syrisc_error *err)
{
    self->is_reversed = true;
    return cast_layer(self, layer, poses, view, slopes, err);
}

void syrisc_projector_vary(struct syrisc_projector *self, const struct syrisc_variable *variable)
{
    self->slots[variable->body->index].variable = variable;
}

bool syrisc_projector_find_varying(const struct syrisc_projector *self, const struct syrisc_layer *layer,
                                   bool *varies)
{
    for (size_t i = 0; i < layer->body_count; i++) {
        bool is_varied = false; /* by itself, or as the host of a variable */
        for (const struct syrisc_body *body = layer->bodies[i]; body; body = body->host) {
            is_varied |= self->slots[body->index].variable != NULL;
            for (size_t own = 0; is_varied && own < body->material_count; own++)
                for (size_t m = 0; m < layer->material_count; m++)
                    varies[m] |= layer->materials[m] == body->materials[own];
        }
    }
    return memchr(varies, true, layer->material_count) != NULL;
}
