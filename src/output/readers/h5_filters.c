/* HDF5 loads compression filters as plug-ins. Debian packages all the usual ones but Zstandard's. */
#include "base/memory.h"
#include "output/readers/h5_array.h"

#include <zstd.h>

enum { BZIP2 = 307, LZF = 32000, BLOSC = 32001, LZ4 = 32004, BITSHUFFLE = 32008, ZFP = 32013, ZSTD = 32015 };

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
        H5Z_filter_t filter = H5Pget_filter2(properties, i, NULL, NULL, NULL, sizeof name - 1, name, NULL);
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
