"""Doses against NIST and chords, the observer against a matched filter, and curves against closed forms."""

import unittest

import nist
import numpy as np
from doses import BALL, BEAD, CENTRE, RADIUS, coefficients, dose_at
from harness import CommandTest
from matched_filter import CAMERA, INCLUSION, assess, measured_snr


def mean_doses(materials, source=np.inf, bead=CENTRE):
    """Of the ball's water and of the bead."""
    cube = np.moveaxis(np.mgrid[-1:1:50j, -1:1:50j, -1:1:50j], 0, -1).reshape(-1, 3) * 0.98
    unit = cube[np.linalg.norm(cube, axis=1) < 1]
    water = RADIUS * unit[np.linalg.norm(RADIUS * unit - bead, axis=1) > BEAD]
    return np.array(
        [dose_at(points, materials, source, bead).mean() for points in (water, bead + BEAD * unit)]
    )


class Assess(CommandTest):
    def point(self, text, feature, *settings, flags=()):
        return assess(self, text, feature, *settings, flags=flags)["points"][0]

    def test_kerma_and_the_dose_of_a_thin_sample_follow_nist(self):
        thin = "ball.radius=0.5 um", "bead.material=vacuum", "source.weights="
        over = f"--over=source.energy={','.join(map(str, nist.ENERGIES))}keV"
        points = assess(self, BALL, "ball", *thin, flags=[over])["points"]
        for point, energy in zip(points, nist.ENERGIES, strict=True):
            self.assertEqual(point["values"], {"source.energy": energy})
            self.assertAlmostEqual(
                point["air_kerma"] / nist.gray(5e8, energy, nist.AIR_ABSORPTION), 1, delta=0.02
            )
            self.assertAlmostEqual(
                point["dose"]["ball"] / nist.gray(5e8, energy, nist.WATER_ABSORPTION), 1, delta=0.02
            )

    def test_each_body_of_a_thick_sample_has_its_dose_in_a_cone_and_over_a_scan(self):
        materials = coefficients(self, "water"), coefficients(self, "bone")
        point = self.point(BALL, "bead", "source.distance=60 mm")
        doses = np.array([point["dose"]["ball"], point["dose"]["bead"]])
        self.assert_close(doses / mean_doses(materials, 0.06), 1, 0.01)
        masses = np.array([(RADIUS**3 - BEAD**3) * materials[0][2], BEAD**3 * materials[1][2]])
        self.assertAlmostEqual(point["sample_dose"] * masses.sum() / (masses @ doses), 1, delta=0.005)

        scan = "scan.type=tomography", "scan.frames=720", "scan.range=360 deg", "scan.flats=5"
        point = self.point(BALL, "bead", *scan)
        places = [[5e-3 * np.sin(a), CENTRE[1], 5e-3 * np.cos(a)] for a in np.arange(7) * 2 * np.pi / 7]
        frame = np.mean([mean_doses(materials, bead=np.array(place)) for place in places], 0)
        self.assert_close(np.array([*point["dose"].values()]) / (720 * frame), 1, 0.01)
        self.assertAlmostEqual(point["frame"]["dose"]["bead"] * 720 / point["dose"]["bead"], 1)

    def test_only_what_lies_ahead_of_the_sample_shields_it(self):
        plain = self.point(BALL, "bead", "source.energy=20 keV", "source.weights=")
        mu = coefficients(self, "al")[0][0]
        optics = "    [filter ahead]\n    thickness = 0.5 mm\n    material = al\n"
        optics += "    [filter behind]\n    thickness = 1 mm\n    material = al\n    distance = 11 mm\n"
        optics += "    [grating mask]\n    period = 0.1 mm\n    duty = 0.3\n    thickness = 1 mm\n"
        optics += "    material = al\n    distance = -20 mm\n"
        point = self.point(BALL + optics, "bead", "source.energy=20 keV", "source.weights=")
        passing = np.exp(-mu * 0.5e-3) * (0.7 + 0.3 * np.exp(-mu * 1e-3))
        self.assertEqual([*point["dose"]], ["ball", "bead"])
        self.assertAlmostEqual(point["air_kerma"] / plain["air_kerma"], passing, 4)
        self.assertAlmostEqual(point["dose"]["bead"] / plain["dose"]["bead"], passing, 4)

    def test_a_narrow_beam_gives_a_large_body_what_it_loses(self):
        mu, absorption, density = coefficients(self, "water")
        beam = "source.energy=20 keV", "source.weights=", "bead.position=0, 30, 0 mm"
        pencils = {
            "source.beam_size=0.1 mm": np.pi / 4 / np.log(2) * 1e-8,
            "aperture slits.size=0.1, 0.2 mm": 2e-8,
        }
        for setting, area in pencils.items():
            taken = (
                5e14
                * area
                * 20
                * nist.JOULES_PER_KEV
                * absorption[0]
                / mu[0]
                * -np.expm1(-mu[0] * 2 * RADIUS)
            )
            dose = self.point(BALL, "ball", *beam, setting)["dose"]["ball"]
            self.assertAlmostEqual(dose * density * 4 / 3 * np.pi * RADIUS**3 / taken, 1, delta=0.005)

    def test_a_matched_filter_on_noisy_images_finds_the_ratio(self):
        for settings in [], CAMERA:
            predicted = self.point(INCLUSION, "pore", *settings)["snr"]
            measured = measured_snr(self, INCLUSION, [*settings], ["pore.material=al"], 500)
            self.assertAlmostEqual(predicted / measured, 1, delta=0.1)

    def test_the_ratio_is_that_of_converged_images_and_reaches_five_as_told(self):
        wide = "detector.pixels=150, 110", "detector.type=integrating", "detector.read_noise=900 keV"
        wide += "source.energy=30 keV", "pore.position=200, 500, 0 um"
        point = self.point(INCLUSION, "pore", *wide)
        near = "detector.noise=off", "detector.pixels=20", "detector.centre=280, 700 um"
        near += ("simulation.tolerance=0.01 %",)
        present = self.image(INCLUSION, *wide, *near)
        absent = self.image(INCLUSION, *wide, *near, "pore.material=al")
        snr = np.sqrt(np.sum((present - absent) ** 2 / (15 * (present + absent) + 900**2)))
        self.assertAlmostEqual(point["snr"] / snr, 1, delta=0.02)
        self.assertAlmostEqual(point["contrast"] / abs(present / absent - 1).max(), 1, delta=0.05)
        again = self.point(INCLUSION, "pore", *wide, f"detector.exposure={point['snr_5']['exposure']} s")
        self.assertAlmostEqual(again["snr"], 5, delta=0.02)
        self.assertAlmostEqual(again["dose"]["rod"] / point["snr_5"]["dose"]["rod"], 1, 5)

    def test_mtf_noise_dqe_and_resolution_have_their_closed_forms(self):
        panel = "detector.type=integrating", "detector.sensor=si", "detector.thickness=0.3 mm"
        panel += "detector.absorption=total", "detector.blur=50 um", "detector.read_noise=300 keV"
        point = self.point(INCLUSION, "pore", *panel, "source.energy=20 keV", "source.size=200, 15 um")
        stopped = -np.expm1(-coefficients(self, "si")[0][0] * 0.3e-3)
        photons, sigma = 2e15 * 0.01 * (20e-6 * 5 / 7) ** 2, 50e-6 / np.sqrt(8 * np.log(2))

        def mtf(frequency):
            return np.sinc(frequency * 20e-6) * np.exp(-2 * (np.pi * sigma * frequency) ** 2)

        curves = {name: np.array(values) for name, values in point["detector"]["x"].items()}
        frequency = curves["frequency"]
        power = photons * stopped * 20**2 * sum(mtf(frequency + n / 20e-6) ** 2 for n in (-1, 0, 1)) + 300**2
        self.assertAlmostEqual(frequency[-1], 25e3)
        self.assert_close(curves["mtf"], mtf(frequency), 1e-6)
        self.assert_close(curves["nps"] / (power * 20e-6**2), 1, 1e-4)
        self.assert_close(curves["dqe"], photons * (stopped * 20 * mtf(frequency)) ** 2 / power, 1e-4)

        enlargement = 0.7 / 0.5001
        x, y = point["resolution"]["x"], point["resolution"]["y"]
        widths = np.array([20e-6, 50e-6, 200e-6 * (enlargement - 1)]) / enlargement
        self.assert_close(
            [x["pixel"], x["detector"], x["source"], x["fwhm"]], [*widths, np.hypot.reduce(widths)], 1e-9
        )
        self.assertEqual((x["limit"], y["limit"]), ("source", "detector"))
        spot = np.exp(-((np.pi * widths[2] * x["mtf_10"]) ** 2) / 4 / np.log(2))
        self.assertAlmostEqual(mtf(x["mtf_10"] / enlargement) * spot, 0.1, 3)

    def test_a_held_dose_allows_a_long_dead_time(self):
        settings = "detector.type=counting", "detector.dead_time=2 us"
        (point,) = assess(self, INCLUSION, "pore", *settings, flags=["--dose=10mGy"])["points"]
        self.assert_close(point["sample_dose"], 0.01, 1e-9)

    def test_a_grid_holds_the_dose_and_names_its_best_point(self):
        grid = ["--over=source.energy=15 keV to 35 keV step 10 keV", "--over=pore.material=vacuum,cu"]
        grid += ["--over=pore.position.x=0, 50 um", "--dose=10mGy"]
        report = assess(self, INCLUSION, "pore", "detector.exposure=", flags=grid)
        points = report["points"]
        self.assertEqual(
            points[7]["values"], {"source.energy": 25, "pore.material": "cu", "pore.position.x": 5e-5}
        )
        self.assert_close([point["sample_dose"] for point in points], 0.01, 1e-9)
        self.assertEqual(report["best"], max(points, key=lambda point: point["snr"]))
        alone = "source.energy=25 keV", "pore.material=cu", "pore.position=50, -20, 100 um"
        point = self.point(INCLUSION, "pore", *alone, f"detector.exposure={points[7]['exposure']} s")
        self.assertAlmostEqual(point["snr"] / points[7]["snr"], 1, 5)
        self.assertAlmostEqual(point["sample_dose"], 0.01, 7)
        text = self.syrisc(
            "assess", *self.scene(INCLUSION), "--feature=pore", grid[1], "--plot=grid.svg"
        ).stdout
        self.assertRegex(text, r"\ncu .* best\n")
        self.assertIn("primary photons", text)
        self.assertIn("<svg", (self.folder / "grid.svg").read_text())

    def test_one_component_leaves_the_others_at_their_default(self):
        bare = "source.size=", "detector.blur="
        over = ["--over=source.size.y=10,30um", "--over=detector.blur.x=0.03,0.04mm"]
        point = assess(self, INCLUSION, "pore", *bare, flags=over)["points"][3]
        alone = self.point(INCLUSION, "pore", "source.size=0, 30 um", "detector.blur=40, 0 um")
        self.assertAlmostEqual(point["snr"] / alone["snr"], 1, 6)

    def test_the_frames_of_sweeps_and_distances_add_up(self):
        both = ["--over=detector.distance=0.1, 0.3 m"]
        parts = assess(self, INCLUSION, "pore", flags=both)["points"]
        sweep = "scan.type=sweep", "scan.key=detector.distance", "scan.values=0.1, 0.3 m"
        for settings in sweep, ["detector.distance=0.1, 0.3 m"]:
            point = self.point(INCLUSION, "pore", *settings)
            self.assertAlmostEqual(point["snr"] / np.hypot(*(part["snr"] for part in parts)), 1, 3)
            self.assertAlmostEqual(point["air_kerma"] / sum(part["air_kerma"] for part in parts), 1, 3)

    def test_a_feature_like_its_host_is_never_seen(self):
        point = self.point(INCLUSION, "pore", "pore.material=al")
        self.assertEqual((point["snr"], point["snr_5"]["exposure"]), (0, None))

    def test_refusals_say_what_to_add(self):
        pore = "--feature=pore"
        for flags, words in (
            ([], "add --feature BODY"),
            (["--feature=bubble"], "one of: rod, pore"),
            ([pore, "--over=source.energy="], "add a list or a range"),
            ([pore, "--over=source.energy=20 keV to 30 keV"], "A to B step S"),
            ([pore, "--set=source.flux="], "flux = 1e10"),
            ([pore, "--set=detector.exposure="], "or give --dose"),
            ([pore, "--over=source.size.z=1,2um"], "only x and y"),
            ([pore, "--over=pore.radius.x=1,2um"], "whole value"),
            ([pore, "--over=simulation.tile.x=8,16"], "give simulation.tile"),
            ([pore, "--over=detector.distance=0.1,0.2"], "0.1 needs a unit"),
            ([pore, "--dose=10"], "mGy"),
            ([pore, "--dose=1Gy", "--over=detector.exposure=1, 2 s"], "--dose sets the exposure"),
            ([pore, "--plot=plot.pdf"], ".png"),
        ):
            self.assertIn(words, self.syrisc("assess", *self.scene(INCLUSION), *flags, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
