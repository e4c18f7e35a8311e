"""`syrisc retrieve iterative`, against the thickness that made the holograms."""

import unittest

import numpy as np
from harness import HC
from retrieving import RetrieveTest

FLAGS = (
    "--energy=20keV",
    "--pixel-size=1um",
    "--delta=1e-6",
    "--beta=4e-9",
    "--oversample=1",  # as `hologram` is sampled
    "--iterations=120",
)
RADIANS = 2 * np.pi * 20 / HC * 1e-6  # of a metre
PINK = """
    [source]
    energy = 15, 20, 28 keV
    flux = 1e11 ph/s/mm2
    [map mound]
    file = mound.npy
    unit = 1 m
    pixel_size = 0.25 um
    material = al
    [detector]
    noise = on
    exposure = 1 s
    pixels = 48, 40
    pixel_size = 1 um
    distance = 12, 20 cm
    blur = 1.5 um
"""


def mound(shape, pixel=1.0, shift=(0, 0), peak=7):
    """In metres, for so many radians at its peak."""
    y, x = ((np.arange(count) + 0.5 - count / 2) * pixel for count in shape)
    squares = (x - shift[0] - 2) ** 2 + (y[:, None] - shift[1] + 1) ** 2
    return peak / RADIANS * np.maximum(1 - squares / 13**2, 0) ** 1.5


def hologram(distance, pixel=1.0, **options):
    """48 x 40 pixels of a wave in NumPy."""
    wave = np.exp(-RADIANS * (0.004 + 1j) * mound((120, 128), pixel, **options))
    squares = np.fft.fftfreq(128, pixel * 1e-6) ** 2 + np.fft.fftfreq(120, pixel * 1e-6)[:, None] ** 2
    wave = np.fft.ifft2(np.fft.fft2(wave) * np.exp(-1j * np.pi * HC / 20 * distance * squares))
    return np.abs(wave[40:-40, 40:-40]) ** 2


def distance(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


class Iterative(RetrieveTest):
    def test_our_own_file_gives_its_spectrum_and_blur(self):
        np.save(self.folder / "mound.npy", mound((160, 192), 0.25))
        self.simulate(PINK, "pink.h5")
        self.assertLess(distance(self.retrieve("iterative", "pink.h5", FLAGS[-1]), mound((40, 48))), 0.02)
        self.assertRegex(self.report, r"[23] energies, from the input's scene")
        self.assertGreater(
            distance(self.retrieve("ctf", "pink.h5", "--quantity=thickness"), mound((40, 48))), 0.1
        )

    def test_one_hologram_with_a_support(self):
        truth = mound((40, 48))
        self.tiff("one.tif", hologram(0.25) + np.random.default_rng(1).normal(0, 0.01, truth.shape))
        support = mound((40, 48), 0.85) > 0
        self.tiff("support.tif", support, np.uint8)
        arguments = ("iterative", "one.tif", *FLAGS, "--distance=25cm", "--support=support.tif")
        for constraint in ("on", "off"):
            found = self.retrieve(*arguments, f"--non-negative={constraint}")
            self.assertLess(distance(found, truth), 0.02)
            self.assertFalse(found[~support].any())
            self.assertEqual(found.min() < 0, constraint == "off")

    def test_a_cone_beams_holograms_are_rescaled_and_aligned(self):
        views = [hologram(0.24 * 0.8, 1.2, shift=(2.5, -1.5), peak=2), hologram(0.2 * 5 / 6, peak=2)]
        self.tiff("views.tif", views)
        geometry = ("--source-distance=24, 20 cm", "--distance=96, 100 cm", "--pixel-size=6um")
        found = self.retrieve(
            "iterative", "views.tif", "--energy=20keV", "--ratio=250", *geometry, *FLAGS[4:]
        )
        self.assertLess(distance(found, -RADIANS * mound((40, 48), peak=2)), 0.04)

    def test_refusals(self):
        self.tiff("one.tif", hologram(0.25))
        self.tiff("small.tif", np.ones((8, 8)))
        self.tiff("empty.tif", np.zeros((40, 48)))
        self.write("other.ini", "[source]\nenergy = 20 keV\n[detector]\npixels = 16\npixel_size = 1 um\n")
        arguments = ("iterative", "one.tif", *FLAGS, "--distance=25cm")
        self.refused(
            "has 8 x 8 pixels, but the result 48 x 40", *arguments, "--support=small.tif", "-o", "r.tif"
        )
        self.refused("0 everywhere", *arguments, "--support=empty.tif", "-o", "r.tif")
        self.refused("detector has 16 x 16 pixels", *arguments, "--scene=other.ini", "-o", "r.tif")


if __name__ == "__main__":
    unittest.main()
