/* The header of NumPy's .npy, versions 1 to 3. */
#include "io/stack/format.h"

#include <ctype.h>
#include <string.h>

static bool damaged(struct syrisc_error *err)
{
    return syrisc_refuse(err, "the .npy header is damaged; save the array again with numpy.save");
}

/* What follows 'key': in the header's dictionary, or NULL. */
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at)
        return NULL;
    at += strlen(key);
    at += strspn(at, "'\" ");
    return *at == ':' ? at + 1 + strspn(at + 1, " ") : NULL;
}

static bool parse_type(const char *text, struct syrisc_encoding *encoding, struct syrisc_error *err)
{
    if (*text == '[')
        return syrisc_refuse(err, "the array holds records; save one field of plain numbers");
    if (*text != '\'' && *text != '"')
        return damaged(err);
    char quote = *text++;
    encoding->big_endian = *text == '>' || (*text != '<' && SYRISC_HOST_IS_BIG_ENDIAN);
    if (*text && strchr("<>|=", *text))
        text++;
    if (*text == 'c')
        return syrisc_refuse(err, "the array is complex; save its real part, modulus or phase");
    if (!*text || !strchr("buif", *text))
        return syrisc_refuse(
            err, "the array holds objects, text or dates, not numbers; convert it with astype(float)");
    if (!text[1] || !strchr(*text == 'f' ? "248" : "1248", text[1]) || text[2] != quote)
        return syrisc_refuse(err, "the array's numbers have an unusual size; convert it with astype(float)");
    encoding->kind = *text == 'f' ? SYRISC_FLOATING : *text == 'i' ? SYRISC_SIGNED : SYRISC_UNSIGNED;
    encoding->size = (size_t)(text[1] - '0');
    return true;
}

/* The last two axes make a page, and the others go to `leading`. */
static bool parse_shape(const char *text, struct syrisc_raw_layout *layout,
                        struct syrisc_fortran_order *leading, struct syrisc_error *err)
{
    if (*text++ != '(')
        return damaged(err);
    double values = 1;
    while (text += strspn(text, ", L"), *text != ')') {
        if (!isdigit((unsigned char)*text) || leading->count == SYRISC_MOST_AXES)
            return damaged(err);
        char *end;
        size_t length = strtoull(text, &end, 10);
        leading->lengths[leading->count++] = length;
        values *= (double)length;
        text = end;
    }
    if (!leading->count)
        return syrisc_refuse(err, "the file holds one number, not an array");
    if (!(values < 0x1p60))
        return syrisc_refuse(err, "the header announces more values than the file can hold");
    layout->width = leading->lengths[--leading->count];
    layout->height = leading->count ? leading->lengths[--leading->count] : 1;
    layout->pages = 1;
    for (size_t axis = 0; axis < leading->count; axis++)
        layout->pages *= leading->lengths[axis];
    return true;
}

static bool start(struct syrisc_stack *self, const char *header, size_t offset, struct syrisc_error *err)
{
    const char *type = find_value(header, "descr"), *order = find_value(header, "fortran_order"),
               *shape = find_value(header, "shape");
    if (!type || !order || !shape || (strncmp(order, "True", 4) != 0 && strncmp(order, "False", 5) != 0))
        return damaged(err);
    struct syrisc_raw_layout layout = {.offset = offset};
    struct syrisc_fortran_order leading = {0};
    if (!parse_type(type, &layout.encoding, err) || !parse_shape(shape, &layout, &leading, err) ||
        !syrisc_stack_start_array(self, &layout, *order == 'T' ? &leading : NULL, err))
        return false;
    syrisc_stack_name_axes(self, NULL, leading.lengths, leading.count);
    return true;
}

bool syrisc_stack_start_npy(struct syrisc_stack *self, struct syrisc_error *err)
{
    unsigned char lead[12];
    if (!syrisc_bytes_read(&self->bytes, 0, lead, sizeof lead, err))
        return false;
    if (memcmp(lead, "\x93NUMPY", 6) != 0)
        return syrisc_refuse(err, "this is no .npy file");
    if (lead[6] < 1 || lead[6] > 3)
        return syrisc_refuse(err, "version %d of .npy is unknown", lead[6]);
    size_t first = lead[6] == 1 ? 10 : 12, length = 0;
    for (size_t i = first; i-- > 8;)
        length = length << 8 | lead[i];
    if (length > SYRISC_MAX_LINE_BYTES)
        return damaged(err);
    char *header = syrisc_calloc(length + 1, 1, err);
    bool ok = header && syrisc_bytes_read(&self->bytes, first, header, length, err) &&
              start(self, header, first + length, err);
    free(header);
    return ok;
}
