"""Every example, and the outside acceptance scenes, through the real command."""

import json
import subprocess
import sys
import unittest

import numpy as np
from harness import SOURCE, SYRISC, CommandTest

EXAMPLES = sorted((SOURCE / "examples").glob("*.ini"))


class Examples(CommandTest):
    def test_each_example_is_planned_without_warnings(self):
        for scene in EXAMPLES:
            with self.subTest(scene.name):
                self.assertEqual(json.loads(self.syrisc("check", scene, "--json").stdout)["warnings"], [])

    def test_each_example_writes_its_files(self):
        """A loose tolerance and one frame keep this quick; release/examples.sh runs them as they are."""
        for scene in EXAMPLES:
            text = scene.read_text()
            flags = ["--frames=0:1"] * ("[scan]" in text)
            flags += ["--set=simulation.tolerance=5 %"] * ("oversample" not in text)
            flags += ["--set=detector.pixels=600, 400"] * (scene.stem in ("large", "sample"))
            with self.subTest(scene.name):
                summary = json.loads(self.syrisc("run", scene, "--json", "--trust", *flags).stdout)
                self.assertEqual(summary["warnings"], [])
                self.assertGreater(len(summary["files"]), 0)
                for name in summary["files"]:
                    self.assertGreater((self.folder / name).stat().st_size, 100)

    def test_a_window_of_each_kind_of_body_is_converged(self):
        for name, samples in (
            ("foam", 16),
            ("map", 6),
            ("mesh", 16),
            ("metaballs", 16),
            ("own_kernel", 12),
            ("volume", 16),
        ):
            run = "run", SOURCE / "examples" / f"{name}.ini", "--trust", "--set=detector.pixels=128"
            with self.subTest(name):
                self.syrisc(*run, "-o", f"{name}.npy")
                self.syrisc(*run, "-o", "literal.npy", f"--set=simulation.oversample={samples}")
                self.assert_converged(
                    np.load(self.folder / f"{name}.npy"), np.load(self.folder / "literal.npy")
                )

    def test_a_bubble_beside_a_long_rim_keeps_its_samples_along_it(self):
        run = "run", SOURCE / "examples" / "white_beam.ini", "--json", "-o", "image.npy"
        self.assertLessEqual(json.loads(self.syrisc(*run).stdout)["most_samples"], 32)

    def test_a_preview_takes_no_round_just_to_change_its_energies(self):
        settings = "--set=bead.radius=130 um", "--set=simulation.tolerance=30 %"
        run = "run", SOURCE / "examples" / "sample.ini", *settings, "--json", "-o", "image.npy"
        self.assertEqual(json.loads(self.syrisc(*run).stdout)["most_samples"], 2)

    def test_acceptance_scenes(self):
        command = [sys.executable, self.shared("acceptance/check.py"), SYRISC]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)


if __name__ == "__main__":
    unittest.main()
