/* 8-bit grey pictures to look at: the image or a contact sheet, and beside it a rotation scan's sinogram. */
#include "base/memory.h"
#include "output/legend.h"

#include <math.h>
#include <png.h>
#include <string.h>
#include <zlib.h>

#define SHEET_SIDE 2048
#define OVERVIEW_SIDE 1024

struct writer {
    const struct syrisc_output *output;
    struct syrisc_picture_view *view;
    struct syrisc_error *err;
    FILE *file;
    char *record, *comment;
    float *values;
    unsigned char *greys;
    size_t zoom, width;      /* a picture that is narrower than its legend is enlarged, or else padded */
    cairo_surface_t *legend; /* may be NULL */
};

static bool arrange(struct syrisc_output *output, struct syrisc_texts *warnings, struct syrisc_error *err)
{
    (void)warnings, (void)err;
    if (output->role == SYRISC_OUTPUT_FILE && isfinite(output->dataset->axis) &&
        output->counts[SYRISC_PROJECTION] > 1)
        output->file_count = 2;
    return true;
}

static struct syrisc_path name_file(const struct syrisc_output *output, size_t index)
{
    const struct syrisc_name *name = &output->name;
    return syrisc_path("%.*s%s%s", (int)(name->extension - name->base), name->base, index ? "_sinogram" : "",
                       name->extension);
}

static void on_error(png_structp png, png_const_charp message)
{
    const struct writer *self = png_get_error_ptr(png);
    if (ferror(self->file))
        syrisc_file_explain(self->err, "write", self->output->name.path);
    else
        syrisc_fail(self->err, "cannot write %s: %s", self->output->name.path, message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png, (void)message;
}

static void write_head(const struct writer *self, png_structp png, png_infop info)
{
    const struct syrisc_picture_view *view = self->view;
    struct syrisc_path software = syrisc_path("syrisc %s", syrisc_version());
    png_text texts[] = {
        {.compression = PNG_TEXT_COMPRESSION_NONE, .key = "Software", .text = software.text},
        {.compression = PNG_TEXT_COMPRESSION_NONE, .key = "Comment", .text = self->comment},
        {.compression = PNG_ITXT_COMPRESSION_NONE, .key = "syrisc", .text = self->record},
    };
    size_t height =
        view->height * self->zoom + (self->legend ? (size_t)cairo_image_surface_get_height(self->legend) : 0);
    png_init_io(png, self->file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)self->width, (png_uint_32)height, 8, PNG_COLOR_TYPE_GRAY,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_text(png, info, texts, SYRISC_COUNT_OF(texts));
    /* sCAL and not pHYs, by which a word processor would print the picture at the sample's true size. */
    if (view->pixel_size[0] > 0 && view->pixel_size[1] > 0)
        png_set_sCAL(png, info, PNG_SCALE_METER, view->pixel_size[0] / (double)self->zoom,
                     view->pixel_size[1] / (double)self->zoom);
    /* Runs and Huffman codes alone pack such images about as well as a search does, many times faster. */
    png_set_filter(png, 0, PNG_FILTER_SUB);
    png_set_compression_strategy(png, Z_RLE);
    png_write_info(png, info);
}

static void write_legend(const struct writer *self, png_structp png)
{
    const uint32_t *pixels = (const uint32_t *)cairo_image_surface_get_data(self->legend);
    size_t width = (size_t)cairo_image_surface_get_width(self->legend);
    for (int y = 0; y < cairo_image_surface_get_height(self->legend); y++, pixels += width) {
        for (size_t x = 0; x < self->width; x++)
            self->greys[x] = x < width ? pixels[x] & 255 : 255;
        png_write_row(png, self->greys);
    }
}

static bool write_rows(const struct writer *self, png_structp png)
{
    struct syrisc_picture_view *view = self->view;
    double black = view->range.black, scale = 255 / (view->range.white - black);
    memset(self->greys, 255, self->width);
    for (size_t y = 0; y < view->height; y++) {
        if (!syrisc_picture_view_row(view, y, self->values, self->err))
            return false;
        for (size_t x = 0; x < view->width; x++) {
            double grey = (self->values[x] - black) * scale + 0.5;
            self->greys[x] = grey < 0 ? 0 : grey < 255 ? (unsigned char)grey : 255;
        }
        for (size_t x = view->width * self->zoom; self->zoom > 1 && x--;)
            self->greys[x] = self->greys[x / self->zoom];
        for (size_t i = 0; i < self->zoom; i++)
            png_write_row(png, self->greys);
    }
    if (self->legend)
        write_legend(self, png);
    png_write_end(png, NULL);
    return true;
}

static bool write_guarded(const struct writer *self, png_structp png, png_infop info)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    write_head(self, png, info);
    return write_rows(self, png);
}

