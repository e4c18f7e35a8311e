"""Every format of volume must give the sample that the same array gives as .npy."""

import gzip
import io
import json
import struct
import unittest
from pathlib import Path

import h5py
import numpy as np
import tifffile
from harness import CommandTest
from PIL import Image
from volumes import compressed_dicom, dicom, jpeg_ls, lossless_jpeg, metaimage, mrc, nifti, nrrd, run_lengths

DATA = Path(__file__).parent / "data"
VALUES = np.random.default_rng(15).integers(0, 100, (4, 5, 6)).astype("<i2")
PITCH = np.array([1.0, 2, 3])  # of columns, rows and slices, in micrometres
DIRECTIONS = 'space: left-posterior-superior\nspace units: "um" "um" "um"\nspace directions: '
GREYS = "material = water\nfull_value = 100\n"


def scene(file, keys, kind="volume", pixel="1 um", energy="20 keV"):
    return (
        f"[source]\nenergy = {energy}\n[{kind} v]\nfile = {file}\n{keys}\n"
        f"[detector]\npixels = 32, 32\npixel_size = {pixel}\ndistance = 0 m\n"
    )


class VolumeTest(CommandTest):
    def put(self, name, data):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(data)
        return name

    def thickness(self, file, keys, **more):
        """In micrometres."""
        self.write("t.ini", scene(file, keys, **more) + "[output]\nthickness = t.npy\n")
        self.syrisc("run", "t.ini", "--quiet")
        return np.load(self.folder / "t.npy") * 1e6

    def oblique(self, file, keys=GREYS):
        """A view in which any wrong order, direction or size of an axis shows."""
        return -np.log(self.image(scene(file, keys + "rotation = 20, 30, 10 deg", energy="2 keV")))

    def assert_same_sample(self, files, keys=GREYS):
        np.save(self.folder / "plain.npy", VALUES)
        expected = self.oblique("plain.npy", GREYS + "voxel_size = 1, 3, 2 um\n")
        self.assertGreater(expected.max(), 0.3)
        for name, data in files.items():
            with self.subTest(name):
                self.assert_close(
                    self.oblique(name if data is None else self.put(name, data), keys), expected, 1e-5
                )

    def assert_file_refused(self, name, data, *words, keys=GREYS):
        self.assert_refused(scene(name if data is None else self.put(name, data), keys), *words)


