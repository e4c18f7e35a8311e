"""Default images behind gratings, against waves in double precision and closed forms."""

import unittest

import numpy as np
from harness import HC, CommandTest

WAVELENGTH = HC / 25
K = 2 * np.pi / WAVELENGTH
PERIOD, GAP, HEIGHT, DELTA = 4e-6, 0.14, 1e-7, 4e-7
SHEAR = WAVELENGTH * GAP / PERIOD
SCENE = f"""
    [source]
    energy = 25 keV
    [material phase]
    delta = {np.pi / 2 / K / HEIGHT:.14g}
    beta = 0
    [material dark]
    delta = 0
    beta = {2 / K / HEIGHT:.14g}
    [material light]
    delta = {DELTA}
    beta = 2e-10
    [grating g1]
    period = {PERIOD} m
    thickness = {HEIGHT} m
    material = phase
    distance = 2 cm
    [grating g2]
    period = {PERIOD} m
    thickness = {HEIGHT} m
    duty = 0.45
    material = dark
    distance = {0.02 + GAP} m
    [detector]
    pixels = 24, 1
    pixel_size = 50 um
    blur = 60 um
    distance = {0.02 + GAP} m
    [scan]
    type = stepping
    grating = g2
    steps = 5
"""
ROD = "[cylinder]\nradius = 0.3 mm\nposition = 13, 0, 0 um\nmaterial = light\n"
GRAINS = """
    [material foam]
    base = light
    grains = vacuum
    grain_radius = 2 um
    grain_share = 0.001
    [box]
    size = 50, 50, 10 mm
    material = foam
"""


def cone(rod_at, second_period=PERIOD):
    """Settings for a source grating 1 m away. Arguments are lengths of the equivalent parallel beam."""
    scales = [1 / (1 - reduced) for reduced in (rod_at, 0.05, 0.05 + GAP)]
    rod, first, second = scales
    lengths = {
        "source.distance": 1,
        "source.size": 5 * PERIOD / GAP,
        "source.grating_period": PERIOD / GAP,
        "cylinder.distance": rod - 1,
        "g1.distance": first - 1,
        "g1.period": PERIOD * first,
        "g2.distance": second - 1,
        "g2.period": second_period * second,
        "detector.distance": second - 1,
        "detector.pixel_size": 50e-6 * second,
        "detector.blur": 60e-6 * second,
    }
    return [f"{key}={value:.14g} m" for key, value in lengths.items()] + ["source.grating_duty=0.9"]


def wave_image(rod_at, first_at, second_period=PERIOD, scale=1, slits=0):
    """The steps from a finely sampled wave for each slit. The grid holds the first grating's edges."""
    pitch = PERIOD / 200
    x = (np.arange(96000) - 47999.5) * pitch
    f = np.fft.fftfreq(x.size, pitch)
    chord = 2 * np.sqrt(np.maximum(0.3e-3**2 - (x * scale - 13e-6) ** 2, 0))
    planes = [
        (first_at, np.where(x / PERIOD % 1 < 0.5, -1j, 1)),
        (rod_at, np.exp(-K * (2e-10 + 1j * DELTA) * chord)),
    ]
    planes.sort(key=lambda plane: plane[0])
    places = (np.arange(-slits, slits + 1) - 0.05) * PERIOD / GAP * bool(slits)
    weights = np.exp(-4 * np.log(2) * (places * GAP / PERIOD / 5) ** 2)
    light = 0
    for place, weight in zip(places, weights / weights.sum(), strict=True):
        wave = 1
        for (z, through), end in zip(planes, [planes[1][0], first_at + GAP], strict=True):
            turns = (end - z) * f * (place - WAVELENGTH * f / 2)
            wave = np.fft.ifft(np.fft.fft(wave * through) * np.exp(2j * np.pi * turns))
        light = light + weight * abs(wave) ** 2
    light = np.fft.ifft(np.fft.fft(light) * np.sinc(f * 0.1 * PERIOD * bool(slits))).real
    response = np.sinc(f * 50e-6) * np.exp(-((np.pi * f * 60e-6) ** 2) / (4 * np.log(2)))
    steps = []
    for step in range(5):
        edges = (np.append(x, x[-1] + pitch) - pitch / 2) / second_period - step / 5
        covered = np.diff(np.floor(edges) * 0.45 + np.minimum(edges % 1, 0.45)) * second_period / pitch
        image = np.fft.ifft(np.fft.fft(light * (1 + np.expm1(-4) * covered)) * response).real
        steps.append(np.interp((np.arange(24) - 11.5) * 50e-6, x, image))
    return np.array(steps)


def visibility(steps):
    series = np.fft.fft(steps, axis=0)
    return 2 * abs(series[1]) / series[0].real


