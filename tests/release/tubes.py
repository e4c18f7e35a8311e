"""Photons and mean energy of tubes against SpekPy's. It knows Mo and Rh only up to 50 kV."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import spekpy

SCENE = """
[source]
type = tube
current = 1 mA
distance = 1 m
energy_resolution = 0.5 %
anode = {anode}
voltage = {voltage} kV
{target}
[filter]
material = {material}
thickness = {thickness} mm
[detector]
pixels = 1
pixel_size = 10 mm
distance = 0 m
exposure = 1 s
noise = off
"""
FILTERS = ("Be", 0.5), ("Al", 1), ("Al", 4)
# Anode, kV, and the take-off angle in degrees.
REFLECTING = [("W", voltage, 12) for voltage in (25, 33, 40, 55, 70, 90, 130, 180, 250, 350, 450)]
REFLECTING += [(anode, voltage, 12) for anode in ("Mo", "Rh") for voltage in (25, 28, 32, 40, 50)]
REFLECTING += [("W", 60, 7), ("W", 100, 20), ("W", 320, 30), ("Mo", 30, 22), ("Rh", 35, 16)]
# Anode, kV, and the thickness in um. In SpekPy, electrons return from beyond a thin target.
TRANSMITTING = [("W", 40, 1), ("W", 80, 3), ("W", 100, 6), ("W", 160, 1), ("W", 160, 5), ("Mo", 50, 2)]


def signal(scene, detector):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tube.ini").write_text(f"{scene}type = {detector}\n")
        command = [os.environ["SYRISC"], "run", "tube.ini", "--quiet", "-o", "pixel.npy"]
        subprocess.run(command, cwd=folder, check=True)
        return np.load(Path(folder, "pixel.npy")).item()


def errors(anode, voltage, target, material, thickness, **options):
    scene = SCENE.format(anode=anode, voltage=voltage, target=target, material=material, thickness=thickness)
    photons, energy = signal(scene, "counting"), signal(scene, "integrating")
    reference = spekpy.Spek(kvp=voltage, targ=anode, dk=min(voltage / 200, 0.5), **options)
    reference.filter("Be", 0.25).filter(material, thickness)
    found = photons / reference.get_flu() - 1, energy / photons / reference.get_emean() - 1
    print(f"{anode:2} {voltage:3} kV, {target}, {thickness} mm {material}: {found[0]:+.1%}, {found[1]:+.1%}")
    return np.abs(found)


def main():
    reflecting = [
        errors(anode, voltage, f"takeoff_angle = {angle} deg", *sheet, th=angle)
        for anode, voltage, angle in REFLECTING
        for sheet in FILTERS
    ]
    transmitting = [
        errors(anode, voltage, f"target_thickness = {thickness} um", "Al", 1, trans=True, thick=thickness)
        for anode, voltage, thickness in TRANSMITTING
    ]
    worst = np.max(reflecting, 0), np.max(transmitting, 0)
    print("Largest errors in photons and mean energy:", *np.round(worst, 4))
    return int(np.any(np.array(worst) > [[0.05, 0.02], [0.1, 0.06]]))


if __name__ == "__main__":
    sys.exit(main())
