/* NXtomo entries and subentries, as the ESRF and Diamond write them. */
#include "base/memory.h"
#include "base/physics.h"
#include "output/readers/h5_layout.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const frame_paths[] = {"instrument/detector/data", "data/data", NULL},
                         *const key_paths[] = {"instrument/detector/image_key_control",
                                               "instrument/detector/image_key", "data/image_key", NULL},
                         *const angle_paths[] = {"sample/rotation_angle", "data/rotation_angle", NULL},
                         *const time_paths[] = {"instrument/detector/count_time", "data/count_time", NULL};

/* Empty where the entry has none of them. A link to a missing file counts. */
static struct syrisc_path find(const struct syrisc_h5 *file, const char *entry, const char *const *paths)
{
    for (; *paths; paths++) {
        struct syrisc_path path = syrisc_path("%s/%s", entry, *paths);
        if (H5Lexists(file->file, path.text, H5P_DEFAULT) > 0)
            return path;
    }
    return (struct syrisc_path){""};
}

bool syrisc_h5_is_nxtomo(const struct syrisc_h5 *file, const char *group)
{
    return find(file, group, frame_paths).text[0] && find(file, group, key_paths).text[0];
}

static void load_energy(struct syrisc_reader *self, const struct syrisc_h5 *file, const char *entry)
{
    const struct syrisc_h5_setting energy = {SYRISC_H5_ENERGY,
                                             SYRISC_BARE_ENERGY,
                                             {"instrument/beam/incident_energy", "beam/incident_energy",
                                              "sample/beam/incident_energy",
                                              "instrument/monochromator/energy"}},
                                   wavelength = {SYRISC_H5_LENGTH,
                                                 0,
                                                 {"instrument/beam/incident_wavelength",
                                                  "sample/beam/incident_wavelength",
                                                  "instrument/monochromator/wavelength"}};
    struct syrisc_doubt *doubt = &self->acquisition.energy;
    self->dataset.optics.energy = syrisc_h5_get_setting(file, entry, energy, doubt);
    double length =
        self->dataset.optics.energy > 0 ? NAN : syrisc_h5_get_setting(file, entry, wavelength, doubt);
    if (length > 0)
        self->dataset.optics.energy = syrisc_wavelength(1) / length;
}

static void load_pixels(struct syrisc_reader *self, const struct syrisc_h5 *file, const char *entry)
{
    struct syrisc_doubt *doubt = &self->acquisition.pixel_size;
    struct syrisc_h5_setting setting = {SYRISC_H5_LENGTH, SYRISC_BARE_PIXEL, {NULL, "x_pixel_size"}};
    for (int axis = 0; axis < 2; axis++) {
        setting.paths[0] = axis ? "y_pixel_size" : "x_pixel_size";
        self->acquisition.sample_pixel[axis] =
            syrisc_h5_get_setting(file, syrisc_path("%s/sample", entry).text, setting, doubt);
        if (!doubt->text[0])
            self->dataset.pixel_size[axis] = syrisc_h5_get_setting(
                file, syrisc_path("%s/instrument/detector", entry).text, setting, doubt);
    }
}

static void load_distances(struct syrisc_reader *self, const struct syrisc_h5 *file, const char *entry)
{
    struct syrisc_acquisition *acquisition = &self->acquisition;
    struct syrisc_dataset *dataset = &self->dataset;
    /* A file whose pixel is in metres without saying so has its distances in metres too. */
    bool is_bare = dataset->pixel_size[0] > 0 &&
                   syrisc_h5_lacks_unit(file, syrisc_path("%s/instrument/detector/x_pixel_size", entry).text);
    struct syrisc_h5_setting setting = {
        SYRISC_H5_LENGTH, is_bare ? SYRISC_BARE_DISTANCE : 0, {"instrument/source/distance"}};
    dataset->source_distance =
        fabs(syrisc_h5_get_setting(file, entry, setting, &acquisition->source_distance));
    setting.paths[0] = "instrument/detector/distance";
    double distance = syrisc_h5_get_setting(file, entry, setting, &acquisition->distance);
    setting.paths[0] = "sample/propagation_distance";
    double effective = syrisc_h5_get_setting(file, entry, setting, &acquisition->distance);
    double magnification = dataset->source_distance > 0 ? 1 + distance / dataset->source_distance : 1;
    /* The effective distance belongs to a plane wave, and outranks distances that do not lead to it. */
    if (effective > 0 && !(fabs(distance / magnification / effective - 1) < 1e-3)) {
        double enlargement = distance > effective ? distance / effective : 1;
        for (int axis = 0; axis < 2; axis++)
            dataset->pixel_size[axis] /= enlargement;
        dataset->source_distance = INFINITY;
        distance = effective;
    }
    syrisc_h5_reader_set_distance(self, distance);
}

/* Frames whose key is none of the three kinds are invalid ones, or serve alignment. */
static bool sort_rows(struct syrisc_reader *self, const double *keys, size_t pages, struct syrisc_error *err)
{
    struct syrisc_h5_reader *state = self->state;
    for (size_t kind = 0; kind < 3; kind++) {
        size_t count = 0;
        if (!(state->rows[kind] = syrisc_calloc(pages, sizeof(size_t), err)))
            return false;
        for (size_t row = 0; row < pages; row++)
            if (keys[row] == (double)kind)
                state->rows[kind][count++] = row;
        if (!self->record.text && !syrisc_reader_add_frames(self, kind, NULL, count, err))
            return false;
        if (count != self->counts[kind])
            return syrisc_refuse(err, "its image keys do not fit its syrisc record");
    }
    return true;
}

