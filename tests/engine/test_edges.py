"""Rims, steps and faces at the defaults, against closed forms and a finely sampled wave."""

import json
import unittest

import numpy as np
from harness import HC
from optics import ball, binned, grid, transmit
from rows import MM, UM, Row, ToleranceTest, section
from scipy.special import fresnel


class Edges(ToleranceTest):
    def test_thin_rods_wherever_they_lie_between_the_samples(self):
        """At the first of these places, one and two samples a pixel agree and are both wrong."""
        rng = np.random.default_rng(1)
        for diameter, distance in (10, 0.02), (10, 0.02), (40, 0.02), (40, 0.5), (200, 0.1), (200, 0.5):
            with self.subTest(diameter=diameter, distance=distance):
                row = Row(20, 256, UM, distance)
                text, plane = self.rod(row, "pmma", diameter * UM / 2, rng.uniform(0, UM))
                self.assert_meets(row.scene() + text, row.converged([plane()], margin=896))

    def test_the_edges_of_large_rods(self):
        mammography = Row(32, 24, 100 * UM, 6, source=140, size=800 * UM, centre=31.33 * MM, blur=120 * UM)
        laboratory = Row(30, 24, 100 * UM, 1.5, source=0.5, size=20 * UM, centre=40.03 * MM)
        for row, radius, peak in (mammography, 30 * MM, 1.182), (laboratory, 10 * MM, 1.120):
            with self.subTest(radius=radius):
                text, plane = self.rod(row, "pmma", radius)
                converged = row.converged([plane()], samples=4096, margin=52)
                self.assertAlmostEqual(converged.max(), peak, delta=5e-3)
                self.assert_meets(row.scene() + text, converged)

    def assert_tube_meets(self, energies, geometry, material, radius, x=0, bore=0, blur=0):
        """`geometry` holds the pixels, their size and the distance."""
        listed = ", ".join(f"{energy} " for energy in energies) + "keV"
        report = json.loads(self.syrisc("material", material, f"--energy={listed}", "--json").stdout)
        images, (pixels, pitch, _) = [], geometry
        for energy, *index in zip(energies, np.ravel(report["delta"]), np.ravel(report["beta"]), strict=True):
            row = Row(energy, *geometry, blur=blur)

            def transmission(at, energy=energy, index=index):
                fading = np.sin(np.pi / 2 * np.clip((pixels / 2 + 48 - abs(at) / pitch) / 24, 0, 1)) ** 2
                return fading * transmit(ball(at - x, 0, radius) - ball(at - x, 0, bore), energy, *index)

            images.append(row.converged([(0, transmission)], samples=256, margin=48))
        keys = {"radius": f"{radius} m", "inner_radius": f"{bore} m", "position": f"{x}, 0, 0 m"}
        text = row.scene().replace(f"{energy} keV", listed) + section("cylinder", material=material, **keys)
        self.assert_meets(text + section("simulation", slices=1), np.mean(images, 0))

    def test_a_white_beam_at_rims_along_sharp_pixels(self):
        for radius in np.random.default_rng(2).uniform(60, 110, 4) * UM:
            with self.subTest(radius=radius):
                self.assert_tube_meets(np.linspace(14, 30, 17), (96, 3 * UM, 0.07), "glass", radius)

    def test_a_white_beam_at_a_rim_just_outside_the_image(self):
        energies = np.linspace(11.2948, 22.5895, 15)
        self.assert_tube_meets(energies, (128, 23.133 * UM, 5), "pmma", 810.265 * UM, 2289.633 * UM)

    def test_upright_rims_whose_first_passes_agree_by_chance(self):
        for energy, pixel, distance, radius, x, bore, blur in (
            (20.1964, 6.40482, 0.204313, 77.5331, 10.1888, 0, 7.68579),
            (58.8786, 2.175, 0.0041062, 808.455, 854.16, 687.28, 0),
        ):
            with self.subTest(energy):
                lengths = radius * UM, x * UM, bore * UM, blur * UM
                self.assert_tube_meets([energy], (128, pixel * UM, distance), "pmma", *lengths)

    def test_a_rim_that_passes_the_corner_of_the_image(self):
        """It must look as in an image that lies around that corner."""
        for energies, pitch, distance, blur, radius, away, angle in (
            ("11.49, 12.92, 14.36, 15.79, 17.23, 18.67", 10.067, 4.696, 2.5, 690.9, -601.84, 75.779),
            ("47.113", 86.593, 10, 1.2, 5702.79, 5720.118, 77.358),
        ):
            place = f"{away * np.cos(np.radians(angle))}, {away * np.sin(np.radians(angle))}, 0 um"
            text = section("source", energy=f"{energies} keV") + section("simulation", slices=1)
            text += section(
                "cylinder",
                radius=f"{radius} um",
                position=place,
                rotation=f"0, 0, {angle} deg",
                material="pmma",
            )
            text += section(
                "detector",
                pixels=128,
                pixel_size=f"{pitch} um",
                distance=f"{distance} m",
                blur=f"{blur * pitch} um",
            )
            with self.subTest(energies):
                around = self.default_image(text, "detector.pixels=48")
                beside = self.default_image(text, f"detector.centre={-64 * pitch}, {-64 * pitch} um")
                self.assert_close(beside[-24:, -24:], around[:24, :24], 0.01)

    def test_a_turned_patch_keeps_its_samples_along_an_edge_that_another_crosses(self):
        text = section("source", energy="14.0054 keV to 30.0116 keV step 0.400155 keV")
        text += section(
            "fibres",
            count=25,
            length="218.504615 um",
            size="619.09641, 619.09641, 619.09641 um",
            radius="21.4843164 um",
            radius_spread="9.66794236 um",
            seed=9,
            material="al",
        )
        text += section(
            "detector",
            pixels="160, 153",
            distance="0.108458 m",
            pixel_size="3.64174 um",
            centre="113.987, -65.1872 um",
        )
        run = self.syrisc("run", *self.scene(text, ["simulation.slices=1"]), "-o", "a.npy", "--json")
        self.assertLessEqual(json.loads(run.stdout)["most_samples"], 256)

    def test_a_strong_rim_hides_no_small_one_across_it(self):
        text = section("source", energy="30 keV", distance="0.5 m", size="15 um")
        text += section("cylinder rod", radius="0.4 mm", material="al")
        text += section("sphere", radius="45 um", position="200, 500, 0 um", material="vacuum", inside="rod")
        text += section("detector", pixels=32, pixel_size="20 um", distance="0.2 m", centre="280, 700 um")
        pore = self.image(text, "simulation.oversample=101", "detector.pixels=12")
        for tolerance in 5e-4, 2e-4:
            image = self.image(text, f"simulation.tolerance={tolerance}")[10:22, 10:22]
            self.assert_close(image / pore, 1, 20 * tolerance)

    def test_a_gold_wire_in_the_far_field(self):
        row = Row(8, 256, 0.25 * UM, 0.1)
        text, plane = self.rod(row, "au", 2 * UM)
        self.assert_meets(row.scene() + text, row.converged([plane()], margin=3968))

    def test_a_step_of_many_radians_in_one_plane_follows_the_fresnel_integrals(self):
        row = Row(20, 64, UM, 0.1)
        box = section("box", size="1, 1, 1 mm", position="500.13, 0, 0 um", material="pmma")
        x = (np.arange(64 * 64) + 0.5) / 64 * UM - 32.13 * UM
        sine, cosine = fresnel(x * np.sqrt(2 / (HC / 20 * 0.1)))
        covered = (0.5 + cosine + 1j * (0.5 + sine)) / (1 + 1j)
        wave = 1 + (transmit(MM, 20, *self.index("pmma", 20)) - 1) * covered
        self.assert_meets(row.scene() + box, (abs(wave) ** 2).reshape(1, 64, 64).mean(2))

    def test_the_steep_faces_of_a_tilted_block(self):
        row, angle, index = Row(20, 128, UM, 0.2), np.radians(2), self.index("pmma", 20)
        box = section("box", size="60, 9000, 100 um", rotation="0, 2, 0 deg", material="pmma")

        def transmission(x):
            ramp = (30 * UM * np.cos(angle) + 50 * UM * np.sin(angle) - abs(x)) / np.sin(angle)
            return transmit(np.clip(ramp, 0, 100 * UM) / np.cos(angle), 20, *index)

        self.assert_meets(row.scene() + box, row.converged([(0, transmission)], margin=960))

    def test_the_edges_between_faces_under_wide_and_sharp_pixels(self):
        random = np.random.default_rng(8)
        for _ in range(8):
            row = Row(22, 128, 12 * UM, random.uniform(0.02, 0.12), blur=random.choice([0, 6 * UM]))
            width, depth, turn = random.uniform(400, 700), random.uniform(300, 1100), random.uniform(1, 6)
            c, s, index = np.cos(np.radians(turn)), np.sin(np.radians(turn)), self.index("pmma", 22)

            def transmission(x, width=width, depth=depth, c=c, s=s, index=index):
                ramp = ((width * c + depth * s) / 2 * UM - abs(x)) / (c * s)
                return transmit(np.clip(ramp, 0, depth * UM / c), 22, *index)

            box = section(
                "box", size=f"{width}, 1e6, {depth} um", rotation=f"0, {turn}, 0 deg", material="pmma"
            )
            converged = row.converged([(0, transmission)], samples=512, margin=16)
            self.assert_meets(row.scene() + box + section("simulation", slices=1), converged)

    def test_a_slanted_edge_covers_each_pixel_by_its_area(self):
        text = (
            section("source", energy="60 keV", distance="1.5 m", size="600 um")
            + section(
                "box", size="50, 50, 1 mm", position="25.02, 0, 0 mm", rotation="0, 0, 3 deg", material="W"
            )
            + section("detector", pixels="16, 40", pixel_size="100 um", distance="0 m")
        )
        angle, y = np.radians(3), (np.arange(40 * 64)[:, None] + 0.5) / 64 - 20
        edge = 250.2 - 250 / np.cos(angle) - y * np.tan(angle)
        covered = np.clip(np.arange(-7, 9) - edge, 0, 1).reshape(40, 64, 16).mean(1)
        self.assert_meets(text, 1 - covered * (1 - abs(transmit(MM, 60, *self.index("W", 60))) ** 2))

    def test_a_rod_far_off_the_axis_looks_as_with_the_axis_turned_onto_it(self):
        row = Row(20, 512, 0.5 * UM, 20 * MM, source=20 * MM, centre=20 * MM)
        slant = np.hypot(1, 0.5)
        turned = Row(20, 512, 0.5 * UM / slant, 20 * MM * slant, source=20 * MM * slant)
        text, _ = self.rod(row, "pmma", 10 * UM, 10 * MM)
        _, plane = self.rod(turned, "pmma", 10 * UM)
        self.assert_meets(row.scene() + text, turned.converged([plane()], margin=768))

    def test_a_tall_image_of_a_rod_takes_few_samples_along_it(self):
        row = Row(20, 61, 3.1 * UM, 0.3, source=40, size=90 * UM)
        text, plane = self.rod(row, "al", 52 * UM, 7 * UM)
        tall = self.scene(row.scene() + text, ["detector.pixels=61, 333"])
        summary = json.loads(self.syrisc("run", *tall, "-o", "tall.npy", "--json").stdout)
        one = json.loads(
            self.syrisc("run", *tall, "--set=detector.pixels=61, 41", "-o", "a.npy", "--json").stdout
        )
        self.assertLess(summary["samples"], 2 * one["samples"])
        self.assert_converged(np.load(self.folder / "tall.npy"), row.converged([plane()]).repeat(333, 0))

    def test_all_rows_of_a_rod_behind_bars_are_alike(self):
        row = Row(20, 41, 3.1 * UM, 0.03, blur=7 * UM)
        bars = section("grating", period="21 um", thickness="2 um", material="si", distance="-1 cm")
        text = row.scene(blur_shape="disk") + bars + self.rod(row, "pmma", 32 * UM)[0]
        one = self.default_image(text)
        for rows in 5, 19, 44:
            with self.subTest(rows):
                self.assert_converged(
                    self.default_image(text, f"detector.pixels=41, {rows}"), one.repeat(rows, 0)
                )

    def test_a_rod_that_leans_into_a_cone_converges(self):
        pixels, pitch, source, radius, lean, fine = 37, 0.1 * MM, 4 * MM, 0.3 * MM, np.radians(70), 48
        text = section("source", energy="20 keV", distance=f"{source} m")
        text += section("cylinder", radius=f"{radius} m", rotation="70, 0, 0 deg", material="cu")
        text += section("detector", pixels=pixels, pixel_size=f"{pitch} m", distance=f"{3 * source} m")
        x, y = np.meshgrid(*[(np.arange(pixels * fine) + 0.5 - pixels * fine / 2) * pitch / fine] * 2)
        rays = np.stack([x, y, np.full_like(x, 4 * source)], -1)
        normals = np.cross(
            rays / np.linalg.norm(rays, axis=-1, keepdims=True), [0, np.cos(lean), np.sin(lean)]
        )
        sines = np.linalg.norm(normals, axis=-1)
        paths = ball(source * normals[..., 2] / sines, 0, radius) / sines
        converged = binned(abs(transmit(paths, 20, *self.index("cu", 20))) ** 2, fine)
        self.assert_meets(text + section("simulation", propagator="none"), converged)

    def test_bars_that_lean_into_a_cone_converge(self):
        text = section("source", energy="20 keV", distance="20 mm")
        text += section(
            "grating", period="0.5 mm", thickness="0.1 um", rotation="60, 0, 0 deg", material="au"
        )
        text += section("detector", pixels="31, 101", pixel_size="0.1 mm", distance="60 mm")
        image = self.default_image(text + section("simulation", propagator="none"))
        x, y = grid(31 * 100, 101, 0.1 * MM)
        x, slope = x / 100, y / (80 * MM)
        nearness = 1 / (1 - slope * np.tan(np.pi / 3))
        path = 0.1 * UM * np.sqrt(1 + slope**2 + (x / (80 * MM)) ** 2) * 2 * nearness
        fine = abs(transmit(path * (x / 4 * nearness / (0.5 * MM) % 1 < 0.5), 20, *self.index("au", 20))) ** 2
        self.assert_converged(image, fine.reshape(101, 31, 100).mean(2))


if __name__ == "__main__":
    unittest.main()
