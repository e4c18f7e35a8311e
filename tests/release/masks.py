"""Edge illumination of a ball at the default tolerance, against a wave in double precision.

Masks of lines do nothing along y, so the wave is propagated along y first, and then row by row along x.
"""

import unittest
from dataclasses import dataclass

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
