#include "output/h5.h"

#include "base/memory.h"
#include "io/paths.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* HDF5's parallel build, which clusters install, is not thread-safe. */
static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

struct syrisc_h5_printer syrisc_h5_silence(void)
{
    struct syrisc_h5_printer printer = {0};
    pthread_mutex_lock(&library_lock);
    H5Eget_auto2(H5E_DEFAULT, &printer.function, &printer.data);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return printer;
}

void syrisc_h5_restore(struct syrisc_h5_printer printer)
{
    H5Eset_auto2(H5E_DEFAULT, printer.function, printer.data);
    pthread_mutex_unlock(&library_lock);
}

/* HDF5 refuses a bad handle, so a failure passes down a chain of calls and needs checking only at its end. */
static void check(struct syrisc_h5 *self, hid_t status)
{
    self->failed |= status < 0;
}

struct syrisc_h5 syrisc_h5_open(const char *path, bool create)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_alignment(access, SYRISC_PIXELS_OFFSET, SYRISC_PIXELS_OFFSET);
    /* The staging folder has the lock, and many cluster file systems refuse HDF5's. But where this process
     * holds the file open already, as h5py may, HDF5 insists on the same two flags. */
    hid_t file = H5I_INVALID_HID;
    for (int flags = 0; file < 0 && flags < (create ? 1 : 4); flags++) {
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
        H5Pset_file_locking(access, flags % 2, flags < 2);
#endif
        file = create ? H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, access)
                      : H5Fopen(path, H5F_ACC_RDONLY, access);
    }
    H5Pclose(access);
    return (struct syrisc_h5){file, file < 0};
}

bool syrisc_h5_close(struct syrisc_h5 *self)
{
    if (self->file >= 0)
        check(self, H5Fclose(self->file));
    self->file = H5I_INVALID_HID;
    return !self->failed;
}

bool syrisc_h5_create(const struct syrisc_output *output, const char *path, const char *group,
                      void (*fill)(struct syrisc_h5 *file, const struct syrisc_output *output),
                      struct syrisc_error *err)
{
    char *record = syrisc_output_record(output, NULL, err);
    if (!record)
        return false;
    const char *scene = output->dataset->scene;
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    errno = EIO;
    struct syrisc_h5 file = syrisc_h5_open(path, true);
    if (!file.failed) {
        fill(&file, output);
        syrisc_h5_put_text(&file, syrisc_path("%s/version", group).text, syrisc_version());
        syrisc_h5_put_text(&file, syrisc_path("%s/scene", group).text, scene ? scene : "");
        syrisc_h5_put_text(&file, syrisc_path("%s/record", group).text, record);
    }
    bool ok = syrisc_h5_close(&file) || syrisc_file_fail(err, "write", output->name.path);
    syrisc_h5_restore(printer);
    free(record);
    return ok;
}

bool syrisc_h5_survey(struct syrisc_output *output, const char *path, size_t count,
                      struct syrisc_path (*name)(const struct syrisc_output *output, size_t index),
                      struct syrisc_error *err)
{
    if (!(output->offsets = syrisc_calloc(count, sizeof *output->offsets, err)))
        return false;
    struct syrisc_h5_printer printer = syrisc_h5_silence();
    struct syrisc_h5 file = syrisc_h5_open(path, false);
    for (size_t i = 0; i < count && !file.failed; i++) {
        struct syrisc_path array_path = name(output, i);
        if (!array_path.text[0])
            continue;
        hid_t array = H5Dopen2(file.file, array_path.text, H5P_DEFAULT);
        file.failed = (output->offsets[i] = H5Dget_offset(array)) == HADDR_UNDEF;
        H5Dclose(array);
    }
    bool ok = syrisc_h5_close(&file) || syrisc_fail(err, "cannot find the arrays in %s", path);
    syrisc_h5_restore(printer);
    return ok;
}

static hid_t link_properties(void)
{
    hid_t properties = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(properties, 1);
    return properties;
}

