"""The kernels of retrieval give the usual results on Oclgrind, which finds races and stray accesses."""

import os
import shutil
import subprocess
import unittest

import numpy as np
from harness import SYRISC
from retrieving import RetrieveTest

OPTICS = ("--energy=20keV", "--pixel-size=1um", "--ratio=1")
FLATS = ("p.tif", "--flats=f.tif")
CONE = ("--distance=1mm", "--source-distance=0.1mm")
COMMANDS = [
    ("retrieve", "paganin", *FLATS, *OPTICS, "--distance=1mm"),
    ("retrieve", "ctf", *FLATS, *OPTICS, "--distance=1mm", "--source-distance=1, 1.1, 1.2, 1.3, 1.4 mm"),
    ("retrieve", "stepping", *FLATS),
    ("retrieve", "edge-illumination", *FLATS, "--period=80um", "--distance=1um"),
    ("retrieve", "speckle", *FLATS, "--pixel-size=1um", "--distance=1um", "--search=1", "--window=5"),
    ("reconstruct", *FLATS, "--pixel-size=1m", "--range=180deg", "--axis=3.2"),
    ("reconstruct", *FLATS, "--pixel-size=10um", "--range=360deg", "--axis=2.4", *CONE),
]


@unittest.skipUnless(shutil.which("oclgrind"), "Oclgrind is not installed")
@unittest.skipIf("SYRISC_SANITIZE" in os.environ, "Oclgrind and the sanitizer must both be loaded first")
class Oclgrind(RetrieveTest):
    def test_it_finds_no_fault(self):
        random = np.random.default_rng(1)
        curve = 0.2 + np.exp(-(np.arange(-2, 3) ** 2) / 2)[:, None, None]
        flats = curve * random.uniform(0.8, 1.2, (9, 7))
        self.tiff("f.tif", flats)
        self.tiff("p.tif", flats * random.uniform(0.7, 0.72, flats.shape))
        log = self.folder / "oclgrind.log"
        for command in COMMANDS:
            with self.subTest(command):
                self.syrisc(*command, "-o", "usual.npy")
                # clFFT's short transforms in place fence only local memory, which counts as a race.
                races = [] if {"paganin", "ctf", "reconstruct"} & {*command} else ["--data-races"]
                oclgrind = ["oclgrind", *races, "--check-api", "--log", log, SYRISC]
                subprocess.run(
                    [*oclgrind, *command, "-q", "-o", "simulated.npy"], cwd=self.folder, check=True
                )
                self.assertEqual(log.read_text()[:4000], "")
                usual = np.load(self.folder / "usual.npy")
                self.assert_close(np.load(self.folder / "simulated.npy"), usual, 1e-3 * np.abs(usual).max())


if __name__ == "__main__":
    unittest.main()
