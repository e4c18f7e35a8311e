#include "io/plot.h"

#include "base/memory.h"
#include "io/plot_canvas.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    WIDTH = 720,
    LEFT = 84,
    RIGHT = WIDTH - 28,
    TOP = 44,
    BOTTOM = 380,
    LEGEND = BOTTOM + 70,
    LEGEND_ROW = 20
};
enum { TEXT_SIZE = 13, SWATCH = 34, MOST_DECADES = 16 };

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const uint32_t colours[] = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                   0xE69F00, 0x56B4E9, 0x000000, 0x999999};

/* Values are logarithms on a logarithmic axis. */
struct axis {
    bool is_log;
    double low, high, step;
    double start, end; /* on the sheet */
};

static double scaled(bool is_log, double value)
{
    return is_log ? log10(value) : value;
}

static double place_of(const struct axis *axis, double value)
{
    return axis->start + (value - axis->low) / (axis->high - axis->low) * (axis->end - axis->start);
}

static void round_ends(struct axis *axis)
{
    if (axis->is_log) {
        axis->low = fmax(axis->low, axis->high - MOST_DECADES);
        axis->step = fmax(ceil((axis->high - axis->low) / 8), 1);
    } else {
        if (axis->high - axis->low <= 1e-9 * fabs(axis->high)) {
            double margin = axis->high != 0 ? fabs(axis->high) / 10 : 1;
            axis->low -= margin;
            axis->high += margin;
        }
        double rough = (axis->high - axis->low) / 8, decade = pow(10, floor(log10(rough)));
        axis->step = decade * (rough <= decade ? 1 : rough <= 2 * decade ? 2 : rough <= 5 * decade ? 5 : 10);
    }
    axis->low = floor(axis->low / axis->step + 1e-6) * axis->step;
    axis->high = fmax(ceil(axis->high / axis->step - 1e-6) * axis->step, axis->low + axis->step);
}

static void fit_axes(const struct syrisc_plot *plot, struct axis axes[2])
{
    axes[0] = (struct axis){plot->log_x, INFINITY, -INFINITY, 0, LEFT, RIGHT};
    axes[1] = (struct axis){plot->log_y, INFINITY, -INFINITY, 0, BOTTOM, TOP};
    for (size_t c = 0; c < plot->curve_count; c++)
        for (size_t i = 0; i < plot->curves[c].count; i++) {
            double values[] = {scaled(plot->log_x, plot->curves[c].x[i]),
                               scaled(plot->log_y, plot->curves[c].y[i])};
            for (int a = 0; a < 2 && fabs(values[0]) < 1e300 && fabs(values[1]) < 1e300; a++) {
                axes[a].low = fmin(axes[a].low, values[a]);
                axes[a].high = fmax(axes[a].high, values[a]);
            }
        }
    for (int a = 0; a < 2; a++) {
        if (axes[a].low > axes[a].high || fmax(-axes[a].low, axes[a].high) < 1e-290)
            axes[a].low = axes[a].high = 0;
        round_ends(&axes[a]);
    }
}

static void draw_tick(struct syrisc_canvas *canvas, const struct axis *axis, bool is_x, double value,
                      bool is_labelled)
{
    double place = place_of(axis, value);
    struct syrisc_point ends[2][2] = {{{LEFT, place}, {RIGHT, place}}, {{place, BOTTOM}, {place, TOP}}};
    syrisc_canvas_line(canvas, ends[is_x], 2, (struct syrisc_pen){is_labelled ? 0xD8D8D8 : 0xF0F0F0, 1});
    if (!is_labelled)
        return;
    struct syrisc_string label = {0};
    double largest = fmax(-axis->low, axis->high), number = axis->is_log ? pow(10, value) : value;
    int digits = axis->is_log ? 1 : (int)(floor(log10(largest) + 1e-9) - floor(log10(axis->step) + 1e-9)) + 1;
    syrisc_string_printf(&label, "%.*g", !axis->is_log && largest >= 1e5 ? digits : SYRISC_MAX(digits, 5),
                         number);
    struct syrisc_point places[] = {{LEFT - 6, place + 4}, {place, BOTTOM + 18}};
    if (!label.failed)
        syrisc_canvas_text(canvas, places[is_x], label.data,
                           (struct syrisc_lettering){.size = 12, .anchor = is_x ? 0.5 : 1});
    free(label.data);
}

static void draw_ticks(struct syrisc_canvas *canvas, const struct axis *axis, bool is_x)
{
    long first = lround(axis->low / axis->step), last = lround(axis->high / axis->step);
    for (long i = first; i <= last; i++) {
        draw_tick(canvas, axis, is_x, (double)i * axis->step, true);
        for (int digit = 2; axis->is_log && axis->step == 1 && i < last && digit < 10; digit++)
            draw_tick(canvas, axis, is_x, (double)i + log10(digit),
                      last - first <= 2 && (digit == 2 || digit == 5));
    }
}

