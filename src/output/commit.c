/* Committing a store: all ranks finish writing, and then rank 0 draws the pictures and names the files. */
#include "io/save.h"
#include "output/destination.h"
#include "output/earlier.h"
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
    *is_durable = self->is_sealed;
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

static bool is_input(const struct syrisc_output *output, const char *relative)
{
    struct syrisc_error ignored;
    return output->dataset->inputs &&
           !syrisc_inputs_spare(output->dataset->inputs, syrisc_name_beside(&output->name, relative).text,
                                &ignored);
}

/* The parts of a series only ever replace a file by its equal. And the run's first file, if it stands alone,
 * can replace the earlier one in one step, so that its name is never empty. */
static bool prepare_replacing(const struct syrisc_store *self, size_t index, struct syrisc_error *err)
{
    const struct syrisc_output *output = &self->outputs[index];
    const struct syrisc_staging *staging = &self->stagings[index];
    struct syrisc_texts stale = {0};
    bool ok = syrisc_staging_unmark(staging, err) &&
              (output->is_shared || syrisc_earlier_list_stale(output, &stale, err));
    bool is_marked = !output->is_shared && (index || output->file_count > 1 || stale.count);
    for (size_t i = 0; ok && i < stale.count; i++)
        ok = is_input(output, stale.items[i]) || syrisc_staging_mark_earlier(staging, stale.items[i], err);
    for (size_t i = 0; ok && i < output->file_count; i++) {
        struct syrisc_path relative = syrisc_output_file(output, i).name;
        syrisc_inherit_mode(syrisc_output_staged(output, i).text,
                            syrisc_name_beside(&output->name, relative.text).text);
        ok = !is_marked || syrisc_staging_mark_earlier(staging, relative.text, err);
    }
    syrisc_texts_clear(&stale);
    return ok;
}

/* Other files may have taken the names while the run computed. */
static bool prepare(struct syrisc_store *self, bool is_durable, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->named_count; i++)
        if (self->outputs[i].format->draw && !draw(self, &self->outputs[i], is_durable, err))
            return false;
    for (size_t i = 0; i < self->named_count; i++)
        if (!syrisc_destination_check(&self->outputs[i], err))
            return syrisc_error_prefix(err, "the work is kept for a repeated run");
    for (size_t i = 0; i < self->named_count; i++)
        if (!prepare_replacing(self, i, err) || (is_durable && !syrisc_staging_sync(&self->stagings[i], err)))
            return false;
    return true;
}

/* One seal stands for all the folders of its run. */
static bool is_of_sealed_run(const struct syrisc_store *self, const struct syrisc_staging *staging)
{
    for (const struct syrisc_staging *other = self->stagings; other < self->stagings + self->named_count;
         other++)
        if ((other == staging ||
             (other->status == SYRISC_IDENTITY_VALID && staging->status == SYRISC_IDENTITY_VALID &&
              other->identity.run == staging->identity.run)) &&
            syrisc_staging_is_sealed(other))
            return true;
    return false;
}

static bool for_sealed(const struct syrisc_store *self,
                       bool (*act)(const struct syrisc_staging *, struct syrisc_error *),
                       struct syrisc_error *err)
{
    for (size_t i = 0; i < self->named_count; i++)
        if (is_of_sealed_run(self, &self->stagings[i]) && !act(&self->stagings[i], err))
            return false;
    return true;
}

static bool check_names(const struct syrisc_store *self, struct syrisc_error *err)
{
    return self->outputs->dataset->force || for_sealed(self, syrisc_staging_check_names, err);
}

static bool move_into_place(const struct syrisc_store *self, bool is_durable, struct syrisc_error *err)
{
    return for_sealed(self, syrisc_staging_seal, err) &&
           (!is_durable || for_sealed(self, syrisc_staging_sync, err)) &&
           for_sealed(self, syrisc_staging_withdraw, err) && for_sealed(self, syrisc_staging_publish, err);
}

bool syrisc_store_finish_earlier(struct syrisc_store *self, struct syrisc_error *err)
{
    return check_names(self, err) && move_into_place(self, true, err);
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

/* The first folder's seal is the point after which no work can be lost. */
static bool publish(struct syrisc_store *self, bool is_durable, struct syrisc_error *err)
{
    if (!self->named_count)
        return true;
    if (self->is_sealed ? !check_names(self, err)
                        : !prepare(self, is_durable, err) || !syrisc_staging_seal(self->stagings, err))
        return false;
    self->is_sealed = true;
    if (!move_into_place(self, is_durable, err))
        return false;
    for (const struct syrisc_output *output = self->outputs; output < self->outputs + self->named_count;
         output++) {
        for (size_t kind = 0; kind < 3 && output->name.counter && !output->is_shared; kind++)
            if (!output->counts[kind])
                rmdir(syrisc_name_beside(&output->name, syrisc_series_folders[kind]).text);
        if (is_durable)
            syrisc_file_sync(syrisc_name_beside(&output->name, ".").text);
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