static bool write_file(struct writer *self, const char *path)
{
    if (!(self->file = fopen(path, "wbxe")))
        return syrisc_file_fail(self->err, "write", self->output->name.path);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, self, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    bool ok = info ? write_guarded(self, png, info) : syrisc_fail(self->err, "out of host memory");
    png_destroy_write_struct(&png, &info);
    if (fclose(self->file) != 0 && ok)
        return syrisc_file_fail(self->err, "write", self->output->name.path);
    return ok;
}

static char *explain(const struct syrisc_picture_view *view, struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    if (view->has_mixed_ranges)
        syrisc_string_printf(&text, "each cell has its own scale");
    else
        syrisc_string_printf(&text, "black = %.9g, white = %.9g", view->range.black, view->range.white);
    if (view->is_sinogram)
        syrisc_string_printf(&text, ", row = %zu", view->sinogram_row);
    return syrisc_string_finish(&text, err);
}

/* Without the frames, which would outweigh the picture. */
static char *record_of(const struct syrisc_output *output, struct syrisc_error *err)
{
    struct syrisc_dataset dataset = *output->dataset;
    struct syrisc_record_place place = {.output = output->name.base};
    memcpy(place.counts, output->counts, sizeof place.counts);
    dataset.frame_count = 0;
    return syrisc_record_format(&dataset, &place, err);
}

static bool choose_view(const struct syrisc_output *output, size_t index,
                        const struct syrisc_drawing *drawing, struct syrisc_picture_view *view,
                        struct syrisc_error *err)
{
    if (index)
        return syrisc_picture_view_sinogram(view, drawing, err);
    if (output->role == SYRISC_OUTPUT_OVERVIEW)
        return syrisc_picture_view_sheet(view, drawing, OVERVIEW_SIDE, err);
    if (output->counts[SYRISC_PROJECTION] * output->planes > 1)
        return syrisc_picture_view_sheet(view, drawing, SHEET_SIDE, err);
    return syrisc_picture_view_image(view, drawing, err);
}

/* From the sample to the detector; NAN where the pages differ in it. */
static double magnification_of(const struct syrisc_dataset *dataset)
{
    static const char *const volumes[] = {"delta", "beta", "mu", "labels", "dose_volume"};
    bool is_volume = false;
    for (size_t i = 0; i < SYRISC_COUNT_OF(volumes); i++)
        is_volume |= !strcmp(dataset->quantity, volumes[i]);
    if (is_volume || isinf(dataset->source_distance) || !dataset->distance_count)
        return 1;
    return dataset->distance_count > 1 ? NAN : 1 + dataset->distances[0] / dataset->source_distance;
}

static bool add_legend(struct writer *self, struct syrisc_canvas *canvas)
{
    const struct syrisc_dataset *dataset = self->output->dataset;
    self->zoom = 1;
    self->width = self->view->width;
    if (!dataset->has_scale_bar)
        return true;
    struct syrisc_picture_view enlarged = *self->view;
    self->zoom = SYRISC_MIN(syrisc_divide_up(SYRISC_LEGEND_WIDTH, enlarged.width),
                            syrisc_divide_up(SHEET_SIDE, enlarged.height));
    enlarged.width *= self->zoom;
    for (int axis = 0; axis < 2; axis++)
        enlarged.pixel_size[axis] /= (double)self->zoom;
    self->width = SYRISC_MAX(enlarged.width, SYRISC_LEGEND_WIDTH);
    syrisc_legend_draw(canvas, &enlarged, magnification_of(dataset), dataset->unit);
    cairo_surface_flush(self->legend = cairo_get_target(canvas->cairo));
    return !cairo_status(canvas->cairo) ||
           syrisc_fail(self->err, "cannot draw the scale bar of %s: %s", self->output->name.path,
                       cairo_status_to_string(cairo_status(canvas->cairo)));
}

static bool draw(const struct syrisc_output *output, size_t index, const struct syrisc_drawing *drawing,
                 const char *path, struct syrisc_error *err)
{
    struct syrisc_picture_view view;
    struct syrisc_canvas canvas = {0};
    struct writer self = {.output = output, .view = &view, .err = err};
    bool ok = choose_view(output, index, drawing, &view, err) && (self.record = record_of(output, err)) &&
              (self.comment = explain(&view, err)) &&
              (self.values = syrisc_calloc(view.width, sizeof(float), err)) && add_legend(&self, &canvas) &&
              (self.greys = syrisc_calloc(self.width, 1, err)) && write_file(&self, path);
    syrisc_canvas_clear(&canvas);
    free(self.greys);
    free(self.values);
    free(self.comment);
    free(self.record);
    syrisc_picture_view_clear(&view);
    return ok;
}

const struct syrisc_output_format syrisc_png_format = {
    .extensions = {".png"}, .arrange = arrange, .name = name_file, .draw = draw};
