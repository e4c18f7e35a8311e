"""What a run may replace, and what its results tell of the user's files."""

import os
import shutil
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import CommandTest
from PIL import Image

STILL = """
    [source]
    energy = 20 keV
    flux = 1e9 ph/s/mm2
    [sphere bead]
    radius = 10 um
    material = pmma
    [detector]
    type = counting
    exposure = 1 s
    pixels = 32, 32
    pixel_size = 1 um
    distance = 1 cm
"""
SCAN = STILL + "[scan]\ntype = tomography\nframes = 6\nflats = 2\ndarks = 1\n"
RESIN = "10 2e-6 4e-9\n30 3e-7 2e-10\n"
FORMATS = ["a.npy", "a.tif", "a.png", "a.h5", "a.nx"]


class ResultTest(CommandTest):
    def run_scene(self, text, *arguments, **options):
        return self.syrisc("run", *self.scene(text), "-q", *arguments, **options).stderr


class Replacing(ResultTest):
    def assert_needs_force(self, name, *command):
        path = self.folder / name
        before = path.read_bytes()
        message = self.syrisc(*command, status=2).stderr
        self.assertIn("--force", message)
        self.assertEqual(path.read_bytes(), before)
        self.syrisc(*command, "--force")
        self.assertNotEqual(path.read_bytes(), before)
        self.syrisc(*command)

    def test_another_programs_file_needs_force(self):
        np.save(self.folder / "a.npy", np.ones(3))
        for name in "a.tif", "a.png":
            Image.new("L", (4, 4)).save(self.folder / name)
        for name in "a.h5", "a.nx":
            with h5py.File(self.folder / name, "w") as file:
                file["exchange/data"] = np.ones((2, 2))
        for name in FORMATS:
            with self.subTest(name):
                self.assert_needs_force(name, "run", *self.scene(SCAN), "-o", name)
        with h5py.File(self.folder / "a.h5", "a") as file:
            file["reconstruction"] = np.ones(3)
        self.assert_needs_force("a.h5", "run", "scene.ini", "-o", "a.h5")

    def test_so_does_a_name_from_a_scene_or_any_other_flag(self):
        self.run_scene(SCAN + "[output]\nfile = b.npy\n")
        for name in "b_flats.npy", "r.npy", "plot.png", "plot.svg", "trace.json", "t.csv", "t.json":
            self.write(name, "the user's")
        bench = ["bench", "speed", "--sizes=32", "--energies=1", "--runs=1", "--check=off", "-o"]
        self.assert_needs_force("b_flats.npy", "run", "scene.ini")
        self.assert_needs_force("trace.json", "run", "scene.ini", "--profile", "trace.json")
        self.assert_needs_force("r.npy", "retrieve", "paganin", "b.npy", "-o", "r.npy")
        for name in "plot.png", "plot.svg":
            self.assert_needs_force(name, "check", "scene.ini", "--plot", name)
        for name in "t.csv", "t.json":
            self.assert_needs_force(name, *bench, name)
        with Image.open(self.folder / "plot.png") as plot:
            plot.verify()

    def test_an_empty_file_gives_way_and_an_input_never(self):
        self.write("a.npy", "")
        self.run_scene(STILL, "-o", "a.npy")
        np.save(self.folder / "gain.npy", np.ones((32, 32)))
        flags = ["--set=detector.gain_map=gain.npy", "-o", "gain.npy", "--force"]
        self.assertIn("also an input", self.run_scene(STILL, *flags, status=2))

    def test_modes_are_kept(self):
        modes = {"a.npy": 0o600, "a_flats.npy": 0o640, "a.png": 0o664, "trace.json": 0o600}
        for name, mode in modes.items():
            self.write(name, "").chmod(mode)
        for _ in range(2):
            self.run_scene(SCAN, "-o", "a.npy", "-o", "a.png", "--profile", "trace.json")
            self.assertEqual({name: (self.folder / name).stat().st_mode & 0o777 for name in modes}, modes)

    def test_links_are_written_through(self):
        other_disk = tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
        self.addCleanup(other_disk.cleanup)
        far = Path(other_disk.name)
        (self.folder / "data").mkdir()
        links = {"a.npy": "data/real.npy", "a.png": far / "x", "data/real_darks.npy": far / "darks.npy"}
        for name, target in links.items():
            (self.folder / name).symlink_to(target)
        for flux in 1e9, 4e9:
            self.run_scene(SCAN, "-o", "a.npy", "-o", "a.png", f"--set=source.flux={flux} ph/s/mm2")
            self.assertTrue(all((self.folder / name).is_symlink() for name in links))
            for name in "data/real.npy", "data/real_flats.npy":
                self.assertAlmostEqual(np.load(self.folder / name).mean() / flux * 1e6, 1, delta=0.02)
            self.assertIn(str(flux).encode(), (far / "darks.npy").read_bytes())
        self.assertEqual((far / "x").read_bytes()[:4], b"\x89PNG")
        self.assertIn("flats: 2", self.syrisc("retrieve", "paganin", "a.npy", "-o", "r.npy").stdout)
        self.assertIn("same file", self.run_scene(SCAN, "-o", "a.npy", "-o", "data/real.npy", status=2))
        (self.folder / "loop.npy").symlink_to("loop.npy")
        self.assertIn("circle", self.run_scene(SCAN, "-o", "loop.npy", status=2))

    def test_o_keeps_what_set_gives(self):
        text = STILL + "[output]\nfile = own.npy\nfield = field.npy\noverview = small.png\n"
        self.run_scene(text, "-o", "a.npy", "--set=output.thickness=t.npy", "--set=output.file=b.npy")
        self.assertEqual(
            {path.name for path in self.folder.iterdir()}, {"scene.ini", "a.npy", "b.npy", "t.npy"}
        )


