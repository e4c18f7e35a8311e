"""Default images that vary along both axes, against closed forms and finely sampled waves."""

import json
import unittest

import numpy as np
from harness import HC
from optics import ball, propagate, transmit
from rows import FWHM, UM, ToleranceTest, section
from scipy.ndimage import gaussian_filter
from scipy.special import fresnel, j0

SAMPLES = 48


def scene(energies, pixels, pitch, distance, blur=0):
    return section("source", energy=", ".join(map(str, energies)) + " keV") + section(
        "detector",
        pixels=f"{pixels}, {pixels}",
        pixel_size=f"{pitch} m",
        distance=f"{distance} m",
        blur=f"{blur} m",
    )


def fine_places(pixels, pitch, samples=SAMPLES):
    return ((np.arange(pixels * samples) + 0.5) / samples - pixels / 2) * pitch


def binned(intensity, samples=SAMPLES):
    return intensity.reshape(-1, samples, intensity.shape[1] // samples, samples).mean((1, 3))


def behind_slit(x, width, spread):
    """The wave that passes through it."""
    sine, cosine = fresnel((x[..., None] + np.array([0.5, -0.5]) * width) * np.sqrt(2 / spread))
    return (cosine + 1j * sine) @ [1, -1] / (1 + 1j)


def behind_rectangle(x, size, centre, spread):
    return np.outer(*(behind_slit(x - centre[axis], size[axis], spread) for axis in (1, 0)))


def behind_turned_rectangle(x, size, degrees, spread):
    c, s, y = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), x[:, None]
    return behind_slit(x * c + y * s, size[0], spread) * behind_slit(y * c - x * s, size[1], spread)


