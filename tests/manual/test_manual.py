"""The manual's links, limits and tutorial are those of this tree."""

import re
import unittest

import numpy as np
import tifffile
import tutorial
from harness import SOURCE, CommandTest

DOCS = SOURCE / "docs"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def stated_number(text):
    number, _, unit = text.replace(",", "").partition(" ")
    return int(number) << {"": 0, "MiB": 20, "GiB": 30}[unit]


def defined_number(text):
    number, _, shift = text.strip("() ").partition("L << ")
    return int(float(number)) << int(shift or 0)


class Manual(CommandTest):
    def test_links_lead_somewhere_and_every_picture_is_shown(self):
        targets = set()
        for page in *DOCS.glob("*.md"), *SOURCE.glob("*.md"):
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
                target = (page.parent / path).resolve() if path else page
                targets.add(target)
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
        self.assertEqual(set((DOCS / "images").resolve().iterdir()) - targets, set())

    def test_the_gallery_has_every_example(self):
        shown = re.findall(r"\.\./examples/(\w+\.ini)", (DOCS / "gallery.md").read_text())
        self.assertCountEqual(shown, [scene.name for scene in (SOURCE / "examples").glob("*.ini")])

    def test_the_stated_limits_are_those_of_the_code(self):
        stated = re.findall(r"\| ([^|]+) \| `(\w+)` \|\n", (DOCS / "limits.md").read_text())
        header = (SOURCE / "src" / "base" / "limits.h").read_text()
        defined = re.findall(r"#define SYRISC_MAX_(\w+) ([^/\n]+)", header)
        self.assertEqual(
            {name: stated_number(text) for text, name in stated if text != "Limit"},
            {name: defined_number(text) for name, text in defined},
        )

    def test_the_tutorial_ends_with_the_beads_thickness(self):
        self.assertNotIn("warning:", tutorial.follow(self.folder))
        thickness = tifffile.imread(self.folder / "thickness.tif")
        chord = 2 * np.sqrt(40e-6**2 - (20.5 * 1.3e-6) ** 2)
        self.assertAlmostEqual(np.median(thickness[:, 100, 112]) / chord, 1, delta=0.1)

    def test_the_page_on_fitting_finds_what_it_shows(self):
        pattern = r"^(\S+) += (\S+) \+- (\S+)"
        shown = re.findall(pattern, (DOCS / "fit.md").read_text(), re.MULTILINE)
        found = re.findall(pattern, tutorial.follow(self.folder, "fit.md"), re.MULTILINE)
        self.assertEqual(len(shown), 5)
        for (key, value, error), (found_key, found_value, _) in zip(shown, found, strict=True):
            self.assertEqual(found_key, key)
            self.assertAlmostEqual(float(found_value), float(value), delta=float(error))


if __name__ == "__main__":
    unittest.main()
