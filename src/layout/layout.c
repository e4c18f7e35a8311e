/* The beamline as a row of stations. Metres along it and micrometres across it fit one sheet because the
 * stations are evenly spaced, and each has its own scale. */
#include "base/memory.h"
#include "bodies/type.h"
#include "layout/internal.h"

#include <string.h>

enum { LEAST_WIDTH = 940, LEAST_COLUMN = 124, LEFT = 44, RIGHT = 16 };
enum { NAMES = 4, ROW = 14, HALF_PANEL = 62, PANEL = 2 * HALF_PANEL + 30, OPTIC = 7, MOST_OPTICS = 5 };
enum {
    PANELS_TOP = 42 + (NAMES + 1) * ROW,
    RULER = PANELS_TOP + 2 * PANEL + 18,
    BEAMLINE_HEIGHT = RULER + 66
};
static const double BEAM_SHARE = 0.92, LEAST_SHARE = 0.3;

struct panel {
    struct syrisc_layout *layout;
    int axis;
    double middle, column;
    double scales[SYRISC_MOST_STATIONS]; /* points to a metre */
};

static double column_of(double column, size_t station)
{
    return LEFT + column * ((double)station + 0.5);
}

static double reach_of(struct syrisc_span span)
{
    return fmax(fabs(span.low), fabs(span.high));
}

/* A narrower beam is drawn narrower, but never too narrow to see what stands in it. */
static void choose_scales(struct panel *self)
{
    const struct syrisc_layout *layout = self->layout;
    double reaches[SYRISC_MOST_STATIONS], widest = 0;
    for (size_t s = 0; s < layout->station_count; s++) {
        const struct syrisc_station *station = &layout->stations[s];
        reaches[s] =
            fmax(fmax(reach_of(station->arriving[self->axis]), reach_of(station->leaving[self->axis])),
                 fmax(reach_of(station->field[self->axis]), SYRISC_MIN_LENGTH));
        widest = fmax(widest, reaches[s]);
    }
    for (size_t s = 0; s < layout->station_count; s++)
        self->scales[s] = BEAM_SHARE * HALF_PANEL *
                          (LEAST_SHARE + (1 - LEAST_SHARE) * sqrt(reaches[s] / widest)) / reaches[s];
}

static double height_of(const struct panel *self, size_t station, double position)
{
    return self->middle + fmin(fmax(position * self->scales[station], -HALF_PANEL), HALF_PANEL);
}

/* Adds to the path the two rays from a span of one station to that of the next. */
static void add_rays(const struct panel *self, size_t s, struct syrisc_span from, struct syrisc_span to,
                     bool is_closed)
{
    cairo_t *cairo = self->layout->canvas->cairo;
    double left = column_of(self->column, s), right = left + self->column;
    cairo_move_to(cairo, left, height_of(self, s, from.low));
    cairo_line_to(cairo, right, height_of(self, s + 1, to.low));
    (is_closed ? cairo_line_to : cairo_move_to)(cairo, right, height_of(self, s + 1, to.high));
    cairo_line_to(cairo, left, height_of(self, s, from.high));
}

static void draw_beam(const struct panel *self)
{
    const struct syrisc_layout *layout = self->layout;
    const struct syrisc_station *stations = layout->stations;
    struct syrisc_canvas *canvas = layout->canvas;
    for (size_t s = 0; s + 1 < layout->station_count; s++)
        add_rays(self, s, stations[s].leaving[self->axis], stations[s + 1].arriving[self->axis], true);
    syrisc_canvas_colour(canvas, SYRISC_BEAM_COLOUR, 0.3);
    cairo_fill(canvas->cairo);
    for (size_t s = 0; s + 1 < layout->station_count; s++)
        add_rays(self, s, stations[s].leaving[self->axis], stations[s + 1].arriving[self->axis], false);
    syrisc_canvas_stroke(canvas, SYRISC_BEAM_COLOUR, 1);
    for (size_t s = 0; s + 1 < layout->station_count; s++)
        add_rays(self, s, stations[s].field[self->axis], stations[s + 1].field[self->axis], false);
    syrisc_canvas_dash(canvas, SYRISC_FIELD_COLOUR, 1);
    syrisc_canvas_line(canvas, column_of(self->column, 0), self->middle,
                       self->column * (double)(layout->station_count - 1), 0);
    syrisc_canvas_stroke(canvas, 0xBBBBBB, 0.5);
}

