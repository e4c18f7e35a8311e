"""The kernels of harmonics give the usual results on Oclgrind, which finds races and stray accesses."""

import os
import shutil
import subprocess
import unittest
from dataclasses import replace

import numpy as np
from harness import SYRISC, CommandTest
from interferometers import Grating, Rod, Setup

PARTS = [
    Rod(0.17, 60e-6, 13e-6, 1e-7),
    Grating(0.14, 4e-6, 0.5, -1.5j),
    Grating(0, 4.03e-6, 0.45, -2, height=50e-6),
]
WIDE = Setup(PARTS, source=1, spot=90e-6, slits=(4e-6 / 0.14, 0.6), blur=40e-6, pixels=7, rows=2, steps=2)
FINE = Setup([Rod(0.02, 5e-6, 1e-6, 1e-7), Grating(0.02, 4e-6, 0.5, -1.5j)], pixel=1e-6, blur=2e-6, pixels=9)
SETUPS = {
    "summed rays": WIDE,
    "lying bars": replace(WIDE, angle=np.pi / 2, slits=(), spot=9e-6, pixels=2, rows=7),
    "no sample": replace(WIDE, parts=PARTS[1:]),
    "a wave": FINE,
}


@unittest.skipUnless(shutil.which("oclgrind"), "Oclgrind is not installed")
@unittest.skipIf("SYRISC_SANITIZE" in os.environ, "Oclgrind and the sanitizer must both be loaded first")
class Oclgrind(CommandTest):
    def test_it_finds_no_fault(self):
        log = self.folder / "oclgrind.log"
        for name, setup in SETUPS.items():
            with self.subTest(name):
                usual = self.image(setup.scene(), "simulation.tolerance=30 %")
                run = ["run", "scene.ini", "--set=simulation.tolerance=30 %", "-q", "-o", f"{name}.npy"]
                oclgrind = ["oclgrind", "--data-races", "--check-api", "--log", log, SYRISC]
                subprocess.run(
                    [*oclgrind, *run],
                    cwd=self.folder,
                    check=True,
                    env={**os.environ, "SYRISC_SCENE_CHECKS": "off"},
                )
                self.assertEqual(log.read_text()[:4000], "")
                self.assert_close(np.load(self.folder / f"{name}.npy"), usual, 1e-4)


if __name__ == "__main__":
    unittest.main()
