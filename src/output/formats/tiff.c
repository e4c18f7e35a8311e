/* Uncompressed TIFF, laid out as ImageJ does: the first directory, all pixels in one run, and then the other
 * directories. libtiff cannot leave room for pixels that come later, so the few tags are written here. */
#include "base/memory.h"
#include "output/output.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <tiff.h>

#define CLASSIC_LIMIT 0xFFFF0000U
#define DIRECTORY_BYTES 384    /* room for any one directory */
#define FRAME_RECORD_BYTES 200 /* room for a line of the record */

/* Places within the first SYRISC_PIXELS_OFFSET bytes. */
enum { FIRST_DIRECTORY_AT = 16, RESOLUTION_AT = 512, SOFTWARE_AT = 544, DESCRIPTION_AT = 640 };

struct layout {
    const struct syrisc_output *output;
    size_t pages;
    size_t word; /* bytes in an offset: 4, or 8 for BigTIFF */
    uint64_t directories_at, record_at;
    size_t record_bytes;
    unsigned char head[SYRISC_PIXELS_OFFSET];
};

struct directory {
    unsigned char *next;
    size_t word, count;
};

static uint64_t pages_that_fit(const struct syrisc_output *output)
{
    const struct syrisc_dataset *dataset = output->dataset;
    uint64_t limit = dataset->tiff_limit ? SYRISC_MIN(dataset->tiff_limit, CLASSIC_LIMIT) : CLASSIC_LIMIT;
    uint64_t fixed = 2 * SYRISC_PIXELS_OFFSET + (dataset->scene ? strlen(dataset->scene) : 0) +
                     (dataset->layer_optics ? dataset->layers * SYRISC_LAYER_LINE_BYTES : 0) +
                     dataset->distance_count * FRAME_RECORD_BYTES;
    uint64_t each = syrisc_output_page_bytes(output) + DIRECTORY_BYTES + FRAME_RECORD_BYTES;
    return limit > fixed ? (limit - fixed) / each : 0;
}

static bool arrange(struct syrisc_output *output, struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const char *path = output->name.path;
    if (output->sample == SYRISC_FLOAT64)
        output->sample = SYRISC_FLOAT32;
    if (output->sample == SYRISC_COMPLEX128)
        output->sample = SYRISC_COMPLEX64;
    uint64_t fit = pages_that_fit(output);
    uint64_t whole_frames = fit / output->planes;
    if (!output->name.counter)
        output->pages_per_file = whole_frames ? whole_frames * output->planes : SYRISC_MAX(fit, 1);
    if (warnings && output->pages_per_file > fit &&
        !syrisc_texts_add(warnings, err,
                          "%s will be a BigTIFF, since one image passes 4 GiB: tifffile, libtiff and Fiji's "
                          "Bio-Formats read it, but plain ImageJ does not",
                          path))
        return false;
    return !warnings || !syrisc_sample_is_complex(output->sample) ||
           syrisc_texts_add(warnings, err,
                            "%s will hold complex samples, which tifffile reads but ImageJ does not", path);
}

static void add(struct directory *self, unsigned tag, TIFFDataType type, uint64_t count, uint64_t value)
{
    syrisc_put_little(self->next, tag, 2);
    syrisc_put_little(self->next + 2, type, 2);
    syrisc_put_little(self->next + 4, count, self->word);
    syrisc_put_little(self->next + 4 + self->word, value, self->word);
    self->next += 4 + 2 * self->word;
    self->count++;
}

/* A value that lies in the head, unless it fits into the entry itself. */
static void add_from_head(struct directory *self, unsigned tag, TIFFDataType type,
                          const struct layout *layout, size_t at)
{
    size_t count = type == TIFF_ASCII ? strlen((const char *)layout->head + at) + 1 : 1;
    size_t bytes = type == TIFF_ASCII ? count : 8;
    add(self, tag, type, count, bytes <= self->word ? syrisc_get_little(layout->head + at, bytes) : at);
}

static unsigned sample_format(enum syrisc_sample sample)
{
    return sample == SYRISC_FLOAT32     ? SAMPLEFORMAT_IEEEFP
           : sample == SYRISC_COMPLEX64 ? SAMPLEFORMAT_COMPLEXIEEEFP
                                        : SAMPLEFORMAT_UINT;
}

static void fill_directory(const struct layout *layout, size_t page, unsigned char *bytes)
{
    const struct syrisc_output *output = layout->output;
    size_t count_bytes = layout->word == 8 ? 8 : 2;
    uint64_t page_bytes = syrisc_output_page_bytes(output);
    TIFFDataType offset_type = layout->word == 8 ? TIFF_LONG8 : TIFF_LONG;
    struct directory self = {.next = bytes + count_bytes, .word = layout->word};
    add(&self, TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, output->dataset->width);
    add(&self, TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, output->dataset->height);
    add(&self, TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 1, 8 * syrisc_sample_size(output->sample));
    add(&self, TIFFTAG_COMPRESSION, TIFF_SHORT, 1, COMPRESSION_NONE);
    add(&self, TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1, PHOTOMETRIC_MINISBLACK);
    if (!page) {
        add(&self, TIFFTAG_DOCUMENTNAME, TIFF_ASCII, layout->record_bytes, layout->record_at);
        add_from_head(&self, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, layout, DESCRIPTION_AT);
    }
    add(&self, TIFFTAG_STRIPOFFSETS, offset_type, 1, SYRISC_PIXELS_OFFSET + page * page_bytes);
    add(&self, TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, 1);
    add(&self, TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, output->dataset->height);
    add(&self, TIFFTAG_STRIPBYTECOUNTS, offset_type, 1, page_bytes);
    add_from_head(&self, TIFFTAG_XRESOLUTION, TIFF_RATIONAL, layout, RESOLUTION_AT);
    add_from_head(&self, TIFFTAG_YRESOLUTION, TIFF_RATIONAL, layout, RESOLUTION_AT + 8);
    add(&self, TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, 1, RESUNIT_NONE);
    if (!page)
        add_from_head(&self, TIFFTAG_SOFTWARE, TIFF_ASCII, layout, SOFTWARE_AT);
    add(&self, TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, 1, sample_format(output->sample));
    syrisc_put_little(bytes, self.count, count_bytes);
    syrisc_put_little(
        self.next, page + 1 < layout->pages ? layout->directories_at + page * DIRECTORY_BYTES : 0, self.word);
}