class Headers(VolumeTest):
    def test_nrrd(self):
        plain = DIRECTIONS + "(1,0,0) (0,2,0) (0,0,3)\n"
        self.put("my data.bin", b"skip" + VALUES.tobytes())
        detached = nrrd(VALUES, plain + "byte skip: -1\ndata file: my data.bin\n")[: -VALUES.nbytes - 1]
        self.assert_same_sample(
            {
                "raw": nrrd(VALUES, plain),
                "packed": nrrd(VALUES.astype(">f4"), plain, "gzip"),
                "text": nrrd(VALUES, 'spacings: 1 2 3000\nunits: "microns" "µm" "nm"\n', "ascii"),
                "turned": nrrd(VALUES[::-1].transpose(2, 0, 1), DIRECTIONS + "(0,2,0) (0,0,-3) (1,0,0)\n"),
                "slicer": nrrd(
                    VALUES[:, ::-1], "space: RAS\nspace directions: (-1e-3,0,0) (0,2e-3,0) (0,0,3e-3)\n"
                ),
                "notepad": detached.decode().replace("\n", "\r\n").encode("utf-16"),
            }
        )

    def test_metaimage(self):
        spacing = "ElementSpacing = 0.001 0.002 0.003\n"
        turned = "ElementSpacing = 0.002 0.001 0.003\nTransformMatrix = 0 -1 0 1 0 0 0 0 1\n"
        self.assert_same_sample(
            {
                "raw": metaimage(VALUES.astype(">u2"), spacing),
                "packed": metaimage(VALUES.astype("u1"), spacing, packed=True),
                "turned": metaimage(VALUES[:, ::-1].transpose(0, 2, 1), turned),
            }
        )

    def test_nifti(self):
        pair = nifti(VALUES, np.diag(PITCH), magic=b"ni1")
        self.put("pair.img", pair[352:])
        self.assert_same_sample(
            {
                "plain": nifti(VALUES.astype(">f4"), np.diag(PITCH)),
                "scaled": gzip.compress(nifti(2 * VALUES + 20, np.diag(PITCH), slope=0.5, intercept=-10)),
                "from ITK": nifti(VALUES, np.diag(PITCH * [-1, -1, 1]) / 1000, unit=2),
                "radiological": nifti(VALUES[:, ::-1], np.diag(PITCH * [-1, 1, 1])),
                "pair.hdr": pair[:348],
            }
        )

    def test_mrc(self):
        self.assert_same_sample(
            {
                "plain": mrc(VALUES.astype("i1"), PITCH * 1e4),
                "extended": gzip.compress(mrc(VALUES.astype(">f2"), PITCH * 1e4, extended=80)),
                "turned": mrc(VALUES.transpose(2, 0, 1), PITCH * 1e4, axes=(2, 3, 1)),
            }
        )

    def test_channels_and_times_are_chosen(self):
        first, last = np.stack([VALUES[::-1], VALUES], axis=-1), np.stack([VALUES[::-1], VALUES])
        channels = {
            "layers": nrrd(first, DIRECTIONS + "none (1,0,0) (0,2,0) (0,0,3)\n", "gzip"),
            "vectors": metaimage(first, "ElementSpacing = 0.001 0.002 0.003\nElementNumberOfChannels = 2\n"),
        }
        self.assert_same_sample(channels, GREYS + "channel = 2\n")
        self.assert_same_sample({"times": nifti(last, np.diag(PITCH))}, GREYS + "frame = 2\n")
        self.assert_file_refused("layers", None, "2 channels", "channel = 1")
        self.assert_file_refused("times", None, "2 frames", keys=GREYS + "frame = 3")
        np.save(self.folder / "four.npy", last)
        self.assert_file_refused("four.npy", None, "more than three axes")

    def test_doubt_and_damage_are_refused(self):
        plain = DIRECTIONS + "(1,0,0) (0,2,0) (0,0,3)\n"
        packed = nrrd(VALUES, plain, "gzip")
        for data, cause in [
            (nrrd(VALUES, "spacings: 1 2 3\n"), "voxel_size"),
            (nifti(VALUES, np.diag(PITCH), unit=0), "voxel_size"),
            (metaimage(VALUES, "ElementSpacing = 1 1 1\n"), "voxel_size"),
            (nrrd(VALUES, DIRECTIONS + "(1,0,0) (0,2,0) (0,1,3)\n"), "sheared by 18.4 degrees"),
            (nrrd(VALUES, plain)[:-2], "cut off"),
            (nrrd(VALUES, plain).replace(b"short", b"uchar"), "sizes and type"),
            (nrrd(VALUES, plain + "data file: absent.raw\n"), "absent.raw: No such file"),
            (packed[:-20], "cut off"),
            (packed[:-8] + bytes(8), "damaged"),
            (b"NRRD0004\n" + b"# and on\n" * 200000, "longer than the limit of 1 MiB"),
            (nrrd(VALUES, plain, "gzip").replace(b"6 5 4", b"9000 9000 9000"), "cannot unpack"),
        ]:
            with self.subTest(cause):
                self.assert_file_refused("v", data, cause)


