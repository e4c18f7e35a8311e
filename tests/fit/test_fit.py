"""`syrisc fit` finds the values that made an image, and says how well it knows them."""

import json
import unittest

import numpy as np
from harness import HC, CommandTest
from PIL import Image

BEAD = """
[source]
energy = 20 keV
flux = 2e10 ph/s/mm2
[material plastic]
base = pmma
density = 1.19 g/cm3
[sphere bead]
radius = 15 um
position = 1, -1, 0 um
material = plastic
[detector]
type = counting
pixels = 48, 48
pixel_size = 1 um
distance = 10 cm
blur = 2 um
exposure = 100 ms
"""
ODD_BEAD = (
    "source.energy=17.3keV",
    "source.flux=3e10ph/s/mm2",
    "plastic.density=1.23g/cm3",
    "bead.radius=17.7um",
    "bead.position=2.3, -1.1, 0 um",
    "detector.pixels=67, 53",
    "detector.pixel_size=1.1um",
    "detector.distance=13.7cm",
    "detector.blur=2.3um",
)
ODD_TRUTH = {
    "bead.radius": 17.7e-6,
    "detector.distance": 0.137,
    "detector.blur": 2.3e-6,
    "plastic.density": 1230,
}
SHEET = """
[source]
energy = 20 keV
flux = 1e10 ph/s/mm2
[material grey]
delta = 0
beta = 1e-7
[filter sheet]
thickness = 40 um
material = grey
[detector]
type = counting
pixels = 48, 48
pixel_size = 1 um
distance = 0 m
exposure = 100 ms
"""
RODS = """
[source]
energy = 20, 60 keV
weights = 0.9, 0.1
[cylinder core1]
radius = 5 um
position = -9, 0, 3 um
material = au
[cylinder core2]
radius = 5 um
position = 8, 0, -4 um
material = au
[detector]
pixels = 48, 1
pixel_size = 1 um
distance = 5 mm
blur = 2 um
[scan]
type = tomography
frames = 8
"""
MU = 4 * np.pi * 1e-7 * 20 / HC


