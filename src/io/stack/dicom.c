#include "io/stack/dicom.h"

#include <math.h>
#include <string.h>

enum {
    FIRST_ELEMENT_AT = 132,
    LONGEST_VALUE = 255,
    WINDOW_BYTES = 1 << 14,
    META_GROUP = 2,
    ITEM_GROUP = 0xFFFE
};

/* No codec packs more bytes than this into one. */
enum { BEST_RATIO = 1 << 16 };

enum tag {
    TRANSFER_SYNTAX = 0x00020010,
    MODALITY = 0x00080060,
    SLICE_THICKNESS = 0x00180050,
    SLICE_SPACING = 0x00180088,
    SERIES = 0x0020000E,
    INSTANCE = 0x00200013,
    POSITION = 0x00200032,
    ORIENTATION = 0x00200037,
    PLANE_POSITIONS = 0x00209113,
    PLANE_ORIENTATIONS = 0x00209116,
    SAMPLES = 0x00280002,
    FRAMES = 0x00280008,
    ROWS = 0x00280010,
    COLUMNS = 0x00280011,
    PIXEL_SPACING = 0x00280030,
    BITS = 0x00280100,
    STORED_BITS = 0x00280101,
    IS_SIGNED = 0x00280103,
    PADDING = 0x00280120,
    INTERCEPT = 0x00281052,
    SLOPE = 0x00281053,
    RESCALE_TYPE = 0x00281054,
    MODALITY_TABLE = 0x00283000,
    PIXEL_MEASURES = 0x00289110,
    VALUE_TRANSFORMS = 0x00289145,
    SHARED_GROUPS = 0x52009229,
    FRAME_GROUPS = 0x52009230,
    FLOAT_PIXELS = 0x7FE00008,
    DOUBLE_PIXELS = 0x7FE00009,
    PIXELS = 0x7FE00010,
};
#define ITEM 0xFFFEE000U
#define UNDEFINED_LENGTH 0xFFFFFFFFU

struct syntax {
    bool is_implicit, big_endian;
};

struct element {
    uint32_t tag, length;
    bool is_unknown; /* then what it holds is in the default syntax */
};

struct parser {
    struct syrisc_dicom *dicom;
    const struct syrisc_bytes *bytes;
    size_t at, elements, window_start, window_size;
    unsigned char window[WINDOW_BYTES];
    char syntax[LONGEST_VALUE + 1];
    struct element pixels;
    double samples, frame_count, bits, stored_bits, is_signed, size[2], thickness, padding;
    bool is_ct, is_rescaled, has_other_unit;
    struct syrisc_dicom_frame shared;
    size_t listed_frames, capacity;
};

/* The next bytes, which last until the next call. */
static const unsigned char *peek(struct parser *self, size_t count, struct syrisc_error *err)
{
    if (self->at < self->window_start || self->at + count > self->window_start + self->window_size) {
        self->window_start = self->at;
        self->window_size = SYRISC_MAX(
            count, SYRISC_MIN(self->bytes->size - SYRISC_MIN(self->at, self->bytes->size), WINDOW_BYTES));
        if (!syrisc_bytes_read(self->bytes, self->at, self->window, self->window_size, err))
            return NULL;
    }
    return self->window + (self->at - self->window_start);
}

static uint32_t decode(const unsigned char *from, size_t size, struct syntax syntax)
{
    return (uint32_t)syrisc_decode(from, (struct syrisc_encoding){size, SYRISC_UNSIGNED, syntax.big_endian});
}

static bool next_element(struct parser *self, struct syntax syntax, struct element *element,
                         struct syrisc_error *err)
{
    const unsigned char *head = peek(self, 8, err);
    if (!head)
        return false;
    if (++self->elements > SYRISC_MAX_DICOM_ELEMENTS)
        return syrisc_refuse(err, "it has more than %d DICOM elements", SYRISC_MAX_DICOM_ELEMENTS);
    *element = (struct element){.tag = decode(head, 2, syntax) << 16 | decode(head + 2, 2, syntax)};
    self->at += 8;
    if (syntax.is_implicit || element->tag >> 16 == ITEM_GROUP) {
        element->length = decode(head + 4, 4, syntax);
        return true;
    }
    const char kind[] = {(char)head[4], (char)head[5], ' ', '\0'};
    if (kind[0] < 'A' || kind[0] > 'Z' || kind[1] < 'A' || kind[1] > 'Z')
        return syrisc_refuse(err, "the DICOM element at byte %zu is damaged", self->at - 8);
    element->is_unknown = strcmp(kind, "UN ") == 0;
    element->length = decode(head + 6, 2, syntax);
    if (!strstr("OB OD OF OL OV OW SQ SV UC UN UR UT UV ", kind))
        return true;
    if (!(head = peek(self, 4, err)))
        return false;
    element->length = decode(head, 4, syntax);
    self->at += 4;
    return true;
}

