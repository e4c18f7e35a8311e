#include "output/view.h"

#include "base/memory.h"
#include "output/pixels.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define MOST_CELLS 16
#define GAP 2
#define ROWS_PER_BOX 8 /* read at most, when reducing */

static struct syrisc_picture_view page_view(const struct syrisc_drawing *drawing, size_t frame, size_t plane)
{
    const struct syrisc_dataset *dataset = drawing->source->dataset;
    return (struct syrisc_picture_view){.width = dataset->width,
                                        .height = dataset->height,
                                        .pixel_size = {dataset->pixel_size[0], dataset->pixel_size[1]},
                                        .drawing = drawing,
                                        .frame = drawing->source->first[SYRISC_PROJECTION] + frame,
                                        .plane = plane,
                                        .descriptor = -1};
}

bool syrisc_picture_view_row(struct syrisc_picture_view *self, size_t y, float *row, struct syrisc_error *err)
{
    const struct syrisc_drawing *drawing = self->drawing;
    if (self->pixels) {
        memcpy(row, self->pixels + y * self->width, self->width * sizeof *row);
        return true;
    }
    if (drawing->is_cancelled && drawing->is_cancelled(drawing->user)) {
        syrisc_error_set(err, SYRISC_CANCELLED, "the run was cancelled");
        return false;
    }
    const struct syrisc_output *source = drawing->source;
    size_t file;
    uint64_t offset =
        syrisc_output_locate(source, self->frame + (self->is_sinogram ? y : 0), self->plane, &file) +
        (self->is_sinogram ? self->sinogram_row : y) * self->width * syrisc_sample_size(source->sample);
    /* Opening anew also makes a network file system show what other nodes wrote. */
    if (self->descriptor < 0 || file != self->file) {
        syrisc_picture_view_clear(self);
        self->descriptor = open(syrisc_output_staged(source, file).text, O_RDONLY | O_CLOEXEC);
        self->file = file;
    }
    return (self->descriptor >= 0 &&
            syrisc_pixels_read(self->descriptor, offset, source->sample, self->width, row, NULL)) ||
           syrisc_file_fail(err, "read back", source->name.path);
}

void syrisc_picture_view_clear(struct syrisc_picture_view *self)
{
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self->pixels);
    self->descriptor = -1;
    self->pixels = NULL;
}

bool syrisc_picture_view_image(struct syrisc_picture_view *self, const struct syrisc_drawing *drawing,
                               struct syrisc_error *err)
{
    *self = page_view(drawing, 0, 0);
    return syrisc_picture_view_choose_range(self, err);
}

/* The variance of means over a few pixels, in which the sample counts for more than the noise. */
static double contrast(const float *row, size_t width)
{
    size_t step = syrisc_divide_up(width, 64), count = width / step;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double block = 0;
        for (size_t x = i * step; x < (i + 1) * step; x++)
            block += row[x];
        sum += block;
        squares += block * block;
    }
    return squares - sum * sum / (double)count;
}

bool syrisc_picture_view_sinogram(struct syrisc_picture_view *self, const struct syrisc_drawing *drawing,
                                  struct syrisc_error *err)
{
    *self = page_view(drawing, 0, 0);
    self->sinogram_row = self->height / 2;
    float *row = syrisc_calloc(self->width, sizeof *row, err);
    bool ok = row != NULL;
    double best = 0;
    for (size_t y = 0; ok && y < self->height; y += syrisc_divide_up(self->height, 256)) {
        ok = syrisc_picture_view_row(self, y, row, err);
        if (ok && contrast(row, self->width) > best) {
            best = contrast(row, self->width);
            self->sinogram_row = y;
        }
    }
    free(row);
    self->is_sinogram = true;
    self->height = drawing->source->counts[SYRISC_PROJECTION];
    self->pixel_size[0] = self->pixel_size[1] = NAN;
    return ok && syrisc_picture_view_choose_range(self, err);
}

/* Averages boxes of `factor` x `factor` pixels into the zeroed cell. */
static bool reduce(struct syrisc_picture_view *page, size_t factor, struct syrisc_picture_view *cell,
                   struct syrisc_error *err)
{
    float *row = syrisc_calloc(page->width, sizeof *row, err);
    bool ok = row != NULL;
    for (size_t y = 0; ok && y < cell->height; y++) {
        size_t top = y * factor, height = SYRISC_MIN(factor, page->height - top);
        size_t rows = SYRISC_MIN(height, ROWS_PER_BOX);
        for (size_t i = 0;
             i < rows && (ok = syrisc_picture_view_row(page, top + i * height / rows, row, err)); i++) {
            for (size_t x = 0; x < cell->width; x++) {
                size_t left = x * factor, width = SYRISC_MIN(factor, page->width - left);
                double sum = 0;
                for (size_t j = 0; j < width; j++)
                    sum += row[left + j];
                cell->pixels[y * cell->width + x] += (float)(sum / (double)(width * rows));
            }
        }
    }
    free(row);
    return ok;
}

