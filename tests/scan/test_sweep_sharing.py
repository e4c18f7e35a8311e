"""The frames of a sweep share what the key leaves alone, and each still equals its own scene."""

import json
import unittest

import numpy as np
from harness import SOURCE, CommandTest

SCENE = f"""
    [source]
    energy = 20 keV
    [material resin]
    formula = C5H8O2
    density = 1.2 g/cm3
    [spheres]
    count = 9
    radius = 2 um
    size = 20, 14, 12 um
    material = Al
    [mesh]
    file = {SOURCE}/examples/mesh.obj
    unit = 0.1 um
    material = resin
    [volume]
    file = volume.npy
    voxel_size = 3 um
    labels = 1: resin, 2: Al
    [detector]
    pixels = 24, 16
    pixel_size = 1 um
    distance = 2 mm
"""


class Sharing(CommandTest):
    def setUp(self):
        super().setUp()
        np.save(self.folder / "volume.npy", np.random.default_rng(1).integers(0, 3, (3, 4, 5), np.uint8))

    def summary(self, *settings):
        return json.loads(
            self.syrisc("run", *self.scene(SCENE, settings), "--json", "--profile=p.json", "--force").stdout
        )

    def test_each_frame_equals_its_scene(self):
        for key, values, unit in (
            ("source.energy", (15, 20, 25), "keV"),
            ("resin.density", (2, 1.2, 3), "g/cm3"),
            ("mesh.unit", (0.05, 0.1, 0.15), "um"),
            ("mesh.distance", (0.5, 0, 1), "mm"),
            ("spheres.count", (20, 9, 3), ""),
            ("volume.voxel_size", (2, 3, 4), "um"),
        ):
            listed = ", ".join(map(str, values))
            frames = self.image(SCENE, "scan.type=sweep", f"scan.key={key}", f"scan.values={listed} {unit}")
            for frame, value in zip(frames, values, strict=True):
                self.assert_close(frame, self.image(SCENE, f"{key}={value} {unit}", "mesh.stage=on"), 1e-6)

    def test_thickness_alone_propagates_nothing(self):
        self.assertNotIn("fused_pass", self.summary("output.thickness=t.npy")["stages"])
        self.assertIn("fused_pass", self.summary("output.field=f.npy")["stages"])

    def test_the_fused_field_equals_that_of_clfft(self):
        fields = {}
        for fft in "auto", "fused", "clfft":
            self.summary("output.field=f.npy", f"simulation.fft={fft}")
            fields[fft] = np.load(self.folder / "f.npy")
        np.testing.assert_array_equal(fields["auto"], fields["fused"])
        self.assertTrue((fields["auto"] != fields["clfft"]).any())
        self.assertGreater(np.ptp(np.angle(fields["auto"])), 0.5)
        self.assert_close(fields["auto"], fields["clfft"], 1e-4)


if __name__ == "__main__":
    unittest.main()
