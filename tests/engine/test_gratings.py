"""Default images behind gratings, against waves in double precision and closed forms."""

import json
import re
import unittest
from dataclasses import replace

import numpy as np
from harness import HC, CommandTest
from interferometers import Grating, Rod, Setup

WAVELENGTH = HC / 25
K = 2 * np.pi / WAVELENGTH
PERIOD, GAP, HEIGHT, DELTA = 4e-6, 0.14, 1e-7, 4e-7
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
QUARTER, DARK = -0.5j * np.pi, -2 + 0j
FIRST, SECOND = Grating(GAP, PERIOD, 0.5, QUARTER), Grating(0, PERIOD, 0.45, DARK)
UNLIKE = replace(SECOND, period=4.04e-6)
GRID = PERIOD / 200, 96000


def rod(path, place=13e-6):
    return Rod(path, 0.3e-3, place)


def talbot_lau(*parts, **keys):
    return Setup(
        list(parts), source=1, spot=3 * PERIOD / GAP, slits=(PERIOD / GAP, 0.8), blur=60e-6, steps=5, **keys
    )


def visibility(steps):
    series = np.fft.fft(steps, axis=0)
    return 2 * abs(series[1]) / series[0].real


class WithASample(CommandTest):
    def assert_like_wave(self, setup, *grid, settings=(), darkest=0):
        self.assertIn("harmonics", self.check(setup.scene(), *settings)["passes"][0]["method"])
        expected = setup.images(*grid)
        image = self.image(setup.scene(), *settings).reshape(expected.shape)
        error = (image - expected) / np.maximum(
            expected.mean((1, 2), keepdims=True), darkest * expected.mean()
        )
        self.assertLess(np.sqrt(np.mean(error**2, (1, 2))).max(), 1e-3)

    def test_before_the_gratings(self):
        self.assert_like_wave(talbot_lau(rod(0.19), FIRST, SECOND), *GRID)

    def test_between_the_gratings(self):
        self.assert_like_wave(talbot_lau(rod(0.09), FIRST, SECOND), *GRID)

    def test_behind_the_gratings(self):
        parts = [replace(FIRST, path=0.2), replace(SECOND, path=0.06), rod(0.04)]
        self.assert_like_wave(Setup(parts, blur=30e-6, pixel=43e-6, steps=4, stepped=1), *GRID)

    def test_moire_of_unlike_periods(self):
        self.assert_like_wave(talbot_lau(rod(0.19), FIRST, UNLIKE), *GRID)
        self.assert_like_wave(talbot_lau(rod(0.15), FIRST, replace(SECOND, period=4.1e-6)), *GRID)

    def test_edges_in_a_plane_wave_beat_with_the_bars(self):
        self.assert_like_wave(Setup([rod(0.16), FIRST, SECOND], blur=60e-6, steps=5), *GRID)

    def test_in_double_precision(self):
        setup = Setup([rod(0.16), FIRST, UNLIKE], blur=60e-6)
        self.assert_like_wave(setup, *GRID, settings=["simulation.precision=double"])

    def test_pixels_that_resolve_the_fringes(self):
        self.assert_like_wave(Setup([Rod(0.16, 30e-6, 3e-6), FIRST], pixels=128, pixel=0.7e-6), *GRID)

    def test_two_phase_gratings(self):
        parts = [rod(0.45), Grating(0.43, PERIOD, 0.5, 2 * QUARTER), Grating(0.41, 4.12e-6, 0.5, 2 * QUARTER)]
        setup = Setup(parts, source=0.5, spot=9e-6, pixel=23e-6, pixels=64, blur=20e-6)
        self.assert_like_wave(setup, PERIOD / 200, 144000, 21)

    def test_edge_illumination(self):
        """So few source points leave the reference off in dark steps; release/masks.py holds those."""
        masks = Grating(0.34, 79e-6, 0.87, -3 - 2j, 5.53e-6), Grating(0.033, 79e-6, 0.8, -3 - 2j, 3.95e-6)
        setup = Setup(
            [masks[0], Rod(0.32, 0.2e-3, 31e-6, 8e-7), masks[1]], 18, 1.6, 70e-6, pixel=79e-6, pixels=12
        )
        self.assert_like_wave(replace(setup, steps=3, stepped=0), 79e-6 / 3000, 72000, 97, darkest=0.25)

    def test_dark_steps_are_held_to_their_own_brightness(self):
        masks = Grating(0.34, 79e-6, 0.8, -4 - 2j, 5.53e-6), Grating(0.033, 79e-6, 0.7, -4 - 2j, 3.95e-6)
        parts = [masks[0], Rod(0.32, 0.2e-3, 31e-6, 3e-7), masks[1]]
        setup = Setup(parts, 24, 1.6, 50e-6, pixel=79e-6, pixels=12, blur=60e-6, steps=3, stepped=0)
        self.assert_like_wave(setup, 79e-6 / 6000, 96000, 129)

    def test_edge_illumination_of_a_deep_sample(self):
        masks = Grating(0.34, 79e-6, 0.87, -3 - 2j, 5.53e-6), Grating(0.033, 79e-6, 0.8, -3 - 2j, 15.8e-6)
        rods = Rod(0.325, 0.155e-3, -237e-6, 1e-7, 1e-9), Rod(0.315, 0.16e-3, 237e-6, 1e-7, 1e-9)
        setup = Setup([masks[0], *rods, masks[1]], 18, 1.6, 70e-6, pixel=79e-6, pixels=12)
        self.assert_like_wave(setup, 79e-6 / 2000, 48000, 33)

    def test_filters_that_outgrow_the_memory_name_a_tolerance_that_fits(self):
        masks = Grating(0.34, 79e-6, 0.87, -3 - 2j, 5.53e-6), Grating(0.033, 79e-6, 0.8, -3 - 2j, 3.95e-6)
        parts = [masks[0], Rod(0.32, 0.2e-3, 31e-6, 8e-7), masks[1]]
        scene = self.scene(Setup(parts, 18, 1.6, 70e-6, pixel=79e-6, pixels=12, steps=3, stepped=0).scene())
        run = ("run", *scene, "-o", "a.npy", "--memory", "32MiB")
        message = self.syrisc(*run, status=2).stderr
        self.assertIn("filters", message)
        self.syrisc(*run, "--set", "simulation.tolerance=" + re.search(r"tolerance = (\S+ %)", message)[1])

    def test_masks_in_a_nearly_coherent_beam(self):
        masks = Grating(0.34, 79e-6, 0.87, -3 - 2j, 5.53e-6), Grating(0.033, 79e-6, 0.8, -3 - 2j, 3.95e-6)
        setup = Setup(
            [masks[0], Rod(0.32, 60e-6, 31e-6, 1e-7), masks[1]], 18, 1.6, 9e-6, pixel=79e-6, pixels=3
        )
        self.assert_like_wave(setup, 79e-6 / 3000, 36000, 33)

    def test_dark_steps_of_masks_in_a_fully_coherent_beam(self):
        masks = Grating(0.34, 79e-6, 0.87, -3 - 2j, 5.53e-6), Grating(0.033, 79e-6, 0.8, -3 - 2j, 3.95e-6)
        parts = [masks[0], Rod(0.32, 0.2e-3, 31e-6, 8e-7), masks[1]]
        setup = Setup(parts, 18, 1.6, pixel=79e-6, pixels=12, steps=3, stepped=0)
        for image, expected in zip(
            self.image(setup.scene()), setup.images(79e-6 / 12000, 576000), strict=True
        ):
            self.assert_converged(image, expected)

    def test_a_mask_whose_beamlets_are_resolved(self):
        parts = [Grating(0.4, 49e-6, 0.8, -3 - 2j), Rod(0.385, 0.3e-3, 31e-6, 8e-7)]
        self.assert_like_wave(
            Setup(parts, 20, 0.6, 10e-6, pixel=18.3e-6, pixels=64, blur=9e-6), 49e-6 / 500, 32000, 21
        )

    def test_turned_gratings(self):
        setup = Setup([rod(0.16), FIRST, UNLIKE], blur=60e-6, steps=3)
        self.assert_like_wave(replace(setup, angle=0.4, rows=6, pixels=20), *GRID)
        self.assert_like_wave(replace(setup, angle=np.pi / 2, rows=24, pixels=1), *GRID)

    def test_tall_bars_in_a_cone(self):
        tall = replace(SECOND, height=90e-6)
        self.assert_like_wave(talbot_lau(rod(0.19), FIRST, tall), *GRID)
        self.assert_like_wave(talbot_lau(rod(0.19, 12.013e-3), FIRST, tall, centre=12e-3), *GRID)

    def test_bent_bars(self):
        bent = replace(SECOND, height=90e-6, bend=1.4)
        self.assert_like_wave(talbot_lau(rod(0.19, 12.013e-3), FIRST, bent, centre=12e-3), *GRID)

    def assert_separates(self, setup, pattern, *grid):
        """With a second rod across the first, the wave is the product of one along x and the same along y."""
        crossed = replace(setup, angle=np.pi / 2).section(9, setup.parts[0])
        settings = [f"p1.pattern={pattern}", f"detector.pixels={setup.pixels}"]
        line = setup.images(*grid)[0, 0]
        self.assertIn("harmonics", self.check(setup.scene() + crossed, *settings)["passes"][0]["method"])
        self.assert_converged(self.image(setup.scene() + crossed, *settings), np.outer(line, line))

    def test_a_checkerboard(self):
        parts = [Rod(0.06, 25e-6, 3e-6), Grating(0.043, PERIOD, 0.5, 2 * QUARTER)]
        self.assert_separates(
            Setup(parts, pixel=1.3e-6, pixels=48, blur=1.6e-6), "checkerboard", PERIOD / 200, 32000
        )

    def test_a_grid_of_holes(self):
        parts = [Rod(0.3, 0.1e-3, 7e-6, 1e-7), Grating(0.28, 30e-6, 0.6, -12 + 0j)]
        self.assert_separates(Setup(parts, pixel=9.7e-6, pixels=32, blur=14e-6), "grid", 30e-6 / 500, 32000)

    def test_a_long_rim_takes_few_samples_along_it(self):
        """A bead far aside lets the sample change along the bars, so that they are sampled at all."""
        setup = replace(talbot_lau(Rod(0.19, 2.3e-3, 13e-6), FIRST, SECOND), pixels=160, rows=130, steps=1)
        bead = "[sphere]\nradius = 0.3 mm\nposition = 9, 0, 0 mm\nmaterial = m0\n"
        self.assert_converged(self.image(setup.scene() + bead), setup.images(PERIOD / 100, 216000)[0])

    def test_a_spectrum_is_the_sum_of_its_lines_in_each_bin(self):
        scene = talbot_lau(rod(0.19), FIRST, SECOND).scene()
        counting = [
            "detector.type=counting",
            "detector.noise=off",
            "source.flux=1e12 ph/s/mm2",
            "detector.exposure=1 s",
        ]
        lines = []
        for energy in 21, 24, 29:
            gratings = (replace(part, exponent=part.exponent * energy / 25) for part in (FIRST, SECOND))
            lines.append(talbot_lau(rod(0.19), *gratings, energy=energy).images(*GRID))
        self.assert_converged(self.image(scene, "source.energy=21, 24, 29 keV"), np.mean(lines, 0))
        bins = self.image(scene, *counting, "source.energy=21, 24, 29 keV", "detector.thresholds=10, 26 keV")
        for found, expected in (bins[:, 0], lines[0] + lines[1]), (bins[:, 1], lines[2]):
            self.assert_converged(found / found.mean(), expected / expected.mean())

    def test_noise_follows_each_step(self):
        scene = replace(talbot_lau(rod(0.19), FIRST, SECOND), steps=3, rows=400).scene()
        camera = ["detector.type=integrating", "source.flux=1e7 ph/s/mm2", "detector.exposure=1 s"]
        camera += ["source.energy=21, 29 keV"]
        relative = self.image(
            scene, "source.energy=21, 29 keV", "source.weights=21, 29", "detector.pixels=24, 1"
        )
        row = self.image(scene, *camera, "detector.noise=off", "detector.pixels=24, 1")
        self.assert_converged(row / row.mean(), relative / relative.mean())
        camera += ["m0.delta=1e-9"]  # so many rows of strong rims would take a minute
        mean = self.image(scene, *camera, "detector.noise=off")
        variances = np.var(self.image(scene, *camera) - mean, (1, 2)) / mean.mean((1, 2))
        self.assert_close(variances / variances.mean(), 1, 0.12)

    def test_bars_that_must_be_sampled(self):
        """A grating on the stage is a sample, and takes no harmonics."""
        setup = Setup([FIRST, UNLIKE], blur=60e-6, pixels=8, pixel=47e-6, steps=3)
        self.assertEqual(self.check(setup.scene(), "p0.stage=on")["passes"][0]["method"], "wave")
        self.assert_converged(self.image(setup.scene(), "p0.stage=on"), setup.images(*GRID))

    def test_stepping_inside_a_scan(self):
        setup = replace(talbot_lau(Rod(0.19, 0.2e-3, 0.27e-3), FIRST, SECOND), steps=3)
        scene = setup.scene().replace("type = stepping", "type = tomography\nframes = 3\nflats = 1")
        scan = self.image(scene, "scan.range=180 deg").reshape(3, 3, 1, 24)
        for view, angle in zip(scan, np.radians([0, 60, 120]), strict=True):
            turned = replace(setup.parts[0], place=0.27e-3 * np.cos(angle))
            self.assert_converged(view, replace(setup, parts=[turned, FIRST, SECOND]).images(*GRID))

    def test_steps_share_one_computation_however_they_are_asked_for(self):
        scene = self.scene(talbot_lau(rod(0.19), FIRST, SECOND).scene(), ())
        runs = [
            json.loads(self.syrisc("run", *scene, "-o", f"{number}.npy", "--json", *flags).stdout)
            for number, flags in enumerate([[], ["--frames=2:4"], ["--queues=2"]])
        ]
        self.assertEqual([run["devices"][0]["items"] for run in runs], [1, 1, 1])
        whole, part, queued = (np.load(self.folder / f"{number}.npy") for number in range(3))
        np.testing.assert_array_equal(part, whole[2:4])
        np.testing.assert_array_equal(queued, whole)

    def test_a_sample_that_moves_between_steps_shares_nothing(self):
        setup = replace(talbot_lau(rod(0.19), FIRST, SECOND), steps=3)
        drift = "[trajectory drift]\nvelocity = 40, 0, 0 um/s\n"
        steps = self.image(setup.scene() + drift, "p0.trajectory=drift", "scan.interval=1 s")
        for step in range(3):
            moved = replace(setup, parts=[rod(0.19, 13e-6 + 40e-6 * step), FIRST, SECOND])
            self.assert_converged(steps[step], moved.images(*GRID)[step])


