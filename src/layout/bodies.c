/* Draws bodies to scale: simple shapes by their outlines, and others by their thickness. */
#include "base/memory.h"
#include "base/vector.h"
#include "bodies/type.h"
#include "layout/internal.h"

#include <string.h>

enum { MERIDIANS = 48, PARALLELS = 24, MOST_POINTS = MERIDIANS * (PARALLELS + 1) + 8 };
enum { SAMPLES_PER_POINT = 2, MOST_OUTLINES = 1000 };

struct polygon {
    double points[2 * MOST_POINTS][2];
    size_t count;
};

static bool is_drawn(const struct syrisc_placed_body *placed)
{
    return !placed->body->type->is_optic;
}

static void add_point(struct polygon *self, const double local[3], const struct syrisc_pose *pose,
                      const struct syrisc_viewport *port)
{
    double point[3];
    syrisc_pose_apply(pose, local, point);
    for (int side = 0; side < 2; side++)
        self->points[self->count][side] = syrisc_viewport_place(port, side, point[port->axes[side]]);
    self->count++;
}

/* A box's corners on the near side of the cut, and where the lines between them cross it. */
static void add_corners(struct polygon *self, const struct syrisc_convex *shape,
                        const struct syrisc_bounds *box, const struct syrisc_pose *pose,
                        const struct syrisc_viewport *port)
{
    double corners[8][3], beyond[8];
    for (int i = 0; i < 8; i++) {
        for (int axis = 0; axis < 3; axis++)
            corners[i][axis] = i >> axis & 1 ? box->high[axis] : box->low[axis];
        bool is_cut = shape->normal[0] != 0 || shape->normal[1] != 0 || shape->normal[2] != 0;
        beyond[i] = is_cut ? syrisc_dot(shape->normal, corners[i]) - shape->limit : -1;
    }
    for (int i = 0; i < 8; i++)
        for (int j = 0; beyond[i] <= 0 && j < 8; j++) {
            if (j != i && beyond[j] <= 0)
                continue;
            double point[3], share = j == i ? 0 : beyond[i] / (beyond[i] - beyond[j]);
            for (int axis = 0; axis < 3; axis++)
                point[axis] = corners[i][axis] + share * (corners[j][axis] - corners[i][axis]);
            add_point(self, point, pose, port);
        }
}

/* An ellipsoid's surface, or the two rims of a cylinder. */
static void add_surface(struct polygon *self, const double radii[3], const struct syrisc_bounds *box,
                        const struct syrisc_pose *pose, const struct syrisc_viewport *port)
{
    int pole = isinf(radii[2]) ? 2 : isinf(radii[0]) ? 0 : 1, a = (pole + 1) % 3, b = (pole + 2) % 3;
    bool is_cylinder = isinf(radii[pole]);
    for (int ring = 0; ring <= PARALLELS; ring += is_cylinder ? PARALLELS : 1)
        for (int i = 0; i < MERIDIANS; i++) {
            double point[3], latitude = M_PI * ring / PARALLELS, size = is_cylinder ? 1 : sin(latitude);
            point[pole] = ring ? box->low[pole] : box->high[pole];
            point[pole] = is_cylinder ? point[pole] : radii[pole] * cos(latitude);
            point[a] = size * radii[a] * cos(2 * M_PI * i / MERIDIANS);
            point[b] = size * radii[b] * sin(2 * M_PI * i / MERIDIANS);
            add_point(self, point, pose, port);
        }
}

static int by_place(const void *first, const void *second)
{
    const double *a = first, *b = second;
    int side = a[0] == b[0];
    return (a[side] > b[side]) - (a[side] < b[side]);
}

/* Andrew's monotone chain. */
static void wrap(struct polygon *cloud, struct polygon *hull)
{
    qsort(cloud->points, cloud->count, sizeof *cloud->points, by_place);
    hull->count = 0;
    for (int half = 0; cloud->count && half < 2; half++, hull->count--)
        for (size_t i = 0, start = hull->count; i < cloud->count; i++) {
            const double *c = cloud->points[half ? cloud->count - 1 - i : i];
            for (; hull->count >= start + 2; hull->count--) {
                const double *a = hull->points[hull->count - 2], *b = hull->points[hull->count - 1];
                if ((b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0]))
                    break;
            }
            memcpy(hull->points[hull->count++], c, sizeof *hull->points);
        }
}

/* Keeps what lies before a line. cairo's own coordinates overflow where a body dwarfs the viewport. */
static void cut(const struct polygon *whole, int side, double sign, double limit, struct polygon *part)
{
    part->count = 0;
    for (size_t i = 0; i < whole->count; i++) {
        const double *a = whole->points[i], *b = whole->points[(i + 1) % whole->count];
        double from = sign * (a[side] - limit), to = sign * (b[side] - limit);
        if (from <= 0)
            memcpy(part->points[part->count++], a, sizeof *part->points);
        if ((from <= 0) == (to <= 0))
            continue;
        part->points[part->count][side] = limit;
        part->points[part->count++][!side] = a[!side] + (b[!side] - a[!side]) * from / (from - to);
    }
}

