/* Tells the formats apart by their first bytes. */
#include "io/stack/format.h"

#include <string.h>

enum { PROBED_BYTES = 2048, PACKED_PROBE = 216, MRC_MAGIC_AT = 208 };

static const struct {
    char magic[5];
    bool may_be_packed;
    size_t at;
    bool (*start)(struct syrisc_stack *self, struct syrisc_error *err);
} formats[] = {
    {"DICM", false, SYRISC_DICOM_MAGIC_AT,
     syrisc_stack_start_dicom}, /* its preamble may be a TIFF's header */
    {"II*\0", false, 0, syrisc_stack_start_tiff},
    {"MM\0*", false, 0, syrisc_stack_start_tiff},
    {"II+\0", false, 0, syrisc_stack_start_tiff},
    {"MM\0+", false, 0, syrisc_stack_start_tiff},
    {"\x89PNG", false, 0, syrisc_stack_start_png},
    {"\x93NUM", true, 0, syrisc_stack_start_npy},
    {"\x89HDF", false, 0, syrisc_stack_start_hdf5},
    {"MAP ", true, MRC_MAGIC_AT, syrisc_stack_start_mrc},
    {"MAP\0", true, MRC_MAGIC_AT, syrisc_stack_start_mrc},
    {"\x5C\1\0\0", true, 0, syrisc_stack_start_nifti}, /* the size of either header, in either byte order */
    {"\0\0\1\x5C", true, 0, syrisc_stack_start_nifti},
    {"\x1C\2\0\0", true, 0, syrisc_stack_start_nifti},
    {"\0\0\2\x1C", true, 0, syrisc_stack_start_nifti},
    {"\x89HDF", false, 512, syrisc_stack_start_hdf5}, /* after a block of the writer's own, as from MATLAB */
};

/* Keeps only ASCII, which leaves a text header legible in any encoding. */
static bool start_as_text(struct syrisc_stack *self, char *probe, size_t size, struct syrisc_error *err)
{
    size_t length = 0;
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)probe[i] > ' ' && (unsigned char)probe[i] < 0x80)
            probe[length++] = probe[i];
    probe[length] = '\0';
    if (strncasecmp(probe, "NRRD000", 7) == 0)
        return syrisc_stack_start_nrrd(self, err);
    if (probe[0] == '{' && probe[1] != '"')
        return syrisc_stack_start_edf(self, err);
    if (strcasestr(probe, "NDims="))
        return syrisc_stack_start_metaimage(self, err);
    return syrisc_refuse(err, SYRISC_UNKNOWN_STACK);
}

bool syrisc_stack_start_by_content(struct syrisc_stack *self, struct syrisc_error *err)
{
    char probe[PROBED_BYTES + 1] = "";
    size_t size = SYRISC_MIN(self->bytes.size, PROBED_BYTES);
    if (!syrisc_bytes_read(&self->bytes, 0, probe, SYRISC_MAX(size, 4), err))
        return false;
    bool is_packed = memcmp(probe, "\x1F\x8B\x08", 3) == 0;
    if (is_packed) {
        memset(probe, 0, sizeof probe);
        if (!syrisc_bytes_inflate(&self->bytes, 0, err) ||
            !syrisc_bytes_read(&self->bytes, 0, probe, PACKED_PROBE, err))
            return false;
    }
    for (size_t i = 0; i < SYRISC_COUNT_OF(formats); i++)
        if (memcmp(probe + formats[i].at, formats[i].magic, 4) == 0 &&
            (!is_packed || formats[i].may_be_packed) && (!formats[i].at || memcmp(probe, "\x93NUM", 4) != 0))
            return formats[i].start(self, err);
    if (is_packed)
        return syrisc_refuse(err, "this is packed with gzip, and no NIfTI, MRC or .npy file; unpack it");
    if (memcmp(probe, "PK", 2) == 0)
        return syrisc_refuse(err, "this is a zip archive, such as .npz; save one array with numpy.save");
    return start_as_text(self, probe, size, err);
}