class EmptyBeam(CommandTest):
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
        """At the defaults, and in a literal run, which samples the bars."""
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

    def test_check_gives_the_visibility_of_a_spectrum_and_of_each_energy(self):
        gold = [
            "g1.material=ni",
            "g1.thickness=4.3 um",
            "g2.material=au",
            "g2.thickness=40 um",
            "scan.steps=32",
        ]
        gold += ["detector.pixels=1, 1"]
        fringes = self.check(SCENE, *gold, "source.energy=19, 25, 33 keV")["fringes"]
        curves = [self.image(SCENE, *gold, f"source.energy={energy} keV").ravel() for energy in (19, 25, 33)]
        self.assert_close(np.array(fringes["visibility_by_energy"])[:, 1], [*map(visibility, curves)], 2e-3)
        self.assertAlmostEqual(fringes["visibility"], visibility(sum(curves)), delta=2e-3)

    def test_dark_steps_of_a_spectrum_are_the_mean_of_its_lines(self):
        masks = Grating(0.34, 79e-6, 0.8, -3, 5.53e-6), Grating(0.033, 79e-6, 0.7, -3, 3.95e-6)
        scene = Setup(list(masks), 18, 1.6, 70e-6, pixel=79e-6, pixels=2, steps=13, stepped=0).scene()
        gold = [f"p{number}.{key}" for number in "01" for key in ("material=au", "thickness=100 um")]
        energies = np.arange(15, 36)
        lines = [self.image(scene, *gold, f"source.energy={energy} keV") for energy in energies]
        steps = self.image(scene, *gold, f"source.energy={', '.join(map(str, energies))} keV")
        self.assertLess(steps.min(), steps.mean() / 15)
        self.assert_converged(steps, np.mean(lines, 0))

    def test_a_tilted_grating_is_one_of_finer_and_slanted_bars(self):
        tilt, height = 0.6, 2e-6
        settings = [f"g2.rotation=0, {tilt}, 0 rad", f"g2.thickness={height} m"]
        settings += ["g2.material=opaque", "g1.material=vacuum", "detector.pixels=1, 1"]
        self.assertEqual(self.check(SCENE, *settings)["passes"][0]["method"], "harmonics")
        self.assert_close(self.image(SCENE, *settings), 0.55 - height * np.tan(tilt) / PERIOD, 1e-3)


if __name__ == "__main__":
    unittest.main()
