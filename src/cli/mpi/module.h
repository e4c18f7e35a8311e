/* What the command finds in the MPI module, under the name syrisc_mpi_module. */
#pragma once
#include "cli/cluster.h"

struct syrisc_mpi_module {
    bool (*start)(struct syrisc_cluster *cluster);
    void (*finish)(void);
    void (*abort)(int status);
};