/* Shrinks a text that would not fit. */
static void draw_caption(struct syrisc_canvas *canvas, struct syrisc_point place, const char *text,
                         double room, struct syrisc_lettering lettering)
{
    if (text && *text) {
        lettering.size *= fmin(1, room / syrisc_font_width(text, lettering.size));
        syrisc_canvas_text(canvas, place, text, lettering);
    }
}

static void draw_frame(struct syrisc_canvas *canvas, const struct syrisc_plot *plot,
                       const struct axis axes[2])
{
    const double middle = (LEFT + RIGHT) / 2.0;
    const struct syrisc_point corners[] = {{LEFT, TOP}, {LEFT, BOTTOM}, {RIGHT, BOTTOM}};
    draw_ticks(canvas, &axes[0], true);
    draw_ticks(canvas, &axes[1], false);
    syrisc_canvas_line(canvas, corners, 3, (struct syrisc_pen){0x444444, 1});
    draw_caption(canvas, (struct syrisc_point){middle, TOP - 18}, plot->title, RIGHT - LEFT,
                 (struct syrisc_lettering){16, 0.5, false});
    draw_caption(canvas, (struct syrisc_point){middle, BOTTOM + 42}, plot->x_label, RIGHT - LEFT,
                 (struct syrisc_lettering){TEXT_SIZE, 0.5, false});
    draw_caption(canvas, (struct syrisc_point){20, (TOP + BOTTOM) / 2.0}, plot->y_label, BOTTOM - TOP,
                 (struct syrisc_lettering){TEXT_SIZE, 0.5, true});
}

static struct syrisc_pen pen_of(size_t curve, bool is_dot)
{
    return (struct syrisc_pen){colours[curve % SYRISC_COUNT_OF(colours)], is_dot ? 7 : 1.8};
}

/* A point that the axes cannot show breaks the line. */
static bool draw_curve(struct syrisc_canvas *canvas, const struct syrisc_curve *curve, size_t index,
                       const struct axis axes[2], struct syrisc_error *err)
{
    struct syrisc_point *points = syrisc_calloc(curve->count, sizeof *points, err);
    size_t count = 0;
    for (size_t i = 0; points && i <= curve->count; i++) {
        struct syrisc_point point = {NAN, NAN};
        if (i < curve->count)
            point = (struct syrisc_point){place_of(&axes[0], scaled(axes[0].is_log, curve->x[i])),
                                          place_of(&axes[1], scaled(axes[1].is_log, curve->y[i]))};
        if (point.x > LEFT - 1 && point.x < RIGHT + 1 && point.y > TOP - 1 && point.y < BOTTOM + 1) {
            points[count++] = point;
            if (curve->markers)
                syrisc_canvas_line(canvas, &point, 1, pen_of(index, true));
        } else {
            syrisc_canvas_line(canvas, points, count, pen_of(index, count == 1));
            count = 0;
        }
    }
    bool ok = points;
    free(points);
    return ok;
}

/* It lies below the plot, where it hides nothing. Returns its lower edge; without a canvas, it only measures.
 */
static long draw_legend(struct syrisc_canvas *canvas, const struct syrisc_plot *plot)
{
    double x = RIGHT, y = LEGEND - LEGEND_ROW;
    for (size_t c = 0; c < plot->curve_count; c++) {
        const char *label = plot->curves[c].label;
        if (!label || !*label)
            continue;
        double width = SWATCH + 1.05 * syrisc_font_width(label, TEXT_SIZE);
        if (x + width > RIGHT) {
            x = LEFT;
            y += LEGEND_ROW;
        }
        if (canvas) {
            syrisc_canvas_line(canvas, (struct syrisc_point[]){{x, y - 4}, {x + 26, y - 4}}, 2,
                               pen_of(c, false));
            syrisc_canvas_line(canvas, &(struct syrisc_point){x + 13, y - 4}, plot->curves[c].markers,
                               pen_of(c, true));
            draw_caption(canvas, (struct syrisc_point){x + SWATCH, y}, label, RIGHT - LEFT - SWATCH,
                         (struct syrisc_lettering){.size = TEXT_SIZE});
        }
        x += width + 20;
    }
    return (long)y + 14;
}

bool syrisc_plot_write(const struct syrisc_plot *plot, const char *path, struct syrisc_error *err)
{
    const char *extension = strrchr(path, '.');
    bool as_png = extension && !strcasecmp(extension, ".png");
    if (!as_png && !(extension && !strcasecmp(extension, ".svg")))
        return syrisc_refuse(err, "%s: the name of a plot must end in .svg or .png", path);
    struct axis axes[2];
    fit_axes(plot, axes);
    struct syrisc_canvas canvas;
    bool ok = syrisc_canvas_begin(&canvas, WIDTH, draw_legend(NULL, plot), as_png, err);
    if (ok) {
        draw_frame(&canvas, plot, axes);
        draw_legend(&canvas, plot);
    }
    for (size_t c = 0; ok && c < plot->curve_count; c++)
        ok = draw_curve(&canvas, &plot->curves[c], c, axes, err);
    ok = ok && syrisc_canvas_save(&canvas, path, err);
    syrisc_canvas_clear(&canvas);
    return ok;
}
