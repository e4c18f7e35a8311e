/* TASMIP and TASMICS as Spektr saves them: keV and the photons of each bin, and then the tube's settings. */
#include "sources/listing.h"

#include <string.h>

static const char *find_settings(const char *text)
{
    const char *tube = strcasestr(text, "tube name:"), *model = strcasestr(text, "Model Used:");
    const char *first = tube && (!model || tube < model) ? tube : model;
    const char *line = first ? memrchr(text, '\n', (size_t)(first - text)) : NULL;
    const char *before = line;
    while (before && before > text && strchr("\n\t ,;\"", *before))
        before--;
    return before && *before >= '0' && *before <= '9' && !strchr("#%", line[1]) ? line : NULL;
}

static bool recognise(const char *text, const char *name)
{
    (void)name;
    return find_settings(text);
}

static bool read_tasmip(struct syrisc_listing *listing, char *text, const char *name,
                        struct syrisc_error *err)
{
    text[find_settings(text) - text] = '\0';
    return syrisc_listing_read_titled(listing, text, name, 1, err);
}

const struct syrisc_spectrum_format syrisc_tasmip_format = {recognise, read_tasmip};
