/* Opening a store: rank 0 lays the files out or finds them resumable, and then the other ranks join. */
#include "base/hash.h"
#include "base/memory.h"
#include "output/destination.h"
#include "output/internal.h"
#include "output/pixels.h"

#include <time.h>
#include <unistd.h>

/* Folders are left out, so that an unfinished run can be moved. */
static uint64_t hash_layout(const struct syrisc_store *self)
{
    uint64_t hash = 0;
    for (const struct syrisc_output *output = self->outputs; output < self->outputs + self->named_count;
         output++) {
        const struct syrisc_dataset *dataset = output->dataset;
        const uint64_t shape[] = {(uint64_t)(dataset - self->request.datasets),
                                  output->sample,
                                  dataset->width,
                                  dataset->height,
                                  dataset->layers,
                                  output->planes,
                                  SYRISC_MIN(output->pages_per_file, dataset->frame_count * output->planes)};
        hash = syrisc_hash(syrisc_hash_text(hash, output->name.base), shape, sizeof shape);
        for (size_t i = 0; i < dataset->frame_count; i++) {
            uint64_t key = syrisc_frame_key(&dataset->frames[i]);
            hash = syrisc_hash(hash, &key, sizeof key);
        }
    }
    return hash;
}

static bool is_same_job(const struct syrisc_store *self, const struct syrisc_staging *staging)
{
    return staging->status == SYRISC_IDENTITY_VALID &&
           staging->identity.fingerprint == self->identity.fingerprint &&
           staging->identity.layout == self->identity.layout;
}

static bool is_same_run(const struct syrisc_store *self, const struct syrisc_staging *staging)
{
    return is_same_job(self, staging) && staging->identity.run == self->stagings[0].identity.run;
}

static bool check_resumable(const struct syrisc_store *self, const struct syrisc_staging *staging,
                            struct syrisc_error *err)
{
    if (staging->status == SYRISC_IDENTITY_NONE || is_same_job(self, staging))
        return true;
    const char *cause = staging->status == SYRISC_IDENTITY_OTHER_VERSION
                            ? "its resume state has a format that this version of syrisc does not know"
                        : staging->identity.fingerprint != self->identity.fingerprint
                            ? "the scene or one of its input files has changed since the run began"
                            : "the run began with other outputs or frames";
    return syrisc_refuse(err, "cannot resume %s: %s; leave out --resume to start afresh", staging->name->path,
                         cause);
}

static bool is_outdated(const struct syrisc_store *self, size_t dataset)
{
    return dataset >= self->request.dataset_count ||
           syrisc_staging_numerics(&self->stagings[0], dataset) != self->request.datasets[dataset].numerics;
}

static bool has_outdated(const struct syrisc_store *self)
{
    for (size_t i = 0; i < self->request.dataset_count; i++)
        if (is_outdated(self, i))
            return true;
    return false;
}

static bool stamp(const struct syrisc_store *self, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->request.dataset_count; i++)
        if (!syrisc_staging_stamp(&self->stagings[0], i, self->request.datasets[i].numerics, err))
            return false;
    return true;
}

/* The journals lose the rectangles before the stamps change, so that no kill leaves them under a wrong one.
 */
static bool forget_outdated(struct syrisc_store *self, struct syrisc_error *err)
{
    if (!has_outdated(self))
        return true;
    struct syrisc_staging *first = &self->stagings[0];
    struct syrisc_path folder = syrisc_staging_folder(first->name);
    struct syrisc_coverage coverage = {0};
    bool ok = syrisc_journal_load(folder.text, first->identity.run, &coverage, err);
    size_t kept = 0;
    for (size_t i = 0; i < coverage.count; i++)
        if (!is_outdated(self, coverage.rectangles[i].dataset))
            coverage.rectangles[kept++] = coverage.rectangles[i];
    coverage.count = kept;
    ok = ok && syrisc_journal_replace(folder.text, &first->identity, &coverage, err) &&
         syrisc_staging_identify(first, &first->identity, err) && stamp(self, err) &&
         syrisc_staging_sync(first, err);
    syrisc_coverage_clear(&coverage);
    return ok;
}

/* Whether the earlier run was stopped while it gave the files their names. */
static bool was_sealed(const struct syrisc_store *self)
{
    if (!is_same_job(self, &self->stagings[0]) || !syrisc_staging_is_sealed(&self->stagings[0]) ||
        has_outdated(self))
        return false;
    /* Folders go only once all files have their names. */
    size_t held = 0;
    for (size_t i = 0; i < self->named_count; i++)
        held += is_same_run(self, &self->stagings[i]);
    for (size_t i = 0; i < self->named_count; i++)
        if ((!is_same_run(self, &self->stagings[i]) && self->stagings[i].status != SYRISC_IDENTITY_NONE) ||
            !syrisc_destination_is_whole(&self->outputs[i], held == self->named_count))
            return false;
    return true;
}

