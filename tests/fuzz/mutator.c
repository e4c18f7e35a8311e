/* Stands in for libFuzzer: every seed must be accepted, and no mutation of one may do harm. */
#include "fuzz/extremes.h"
#include "fuzz/fuzz.h"

#include <glob.h>

enum { MUTANTS = 5000, LONGEST = 8192 };

struct mutant {
    uint8_t data[LONGEST];
    size_t size;
    uint64_t random;
};

static size_t below(struct mutant *self, size_t limit)
{
    return syrisc_random_next(&self->random) % limit;
}

static void replace(struct mutant *self, size_t at, size_t removed, const void *added, size_t length)
{
    uint8_t copy[LONGEST];
    if (self->size - removed + length > LONGEST)
        return;
    memcpy(copy, added, length);
    memmove(self->data + at + length, self->data + at + removed, self->size - at - removed);
    memcpy(self->data + at, copy, length);
    self->size += length - removed;
}

static void mutate(struct mutant *self)
{
    static const char *const words[] = {"-",  "0", "e308", "e-320", "nan", "4294967296",
                                        "\n", ",", "\"",   "(",     "[",   "\xFF\xFF\xFF\xFF"};
    size_t at = below(self, self->size + 1), length = below(self, SYRISC_MIN(self->size - at, 40) + 1);
    const char *word = words[below(self, SYRISC_COUNT_OF(words))];
    uint8_t byte = (uint8_t)below(self, 256);
    switch (below(self, 10)) {
    case 0:
        replace(self, at, at < self->size, &byte, 1);
        break;
    case 1:
        replace(self, at, length, "", 0);
        break;
    case 2:
        replace(self, below(self, self->size + 1), 0, self->data + at, length);
        break;
    case 3:
        replace(self, at, 0, word, strlen(word));
        break;
    case 4:
        replace(self, at, SYRISC_MIN(strlen(word), self->size - at), word, strlen(word));
        break;
    case 5:
        self->size = at;
        break;
    default:
        self->size = fuzz_make_extreme(self->data, self->size, LONGEST, &self->random);
    }
}

/* In memory of the exact size, so that a sanitizer sees any read past the end. */
static bool try_input(const struct mutant *self)
{
    struct syrisc_error err;
    uint8_t *data = syrisc_calloc(self->size, 1, &err);
    fuzz_require(data);
    bool accepted = fuzz_parse(memcpy(data, self->data, self->size), self->size);
    free(data);
    return accepted;
}

static size_t try_mutants(const char *path, size_t count)
{
    struct syrisc_error err;
    struct mutant seed = {0};
    char *data = syrisc_file_read(path, LONGEST, &seed.size, &err);
    fuzz_require(data);
    memcpy(seed.data, data, seed.size);
    free(data);
    fprintf(stderr, "%s\n", path);
    fuzz_require(try_input(&seed));
    size_t accepted = 0;
    for (size_t i = 0; i < count; i++) {
        struct mutant mutant = seed;
        mutant.random = syrisc_hash(i, seed.data, seed.size);
        for (size_t changes = 1 + below(&mutant, 3); changes > 0; changes--)
            mutate(&mutant);
        accepted += try_input(&mutant);
    }
    return accepted;
}

int main(int count, char **arguments)
{
    struct syrisc_error err;
    glob_t seeds;
    fuzz_require(count == 2);
    char *pattern = syrisc_format(&err, "%s/*", arguments[1]);
    fuzz_require(pattern && glob(pattern, 0, NULL, &seeds) == 0);
    size_t each = MUTANTS / seeds.gl_pathc, accepted = 0;
    for (size_t i = 0; i < seeds.gl_pathc; i++)
        accepted += try_mutants(seeds.gl_pathv[i], each);
    printf("%zu of %zu mutants were accepted\n", accepted, each * seeds.gl_pathc);
    globfree(&seeds);
    free(pattern);
    return 0;
}
