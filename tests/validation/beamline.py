"""Materials, sources and detectors against formulas and other programs' data."""

import json
import re

import numpy as np
from harness import HC
from scipy import constants, special
from study import Array, Command, Curve, Plot, Study, centres, largest, largest_ratio, value

COUNTER = """
[detector]
type = counting
noise = off
exposure = 1 s
pixels = 1, 1
pixel_size = 1 um
distance = 0 m
"""


def listed(values: Array, unit: str) -> str:
    return f"{', '.join(map(str, values))} {unit}"


def molybdenum_edge(syrisc: Command) -> Study:
    def transmitted(material: str) -> Array:
        foil = f"[source]\nenergy = 20 keV\n[filter]\nthickness = 10 um\nmaterial = {material}\n"
        sweep = f"[scan]\ntype = sweep\nkey = source.energy\nvalues = {listed(energies, 'keV')}\n"
        return syrisc.image(foil + sweep + COUNTER, "detector.type=ideal").ravel()

    energies = np.array([15, 16, 17, 18, 19, 19.5, 19.8, 20.2, 20.5, 21, 22, 23, 24, 25, 27, 29])
    study = Study(
        "Molybdenum K edge",
        "A foil of 10 um on both sides of the edge at 20.0 keV, against the CXRO table. Read as a `file`, "
        "that table must come back without ringing. The stock `mo` is from xraylib, another data set.",
    )
    if path := study.outside("files/cxro_Mo_delta.dat"):
        table = np.log(np.abs(np.loadtxt(path, skiprows=2)))
        beta = np.exp(np.interp(np.log(energies * 1e3), table[:, 0], table[:, 2]))
        expected = np.exp(-4 * np.pi * beta * energies / HC * 10e-6)
        stock = transmitted("mo")
        study.rows.append(largest("The CXRO file", transmitted(str(path)), expected, 1e-5))
        study.rows.append(largest_ratio("Stock `mo`", stock, expected, 0.05))
        study.plot = Plot("energy (keV)", "transmission", [Curve("stock mo", energies, stock, expected)])
    return study


def schwinger(energy: float, angles: Array, field: float) -> Array:
    """Photons per second, steradian and 0.1 % bandwidth from 200 mA at 2.5 GeV."""
    gamma = 2.5e9 * constants.e / (constants.m_e * constants.c**2)
    ratio = energy / (1.5e-3 * constants.hbar * field * gamma**2 / constants.m_e)
    stretch = 1 + (gamma * angles) ** 2
    argument = ratio * stretch**1.5 / 2
    bessels = special.kv(2 / 3, argument) ** 2 + (1 - 1 / stretch) * special.kv(1 / 3, argument) ** 2
    scale = 3e-3 * constants.alpha / (4 * np.pi**2) * gamma**2 * 0.2 / constants.e
    return np.asarray(scale * (ratio * stretch) ** 2 * bessels)


def magnets(syrisc: Command) -> Study:
    def per_mrad2(*settings: str) -> Array:
        ring = "[source]\nring_energy = 2.5 GeV\ncurrent = 200 mA\nfield = 1.5 T\ndistance = 30 m\n"
        column = "detector.pixels=1, 41", "detector.pixel_size=1, 300 um", "simulation.oversample=1"
        counts = syrisc.image(ring + COUNTER, *column, "detector.exposure=1 ms", *settings)
        return counts[:, 0] * 1e3 / (1e-3 * 0.3 / 30**2)

    study = Study(
        "Bending magnet and wiggler",
        "Photons per second, mrad^2 and 0.1 % bandwidth, from the counts in a column of pixels 30 m from a "
        "2.5 GeV ring with 200 mA, against Schwinger's formula. A wiggler of N periods is 2 N magnets.",
    )
    angles, curves = centres(41, 300e-6) / 30, []
    for energy in 5, 10, 30:
        result = per_mrad2("source.type=bending_magnet", f"source.energy={energy} keV")
        expected = schwinger(energy, angles, 1.5) * 1e-6
        study.rows.append(largest_ratio(f"1.5 T, {energy} keV", result, expected, 1e-3))
        curves.append(Curve(f"{energy} keV", angles * 1e3, result, expected))
    result = per_mrad2("source.type=wiggler", "source.field=2 T", "source.periods=10", "source.energy=20 keV")
    study.rows.append(largest_ratio("Wiggler, 2 T, 20 keV", result, 20e-6 * schwinger(20, angles, 2), 1e-3))
    if path := study.outside("reference/values.json"):
        rows = json.loads(path.read_text())["bending_magnet"]["rows"]
        (theirs,) = (row for row in rows if row["energy_keV"] == 10 and row["psi_rad"] == 0)
        flux = theirs["ph_per_s_mrad2_0p1bw"]["syris"]
        study.rows.append(
            value("1.5 T, 10 keV, on the axis, against syris", curves[1].result[20], flux, 1e-3)
        )
    study.plot = Plot("vertical angle (mrad)", "flux", curves)
    return study