/* Decimal numbers between backslashes. An empty element leaves them as they are. */
static bool take_numbers(const char *text, double *values, size_t count)
{
    for (size_t i = 0; i < count && (i || *text); i++) {
        char *end;
        values[i] = syrisc_strtod(text, &end);
        bool is_number = end > text && isfinite(values[i]);
        text = end + strspn(end, " ");
        if (!is_number || *text != (i + 1 < count ? '\\' : '\0'))
            return false;
        text++;
    }
    return true;
}

static bool take_value(struct parser *self, struct element element, struct syntax syntax,
                       struct syrisc_dicom_frame *frame, struct syrisc_error *err)
{
    struct syrisc_dicom *dicom = self->dicom;
    const struct {
        enum tag tag;
        double *values;
        size_t count; /* of decimal numbers, or 0 for a binary one */
    } numbers[] = {
        {SLICE_THICKNESS, &self->thickness, 1},
        {SLICE_SPACING, &dicom->slice_spacing, 1},
        {INSTANCE, &dicom->instance, 1},
        {POSITION, frame->position, 3},
        {ORIENTATION, dicom->orientation, 6},
        {PIXEL_SPACING, dicom->pixel_spacing, 2},
        {INTERCEPT, &frame->intercept, 1},
        {SLOPE, &frame->slope, 1},
        {FRAMES, &self->frame_count, 1},
        {SAMPLES, &self->samples, 0},
        {COLUMNS, &self->size[0], 0},
        {ROWS, &self->size[1], 0},
        {BITS, &self->bits, 0},
        {STORED_BITS, &self->stored_bits, 0},
        {IS_SIGNED, &self->is_signed, 0},
        {PADDING, &self->padding, 0},
    };
    size_t length = SYRISC_MIN(element.length, LONGEST_VALUE);
    const unsigned char *bytes = peek(self, length, err);
    if (!bytes)
        return false;
    char text[LONGEST_VALUE + 1] = "";
    memcpy(text, bytes, length);
    for (size_t end = strlen(text); end && text[end - 1] == ' ';)
        text[--end] = '\0';
    for (size_t i = 0; i < SYRISC_COUNT_OF(numbers); i++) {
        if (element.tag == numbers[i].tag && !numbers[i].count && length >= 2)
            *numbers[i].values = decode(bytes, 2, syntax);
        if (element.tag == numbers[i].tag && numbers[i].count &&
            !take_numbers(text, numbers[i].values, numbers[i].count))
            return syrisc_refuse(err, "its DICOM element (%04X,%04X) should hold %zu numbers",
                                 element.tag >> 16, element.tag & 0xFFFF, numbers[i].count);
    }
    if (element.tag == TRANSFER_SYNTAX)
        memcpy(self->syntax, text, sizeof text);
    if (element.tag == SERIES)
        memcpy(dicom->series, text, sizeof dicom->series - 1);
    self->is_ct |= element.tag == MODALITY && strcmp(text, "CT") == 0;
    self->is_rescaled |= element.tag == INTERCEPT && *text;
    self->has_other_unit |= element.tag == RESCALE_TYPE && *text && strncmp(text, "HU", 2) != 0;
    return true;
}

/* A part of the file. Its values go to `frame`, or for NULL describe something else, such as an icon. */
struct scope {
    struct syntax syntax;
    struct syrisc_dicom_frame *frame;
    uint32_t tag;
    size_t end, depth;
};

static bool walk(struct parser *self, struct scope scope, struct syrisc_error *err);

static bool add_frame(struct parser *self, struct syrisc_error *err)
{
    if (self->listed_frames == SYRISC_MAX_FRAMES)
        return syrisc_refuse(err, "it has more than %d frames", SYRISC_MAX_FRAMES);
    if (!syrisc_reserve(&self->dicom->frames, &self->capacity, self->listed_frames + 1, sizeof self->shared,
                        err))
        return false;
    self->dicom->frames[self->listed_frames++] = self->shared;
    return true;
}

