"""What version 0.1 stored still opens, reruns and resumes. first_release/make.sh made the files."""

import json
import subprocess
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import CommandTest
from PIL import Image

RESULTS = ["done.npy", "done.tif", "done.h5", "done.nx", "done/##.tif"]


class FirstRelease(CommandTest):
    def setUp(self):
        super().setUp()
        archive = Path(__file__).with_name("first_release") / "files.tar.xz"
        subprocess.run(["tar", "--no-same-owner", "-xmf", archive], cwd=self.folder, check=True)
        self.stored = np.load(self.folder / "done.npy")

    def resume(self, *flags):
        summary = json.loads(self.syrisc("run", "scan.ini", "--json", *flags).stdout)
        self.assertGreater(summary["resumed_tiles"], 0)

    def test_results_open_rerun_and_can_be_replaced(self):
        thicknesses = []
        for name in RESULTS:
            report = self.syrisc("retrieve", "paganin", name, "-o", "thickness.npy").stdout
            self.assertIn("flats: 2, darks: 1", report)
            thicknesses.append(np.load(self.folder / "thickness.npy"))
            self.assert_close(thicknesses[-1], thicknesses[0], 0)
        self.assertEqual(thicknesses[0].shape, (6, 6, 8))
        with h5py.File(self.folder / "done.h5") as file:
            self.write("record.ini", file["process/syrisc/record"].asstr()[()])
        self.syrisc("run", "record.ini", *(f"--output={name}" for name in [*RESULTS, "done.png"]))
        self.assert_close(np.load(self.folder / "done.npy"), self.stored, 1e-5)

    def test_an_unfinished_run_resumes(self):
        self.resume("-o", "broken.h5", "-o", "broken.npy", "-o", "broken.png")
        self.assert_close(np.load(self.folder / "broken.npy"), self.stored, 1e-5)
        with h5py.File(self.folder / "broken.h5") as file:
            self.assert_close(file["exchange/data"][()], self.stored, 1e-5)
        self.assertEqual(list(self.folder.glob("broken*.partial")), [])

    def test_an_unfinished_part_joins_its_series(self):
        self.resume("-o", "parts/##.tif", "--frames=2:6", "--resume")
        for number, frame in enumerate(self.stored):
            with Image.open(self.folder / f"parts/tomo/{number:02}.tif") as image:
                self.assert_close(np.asarray(image), frame, 1e-5)
        self.assertEqual(list(self.folder.glob("parts/*.partial")), [])
        self.syrisc("retrieve", "paganin", "parts", "-o", "thickness.npy")

    def test_a_run_killed_between_its_renames_is_completed(self):
        self.resume("-o", "sealed.npy")
        self.assert_close(np.load(self.folder / "sealed.npy"), self.stored, 0)


if __name__ == "__main__":
    unittest.main()
