"""The propagators and the optional filters through the command, against NumPy and closed forms."""

import json
import unittest
from functools import partial

import numpy as np
from harness import HC, SOURCE, CommandTest
from optics import binned
from scipy.interpolate import CubicSpline
from scipy.special import j0, j1

WAVELENGTH = HC / 12
LITERAL = "simulation.oversample=1"
THIN = "simulation.slices=1"  # where a reference leaves out a depth that would show

BEAD = """
    [source]
    energy = 12 keV
    [material resin]
    delta = 2e-6
    beta = 1e-8
    [sphere bead]
    radius = 11.3 um
    position = 3.1, -2.2, 0 um
    material = resin
    [detector]
    pixels = 64, 64
    pixel_size = 1 um
    distance = 0.5 m
    [simulation]
    boundary = periodic
"""

ZOOM = """
    [source]
    energy = 12 keV
    [aperture pinhole]
    shape = circle
    size = 40 um
    [detector]
    pixels = 48, 40
    [simulation]
    propagator = zoom
    field_size = 42 um
"""

LENS = """
    [material clear]
    delta = 2e-6
    beta = 0
    [lens]
    material = clear
    radius = 4 um
    aperture = 44 um
    count = 2
"""


def centres(width, height, pitch):
    return np.meshgrid(*((np.arange(n) + 0.5 - n / 2) * pitch for n in (width, height)))


def bead_image(factor, width=64, height=64, scale=1, fine=1):
    """`factor` takes the frequencies along x and y. `scale` shrinks the bead and the pixels."""
    x, y = centres(width * fine, height * fine, 1e-6 / fine)
    thickness = 2 * scale * np.sqrt(np.maximum(11.3e-6**2 - (x - 3.1e-6) ** 2 - (y + 2.2e-6) ** 2, 0))
    wave = np.exp(-2 * np.pi / WAVELENGTH * thickness * (1e-8 + 2e-6j) / scale)
    frequencies = np.meshgrid(*(np.fft.fftfreq(n, 1e-6 * scale / fine) for n in wave.shape[::-1]))
    return binned(abs(np.fft.ifft2(np.fft.fft2(wave) * factor(*frequencies))) ** 2, fine)


def fresnel(fx, fy, distance=0.5):
    return np.exp(-1j * np.pi * WAVELENGTH * distance * (fx**2 + fy**2))


def airy(radii, diameter, distance):
    """Relative to the plane wave that lights the aperture."""
    angle = np.pi * diameter * radii / (WAVELENGTH * distance)
    return (np.pi * diameter**2 / (4 * WAVELENGTH * distance) * 2 * j1(angle) / angle) ** 2


def pixel_means(function, pitch):
    """Of a function of x and y, on the zoom's detector."""
    nodes, weights = np.polynomial.legendre.leggauss(4)
    x, y = (axis[..., None, None] for axis in centres(48, 40, pitch))
    return function(x + nodes[:, None] * pitch / 2, y + nodes * pitch / 2) @ weights @ weights / 4


def round_wave(edges, transmission, spread, radii):
    """Behind rings that are smooth between their edges and dark beyond; `spread` is lambda z."""
    nodes, weights = np.polynomial.legendre.leggauss(60)
    widths = np.diff(edges)[:, None] / 2
    r, weights = (np.array(edges)[:-1, None] + widths * (nodes + 1)).ravel(), (widths * weights).ravel()
    wave = transmission(r) * np.exp(1j * np.pi * r**2 / spread) * r * weights
    chirp = np.exp(1j * np.pi * radii**2 / spread)
    return j0(2 * np.pi * radii[..., None] * r / spread) @ wave * chirp * 2 * np.pi / (1j * spread)


def round_image(wave, pixels, pitch):
    """The mean intensity in each pixel, of a wave that is a function of the radius."""
    radii = np.linspace(0, 0.71 * pixels * pitch, 1000)
    nodes, weights = np.polynomial.legendre.leggauss(4)
    x = ((np.arange(pixels) + 0.5 - pixels / 2)[:, None] + nodes / 2) * pitch
    points = CubicSpline(radii, abs(wave(radii)) ** 2)(np.hypot(x[:, None, :, None], x[:, None]))
    return points @ weights @ weights / 4


class BeadTest(CommandTest):
    def assert_agrees(self, settings, factor, literally=1e-5, **shape):
        """The defaults give the converged image, and a literal run that on its grid, to rounding."""
        self.assert_converged(self.image(BEAD, *settings), bead_image(factor, fine=12, **shape))
        self.assert_close(self.image(BEAD, *settings, LITERAL), bead_image(factor, **shape), literally)


