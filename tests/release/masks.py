"""Edge illumination at the default tolerance, against a wave in double precision."""

import unittest
from dataclasses import dataclass, replace

import numpy as np
from harness import HC, CommandTest
from interferometers import FWHM, Grating, Rod, Setup
from scipy.special import ndtr

PIXEL, PER_PIXEL, ACROSS, ALONG, EVERY = 79e-6, 1200, 12000, 10240, 11
BALL = Rod(0.32, 0.11e-3, 31e-6, 8e-7)
PARTS = [Grating(0.34, PIXEL, 0.87, -3 - 2j, 5.53e-6), BALL, Grating(0.033, PIXEL, 0.8, -3 - 2j, 3.95e-6)]


@dataclass
class ByRows(Setup):
    row: np.ndarray | None = None

    def transmission(self, part, x, point, shift):
        return self.row if part is BALL else super().transmission(part, x, point, shift)


def converged(setup):
    """Masks of lines do nothing along y, so the wave is propagated along y first, and then row by row."""
    pitch, wavelength = PIXEL / PER_PIXEL, HC / setup.energy
    x, y = ((np.arange(count) - count // 2 + 0.5) * pitch for count in (ACROSS, ALONG))
    free_space = np.exp(-1j * np.pi * wavelength * BALL.path * np.fft.fftfreq(ALONG, pitch) ** 2)
    upper = slice(ALONG // 2 + EVERY // 2, ALONG * 7 // 8, EVERY)
    rows = np.ones((y[upper].size, ACROSS), complex)
    for column in np.flatnonzero(abs(x - BALL.place) < BALL.radius):
        squares = np.maximum(BALL.radius**2 - (x[column] - BALL.place) ** 2 - y**2, 0)
        chord = 2 * setup.scale(BALL.path) * np.sqrt(squares)
        wave = np.exp(-2 * np.pi / wavelength * (BALL.beta + 1j * BALL.delta) * chord)
        rows[:, column] = np.fft.ifft(np.fft.fft(wave) * free_space)[upper]
    sigma = setup.spot / FWHM * BALL.path / setup.source
    borders = (np.arange(setup.rows + 1) - setup.rows / 2) * PIXEL
    images = 0
    for place, setup.row in zip(y[upper], rows, strict=True):
        shares = sum(np.diff(ndtr((borders - side * place) / sigma)) for side in (1, -1))
        images += setup.images(pitch, ACROSS, 41) * shares[:, None] * EVERY / PER_PIXEL
    return images


class DarkSteps(CommandTest):
    """Steps of a twentieth of the mean or less, each against its own brightness."""

    def assert_steps(self, setup, method, samples, points, *settings):
        setup = replace(setup, steps=3, stepped=0)
        self.assertEqual(self.check(setup.scene(), *settings)["passes"][0]["method"], method)
        expected = setup.images(setup.pixel / samples, 24 * samples, points)
        for image, step in zip(self.image(setup.scene(), *settings), expected, strict=True):
            self.assert_converged(image, step)

    def test_a_strong_rim_beats_with_harmonics_beside_the_zeros_of_their_diffraction(self):
        parts = [PARTS[0], replace(BALL, radius=0.2e-3), PARTS[2]]
        self.assert_steps(Setup(parts, 18, 1.6, 70e-6, pixel=PIXEL, pixels=12), "harmonics", 6000, 389)

    def test_high_orders_throw_light_beyond_the_blur(self):
        masks = Grating(0.2443, 98e-6, 0.8, -2.5 - 2j, 6.86e-6), Grating(0.033, 98e-6, 0.8, -4.8 - 2j, 4.9e-6)
        parts = [masks[0], Rod(0.229, 0.266e-3, 71.5e-6, 6.26e-7), masks[1]]
        self.assert_steps(Setup(parts, 29, 1.6, 89e-6, pixel=98e-6, pixels=12), "harmonics", 9600, 401)

    def test_a_step_at_a_hundredth_of_the_mean_shows_the_ends_of_the_filters(self):
        pixel, samples = 98e-6, 9600
        first = Grating(0.4144, pixel, 3999 / 4800, -4.833 - 2j, 6.86e-6)
        last = Grating(0.033, pixel, 0.7125, -4.166 - 2j, 4.9e-6)
        rod = Rod(0.39005, 307.574e-6, 67.774e-6, 8.99e-7)
        setup = Setup([first, rod, last], 27, 1.6, 57.5e-6, pixel=pixel, pixels=12, steps=3, stepped=0)
        # The bars' highest orders show too, and without the rod one period holds them.
        bars = replace(setup, parts=[first, last], pixels=1)
        orders = bars.images(pixel / 38400, 38400, 201) - bars.images(pixel / samples, samples, 201)
        expected = setup.images(pixel / samples, 18 * samples, 401) + orders
        for image, step in zip(self.image(setup.scene()), expected, strict=True):
            self.assert_converged(image, step)

    def test_sampled_bars_in_a_nearly_coherent_beam(self):
        parts = [PARTS[0], Rod(0.32, 60e-6, 31e-6, 1e-7), PARTS[2]]
        setup = Setup(parts, 18, 1.6, 9e-6, pixel=PIXEL, pixels=3)
        self.assert_steps(setup, "wave", 6000, 129, "p0.stage=on", "p2.stage=on")


class Masks(CommandTest):
    def test_a_ball(self):
        setup = ByRows(PARTS, 18, 1.6, 70e-6, pixel=PIXEL, pixels=5, rows=5, steps=3, stepped=0)
        image = self.image(setup.scene().replace("[cylinder", "[sphere"))
        expected = converged(setup)
        levels = np.maximum(expected.mean((1, 2)), expected.mean())
        errors = np.sqrt(np.mean((image - expected) ** 2, (1, 2))) / levels
        print("The steps are off by", errors, "of their own mean, or of the run's where that is more.")
        self.assertLess(errors.max(), 1e-3)


if __name__ == "__main__":
    unittest.main()
