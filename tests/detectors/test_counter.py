"""Shared charge, fluorescence and dead time through the command, against photons followed one by one."""

import math
import unittest

import numpy as np
from harness import CommandTest

# 121 photons fall on each pixel.
FLAT = """
[source]
energy = 50 keV
flux = 4e7 ph/s/mm2
[material opaque]
delta = 0
beta = 1e-6
[detector]
type = counting
pixels = 200, 160
pixel_size = 55 um
distance = 0 m
exposure = 1 ms
"""
EDGE = FLAT + "[box half]\nsize = 20, 20, 0.1 mm\nposition = 10.017, 0, 0 mm\nmaterial = opaque\n"
PHOTONS, SIGMA = 121, 1 / math.sqrt(8 * math.log(2))
BELOW = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)
STEPS = np.linspace(-6, 6, 2001)
CUMULATIVE = BELOW(STEPS)


def detector(**keys):
    return [f"detector.{key}={value}" for key, value in keys.items()]


def cloud(places, fwhm, reach):
    """[photon][y][x]: the shares of the pixels around the one from 0 to 1."""
    borders = (np.arange(-reach, reach + 2) - places[..., None]) / (SIGMA * fwhm / 55)
    x, y = np.diff(np.interp(borders, STEPS, CUMULATIVE)).astype(np.float32)
    return y[:, :, None] * x[:, None, :]


def counts(energies, thresholds):
    """[bin][photon][y][x]."""
    return np.array([np.digitize(energies, thresholds) == i + 1 for i in range(len(thresholds))])


def together(a, b, x, y):
    """The sum of products at a lag, over the last two axes, and its mean over the others."""
    return np.mean(np.sum(a[..., : a.shape[-2] - y, : a.shape[-1] - x] * b[..., y:, x:], (-2, -1)))


