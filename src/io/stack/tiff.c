/* TIFF and BigTIFF, through libtiff. */
#include "io/stack/format.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <tiffio.h>

/* No codec packs more bytes than this into one. */
enum { BEST_RATIO = 1 << 16 };

struct tiff {
    TIFF *file;
    char complaint[200]; /* libtiff's first error */
    struct place {
        uint64_t directory;
        uint16_t plane;
    } * pages;
    size_t capacity;
    bool planes_are_pages; /* tifffile stores a stack of 3 or 4 images as the colour planes of one */
};

/* One directory's image. It is stored in blocks, which are strips or tiles. */
struct image {
    uint32_t width, height, block_width, block_height;
    uint16_t bits, samples, compression;
    bool is_colour, in_planes;
    struct syrisc_encoding encoding;
    size_t row_bytes, block_bytes;
};

static int on_error(TIFF *file, void *user, const char *module, const char *format, va_list arguments)
{
    (void)file, (void)module;
    struct tiff *self = user;
    if (!*self->complaint)
        vsnprintf(self->complaint, sizeof self->complaint, format, arguments);
    return 1;
}

static int on_warning(TIFF *file, void *user, const char *module, const char *format, va_list arguments)
{
    (void)file, (void)user, (void)module, (void)format, (void)arguments;
    return 1;
}

static bool damaged(const struct tiff *self, struct syrisc_error *err)
{
    return syrisc_refuse(err, "the TIFF is cut off or damaged%s%s", *self->complaint ? ": " : "",
                         self->complaint);
}

static void tiff_release(void *state)
{
    struct tiff *self = state;
    if (self->file)
        TIFFCleanup(self->file); /* the stack closes the descriptor */
    free(self->pages);
}

static bool inspect_samples(const struct tiff *self, struct image *image, struct syrisc_error *err)
{
    uint16_t format = SAMPLEFORMAT_UINT, planar = PLANARCONFIG_CONTIG, colours = PHOTOMETRIC_MINISBLACK;
    TIFFGetFieldDefaulted(self->file, TIFFTAG_BITSPERSAMPLE, &image->bits);
    TIFFGetFieldDefaulted(self->file, TIFFTAG_SAMPLESPERPIXEL, &image->samples);
    TIFFGetFieldDefaulted(self->file, TIFFTAG_COMPRESSION, &image->compression);
    TIFFGetField(self->file, TIFFTAG_SAMPLEFORMAT, &format);
    TIFFGetField(self->file, TIFFTAG_PLANARCONFIG, &planar);
    TIFFGetField(self->file, TIFFTAG_PHOTOMETRIC, &colours);
    if (!TIFFIsCODECConfigured(image->compression))
        return syrisc_refuse(err, "libtiff cannot decode compression %d; save the file uncompressed",
                             image->compression);
    if (colours == PHOTOMETRIC_YCBCR && image->compression == COMPRESSION_JPEG &&
        TIFFSetField(self->file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        colours = PHOTOMETRIC_RGB;
    image->in_planes = planar == PLANARCONFIG_SEPARATE && image->samples > 1;
    image->is_colour =
        colours == PHOTOMETRIC_RGB && image->samples >= 3 && !(image->in_planes && self->planes_are_pages);
    if (colours > PHOTOMETRIC_MASK || (image->samples > 2 && !image->is_colour && !image->in_planes))
        return syrisc_refuse(err, "its pixels are neither grey nor RGB; save a single channel");
    bool whole_bytes = image->bits == 8 || image->bits == 16 || image->bits == 32 || image->bits == 64;
    image->encoding = (struct syrisc_encoding){whole_bytes ? image->bits / 8U : 0,
                                               format == SAMPLEFORMAT_IEEEFP ? SYRISC_FLOATING
                                               : format == SAMPLEFORMAT_INT  ? SYRISC_SIGNED
                                                                             : SYRISC_UNSIGNED,
                                               SYRISC_HOST_IS_BIG_ENDIAN};
    bool packed = image->encoding.kind == SYRISC_UNSIGNED && image->bits < 16 && image->samples == 1;
    if (format > SAMPLEFORMAT_VOID || !(whole_bytes || packed) ||
        (format == SAMPLEFORMAT_IEEEFP && image->bits < 16))
        return syrisc_refuse(err, "its %d-bit pixels are complex or of an unusual kind; save them as float32",
                             image->bits);
    return true;
}

static bool inspect(const struct syrisc_stack *stack, struct image *image, struct syrisc_error *err)
{
    const struct tiff *self = stack->state;
    TIFF *file = self->file;
    *image = (struct image){0};
    if (!inspect_samples(self, image, err))
        return false;
    uint32_t depth = 1;
    TIFFGetField(file, TIFFTAG_IMAGEWIDTH, &image->width);
    TIFFGetField(file, TIFFTAG_IMAGELENGTH, &image->height);
    TIFFGetField(file, TIFFTAG_IMAGEDEPTH, &depth);
    if (depth > 1)
        return syrisc_refuse(err, "it holds a three-dimensional image; save it with one page per slice");
    if (image->width > SYRISC_MAX_PIXELS_PER_AXIS || image->height > SYRISC_MAX_PIXELS_PER_AXIS)
        return syrisc_refuse(err, "%u x %u pixels are more than %ld along an axis", image->width,
                             image->height, SYRISC_MAX_PIXELS_PER_AXIS);
    if (TIFFIsTiled(file)) {
        TIFFGetField(file, TIFFTAG_TILEWIDTH, &image->block_width);
        TIFFGetField(file, TIFFTAG_TILELENGTH, &image->block_height);
    } else {
        image->block_width = image->width;
        TIFFGetFieldDefaulted(file, TIFFTAG_ROWSPERSTRIP, &image->block_height);
        image->block_height = SYRISC_MIN(image->block_height, image->height);
    }
    if (!image->width || !image->height || !image->block_width || !image->block_height)
        return damaged(self, err);
    double pixels = fmax(image->width, image->block_width) * fmax(image->height, image->block_height);
    if (pixels * image->samples * image->bits / 8 >
        (double)stack->bytes.size * (image->compression == COMPRESSION_NONE ? 1 : BEST_RATIO))
        return syrisc_refuse(err, "the file is cut off: it is too short for %u x %u pixels", image->width,
                             image->height);
    image->row_bytes = syrisc_divide_up(
        (size_t)image->block_width * image->bits * (image->in_planes ? 1 : image->samples), 8);
    image->block_bytes = image->row_bytes * image->block_height;
    return true;
}

static void store_packed(struct syrisc_page to, size_t at, size_t count, const unsigned char *row,
                         size_t bits)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t value = 0;
        for (size_t bit = i * bits; bit < (i + 1) * bits; bit++)
            value = (uint16_t)(value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1));
        syrisc_page_store(to, at + i, 1, (const unsigned char *)&value, 0,
                          (struct syrisc_encoding){2, SYRISC_UNSIGNED, SYRISC_HOST_IS_BIG_ENDIAN});
    }
}

