/* One source at a time, made from the lines of a [source] section. */
#pragma once
#include "sources/source.h"
#include "support/testing.h"

#include <stdio.h>

static struct syrisc_document *document;
static struct syrisc_inputs inputs;
static struct syrisc_texts warnings;
static struct syrisc_loader loader = {.inputs = &inputs, .warnings = &warnings};
static struct syrisc_source source;
static const struct syrisc_spectrum *const spectrum = &source.spectrum;

static inline int close_source(void **state)
{
    (void)state;
    syrisc_source_clear(&source);
    syrisc_catalogue_destroy(loader.materials);
    syrisc_document_destroy(document);
    syrisc_texts_clear(&warnings);
    syrisc_inputs_clear(&inputs);
    loader.materials = NULL;
    document = NULL;
    return 0;
}

#define TEST(function) cmocka_unit_test_teardown(function, close_source)

static inline bool read_source(const char *keys, const char *more)
{
    char text[2000];
    close_source(NULL);
    snprintf(text, sizeof text, "[source]\n%s\n%s\n", keys, more);
    assert_ok(document = syrisc_document_parse(text, "scene.ini", test_path(""), &test_error));
    assert_ok(loader.materials = syrisc_catalogue_create(document, &inputs, &test_error));
    return syrisc_source_read(&source, document->sections, NULL, &loader, &test_error);
}

static inline bool resolve_source(void)
{
    return syrisc_source_resolve(&source, &loader, NULL, 0, false, &test_error);
}

static inline bool make_source(const char *keys, const char *more)
{
    return read_source(keys, more) && resolve_source();
}

static inline double photons_between(double lowest, double highest)
{
    double sum = 0;
    for (size_t i = 0; i < spectrum->count; i++)
        sum += spectrum->energies[i] >= lowest && spectrum->energies[i] < highest ? spectrum->photons[i] : 0;
    return sum;
}

static inline double total_photons(void)
{
    return photons_between(0, INFINITY);
}

static inline double mean_energy(void)
{
    double sum = 0;
    for (size_t i = 0; i < spectrum->count; i++)
        sum += spectrum->photons[i] * spectrum->energies[i];
    return sum / total_photons();
}

static inline const struct syrisc_material *use_material(const char *name)
{
    const struct syrisc_material *material = syrisc_catalogue_find(loader.materials, name, &test_error);
    assert_ok(material);
    return material;
}

static inline void filter_spectrum(const char *name, double thickness)
{
    for (size_t i = 0; i < spectrum->count; i++) {
        struct syrisc_index index;
        assert_ok(syrisc_material_index(use_material(name), spectrum->energies[i], &index, &test_error));
        spectrum->photons[i] *= exp(-syrisc_attenuation(index, spectrum->energies[i]) * thickness);
    }
}

static inline bool has_warning(const char *words)
{
    return warnings.count == 1 && strstr(warnings.items[0], words);
}
