/* Whether the residuals are more than noise. */
#include "fit/fit.h"

/* Residuals are more than noise from this chi squared on. Where the noise is unknown, they are if they cling
 * together, gather in few places, and are a good share of the measurement's own variance. */
static const double POOR_CHI_SQUARED = 2, POOR_CORRELATION = 0.3, POOR_KURTOSIS = 6, POOR_SHARE = 0.05;
/* If they are this share of it, the scene matches no better than a blank image. */
static const double BLANK_SHARE = 0.8;
/* Noise alone then has a kurtosis of 3, which in one pixel scatters by a tenth of so much. */
static const double BLANK_KURTOSIS = 4, KURTOSIS_SCATTER = 50;

/* The mean square of the residuals, over the variance of the measurement. */
static double unexplained(const struct syrisc_fit *self)
{
    const struct syrisc_data *data = &self->data;
    double mean = 0, variance = 0;
    for (size_t i = 0; i < data->count; i++)
        mean += isnan(data->pixels[i]) ? 0 : data->pixels[i] / (double)data->used;
    for (size_t i = 0; i < data->count; i++)
        variance += isnan(data->pixels[i]) ? 0 : pow(data->pixels[i] - mean, 2) / (double)data->used;
    return pow(syrisc_fit_rms(self), 2) / variance;
}

static double kurtosis(const struct syrisc_fit *self)
{
    double sum = 0;
    for (size_t i = 0; i < self->data.count; i++)
        sum += pow(self->linear.residuals[i], 4);
    return sum * (double)self->data.used / pow(self->linear.cost, 2);
}

/* By a bound of the user's, and not by the 0 below which no size can go. */
static bool is_held_back(const struct syrisc_fit *self)
{
    for (size_t i = 0; i < self->unknowns.count; i++)
        if (syrisc_fit_is_at_bound(self, i) && self->values[i] != 0)
            return true;
    return false;
}

/* A scale may be one of the flux, which the weights take it for, or one of the gain, whose noise grows
 * faster. Chi squared then says little, as it does for data with far less noise than the scene's. */
bool syrisc_fit_is_poor(const struct syrisc_fit *self)
{
    double chi_squared = syrisc_fit_chi_squared(self), scale = fabs(syrisc_fit_scale(self, self->values));
    if (self->knows_noise && chi_squared > POOR_CHI_SQUARED * fmax(scale, 1))
        return true;
    if (self->knows_noise && self->unknowns.scale < 0 && chi_squared > 1 / POOR_CHI_SQUARED)
        return false;
    double share = unexplained(self), most = POOR_KURTOSIS;
    if (share > BLANK_SHARE)
        most = fmin(most, fmax(BLANK_KURTOSIS, 3 + KURTOSIS_SCATTER / sqrt((double)self->data.used)));
    return self->correlation > POOR_CORRELATION && share > POOR_SHARE && (kurtosis(self) > most || share > 2);
}

bool syrisc_fit_is_lost(const struct syrisc_fit *self)
{
    return self->correlation > POOR_CORRELATION && unexplained(self) > BLANK_SHARE &&
           syrisc_fit_is_poor(self) && !is_held_back(self);
}
