"""Fits 50 noisy images of each kind, and counts how often the truth lies within the stated two sigma."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SCENE = """
[source]
energy = 20 keV
flux = 2e10 ph/s/mm2
[material plastic]
base = pmma
[sphere bead]
material = plastic
[detector]
pixels = 64, 64
distance = 10 cm
exposure = 100 ms
"""
KINDS = {
    "counting": ["detector.type=counting", "detector.pixel_size=1um"],
    # Its blur spreads the noise over several pixels, and one flat puts the same noise into each frame.
    "integrating": [
        *("detector.type=integrating", "detector.pixel_size=1um", "detector.read_noise=40keV"),
        *("scan.type=time_series", "scan.frames=2", "scan.flats=1", "scan.interval=1s"),
    ],
}
KEYS = "bead.radius", "bead.position.x", "detector.blur", "plastic.density"
IMAGES = 50


def syrisc(folder, *words):
    return subprocess.run(
        [os.environ["SYRISC"], *words], cwd=folder, check=True, stdout=subprocess.PIPE
    ).stdout


def settings(values):
    forms = "bead.radius={}m", "bead.position={}, 0, 0 m", "detector.blur={}m", "plastic.density={}kg/m3"
    return [f"--set={form.format(value)}" for form, value in zip(forms, values, strict=True)]


def deviations(folder, kind, seed):
    """Of the fitted values from the truth, in their own errors. The truth is converged ten times further."""
    random = np.random.default_rng(seed)
    truth = random.uniform([17e-6, -3e-6, 1.5e-6, 900], [23e-6, 3e-6, 3e-6, 1500])
    start = truth * random.uniform([0.92, 0, 0.7, 0.8], [1.08, 1, 1.4, 1.2])
    scene = "scene.ini", *(f"--set={setting}" for setting in KINDS[kind])
    exact = f"--set=simulation.seed={seed}", "--set=simulation.tolerance=0.01%"
    syrisc(folder, "run", *scene, *settings(truth), *exact, "--quiet", "-o", "measured.h5")
    report = json.loads(
        syrisc(
            folder, "fit", scene[0], "measured.h5", *scene[1:], *settings(start), "--json", "--vary", *KEYS
        )
    )
    found = [report["values"][key] for key in KEYS]
    return [(value["value"] - true) / value["error"] for value, true in zip(found, truth, strict=True)]


def main():
    passed = True
    for kind in sys.argv[1:] or KINDS:
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "scene.ini").write_text(SCENE)
            off = np.array([deviations(folder, kind, seed) for seed in range(IMAGES)])
        within, rms = np.mean(abs(off) < 2), np.sqrt(np.mean(off**2))
        print(f"{kind}: {within:.1%} of {off.size} values lie within two sigma; RMS {rms:.2f} sigma")
        for key, own in zip(KEYS, off.T, strict=True):
            print(f"  {key:16} {np.mean(abs(own) < 2):4.0%}, mean {own.mean():+.2f}, spread {own.std():.2f}")
        # 200 draws of 95.4 % scatter by 1.5 %, and their RMS by 0.05.
        passed &= within >= 0.91 and 0.85 < rms < 1.15
    return not passed


if __name__ == "__main__":
    sys.exit(main())
