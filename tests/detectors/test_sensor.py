"""What a photon leaves in a sensor."""

import json
import unittest

import numpy as np
from harness import CommandTest
from scipy import special

# One photon falls on the pixel.
PIXEL = """
[source]
energy = 60 keV
flux = 1 ph/s/mm2
[detector]
type = integrating
sensor = si
thickness = 450 um
noise = off
exposure = 1 s
pixels = 1
pixel_size = 1 mm
distance = 0 m
"""
ENERGIES = np.array([10, 15, 20, 30, 40, 50, 60, 80, 100, 150])
# NIST's mass energy-absorption coefficients, in cm2/g.
NIST = {
    "air": [4.742, 1.334, 0.5389, 0.1537, 0.06833, 0.04098, 0.03041, 0.02407, 0.02325, 0.02496],
    "water": [4.944, 1.374, 0.5503, 0.1557, 0.06947, 0.04223, 0.03190, 0.02597, 0.02546, 0.02764],
    "cortical_bone": [26.80, 8.388, 3.601, 1.070, 0.4507, 0.2336, 0.1400, 0.06896, 0.04585, 0.03183],
    "si": [32.89, 9.794, 4.076, 1.164, 0.4782, 0.2430, 0.1434, 0.06896, 0.04513, 0.03086],
}
SWEEP = f"[scan]\ntype = sweep\nkey = source.energy\nvalues = {', '.join(map(str, ENERGIES))} keV\n"


class SensorTest(CommandTest):
    def constants(self, name, energies, *flags):
        listed = ", ".join(map(str, energies)) + " keV"
        return json.loads(self.syrisc("material", name, "--energy", listed, "--json", *flags).stdout)

    def signal(self, *settings):
        return self.image(
            PIXEL, *(s if "." in s.split("=")[0] else f"detector.{s}" for s in settings)
        ).ravel()

    def test_energy_absorption_matches_nist(self):
        for name, coefficients in NIST.items():
            constants = self.constants(name, ENERGIES)
            expected = np.array(coefficients) * 0.1 * constants["density_kg_per_m3"]
            self.assert_close(constants["energy_absorption_per_m"] / expected, 1, 0.02)
            # Only calcium's fluorescence matters here, and NIST counts it as lost.
            thin = (
                f"detector.sensor={name}",
                "detector.thickness=0.1 um",
                f"detector.escape={'on' if 'bone' in name else 'off'}",
            )
            self.assert_close(
                self.image(PIXEL + SWEEP, *thin).ravel() / (expected * 1e-7 * ENERGIES), 1, 0.02
            )

    def test_a_scattered_photon_leaves_only_its_recoil(self):
        self.assert_close(self.signal() / 0.89, 1, 0.01)
        self.assert_close(self.signal("absorption=total") / 1.98, 1, 0.01)

    def test_recoils_count_in_the_bins_of_their_own_energy(self):
        """The Compton edge lies at 11.41 keV. Silicon photo-absorbs 0.129 cm2/g, and scatters 0.150."""
        bins = self.signal("type=counting", "thickness=1 um", "thresholds=0, 11.3, 11.5, 50 keV") / 2.33e-4
        self.assert_close(np.array([bins[:2].sum() / 0.150, bins[3] / 0.129]), 1, 0.02)
        self.assertTrue(0 < bins[1] < 0.003 and bins[2] == 0)

    def test_fluorescence_stays_in_the_sensor(self):
        self.assert_close(self.signal("sensor=cdte", "thickness=2 mm", "source.energy=35 keV") / 35, 1, 0.005)

    def test_escape_from_a_thick_sensor_follows_the_closed_form(self):
        """Germanium's K shell takes 87 % of the photo-absorption, and fills with a yield of 0.53."""
        lines, shares = np.array([9.876, 10.98]), np.array([0.875, 0.125])
        *own, incoming = self.constants("Ge", [*lines, 15], "--attenuation=photo")["attenuation_per_m"]
        ratio = np.array(own) / incoming
        expected = 0.87 * 0.53 * shares * (1 - ratio * np.log1p(1 / ratio)) / 2
        counter = "type=counting", "sensor=Ge", "thickness=5 mm", "escape=on", "source.energy=15 keV"
        bins = self.signal(*counter, "thresholds=3, 4.5, 6 keV")
        self.assert_close(bins[1::-1] / expected, 1, 0.08)
        self.assert_close(bins.sum(), 1, 2e-3)

    def test_a_counters_resolution_spreads_a_line_over_its_bins(self):
        counter = "type=counting", "sensor=opaque", "energy_resolution=2.35482 keV", "upper_threshold=62 keV"
        bins = self.signal(*counter, "thresholds=57, 59.5, 60, 61 keV")
        self.assert_close(bins, np.diff(special.ndtr([-3, -0.5, 0, 1, 2])), 1e-5)
        self.assert_refused(
            PIXEL, "needs thresholds", settings=["detector.type=counting", "detector.energy_resolution=1 keV"]
        )

    def test_each_bin_sees_the_sample_at_the_energies_that_reach_it(self):
        slab = "[box slab]\nsize = 9, 9, 1 mm\nmaterial = al\n"
        counter = [
            f"detector.{s}"
            for s in (
                "type=counting",
                "sensor=opaque",
                "thresholds=10, 23 keV",
                "energy_resolution=9.41928 keV",
            )
        ]
        passed = np.exp(-1e-3 * np.array(self.constants("al", [20, 30])["attenuation_per_m"])) / 2
        above = special.ndtr((np.array([20, 30]) - np.array([[10], [23]])) / 4) @ passed
        bins = self.image(PIXEL + slab, "source.energy=20, 30 keV", *counter).ravel()
        self.assert_close(bins, [above[0] - above[1], above[1]], 1e-5)


if __name__ == "__main__":
    unittest.main()