static void store_row(const struct image *image, struct syrisc_page to, size_t at, size_t count,
                      const unsigned char *row)
{
    size_t size = image->encoding.size, stride = image->in_planes ? size : size * image->samples;
    if (!size)
        store_packed(to, at, count, row, image->bits);
    else if (image->is_colour)
        syrisc_page_store_colours(to, at, count, row, stride, image->in_planes ? image->block_bytes : size,
                                  image->encoding);
    else
        syrisc_page_store(to, at, count, row, stride, image->encoding);
}

static bool decode_block(TIFF *file, const struct image *image, uint32_t x, uint32_t y, uint16_t plane,
                         unsigned char *block)
{
    if (TIFFIsTiled(file))
        return TIFFReadEncodedTile(file, TIFFComputeTile(file, x, y, 0, plane), block,
                                   (tmsize_t)image->block_bytes) == (tmsize_t)image->block_bytes;
    tmsize_t bytes = (tmsize_t)(image->row_bytes * SYRISC_MIN(image->block_height, image->height - y));
    return TIFFReadEncodedStrip(file, TIFFComputeStrip(file, y, plane), block, bytes) == bytes;
}

static bool read_page(struct syrisc_stack *stack, size_t page, struct syrisc_page to,
                      struct syrisc_error *err)
{
    struct tiff *self = stack->state;
    struct place place = self->pages[page];
    struct image image;
    *self->complaint = 0;
    if (TIFFCurrentDirOffset(self->file) != place.directory &&
        !TIFFSetSubDirectory(self->file, place.directory))
        return damaged(self, err);
    if (!inspect(stack, &image, err))
        return false;
    if (image.width != stack->shape.width || image.height != stack->shape.height)
        return syrisc_refuse(err, "the file changed while it was read");
    size_t planes = image.is_colour && image.in_planes ? 3 : 1;
    unsigned char *block = syrisc_calloc(planes, image.block_bytes, err);
    bool ok = block;
    for (size_t y = 0; ok && y < image.height; y += image.block_height)
        for (size_t x = 0; ok && x < image.width; x += image.block_width) {
            for (size_t i = 0; ok && i < planes; i++)
                ok = decode_block(self->file, &image, x, y, place.plane + i, block + i * image.block_bytes) ||
                     damaged(self, err);
            for (size_t row = 0; ok && row < image.block_height && y + row < image.height; row++)
                store_row(&image, to, (y + row) * image.width + x,
                          SYRISC_MIN(image.block_width, image.width - x), block + row * image.row_bytes);
        }
    free(block);
    return ok;
}

