"""What a scene's noise and flaws follow from when it gives no seed."""

import unittest

import numpy as np
from harness import CommandTest

SCENE = """
[source]
energy = 20 keV
flux = 1e10 ph/s/mm2
[sphere bead]
radius = 3 um
material = resin.txt
[detector]
type = counting
pixels = 64, 64
pixel_size = 1 um
distance = 0 m
exposure = 0.1 s
"""
RESPELLED = """
; The same experiment.
[Detector]
exposure = 100 ms
pixel_size = 0.001 mm, 1 um
pixels = 64
distance = 0 mm
type = Counting
noise = on
[simulation]
fft = clfft
[sphere other]
position = 0, 0, 0 mm
material = moved/copy.txt
radius = 3000 nm
[source]
flux = 1e12 ph/s/cm2
energy = 20000 eV
[output]
file = unused.tif
"""
TABLE = "10 1e-6 1e-12\n30 1e-6 1e-12\n"


class SeedTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("resin.txt", TABLE)

    def noise(self, text, *settings):
        return self.image(text, *settings).astype(float).ravel()

    def assert_independent(self, first, second):
        self.assertLess(abs(np.corrcoef(first, second)[0, 1]), 4 / np.sqrt(first.size))

    def test_one_scene_has_one_noise_however_it_is_written(self):
        (self.folder / "moved").mkdir()
        self.write("moved/copy.txt", TABLE)
        self.assertLess(np.mean(self.noise(RESPELLED) != self.noise(SCENE)), 2e-3)

    def test_the_tolerance_changes_no_noise(self):
        self.assertLess(np.mean(self.noise(SCENE, "simulation.tolerance=1 %") != self.noise(SCENE)), 2e-3)

    def test_the_tiles_of_a_literal_run_change_no_noise(self):
        whole = self.noise(SCENE, "simulation.oversample=1")
        tiled = self.noise(SCENE, "simulation.oversample=1", "simulation.tile=32, 16")
        self.assertLess(np.mean(tiled != whole), 2e-3)

    def test_other_physics_or_data_give_independent_noise(self):
        first = self.noise(SCENE)
        for setting in "bead.radius=3.001 um", "detector.exposure=0.1001 s", "bead.position=0, 0, 1 nm":
            self.assert_independent(first, self.noise(SCENE, setting))
        self.write("resin.txt", TABLE.replace("1e-12", "2e-12"))
        self.assert_independent(first, self.noise(SCENE))

    def test_a_given_seed_serves_every_scene(self):
        first, second = (self.noise(SCENE, "simulation.seed=0", f"bead.radius={r} um") for r in (3, 4))
        self.assertGreater(np.corrcoef(first, second)[0, 1], 0.99)

    def test_a_detector_keeps_its_flaws(self):
        flaws = "detector.gain_spread=5 %", "detector.spots=4", "detector.noise=off"
        first = self.noise(SCENE, *flaws)
        other = self.noise(SCENE, *flaws, "bead.radius=4 um", "detector.exposure=0.2 s")
        self.assert_close(other / first, 2, 1e-4)
        self.assert_independent(first, self.noise(SCENE, *flaws, "simulation.seed=1"))


if __name__ == "__main__":
    unittest.main()
