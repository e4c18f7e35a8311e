"""Volumes, meshes and spectra as the field's own libraries write them. tests/release/writers.sh runs this."""

import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import mrcfile
import nibabel
import nrrd
import numpy as np
import plyfile
import pydicom
import SimpleITK as sitk
import spekpy
import test_titled_columns as tables
import test_volume_formats as volumes
from test_volume_formats import GREYS, PITCH, VALUES
from xpecgen import xpecgen


class Volumes(volumes.VolumeTest):
    def assert_written(self, *names, keys=GREYS):
        self.assert_same_sample(dict.fromkeys(names), keys)

    def test_itk_in_any_orientation(self):
        image = sitk.GetImageFromArray(VALUES)
        image.SetSpacing(PITCH / 1000)
        names = []
        for orientation in ("LPS", "LAS", "PIR", "SRA"):
            for ending in ("nrrd", "nhdr", "mha", "mhd", "nii", "nii.gz", "hdr"):
                names.append(f"{orientation}_{len(names)}.{ending}")
                sitk.WriteImage(
                    sitk.DICOMOrient(image, orientation), self.folder / names[-1], len(names) % 2 == 0
                )
        self.assert_written(*names)

    def test_python_libraries(self):
        for name, kind in (("1.nii.gz", nibabel.Nifti1Image), ("2.nii", nibabel.Nifti2Image)):
            image = kind(VALUES.T.astype(float), np.diag([*PITCH, 1]))
            image.header.set_xyzt_units("micron")
            image.set_data_dtype("i4")
            image.to_filename(self.folder / name)
        for encoding in ("gzip", "ascii", "raw"):
            header = {"spacings": PITCH, "units": ["um"] * 3, "encoding": encoding}
            nrrd.write(str(self.folder / encoding), VALUES, header, index_order="C")
        mrcfile.write(self.folder / "v.mrc", VALUES.astype("i1"), voxel_size=tuple(PITCH * 1e4))
        self.assert_written("1.nii.gz", "2.nii", "gzip", "ascii", "raw", "v.mrc")

    def test_a_series_from_a_scanner(self):
        source = Path(pydicom.__file__).parent / "data/test_files/dicomdirtests/98892001/CT5N"
        shutil.copytree(source, self.folder / "ct")
        image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(source)))
        sitk.WriteImage(image, self.folder / "ct.nii.gz")
        keys = "values = hounsfield\nrotation = 20, 30, 10 deg"
        found, expected = (self.thickness(name, keys, pixel="0.5 mm") for name in ("ct", "ct.nii.gz"))
        self.assertGreater(expected.max(), 1000)
        self.assert_close(found, expected, 0.1)

    def test_dicom_of_every_syntax(self):
        folder = Path(pydicom.__file__).parent / "data/test_files"
        kinds = "_implicit", "_bigendian", "_jp2klossless", "_jpeg_ls_lossless", "_RLE"
        sources = [folder / f"MR_small{kind}.dcm" for kind in kinds]
        sources.append(folder / "693_J2KI.dcm")
        for flag in ("--jpeg", "--j2k", "--jpegls", "--rle"):
            sources.append(self.folder / f"ct{flag}.dcm")
            converter = Path(sys.executable).with_name("gdcmconv")
            subprocess.run([converter, flag, folder / "CT_small.dcm", sources[-1]], check=True)
        keys = "material = water\nempty_value = -1000\nfull_value = 0\nvoxel_size = 1 um\naxes = zyx"
        for source in sources:
            with self.subTest(source.name):
                np.save(self.folder / "itk.npy", sitk.GetArrayFromImage(sitk.ReadImage(source)))
                self.assert_close(self.thickness(source, keys), self.thickness("itk.npy", keys), 1e-5)

    def test_ply(self):
        mesh = plyfile.PlyData.read(volumes.DATA / "t.ply")
        mesh.text = False
        mesh.write(self.folder / "t.ply")
        thickness = self.thickness("t.ply", "material = water\nunit = 1 um", kind="mesh", pixel="0.2 um")
        self.assert_close(thickness.sum() * 0.04, 36, 0.05)


class Spectra(tables.SpectrumTest):
    def test_spekpy(self):
        tube = spekpy.Spek(kvp=90, th=12).filter("Al", 2)
        tube.export_spectrum(str(self.folder / "export"))
        for edges in (False, True):
            np.savetxt(self.folder / str(edges), np.transpose(tube.get_spectrum(edges=edges)))
        for name in ("export", "False", "True"):
            self.assert_close(self.mean(name), tube.get_emean(), 0.01)

    def test_xpecgen(self):
        for voltage, points in ((60, 20), (80, 12), (100, 20), (140, 30)):
            tube = xpecgen.calculate_spectrum(voltage, 12, 10, points, epsrel=0.5, monitor=None)
            tube.attenuate(0.2, xpecgen.get_mu(13))
            energy, density = map(np.array, tube.get_points())
            for transpose in (False, True):
                tube.export_csv(str(self.folder / "s.csv"), transpose=transpose)
                self.assert_close(
                    self.mean("s.csv"), np.average(energy, weights=density * np.gradient(energy)), 0.2
                )


if __name__ == "__main__":
    unittest.main()
