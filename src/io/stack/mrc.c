/* MRC2014, and its forerunners from CCP4 and IMOD. Lengths are angstroms. */
#include "io/stack/format.h"

#include <math.h>

enum { HEADER_BYTES = 1024, IMOD_STAMP = 1146047817, FIRST_VERSION = 20140 };
/* Counted in words of four bytes. */
enum word {
    SIZES = 0,
    MODE = 3,
    SAMPLING = 7,
    CELL = 10,
    ANGLES = 13,
    AXES = 16,
    EXTENDED = 23,
    VERSION = 27,
    STAMP = 38,
    FLAGS = 39
};

struct header {
    unsigned char bytes[HEADER_BYTES];
    bool big_endian;
};

static double whole(const struct header *self, size_t word)
{
    return syrisc_decode(self->bytes + 4 * word,
                         (struct syrisc_encoding){4, SYRISC_SIGNED, self->big_endian});
}

static double real(const struct header *self, size_t word)
{
    return syrisc_decode(self->bytes + 4 * word,
                         (struct syrisc_encoding){4, SYRISC_FLOATING, self->big_endian});
}

static bool read_mode(const struct header *self, struct syrisc_encoding *encoding, struct syrisc_error *err)
{
    /* Bytes were unsigned until the standard of 2014; IMOD has a flag for it. */
    bool has_signed_bytes = whole(self, STAMP) == IMOD_STAMP ? (long)whole(self, FLAGS) & 1
                                                             : whole(self, VERSION) >= FIRST_VERSION;
    const struct syrisc_encoding modes[] = {
        [0] = {1, has_signed_bytes ? SYRISC_SIGNED : SYRISC_UNSIGNED, false},
        [1] = {2, SYRISC_SIGNED, self->big_endian},
        [2] = {4, SYRISC_FLOATING, self->big_endian},
        [6] = {2, SYRISC_UNSIGNED, self->big_endian},
        [12] = {2, SYRISC_FLOATING, self->big_endian}};
    size_t mode = (uint32_t)(long)whole(self, MODE);
    if (mode >= SYRISC_COUNT_OF(modes) || !modes[mode].size)
        return syrisc_refuse(err, "its mode, %zu, is none of the real numbers 0, 1, 2, 6 and 12", mode);
    *encoding = modes[mode];
    return true;
}

static bool read_geometry(const struct header *self, struct syrisc_stack *stack, struct syrisc_error *err)
{
    double steps[3][3] = {0}, pitch[3];
    for (size_t i = 0; i < 3; i++) {
        double stated = whole(self, AXES + i), angle = real(self, ANGLES + i);
        size_t axis = stated >= 1 && stated <= 3 ? (size_t)stated - 1 : i;
        if (angle != 0 && fabs(angle - 90) > 0.3)
            return syrisc_refuse(err, "its cell has an angle of %g degrees; resample it onto square axes",
                                 angle);
        steps[i][axis] = 1;
        pitch[i] = real(self, CELL + axis) / whole(self, SAMPLING + axis);
    }
    /* Programs write ones where they know no spacing. */
    for (int i = 0; i < 3 && (pitch[0] != 1 || pitch[1] != 1 || pitch[2] != 1); i++)
        syrisc_stack_set_pitch(stack, i, 1e-10 * pitch[i]);
    return syrisc_stack_orient(stack, steps, "LPS", err);
}

bool syrisc_stack_start_mrc(struct syrisc_stack *stack, struct syrisc_error *err)
{
    enum { MACHINE_STAMP_AT = 212, BIG_ENDIAN_STAMP = 0x11, GROUP = 22, STACK_OF_VOLUMES = 401 };
    struct header header;
    if (!syrisc_bytes_read(&stack->bytes, 0, header.bytes, HEADER_BYTES, err))
        return false;
    header.big_endian = header.bytes[MACHINE_STAMP_AT] == BIG_ENDIAN_STAMP;
    size_t sizes[3];
    for (size_t i = 0; i < 3; i++) {
        double size = whole(&header, SIZES + i);
        if (size < 1 || size > SYRISC_MAX_PIXELS_PER_AXIS || whole(&header, EXTENDED) < 0)
            return syrisc_refuse(err, "its header is damaged, or it has more than %ld voxels along an axis",
                                 SYRISC_MAX_PIXELS_PER_AXIS);
        sizes[i] = (size_t)size;
    }
    struct syrisc_raw_layout layout = {.width = sizes[0],
                                       .height = sizes[1],
                                       .pages = sizes[2],
                                       .offset = HEADER_BYTES + (size_t)whole(&header, EXTENDED)};
    if (!read_mode(&header, &layout.encoding, err) || !read_geometry(&header, stack, err) ||
        !syrisc_stack_start_array(stack, &layout, NULL, err))
        return false;
    double slices = whole(&header, SAMPLING + 2);
    if (whole(&header, GROUP) >= STACK_OF_VOLUMES && slices >= 1)
        syrisc_stack_name_axes(stack, "TZ", (size_t[]){sizes[2] / (size_t)slices, (size_t)slices}, 2);
    return true;
}
