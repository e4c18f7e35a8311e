/* ITK's MetaImage: .mhd beside its data, or .mha with them. Lengths are millimetres. */
#include "io/stack/header.h"

#include <math.h>
#include <string.h>

static bool is_true(const struct syrisc_header *header, const char *keys, bool fallback)
{
    const char *value = syrisc_header_value(header, keys);
    return value ? *value && strchr("Tt1", *value) : fallback;
}

static bool read_type(const struct syrisc_header *header, struct syrisc_encoding *encoding,
                      struct syrisc_error *err)
{
    static const struct {
        const char *name;
        size_t size;
    } types[] = {{"FLOAT", 4}, {"DOUBLE", 8},    {"CHAR", 1}, {"SHORT", 2},
                 {"INT", 4},   {"LONG_LONG", 8}, {"LONG", 4}};
    const char *type = syrisc_header_value(header, "ElementType");
    const char *name = type && strncasecmp(type, "MET_", 4) == 0 ? type + 4 : "";
    bool is_unsigned = *name == 'U' || *name == 'u';
    for (size_t i = 0; i < SYRISC_COUNT_OF(types); i++)
        if (strncasecmp(name + is_unsigned, types[i].name, strlen(types[i].name)) == 0) {
            *encoding = (struct syrisc_encoding){
                types[i].size,
                i < 2         ? SYRISC_FLOATING
                : is_unsigned ? SYRISC_UNSIGNED
                              : SYRISC_SIGNED,
                is_true(header, "BinaryDataByteOrderMSB|ElementByteOrderMSB", false)};
            return true;
        }
    return syrisc_refuse(err, "its ElementType, \"%.40s\", is no kind of number", type ? type : "");
}

static bool read_geometry(const struct syrisc_header *header, size_t axes, struct syrisc_stack *stack,
                          struct syrisc_error *err)
{
    double spacing[4] = {1, 1, 1, 1}, matrix[16] = {0}, steps[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (size_t axis = 0; axis < axes; axis++)
        matrix[axis * axes + axis] = 1;
    if (!syrisc_header_numbers(header, "ElementSpacing|ElementSize", spacing, axes, err) ||
        !syrisc_header_numbers(header, "TransformMatrix|Rotation|Orientation", matrix, axes * axes, err))
        return false;
    /* Programs write ones where they know no spacing. */
    bool is_known = spacing[0] != 1 || spacing[1] != 1 || spacing[2] != 1;
    for (size_t axis = 0; axis < SYRISC_MIN(axes, 3); axis++) {
        syrisc_stack_set_pitch(stack, (int)axis, is_known ? 1e-3 * fabs(spacing[axis]) : NAN);
        for (size_t i = 0; i < SYRISC_MIN(axes, 3); i++)
            steps[axis][i] = matrix[axis * axes + i] * spacing[axis];
    }
    return syrisc_stack_orient(stack, steps, "LPS", err);
}

static bool start(const struct syrisc_header *header, struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct syrisc_header_data data = {.file = syrisc_header_value(header, "ElementDataFile")};
    size_t axes = 0, sizes[4] = {0, 1, 1, 1};
    if (!data.file)
        return syrisc_refuse(err, "its header lacks ElementDataFile");
    if (!syrisc_header_counts(header, "NDims", &axes, 1, err))
        return false;
    if (axes < 2 || axes > 4)
        return syrisc_refuse(err, "it has %zu axes, not 2 to 4", axes);
    if (!syrisc_header_counts(header, "DimSize", sizes, axes, err) ||
        !syrisc_header_counts(header, "ElementNumberOfChannels", &stack->interleaved, 1, err) ||
        !syrisc_header_numbers(header, "HeaderSize", &data.skip, 1, err) ||
        !syrisc_header_numbers(header, "ElementToIntensityFunctionOffset", &stack->calibration[0], 1, err) ||
        !syrisc_header_numbers(header, "ElementToIntensityFunctionSlope", &stack->calibration[1], 1, err) ||
        !read_type(header, &data.layout.encoding, err) || !read_geometry(header, axes, stack, err))
        return false;
    const size_t lengths[] = {sizes[3], sizes[2], stack->interleaved};
    data.layout = (struct syrisc_raw_layout){data.layout.encoding, sizes[0], sizes[1],
                                             lengths[0] * lengths[1] * lengths[2], 0};
    data.form = is_true(header, "CompressedData", false) ? SYRISC_DATA_PACKED
                : is_true(header, "BinaryData", true)    ? SYRISC_DATA_RAW
                                                         : SYRISC_DATA_TEXT;
    if (strcasecmp(data.file, "LOCAL") == 0) {
        data.file = NULL;
        data.skip = data.skip > 0 ? data.skip - (double)header->end : data.skip;
    }
    if (!syrisc_header_start_data(header, stack, data, err))
        return false;
    syrisc_stack_name_axes(stack, "TZC", lengths, 3);
    return true;
}

bool syrisc_stack_start_metaimage(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct syrisc_header header;
    bool ok =
        syrisc_header_read(&header, &stack->bytes, '=', "ElementDataFile", err) && start(&header, stack, err);
    free(header.text);
    return ok;
}