class Hdf5(VolumeTest):
    def test_the_array_is_found_or_named(self):
        with h5py.File(self.folder / "one.h5", "w", userblock_size=512) as file:
            array = file.create_dataset("t0/channel0", data=VALUES, chunks=(3, 2, 2), compression="gzip")
            array.attrs["element_size_um"] = PITCH[::-1]
            file["link"], file["preview"], file["angles"] = array, VALUES[0], PITCH
        with h5py.File(self.folder / "two.h5", "w") as file:
            file["labels"], file["tmp/greys"] = VALUES[::-1], (2 * VALUES[None] + 6).astype(">u2")
            file["tmp/greys"].attrs.update(element_size_um=PITCH[::-1], scale_factor=0.5, add_offset=-3)
        self.assert_same_sample(dict.fromkeys(["one.h5", "two.h5::/tmp/greys"]))
        self.assert_file_refused("two.h5", None, "2 arrays", "::/labels", "/tmp/greys")
        self.assert_file_refused("two.h5::/labels", None, "voxel_size")
        self.assert_file_refused("two.h5::/absent", None, "no array /absent")
        self.assert_file_refused("cut.h5", (self.folder / "one.h5").read_bytes()[:-99], "cut off")

    def test_ilastik_names_its_axes(self):
        both = np.stack([VALUES[::-1], VALUES], -1)
        for order, values in ("zyxc", both), ("txyzc", both.transpose(2, 1, 0, 3)[None]):
            with h5py.File(self.folder / order, "w") as file:
                tags = {
                    "axes": [
                        {"key": key, "typeFlags": 2, "resolution": 0, "description": ""} for key in order
                    ]
                }
                file["exported_data"] = values
                file["exported_data"].attrs["axistags"] = json.dumps(tags, indent=2)
            self.assert_same_sample({order: None}, GREYS + "voxel_size = 1, 3, 2 um\nchannel = 2\n")

    def test_an_array_in_a_later_format_is_not_taken_for_absent(self):
        with h5py.File(self.folder / "v.h5", "w") as file:
            file["volume"] = VALUES
            layout = struct.pack("<2BQ", 3, 1, file["volume"].id.get_offset())
        later = (self.folder / "v.h5").read_bytes().replace(layout, b"\x63" + layout[1:])
        self.assert_file_refused("v.h5", later, "too new for HDF5")
        self.assert_file_refused("v.h5::/volume", None, "/volume is damaged, or")

    def test_a_missing_part_is_refused_by_name(self):
        layout = h5py.VirtualLayout(VALUES.shape, "i2")
        layout[:] = h5py.VirtualSource("part.h5", "data", VALUES.shape)
        with h5py.File(self.folder / "v.h5", "w") as file:
            file.create_virtual_dataset("volume", layout)
        self.assert_file_refused("v.h5", None, "part.h5")

    def test_the_files_that_hold_an_array_are_inputs(self):
        for name, values in {"part 0": VALUES[:2], "part 1": VALUES[2:], "100%": VALUES}.items():
            with h5py.File(self.folder / name, "w") as file:
                file["data"] = values
        with h5py.File(self.folder / "v.h5", "w") as file:
            layout = h5py.VirtualLayout(VALUES.shape, "i2")
            layout[:] = h5py.VirtualSource("100%%", "data", VALUES.shape)
            file.create_virtual_dataset("virtual", layout)
            file["linked"] = h5py.ExternalLink("100%", "data")
            VALUES.tofile(self.folder / "bare")
            file.create_dataset("raw", VALUES.shape, "i2", external=[("bare", 0, VALUES.nbytes)])
            endless = h5py.h5s.create_simple(VALUES.shape, (h5py.h5s.UNLIMITED, 5, 6))
            endless.select_hyperslab((0, 0, 0), (h5py.h5s.UNLIMITED, 1, 1), (2, 1, 1), (2, 5, 6))
            numbered = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            numbered.set_virtual(endless, b"part %b", b"data", h5py.h5s.create_simple((2, 5, 6)))
            h5py.h5d.create(file.id, b"numbered", h5py.h5t.NATIVE_INT16, endless, numbered)
        keys = GREYS + "voxel_size = 1, 3, 2 um\n"
        for array, part in {"virtual": "100%", "linked": "100%", "raw": "bare", "numbered": "part 1"}.items():
            self.assert_same_sample({f"v.h5::/{array}": None}, keys)
            (self.folder / f"{array}.npy").symlink_to(part)
            arguments = "run", *self.scene(scene(f"v.h5::/{array}", keys)), "--force", "-o", f"{array}.npy"
            self.assertIn("also an input", self.syrisc(*arguments, status=2).stderr)


