#include "retrieve/contrasts.h"

#include "base/memory.h"

bool syrisc_contrasts_init(struct syrisc_contrasts *self, struct syrisc_retrieval *retrieval,
                           const struct syrisc_contrast contrasts[SYRISC_CONTRASTS], struct syrisc_error *err)
{
    *self = (struct syrisc_contrasts){.retrieval = retrieval};
    retrieval->model.steps = 0;
    retrieval->model.periods = NAN;
    size_t layers = 0;
    for (size_t i = 0; i < SYRISC_CONTRASTS; i++) {
        self->first_layers[i] = layers;
        layers += contrasts[i].layers;
    }
    self->all = syrisc_retrieval_add(retrieval, "contrasts", "", layers, &retrieval->options->output);
    for (size_t i = 0; i < SYRISC_CONTRASTS; i++)
        self->each[i] = syrisc_retrieval_add(retrieval, contrasts[i].quantity, contrasts[i].unit,
                                             contrasts[i].layers, contrasts[i].files);
    return (self->pixels = syrisc_calloc(layers, retrieval->measured.bytes, err)) != NULL;
}

bool syrisc_contrasts_write(const struct syrisc_contrasts *self, size_t frame, size_t distance,
                            struct syrisc_error *err)
{
    bool ok = syrisc_retrieval_write(self->retrieval, self->all, frame, distance, self->pixels, err);
    for (size_t i = 0; ok && i < SYRISC_CONTRASTS; i++)
        ok = syrisc_retrieval_write(self->retrieval, self->each[i], frame, distance,
                                    self->pixels + self->first_layers[i] * self->retrieval->measured.count,
                                    err);
    return ok;
}

void syrisc_contrasts_clear(struct syrisc_contrasts *self)
{
    free(self->pixels);
    self->pixels = NULL;
}

bool syrisc_retrieval_check_runs(const struct syrisc_retrieval *self, enum syrisc_frame_kind kind,
                                 size_t steps, struct syrisc_error *err)
{
    const struct syrisc_supply *supply = &self->measured.supplies[kind];
    if (!supply->count)
        return syrisc_refuse(
            err, "%s has no steps without the sample; add --flats FILE, or flats = 1 to its [scan]",
            self->options->input);
    for (size_t i = 0; self->measured.dataset->steps && kind == SYRISC_PROJECTION && i < supply->count; i++) {
        size_t number = syrisc_measured_frame(&self->measured, kind, i)->number;
        if (i % steps && number != syrisc_measured_frame(&self->measured, kind, i - 1)->number + 1)
            return syrisc_refuse(err, "%s lacks steps before its frame %zu; give --frames no step",
                                 supply->path, number);
    }
    size_t count = kind == SYRISC_FLAT && supply->used ? supply->used : supply->count;
    return count % steps == 0 ||
           syrisc_refuse(err, "%s has %zu %s%s, which are no whole runs of %zu steps; check --steps",
                         supply->path, count, kind == SYRISC_FLAT ? "flats" : "projections",
                         count < supply->count ? " for each swept value" : "", steps);
}