struct sheet {
    size_t frames, planes; /* how many of each are shown */
    size_t columns, factor, cell_width, cell_height;
};

/* The middle of one of `shown` equal runs; with all shown, each in turn. */
static size_t spread(size_t index, size_t shown, size_t count)
{
    return (2 * index + 1) * count / (2 * shown);
}

static bool draw_cell(struct syrisc_picture_view *self, const struct sheet *sheet, size_t index,
                      struct syrisc_error *err)
{
    const struct syrisc_output *source = self->drawing->source;
    struct syrisc_picture_view page = page_view(
        self->drawing, spread(index / sheet->planes, sheet->frames, source->counts[SYRISC_PROJECTION]),
        spread(index % sheet->planes, sheet->planes, source->planes));
    struct syrisc_picture_view cell = {
        .width = sheet->cell_width, .height = sheet->cell_height, .range = {0, 1}, .descriptor = -1};
    bool ok = (cell.pixels = syrisc_calloc(cell.width * cell.height, sizeof(float), err)) &&
              reduce(&page, sheet->factor, &cell, err) &&
              (!self->has_mixed_ranges || syrisc_picture_view_choose_range(&cell, err));
    float *corner = self->pixels + index / sheet->columns * (cell.height + GAP) * self->width +
                    index % sheet->columns * (cell.width + GAP);
    for (size_t y = 0; ok && y < cell.height; y++)
        for (size_t x = 0; x < cell.width; x++)
            corner[y * self->width + x] = (float)((cell.pixels[y * cell.width + x] - cell.range.black) /
                                                  (cell.range.white - cell.range.black));
    syrisc_picture_view_clear(&cell);
    syrisc_picture_view_clear(&page);
    return ok;
}

/* With several planes and frames, each row of the sheet is one frame. */
static struct sheet arrange_sheet(const struct syrisc_output *source, size_t side)
{
    const struct syrisc_dataset *dataset = source->dataset;
    size_t frames = source->counts[SYRISC_PROJECTION];
    bool is_table = frames > 1 && source->planes > 1;
    struct sheet sheet = {.planes = SYRISC_MIN(source->planes, is_table ? MOST_CELLS / 2 : MOST_CELLS)};
    sheet.frames = SYRISC_MIN(frames, is_table ? 4 : MOST_CELLS);
    size_t cells = sheet.frames * sheet.planes;
    sheet.columns = is_table ? sheet.planes : (size_t)ceil(sqrt((double)cells));
    size_t rows = syrisc_divide_up(cells, sheet.columns);
    sheet.factor = syrisc_divide_up(SYRISC_MAX(sheet.columns * dataset->width, rows * dataset->height), side);
    sheet.cell_width = syrisc_divide_up(dataset->width, sheet.factor);
    sheet.cell_height = syrisc_divide_up(dataset->height, sheet.factor);
    return sheet;
}

bool syrisc_picture_view_sheet(struct syrisc_picture_view *self, const struct syrisc_drawing *drawing,
                               size_t side, struct syrisc_error *err)
{
    struct sheet sheet = arrange_sheet(drawing->source, side);
    size_t cells = sheet.frames * sheet.planes, layers = drawing->source->dataset->layers;
    *self = page_view(drawing, 0, 0);
    self->width = sheet.columns * (sheet.cell_width + GAP) - GAP;
    self->height = syrisc_divide_up(cells, sheet.columns) * (sheet.cell_height + GAP) - GAP;
    self->pixel_size[0] *= (double)sheet.factor;
    self->pixel_size[1] *= (double)sheet.factor;
    /* Energy bins and materials differ too much for one scale; many layers are the slices of a volume. */
    self->has_mixed_ranges = layers > 1 && layers <= MOST_CELLS;
    self->range = (struct syrisc_view_range){0, 1};
    if (!(self->pixels = syrisc_calloc(self->width * self->height, sizeof(float), err)))
        return false;
    for (size_t i = 0; i < self->width * self->height; i++)
        self->pixels[i] = NAN;
    for (size_t i = 0; i < cells; i++)
        if (!draw_cell(self, &sheet, i, err))
            return false;
    return self->has_mixed_ranges || syrisc_picture_view_choose_range(self, err);
}
