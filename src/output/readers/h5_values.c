#include "output/readers/h5_values.h"

#include "base/limits.h"
#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool read_into(hid_t object, bool is_attribute, hid_t type, void *data)
{
    return (is_attribute ? H5Aread(object, type, data)
                         : H5Dread(object, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data)) >= 0;
}

static char *read_texts(hid_t object, bool is_attribute, hid_t type, size_t count)
{
    bool varies = H5Tis_variable_str(type) > 0;
    size_t size = H5Tget_size(type);
    char *data = size < 4 * SYRISC_MAX_SCENE_BYTES ? calloc(count, size) : NULL;
    bool ok = data && read_into(object, is_attribute, type, data);
    struct syrisc_string joined = {0};
    for (size_t i = 0; ok && i < count; i++) {
        char *text = varies ? ((char **)(void *)data)[i] : data + i * size;
        syrisc_string_append(&joined, ":", i > 0);
        if (text)
            syrisc_string_append(&joined, text, varies ? strlen(text) : strnlen(text, size));
        if (varies)
            H5free_memory(text);
    }
    free(data);
    struct syrisc_error ignored;
    return ok ? syrisc_string_finish(&joined, &ignored) : NULL;
}

char *syrisc_h5_get_text(const struct syrisc_h5 *self, const char *path, const char *attribute)
{
    hid_t object = attribute ? H5Aopen_by_name(self->file, path, attribute, H5P_DEFAULT, H5P_DEFAULT)
                             : H5Dopen2(self->file, path, H5P_DEFAULT);
    if (object < 0)
        return NULL;
    hid_t type = attribute ? H5Aget_type(object) : H5Dget_type(object);
    hid_t space = attribute ? H5Aget_space(object) : H5Dget_space(object);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    bool is_text = H5Tget_class(type) == H5T_STRING && count > 0 && count <= SYRISC_H5_MOST_AXES;
    char *text = is_text ? read_texts(object, attribute != NULL, type, (size_t)count) : NULL;
    H5Sclose(space);
    H5Tclose(type);
    H5Idec_ref(object);
    return text;
}

char *syrisc_h5_get_unit(const struct syrisc_h5 *self, const char *path)
{
    char *unit = syrisc_h5_get_text(self, path, "units");
    if (!unit) /* as ESRF's older files have it */
        unit = syrisc_h5_get_text(self, path, "unit");
    if (unit && *unit)
        return unit;
    free(unit);
    return NULL;
}

static double unit_scale(const char *unit, enum syrisc_h5_measure measure)
{
    static const struct {
        enum syrisc_h5_measure measure;
        const char *names[6];
        double scale;
    } units[] = {{SYRISC_H5_LENGTH, {"m", "meter", "metre"}, 1},
                 {SYRISC_H5_LENGTH, {"cm", "centimeter", "centimetre"}, 1e-2},
                 {SYRISC_H5_LENGTH, {"mm", "millimeter", "millimetre"}, 1e-3},
                 {SYRISC_H5_LENGTH, {"um", "\u00b5m", "\u03bcm", "micrometer", "micrometre", "micron"}, 1e-6},
                 {SYRISC_H5_LENGTH, {"nm", "nanometer", "nanometre"}, 1e-9},
                 {SYRISC_H5_LENGTH, {"A", "\u00c5", "angstrom"}, 1e-10},
                 {SYRISC_H5_ENERGY, {"keV", "kiloelectron_volt", "kiloelectronvolt"}, 1},
                 {SYRISC_H5_ENERGY, {"eV", "electron_volt", "electronvolt"}, 1e-3},
                 {SYRISC_H5_ANGLE, {"deg", "degree", "\u00b0"}, M_PI / 180},
                 {SYRISC_H5_ANGLE, {"rad", "radian"}, 1},
                 {SYRISC_H5_TIME, {"s", "sec", "second"}, 1},
                 {SYRISC_H5_TIME, {"ms", "msec", "millisecond"}, 1e-3},
                 {SYRISC_H5_TIME, {"us", "\u00b5s", "\u03bcs", "microsecond"}, 1e-6}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(units); i++)
        for (size_t j = 0; j < SYRISC_COUNT_OF(units[i].names) && units[i].names[j]; j++) {
            size_t length = strlen(units[i].names[j]);
            if (units[i].measure == measure && !strncasecmp(unit, units[i].names[j], length) &&
                (!unit[length] || (length > 2 && !strcasecmp(unit + length, "s"))))
                return units[i].scale;
        }
    return NAN;
}