class Parts(ResultTest):
    def test_a_part_never_costs_frames(self):
        for name in FORMATS:
            with self.subTest(name):
                self.run_scene(SCAN, "-o", name, "--frames=1:3")
                self.run_scene(SCAN, "-o", name, "--frames=0:3", "--set=bead.radius=9um")
                before = (self.folder / name).read_bytes()
                for frames in ["0:2"] if name == "a.png" else ["3:6", "1:6"]:
                    message = self.run_scene(SCAN, "-o", name, f"--frames={frames}", "--force", status=2)
                    self.assertIn("3 frames", message)
                self.assertEqual((self.folder / name).read_bytes(), before)

    def test_parts_of_a_series_share_their_input_files(self):
        flags = ["-o", "scan/##.tif", "--set=bead.material=resin.txt"]
        self.write("resin.txt", RESIN)
        self.run_scene(SCAN, *flags, "--frames=0:3")
        self.write("resin.txt", RESIN.replace("2e-6", "3e-6"))
        self.assertIn("input files", self.run_scene(SCAN, *flags, "--frames=3:6", status=2))
        self.write("resin.txt", RESIN)
        self.run_scene(SCAN, *flags, "--frames=3:6")
        self.assertEqual(len(list(self.folder.glob("scan/tomo/*"))), 6)


class Records(ResultTest):
    def record(self, name="a.npy"):
        data = (self.folder / name).read_bytes()
        return data[data.rindex(b"; syrisc = ") :].decode()

    def assert_reruns(self, folder="."):
        (self.folder / folder / "again.ini").write_text(self.record())
        self.syrisc("run", f"{folder}/again.ini", "-q", "-o", "again.npy")
        self.assert_close(np.load(self.folder / "again.npy"), np.load(self.folder / "a.npy"), 0)

    def test_paths_are_relative_to_the_scene(self):
        for name in "scenes", "my data, new":
            (self.folder / name).mkdir()
        resin = self.write("my data, new/resin.txt", RESIN)
        plain = self.write("scenes/al", RESIN)
        scene = self.write("scenes/s.ini", STILL)
        settings = [f"bead.material={resin}", f"box b.material={plain}", "b.size=4,4,4um"]
        settings.append("output.file=" + ", ".join(str(self.folder / name) for name in FORMATS))
        self.syrisc("run", scene, *(f"--set={setting}" for setting in settings))
        for name in FORMATS:
            self.assertNotIn(self.folder.name.encode(), (self.folder / name).read_bytes(), name)
        self.assertIn("; material = ../my data, new/resin.txt\n", self.record())
        self.assert_reruns("scenes")

    def test_a_path_into_a_home_keeps_only_its_name(self):
        (self.folder / "alice").mkdir()
        resin = self.write("alice/resin.txt", RESIN)
        cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        for path, home in (resin, resin.parent), (f"/dev/..{resin}", f"{resin.parent}/"):
            self.run_scene(
                STILL,
                "-o",
                "a.npy",
                f"--set=bead.material={path}",
                env={"HOME": str(home), "XDG_CACHE_HOME": cache},
            )
            self.assertNotIn("alice", self.record())
        shutil.copy(resin, self.folder)
        self.assert_reruns()

    def test_latin_1_names_decode_and_rerun(self):
        (self.folder / "pr\u00fcfung").mkdir()
        name = "pr\u00fcfung/" + os.fsdecode(b"k\xf6rper.txt")
        self.write(name, RESIN)
        result = os.fsdecode(b"sch\xf6n")
        outputs = ["-o", "a.npy", "-o", f"{result}.nx", "-o", f"{result}.npy"]
        for _ in range(2):
            self.run_scene(SCAN, *outputs, f"--set=bead.material={name}")
        self.assertIn("pr\u00fcfung/k\u00f6rper.txt", self.record(f"{result}_flats.npy"))
        with h5py.File(self.folder / f"{result}.nx") as file:
            self.assertEqual(file["entry0000/title"].asstr()[()], "sch\u00f6n.nx")
        self.assert_reruns()


if __name__ == "__main__":
    unittest.main()
