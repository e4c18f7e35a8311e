"""NumPy, tifffile and h5py read every format, and find the same numbers."""

import unittest

import h5py
import numpy as np
import tifffile
from harness import CommandTest

IMAGE = """
    [source]
    energy = 20 keV

    [sphere bead]
    radius = 8 \u00b5m
    position = 6, 0, 3 um
    material = pmma

    [detector]
    pixels = 40, 24
    pixel_size = 0.65, 0.8 um
    distance = 1 cm
"""
SCAN = (
    IMAGE
    + """
    [scan]
    type = tomography
    frames = 4
    range = 180 deg
    flats = 2
    darks = 1
"""
)


class Formats(CommandTest):
    def run_into(self, text, names, *settings, flags=()):
        result = self.syrisc(
            "run", *self.scene(text, settings), *flags, *(f"--output={name}" for name in names)
        )
        self.assertEqual(list(self.folder.rglob("*.partial")), [])
        return result

    def test_an_image_carries_its_pixel_size_and_a_scene_that_runs_again(self):
        self.run_into(IMAGE, ["a.npy", "a.TIFF", "a.h5", "a.png"], "bead.radius=7um")
        image = np.load(self.folder / "a.npy")
        self.assertEqual((image.shape, image.dtype), ((24, 40), np.float32))
        self.assert_close(np.load(self.folder / "a.npy", mmap_mode="r"), image, 0)
        with h5py.File(self.folder / "a.h5") as file:
            self.assert_close(file["exchange/data"][()], image, 0)
        with tifffile.TiffFile(self.folder / "a.TIFF") as file:
            page = file.pages[0]
            self.assert_close(file.asarray(), image, 0)
            self.assert_close(1 / np.array(page.get_resolution()), [0.65, 0.8], 1e-9)
            self.assertEqual(file.imagej_metadata["unit"], "um")
            self.assertTrue(page.software.startswith("syrisc "))
            (self.folder / "again.ini").write_text(page.tags["DocumentName"].value)
        self.syrisc("run", "again.ini", "-o", "again.npy")
        self.assert_close(np.load(self.folder / "again.npy"), image, 0)
        for name in ("a.npy", "a.h5", "a.png"):
            self.assertIn(b"[sphere bead]", (self.folder / name).read_bytes())

    def test_a_scan_at_two_distances_is_the_same_in_every_format(self):
        names = ["s.npy", "s.tif", "s.h5", "s.nx", "s.png", "series/p_%03d.tif"]
        self.run_into(SCAN, names, "detector.distance=5, 10 mm")
        kinds = [np.load(self.folder / f"s{suffix}.npy") for suffix in ("_darks", "_flats", "")]
        self.assertEqual([array.shape for array in kinds], [(count, 2, 24, 40) for count in (1, 2, 4)])
        with tifffile.TiffFile(self.folder / "s.tif") as file:
            self.assertEqual(file.series[0].axes, "TZYX")
            self.assert_close(file.asarray(), kinds[2], 0)
        self.assert_close(tifffile.imread(self.folder / "s_flats.tif"), kinds[1], 0)
        for folder, array in zip(("darks", "flats", "tomo"), kinds, strict=True):
            members = sorted((self.folder / "series" / folder).iterdir())
            self.assert_close(np.array([tifffile.imread(member) for member in members]), array, 0)
        with h5py.File(self.folder / "s.h5") as file:
            for name, array in zip(("data_dark", "data_white", "data"), kinds, strict=True):
                self.assert_close(file["exchange"][name][()], array, 0)
            self.assert_close(file["exchange/theta"][()], [0, 45, 90, 135], 1e-12)
        with h5py.File(self.folder / "s.nx") as file:
            entry = file["entry0001"]
            self.assert_close(entry["data/data"][()], np.concatenate(kinds)[:, 1], 0)
            self.assert_close(entry["data/image_key"][()], [2, 1, 1, 0, 0, 0, 0], 0)
            self.assert_close(entry["data/rotation_angle"][3:], [0, 45, 90, 135], 1e-12)
            self.assert_close(entry["instrument/detector/distance"][()], 0.01, 1e-15)
            self.assert_close(entry["instrument/detector/x_rotation_axis_pixel_position"][()], 0, 1e-12)
        self.assertTrue((self.folder / "s_sinogram.png").exists())

    def test_parts_of_a_scan_add_up_in_one_series(self):
        self.run_into(SCAN, ["series/##.tif"], flags=["--frames=0:1"])
        other = self.scene(SCAN, ["simulation.tile=16"])
        self.syrisc("run", *other, "-o", "series/##.tif", "--frames=2:4", status=2)
        self.run_into(SCAN, ["series/##.tif"], flags=["--frames=2:4"])
        names = sorted(path.name for path in (self.folder / "series" / "tomo").iterdir())
        self.assertEqual(names, ["00.tif", "02.tif", "03.tif"])

    def test_the_complex_field_is_stored_as_such(self):
        self.syrisc("run", *self.scene(IMAGE, ["output.field=f.npy, f.tif, f.h5, f.png"]))
        field = np.load(self.folder / "f.npy")
        self.assertEqual(field.dtype, np.complex64)
        self.assert_close(tifffile.imread(self.folder / "f.tif"), field, 0)
        with h5py.File(self.folder / "f.h5") as file:
            self.assert_close(file["exchange/data"][()], field, 0)

    def test_outputs_that_cannot_be_written_are_refused(self):
        self.assert_refused(IMAGE, "no folder", flags=["-o", "absent/a.tif"])
        self.assert_refused(IMAGE, "a.jpg", ".tif", flags=["-o", "a.jpg"])


if __name__ == "__main__":
    unittest.main()
