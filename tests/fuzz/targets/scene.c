/* Scene text, and every section that reads keys from it. No device is opened and nothing is written. */
#include "fuzz/fuzz.h"
#include "scene/experiment.h"

#include <ctype.h>

/* A scene may read the seeds and no other file. */
static bool stays_within_seeds(const char *text)
{
    for (const char *slash = text; (slash = strchr(slash, '/')); slash++)
        if (slash == text || !isalpha((unsigned char)slash[-1]))
            return false;
    return !strstr(text, "..") && !strchr(text, '~');
}

static void check_text_round_trip(const struct syrisc_document *document)
{
    struct syrisc_error err = {0};
    char *text = syrisc_document_text(document, &err);
    struct syrisc_document *again = text ? syrisc_document_parse(text, "again", "", &err) : NULL;
    fuzz_require(again && again->count == document->count);
    for (size_t i = 0; i < document->count; i++) {
        const struct syrisc_section *before = &document->sections[i], *after = &again->sections[i];
        fuzz_require(before->count == after->count);
        for (size_t j = 0; j < before->count; j++)
            fuzz_require(strcmp(before->entries[j].value, after->entries[j].value) == 0);
    }
    syrisc_document_destroy(again);
    free(text);
}

static void check_source(const struct syrisc_source *source)
{
    const struct syrisc_spectrum *spectrum = &source->spectrum;
    fuzz_require(spectrum->count);
    for (size_t i = 0; i < spectrum->count; i++) {
        double profile;
        syrisc_source_profile(source, spectrum->energies[i], (int)(i % 2), 1e-4, 0, 1, &profile);
        fuzz_require(isfinite(profile) && spectrum->photons[i] >= 0 && isfinite(spectrum->photons[i]));
        fuzz_require(spectrum->energies[i] > 0 && isfinite(spectrum->energies[i]));
    }
    struct syrisc_error err = {0};
    size_t count = 0;
    struct syrisc_source_point *points = syrisc_source_points(
        source, (struct syrisc_point_needs){{1e-5, INFINITY}, INFINITY, 1}, &count, &err);
    fuzz_outcome(points, &err);
    for (size_t i = 0; points && i < count; i++)
        fuzz_require(points[i].weight >= 0 && isfinite(points[i].position[0]));
    free(points);
}

static bool read_sections(const struct syrisc_document *document)
{
    struct syrisc_error err = {0};
    struct syrisc_texts warnings = {0};
    struct syrisc_experiment *experiment =
        syrisc_experiment_create(document, &(struct syrisc_inputs){0}, &warnings, &err);
    bool ok = fuzz_outcome(experiment, &err);
    if (experiment)
        check_source(&experiment->source);
    syrisc_experiment_destroy(experiment);
    syrisc_texts_clear(&warnings);
    return ok;
}

bool fuzz_parse(const uint8_t *data, size_t size)
{
    struct syrisc_error err = {0};
    char *text = fuzz_text(data, size);
    struct syrisc_document *document = text ? syrisc_document_parse(text, "input", FUZZ_SEEDS, &err) : NULL;
    if (document)
        check_text_round_trip(document);
    bool ok = text && fuzz_outcome(document, &err) && stays_within_seeds(text) && read_sections(document);
    syrisc_document_destroy(document);
    free(text);
    return ok;
}
