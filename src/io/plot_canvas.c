#include "io/plot_canvas.h"

#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SCALE = 2, TEXT_COLOUR = 0x222222 }; /* PNG pixels to a unit of the sheet */

bool syrisc_canvas_begin(struct syrisc_canvas *self, long width, long height, bool as_png,
                         struct syrisc_error *err)
{
    *self = (struct syrisc_canvas){.width = width, .height = height};
    if (!as_png) {
        syrisc_string_printf(&self->svg,
                             "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%ld\" height=\"%ld\" "
                             "viewBox=\"0 0 %ld %ld\" font-family=\"Helvetica, Arial, sans-serif\" "
                             "stroke-linecap=\"round\" stroke-linejoin=\"round\">\n"
                             "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                             width, height, width, height);
        return true;
    }
    size_t area = width * height * SCALE * SCALE;
    if (!(self->rgb = syrisc_calloc(area, 3, err)) || !(self->ink = syrisc_calloc(area, 1, err)))
        return false;
    memset(self->rgb, 255, area * 3);
    return true;
}

/* Inks a short segment, in pixels; or, with a colour, moves the ink around it into the picture. */
static void visit_segment(struct syrisc_canvas *self, struct syrisc_point a, struct syrisc_point b,
                          double radius, const uint32_t *colour)
{
    long width = self->width * SCALE, height = self->height * SCALE;
    long left = lround(fmax(fmin(a.x, b.x) - radius - 2, 0)),
         top = lround(fmax(fmin(a.y, b.y) - radius - 2, 0));
    long right = lround(fmin(fmax(a.x, b.x) + radius + 2, (double)width));
    long bottom = lround(fmin(fmax(a.y, b.y) + radius + 2, (double)height));
    double dx = b.x - a.x, dy = b.y - a.y, square = fmax(dx * dx + dy * dy, 1e-12);
    for (long y = top; y < bottom; y++)
        for (long x = left; x < right; x++) {
            uint8_t *ink = &self->ink[y * width + x], *rgb = &self->rgb[3 * (y * width + x)];
            if (colour) {
                for (int c = 0; c < 3; c++)
                    rgb[c] =
                        (uint8_t)((rgb[c] * (255 - *ink) + (*colour >> (16 - 8 * c) & 255) * *ink) / 255);
                *ink = 0;
            } else if (*ink < 255) {
                double px = (double)x + 0.5 - a.x, py = (double)y + 0.5 - a.y;
                double along = fmin(fmax((px * dx + py * dy) / square, 0), 1);
                double cover = fmin(radius + 0.5 - hypot(px - along * dx, py - along * dy), 1);
                *ink = (uint8_t)fmax(*ink, 255 * cover);
            }
        }
}

static void visit_line(struct syrisc_canvas *self, const struct syrisc_point *points, size_t count,
                       double width, const uint32_t *colour)
{
    for (size_t i = 0; i < count; i++) {
        struct syrisc_point from = points[i ? i - 1 : 0], start = {from.x * SCALE, from.y * SCALE};
        double dx = (points[i].x - from.x) * SCALE, dy = (points[i].y - from.y) * SCALE;
        int pieces = 1 + (int)(fmin(fabs(dx), fabs(dy)) / 8);
        for (int piece = 0; piece < pieces; piece++) {
            struct syrisc_point end = {start.x + dx / pieces, start.y + dy / pieces};
            visit_segment(self, start, end, width * SCALE / 2, colour);
            start = end;
        }
    }
}

void syrisc_canvas_line(struct syrisc_canvas *self, const struct syrisc_point *points, size_t count,
                        struct syrisc_pen pen)
{
    if (self->rgb) {
        visit_line(self, points, count, pen.width, NULL);
        visit_line(self, points, count, pen.width, &pen.colour);
    } else if (count == 1) {
        syrisc_string_printf(&self->svg, "<circle cx=\"%.2f\" cy=\"%.2f\" r=\"%g\" fill=\"#%06x\"/>\n",
                             points->x, points->y, pen.width / 2, pen.colour);
    } else if (count) {
        syrisc_string_printf(&self->svg,
                             "<polyline fill=\"none\" stroke=\"#%06x\" stroke-width=\"%g\" points=\"",
                             pen.colour, pen.width);
        for (size_t i = 0; i < count; i++)
            syrisc_string_printf(&self->svg, "%s%.2f,%.2f", i ? " " : "", points[i].x, points[i].y);
        syrisc_string_printf(&self->svg, "\"/>\n");
    }
}

static void stroke_text(struct syrisc_canvas *self, struct syrisc_point place, const char *text,
                        struct syrisc_lettering lettering)
{
    double unit = lettering.size / SYRISC_FONT_UNITS, advance = 0;
    double start = 0.85 * unit - lettering.anchor * syrisc_font_width(text, lettering.size);
    while (*text) {
        for (const char *pair = syrisc_font_next(&text, &advance); *pair; pair += *pair == ' ') {
            struct syrisc_point points[24];
            size_t count = 0;
            for (; *pair > ' ' && count < SYRISC_COUNT_OF(points); pair += 2) {
                double along = start + (pair[0] - '0') * unit, up = (pair[1] - '2') * unit;
                points[count++] = lettering.upwards ? (struct syrisc_point){place.x - up, place.y - along}
                                                    : (struct syrisc_point){place.x + along, place.y - up};
            }
            syrisc_canvas_line(self, points, count,
                               (struct syrisc_pen){TEXT_COLOUR, unit * (count == 1 ? 1.2 : 0.75)});
        }
        start += advance * unit;
    }
}

void syrisc_canvas_text(struct syrisc_canvas *self, struct syrisc_point place, const char *text,
                        struct syrisc_lettering lettering)
{
    if (!text)
        return;
    if (self->rgb) {
        stroke_text(self, place, text, lettering);
        return;
    }
    const char *anchor = lettering.anchor == 0 ? "start" : lettering.anchor == 1 ? "end" : "middle";
    syrisc_string_printf(
        &self->svg,
        "<text transform=\"translate(%.1f %.1f)%s\" font-size=\"%.3g\" text-anchor=\"%s\" fill=\"#%06x\">",
        place.x, place.y, lettering.upwards ? " rotate(-90)" : "", lettering.size, anchor, TEXT_COLOUR);
    syrisc_string_xml(&self->svg, text);
    syrisc_string_printf(&self->svg, "</text>\n");
}

static bool write_contents(struct syrisc_canvas *self, FILE *file)
{
    if (self->rgb) {
        png_image image = {.version = PNG_IMAGE_VERSION,
                           .width = self->width * SCALE,
                           .height = self->height * SCALE,
                           .format = PNG_FORMAT_RGB};
        return png_image_write_to_stdio(&image, file, 0, self->rgb, 0, NULL);
    }
    syrisc_string_printf(&self->svg, "</svg>\n");
    errno = ENOMEM;
    return !self->svg.failed && fwrite(self->svg.data, 1, self->svg.length, file) == self->svg.length;
}

bool syrisc_canvas_save(struct syrisc_canvas *self, const char *path, struct syrisc_error *err)
{
    char *temporary = syrisc_format(err, "%s.%ld.part", path, (long)gettid());
    if (!temporary)
        return false;
    FILE *file = fopen(temporary, "wb");
    bool ok = file || syrisc_refuse(err, "cannot write %s: %s", path, strerror(errno));
    if (file) {
        bool is_whole = write_contents(self, file);
        if (fclose(file) || !is_whole || rename(temporary, path)) {
            ok = syrisc_fail(err, "cannot write %s: %s", path, strerror(errno));
            remove(temporary);
        }
    }
    free(temporary);
    return ok;
}

void syrisc_canvas_clear(struct syrisc_canvas *self)
{
    free(self->svg.data);
    free(self->rgb);
    free(self->ink);
}
