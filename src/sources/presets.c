#include "base/memory.h"
#include "sources/internal.h"

#include <string.h>

enum { MOST_PRESET_KEYS = 6 };

const char *const syrisc_source_preset_names[] = {"topotomo", "tomcat", NULL};

static const struct syrisc_entry presets[][MOST_PRESET_KEYS] = {
    /* TopoTomo at KARA */
    {{"type", "bending_magnet", 0},
     {"ring_energy", "2.5 GeV", 0},
     {"current", "200 mA", 0},
     {"field", "1.5 T", 0},
     {"distance", "30 m", 0},
     {"size", "503, 142 um", 0}},
    /* TOMCAT at the first Swiss Light Source */
    {{"type", "bending_magnet", 0},
     {"ring_energy", "2.4 GeV", 0},
     {"current", "400 mA", 0},
     {"field", "2.9 T", 0},
     {"distance", "25 m", 0},
     {"size", "125, 38 um", 0}},
};

bool syrisc_source_apply_preset(const struct syrisc_section *section, int preset,
                                struct syrisc_section *merged, struct syrisc_error *err)
{
    *merged = *section;
    merged->capacity = section->count + MOST_PRESET_KEYS;
    if (!(merged->entries = syrisc_calloc(merged->capacity, sizeof *merged->entries, err)))
        return false;
    if (section->count)
        memcpy(merged->entries, section->entries, section->count * sizeof *merged->entries);
    for (size_t i = 0; preset >= 0 && i < MOST_PRESET_KEYS && presets[preset][i].key; i++)
        if (!syrisc_section_find(section, presets[preset][i].key)) {
            merged->entries[merged->count] = presets[preset][i];
            merged->entries[merged->count++].line = syrisc_section_find(section, "preset")->line;
        }
    return true;
}
