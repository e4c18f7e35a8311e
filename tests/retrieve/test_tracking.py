"""Edge illumination and speckle tracking, against what made their images."""

import unittest

import numpy as np
from harness import HC
from retrieving import RetrieveTest
from scipy.ndimage import gaussian_filter, map_coordinates

MASKS = """
    [source]
    energy = 20 keV
    distance = 1.6 m
    size = 70 um
    [material resin]
    delta = 2e-6
    beta = 2e-10
    [wedge prism]
    size = 4, 4, 4 mm
    material = resin
    [grating slits]
    period = 79 um
    duty = 0.85
    thickness = 1 um
    material = opaque
    distance = -2 cm
    [grating edges]
    period = 98 um
    duty = 0.8
    thickness = 1 um
    material = opaque
    distance = 36 cm
    [detector]
    pixels = 2, 1
    pixel_size = 100 um
    distance = 40 cm
    [scan]
    type = stepping
    grating = slits
    steps = 15
    flats = 1
"""

SAND = """
    [source]
    energy = 20 keV
    [material resin]
    delta = 2e-6
    beta = 2e-9
    [wedge prism]
    size = 200, 200, 400 um
    material = resin
    [spheres sand]
    count = 500
    radius = 3 um
    size = 130, 130, 40 um
    material = sic
    distance = -10 cm
    trajectory = raster
    [trajectory raster]
    velocity = 7, 5, 0 um/s
    [detector]
    pixels = 48, 40
    pixel_size = 1 um
    distance = 20 cm
    blur = 2.5 um
    [scan]
    type = time_series
    frames = 4
    interval = 1 s
    flats = 4
"""

PRISM = np.exp(-4 * np.pi * 20 / HC * 2e-9 * 200e-6)


class EdgeIllumination(RetrieveTest):
    def curves(self, positions, flat_positions=None, floor=0.1):
        """Writes Gaussian curves of period 80 um, 0.5 m behind a sample whose contrasts it gives."""
        random = np.random.default_rng(1)
        truth = random.uniform([0.2, -8e-6, 0], [1, 8e-6, 1e-10], (6, 9, 3)).transpose(2, 0, 1)
        beam, centre, width = random.uniform([500, -2e-6, 8e-6], [900, 2e-6, 10e-6], (6, 9, 3)).transpose(
            2, 0, 1
        )

        def curve(places, transmission, angle, variance):
            spread = np.sqrt(width**2 + variance * 0.5**2)
            offsets = 1e-6 * np.array(places)[:, None, None] - centre + 0.5 * angle
            bells = sum(np.exp(-(((offsets - 80e-6 * k) / spread) ** 2) / 2) for k in range(-2, 3))
            return beam * transmission * (floor + bells * width / spread)

        self.tiff("steps.tif", curve(positions, *truth))
        self.tiff("open.tif", curve(positions if flat_positions is None else flat_positions, 1, 0, 0))
        return truth

    def illuminate(self, *flags):
        return self.retrieve("edge-illumination", "steps.tif", "--flats=open.tif", "--distance=50cm", *flags)

    def assert_contrasts(self, result, truth):
        for layer, scale in enumerate((1, 8e-6, 1e-10)):
            self.assert_close(result[layer] / scale, truth[layer] / scale, 2e-3)

    def test_whole_periods(self):
        for steps, fit in (12, "harmonic"), (6, "Gaussian"):
            truth = self.curves(80 * np.arange(steps) / steps)
            self.assert_contrasts(self.illuminate("--period=80um", "--refraction=r.npy"), truth)
            self.assert_close(np.load(self.folder / "r.npy"), truth[1], 2e-8)
            self.assertIn(fit, self.report)
        cone = self.illuminate("--period=80um", "--source-distance=1m")
        self.assert_close(cone[1], 1.5 * truth[1], 3e-8)
        self.assert_close(self.illuminate("--period=80um", "--stepped=second")[1], -truth[1], 2e-8)

    def test_a_few_points_on_the_peak(self):
        truth = self.curves([-9, 0, 9], floor=0)
        self.assert_contrasts(self.illuminate("--positions=-9, 0, 9 um"), truth)
        truth = self.curves([-9, 0, 9], range(-30, 31, 6))
        self.assert_contrasts(
            self.illuminate("--positions=-9, 0, 9 um", "--flat-positions=-30um to 30um step 6um"), truth
        )

    def test_a_simulated_prism(self):
        for settings in (), ("scan.grating=edges",):
            self.simulate(MASKS, "steps.h5", *settings)
            transmission, refraction, dark_field = self.retrieve("edge-illumination", "steps.h5")
            self.assert_close(transmission.mean(), PRISM, 0.02)
            self.assert_close(refraction / -2e-6, 1, 0.03)
            self.assert_close(dark_field, 0, 2e-12)

    def test_a_gaussian_serves_for_the_curve_of_real_masks(self):
        """Slits of 12 and 16 um, a source that adds 6 um RMS, and bars that leak."""
        frequencies = np.fft.fftfreq(800, 0.1)[:, None, None]
        shifts = np.linspace(-3, 3, 7)[None]

        def curve(shift, variance):
            blur = np.exp(-2 * np.pi**2 * frequencies**2 * (36 + variance) + 2j * np.pi * frequencies * shift)
            return (
                0.002
                + 5 * np.fft.ifft(np.sinc(12 * frequencies) * np.sinc(16 * frequencies) * blur, axis=0).real
            )

        places = np.array([-16, -8, 0, 8, 16])
        self.tiff("steps.tif", 0.6 * curve(shifts, 20)[10 * places])
        self.tiff("open.tif", curve(0 * shifts, 0)[10 * places])
        result = self.illuminate("--positions=-16, -8, 0, 8, 16 um")
        self.assert_close(result[0], 0.6, 0.01)
        self.assert_close(result[1] * 0.5e6, shifts, 0.03)
        self.assert_close(result[2] * 0.25e12, 20, 3)

    def test_bad_requests(self):
        self.curves([-9, 0, 9])
        files = ("edge-illumination", "steps.tif", "--flats=open.tif", "-o", "a.tif")
        self.refused("--distance", *files, "--period=80um")
        self.refused("--positions, or --period", *files, "--distance=1m")
        self.refused("from 3 to", *files, "--distance=1m", "--positions=1, 2 um")
        self.refused("different positions", *files, "--distance=1m", "--positions=1, 2, 1 um")
        self.refused("whole runs of 4", *files, "--distance=1m", "--positions=1, 2, 3, 4 um")
        self.refused("--mask-distance", *files, "--distance=1m", "--period=80um", "--mask-distance=1m")


