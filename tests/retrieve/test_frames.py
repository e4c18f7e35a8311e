"""Other programs' frames, read rightly or refused. The measure is mu T, by a filter too narrow to matter."""

import ctypes
import os
import struct
import unittest
from unittest import mock

import h5py
import numpy as np
from retrieving import RetrieveTest

CONSTANTS = ("--delta=1e-9", "--beta=1e-9")
GEOMETRY = ("--energy=20keV", "--distance=1um", "--pixel-size=1um")
MU = 4 * np.pi * 1e-9 * 20 / 1.2398419843320026e-9
TRUTH = 0.2 * np.exp(-((np.arange(12)[:, None] - 5) ** 2 + (np.arange(16) - 8) ** 2) / 18)
SHARE = np.exp(-TRUTH)
BEAM = np.ones_like(SHARE)
BLOSC_LEAKS = {"LSAN_OPTIONS": "detect_leaks=0"}  # its plug-in is unloaded with its state
EMPTY = "[source]\nenergy = 20 keV\n[detector]\npixels = 4\npixel_size = 1 um\ndistance = 0\n"
DETECTOR = "instrument/detector/"


def edf(pixels, kind, **keys):
    order = "HighByteFirst" if pixels.dtype.byteorder == ">" else "LowByteFirst"
    height, width = pixels.shape
    keys = {
        "ByteOrder": order,
        "DataType": kind,
        "Dim_1": width,
        "Dim_2": height,
        "Size": pixels.nbytes,
        **keys,
    }
    header = "{\n" + "".join(f"{key} = {value} ;\n" for key, value in keys.items())
    return (header.ljust(len(header) // 512 * 512 + 1022) + "}\n").encode() + pixels.tobytes()


def zstandard(data):
    room = ctypes.create_string_buffer(2 * len(data))
    compress = ctypes.CDLL("libzstd.so.1").ZSTD_compress
    return room[: compress(room, ctypes.c_size_t(len(room)), data, ctypes.c_size_t(len(data)), 3)]


class FramesTest(RetrieveTest):
    def absorption(self, *arguments):
        return MU * self.retrieve("paganin", *arguments, *GEOMETRY, *CONSTANTS)

    def assert_truth(self, *arguments, frames=1):
        result = self.absorption(*arguments)
        self.assert_close(result.reshape(-1, *TRUTH.shape), [TRUTH] * frames, 1e-3)

    def assert_unread(self, words, *arguments):
        self.refused(words, "paganin", *arguments, *GEOMETRY, *CONSTANTS, "-o", "a.tif")

    def hdf5(self, name, items, group=""):
        """An item is its value, or a pair of that and its unit or its attributes."""
        with h5py.File(self.folder / name, "w") as file:
            for path, item in items.items():
                value, attributes = item if isinstance(item, tuple) else (item, {})
                file[f"{group}/{path}"] = value
                if attributes:
                    named = {"units": attributes} if isinstance(attributes, str) else attributes
                    file[f"{group}/{path}"].attrs.update(named)
        return name

    def nxtomo(self, frames=(BEAM, SHARE), keys=(1, 0), items=None, entry="entry"):
        items = {DETECTOR + "data": np.array(frames), DETECTOR + "image_key": list(keys), **(items or {})}
        return self.hdf5("scan.nx", items, entry)

    def geometry(self, name, *flags):
        self.retrieve("paganin", name, *CONSTANTS, *flags)
        return self.report


class Nxtomo(FramesTest):
    def test_subentries_and_later_entries(self):
        self.assert_truth(self.nxtomo(entry="entry1/tomo_entry"))
        linked = {"data/data": np.array([BEAM, SHARE]), DETECTOR + "image_key": [1, 0]}
        self.assert_truth(self.hdf5("diamond.nxs", linked, "entry1/tomo_entry"))
        with h5py.File(self.folder / self.nxtomo([BEAM, BEAM], entry="a"), "a") as file:
            file["b/" + DETECTOR + "data"], file["b/" + DETECTOR + "image_key"] = [SHARE, BEAM], [0, 1]
        self.assert_close(self.absorption("scan.nx"), 0, 1e-6)
        self.assertIn("/a, the first of 2", self.report)
        self.assert_truth("scan.nx::/b")
        self.refused(
            "is an input", "paganin", "scan.nx::/b", *GEOMETRY, *CONSTANTS, "-o", "scan.nx", "--force"
        )

    def test_the_samples_pixel_and_the_effective_distance_come_first(self):
        items = {
            "instrument/beam/incident_energy": (20000, "eV"),
            DETECTOR + "distance": (20, "mm"),
            **{f"{DETECTOR}{axis}_pixel_size": (6.5, "microns") for axis in "xy"},
            **{f"sample/{axis}_pixel_size": (650, {"unit": "nm"}) for axis in "xy"},
        }
        self.assertIn("20 mm, magnification 1, a pixel spans 650 nm", self.geometry(self.nxtomo(items=items)))
        self.assertIn(
            "magnification 3, a pixel spans 650 nm", self.geometry("scan.nx", "--source-distance=1cm")
        )
        items["instrument/source/distance"] = (-2, "cm")
        self.assertIn("20 mm, magnification 2, a pixel spans 650 nm", self.geometry(self.nxtomo(items=items)))
        items["sample/propagation_distance"] = (2, "mm")
        self.assertIn("2 mm, magnification 1, a pixel spans 650 nm", self.geometry(self.nxtomo(items=items)))

    def test_numbers_without_a_unit_are_refused_unless_they_can_only_be_metres(self):
        items = {
            "instrument/beam/incident_energy": 20,
            DETECTOR + "distance": 0.1,
            DETECTOR + "x_pixel_size": 2e-6,
        }
        self.assertIn("100 mm, magnification 1, a pixel spans 2 um", self.geometry(self.nxtomo(items=items)))
        for words, changes in [
            ("x_pixel_size is 1.6 without a unit; add --pixel-size", {DETECTOR + "x_pixel_size": 1.6}),
            ("distance is 0.1 without a unit; add --distance", {DETECTOR + "x_pixel_size": (2, "um")}),
            ("unknown unit inch", {DETECTOR + "distance": (4, "inch")}),
            ("no single number; add --distance", {DETECTOR + "distance": ([1, 2], "cm")}),
            ("20000 without a unit; add --energy", {"instrument/beam/incident_energy": 20000}),
            ("add --source-distance", {"instrument/source/distance": (-3, "yards")}),
        ]:
            self.refused(words, "paganin", self.nxtomo(items=items | changes), *CONSTANTS, "-o", "a.tif")
        self.assert_truth("scan.nx", "--source-distance=1km")

    def test_exposures_and_the_monitor(self):
        keys = np.array([2, 2, 1, 1, 0, 3, 0, 0, 1])
        times = np.array([0.05, 0.2, 0.05, 0.05, 0.2, 0, 0.2, 0.2, 0.05])
        current = np.array([0, 0, 200, 198, 190, 0, 150, 170, 160.0])
        for beam, monitor in [
            (np.full(9, 200), None),
            (np.full(9, 200), np.zeros(9)),
            (current, (current, "mA")),
            (current, current),
            (current, (7 * current * times, "counts")),
            (current, 7 * current * times),
        ]:
            frames = [
                100 + 300 * time + (key != 2) * 50 * strength * time * (SHARE if key == 0 else BEAM)
                for key, time, strength in zip(keys, times, beam, strict=True)
            ]
            items = {DETECTOR + "count_time": (1000 * times, "ms")}
            items |= {} if monitor is None else {"control/data": monitor}
            self.assert_truth(self.nxtomo(frames, keys, items), frames=3)
        self.assertIn("by the exposure times and the monitor", self.report)

    def test_a_broken_monitor_is_refused(self):
        for monitor, words in (
            ([1, 1, 0], "projection 1 the monitor reading 0"),
            ([1, 1], "each of the 3 frames"),
        ):
            self.nxtomo([BEAM, SHARE, SHARE], [1, 0, 0], {"control/data": monitor})
            self.assert_unread(words, "scan.nx")
            self.assert_truth("scan.nx", "--monitor=off", frames=2)

    def test_flats_from_a_file_with_another_exposure(self):
        flats = {DETECTOR + "data": [BEAM], DETECTOR + "image_key": [1], DETECTOR + "count_time": ([1], "s")}
        self.nxtomo([3 * SHARE], [0], {DETECTOR + "count_time": (3000, "ms")})
        self.assert_truth("scan.nx", "--flats", self.hdf5("flats.nx", flats, "entry"))


class Storage(FramesTest):
    def virtual(self, name, sources):
        layout = h5py.VirtualLayout((len(sources), *SHARE.shape), "f4")
        for row, (source, index) in enumerate(sources):
            layout[row] = h5py.VirtualSource(source, "d", (index + 1, *SHARE.shape))[index]
        with h5py.File(self.folder / name, "w") as file:
            file.create_virtual_dataset("d", layout)
        return name

    def test_missing_parts_are_named(self):
        (self.folder / "scan").mkdir()
        self.hdf5("scan/a.h5", {"d": [SHARE, SHARE]})
        self.hdf5("scan/other.h5", {"e": [SHARE]})
        self.assert_truth(self.virtual("scan/v.h5", [("a.h5", 0), ("/moved/a.h5", 1)]), frames=2)
        self.assert_unread(
            "gone.h5, which is missing", self.virtual("scan/v.h5", [("a.h5", 0), ("gone.h5", 0)])
        )
        self.assert_unread("gone.h5, which is missing", self.virtual("scan/outer.h5", [("v.h5", 0)]))
        self.assert_unread("a.h5: it is cut short", self.virtual("scan/v.h5", [("a.h5", 0), ("a.h5", 2)]))
        self.assert_unread("other.h5: it is missing", self.virtual("scan/v.h5", [("other.h5", 0)]))
        self.assert_unread("8 deep", self.virtual("scan/v.h5", [("v.h5", 0)]))
        items = {"exchange/data": [SHARE], "exchange/data_white": h5py.ExternalLink("white.h5", "/d")}
        self.assert_unread("white.h5, which is missing", self.hdf5("linked.h5", items))

    def test_a_frame_that_was_never_written_is_refused(self):
        with h5py.File(self.folder / "aborted.h5", "w") as file:
            file.create_dataset("exchange/data", (3, *SHARE.shape), "f4", chunks=(1, 4, 4))[:2] = SHARE
        self.assert_unread("projection 2 holds no signal", "aborted.h5")

    def test_compression_filters(self):
        frames = np.array([SHARE] * 5, "f4")
        for name, options in {
            "gzip": {"compression": "gzip", "shuffle": True},
            "lzf": {"compression": "lzf", "shuffle": True},
            "bzip2": {"compression": 307, "compression_opts": (9,)},
            "blosc": {"compression": 32001, "compression_opts": (0, 0, 0, 0, 5, 1, 1)},
            "lz4": {"compression": 32004, "compression_opts": (0,)},
            "bitshuffle": {"compression": 32008, "compression_opts": (0, 2)},
        }.items():
            with self.subTest(name), mock.patch.dict(os.environ, BLOSC_LEAKS if name == "blosc" else {}):
                with h5py.File(self.folder / "packed.h5", "w") as file:
                    array = file.create_dataset("exchange/data", data=frames, chunks=(3, 12, 16), **options)
                    self.assertEqual(array.id.read_direct_chunk((0, 0, 0))[0], 0, "a filter was skipped")
                self.assert_truth("packed.h5", frames=5)

    def packed(self, compression, chunk, settings=()):
        with h5py.File(self.folder / "packed.h5", "w") as file:
            options = {"chunks": SHARE.shape, "compression": compression, "allow_unknown_filter": True}
            options["compression_opts"] = settings
            file.create_dataset("d", SHARE.shape, "f8", **options).id.write_direct_chunk((0, 0), chunk)
        return "packed.h5"

    def test_zstandard_and_unknown_filters(self):
        chunk = zstandard(SHARE.tobytes())
        self.assert_truth(self.packed(32015, chunk))
        self.assert_unread("damaged", self.packed(32015, chunk[:-9]))
        self.assert_unread("filter 32123", self.packed(32123, SHARE.tobytes()))

    def test_bitshuffle_with_zstandard_is_read_rightly_or_refused(self):
        planes = np.unpackbits(SHARE.reshape(-1, 1).view("u1"), axis=1, bitorder="little").T
        block = zstandard(np.packbits(planes, axis=1, bitorder="little").tobytes())
        self.packed(32008, struct.pack(">QII", SHARE.nbytes, SHARE.nbytes, len(block)) + block, (0, 3))
        try:
            self.assert_unread("bitshuffle and Zstandard", "packed.h5")
        except AssertionError:
            self.assert_truth("packed.h5")

    def test_a_plain_array(self):
        self.hdf5("flats.h5", {"1-plugin/data": [900 * BEAM, 1100 * BEAM], "1-plugin/angles": [0, 1]})
        self.hdf5("two.h5", {"a/first": BEAM, "a/second": 1000 * SHARE})
        self.assert_unread("choose one as two.h5::/a/first", "two.h5")
        self.assert_truth("two.h5::a/second", "--flats=flats.h5")


class Exchange(FramesTest):
    def test_axes(self):
        frames, flats = np.array([SHARE**k for k in range(5)]), np.array([BEAM, BEAM])
        for order, names in [
            ((1, 0, 2), "y:theta:x"),
            ((2, 1, 0), ["x", "y", "theta"]),
            ((0, 2, 1), "theta:x:y"),
        ]:
            items = {"data": (frames.transpose(order), {"axes": names}), "data_white": flats.transpose(order)}
            result = self.absorption(self.hdf5("scan.h5", items, "exchange"))
            self.assert_close(result, [k * TRUTH for k in range(5)], 1e-3)
        self.assert_unread("axes", self.hdf5("scan.h5", {"exchange/data": (frames, {"axes": "v:theta:u"})}))

    def test_constant_darks_and_the_flats_own_exposure(self):
        frames = {"exchange/data": [100 + 900 * SHARE], "exchange/data_white": [1000 * BEAM]}
        dark = {"process/acquisition/dark_fields/dark_field_value": [100]}
        self.assert_truth(self.hdf5("scan.h5", frames | dark))
        self.assert_truth(
            self.hdf5("scan.h5", frames | {"measurement/instrument/detector/dark_field_value": 100})
        )
        blank = {"exchange/data_dark": [0 * BEAM], "process/acquisition/dark_fields/dark_field_mode": "None"}
        self.assert_truth(self.hdf5("scan.h5", frames | dark | blank))
        taken = {"exchange/data_dark": [100 * BEAM], "process/acquisition/dark_fields/dark_field_value": 7}
        self.assert_truth(self.hdf5("scan.h5", frames | taken))
        times = {
            "exchange/data_white": [400 * BEAM],
            "measurement/instrument/detector/exposure_time": (0.3, "s"),
            "process/acquisition/flat_fields/flat_exposure_time": (100, "ms"),
        }
        self.assert_truth(self.hdf5("scan.h5", frames | dark | times))

    def test_geometry(self):
        for pixel in [
            {"detector/pixel_size_x": (0.65, "um"), "detector/pixel_size_y": (0.65, "um")},
            {"detector/pixel_size": ([6.5], "um"), "detection_system/objective/magnification": [10]},
            {"detector/pixel_size": (6.5, "um"), "detection_system/objective/resolution": (0.65, "\u03bcm")},
        ]:
            items = {
                "monochromator/energy": ([25.0, 25.0], "keV"),
                "sample/detector_distance": (3, "cm"),
                **pixel,
            }
            items = {f"measurement/instrument/{path}": item for path, item in items.items()}
            report = self.geometry(self.hdf5("scan.h5", items | {"exchange/data": [SHARE]}))
            self.assertIn("25 keV", report)
            self.assertIn("30 mm, magnification 1, a pixel spans 650 nm", report)


class Series(FramesTest):
    def series(self, folder, *names, pixels=SHARE):
        (self.folder / folder).mkdir()
        for name in names:
            self.tiff(f"{folder}/{name}.tif", pixels)
        return folder

    def test_strays_and_gaps_are_named(self):
        for index, (words, *names) in enumerate(
            [
                ("p_2deg.tif is not named like", "p_000", "p_001", "p_002", "p_2deg"),
                ("dark.tif is not named like", "dark", "p1", "p2"),
                ("p_1 (copy).tif is not named like", "p_0", "p_1", "p_1 (copy)", "p_2", "p_3"),
                ("number 10 is missing", "p8", "p9", "p11", "p12"),
                ("number 20 is missing", "scan2_00", "scan2_10", "scan2_30"),
                ("number 3 is missing", "p1_0deg", "p2_17deg", "p4_50deg", "p5_67deg"),
                ("the same number", "p_01", "p_1", "p_2"),
            ]
        ):
            self.assert_unread(words, self.series(f"bad{index}", *names))
        self.assert_unread("p_2deg.tif", "bad0/p_*.tif")
        self.assert_truth("bad0/p_???.tif", frames=3)

    def test_ordinary_numberings_pass(self):
        for index, names in enumerate(
            [
                ("p9", "P10", "p11"),
                ("p0", "p5", "p10"),
                ("p0.0", "p0.5", "p1.0"),
                ("p1_093017", "p2_093019", "p3_093120"),
            ]
        ):
            self.assert_truth(self.series(f"good{index}", *names), frames=3)
        self.series("flats", "f0", "f1", "f900", "f901", "late0", "late1", pixels=BEAM)
        self.assert_truth("good0", "--flats=flats", frames=3)
        self.tiff("flats/mean.tif", BEAM)
        self.assert_unread("mean.tif", "good0", "--flats=flats")

    def test_a_gap_in_the_slices_of_a_volume(self):
        self.series("slices", "s0", "s1", "s3")
        volume = "[volume v]\nfile = slices\nvoxel_size = 1 um\nmaterial = pmma\n"
        self.assert_refused(EMPTY + volume, "number 2 is missing")

    def test_a_gap_in_our_own_series(self):
        self.simulate(EMPTY, "own/p_###.tif", "scan.type=time_series", "scan.frames=4", "scan.interval=1 s")
        (self.folder / "own/tomo/p_002.tif").unlink()
        self.assert_unread("p_003.tif", "own")

    def test_edf(self):
        counts = np.rint(60000 * SHARE)
        path = self.folder / "p.edf"
        for code, kind in [
            ("<u2", "UnsignedShort"),
            (">u2", "UnsignedShort"),
            (">i4", "SignedInteger"),
            ("<u4", "UnsignedLong"),
            ("<u8", "UnsignedLong"),
            (">f4", "Float"),
            ("<f8", "DoubleValue"),
        ]:
            path.write_bytes(edf(counts.astype(code), kind, motor_mne="a b {c} " * 200) * 2)
            self.assert_truth("p.edf", "--flat-level=60000", frames=2)
        whole = edf(SHARE.astype("<f4"), "FloatValue", PSize_1="2e-6", PSize_2="2e-6")
        (self.folder / "scan").mkdir()
        for number in range(3):
            (self.folder / f"scan/p{number:04}.edf").write_bytes(b"\n" + whole)
        self.assert_truth("scan", frames=3)
        self.assertIn("spans 2 um", self.geometry("scan", *GEOMETRY[:2]))
        for words, data in [
            ("cut off", whole[:-1]),
            ("packed", edf(SHARE, "DoubleValue", Compression="GzipCompression")),
            ("DataType", edf(SHARE, "Complex")),
            ("Size is 1536", edf(SHARE, "DoubleValue", Dim_2=13)),
            ("the first has 16 x 12", whole + edf(SHARE[1:], "DoubleValue")),
            ("does not end", b"{" + b" " * 3000000),
        ]:
            path.write_bytes(data)
            self.assert_unread(words, "p.edf")


class BadPixels(FramesTest):
    def test_they_are_filled_and_counted(self):
        image, flats = np.full((32, 32), 100 + 1000 * np.exp(-0.2)), np.full((2, 32, 32), 1100.0)
        image[10:20, 10:20] = np.nan
        image[0, :6] = np.inf, -1, -2, -500, 2**32 - 1, 0
        image[25, 25] = 100
        image[:, 30], flats[:, :, 30] = 101, 100.5
        flats[0, 3, 3] = np.nan
        for name, pixels in ("p.tif", image), ("f.tif", flats), ("d.tif", np.full((32, 32), 100)):
            self.tiff(name, pixels)
        self.assert_close(self.absorption("p.tif", "--flats=f.tif", "--darks=d.tif"), 0.2, 1e-5)
        self.assertIn(f"bad pixels {100 + 6 + 1 + 32} in 1 image", self.report)

    def test_a_hole_follows_its_surroundings(self):
        image = SHARE.copy()
        image[1:4, 3:5] = np.nan
        np.save(self.folder / "p.npy", image)
        self.assert_close(self.absorption("p.npy"), TRUTH, 0.03)

    def test_zero_counts_in_a_dim_image_are_no_bad_pixels(self):
        counts = np.random.default_rng(1).poisson(1.5, (128, 128))
        self.tiff("dim.tif", counts, np.uint16)
        flags = ("--energy=20keV", "--distance=1m", "--pixel-size=1um", "--ratio=2000", "--flat-level=1.5")
        phase = self.retrieve("paganin", "dim.tif", *flags)
        self.assert_close(np.exp(phase / 1000).mean(), counts.mean() / 1.5, 1e-3)


class OutsideFiles(FramesTest):
    def fault(self, name):
        return self.shared(f"faults/retrieval/{name}")

    def test_each_gives_its_absorption(self):
        for name in (
            "decay.nx",
            "count_time.nx",
            "subentry.nxs",
            "lzf.h5",
            "p.edf",
            "exchange.h5",
            "nan_block.npy",
        ):
            with self.subTest(name):
                result = self.absorption(self.fault(name))
                self.assert_close(result[..., 12, 12] if "nan" in name else result[..., 8, 8], 0.2, 1e-3)
        self.assertEqual(self.absorption(self.fault("sinogram_order.h5")).shape, (5, 8, 16))

    def test_geometry_comes_from_the_file(self):
        thickness = self.retrieve("paganin", self.fault("sample_pixel.nx"), "--material=pmma")
        self.assert_close(thickness.max() / 40e-6, 1, 0.03)
        for name in "subentry.nxs", "exchange.h5":
            self.retrieve("paganin", self.fault(name), "--material=pmma")
            self.assertIn("100 mm, magnification 1, a pixel spans 1 um", self.report)

    def test_refusals(self):
        self.refused(
            "1.6 without a unit", "paganin", self.fault("no_units.nx"), "--material=pmma", "-o", "a.tif"
        )
        self.assert_unread("part2.h5", self.fault("virtual.nx"))
        self.assert_unread("p_2deg.tif", self.fault("stray"))

    def test_diamonds_flats(self):
        self.tiff("p.tif", np.full((10, 192), 65535 * np.exp(-0.2)))
        self.assert_close(
            self.absorption("p.tif", "--flats", self.shared("files/more/i12_flat.h5")), 0.2, 1e-5
        )
        self.assertIn("flats: 20", self.report)


if __name__ == "__main__":
    unittest.main()
