"""Listed angles, steps of --frames, and sweeps of several keys."""

import itertools
import unittest

import h5py
import numpy as np
from harness import CommandTest

BEAD = """
[source]
energy = 20 keV
flux = 1e11 ph/s/mm2
[sphere bead]
radius = 5 um
position = 6, 0, 3 um
material = al
[detector]
pixels = 32, 16
pixel_size = 1 um
distance = 1 cm
exposure = 1 ms
"""
TURNING = BEAD + "[scan]\ntype = tomography\n"
SWEEP = BEAD + "[scan]\ntype = sweep\nkey = source.energy\nvalues = 20, 30 keV\nkey2 = detector.distance\n"


class Frames(CommandTest):
    def test_angles_come_from_a_list_or_any_ordinary_file(self):
        expected = self.image(TURNING, "scan.frames=8", "scan.range=360 deg")[[3, 0, 7]]
        self.assert_close(self.image(TURNING, "scan.angles=135, 0, -45 deg"), expected, 1e-5)
        np.save(self.folder / "angles.npy", [135, 0, -45])
        for bare in "135, 0, -45", "angles.npy":
            self.assert_close(
                self.image(TURNING, f"scan.angles={bare}", "scan.angle_unit=deg"), expected, 1e-5
            )
        for text, settings in {
            "135\n0\n-45": ["scan.angle_unit=deg"],
            "\ufeffn;Theta (\u00b0);note\r\n1;135,0;a\r\n2;0,0;b\r\n3;315,0;c\r\n": [],
            "angle_rad\n2.35619449\n0\n-0.78539816\n": [],
            "Degrees\n135\n0\n315\n": [],
            "135, 0, 315\n": ["scan.angle_unit=deg"],
        }.items():
            with self.subTest(text):
                (self.folder / "1.txt").write_bytes(text.encode())
                self.assert_close(self.image(TURNING, "scan.angles=1.txt", *settings), expected, 1e-5)

    def test_doubtful_angles_are_refused(self):
        self.write("plain.txt", "0\n1.5\n3\n")
        self.write("two.txt", "5 0\n6 1.5\n")
        for words, settings in {
            "angle_unit = deg": ["angles=plain.txt"],
            "2 columns": ["angles=two.txt", "angle_unit=deg"],
            "No such file": ["angles=absent.txt"],
            "needs a unit": ["angles=10, 20"],
            "its own unit": ["angles=10, 20 deg", "angle_unit=rad"],
            "not both": ["angles=0, 10 deg", "range=90 deg"],
            "leave frames out": ["angles=0, 10 deg", "frames=3"],
        }.items():
            self.assert_refused(TURNING, words, settings=[f"scan.{setting}" for setting in settings])

    def test_steps_pick_the_frames_of_the_whole_scan(self):
        settings = ["scan.frames=7", "detector.noise=on"]
        whole = self.image(TURNING, *settings)
        for text, part in ("1:6:2", whole[1:6:2]), ("::3", whole[::3]), ("2::99", whole[2:3]):
            np.testing.assert_array_equal(self.image(TURNING, *settings, flags=[f"--frames={text}"]), part)
        self.assert_refused(TURNING, "A:B:S", settings=settings, flags=["--frames=0:4:0"])
        run = ["run", *self.scene(TURNING, settings), "-o", "part.h5"]
        self.syrisc(*run, "--frames=0:5:4")
        self.assertIn("not bring back", self.syrisc(*run, "--frames=0:7:3", status=2).stderr)
        self.syrisc(*run, "--frames=0:7:2")
        with h5py.File(self.folder / "part.h5") as file:
            self.assert_close(file["exchange/theta"][:], np.arange(0, 7, 2) * 180 / 7, 1e-4)

    def test_keys_are_swept_as_a_grid_or_together(self):
        more = ["scan.key3=bead.position", "scan.component3=y", "scan.values3=-2, 2 um"]
        grid = self.image(SWEEP, "scan.values2=1, 3 cm", *more)
        for image, (energy, distance, y) in zip(
            grid, itertools.product((20, 30), (1, 3), (-2, 2)), strict=True
        ):
            settings = (
                f"source.energy={energy} keV",
                f"detector.distance={distance} cm",
                f"bead.position=6,{y},3 um",
            )
            self.assert_close(image, self.image(BEAD, *settings), 1e-6)
        together = self.image(SWEEP, "scan.values2=1, 3 cm", *more, "scan.combine=together")
        np.testing.assert_array_equal(together, grid[[0, 7]])
        self.assert_refused(SWEEP, "values2 is missing")
        self.assert_refused(SWEEP, "equally many", settings=["scan.values2=1 cm", "scan.combine=together"])
        self.assert_refused(SWEEP, "twice", settings=["scan.values2=9 keV", "scan.key2=source.energy"])

    def test_a_swept_component_starts_from_the_default(self):
        swept = self.image(BEAD, "scan.type=sweep", "scan.key=detector.centre.y", "scan.values=2, 3 um")
        self.assert_close(swept[1], self.image(BEAD, "detector.centre=0, 3 um"), 1e-6)

    def test_each_combination_is_retrieved_with_its_own_values(self):
        counter = ["detector.type=counting", "detector.noise=off", "scan.flats=1", "scan.values2=1, 2 mm"]
        self.syrisc("run", *self.scene(SWEEP, counter), "-o", "grid.h5")
        self.syrisc("retrieve", "paganin", "grid.h5", "--cut-fringes", "-o", "thickness.npy")
        volumes = np.load(self.folder / "thickness.npy").sum((1, 2)) * 1e6
        self.assert_close(volumes / (4 / 3 * np.pi * 5**3), np.ones(4), 0.05)


if __name__ == "__main__":
    unittest.main()
