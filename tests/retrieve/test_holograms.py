"""`syrisc retrieve ctf`, against the phase that made the holograms."""

import unittest

import numpy as np
from harness import HC
from retrieving import RetrieveTest

SPECKS = """
    [source]
    energy = 20 keV
    [material light]
    delta = 4e-7
    beta = 4e-9
    [map specks]
    file = specks.npy
    unit = 1 um
    pixel_size = 0.05 um
    material = light
    stage = on
    [detector]
    pixels = 160, 128
    pixel_size = 0.2 um
    distance = 2, 2.9, 5 mm
"""


def specks(pixel, shape=(128, 160), shift=(0, 0)):
    """Their thickness in micrometres, at the centres of pixels of so many micrometres."""
    y, x = ((np.arange(count) + 0.5 - count / 2) * pixel for count in shape)
    hills = np.random.default_rng(1).uniform([-4, -3, 0.25, 0.2], [4, 3, 0.8, 0.6], (14, 4))
    x, y = x - shift[0] * pixel, y[:, None] - shift[1] * pixel
    return sum(top * np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * width**2)) for a, b, width, top in hills)


PHASE = -2 * np.pi * 20 / HC * 4e-7 * 1e-6  # of a micrometre


class Holograms(RetrieveTest):
    def assert_specks(self, result, pixel, share, scale=PHASE):
        truth = specks(pixel)
        self.assert_close(result / scale, truth, share * truth.max())

    def test_our_own_files(self):
        np.save(self.folder / "specks.npy", specks(0.05, (400, 400)))
        self.simulate(SPECKS, "near.h5", "detector.distance=2, 9, 14 mm")
        self.assert_specks(self.retrieve("ctf", "near.h5"), 0.2, 0.03)
        self.assert_specks(self.retrieve("ctf", "near.h5", "--quantity=thickness"), 0.2, 0.03, 1e-6)
        cone = ("source.distance=1 cm", "detector.distance=19 cm", "detector.pixel_size=3 um")
        sweep = ("scan.type=sweep", "scan.key=specks.distance", "scan.values=3, 0, 1 mm")
        self.simulate(SPECKS, "cone.nx", *cone, *sweep)
        self.assert_specks(self.retrieve("ctf", "cone.nx"), 0.15, 0.03)

    def hologram(self, pixel, distance, shift=(0, 0), absorbing=0.01):
        wave = np.exp(PHASE * specks(pixel, (384, 416), shift) * (1j + absorbing))
        squares = np.fft.fftfreq(416, pixel * 1e-6) ** 2 + np.fft.fftfreq(384, pixel * 1e-6)[:, None] ** 2
        wave = np.fft.ifft2(np.fft.fft2(wave) * np.exp(-1j * np.pi * HC / 20 * distance * squares))
        return np.abs(wave[128:-128, 128:-128]) ** 2

    def test_one_distance_beyond_paganins_reach(self):
        self.tiff("one.tif", self.hologram(0.2, 0.02))
        flags = ("one.tif", "--energy=20keV", "--pixel-size=0.2um", "--distance=2cm", "--ratio=100")
        self.assert_specks(self.retrieve("ctf", *flags), 0.2, 0.08)
        self.assertGreater(np.abs(self.retrieve("paganin", *flags) / PHASE - specks(0.2)).max(), 0.2)

    def test_a_cone_beams_holograms_are_rescaled_and_aligned(self):
        sources, shifts = np.array([0.011, 0.01, 0.014]), [(2.6, -1.3), (0, 0), (-4.2, 3.5)]
        holograms = [
            self.hologram(15 * source, source * (1 - source / 0.2), shift)
            for source, shift in zip(sources, shifts, strict=True)
        ]
        beams = np.random.default_rng(2).uniform(900, 1100, (3, 128, 160))
        self.tiff("views.tif", np.concatenate([beams * holograms] * 2))
        self.tiff("flats.tif", beams)
        flags = ("ctf", "views.tif", "--flats=flats.tif", "--energy=20keV", "--pixel-size=3um", "--ratio=100")
        flags += ("--distance=189, 190, 186 mm", "--source-distance=11, 10, 14 mm")
        for result in self.retrieve(*flags):
            self.assert_specks(result, 0.15, 0.03)
        self.assertGreater(np.abs(self.retrieve(*flags, "--align=off") / PHASE - specks(0.15)).max(), 0.1)
        self.refused("whole runs of 4", *flags[:-2], "--distance=1, 2, 3, 4 cm", "-o", "a.tif")
        self.refused("lists 3 values", *flags[:-1], "--source-distance=1, 2 cm", "-o", "a.tif")

    def test_sizes_with_large_prime_factors_are_aligned(self):
        holograms = np.array([self.hologram(0.2, 0.005), self.hologram(0.2, 0.012, (2.6, -1.3))])
        flags = ("ctf", "views.tif", "--energy=20keV", "--pixel-size=0.2um", "--distance=5, 12 mm")
        flags += ("--ratio=1e4", "-o", "phase.npy")
        for rows, columns in (122, 160), (128, 158), (101, 149):
            self.tiff("views.tif", holograms[:, :rows, :columns])
            self.assertRegex(self.syrisc("retrieve", *flags).stdout, r"aligned +by up to 2\.(8[7-9]|9[0-4])")
        self.tiff("views.tif", np.random.default_rng(3).normal(1, 0.01, (2, 48, 48)))
        self.assertRegex(self.syrisc("retrieve", *flags).stdout, "unaligned +1 ")

    def test_a_material_that_does_not_absorb(self):
        self.tiff("clear.tif", [self.hologram(0.2, distance, absorbing=0) for distance in (0.005, 0.012)])
        flags = ("--energy=20keV", "--pixel-size=0.2um", "--distance=5, 12 mm", "--ratio=1e12")
        result = self.retrieve("ctf", "clear.tif", *flags)
        self.assert_specks(result - result.mean() + PHASE * specks(0.2).mean(), 0.2, 0.05)


if __name__ == "__main__":
    unittest.main()
