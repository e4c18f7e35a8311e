"""The drawing of a scene's set-up, and the scale bars of pictures."""

import unittest
import xml.etree.ElementTree as ElementTree

import numpy as np
from harness import CommandTest
from PIL import Image

CONE = """
    [source]
    energy = 20 keV
    distance = 25 m
    [filter window]
    material = be
    thickness = 0.1 mm
    distance = -3 m
    [sphere bead]
    radius = 5 um
    position = 4, -2, 0 um
    material = pmma
    [detector]
    pixels = 48, 40
    pixel_size = 1 um
    distance = 25 m
    [simulation]
    propagator = none
"""
BLUE = (166, 206, 228)  # the first material's colour on white


class LayoutTest(CommandTest):
    def words(self, text, *settings):
        self.syrisc("check", *self.scene(text, settings), "--layout", "layout.svg")
        root = ElementTree.parse(self.folder / "layout.svg").getroot()
        self.assertNotRegex((self.folder / "layout.svg").read_text().split("<image")[0], r"\b(nan|inf)\b")
        self.assertFalse([node for node in root.iter() if node.tag.endswith("script")])
        return [node.text for node in root.iter("{http://www.w3.org/2000/svg}text")]

    def test_names_distances_and_fields(self):
        words = self.words(CONE)
        for word in "window", "bead", "22 m", "3 m", "25 m", "field 24 µm", "field 20 µm", "field 48 µm":
            self.assertIn(word, words)

    def test_the_sample_is_to_scale(self):
        bare = CONE[: CONE.index("[filter")] + CONE[CONE.index("[sphere") :]
        self.syrisc("check", *self.scene(bare), "--layout", "layout.png")
        picture = np.asarray(Image.open(self.folder / "layout.png").convert("RGB"), float)[-560:, 960:1410]

        def box(found):
            rows, columns = np.nonzero(found)
            return np.array([[columns.min(), rows.min()], [columns.max(), rows.max()]], float)

        bead = box(abs(picture - BLUE).max(2) < 4)
        field = box(abs(picture - (0xB3, 0x26, 0x1E)).max(2) < 40)
        scale = (field[1, 0] - field[0, 0]) / 24
        self.assert_close((bead - field.mean(0)) / scale, [[-1, -7], [9, 3]], 0.2)

    def test_a_lens_magnifies_the_field(self):
        microscope = """
            [source]
            energy = 12.398419843 keV
            [sphere cell]
            radius = 1 um
            material = pmma
            [zone_plate]
            diameter = 40 um
            outer_zone = 1 um
            thickness = 1 um
            material = au
            distance = 0.5 m
            [detector]
            pixels = 48, 40
            pixel_size = 1 um
            distance = 2.5 m
        """
        self.assertIn("field 12 µm", self.words(microscope))

    def test_many_planes_and_odd_names(self):
        names = [
            "</text><script>alert(1)</script>",
            "Ünï\uffffcode",
            "x" * 255,
            *(f"rod{i}" for i in range(40)),
        ]
        rods = "".join(
            f"[cylinder {name}]\nradius = 2 um\nmaterial = al\ndistance = {i + 1} m\n"
            for i, name in enumerate(names[:3])
        ) + "".join(
            f"[cylinder {name}]\nradius = 2 um\nmaterial = al\ndistance = {i + 4000} mm\n"
            for i, name in enumerate(names[3:])
        )
        words = self.words(CONE + rods)
        self.assertTrue(any(word.startswith("</text><script>") for word in words))
        self.assertTrue(any(word.endswith("x…") for word in words))
        self.assertTrue(any(word.endswith(" more") for word in words))

    def test_refusals(self):
        arguments = self.scene(CONE)
        self.assertIn(".svg or .png", self.syrisc("check", *arguments, "--layout", "a.pdf", status=2).stderr)
        self.write("mine.svg", "<svg/>")
        self.assertIn("--force", self.syrisc("check", *arguments, "--layout", "mine.svg", status=2).stderr)

    def test_scale_bar(self):
        self.syrisc("run", *self.scene(CONE), "-q", "-o", "plain.png")
        self.syrisc("run", *self.scene(CONE, ["output.scale_bar=on"]), "-q", "-o", "marked.png")
        plain, marked = (np.asarray(Image.open(self.folder / name)) for name in ("plain.png", "marked.png"))
        np.testing.assert_array_equal(marked[:280], np.kron(plain, np.ones((7, 7))))
        row = marked[280 + 12].astype(int)
        self.assertEqual((row[:160] == 0).sum(), 70)  # 5 um at the sample
        greys = row[178:325]
        self.assertTrue((np.diff(greys) >= 0).all() and greys[0] < 16 and greys[-1] > 240)


if __name__ == "__main__":
    unittest.main()
