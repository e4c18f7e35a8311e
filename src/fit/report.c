/* What a fit says at its end. */
#include "api/report.h"
#include "base/memory.h"
#include "fit/fit.h"

#include <string.h>

/* Whether an unknown is the first of a group that cannot be told apart. */
static bool leads_group(const struct syrisc_fit *self, size_t index)
{
    size_t first = 0;
    while (self->estimates[first].group != self->estimates[index].group)
        first++;
    return first == index && self->estimates[index].group;
}

static json_t *value_json(const struct syrisc_fit *self, size_t first, size_t count)
{
    json_t *members[3];
    for (int k = 0; k < 3; k++) {
        members[k] = count > 1 ? json_array() : NULL;
        for (size_t i = first; i < first + count; i++) {
            json_t *item = k == 2 ? json_boolean(syrisc_fit_is_at_bound(self, i))
                                  : syrisc_json_number(k ? self->estimates[i].error : self->values[i]);
            if (count > 1)
                syrisc_json_add(&members[k], item);
            else
                members[k] = item;
        }
    }
    return SYRISC_JSON_OBJECT(
        {"value", members[0]}, {"error", members[1]},
        {"unit", syrisc_json_text(syrisc_dimension_words(self->unknowns.items[first].dimension)->stored)},
        {"at_bound", members[2]});
}

static json_t *values_json(const struct syrisc_fit *self)
{
    json_t *values = json_object();
    for (const struct syrisc_varied_key *key = self->unknowns.keys;
         key < self->unknowns.keys + self->unknowns.key_count; key++) {
        json_t *name = syrisc_json_text(key->name);
        if (json_object_set_new(values, json_string_value(name), value_json(self, key->first, key->count))) {
            json_decref(values);
            values = NULL;
        }
        json_decref(name);
    }
    return values;
}

static json_t *groups_json(const struct syrisc_fit *self)
{
    json_t *groups = json_array();
    for (size_t i = 0; i < self->unknowns.count; i++) {
        if (!leads_group(self, i))
            continue;
        json_t *group = json_array();
        for (size_t j = i; j < self->unknowns.count; j++)
            if (self->estimates[j].group == self->estimates[i].group)
                syrisc_json_add(&group, syrisc_json_text(self->unknowns.items[j].name));
        syrisc_json_add(&groups, group);
    }
    return groups;
}

static char *as_json(const struct syrisc_fit *self, const struct syrisc_texts *files,
                     struct syrisc_error *err)
{
    long scale = self->unknowns.scale, offset = self->unknowns.offset;
    char *scene = syrisc_fit_scene(self, NULL, err);
    if (!scene)
        return NULL;
    json_t *report = SYRISC_JSON_OBJECT(
        {"converged", json_boolean(!self->failure)}, {"failure", syrisc_json_text(self->failure)},
        {"values", values_json(self)},
        {"scale", scale < 0 ? json_null() : value_json(self, (size_t)scale, 1)},
        {"offset", offset < 0 ? json_null() : value_json(self, (size_t)offset, 1)},
        {"indistinguishable", groups_json(self)}, {"rms", syrisc_json_number(syrisc_fit_rms(self))},
        {"chi_squared", syrisc_json_number(self->knows_noise ? syrisc_fit_chi_squared(self) : NAN)},
        {"pixels", syrisc_json_number((double)self->data.used)},
        {"evaluations", syrisc_json_number((double)self->evaluations)},
        {"warnings", syrisc_json_texts(&self->warnings)}, {"files", syrisc_json_texts(files)},
        {"scene", syrisc_json_text(scene)});
    free(scene);
    return syrisc_json_finish(report, err);
}

/* With the digits that two of the error's reach. */
static void write_value(struct syrisc_string *text, const struct syrisc_fit *self, size_t index)
{
    const struct syrisc_unknown *unknown = &self->unknowns.items[index];
    double factor, error = self->estimates[index].error;
    const char *unit = syrisc_unit_for(fmax(fabs(self->values[index]), isfinite(error) ? error : 0),
                                       unknown->dimension, &factor);
    double value = self->values[index] / factor;
    error /= factor;
    if (!isfinite(error) || error == 0) {
        syrisc_string_printf(text, "%.6g", value);
    } else {
        double last = floor(log10(error)) - 1, digits = value ? floor(log10(fabs(value))) - last + 1 : 1;
        if (last >= -7 && last <= 0)
            syrisc_string_printf(text, "%.*f +- %.*f", (int)-last, value, (int)-last, error);
        else
            syrisc_string_printf(text, "%.*g +- %.2g", (int)fmin(fmax(digits, 1), 9), value, error);
    }
    syrisc_string_printf(text, "%s%s%s%s\n", *unit ? " " : "", unit,
                         syrisc_unknown_is_held(unknown) ? " (held, since only the ratios count)"
                         : isinf(error)                  ? " (the data leave it open)"
                                                         : "",
                         syrisc_fit_is_at_bound(self, index) ? " (at its bound)" : "");
}

static void write_groups(struct syrisc_string *text, const struct syrisc_fit *self)
{
    for (size_t i = 0; i < self->unknowns.count; i++) {
        if (!leads_group(self, i))
            continue;
        syrisc_report_heading(text, "alike");
        syrisc_string_printf(text, "the data cannot tell these apart: %s", self->unknowns.items[i].name);
        for (size_t j = i + 1; j < self->unknowns.count; j++)
            if (self->estimates[j].group == self->estimates[i].group)
                syrisc_string_printf(text, ", %s", self->unknowns.items[j].name);
        syrisc_string_printf(text, "\n");
    }
}

static char *as_text(const struct syrisc_fit *self, const struct syrisc_texts *files,
                     struct syrisc_error *err)
{
    struct syrisc_string text = {0};
    size_t widest = 0;
    for (size_t i = 0; i < self->unknowns.count; i++)
        widest = SYRISC_MAX(widest, strlen(self->unknowns.items[i].name));
    for (size_t i = 0; i < self->unknowns.count; i++) {
        syrisc_string_printf(&text, "%-*s = ", (int)widest, self->unknowns.items[i].name);
        write_value(&text, self, i);
    }
    syrisc_string_printf(&text, "\n");
    write_groups(&text, self);
    syrisc_report_heading(&text, "residual");
    syrisc_string_printf(&text, "RMS %.4g over %zu pixels", syrisc_fit_rms(self), self->data.used);
    if (self->knows_noise)
        syrisc_string_printf(&text, "; chi squared is %.3g a pixel", syrisc_fit_chi_squared(self));
    syrisc_string_printf(&text, "\n");
    syrisc_report_heading(&text, "fit");
    syrisc_string_printf(&text, "%s after %zu evaluations%s%s\n",
                         self->failure ? "has not converged" : "converged", self->evaluations,
                         self->failure ? ": " : "", self->failure ? self->failure : "");
    for (size_t i = 0; i < self->warnings.count + files->count; i++) {
        bool warns = i < self->warnings.count;
        syrisc_report_heading(&text, warns ? "warning" : "wrote");
        syrisc_string_printf(&text, "%s\n",
                             warns ? self->warnings.items[i] : files->items[i - self->warnings.count]);
    }
    return syrisc_string_finish(&text, err);
}

char *syrisc_fit_report(const struct syrisc_fit *self, const struct syrisc_texts *files,
                        enum syrisc_format format, struct syrisc_error *err)
{
    return (format == SYRISC_AS_JSON ? as_json : as_text)(self, files, err);
}
