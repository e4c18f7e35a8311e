"""docs/ct.md shows its example, and what its commands print."""

import re
import shutil
import unittest

import tutorial
from harness import SOURCE, CommandTest


class Page(CommandTest):
    def test_it_leads_from_the_mesh_to_the_errors_that_it_shows(self):
        page = (SOURCE / "docs" / "ct.md").read_text()
        self.assertIn((SOURCE / "examples" / "mesh_ct.ini").read_text().split("\n\n", 1)[1], page)
        for name in "mesh_ct.ini", "mesh.obj":
            shutil.copy(SOURCE / "examples" / name, self.folder)
        printed = tutorial.follow(self.folder, "ct.md")
        self.assertNotIn("warning:", printed)
        for pattern in r"RMS, or (\S+) %", r"off by (\S+) %":
            found, shown = (float(re.findall(pattern, text)[-1]) for text in (printed, page))
            self.assertAlmostEqual(found, shown, delta=0.5)


if __name__ == "__main__":
    unittest.main()
