#include "io/canvas.h"

#include "base/memory.h"
#include "io/save.h"
#include "io/text.h"

#include <cairo-svg.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const double PNG_SCALE = 2, LEAST_SHRINK = 0.7;

static cairo_status_t append(void *closure, const unsigned char *data, unsigned length)
{
    struct syrisc_string *file = closure;
    syrisc_string_append(file, (const char *)data, length);
    return file->failed ? CAIRO_STATUS_NO_MEMORY : CAIRO_STATUS_SUCCESS;
}

void syrisc_canvas_begin(struct syrisc_canvas *self, int width, int height, double scale)
{
    *self = (struct syrisc_canvas){.is_svg = scale == 0};
    cairo_surface_t *surface;
    if (self->is_svg) {
        surface = cairo_svg_surface_create_for_stream(append, &self->file, width, height);
    } else {
        surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)ceil(width * scale),
                                             (int)ceil(height * scale));
        cairo_surface_set_device_scale(surface, scale, scale);
    }
    cairo_t *cairo = self->cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_font_options_t *font = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(font, CAIRO_HINT_METRICS_OFF); /* the same widths on every surface */
    cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cairo, font);
    cairo_font_options_destroy(font);
    cairo_select_font_face(cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_line_cap(cairo, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    syrisc_canvas_colour(self, 0xFFFFFF, 1);
    cairo_paint(cairo);
}

void syrisc_canvas_clear(struct syrisc_canvas *self)
{
    cairo_destroy(self->cairo);
    free(self->file.data);
    free(self->texts.data);
    *self = (struct syrisc_canvas){0};
}

static void add_texts(struct syrisc_canvas *self)
{
    struct syrisc_string *file = &self->file;
    const char *end = file->data ? strstr(file->data, "</svg>") : NULL;
    file->failed |= self->texts.failed || !end;
    if (file->failed)
        return;
    file->length = (size_t)(end - file->data);
    syrisc_string_printf(file, "<g font-family=\"DejaVu Sans, sans-serif\">\n%s</g>\n</svg>\n",
                         self->texts.data ? self->texts.data : "");
}

char *syrisc_canvas_finish(struct syrisc_canvas *self, size_t *bytes, struct syrisc_error *err)
{
    cairo_surface_t *surface = cairo_get_target(self->cairo);
    cairo_status_t status = cairo_status(self->cairo);
    if (!status && !self->is_svg)
        status = cairo_surface_write_to_png_stream(surface, append, &self->file);
    cairo_surface_finish(surface);
    status = status ? status : cairo_surface_status(surface);
    if (status)
        syrisc_fail(err, "cannot draw the picture: %s", cairo_status_to_string(status));
    else if (self->is_svg)
        add_texts(self);
    if (bytes)
        *bytes = self->file.length;
    char *data = status ? NULL : syrisc_string_finish(&self->file, err);
    syrisc_canvas_clear(self);
    return data;
}

bool syrisc_canvas_scale_for(const char *path, double *scale, struct syrisc_error *err)
{
    const char *extension = strrchr(path, '.');
    *scale = extension && !strcasecmp(extension, ".png") ? PNG_SCALE : 0;
    return *scale > 0 || (extension && !strcasecmp(extension, ".svg")) ||
           syrisc_refuse(err, "%s: the name of a plot must end in .svg or .png", path);
}

bool syrisc_canvas_save(struct syrisc_canvas *self, const char *path, struct syrisc_error *err)
{
    size_t bytes;
    char *data = syrisc_canvas_finish(self, &bytes, err);
    bool ok = data ? syrisc_save_picture(path, data, bytes, err) : syrisc_error_prefix(err, "%s", path);
    free(data);
    return ok;
}

uint32_t syrisc_canvas_palette(size_t index)
{
    /* Okabe and Ito's. */
    static const uint32_t colours[] = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                       0xE69F00, 0x56B4E9, 0x000000, 0x999999};
    return colours[index % SYRISC_COUNT_OF(colours)];
}

void syrisc_canvas_colour(struct syrisc_canvas *self, uint32_t rgb, double opacity)
{
    cairo_set_source_rgba(self->cairo, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0,
                          opacity);
}

void syrisc_canvas_line(struct syrisc_canvas *self, double x, double y, double right, double down)
{
    cairo_move_to(self->cairo, x, y);
    cairo_rel_line_to(self->cairo, right, down);
}

void syrisc_canvas_stroke(struct syrisc_canvas *self, uint32_t rgb, double width)
{
    syrisc_canvas_colour(self, rgb, 1);
    cairo_set_line_width(self->cairo, width);
    cairo_stroke(self->cairo);
}

void syrisc_canvas_dash(struct syrisc_canvas *self, uint32_t rgb, double width)
{
    cairo_set_dash(self->cairo, (const double[]){4, 4}, 2, 0);
    syrisc_canvas_stroke(self, rgb, width);
    cairo_set_dash(self->cairo, NULL, 0, 0);
}

