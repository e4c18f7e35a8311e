/* Text or CSV with a column of energies, in keV unless the header says otherwise, and one of photons. */
#include "sources/listing.h"

static bool read_plain(struct syrisc_listing *listing, char *text, const char *name, struct syrisc_error *err)
{
    return syrisc_listing_read_titled(listing, text, name, NAN, err);
}

const struct syrisc_spectrum_format syrisc_plain_format = {NULL, read_plain};