class Gratings(CommandTest):
    def assert_like_wave(self, expected, method, *settings):
        self.assertEqual(self.check(SCENE + ROD, *settings)["passes"][0]["method"], method)
        error = (self.image(SCENE + ROD, *settings)[:, 0] - expected) / expected.mean()
        self.assertLess(np.sqrt(np.mean(error**2)), 1e-3)

    def test_rod_before_the_gratings(self):
        self.assert_like_wave(wave_image(0, 0.05, slits=8), "harmonics", *cone(0))

    def test_rod_between_the_gratings(self):
        self.assert_like_wave(wave_image(0.1, 0.05, scale=1 / 0.9, slits=8), "harmonics", *cone(0.1))

    def test_moire_of_unlike_periods(self):
        steps = self.image(SCENE, *(setting for setting in cone(0, 4.04e-6) if "cylinder" not in setting))
        beside_rod = np.r_[:3, 21:24]
        self.assert_close(steps[:, 0, beside_rod], wave_image(0, 0.05, 4.04e-6, slits=8)[:, beside_rod], 5e-4)

    def test_a_coherent_edge_along_the_bars_takes_waves(self):
        self.assertEqual(self.check(SCENE + ROD)["passes"][0]["method"], "wave")

    def test_turning_everything_turns_the_image(self):
        scene = SCENE + "[sphere]\nradius = 0.3 mm\nmaterial = light\n"
        upright = self.image(scene, "g2.period=4.04 um")
        turned = [f"{name}.rotation=0, 0, 90 deg" for name in ("g1", "g2")]
        lying = self.image(scene, "g2.period=4.04 um", "detector.pixels=1, 24", *turned)
        self.assert_close(lying[:, :, 0], upright[:, 0], 1e-3)

    def test_a_turned_analyser_steps_along_its_bars(self):
        angle = np.arcsin(PERIOD / 5 / 50e-6 / 4)
        settings = [f"g2.rotation=0, 0, {angle:.14g} rad", f"g2.period={PERIOD * np.cos(angle):.14g} m"]
        steps = self.image(SCENE, "detector.pixels=2, 12", *settings)
        self.assertGreater(visibility(steps).min(), 0.5)
        self.assert_close(steps[1:, 4:], steps[:-1, :-4], 1e-4)

    def test_a_grid_passes_its_open_share(self):
        steps = self.image(SCENE, "g2.pattern=grid", "g2.duty=0.45, 0.3", "g1.material=vacuum")
        self.assert_close(steps, 0.55 * 0.7 + (1 - 0.55 * 0.7) * np.exp(-4), 1e-4)

    def test_tall_bars_shade_a_cone_unless_bent(self):
        cone = ["source.distance=84 cm", "g1.material=vacuum", "g2.material=opaque", "g2.thickness=100 um"]
        cone += ["detector.centre=10, 0 mm"]
        slopes = 10e-3 + (np.arange(24) - 11.5) * 50e-6
        self.assert_close(self.image(SCENE, *cone)[0, 0], 0.55 - slopes * 100e-6 / PERIOD, 1e-3)
        self.assert_close(self.image(SCENE, *cone, "g2.bend_radius=1 m"), 0.55, 1e-3)
        literal = self.image(SCENE, *cone, "g2.bend_radius=1 m", "simulation.oversample=1001, 1")
        self.assert_close(literal, 0.55, 3e-3)

    def test_check_gives_visibility_and_sensitivity(self):
        fringes = self.check(SCENE)["fringes"]
        steps = self.image(SCENE, "scan.steps=32", "detector.pixels=1, 1")
        self.assertAlmostEqual(fringes["visibility"], visibility(steps).item(), delta=1e-3)
        self.assertAlmostEqual(fringes["angular_sensitivity"] / (2 * np.pi * GAP / PERIOD), 1)

    def test_dilute_grains_follow_the_closed_form(self):
        settings = ["scan.steps=32", "detector.pixels=1, 1", "simulation.slices=1"]
        ratio = visibility(self.image(SCENE + GRAINS, *settings)) / visibility(self.image(SCENE, *settings))
        along = np.linspace(-4e-6, 4e-6, 4001)
        apart = np.minimum(np.hypot(along, np.array([[0], [SHEAR]])) / 2e-6, 2)
        covariances = 0.001 * (1 - 0.75 * apart + apart**3 / 16).sum(axis=1) * (along[1] - along[0])
        expected = -((K * DELTA) ** 2) * 10e-3 * (covariances[0] - covariances[1])
        self.assertAlmostEqual(np.log(ratio.item()) / expected, 1, delta=0.01)

    def test_impossible_grains_are_refused(self):
        self.assert_refused(SCENE + GRAINS, "grain_share", settings=["foam.grain_share=1.2"])
        self.assert_refused(SCENE + GRAINS, "within itself", settings=["foam.grains=light"])
        self.assert_refused(SCENE + GRAINS, "must be sampled", settings=["simulation.oversample=100, 1"])


if __name__ == "__main__":
    unittest.main()
