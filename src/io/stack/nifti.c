/* NIfTI 1 and 2 and Analyze, whose headers the NIfTI library interprets. */
#include "io/stack/format.h"

#include <nifti2_io.h>

union header {
    int32_t size;
    nifti_1_header first;
    nifti_2_header second;
};

static bool read_type(int type, struct syrisc_encoding *encoding, struct syrisc_error *err)
{
    int size, ignored;
    nifti_datatype_sizes(type, &size, &ignored);
    bool is_real = type == DT_FLOAT32 || type == DT_FLOAT64;
    bool is_signed = type == DT_INT8 || type == DT_INT16 || type == DT_INT32 || type == DT_INT64;
    bool is_unsigned = type == DT_UINT8 || type == DT_UINT16 || type == DT_UINT32 || type == DT_UINT64;
    encoding->size = (size_t)size;
    encoding->kind = is_real ? SYRISC_FLOATING : is_signed ? SYRISC_SIGNED : SYRISC_UNSIGNED;
    return is_real || is_signed || is_unsigned ||
           syrisc_refuse(err, "its voxels, of type %d, are no real numbers; save them as float32", type);
}

/* Whatever the library would complain of on standard error is refused beforehand. */
static nifti_image *read_header(const struct syrisc_bytes *bytes, struct syrisc_encoding *encoding,
                                struct syrisc_error *err)
{
    union header header = {0};
    if (!syrisc_bytes_read(bytes, 0, &header.size, sizeof header.size, err))
        return NULL;
    bool swaps = header.size != sizeof header.first && header.size != sizeof header.second;
    bool is_first =
        (swaps ? __builtin_bswap32((uint32_t)header.size) : (uint32_t)header.size) == sizeof header.first;
    if (!syrisc_bytes_read(bytes, 0, &header, is_first ? sizeof header.first : sizeof header.second, err))
        return NULL;
    if (swaps)
        swap_nifti_header(&header, is_first ? NIFTI_VERSION(header.first) == 1 : 2);
    encoding->big_endian = swaps != SYRISC_HOST_IS_BIG_ENDIAN;
    int64_t axes = is_first ? header.first.dim[0] : header.second.dim[0];
    bool is_sound = axes >= 1 && axes <= 7;
    for (int i = 1; is_sound && i <= axes; i++) {
        int64_t length = is_first ? header.first.dim[i] : header.second.dim[i];
        is_sound = length >= (i > 3 ? 0 : 1) && length <= (i > 5 ? 1 : SYRISC_MAX_PIXELS_PER_AXIS);
    }
    if (!is_sound)
        syrisc_refuse(err, "its header is damaged, or it has more than five axes or %ld voxels along one",
                      SYRISC_MAX_PIXELS_PER_AXIS);
    if (!is_sound || !read_type(is_first ? header.first.datatype : header.second.datatype, encoding, err))
        return NULL;
    nifti_image *image =
        is_first ? nifti_convert_n1hdr2nim(header.first, NULL) : nifti_convert_n2hdr2nim(header.second, NULL);
    if (!image)
        syrisc_refuse(err, "its NIfTI header is damaged");
    else if (image->nifti_type != NIFTI_FTYPE_ANALYZE)
        image->nifti_type = (is_first ? header.first.magic : header.second.magic)[1] == '+'
                                ? NIFTI_FTYPE_NIFTI1_1
                                : NIFTI_FTYPE_NIFTI1_2;
    return image;
}

static bool read_geometry(const nifti_image *image, struct syrisc_stack *stack, struct syrisc_error *err)
{
    double unit = image->xyz_units == NIFTI_UNITS_METER    ? 1
                  : image->xyz_units == NIFTI_UNITS_MM     ? 1e-3
                  : image->xyz_units == NIFTI_UNITS_MICRON ? 1e-6
                                                           : NAN;
    const nifti_dmat44 *matrix = image->sform_code > 0 ? &image->sto_xyz : &image->qto_xyz;
    double steps[3][3];
    for (int axis = 0; axis < 3; axis++) {
        for (int i = 0; i < 3; i++)
            steps[axis][i] = matrix->m[i][axis];
        syrisc_stack_set_pitch(stack, axis,
                               unit * hypot(hypot(steps[axis][0], steps[axis][1]), steps[axis][2]));
    }
    return image->ndim < 3 || syrisc_stack_orient(stack, steps, "RAS", err);
}

/* The data of NAME.hdr are in NAME.img, and those of NAME.hdr.gz in NAME.img.gz. */
static bool open_data(struct syrisc_stack *stack, struct syrisc_error *err)
{
    const char *path = stack->path ? stack->path : "", *slash = strrchr(path, '/');
    char *name = syrisc_strdup(slash ? slash + 1 : path, err), *extension = NULL;
    if (!name)
        return false;
    for (char *at = name; (at = strcasestr(at, ".hdr")); at++)
        extension = at;
    for (int i = 1; extension && i < 4; i++)
        extension[i] = (extension[i] >= 'a' ? ".img" : ".IMG")[i];
    bool is_packed = stack->bytes.inflater;
    bool ok = extension
                  ? (syrisc_stack_open_beside(stack, name, err) || syrisc_error_prefix(err, "%s", name)) &&
                        (!is_packed || syrisc_bytes_inflate(&stack->bytes, 0, err))
                  : syrisc_refuse(err, "this header's data lie in another file, but its name lacks .hdr");
    free(name);
    return ok;
}

static bool start(const nifti_image *image, struct syrisc_stack *stack, struct syrisc_encoding encoding,
                  struct syrisc_error *err)
{
    size_t lengths[5];
    for (int i = 0; i < 5; i++)
        lengths[4 - i] = i < image->ndim ? (size_t)SYRISC_MAX(image->dim[i + 1], 1) : 1;
    struct syrisc_raw_layout layout = {encoding, lengths[4], lengths[3], lengths[0] * lengths[1] * lengths[2],
                                       (size_t)SYRISC_MAX(image->iname_offset, 0)};
    if (image->scl_slope != 0) {
        stack->calibration[0] = image->scl_inter;
        stack->calibration[1] = image->scl_slope;
    }
    if (!read_geometry(image, stack, err) ||
        (image->nifti_type != NIFTI_FTYPE_NIFTI1_1 && !open_data(stack, err)) ||
        !syrisc_stack_start_array(stack, &layout, NULL, err))
        return false;
    syrisc_stack_name_axes(stack, "CTZ", lengths, 3);
    return true;
}

bool syrisc_stack_start_nifti(struct syrisc_stack *stack, struct syrisc_error *err)
{
    struct syrisc_encoding encoding;
    nifti_image *image = read_header(&stack->bytes, &encoding, err);
    bool ok = image && start(image, stack, encoding, err);
    nifti_image_free(image);
    return ok;
}