class Tiff(VolumeTest):
    def test_a_gap_in_a_series_is_refused(self):
        for number in (0, 1, 3):
            tifffile.imwrite(self.folder / f"s{number}.tif", VALUES[number])
        self.assert_file_refused("s*.tif", None, "number 2 is missing")

    def test_axes_and_units(self):
        both = np.stack([VALUES[::-1], VALUES]).astype("u2")
        imagej = {"imagej": True, "resolution": (1, 0.5)}
        units = {"unit": "micron", "zunit": "nm", "spacing": 3000}
        sizes = {"PhysicalSizeX": 1, "PhysicalSizeY": 2, "PhysicalSizeZ": 3000, "PhysicalSizeZUnit": "nm"}
        tifffile.imwrite(
            self.folder / "ij.tif", both.swapaxes(0, 1), **imagej, metadata={"axes": "ZCYX", **units}
        )
        tifffile.imwrite(
            self.folder / "a.ome.tif", both, photometric="minisblack", metadata={"axes": "CZYX", **sizes}
        )
        tifffile.imwrite(self.folder / "b.ome.tif", both.swapaxes(0, 1), metadata={"axes": "ZCYX", **sizes})
        self.assert_same_sample(dict.fromkeys(["ij.tif", "a.ome.tif", "b.ome.tif"]), GREYS + "channel = 2\n")
        self.assert_file_refused("a.ome.tif", None, "2 channels")

    def test_imagej_omits_a_spacing_of_one_but_a_slice_knows_none(self):
        ones, keys = np.ones((4, 2, 2), "u1"), "material = water\naxes = zyx"
        more = {"imagej": True, "resolution": (1, 1)}
        tifffile.imwrite(self.folder / "v.tif", ones, **more, metadata={"axes": "ZYX", "unit": "um"})
        self.assert_close(self.thickness("v.tif", keys).max(), 4, 1e-5)
        for i in range(4):
            tifffile.imwrite(self.folder / f"s{i}.tif", ones[i], **more, metadata={"unit": "um"})
        self.assert_file_refused("s*.tif", None, "voxel_size")