class Propagators(BeadTest):
    def test_both_transforms_agree_with_numpy(self):
        for width, height in ((64, 64), (31, 29)):
            for fft in ("fused", "clfft"):
                settings = f"detector.pixels={width}, {height}", f"simulation.fft={fft}"
                self.assert_agrees(settings, fresnel, width=width, height=height)

    def test_double_precision(self):
        self.assert_agrees(["simulation.precision=double"], fresnel, literally=1e-11)

    def test_exact_propagator_at_wide_angles(self):
        def exact(fx, fy):
            return np.exp(2j * np.pi * 3e-9 * np.sqrt(WAVELENGTH**-2 - fx**2 - fy**2 + 0j))

        settings = (
            "simulation.propagator=angular_spectrum",
            "resin.delta=0.02",
            "resin.beta=1e-4",
            "bead.radius=1.13 nm",
            "bead.position=0.31, -0.22, 0 nm",
            "detector.pixel_size=0.1 nm",
            "detector.distance=3 nm",
        )
        self.assert_agrees([*settings, THIN], exact, scale=1e-4)
        paraxial = bead_image(lambda fx, fy: fresnel(fx, fy, 3e-9), scale=1e-4)
        self.assertGreater(abs(bead_image(exact, scale=1e-4) - paraxial).max(), 0.01)

    def test_literal_tiles_equal_the_whole_image(self):
        for setting in ("propagator=angular_spectrum", "mollifier=butterworth", "kernel=real_space"):
            with self.subTest(setting):
                settings = (
                    "simulation.boundary=open",
                    "simulation.fft=clfft",
                    f"simulation.{setting}",
                    LITERAL,
                )
                whole = self.image(BEAD, *settings)
                self.assert_close(self.image(BEAD, *settings, "simulation.tile=20, 33"), whole, 1e-4)
                self.assertGreater(whole.max(), 1.2)


class Filters(BeadTest):
    SHAPES = {
        "gaussian": lambda ratio: 10 ** (-4 * ratio**2),
        "butterworth": lambda ratio: 1 / (1 + (2 * ratio) ** 10),
    }

    def mollified(self, name, region, most=np.inf):
        """The settings, and the factor with a cut-off of at most `most`."""
        cutoff = min(region / (WAVELENGTH * 0.5), most)
        settings = f"simulation.mollifier={name}", f"simulation.coherence_region={region} m"
        return (
            [*settings, "simulation.fft=clfft"],
            lambda x, y: fresnel(x, y) * self.SHAPES[name](np.hypot(x, y) / cutoff),
        )

    def test_mollifiers(self):
        for name in self.SHAPES:
            self.assert_agrees(*self.mollified(name, 20e-6))

    def test_only_a_literal_grid_bounds_the_cutoff(self):
        for name in self.SHAPES:
            settings, factor = self.mollified(name, 64e-6)
            self.assert_converged(self.image(BEAD, *settings), bead_image(factor, fine=12))
            settings, factor = self.mollified(name, 64e-6, most=1e6)
            self.assert_close(self.image(BEAD, *settings, LITERAL), bead_image(factor), 1e-5)

    def test_real_space_kernel_agrees_where_the_wave_is_smooth(self):
        settings = ("simulation.boundary=open", "simulation.fft=clfft", "detector.distance=4 m")
        expected = self.image(BEAD, *settings)
        self.assert_close(self.image(BEAD, *settings, "simulation.kernel=real_space"), expected, 1e-3)


