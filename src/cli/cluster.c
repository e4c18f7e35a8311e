#include "cli/cluster.h"

#include "base/hash.h"
#include "cli/command.h"
#include "cli/mpi/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ALONE "set SYRISC_MPI=off if each process has its own scene and output"

static const struct syrisc_mpi_module *module; /* set while MPI is running */
static int exit_status = SYRISC_FAILED;

/* The number of ranks that the launcher announces. Slurm's batch script itself is no step, and has none. */
static long announced_size(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    const char *setting = getenv("SYRISC_MPI");
    if (setting && !strcmp(setting, "off"))
        return 1;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value)
            return strtol(value, NULL, 10);
    }
    return 1;
}

#ifdef SYRISC_MPI_MODULE
/* It lies beside the command in the build tree, and in a folder below the libraries once installed. */
static const struct syrisc_mpi_module *load_module(struct syrisc_error *err)
{
    char command[PATH_MAX] = "", path[2 * PATH_MAX];
    const char *slash =
        readlink("/proc/self/exe", command, sizeof command - 1) > 0 ? strrchr(command, '/') : NULL;
    int folder = slash ? (int)(slash - command) : 0;
    snprintf(path, sizeof path, "%.*s/" SYRISC_MPI_MODULE, folder, command);
    if (access(path, F_OK) != 0)
        snprintf(path, sizeof path, "%.*s/" SYRISC_MPI_FOLDER "/" SYRISC_MPI_MODULE, folder, command);
    /* Open MPI's own plug-ins need its symbols to be global. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const struct syrisc_mpi_module *found = library ? dlsym(library, "syrisc_mpi_module") : NULL;
    if (!found)
        syrisc_command_fail(err, SYRISC_FAILED, "cannot load MPI: %s", dlerror());
    return found;
}
#else
static const struct syrisc_mpi_module *load_module(struct syrisc_error *err)
{
    syrisc_command_fail(err, SYRISC_BAD_INPUT,
                        "started as one of several ranks, but built without MPI; install libopenmpi-dev and "
                        "build again, or " ALONE);
    return NULL;
}
#endif

/* The pause lets the rank that knows the cause print it, where all have failed together. */
static void abort_if_running(void)
{
    if (!module)
        return;
    fflush(NULL);
    nanosleep(&(struct timespec){.tv_nsec = 500000000}, NULL);
    module->abort(exit_status);
}

/* A launcher may show each rank its own card, as srun --gpus-per-task=1 does. */
static int number_for_devices(void)
{
    struct syrisc_error ignored;
    char *list = syrisc_devices_describe(SYRISC_AS_JSON, &ignored), *rest = list;
    uint64_t hash = 0;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, "\"name\":") || strstr(line, "\"id\":"))
            hash = syrisc_hash_text(hash, line);
    syrisc_free(list);
    return (int)(hash % INT_MAX);
}

bool syrisc_cluster_start(struct syrisc_cluster *self, struct syrisc_error *err)
{
    *self = (struct syrisc_cluster){.size = 1, .local_size = 1};
    long size = announced_size();
    if (size <= 1)
        return true;
    const struct syrisc_mpi_module *loaded = load_module(err);
    if (!loaded)
        return false;
    if (!loaded->start(self, number_for_devices()) || atexit(abort_if_running) != 0)
        return syrisc_command_fail(err, SYRISC_FAILED, "MPI did not start");
    module = loaded;
    if (self->size == 1)
        return syrisc_command_fail(
            err, SYRISC_FAILED,
            "the launcher started %ld ranks, but MPI sees one; use the mpirun of the MPI "
            "that syrisc was built with, or srun --mpi=pmix, or " ALONE,
            size);
    return true;
}

void syrisc_cluster_stop(struct syrisc_cluster *self, enum syrisc_status status)
{
    (void)self;
    exit_status = status == SYRISC_BAD_INPUT ? SYRISC_BAD_INPUT : SYRISC_FAILED;
    if (!module || status != SYRISC_OK)
        return;
    module->finish();
    module = NULL;
}
