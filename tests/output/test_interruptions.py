"""The command is killed, signalled and spread over ranks, and still gives the numbers of one unbroken run."""

import glob
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import SYRISC, CommandTest

SCAN = """
    [source]
    energy = 15 keV to 24 keV step 1 keV
    flux = 1e10 ph/s/mm2

    [material resin]
    file = resin.txt

    [sphere bead]
    radius = 12 um
    position = 9, 0, 3 um
    material = resin

    [detector]
    type = counting
    exposure = 0.1 s
    pixels = 96, 48
    pixel_size = 1 um
    distance = 1 cm

    [scan]
    type = tomography
    frames = 120
    range = 180 deg
    flats = 2

    [simulation]
    seed = 5
"""
LITERAL = "    oversample = 1\n"
TILED = LITERAL + "    tile = 48\n"
SHORT = SCAN.replace("frames = 120", "frames = 5")
STILL = SCAN[: SCAN.index("[scan]")]
RESIN = "10 2e-6 4e-9\n30 3e-7 2e-10\n"
RUN = ["run", "scene.ini", "-o", "scan.h5", "-o", "scan.npy", "--json"]
ENVIRONMENT = {**os.environ, "SYRISC_CHECKPOINT_SECONDS": "0.01"}
# Shared memory alone: no daemon is started, and no message goes over a network.
MPIRUN = [
    "mpirun",
    *("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "plm_rsh_agent", "false"),
    *("-x", "LSAN_OPTIONS=detect_leaks=0"),  # Open MPI leaks from modules that it has unloaded by then
]
KILLS = int(os.environ.get("SYRISC_KILLS", "5"))


def mpi_version():
    if not shutil.which("mpirun") or not Path(SYRISC).with_name("syrisc-mpi.so").exists():
        return ""
    return subprocess.run(["mpirun", "--version"], capture_output=True, text=True, check=False).stdout


if "(Open MPI) 4" in mpi_version():  # later ones do not start with the loopback alone
    MPIRUN += "--mca", "oob_tcp_if_include", "lo"


class ScanTest(CommandTest):
    scan, reference = SCAN, None

    def setUp(self):
        super().setUp()
        self.write("resin.txt", RESIN)
        if self.reference is None:
            type(self).reference = self.image(self.scan)
        self.write("scene.ini", self.scan)

    def start(self, *command):
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=ENVIRONMENT,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.send_signal, signal.SIGTERM)
        self.addCleanup(process.send_signal, signal.SIGCONT)
        return process

    def saved_bytes(self):
        try:
            return sum(max(path.stat().st_size - 48, 0) for path in self.folder.glob("*.partial/journal.*"))
        except FileNotFoundError:
            return 0

    def start_and_await_work(self, *command):
        """Returns once the run has saved a tile, or has ended."""
        before = self.saved_bytes()
        process = self.start(*command)
        while process.poll() is None and self.saved_bytes() <= before:
            time.sleep(0.002)
        return process

    def interrupt(self, number, *flags):
        """Leaves an unfinished run. On a very fast device, that may take more than one try."""
        for _ in range(5):
            process = self.start_and_await_work(SYRISC, *RUN, *flags)
            process.send_signal(number)
            message = process.communicate()[1]
            if not (self.folder / "scan.h5").exists():
                return process.returncode, message
            for path in self.folder.glob("scan*.*"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.skipTest("the run ends before it can be interrupted")

    def assert_whole(self):
        self.assert_close(np.load(self.folder / "scan.npy"), self.reference, 0)
        with h5py.File(self.folder / "scan.h5") as file:
            self.assert_close(file["exchange/data"][()], self.reference, 0)
        self.assertEqual(list(self.folder.glob("*.partial")), [])


class Resume(ScanTest):
    def test_kills_at_random_moments_lose_nothing(self):
        moments = random.Random(1)
        result = self.folder / "scan.npy"
        earlier = b"an earlier result"
        for _ in range(KILLS):
            result.write_bytes(earlier)
            process = self.start_and_await_work(SYRISC, *RUN, "--force")
            time.sleep(moments.expovariate(20))
            process.kill()
            process.communicate()
            self.assertIn(process.returncode, (0, -signal.SIGKILL))
            if not result.exists() or result.read_bytes() != earlier:
                if result.exists():
                    self.assert_close(np.load(result), self.reference, 0)
                self.syrisc(*RUN)
                self.assert_whole()
        self.syrisc(*RUN, "--force")
        self.assert_whole()

    def test_a_repeated_run_takes_up_its_work_but_not_that_of_an_edited_input(self):
        self.interrupt(signal.SIGKILL)
        self.assertGreater(json.loads(self.syrisc(*RUN).stdout)["resumed_tiles"], 0)
        self.assert_whole()
        (self.folder / "scan.h5").unlink()
        self.write("resin.txt", RESIN.replace("2e-6", "3e-6"))
        self.interrupt(signal.SIGKILL)
        self.write("resin.txt", RESIN)
        self.assertEqual(json.loads(self.syrisc(*RUN).stdout)["resumed_tiles"], 0)
        self.assert_whole()

    def test_signals_end_the_run_cleanly_and_changes_are_refused(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            status, message = self.interrupt(number, "--resume")
            self.assertIn(status, (1, 128 + number, -number), message)
        self.assertIn("has changed", self.syrisc(*RUN, "--resume", "--set=bead.radius=9um", status=2).stderr)
        self.write("resin.txt", RESIN.replace("2e-6", "3e-6"))
        self.assertIn("has changed", self.syrisc(*RUN, "--resume", status=2).stderr)
        self.write("resin.txt", RESIN)
        self.assertGreater(json.loads(self.syrisc(*RUN, "--resume").stdout)["resumed_tiles"], 0)
        self.assert_whole()

    def test_a_second_run_on_one_output_is_refused(self):
        first = self.start_and_await_work(SYRISC, *RUN)
        first.send_signal(signal.SIGSTOP)
        if (self.folder / "scan.h5").exists():
            self.skipTest("the run ends before it can be stopped")
        self.assertIn("another run", self.syrisc(*RUN, "--set=simulation.seed=6", status=2).stderr)
        first.send_signal(signal.SIGCONT)
        self.assertEqual(first.wait(), 0)
        self.assert_whole()


class ResumeLiteralTiles(ScanTest):
    """A literal run cuts even so small a frame into tiles."""

    scan = SCAN + TILED
    test_kills_at_random_moments_lose_nothing = Resume.test_kills_at_random_moments_lose_nothing


class SameBits(ScanTest):
    def test_queues_and_parts_of_a_scan_change_no_count(self):
        for scene in SHORT, SHORT + LITERAL:
            whole = self.image(scene, flags=["--queues=1"])
            self.assert_close(self.image(scene, flags=["--queues=3"]), whole, 0)
            self.assert_close(self.image(scene, flags=["--queues=2", "--frames=1:2"]), whole[1:2], 0)

    def assert_begun_tile_survives(self, scene, settings, queues):
        """Each pair of queue counts is that of a killed run, and that of its sequel."""
        whole = self.image(scene, *settings)
        run = ["run", *self.scene(scene, settings), "-o", "tile.npy", "--json"]
        for before, after in queues:
            (self.folder / "tile.npy").unlink(missing_ok=True)
            process = self.start(SYRISC, *run, f"--queues={before}")
            while process.poll() is None and not glob.glob(f"{self.folder}/*.partial/sum.{'?' * 16}"):
                time.sleep(0.001)
            process.kill()
            process.communicate()
            summary = json.loads(self.syrisc(*run, f"--queues={after}").stdout)
            self.assert_close(np.load(self.folder / "tile.npy"), whole, 0)
            if process.returncode == 0 or summary["resumed_tiles"]:
                self.skipTest("the tile ends before it can be killed")
            self.assertEqual((summary["tiles"], summary["resumed_parts"]), ([1, 1], 1))

    def test_a_long_literal_tile_keeps_its_chunks_through_a_kill(self):
        settings = (
            "source.energy=15 to 24 keV step 0.004 keV",
            "detector.pixels=440",
            "simulation.oversample=1",
        )
        self.assert_begun_tile_survives(STILL, [*settings, "bead.radius=200 um"], [(1, 2), (2, 1)])

    def test_a_refined_block_keeps_its_rounds_through_a_kill(self):
        self.assert_begun_tile_survives(STILL, ["simulation.tolerance=0.02 %"], [(1, 2)])


@unittest.skipUnless("Open MPI" in mpi_version(), "needs Open MPI")
class Cluster(ScanTest):
    def launch(self, *arguments):
        process = self.start(*MPIRUN, *arguments)
        output, message = process.communicate(timeout=300)
        return process.returncode, output, message

    def launch_pair(self, first, second):
        """Open MPI 5.0.7 crashes where it is given two commands."""
        script = f'[ "$OMPI_COMM_WORLD_RANK" = 0 ] && exec {shlex.join(first)}; exec {shlex.join(second)}'
        return self.launch("-n", "2", "sh", "-c", script)

    def test_a_killed_rank_ends_the_job_and_other_ranks_finish_it(self):
        job = self.start_and_await_work(*MPIRUN, "-n", "3", SYRISC, *RUN)
        ranks = subprocess.run(
            ["pgrep", "-P", str(job.pid)], capture_output=True, text=True, check=False
        ).stdout
        if not ranks or (self.folder / "scan.h5").exists():
            self.skipTest("the job ends before a rank can be killed")
        os.kill(int(ranks.split()[-1]), signal.SIGKILL)
        job.communicate(timeout=300)
        self.assertNotEqual(job.returncode, 0)
        status, _, message = self.launch("-n", "2", SYRISC, *RUN, "--resume")
        self.assertEqual(status, 0, message)
        self.assert_whole()

    def test_only_ranks_that_see_the_same_devices_divide_them(self):
        for other, count in ("pthread pthread", 1), ("pthread pthread pthread", 2):
            rank = [SYRISC, "run", "scene.ini", "-o", f"{count}.npy", "--devices=cpu", "--json"]
            first, second = (["env", f"POCL_DEVICES={seen}", *rank] for seen in ("pthread pthread", other))
            status, output, message = self.launch_pair(first, second)
            self.assertEqual(status, 0, message)
            self.assertEqual(len(json.loads(output)["devices"]), count)

    def test_ranks_share_the_tiles_of_one_literal_image(self):
        still = STILL + SCAN[SCAN.index("[simulation]") :] + TILED
        alone = self.image(still)
        status, _, message = self.launch("-n", "3", SYRISC, "run", "scene.ini", "-o", "a.npy", "-o", "a.png")
        self.assertEqual(status, 0, message)
        self.assert_close(np.load(self.folder / "a.npy"), alone, 0)

    def test_ranks_share_the_frames_of_a_refined_scan(self):
        alone = self.image(SHORT)
        status, _, message = self.launch("-n", "2", SYRISC, "run", "scene.ini", "-o", "a.npy")
        self.assertEqual(status, 0, message)
        self.assert_close(np.load(self.folder / "a.npy"), alone, 0)

    def test_a_rank_with_bad_input_ends_the_job(self):
        status, _, message = self.launch_pair([SYRISC, *RUN], [SYRISC, "run", "absent.ini"])
        self.assertEqual(status, 2, message)
        self.assertIn("absent.ini", message)
        self.assertFalse((self.folder / "scan.h5").exists())

    def test_a_plain_run_loads_no_mpi(self):
        self.assertNotIn("libmpi", self.syrisc(*RUN, "--frames=0:1", env={"LD_DEBUG": "files"}).stderr)


if __name__ == "__main__":
    unittest.main()
