"""Hard scenes at the defaults, against closed forms and a finely sampled wave in one dimension."""

import copy
import json
import re
import unittest

import numpy as np
from harness import HC, CommandTest
from optics import ball, binned, grid, propagate, transmit
from scipy.special import fresnel

UM, MM = 1e-6, 1e-3
FWHM = 2 * np.sqrt(2 * np.log(2))


def section(title, **keys):
    return f"[{title}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


class Row:
    """One row of a detector, in metres and keV. Its wave lies at z = 0 and grows with the cone."""

    def __init__(self, energy, pixels, pitch, distance, *, source=np.inf, size=0, centre=0, blur=0):
        self.energy, self.pixels, self.pitch, self.distance = energy, pixels, pitch, distance
        self.source, self.size, self.centre, self.blur = source, size, centre, blur

    def scene(self, **more):
        cone = {"distance": f"{self.source} m", "size": f"{self.size} m"} if self.source < np.inf else {}
        return section("source", energy=f"{self.energy} keV", **cone) + section(
            "detector",
            pixels=f"{self.pixels}, 1",
            pixel_size=f"{self.pitch} m",
            distance=f"{self.distance} m",
            centre=f"{self.centre}, 0 m",
            blur=f"{self.blur} m",
            **more,
        )

    def scale(self, z):
        return 1 + z / self.source

    def converged(self, planes, samples=64, margin=256):
        """Each plane is a z and its transmission at x there. The first sets the source's blur."""
        count = self.pixels + 2 * margin
        x = (
            self.centre
            + (np.arange(count * samples)[None] + 0.5 - count * samples / 2) * self.pitch / samples
        )
        enlargement, wave = self.scale(self.distance), 1
        stops = [z for z, _ in planes[1:]] + [self.distance]
        for (z, transmission), stop in zip(planes, stops, strict=True):
            wave = wave * transmission(x / enlargement * self.scale(z))
            path = stop / self.scale(stop) - z / self.scale(z)
            wave = propagate(wave, self.energy, path, self.pitch / samples / enlargement)
        z = planes[0][0]
        sigma = np.hypot(self.blur, self.size * (self.distance - z) / (self.source + z)) / FWHM
        response = np.exp(-2 * (np.pi * sigma * np.fft.rfftfreq(x.size, self.pitch / samples)) ** 2)
        blurred = np.fft.irfft(np.fft.rfft(abs(wave) ** 2) * response)
        return blurred.reshape(1, count, samples).mean(2)[:, margin:-margin]


class ToleranceTest(CommandTest):
    def index(self, material, energy):
        report = json.loads(self.syrisc("material", material, f"--energy={energy}keV", "--json").stdout)
        return np.ravel(report["delta"])[0], np.ravel(report["beta"])[0]

    def rod(self, row, material, radius, x=0, z=0, name="rod", index=None, **more):
        """Its section, and a function that gives its plane when it is moved by so much."""
        index = index or self.index(material, row.energy)

        def plane(dx=0, dz=0):
            def transmission(at):
                miss = (at - x - dx) / np.hypot(1, at / (row.source + z + dz))
                return transmit(ball(miss, 0, radius), row.energy, *index)

            return z + dz, transmission

        keys = {"radius": f"{radius} m", "position": f"{x}, 0, {z} m", "material": material, **more}
        return section(f"cylinder {name}", **keys), plane

    def default_image(self, text, *settings):
        summary = json.loads(self.syrisc("run", *self.scene(text, settings), "-o", "a.npy", "--json").stdout)
        self.assertEqual(summary["warnings"], [])
        return np.load(self.folder / "a.npy")

    def assert_meets(self, text, converged):
        self.assert_converged(self.default_image(text).reshape(converged.shape), converged)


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


