"""What the tests of `syrisc retrieve` share."""

import numpy as np
import tifffile
from harness import CommandTest


class RetrieveTest(CommandTest):
    def simulate(self, text, name, *settings):
        self.syrisc("run", *self.scene(text, settings), "--quiet", "-o", name)

    def retrieve(self, *arguments):
        self.report = self.syrisc("retrieve", *arguments, "-o", "result.npy").stdout
        return np.load(self.folder / "result.npy")

    def tiff(self, name, pixels, dtype=np.float32):
        tifffile.imwrite(self.folder / name, np.asarray(pixels).astype(dtype), photometric="minisblack")

    def refused(self, words, *arguments):
        before = set(self.folder.iterdir())
        self.assertIn(words, self.syrisc("retrieve", *arguments, status=2).stderr)
        self.assertEqual(set(self.folder.iterdir()), before)
