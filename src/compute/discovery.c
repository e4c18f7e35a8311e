/* Finds the machine's OpenCL devices and asks what they can do. */
#include "compute/internal.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool ask(cl_device_id id, cl_device_info what, void *value, size_t size, struct syrisc_error *err)
{
    return syrisc_cl_check(clGetDeviceInfo(id, what, size, value, NULL), "clGetDeviceInfo", err);
}

#define ASK(what, value) ask(id, what, &(value), sizeof(value), err)

/* The values of the extensions' queries are spelt out, since older headers lack them. */
static void identify(cl_device_id id, struct syrisc_device_info *info)
{
    static const struct {
        const char *extension;
        cl_device_info query;
    } ways[] = {{"cl_khr_device_uuid", 0x106A}, {"cl_khr_pci_bus_info", 0x410F}};
    char extensions[16384];
    unsigned char bytes[16] = {0};
    struct syrisc_error ignored, *err = &ignored;
    for (size_t i = 0; i < SYRISC_COUNT_OF(ways) && !*info->id; i++)
        if (ASK(CL_DEVICE_EXTENSIONS, extensions) && strstr(extensions, ways[i].extension) &&
            ASK(ways[i].query, bytes))
            for (size_t k = 0; k < sizeof bytes; k++)
                snprintf(info->id + 2 * k, 3, "%02x", bytes[k]);
}

bool syrisc_device_query(cl_device_id id, struct syrisc_device_info *info, struct syrisc_error *err)
{
    char name[1024], driver[1024], platform_name[1024];
    cl_platform_id platform;
    cl_device_type type;
    cl_ulong memory, max_allocation, local_memory;
    cl_uint units, vector_width, double_width, vendor;
    size_t max_work_group;
    if (!(ASK(CL_DEVICE_NAME, name) && ASK(CL_DRIVER_VERSION, driver) && ASK(CL_DEVICE_PLATFORM, platform) &&
          ASK(CL_DEVICE_TYPE, type) && ASK(CL_DEVICE_GLOBAL_MEM_SIZE, memory) &&
          ASK(CL_DEVICE_MAX_MEM_ALLOC_SIZE, max_allocation) && ASK(CL_DEVICE_LOCAL_MEM_SIZE, local_memory) &&
          ASK(CL_DEVICE_MAX_COMPUTE_UNITS, units) && ASK(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, vector_width) &&
          ASK(CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, double_width) && ASK(CL_DEVICE_VENDOR_ID, vendor) &&
          ASK(CL_DEVICE_MAX_WORK_GROUP_SIZE, max_work_group) &&
          syrisc_cl_check(
              clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL),
              "clGetPlatformInfo", err)))
        return false;
    /* Oclgrind claims every type at once; it then runs the kernels for GPUs. */
    bool is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
    *info = (struct syrisc_device_info){
        .is_gpu = is_gpu,
        .is_cpu = !is_gpu && (type & CL_DEVICE_TYPE_CPU),
        .is_nvidia = vendor == 0x10DE && strstr(platform_name, "NVIDIA"),
        .is_pocl = !strcmp(platform_name, "Portable Computing Language"),
        .is_llvmpipe = strstr(name, "llvmpipe") != NULL,
        .vendor = vendor,
        .has_double = double_width > 0,
        .memory = memory,
        .max_allocation = max_allocation,
        .local_memory = local_memory,
        .max_work_group = max_work_group,
        .compute_units = units,
        .vector_width = vector_width,
    };
    if (info->is_cpu) {
        size_t allowed = syrisc_cgroup_memory("");
        info->memory = SYRISC_MIN(info->memory, allowed);
    }
    identify(id, info);
    snprintf(info->name, sizeof info->name, "%.127s", name);
    snprintf(info->driver, sizeof info->driver, "%.127s", driver);
    snprintf(info->platform, sizeof info->platform, "%.127s", platform_name);
    return true;
}

static bool can_serve(cl_device_id id)
{
    struct syrisc_error ignored, *err = &ignored;
    cl_bool is_available, has_compiler;
    char version[1024];
    return ASK(CL_DEVICE_AVAILABLE, is_available) && is_available &&
           ASK(CL_DEVICE_COMPILER_AVAILABLE, has_compiler) && has_compiler &&
           ASK(CL_DEVICE_VERSION, version) && strncmp(version, "OpenCL 1.2", strlen("OpenCL 1.2")) >= 0;
}

enum { MOST_HANDLES = 256 };

static bool list_all(struct syrisc_device_entry **entries, size_t *count, struct syrisc_error *err)
{
    cl_platform_id platforms[MOST_HANDLES];
    cl_uint platform_count = 0;
    cl_int status = clGetPlatformIDs(MOST_HANDLES, platforms, &platform_count);
    if (status == CL_PLATFORM_NOT_FOUND_KHR)
        return true;
    if (!syrisc_cl_check(status, "clGetPlatformIDs", err))
        return false;
    size_t capacity = 0;
    for (cl_uint p = 0; p < platform_count && p < MOST_HANDLES; p++) {
        cl_device_id ids[MOST_HANDLES];
        cl_uint id_count = 0;
        /* A driver without its hardware must not hide the devices of other drivers. */
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST_HANDLES, ids, &id_count) != CL_SUCCESS)
            continue;
        for (cl_uint d = 0; d < id_count && d < MOST_HANDLES; d++) {
            struct syrisc_error ignored;
            struct syrisc_device_entry entry = {.id = ids[d]};
            if (!can_serve(ids[d]) || !syrisc_device_query(ids[d], &entry.info, &ignored))
                continue;
            if (!syrisc_reserve(entries, &capacity, *count + 1, sizeof **entries, err))
                return false;
            (*entries)[(*count)++] = entry;
        }
    }
    return true;
}

bool syrisc_devices_list(struct syrisc_device_entry **entries, size_t *count, struct syrisc_error *err)
{
    /* PoCL hands half-built devices to a thread that asks while another thread is starting it. */
    static pthread_mutex_t first_use = PTHREAD_MUTEX_INITIALIZER;
    *entries = NULL;
    *count = 0;
    pthread_mutex_lock(&first_use);
    bool ok = list_all(entries, count, err);
    pthread_mutex_unlock(&first_use);
    if (!ok) {
        free(*entries);
        *entries = NULL;
    }
    return ok;
}

const char *syrisc_devices_advice(const struct syrisc_device_entry *entries, size_t count)
{
    bool sees_nvidia = false;
    for (size_t i = 0; i < count; i++)
        sees_nvidia |= entries[i].info.is_nvidia;
    if (!sees_nvidia && access("/dev/nvidiactl", F_OK) == 0)
        return "This machine has an NVIDIA GPU that OpenCL does not see, as is usual in containers. Register "
               "its "
               "driver: mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 > "
               "/etc/OpenCL/vendors/nvidia.icd";
    if (!count)
        return "No OpenCL device was found, or none of version 1.2 or later. To run on the CPU: sudo apt "
               "install pocl-opencl-icd. Or, if syrisc came from pip: pip install 'syrisc[cpu]'. "
               "For a GPU, install its maker's OpenCL driver (nvidia-opencl-icd, intel-opencl-icd, or ROCm "
               "for AMD).";
    return NULL;
}
