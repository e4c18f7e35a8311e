/* The sample from three sides on one scale, with the field of view and the bodies' names. */
#include "base/memory.h"
#include "bodies/type.h"
#include "layout/internal.h"

enum { MARGIN = 24, SIDE = 212, GAP = 20, HEADING = 44, MOST_NAMES = 12, NAME_ROW = 17 };

struct name {
    const struct syrisc_placed_body *placed;
    double point[2];
};

/* Holds the field of view and all that has ends. */
static struct syrisc_viewport frame_station(const struct syrisc_station *station)
{
    struct syrisc_span spans[3] = {station->field[0], station->field[1], {0, 0}};
    for (size_t i = 0; i < station->body_count; i++)
        for (int axis = 0; !station->bodies[i].body->type->is_optic && axis < 3; axis++) {
            struct syrisc_span outline = syrisc_layout_outline(&station->bodies[i], axis);
            if (isfinite(outline.high - outline.low))
                spans[axis] = (struct syrisc_span){fmin(spans[axis].low, outline.low),
                                                   fmax(spans[axis].high, outline.high)};
        }
    struct syrisc_viewport port = {.half = {SIDE / 2.0, SIDE / 2.0}};
    double widest = SYRISC_MIN_LENGTH;
    for (int axis = 0; axis < 3; axis++) {
        port.centre[axis] = (spans[axis].low + spans[axis].high) / 2;
        widest = fmax(widest, spans[axis].high - spans[axis].low);
    }
    port.scale = 0.9 * SIDE / widest;
    return port;
}

/* Adds to the path what lies within the spans of x and y. */
static void add_spans(cairo_t *cairo, const struct syrisc_viewport *port, const struct syrisc_span spans[2])
{
    double from[2], to[2];
    for (int side = 0; side < 2; side++) {
        int axis = port->axes[side];
        from[side] = port->middle[side] - port->half[side];
        to[side] = port->middle[side] + port->half[side];
        if (axis < 2) {
            from[side] = syrisc_viewport_place(port, side, spans[axis].low);
            to[side] = fmax(syrisc_viewport_place(port, side, spans[axis].high), from[side] + 1);
        }
    }
    cairo_rectangle(cairo, from[0], from[1], to[0] - from[0], to[1] - from[1]);
}

static int by_height(const void *first, const void *second)
{
    const struct name *a = first, *b = second;
    return (a->point[1] > b->point[1]) - (a->point[1] < b->point[1]);
}

static void draw_names(struct syrisc_layout *self, const struct syrisc_station *station,
                       const struct syrisc_viewport *port, double right)
{
    struct syrisc_canvas *canvas = self->canvas;
    struct name names[MOST_NAMES];
    size_t count = 0, left_out = 0;
    for (const struct syrisc_placed_body *placed = station->bodies;
         placed < station->bodies + station->body_count; placed++) {
        if (placed->body->type->is_optic)
            continue;
        if (count < MOST_NAMES && syrisc_layout_find_body(placed, port, names[count].point))
            names[count++].placed = placed;
        else
            left_out++;
    }
    qsort(names, count, sizeof *names, by_height);
    double x = port->middle[0] + port->half[0] + 30, y = port->middle[1] - port->half[1] - NAME_ROW + 6;
    double bottom = port->middle[1] + port->half[1] - 6;
    const struct syrisc_lettering style = {.size = 11, .room = right - x};
    for (size_t i = 0; i < count; i++) {
        const struct syrisc_body *body = names[i].placed->body;
        y = fmax(y + NAME_ROW, fmin(names[i].point[1], bottom - NAME_ROW * (double)(count - 1 - i)));
        cairo_move_to(canvas->cairo, names[i].point[0], names[i].point[1]);
        cairo_line_to(canvas->cairo, x - 14, y);
        cairo_line_to(canvas->cairo, x - 4, y);
        syrisc_canvas_stroke(canvas, SYRISC_FAINT_INK, 0.5);
        syrisc_canvas_line(canvas, names[i].point[0], names[i].point[1], 0, 0);
        syrisc_canvas_stroke(canvas, SYRISC_INK, 3);
        const char *type = body->section->name ? body->type->name : "";
        syrisc_canvas_printf(canvas, x, y + 4, style, "%s: %s%s%s%s", body->name, type, *type ? " of " : "",
                             syrisc_material_name(body->materials[0]),
                             body->material_count > 1 ? " and others" : "");
    }
    if (left_out)
        syrisc_canvas_printf(canvas, x, bottom + 22, style, "and %zu more", left_out);
}

bool syrisc_layout_draw_close_up(struct syrisc_layout *self, const struct syrisc_station *station, double top,
                                 double width, struct syrisc_error *err)
{
    static const struct {
        const char *title;
        int axes[2];
    } views[] = {{"From the side (z →, y ↓)", {2, 1}},
                 {"From above (z →, x ↓)", {2, 0}},
                 {"Along the beam (x →, y ↓)", {0, 1}}};
    struct syrisc_canvas *canvas = self->canvas;
    struct syrisc_viewport port = frame_station(station);
    syrisc_canvas_printf(canvas, MARGIN, top + 14, (struct syrisc_lettering){.size = 13, .room = width},
                         "The sample at z = %s, to scale", syrisc_canvas_length(station->z).text);
    for (int i = 0; i < 3; i++) {
        double left = MARGIN + i * (SIDE + GAP);
        port.middle[0] = left + SIDE / 2.0;
        port.middle[1] = top + HEADING + SIDE / 2.0;
        port.axes[0] = views[i].axes[0];
        port.axes[1] = views[i].axes[1];
        syrisc_canvas_text(canvas, left, top + HEADING - 7,
                           (struct syrisc_lettering){.size = 11, .room = SIDE, .is_faint = true},
                           views[i].title);
        if (!syrisc_layout_draw_bodies(self, station, &port, err))
            return false;
        add_spans(canvas->cairo, &port, station->field);
        syrisc_canvas_dash(canvas, SYRISC_FIELD_COLOUR, 1);
        cairo_rectangle(canvas->cairo, left, top + HEADING, SIDE, SIDE);
        syrisc_canvas_stroke(canvas, 0xCCCCCC, 1.5);
        if (self->plan->specimen.body && self->plan->specimen.body->on_stage)
            syrisc_layout_draw_axis(self, &port);
    }
    draw_names(self, station, &port, width - MARGIN / 2.0);
    double y = top + HEADING + SIDE + 16,
           bar = syrisc_canvas_scale_bar(canvas, MARGIN, y, SIDE / 2.0, 1 / port.scale);
    syrisc_canvas_text(canvas, MARGIN + bar * port.scale + 8, y + 4,
                       (struct syrisc_lettering){.size = 11, .room = SIDE}, syrisc_canvas_length(bar).text);
    return true;
}
