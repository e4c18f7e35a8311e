"""An undulator's photons, against closed forms, a direct sum over electrons, and SRW."""

import unittest

import numpy as np
from harness import HC, CommandTest
from optics import binned
from scipy import constants, special

SCENE = """
[source]
type = undulator
ring_energy = 6 GeV
current = 200 mA
period = 20 mm
periods = 100
deflection = 1.5
distance = 30 m
[detector]
type = counting
noise = off
pixels = 16
pixel_size = 31.25 um
distance = 0 m
exposure = 1 ns
"""
BEAM = "source.divergence=10.36, 4.47 urad", "source.size=70.6, 11.8 um"
GAMMA = 6e9 * constants.e / (constants.m_e * constants.c**2)
FIRST = 2 * GAMMA**2 * HC / (0.02 * (1 + 1.5**2 / 2))
# Photons per nanosecond, square metre and relative bandwidth.
SCALE = constants.alpha * GAMMA**2 * 0.2e-9 / constants.e / 30**2


def one_electron(energy, x, y, order):
    """The textbook's sums of Bessel functions, at places in metres."""
    x, y = GAMMA * x / 30, GAMMA * y / 30
    slowing = 1 + 1.5**2 / 2 + x**2 + y**2
    a, b = 2 * order * 1.5 * x / slowing, order * 1.5**2 / (4 * slowing)
    below, middle, above = (
        sum(special.jv(p, b) * special.jv(order + 2 * p + q, a) for p in range(-6, 7)) for q in (-1, 0, 1)
    )
    strength = ((2 * x * middle - 1.5 * (below + above)) ** 2 + (2 * y * middle) ** 2) * (
        order / slowing
    ) ** 2
    return (
        SCALE * 100**2 * strength * np.sinc(100 * (energy / FIRST * slowing / (1 + 1.5**2 / 2) - order)) ** 2
    )


def positions(count, pixel):
    return (np.arange(count) + 0.5 - count / 2) * pixel


class UndulatorTest(CommandTest):
    def test_harmonics_through_a_slit_match_srw(self):
        image = self.image(SCENE, *BEAM, "source.energy_range=5, 27 keV", "detector.thresholds=5, 12, 20 keV")
        self.assert_close(image.sum((1, 2)) * 1e9 / [1.25e16, 5.2e14, 3.8e15], 1, 0.03)

    def test_the_peaks_on_the_axis_match_the_closed_form(self):
        narrow = (
            "source.energy_spread=0",
            "source.bandwidth=1e-5",
            "detector.pixels=1",
            "detector.pixel_size=1 um",
        )
        for order in 1, 3, 11:
            argument = order * 1.5**2 / (4 + 2 * 1.5**2)
            bessels = special.jv((order - 1) / 2, argument) - special.jv((order + 1) / 2, argument)
            peak = SCALE * (100 * order * 1.5 * bessels / (1 + 1.5**2 / 2)) ** 2
            found = self.image(SCENE, *narrow, f"source.energy={order * FIRST} keV")
            self.assert_close(found / (peak * 1e-12 * 1e-5 * np.sqrt(np.pi / np.log(16))), 1, 2e-3)

    def test_rings_and_lobes_match_a_sum_over_electrons(self):
        """Off the centre, and with the electrons spread along x only."""
        settings = "source.energy_spread=0", "source.bandwidth=1e-5", "source.size=235.482, 0 um"
        settings += "detector.pixels=31, 20", "detector.pixel_size=40 um", "detector.centre=0.3, -0.2 mm"
        x, y = positions(31 * 4 + 80, 10e-6) + 3e-4, positions(20 * 4, 10e-6)[:, None] - 2e-4
        offsets = np.linspace(-4e-4, 4e-4, 81)
        weights = np.exp(-((offsets / 1e-4) ** 2) / 2)
        for order, detuning in (1, 0.98), (2, 0.995):
            energy = order * detuning * FIRST
            one = one_electron(energy, x, y, order)
            expected = np.array([np.convolve(row, weights / weights.sum(), "valid") for row in one])
            expected = binned(expected, 4) * 40e-6**2 * 1e-5 * np.sqrt(np.pi / np.log(16))
            found = self.image(SCENE, *settings, f"source.energy={energy} keV")
            self.assert_close(found / expected.max(), expected / expected.max(), 0.03)

    def test_the_spectrum_softens_away_from_the_axis(self):
        aside = *BEAM, "source.energy_range=5, 9 keV", "detector.pixels=1", "detector.centre=0, 1 mm"
        mean = self.image(SCENE, *aside, "detector.type=integrating") / self.image(SCENE, *aside)
        self.assert_close(mean / (FIRST / (1 + (GAMMA / 30e3) ** 2 / (1 + 1.5**2 / 2))), 1, 5e-3)

    def test_the_counts_do_not_depend_on_the_bands_or_the_window(self):
        band = *BEAM, "source.energy_range=7, 8.4 keV"
        whole = self.image(SCENE, *band)
        for grid in "source.energy=7 to 8.4 keV step 0.2 keV", "source.energy_resolution=0.1 %":
            self.assert_close(self.image(SCENE, *band, grid) / whole, 1, 3e-3)
        self.assert_close(self.image(SCENE, *band, "detector.pixels=80")[32:48, 32:48] / whole, 1, 1e-3)

    def test_a_flux_map_multiplies_the_beam(self):
        np.save(self.folder / "step.npy", np.array([[1.0, 1, 3, 3]] * 2))
        band = *BEAM, "source.energy_range=7, 8.4 keV"
        ratio = self.image(
            SCENE, *band, "source.flux_map=step.npy", "source.flux_map_pixel_size=0.2, 0.4 mm"
        ) / self.image(SCENE, *band)
        self.assert_close(ratio[:, :4], 0.5, 0.01)
        self.assert_close(ratio[:, -4:], 1.5, 0.03)

    def test_a_weak_wiggler_is_an_undulator(self):
        scene = SCENE.replace("deflection = 1.5", "field = 0.8 T\nenergy_range = 7, 9 keV")
        self.assert_close(self.image(scene, "source.type=wiggler"), self.image(scene), 0)

    def test_too_many_harmonics_are_refused(self):
        self.assert_refused(SCENE, "energy_range", "type = wiggler", settings=["source.deflection=12"])


if __name__ == "__main__":
    unittest.main()