/* Fills in the resolution, and takes it for the pixel size unless a description names a better unit. */
static void read_resolution(struct syrisc_stack *stack, TIFF *file, double per_unit[2])
{
    uint16_t tag = RESUNIT_NONE;
    TIFFGetFieldDefaulted(file, TIFFTAG_RESOLUTIONUNIT, &tag);
    double unit = tag == RESUNIT_CENTIMETER ? 0.01 : tag == RESUNIT_INCH ? 0.0254 : NAN;
    for (int axis = 0; axis < 2; axis++) {
        float resolution = 0;
        TIFFGetField(file, axis ? TIFFTAG_YRESOLUTION : TIFFTAG_XRESOLUTION, &resolution);
        per_unit[axis] = resolution > 0 ? resolution : NAN;
        if (tag != RESUNIT_INCH || unit / per_unit[axis] < SYRISC_COARSEST_MEANT_PIXEL)
            syrisc_stack_set_pitch(stack, axis, unit / per_unit[axis]);
    }
}

static bool add_directory(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct tiff *self = stack->state;
    struct syrisc_stack_shape *shape = &stack->shape;
    uint32_t kind = 0;
    TIFFGetField(self->file, TIFFTAG_SUBFILETYPE, &kind);
    if (shape->pages && kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))
        return true;
    struct image image;
    if (!inspect(stack, &image, err))
        return false;
    if (shape->pages && (image.width != shape->width || image.height != shape->height))
        return syrisc_refuse(err, "page %zu has %u x %u pixels, but the first has %zu x %zu",
                             shape->pages + 1, image.width, image.height, shape->width, shape->height);
    uint32_t last =
        (TIFFIsTiled(self->file) ? TIFFNumberOfTiles(self->file) : TIFFNumberOfStrips(self->file)) - 1;
    if ((double)TIFFGetStrileOffset(self->file, last) + (double)TIFFGetStrileByteCount(self->file, last) >
        (double)stack->bytes.size)
        return syrisc_refuse(err, "the file is cut off in page %zu", shape->pages + 1);
    size_t planes = image.in_planes && !image.is_colour ? image.samples : 1;
    if (shape->pages + planes > SYRISC_MAX_FRAMES)
        return syrisc_refuse(err, "a TIFF may have at most %d pages", SYRISC_MAX_FRAMES);
    if (!syrisc_reserve(&self->pages, &self->capacity, shape->pages + planes, sizeof *self->pages, err))
        return false;
    shape->width = image.width;
    shape->height = image.height;
    shape->is_integer = (shape->is_integer || !shape->pages) && image.encoding.kind != SYRISC_FLOATING;
    for (size_t plane = 0; plane < planes; plane++)
        self->pages[shape->pages++] = (struct place){TIFFCurrentDirOffset(self->file), (uint16_t)plane};
    return true;
}

/* ImageJ's large stacks have one directory, with the other frames behind the first. A slice that was cut from
 * a stack may keep its description, but has no room for a second frame. */
static bool continue_as_imagej(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct tiff *self = stack->state;
    struct image image;
    if (!inspect(stack, &image, err))
        return false;
    struct syrisc_raw_layout layout = {image.encoding, image.width, image.height,
                                       strtoull(syrisc_imagej_value(stack->description, "images"), NULL, 10),
                                       TIFFGetStrileOffset(self->file, 0)};
    layout.encoding.big_endian = TIFFIsBigEndian(self->file);
    if (layout.pages < 2 || image.compression != COMPRESSION_NONE || image.samples != 1 ||
        !image.encoding.size || TIFFIsTiled(self->file) ||
        layout.offset + 2 * image.row_bytes * image.height > stack->bytes.size)
        return true;
    tiff_release(self);
    free(self);
    stack->state = NULL;
    return syrisc_stack_start_array(stack, &layout, NULL, err);
}

bool syrisc_stack_start_tiff(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct tiff *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return false;
    stack->state = self;
    stack->read = read_page;
    stack->release = tiff_release;
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return syrisc_fail(err, "libtiff could not start");
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, self);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, self);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, (tmsize_t)stack->bytes.size * 2 + (256 << 20));
    self->file = TIFFFdOpenExt(stack->bytes.descriptor, "TIFF", "rm", options);
    TIFFOpenOptionsFree(options);
    if (!self->file)
        return damaged(self, err);
    const char *description = NULL;
    if (TIFFGetField(self->file, TIFFTAG_IMAGEDESCRIPTION, &description) && description) {
        if (!(stack->description = syrisc_strdup(description, err)))
            return false;
        self->planes_are_pages = strncmp(description, "{\"shape\"", 8) == 0;
    }
    double per_unit[2];
    struct image first = {0};
    read_resolution(stack, self->file, per_unit);
    if (!inspect_samples(self, &first, err))
        return false;
    while (add_directory(stack, err)) {
        if (TIFFLastDirectory(self->file))
            return (TIFFCurrentDirectory(self->file) > 0 || continue_as_imagej(stack, err)) &&
                   syrisc_stack_describe(stack, per_unit, first.encoding.kind, err);
        if (!TIFFReadDirectory(self->file))
            return damaged(self, err);
    }
    return false;
}