static void draw_source(const struct panel *self)
{
    struct syrisc_canvas *canvas = self->layout->canvas;
    double x = column_of(self->column, 0);
    struct syrisc_span beam = self->layout->stations[0].leaving[self->axis];
    if (isfinite(self->layout->stations[0].z)) {
        syrisc_canvas_line(canvas, x, self->middle, 0, 0);
        syrisc_canvas_stroke(canvas, 0xD55E00, 11);
        return;
    }
    for (int front = 0; front < 3; front++)
        syrisc_canvas_line(canvas, x + 7 * front, height_of(self, 0, beam.low), 0,
                           height_of(self, 0, beam.high) - height_of(self, 0, beam.low));
    syrisc_canvas_stroke(canvas, 0xD55E00, 1.5);
}

/* Optics are symbols, but for the height of their outline or opening. */
static void draw_optic(const struct panel *self, size_t s, const struct syrisc_placed_body *placed, double x)
{
    struct syrisc_canvas *canvas = self->layout->canvas;
    cairo_t *cairo = canvas->cairo;
    struct syrisc_span outline = syrisc_layout_outline(placed, self->axis);
    double from = height_of(self, s, outline.low), to = fmax(height_of(self, s, outline.high), from + 1);
    double top = self->middle - HALF_PANEL - 3, bottom = self->middle + HALF_PANEL + 3,
           middle = (from + to) / 2;
    bool is_lens = syrisc_layout_is(placed, "lens"), is_zoned = syrisc_layout_is(placed, "zone_plate");
    bool is_even = syrisc_body_detail(placed->body, &placed->pose).same_along[self->axis];
    x -= OPTIC / 2.0;
    if (is_lens && !is_even) {
        cairo_move_to(cairo, x - 3, from);
        cairo_curve_to(cairo, x + 5, middle, x + 5, middle, x - 3, to);
        cairo_line_to(cairo, x + OPTIC + 3, to);
        cairo_curve_to(cairo, x + OPTIC - 5, middle, x + OPTIC - 5, middle, x + OPTIC + 3, from);
    } else if (syrisc_layout_is(placed, "aperture") && !syrisc_layout_is_stop(placed)) {
        cairo_rectangle(cairo, x, top, OPTIC, from - top);
        cairo_rectangle(cairo, x, to, OPTIC, bottom - to);
    } else if (is_zoned && !is_even) {
        for (int zone = -12; zone <= 12; zone += 2) {
            double half = copysign(to - middle, zone), inner = half * sqrt((abs(zone) - 1) / 12.0);
            if (zone)
                cairo_rectangle(cairo, x, middle + inner, OPTIC, half * sqrt(abs(zone) / 12.0) - inner);
        }
    } else if (syrisc_layout_is(placed, "grating") && !is_even) {
        for (int bar = 0; from + 8 * bar < to; bar++)
            cairo_rectangle(cairo, x, from + 8 * bar, OPTIC, fmin(4, to - from - 8 * bar));
    } else {
        cairo_rectangle(cairo, x, from, OPTIC, to - from);
    }
    syrisc_canvas_colour(canvas, SYRISC_OPTIC_COLOUR, syrisc_layout_is(placed, "filter") ? 0.35 : 0.9);
    cairo_fill(cairo);
}

