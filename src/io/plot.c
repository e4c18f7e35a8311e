#include "io/plot.h"

#include "base/memory.h"

#include <math.h>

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
static const double LINE_WIDTH = 1.8, DOT_WIDTH = 7;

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

static double draw_text(struct syrisc_canvas *sheet, double x, double y, const char *text, double size,
                        double anchor, double room)
{
    return syrisc_canvas_text(sheet, x, y,
                              (struct syrisc_lettering){.size = size, .anchor = anchor, .room = room}, text);
}

static void draw_tick(struct syrisc_canvas *sheet, const struct axis *axis, bool is_x, double value,
                      bool is_labelled)
{
    double place = place_of(axis, value);
    if (is_x)
        syrisc_canvas_line(sheet, place, TOP, 0, BOTTOM - TOP);
    else
        syrisc_canvas_line(sheet, LEFT, place, RIGHT - LEFT, 0);
    syrisc_canvas_stroke(sheet, is_labelled ? 0xD8D8D8 : 0xF0F0F0, 1);
    if (!is_labelled)
        return;
    struct syrisc_string label = {0};
    double largest = fmax(-axis->low, axis->high), number = axis->is_log ? pow(10, value) : value;
    int digits = axis->is_log ? 1 : (int)(floor(log10(largest) + 1e-9) - floor(log10(axis->step) + 1e-9)) + 1;
    syrisc_string_printf(&label, "%.*g", !axis->is_log && largest >= 1e5 ? digits : SYRISC_MAX(digits, 5),
                         number);
    draw_text(sheet, is_x ? place : LEFT - 6, is_x ? BOTTOM + 18 : place + 4, label.data, 12, is_x ? 0.5 : 1,
              56);
    free(label.data);
}

static void draw_ticks(struct syrisc_canvas *sheet, const struct axis *axis, bool is_x)
{
    long first = lround(axis->low / axis->step), last = lround(axis->high / axis->step);
    for (long i = first; i <= last; i++) {
        draw_tick(sheet, axis, is_x, (double)i * axis->step, true);
        for (int digit = 2; axis->is_log && axis->step == 1 && i < last && digit < 10; digit++)
            draw_tick(sheet, axis, is_x, (double)i + log10(digit),
                      last - first <= 2 && (digit == 2 || digit == 5));
    }
}

static void draw_frame(struct syrisc_canvas *sheet, const struct syrisc_plot *plot, const struct axis axes[2])
{
    const double middle = (LEFT + RIGHT) / 2.0;
    draw_ticks(sheet, &axes[0], true);
    draw_ticks(sheet, &axes[1], false);
    syrisc_canvas_line(sheet, LEFT, TOP, 0, BOTTOM - TOP);
    cairo_line_to(sheet->cairo, RIGHT, BOTTOM);
    syrisc_canvas_stroke(sheet, 0x444444, 1);
    draw_text(sheet, middle, TOP - 18, plot->title, 16, 0.5, RIGHT - LEFT);
    draw_text(sheet, middle, BOTTOM + 42, plot->x_label, TEXT_SIZE, 0.5, RIGHT - LEFT);
    syrisc_canvas_text(sheet, 16, (TOP + BOTTOM) / 2.0,
                       (struct syrisc_lettering){TEXT_SIZE, 0.5, BOTTOM - TOP, .runs_up = true},
                       plot->y_label);
}

static bool locate(const struct syrisc_curve *curve, size_t index, const struct axis axes[2], double point[2])
{
    if (index >= curve->count)
        return false;
    point[0] = place_of(&axes[0], scaled(axes[0].is_log, curve->x[index]));
    point[1] = place_of(&axes[1], scaled(axes[1].is_log, curve->y[index]));
    return point[0] > LEFT - 1 && point[0] < RIGHT + 1 && point[1] > TOP - 1 && point[1] < BOTTOM + 1;
}

/* A point that the axes cannot show breaks the line, and one that is left alone becomes a dot. */
static void draw_curve(struct syrisc_canvas *sheet, const struct syrisc_curve *curve, uint32_t colour,
                       const struct axis axes[2])
{
    double point[2], other[2];
    for (size_t i = 0; i < curve->count; i++)
        if (locate(curve, i, axes, point))
            cairo_line_to(sheet->cairo, point[0], point[1]);
        else
            cairo_new_sub_path(sheet->cairo);
    syrisc_canvas_stroke(sheet, colour, LINE_WIDTH);
    for (size_t i = 0; i < curve->count; i++)
        if (locate(curve, i, axes, point) &&
            (curve->markers || !(locate(curve, i - 1, axes, other) || locate(curve, i + 1, axes, other))))
            syrisc_canvas_line(sheet, point[0], point[1], 0, 0);
    syrisc_canvas_stroke(sheet, colour, DOT_WIDTH);
}

/* The legend lies below the plot, where it hides nothing. Returns the height of the sheet. */
static int draw_plot(struct syrisc_canvas *sheet, const struct syrisc_plot *plot)
{
    struct axis axes[2];
    fit_axes(plot, axes);
    draw_frame(sheet, plot, axes);
    int y = LEGEND - LEGEND_ROW;
    double x = RIGHT;
    for (size_t c = 0; c < plot->curve_count; c++) {
        const struct syrisc_curve *curve = &plot->curves[c];
        uint32_t colour = syrisc_canvas_palette(c);
        draw_curve(sheet, curve, colour, axes);
        double width = draw_text(sheet, 0, -100, curve->label, TEXT_SIZE, 0, RIGHT - LEFT - SWATCH);
        if (width == 0)
            continue;
        if (x + SWATCH + width > RIGHT)
            x = LEFT, y += LEGEND_ROW;
        syrisc_canvas_line(sheet, x, y - 4, 26, 0);
        syrisc_canvas_stroke(sheet, colour, LINE_WIDTH);
        if (curve->markers)
            syrisc_canvas_line(sheet, x + 13, y - 4, 0, 0);
        syrisc_canvas_stroke(sheet, colour, DOT_WIDTH);
        x += SWATCH + draw_text(sheet, x + SWATCH, y, curve->label, TEXT_SIZE, 0, RIGHT - LEFT - SWATCH) + 20;
    }
    return y + 14;
}

void syrisc_plot_draw(const struct syrisc_plot *plot, struct syrisc_canvas *canvas, double scale)
{
    syrisc_canvas_begin(canvas, 1, 1, 1);
    int height = draw_plot(canvas, plot);
    syrisc_canvas_clear(canvas);
    syrisc_canvas_begin(canvas, WIDTH, height, scale);
    draw_plot(canvas, plot);
}

bool syrisc_plot_write(const struct syrisc_plot *plot, const char *path, struct syrisc_error *err)
{
    double scale;
    struct syrisc_canvas canvas;
    if (!syrisc_canvas_scale_for(path, &scale, err))
        return false;
    syrisc_plot_draw(plot, &canvas, scale);
    return syrisc_canvas_save(&canvas, path, err);
}
