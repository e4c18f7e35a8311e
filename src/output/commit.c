/* Committing a store: all ranks finish writing, and then rank 0 draws the pictures and names the files. */
#include "output/destination.h"
#include "output/internal.h"
#include "output/pixels.h"

#include <unistd.h>

/* Waiting for the disk is worth it only where a crash could cost much work or an earlier result. */
static bool must_be_durable(const struct syrisc_store *self)
{
    for (size_t i = 0; i < self->named_count; i++)
        if (syrisc_destination_exists(&self->outputs[i]))
            return true;
    return self->request.team.size > 1 || !self->is_fresh || syrisc_checkpoint_has_saved(self->checkpoint);
}

static bool finish_writing(struct syrisc_store *self, bool *is_durable, struct syrisc_error *err)
{
    if (!self->checkpoint)
        return true;
    if (!syrisc_checkpoint_stop(self->checkpoint, err))
        return false;
    if ((*is_durable = must_be_durable(self)))
        return syrisc_checkpoint_take(self->checkpoint, err);
    for (size_t i = 0; i < self->output_count; i++)
        if (!syrisc_pixels_flush(&self->outputs[i], err))
            return false;
    return true;
}

static bool draw(const struct syrisc_store *self, const struct syrisc_output *picture, bool is_durable,
                 struct syrisc_error *err)
{
    struct syrisc_drawing drawing = {self->outputs, self->request.is_cancelled, self->request.user};
    while (drawing.source->dataset != picture->dataset || !drawing.source->format->create)
        drawing.source++;
    for (size_t i = 0; i < picture->file_count; i++) {
        struct syrisc_path path = syrisc_output_staged(picture, i);
        unlink(path.text); /* an earlier attempt's */
        if (!picture->format->draw(picture, i, &drawing, path.text, err))
            return false;
        if (is_durable && !syrisc_file_sync(path.text))
            return syrisc_file_fail(err, "write", picture->name.path);
    }
    return true;
}

/* The first folder's seal is the point after which no work can be lost. */
static bool seal(struct syrisc_store *self, bool is_durable, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->named_count && !self->is_sealed; i++)
        if (self->outputs[i].format->draw && !draw(self, &self->outputs[i], is_durable, err))
            return false;
    for (size_t i = 0; i < self->named_count; i++) {
        if (!syrisc_staging_seal(&self->stagings[i], err))
            return false;
        self->is_sealed = true;
        if (is_durable && !syrisc_staging_sync(&self->stagings[i], err))
            return false;
    }
    return true;
}

static void close_all(struct syrisc_store *self, bool remove)
{
    syrisc_checkpoint_destroy(self->checkpoint);
    self->checkpoint = NULL;
    for (size_t i = 0; i < self->output_count; i++)
        syrisc_output_clear(&self->outputs[i]);
    for (size_t i = self->named_count; i-- > 0;)
        syrisc_staging_release(&self->stagings[i], remove);
}

static bool publish(struct syrisc_store *self, bool is_durable, struct syrisc_error *err)
{
    if (!seal(self, is_durable, err))
        return false;
    for (size_t i = 0; i < self->named_count; i++)
        if (!syrisc_staging_publish(&self->stagings[i], err))
            return false;
    for (size_t i = 0; i < self->named_count; i++) {
        syrisc_destination_sweep(&self->outputs[i]);
        if (is_durable)
            syrisc_file_sync(syrisc_name_beside(&self->outputs[i].name, ".").text);
    }
    close_all(self, true);
    return true;
}

/* A series is listed by its pattern. */
static bool list_files(const struct syrisc_output *output, struct syrisc_texts *written,
                       struct syrisc_error *err)
{
    const struct syrisc_name *name = &output->name;
    for (size_t kind = 0; kind < 3 && name->counter; kind++)
        if (output->counts[kind] && !syrisc_texts_add(written, err, "%.*s%s/%s", name->folder_length,
                                                      name->path, syrisc_series_folders[kind], name->base))
            return false;
    for (size_t i = 0; i < output->file_count && !name->counter; i++)
        if (!syrisc_texts_add(written, err, "%s",
                              syrisc_name_beside(name, syrisc_output_file(output, i).name.text).text))
            return false;
    return true;
}

bool syrisc_store_commit(struct syrisc_store *self, struct syrisc_texts *written, struct syrisc_error *err)
{
    bool is_durable = false, leads = syrisc_store_leads(self), ok = finish_writing(self, &is_durable, err);
    if (!leads)
        close_all(self, false); /* NFS cannot remove a folder while a file in it is open */
    if (!syrisc_store_agree(self, ok, err) ||
        !syrisc_store_agree(self, !leads || publish(self, is_durable, err), err))
        return false;
    for (size_t i = 0; i < self->named_count; i++)
        if (!list_files(&self->outputs[i], written, err))
            return false;
    return true;
}
