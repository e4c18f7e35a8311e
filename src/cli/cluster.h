/* The processes that mpirun or srun started together. MPI lives in a module that only they load. */
#pragma once
#include "syrisc.h"

struct syrisc_cluster {
    int rank, size;
    int local_rank, local_size;       /* among the ranks of this node that see the same devices */
    syrisc_minimum_callback *minimum; /* ignores its `user`; call it from the thread that started */
};

/* Gives rank 0 of 1 unless a launcher started several ranks. */
bool syrisc_cluster_start(struct syrisc_cluster *self, struct syrisc_error *err);
/* After a failure, the whole job is aborted when this process exits, so there is time to print the cause. */
void syrisc_cluster_stop(struct syrisc_cluster *self, enum syrisc_status status);
