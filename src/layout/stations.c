/* Sorts the scene into the drawing's columns, and follows its rays through them. */
#include "base/memory.h"
#include "bodies/type.h"
#include "layout/internal.h"

#include <string.h>

/* A body that lies so many times its size from its plane gets a column of its own. */
static const double FAR_FROM_PLANE = 20;
/* A wider beam is drawn this much wider than the field of view. */
static const double BEAM_MARGIN = 1.3;

bool syrisc_layout_is(const struct syrisc_placed_body *placed, const char *type)
{
    return !strcmp(placed->body->type->name, type);
}

bool syrisc_layout_is_stop(const struct syrisc_placed_body *placed)
{
    return syrisc_layout_is(placed, "aperture") && !placed->body->type->solid(placed->body->shape).is_hollow;
}

uint32_t syrisc_layout_colour(const struct syrisc_layout *self, const struct syrisc_material *material)
{
    const struct syrisc_layer *contents = &self->plan->contents;
    size_t index = 0;
    while (index < contents->material_count && contents->materials[index] != material)
        index++;
    return syrisc_material_is_vacuum(material) ? 0xFFFFFF : syrisc_canvas_palette(index);
}

struct syrisc_span syrisc_layout_outline(const struct syrisc_placed_body *placed, int axis)
{
    const struct syrisc_body *body = placed->body;
    struct syrisc_bounds own =
        body->type->opening ? body->type->opening(body->shape) : syrisc_body_bounds(body);
    struct syrisc_bounds box = syrisc_pose_bounds(&placed->pose, &own);
    return (struct syrisc_span){box.low[axis], box.high[axis]};
}

static struct syrisc_placed_body place(const struct syrisc_layout *self, const struct syrisc_body *body,
                                       const struct syrisc_pose *pose)
{
    const struct syrisc_detector *detector = &self->experiment->detector;
    struct syrisc_placed_body placed = {body, *pose, body->distance,
                                        syrisc_layout_colour(self, body->materials[0])};
    struct syrisc_bounds own = syrisc_body_bounds(body), box = syrisc_pose_bounds(pose, &own);
    double depth = box.high[2] - box.low[2], offset = (box.high[2] + box.low[2]) / 2;
    if (fabs(offset) > FAR_FROM_PLANE * (depth + (double)detector->pixels[0] * detector->pitch[0]) &&
        !(body->on_stage && self->experiment->scan.rotates)) {
        placed.z += offset;
        placed.pose.position[2] -= offset;
    }
    return placed;
}

static int by_z(const void *first, const void *second)
{
    const struct syrisc_placed_body *a = first, *b = second;
    return a->z != b->z ? (a->z > b->z) - (a->z < b->z) : (a->body > b->body) - (a->body < b->body);
}

/* Cuts the row of bodies at its widest gaps, into at most so many stations. */
static void add_planes(struct syrisc_layout *self, size_t most)
{
    const struct syrisc_placed_body *bodies = self->bodies;
    struct syrisc_station *first = &self->stations[1], *end = first;
    if (self->body_count)
        *end++ = (struct syrisc_station){.bodies = bodies, .body_count = self->body_count};
    while (end > first && (size_t)(end - first) < most) {
        struct syrisc_station *cut = NULL;
        size_t kept = 0;
        double widest = 0;
        for (struct syrisc_station *station = first; station < end; station++)
            for (size_t i = 1; i < station->body_count; i++) {
                const struct syrisc_placed_body *a = &station->bodies[i - 1], *b = a + 1;
                /* The sample's plane is the last to be joined to another. */
                double sample = self->plan->specimen.distance, gap = b->z - a->z;
                gap *= a->z == sample || b->z == sample ? 1e12 : 1;
                if (gap > widest * (1 + 1e-6))
                    widest = gap, cut = station, kept = i;
            }
        if (!cut)
            break;
        memmove(cut + 1, cut, (size_t)(end++ - cut) * sizeof *cut);
        cut[0].body_count = kept;
        cut[1].bodies += kept;
        cut[1].body_count -= kept;
    }
    for (struct syrisc_station *station = first; station < end; station++) {
        station->z = station->bodies[0].z;
        station->last_z = station->bodies[station->body_count - 1].z;
    }
    self->station_count = self->first_detector = (size_t)(end - self->stations);
}

