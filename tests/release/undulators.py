"""Photons of undulators against SRW's: harmonics through a slit, and images at one energy."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from srwpy import srwlib

FWHM = 2.35482
DISTANCE = 30


class Undulator(NamedTuple):
    """In GeV, mm, um and urad. The electron beam's sizes and divergences are RMS."""

    ring: float
    period: float
    periods: int
    deflection: float
    size: tuple
    divergence: tuple
    spread: float

    def first(self):
        return 9.4963 * self.ring**2 / (self.period * (1 + self.deflection**2 / 2))


UNDULATORS = {
    "low emittance": Undulator(6, 20, 100, 1.5, (30, 5), (4.4, 1.9), 1e-3),
    "high emittance": Undulator(6, 35, 46, 2.2, (57, 10), (88, 3.8), 1e-3),
    "medium energy": Undulator(3, 22, 90, 1.9, (120, 6), (24, 4), 1e-3),
    "weak field": Undulator(7, 27, 88, 0.6, (270, 10), (11, 3.5), 0),
}


def syrisc(machine, source, detector):
    scene = f"""
        [source]
        type = undulator
        ring_energy = {machine.ring} GeV
        current = 200 mA
        period = {machine.period} mm
        periods = {machine.periods}
        deflection = {machine.deflection}
        size = {machine.size[0] * FWHM}, {machine.size[1] * FWHM} um
        divergence = {machine.divergence[0] * FWHM}, {machine.divergence[1] * FWHM} urad
        energy_spread = {machine.spread}
        distance = {DISTANCE} m
        {source}
        [detector]
        type = counting
        noise = off
        distance = 0 m
        exposure = 1 ns
        {detector}
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scene.ini").write_text(scene)
        command = [os.environ["SYRISC"], "run", "scene.ini", "--quiet", "-o", "image.npy"]
        subprocess.run(command, cwd=folder, check=True, stderr=subprocess.DEVNULL)
        return np.load(Path(folder, "image.npy")) * 1e9


def srw(machine, energies, start, end, pixels):
    """Photons per second and 0.1 % bandwidth: through the slit for one pixel, or else per mm2."""
    field = srwlib.SRWLMagFldH(1, "v", machine.deflection / (0.093373 * machine.period))
    magnet = srwlib.SRWLMagFldU([field], machine.period / 1000, machine.periods)
    beam = srwlib.SRWLPartBeam(_Iavg=0.2)
    beam.partStatMom1.gamma = machine.ring / 0.51099895e-3
    for axis in 0, 1:
        beam.arStatMom2[3 * axis] = (machine.size[axis] * 1e-6) ** 2
        beam.arStatMom2[3 * axis + 2] = (machine.divergence[axis] * 1e-6) ** 2
    beam.arStatMom2[10] = machine.spread**2
    stokes = srwlib.SRWLStokes()
    stokes.allocate(len(energies), pixels, pixels)
    mesh = stokes.mesh
    mesh.zStart, mesh.eStart, mesh.eFin = DISTANCE, 1000 * energies[0], 1000 * energies[-1]
    mesh.xStart, mesh.xFin, mesh.yStart, mesh.yFin = start, end, start, end
    harmonics = 7 if machine.divergence[0] < 50 else 12  # a wide beam brings higher ones down
    srwlib.srwl.CalcStokesUR(stokes, beam, magnet, [1, harmonics, 4, 1, 1 if pixels == 1 else 2])
    return np.array(stokes.arS[: len(energies) * pixels**2])


def slit_errors(machine, width):
    limits = machine.first() * np.array([0.6, 1.3, 2.3, 3.3, 4.3, 5.3])
    found = syrisc(
        machine,
        f"energy_range = {limits[0]}, {limits[-1]} keV",
        f"pixels = 64\npixel_size = {width / 64} m\nthresholds = {', '.join(map(str, limits[:-1]))} keV",
    ).sum((1, 2))
    energies = np.linspace(limits[0], limits[-1], 1500)
    density = srw(machine, energies, -width / 2, width / 2, 1) * 1000 / energies * (energies[1] - energies[0])
    return found / np.histogram(energies, limits, weights=density)[0] - 1


def image_error(machine, order):
    """The largest difference in one quadrant, over its peak."""
    energy, pixel, pixels = order * machine.first(), 80e-6, 10
    last = pixel * (pixels - 1)
    detector = (
        f"pixels = {pixels}\npixel_size = {pixel} m\ncentre = {last / 2} m\n[simulation]\noversample = 4"
    )
    found = syrisc(machine, f"energy = {energy} keV", detector)
    energies = energy * (1 + np.array([-1, 0, 1]) / 3000)
    expected = srw(machine, energies, 0, last, pixels).reshape(pixels, pixels, -1).mean(2)
    return np.abs(found / (pixel * 1000) ** 2 - expected).max() / expected.max()


def main():
    worst = 0
    for name, machine in UNDULATORS.items():
        rows = {
            f"harmonics 1 to 5 through {width} mm": slit_errors(machine, width / 1000) for width in (0.2, 1.5)
        }
        if machine.divergence[0] < 10:  # SRW takes minutes for a wider beam
            rows["images at 1, 0.98, 2, 3 and 4.97 times the first"] = [
                image_error(machine, order) for order in (1, 0.98, 2, 3, 4.97)
            ]
        for title, errors in rows.items():
            print(f"{name}, {title}:", *(f"{error:+.1%}" for error in errors), flush=True)
            worst = max(worst, np.abs(errors).max())
    return int(worst > 0.1)


if __name__ == "__main__":
    sys.exit(main())
