"""Absorption, diffraction and refraction against closed forms."""

import numpy as np
from harness import HC
from optics import BETA, DELTA, RESIN, ball, binned, grid, propagate, rms, transmit
from scipy import special
from study import Array, Command, Curve, Plot, Study, centres, largest, value

WAVELENGTH = HC / 20


def scene(
    bodies: str, pixels: str, pixel_size: float, distances: Array | float, oversample: str = "1"
) -> str:
    return f"""
[source]
energy = 20 keV
{RESIN}
[material clear]
delta = {DELTA}
beta = 0
{bodies}
[detector]
pixels = {pixels}
pixel_size = {pixel_size} m
distance = {", ".join(map(str, np.atleast_1d(distances)))} m
[simulation]
oversample = {oversample}
"""


def beer_lambert(syrisc: Command) -> Study:
    text = scene("[wedge]\nsize = 0.64, 10, 10 mm\nmaterial = resin", "64, 1", 1e-5, 0)
    thickness = (np.arange(64) + 0.5) / 64 * 10e-3
    study = Study(
        "Beer-Lambert",
        "A wedge in contact with the detector transmits exp(-4 pi beta T / lambda). In a spectrum, the "
        "energies add with their weights.",
    )
    curves = []
    for name, energies, weights in ("20 keV", [20], [1]), ("10 and 40 keV", [10, 40], [1, 3]):
        spectrum = f"source.energy={str(energies)[1:-1]} keV", f"source.weights={str(weights)[1:-1]}"
        result = syrisc.image(text, *spectrum)[0]
        expected = np.average(np.exp(-4 * np.pi * BETA / HC * np.outer(energies, thickness)), 0, weights)
        study.rows.append(largest(name, result, expected, 1e-5))
        curves.append(Curve(name, thickness * 1e3, result, expected))
    study.plot = Plot("thickness (mm)", "transmission", curves)
    return study


def straight_edge(syrisc: Command) -> Study:
    blade = "[box]\nsize = 10, 10, 0.01 mm\nposition = -5, 0, 0 mm\nmaterial = opaque"
    result = syrisc.image(scene(blade, "128, 1", 0.5e-6, 0.5, "8, 1"))[0]
    sine, cosine = special.fresnel(centres(128 * 8, 0.5e-6 / 8) * np.sqrt(2 / (WAVELENGTH * 0.5)))
    expected = (((cosine + 0.5) ** 2 + (sine + 0.5) ** 2) / 2).reshape(-1, 8).mean(1)
    return Study(
        "Straight edge",
        "An opaque half-plane at 20 keV, 0.5 m from the detector, against the Fresnel integrals. The blade "
        "leaves the image, so this tests the open boundary too.",
        [largest("Intensity", result, expected, 1e-3)],
        Plot("x (um)", "intensity", [Curve("", centres(128, 0.5), result, expected)]),
    )


def flux_conservation(syrisc: Command) -> Study:
    distances = np.array([0.01, 1, 100])
    text = scene("[sphere]\nradius = 40.3 um\nmaterial = resin", "128, 128", 1e-6, distances)
    leaving = rms(transmit(ball(*grid(128, 128, 1e-6), 40.3e-6), 20)) ** 2
    study = Study(
        "Flux conservation",
        "In a periodic image, free space moves intensity about and loses none: the mean stays that of the "
        "wave behind a sphere.",
    )
    for propagator in "fresnel", "angular_spectrum":
        images = syrisc.image(text, "simulation.boundary=periodic", f"simulation.propagator={propagator}")
        for distance, image in zip(distances, images, strict=True):
            study.rows.append(value(f"`{propagator}`, {distance:g} m", image.mean(), leaving, 2e-6))
    return study


def talbot(syrisc: Command) -> Study:
    period, fractions = 8e-6, np.arange(33) / 32
    grating = f"[grating]\nperiod = {period} m\nthickness = 1 um\nmaterial = opaque"
    distances = fractions * 2 * period**2 / WAVELENGTH
    lines = syrisc.image(scene(grating, "256, 1", period / 256, distances), "simulation.boundary=periodic")[
        :, 0
    ]
    x = centres(256, period / 256)
    harmonic = 2 * np.mean(lines * -np.sin(2 * np.pi * x / period), axis=1)
    expected = 2 / np.pi * np.cos(2 * np.pi * fractions)
    gaps = 1.0 * (x < 0)
    return Study(
        "Talbot distance",
        "An absorbing grating of period p repeats at z_T = 2 p^2 / lambda, and is shifted by half a period "
        "at z_T / 2. The first harmonic of its image is (2 / pi) cos(2 pi z / z_T).",
        [
            largest("Image at z_T", lines[32], gaps, 1e-4),
            largest("Image at z_T / 2", lines[16], 1 - gaps, 1e-4),
            largest("First harmonic", harmonic, expected, 1e-4),
        ],
        Plot("z / z_T", "first harmonic", [Curve("", fractions, harmonic, expected)]),
    )


def wedge(syrisc: Command) -> Study:
    x, distances = centres(256, 0.5e-6), np.linspace(0.25, 2, 8)
    # A soft beam, cut by a parabolic absorber, has no far tails to bias its centroid.
    bodies = (
        "[material dark]\ndelta = 0\nbeta = 1e-6\n"
        "[lens]\nradius = 20 um\naperture = 200 um\nfocus = x\nmaterial = dark\n"
        "[wedge]\nsize = 200, 1000, 1000 um\nmaterial = clear"
    )
    lines = syrisc.image(scene(bodies, "256, 1", 0.5e-6, distances))[:, 0]
    shifts, expected = lines @ x / lines.sum(1) * 1e6, -DELTA * 5 * distances * 1e6
    return Study(
        "Wedge deflection",
        "A prism with the slope dT/dx = 5 turns a Gaussian beam by delta dT/dx towards its thin end.",
        [value("Deflection (urad)", shifts[-1] / distances[-1], -DELTA * 5e6, 1e-4)],
        Plot("distance (m)", "centroid (um)", [Curve("", distances, shifts, expected)]),
    )


