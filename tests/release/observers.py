"""The predicted SNR against a matched filter's, on 1000 images with and without a feature."""

import unittest

from harness import CommandTest
from matched_filter import CAMERA, INCLUSION, SHARING, assess, measured_snr

# The noise does not depend on the sampling, and so many frames of a refined image would take long.
LITERAL = ["simulation.oversample=4", "simulation.slices=1"]
PANEL = ["detector.type=integrating", "detector.sensor=csi", "detector.thickness=150 um"]
DETECTORS = {
    "ideal": ["detector.type=ideal", "detector.noise=on"],
    "bins": ["detector.thresholds=10, 25, 40 keV", "detector.sensor=si", "detector.thickness=1 mm"],
    "shared charge": [*SHARING, "detector.escape=on"],
    "dead time": ["detector.dead_time=2 us"],
    "blur and read noise": [*PANEL, "detector.blur=45 um", "detector.read_noise=100 keV"],
    "long tail": [*PANEL, "detector.blur=20 um", "detector.tail=100 um", "detector.tail_share=0.4"],
    "camera": CAMERA,
    "focused camera": [*CAMERA[:-1], "detector.focus=auto", "detector.blur=20 um"],
    "turned panel": ["detector.rotation=0, 25, 30 deg"],
    "at the rim": [*CAMERA, "rod.position=-330, 0, 0 um", "pore.position=0, 0, 0 um"],
    "at the border": [*CAMERA, "pore.position=30, 220, 0 um"],
}
INTERFEROMETER = """
    [source]
    energy = 28 keV
    flux = 1e6 ph/s/mm2
    distance = 62 cm
    size = 80 um
    grating_period = 4.8 um
    [material powder]
    base = vacuum
    grains = glass
    grain_radius = 1 um
    grain_share = 0.02
    [sphere dust]
    radius = 0.3 mm
    material = powder
    [grating g1]
    period = 4.8 um
    thickness = 9.76 um
    material = ni
    distance = 3 cm
    [grating g2]
    period = 4.8 um
    thickness = 100 um
    material = au
    distance = 68 cm
    [detector]
    type = counting
    pixels = 24, 24
    pixel_size = 100 um
    blur = 120 um
    distance = 68 cm
    exposure = 1 s
    [scan]
    type = stepping
    grating = g2
    steps = 4
"""


class Observers(CommandTest):
    def compare(self, name, predicted, measured):
        print(f"{name}: predicted {predicted:.3f}, measured {measured:.3f}", flush=True)
        with self.subTest(name):
            self.assertAlmostEqual(predicted / measured, 1, delta=0.1)

    def test_detectors(self):
        for name, own in DETECTORS.items():
            settings = [*LITERAL, *own]
            predicted = assess(self, INCLUSION, "pore", *settings)["best"]["snr"]
            self.compare(name, predicted, measured_snr(self, INCLUSION, settings, ["pore.material=al"]))

    def test_the_steps_of_an_interferometer(self):
        """Each step's counts are independent, so its images give the ratio without a draw."""
        predicted = assess(self, INTERFEROMETER, "dust")["best"]["snr"]
        present = self.image(INTERFEROMETER, "detector.noise=off")
        absent = self.image(INTERFEROMETER, "detector.noise=off", "dust.material=vacuum")
        self.compare(
            "interferometer", predicted, (2 * (present - absent) ** 2 / (present + absent)).sum() ** 0.5
        )

    def test_the_frames_of_a_scan(self):
        scan = [*LITERAL, "scan.type=tomography", "scan.frames=90", "scan.range=360 deg"]
        scan += ["pore.position=300, 0, 0 um", "detector.noise=off"]
        predicted = assess(self, INCLUSION, "pore", *scan)["best"]["snr"]
        present, absent = self.image(INCLUSION, *scan), self.image(INCLUSION, *scan, "pore.material=al")
        self.compare(
            "local tomography", predicted, (2 * (present - absent) ** 2 / (present + absent)).sum() ** 0.5
        )


if __name__ == "__main__":
    unittest.main()
