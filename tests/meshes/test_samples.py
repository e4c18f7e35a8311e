"""Meshes, volumes and maps as other programs write them, through the command."""

import subprocess
import sys
import unittest

import numpy as np
import tifffile
from harness import SOURCE, CommandTest
from optics import binned, grid
from PIL import Image

ROWS, COLUMNS = 20, 35
SETUP = """
[source]
energy = 20 keV
[detector]
pixels = {}, {}
pixel_size = 1 um
distance = 0 m
[output]
thickness = thickness.npy
"""
PATTERN = np.random.default_rng(1).integers(0, 120, (ROWS, COLUMNS))


class SampleTest(CommandTest):
    def thickness(self, bodies, pixels=(COLUMNS, ROWS)):
        """In micrometres."""
        self.syrisc("run", *self.scene(SETUP.format(*pixels) + bodies), "--quiet")
        return np.load(self.folder / "thickness.npy").squeeze() * 1e6

    def assert_all_read(self, kind, keys, expected):
        """Projects every file of `expected` in one run, each below the last."""
        bodies = ""
        if kind == "map":
            keys += "\ninterpolation = nearest"  # so that a pixel's mean is the map's value
        for index, name in enumerate(expected):
            y = (index - (len(expected) - 1) / 2) * ROWS
            bodies += f"[{kind} n{index}]\nfile = {name}\nmaterial = pmma\nposition = 0, {y}, 0 um\n{keys}\n"
        maps = self.thickness(bodies, (COLUMNS, ROWS * len(expected))).reshape(-1, ROWS, COLUMNS)
        for actual, (name, values) in zip(maps, expected.items(), strict=True):
            with self.subTest(name):
                self.assert_close(actual, values, 1e-6 * np.max(values))