static bool visit(struct parser *self, struct scope scope, struct element element, struct syrisc_error *err)
{
    uint32_t tag = element.tag;
    bool is_group = (tag == SHARED_GROUPS || tag == FRAME_GROUPS) && !scope.depth;
    bool is_wanted =
        scope.frame && (is_group || tag == ITEM || tag == PLANE_POSITIONS || tag == PLANE_ORIENTATIONS ||
                        tag == PIXEL_MEASURES || tag == VALUE_TRANSFORMS);
    if (tag == MODALITY_TABLE && element.length && !scope.depth)
        return syrisc_refuse(err, "its values pass through a look-up table; export them with that applied");
    if (!is_wanted && element.length != UNDEFINED_LENGTH) {
        bool ok = !scope.frame || take_value(self, element, scope.syntax, scope.frame, err);
        self->at += element.length;
        return ok;
    }
    struct scope inner = {
        element.is_unknown ? (struct syntax){true, false} : scope.syntax, is_wanted ? scope.frame : NULL, tag,
        element.length == UNDEFINED_LENGTH ? SIZE_MAX : self->at + element.length, scope.depth + 1};
    if (is_wanted && tag == ITEM && scope.tag == FRAME_GROUPS) {
        if (!add_frame(self, err))
            return false;
        inner.frame = &self->dicom->frames[self->listed_frames - 1];
    }
    return walk(self, inner, err);
}

/* Stops at the scope's end or delimiter, or at the pixels. */
static bool walk(struct parser *self, struct scope scope, struct syrisc_error *err)
{
    if (scope.depth > SYRISC_MAX_NESTING)
        return syrisc_refuse(err, "its sequences are nested more than %d deep", SYRISC_MAX_NESTING);
    for (struct element element; self->at < scope.end;) {
        if (!next_element(self, scope.syntax, &element, err))
            return false;
        if (scope.depth && element.tag > ITEM)
            return true;
        if (!scope.depth &&
            (element.tag == PIXELS || element.tag == FLOAT_PIXELS || element.tag == DOUBLE_PIXELS)) {
            self->pixels = element;
            return true;
        }
        if (!visit(self, scope, element, err))
            return false;
    }
    return self->at <= self->bytes->size || syrisc_refuse(err, "the file is cut off");
}

static bool read_syntax(struct parser *self, struct scope *scope, struct syrisc_error *err)
{
    for (const unsigned char *head; (head = peek(self, 2, err));) {
        struct element element;
        if (decode(head, 2, scope->syntax) != META_GROUP) {
            scope->syntax = (struct syntax){!*self->syntax || strcmp(self->syntax, "1.2.840.10008.1.2") == 0,
                                            strcmp(self->syntax, "1.2.840.10008.1.2.2") == 0};
            return strcmp(self->syntax, "1.2.840.10008.1.2.1.99") != 0 ||
                   syrisc_refuse(err, "it is deflated; unpack it, as with gdcmconv --raw");
        }
        if (!next_element(self, scope->syntax, &element, err) || !visit(self, *scope, element, err))
            return false;
    }
    return false;
}

static syrisc_grey_decoder *decoder_of(const char *syntax)
{
    static const char prefix[] = "1.2.840.10008.1.2.4.";
    long number =
        strncmp(syntax, prefix, strlen(prefix)) == 0 ? strtol(syntax + strlen(prefix), NULL, 10) : 0;
    if (number == 57 || number == 70)
        return syrisc_lossless_jpeg_decode;
    if (number == 80 || number == 81)
        return syrisc_jpeg_ls_decode;
    if (strcmp(syntax, "1.2.840.10008.1.2.5") == 0)
        return syrisc_run_lengths_decode;
    return number == 90 || number == 91 || (number >= 201 && number <= 203) ? syrisc_jpeg2000_decode : NULL;
}

/* Compressed frames are runs of items, after one that may list them. Each begins with its codec's mark,
 * but for RLE, whose frames are one item each. */
static bool find_fragments(struct parser *self, struct syrisc_error *err)
{
    struct syrisc_dicom *dicom = self->dicom;
    struct element item;
    size_t count = 0;
    for (bool is_list = true;; is_list = false, self->at += item.length) {
        const unsigned char *mark;
        if (!next_element(self, (struct syntax){0}, &item, err))
            return false;
        if (item.tag != ITEM)
            break;
        if (is_list)
            continue;
        if (!(mark = peek(self, 4, err)))
            return false;
        bool begins = memcmp(mark, "\xFF\xD8\xFF", 3) == 0 || memcmp(mark, "\xFF\x4F\xFF\x51", 4) == 0 ||
                      memcmp(mark, "\0\0\0\x0C", 4) == 0 ||
                      decoder_of(self->syntax) == syrisc_run_lengths_decode;
        if (!count || (begins && count < dicom->layout.pages))
            dicom->frames[count++].offset = self->at - SYRISC_DICOM_ITEM_BYTES;
        dicom->frames[count - 1].bytes = self->at + item.length - dicom->frames[count - 1].offset;
    }
    return count == dicom->layout.pages ||
           syrisc_refuse(err, "it holds %zu of its %zu frames", count, dicom->layout.pages);
}

