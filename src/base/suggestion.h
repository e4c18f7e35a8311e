/* "Did you mean", for the library and the command alike. */
#pragma once
#include <stddef.h>

/* Tracks the candidate nearest to a misspelt word. `best` stays NULL while none is near. */
struct syrisc_suggestion {
    const char *word, *best;
    size_t distance;
};
void syrisc_suggestion_offer(struct syrisc_suggestion *self, const char *candidate);
