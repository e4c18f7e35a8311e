"""What `check` and the warning of saturation say, against the run's own flats."""

import unittest

import numpy as np
from harness import CommandTest

SCENE = """
[source]
energy = 20 keV
flux = 3e9 ph/s/mm2
[sphere bead]
radius = 50 um
material = pmma
[detector]
type = counting
noise = off
bits = 16
pixels = 32, 32
pixel_size = 6.5 um
distance = 1 m
exposure = 0.1 s
"""
FLATS = "[scan]\ntype = time_series\nframes = 1\nflats = 1\n"
SWEEP = "[scan]\ntype = sweep\nkey = detector.exposure\n"

PTYCHOGRAPHY = """
[source]
energy = 8 keV
flux = 1e14 ph/s/mm2
[aperture pinhole]
shape = circle
size = 2 um
distance = -1 mm
[box tile]
size = 3, 1.5, 0.5 um
material = au
[detector]
type = counting
noise = off
pixels = 16, 16
pixel_size = 75 um
distance = 4 m
exposure = 0.1 s
[simulation]
propagator = zoom
field_size = 6 um
field_pixels = 128
"""


class Saturation(CommandTest):
    def assert_as_flats(self, scene, *settings, converged=()):
        plan = self.check(scene + FLATS, *settings)
        self.image(scene + FLATS, *settings, *converged)
        self.assert_close(plan["reading"] / np.load(self.folder / "image_flats.npy").max(), 1, 1e-3)
        self.assertFalse([warning for warning in plan["warnings"] if "saturates" in warning])
        return plan

    def test_a_tank_that_holds_the_sample_stays_in_the_flats(self):
        tank = "[filter tank]\nthickness = 20 mm\nmaterial = water\n"
        plan = self.assert_as_flats(SCENE + tank, "bead.inside=tank", "detector.exposure=1 s")
        self.assert_close(plan["saturation"], 0.38, 0.005)
        self.assert_close(plan["photons_per_pixel"] / plan["reading"], 1, 1e-9)

    def test_optics_the_beam_and_the_bins_count(self):
        np.save(self.folder / "spot.npy", np.outer([1, 2, 3, 1], [1, 1, 2, 1.0]))
        spot = "source.flux_map=spot.npy", "source.flux_map_pixel_size=100 um"
        self.assert_as_flats(SCENE, *spot, converged=["simulation.oversample=61"])
        self.assert_as_flats(SCENE, "source.beam_size=0.3 mm", "detector.centre=0.3, 0 mm")
        self.assert_as_flats(SCENE, "source.energy=20, 30 keV", "detector.thresholds=10, 25 keV")
        self.assert_as_flats(SCENE + "[box plate]\nsize = 1, 1, 1 mm\nmaterial = al\nstage = off\n")

    def test_only_a_run_that_gives_the_image_warns(self):
        arguments = self.scene(SCENE, ["detector.exposure=10 s", "output.dose=dose.npy"])
        self.assertNotIn("saturates", self.syrisc("run", *arguments).stderr)
        self.assertIn("saturates", self.syrisc("run", *arguments, "--set=output.file=image.npy").stderr)

    def test_a_focus_saturates(self):
        lens = "[lens]\nradius = 50 um\ncount = 20\naperture = 150 um\nmaterial = be\nfocus = x\n"
        settings = "detector.exposure=0.4 s", "detector.pixels=32, 1", "simulation.tolerance=1 %"
        self.assertEqual(self.check(SCENE, *settings)["warnings"], [])
        self.assertIn("saturates", self.check(SCENE + lens, *settings)["warnings"][0])

    def test_any_frame_of_a_sweep_may_saturate(self):
        plan = self.check(SCENE + SWEEP + "values = 10, 1000, 100 ms\n")
        self.assertIn("in frame 1 of the sweep", plan["warnings"][0])
        self.assert_close(plan["saturation"], 3e3 * 6.5**2 / 65535, 1e-6)
        self.assert_close(plan["least_reading"], 30 * 6.5**2, 1e-6)
        self.assertEqual(
            self.check(SCENE + SWEEP + "values = 10, 20 ms\n", "detector.exposure=9 s")["warnings"], []
        )

    def test_a_pinhole_lets_little_into_the_far_field(self):
        self.assert_as_flats(PTYCHOGRAPHY)

    def test_the_truth_can_lie_on_the_field(self):
        self.image(PTYCHOGRAPHY, "output.thickness=truth.npy", "output.grid=field")
        expected = np.zeros((128, 128))
        expected[48:80, 32:96] = 0.5e-6
        self.assert_close(np.load(self.folder / "truth.npy"), expected, 1e-12)
        self.assert_refused(SCENE, "zoom", settings=["output.grid=field"])


if __name__ == "__main__":
    unittest.main()