/* Of a convex shape within `box`. */
static void find_outline(const struct syrisc_convex *shape, struct syrisc_bounds box,
                         const struct syrisc_pose *pose, const struct syrisc_viewport *port,
                         struct polygon *outline)
{
    struct polygon other;
    other.count = 0;
    /* An endless body is followed just beyond the viewport's corners. */
    struct syrisc_pose inverse = syrisc_pose_invert(pose);
    double centre[3], reach = 1.1 * hypot(port->half[0], port->half[1]) / port->scale;
    syrisc_pose_apply(&inverse, port->centre, centre);
    int round = 0;
    for (int axis = 0; axis < 3; axis++) {
        box.low[axis] = isinf(box.low[axis]) ? centre[axis] - reach : box.low[axis];
        box.high[axis] = isinf(box.high[axis]) ? centre[axis] + reach : box.high[axis];
        round += isfinite(shape->radii[axis]);
    }
    if (round >= 2)
        add_surface(&other, shape->radii, &box, pose, port);
    else
        add_corners(&other, shape, &box, pose, port);
    wrap(&other, outline);
    for (int side = 0; side < 2; side++) {
        cut(outline, side, 1, port->middle[side] + port->half[side] + 2, &other);
        cut(&other, side, -1, port->middle[side] - port->half[side] - 2, outline);
    }
}

/* Of a simple shape, or else of the body's box. */
static void find_hull(const struct syrisc_placed_body *placed, const struct syrisc_viewport *port,
                      struct polygon *outline)
{
    const struct syrisc_body *body = placed->body;
    struct syrisc_convex shape =
        body->type->solid ? body->type->solid(body->shape).hull : syrisc_convex_box(1, 1, 1);
    find_outline(&shape, syrisc_body_bounds(body), &placed->pose, port, outline);
}

bool syrisc_layout_find_body(const struct syrisc_placed_body *placed, const struct syrisc_viewport *port,
                             double point[2])
{
    struct polygon outline;
    find_hull(placed, port, &outline);
    double top = INFINITY, bottom = -INFINITY;
    for (size_t i = 0; i < outline.count; i++) {
        top = fmin(top, outline.points[i][1]);
        bottom = fmax(bottom, outline.points[i][1]);
    }
    /* Near its right edge, and at a height that tells concentric bodies apart. */
    double left = INFINITY, right = -INFINITY,
           y = top + (bottom - top) * (0.3 + 0.1 * (double)(placed->body->index % 5));
    for (size_t i = 0; i < outline.count; i++) {
        const double *a = outline.points[i], *b = outline.points[(i + 1) % outline.count];
        if ((a[1] <= y) == (b[1] <= y))
            continue;
        double x = a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1]);
        left = fmin(left, x);
        right = fmax(right, x);
    }
    point[0] = right - fmin((right - left) / 2, placed->body->type->solid ? 2.5 : INFINITY);
    point[1] = y;
    return right >= left;
}

static void trace(cairo_t *cairo, const struct polygon *polygon)
{
    cairo_new_sub_path(cairo);
    for (size_t i = 0; i < polygon->count; i++)
        cairo_line_to(cairo, polygon->points[i][0], polygon->points[i][1]);
    cairo_close_path(cairo);
}

static void draw_outline(struct syrisc_canvas *canvas, const struct syrisc_placed_body *placed,
                         const struct syrisc_viewport *port, bool fills)
{
    const struct syrisc_body *body = placed->body;
    bool is_vacuum = placed->colour == 0xFFFFFF;
    struct polygon outline;
    find_hull(placed, port, &outline);
    trace(canvas->cairo, &outline);
    if (fills) {
        syrisc_canvas_colour(canvas, placed->colour, is_vacuum ? 0.75 : 0.35);
        cairo_fill_preserve(canvas->cairo);
    }
    struct syrisc_solid solid = body->type->solid ? body->type->solid(body->shape) : (struct syrisc_solid){0};
    if (solid.is_hollow) {
        find_outline(&solid.hole, syrisc_body_bounds(body), &placed->pose, port, &outline);
        trace(canvas->cairo, &outline);
    }
    (body->type->solid ? syrisc_canvas_stroke
                       : syrisc_canvas_dash)(canvas, is_vacuum ? SYRISC_FAINT_INK : placed->colour, 1);
}