/* Pixels per micrometre, as a fraction with the greatest terms that fit. */
static void put_resolution(unsigned char *bytes, double pixel_size)
{
    double micrometres = pixel_size > 0 && isfinite(pixel_size) ? pixel_size * 1e6 : 1, numerator = 1e9;
    while (numerator > 1 && numerator * micrometres > INT32_MAX)
        numerator /= 10;
    syrisc_put_little(bytes, (uint64_t)numerator, 4);
    syrisc_put_little(bytes + 4, (uint64_t)fmin(fmax(round(numerator * micrometres), 1), INT32_MAX), 4);
}

static void describe(const struct syrisc_output *output, size_t pages, struct syrisc_string *text)
{
    size_t channels = output->dataset->layers, slices = output->planes / channels;
    size_t frames = pages / output->planes;
    if (output->pages_per_file % output->planes) {
        channels = frames = 1;
        slices = pages;
    }
    syrisc_string_printf(text, "ImageJ=1.11a\nimages=%zu\n", pages);
    if (channels > 1)
        syrisc_string_printf(text, "channels=%zu\nmode=grayscale\n", channels);
    if (slices > 1)
        syrisc_string_printf(text, "slices=%zu\n", slices);
    if (frames > 1)
        syrisc_string_printf(text, "frames=%zu\n", frames);
    if ((channels > 1) + (slices > 1) + (frames > 1) > 1)
        syrisc_string_printf(text, "hyperstack=true\n");
    if (output->dataset->pixel_size[0] > 0)
        syrisc_string_printf(text, "unit=um\n");
}

static bool fill_head(struct layout *layout, struct syrisc_error *err)
{
    unsigned char *head = layout->head;
    struct syrisc_string text = {0};
    describe(layout->output, layout->pages, &text);
    size_t length = text.length;
    char *description = syrisc_string_finish(&text, err);
    if (!description)
        return false;
    memcpy(head + DESCRIPTION_AT, description, length);
    free(description);
    struct syrisc_path software = syrisc_path("syrisc %.64s", syrisc_version());
    memcpy(head + SOFTWARE_AT, software.text, strlen(software.text) + 1);
    syrisc_put_little(head, TIFF_LITTLEENDIAN, 2);
    syrisc_put_little(head + 2, layout->word == 8 ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
    head[4] = 8; /* BigTIFF's size of an offset; in a classic file the next line replaces it */
    syrisc_put_little(head + layout->word, FIRST_DIRECTORY_AT, layout->word);
    put_resolution(head + RESOLUTION_AT, layout->output->dataset->pixel_size[0]);
    put_resolution(head + RESOLUTION_AT + 8, layout->output->dataset->pixel_size[1]);
    fill_directory(layout, 0, head + FIRST_DIRECTORY_AT);
    return true;
}

static bool write_layout(const struct layout *layout, const char *record, int descriptor)
{
    if (!syrisc_file_write_at(descriptor, layout->head, sizeof layout->head, 0))
        return false;
    for (size_t page = 1; page < layout->pages; page++) {
        unsigned char bytes[DIRECTORY_BYTES] = {0};
        fill_directory(layout, page, bytes);
        if (!syrisc_file_write_at(descriptor, bytes, sizeof bytes,
                                  layout->directories_at + (page - 1) * sizeof bytes))
            return false;
    }
    return syrisc_file_write_at(descriptor, record, layout->record_bytes, layout->record_at);
}

static bool create(const struct syrisc_output *output, const struct syrisc_output_file *file,
                   const char *path, struct syrisc_error *err)
{
    char *record = syrisc_output_record(output, file, err);
    if (!record)
        return false;
    struct layout layout = {.output = output,
                            .pages = file->pages,
                            .word = file->pages > pages_that_fit(output) ? 8 : 4,
                            .directories_at = syrisc_round_up(
                                SYRISC_PIXELS_OFFSET + file->pages * syrisc_output_page_bytes(output), 8),
                            .record_bytes = strlen(record) + 1};
    layout.record_at = layout.directories_at + (file->pages - 1) * DIRECTORY_BYTES;
    bool ok = fill_head(&layout, err);
    if (ok) {
        int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        ok = (descriptor >= 0 && syrisc_file_close(descriptor, write_layout(&layout, record, descriptor))) ||
             syrisc_file_fail(err, "write", output->name.path);
    }
    free(record);
    return ok;
}

const struct syrisc_output_format syrisc_tiff_format = {.extensions = {".tif", ".tiff"},
                                                        .separates_kinds = true,
                                                        .can_be_numbered = true,
                                                        .arrange = arrange,
                                                        .create = create};