static bool draw_plane(const struct panel *self, size_t s, struct syrisc_error *err)
{
    const struct syrisc_station *station = &self->layout->stations[s];
    const struct syrisc_viewport port = {.middle = {column_of(self->column, s), self->middle},
                                         .half = {fmin(round(0.42 * self->column), 80), HALF_PANEL},
                                         .axes = {2, self->axis},
                                         .scale = self->scales[s]};
    size_t optics = 0, drawn = 0;
    bool is_staged = false;
    for (size_t i = 0; i < station->body_count; i++) {
        optics += station->bodies[i].body->type->is_optic;
        is_staged |= station->bodies[i].body->on_stage;
    }
    if (optics < station->body_count && !syrisc_layout_draw_bodies(self->layout, station, &port, err))
        return false;
    if (is_staged)
        syrisc_layout_draw_axis(self->layout, &port);
    double first = port.middle[0] - ((double)SYRISC_MIN(optics, MOST_OPTICS) - 1) * OPTIC;
    for (size_t i = 0; i < station->body_count && drawn < MOST_OPTICS; i++)
        if (station->bodies[i].body->type->is_optic)
            draw_optic(self, s, &station->bodies[i], first + 2.0 * OPTIC * (double)drawn++);
    return true;
}

static bool draw_panel(struct syrisc_layout *layout, int axis, double column, struct syrisc_error *err)
{
    struct syrisc_canvas *canvas = layout->canvas;
    struct panel self = {.layout = layout,
                         .axis = axis,
                         .middle = PANELS_TOP + (1 - axis) * PANEL + HALF_PANEL,
                         .column = column};
    choose_scales(&self);
    syrisc_canvas_text(canvas, 26, self.middle, (struct syrisc_lettering){12, 0.5, PANEL, .runs_up = true},
                       axis ? "From the side (y)" : "From above (x)");
    draw_beam(&self);
    draw_source(&self);
    for (size_t s = 1; s < layout->station_count; s++) {
        struct syrisc_span field = layout->stations[s].field[axis];
        double x = column_of(column, s), top = height_of(&self, s, field.low);
        if (s < layout->first_detector && !draw_plane(&self, s, err))
            return false;
        if (s >= layout->first_detector) {
            cairo_rectangle(canvas->cairo, x, top, OPTIC, fmax(height_of(&self, s, field.high) - top, 2));
            syrisc_canvas_colour(canvas, SYRISC_FIELD_COLOUR, 1);
            cairo_fill(canvas->cairo);
        }
        syrisc_canvas_printf(canvas, x, self.middle + HALF_PANEL + 17,
                             (struct syrisc_lettering){10, 0.5, column - 8, .is_faint = true}, "field %s",
                             syrisc_canvas_length(field.high - field.low).text);
    }
    if (isfinite(layout->beam_width[axis]))
        syrisc_canvas_printf(canvas, column_of(column, 0), self.middle + HALF_PANEL + 17,
                             (struct syrisc_lettering){10, 0.5, column - 8, .is_faint = true},
                             "beam %s at z = 0", syrisc_canvas_length(layout->beam_width[axis]).text);
    return true;
}

/* ---- Captions: a heading, and fainter lines below it. ---- */

static bool caption_source(const struct syrisc_layout *self, struct syrisc_texts *lines,
                           struct syrisc_error *err)
{
    const struct syrisc_source *source = &self->experiment->source;
    const struct syrisc_spectrum *spectrum = &source->spectrum;
    const struct syrisc_entry *type = syrisc_section_find(source->section, "type"),
                              *preset = syrisc_section_find(source->section, "preset"),
                              *period = syrisc_section_find(source->section, "grating_period");
    return syrisc_texts_add(lines, err, "source") &&
           syrisc_texts_add(lines, err, "%s",
                            preset                    ? preset->value
                            : type                    ? type->value
                            : isinf(source->distance) ? "plane wave"
                                                      : "cone beam") &&
           (spectrum->count > 1 ? syrisc_texts_add(lines, err, "%.3g to %.3g keV", spectrum->energies[0],
                                                   spectrum->energies[spectrum->count - 1])
                                : syrisc_texts_add(lines, err, "%.5g keV", spectrum->energies[0])) &&
           (!(source->size[0] + source->size[1] > 0) ||
            syrisc_texts_add(lines, err, "spot %s × %s", syrisc_canvas_length(source->size[0]).text,
                             syrisc_canvas_length(source->size[1]).text)) &&
           (!period || syrisc_texts_add(lines, err, "grating, period %s", period->value));
}