class Counter(CommandTest):
    def assert_noise(self, settings, expected, slack):
        """`expected` are the counts of photons in one pixel."""
        frames = self.image(FLAT, *settings, "scan.type=time_series", "scan.frames=2")
        frames = frames.reshape(2, len(expected), 160, 200).swapaxes(0, 1).astype(float)
        means = frames.mean((1, 2, 3))
        self.assert_close(means / (PHOTONS * expected.sum((2, 3)).mean(1)), 1, slack)
        noise = (frames - means[:, None, None, None]) / np.sqrt(means)[:, None, None, None]
        for a, b in np.ndindex(len(means), len(means)):
            for x, y in (0, 0), (1, 0), (0, 1), (1, 1), (2, 0):
                seen = together(noise[a], noise[b], x, y) / ((200 - x) * (160 - y))
                truth = PHOTONS * together(expected[a], expected[b], x, y) / np.sqrt(means[a] * means[b])
                self.assertAlmostEqual(seen, truth, delta=0.02, msg=(a, b, x, y))
        return frames

    def test_charge_is_counted_by_several_pixels(self):
        random = np.random.default_rng(1)
        shares = cloud(random.random((2, 100000)), 35, 2)
        energies = 50 * shares + 3 * SIGMA * random.standard_normal(shares.shape)
        for thresholds in [6], [8, 25, 42]:
            settings = detector(charge_cloud="35 um", energy_resolution="3 keV")
            settings += detector(thresholds=", ".join(map(str, thresholds)) + " keV")
            frames = self.assert_noise(settings, counts(energies, thresholds), 0.012)
        flat = self.check(FLAT, *settings)
        self.assert_close(flat["reading"] / frames.mean((1, 2, 3)).max(), 1, 0.002)

    def test_a_threshold_sets_the_width_of_a_pixel(self):
        """At the defaults, and in a literal run."""
        edge = 100 + 17 / 55
        places = (np.mgrid[:440, :110] + 0.5).reshape(2, -1) / [[440], [110]]
        rows = counts(50 * cloud(places, 30, 2), [7, 35]).sum(2)
        expected = np.zeros((2, 200))
        for pixel, offset in np.ndindex(110, 5):
            expected[:, pixel + offset - 2] += rows[:, pixel + places[0] < edge, offset].sum(1) / (440 * 110)
        settings = detector(charge_cloud="30 um", thresholds="7, 35 keV", noise="off")
        settings += ["detector.pixels=200,4", "simulation.propagator=none"]
        for more in [], ["simulation.oversample=55,1"]:
            image = self.image(EDGE, *settings, *more)[:, 1] / PHOTONS
            self.assert_close(
                image[:, 50:150] / expected[:, 50:51], expected[:, 50:150] / expected[:, 50:51], 0.01
            )

    def test_fluorescence_is_counted_next_door(self):
        """Germanium's K lines of 9.9 and 11 keV go 51 and 68 um, and follow 47 % of the absorptions."""
        random = np.random.default_rng(2)
        count = 40000
        places, (depth, kind, down, angle) = random.random((2, count)), random.random((4, count))
        mu = 1 / 45  # per um, at 20 keV
        line = np.select([kind < 0.415, kind < 0.474], [9.87, 10.98], 0)
        path = random.exponential(np.where(line > 10, 68, 51))
        stays = -np.log(depth) / mu + path * (2 * down - 1) > 0
        flight = (
            path
            / 55
            * np.sqrt(1 - (2 * down - 1) ** 2)
            * [np.cos(2 * np.pi * angle), np.sin(2 * np.pi * angle)]
        )
        energies = (20 - line)[:, None, None] * cloud(places, 10, 4)
        energies += (line * stays)[:, None, None] * cloud(places + flight, 10, 4)
        settings = detector(
            sensor="ge", thickness="2 mm", escape="on", charge_cloud="10 um", thresholds="5, 15 keV"
        )
        self.assert_noise([*settings, "source.energy=20 keV"], counts(energies, [5, 15]), 0.03)

    def test_dead_time_loses_counts_and_calms_them(self):
        load = PHOTONS * 5e-6 / 1e-3
        live = {"on": math.exp(-load), "off": 1 / (1 + load)}
        fano = {"on": 1 - 2 * load * math.exp(-load), "off": 1 / (1 + load) ** 2}
        for kind, share in live.items():
            settings = detector(dead_time="5 us", paralysable=kind)
            self.assert_close(self.image(FLAT, *settings, "detector.noise=off"), PHOTONS * share, 1e-3)
            flat = self.check(FLAT, *settings)
            self.assert_close(flat["reading"], PHOTONS * share, 1e-3)
            image = self.image(FLAT, *settings)
            self.assert_close(image.mean() / (PHOTONS * share), 1, 0.002)
            self.assert_close(image.var() / image.mean() / fano[kind], 1, 0.03)

    def test_tiles_leave_no_seam(self):
        """Only a literal run makes a wide image in one piece, or keeps to a given tile."""
        settings = detector(charge_cloud="35 um", thresholds="6, 30 keV", dead_time="1 us", gain_spread=0.1)
        literal, wide = "simulation.oversample=1", [*settings, "detector.pixels=701, 23", "simulation.seed=1"]
        self.assertEqual(self.check(FLAT, *wide)["tiles"], [2, 1])
        whole = self.image(FLAT, *wide, literal, "simulation.tile=701, 23")
        self.assertLess(np.mean(whole != self.image(FLAT, *wide)), 1e-3)
        whole, tiled = (
            self.image(EDGE, *settings, literal, *more) for more in ([], ["simulation.tile=70,50"])
        )
        self.assertLess(np.mean(whole != tiled), 1e-3)

    def test_slips_are_refused(self):
        for words, keys in {
            "needs a threshold": {"charge_cloud": "20 um"},
            "pixels wide": {"charge_cloud": "20 mm", "thresholds": "5 keV"},
            "shorter than the exposure": {"dead_time": "120 ms"},
        }.items():
            self.assert_refused(FLAT, words, settings=detector(**keys))


if __name__ == "__main__":
    unittest.main()