static bool open_files(struct syrisc_store *self, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->output_count; i++)
        if (self->outputs[i].format->create && !syrisc_pixels_open(&self->outputs[i], err))
            return false;
    return true;
}

static bool can_continue(struct syrisc_store *self)
{
    struct syrisc_error ignored;
    for (size_t i = 0; i < self->named_count; i++)
        if (!is_same_run(self, &self->stagings[i]) || syrisc_staging_is_sealed(&self->stagings[i]))
            return false;
    return open_files(self, &ignored);
}

static uint64_t draw_run_number(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t parts[] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uint64_t)getpid()};
    return syrisc_hash(0, parts, sizeof parts);
}

static bool start_afresh(struct syrisc_store *self, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->output_count; i++)
        syrisc_output_clear(&self->outputs[i]);
    if (!syrisc_store_finish_earlier(self, err))
        return false;
    self->is_fresh = true;
    for (size_t i = 0; i < self->named_count; i++)
        if (!syrisc_staging_empty(&self->stagings[i], err))
            return false;
    if (!syrisc_destination_check_space(self->outputs, self->output_count, err))
        return false;
    for (size_t i = 0; i < self->output_count; i++)
        if (self->outputs[i].format->create && !syrisc_pixels_lay_out(&self->outputs[i], err))
            return false;
    if (!open_files(self, err))
        return false;
    self->identity.run = draw_run_number();
    for (size_t i = 0; i < self->named_count; i++)
        if (!syrisc_staging_identify(&self->stagings[i], &self->identity, err))
            return false;
    return stamp(self, err) && (self->request.team.size <= 1 || syrisc_store_sync(self, err));
}

static bool acquire_all(struct syrisc_store *self, struct syrisc_error *err)
{
    for (size_t i = 0; i < self->named_count; i++) {
        /* Stored work of a part may lie in the folder of the whole. */
        struct syrisc_name *name = &self->outputs[i].name, whole = *name;
        whole.part[0] = '\0';
        if (name->part[0] && syrisc_staging_holds(&whole, &self->identity))
            *name = whole;
        if (!syrisc_staging_acquire(&self->stagings[i], name, syrisc_store_leads(self), err))
            return false;
    }
    return true;
}

static bool lead(struct syrisc_store *self, struct syrisc_error *err)
{
    if (!acquire_all(self, err))
        return false;
    if (!self->request.resume && !self->request.can_resume)
        return start_afresh(self, err);
    for (size_t i = 0; i < self->named_count && self->request.resume; i++)
        if (!check_resumable(self, &self->stagings[i], err))
            return false;
    self->is_sealed = was_sealed(self);
    return self->is_sealed || (can_continue(self) ? forget_outdated(self, err) : start_afresh(self, err));
}

static bool follow(struct syrisc_store *self, struct syrisc_error *err)
{
    if (!acquire_all(self, err))
        return false;
    if (!is_same_job(self, &self->stagings[0]))
        return syrisc_refuse(err, "rank %d has another scene, input file or output than rank 0",
                             self->request.team.rank);
    self->is_sealed = syrisc_staging_is_sealed(&self->stagings[0]);
    return self->is_sealed || open_files(self, err);
}

static bool begin_journal(struct syrisc_store *self, struct syrisc_error *err)
{
    if (self->is_sealed)
        return true;
    struct syrisc_path folder = syrisc_staging_folder(&self->outputs[0].name);
    self->identity.run = self->stagings[0].identity.run;
    if (!self->is_fresh && !syrisc_journal_load(folder.text, self->identity.run, &self->finished, err))
        return false;
    self->checkpoint = syrisc_checkpoint_create(folder.text, &self->identity, self->request.team.rank,
                                                syrisc_store_sync, self, err);
    return self->checkpoint != NULL;
}

struct syrisc_store *syrisc_store_open(const struct syrisc_store_request *request, struct syrisc_error *err)
{
    struct syrisc_store *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    self->request = *request;
    bool leads = syrisc_store_leads(self), ok = syrisc_store_plan(self, true, NULL, err);
    bool has_files = ok && self->named_count;
    if (has_files)
        self->identity = (struct syrisc_identity){request->fingerprint, hash_layout(self), 0};
    ok = syrisc_store_agree(self, has_files && leads ? lead(self, err) : ok, err);
    /* No rank writes before all have read the journals, so all see the same work as finished. */
    self->is_open =
        ok && syrisc_store_agree(
                  self, !has_files || ((leads || follow(self, err)) && begin_journal(self, err)), err);
    if (self->is_open)
        return self;
    syrisc_store_destroy(self);
    return NULL;
}
