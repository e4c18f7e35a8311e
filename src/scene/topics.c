#include "scene/topics.h"
#include "base/memory.h"
#include "detectors/detector.h"
#include "scan/scan.h"
#include "scene/settings.h"
#include "sources/source.h"

#include <string.h>
#include <strings.h>

static bool settings_topic(size_t index, struct syrisc_topic *topic)
{
    static const struct syrisc_topic topics[] = {
        {"simulation", NULL, "How the wave is computed. The defaults suit most scenes.",
         syrisc_simulation_keys},
        {"output", NULL, "What is written. Paths start at the working folder.", syrisc_output_keys},
    };
    if (index >= SYRISC_COUNT_OF(topics))
        return false;
    *topic = topics[index];
    return true;
}

bool syrisc_scene_topic(size_t index, struct syrisc_topic *topic)
{
    static bool (*const areas[])(size_t, struct syrisc_topic *) = {
        syrisc_source_topic, syrisc_material_topic,   syrisc_body_topic, syrisc_detector_topic,
        syrisc_scan_topic,   syrisc_trajectory_topic, settings_topic};
    for (size_t area = 0; area < SYRISC_COUNT_OF(areas); area++)
        for (size_t i = 0; areas[area](i, topic); i++)
            if (!index--)
                return true;
    return false;
}

/* Variants may give one name to unlike keys. */
const struct syrisc_key *syrisc_scene_key(const char *type, const struct syrisc_section *section,
                                          const char *name, struct syrisc_suggestion *suggestion)
{
    const struct syrisc_entry *variant = syrisc_section_find(section, "type");
    const char *common = syrisc_is_body_type(type) ? "body" : type;
    const struct syrisc_key *found = NULL;
    struct syrisc_topic topic;
    for (size_t i = 0; syrisc_scene_topic(i, &topic); i++) {
        if (strcasecmp(topic.section, type) != 0 && strcmp(topic.section, common) != 0)
            continue;
        bool is_own = topic.variant && variant && !strcasecmp(topic.variant, variant->value);
        for (const struct syrisc_key *key = topic.keys; key && key->name; key++) {
            if (suggestion)
                syrisc_suggestion_offer(suggestion, key->name);
            if (!strcasecmp(key->name, name) && (!found || is_own))
                found = key;
        }
    }
    return found;
}
