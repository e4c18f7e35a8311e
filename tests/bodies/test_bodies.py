"""Optical elements and other bodies through the command, against closed forms and outside values."""

import json
import unittest

import numpy as np
from harness import HC, CommandTest

ENERGY = 12
WAVELENGTH = HC / ENERGY
DELTA = 2e-6
LITERAL = "simulation.oversample=1"


def scene(bodies, pixels, pixel_size, distance):
    return f"""
[source]
energy = {ENERGY} keV
[material clear]
delta = {DELTA}
beta = 0
{bodies}
[detector]
pixels = {pixels}
pixel_size = {pixel_size} m
distance = {", ".join(map(str, np.atleast_1d(distance)))} m
"""


class Bodies(CommandTest):
    def test_a_phase_grating_follows_the_talbot_distance(self):
        """A literal run whose samples fit the bars is exact."""
        period = 8e-6
        talbot = 2 * period**2 / WAVELENGTH
        grating = f"[grating]\nperiod = {period} m\nthickness = {WAVELENGTH / 4 / DELTA} m\nmaterial = clear"
        distances = talbot * np.array([0.25, 0.5, 0.75, 1])
        text = scene(grating, "64, 64", 0.5e-6, distances)
        bars = np.tile(np.arange(64) % 16 < 8, (64, 1))
        # A bar advances the phase and so defocuses: at first all light gathers behind the gaps.
        expected = np.array([2.0 * ~bars, np.ones((64, 64)), 2.0 * bars, np.ones((64, 64))])
        self.assert_converged(self.image(text, "simulation.boundary=periodic"), expected)
        self.assert_close(self.image(text, "simulation.boundary=periodic", LITERAL), expected, 1e-4)

    def test_a_wedge_deflects_towards_its_thin_end(self):
        slit = "[aperture]\nshape = slit\nsize = 40 um\n"
        wedge = "[wedge]\nsize = 100, 1000, 500 um\nmaterial = clear"
        line = self.image(scene(slit + wedge, "256, 1", 0.5e-6, 0.5), "simulation.slices=1")[0]
        straight = self.image(scene(slit, "256, 1", 0.5e-6, 0.5))[0]
        shift = round(DELTA * 5 * 0.5 / 0.5e-6)
        self.assertGreater(straight.max(), 1.2)
        self.assert_close(line[:-shift], straight[shift:], 0.02)

    def test_a_lens_focuses_at_its_focal_length(self):
        """The closed form is a thin lens's. A literal run gives its values at the pixels' centres."""
        width, pixel = 64e-6, 0.4e-6
        focal_length = 50e-6 / (2 * 25 * DELTA)
        bodies = (
            f"[aperture]\nshape = slit\nsize = {width} m\nposition = {pixel / 2}, 0, 0 m\n"
            "[lens]\nradius = 50 um\naperture = 100 um\ncount = 25\nfocus = x\nmaterial = clear"
        )
        distances = focal_length * np.array([0.97, 1, 1.03])
        text = scene(bodies, "201, 1", pixel, distances)
        x = ((np.arange(201 * 33) + 0.5).reshape(201, 33) / 33 - 100.5) * pixel
        peak = width**2 / (WAVELENGTH * focal_length)
        focus = peak * np.sinc(width * x / (WAVELENGTH * focal_length)) ** 2
        thin = self.image(text, "simulation.slices=1", f"detector.distance={focal_length} m")
        self.assert_converged(thin, focus.mean(1)[None])
        lines = self.image(text, LITERAL)[:, 0]
        self.assert_close(lines[1], focus[:, 16], 2e-3 * peak)
        self.assertEqual(lines[:, 100].argmax(), 1)

    def test_a_zone_plate_adds_up_its_zones_in_the_focus(self):
        zones, outer = 10, 1e-6
        diameter = 4 * zones * outer
        plate = (
            f"[zone_plate]\ndiameter = {diameter} m\nouter_zone = {outer} m\n"
            f"thickness = {WAVELENGTH / 2 / DELTA} m\nmaterial = clear"
        )
        image = self.image(scene(plate, "65, 65", 0.2e-6, diameter * outer / WAVELENGTH))
        # Each zone adds an amplitude of 2, and the beam around the plate adds 1.
        self.assertEqual(image.argmax(), 32 * 65 + 32)
        self.assertAlmostEqual(image.max() / (2 * zones + 1) ** 2, 1, delta=0.02)

    def test_a_screen_without_a_material_is_opaque(self):
        text = scene("[aperture]\nsize = 10, 6 um", "16, 16", 1e-6, 0)
        expected = np.zeros((16, 16))
        expected[5:11, 3:13] = 1
        hole = self.image(text)
        self.assert_close(hole, expected, 1e-6)
        self.assert_close(self.image(text, "aperture.stop=on"), 1 - expected, 1e-6)

    def test_metaballs_match_outside_values(self):
        """A literal run, since they are those of single rays."""
        for case in json.loads(self.shared("reference/values.json").read_text())["metaballs"]["cases"]:
            np.save(self.folder / "balls.npy", case["balls_xyzr_m"])
            body = (
                "[metaballs]\nfile = balls.npy\nunit = 1 m\nposition = -31.5, -31.5, 0 um\nmaterial = dark\n"
            )
            text = scene(
                body + f"[material dark]\ndelta = 0\nbeta = {WAVELENGTH / 4e-5 / np.pi}", "64, 64", 1e-6, 0
            )
            thickness = -1e-5 * np.log(self.image(text, LITERAL))
            for ray in case["rays"]:
                found = thickness[round(ray["y_m"] / 1e-6), round(ray["x_m"] / 1e-6)]
                self.assertAlmostEqual(found, ray["thickness_m"]["independent"], delta=1e-10)

    def test_a_fault_in_a_kernel_is_bad_input(self):
        self.write("mine.cl", "coord thickness(struct ray ray, global const coord *parameters);\n")
        body = "[kernel]\nfile = mine.cl\nsize = 5, 5, 5 um\nmaterial = clear"
        self.assert_refused(scene(body, "16, 16", 1e-6, 0.1), "[kernel] file", "thickness", flags=["--trust"])


if __name__ == "__main__":
    unittest.main()