class Depth(ToleranceTest):
    def assert_rods(self, row, material, radius, places, margin):
        rods = [self.rod(row, material, radius, x, z, f"rod{i}") for i, (x, z) in enumerate(places)]
        converged = row.converged([plane() for _, plane in rods], margin=margin)
        self.assert_meets(row.scene() + "".join(text for text, _ in rods), converged)

    def test_equal_fibres_at_two_depths_differ(self):
        places = (-40 * UM, -10 * MM), (40 * UM, 10 * MM)
        self.assert_rods(Row(20, 320, 0.5 * UM, 20 * MM), "pmma", 10 * UM, places, 352)

    def test_a_detector_in_the_samples_plane_sees_the_fringes_of_what_lies_before_it(self):
        self.assert_rods(Row(20, 128, 0.5 * UM, 0), "pmma", 10 * UM, [(0, -10 * MM)], 192)

    def test_one_wire_in_the_fringes_of_another(self):
        self.assert_rods(Row(8, 256, 0.25 * UM, 0.1), "au", 2 * UM, [(0, -1.9 * MM), (UM, 1.9 * MM)], 3968)

    def assert_two_planes(self, row, rods, samples):
        """Each rod is a material, a radius and a distance. The source is a sum over many points."""
        point, total = copy.copy(row), row.source + row.distance
        point.size, nodes = 0, np.linspace(-4.5, 4.5, 121)
        parts = [
            self.rod(row, material, radius, 0, z, f"rod{i}", distance=f"{z} m", position="0, 0, 0 m")
            for i, (material, radius, z) in enumerate(rods)
        ]
        weights = np.exp(-(nodes**2) / 2)
        converged = sum(
            weight
            * point.converged(
                [
                    plane(-s * (row.distance - z) / total)
                    for (_, plane), (*_, z) in zip(parts, rods, strict=True)
                ],
                samples,
                margin=192 - row.pixels // 2,
            )
            for s, weight in zip(nodes * row.size / FWHM, weights / weights.sum(), strict=True)
        )
        self.assert_meets(
            row.scene() + "".join(text for text, _ in parts) + section("simulation", slices=1), converged
        )

    def test_source_points_follow_the_fringes_that_only_a_sharp_pixel_sees(self):
        row = Row(25.2666, 128, 75.7499 * UM, 4.848, source=1.0853, size=28.0191 * UM)
        self.assert_two_planes(row, [("pmma", 521.919 * UM, 0), ("al", 455.936 * UM, 0.431255)], 128)

    def test_two_planes_differ_in_their_blur_at_rims_that_the_preview_hardly_shows(self):
        row = Row(38.5378, 128, 10.2501 * UM, 0.138876, source=0.0686201, size=1.75781 * UM)
        self.assert_two_planes(row, [("pmma", 141.458 * UM, 0), ("pmma", 269.765 * UM, 0.0363508)], 64)

    def test_wires_in_two_planes_shift_against_each_other_over_the_source(self):
        row = Row(20, 84, 1.3 * UM, 0.2, source=8, size=45 * UM, blur=2 * UM)
        self.assert_two_planes(row, [("al", 9 * UM, -0.3), ("al", 14 * UM, 0)], 32)

    def test_each_depth_has_its_own_source_blur(self):
        row = Row(30, 200, 200 * UM, 270 * MM, source=30 * MM, size=50 * UM, centre=20 * MM)
        edge = section("box", size="2, 2, 0.001 mm", position="0, 0, -15 mm", material="opaque")
        far = section("sphere", radius="50 um", position="0, 3, 15 mm", material="pmma")
        converged = row.converged([(-15 * MM, lambda x: abs(x) > MM)], margin=28)
        self.assert_meets(row.scene() + edge + far, converged)

    def test_a_long_stack_of_lenses_is_no_thin_lens(self):
        row, index = Row(10, 128, 0.25 * UM, 0.367), self.index("be", 10)
        slit = section("aperture", shape="slit", size="30 um", distance="-0.2 m")
        stack = section(
            "lens", radius="50 um", aperture="60 um", count=20, spacing="20 mm", focus="x", material="be"
        )

        def lens(x):
            return transmit(np.minimum(abs(x), 30 * UM) ** 2 / (50 * UM), 10, *index)

        planes = [(-0.2, lambda x: abs(x) < 15 * UM), *((z, lens) for z in np.linspace(-0.19, 0.19, 20))]
        converged = row.converged(planes, samples=4, margin=4032)
        self.assertAlmostEqual(converged.max(), 13.1, delta=0.1)
        image = self.default_image(row.scene() + slit + stack, "simulation.tolerance=1 %")
        self.assert_converged(image, converged, 0.01)

    def test_the_steps_through_a_stack_keep_the_light_of_its_focus(self):
        row = Row(12, 201, 0.4 * UM, 0.5)
        text = section("material clear", delta=2e-6, beta=0) + section("aperture", shape="slit", size="64 um")
        text += section("lens", radius="50 um", aperture="100 um", count=25, focus="x", material="clear")

        def lens(x):
            return transmit(np.minimum(abs(x), 50 * UM) ** 2 / (50 * UM), 12, 2e-6, 0)

        planes = [(z, lens) for z in np.linspace(-0.6, 0.6, 25) * MM]
        planes.insert(13, (0, lambda x: abs(x) < 32 * UM))
        summary = json.loads(
            self.syrisc("run", *self.scene(row.scene() + text), "-o", "a.npy", "--json").stdout
        )
        self.assertLessEqual(summary["most_samples"], 32)
        self.assert_converged(np.load(self.folder / "a.npy"), row.converged(planes, samples=32, margin=3996))

    def test_a_sample_as_deep_as_its_distance_needs_no_slices_under_wide_pixels(self):
        row = Row(40, 320, 400 * UM, 0.1, source=0.1, size=20 * UM, centre=4 * MM)
        water, _ = self.rod(row, "water", 25 * MM)
        pin, _ = self.rod(row, "al", 2 * MM, 12 * MM, 8 * MM, "pin", inside="rod")
        scan = section("scan", type="tomography", frames=90, range="360 deg")
        report = self.check(row.scene() + water + pin + scan)
        self.assertEqual((report["warnings"], report["planes"]), ([], 1))


