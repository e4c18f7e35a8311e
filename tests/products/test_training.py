"""What a training set takes from one run: the noiseless mean, and the sample's truth."""

import json
import unittest

import numpy as np
from harness import HC, CommandTest

PHANTOM = """
    [source]
    energy = 20 keV
    flux = 1e9 ph/s/mm2
    [material light]
    delta = 6e-7
    beta = 4e-10
    [material heavy]
    delta = 1.3e-6
    beta = 4e-9
    [box block]
    size = 20, 12, 16 um
    material = light
    [sphere bead]
    radius = 4.2 um
    position = 3, -1, 2 um
    material = heavy
    [detector]
    pixels = 27, 17
    pixel_size = 1 um
    distance = 1 mm
    exposure = 1 s
"""
K = 2 * np.pi * 20 / HC
DELTA, BETA = np.array([6e-7, 1.3e-6]), np.array([4e-10, 4e-9])


class Training(CommandTest):
    def products(self, text, names, *settings):
        files = [f"output.{name}={name}.npy" for name in names]
        self.syrisc("run", *self.scene(text, [*files, *settings]), "--quiet")
        return [np.load(self.folder / f"{name}.npy") for name in names]

    def test_phase_and_attenuation_are_those_of_the_thickness(self):
        names = "thickness", "unwrapped_phase", "attenuation", "exit_wave"
        thickness, phase, attenuation, wave = self.products(PHANTOM, names, "block.size=20, 12, 160 um")
        self.assertLess(phase.min(), -3 * np.pi)
        self.assert_close(phase, -K * np.tensordot(DELTA, thickness, 1), 1e-5)
        self.assert_close(attenuation, 2 * K * np.tensordot(BETA, thickness, 1), 1e-8)
        self.assert_close(wave[8, 6], np.exp(1j * phase[8, 6] - attenuation[8, 6] / 2), 1e-5)

    def test_volumes_of_mu_and_labels(self):
        mu, beta, labels = self.products(PHANTOM, ("mu", "beta", "labels"))
        self.assert_close(mu, 2 * K * beta, 1e-3)
        self.assertEqual(labels.dtype, np.uint8)
        y, z, x = np.ogrid[-8:9, -13:14, -13:14]
        from_bead = np.sqrt((x - 3) ** 2 + (y + 1) ** 2 + (z - 2) ** 2) - 4.2
        from_block = np.maximum(np.maximum(abs(x) - 10, abs(y) - 6), abs(z) - 8)
        clear = (abs(from_bead) > 0.2) & (from_block != 0)
        self.assert_close(labels[clear], np.where(from_bead < 0, 2, from_block < 0)[clear], 0)
        datasets = self.check(PHANTOM, "output.labels=labels.npy")["datasets"]
        self.assertEqual(datasets[1]["materials"], ["light", "heavy"])

    def test_the_mean_is_the_image_without_noise_and_leaves_the_noisy_one_alone(self):
        scan = "scan.type=tomography", "scan.frames=3", "scan.range=180 deg", "scan.flats=1"
        camera = "detector.type=indirect", "detector.scintillator=luag", "detector.thickness=50 um"
        camera += "detector.camera=pco.edge", "detector.aperture=0.2", "detector.blur=2 um"
        bins = "detector.type=counting", "detector.thresholds=10, 22 keV", "source.energy=20, 25 keV"
        for detector in (
            ["detector.noise=on"],
            camera,
            bins,
            ["detector.type=integrating", "simulation.tile=10"],
        ):
            with self.subTest(detector[0]):
                settings = *scan, *detector
                noisy, mean = self.products(PHANTOM, ("file", "mean"), *settings)
                self.assert_close(noisy, self.image(PHANTOM, *settings), 0)
                expected = self.image(PHANTOM, *settings, "detector.noise=off")
                self.assert_close(mean / expected, 1, 1e-3 if detector is camera else 1e-6)
                self.assertEqual(np.load(self.folder / "mean_flats.npy").shape, (1, *mean.shape[1:]))
                self.assert_close(self.products(PHANTOM, ["mean"], *settings)[0], mean, 0)

    def test_the_mean_takes_no_task_of_its_own(self):
        def tasks(*names):
            settings = [f"output.{name}={name}.npy" for name in names]
            summary = json.loads(self.syrisc("run", *self.scene(PHANTOM, settings), "--json").stdout)
            return sum(device["items"] for device in summary["devices"])

        self.assertEqual(tasks("file", "mean"), tasks("file"))
        self.assertEqual(tasks("mu", "labels"), tasks("labels"))

    def test_a_slanted_ellipsoid_fills_its_voxels_and_mu_is_the_same_beside_labels(self):
        scene = PHANTOM + "    [ellipsoid egg]\n    radii = 10, 2, 4 um\n    material = heavy\n"
        settings = "block=", "bead=", "egg.rotation=0, 30, 40 deg", "egg.position=1, -0.4, 2 um"
        (alone,) = self.products(scene, ["mu"], *settings)
        mu, labels = self.products(scene, ["mu", "labels"], *settings, "simulation.tile=16, 11")
        self.assert_close(mu, alone, 1e-3)
        share = mu / (2 * K * BETA[1])
        self.assertAlmostEqual(share.sum() / (4 / 3 * np.pi * 80), 1, delta=1e-3)
        clear = abs(share - 0.5) > 1e-3
        self.assert_close(labels[clear], 1.0 * (share[clear] > 0.5), 0)

    def test_a_volume_of_delta_and_beta_gives_them_back(self):
        random = np.random.default_rng(3)
        delta, beta = random.random((2, 17, 27, 27)) * np.reshape([1e-6, 1e-8], (2, 1, 1, 1))
        delta[:5], beta[:, :4] = 0, 0
        volume = PHANTOM[: PHANTOM.index("    [box")] + PHANTOM[PHANTOM.index("    [detector") :]
        volume += "    [volume given]\n    delta = d.npy\n    beta = b.npy\n    voxel_size = 1 um\n"
        for own_delta, own_beta in (delta, beta), (delta, delta / 300), (0 * delta, beta):
            np.save(self.folder / "d.npy", own_delta)
            np.save(self.folder / "b.npy", own_beta)
            back = self.products(volume, ("delta", "beta", "exit_wave"))
            self.assert_close(back[0], own_delta, 1e-12)
            self.assert_close(back[1], own_beta, 1e-14)
            self.assert_close(back[2], np.exp(-K * 1e-6 * (own_beta + 1j * own_delta).sum(1)), 1e-5)
        self.assert_refused(volume, "delta and beta go together", settings=["given.beta="])
        self.assert_refused(volume, "beta", "not one number", settings=["given.beta=0"])
        self.assert_refused(volume, "material", "already say", settings=["given.material=water"])
        np.save(self.folder / "b.npy", beta[1:])
        self.assert_refused(volume, "beta", "27 x 27 x 16", "27 x 27 x 17")
        np.save(self.folder / "b.npy", beta * 1e10)
        self.assert_refused(volume, "which is no beta")


if __name__ == "__main__":
    unittest.main()
