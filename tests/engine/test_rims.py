"""Round solids at the defaults, whose rims the projector softens, against finely sampled waves."""

import json
import unittest

import numpy as np
from harness import CommandTest
from optics import ball, binned, grid, propagate, transmit
from rows import FWHM, UM

ENERGY, PIXELS, MARGIN = 20, 53, 37
STRONG, WEAK = (2e-6, 2e-9), (7e-7, 3e-10)


def scene(distance, blur):
    text = f"[source]\nenergy = {ENERGY} keV\n[simulation]\nslices = 1\n"
    for name, (delta, beta) in ("strong", STRONG), ("weak", WEAK):
        text += f"[material {name}]\ndelta = {delta}\nbeta = {beta}\n"
    text += f"[detector]\npixels = {PIXELS}, {PIXELS}\npixel_size = 1 um\n"
    return text + f"distance = {distance} m\nblur = {blur} um\n"


def converged(thicknesses, distance, blur, samples=15):
    """`thicknesses` gives those of the strong and the weak material at x and y, all in micrometres."""
    size = (PIXELS + 2 * MARGIN) * samples
    strong, weak = thicknesses(*grid(size, size, 1 / samples))
    wave = transmit(strong * UM, ENERGY, *STRONG) * transmit(weak * UM, ENERGY, *WEAK)
    intensity = abs(propagate(wave, ENERGY, distance, UM / samples)) ** 2
    response = np.exp(-2 * (np.pi * blur / FWHM * np.fft.fftfreq(size, 1 / samples)) ** 2)
    blurred = np.fft.ifft2(np.fft.fft2(intensity) * response * response[:, None]).real
    return binned(blurred, samples)[MARGIN:-MARGIN, MARGIN:-MARGIN]


def sphere(name, radius, x, y, z=0, material="strong", more=""):
    place = f"position = {x}, {y}, {z} um"
    return f"[sphere {name}]\nradius = {radius} um\n{place}\nmaterial = {material}\n{more}"


class Rims(CommandTest):
    def assert_meets(self, bodies, thicknesses):
        """With fringes that span several pixels, about one, and a fraction of a sharp one."""
        for distance, blur in (0.3, 1.7), (0.06, 1.2), (0.01, 0):
            with self.subTest(distance=distance):
                right = converged(thicknesses, distance, blur)
                self.assert_converged(self.image(scene(distance, blur) + bodies), right)

    def test_a_list_of_pores_takes_from_its_host(self):
        pores = [(-8.3, 1.1, 2, 5.2), (4.6, -7.7, -3, 3.1), (6.2, 8.4, 0, 0.8), (-1.9, 11.3, 4, 0.35)]
        rows = "".join(", ".join(map(str, pore)) + "\n" for pore in pores)
        (self.folder / "pores.csv").write_text("x, y, z, radius\n" + rows)
        listed = "[spheres pores]\nfile = pores.csv\nunit = 1 um\nmaterial = weak\ninside = host\n"

        def thicknesses(x, y):
            weak = sum(ball(x - u, y - v, radius) for u, v, _, radius in pores)
            return ball(x - 0.3, y, 19.4) - weak, weak

        self.assert_meets(sphere("host", 19.4, 0.3, 0) + listed, thicknesses)

    def test_a_rim_counts_only_where_it_shows(self):
        """The smaller ball keeps the space that both claim."""

        def thicknesses(x, y):
            large, small = ball(x + 5.2, y - 0.7, 14.3), ball(x - 8.1, y + 2.4, 9.6)
            return np.maximum(large - small, 0), small

        bodies = sphere("large", 14.3, -5.2, 0.7) + sphere("small", 9.6, 8.1, -2.4, material="weak")
        self.assert_meets(bodies, thicknesses)

    def test_a_filling_that_touches_its_shell(self):
        def thicknesses(x, y):
            filling = ball(x - 1.3, y + 0.4, 15.2)
            return ball(x - 1.3, y + 0.4, 17.7) - filling, filling

        shell = sphere("shell", 17.7, 1.3, -0.4, more="inner_radius = 15.2 um\n")
        self.assert_meets(shell + sphere("filling", 15.2, 1.3, -0.4, material="weak"), thicknesses)

    def test_gentle_beads_take_one_sample_a_pixel(self):
        text = scene(0.9, 2.5) + sphere("bead", 4.3, 0.2, 0.6, material="weak")
        summary = json.loads(self.syrisc("run", *self.scene(text), "-o", "a.npy", "--json").stdout)
        self.assertEqual(summary["most_samples"], 1)
        right = converged(lambda x, y: (0 * x * y, ball(x - 0.2, y - 0.6, 4.3)), 0.9, 2.5)
        self.assert_converged(np.load(self.folder / "a.npy"), right)

    def test_the_corners_of_tilted_cylinders_keep_the_worst_pixel(self):
        """Against a fine literal run."""
        text = scene(0.012, 1) + "[cylinder]\nradius = 9 um\nlength = 31 um\nmaterial = strong\n"
        text += "rotation = 37, 21, 58 deg\n"
        image = self.image(text, "simulation.tolerance=0.03 %")
        self.assert_converged(image, self.image(text, "simulation.oversample=41"), 3e-4)


if __name__ == "__main__":
    unittest.main()
