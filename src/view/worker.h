/* A process that sharpens one image. A kernel cannot be cancelled, and on a CPU it may take seconds; a
 * process can be ended at once. */
#pragma once
#include "view/painter.h"

#include <sys/types.h>

/* A zeroed struct is none. */
struct syrisc_view_worker {
    pid_t process;
    int socket;
};

/* `words` is a command that calls syrisc_viewer_work on its standard input. */
bool syrisc_view_worker_start(struct syrisc_view_worker *self, const struct syrisc_texts *words,
                              struct syrisc_error *err);
/* Does what syrisc_painter_sharpen does. */
bool syrisc_view_worker_sharpen(const struct syrisc_view_worker *self, struct syrisc_painter *painter,
                                bool with_layout, struct syrisc_error *err);
/* May be called from another thread meanwhile. */
void syrisc_view_worker_cancel(const struct syrisc_view_worker *self);
/* Ends the process, and waits for it. */
void syrisc_view_worker_clear(struct syrisc_view_worker *self);