class Maps(SampleTest):
    def test_every_npy_type_in_either_order(self):
        expected = {}
        for kind in ("b1", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"):
            values = (PATTERN / (8 if "f" in kind else 1) - (60 if "i" in kind else 0)).astype(kind)
            for name, order, ends in ((f"{kind}.npy", "C", "<"), (f"{kind}-other.npy", "F", ">")):
                np.save(self.folder / name, values.astype(ends + kind, order=order))
                expected[name] = values + 60.0
        self.assert_all_read("map", "unit = 1 um\npixel_size = 1 um\noffset = 60 um", expected)

    def test_tiff_and_png(self):
        grey = PATTERN.astype("u1")
        colours = np.stack([grey, grey // 2, 200 - grey], axis=-1)
        luminance = colours @ [0.299, 0.587, 0.114]
        expected = {}
        for name, data, options in (
            ("tiles.tif", grey.astype("f4"), {"tile": (16, 16), "compression": "zlib"}),
            ("big.tif", grey.astype("f8"), {"bigtiff": True, "byteorder": ">", "rowsperstrip": 3}),
            ("half.tif", grey.astype("f2"), {}),
            ("signed.tif", grey.astype("i4"), {"compression": "zlib", "predictor": True}),
            ("bits.tif", grey > 60, {}),
            ("rgb.tif", colours, {}),
            ("planes.tif", colours.transpose(2, 0, 1), {"photometric": "rgb", "metadata": None}),
        ):
            tifffile.imwrite(self.folder / name, data, **options)
            expected[name] = luminance if data.ndim == 3 else data.astype(float)
        for name, image, values in (
            ("grey.png", Image.fromarray(grey), grey),
            ("deep.png", Image.fromarray(grey.astype("i4") * 500), grey * 500.0),
            ("alpha.png", Image.fromarray(grey).convert("LA"), grey),
            ("rgba.png", Image.fromarray(colours).convert("RGBA"), luminance),
            ("palette.png", Image.fromarray(grey).quantize(), grey),
            ("bits.png", Image.fromarray(grey > 60), (grey > 60) * 1.0),
        ):
            image.save(self.folder / name)
            expected[name] = values
        self.assert_all_read("map", "unit = 1 um\npixel_size = 1 um", expected)

    def test_the_pixel_size_may_come_from_the_file(self):
        grey = PATTERN.astype("u1")
        tifffile.imwrite(self.folder / "a.tif", grey, imagej=True, resolution=(1, 1), metadata={"unit": "um"})
        Image.fromarray(grey).save(self.folder / "b.tif", resolution=1e4, resolution_unit=3)
        Image.fromarray(grey).save(self.folder / "c.png", dpi=(25400, 25400))
        self.assert_all_read("map", "unit = 1 um", dict.fromkeys(("a.tif", "b.tif", "c.png"), grey))
        Image.fromarray(grey).save(self.folder / "screen.png", dpi=(96, 96))
        body = "[map]\nfile = screen.png\nmaterial = pmma\nunit = 1 um"
        self.assert_refused(SETUP.format(8, 8) + body, "screen.png", "pixel_size")


class Volumes(SampleTest):
    def test_every_kind_of_stack(self):
        voxels = np.random.default_rng(2).integers(0, 1000, (ROWS, 9, COLUMNS)).astype("u2")
        tifffile.imwrite(self.folder / "pages.tif", voxels, compression="zlib")
        tifffile.imwrite(self.folder / "imagej.tif", voxels, imagej=True, truncate=True, byteorder=">")
        np.save(self.folder / "fortran.npy", np.asfortranarray(voxels))
        np.save(self.folder / "four.npy", np.asfortranarray(voxels[:, None]))
        (self.folder / "series").mkdir()
        for index, page in enumerate(voxels):
            tifffile.imwrite(self.folder / "series" / f"s{index}.tif", page)
        names = ("pages.tif", "imagej.tif", "fortran.npy", "four.npy", "series", "series/s*.tif")
        keys = "voxel_size = 1 um\nfull_value = 500"
        self.assert_all_read("volume", keys, dict.fromkeys(names, voxels.sum(axis=1) / 500))

    def test_the_rays_of_a_column_walk_together_through_an_upright_volume(self):
        """A hair's tilt sends each ray on its own way. Only literal runs must agree to rounding."""
        literal = "detector.pixels=71, 67", "simulation.oversample=1, 3"
        small = "detector.pixels=19, 13", "detector.blur=1.5 um"
        random = np.random.default_rng(5)
        values = random.integers(0, 4, (21, 19, 23)).astype(np.uint8)
        values[:16, :16, 8:16] = 2
        np.save(self.folder / "labels.npy", values)
        np.save(self.folder / "hu.npy", values.astype(np.int16) * 700 - 1000)
        kinds = "file = labels.npy\nlabels = 1: pmma, 2: al, 3: water", "file = hu.npy\nvalues = hounsfield"
        for kind, axes, source in zip(
            kinds * 2, ("yzx", "zyx", "xzy", "yxz"), "0.1 0.2 0 0.3".split(), strict=True
        ):
            text = "[source]\nenergy = 20 keV\n" + f"distance = {source} mm\n" * (source != "0")
            text += f"[volume]\n{kind}\naxes = {axes}\nvoxel_size = 2.1, 1.7, 1.9 um\n"
            text += "position = 1.03, 2.11, 0 um\n[detector]\npixel_size = 0.9 um\ndistance = 0 m\n"
            turns = [f"volume.rotation={tilt}, 33, 0 deg" for tilt in (0, 1e-9)]
            self.assert_converged(*(self.image(text, turn, *small) for turn in turns))
            upright, tilted = (self.image(text, turn, *literal) for turn in turns)
            self.assertGreater(np.ptp(upright), 5e-3)
            self.assert_close(upright, tilted, 1e-6)

    def test_three_pages_are_no_colours_and_imagej_gives_the_voxel_size(self):
        voxels = np.random.default_rng(3).random((3, ROWS, COLUMNS)).astype("f4")
        tifffile.imwrite(self.folder / "three.tif", voxels, photometric="rgb", planarconfig="separate")
        self.assert_all_read("volume", "voxel_size = 1 um\naxes = zyx", {"three.tif": voxels.sum(axis=0)})
        calibration = {"unit": "um", "spacing": 2.5, "axes": "ZYX"}
        tifffile.imwrite(self.folder / "a.tif", voxels, imagej=True, resolution=(1, 1), metadata=calibration)
        self.assert_all_read("volume", "axes = zyx", {"a.tif": 2.5 * voxels.sum(axis=0)})


class Meshes(SampleTest):
    def test_arrays_of_triangles(self):
        points = np.array([[0, 0, 0], [30, 0, 0], [0, 18, 0], [0, 0, 9.0]])
        triangles = points[[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]]
        np.save(self.folder / "a.npy", triangles)
        np.save(self.folder / "b.npy", triangles.reshape(-1, 3).astype("i4"))
        np.save(self.folder / "c.npy", triangles.reshape(-1, 3).T)
        x, y = grid(COLUMNS * 32, ROWS * 32, 1 / 32)
        x, y = x + 14.5, y + 9
        fine = 9 * np.maximum(1 - x / 30 - y / 18, 0) * (x > 0) * (y > 0)
        expected, plane = binned(fine, 32), binned(fine > 9 / 32 / 18, 32) == 1
        for name in "a.npy", "b.npy", "c.npy":
            with self.subTest(name):
                keys = f"file = {name}\nmaterial = pmma\nunit = 1 um\norigin_point = 14.5, 9, 0"
                found = self.thickness("[mesh]\n" + keys)
                self.assert_converged(found, expected)
                self.assert_close(found[plane], expected[plane], 9e-6)

    def test_a_mesh_gives_the_image_of_the_same_box(self):
        corners = "".join(f"v {i & 1} {i >> 1 & 1} {i >> 2}\n" for i in range(8))
        self.write("cube.obj", corners + "f 1 3 4 2\nf 5 6 8 7\nf 1 2 6 5\nf 3 7 8 4\nf 1 5 7 3\nf 2 4 8 6\n")
        common = "material = pmma\nrotation = 10, 25, 40 deg\nposition = 2, 1, 3 um\n"
        settings = ("detector.distance=1 cm", "source.distance=2 cm", "simulation.slices=2")
        mesh, box = (
            self.image(SETUP.format(48, 48) + body + common, *settings)
            for body in ("[mesh]\nfile = cube.obj\nunit = 15 um\n", "[box]\nsize = 15, 15, 15 um\n")
        )
        self.assertGreater(np.ptp(box), 0.05)
        self.assert_close(mesh, box, 1e-5)

    def test_the_benchmark_samples(self):
        script = SOURCE / "tests" / "benchmarks" / "make_samples.py"
        for arguments in (("mesh", "1200", "ball.stl"), ("volume", "24", "ball.npy")):
            subprocess.run([sys.executable, script, *arguments], cwd=self.folder, check=True)
        scene = SETUP.format(8, 8) + "[mesh]\nfile = ball.stl\nunit = 10 um\nmaterial = pmma"
        self.assertNotIn("open edges", self.syrisc("check", *self.scene(scene)).stderr)
        maps = self.thickness("[volume]\nfile = ball.npy\nvoxel_size = 1 um\nlabels = 1 to 2: pmma", (24, 24))
        self.assert_close(maps.sum() / (4 / 3 * np.pi * 12**3), 1, 0.01)


if __name__ == "__main__":
    unittest.main()
