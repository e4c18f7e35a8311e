#include "detectors/flaws.h"

#include "base/memory.h"
#include "detectors/detector.h"

#define KEY(member, form) SYRISC_KEY(struct syrisc_flaws, member, form)
const struct syrisc_key syrisc_flaw_keys[] = {
    {KEY(gain_spread, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1, .fallback = "0",
     .help = "RMS of a random sensitivity of each pixel that is the same in every frame, such as 2 %."},
    {KEY(gain_map, SYRISC_INPUT_PATH), .absent = "none",
     .help = "Image of factors on the sensitivity, stretched over the detector."},
    {KEY(spots, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE, .fallback = "0",
     .help = "About how many spots, such as dust on a scintillator, lie on the detector."},
    {KEY(spot_size, SYRISC_SCALAR), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "four pixels", .help = "Mean diameter of the spots, where the X-rays land."},
    {KEY(spot_gain, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1000, .fallback = "0.5",
     .help = "Factor on the sensitivity within a spot; above 1, spots are bright."},
    {KEY(zingers, SYRISC_SCALAR), .sign = SYRISC_NOT_NEGATIVE, .most = 1, .fallback = "0",
     .help = "Share of the pixels that a stray photon strikes in each frame, such as 0.01 %."},
    {KEY(zinger_height, SYRISC_SCALAR), .sign = SYRISC_POSITIVE, .most = 1e30, .absent = "no zingers",
     .help = "What a zinger adds to a pixel on average, in the units of the image."},
    {0}};

static bool place_spots(struct syrisc_flaws *self, const struct syrisc_detector *detector,
                        struct syrisc_error *err)
{
    self->spot_cell = sqrt((double)detector->pixels[0] * (double)detector->pixels[1] / (double)self->spots);
    for (int axis = 0; axis < 2; axis++) {
        self->spot_radius[axis] = isnan(self->spot_size) ? 2 : self->spot_size / detector->pitch[axis] / 2;
        if (2 * self->spot_radius[axis] > self->spot_cell)
            return syrisc_section_refuse(detector->section, "spots", err,
                                         "%ld spots of this size would cover the detector; ask for fewer, or "
                                         "a smaller spot_size",
                                         self->spots);
    }
    return true;
}

bool syrisc_flaws_load(struct syrisc_flaws *self, const struct syrisc_detector *detector,
                       struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    if (self->zingers > 0 && isnan(self->zinger_height))
        return syrisc_section_refuse(detector->section, "zingers", err,
                                     "say what a zinger adds to a pixel, such as zinger_height = 2000");
    if (self->spots > 0 && !place_spots(self, detector, err))
        return false;
    return !self->gain_map ||
           syrisc_pattern_read(&self->map, self->gain_map, 1, detector->section, "gain_map", inputs, err);
}

void syrisc_flaws_clear(struct syrisc_flaws *self)
{
    syrisc_keys_release(syrisc_flaw_keys, self);
    free(self->map.values);
}
