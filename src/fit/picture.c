/* The measurement, the model and their difference side by side. */
#include "base/memory.h"
#include "fit/fit.h"
#include "io/plot.h"

#include <gsl/gsl_statistics_float.h>

enum {
    PANELS = 3,
    LONG_SIDE = 840,
    SIDE = 280,
    LEAST_SIDE = 90,
    GAP = 20,
    TITLE = 28,
    LEGEND = 44,
    TEXT_SIZE = 13
};
/* The share of the pixels that may lie beyond each end of a scale. */
static const double CLIPPED = 0.001;
enum { LEFT_OUT = 0xE8D9A8, BELOW = 0x0072B2, ABOVE = 0xD55E00, MOST_SHOWN = 2048 };

static const char *const titles[PANELS] = {"measured", "model", "measured \xE2\x88\x92 model"};

/* One image, or a sinogram of the first plane. */
struct cut {
    size_t first, row_stride, size[2];
    size_t steps[2], shown[2]; /* a large one is thinned out */
};

static float value_at(const struct syrisc_fit *self, int panel, size_t pixel)
{
    float measured = self->data.pixels[pixel], model = (float)syrisc_fit_prediction(self, pixel);
    return panel == 0 ? measured : panel == 1 ? model : measured - model;
}

static size_t worst_image(const struct syrisc_fit *self)
{
    size_t worst = 0, area = self->data.area;
    double most = 0;
    for (size_t i = 0; i < self->data.images; i++) {
        const float *residuals = self->linear.residuals + i * area;
        double square = syrisc_dot(residuals, residuals, area);
        worst = square > most ? i : worst;
        most = fmax(most, square);
    }
    return worst;
}

static bool draw_profile(const struct syrisc_fit *self, struct syrisc_canvas *canvas, double scale,
                         struct syrisc_error *err)
{
    size_t count = self->data.area, first = worst_image(self) * count;
    int axis = self->data.size[0] == 1;
    double *x = syrisc_calloc((PANELS + 1) * count, sizeof *x, err);
    if (!x)
        return false;
    struct syrisc_curve curves[PANELS];
    for (int panel = 0; panel < PANELS; panel++) {
        double *y = x + (size_t)(panel + 1) * count;
        for (size_t i = 0; i < count; i++) {
            x[i] = (double)(self->data.first[axis] + i);
            y[i] = value_at(self, panel, first + i);
        }
        curves[panel] = (struct syrisc_curve){titles[panel], x, y, count, false};
    }
    syrisc_plot_draw(
        &(struct syrisc_plot){.x_label = axis ? "row" : "column", .curves = curves, .curve_count = PANELS},
        canvas, scale);
    free(x);
    return true;
}

/* Returns how many are known. Those come first unless `keeps_gaps`. */
static size_t gather(const struct syrisc_fit *self, const struct cut *cut, int panel, bool keeps_gaps,
                     float *values)
{
    size_t count = 0;
    for (size_t y = 0; y < cut->shown[1]; y++)
        for (size_t x = 0; x < cut->shown[0]; x++) {
            values[count] =
                value_at(self, panel, cut->first + y * cut->steps[1] * cut->row_stride + x * cut->steps[0]);
            count += keeps_gaps || !isnan(values[count]);
        }
    return count;
}

/* The measurement and the model share their greys, and the difference is even about 0. */
static void find_range(const struct syrisc_fit *self, const struct cut *cut, int panel, float *values,
                       double range[2])
{
    size_t count = gather(self, cut, panel == 2 ? 2 : 0, false, values),
           clipped = (size_t)(CLIPPED * (double)count);
    range[0] = count ? gsl_stats_float_select(values, 1, count, clipped) : 0;
    range[1] = count ? gsl_stats_float_select(values, 1, count, count - 1 - clipped) : 0;
    if (panel == 2)
        range[0] = -(range[1] = fmax(fabs(range[0]), fabs(range[1])));
}

static uint32_t colour_of(int panel, double share)
{
    share = fmin(fmax(share, 0), 1);
    if (panel < 2)
        return (uint32_t)lround(255 * share) * 0x010101;
    uint32_t full = share < 0.5 ? BELOW : ABOVE, colour = 0;
    for (int shift = 0; shift < 24; shift += 8)
        colour |= (uint32_t)lround(255 - fabs(2 * share - 1) * (255 - (full >> shift & 255))) << shift;
    return colour;
}

