"""Where the sample is during a scan, and that the true volume holds it."""

import unittest

import numpy as np
from harness import CommandTest

BEADS = """
    [source]
    energy = 20 keV
    [material stuff]
    delta = 1e-6
    beta = 1e-8
    [sphere near]
    radius = 6 um
    material = stuff
    [sphere far]
    radius = 6 um
    position = -45 um, 0, 0
    material = stuff
    [detector]
    pixels = 64, 16
    pixel_size = 1 um
    distance = 0
"""
BEAD_VOXELS = 4 / 3 * np.pi * 6**3


class SampleInScans(CommandTest):
    def truth(self, quantity, text, *settings):
        self.syrisc("run", *self.scene(text, (*settings, f"output.{quantity}=truth.npy")), "--quiet")
        return np.load(self.folder / "truth.npy")

    def assert_holds_both(self, volume):
        self.assertAlmostEqual(volume.sum() / 1e-6 / BEAD_VOXELS, 2, delta=0.02)

    def test_half_acquisition(self):
        scan = BEADS + "[scan]\ntype = tomography\nframes = 4\nrange = 360 deg\n"
        self.assertEqual(self.truth("delta", scan).shape, (16, 64, 64))
        for setting in ("scan.axis_offset=26 um", "scan.axis_offset=-26 um", "detector.centre=26, 0 um"):
            volume = self.truth("delta", scan, setting)
            self.assertEqual(volume.shape, (16, 116, 116))
            self.assert_holds_both(volume)
            self.assert_close(volume[7:9, 57:59, 57:59], 1e-6, 1e-12)

    def test_a_tilted_axis(self):
        scan = BEADS + "[scan]\ntype = laminography\nframes = 4\ntilt = 60 deg\n"
        volume = self.truth("delta", scan, "far.position=15, 9, 0 um")
        self.assertEqual(volume.shape, (32, 64, 64))
        self.assert_holds_both(volume)

    def test_a_raster(self):
        scan = BEADS + "[scan]\ntype = time_series\nframes = 3\ninterval = 1 s\n"
        scan += "[trajectory raster]\nvelocity = 15, 10, 0 um/s\n"
        moved = ("near.trajectory=raster", "far.trajectory=raster", "far.position=-45, -20, 0 um")
        self.assert_holds_both(self.truth("delta", scan, *moved))
        flying = self.truth("delta", scan, *moved, "raster.velocity=15, 10, 0 m/s")
        self.assertEqual(flying.shape, (52, 64, 102))

    def test_a_timed_path_does_not_overshoot(self):
        scan = BEADS + "[scan]\ntype = time_series\nframes = 22\ninterval = 1 s\n"
        scan += "[trajectory step]\nx = 0, 0, 10, 10 um\ntimes = 0, 10, 11, 21 s\n"
        profiles = self.truth("thickness", scan, "near.trajectory=step").sum(axis=1)
        centres = profiles @ (np.arange(64) - 31.5) / profiles.sum(axis=1)
        self.assert_close(centres, 10.0 * (np.arange(22) > 10), 1e-3)

    def test_a_swept_distance_keeps_the_sample_out_of_the_flats(self):
        scan = BEADS + "[scan]\ntype = sweep\nkey = near.distance\nvalues = 0, 1, 4 mm\nflats = 1\n"
        frames = self.image(scan, "detector.distance=1 cm")
        self.assertTrue((np.ptp(frames, axis=(1, 2)) > 0.01).all())
        self.assert_close(np.load(self.folder / "image_flats.npy"), 1, 1e-5)
        self.assert_refused(scan, "on or off the stage", settings=["scan.key=near.stage", "scan.values=0, 1"])


if __name__ == "__main__":
    unittest.main()
