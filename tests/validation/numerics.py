"""The ways of computing one image must agree, and finer sampling must converge."""

import numpy as np
from optics import RESIN, THICK_BALL, ball, binned, grid, propagate, rms, sliced_ball, transmit
from study import Array, Command, Curve, Plot, Study, centres, largest, typical, value

BEAD = f"""
[source]
energy = 20 keV
{RESIN}
[sphere bead]
radius = 20.3 um
position = 9.1, -4.2, 0 um
material = resin
[detector]
pixels = 128, 128
pixel_size = 1 um
distance = 20 cm
[simulation]
oversample = 1
boundary = periodic
"""


def bead_thickness(count: int, pitch: float) -> Array:
    x, y = grid(count, count, pitch)
    return np.asarray(ball(x - 9.1e-6, y + 4.2e-6, 20.3e-6))


def transforms(syrisc: Command) -> Study:
    thickness = bead_thickness(128, 1e-6)
    images = [abs(propagate(transmit(thickness, energy), energy, 0.2, 1e-6)) ** 2 for energy in (12, 20, 31)]
    study = Study(
        "Fused kernels, clFFT and double precision",
        "A sphere at three energies through each path, against NumPy in double precision.",
    )
    for path, tolerance in ("fft = fused", 1e-5), ("fft = clfft", 1e-5), ("precision = double", 1e-11):
        result = syrisc.image(BEAD, "source.energy=12, 20, 31 keV", f"simulation.{path.replace(' ', '')}")
        study.rows.append(largest(f"`{path}`", result, np.mean(images, 0), tolerance))
    return study


def tiles(syrisc: Command) -> Study:
    study = Study(
        "Tiled against untiled",
        "The same sphere with open boundaries, in tiles of 41 x 37 pixels, which are smaller than their "
        "margins. The last row holds the open boundary itself against NumPy on a grid eight times as wide.",
    )
    cases = {
        "20 cm": ["detector.distance=20 cm"],
        "2 m": ["detector.distance=2 m"],
        "3 slices in a blurred cone beam": [
            "simulation.slices=3",
            "source.distance=2 m",
            "source.size=30 um",
        ],
    }
    curves = []
    for name, settings in cases.items():
        whole = syrisc.image(BEAD, "simulation.boundary=open", *settings)
        tiled = syrisc.image(BEAD, "simulation.boundary=open", "simulation.tile=41, 37", *settings)
        study.rows.append(largest(name, tiled, whole, 1e-4))
        curves.append(Curve(name, np.arange(128), tiled[60], whole[60]))
    wide = abs(propagate(transmit(bead_thickness(1024, 1e-6), 20), 20, 0.2, 1e-6)) ** 2
    untiled = syrisc.image(BEAD, "simulation.boundary=open")
    study.rows.append(largest("Untiled against a wide grid", untiled, wide[448:576, 448:576], 2e-3))
    study.plot = Plot("column", "intensity", curves[:2])
    return study


def oversampling(syrisc: Command) -> Study:
    near = np.s_[35:85, 48:98]
    wave = transmit(bead_thickness(128 * 16, 1e-6 / 16), 20, 6.7e-7, 3e-10)
    converged = binned(abs(propagate(wave, 20, 0.05, 1e-6 / 16)) ** 2, 16)[near]
    plastic = "resin.delta=6.7e-7", "resin.beta=3e-10", "detector.distance=5 cm"
    factors = np.array([1, 2, 3, 4, 6, 8])
    images = [syrisc.image(BEAD, *plastic, f"simulation.oversample={n}")[near] for n in factors]
    automatic = *plastic, "simulation.oversample=auto"
    errors = np.array([rms(image - converged) for image in images])
    return Study(
        "Convergence of oversampling",
        "A plastic sphere on 1 um pixels at 20 keV and 5 cm, against NumPy with 16 x 16 samples in a pixel, "
        "over the 50 x 50 pixels around the sphere.",
        [
            typical("`auto`", syrisc.image(BEAD, *automatic)[near], converged, 5e-3),
            typical("`oversample = 8`", images[-1], converged, 1e-3),
        ],
        Plot("oversample", "RMS error", [Curve("", factors, errors)], log_x=True, log_y=True),
    )


def multislice(syrisc: Command) -> Study:
    counts, converged = 2 ** np.arange(7), sliced_ball(256)
    images = [syrisc.image(BEAD, *THICK_BALL, f"simulation.slices={n}") for n in counts]
    errors = np.array([rms(image - converged) for image in images])
    return Study(
        "Convergence of multislice",
        "A sphere of 0.8 um at 500 eV on 10 nm pixels is far deeper than the depth of focus, so that one "
        "plane is wrong. The reference is a multislice in NumPy.",
        [
            largest("16 slices against 16", images[4], sliced_ball(16), 1e-4),
            typical("64 slices against 256", images[6], converged, 2e-3),
        ],
        Plot("slices", "RMS error", [Curve("", counts, errors)], log_x=True, log_y=True),
    )


def paganin(syrisc: Command) -> Study:
    settings = "bead.material=al", "bead.radius=30 um", "bead.position=0, 0, 0 um", "simulation.oversample=3"
    cone = "source.distance=4 cm", "detector.distance=12 cm", "detector.pixel_size=4 um"
    study = Study(
        "Paganin retrieval",
        "`syrisc retrieve paganin` on the image of an aluminium sphere of 60 um, with all that it needs read "
        "from the file. The method is a near-field approximation, which sets the tolerance.",
    )
    true, curves = ball(*grid(128, 128, 1), 30), []
    for name, geometry in ("Parallel", ("detector.distance=3 cm",)), ("Magnified 4 times", cone):
        syrisc.image(BEAD, *settings, *geometry)
        syrisc("retrieve", "paganin", "image.npy", "-o", "thickness.npy")
        result = syrisc.load("thickness.npy").reshape(128, 128) * 1e6
        study.rows.append(value(f"{name}: centre (um)", result[64, 64], true[64, 64], 0.03))
        study.rows.append(value(f"{name}: volume (um^3)", result.sum(), 4 / 3 * np.pi * 30**3, 0.03))
        curves.append(Curve(name.lower(), centres(128, 1), result[64], true[64]))
    study.plot = Plot("x (um)", "thickness (um)", curves)
    return study


STUDIES = transforms, tiles, oversampling, multislice, paganin