static bool check_pixels(const struct parser *self, struct syrisc_error *err)
{
    bool is_real = self->pixels.tag != PIXELS, is_compressed = self->pixels.length == UNDEFINED_LENGTH;
    bool has_known_size = is_real ? self->bits == 32 || self->bits == 64
                                  : self->bits == 8 || self->bits == 16 || self->bits == 32;
    if (self->samples != 1 || !has_known_size)
        return syrisc_refuse(err, "its pixels are no greys of 8, 16 or 32 bits");
    if (is_compressed && (!decoder_of(self->syntax) || self->bits > 16))
        return syrisc_refuse(err, "its compression is none of RLE, lossless JPEG, JPEG-LS and JPEG 2000; "
                                  "unpack it, as with gdcmconv --raw");
    double bytes = self->size[0] * self->size[1] * self->frame_count * self->bits / 8;
    if (!(self->frame_count >= 1 && self->frame_count <= SYRISC_MAX_FRAMES) || bytes < 1 ||
        (!is_compressed && bytes > self->pixels.length) ||
        (self->listed_frames && (double)self->listed_frames != self->frame_count))
        return syrisc_refuse(err, "its rows, columns and frames do not match its pixels");
    return (is_compressed ? bytes / BEST_RATIO : (double)self->at + bytes) <= (double)self->bytes->size ||
           syrisc_refuse(err, "the file is cut off within its pixels");
}

static bool lay_out(struct parser *self, struct syntax syntax, struct syrisc_error *err)
{
    struct syrisc_dicom *dicom = self->dicom;
    struct syrisc_raw_layout *layout = &dicom->layout;
    bool is_signed = self->is_signed == 1, is_compressed = self->pixels.length == UNDEFINED_LENGTH;
    struct syrisc_encoding encoding = {(size_t)self->bits / 8,
                                       self->pixels.tag != PIXELS ? SYRISC_FLOATING
                                       : is_signed                ? SYRISC_SIGNED
                                                                  : SYRISC_UNSIGNED,
                                       syntax.big_endian};
    *layout = (struct syrisc_raw_layout){encoding, (size_t)self->size[0], (size_t)self->size[1],
                                         (size_t)self->frame_count, self->at};
    dicom->stored_bits =
        (unsigned)(self->stored_bits >= 1 ? fmin(self->stored_bits, self->bits) : self->bits);
    dicom->is_hounsfield = self->is_ct && self->is_rescaled && !self->has_other_unit;
    dicom->slice_spacing = fabs(dicom->slice_spacing) > 0 ? fabs(dicom->slice_spacing) : self->thickness;
    if (!self->listed_frames && layout->pages > 1)
        self->shared.position[0] = NAN; /* it is that of the first frame alone */
    while (self->listed_frames < layout->pages)
        if (!add_frame(self, err))
            return false;
    for (size_t i = 0; i < layout->pages; i++) {
        struct syrisc_dicom_frame *frame = &dicom->frames[i];
        frame->padding = self->padding - (is_signed && self->padding > INT16_MAX ? 0x10000 : 0);
        frame->bytes = layout->width * layout->height * encoding.size;
        frame->offset = self->at + i * frame->bytes;
        frame->decode = is_compressed ? decoder_of(self->syntax) : NULL;
    }
    return !is_compressed || find_fragments(self, err);
}

bool syrisc_dicom_parse(struct syrisc_dicom *self, const struct syrisc_bytes *bytes, struct syrisc_error *err)
{
    *self = (struct syrisc_dicom){.orientation = {1, 0, 0, 0, 1, 0},
                                  .pixel_spacing = {NAN, NAN},
                                  .slice_spacing = NAN,
                                  .instance = NAN};
    struct parser parser = {.dicom = self,
                            .bytes = bytes,
                            .at = FIRST_ELEMENT_AT,
                            .samples = 1,
                            .frame_count = 1,
                            .thickness = NAN,
                            .padding = NAN,
                            .shared = {.position = {NAN, NAN, NAN}, .slope = 1}};
    struct scope whole = {.frame = &parser.shared, .end = bytes->size};
    if (!read_syntax(&parser, &whole, err) || !walk(&parser, whole, err))
        return false;
    if (!parser.pixels.tag)
        return parser.size[0] == 0 || syrisc_refuse(err, "the file is cut off before its pixels");
    return check_pixels(&parser, err) && lay_out(&parser, whole.syntax, err);
}
