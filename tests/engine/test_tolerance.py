"""Motion, noise and the seams of patches at the defaults."""

import unittest

import numpy as np
from harness import CommandTest
from optics import ball, binned, grid, transmit
from rows import FWHM, MM, UM, Row, ToleranceTest, section


class Motion(ToleranceTest):
    STILL = section("scan", type="time_series", frames=1)

    def test_motion_along_a_cone_beam_blurs(self):
        row = Row(20, 128, 5 * UM, 40 * MM, source=10 * MM, centre=MM)
        text, plane = self.rod(row, "au", 10 * UM, 200 * UM, trajectory="t")
        path = section("trajectory t", velocity="0, 0, 1 mm/s")
        converged = np.mean(
            [row.converged([plane(dz=(i - 49.5) / 100 * MM)], margin=64) for i in range(100)], 0
        )
        self.assert_meets(row.scene(exposure="1 s") + text + path + self.STILL, converged)

    def test_instants_do_not_fall_in_step_with_a_vibration(self):
        row = Row(20, 64, UM, 0.05)
        text, plane = self.rod(row, "au", 10 * UM, trajectory="t")
        path = section("trajectory t", amplitude="0.3, 0, 0 um", frequency="20 Hz")
        shifts = 0.3 * UM * np.cos(np.pi * (np.arange(8) + 0.5) / 8)
        converged = np.mean([row.converged([plane(dx)], samples=128, margin=480) for dx in shifts], 0)
        self.assert_meets(row.scene(exposure="100 ms") + text + path + self.STILL, converged)

    def test_a_spinning_rod_that_is_upright_at_mid_exposure(self):
        text = section("source", energy="20 keV") + section("trajectory t", spin="0, 0, 60 deg/s")
        text += section("cylinder", radius="20 um", material="au", trajectory="t")
        text += section("detector", pixels="23, 101", pixel_size="3 um", distance="0 m", exposure="1 s")
        x, y = grid(23 * 6, 101 * 6, 0.5 * UM)
        angles, index = np.radians(np.arange(400) + 0.5) * 60 / 400 - np.pi / 6, self.index("au", 20)
        paths = (ball(x * np.cos(angle) + y * np.sin(angle), 0, 20 * UM) for angle in angles)
        converged = sum(abs(transmit(path, 20, *index)) ** 2 for path in paths) / len(angles)
        self.assert_meets(text + self.STILL, binned(converged, 6))


class Noise(ToleranceTest):
    def test_a_blurred_panel_has_the_covariance_of_its_response_with_or_without_a_body(self):
        text = section("source", energy="50 keV", flux="1e6 ph/s/mm2") + section(
            "detector",
            type="integrating",
            pixels="512, 512",
            pixel_size="100 um",
            blur="100 um",
            distance="0 m",
            exposure="0.1 s",
        )
        frequency = np.linspace(-4, 4, 801)
        power = np.sinc(frequency) ** 2 * np.exp(-((2 * np.pi * frequency / FWHM) ** 2)) / 100
        own, shared = power.sum(), power @ np.cos(2 * np.pi * frequency)
        for body in "", section("sphere", radius="150 um", position="25, 0, 0 mm", material="al"):
            image = self.default_image(text + body)[:, :480].astype(float)
            noise = image - image.mean()
            self.assertAlmostEqual(noise.var() / (image.mean() * 50) / own**2, 1, delta=0.02)
            self.assertAlmostEqual(np.mean(noise[1:] * noise[:-1]) / noise.var(), shared / own, delta=0.01)


class Seams(CommandTest):
    def test_the_ramps_of_patches_keep_a_tight_tolerance(self):
        """A body of vacuum gets patches, and leaves nothing else in the image."""
        text = "[source]\nenergy = 24 keV\n[material void]\ndelta = 1e-12\nbeta = 0\n"
        text += "[sphere]\nradius = 31 um\nmaterial = void\n"
        text += "[detector]\npixels = 161, 153\npixel_size = 1.1 um\ndistance = 0.1 mm\n"
        for tolerance in 1e-4, 1e-5:
            for blur in 0, 2.5:
                image = self.image(text, f"simulation.tolerance={tolerance}", f"detector.blur={blur} um")
                self.assert_converged(image, np.ones_like(image), tolerance)


if __name__ == "__main__":
    unittest.main()