/* Valid UTF-8 that XML allows, with room for an ellipsis. */
static void make_printable(const char *text, char *printable, size_t size)
{
    struct syrisc_error ignored;
    const char *ascii = text;
    while ((signed char)*ascii > 0)
        ascii++;
    char *decoded = *ascii ? syrisc_text_decode(text, strlen(text), &ignored) : NULL;
    const char *from = decoded ? decoded : text;
    size_t length = strnlen(from, size - 4);
    while (length && (from[length] & 0xC0) == 0x80)
        length--;
    memcpy(printable, from, length);
    printable[length] = '\0';
    for (unsigned char *at = (unsigned char *)printable; *at; at++)
        if (*at < ' ' || (*at >= 0x80 && !decoded))
            *at = *at == '\t' ? ' ' : '?';
        else if (at[0] == 0xEF && at[1] == 0xBF && at[2] >= 0xBE)
            at[2] = 0xBD;
    free(decoded);
}

static double measure(cairo_t *cairo, const char *text, double size)
{
    cairo_text_extents_t extents;
    cairo_set_font_size(cairo, size);
    cairo_text_extents(cairo, text, &extents);
    return extents.x_advance;
}

static void add_element(struct syrisc_canvas *self, double x, double y, struct syrisc_lettering style,
                        const char *text)
{
    struct syrisc_string *out = &self->texts;
    syrisc_string_printf(out,
                         "<text x=\"%.1f\" y=\"%.1f\" font-size=\"%.1f\" fill=\"#%06X\" text-anchor=\"%s\"",
                         x, y, style.size, style.is_faint ? SYRISC_FAINT_INK : SYRISC_INK,
                         style.anchor == 0   ? "start"
                         : style.anchor == 1 ? "end"
                                             : "middle");
    if (style.runs_up)
        syrisc_string_printf(out, " transform=\"rotate(-90 %.1f %.1f)\"", x, y);
    syrisc_string_printf(out, ">");
    for (; *text; text++)
        if (strchr("&<>\"'", *text))
            syrisc_string_printf(out, "&#%d;", *text);
        else
            syrisc_string_append(out, text, 1);
    syrisc_string_printf(out, "</text>\n");
}

double syrisc_canvas_text(struct syrisc_canvas *self, double x, double y, struct syrisc_lettering style,
                          const char *text)
{
    cairo_t *cairo = self->cairo;
    char shown[256];
    make_printable(text ? text : "", shown, sizeof shown);
    double width = measure(cairo, shown, style.size);
    for (size_t end = strlen(shown); end && width * LEAST_SHRINK > style.room;) {
        while (--end && (shown[end] & 0xC0) == 0x80)
            ;
        memcpy(shown + end, "…", sizeof "…");
        width = measure(cairo, shown, style.size);
    }
    if (width > style.room) {
        style.size *= style.room / width;
        width = style.room;
    }
    if (width <= 0 || y < 0)
        return width;
    if (self->is_svg) {
        add_element(self, x, y, style, shown);
        return width;
    }
    cairo_save(cairo);
    cairo_translate(cairo, x, y);
    cairo_rotate(cairo, style.runs_up ? -M_PI / 2 : 0);
    cairo_set_font_size(cairo, style.size);
    cairo_move_to(cairo, -style.anchor * width, 0);
    syrisc_canvas_colour(self, style.is_faint ? SYRISC_FAINT_INK : SYRISC_INK, 1);
    cairo_show_text(cairo, shown);
    cairo_new_path(cairo);
    cairo_restore(cairo);
    return width;
}

void syrisc_canvas_printf(struct syrisc_canvas *self, double x, double y, struct syrisc_lettering style,
                          const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    syrisc_canvas_text(self, x, y, style, text);
}

double syrisc_canvas_scale_bar(struct syrisc_canvas *self, double x, double y, double room,
                               double metres_per_point)
{
    double most = room * metres_per_point * (1 + 1e-9), decade = pow(10, floor(log10(most)));
    double length = decade * (most >= 5 * decade ? 5 : most >= 2 * decade ? 2 : 1);
    cairo_rectangle(self->cairo, x, y - 2, length / metres_per_point, 4);
    syrisc_canvas_colour(self, 0, 1);
    cairo_fill(self->cairo);
    return length;
}

struct syrisc_label syrisc_canvas_length(double metres)
{
    static const char *const units[] = {"pm", "nm", "µm", "mm", "m"};
    size_t unit = metres == 0 ? 4 : 0;
    double value = metres * 1e12;
    for (; fabs(value) >= 999.5 && unit < 4; unit++)
        value /= 1000;
    struct syrisc_label label = {"?"};
    struct syrisc_string text = {0};
    syrisc_string_printf(&text, "%.*g %s", fabs(value) < 999.5 ? 3 : 7, value + 0.0, units[unit]);
    if (!text.failed)
        snprintf(label.text, sizeof label.text, "%s", text.data);
    free(text.data);
    return label;
}
