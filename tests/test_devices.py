"""Devices unlike the usual one give the usual image: with small work-groups, and Oclgrind, which simulates a
GPU and reports data races and stray accesses. Literal scenes keep it quick, and agree to rounding."""

import os
import shutil
import subprocess
import unittest

import numpy as np
from harness import SOURCE, SYRISC, CommandTest

GPU_KERNELS = {"SYRISC_KERNELS": "gpu"}
WAVE = """
    [source]
    energy = 15, 20 keV
    [sphere bead]
    radius = 4 um
    position = 2, -1, 0 um
    material = pmma
    [box chip]
    size = 5, 4, 3 um
    material = Al
    distance = 1 mm
    [detector]
    pixels = 20, 14
    pixel_size = 1 um
    distance = 3 mm
    [simulation]
    oversample = 1
    fft = fused
"""
BODIES = f"""
    [source]
    energy = 20 keV
    flux = 1e6 ph/s/um2
    [mesh]
    file = {SOURCE}/examples/mesh.obj
    unit = 0.1 um
    material = Al
    [spheres]
    count = 20
    radius = 1.5 um
    size = 16, 12, 12 um
    material = Al
    [metaballs]
    count = 4
    radius = 2 um
    size = 16, 12, 12 um
    material = Al
    [volume]
    file = volume.npy
    voxel_size = 2 um
    rotation = 10, 20, 0 deg
    material = Al
    [map]
    file = map.npy
    unit = 1 um
    pixel_size = 2 um
    material = Al
    [detector]
    type = counting
    exposure = 1 s
    blur = 1 um
    pixels = 12, 10
    pixel_size = 2 um
    distance = 0 m
    [simulation]
    oversample = 2
"""
ENTRANCE = """
    [source]
    energy = 20 keV
    flux = 1e6 ph/s/um2
    distance = 0.1 mm
    beam_size = 4 um
    flux_map = map.npy
    flux_map_pixel_size = 2 um
    [filter]
    thickness = 1 um
    material = Au
    [box]
    size = 5, 4, 3 um
    material = Au
    [detector]
    type = counting
    noise = off
    exposure = 1 s
    pixels = 19, 10
    pixel_size = 10 um
    distance = 1 mm
    [simulation]
    oversample = 1
    fft = fused
"""
RAYS = """
    [source]
    energy = 20 keV
    [sphere]
    radius = 30 um
    position = 20, 5, 0 um
    material = Cu
    [detector]
    pixels = 11, 5
    pixel_size = 10 um
    distance = 5 mm
    [simulation]
    tolerance = 3 %
    slices = 2
"""
# About the smallest scene in which turned patches pay.
PATCHES = """
    [source]
    energy = 12, 13 keV
    [material dark]
    delta = 1e-6
    beta = 8e-7
    [box]
    size = 2000, 2000, 30 um
    position = 956.3048, 292.3717, 0 um
    rotation = 0, 0, 17 deg
    material = dark
    [detector]
    pixels = 99, 9
    pixel_size = 10 um
    distance = 0 m
    [simulation]
    propagator = none
    tolerance = 1.5 %
"""

RESOLVED = """
    [source]
    energy = 9, 14, 23 keV
    [sphere ball]
    radius = 2.3 um
    material = al
    [detector]
    pixels = 7, 5
    pixel_size = 1 um
    distance = 2 cm
    [simulation]
    tolerance = 1 %
"""
SOFTENED = RESOLVED + "[spheres]\ncount = 2\nradius = 0.7 um\nsize = 3, 3, 3 um\nmaterial = pmma\n"
LOW_PASSED = RESOLVED + "[map]\nfile = map.npy\nunit = 0.1 um\npixel_size = 2 um\nmaterial = pmma\n"

