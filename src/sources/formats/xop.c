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
    if (strstr(text, "\n#S "))
        return syrisc_refuse(err, "%s holds several scans; choose one with a line such as spectrum_scan = 1",
                             name);
    for (char *line = text; (line = strstr(line, "\n#")); line++)
        if (line + 1 != titles)
            syrisc_text_blank(line, strchrnul(line + 1, '\n'));
    if (!syrisc_listing_read_titled(listing, text, name, 1e-3, err))
        return false;
    if (listing->measure == SYRISC_UNSTATED)
        listing->measure = SYRISC_PER_KEV;
    return true;
}

bool syrisc_xop_keep_scan(char *text, long number, const char *name, struct syrisc_error *err)
{
    long count = 0;
    for (char *line = text; line && *line; line = strchr(line + 1, '\n')) {
        if (strncmp(line + (*line == '\n'), "#S ", 3) != 0)
            continue;
        if (++count == number)
            syrisc_text_blank(text, line);
        if (count > number) {
            *line = '\0';
            break;
        }
    }
    return count >= number || syrisc_refuse(err, "%s has no scan %ld; it holds %ld", name, number, count);
}

const struct syrisc_spectrum_format syrisc_xop_format = {recognise, read_xop};
