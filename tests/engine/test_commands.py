"""devices, check, bench and the flags of run."""

import csv
import json
import os
import pty
import subprocess
import unittest

from harness import HC, SYRISC, CommandTest
from optics import RESIN

SCENE = f"""
[source]
energy = 20 keV
{RESIN}
[sphere bead]
radius = 20 um
material = resin
[detector]
pixels = 128, 128
pixel_size = 1 um
distance = 20 cm
[simulation]
boundary = periodic
"""


class Devices(CommandTest):
    def test_text_and_json_list_the_same_devices(self):
        devices, text = (
            json.loads(self.syrisc("devices", "--json").stdout)["devices"],
            self.syrisc("devices").stdout,
        )
        self.assertGreater(len(devices), 0)
        for device in devices:
            self.assertIn(device["name"], text)
            self.assertGreater(device["memory"], 0)

    def test_a_machine_without_any_is_told_the_fix(self):
        none = {"OCL_ICD_VENDORS": str(self.folder)}
        self.assertRegex(self.syrisc("devices", env=none).stdout, "pocl-opencl-icd|nvidia.icd")
        self.assertIn("icd", self.syrisc("run", *self.scene(SCENE), "-o", "a.npy", env=none, status=1).stderr)

    def test_a_device_that_does_not_exist_is_refused(self):
        self.assert_refused(SCENE, "no device 99", flags=["--devices", "99"])
        self.assert_refused(SCENE, "all, gpu, cpu", flags=["--devices", "fastest"])


class Check(CommandTest):
    def test_it_reports_the_set_up_and_writes_no_image(self):
        settings = (
            "source.distance=1 m",
            "source.flux=1e10 ph/s/mm2",
            "detector.exposure=2 s",
            "output.file=a.tif",
        )
        report = self.check(SCENE, *settings, "detector.type=counting", flags=["--plot", "spectrum.svg"])
        self.assertAlmostEqual(report["magnification"], 1.2)
        self.assertAlmostEqual(report["photons_per_pixel"], 1e4 * 2 / 1.2**2, places=4)
        self.assertAlmostEqual(report["fresnel_number"], 1e-12 / 1.2 / (HC / 20 * 0.2))
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"scene.ini", "spectrum.svg"})

    def test_only_a_literal_run_warns_of_a_wide_cone(self):
        cone = "source.distance=1 cm", "detector.pixel_size=1 mm"
        self.assertEqual(self.check(SCENE, *cone)["warnings"], [])
        self.assertIn("paraxial", "".join(self.check(SCENE, *cone, "simulation.oversample=1")["warnings"]))