class Steps(ToleranceTest):
    def test_an_opening_in_the_far_field_follows_the_fresnel_integrals(self):
        opening = section("aperture", size="17.3, 12.9 um", position="0.37, -1.21, 0 um")
        wave = behind_rectangle(
            fine_places(24, UM), (17.3 * UM, 12.9 * UM), (0.37 * UM, -1.21 * UM), HC / 10 * 0.3
        )
        self.assert_meets(scene([10], 24, UM, 0.3) + opening, binned(abs(wave) ** 2))

    def test_the_corners_of_a_foil_follow_them_too(self):
        for material, thickness, distance in ("pmma", 11 * UM, 0.1), ("au", 3 * UM, 0.03):
            with self.subTest(material=material):
                foil = section(
                    "box",
                    size=f"23.3e-6, 17.7e-6, {thickness} m",
                    position="0.41, 0.13, 0 um",
                    material=material,
                )
                wave = behind_rectangle(
                    fine_places(40, UM), (23.3 * UM, 17.7 * UM), (0.41 * UM, 0.13 * UM), HC / 20 * distance
                )
                wave = 1 + (transmit(thickness, 20, *self.index(material, 20)) - 1) * wave
                self.assert_meets(scene([20], 40, UM, distance) + foil, binned(abs(wave) ** 2))

    def test_a_turned_foil_in_a_white_beam_throws_light_from_its_edges(self):
        x, energies, light = fine_places(56, UM, 12), [31, 38, 47], 0
        for energy in energies:
            wave = behind_turned_rectangle(x, (41.3 * UM, 23.7 * UM), 31, HC / energy * 0.06)
            light = light + abs(1 + (transmit(23 * UM, energy, *self.index("water", energy)) - 1) * wave) ** 2
        foil = section("box", size="41.3, 23.7, 23 um", rotation="0, 0, 31 deg", material="water")
        self.assert_meets(scene(energies, 56, UM, 0.06) + foil, binned(light, 12) / 3)

    def test_rays_hand_a_turned_foil_to_waves_before_they_split_at_its_edges(self):
        pitch = 1.5 * UM
        wave = behind_turned_rectangle(
            fine_places(128, pitch, 12), (145.4 * UM, 72.7 * UM), 4, HC / 37 * 0.03
        )
        light = abs(1 + (transmit(18 * UM, 37, *self.index("glass", 37)) - 1) * wave) ** 2
        light = gaussian_filter(light, 12 * 5.2 * UM / pitch / FWHM)
        foil = section("box", size="145.4, 72.7, 18 um", rotation="0, 0, 4 deg", material="glass")
        text = scene([37], 128, pitch, 0.03, 5.2 * UM) + foil + "[simulation]\nslices = 1\n"
        self.assert_meets(text, binned(light, 12))

    def test_scattered_voxels_of_any_size_cover_each_pixel_by_their_area(self):
        random, edges = np.random.default_rng(1), np.arange(142) - 70.5
        for size in 0.83, 1.31, 2.45:
            count = int(130 / size)
            densities = random.random((count, 1, count), np.float32) * (
                random.random((count, 1, count)) < 0.01
            )
            np.save(self.folder / "voxels.npy", densities.astype(np.float32))
            walls = (np.arange(count + 1) - count / 2) * size + 0.37
            covers = np.diff(np.clip(edges[:, None], walls[:-1], walls[1:]), axis=0)
            light = abs(transmit(5 * UM * densities[:, 0], 20, *self.index("au", 20))) ** 2
            keys = {"voxel_size": f"{size}, {size}, 5 um", "position": "0.37, 0.37, 0 um", "material": "au"}
            text = scene([20], 141, UM, 0) + section("volume", file="voxels.npy", **keys)
            self.assert_meets(text + "[simulation]\npropagator = none\n", 1 + covers @ (light - 1) @ covers.T)

    def test_few_samples_place_the_walls_between_voxels_of_any_size(self):
        voxel, densities = (5.137 * UM, 3.719 * UM), np.random.default_rng(3).random((5, 1, 4), np.float32)
        np.save(self.folder / "voxels.npy", densities)
        keys = {"voxel_size": "5.137, 3.719, 9 um", "position": "0.41, 0.13, 0 um", "material": "al"}
        wave, index = 1, self.index("al", 20)
        for (y, x), density in np.ndenumerate(densities[:, 0]):
            centre = 0.41 * UM + (x - 1.5) * voxel[0], 0.13 * UM + (y - 2) * voxel[1]
            opening = behind_rectangle(fine_places(32, UM), voxel, centre, HC / 20 * 0.02)
            wave = wave + (transmit(9 * UM * density, 20, *index) - 1) * opening
        text = scene([20], 32, UM, 0.02) + section("volume", file="voxels.npy", **keys)
        self.assert_meets(text, binned(abs(wave) ** 2))
        summary = json.loads(self.syrisc("run", "scene.ini", "-o", "a.npy", "--json").stdout)
        self.assertLess(summary["samples"] / 32**2, 20000)

    def test_the_grid_does_not_turn_away_from_the_walls_between_voxels(self):
        np.save(self.folder / "voxels.npy", np.random.default_rng(0).random((16, 16, 16), np.float32))
        volume = section("volume", file="voxels.npy", voxel_size="4 um", material="pmma")
        run = (
            "run",
            *self.scene(scene([20], 96, UM, 0.01) + volume, ["simulation.tolerance=0.2 %"]),
            "-o",
            "a.npy",
            "--json",
        )
        self.assertLessEqual(json.loads(self.syrisc(*run).stdout)["most_samples"], 32)

    def test_no_light_leaks_across_a_pixels_border_on_which_a_step_lies(self):
        """The foil begins in the detector's plane, so nothing diffracts."""
        for shift in 0, 0.004, 0.3:
            with self.subTest(shift=shift):
                foil = section("box", size="6, 4, 3 um", position=f"{shift}, 0, 1.5 um", material="au")
                ends = np.arange(13) - 6
                covered = np.outer(np.diff(np.clip(ends, -2, 2)), np.diff(np.clip(ends - shift, -3, 3)))
                passed = abs(transmit(3 * UM, 20, *self.index("au", 20))) ** 2
                self.assert_meets(scene([20], 12, UM, 0) + foil, 1 - covered * (1 - passed))

    def test_a_speck_of_an_absorber_does_not_ring_where_the_thickness_is_low_passed(self):
        energies, x = (14, 19, 27), fine_places(16, UM)
        speck = section(
            "cylinder", radius="2.3 um", length="1 um", rotation="90, 0, 0 deg", material="opaque"
        )
        radius, r = np.linspace(0, 12 * UM, 600), (np.arange(400) + 0.5) / 400 * 2.3 * UM
        intensity = 0
        for spread in HC / np.array(energies) * 0.15:
            hidden = j0(2 * np.pi * np.outer(radius, r) / spread) @ (r * np.exp(1j * np.pi * r**2 / spread))
            hidden *= 2 * np.pi * (r[1] - r[0]) / (1j * spread) * np.exp(1j * np.pi * radius**2 / spread)
            intensity += abs(1 - hidden) ** 2 / len(energies)
        image = self.default_image(scene(energies, 16, UM, 0.15) + speck, "simulation.tolerance=0.3 %")
        self.assert_converged(image, binned(np.interp(np.hypot(x, x[:, None]), radius, intensity)), 3e-3)


