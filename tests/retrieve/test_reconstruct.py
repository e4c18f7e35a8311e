"""`syrisc reconstruct`, against the matter that was scanned."""

import json
import unittest

import numpy as np
from retrieving import RetrieveTest

WATER = """
    [source]
    energy = 40 keV
    [cylinder water]
    radius = 2 mm
    position = 0.3, 0, -0.2 mm
    material = water
    [sphere bead]
    radius = 0.5 mm
    position = 1, 0.4, 0.5 mm
    material = al
    inside = water
    [detector]
    pixels = 63, 26
    pixel_size = 0.1 mm
    distance = 0
    [scan]
    type = tomography
    frames = 75
"""
CONE = ("source.distance=15 mm", "detector.distance=15 mm", "detector.pixel_size=0.2 mm")


class Reconstruct(RetrieveTest):
    def reconstruct(self, *arguments):
        self.report = self.syrisc("reconstruct", *arguments, "-o", "slices.npy").stdout
        return np.load(self.folder / "slices.npy")

    def attenuation(self, name, energy="40keV"):
        return json.loads(self.syrisc("material", name, "-e", energy, "--json").stdout)["attenuation_per_m"][
            0
        ]

    def assert_phantom(self, volume, lift=0):
        y, z, x = np.meshgrid(*((np.arange(n) + 0.5 - n / 2) / 10 for n in volume.shape), indexing="ij")
        in_water, from_bead = (
            np.hypot(x - 0.3, z + 0.2),
            np.sqrt((x - 1) ** 2 + (y + lift - 0.4) ** 2 + (z - 0.5) ** 2),
        )
        water, metal = self.attenuation("water"), self.attenuation("al")
        plain = volume[(in_water < 1.7) & (from_bead > 0.8)] / water
        self.assert_close(plain.mean(), 1, 0.005)
        self.assertLess(plain.std(), 0.04)
        self.assert_close(volume[from_bead < 0.3].mean() / metal, 1, 0.02)
        excess = np.where(from_bead < 0.8, volume - water, 0)
        self.assert_close(
            [np.average(axis, weights=excess) for axis in (x, y + lift, z)], [1, 0.4, 0.5], 0.01
        )

    def test_parallel_and_cone_beams(self):
        for settings in [
            (),
            ("scan.range=-250 deg", "scan.start_angle=20 deg", "scan.axis_offset=0.23 mm"),
            ("scan.range=360 deg", "scan.frames=150", "scan.axis_offset=2.4 mm"),
            (*CONE, "scan.range=360 deg", "scan.frames=120"),
            (*CONE, "scan.range=210 deg", "scan.frames=90"),
            (*CONE, "scan.range=720 deg", "scan.frames=151", "scan.axis_offset=-2 mm"),
        ]:
            with self.subTest(settings):
                self.simulate(WATER, "scan.h5", *settings)
                self.assert_phantom(self.reconstruct("scan.h5"))

    def test_the_error_against_the_true_volume_is_reported(self):
        self.simulate(
            WATER, "scan.h5", *CONE, "scan.range=360 deg", "scan.axis_offset=1 mm", "output.mu=mu.npy"
        )
        found, truth = self.reconstruct("scan.h5", "--slices=16"), np.load(self.folder / "mu.npy")[16]
        z, x = np.mgrid[:83, :83] - 41
        error = np.sqrt(np.mean((found[0] - truth)[np.hypot(x, z) <= 41] ** 2))
        self.assert_close(float(self.report.split("error")[1].split()[0]) / error, 1, 0.01)
        self.assert_close(float(self.report.split("off by")[1].split()[0]), 0, 1)
        self.write("other.ini", WATER.replace("40 keV", "30 keV"))
        self.reconstruct("scan.h5", "--slices=16", "--truth=other.ini")
        self.assertIn("at 30 keV", self.report)
        self.reconstruct("scan.h5", "--slices=16", "--truth=off")
        self.assertNotIn("error", self.report)

    def test_listed_angles_may_be_in_any_order(self):
        golden = np.arange(90) * 111.246
        for angles in golden, golden % 180, (np.arange(75) * 2.4 + 300) % 360:
            np.savetxt(self.folder / "angles.csv", angles, header="angle [deg]", comments="")
            self.simulate(WATER.replace("frames = 75", "angles = angles.csv"), "scan.h5")
            self.assert_phantom(self.reconstruct("scan.h5"))

    def test_slabs_and_chosen_slices_equal_the_whole(self):
        self.simulate(
            WATER,
            "scan.h5",
            *CONE,
            "scan.range=360 deg",
            "detector.centre=1, 0.6 mm",
            "detector.pixels=200, 26",
        )
        whole = self.reconstruct("scan.h5")
        self.assert_phantom(whole, lift=0.3)
        self.assert_close(self.reconstruct("scan.h5", "--memory=4MiB"), whole, 0.01)
        self.assertNotIn("scan: 1\n", self.report)
        self.assert_close(self.reconstruct("scan.h5", "--slices=17:20"), whole[17:20], 0.01)

    def test_another_programs_axis_is_found(self):
        for degrees, frames, offset in (180, 180, 0.33), (360, 150, -2.0):
            scan = (f"scan.range={degrees} deg", f"scan.frames={frames}", f"scan.axis_offset={offset} mm")
            self.tiff("scan.tif", 1000 * self.image(WATER, *scan))
            flags = ("scan.tif", "--pixel-size=0.1mm", "--flat-level=1000", f"--range={degrees}deg")
            self.assert_phantom(self.reconstruct(*flags))
            self.assert_close(
                float(self.report.split("about column ")[1].split(",")[0]), 31 + 10 * offset, 0.1
            )

    def test_paganins_filter_removes_the_fringes(self):
        small = ("water.radius=20 um", "water.position=0, 0, 0 um", "water.material=al", "bead.radius=1 um")
        near = (
            "bead.position=0, 0, 0 um",
            "detector.pixel_size=1 um",
            "detector.distance=2 cm",
            "detector.pixels=63, 2",
        )
        self.simulate(WATER, "scan.h5", *small, *near, "source.energy=20 keV")
        metal = self.attenuation("al", "20keV")
        self.assertLess(self.reconstruct("scan.h5").min(), -metal)
        row = self.reconstruct("scan.h5", "--paganin")[0, 31] / metal
        self.assert_close(row[16:47], 1, 0.03)
        self.assert_close(row[:7], 0, 0.03)

    def test_bad_requests(self):
        def refused(words, *arguments):
            self.assertIn(words, self.syrisc("reconstruct", *arguments, "-o", "a.tif", status=2).stderr)

        for words, *settings in [
            ("turns by 90 deg", "scan.range=90 deg"),
            ("needs 203", *CONE),
            ("helix", "scan.feed=1 mm"),
            ("several images", "detector.distance=0, 1 mm"),
        ]:
            self.simulate(WATER, "scan.h5", "scan.frames=4", *settings)
            refused(words, "scan.h5")
        self.tiff("blank.tif", np.ones((4, 8, 8)))
        flags = ("blank.tif", "--pixel-size=1um", "--range=180deg")
        refused("--range", *flags[:2])
        refused("--axis", *flags)
        refused("outside the image", *flags, "--axis=9")
        refused("--slices", *flags, "--slices=3:9")


if __name__ == "__main__":
    unittest.main()
