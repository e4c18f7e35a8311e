#include "engine/history.h"
#include "base/hash.h"
#include "base/memory.h"

#include <pthread.h>
#include <string.h>

enum { BUCKETS = 1 << 12 };

/* Rounds suit only a block with the same lattice of cells. */
struct place {
    uint64_t frame, distance, first[2], size[2], cell;
};

struct entry {
    struct place place;
    struct syrisc_round *rounds;
    struct entry *next;
};

struct syrisc_history {
    pthread_mutex_t lock;
    struct entry *buckets[BUCKETS];
};

struct syrisc_history *syrisc_history_create(struct syrisc_error *err)
{
    struct syrisc_history *self = syrisc_calloc(1, sizeof *self, err);
    if (self)
        pthread_mutex_init(&self->lock, NULL);
    return self;
}

void syrisc_history_destroy(struct syrisc_history *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < BUCKETS; i++)
        for (struct entry *entry = self->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            syrisc_rounds_destroy(entry->rounds);
            free(entry);
        }
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static struct place place_of(const struct syrisc_block *block)
{
    const struct syrisc_renderer *renderer = block->renderer;
    const long *first = renderer->task->first, *size = renderer->cells->size;
    return (struct place){syrisc_frame_key(renderer->task->frame),
                          renderer->plan->distance_index,
                          {first[0], first[1]},
                          {size[0], size[1]},
                          renderer->plan->refinement.cell};
}

static struct entry **bucket_of(struct syrisc_history *self, const struct place *place)
{
    return &self->buckets[syrisc_hash(0, place, sizeof *place) % BUCKETS];
}

bool syrisc_history_find(struct syrisc_history *self, const struct syrisc_block *block,
                         const struct syrisc_round **rounds)
{
    const struct place place = place_of(block);
    pthread_mutex_lock(&self->lock);
    const struct entry *entry = *bucket_of(self, &place);
    while (entry && memcmp(&entry->place, &place, sizeof place) != 0)
        entry = entry->next;
    pthread_mutex_unlock(&self->lock);
    *rounds = entry ? entry->rounds : NULL;
    return entry != NULL;
}

bool syrisc_history_keep(struct syrisc_history *self, const struct syrisc_block *block,
                         struct syrisc_round *rounds, struct syrisc_error *err)
{
    struct entry *entry = syrisc_calloc(1, sizeof *entry, err);
    if (!entry) {
        syrisc_rounds_destroy(rounds);
        return false;
    }
    *entry = (struct entry){place_of(block), rounds, NULL};
    struct entry **bucket = bucket_of(self, &entry->place);
    pthread_mutex_lock(&self->lock);
    entry->next = *bucket;
    *bucket = entry;
    pthread_mutex_unlock(&self->lock);
    return true;
}

static bool copy_regions(struct syrisc_regions *copy, const struct syrisc_regions *regions, size_t cells,
                         struct syrisc_error *err)
{
    if (!(copy->items = syrisc_calloc(regions->count, sizeof *copy->items, err)) ||
        !(copy->labels = syrisc_calloc(cells, sizeof *copy->labels, err)))
        return false;
    copy->count = regions->count;
    memcpy(copy->items, regions->items, regions->count * sizeof *copy->items);
    memcpy(copy->labels, regions->labels, cells * sizeof *copy->labels);
    return true;
}

bool syrisc_rounds_add(struct syrisc_round **rounds, const struct syrisc_block *block, bool watches,
                       struct syrisc_error *err)
{
    while (*rounds)
        rounds = &(*rounds)->next;
    struct syrisc_round *round = *rounds = syrisc_calloc(1, sizeof *round, err);
    if (!round)
        return false;
    round->watches = watches;
    return copy_regions(&round->added, &block->added, block->count, err) &&
           copy_regions(&round->removed, &block->removed, block->count, err);
}

void syrisc_rounds_destroy(struct syrisc_round *rounds)
{
    for (struct syrisc_round *next; rounds; rounds = next) {
        next = rounds->next;
        free(rounds->added.items);
        free(rounds->added.labels);
        free(rounds->removed.items);
        free(rounds->removed.labels);
        free(rounds);
    }
}
