#include "cli/prepare.h"

#include <stdio.h>

/* Sorts the device flags out of the arguments, and adds this rank's share of the node. */
static struct syrisc_context *open_share(struct syrisc_arguments *arguments, int rank, int ranks,
                                         struct syrisc_error *err)
{
    if (ranks < 2)
        return syrisc_arguments_context(arguments, err);
    static const char *const names[] = {"devices", "queues", "memory"};
    char texts[4][256];
    const char *options[5] = {texts[3]};
    snprintf(texts[3], sizeof texts[3], "share=%d, %d", rank, ranks);
    for (size_t i = 0, count = 1; i < 3; i++) {
        const char *value = syrisc_arguments_take(arguments, names[i]);
        if (value && snprintf(texts[i], sizeof texts[i], "%s=%s", names[i], value) > 0)
            options[count++] = texts[i];
    }
    return syrisc_context_create(options, err);
}

bool syrisc_prepare(struct syrisc_prepared *self, struct syrisc_arguments *arguments, int rank, int ranks,
                    struct syrisc_error *err)
{
    struct syrisc_scene *scene = syrisc_arguments_scene(arguments, arguments->operands[0], err);
    bool ok = scene && (self->context = open_share(arguments, rank, ranks, err)) &&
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
