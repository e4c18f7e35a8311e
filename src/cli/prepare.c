#include "cli/prepare.h"

#include <stdio.h>

bool syrisc_prepare(struct syrisc_prepared *self, struct syrisc_arguments *arguments, int rank, int ranks,
                    struct syrisc_error *err)
{
    struct syrisc_scene *scene = syrisc_arguments_scene(arguments, arguments->operands[0], err);
    bool ok = scene && (self->context = syrisc_arguments_context(arguments, rank, ranks, err)) &&
              (self->run = syrisc_run_create(self->context, scene, arguments->options, err));
    syrisc_scene_destroy(scene);
    return ok;
}

void syrisc_prepared_warn(struct syrisc_prepared *self)
{
    for (const char *warning; (warning = syrisc_run_warning(self->run, self->warnings_shown));
         self->warnings_shown++)
        fprintf(stderr, "syrisc: warning: %s\n", warning);
}

void syrisc_prepared_clear(struct syrisc_prepared *self)
{
    syrisc_run_destroy(self->run);
    syrisc_context_destroy(self->context);
}
