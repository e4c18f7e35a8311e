"""Detectors through the command: signal and noise against theory, and what must not change them."""

import unittest

import numpy as np
from harness import HC, CommandTest

# 1000 photons fall on each pixel: 750 of 15 keV and 250 of 30 keV.
FLAT = """
[source]
energy = 15, 30 keV
weights = 3, 1
flux = 1e10 ph/s/mm2
[material crystal]
delta = 1e-6
beta = 1e-7
[detector]
pixels = 128, 96
pixel_size = 1 um
distance = 1 cm
exposure = 0.1 s
"""
BEAD = FLAT + "[sphere bead]\nradius = 30 um\nmaterial = al\n"
ENERGIES, PHOTONS = np.array([15, 30]), np.array([750, 250])
STOPPED = PHOTONS * -np.expm1(-4 * np.pi * 1e-7 * ENERGIES / HC * 40e-6)


def detector(**keys):
    return [f"detector.{key}={value}" for key, value in keys.items()]


CAMERA = detector(
    type="indirect",
    scintillator="crystal",
    thickness="40 um",
    collection="0.4 %",
    magnification=5,
    pixel_size="5 um",
    camera="pco.dimax",
    quantum_efficiency=0.5,
    **{"yield": "25 /keV"},
)
FLAWED = CAMERA + detector(blur="2 um", spots=9, gain_spread="2 %", zingers="1 %", zinger_height=500)
FLAWED += ["source.distance=10 m", "source.size=2 mm"]
ELECTRONS = ENERGIES * 25 * 0.004 * 0.5


class Recording(CommandTest):
    def assert_moments(self, image, mean, variance):
        """Within four standard errors."""
        self.assertAlmostEqual(image.mean(dtype=float), mean, delta=4 * np.sqrt(variance / image.size))
        self.assertAlmostEqual(image.var(dtype=float) / variance, 1, delta=4 * np.sqrt(2 / image.size))

    def test_a_counter_sorts_photons_into_bins(self):
        image = self.image(FLAT, *detector(type="counting", thresholds="10, 20 keV", bits=12))
        self.assertEqual((image.shape, image.dtype), ((2, 96, 128), np.uint16))
        for layer, photons in zip(image, PHOTONS, strict=True):
            self.assert_moments(layer, photons, photons)

    def test_an_integrator_has_the_noise_of_its_spectrum(self):
        image = self.image(FLAT, *detector(type="integrating", sensor="crystal", thickness="40 um"))
        self.assert_moments(image, STOPPED @ ENERGIES, STOPPED @ ENERGIES**2)

    def test_an_ideal_detector_with_noise_stays_relative(self):
        self.assert_moments(self.image(FLAT, "detector.noise=on"), 1, 1e-3)

    def test_a_camera_follows_the_whole_cascade(self):
        signal = STOPPED @ ELECTRONS
        image = self.image(FLAT, *CAMERA, "scan.type=tomography", "scan.frames=1", "scan.darks=1")
        variance = 0.01 * (STOPPED @ ELECTRONS**2 + signal + 530 + 23**2) + 1 / 12
        self.assert_moments(image, 0.1 * (signal + 530), variance)
        (darks,) = self.folder.glob("image*dark*.npy")
        self.assert_moments(np.load(darks), 53, 0.01 * (530 + 23**2) + 1 / 12)
        self.assert_close(self.image(FLAT, *CAMERA, "detector.noise=off"), 0.1 * (signal + 530), 1e-3)

    def test_noise_scatters_about_the_expected_image(self):
        settings = detector(type="counting", blur="1.5 um")
        expected = self.image(BEAD, *settings, "detector.noise=off")
        self.assertGreater(expected.std(), 10)
        self.assert_moments((self.image(BEAD, *settings) - expected) / np.sqrt(expected), 0, 1)

    def test_queues_change_nothing_and_the_seed_does(self):
        settings = *FLAWED, "detector.pixels=701, 23"
        self.assertEqual(self.check(BEAD, *settings)["tiles"], [2, 1])
        alone = self.image(BEAD, *settings, flags=["--queues", "1"])
        self.assert_close(self.image(BEAD, *settings, flags=["--queues", "3"]), alone, 0)
        self.assertGreater(np.mean(self.image(BEAD, *settings, "simulation.seed=1") != alone), 0.5)

    def test_the_tiles_of_a_literal_run_change_nothing(self):
        settings = *FLAWED, "simulation.oversample=2"
        whole = self.image(BEAD, *settings).astype(int)
        tiled = self.image(BEAD, *settings, "simulation.tile=50,40", flags=["--queues", "1"])
        self.assert_close(tiled, whole, 1)
        self.assertLess(np.mean(tiled != whole), 1e-3)
        self.assert_close(
            self.image(BEAD, *settings, "simulation.tile=50,40", flags=["--queues", "3"]), tiled, 0
        )

    def test_an_open_image_is_blurred_with_what_lies_beyond_it(self):
        wide = self.image(BEAD, "detector.blur=20 um")
        self.assert_close(
            self.image(BEAD, "detector.blur=20 um", "detector.pixels=40,30"), wide[33:63, 44:84], 2e-5
        )

    def test_counts_need_a_flux_and_an_exposure(self):
        for setting in ("detector.type=counting", "detector.noise=on"):
            self.assert_refused(FLAT.replace("flux =", ";"), "scene.ini:", "flux", settings=[setting])
            self.assert_refused(FLAT.replace("exposure =", ";"), "scene.ini:", "exposure", settings=[setting])


if __name__ == "__main__":
    unittest.main()