class Dicom(VolumeTest):
    keys = "material = water\nempty_value = 0\nfull_value = 100\n"

    def series(self, folder, syntax="explicit", places=(0, 3, 6, 9), tilt=0.0, last=None):
        for i, name in enumerate(["IM3", "IM1", "IM0.dcm", "1.2.840.7"]):
            tags = {
                0x00200013: (4 - i,),
                0x00200032: (5, tilt * places[i] / 1000, places[i] / 1000 - 7),
                0x00280030: (0.002, 0.001),
                0x00280101: 12,
                0x00281052: (-1024 - i,),
                0x00281053: (1,),
                **(last if last and i == 3 else {}),
            }
            self.put(f"{folder}/{name}", dicom(VALUES[i] + 1024 + i + 0x5000, tags, syntax))
        self.put(f"{folder}/README", b"Four slices.\n")
        return folder

    def test_slices_are_sorted_by_place(self):
        shared = {0x00289110: [{0x00280030: (0.002, 0.001)}], 0x00289145: [{0x00281053: (0.5,)}]}
        frames = [{0x00209113: [{0x00200032: (0, 0, -0.003 * i)}]} for i in range(4)]
        enhanced = dicom(2 * VALUES[::-1], {0x00280008: (4,), 0x52009229: [shared], 0x52009230: frames})
        folders = [self.series(syntax, syntax) for syntax in ("implicit", "explicit", "big")]
        self.assert_same_sample({**dict.fromkeys([*folders, "big/[I1]*"]), "enhanced": enhanced}, self.keys)

    def test_compressed_frames(self):
        def jpeg2000(image):
            data = io.BytesIO()
            Image.fromarray(image.astype("u2")).save(data, "JPEG2000", no_jp2=True, num_resolutions=2)
            return data.getvalue()

        tags = {0x00180088: (0.003,), 0x00280008: (4,), 0x00280030: (0.002, 0.001), 0x00281053: (1 / 256,)}
        tags[0x00281052] = (50,)
        stored, files = (VALUES - 50) * 256, {}
        for first in (1, 4):
            frames = [lossless_jpeg(image, first + i, i) for i, image in enumerate(stored)]
            files[f"lossless {first}"] = compressed_dicom(stored, tags, "1.2.840.10008.1.2.4.57", frames)
        files["2000"] = compressed_dicom(stored, tags, "1.2.840.10008.1.2.4.90", map(jpeg2000, stored))
        files["ls"] = compressed_dicom(stored, tags, "1.2.840.10008.1.2.4.80", map(jpeg_ls, stored))
        packed = [run_lengths(image) for image in stored]
        files["rle"] = compressed_dicom(stored, tags, "1.2.840.10008.1.2.5", packed, None)
        self.assert_same_sample(files, self.keys)
        cut = compressed_dicom(stored, tags, "1.2.840.10008.1.2.5", [frame[:-4] for frame in packed], None)
        self.assert_file_refused("cut", cut, "RLE is damaged")
        for bad, cause in [(frames[:3], "3 of its 4 frames"), ([frames[0][:-9], *frames[1:]], "damaged")]:
            self.assert_file_refused(
                "bad", compressed_dicom(stored, tags, "1.2.840.10008.1.2.4.57", bad), cause
            )

    def test_a_broken_series_is_refused_by_name(self):
        self.assert_file_refused(
            self.series("gap", places=(0, 3, 6, 12)), None, "IM0.dcm and 1.2.840.7", "missing"
        )
        self.assert_file_refused(self.series("twice", places=(0, 3, 3, 6)), None, "same place")
        self.assert_file_refused(self.series("tilt", tilt=0.2), None, "tilted gantry")
        self.assert_file_refused(
            self.series("two", last={0x0020000E: "1.9"}), None, "1.2.840.7", "another series"
        )
        image = dicom(VALUES[0], {})
        self.assert_file_refused("cut", image[:-2], "cut off")
        self.assert_file_refused("jpeg", image[:-64] + struct.pack("<i", -1) + image[-60:], "gdcmconv --raw")

    def test_hounsfield_units_become_water_and_bone(self):
        """The one sample a pixel of a literal run reads each voxel by itself, to rounding."""
        units = np.array([-2000, -1000, -700, 0, 60, 400, 1200, 3000])
        tags = {0x00180050: (1,), 0x00280030: (10, 1), 0x00280120: 9000, 0x00281052: (0,)}
        self.put("ct", dicom(np.where(units == -2000, 9000, units)[None], tags))
        np.save(self.folder / "ct.npy", units[None, None])
        water = json.loads(self.syrisc("material", "water", "-e", "70keV", "--json").stdout)[
            "attenuation_per_m"
        ][0]
        for file, keys in [("ct", ""), ("ct.npy", "values = hounsfield\nvoxel_size = 1, 1, 10 mm")]:
            text = scene(file, keys + "\nposition = 0, 0.5, 0 mm", pixel="1 mm", energy="70 keV")
            image = self.image(text, "simulation.oversample=1")
            self.assert_converged(self.image(text)[16:17, 12:20], image[16:17, 12:20])
            self.assert_close(
                1000 * (-np.log(image[16, 12:20]) / 0.01 / water - 1), np.maximum(units, -1000), 0.05
            )
        parts = self.thickness("ct", "position = 0, 0.5, 0 mm", pixel="1 mm")[:, 16, 12:20] / 1e4
        self.assert_close(parts[:, :5], [[0, 0, 0.3, 1, 1.06], [0] * 5], 1e-5)
        self.assertTrue(parts[0, 7] == 0 and parts[1, 7] > 1.5 and 0 < parts[1, 5] < parts[1, 6] < 1)