static hid_t text_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static void put_attribute(struct syrisc_h5 *self, const char *path, const char *name, hid_t type,
                          const void *data)
{
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute =
        H5Acreate_by_name(self->file, path, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    check(self, H5Awrite(attribute, type, data));
    H5Aclose(attribute);
    H5Sclose(space);
}

void syrisc_h5_put_attribute(struct syrisc_h5 *self, const char *path, const char *name, const char *text)
{
    hid_t type = text_type();
    if (text)
        put_attribute(self, path, name, type, &text);
    H5Tclose(type);
}

void syrisc_h5_put_number_attribute(struct syrisc_h5 *self, const char *path, const char *name, double value)
{
    put_attribute(self, path, name, H5T_NATIVE_DOUBLE, &value);
}

void syrisc_h5_put_group(struct syrisc_h5 *self, const char *path, const char *nexus_class)
{
    hid_t links = link_properties();
    check(self, H5Gclose(H5Gcreate2(self->file, path, links, H5P_DEFAULT, H5P_DEFAULT)));
    H5Pclose(links);
    syrisc_h5_put_attribute(self, path, "NX_class", nexus_class);
}

/* Without `data`, only makes room. No time is stored, so that equal runs give equal files. */
static void put(struct syrisc_h5 *self, const char *path, hid_t type, size_t axes, const uint64_t *shape,
                hid_t data_type, const void *data)
{
    hsize_t lengths[SYRISC_H5_MOST_AXES] = {0};
    for (size_t i = 0; i < axes; i++)
        lengths[i] = shape[i];
    hid_t space = axes ? H5Screate_simple((int)axes, lengths, NULL) : H5Screate(H5S_SCALAR);
    hid_t links = link_properties(), properties = H5Pcreate(H5P_DATASET_CREATE);
    check(self, H5Pset_obj_track_times(properties, false));
    if (!data) {
        check(self, H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY));
        check(self, H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER));
    }
    hid_t array = H5Dcreate2(self->file, path, type, space, links, properties, H5P_DEFAULT);
    if (data)
        check(self, H5Dwrite(array, data_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
    check(self, H5Dclose(array));
    H5Pclose(properties);
    H5Pclose(links);
    H5Sclose(space);
}

void syrisc_h5_put_text(struct syrisc_h5 *self, const char *path, const char *text)
{
    struct syrisc_error ignored;
    struct syrisc_string spelt = {0};
    syrisc_string_name(&spelt, text, strlen(text));
    char *utf8 = syrisc_string_finish(&spelt, &ignored);
    self->failed |= !utf8;
    hid_t type = text_type();
    put(self, path, type, 0, NULL, type, &utf8);
    free(utf8);
    H5Tclose(type);
}

void syrisc_h5_put_number(struct syrisc_h5 *self, const char *path, double value, const char *units)
{
    if (!isfinite(value))
        return;
    put(self, path, H5T_IEEE_F64LE, 0, NULL, H5T_NATIVE_DOUBLE, &value);
    syrisc_h5_put_attribute(self, path, "units", units);
}

void syrisc_h5_put_numbers(struct syrisc_h5 *self, const char *path, const double *values, size_t count,
                           hid_t type, const char *units)
{
    if (!count)
        return;
    put(self, path, type, 1, &(uint64_t){count}, H5T_NATIVE_DOUBLE, values);
    syrisc_h5_put_attribute(self, path, "units", units);
}

void syrisc_h5_put_column(struct syrisc_h5 *self, const char *path, const struct syrisc_frame *frames,
                          size_t count, size_t member, double scale, const char *units)
{
    struct syrisc_error ignored;
    double *values = syrisc_calloc(count, sizeof *values, &ignored);
    for (size_t i = 0; values && i < count; i++)
        values[i] = scale * *(const double *)((const char *)&frames[i] + member);
    if (values)
        syrisc_h5_put_numbers(self, path, values, count, H5T_IEEE_F64LE, units);
    self->failed |= !values;
    free(values);
}

/* Complex numbers are pairs named r and i, as h5py has them. */
static hid_t sample_type(enum syrisc_sample sample)
{
    const hid_t types[] = {[SYRISC_FLOAT32] = H5T_IEEE_F32LE,   [SYRISC_FLOAT64] = H5T_IEEE_F64LE,
                           [SYRISC_UINT8] = H5T_STD_U8LE,       [SYRISC_UINT16] = H5T_STD_U16LE,
                           [SYRISC_UINT32] = H5T_STD_U32LE,     [SYRISC_COMPLEX64] = H5T_IEEE_F32LE,
                           [SYRISC_COMPLEX128] = H5T_IEEE_F64LE};
    if (!syrisc_sample_is_complex(sample))
        return H5Tcopy(types[sample]);
    hid_t pair = H5Tcreate(H5T_COMPOUND, syrisc_sample_size(sample));
    H5Tinsert(pair, "r", 0, types[sample]);
    H5Tinsert(pair, "i", syrisc_sample_size(sample) / 2, types[sample]);
    return pair;
}

void syrisc_h5_put_array(struct syrisc_h5 *self, const char *path, const struct syrisc_output *output,
                         size_t axes, const uint64_t *shape)
{
    hid_t type = sample_type(output->sample);
    put(self, path, type, axes, shape, type, NULL);
    H5Tclose(type);
    syrisc_h5_put_attribute(self, path, "units", output->dataset->unit);
    syrisc_h5_put_attribute(self, path, "long_name", output->dataset->quantity);
}

void syrisc_h5_put_link(struct syrisc_h5 *self, const char *path, const char *target)
{
    check(self, H5Lcreate_hard(self->file, target, self->file, path, H5P_DEFAULT, H5P_DEFAULT));
    syrisc_h5_put_attribute(self, target, "target", target);
}