class Rims(ToleranceTest):
    def assert_rods(self, rods, tilt, energies, pitch, distance, blur, samples):
        """Each is a radius and the place of its axis, in pixels."""
        pixels, across = 48, np.array([np.cos(np.radians(tilt)), np.sin(np.radians(tilt))])
        text = scene(energies, pixels, pitch, distance, blur * pitch) + section("simulation", slices=1)
        for i, (radius, at) in enumerate(rods):
            place = f"{at * across[0] * pitch}, {at * across[1] * pitch}, 0 m"
            text += section(
                f"cylinder r{i}",
                radius=f"{radius * pitch} m",
                position=place,
                rotation=f"0, 0, {tilt} deg",
                material="pmma",
            )
        u = (np.arange(1024 * samples)[None] + 0.5) / samples - 512
        thickness = sum(ball(u - at, 0, radius) for radius, at in rods) * pitch
        waves = (
            propagate(transmit(thickness, e, *self.index("pmma", e)), e, distance, pitch / samples)
            for e in energies
        )
        f = np.fft.rfftfreq(u.size, 1 / samples)
        response = (
            np.sinc(f * across[0]) * np.sinc(f * across[1]) * np.exp(-2 * (np.pi * f * blur / FWHM) ** 2)
        )
        profile = np.fft.irfft(np.fft.rfft(sum(abs(wave[0]) ** 2 for wave in waves)) * response) / len(
            energies
        )
        centres = np.arange(pixels) + 0.5 - pixels / 2
        self.assert_meets(text, np.interp(centres * across[0] + centres[:, None] * across[1], u[0], profile))

    def test_a_strong_rim_needs_more_energies_than_a_thin_rod_beside_it(self):
        self.assert_rods([(190, 193.3), (2.5, -12.2)], 51, np.linspace(13, 21, 9), 3.8 * UM, 1, 1.2, 128)

    def test_the_light_that_a_rim_throws_far_arrives(self):
        self.assert_rods([(94, 139)], 69, [18], 7.1 * UM, 10, 2.5, 128)

    def test_rims_diffract_under_pixels_that_are_wide_enough_for_rays(self):
        self.assert_rods([(136, 147.4), (6.5, -9.3)], 77, [39], 42 * UM, 10, 2.5, 512)

    def test_random_rods(self):
        rng = np.random.default_rng(7)
        for fresnel_number in 0.2, 1.5, 9, 150:
            with self.subTest(fresnel_number=fresnel_number):
                pitch, energy, radius = rng.uniform(1, 12) * UM, rng.uniform(20, 50), rng.uniform(20, 90)
                rods = [(radius, radius + rng.uniform(0, 9)), (rng.uniform(1, 6), rng.uniform(-16, -7))]
                distance, blur = pitch**2 * energy / HC / fresnel_number, rng.choice([0, 1.7])
                self.assert_rods(rods, rng.uniform(0, 90), [energy], pitch, distance, blur, 256)


if __name__ == "__main__":
    unittest.main()
