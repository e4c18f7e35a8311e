/* Constants and conventions. Quantities are SI doubles, except that energies are in keV. */
#pragma once
#include <math.h>

#define SYRISC_HC 1.2398419843320026e-9 /* keV m */
#define SYRISC_FWHM_PER_SIGMA 2.3548200450309493

/* n = 1 - delta + i beta. A thickness T transmits exp(-k T (beta + i delta)). */
struct syrisc_index {
    double delta, beta;
};

static inline double syrisc_wavelength(double energy)
{
    return SYRISC_HC / energy;
}

/* The linear attenuation coefficient of intensity, per metre. */
static inline double syrisc_attenuation(struct syrisc_index index, double energy)
{
    return 4 * M_PI * index.beta / syrisc_wavelength(energy);
}

/* The mean of exp(-x) from 0 to `end`. */
static inline double syrisc_mean_decay(double end)
{
    return end > 0 ? -expm1(-end) / end : 1;
}
