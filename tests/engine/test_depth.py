"""Deep samples and several planes at the defaults, against a finely sampled wave."""

import copy
import json
import re
import unittest

import numpy as np
from optics import transmit
from rows import FWHM, MM, UM, Row, ToleranceTest, section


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


if __name__ == "__main__":
    unittest.main()
