"""Mass coefficients in cm2/g from Hubbell and Seltzer's tables (NIST), by energy in keV."""

ENERGIES = 5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 150, 300
AIR_ABSORPTION = (
    39.31,
    4.742,
    1.334,
    0.5389,
    0.1537,
    0.06833,
    0.04098,
    0.03041,
    0.02407,
    0.02325,
    0.02496,
    0.02872,
)
WATER_ABSORPTION = (
    41.88,
    4.944,
    1.374,
    0.5503,
    0.1557,
    0.06947,
    0.04223,
    0.0319,
    0.02597,
    0.02546,
    0.02764,
    0.03192,
)
JOULES_PER_KEV = 1.602176634e-16


def gray(photons_per_mm2, energy, table):
    """The dose of a thin piece of matter."""
    return photons_per_mm2 * 1e6 * energy * JOULES_PER_KEV * 0.1 * table[ENERGIES.index(energy)]
