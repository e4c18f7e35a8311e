"""Other people's programs read what syrisc writes. CTest does not run this, since they must be installed:

    apt-get install python3-dxchange python3-pandas
    /usr/bin/python3 tests/output/clients.py DataExchange

    python3 -m venv build/clients && build/clients/bin/pip install -r tests/output/requirements.txt
    build/clients/bin/python tests/output/clients.py Nexus

    build/clients/bin/pip install -r tests/output/requirements-nabu.txt
    build/clients/bin/python tests/output/clients.py Reconstruction

The command is build/syrisc, or what the variable SYRISC names.
"""

import subprocess
import sys
import unittest
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from harness import HC, CommandTest  # noqa: E402

# Neither mirror symmetric nor centred, so that a wrong sense of rotation or axis shows.
SCAN = """
    [source]
    energy = 20 keV
    flux = 1e12 ph/s/mm2

    [material resin]
    delta = 3e-7
    beta = 3e-9

    [material dense]
    delta = 6e-7
    beta = 6e-9

    [sphere bead]
    radius = 18 um
    position = 21, 0, 12 um
    material = dense

    [box chip]
    size = 34, 30, 24 um
    position = -16, 2, -14 um
    rotation = 0, 25, 0 deg
    material = resin

    [detector]
    type = counting
    exposure = 1 s
    pixels = 112, 56
    pixel_size = 1 um
    distance = 2 cm

    [scan]
    type = tomography
    frames = 120
    range = 180 deg
    flats = 4
    darks = 2
    axis_offset = 3 um
"""


class DataExchange(CommandTest):
    def test_dxchange_reads_the_scan(self):
        import dxchange

        self.syrisc("run", *self.scene(SCAN, ["scan.frames=6"]), "-o", "scan.h5", "-o", "scan.npy")
        projections, flats, darks, theta = dxchange.read_aps_32id(str(self.folder / "scan.h5"))
        self.assert_close(projections, np.load(self.folder / "scan.npy"), 0)
        self.assert_close(flats, np.load(self.folder / "scan_flats.npy"), 0)
        self.assert_close(darks, np.load(self.folder / "scan_darks.npy"), 0)
        self.assert_close(theta, np.arange(6) * np.pi / 6, 1e-12)


class Nexus(CommandTest):
    def test_nxtomo_validates_the_scan(self):
        from nxtomo import NXtomo
        from tomoscan.esrf.scan.nxtomoscan import NXtomoScan
        from tomoscan.validator import ReconstructionValidator

        path = str(self.folder / "scan.nx")
        self.syrisc("run", *self.scene(SCAN, ["scan.frames=6", "source.distance=18cm"]), "-o", path)
        self.assertEqual(len(NXtomo.get_valid_entries(path)), 1)
        with self.assertNoLogs("nxtomo", "WARNING"):
            entry = NXtomo().load(path, "entry0000", detector_data_as="as_numpy_array")
            NXtomo.check_consistency(entry, raises_error=True)
        self.assertEqual(entry.instrument.detector.data.shape, (12, 56, 112))

        scan = NXtomoScan(path, "entry0000")
        validator = ReconstructionValidator(scan, check_phase_retrieval=True, check_values=True)
        self.assertTrue(validator.is_valid(), validator.checkup(only_issues=True))
        self.assertEqual((len(scan.projections), len(scan.flats), len(scan.darks)), (6, 4, 2))
        self.assertAlmostEqual(scan.energy, 20)
        self.assertAlmostEqual(scan.sample_x_pixel_size * 1e6, 0.9)
        self.assertAlmostEqual(scan.propagation_distance, 0.018)


class Reconstruction(CommandTest):
    def reconstruct(self):
        """Flat correction, Paganin's filter and filtered back-projection by nabu's own command."""
        with h5py.File(self.folder / "scan.nx") as file:
            axis = file["entry0000/instrument/detector/x_rotation_axis_pixel_position"][()] + 111 / 2
        self.write(
            "nabu.conf",
            f"""
            [dataset]
            location = scan.nx
            [phase]
            method = paganin
            delta_beta = 100
            [reconstruction]
            rotation_axis_position = {axis}
            centered_axis = 1
            [output]
            location = {self.folder}
            file_prefix = volume
            """,
        )
        nabu = Path(sys.executable).with_name("nabu")
        result = subprocess.run(
            [nabu, "nabu.conf"], cwd=self.folder, capture_output=True, text=True, check=False
        )
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        with h5py.File(self.folder / "volume.hdf5") as file:
            attenuation = file["entry0000/reconstruction/results/data"][()] * 100  # from 1/cm
        return 100 * attenuation[:, ::-1] * (HC / 20) / (4 * np.pi)  # nabu's rows run against the beam

    def test_nabu_reconstructs_the_true_delta(self):
        from scipy import ndimage

        self.syrisc("run", *self.scene(SCAN, ["output.file=scan.nx", "output.delta=truth.npy"]))
        truth, delta = np.load(self.folder / "truth.npy"), self.reconstruct()
        self.assertEqual(delta.shape, truth.shape)
        for value in (3e-7, 6e-7):
            inside = ndimage.binary_erosion(np.abs(truth / value - 1) < 1e-3, iterations=6)
            self.assertGreater(inside.sum(), 2000)
            error = delta[inside] / value - 1
            print(f"delta {value}: mean error {error.mean():+.2%}, RMS {np.sqrt(np.mean(error**2)):.2%}")
            self.assertLess(np.sqrt(np.mean(error**2)), 0.05)
        self.assertGreater(np.corrcoef(delta.ravel(), truth.ravel())[0, 1], 0.97)


if __name__ == "__main__":
    unittest.main()
