/* XOP and XOPPY write SPEC files, whose #L line titles the columns. */
#include "sources/listing.h"

#include <string.h>

static bool recognise(const char *text, const char *name)
{
    (void)name;
    return strstr(text, "\n#L ") && strstr(text, "#N ");
}

static bool read_xop(struct syrisc_listing *listing, char *text, const char *name, struct syrisc_error *err)
{
    const char *titles = strstr(text, "\n#L ") + 1;
    syrisc_text_blank(text, titles);
    char *next_scan = strstr(text, "\n#S ");
    if (next_scan)
        *next_scan = '\0';
    for (char *line = text; (line = strstr(line, "\n#")); line++)
        if (line + 1 != titles)
            syrisc_text_blank(line, strchrnul(line + 1, '\n'));
    if (!syrisc_listing_read_titled(listing, text, name, 1e-3, err))
        return false;
    if (listing->measure == SYRISC_UNSTATED)
        listing->measure = SYRISC_PER_KEV;
    if (next_scan)
        listing->doubt = "it holds several scans, of which only the first is used";
    return true;
}

const struct syrisc_spectrum_format syrisc_xop_format = {recognise, read_xop};
