/* The description that output files carry, and that readers of them parse. */
#include "output/record.h"
#include "fuzz/fuzz.h"

bool fuzz_parse(const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    struct syrisc_record record = {0};
    char *text = fuzz_text(data, size);
    bool ok = text && fuzz_outcome(syrisc_record_parse(&record, text, &err), &err);
    syrisc_record_clear(&record);
    return ok;
}