static bool caption_detector(const struct syrisc_layout *self, size_t s, struct syrisc_texts *lines,
                             struct syrisc_error *err)
{
    const struct syrisc_detector *detector = &self->experiment->detector;
    size_t distances = detector->distances.count;
    double enlargement = syrisc_magnification(self->experiment, self->stations[s].z) /
                         syrisc_magnification(self->experiment, self->plan->specimen.distance);
    return syrisc_texts_add(lines, err, "detector") &&
           syrisc_texts_add(lines, err, "%ld × %ld pixels", detector->pixels[0], detector->pixels[1]) &&
           syrisc_texts_add(lines, err, "of %s", syrisc_canvas_length(detector->pitch[0]).text) &&
           (enlargement < 1.005 || syrisc_texts_add(lines, err, "cone magnifies %.3g ×", enlargement)) &&
           (distances < 3 || syrisc_texts_add(lines, err, "%s of %zu distances",
                                              s == self->first_detector ? "first" : "last", distances));
}

static bool caption_plane(const struct syrisc_station *station, struct syrisc_texts *lines,
                          struct syrisc_error *err)
{
    const struct syrisc_body *body = station->bodies[0].body;
    size_t count = station->body_count, named = count > NAMES + 1 ? NAMES : count;
    bool ok = true;
    for (size_t i = 0; ok && i < named; i++) {
        const struct syrisc_body *other = station->bodies[i].body;
        bool tells_type = count > 1 && other->type->is_optic && other->section->name;
        ok = syrisc_texts_add(lines, err, "%s%s%s", other->name, tells_type ? ": " : "",
                              tells_type ? other->type->name : "");
    }
    if (count > 1)
        return ok && (named == count || syrisc_texts_add(lines, err, "and %zu more", count - named));
    ok = ok &&
         (body->section->name ? syrisc_texts_add(lines, err, "%s, %s", body->type->name,
                                                 syrisc_material_name(body->materials[0]))
                              : syrisc_texts_add(lines, err, "%s", syrisc_material_name(body->materials[0])));
    static const char *const keys[] = {"period", "outer_zone", "count", "size", "thickness"};
    for (size_t i = 0; ok && body->type->is_optic && lines->count <= NAMES && i < SYRISC_COUNT_OF(keys);
         i++) {
        const struct syrisc_entry *entry = syrisc_section_find(body->section, keys[i]);
        ok = !entry || syrisc_texts_add(lines, err, "%s %s", entry->key, entry->value);
    }
    return ok;
}

static bool draw_caption(struct syrisc_layout *self, size_t s, double column, struct syrisc_error *err)
{
    const struct syrisc_station *station = &self->stations[s];
    struct syrisc_texts lines = {0};
    bool ok = !s                         ? caption_source(self, &lines, err)
              : s < self->first_detector ? caption_plane(station, &lines, err)
                                         : caption_detector(self, s, &lines, err);
    for (size_t i = 0; i < lines.count; i++) {
        bool is_name = !i || station->body_count > 1;
        syrisc_canvas_text(
            self->canvas, column_of(column, s), 42 + ROW * (double)i,
            (struct syrisc_lettering){is_name ? 12 : 10, 0.5, column - 8, .is_faint = !is_name},
            lines.items[i]);
    }
    syrisc_texts_clear(&lines);
    return ok;
}