class Fit(CommandTest):
    def attempt(self, text, measured, *words, start=(), status=0):
        if isinstance(measured, np.ndarray):
            np.save(self.folder / "measured.npy", measured)
            measured = "measured.npy"
        scene, *settings = self.scene(text, start)
        return self.syrisc("fit", scene, measured, *settings, *words, status=status)

    def fit(self, *arguments, **choices):
        return json.loads(self.attempt(*arguments, "--json", **choices).stdout)

    def assert_found(self, report, truth, within):
        """Each value lies within four of its errors, and those are below a share of it."""
        self.assertTrue(report["converged"])
        self.assertEqual(list(report["values"]), list(truth))
        for key, value in truth.items():
            found = report["values"][key]
            self.assertLess(abs(found["value"] - value), 4 * found["error"], key)
            self.assertLess(found["error"], within * abs(value), key)

    def test_a_noisy_bead_is_found_from_fringes_that_do_not_meet(self):
        measured = self.image(BEAD, "simulation.seed=1")
        truth = {
            "bead.radius": 15e-6,
            "bead.position.x": 1e-6,
            "detector.blur": 2e-6,
            "plastic.density": 1190,
        }
        start = "bead.radius=12um", "bead.position=0,-1,0um", "detector.blur=3um", "plastic.density=1g/cm3"
        report = self.fit(BEAD, measured, "--vary", *truth, start=start)
        self.assert_found(report, truth, 0.03)
        self.assertAlmostEqual(report["chi_squared"], 1, delta=0.12)
        self.assertEqual((report["indistinguishable"], report["warnings"]), ([], []))
        self.assertEqual(report["files"], ["scene-fitted.ini", "scene-fitted.png"])
        self.assertGreater(np.asarray(Image.open(self.folder / "scene-fitted.png")).std(), 20)
        self.syrisc("run", "scene-fitted.ini", "--set=detector.noise=off", "-q", "-o", "model.npy")
        rms = np.sqrt(np.mean((np.load(self.folder / "model.npy") - measured) ** 2))
        self.assertAlmostEqual(rms / report["rms"], 1, delta=0.002)

    def test_the_error_is_that_of_the_photons(self):
        """The thickness of a sheet is -ln(mean / beam) / mu, and N photons give it to 1 / (mu sqrt(N))."""
        measured = np.random.default_rng(2).poisson(1000 * np.exp(-MU * 50e-6), (48, 48))
        for noise in "scene", "even", "photons":
            found = self.fit(SHEET, measured, "--vary=sheet.thickness", f"--noise={noise}")["values"]
            error = 1 / (MU * np.sqrt(measured.sum()))
            self.assertAlmostEqual(found["sheet.thickness"]["error"] / error, 1, delta=0.06)
            self.assertAlmostEqual(
                found["sheet.thickness"]["value"], -np.log(measured.mean() / 1000) / MU, delta=error / 10
            )

    def test_noise_that_pixels_share_widens_the_error(self):
        """Each pixel is the sum of four draws, so the mean is four times as uncertain as theirs."""
        draws = np.random.default_rng(3).normal(0, 5, (48, 48))
        noise = sum(np.roll(draws, shift, (0, 1)) for shift in np.ndindex(2, 2))
        found = self.fit(SHEET, 400 + noise, "--vary=sheet.thickness", "--noise=even")["values"]
        self.assertAlmostEqual(found["sheet.thickness"]["error"] / (4 * 5 / 48 / 400 / MU), 1, delta=0.15)

    def test_values_that_act_alike_are_named(self):
        keys = "sheet.thickness", "source.flux"
        report = self.fit(SHEET, self.image(SHEET, "sheet.thickness=50um"), "--vary", *keys)
        self.assertEqual(report["indistinguishable"], [list(keys)])
        self.assertEqual([report["values"][key]["error"] for key in keys], [None, None])

    def test_values_that_act_nearly_alike_are_found_despite_rough_slopes(self):
        measured = self.image(BEAD, *ODD_BEAD, "detector.noise=off")
        start = "bead.radius=23.01um", "detector.distance=10.96cm", "detector.blur=2.99um"
        start = *ODD_BEAD, *start, "plastic.density=0.861g/cm3"
        found = self.fit(BEAD, measured, "--vary", *ODD_TRUTH, start=start)["values"]
        for key, value in ODD_TRUTH.items():
            self.assertAlmostEqual(found[key]["value"] / value, 1, delta=0.015, msg=key)

    def test_a_size_whose_edges_lie_far_apart_is_found(self):
        measured = self.image(BEAD, *ODD_BEAD, "simulation.seed=3")
        start = "bead.radius=12.39um", "detector.distance=17.81cm", "detector.blur=1.61um"
        start = *ODD_BEAD, *start, "plastic.density=1.599g/cm3"
        self.assert_found(self.fit(BEAD, measured, "--vary", *ODD_TRUTH, start=start), ODD_TRUTH, 0.03)

    def test_the_noise_is_that_of_the_fitted_scene(self):
        camera = "detector.type=integrating", "detector.gain=0.1/keV"
        measured = self.image(SHEET, *camera, "simulation.seed=7")
        report = self.fit(
            SHEET, measured, "--vary=detector.gain", start=(camera[0], "detector.gain=0.03/keV")
        )
        self.assertAlmostEqual(report["chi_squared"], 1, delta=0.12)

    def test_a_scale_of_the_gain_neither_hides_a_poor_fit_nor_feigns_one(self):
        measured, words = self.image(BEAD, "simulation.seed=8"), ("--vary=plastic.density", "--scale")
        self.assertEqual(self.fit(BEAD, 7 * measured, *words)["warnings"], [])
        self.assertEqual(self.fit(BEAD, measured / 2000, *words)["warnings"], [])
        report = self.fit(BEAD, measured / 2000, *words, start=["bead.radius=8um"], status=1)
        self.assertIn("blank image", report["failure"])

    def test_a_bound_holds(self):
        measured = self.image(SHEET, "sheet.thickness=50um")
        found = self.fit(SHEET, measured, "--vary=sheet.thickness=10:45um")["values"]["sheet.thickness"]
        self.assertEqual((found["value"], found["at_bound"]), (45e-6, True))

    def test_a_shared_radius_and_a_harmonic_from_a_cropped_masked_and_scaled_sinogram(self):
        measured = 300 * self.image(RODS)[1::2, 0, 4:44] + 20
        measured += np.random.default_rng(4).normal(0, 0.3, measured.shape)
        measured[:, 7], measured[2, 20] = 5000, np.nan
        np.save(self.folder / "mask.npy", np.arange(48)[None] != 11)
        flags = "--frames=1::2", "--crop=4:44", "--mask=mask.npy", "--scale", "--offset"
        start = "core1.radius=4um", "core2.radius=4.6um", "source.weights=1, 0"
        report = self.fit(RODS, measured, *flags, "--vary", "core*.radius", "source.weights", start=start)
        self.assertEqual(report["pixels"], 4 * 39 - 1)
        weights = report["values"].pop("source.weights")
        self.assertEqual((weights["value"][0], weights["error"][0]), (1, 0))
        self.assertLess(abs(weights["value"][1] - 1 / 9), 4 * weights["error"][1])
        report["values"] |= {name: report[name] for name in ("scale", "offset")}
        self.assert_found(report, {"core*.radius": 5e-6, "scale": 300, "offset": 20}, 0.2)

    def test_flats_and_darks_take_the_detectors_flaws_away(self):
        camera = "detector.type=integrating", "detector.gain=0.1/keV", "detector.offset=100"
        scan = "scan.type=time_series", "scan.frames=3", "scan.flats=2", "scan.darks=2", "scan.interval=1s"
        flaws = "detector.gain_spread=20%", "simulation.seed=5"
        self.syrisc("run", *self.scene(BEAD, camera + scan + flaws), "-q", "-o", "scan.h5")
        report = self.fit(BEAD, "scan.h5", "--vary=bead.radius", start=(*camera, *scan, "bead.radius=14um"))
        self.assert_found(report, {"bead.radius": 15e-6}, 0.002)
        self.assertAlmostEqual(report["chi_squared"], 1, delta=0.12)

    def test_each_distance_and_swept_value_has_its_own_image(self):
        series = (
            "detector.distance=5, 10 cm",
            "scan.type=sweep",
            "scan.key=source.energy",
            "scan.values=18, 20 keV",
        )
        measured = self.image(BEAD, *series, "simulation.seed=6")
        for file in "image.npy", measured.reshape(4, 48, 48):
            report = self.fit(BEAD, file, "--vary=bead.radius", start=(*series, "bead.radius=14.5um"))
            self.assert_found(report, {"bead.radius": 15e-6}, 0.001)

    def test_the_fitted_scene_finds_its_files_from_another_folder(self):
        (self.folder / "out").mkdir()
        self.write("grey, pale.txt", self.syrisc("material", "al").stdout)
        np.save(self.folder / "gains.npy", np.ones((2, 2)))
        start = "sheet.material='grey, pale.txt'", "detector.gain_map=gains.npy"
        for _ in range(2):
            self.fit(
                SHEET, np.full((48, 48), 900.0), "--vary=sheet.thickness", "-o", "out/best.ini", start=start
            )
        self.syrisc("run", "out/best.ini", "--set=detector.noise=off", "-q", "-o", "model.npy")
        self.assert_close(np.load(self.folder / "model.npy"), 900, 0.05)
        self.assertTrue((self.folder / "out" / "best.png").exists())

    def test_a_wall_along_the_beam_moves_between_the_samples(self):
        text = "[source]\nenergy = 10 keV\n[box]\nsize = 103.3, 1000, 100 um\nmaterial = al\n[simulation]\n"
        text += "propagator = none\n[detector]\npixels = 32, 8\npixel_size = 10 um\ndistance = 1 mm\n"
        report = self.fit(text, self.image(text), "--vary=box.size.x", start=["box.size=97, 1000, 100 um"])
        self.assert_close(report["values"]["box.size.x"]["value"], 103.3e-6, 5e-8)

    def test_a_part_of_a_scan_names_its_frames_and_an_edited_result_is_kept(self):
        self.syrisc("run", *self.scene(RODS), "--frames=1:8:3", "-o", "part.tif")
        fit = RODS, "part.tif", "--vary=detector.blur"
        for _ in range(2):
            report = self.fit(*fit, start=["detector.blur=2.4um"])
        self.assert_close(report["values"]["detector.blur"]["value"], 2e-6, 1e-8)
        self.assertIn("1:8:3", self.attempt(*fit, "--frames=0:3", status=2).stderr)
        fitted = self.folder / "scene-fitted.ini"
        fitted.write_text(fitted.read_text() + "; mine\n")
        self.assertIn("--force", self.attempt(*fit, status=2).stderr)

    def test_a_fit_that_has_not_converged_says_so(self):
        measured = self.image(BEAD)
        done = self.attempt(
            BEAD, measured, "--vary=bead.radius", "--evaluations=3", start=["bead.radius=13um"], status=1
        )
        self.assertIn("has not converged after 3 evaluations", done.stdout)
        self.assertIn("not converged", (self.folder / "scene-fitted.ini").read_text())
        report = self.fit(BEAD, measured, "--vary=plastic.density", start=["bead.radius=8um"], status=1)
        self.assertFalse(report["converged"])
        self.assertIn("blank image", report["failure"])

    def test_refusals(self):
        image = self.image(BEAD)
        self.write("mine.ini", "; notes")
        for measured, words, cause in (
            (image[:40], ["--vary=bead.radius"], "48 x 40 pixels"),
            (np.stack([image] * 3), ["--vary=bead.radius"], "3 frames"),
            (image, [], "--vary"),
            (image, ["--vary", "bead.radius", "bead.rotation.z"], "bead.rotation.z changes nothing"),
            (image, ["--vary=detector.spot_gain"], "changes nothing"),
            (image, ["--vary=bead.radus"], "did you mean radius"),
            (image, ["--vary=beed.radius"], "did you mean bead"),
            (image, ["--vary=bead.material"], "no number"),
            (image, ["--vary=detector.pixels"], "whole number"),
            (image, ["--vary=source.distance"], "no number to start from"),
            (image, ["--vary=bead.position.3"], "has 3 values"),
            (image, ["--vary=bead.radius=20:40um"], "outside the bounds"),
            (image, ["--vary=bead.radius=10:40"], "needs a unit"),
            (image, ["--vary", "bead.radius", "b*.radius"], "varies it already"),
            (image, ["--vary=bead.radius", "--crop=0:49"], "columns 0:48"),
            (image, ["--vary=bead.radius", "--frames=1:"], "picks nothing"),
            (image * np.nan, ["--vary=bead.radius"], "measured.npy"),
            (image, ["--vary=bead.radius", "-o", "mine.ini"], "did not write"),
            (image, ["--vary=bead.radius", "-o", "scene.ini", "--force"], "scene.ini"),
        ):
            with self.subTest(words):
                self.assertIn(cause, self.attempt(BEAD, measured, *words, status=2).stderr)
        self.assertEqual(list(self.folder.glob("*fitted*")), [])


if __name__ == "__main__":
    unittest.main()
