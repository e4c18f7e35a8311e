"""Every example as it is, against brute force or, where that is out of reach, a run at half its tolerance."""

import json
import math
import unittest

import numpy as np
from harness import SOURCE, CommandTest

WINDOW = 128


class Examples(CommandTest):
    def summary(self, scene, *flags):
        return json.loads(self.syrisc("run", scene, "--trust", "--json", *flags).stdout)

    def check_windows(self, summary):
        """Whether brute force had the grid that it wanted."""
        windows = [window for window in summary["verified"] if window["difference"] is not None]
        whole = np.minimum(np.multiply(summary["tile"], summary["tiles"]), WINDOW).prod()
        for window in windows:
            # A window that was made smaller holds little but an edge: this is what it adds to a whole one.
            difference = window["difference"] * math.sqrt(min(math.prod(window["size"]) / whole, 1))
            print(f"  brute force: {difference:.3%} RMS, {window['largest']:.3%} at most")
            self.assertLessEqual(difference, summary["tolerance"])
            self.assertLessEqual(window["largest"], 20 * summary["tolerance"])
        return len(windows) and all(window["uncertainty"] is None for window in windows)

    def check_against(self, scene, finer, tolerance):
        text = scene.read_text()
        has_steps = "type = stepping" in text
        flags = ["--set=detector.noise=off"] + ["--frames=1:2"] * ("[scan]" in text and not has_steps)
        self.summary(scene, *flags, "-o", f"{scene.stem}.npy")
        self.summary(
            scene, *flags, "-o", f"{scene.stem}_finer.npy", *(f"--set=simulation.{x}" for x in finer)
        )
        image, converged = (np.load(self.folder / f"{scene.stem}{end}.npy") for end in ("", "_finer"))
        print(f"  finer run: {np.std(image - converged) / converged.mean():.3%} RMS")
        self.assert_converged(image, converged, tolerance)

    def test_each_is_converged(self):
        for scene in sorted((SOURCE / "examples").glob("*.ini")):
            print(scene.name, flush=True)
            with self.subTest(scene.name):
                if "propagator = zoom" in scene.read_text():
                    self.summary(scene)
                    self.check_against(scene, ["tolerance=0.03 %"], 1e-3)
                    continue
                summary = self.summary(scene, "--verify")
                if not self.check_windows(summary):
                    self.check_against(
                        scene, [f"tolerance={summary['tolerance'] / 2:.2g}"], summary["tolerance"]
                    )


if __name__ == "__main__":
    unittest.main()
