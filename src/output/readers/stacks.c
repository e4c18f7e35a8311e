/* Images by other programs, and pictures: every page is a frame. */
#include "base/memory.h"
#include "io/stack.h"
#include "output/readers/backend.h"

#include <unistd.h>

static bool read_page(struct syrisc_reader *self, enum syrisc_frame_kind kind, size_t frame, size_t plane,
                      float *pixels, struct syrisc_error *err)
{
    (void)plane;
    struct syrisc_stack **stacks = self->state;
    return syrisc_stack_read(stacks[kind], frame, pixels, err);
}

static void release(void *state)
{
    struct syrisc_stack **stacks = state;
    for (size_t kind = 0; kind < 3; kind++)
        syrisc_stack_destroy(stacks[kind]);
}

bool syrisc_reader_start_stacks(struct syrisc_reader *self, const struct syrisc_path paths[3],
                                struct syrisc_error *err)
{
    struct syrisc_dataset *dataset = &self->dataset;
    struct syrisc_stack **stacks = self->state = syrisc_calloc(3, sizeof *stacks, err);
    self->read = read_page;
    self->release = release;
    for (size_t kind = 0; stacks && kind < 3; kind++) {
        if (kind != SYRISC_PROJECTION && access(paths[kind].text, F_OK) != 0)
            continue;
        if (!(stacks[kind] = syrisc_stack_open(paths[kind].text, NULL, err)) ||
            !syrisc_stack_check_series(stacks[kind], kind == SYRISC_PROJECTION && !self->holds_references,
                                       err))
            return false;
        const struct syrisc_stack_shape *shape = syrisc_stack_shape(stacks[kind]);
        if (kind == SYRISC_PROJECTION) {
            dataset->width = shape->width;
            dataset->height = shape->height;
            dataset->is_series = shape->pages > 1;
            dataset->pixel_size[0] = shape->pixel_size[0];
            dataset->pixel_size[1] = shape->pixel_size[1];
        }
        if (shape->width != dataset->width || shape->height != dataset->height)
            return syrisc_refuse(err, "%s has %zu x %zu pixels, but the projections have %zu x %zu",
                                 paths[kind].text, shape->width, shape->height, dataset->width,
                                 dataset->height);
        if (!syrisc_reader_add_frames(self, kind, NULL, shape->pages, err))
            return false;
    }
    return stacks != NULL;
}
