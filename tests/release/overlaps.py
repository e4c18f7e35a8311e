"""Compares the CPU time of runs that differ only in how many solids they have, or whether those touch."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
CUBE = CORNERS[QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]
RANDOM = np.random.default_rng(1)
ROD = "[cylinder rod]\nradius = 650 um\nmaterial = pmma\n"
FILE = "file = data.npy\nunit = 1 um\nrotation = 10, 25, 0 deg\n"


def seconds(bodies, pixels, data=None):
    """The first run fills the kernel cache, and the least of the others counts."""
    with tempfile.TemporaryDirectory() as folder:
        if data is not None:
            np.save(Path(folder, "data.npy"), data)
        Path(folder, "scene.ini").write_text(
            f"[source]\nenergy = 20 keV\n{bodies}[simulation]\noversample = 1\n[output]\nthickness = t.npy\n"
            f"[detector]\npixels = {pixels}\npixel_size = {1400 / pixels} um\ndistance = 0\n"
        )
        times = []
        for _ in range(3):
            before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            command = [os.environ["SYRISC"], "run", "scene.ini", "--quiet", "--devices", "cpu"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            times.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before)
    return min(times[1:])


def pores(touch):
    lattice = np.stack(np.meshgrid(*(np.arange(n) - (n - 1) / 2 for n in (16, 20, 16))), -1).reshape(-1, 3)
    centres = RANDOM.uniform(-8, 8, (5000, 3)) if touch else lattice[:5000]
    return seconds(f"{ROD}[spheres]\n{FILE}material = air\n", 2048, np.c_[52 * centres, np.full(5000, 25)])


def cavities(count):
    hollows = 6 * CUBE[:, ::-1] + RANDOM.uniform(-480, 480, (count, 1, 1, 3))
    return seconds(f"[mesh]\n{FILE}material = al\n", 512, np.concatenate([500 * CUBE, *hollows]))


def metaballs(count):
    return seconds(f"[metaballs]\ncount = {count}\nradius = 12 um\nsize = 1, 1, 1 mm\nmaterial = al\n", 256)


def main():
    passed = True
    for name, cost, few, many, limit in (
        ("touching pores", pores, False, True, 2),
        ("ten times the cavities", cavities, 5000, 50000, 12),
        ("ten times the metaballs", metaballs, 5000, 50000, 12),
    ):
        first, second = cost(few), cost(many)
        print(f"{name}: {second:.2f} s against {first:.2f} s, {second / first:.1f} times of {limit} allowed")
        passed &= second <= limit * first
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
