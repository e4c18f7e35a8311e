#include "base/hash.h"

#include <endian.h>
#include <math.h>
#include <string.h>

/* The SplitMix64 generator. */
uint64_t syrisc_random_next(uint64_t *state)
{
    uint64_t z = *state += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

double syrisc_random_uniform(uint64_t *state)
{
    return ((double)(syrisc_random_next(state) >> 12) + 0.5) * 0x1p-52;
}

double syrisc_random_normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(syrisc_random_uniform(state)));
    return radius * cos(2 * M_PI * syrisc_random_uniform(state));
}

static uint64_t absorb(uint64_t state, uint64_t word)
{
    state ^= word;
    return syrisc_random_next(&state);
}

uint64_t syrisc_hash(uint64_t state, const void *data, size_t bytes)
{
    const char *next = data;
    uint64_t word;
    state = absorb(state, bytes);
    for (; bytes >= sizeof word; bytes -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        state = absorb(state, le64toh(word));
    }
    word = 0;
    if (bytes)
        memcpy(&word, next, bytes);
    return absorb(state, le64toh(word));
}

uint64_t syrisc_hash_text(uint64_t state, const char *text)
{
    return syrisc_hash(state, text, strlen(text));
}
