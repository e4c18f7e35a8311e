"""The checks of gradients that compile too many kernels for every commit."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
from harness import SOURCE, CommandTest
from models import FEATURES, difference_error, dot_product_errors, model_of, random_scene, run, syrisc

# Between them, they take every branch of the kernels for GPUs.
FOR_GPUS = [("planes", "beam", "spectrum"), ("periodic",), ("contact",)]
# These change neither the same keys nor what another needs.
MIXABLE = [
    "spectrum",
    "cone",
    "tilted",
    "planes",
    "tiles",
    "tails",
    "bins",
    "beam",
    "tomography",
    "distances",
]


class Transposes(unittest.TestCase):
    def assert_transposed(self, seed, *features):
        with self.subTest(features=features):
            double, single, apart = dot_product_errors(random_scene(seed, *features), seed)
            print(f"{', '.join(features):50} double {double:.0e}, single {single:.0e}, apart {apart:.0e}")
            self.assertLess(max(double, single), 1e-5)
            self.assertLess(apart, 1e-4)

    def test_each_feature(self):
        for seed, feature in enumerate(FEATURES):
            self.assert_transposed(seed, feature)

    def test_random_mixtures(self):
        for seed in range(100, 108):
            chosen = np.random.default_rng(seed).choice(MIXABLE[1:], 3, replace=False)
            self.assert_transposed(seed, *(feature for feature in MIXABLE if feature in chosen))

    def test_kernels_for_gpus(self):
        with mock.patch.dict(os.environ, SYRISC_KERNELS="gpu"):
            for seed, features in enumerate(FOR_GPUS):
                self.assert_transposed(seed, *features)


class Device(unittest.TestCase):
    """Quick enough for any driver."""

    def test_differences_in_single_precision(self):
        for seed, features in enumerate([("planes", "beam", "spectrum", "cone"), ("slices", "disk")]):
            with self.subTest(features=features), model_of(scene := random_scene(seed, *features)) as model:
                errors = abs(model() - run(scene)).max(), difference_error(model, seed)
                print(features, "off by {:.0e}, differences {:.0e}".format(*errors))
                self.assertLess(max(errors), 1e-3)


class Defaults(unittest.TestCase):
    def test_every_feature_gives_the_image_of_a_run_and_its_gradient(self):
        for seed, feature in enumerate(FEATURES):
            if feature == "many slices":
                continue
            # The map ends in a step, which takes many samples.
            scene = random_scene(seed, feature, oversample=None)
            scene["simulation"]["tolerance"] = "0.5 %"
            with self.subTest(feature=feature), model_of(scene) as model:
                image = run(scene)
                off = np.sqrt(np.mean((model() - image) ** 2, (-2, -1))) / image.mean((-2, -1))
                error = difference_error(model, seed)
                samples = [each["samples"][0] for each in model.describe()["passes"]]
                print(f"{feature:20} samples {samples}, off by {off.max():.2%}, differences {error:.0e}")
                self.assertLess(off.max(), 0.005)
                self.assertLess(error, 0.01)


class StrongPhase(CommandTest):
    def test_iterative_is_five_times_closer_than_the_linear_methods(self):
        self.syrisc(
            "run", SOURCE / "examples" / "strong_phase.ini", "--quiet", "--set=output.thickness=truth.npy"
        )
        truth, errors = np.load(self.folder / "truth.npy"), []
        for method in "iterative", "paganin", "ctf":
            found = syrisc.retrieve(method, self.folder / "strong_phase.tif", quantity="thickness")
            errors += [
                np.linalg.norm(each - truth) / np.linalg.norm(truth)
                for each in found.reshape(-1, *truth.shape)
            ]
        print("iterative, Paganin at each distance and CTF are off by", np.round(errors, 4))
        self.assertLess(5 * errors[0], min(errors[1:]))


@unittest.skipUnless(shutil.which("oclgrind"), "Oclgrind is not installed")
class Oclgrind(unittest.TestCase):
    def test_no_race_and_no_stray_access(self):
        program = """
from models import *
scene = random_scene(1, "volume", "psf", "dead time", "beam", oversample=1)
changes = {"volume v2": {"distance": "4 mm"}, "detector": {"pixels": (11, 7)}, "simulation": {"overlap": 2}}
assert difference_error(model_of(merged(scene, changes)), 1) < 0.01
"""
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder) / "oclgrind.log"
            command = ["oclgrind", "--data-races", "--log", log, sys.executable, "-c", program]
            subprocess.run(command, env={**os.environ, "SYRISC_KERNELS": "gpu"}, check=True)
            self.assertEqual(log.read_text()[:2000] if log.exists() else "", "")


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class Torch(unittest.TestCase):
    def test_autograd_follows_a_model_that_is_used_twice(self):
        import syrisc.torch
        import torch

        model = model_of(random_scene(1, "volume"))
        device = "cuda" if torch.cuda.is_available() else "cpu"
        v, v2 = (
            torch.tensor(array, device=device).double().requires_grad_() for array in model.values.values()
        )

        def loss(scale):
            first = syrisc.torch.render(model, v=scale * v, v2=v2)
            second = syrisc.torch.Module(model)(v**2, v2=scale * v2)
            return ((first.double() - 1) ** 2).sum() + ((second.double() - 1) ** 2).sum()

        scale = torch.ones((), dtype=torch.float64, device=device, requires_grad=True)
        loss(scale).backward()
        with torch.no_grad():
            self.assertAlmostEqual(float(scale.grad / (loss(1.005) - loss(0.995)) * 0.01), 1, delta=0.002)
        self.assertEqual((v.grad.dtype, v.grad.device, v.grad.shape), (v.dtype, v.device, v.shape))
        with self.assertRaisesRegex(TypeError, "takes v, v2"):
            syrisc.torch.render(model, v=v)


if __name__ == "__main__":
    unittest.main()