class Speckle(RetrieveTest):
    FLAGS = ("speckle", "p.tif", "--flats=f.tif", "--distance=50cm", "--pixel-size=1, 2 um")

    def speckles(self, positions, transmission, x, y, dark_field, size=1.5, counts=None):
        random = np.random.default_rng(2)
        flats = gaussian_filter(random.normal(size=(positions, 121, 137)), (0, size, size))
        flats *= 0.2 / flats.std()
        rows, columns = np.mgrid[20:101, 20:117]
        moved = np.array([map_coordinates(flat, [rows - y, columns - x], order=5) for flat in flats])
        for name, pixels in (
            ("p.tif", transmission * (1 + dark_field * moved)),
            ("f.tif", 1 + flats[:, 20:-20, 20:-20]),
        ):
            self.tiff(name, random.poisson(counts * pixels) if counts else pixels)

    def track(self, *flags):
        """With the refraction in pixels."""
        return self.retrieve(*self.FLAGS, *flags) * np.array([1, 0.5e6, 0.25e6, 1])[:, None, None]

    def test_even_shifts(self):
        for positions, size, x, y in (
            (1, 1.5, 0, 0),
            (1, 1.5, 0.3, -2.5),
            (6, 1, -3.4, 0.05),
            (4, 3, 1.5, 0.5),
        ):
            self.speckles(positions, 0.7, x, y, 1, size)
            result = self.track()
            errors = np.abs(result - np.array([0.7, x, y, 1])[:, None, None])
            self.assert_close(errors[:, 8:-8, 8:-8], 0, 0.015 if x else 1e-4)
            self.assert_close(errors, 0, 0.1)

    def test_a_lens_that_scatters(self):
        rows, columns = np.mgrid[-40:41, -48:49]
        bell = np.exp(-(rows**2 + columns**2) / 800)
        truth = 1 - 0.3 * bell, 0.12 * columns * bell, 0.12 * rows * bell, 1 - 0.4 * bell
        self.speckles(16, *truth, counts=1e4)
        result = self.track("--refraction=r.npy")
        for layer, most in enumerate((0.005, 0.035, 0.035, 0.015)):
            self.assertLess(np.sqrt(np.mean((result[layer] - truth[layer]) ** 2)), most)
        self.assertEqual(np.load(self.folder / "r.npy").shape, (2, 81, 97))

    def test_a_simulated_prism(self):
        for settings in (), ("sand.distance=5 cm",), ("source.distance=40 cm", "sand.distance=5 cm"):
            self.simulate(SAND, "sand.nx", *settings)
            result = self.retrieve("speckle", "sand.nx")
            self.assert_close(result[0].mean(), PRISM, 0.005)
            errors = result[1:3] / 4e-6 + np.array([1, 0])[:, None, None]
            self.assert_close(errors[:, 8:-8, 8:-8], 0, 0.01)
            self.assert_close(errors, 0, 0.05)
            self.assert_close(result[3], 1, 0.02)
        self.simulate(SAND, "sand.nx", "scan.flats_replay=off", "raster.velocity=9, 7, 0 um/s")
        self.refused("has its flat", "speckle", "sand.nx", "-o", "a.tif")

    def test_bad_requests(self):
        self.speckles(2, 1, 7, 0, 1)
        self.refused("raise --search", *self.FLAGS, "-o", "a.tif")
        self.assert_close(self.track("--search=8")[1, 12:-12, 12:-12], 7, 0.01)
        self.refused("must be odd", *self.FLAGS, "--window=4", "-o", "a.tif")
        self.refused("whole runs", *self.FLAGS, "--steps=3", "-o", "a.tif")
        self.tiff("f.tif", np.ones((3, 81, 97)))
        self.refused("say with --steps", *self.FLAGS, "-o", "a.tif")
        self.refused("no speckles", *self.FLAGS, "--steps=1", "-o", "a.tif")


if __name__ == "__main__":
    unittest.main()