bool syrisc_layout_arrange(struct syrisc_layout *self, const struct syrisc_frame *frame,
                           struct syrisc_error *err)
{
    const struct syrisc_experiment *experiment = self->experiment;
    const struct syrisc_bodies *bodies = &experiment->bodies;
    struct syrisc_pose *poses = syrisc_calloc(bodies->count, sizeof *poses, err);
    if (!poses || !(self->bodies = syrisc_calloc(bodies->count, sizeof *self->bodies, err))) {
        free(poses);
        return false;
    }
    syrisc_scan_place(&experiment->scan, frame, frame->time, poses);
    for (size_t i = 0; i < bodies->count; i++)
        if (bodies->items[i].material_count)
            self->bodies[self->body_count++] = place(self, &bodies->items[i], &poses[i]);
    free(poses);
    qsort(self->bodies, self->body_count, sizeof *self->bodies, by_z);

    double ends[2] = {INFINITY, -INFINITY}, source = -experiment->source.distance;
    for (size_t i = 0; i < experiment->detector.distances.count; i++) {
        ends[0] = fmin(ends[0], experiment->detector.distances.values[i]);
        ends[1] = fmax(ends[1], experiment->detector.distances.values[i]);
    }
    self->stations[0] = (struct syrisc_station){.z = source, .last_z = source};
    add_planes(self, SYRISC_MOST_STATIONS - 3);
    for (int i = 0; i < 1 + (ends[1] > ends[0]); i++)
        self->stations[self->station_count++] = (struct syrisc_station){.z = ends[i], .last_z = ends[i]};
    return true;
}

/* ---- Rays. Along an axis, the one that would cross z = 0 at u lies at height[0] + height[1] u. ---- */

struct fan {
    double z, height[2], slope[2];
};

static void advance(struct fan *fan, double z)
{
    for (int i = 0; i < 2; i++)
        fan->height[i] += fan->slope[i] * (z - fan->z);
    fan->z = z;
}

static struct syrisc_span span_of(double a, double b)
{
    return (struct syrisc_span){fmin(a, b), fmax(a, b)};
}

static struct syrisc_span heights_of(const struct fan *fan, struct syrisc_span rays)
{
    return span_of(fan->height[0] + fan->height[1] * rays.low, fan->height[0] + fan->height[1] * rays.high);
}

static struct syrisc_span rays_at(const struct fan *fan, struct syrisc_span heights)
{
    double gain = copysign(fmax(fabs(fan->height[1]), 1e-12), fan->height[1]);
    return span_of((heights.low - fan->height[0]) / gain, (heights.high - fan->height[0]) / gain);
}

/* Where nothing is shared, the nearest point of `a`. */
static struct syrisc_span narrowed(struct syrisc_span a, struct syrisc_span b)
{
    return (struct syrisc_span){fmin(fmax(a.low, b.low), a.high), fmax(fmin(a.high, b.high), a.low)};
}

/* One over the focal length at the mean energy; 0 for a body that does not focus along this axis. */
static double power_of(const struct syrisc_layout *self, const struct syrisc_placed_body *placed, int axis)
{
    bool is_lens = syrisc_layout_is(placed, "lens");
    if (!is_lens && !syrisc_layout_is(placed, "zone_plate"))
        return 0;
    struct syrisc_span outline = syrisc_layout_outline(placed, axis);
    struct syrisc_detail detail = syrisc_body_detail(placed->body, &placed->pose);
    struct syrisc_index index = {0};
    struct syrisc_error ignored;
    double energy = self->plan->terms.mean_energy, width = outline.high - outline.low;
    if (!isfinite(width) || !syrisc_material_index(placed->body->materials[0], energy, &index, &ignored))
        return 0;
    return is_lens ? index.delta * detail.slope / detail.slope_width
                   : syrisc_wavelength(energy) / (width * detail.finest[axis]);
}