class Walls(ToleranceTest):
    """A deep wall guides the wave, which no single plane does."""

    ROW = Row(20, 32, 0.5 * UM, 5 * MM)

    def block(self, depth, x=0, lean=0):
        """Its wall passes through x at z = 0, and moves by `lean` for each metre along the beam."""
        position = f"{x + 5 * MM * np.cos(lean)}, 0, {-5 * MM * np.sin(lean)} m"
        keys = {"size": f"0.01, 1, {depth} m", "position": position, "rotation": f"0, {lean}, 0 rad"}
        return section("box", material="pmma", **keys)

    def sliced(self, row, depth, slices, x=0, lean=0):
        index, step, pitch = self.index("pmma", row.energy), depth / slices, row.pitch / 128

        def plane(z):
            def transmission(at):
                covered = np.clip((at - x - lean * z) / max(abs(lean) * step, pitch) + 0.5, 0, 1)
                return transmit(step * covered, row.energy, *index)

            return min(z, row.distance), transmission

        planes = [plane((i + 0.5) * step - depth / 2) for i in range(slices)]
        return row.converged(planes, samples=128, margin=112)

    def assert_tells(self, row, depth, **wall):
        text, converged = row.scene() + self.block(depth, **wall), self.sliced(row, depth, 256, **wall)
        error = np.sqrt(np.mean((self.default_image(text) - converged) ** 2))
        self.assertGreater(self.check(text)["error_estimate"], error / 3)
        advice = re.search(r"guide the wave; slices = (\d+)", self.syrisc("check", "scene.ini").stdout)
        self.assert_meets(text + section("simulation", slices=advice[1]), converged)

    def test_the_slices_that_are_advised_meet_the_tolerance(self):
        self.assert_tells(self.ROW, 0.2 * MM, x=0.13 * UM)

    def test_a_wall_that_leans_by_less_than_the_critical_angle(self):
        self.assert_tells(Row(20, 32, 0.5 * UM, 5 * MM, blur=UM), 0.2 * MM, lean=5e-4)

    def test_walls_that_cannot_show_add_no_error(self):
        wide = Row(20, 128, 100 * UM, 0.1, blur=150 * UM)
        for row, block in (
            (self.ROW, self.block(0.2 * MM, x=-MM)),
            (self.ROW, self.block(3 * UM)),
            (wide, self.block(5 * MM)),
        ):
            self.assertLessEqual(self.check(row.scene() + block)["error_estimate"], 1e-3)


