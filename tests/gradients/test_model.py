"""Models: images against runs, and gradients against differences and an independent derivative."""

import copy
import re
import unittest
import warnings

import numpy as np
from harness import HC, CommandTest
from models import FEATURES, difference_error, hills, merged, model_of, random_scene, run, syrisc

# These take programs of their own, and are left to tests/release/gradients.py.
SLOW = {"angular spectrum", "hounsfield", "with a guest", "in a host", "dead time", "charge sharing", "disk"}


def bump(height, shape=(40, 48)):
    """Smooth, and 0 at its border."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    return height * np.maximum(1 - 1.5 * (x**2 + y**2), 0) ** 3


def default_scene(heights):
    return {
        "source": {"energy": "15 to 25 keV step 1 keV", "flux": "1e11 ph/s/mm2"},
        "map v": {"file": heights, "unit": "1 um", "pixel_size": "1 um", "material": "al"},
        "detector": {"pixels": (56, 44), "pixel_size": "1 um", "distance": "3 cm", "blur": "1.5 um"},
    }


class Gradients(CommandTest):
    def test_random_scenes_give_the_image_of_a_run_and_its_gradient(self):
        """Literal scenes, in which a model and a run share their grid."""
        for seed, feature in enumerate(FEATURES):
            if feature in SLOW:
                continue
            scene = random_scene(seed, feature)
            with self.subTest(feature=feature), model_of(scene) as model:
                image = run(scene)
                # A tilted map is traced within wider bounds than in a run.
                self.assert_close(
                    model(), image, (5e-4 if feature in ("tilted", "tomography") else 1e-5) * image.mean()
                )
                self.assertLess(difference_error(model, seed), 0.01)

    def test_dot_product_with_the_derivative_of_a_wave_in_numpy(self):
        """A literal model, on the grid of the reference."""
        rng = np.random.default_rng(5)
        heights, direction, weights = 20 * hills(rng, (32, 48)), *rng.normal(size=(2, 32, 48))
        scene = {
            "source": {"energy": "14, 23 keV", "weights": "1, 3"},
            "map v": {"file": heights, "unit": "1 um", "pixel_size": "1 um", "material": "al"},
            "detector": {"pixels": (48, 32), "pixel_size": "1 um", "distance": "4 cm"},
            "simulation": {"oversample": 1, "boundary": "periodic"},
        }
        al, change = syrisc.material("al", [14, 23]), 0
        squares = np.fft.fftfreq(48, 1e-6) ** 2 + np.fft.fftfreq(32, 1e-6)[:, None] ** 2
        for share, energy, delta, beta in zip((0.25, 0.75), al.energy, al.delta, al.beta, strict=True):
            rate = -2e-6 * np.pi * energy / HC * (beta + 1j * delta)
            spectra = np.fft.fft2(np.exp(rate * heights) * [np.ones_like(heights), rate * direction])
            wave, tangent = np.fft.ifft2(spectra * np.exp(-1j * np.pi * HC / energy * 0.04 * squares))
            change += share * 2 * (wave.conj() * tangent).real
        weights += change / change.std()
        gradient = model_of(scene).gradient(weights, v=heights)["v"]
        self.assertAlmostEqual(np.vdot(gradient, direction) / np.vdot(weights, change), 1, delta=1e-5)

    def test_an_empty_body_has_the_gradient_of_one_that_gains_matter(self):
        for features in [(), ("cone",), ("tilted",), ("slices",)]:
            scene = random_scene(2, *features, oversample=None)
            for section in scene.values():
                if "file" in section:
                    section["file"] *= 0
            with self.subTest(features=features), warnings.catch_warnings():
                warnings.filterwarnings("error", ".*(is zero|is empty)")
                model = syrisc.Model(scene, [name.split()[1] for name in scene if " v" in name])
                rng = np.random.default_rng(3)
                gained = {name: 0.003 * hills(rng, shape) for name, shape in model.variables.items()}
                empty = model()
                weights = model(**gained) - empty
                gradient = model.gradient(weights, **{name: 0 * values for name, values in gained.items()})
                expected = sum(np.vdot(gradient[name], gained[name]) for name in gained)
                self.assertAlmostEqual(expected / np.vdot(weights, weights), 1, delta=0.01)

    def test_values_below_nothing_count_as_nothing(self):
        model = model_of(random_scene(1, oversample=None))
        values = model.values["v"] - 0.5
        with self.assertWarnsRegex(syrisc.SceneWarning, "less than no matter"):
            image = model(v=values)
        gradient = model.gradient(image)["v"]
        self.assertTrue(not gradient[values < 0].any() and gradient[values > 0].all())
        self.assert_close(image, model(v=np.maximum(values, 0)), 0)

    def test_memory_does_not_grow_with_the_energies(self):
        """A literal model, which takes every energy."""
        # A GPU takes thousands of small fields in one batch.
        pixels, peaks = 2048 if any(each["type"] == "gpu" for each in syrisc.devices()) else (37, 26), []
        for count in (80, 320):
            settings = {"source.energy": (np.linspace(12, 30, count), "keV"), "detector.distance": "1 mm"}
            settings["detector.pixels"] = pixels
            model = model_of(random_scene(1), settings)
            model.gradient(model())
            peaks.append(model.describe()["peak_bytes"])
        self.assertLess(peaks[1], 1.25 * peaks[0])


class Defaults(CommandTest):
    def test_image_is_that_of_a_run_without_noise(self):
        scene = merged(default_scene(bump(30)), {"detector": {"type": "counting", "exposure": "1 s"}})
        model = model_of(scene)
        self.assert_converged(model(v=bump(30)), run(scene, {"detector.noise": "off"}))
        self.assertLess(difference_error(model_of(default_scene(bump(30) + 1)), 1), 0.01)
        self.assertEqual(model.describe()["plans"], 1)

    def test_plan_follows_values_that_outgrow_it(self):
        model, held = (model_of(default_scene(bump(0)), replan=replan) for replan in (True, False))
        self.assert_converged(model(v=bump(100)), run(default_scene(bump(100))))
        model(v=bump(101))
        held(v=bump(100))
        self.assertEqual([each.describe()["plans"] for each in (model, held)], [2, 1])
        held.plan()
        self.assert_close(held(), model(v=bump(100)), 0)

    def test_samples_beyond_the_memory_tell_the_tolerance_that_can_be_had(self):
        """The map's border is a step between the pixels' borders."""
        scene = {
            "source": {"energy": "17.3 keV"},
            "map v": {
                "file": np.full((37, 45), 10.0),
                "unit": "1 um",
                "pixel_size": "1.3 um",
                "material": "pmma",
            },
            "detector": {"pixels": (53, 41), "pixel_size": "1.1 um", "distance": "7.7 cm"},
        }
        with self.assertRaisesRegex(syrisc.BadInputError, "set tolerance") as caught:
            model_of(scene, memory="300 MiB")
        tolerance = re.search("tolerance = (.*? %)", str(caught.exception))[1]
        model_of(scene, {"simulation.tolerance": tolerance}, memory="300 MiB")

    def test_large_results_outlive_later_calls_and_the_model(self):
        model = model_of(
            random_scene(1, oversample=None), {"detector.pixels": 512, "detector.distance": "0 m"}
        )
        heights, rows, copies = model.values["v"], [], []
        for factor in range(1, 10):
            model.gradient(model(v=heights / factor))
            rows.append(model()[256])
            copies.append(rows[-1].copy())
        model.close()
        del model
        self.assert_close(np.array(rows), np.array(copies), 0)
        self.assertEqual(len({row.min() for row in rows}), 9)

    def test_frames_and_values(self):
        """A literal scene, in which a model and a run share their grid."""
        scene = random_scene(4, "tomography", "distances")
        model = model_of(scene, frames=slice(1, 3))
        self.assertEqual((model.shape, model.dtype), ((2, 3, 26, 37), np.float32))
        self.assert_close(model(), run(scene)[1:], 5e-4)
        self.assert_close(model.values["v2"], scene["volume v2"]["file"], 1e-6)
        self.assert_close(model.values["v"], scene["map v"]["file"], 1e-6)


class Retrieval(unittest.TestCase):
    def test_arrays_of_holograms(self):
        scene = merged(
            default_scene(bump(40)), {"source": {"energy": "20 keV"}, "detector": {"distance": "3, 8 cm"}}
        )
        geometry = {"energy": 20, "distance": [0.03, 0.08], "pixel_size": 1e-6, "blur": "1.5 um"}
        truth = np.pad(bump(40e-6), ((2, 2), (4, 4)))
        found = syrisc.retrieve(
            "iterative", run(scene), material="al", support=truth > 0, iterations=30, **geometry
        )
        self.assertLess(abs(found - truth).max(), 0.02 * truth.max())
        self.assertRaisesRegex(syrisc.BadInputError, "energy", syrisc.retrieve, "ctf", run(scene))


class Refusals(unittest.TestCase):
    def test_scenes_without_a_gradient(self):
        labels = {"file": np.ones((4, 4, 4), "u1"), "voxel_size": "2 um", "labels": "1: al"}
        for changes, names, words in [
            ({}, ["w"], "no body named w; its maps and volumes are v"),
            ({}, ["v", "v"], "named twice"),
            ({}, [], "needs a variable"),
            ({"sphere s": {"radius": "1 um", "material": "al"}}, ["s"], r"only a \[map\] or a \[volume\]"),
            ({"volume w": labels}, ["w"], "labels have no gradient"),
            ({"volume w": labels, "map v": {"inside": "w"}}, ["v"], "displace each other"),
            (
                {"simulation": {"propagator": "zoom", "field_size": "6 um"}},
                ["v"],
                "zoom has no",
            ),
            ({"scan": {"type": "sweep", "key": "v.unit", "values": "1, 2 um"}}, ["v"], "keys of a variable"),
        ]:
            with self.subTest(words=words), self.assertRaisesRegex(syrisc.BadInputError, words):
                syrisc.Model(merged(random_scene(1, oversample=None), changes), names)

    def test_bad_arrays(self):
        model = model_of(random_scene(1, oversample=None))
        good, image = model.values["v"], model()
        for call, words in [
            (lambda: model(v=good.T), "values of v must have the shape"),
            (lambda: model(w=good), "w is no variable"),
            (lambda: model.gradient(image[1:]), "weights must have the shape"),
            (lambda: model(v=good * 1e12), "would be .* m thick"),
            (lambda: model(v=np.where(good > 1, np.nan, good)), "NaN"),
            (model, "were refused"),
        ]:
            with self.subTest(words=words), self.assertRaisesRegex(syrisc.BadInputError, words):
                call()
        self.assertRaises(TypeError, model, v=good + 0j)
        self.assertRaises(TypeError, copy.deepcopy, model)
        np.testing.assert_allclose(model(v=good), image, atol=1e-5)
        model.close()
        self.assertRaisesRegex(syrisc.BadInputError, "closed", model)


if __name__ == "__main__":
    unittest.main()