/* Follows the `beam` to the last station, and fills in the spans of it and of the `field`. Returns the rays
 * that the lenses gather and the detector sees; `lenses` gets all that they gather. */
static struct syrisc_span follow(struct syrisc_layout *self, int axis, struct syrisc_span beam,
                                 struct syrisc_span field, struct syrisc_span *lenses)
{
    const struct syrisc_detector *detector = &self->experiment->detector;
    double half = (double)detector->pixels[axis] * detector->pitch[axis] / 2;
    struct syrisc_span window = {detector->centre[axis] - half, detector->centre[axis] + half}, seen = {0};
    struct fan fan = {.height = {0, 1}, .slope = {0, 1 / self->experiment->source.distance}};
    *lenses = (struct syrisc_span){-INFINITY, INFINITY};
    for (size_t s = 0; s < self->station_count; s++) {
        struct syrisc_station *station = &self->stations[s];
        advance(&fan, isfinite(station->z) ? station->z : 0);
        station->arriving[axis] = heights_of(&fan, beam);
        station->field[axis] = s < self->first_detector ? heights_of(&fan, field) : window;
        if (s == self->first_detector)
            seen = rays_at(&fan, window);
        for (const struct syrisc_placed_body *placed = station->bodies;
             placed && placed < station->bodies + station->body_count; placed++) {
            double power = power_of(self, placed, axis);
            struct syrisc_span outline = syrisc_layout_outline(placed, axis);
            advance(&fan, placed->z);
            if (power != 0 || (syrisc_layout_is(placed, "aperture") && !syrisc_layout_is_stop(placed)))
                beam = narrowed(beam, rays_at(&fan, outline));
            if (power == 0)
                continue;
            *lenses = narrowed(*lenses, rays_at(&fan, outline));
            fan.slope[0] -= power * (fan.height[0] - (outline.low + outline.high) / 2);
            fan.slope[1] -= power * fan.height[1];
        }
        station->leaving[axis] = heights_of(&fan, beam);
    }
    return narrowed(seen, *lenses);
}

static double beam_width(const struct syrisc_layout *self, int axis)
{
    const struct syrisc_source *source = &self->experiment->source;
    double inner = 0, outer = SYRISC_MAX_LENGTH, flux;
    if (!source->has_profile[axis])
        return INFINITY;
    for (int i = 0; i < 60; i++) {
        double middle = (inner + outer) / 2;
        syrisc_source_profile(source, self->plan->terms.mean_energy, axis, middle, 0, 1, &flux);
        *(flux > 0.5 ? &inner : &outer) = middle;
    }
    return 2 * outer;
}

void syrisc_layout_trace(struct syrisc_layout *self, double time)
{
    const struct syrisc_trajectory *drift = self->experiment->source.trajectory;
    for (int axis = 0; axis < 2; axis++) {
        struct syrisc_span none = {0}, lenses, field = follow(self, axis, none, none, &lenses);
        double reach = fmax(fabs(field.low), fabs(field.high));
        if (isfinite(lenses.high - lenses.low))
            reach = fmax(reach, fmax(fabs(lenses.low), fabs(lenses.high)));
        self->beam_width[axis] = beam_width(self, axis);
        double centre = drift ? syrisc_trajectory_at(drift, time).position[axis] : 0;
        double half = fmin(self->beam_width[axis], self->experiment->simulation.field_size[axis]) / 2;
        struct syrisc_span shown = {-BEAM_MARGIN * reach, BEAM_MARGIN * reach};
        follow(self, axis, narrowed(shown, (struct syrisc_span){centre - half, centre + half}), field,
               &lenses);
    }
}
