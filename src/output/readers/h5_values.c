#include "output/readers/h5_values.h"

#include "base/limits.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static bool read_into(hid_t object, bool is_attribute, hid_t type, void *data)
{
    return (is_attribute ? H5Aread(object, type, data)
                         : H5Dread(object, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data)) >= 0;
}

static char *read_text(hid_t object, bool is_attribute, hid_t type)
{
    if (H5Tis_variable_str(type) > 0) {
        char *text = NULL, *copy = read_into(object, is_attribute, type, &text) && text ? strdup(text) : NULL;
        H5free_memory(text);
        return copy;
    }
    size_t size = H5Tget_size(type);
    char *text = size < SYRISC_MAX_SCENE_BYTES ? calloc(size + 1, 1) : NULL;
    if (text && read_into(object, is_attribute, type, text))
        return text;
    free(text);
    return NULL;
}

char *syrisc_h5_get_text(const struct syrisc_h5 *self, const char *path, const char *attribute)
{
    hid_t object = attribute ? H5Aopen_by_name(self->file, path, attribute, H5P_DEFAULT, H5P_DEFAULT)
                             : H5Dopen2(self->file, path, H5P_DEFAULT);
    if (object < 0)
        return NULL;
    hid_t type = attribute ? H5Aget_type(object) : H5Dget_type(object);
    hid_t space = attribute ? H5Aget_space(object) : H5Dget_space(object);
    bool is_text = H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1;
    char *text = is_text ? read_text(object, attribute != NULL, type) : NULL;
    H5Sclose(space);
    H5Tclose(type);
    H5Idec_ref(object);
    return text;
}

static double unit_scale(const char *unit)
{
    static const struct {
        const char *names[5];
        double scale;
    } units[] = {{{"m", "meter", "metre", "meters"}, 1},
                 {{"cm", "centimeter"}, 1e-2},
                 {{"mm", "millimeter"}, 1e-3},
                 {{"um", "\u00b5m", "micrometer", "micron", "microns"}, 1e-6},
                 {{"nm", "nanometer"}, 1e-9},
                 {{"keV", "kiloelectron_volt"}, 1},
                 {{"eV", "electron_volt"}, 1e-3},
                 {{"deg", "degree", "degrees"}, M_PI / 180},
                 {{"rad", "radian", "radians"}, 1}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(units); i++)
        for (size_t j = 0; j < SYRISC_COUNT_OF(units[i].names) && units[i].names[j]; j++)
            if (!strcasecmp(unit, units[i].names[j]))
                return units[i].scale;
    return NAN;
}

double *syrisc_h5_get_numbers(const struct syrisc_h5 *self, const char *path, size_t count, double scale)
{
    hid_t array = H5Dopen2(self->file, path, H5P_DEFAULT), space = H5Dget_space(array);
    bool fits =
        count && count <= SYRISC_MAX_STORED_FRAMES && H5Sget_simple_extent_npoints(space) == (hssize_t)count;
    double *values = fits ? calloc(count, sizeof *values) : NULL;
    bool ok = values && read_into(array, false, H5T_NATIVE_DOUBLE, values);
    H5Sclose(space);
    H5Dclose(array);
    if (!ok) {
        free(values);
        return NULL;
    }
    char *unit = syrisc_h5_get_text(self, path, "units");
    if (unit && unit[0])
        scale = unit_scale(unit);
    free(unit);
    for (size_t i = 0; i < count; i++)
        values[i] *= scale;
    return values;
}

double syrisc_h5_get_number(const struct syrisc_h5 *self, const char *path, double scale)
{
    double *values = syrisc_h5_get_numbers(self, path, 1, scale), value = values ? *values : NAN;
    free(values);
    return value;
}