class SmallFiles(VolumeTest):
    def assert_block(self, name, keys, width, height, depth):
        thickness = self.thickness(DATA / name, "material = water\n" + keys)
        self.assert_close(thickness.max(), depth, 1e-4)
        self.assertEqual([(thickness > 0).any(axis).sum() for axis in (0, 1)], [width, height])

    def test_blocks(self):
        self.assert_block("two_channels.tif", "voxel_size = 1 um\nchannel = 1", 8, 8, 8)
        self.assert_file_refused(DATA / "two_channels.tif", None, "2 channels")
        self.assert_block("signed.tif", "voxel_size = 1 um\nempty_value = -1000\nfull_value = 0", 4, 4, 4)
        self.assert_block("axis_units.tif", "", 12, 4, 10)
        self.assert_block("v.mrc", "", 8, 4, 6)
        self.assert_block("v.mhd", "", 4, 4, 4)
        self.assert_block("v.nrrd", "voxel_size = 1 um", 4, 4, 4)

    def test_a_mask_has_the_density_of_its_material(self):
        self.assert_close(
            self.image(scene(DATA / "mask255.npy", "voxel_size = 100 um\nmaterial = water")), 0.968, 5e-4
        )
        np.save(self.folder / "greys.npy", VALUES)
        self.assert_file_refused("greys.npy", None, "full_value", keys="voxel_size = 1 um\nmaterial = water")

    def test_ply(self):
        text = (DATA / "t.ply").read_text()
        header, body = text.split("end_header\n")
        numbers = [[int(word) for word in line.split()] for line in body.splitlines()]
        header = header.replace("property float x", "property list uchar short links\nproperty float x")
        files = {"windows": text.replace("\n", "\r\n").encode("utf-16")}
        for name, order in (("binary_little_endian", "<"), ("binary_big_endian", ">")):
            files[name] = (header.replace("ascii", name) + "end_header\n").encode()
            files[name] += b"".join(struct.pack(order + "Bh3f", 1, 9, *row) for row in numbers[:4])
            files[name] += b"".join(struct.pack(order + "B3i", *row) for row in numbers[4:])
        keys = "material = water\nunit = 1 um"
        expected = self.thickness(DATA / "t.ply", keys, kind="mesh", pixel="0.2 um")
        self.assert_close(expected.sum() * 0.04, 36, 0.05)
        for name, data in files.items():
            self.assert_close(
                self.thickness(self.put(name, data), keys, kind="mesh", pixel="0.2 um"), expected, 0
            )
        for data, cause in [
            (files["binary_big_endian"][:-1], "cut off"),
            (text.replace("3 1 2 3", "3 1 2 4").encode(), "v:17: vertex 4 is out of range"),
            (text.replace("face 4", "face 0").encode(), "points but no faces"),
            (text.replace("face 4", "face 100000001").encode(), "at most 100000000 triangles"),
        ]:
            self.assert_refused(scene(self.put("v", data), keys, kind="mesh"), cause)


class RealFiles(VolumeTest):
    def test_a_ball_in_four_formats(self):
        keys = "material = water\nvoxel_size = 1 um\n"
        raw = self.shared("files/more/BallBinary30x30x30.raw")
        expected = self.thickness(raw, keys + "raw_size = 30, 30, 30\nraw_type = int16")
        self.assert_close(expected.sum(), np.count_nonzero(np.fromfile(raw, "<i2")), 0.01)
        for ending in (".nhdr", ".nii.gz", "_gz.nrrd"):
            self.assert_close(self.thickness(raw.with_name(raw.stem + ending), keys), expected, 1e-5)

    def test_a_slice_of_a_patient(self):
        path = self.shared("files/more/CT_small.dcm")
        data = path.read_bytes()
        stored = np.frombuffer(data, "<i2", 128 * 128, data.index(b"\xe0\x7f\x10\0OW") + 12).reshape(128, 128)
        found = self.thickness(path, "material = water", pixel="0.661468 mm")[16]
        self.assert_close(found / 661.468, np.maximum(stored - 24, 0).sum(axis=0)[48:80] / 1000, 1e-3)

    def test_a_nexus_array(self):
        path = self.shared("files/more/i12_flat.h5")
        with h5py.File(path) as file:
            expected = file["1-NoProcessPlugin-tomo/data"][:, :, 80:112].sum(axis=1) / 1e4
        found = self.thickness(path, "material = water\nvoxel_size = 1 um\nfull_value = 1e4")
        self.assert_close(found[6:26], expected, 1e-4)

    def test_a_closed_part(self):
        report = self.check(
            scene(self.shared("files/more/featuretype.ply"), "material = al\nunit = 4 um", "mesh")
        )
        self.assertFalse([warning for warning in report["warnings"] if "open" in warning])


if __name__ == "__main__":
    unittest.main()
