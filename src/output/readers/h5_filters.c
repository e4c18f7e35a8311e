/* HDF5 loads compression filters as plug-ins. Debian packages all the usual ones but Zstandard's. */
#include "base/memory.h"
#include "output/readers/h5_array.h"

#include <zstd.h>

enum { BZIP2 = 307, LZF = 32000, BLOSC = 32001, LZ4 = 32004, BITSHUFFLE = 32008, ZFP = 32013, ZSTD = 32015 };
enum { BITSHUFFLE_PACKER = 4 /* among its settings */, BITSHUFFLE_LZ4 = 2 };

static size_t unpack_zstd(unsigned flags, size_t count, const unsigned settings[], size_t bytes, size_t *room,
                          void **data)
{
    (void)count, (void)settings;
    /* A chunk is below 4 GiB, and so is neither of the values that stand for errors. */
    unsigned long long size = ZSTD_getFrameContentSize(*data, bytes);
    void *unpacked = flags & H5Z_FLAG_REVERSE && size <= UINT32_MAX ? H5allocate_memory(size, false) : NULL;
    if (!unpacked || ZSTD_decompress(unpacked, size, *data, bytes) != size) {
        H5free_memory(unpacked);
        return 0;
    }
    H5free_memory(*data);
    *data = unpacked;
    return *room = size;
}

/* A bitshuffle plug-in that lacks a packer passes it over, and reads noise. It then cannot shrink zeros
 * either. */
static bool bitshuffle_packs(unsigned packer)
{
    static const char zeros[4096];
    const hsize_t length = sizeof zeros;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), properties = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_fapl_core(access, 4 * sizeof zeros, false);
    H5Pset_chunk(properties, 1, &length);
    H5Pset_filter(properties, BITSHUFFLE, H5Z_FLAG_MANDATORY, 3, (unsigned[]){0, packer, 1});
    hid_t file = H5Fcreate(syrisc_path("syrisc's trial at %p", (void *)&access).text, H5F_ACC_EXCL,
                           H5P_DEFAULT, access);
    hid_t space = H5Screate_simple(1, &length, NULL);
    hid_t array = H5Dcreate2(file, "zeros", H5T_NATIVE_CHAR, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    bool packs = H5Dwrite(array, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, zeros) >= 0 &&
                 H5Dflush(array) >= 0 && H5Dget_storage_size(array) < length / 2;
    H5Dclose(array);
    H5Sclose(space);
    H5Fclose(file);
    H5Pclose(properties);
    H5Pclose(access);
    return packs;
}

static const char *package_of(H5Z_filter_t filter)
{
    switch (filter) {
    case BZIP2:
    case LZ4:
        return "hdf5-filter-plugin";
    case LZF:
    case BITSHUFFLE:
        return "bitshuffle";
    case BLOSC:
        return "hdf5-filter-plugin-blosc-serial";
    case ZFP:
        return "hdf5-filter-plugin-zfp-serial";
    default:
        return NULL;
    }
}

bool syrisc_h5_check_filters(hid_t properties, struct syrisc_error *err)
{
    static const H5Z_class2_t zstd = {.version = H5Z_CLASS_T_VERS,
                                      .id = ZSTD,
                                      .decoder_present = true,
                                      .name = "zstd",
                                      .filter = unpack_zstd};
    for (int i = 0; i < H5Pget_nfilters(properties); i++) {
        char name[40] = "";
        unsigned settings[BITSHUFFLE_PACKER + 1] = {0};
        size_t count = SYRISC_COUNT_OF(settings);
        H5Z_filter_t filter =
            H5Pget_filter2(properties, i, NULL, &count, settings, sizeof name - 1, name, NULL);
        if (filter == BITSHUFFLE && settings[BITSHUFFLE_PACKER] > BITSHUFFLE_LZ4 &&
            H5Zfilter_avail(filter) > 0 && !bitshuffle_packs(settings[BITSHUFFLE_PACKER]))
            return syrisc_refuse(
                err, "it is packed with bitshuffle and Zstandard, which the installed plug-in cannot "
                     "undo; set HDF5_PLUGIN_PATH to a folder with a newer one");
        if (H5Zfilter_avail(filter) > 0 || (filter == ZSTD && H5Zregister(&zstd) >= 0))
            continue;
        const char *package = package_of(filter);
        return syrisc_refuse(err,
                             "it is packed with the HDF5 filter %d (%s), which is not installed; %s%s%sset "
                             "HDF5_PLUGIN_PATH to a folder that holds it",
                             filter, name, package ? "install Debian's package " : "", package ? package : "",
                             package ? ", or " : "");
    }
    return true;
}
