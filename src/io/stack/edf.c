/* The ESRF's data format: each image follows a header of "key = value ;" lines in braces. */
#include "io/stack/format.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { BLOCK_BYTES = 512 };

struct page {
    size_t offset;
    struct syrisc_encoding encoding;
};

struct edf {
    struct page *pages;
    size_t capacity;
    char *header;
    size_t header_capacity;
    unsigned char *row;
};

static void edf_release(void *state)
{
    struct edf *self = state;
    free(self->pages);
    free(self->header);
    free(self->row);
}

/* Moves `*offset` past the header and its line break. Leaves the header empty where only padding is left. */
static bool read_header(struct syrisc_stack *stack, size_t *offset, struct syrisc_error *err)
{
    struct edf *self = stack->state;
    for (size_t wanted = BLOCK_BYTES, left = stack->bytes.size - *offset;; wanted *= 2) {
        size_t length = SYRISC_MIN(wanted + 2, left);
        if (!syrisc_reserve(&self->header, &self->header_capacity, length + 1, 1, err) ||
            !syrisc_bytes_read(&stack->bytes, *offset, self->header, length, err))
            return false;
        self->header[length] = '\0';
        char *start = self->header + strspn(self->header, " \r\n");
        if (!*start && length == left && stack->shape.pages) {
            self->header[0] = '\0';
            *offset += length;
            return true;
        }
        if (*start != '{')
            return syrisc_refuse(err, "no EDF header begins at byte %zu", *offset);
        for (char *end = start; (end = strchr(end + 1, '}'));)
            if (end[1] == '\n' || (end[1] == '\r' && end[2] == '\n')) {
                *offset += (size_t)(strchr(end, '\n') + 1 - self->header);
                *end = '\0';
                return true;
            }
        if (length == left || wanted >= SYRISC_MAX_EDF_HEADER_BYTES)
            return syrisc_refuse(err, "the EDF header at byte %zu does not end within %zu bytes", *offset,
                                 SYRISC_MIN(wanted, left));
    }
}

/* Empty where the header lacks the key. */
static struct syrisc_label find_value(const char *header, const char *key)
{
    struct syrisc_label value = {""};
    for (const char *at = header; *at; at += strcspn(at, ";\n")) {
        at += strspn(at, "{; \t\r\n");
        if (strncasecmp(at, key, strlen(key)) != 0)
            continue;
        const char *text = at + strlen(key) + strspn(at + strlen(key), " \t");
        if (*text != '=')
            continue;
        text += 1 + strspn(text + 1, " \t");
        memcpy(value.text, text, SYRISC_MIN(strcspn(text, "; \t\r\n"), sizeof value.text - 1));
        break;
    }
    return value;
}

static bool read_whole(const char *header, const char *key, size_t *value, struct syrisc_error *err)
{
    struct syrisc_label given = find_value(header, key);
    size_t digits = strspn(given.text, "0123456789");
    if (given.text[digits] || digits > 15)
        return syrisc_refuse(err, "the EDF header's %s is no whole number", key);
    if (digits)
        *value = strtoull(given.text, NULL, 10);
    return true;
}

static bool read_encoding(const char *header, struct syrisc_encoding *encoding, struct syrisc_error *err)
{
    static const struct {
        const char *names[5];
        struct syrisc_encoding encoding;
    } types[] = {
        {{"UnsignedByte", "Unsigned8", "UnsignedChar"}, {1, SYRISC_UNSIGNED, false}},
        {{"SignedByte", "Signed8", "SignedChar"}, {1, SYRISC_SIGNED, false}},
        {{"UnsignedShort", "Unsigned16", "UnsignedShortInteger"}, {2, SYRISC_UNSIGNED, false}},
        {{"SignedShort", "Signed16", "SignedShortInteger"}, {2, SYRISC_SIGNED, false}},
        {{"UnsignedInteger", "Unsigned32", "UnsignedInt", "UnsignedLong"}, {4, SYRISC_UNSIGNED, false}},
        {{"SignedInteger", "Signed32", "SignedInt", "SignedLong"}, {4, SYRISC_SIGNED, false}},
        {{"Unsigned64"}, {8, SYRISC_UNSIGNED, false}},
        {{"Signed64"}, {8, SYRISC_SIGNED, false}},
        {{"FloatValue", "Float", "FloatIEEE32", "Float32", "Real"}, {4, SYRISC_FLOATING, false}},
        {{"DoubleValue", "Double", "FloatIEEE64", "DoubleIEEE64"}, {8, SYRISC_FLOATING, false}},
    };
    struct syrisc_label type = find_value(header, "DataType"), order = find_value(header, "ByteOrder"),
                        packing = find_value(header, "Compression");
    if (packing.text[0] && strncasecmp(packing.text, "No", 2) != 0 && strncasecmp(packing.text, "Un", 2) != 0)
        return syrisc_refuse(err, "the EDF image is packed (%s); save it without compression", packing.text);
    if (find_value(header, "EDF_BinaryFileName").text[0])
        return syrisc_refuse(err, "the EDF header leaves its pixels to another file; save them with it");
    *encoding = (struct syrisc_encoding){0};
    for (size_t i = 0; i < SYRISC_COUNT_OF(types); i++)
        for (size_t j = 0; j < SYRISC_COUNT_OF(types[i].names) && types[i].names[j]; j++)
            if (!strcasecmp(type.text, types[i].names[j]))
                *encoding = types[i].encoding;
    if (!encoding->size)
        return syrisc_refuse(err, "the EDF header's DataType \"%s\" is unknown", type.text);
    encoding->big_endian = !strcasecmp(order.text, "HighByteFirst");
    return encoding->size == 1 || encoding->big_endian || !strcasecmp(order.text, "LowByteFirst") ||
           syrisc_refuse(err, "the EDF header's ByteOrder is neither LowByteFirst nor HighByteFirst");
}