size_t syrisc_h5_count(const struct syrisc_h5 *self, const char *path)
{
    hid_t array = H5Dopen2(self->file, path, H5P_DEFAULT), space = H5Dget_space(array);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    H5Dclose(array);
    return count > 0 ? (size_t)count : 0;
}

bool syrisc_h5_lacks_unit(const struct syrisc_h5 *self, const char *path)
{
    char *unit = syrisc_h5_get_unit(self, path);
    bool lacks = !unit && syrisc_h5_count(self, path);
    free(unit);
    return lacks;
}

double *syrisc_h5_get_numbers(const struct syrisc_h5 *self, const char *path, size_t count,
                              enum syrisc_h5_measure measure, double bare)
{
    size_t stored = syrisc_h5_count(self, path);
    bool fits = count && count <= SYRISC_MAX_STORED_FRAMES && (stored == count || stored == 1);
    double *values = fits ? calloc(count, sizeof *values) : NULL;
    hid_t array = H5Dopen2(self->file, path, H5P_DEFAULT);
    bool ok = values && read_into(array, false, H5T_NATIVE_DOUBLE, values);
    H5Dclose(array);
    if (!ok) {
        free(values);
        return NULL;
    }
    char *unit = syrisc_h5_get_unit(self, path);
    double scale = measure == SYRISC_H5_PLAIN ? 1 : unit ? unit_scale(unit, measure) : bare;
    free(unit);
    for (size_t i = 0; i < count; i++)
        values[i] = i < stored ? values[i] * scale : values[0];
    return values;
}

/* Some beamlines log a setting with every frame. NAN where it varies by more than its read-back would. */
static double steady_value(const double *values, size_t count)
{
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, values[i]);
        most = fmax(most, values[i]);
    }
    return most - least <= 0.01 * fabs(most) ? least + (most - least) / 2 : NAN;
}

static double read_setting(const struct syrisc_h5 *self, const char *path, size_t count,
                           struct syrisc_h5_setting setting, struct syrisc_doubt *doubt)
{
    double *values = syrisc_h5_get_numbers(self, path, count, SYRISC_H5_PLAIN, 1);
    double value = values ? steady_value(values, count) : NAN, scale = 1;
    bool is_blank = values && count == 1 && !isfinite(values[0]);
    char *unit = syrisc_h5_get_unit(self, path);
    if (setting.measure != SYRISC_H5_PLAIN)
        scale = unit ? unit_scale(unit, setting.measure) : fabs(value) < setting.bare_below ? 1 : NAN;
    if (value == 0)
        scale = 1;
    if (isnan(value) && !is_blank)
        snprintf(doubt->text, sizeof doubt->text, "%.150s is no single number", path);
    else if (isnan(scale) && !is_blank)
        snprintf(doubt->text, sizeof doubt->text, "%.150s is %g %s%.20s", path, value,
                 unit ? "in the unknown unit " : "without a unit", unit ? unit : "");
    free(unit);
    free(values);
    return is_blank ? NAN : value * scale;
}

double syrisc_h5_get_setting(const struct syrisc_h5 *self, const char *group,
                             struct syrisc_h5_setting setting, struct syrisc_doubt *doubt)
{
    for (size_t i = 0; i < SYRISC_COUNT_OF(setting.paths) && setting.paths[i]; i++) {
        struct syrisc_path path = syrisc_path("%s/%s", group, setting.paths[i]);
        size_t count = syrisc_h5_count(self, path.text);
        if (count)
            return read_setting(self, path.text, count, setting, doubt);
    }
    return NAN;
}
