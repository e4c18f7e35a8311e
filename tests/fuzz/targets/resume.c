/* A journal as it is, and then with its checksums put right, which no mutation would achieve. */
#include "fuzz/fuzz.h"
#include "output/file.h"
#include "output/journal.h"

static void check_journal(const uint8_t *data, size_t size, uint64_t run)
{
    struct syrisc_error err = {0};
    struct syrisc_coverage listed = {0}, joined = {0};
    fuzz_require(syrisc_journal_parse(data, size, run, &listed, &err) &&
                 syrisc_journal_parse(data, size, run, &joined, &err));
    syrisc_coverage_sort(&joined);
    for (size_t i = 0; i < listed.count; i++)
        fuzz_require(syrisc_coverage_contains(&joined, &listed.rectangles[i]));
    syrisc_coverage_clear(&listed);
    syrisc_coverage_clear(&joined);
}

static void put_right(uint8_t *entry, uint64_t run)
{
    uint32_t fields[7];
    for (size_t i = 0; i < SYRISC_COUNT_OF(fields); i++)
        fields[i] = (uint32_t)syrisc_get_little(entry + 4 * i, 4);
    struct syrisc_rectangle rectangle = {fields[0], fields[1], fields[2], fields[3],
                                         fields[4], fields[5], fields[6]};
    syrisc_rectangle_encode(&rectangle, run, entry);
}

bool fuzz_parse(const uint8_t *data, size_t size)
{
    struct syrisc_error err;
    struct syrisc_identity identity = {0};
    syrisc_identity_decode(&identity, data, size);
    check_journal(data, size, identity.run);
    if (size < SYRISC_IDENTITY_BYTES)
        return false;
    uint8_t *copy = syrisc_calloc(size, 1, &err);
    fuzz_require(copy);
    syrisc_identity_encode(&identity, memcpy(copy, data, size));
    for (size_t at = SYRISC_IDENTITY_BYTES; at + SYRISC_RECTANGLE_BYTES <= size; at += SYRISC_RECTANGLE_BYTES)
        put_right(copy + at, identity.run);
    check_journal(copy, size, identity.run);
    free(copy);
    return true;
}
