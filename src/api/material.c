#include "materials/material.h"
#include "api/report.h"
#include "materials/energies.h"

struct request {
    struct syrisc_list energy;
    double density;
    int attenuation;
};

static const struct syrisc_key request_keys[] = {
    {SYRISC_KEY(struct request, energy, SYRISC_LIST), .dimension = SYRISC_ENERGY, .sign = SYRISC_POSITIVE,
     .absent = "a grid over its range"},
    {SYRISC_KEY(struct request, density, SYRISC_SCALAR), .dimension = SYRISC_DENSITY, .sign = SYRISC_POSITIVE,
     .absent = "its own"},
    {SYRISC_KEY(struct request, attenuation, SYRISC_CHOICE), .choices = syrisc_beta_names,
     .absent = "its own"},
    {0},
};

static char *describe(const char *name, struct request *request, enum syrisc_format format,
                      struct syrisc_error *err)
{
    if (format == SYRISC_AS_TEXT) /* a material file is sorted */
        request->energy.count = syrisc_energies_sort(request->energy.values, request->energy.count);
    struct syrisc_catalogue *catalogue = syrisc_catalogue_create(NULL, NULL, err);
    const struct syrisc_material *material =
        catalogue ? syrisc_catalogue_vary(catalogue, name, request->density, request->attenuation, err)
                  : NULL;
    char *text = material ? syrisc_material_report(material, &request->energy, format, err) : NULL;
    syrisc_catalogue_destroy(catalogue);
    return text;
}

char *syrisc_material_describe(const char *name, const char *const *options, enum syrisc_format format,
                               struct syrisc_error *error)
{
    struct request request = {0};
    char *text = NULL;
    if (syrisc_report_check_format(format, SYRISC_AS_CSV, error) &&
        syrisc_options_read(options, request_keys, &request, error))
        text = name ? describe(name, &request, format, error) : syrisc_stock_report(format, error);
    syrisc_keys_release(request_keys, &request);
    return text;
}
