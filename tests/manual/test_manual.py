"""The manual's links, limits and tutorial are those of this tree. tests/release/manual.sh runs all pages."""

import re
import unittest

import numpy as np
import snippets
import tifffile
from harness import SOURCE, CommandTest

DOCS = SOURCE / "docs"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", re.sub(r"\]\([^)]*\)", "", prose(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def stated_number(text):
    """The last number of the text."""
    number, unit = re.findall(r"(\d[\d,]*)\s*([MG]iB)?", text)[-1]
    return int(number.replace(",", "")) << {"": 0, "MiB": 20, "GiB": 30}[unit]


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
        stated = re.findall(r"([^`]+)`([A-Z][A-Z\d_]*[A-Z])`", (DOCS / "limits.md").read_text())
        header = (SOURCE / "src" / "base" / "limits.h").read_text()
        defined = re.findall(r"#define SYRISC_MAX_(\w+) ([^/\n]+)", header)
        self.assertEqual(
            {name: stated_number(text) for text, name in stated},
            {name: defined_number(text) for name, text in defined},
        )

    def test_the_index_has_every_page(self):
        listed = set(re.findall(r"\((\w+\.md)\)", (DOCS / "index.md").read_text()))
        self.assertEqual(listed | {"index.md"}, {page.name for page in DOCS.glob("*.md")})

    def test_the_tutorial_ends_with_a_slice_of_the_mesh(self):
        self.assertNotIn("warning:", snippets.follow(DOCS / "tutorial.md", self.folder))
        slices = tifffile.imread(self.folder / "slices.tif")
        self.assertAlmostEqual(np.median(slices[40][slices[40] > 37]) / 75, 1, delta=0.02)
        self.assertAlmostEqual(slices.sum() * 0.25**3 / 75 / (16 * 12 * 12 / 3), 1, delta=0.02)

    def test_the_page_on_beamtimes_shows_what_its_first_command_prints(self):
        (_, command, _), (_, shown, _) = snippets.blocks(DOCS / "beamtime.md")[:2]
        printed = "".join(self.syrisc(*line.split()[1:]).stdout for line in command.splitlines())
        number = r"\d+\.?\d*(?:e[+-]\d+)?"
        by_words = {re.sub(number, "", line): line for line in printed.splitlines()}
        for line in shown.splitlines():
            both = by_words[re.sub(number, "", line)], line
            np.testing.assert_allclose(*(np.double(re.findall(number, text)) for text in both), 0.03)

    def test_the_page_on_ct_shows_its_example_and_its_errors(self):
        page = (DOCS / "ct.md").read_text()
        self.assertIn((SOURCE / "examples" / "mesh_ct.ini").read_text().split("\n\n", 1)[1], page)
        printed = snippets.follow(DOCS / "ct.md", self.folder, ("sh",))
        self.assertNotIn("warning:", printed)
        for pattern in r"RMS, or (\S+) %", r"off by (\S+) %":
            found, shown = (float(re.findall(pattern, text)[-1]) for text in (printed, page))
            self.assertAlmostEqual(found, shown, delta=0.5)


if __name__ == "__main__":
    unittest.main()