/* Only a run that the user trusts may call the scene's own code. */
static bool can_project(const struct syrisc_layout *self, const struct syrisc_placed_body *placed)
{
    const struct syrisc_inputs *inputs = &self->experiment->inputs;
    return is_drawn(placed) && (!inputs->code.count || inputs->is_trusted);
}

/* The body's pose in a frame whose x and y are the viewport's, and whose z looks into the sheet. */
static struct syrisc_pose pose_in(const struct syrisc_viewport *port, const struct syrisc_pose *pose)
{
    struct syrisc_pose turn = {0};
    turn.rotation[0][port->axes[0]] = turn.rotation[1][port->axes[1]] = 1;
    syrisc_cross(turn.rotation[0], turn.rotation[1], turn.rotation[2]);
    for (int axis = 0; axis < 3; axis++)
        turn.position[axis] = -syrisc_dot(turn.rotation[axis], port->centre);
    return syrisc_pose_compose(&turn, pose);
}

static void add_to_layer(struct syrisc_layer *layer, const struct syrisc_body *body)
{
    layer->bodies[layer->body_count++] = body;
    for (size_t m = 0; m < body->material_count; m++) {
        size_t known = 0;
        while (known < layer->material_count && layer->materials[known] != body->materials[m])
            known++;
        if (known == layer->material_count && known < SYRISC_MAX_MATERIALS_PER_PLANE &&
            !syrisc_material_is_vacuum(body->materials[m]))
            layer->materials[layer->material_count++] = body->materials[m];
    }
}

/* Tints the image with a material's colour, the more the thicker it is. */
static void tint(cairo_surface_t *image, const float *map, uint32_t colour)
{
    int width = cairo_image_surface_get_width(image), height = cairo_image_surface_get_height(image);
    float thickest = 0;
    for (int i = 0; i < width * height; i++)
        thickest = isfinite(map[i]) ? fmaxf(thickest, map[i]) : thickest;
    uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(image);
    for (int i = 0; pixels && i < width * height; i++) {
        if (!(map[i] > 1e-4f * thickest))
            continue;
        double opacity = 0.15 + 0.55 * fmin(map[i] / thickest, 1);
        uint32_t mixed = 0;
        for (int shift = 0; shift < 32; shift += 8)
            mixed |= (uint32_t)(opacity * ((colour | 0xFF000000) >> shift & 255) +
                                (1 - opacity) * (pixels[i] >> shift & 255))
                     << shift;
        pixels[i] = mixed;
    }
}

static bool paint_thickness(struct syrisc_layout *self, const struct syrisc_layer *layer,
                            const struct syrisc_pose *poses, double depth, const struct syrisc_viewport *port,
                            struct syrisc_error *err)
{
    struct syrisc_view view = {.near = -depth, .far = depth};
    for (int side = 0; side < 2; side++) {
        view.count[side] = lround(2 * port->half[side] * SAMPLES_PER_POINT);
        view.pitch[side] = 1 / (port->scale * SAMPLES_PER_POINT);
        view.origin[side] = view.pitch[side] / 2 - port->half[side] / port->scale;
    }
    size_t bytes = (size_t)(view.count[0] * view.count[1]) * sizeof(float);
    struct syrisc_buffer *maps = syrisc_buffer_acquire(self->queue, bytes * layer->material_count, err);
    float *map = maps ? syrisc_calloc(bytes, 1, err) : NULL;
    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_ARGB32, (int)view.count[0], (int)view.count[1]);
    bool ok = map &&
              (self->projector || (self->projector = syrisc_projector_create(
                                       self->queue, SYRISC_SINGLE, &self->experiment->bodies, err))) &&
              syrisc_projector_project(self->projector, layer, poses, &view, maps, err);
    for (size_t m = 0; ok && m < layer->material_count; m++)
        if ((ok = syrisc_queue_read(self->queue, maps, m * bytes, map, bytes, err)))
            tint(image, map, syrisc_layout_colour(self, layer->materials[m]));
    cairo_t *cairo = self->canvas->cairo;
    cairo_surface_mark_dirty(image);
    cairo_save(cairo);
    cairo_translate(cairo, port->middle[0] - port->half[0], port->middle[1] - port->half[1]);
    cairo_scale(cairo, 1.0 / SAMPLES_PER_POINT, 1.0 / SAMPLES_PER_POINT);
    cairo_set_source_surface(cairo, image, 0, 0);
    cairo_paint(cairo);
    cairo_restore(cairo);
    cairo_surface_destroy(image);
    syrisc_buffer_release(maps);
    free(map);
    return ok;
}

