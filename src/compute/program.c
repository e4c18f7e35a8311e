/* Joins embedded kernel files into a program and compiles it, or takes it from the disk cache. */
#include "base/embedded.h"
#include "base/hash.h"
#include "base/string.h"
#include "compute/internal.h"

#include <stdio.h>
#include <string.h>

struct syrisc_built_program {
    uint64_t key;
    cl_program handle;
    struct syrisc_built_program *next;
};

static bool include(struct syrisc_string *source, struct syrisc_texts *seen, const char *file,
                    struct syrisc_error *err)
{
    for (size_t i = 0; i < seen->count; i++)
        if (!strcmp(seen->items[i], file))
            return true;
    char path[160];
    snprintf(path, sizeof path, "kernels/%s", file);
    const char *line = syrisc_embedded_text(path);
    if (!line)
        return syrisc_fail(err, "%s is not part of this build", path);
    if (!syrisc_texts_add(seen, err, "%s", file))
        return false;
    syrisc_string_printf(source, "#line 1 \"%s\"\n", file);
    for (int number = 2; *line; number++) {
        size_t length = strcspn(line, "\n");
        char included[128];
        if (*line == '#' && sscanf(line, "#include \"%127[^\"]\"", included) == 1) {
            if (!include(source, seen, included, err))
                return false;
            syrisc_string_printf(source, "#line %d \"%s\"", number, file);
        } else {
            syrisc_string_append(source, line, length);
        }
        syrisc_string_append(source, "\n", 1);
        line += length + (line[length] == '\n');
    }
    return true;
}

static char *join_source(const struct syrisc_program *program, struct syrisc_error *err)
{
    struct syrisc_string source = {0};
    struct syrisc_texts seen = {0};
    bool ok = include(&source, &seen, "common.cl", err) && include(&source, &seen, program->file, err);
    syrisc_texts_clear(&seen);
    if (!ok) {
        free(source.data);
        return NULL;
    }
    if (program->text)
        syrisc_string_printf(&source, "#line 1 \"text\"\n%s\n", program->text);
    return syrisc_string_finish(&source, err);
}

static cl_program load_cached(const struct syrisc_device *device, uint64_t key, const char *options)
{
    size_t bytes;
    unsigned char *binary = syrisc_cache_load(key, &bytes);
    if (!binary)
        return NULL;
    cl_int status;
    cl_program handle = clCreateProgramWithBinary(device->context, 1, &device->id, &bytes,
                                                  (const unsigned char *[]){binary}, NULL, &status);
    free(binary);
    if (status != CL_SUCCESS)
        return NULL;
    if (clBuildProgram(handle, 1, &device->id, options, NULL, NULL) == CL_SUCCESS)
        return handle;
    clReleaseProgram(handle);
    return NULL;
}

static void store_cached(cl_program handle, uint64_t key)
{
    size_t bytes = 0;
    if (clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL) != CL_SUCCESS || !bytes)
        return;
    unsigned char *binary = malloc(bytes);
    if (binary && clGetProgramInfo(handle, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        syrisc_cache_store(key, binary, bytes);
    free(binary);
}

static void report_log(const struct syrisc_device *device, cl_program handle, struct syrisc_error *err)
{
    size_t bytes = 0;
    if (clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes) != CL_SUCCESS)
        return;
    char *log = calloc(bytes + 1, 1);
    if (log &&
        clGetProgramBuildInfo(handle, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL) == CL_SUCCESS &&
        *log)
        syrisc_fail(err, "%s", log);
    free(log);
}

uint64_t syrisc_driver_key(const struct syrisc_device_info *info)
{
    uint64_t key = syrisc_hash_text(info->max_work_group, info->name);
    return syrisc_hash_text(syrisc_hash_text(key, info->platform), info->driver);
}

static cl_program compile(const struct syrisc_device *device, const char *source, const char *options,
                          struct syrisc_error *err)
{
    uint64_t key = syrisc_hash_text(syrisc_hash_text(syrisc_driver_key(&device->info), source), options);
    cl_program handle = load_cached(device, key, options);
    if (handle)
        return handle;
    cl_int status;
    handle = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    if (!syrisc_cl_check(status, "clCreateProgramWithSource", err))
        return NULL;
    if (!syrisc_cl_check(clBuildProgram(handle, 1, &device->id, options, NULL, NULL), "clBuildProgram",
                         err)) {
        report_log(device, handle, err);
        clReleaseProgram(handle);
        return NULL;
    }
    store_cached(handle, key);
    return handle;
}

static struct syrisc_built_program *build(struct syrisc_device *device, const struct syrisc_program *program,
                                          enum syrisc_variant variant, uint64_t key, struct syrisc_error *err)
{
    const struct syrisc_device_info *info = &device->info;
    if (program->precision == SYRISC_DOUBLE && !info->has_double) {
        syrisc_refuse(err, "%s has no double precision", info->name);
        return NULL;
    }
    struct syrisc_built_program *built = syrisc_calloc(1, sizeof *built, err);
    char *source = join_source(program, err);
    /* Clang offers its builtins to other drivers too, but rusticl's translator to SPIR-V ends the process on
     * them. */
    bool has_builtins = info->is_cpu && info->is_pocl && variant == SYRISC_TUNED;
    char *options = syrisc_format(err,
                                  "-cl-std=CL1.2 -w -DHAS_DOUBLE=%d -DREAL_IS_DOUBLE=%d -DIS_CPU=%d "
                                  "-DCAUTIOUS=%d -DHAS_CPU_BUILTINS=%d %s%s",
                                  info->has_double, program->precision == SYRISC_DOUBLE, info->is_cpu,
                                  variant != SYRISC_TUNED, has_builtins,
                                  variant == SYRISC_UNOPTIMISED ? "-cl-opt-disable " : "",
                                  program->options ? program->options : "");
    cl_program handle = built && source && options ? compile(device, source, options, err) : NULL;
    free(source);
    free(options);
    if (!handle) {
        syrisc_error_prefix(err, "compiling %s for %s", program->file, info->name);
        free(built);
        return NULL;
    }
    *built = (struct syrisc_built_program){key, handle, device->programs};
    device->programs = built;
    return built;
}

cl_program syrisc_program_build(struct syrisc_device *device, const struct syrisc_program *program,
                                enum syrisc_variant variant, uint64_t key, struct syrisc_error *err)
{
    while (device->checked)
        device = device->checked;
    pthread_mutex_lock(&device->program_lock);
    struct syrisc_built_program *built = device->programs;
    while (built && built->key != key)
        built = built->next;
    if (!built)
        built = build(device, program, variant, key, err);
    pthread_mutex_unlock(&device->program_lock);
    return built ? built->handle : NULL;
}

void syrisc_programs_release(struct syrisc_device *device)
{
    while (device->programs) {
        struct syrisc_built_program *built = device->programs;
        device->programs = built->next;
        clReleaseProgram(built->handle);
        free(built);
    }
}