class Run(CommandTest):
    def test_a_long_run_says_so_as_it_starts(self):
        endless = (
            "scan.type=tomography",
            "scan.frames=20000",
            "detector.pixels=256",
            "source.energy=10 to 30 keV step 1 keV",
        )
        command = [SYRISC, "run", *self.scene(SCENE, endless), "-o", "scan.npy"]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as process:
            first = process.stderr.readline()
            process.kill()
        self.assertRegex(first, r"should take about \d+ (minutes|hours|days), .* frames.* tolerance = 1 %")

    def test_what_cannot_be_is_refused(self):
        self.assert_refused(SCENE, "scene.ini:", "behind the detector", settings=["bead.distance=1 m"])
        self.assert_refused(SCENE, "after the source", settings=["bead.distance=-2 m", "source.distance=1 m"])
        self.assert_refused(SCENE, "flux", settings=["detector.type=counting", "detector.exposure=1 s"])
        self.assert_refused(
            SCENE, "exposure", settings=["detector.type=counting", "source.flux=1e9 ph/s/mm2"]
        )
        self.assert_refused(SCENE, "fft", settings=["simulation.fft=fused", "simulation.precision=double"])
        self.assert_refused(SCENE, "periodic", settings=["simulation.tile=32"])
        self.assert_refused(SCENE + "[spere]\n", "did you mean sphere")
        self.assert_refused(SCENE, "--frames", flags=["--frames", "3:5"])
        self.assert_refused(SCENE, "twice", flags=["-o", "refused.npy"])
        self.assert_refused(SCENE, "missing/", flags=["--profile", "missing/trace.json"])

    def test_a_run_needs_somewhere_to_write(self):
        self.assertIn("-o", self.syrisc("run", *self.scene(SCENE), status=2).stderr)

    def test_an_input_is_never_overwritten(self):
        self.image(SCENE)
        scene = SCENE + "[map]\nfile = image.npy\nunit = 1 um\npixel_size = 1 um\nmaterial = resin"
        self.assertIn("input", self.syrisc("run", *self.scene(scene), "-o", "./image.npy", status=2).stderr)

    def test_a_terminal_gets_a_progress_bar_and_a_summary(self):
        screen, terminal = pty.openpty()
        subprocess.run(
            [SYRISC, "run", *self.scene(SCENE), "-o", "a.npy"], cwd=self.folder, stderr=terminal, check=True
        )
        shown = os.read(screen, 1 << 16).decode()
        os.close(terminal)
        os.close(screen)
        for words in "100 %", "device", "sampling", "time", "a.npy":
            self.assertIn(words, shown)

    def test_the_profile_has_a_track_for_each_queue(self):
        near = (
            "simulation.boundary=open",
            "detector.distance=1 mm",
        )  # a periodic image leaves room for one queue
        arguments = self.scene(SCENE, [*near, "scan.type=tomography", "scan.frames=4"])
        result = self.syrisc("run", *arguments, "-o", "a.npy", "--queues", 2, "--profile", "trace.json")
        self.assertIn("stages", result.stderr)
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
        spans = [event for event in events if event["ph"] == "X"]
        self.assertLessEqual({"queue 0", "queue 1"}, {names[span["tid"]] for span in spans})
        self.assertTrue(all(span["dur"] >= 0 for span in spans))


class Bench(CommandTest):
    def test_speed_checks_each_path_and_writes_its_table(self):
        paths = "--ffts", "fused,clfft", "--precisions", "single,double"
        files = "-o", "a.csv", "-o", "a.json", "-o", "a.png"
        self.syrisc("bench", "speed", "--sizes", 128, "--energies", 4, "--runs", 2, *paths, *files)
        rows = json.loads((self.folder / "a.json").read_text())
        kinds = [(row["precision"], row["fft"]) for row in rows]
        self.assertEqual(kinds, [("single", "fused"), ("single", "clfft"), ("double", "clfft")])
        for row, line in zip(
            rows, csv.DictReader((self.folder / "a.csv").read_text().splitlines()), strict=True
        ):
            self.assertTrue(0 < row["error"] < 1e-5)
            self.assertAlmostEqual(
                float(line["ns_per_pixel_energy"]), 1e9 * row["median_s"] / 128**2 / 4, places=4
            )
        self.assertEqual((self.folder / "a.png").read_bytes()[1:4], b"PNG")

    def test_a_wrong_image_fails(self):
        """Single precision cannot hold the phase of a ball 20 m thick, in a literal run."""
        ball = "resin.beta=0", "bead.radius=10 m", "bead.position=5, 0, 0 m"
        arguments = self.scene(SCENE, [*ball, "simulation.oversample=1"])
        self.assertIn("wrong", self.syrisc("bench", "speed", *arguments, "--runs", 1, status=1).stderr)

    def test_scaling_covers_each_count_of_devices(self):
        options = "--sizes", 128, "--energies", "1,4", "--runs", 1, "--frames", 4, "--devices", "cpu"
        self.syrisc("bench", "scaling", *options, "-o", "a.json", env={"POCL_DEVICES": "pthread pthread"})
        rows = json.loads((self.folder / "a.json").read_text())
        self.assertEqual(
            [(row["energies"], row["devices"]) for row in rows], [(1, 1), (1, 2), (4, 1), (4, 2)]
        )
        self.assertTrue(all(row["event_efficiency"] > 0 for row in rows))


if __name__ == "__main__":
    unittest.main()
