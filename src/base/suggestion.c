#include "base/suggestion.h"
#include "base/memory.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 95 };

/* Edits between two words, without regard to case; a swap of neighbours is one edit. */
static size_t edit_distance(const char *a, size_t rows, const char *b, size_t columns)
{
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = (unsigned char)(i + j);
                continue;
            }
            int x = tolower((unsigned char)a[i - 1]), y = tolower((unsigned char)b[j - 1]);
            int best = SYRISC_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = SYRISC_MIN(best, cost[i - 1][j - 1] + (x != y));
            if (i > 1 && j > 1 && x == tolower((unsigned char)b[j - 2]) &&
                y == tolower((unsigned char)a[i - 2]))
                best = SYRISC_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    return cost[rows][columns];
}

void syrisc_suggestion_offer(struct syrisc_suggestion *self, const char *candidate)
{
    size_t length = strlen(self->word), other = strlen(candidate);
    if (length > LONGEST_WORD || other > LONGEST_WORD)
        return;
    size_t distance = edit_distance(self->word, length, candidate, other);
    if (distance <= 1 + length / 4 && (!self->best || distance < self->distance)) {
        self->best = candidate;
        self->distance = distance;
    }
}