static bool draw_thickness(struct syrisc_layout *self, const struct syrisc_station *station,
                           const struct syrisc_viewport *port, struct syrisc_error *err)
{
    const struct syrisc_material *materials[SYRISC_MAX_MATERIALS_PER_PLANE];
    struct syrisc_layer layer = {.materials = materials};
    struct syrisc_pose *poses = syrisc_calloc(self->experiment->bodies.count, sizeof *poses, err);
    bool ok = poses && (layer.bodies = syrisc_calloc(station->body_count, sizeof(struct syrisc_body *), err));
    for (size_t i = 0; ok && i < self->body_count; i++)
        poses[self->bodies[i].body->index] = pose_in(port, &self->bodies[i].pose);
    double depth = 2 * fmax(port->half[0], port->half[1]) / port->scale;
    for (size_t i = 0; ok && i < station->body_count; i++) {
        const struct syrisc_body *body = station->bodies[i].body;
        if (!can_project(self, &station->bodies[i]))
            continue;
        add_to_layer(&layer, body);
        struct syrisc_bounds own = syrisc_body_bounds(body),
                             box = syrisc_pose_bounds(&poses[body->index], &own);
        double farthest = fmax(-box.low[2], box.high[2]);
        depth = isfinite(farthest) ? fmax(depth, farthest) : depth;
    }
    ok = ok && (!layer.material_count || paint_thickness(self, &layer, poses, depth, port, err));
    free(layer.bodies);
    free(poses);
    return ok;
}

static int by_rank(const void *first, const void *second)
{
    const struct syrisc_rank *a = &((const struct syrisc_placed_body *)first)->body->rank,
                             *b = &((const struct syrisc_placed_body *)second)->body->rank;
    return a->most_size != b->most_size ? (a->most_size < b->most_size) - (a->most_size > b->most_size)
                                        : (a->order < b->order) - (a->order > b->order);
}

bool syrisc_layout_draw_bodies(struct syrisc_layout *self, const struct syrisc_station *station,
                               const struct syrisc_viewport *port, struct syrisc_error *err)
{
    const struct syrisc_placed_body *first = station->bodies, *end = first + station->body_count;
    bool projects = false, is_crowded = station->body_count > MOST_OUTLINES;
    for (const struct syrisc_placed_body *placed = first; placed < end; placed++)
        projects |= can_project(self, placed) && (!placed->body->type->solid || is_crowded);
    cairo_t *cairo = self->canvas->cairo;
    cairo_save(cairo);
    cairo_rectangle(cairo, port->middle[0] - port->half[0], port->middle[1] - port->half[1],
                    2 * port->half[0], 2 * port->half[1]);
    cairo_clip(cairo);
    bool ok = !projects || draw_thickness(self, station, port, err);
    /* The smaller body fills the space that two share, so it is painted later. */
    struct syrisc_placed_body sorted[MOST_OUTLINES];
    size_t count = 0;
    for (const struct syrisc_placed_body *placed = first;
         placed < end && count < MOST_OUTLINES && !(projects && is_crowded); placed++)
        /* A flat body is too thin to show its thickness from its edge. */
        if (is_drawn(placed) && (placed->body->type->solid || !projects ||
                                 (!syrisc_body_is_traced(placed->body) && port->axes[0] == 2)))
            sorted[count++] = *placed;
    qsort(sorted, count, sizeof *sorted, by_rank);
    for (size_t i = 0; i < count; i++)
        draw_outline(self->canvas, &sorted[i], port, !projects);
    cairo_restore(cairo);
    return ok;
}

void syrisc_layout_draw_axis(struct syrisc_layout *self, const struct syrisc_viewport *port)
{
    const struct syrisc_scan *scan = &self->experiment->scan;
    struct syrisc_canvas *canvas = self->canvas;
    const double origin[3] = {scan->axis_offset}, direction[3] = {0, cos(scan->tilt), sin(scan->tilt)};
    double at[2], along[2], length = INFINITY;
    for (int side = 0; side < 2; side++) {
        at[side] = syrisc_viewport_place(port, side, origin[port->axes[side]]);
        along[side] = direction[port->axes[side]];
        length = fmin(length, (port->half[side] - fabs(at[side] - port->middle[side])) / fabs(along[side]));
    }
    if (!scan->rotates || !(length > 0))
        return;
    if (isfinite(length)) {
        syrisc_canvas_line(canvas, at[0] - length * along[0], at[1] - length * along[1],
                           2 * length * along[0], 2 * length * along[1]);
        cairo_set_dash(canvas->cairo, (const double[]){9, 4, 1, 4}, 4, 0);
    } else {
        syrisc_canvas_line(canvas, at[0] - 4, at[1], 8, 0);
        syrisc_canvas_line(canvas, at[0], at[1] - 4, 0, 8);
    }
    syrisc_canvas_stroke(canvas, SYRISC_INK, 1);
    cairo_set_dash(canvas->cairo, NULL, 0, 0);
}