static bool add_pages(struct syrisc_stack *stack, const struct syrisc_raw_layout *layout,
                      struct syrisc_error *err)
{
    struct edf *self = stack->state;
    struct syrisc_stack_shape *shape = &stack->shape;
    if (!shape->pages) {
        shape->width = layout->width;
        shape->height = layout->height;
        shape->is_integer = true;
        for (int axis = 0; axis < 2; axis++) {
            double pixel = syrisc_strtod(find_value(self->header, axis ? "PSize_2" : "PSize_1").text, NULL);
            shape->pixel_size[axis] = pixel > 0 && pixel < 1e-2 ? pixel : NAN; /* metres, by the standard */
        }
    }
    if (layout->width != shape->width || layout->height != shape->height)
        return syrisc_refuse(err, "image %zu has %zu x %zu pixels, but the first has %zu x %zu",
                             shape->pages + 1, layout->width, layout->height, shape->width, shape->height);
    if (layout->pages > SYRISC_MAX_FRAMES - shape->pages)
        return syrisc_refuse(err, "an EDF file can have at most %d images", SYRISC_MAX_FRAMES);
    if (!syrisc_reserve(&self->pages, &self->capacity, shape->pages + layout->pages, sizeof *self->pages,
                        err))
        return false;
    shape->is_integer &= layout->encoding.kind != SYRISC_FLOATING;
    for (size_t i = 0; i < layout->pages; i++)
        self->pages[shape->pages++] = (struct page){
            layout->offset + i * layout->width * layout->height * layout->encoding.size, layout->encoding};
    return true;
}

/* Moves `*offset` past the pixels that the present header describes. */
static bool add_block(struct syrisc_stack *stack, size_t *offset, struct syrisc_error *err)
{
    const char *header = ((struct edf *)stack->state)->header;
    struct syrisc_raw_layout layout = {.height = 1, .pages = 1, .offset = *offset};
    size_t size = SIZE_MAX;
    if (!read_whole(header, "Dim_1", &layout.width, err) ||
        !read_whole(header, "Dim_2", &layout.height, err) ||
        !read_whole(header, "Dim_3", &layout.pages, err) || !read_whole(header, "Size", &size, err) ||
        !read_whole(header, "EDF_BinarySize", &size, err) || !read_encoding(header, &layout.encoding, err))
        return false;
    if (!layout.width || !layout.height || !layout.pages ||
        SYRISC_MAX(layout.width, layout.height) > SYRISC_MAX_PIXELS_PER_AXIS)
        return syrisc_refuse(err, "the EDF header's Dim_1 and Dim_2 must be from 1 to %ld",
                             SYRISC_MAX_PIXELS_PER_AXIS);
    double values = (double)layout.width * (double)layout.height * (double)layout.pages;
    if (strcasestr(find_value(header, "DataType").text, "Long") && 8 * values == (double)size)
        layout.encoding.size = 8; /* a long is as wide as its writer's */
    double needed = values * (double)layout.encoding.size, left = (double)(stack->bytes.size - *offset);
    if (needed > (double)size)
        return syrisc_refuse(err, "the EDF header's Size is %zu, but its pixels need %.15g bytes", size,
                             needed);
    if (needed > left)
        return syrisc_refuse(err, "the file is cut off within image %zu", stack->shape.pages + 1);
    *offset += (size_t)(size == SIZE_MAX ? needed : fmin((double)size, left));
    return add_pages(stack, &layout, err);
}

static bool read_page(struct syrisc_stack *stack, size_t index, struct syrisc_page to,
                      struct syrisc_error *err)
{
    const struct edf *self = stack->state;
    const struct page *page = &self->pages[index];
    size_t width = stack->shape.width, bytes = width * page->encoding.size;
    for (size_t row = 0; row < stack->shape.height; row++) {
        if (!syrisc_bytes_read(&stack->bytes, page->offset + row * bytes, self->row, bytes, err))
            return false;
        syrisc_page_store(to, row * width, width, self->row, page->encoding.size, page->encoding);
    }
    return true;
}

bool syrisc_stack_start_edf(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct edf *self = stack->state = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return false;
    stack->read = read_page;
    stack->release = edf_release;
    for (size_t offset = 0; offset < stack->bytes.size;) {
        bool is_first = !offset;
        if (!read_header(stack, &offset, err))
            return false;
        bool is_general = is_first && find_value(self->header, "EDF_DataFormatVersion").text[0] &&
                          !find_value(self->header, "Dim_1").text[0];
        if (self->header[0] && !is_general && !add_block(stack, &offset, err))
            return false;
    }
    if (!stack->shape.pages)
        return syrisc_refuse(err, "the EDF file holds no image");
    return (self->row = syrisc_calloc(stack->shape.width, sizeof(double), err)) != NULL;
}