# A turned counter with a tail, shared charge and dead time.
COUNTER = """
    [source]
    energy = 20 keV
    flux = 1e6 ph/s/mm2
    [detector]
    type = counting
    pixels = 3, 2
    pixel_size = 0.1 mm
    distance = 0 m
    exposure = 1 ms
    rotation = 0, 5, 3 deg
    blur = 0.12 mm
    tail = 0.15 mm
    tail_share = 10 %
    thresholds = 6, 15 keV
    charge_cloud = 20 um
    dead_time = 20 us
    gain_spread = 5 %
    [simulation]
    oversample = 1
"""


class Devices(CommandTest):
    def setUp(self):
        super().setUp()
        random = np.random.default_rng(1)
        np.save(self.folder / "volume.npy", random.random((3, 4, 5), np.float32))
        np.save(self.folder / "map.npy", random.random((4, 5), np.float32))

    def assert_usual(self, image, scene):
        usual = self.image(scene)
        self.assertGreater(np.ptp(usual / usual.max()), 1e-3)
        self.assert_close(image / usual.max(), usual / usual.max(), 1e-5)

    def test_small_work_groups(self):
        small = {"POCL_MAX_WORK_GROUP_SIZE": "32"}
        for scene, family in (WAVE, {}), (WAVE, GPU_KERNELS), (BODIES, {}):
            self.assert_usual(self.image(scene, flags=["--devices", "cpu"], env={**small, **family}), scene)
        for scene in WAVE, BODIES:
            default = scene, "simulation.oversample=auto"
            self.assert_converged(
                self.image(*default, flags=["--devices", "cpu"], env=small), self.image(*default)
            )

    def test_every_check_passes(self):
        report = self.syrisc("devices", "--test").stdout
        for words in (
            ", driver ",
            "passed  mesh",
            "passed  patches",
            "passed  refracted rays",
            "passed  low-passed thickness",
            "on fused",
            "passed  clFFT",
            "passed  zoom",
        ):
            self.assertIn(words, report)

    def test_oclgrind_finds_no_fault(self):
        """A new driver's checks take twice as long as the scenes, so only a release runs them here."""
        checks = {} if "SYRISC_SLOW" in os.environ else {"SYRISC_SCENE_CHECKS": "off"}
        self.simulate([WAVE, BODIES, ENTRANCE], **checks)

    def test_oclgrind_finds_no_fault_in_rays(self):
        self.simulate([RAYS], SYRISC_SCENE_CHECKS="off")

    def test_oclgrind_finds_no_fault_in_crowded_rims(self):
        self.simulate([SOFTENED], SYRISC_SCENE_CHECKS="off")

    @unittest.skipUnless("SYRISC_SLOW" in os.environ, "tests/release/patches.sh runs it")
    def test_oclgrind_finds_no_fault_in_patches(self):
        self.simulate([PATCHES, LOW_PASSED], SYRISC_SCENE_CHECKS="off")

    @unittest.skipUnless("SYRISC_SLOW" in os.environ, "tests/release/patches.sh runs it")
    def test_oclgrind_finds_no_fault_in_a_counter(self):
        self.simulate([COUNTER], SYRISC_SCENE_CHECKS="off")

    def simulate(self, scenes, **env):
        if not shutil.which("oclgrind"):
            self.skipTest("Oclgrind is not installed")
        if "SYRISC_SANITIZE" in os.environ:
            self.skipTest("Oclgrind and the sanitizer must both be loaded first")
        log = self.folder / "oclgrind.log"
        oclgrind = ["oclgrind", "--data-races", "--check-api", "--log", log, SYRISC]
        self.assertIn("Oclgrind", subprocess.check_output([*oclgrind, "devices"], text=True))
        for scene in scenes:
            result = subprocess.run(
                [*oclgrind, "run", *self.scene(scene), "--quiet", "-o", "simulated.npy"],
                cwd=self.folder,
                env={**os.environ, **GPU_KERNELS, "SYRISC_CACHE": "off", **env},
                capture_output=True,
                text=True,
                check=False,
            )
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(log.read_text()[:4000], "")
            self.assert_usual(np.load(self.folder / "simulated.npy"), scene)


if __name__ == "__main__":
    unittest.main()
