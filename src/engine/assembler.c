#include "engine/assembler.h"
#include "base/memory.h"

#include <string.h>

struct syrisc_pending_frame {
    struct syrisc_patch whole;
    size_t missing; /* pixels */
    char *pixels;
    struct syrisc_pending_frame *next;
};

static struct syrisc_pending_frame **find(struct syrisc_assembler *self, size_t frame)
{
    struct syrisc_pending_frame **link = &self->pending;
    while (*link && (*link)->whole.frame != frame)
        link = &(*link)->next;
    return link;
}

static void drop(struct syrisc_pending_frame **link)
{
    struct syrisc_pending_frame *frame = *link;
    *link = frame->next;
    free(frame->pixels);
    free(frame);
}

static bool keep(struct syrisc_assembler *self, const struct syrisc_patch *patch, struct syrisc_error *err)
{
    const struct syrisc_dataset *dataset = self->dataset;
    size_t size = syrisc_sample_size(dataset->sample), area = dataset->width * dataset->height;
    struct syrisc_pending_frame **link = find(self, patch->frame), *frame = *link;
    if (!frame) {
        if (!(frame = *link = syrisc_calloc(1, sizeof *frame, err)))
            return false;
        if (!(frame->pixels = syrisc_calloc(area * dataset->layers, size, err))) {
            drop(link);
            return false;
        }
        frame->missing = area;
        frame->whole = (struct syrisc_patch){.dataset = patch->dataset,
                                             .frame = patch->frame,
                                             .distance = patch->distance,
                                             .width = dataset->width,
                                             .height = dataset->height,
                                             .pixels = frame->pixels,
                                             .row_stride = dataset->width,
                                             .layer_stride = area};
    }
    for (size_t layer = 0; layer < dataset->layers; layer++)
        for (size_t y = 0; y < patch->height; y++)
            memcpy(frame->pixels + (layer * area + (patch->y + y) * dataset->width + patch->x) * size,
                   (const char *)patch->pixels + (layer * patch->layer_stride + y * patch->row_stride) * size,
                   patch->width * size);
    frame->missing -= patch->width * patch->height;
    return true;
}

bool syrisc_assembler_add(struct syrisc_assembler *self, const struct syrisc_patch *patch,
                          struct syrisc_error *err)
{
    bool due = patch->frame == self->next && patch->width == self->dataset->width &&
               patch->height == self->dataset->height;
    if (due ? !self->deliver(self->user, patch, err) : !keep(self, patch, err))
        return false;
    self->next += due;
    for (struct syrisc_pending_frame **link; *(link = find(self, self->next)) && !(*link)->missing;
         self->next++) {
        if (!self->deliver(self->user, &(*link)->whole, err))
            return false;
        drop(link);
    }
    return true;
}

void syrisc_assembler_clear(struct syrisc_assembler *self)
{
    while (self->pending)
        drop(&self->pending);
}
