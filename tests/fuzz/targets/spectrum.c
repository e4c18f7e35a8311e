#include "fuzz/fuzz.h"
#include "sources/listing.h"

bool fuzz_parse(const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    struct syrisc_listing listing = {0};
    char *text = fuzz_text(data, size);
    bool ok =
        text && fuzz_outcome(syrisc_listing_parse(&listing, text, "input", SYRISC_UNSTATED, NAN, &err), &err);
    fuzz_require(!ok || listing.count);
    for (size_t i = 0; ok && i < listing.count; i++) {
        fuzz_require(listing.photons[i] >= 0 && isfinite(listing.photons[i]));
        fuzz_require(listing.limits[i] <= listing.energies[i] &&
                     listing.energies[i] <= listing.limits[i + 1]);
    }
    syrisc_listing_clear(&listing);
    free(text);
    return ok;
}