def tube(syrisc: Command) -> Study:
    study = Study(
        "X-ray tube",
        "Tungsten at 120 kV and 12 degrees, behind 1 mm of Be, 4 mm of Al and 1 m of air, counted in 2 keV "
        "bins, against a spectrum exported by SpekPy. These are two models, not a model and a measurement.",
    )
    if not (path := study.outside("files/spekpy_120kV.spk")):
        return study
    edges = np.arange(10, 120, 2)
    text = f"""
[source]
type = tube
voltage = 120 kV
current = 1 mA
window_thickness = 1 mm
distance = 1 m
[filter sheet]
material = al
thickness = 4 mm
[filter path]
material = air
thickness = 1 m
{COUNTER}thresholds = {listed(edges, "keV")}
"""
    result = syrisc.image(text).ravel() * 1e8
    energies, density = np.loadtxt(path, delimiter=";", usecols=(0, 1), unpack=True)
    expected = np.histogram(energies, [*edges, 120], weights=density * 0.5)[0]
    means = [float(np.average(edges + 1, weights=counts)) for counts in (result, expected)]
    study.rows.append(value("Photons / cm^2 / mAs", result.sum(), expected.sum(), 0.05))
    study.rows.append(value("Mean energy (keV)", means[0], means[1], 0.02))
    study.plot = Plot("energy (keV)", "photons / cm2 / mAs / bin", [Curve("", edges + 1, result, expected)])
    return study


def detectors(syrisc: Command) -> Study:
    flat = """
        [source]
        energy = 15, 30 keV
        weights = 3, 1
        flux = 1e10 ph/s/mm2
        [material crystal]
        delta = 1e-6
        beta = 1e-7
        [detector]
        pixels = 256, 256
        pixel_size = 1 um
        distance = 1 cm
        thickness = 40 um
    """
    energies = np.array([15, 30])
    stopped = np.array([7500, 2500]) * -np.expm1(-4 * np.pi * 1e-7 * energies / HC * 40e-6)
    electrons = energies * 25 * 0.004 * 0.5
    camera = "scintillator=crystal", "yield=25 /keV", "collection=0.4 %", "quantum_efficiency=0.5"
    # For each type: its keys, its mean and variance per second, and those of a dark frame.
    kinds = {
        "counting": (("sensor=crystal",), stopped.sum(), stopped.sum(), 0, 0),
        "integrating": (("sensor=crystal",), stopped @ energies, stopped @ energies**2, 0, 0),
        "indirect": (
            (*camera, "dark=50", "read_noise=5"),
            stopped @ electrons,
            stopped @ (electrons**2 + electrons),
            50,
            50 + 5**2 + 1 / 12,
        ),
    }
    study = Study(
        "Detector mean and variance",
        "Flat fields of 256 x 256 pixels at two energies, against the formulas in "
        "[detectors.md](detectors.md#noise). The rows are for 1000 photons on a pixel, and allow four "
        "standard errors.",
    )
    times, curves, count = np.array([0.001, 0.01, 0.1, 1]), [], 256**2
    sweep = "scan.type=sweep", "scan.key=detector.exposure", f"scan.values={listed(times, 's')}"
    for kind, (keys, signal, noise, dark, dark_noise) in kinds.items():
        settings = (f"detector.{key}" for key in (f"type={kind}", "exposure=1 s", *keys))
        frames = syrisc.image(flat, *settings, *sweep).reshape(len(times), -1)
        mean, variance = signal * times + dark, noise * times + dark_noise
        allowed = 4 * np.sqrt(variance[2] / count) / mean[2]
        study.rows.append(value(f"`{kind}`: mean", frames[2].mean(), mean[2], allowed))
        study.rows.append(value(f"`{kind}`: variance", frames[2].var(), variance[2], 4 * np.sqrt(2 / count)))
        curves.append(Curve(kind, times * 1e4, frames.var(1), variance))
    study.plot = Plot("photons on a pixel", "variance", curves, log_x=True, log_y=True)
    return study


def whole_scenes(syrisc: Command) -> Study:
    study = Study(
        "Whole scenes",
        "Scenes whose expected images were computed elsewhere: `syris_sphere` by syris in double precision "
        "without its mollifier, which the plot shows, and the others by NumPy with the exact propagator.",
    )
    folder = study.outside("acceptance")
    for scene in sorted(folder.glob("*.ini")) if folder else []:
        syrisc("run", scene, "--quiet", "-o", "image.npy")
        result, expected = syrisc.load("image.npy"), np.load(scene.with_suffix(".npy"))
        tolerance = float(re.findall(r"; tolerance (\S+?)\. ", scene.read_text())[0])
        study.rows.append(largest(f"`{scene.stem}`", result, expected, tolerance))
        if scene.stem == "syris_sphere":
            study.plot = Plot("x (um)", "intensity", [Curve("", centres(256, 1), result[128], expected[128])])
    return study


STUDIES = molybdenum_edge, magnets, tube, detectors, whole_scenes
