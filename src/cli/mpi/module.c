/* The only code that calls MPI. An error within MPI ends the job, by its default handler. */
#include "cli/mpi/module.h"

#include <mpi.h>
#include <time.h>

/* A blocking call would spin, and take a core from the ranks that still compute. */
static bool minimum(void *user, uint64_t *value)
{
    (void)user;
    MPI_Request request;
    int is_done = 0;
    MPI_Iallreduce(MPI_IN_PLACE, value, 1, MPI_UINT64_T, MPI_MIN, MPI_COMM_WORLD, &request);
    while (MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !is_done)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS;
}

static bool start(struct syrisc_cluster *cluster, int devices)
{
    int provided;
    MPI_Comm node, sharers;
    cluster->minimum = minimum;
    return MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) == MPI_SUCCESS &&
           MPI_Comm_rank(MPI_COMM_WORLD, &cluster->rank) == MPI_SUCCESS &&
           MPI_Comm_size(MPI_COMM_WORLD, &cluster->size) == MPI_SUCCESS &&
           MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node) ==
               MPI_SUCCESS &&
           MPI_Comm_split(node, devices, 0, &sharers) == MPI_SUCCESS &&
           MPI_Comm_rank(sharers, &cluster->local_rank) == MPI_SUCCESS &&
           MPI_Comm_size(sharers, &cluster->local_size) == MPI_SUCCESS &&
           MPI_Comm_free(&sharers) == MPI_SUCCESS && MPI_Comm_free(&node) == MPI_SUCCESS;
}

static void finish(void)
{
    MPI_Finalize();
}

static void abort_job(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

__attribute__((visibility("default")))
const struct syrisc_mpi_module syrisc_mpi_module = {start, finish, abort_job};
