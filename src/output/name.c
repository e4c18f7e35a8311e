#include "output/name.h"

#include <string.h>

const char *const syrisc_series_folders[3] = {
    [SYRISC_PROJECTION] = "tomo", [SYRISC_FLAT] = "flats", [SYRISC_DARK] = "darks"};

static void find_counter(struct syrisc_name *self)
{
    for (const char *at = self->base; at < self->extension && !self->counter; at++) {
        size_t marks = strspn(at, "#");
        bool is_printf =
            at[0] == '%' && at[1] == '0' && at[2] > '0' && at[2] <= '9' && (at[3] == 'd' || at[3] == 'i');
        /* A single # is common in the names of samples. */
        if (marks < 2 && !is_printf)
            continue;
        self->counter = at;
        self->after_counter = at + (is_printf ? 4 : marks);
        self->digits = is_printf ? at[2] - '0' : (int)marks;
    }
}

struct syrisc_name syrisc_name_parse(const char *path)
{
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path, *dot = strrchr(base, '.');
    struct syrisc_name name = {.path = path,
                               .folder_length = (int)(base - path),
                               .base = base,
                               .extension = dot ? dot : base + strlen(base)};
    find_counter(&name);
    return name;
}

struct syrisc_path syrisc_name_beside(const struct syrisc_name *self, const char *relative)
{
    return syrisc_path("%.*s%s", self->folder_length, self->path, relative);
}

struct syrisc_path syrisc_name_part(const struct syrisc_name *self, enum syrisc_frame_kind kind, size_t part)
{
    static const char *const suffixes[] = {
        [SYRISC_PROJECTION] = "", [SYRISC_FLAT] = "_flats", [SYRISC_DARK] = "_darks"};
    int stem = (int)(self->extension - self->base);
    if (!part)
        return syrisc_path("%.*s%s%s", stem, self->base, suffixes[kind], self->extension);
    return syrisc_path("%.*s%s_part%04zu%s", stem, self->base, suffixes[kind], part + 1, self->extension);
}

struct syrisc_path syrisc_name_member(const struct syrisc_name *self, enum syrisc_frame_kind kind,
                                      size_t number)
{
    return syrisc_path("%s/%.*s%0*zu%s", syrisc_series_folders[kind], (int)(self->counter - self->base),
                       self->base, self->digits, number, self->after_counter);
}

bool syrisc_name_matches(const struct syrisc_name *self, const char *base)
{
    size_t before = (size_t)(self->counter - self->base), after = strlen(self->after_counter);
    size_t length = strlen(base);
    return length > before + after && !strncmp(base, self->base, before) &&
           !strcmp(base + length - after, self->after_counter) &&
           strspn(base + before, "0123456789") >= length - before - after;
}