static void draw_ruler(struct syrisc_layout *self, double column)
{
    struct syrisc_canvas *canvas = self->canvas;
    const struct syrisc_lettering gap = {12, 0.5, .room = column - 8},
                                  place = {10, 0.5, column - 8, .is_faint = true};
    for (size_t s = 0; s < self->station_count; s++) {
        const struct syrisc_station *station = &self->stations[s];
        double x = column_of(column, s);
        if (isinf(station->z))
            continue;
        syrisc_canvas_line(canvas, x, RULER - 5, 0, 10);
        if (s && isfinite(station[-1].z))
            syrisc_canvas_line(canvas, x, RULER, -column, 0);
        syrisc_canvas_stroke(canvas, SYRISC_INK, 1);
        if (s && isfinite(station[-1].z))
            syrisc_canvas_text(canvas, x - column / 2, RULER - 6, gap,
                               syrisc_canvas_length(station->z - station[-1].last_z).text);
        bool is_joined = station->last_z > station->z;
        syrisc_canvas_printf(canvas, x, RULER + 18, place, "z = %s%s%s",
                             syrisc_canvas_length(station->z).text, is_joined ? " to " : "",
                             is_joined ? syrisc_canvas_length(station->last_z).text : "");
    }
    syrisc_canvas_printf(canvas, 24, RULER + 44,
                         (struct syrisc_lettering){10, 0, LEAST_WIDTH - 48, .is_faint = true},
                         "The beam is yellow, and the detector's field of view is dashed%s. Distances are "
                         "not to scale, and each plane has its own scale.",
                         self->experiment->scan.rotates ? "; the axis of rotation is black" : "");
}

static const struct syrisc_station *find_sample(const struct syrisc_layout *self)
{
    for (const struct syrisc_station *station = self->stations + 1;
         station < self->stations + self->first_detector; station++)
        for (size_t i = 0; i < station->body_count; i++)
            if (station->bodies[i].body == self->plan->specimen.body &&
                !self->plan->specimen.body->type->is_optic)
                return station;
    return NULL;
}

static bool draw(struct syrisc_layout *self, const struct syrisc_frame *frame, double scale,
                 struct syrisc_error *err)
{
    const struct syrisc_station *sample = find_sample(self);
    int width = SYRISC_MAX(LEAST_WIDTH, LEFT + RIGHT + LEAST_COLUMN * (int)self->station_count);
    double column = (double)(width - LEFT - RIGHT) / (double)self->station_count;
    syrisc_canvas_begin(self->canvas, width, BEAMLINE_HEIGHT + (sample ? SYRISC_CLOSE_UP_HEIGHT : 0), scale);
    if (self->experiment->scan.section)
        syrisc_canvas_printf(self->canvas, 24, 18, (struct syrisc_lettering){10, 0, width, .is_faint = true},
                             "Projection %zu of %zu", frame->number,
                             self->experiment->scan.counts[SYRISC_PROJECTION]);
    bool ok = draw_panel(self, 1, column, err) && draw_panel(self, 0, column, err);
    for (size_t s = 0; ok && s < self->station_count; s++)
        ok = draw_caption(self, s, column, err);
    draw_ruler(self, column);
    ok = ok && (!sample || syrisc_layout_draw_close_up(self, sample, BEAMLINE_HEIGHT, width, err));
    if (!ok)
        syrisc_canvas_clear(self->canvas);
    return ok;
}

bool syrisc_layout_draw(const struct syrisc_plan *plan, const struct syrisc_frame *frame,
                        struct syrisc_queue *queue, struct syrisc_canvas *canvas, double scale,
                        struct syrisc_error *err)
{
    struct syrisc_layout self = {
        .plan = plan, .experiment = plan->experiment, .canvas = canvas, .queue = queue};
    bool ok = syrisc_layout_arrange(&self, frame, err);
    if (ok)
        syrisc_layout_trace(&self, frame->time);
    ok = ok && draw(&self, frame, scale, err);
    syrisc_projector_destroy(self.projector);
    free(self.bodies);
    return ok;
}