LENS = (
    "[aperture]\nshape = circle\nsize = 64 um\n"
    "[lens]\nradius = 50 um\naperture = 100 um\ncount = 25\nmaterial = clear"
)
FOCAL_LENGTH = 50e-6 / (2 * 25 * DELTA)
FRESNEL_NUMBER = 32e-6**2 / (WAVELENGTH * FOCAL_LENGTH)


def lens_focus(syrisc: Command) -> Study:
    z = FOCAL_LENGTH * np.linspace(0.8, 1.2, 21)
    result = syrisc.image(scene(LENS, "1, 1", 0.4e-6, z))[:, 0, 0]
    expected = (
        np.pi * FRESNEL_NUMBER * FOCAL_LENGTH / z * np.sinc(FRESNEL_NUMBER * (FOCAL_LENGTH / z - 1) / 2)
    ) ** 2
    return Study(
        "Lens focus",
        "25 parabolic lenses of apex radius R = 50 um behind a round stop of radius a = 32 um focus at "
        "f = R / (2 N delta) = 1 m. With F = a^2 / (lambda f), the intensity on the axis is "
        "(pi F f / z)^2 sinc^2(F (f / z - 1) / 2). The stop's rim is a staircase of 0.4 um samples.",
        [
            value("Gain in the focus", result[10], expected[10], 5e-3),
            largest(
                "Along the axis, over the peak", result / expected.max(), expected / expected.max(), 5e-3
            ),
        ],
        Plot("z (m)", "intensity on the axis", [Curve("", z, result, expected)]),
    )


def airy_pattern(syrisc: Command) -> Study:
    zoom = "simulation.propagator=zoom", "simulation.field_size=66 um", "simulation.field_pixels=512"
    result = syrisc.image(scene(LENS, "128, 1", 0.06e-6, FOCAL_LENGTH), *zoom)[0]
    x = centres(128, 0.06e-6)
    v = 2 * np.pi * 32e-6 * x / (WAVELENGTH * FOCAL_LENGTH)
    result, expected = result / (np.pi * FRESNEL_NUMBER) ** 2, (2 * special.j1(v) / v) ** 2
    return Study(
        "Airy pattern",
        "The focus of the same lens, on 60 nm pixels through `propagator = zoom`, against "
        "(pi F)^2 (2 J1(v) / v)^2 with v = 2 pi a r / (lambda f). Both are divided by (pi F)^2.",
        [largest("Across the focus", result, expected, 1e-3)],
        Plot("x (um)", "intensity / peak", [Curve("", x * 1e6, result, expected)], log_y=True),
    )


def cone_beam(syrisc: Command) -> Study:
    text = scene("[sphere]\nradius = 20.3 um\nmaterial = resin", "128, 128", 5e-6, 1, "2")
    result = syrisc.image(text, "source.distance=25 cm", "simulation.boundary=periodic")
    wave = propagate(transmit(ball(*grid(256, 256, 0.5e-6), 20.3e-6), 20), 20, 0.2, 0.5e-6)
    expected = binned(abs(wave) ** 2, 2)
    counter = (
        "detector.type=counting",
        "detector.noise=off",
        "detector.exposure=1 s",
        "source.flux=1e9 ph/s/mm2",
    )
    counts = syrisc.image(scene("", "4, 4", 5e-6, 1), "source.distance=25 cm", *counter)
    return Study(
        "Cone-beam scaling",
        "A sphere 0.25 m from a point source and 1 m from the detector is magnified by M = 5. Its image is "
        "that of a plane wave at z / M on pixels p / M, here computed with NumPy, and the flux falls by M^2.",
        [
            largest("Image", result, expected, 1e-4),
            value("Photons in a pixel", counts.mean(), 25000 / 25, 1e-5),
        ],
        Plot("x on the detector (um)", "intensity", [Curve("", centres(128, 5), result[64], expected[64])]),
    )


def source_blur(syrisc: Command) -> Study:
    # Second moments add only without binning, and they magnify the rounding of the empty beam.
    text = scene("[sphere]\nradius = 2 um\nmaterial = opaque", "128, 128", 1e-6, 2e-3)
    cone = "source.distance=2 cm", "simulation.precision=double"
    sharp = 1 - syrisc.image(text, *cone)
    blurred = 1 - syrisc.image(text, *cone, "source.size=200, 80 um")
    study = Study(
        "Source blur",
        "A Gaussian source blurs by its size x z / R. The widths are measured from the growth of the second "
        "moment of a small bead's shadow, for a source of 200 x 80 um at R = 2 cm and z = 2 mm.",
    )
    x, curves = centres(128, 1), []
    for name, axis, width in ("x", 0, 20), ("y", 1, 8):
        before, after = (shadow.sum(axis) / shadow.sum() for shadow in (sharp, blurred))
        measured = np.sqrt(8 * np.log(2) * (after - before) @ x**2)
        study.rows.append(value(f"FWHM along {name} (um)", measured, width, 2e-3))
        kernel = 0.5 ** ((2 * centres(65, 1) / width) ** 2)
        expected = np.convolve(before, kernel / kernel.sum(), "same")
        curves.append(Curve(f"along {name}", x[32:96], after[32:96], expected[32:96]))
    study.plot = Plot("position (um)", "share of the shadow", curves)
    return study


STUDIES = (
    beer_lambert,
    straight_edge,
    flux_conservation,
    talbot,
    wedge,
    lens_focus,
    airy_pattern,
    cone_beam,
    source_blur,
)
