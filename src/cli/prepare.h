/* A run as the command line describes it, with what it was made from. */
#pragma once
#include "cli/command.h"

struct syrisc_prepared {
    struct syrisc_context *context;
    struct syrisc_run *run;
    size_t warnings_shown;
};

/* clang-format off */
#define SYRISC_RUN_FLAGS \
    {"output", 'o', "FILE", "Write this file, in place of the scene's [output]. May be repeated."}, \
    SYRISC_SET_FLAG, \
    {"frames", 0, "A:B[:S]", "Take only a scan's projections from A up to but without B, in steps of S."}, \
    SYRISC_FORCE_FLAG, \
    SYRISC_TRUST_FLAG, \
    SYRISC_DEVICE_FLAGS
/* clang-format on */

/* Uses up the arguments. This is process `rank` of `ranks` on its node. Clear the result after a failure too.
 */
bool syrisc_prepare(struct syrisc_prepared *self, struct syrisc_arguments *arguments, int rank, int ranks,
                    struct syrisc_error *err);
/* Prints those that are new. */
void syrisc_prepared_warn(struct syrisc_prepared *self);
void syrisc_prepared_clear(struct syrisc_prepared *self);