class Motion(ToleranceTest):
    STILL = section("scan", type="time_series", frames=1)

    def test_motion_along_a_cone_beam_blurs(self):
        row = Row(20, 128, 5 * UM, 40 * MM, source=10 * MM, centre=MM)
        text, plane = self.rod(row, "au", 10 * UM, 200 * UM, trajectory="t")
        path = section("trajectory t", velocity="0, 0, 1 mm/s")
        converged = np.mean(
            [row.converged([plane(dz=(i - 49.5) / 100 * MM)], margin=64) for i in range(100)], 0
        )
        self.assert_meets(row.scene(exposure="1 s") + text + path + self.STILL, converged)

    def test_instants_do_not_fall_in_step_with_a_vibration(self):
        row = Row(20, 64, UM, 0.05)
        text, plane = self.rod(row, "au", 10 * UM, trajectory="t")
        path = section("trajectory t", amplitude="0.3, 0, 0 um", frequency="20 Hz")
        shifts = 0.3 * UM * np.cos(np.pi * (np.arange(8) + 0.5) / 8)
        converged = np.mean([row.converged([plane(dx)], samples=128, margin=480) for dx in shifts], 0)
        self.assert_meets(row.scene(exposure="100 ms") + text + path + self.STILL, converged)

    def test_a_spinning_rod_that_is_upright_at_mid_exposure(self):
        text = section("source", energy="20 keV") + section("trajectory t", spin="0, 0, 60 deg/s")
        text += section("cylinder", radius="20 um", material="au", trajectory="t")
        text += section("detector", pixels="23, 101", pixel_size="3 um", distance="0 m", exposure="1 s")
        x, y = grid(23 * 6, 101 * 6, 0.5 * UM)
        angles, index = np.radians(np.arange(400) + 0.5) * 60 / 400 - np.pi / 6, self.index("au", 20)
        paths = (ball(x * np.cos(angle) + y * np.sin(angle), 0, 20 * UM) for angle in angles)
        converged = sum(abs(transmit(path, 20, *index)) ** 2 for path in paths) / len(angles)
        self.assert_meets(text + self.STILL, binned(converged, 6))


class Noise(ToleranceTest):
    def test_a_blurred_panel_has_the_covariance_of_its_response_with_or_without_a_body(self):
        text = section("source", energy="50 keV", flux="1e6 ph/s/mm2") + section(
            "detector",
            type="integrating",
            pixels="512, 512",
            pixel_size="100 um",
            blur="100 um",
            distance="0 m",
            exposure="0.1 s",
        )
        frequency = np.linspace(-4, 4, 801)
        power = np.sinc(frequency) ** 2 * np.exp(-((2 * np.pi * frequency / FWHM) ** 2)) / 100
        own, shared = power.sum(), power @ np.cos(2 * np.pi * frequency)
        for body in "", section("sphere", radius="150 um", position="25, 0, 0 mm", material="al"):
            image = self.default_image(text + body)[:, :480].astype(float)
            noise = image - image.mean()
            self.assertAlmostEqual(noise.var() / (image.mean() * 50) / own**2, 1, delta=0.02)
            self.assertAlmostEqual(np.mean(noise[1:] * noise[:-1]) / noise.var(), shared / own, delta=0.01)


class Seams(CommandTest):
    def test_the_ramps_of_patches_keep_a_tight_tolerance(self):
        """A body of vacuum gets patches, and leaves nothing else in the image."""
        text = "[source]\nenergy = 24 keV\n[material void]\ndelta = 1e-12\nbeta = 0\n"
        text += "[sphere]\nradius = 31 um\nmaterial = void\n"
        text += "[detector]\npixels = 161, 153\npixel_size = 1.1 um\ndistance = 0.1 mm\n"
        for tolerance in 1e-4, 1e-5:
            for blur in 0, 2.5:
                image = self.image(text, f"simulation.tolerance={tolerance}", f"detector.blur={blur} um")
                self.assert_converged(image, np.ones_like(image), tolerance)


class Forecast(ToleranceTest):
    def test_check_tells_of_few_energies_and_of_the_time(self):
        text = (
            section("source", type="tube", voltage="80 kV", current="0.1 mA", distance="10 cm", size="10 um")
            + section("sphere bead", radius="2 mm", material="pmma")
            + section("sphere other", radius="1 mm", material="pmma", distance="5 cm")
            + section("detector", pixels="1024, 1024", pixel_size="50 um", distance="50 cm")
        )
        report = self.check(text)
        self.assertLessEqual(report["energies"], 992 / 30)  # of the tube's bands
        self.assertLessEqual(report["error_estimate"], 1e-3)
        self.assertGreater(report["seconds_estimate"], 0)

    def test_check_tells_of_the_instants_of_a_shaking_scan(self):
        text = (
            section("source", energy="20 keV")
            + section("trajectory shake", amplitude="5, 0, 0 um", frequency="50 Hz")
            + section("sphere", radius="100 um", material="pmma", trajectory="shake")
            + section("detector", pixels="512, 512", pixel_size="1 um", distance="20 cm", exposure="1 s")
            + section("scan", type="tomography", frames=1000)
        )
        report, short = self.check(text), self.check(text, "scan.frames=10")
        self.assertIn(report["substeps"], range(8, 65))
        self.assertGreater(report["seconds_estimate"], 10 * short["seconds_estimate"])
        self.assertIn(f"{report['substeps']} sub-steps", self.syrisc("check", *self.scene(text)).stdout)


if __name__ == "__main__":
    unittest.main()
