/* What the command finds in the MPI module, under the name syrisc_mpi_module. */
#pragma once
#include "cli/cluster.h"

struct syrisc_mpi_module {
    /* Ranks of a node share its devices if they give the same number for them. */
    bool (*start)(struct syrisc_cluster *cluster, int devices);
    void (*finish)(void);
    void (*abort)(int status);
};