/* `box` is x, y, width and height. */
static void draw_values(struct syrisc_canvas *canvas, const float *values, const size_t size[2], int panel,
                        const double range[2], const double box[4])
{
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)size[0], (int)size[1]);
    unsigned char *rows = cairo_image_surface_get_data(image);
    for (size_t i = 0; rows && i < size[0] * size[1]; i++) {
        uint32_t *row = (uint32_t *)(rows + i / size[0] * (size_t)cairo_image_surface_get_stride(image));
        row[i % size[0]] =
            isnan(values[i])
                ? LEFT_OUT
                : colour_of(panel,
                            range[1] > range[0] ? (values[i] - range[0]) / (range[1] - range[0]) : 0.5);
    }
    cairo_surface_mark_dirty(image);
    cairo_t *cairo = canvas->cairo;
    cairo_save(cairo);
    cairo_rectangle(cairo, box[0], box[1], box[2], box[3]);
    cairo_translate(cairo, box[0], box[1]);
    cairo_scale(cairo, box[2] / (double)size[0], box[3] / (double)size[1]);
    cairo_set_source_surface(cairo, image, 0, 0);
    cairo_pattern_set_extend(cairo_get_source(cairo), CAIRO_EXTEND_PAD);
    cairo_pattern_set_filter(cairo_get_source(cairo),
                             (double)size[0] > 2 * box[2] || (double)size[1] > 2 * box[3]
                                 ? CAIRO_FILTER_GOOD
                                 : CAIRO_FILTER_NEAREST);
    cairo_fill_preserve(cairo);
    cairo_restore(cairo);
    syrisc_canvas_stroke(canvas, SYRISC_FAINT_INK, 0.5);
    cairo_surface_destroy(image);
}

static void draw_panel(const struct syrisc_fit *self, const struct cut *cut, int panel, const double box[4],
                       float *values, struct syrisc_canvas *canvas)
{
    enum { SHADES = 64 };
    double range[2], bar[4] = {box[0], box[1] + box[3] + 8, fmin(box[2], SIDE), 8};
    find_range(self, cut, panel, values, range);
    gather(self, cut, panel, true, values);
    draw_values(canvas, values, cut->shown, panel, range, box);
    float shades[SHADES];
    for (int i = 0; i < SHADES; i++)
        shades[i] = (float)i;
    draw_values(canvas, shades, (const size_t[]){SHADES, 1}, panel, (const double[]){0, SHADES - 1}, bar);
    syrisc_canvas_text(canvas, box[0], box[1] - 8, (struct syrisc_lettering){TEXT_SIZE, .room = box[2]},
                       titles[panel]);
    for (int end = 0; end < 2; end++)
        syrisc_canvas_printf(canvas, bar[0] + end * bar[2], bar[1] + 22,
                             (struct syrisc_lettering){TEXT_SIZE - 2, end, bar[2] / 2, .is_faint = true},
                             "%.4g", range[end]);
}

/* Wide images lie above each other, and the others in a row. */
static bool draw_panels(const struct syrisc_fit *self, struct syrisc_canvas *canvas, double scale,
                        struct syrisc_error *err)
{
    const struct syrisc_data *data = &self->data;
    bool is_sinogram = data->size[1] == 1;
    size_t image = is_sinogram ? 0 : worst_image(self), planes = syrisc_data_planes(data);
    struct cut cut = {image * data->area, data->size[0] * (is_sinogram ? planes : 1),
                      .size = {data->size[0], is_sinogram ? data->frame_count : data->size[1]}};
    for (int axis = 0; axis < 2; axis++) {
        cut.steps[axis] = syrisc_divide_up(cut.size[axis], MOST_SHOWN);
        cut.shown[axis] = syrisc_divide_up(cut.size[axis], cut.steps[axis]);
    }
    float *values = syrisc_calloc(cut.shown[0] * cut.shown[1], sizeof *values, err);
    if (!values)
        return false;
    bool is_wide = cut.size[0] > 3 * cut.size[1];
    int width = is_wide ? LONG_SIDE : SIDE;
    int height = (int)fmin(fmax(width * (double)cut.size[1] / (double)cut.size[0], LEAST_SIDE), 2 * SIDE);
    int right = is_wide ? 0 : width + GAP, down = is_wide ? TITLE + height + LEGEND : 0;
    int bottom = TITLE + height + LEGEND + 2 * down + GAP;
    syrisc_canvas_begin(canvas, 2 * GAP + width + 2 * right, bottom, scale);
    for (int panel = 0; panel < PANELS; panel++)
        draw_panel(self, &cut, panel,
                   (const double[]){GAP + panel * right, TITLE + panel * down, width, height}, values,
                   canvas);
    const struct syrisc_lettering note = {TEXT_SIZE - 2, .room = LONG_SIDE, .is_faint = true};
    if (is_sinogram)
        syrisc_canvas_text(canvas, GAP, bottom - 10, note, "Each row is a frame.");
    else if (data->images > 1)
        syrisc_canvas_printf(canvas, GAP, bottom - 10, note,
                             "Of %zu images, this differs most: frame %zu, distance %zu, bin %zu.",
                             data->images, syrisc_data_frame(data, image / planes),
                             image % planes / data->bins, image % data->bins);
    free(values);
    return true;
}

bool syrisc_fit_draw(const struct syrisc_fit *self, const char *path, struct syrisc_error *err)
{
    const struct syrisc_data *data = &self->data;
    bool is_line = data->size[0] == 1 || (data->size[1] == 1 && data->frame_count == 1);
    struct syrisc_canvas canvas;
    double scale;
    return syrisc_canvas_scale_for(path, &scale, err) &&
           (is_line ? draw_profile : draw_panels)(self, &canvas, scale, err) &&
           syrisc_canvas_save(&canvas, path, err);
}