/* NXtomo's monitor counts over the exposure, but the ESRF logs the ring's current there. Without a unit, the
 * reading that makes the beam steadier holds. */
static bool is_integral(const struct syrisc_reader *self, const char *unit)
{
    if (unit && !strncasecmp(unit, "count", strlen("count")) && !strchr(unit, '/'))
        return true;
    if (unit && (unit[strlen(unit) - 1] == 'A' || strcasestr(unit, "amp") || strchr(unit, '/') ||
                 strcasestr(unit, "Hz")))
        return false;
    double least[2] = {INFINITY, INFINITY}, most[2] = {0};
    for (size_t kind = SYRISC_PROJECTION; kind <= SYRISC_FLAT; kind++)
        for (size_t i = 0; i < self->counts[kind]; i++)
            for (int divided = 0; divided < 2; divided++) {
                struct syrisc_dose dose = self->doses[kind][i];
                least[divided] = fmin(least[divided], dose.monitor / (divided ? dose.time : 1));
                most[divided] = fmax(most[divided], dose.monitor / (divided ? dose.time : 1));
            }
    return most[1] > 0 && most[1] / least[1] < most[0] / least[0];
}

static void settle_monitor(struct syrisc_reader *self, const struct syrisc_h5 *file, const char *path)
{
    char *unit = syrisc_h5_get_unit(file, path);
    bool divides = is_integral(self, unit);
    free(unit);
    for (size_t kind = 0; divides && kind < 3; kind++)
        for (size_t i = 0; i < self->counts[kind]; i++)
            if (self->doses[kind][i].time > 0)
                self->doses[kind][i].monitor /= self->doses[kind][i].time;
}

static bool load_frame_values(struct syrisc_reader *self, const char *entry, size_t pages,
                              struct syrisc_error *err)
{
    const struct syrisc_h5_reader *state = self->state;
    const struct syrisc_h5 *file = &state->file;
    struct syrisc_path monitor = syrisc_path("%s/control/data", entry), time = find(file, entry, time_paths);
    double *angles = syrisc_h5_get_numbers(file, find(file, entry, angle_paths).text, pages, SYRISC_H5_ANGLE,
                                           M_PI / 180),
           *times = syrisc_h5_get_numbers(file, time.text, pages, SYRISC_H5_TIME, 1),
           *monitors = syrisc_h5_get_numbers(file, monitor.text, pages, SYRISC_H5_PLAIN, 1);
    if (!monitors && syrisc_h5_count(file, monitor.text))
        snprintf(self->acquisition.monitor.text, sizeof self->acquisition.monitor.text,
                 "%.150s has no number for each of the %zu frames", monitor.text, pages);
    bool ok = times || !syrisc_h5_count(file, time.text) ||
              syrisc_refuse(err, "%s has no number for each of the %zu frames", time.text, pages);
    if (times && isnan(times[0])) { /* within one file, the ratios hold in any unit */
        free(times);
        times = syrisc_h5_get_numbers(file, time.text, pages, SYRISC_H5_PLAIN, 1);
    }
    for (size_t kind = 0; ok && kind < 3; kind++) {
        ok = (self->doses[kind] = syrisc_calloc(self->counts[kind], sizeof(struct syrisc_dose), err));
        for (size_t i = 0; ok && i < self->counts[kind]; i++) {
            size_t row = state->rows[kind][i];
            self->frames[kind][i].angle = angles ? angles[row] : NAN;
            self->doses[kind][i] =
                (struct syrisc_dose){times ? times[row] : NAN, monitors ? monitors[row] : NAN};
        }
    }
    if (ok && monitors)
        settle_monitor(self, file, monitor.text);
    free(monitors);
    free(times);
    free(angles);
    return ok;
}

bool syrisc_reader_start_nxtomo(struct syrisc_reader *self, const char *entry, struct syrisc_error *err)
{
    const struct syrisc_h5_reader *state = self->state;
    const struct syrisc_h5 *file = &state->file;
    if (!syrisc_h5_reader_load_record(self, syrisc_path("%s/syrisc/record", entry).text, err) ||
        !syrisc_h5_reader_open_array(self, SYRISC_PROJECTION, find(file, entry, frame_paths).text, err))
        return false;
    size_t pages = state->arrays[SYRISC_PROJECTION].pages;
    struct syrisc_path path = find(file, entry, key_paths);
    double *keys = syrisc_h5_count(file, path.text) == pages
                       ? syrisc_h5_get_numbers(file, path.text, pages, SYRISC_H5_PLAIN, 1)
                       : NULL;
    bool ok = keys ? sort_rows(self, keys, pages, err)
                   : syrisc_refuse(err, "%s needs an image_key for each of its %zu frames", entry, pages);
    free(keys);
    if (!ok || self->record.text)
        return ok;
    load_energy(self, file, entry);
    load_pixels(self, file, entry);
    load_distances(self, file, entry);
    return load_frame_values(self, entry, pages, err);
}