class Zoom(CommandTest):
    FOCUS = "detector.distance=0.5 m", "detector.pixel_size=0.1 um"
    GIVEN_GRID = LITERAL, "simulation.field_pixels=256"

    def assert_airy(self, text, settings, distance, pitch, centre=(0, 0)):
        """The defaults give its mean over each pixel, and a literal run its value at the centre."""

        def pattern(x, y):
            return airy(np.hypot(x + centre[0], y + centre[1]), 40e-6, distance)

        self.assert_converged(self.image(text, *settings), pixel_means(pattern, pitch))
        points = pattern(*centres(48, 40, pitch))
        self.assert_close(self.image(text, *settings, *self.GIVEN_GRID), points, 2e-3 * points.max())

    def test_far_field_is_the_airy_pattern(self):
        self.assert_airy(ZOOM, ["detector.distance=2000 m", "detector.pixel_size=0.6 mm"], 2000, 0.6e-3)

    def test_a_lens_brings_that_pattern_to_its_focus(self):
        window = *self.FOCUS, "detector.centre=0.7, -0.3 um", THIN
        self.assert_airy(ZOOM + LENS, window, 0.5, 0.1e-6, (0.7e-6, -0.3e-6))

    def test_a_given_grid_makes_no_second_focus(self):
        ghost = f"detector.centre={WAVELENGTH * 0.5 / (42e-6 / 256)}, 0 m"
        self.assertLess(self.image(ZOOM + LENS, *self.FOCUS, ghost, *self.GIVEN_GRID).max(), 1e-3)

    def test_far_fields_of_random_apertures_keep_the_tolerance(self):
        random, pitch, spread = np.random.default_rng(7), 0.6e-3, WAVELENGTH * 2000

        def pattern(shape, width, height, x, y):
            if shape == "circle":
                return airy(np.hypot(x, y), width, 2000)
            return (width * height / spread * np.sinc(width * x / spread) * np.sinc(height * y / spread)) ** 2

        for shape in 3 * ("circle", "rectangle"):
            width, height = random.uniform(25e-6, 40e-6, 2)
            height = width if shape == "circle" else height
            settings = f"pinhole.shape={shape}", f"pinhole.size={width}, {height} m"
            image = self.image(ZOOM, *settings, "detector.distance=2000 m", f"detector.pixel_size={pitch} m")
            self.assert_converged(image, pixel_means(partial(pattern, shape, width, height), pitch))

    def test_a_disk_in_a_pinhole_keeps_the_tolerance_and_the_estimate(self):
        disk = "[material resin]\ndelta = 2e-6\nbeta = 1e-7\n[cylinder]\nmaterial = resin\n"
        disk += "radius = 13.1 um\nlength = 10 um\nrotation = 90, 0, 0 deg\n"
        settings = "detector.distance=200 m", "detector.pixel_size=0.15 mm", "detector.pixels=48"
        run = "run", *self.scene(ZOOM + disk, settings), "-o", "image.npy", "--json"
        estimate = json.loads(self.syrisc(*run).stdout)["error_estimate"]
        passed = np.exp(-2 * np.pi / WAVELENGTH * 10e-6 * (1e-7 + 2e-6j))
        rings = [0, 13.1e-6, 20e-6], lambda r: np.where(r < 13.1e-6, passed, 1), WAVELENGTH * 200
        expected = round_image(lambda radii: round_wave(*rings, radii), 48, 0.15e-3)
        self.assertLessEqual(estimate, 1e-3)
        self.assert_converged(np.load(self.folder / "image.npy"), expected, min(3 * estimate, 1e-3))

    def test_a_field_that_needs_too_many_samples_is_refused(self):
        settings = "detector.distance=1 mm", "detector.pixel_size=30 um"
        self.assert_refused(ZOOM, "field_size", "samples across it", settings=settings)

    def test_a_screen_in_the_middle_of_a_stack_acts_once(self):
        stack = "[lens stack]\nmaterial = be\nradius = 10 um\naperture = 41 um\ncount = 4\nspacing = 2 mm\n"
        window = "detector.distance=0.53 m", "detector.pixel_size=0.2 um"
        apart = self.image(ZOOM + stack, *window, "pinhole.distance=1 nm")
        self.assert_converged(self.image(ZOOM + stack, *window), apart)


class Focus(CommandTest):
    def test_a_zone_plate_keeps_the_tolerance_at_its_peak(self):
        scene = (SOURCE / "examples" / "zone_plate.ini").read_text()
        image = self.image(scene + "[material au]\ndelta = 4.7385e-5\nbeta = 4.9367e-6\n")
        gold = np.exp(-2 * np.pi * 8 / HC * 1.6e-6 * (4.9367e-6 + 4.7385e-5j))
        edges = sorted([10e-6, *(30e-6 * np.sqrt(np.arange(31) / 30))])

        def change(r):
            return np.where(r < 10e-6, -1, (30 * (r / 30e-6) ** 2).astype(int) % 2 * (gold - 1))

        expected = round_image(lambda radii: 1 + round_wave(edges, change, HC / 8 * 0.1936, radii), 128, 1e-7)
        self.assert_converged(image, expected)


if __name__ == "__main__":
    unittest.main()
