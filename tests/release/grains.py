"""The dark field of a material's grains must agree with that of explicit spheres to 10 % in its logarithm."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PERIOD, RADIUS, SIDE = 4e-6, 1e-6, 96e-6
# Pixels resolve the fringes of a phase grating, a quarter of its Talbot distance on. The shear is 2 um.
SCENE = f"""
[source]
energy = 25 keV
[material solid]
delta = 1e-6
beta = 0
[material phase]
delta = 1.239842e-4
beta = 0
[grating]
period = {PERIOD} m
thickness = 0.1 um
material = phase
[detector]
pixels = 192, 192
pixel_size = 0.5 um
"""


def visibility(sample: str, distance: float, simulation: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        text = f"{SCENE}distance = {distance} m\n{sample}[simulation]\nslices = 1\n{simulation}\n"
        Path(folder, "scene.ini").write_text(text)
        command = [os.environ["SYRISC"], "run", "scene.ini", "--quiet", "-o", "image.npy"]
        subprocess.run(command, cwd=folder, check=True, stderr=subprocess.DEVNULL)
        series = np.fft.fft(np.load(Path(folder, "image.npy")).mean(0))
    return abs(series[round(SIDE / PERIOD)]) / series[0].real


def main() -> int:
    failed, literal = 0, "oversample = 4\nboundary = periodic"
    for share, depth in (0.03, 400e-6), (0.3, 100e-6):
        side = SIDE + 8 * RADIUS
        # Centres keep a radius away from the walls.
        count = round(share * (side - RADIUS) ** 2 * (depth - RADIUS) / (4 / 3 * np.pi * RADIUS**3))
        spheres = f"[spheres]\ncount = {count}\nradius = {RADIUS} m\nmaterial = solid\n"
        spheres += f"size = {side}, {side}, {depth} m\n"
        grains = (
            f"[material foam]\nbase = vacuum\ngrains = solid\ngrain_radius = {RADIUS} m\n"
            f"grain_share = {share}\n[box]\nsize = 1, 1, {depth - RADIUS} m\nmaterial = foam\n"
        )
        for distance in 0.05, 0.161:
            explicit = np.log(visibility(spheres, distance, literal) / visibility("", distance, literal))
            model = np.log(visibility(grains, distance, "") / visibility("", distance, ""))
            failed += abs(model / explicit - 1) > 0.1
            print(
                f"share {share}, {distance} m: {model:.4f} for the grains, {explicit:.4f} for the spheres",
                flush=True,
            )
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
