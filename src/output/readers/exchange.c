/* Data Exchange, with the places where the APS and the ALS keep their geometry. */
#include "base/memory.h"
#include "output/readers/h5_layout.h"

#include <math.h>
#include <strings.h>

#define INSTRUMENT "/measurement/instrument"
#define ACQUISITION "/process/acquisition"

static const char *const suffixes[] = {
    [SYRISC_PROJECTION] = "", [SYRISC_FLAT] = "_white", [SYRISC_DARK] = "_dark"};

/* Light optics between the scintillator and the camera make the pixel smaller for the X-rays. */
static void load_pixels(struct syrisc_reader *self, const struct syrisc_h5 *file)
{
    static const char *const cameras[2][2] = {{"detector/pixel_size_x", "detector/x_pixel_size"},
                                              {"detector/pixel_size_y", "detector/y_pixel_size"}};
    static const char *const actual[2][2] = {
        {"detector/actual_pixel_size_x", "detector/x_actual_pixel_size"},
        {"detector/actual_pixel_size_y", "detector/y_actual_pixel_size"}};
    struct syrisc_doubt *doubt = &self->acquisition.pixel_size;
    for (int axis = 0; axis < 2; axis++) {
        const struct syrisc_h5_setting at_sample = {SYRISC_H5_LENGTH,
                                                    SYRISC_BARE_PIXEL,
                                                    {actual[axis][0], actual[axis][1],
                                                     "detection_system/objective/resolution"}},
                                       camera = {SYRISC_H5_LENGTH,
                                                 SYRISC_BARE_PIXEL,
                                                 {cameras[axis][0], cameras[axis][1], "detector/pixel_size",
                                                  cameras[0][0]}},
                                       objective = {.paths = {"detection_system/objective/magnification",
                                                              "objective/magnification"}};
        if ((self->acquisition.sample_pixel[axis] =
                 syrisc_h5_get_setting(file, INSTRUMENT, at_sample, doubt)) > 0)
            continue;
        double pixel = syrisc_h5_get_setting(file, INSTRUMENT, camera, doubt);
        double magnification = syrisc_h5_get_setting(file, INSTRUMENT, objective, doubt);
        self->dataset.pixel_size[axis] =
            doubt->text[0] ? NAN : pixel / (magnification > 0 ? magnification : 1);
    }
}

static void load_geometry(struct syrisc_reader *self, const struct syrisc_h5 *file)
{
    struct syrisc_acquisition *acquisition = &self->acquisition;
    load_pixels(self, file);
    double bare =
        self->dataset.pixel_size[0] > 0 && syrisc_h5_lacks_unit(file, INSTRUMENT "/detector/pixel_size_x")
            ? SYRISC_BARE_DISTANCE
            : 0;
    const struct syrisc_h5_setting energy = {SYRISC_H5_ENERGY, SYRISC_BARE_ENERGY, {"monochromator/energy"}},
                                   source = {SYRISC_H5_LENGTH, bare, {"source/distance"}},
                                   distance = {SYRISC_H5_LENGTH,
                                               bare,
                                               {"detector/distance", "sample/detector_distance",
                                                "camera_motor_stack/setup/camera_distance"}};
    self->dataset.optics.energy = syrisc_h5_get_setting(file, INSTRUMENT, energy, &acquisition->energy);
    self->dataset.source_distance =
        fabs(syrisc_h5_get_setting(file, INSTRUMENT, source, &acquisition->source_distance));
    syrisc_h5_reader_set_distance(self,
                                  syrisc_h5_get_setting(file, INSTRUMENT, distance, &acquisition->distance));
}

static bool says(const struct syrisc_h5 *file, const char *path, const char *word)
{
    char *text = syrisc_h5_get_text(file, path, NULL);
    bool is_so = text && !strcasecmp(text, word);
    free(text);
    return is_so;
}

/* A scan that takes no darks or flats gives a constant, at times beside one blank frame. */
static void load_levels(struct syrisc_reader *self, const struct syrisc_h5 *file)
{
    struct syrisc_doubt ignored;
    const struct syrisc_h5_setting dark = {.paths = {ACQUISITION "/dark_fields/dark_field_value",
                                                     INSTRUMENT "/detector/dark_field_value"}},
                                   flat = {.paths = {ACQUISITION "/flat_fields/flat_field_value"}};
    self->acquisition.dark_level = syrisc_h5_get_setting(file, "", dark, &ignored);
    self->dataset.empty_beam =
        syrisc_h5_get_setting(file, "", flat, &ignored) - fmax(self->acquisition.dark_level, 0);
    if (!isnan(self->acquisition.dark_level) &&
        says(file, ACQUISITION "/dark_fields/dark_field_mode", "None"))
        self->counts[SYRISC_DARK] = 0;
    if (!isnan(self->dataset.empty_beam) && says(file, ACQUISITION "/flat_fields/flat_field_mode", "None"))
        self->counts[SYRISC_FLAT] = 0;
}

static bool load_exposures(struct syrisc_reader *self, const struct syrisc_h5 *file, struct syrisc_error *err)
{
    struct syrisc_doubt ignored;
    const struct syrisc_h5_setting usual = {SYRISC_H5_TIME, INFINITY, {INSTRUMENT "/detector/exposure_time"}},
                                   flat = {SYRISC_H5_TIME,
                                           INFINITY,
                                           {INSTRUMENT "/detector/exposure_time_flat",
                                            ACQUISITION "/flat_fields/flat_exposure_time"}};
    self->dataset.exposure = syrisc_h5_get_setting(file, "", usual, &ignored);
    double time = syrisc_h5_get_setting(file, "", flat, &ignored);
    if (!(time > 0) || says(file, INSTRUMENT "/detector/different_flat_exposure", "Same") ||
        says(file, ACQUISITION "/flat_fields/different_flat_exposure", "Same"))
        return true;
    if (!(self->doses[SYRISC_FLAT] =
              syrisc_calloc(self->counts[SYRISC_FLAT], sizeof(struct syrisc_dose), err)))
        return false;
    for (size_t i = 0; i < self->counts[SYRISC_FLAT]; i++)
        self->doses[SYRISC_FLAT][i] = (struct syrisc_dose){time, NAN};
    return true;
}

bool syrisc_reader_start_exchange(struct syrisc_reader *self, struct syrisc_error *err)
{
    const struct syrisc_h5_reader *state = self->state;
    if (!syrisc_h5_reader_load_record(self, "/process/syrisc/record", err))
        return false;
    for (size_t kind = 0; kind < 3; kind++)
        if (!syrisc_h5_reader_open_array(self, kind, syrisc_path("/exchange/data%s", suffixes[kind]).text,
                                         err) ||
            (!self->record.text &&
             !syrisc_reader_add_frames(self, kind, NULL, state->arrays[kind].pages, err)))
            return false;
    if (!state->arrays[SYRISC_PROJECTION].handle)
        return syrisc_refuse(err, "/exchange/data is no array");
    if (self->record.text)
        return true;
    size_t count = self->counts[SYRISC_PROJECTION];
    double *angles =
        syrisc_h5_get_numbers(&state->file, "/exchange/theta", count, SYRISC_H5_ANGLE, M_PI / 180);
    for (size_t i = 0; angles && i < count; i++)
        self->frames[SYRISC_PROJECTION][i].angle = angles[i];
    free(angles);
    load_geometry(self, &state->file);
    load_levels(self, &state->file);
    return load_exposures(self, &state->file, err);
}
