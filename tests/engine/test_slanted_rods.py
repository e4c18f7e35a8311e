"""Slanted rods on pixels without blur, at the defaults. Their images depend on one coordinate."""

import unittest

import numpy as np
from harness import CommandTest
from optics import ball, propagate, transmit
from rows import UM, section

PIXELS, SPAN, SAMPLES = 128, 512, 1024


class SlantedRods(CommandTest):
    def assert_meets(self, energy, pitch, distance, tilt, rods):
        """The pitch is in micrometres, and each rod's radius and place are in pixels."""
        delta, beta, pitch = 2.67e-4 / energy**2, 3.7e-5 / energy**4, pitch * UM
        c, s = np.cos(np.radians(tilt)), np.sin(np.radians(tilt))
        text = section("source", energy=f"{energy} keV") + section("material resin", delta=delta, beta=beta)
        text += section("detector", pixels=PIXELS, pixel_size=f"{pitch} m", distance=f"{distance} m")
        text += section("simulation", slices=1)
        for i, (radius, at) in enumerate(rods):
            place = f"{at * c * pitch}, {at * s * pitch}, {400 * i * pitch} m"
            keys = {"radius": f"{radius * pitch} m", "position": place, "rotation": f"0, 0, {tilt} deg"}
            text += section(f"cylinder rod{i}", material="resin", **keys)

        u = (np.arange(SPAN * SAMPLES) + 0.5) / SAMPLES - SPAN / 2
        thickness = sum(ball(u - at, 0, radius) for radius, at in rods) * pitch
        wave = propagate(transmit(thickness[None], energy, delta, beta), energy, distance, pitch / SAMPLES)
        f = np.fft.rfftfreq(u.size, 1 / SAMPLES)
        seen = np.fft.irfft(np.fft.rfft(abs(wave[0]) ** 2) * np.sinc(f * c) * np.sinc(f * s))
        centres = np.arange(PIXELS) + 0.5 - PIXELS / 2
        self.assert_converged(self.image(text), np.interp(centres * c + centres[:, None] * s, u, seen))

    def test_a_rim_that_nearly_follows_the_borders_of_wide_pixels(self):
        self.assert_meets(41.4, 39.07, 0.3757, 2.175, [(60.4, -35.2)])

    def test_thin_rods_near_the_diagonal(self):
        self.assert_meets(48.97, 18.09, 3.298, 44.9, [(16.1, -4.6), (21.1, 32.6)])
        self.assert_meets(65.47, 20.55, 4.261, 44.4, [(15.2, -29.4), (15.4, 21.4)])

    def test_the_fringes_of_a_rod_beside_the_image(self):
        self.assert_meets(32.34, 5.129, 3.341, 89.8, [(18.5, -89.4)])

    def test_a_bright_rim_along_a_line_of_points_in_the_pixels(self):
        self.assert_meets(16.64, 35.14, 1.212, 45.1, [(154.4, -90.7)])


if __name__ == "__main__":
    unittest.main()
