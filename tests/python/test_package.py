"""The Python package, on the library of the build tree."""

import io
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
from harness import HC, SOURCE, SYRISC, CommandTest
from PIL import Image

LIBRARY = Path(SYRISC).resolve().parent / "libsyrisc.so"
if any(name in LIBRARY.read_bytes() for name in (b"__asan_init", b"__tsan_init")):
    print("skipped: Python cannot load a library built with this sanitizer")
    sys.exit(77)
os.environ.update(SYRISC_LIBRARY=str(LIBRARY), PYTHONPATH=str(SOURCE.resolve() / "src" / "python"))
sys.path.insert(0, os.environ["PYTHONPATH"])

import syrisc  # noqa: E402

MU = 4 * np.pi * 1e-7 * 20 / HC
EMPTY = {
    "source": {"energy": "20 keV"},
    "material grey": {"delta": 0, "beta": 1e-7},
    "detector": {"pixels": (12, 8), "pixel_size": "1 um", "distance": "0 m"},
}
BEAD = """
[source]
energy = 15, 25 keV
flux = 1e9 ph/s/mm2
[sphere bead]
radius = 3 um
position = 2, 0, 0 um
material = au
[detector]
pixels = 12, 8
pixel_size = 1 um
distance = 2 mm
"""
SCAN = {"scan.type": "tomography", "scan.frames": 3, "scan.range": "180 deg"}
ENDLESS = {**SCAN, "scan.frames": 200000, "bead.material": "air"}
LITERAL = {"simulation.oversample": 1}
COUNTING = {"detector.type": "counting", "detector.exposure": "1 s"}


class PackageTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        warnings.simplefilter("ignore", syrisc.SceneWarning)


class Runs(PackageTest):
    def test_a_notebook_shows_scenes_and_images(self):
        self.assertIn(">bead</text>", syrisc.layout(BEAD)._repr_svg_())
        scan = syrisc.run(BEAD, SCAN)
        picture = np.asarray(Image.open(io.BytesIO(scan[1]._repr_png_())).convert("L"))
        zoom = 512 // 12
        self.assertEqual((picture[8 * zoom + 12, : 6 * zoom] == 0).sum(), 2 * zoom)  # a bar of 2 um
        shown = picture[: 8 * zoom : zoom, : 12 * zoom : zoom]
        self.assertGreater(np.corrcoef(shown.ravel(), scan[1].ravel())[0, 1], 0.999)
        for computed in scan * 2, scan[..., ::2], scan[:, 3], scan.mean(0), pickle.loads(pickle.dumps(scan)):
            self.assertIs(type(computed), np.ndarray)
        self.assertIs(type(scan.max()), np.float32)
        self.assertIsNone(scan.T._repr_png_())

    def test_a_fit_takes_arrays_and_bounds_and_can_be_stopped(self):
        scene = {**EMPTY, "filter sheet": {"thickness": "40 um", "material": "grey"}}
        measured = np.full((8, 12), np.exp(-MU * 50e-6))
        measured[:, 0] = measured[0] = 9
        choices = {"crop": np.s_[1:, :], "mask": np.broadcast_to(np.arange(12) > 0, (8, 12))}
        found = syrisc.fit(scene, measured, {"sheet.thickness": ("10 um", None)}, **choices)
        self.assertEqual((found.converged, found.pixels, found.files), (True, 77, []))
        self.assertAlmostEqual(found.values["sheet.thickness"].value, 50e-6, delta=1e-9)
        self.assert_close(syrisc.run(found.scene), measured[1, 1], 1e-5)
        with self.assertWarnsRegex(syrisc.SceneWarning, "not converged"):
            self.assertFalse(syrisc.fit(scene, measured, "sheet.thickness", evaluations=2).converged)
        with self.assertRaises(ZeroDivisionError):
            syrisc.fit(scene, measured, "sheet.thickness", progress=lambda count, _: 1 / (2 - count))

    def test_paths_and_text_give_the_commands_image_and_no_files(self):
        expected = self.image(BEAD, "bead.radius=4um")
        path = self.write("bead.ini", BEAD + "[output]\nfile = bead.npy\n")
        for scene in (path, "bead.ini", BEAD):
            np.testing.assert_array_equal(syrisc.run(scene, {"bead.radius": (4, "um")}), expected)
        self.assertFalse(Path("bead.npy").exists())
        np.testing.assert_array_equal(syrisc.run(path, write=True), syrisc.read("bead.npy"))

    def test_every_axis_lies_where_the_command_puts_it(self):
        changes = [SCAN, {"detector.distance": "0, 2 mm"}, {**COUNTING, "detector.thresholds": "10, 20 keV"}]
        for settings in (*changes, {**changes[0], **changes[1], **changes[2]}, {**SCAN, "scan.frames": 1}):
            expected = self.image(BEAD, *(f"{key}={value}" for key, value in settings.items()))
            actual = syrisc.run(BEAD, settings)
            self.assertEqual((actual.shape, actual.dtype), (expected.shape, expected.dtype))
            np.testing.assert_array_equal(actual, expected)

    def test_flats_parts_and_other_quantities(self):
        settings = {**SCAN, "scan.flats": 2, "scan.darks": 1}
        self.assert_close(syrisc.run(BEAD, settings, kind="flat"), np.ones((2, 8, 12)), 1e-5)
        self.assert_close(syrisc.run(BEAD, settings, kind="dark"), np.zeros((1, 8, 12)), 0)
        for frames in ("1:3", slice(1, 3), slice(1, None), range(1, 3)):
            self.assert_close(syrisc.run(BEAD, SCAN, frames=frames), syrisc.run(BEAD, SCAN)[1:3], 0)
        self.image(BEAD, "output.thickness=t.npy")
        self.assert_close(syrisc.run(BEAD, quantity="thickness"), np.load("t.npy"), 0)
        through_centres = syrisc.run(BEAD, LITERAL, quantity="thickness")
        self.assert_close(through_centres[4, 8], 2e-6 * np.sqrt(8.5), 1e-11)
        with self.assertRaisesRegex(syrisc.BadInputError, "no flats"):
            syrisc.run(BEAD, kind="flat")

    def test_the_geometry_leads_rays_through_the_sample(self):
        """Each pixel's line, in ASTRA's x, z, y, meets the ball for as long as the image says."""
        ball = {"radius": "2.5 um", "position": "1, -0.5, 2 um", "material": "grey"}
        scan = {"type": "laminography", "tilt": "20 deg", "angles": "10, 130, 200, 290 deg", "feed": "2 um"}
        scan |= {"axis_offset": "0.7 um", "jitter": "0.3, 0.3, 0.3 um", "wobble": "2 deg"}
        scene = {**EMPTY, "sphere": ball, "scan": scan, "simulation": {"propagator": "none"}}
        cone = {
            "source.distance": "60 um",
            "detector.distance": "20 um",
            "detector.rotation": "4, -9, 30 deg",
        }
        rows, columns = ((np.mgrid[:192, :288] + 0.5) / 24 - [[[4]], [[6]]])[..., None]
        for settings in {"detector.centre": "1, -1 um"}, cone:
            frames, expected = slice(1, None, 2), []
            geometry = syrisc.geometry(scene, settings, frames=frames)
            for ray, centre, u, v in geometry.vectors.reshape(-1, 4, 3):
                pixels = centre + columns * u + rows * v
                rays = pixels - ray if geometry.beam == "cone" else ray
                missed = np.sum(np.cross(pixels - [1e-6, 2e-6, -0.5e-6], rays) ** 2, -1) / np.sum(rays**2, -1)
                passed = np.exp(-2 * MU * np.sqrt(np.maximum(2.5e-6**2 - missed, 0)))
                expected.append(passed.reshape(8, 24, 12, 24).mean((1, 3)))
            self.assert_converged(syrisc.run(scene, settings, frames=frames), np.array(expected))
            tight = syrisc.run(scene, {**settings, "simulation.tolerance": "0.01 %"}, frames=frames)
            self.assert_close(tight, np.array(expected), 5e-4)

    def test_files_and_arrays_are_reconstructed(self):
        scene = {**EMPTY, "cylinder": {"radius": "5 um", "material": "grey"}}
        settings = {"scan.type": "tomography", "scan.frames": 24}
        frames = syrisc.run(scene, {**settings, "output.file": "scan.h5"}, write=True)
        shares = []
        slices = syrisc.reconstruct("scan.h5", slices=slice(2, 5), progress=shares.append)
        self.assertEqual(shares[-1], 1)
        with self.assertRaises(ZeroDivisionError):
            syrisc.reconstruct("scan.h5", progress=lambda share: share / 0)
        self.assert_close(slices[:, 4:8, 4:8] / MU, np.ones((3, 4, 4)), 0.03)
        self.assertIn("true volume", slices.report)
        flats = np.full((1, 8, 12), 7)
        again = syrisc.reconstruct(7 * frames, flats=flats, range=np.pi, pixel_size=1e-6, axis=5.5)
        self.assert_close(again[2:5] / MU, slices / MU, 1e-3)

    def test_a_nested_list_is_an_image(self):
        def image(rows):
            keys = {"file": rows, "unit": "1 um", "pixel_size": "4 um", "material": "grey"}
            return syrisc.run({**EMPTY, "map": keys})

        rows = [[1, 2, 3], [4, 5, 6]]
        self.assert_close(image(rows), image(np.array(rows)), 0)
        with self.assertRaisesRegex(TypeError, "one length"):
            image([[1, 2], [3]])

    def test_a_section_without_a_name_may_follow_a_named_one(self):
        foil = {"thickness": "10 um", "material": "grey"}
        self.assert_close(syrisc.run({**EMPTY, "filter a": foil, "filter": foil}), np.exp(-MU * 20e-6), 1e-5)

    def test_arrays_of_any_layout_go_in_without_files(self):
        values = np.arange(96).reshape(8, 12)
        for array in (values, values.astype(">f4"), np.asfortranarray(values, "u2"), values[::-1] > 40):
            sheet = {"file": array, "unit": "1 um", "pixel_size": "1 um", "material": "grey"}
            image = syrisc.run(
                {
                    **EMPTY,
                    "map sheet": {**sheet, "interpolation": "nearest"},
                    "simulation": {"propagator": "none"},
                }
            )
            self.assert_converged(image, np.exp(-MU * 1e-6 * array))
        self.assertEqual(os.listdir(), [])

    def test_a_volume_goes_in_without_files(self):
        voxels = np.random.default_rng(1).random((8, 8, 12))
        block = {"file": voxels, "voxel_size": "1 um", "material": "grey"}
        np.save("voxels.npy", voxels)
        image = syrisc.run({**EMPTY, "volume block": block})
        self.assert_close(image, syrisc.run({**EMPTY, "volume block": {**block, "file": "voxels.npy"}}), 0)
        self.assert_close(-np.log(image).mean() / MU * 1e6, 8 * voxels.mean(), 1e-3)

    def test_a_function_gives_a_body_its_shape(self):
        def ramp(rays):
            return 20e-6 + 2 * rays.origin[:, 0]

        body = {"function": ramp, "size": (20, 20, 40, "um"), "material": "grey"}
        expected = np.exp(-MU * 1e-6 * (20 + 2 * (np.arange(12) - 5.5))) * np.sinh(MU * 1e-6) / (MU * 1e-6)
        self.assert_converged(syrisc.run({**EMPTY, "callback ramp": body}), np.tile(expected, (8, 1)))
        for settings in {}, LITERAL:  # only a literal run is planned without calling it
            with self.assertRaises(ZeroDivisionError):
                syrisc.run({**EMPTY, "callback ramp": {**body, "function": lambda rays: 1 / 0}}, settings)

    def test_threads_run_side_by_side(self):
        def image(radius):
            return syrisc.run(BEAD, {"bead.radius": (radius, "um")})

        with ThreadPoolExecutor(2) as pool:
            self.assert_close(list(pool.map(image, (2, 3, 4))), np.array([image(r) for r in (2, 3, 4)]), 0)

    def test_a_file_that_h5py_holds_open_is_read(self):
        expected = self.image(BEAD, flags=["-o", "held.h5"])
        with h5py.File("held.h5"), ThreadPoolExecutor(2) as pool:
            for image in pool.map(syrisc.read, ["held.h5"] * 8):
                np.testing.assert_array_equal(image.squeeze(), expected)

    def test_thickness_alone_computes_no_intensity(self):
        """Literal runs, whose rays can be counted."""
        rays = []

        def plate(batch):
            rays.append(len(batch.origin))
            return np.full(len(batch.origin), 1e-6)

        scene = {**EMPTY, "callback plate": {"size": (8, 4, 1, "um"), "material": "grey", "function": plate}}
        syrisc.run(scene, LITERAL, quantity="thickness")
        alone = sum(rays)
        syrisc.run(scene, LITERAL, quantity=["thickness", "intensity"])
        self.assertEqual((alone, sum(rays)), (32, 96))

    def test_verify(self):
        self.write("bead.ini", BEAD.replace("au", "pmma") + "[simulation]\ntolerance = 5 %\n")
        result = syrisc.run("bead.ini", verify=True)
        self.assertEqual(result["intensity"].shape, (8, 12))
        self.assertLess(result["verified"][0]["difference"], 0.05)

    def test_errors_reach_python(self):
        with self.assertRaisesRegex(syrisc.BadInputError, "radius"):
            syrisc.run(BEAD, {"bead.radius": 3})
        with self.assertRaisesRegex(syrisc.BadInputError, "absent.ini"):
            syrisc.run("absent.ini")
        with self.assertRaisesRegex(syrisc.BadInputError, "NUL"):
            syrisc.run(BEAD, {"bead.material": "au\0x"})
        with self.assertRaisesRegex(TypeError, r"\[bead\] radius"):
            syrisc.run(BEAD, {"bead.radius": object()})

    def test_warnings_of_a_literal_plan_reach_python(self):
        with self.assertWarnsRegex(syrisc.SceneWarning, "oversample") as caught:
            syrisc.check(BEAD, {**LITERAL, "detector.distance": "5 cm"})
        self.assertEqual(caught.filename, __file__)

    def test_warnings_that_arise_during_a_literal_run_reach_python(self):
        sweep = {"scan.type": "sweep", "scan.key": "detector.distance", "scan.values": "0, 50 mm"}
        with self.assertWarnsRegex(syrisc.SceneWarning, "oversample") as caught:
            syrisc.run(BEAD, {**LITERAL, **sweep})
        self.assertEqual(caught.filename, __file__)


class Frames(PackageTest):
    def test_frames_come_in_order_with_their_angles(self):
        shares = []
        frames = list(syrisc.frames(BEAD, {**SCAN, "scan.flats": 1, "scan.darks": 1}, progress=shares.append))
        self.assertEqual([frame.kind for frame in frames], ["dark", "flat", *["projection"] * 3])
        self.assert_close([frame.angle for frame in frames[2:]], np.arange(3) * np.pi / 3, 1e-12)
        self.assert_close([frame.pixels for frame in frames[2:]], syrisc.run(BEAD, SCAN), 0)
        self.assertEqual(shares, sorted(shares))
        self.assertEqual(shares[-1], 1)

    def test_an_iterator_runs_only_a_little_ahead_and_closing_it_cancels(self):
        shares = []
        frames = syrisc.frames(BEAD, ENDLESS, progress=shares.append)
        self.assertEqual(next(frames).number, 0)
        syrisc.run(BEAD, {**ENDLESS, "scan.frames": 500})
        self.assertEqual(next(frames).number, 1)
        frames.close()
        self.assertLess(max(shares, default=0) * ENDLESS["scan.frames"], 200)

    def python(self, code):
        program = f"import syrisc\nscene = {BEAD!r}, {ENDLESS!r}\n{textwrap.dedent(code)}"
        child = subprocess.Popen(
            [sys.executable, "-Wignore", "-c", program], stdout=subprocess.PIPE, text=True
        )
        self.addCleanup(child.kill)
        return child

    def test_ctrl_c_cancels_and_leaves_the_package_usable(self):
        child = self.python("""
            import signal
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                syrisc.run(*scene, progress=lambda share: print(flush=True))
            except KeyboardInterrupt:
                print("interrupted", syrisc.run(scene[0]).shape)
        """)
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        self.assertIn("interrupted (8, 12)", child.communicate()[0])

    def test_an_unfinished_iterator_does_not_hold_up_the_exit(self):
        child = self.python("frames = syrisc.frames(*scene); next(frames)")
        child.communicate()
        self.assertEqual(child.returncode, 0)


class TrainingSets(PackageTest):
    def test_several_quantities_come_with_their_axes(self):
        settings = {**SCAN, "detector.distance": "1, 2 mm", "detector.pixel_size": "1, 2 um"}
        names = ["intensity", "field", "thickness", "delta"]
        files = {f"output.{name.replace('intensity', 'file')}": f"{name}.h5" for name in names}
        results = syrisc.run(BEAD, {**settings, **files}, quantity=names, as_xarray=True, write=True)
        for name, result in results.items():
            self.assert_close(result.values, syrisc.run(BEAD, settings, quantity=name), 0)
            stored = syrisc.read(f"{name}.h5", as_xarray=True)
            self.assertEqual((stored.dims, stored.units), (result.dims, result.units))
            self.assert_close(stored.values, result.values, 0)
            self.assert_close(stored.x.values, result.x.values, 0)
        field, thickness, delta = results["field"], results["thickness"], results["delta"]
        self.assertEqual(
            (field.dims, delta.dims), (("frame", "distance", "layer", "y", "x"), ("y", "z", "x"))
        )
        self.assert_close(field.angle.values, np.arange(3) * np.pi / 3, 1e-12)
        self.assert_close(field.distance.values, [1e-3, 2e-3], 1e-12)
        self.assert_close(field.energy.values, [15, 25], 1e-12)
        self.assert_close(field.y.values, np.arange(-7, 8, 2) * 1e-6, 1e-15)
        self.assertEqual((thickness.units, thickness.x.units, thickness.material.item()), ("m", "m", "au"))
        for bead in thickness.sel(frame=0), delta:
            self.assert_close(((bead * bead.x).sum() / bead.sum()).item(), 2e-6, 1e-8)
        self.assertEqual(syrisc.run(BEAD, as_xarray=True).dims, ("y", "x"))
        self.assertEqual(syrisc.run(BEAD, SCAN, frames="1:2", as_xarray=True).frame.values.tolist(), [1])

    def test_read_corrects_each_frame_with_its_own_flats(self):
        camera = {"detector.type": "integrating", "detector.exposure": "1 s", "detector.noise": False}
        slab = {"bead.radius": "10 mm", "bead.material": "vacuum", "box slab.size": (1, 1, 0.01, "mm")}
        slab |= {
            "slab.material": "grey",
            "material grey.delta": 0,
            "grey.beta": 1e-7,
            "source.energy": "20 keV",
        }
        slab |= {"detector.distance": "0 m", "output.file": "scan.nx", "scan.flats": 3, "scan.darks": 1}
        sweep = {"scan.type": "sweep", "scan.key": "detector.exposure", "scan.values": "1, 2, 5 s"}
        screen = {"sphere screen.radius": "3 um", "screen.material": "au", "screen.distance": "-1 mm"}
        screen |= {"screen.trajectory": "way", "trajectory way.velocity": (3, 0, 0, "um/s")}
        series = {"scan.type": "time_series", "scan.frames": 3, "scan.interval": "1 s"}
        for settings in sweep, {**screen, **series}:
            raw = syrisc.run(BEAD, {**camera, **slab, **settings}, write=True)
            self.assertGreater(np.abs(raw[2] / raw[0] - 1).max(), 0.3)
            self.assert_close(syrisc.read("scan.nx", correct=True), np.exp(-MU * 1e-5), 1e-4)
        filtered = {"filter.material": "al", "filter.thickness": "1 mm", "output.file": "image.npy"}
        self.assertLess(syrisc.run(EMPTY, filtered, write=True).max(), 0.5)
        self.assert_close(syrisc.read("image.npy", correct=True), 1, 1e-6)
        syrisc.run(BEAD, {**COUNTING, "output.file": "image.npy"}, write=True)
        with self.assertRaisesRegex(syrisc.BadInputError, "no flats"):
            syrisc.read("image.npy", correct=True)

    def test_assess_gives_the_commands_report_and_can_be_cancelled(self):
        scene = {
            "source": {"energy": "20 keV", "flux": "1e9 ph/s/mm2"},
            "sphere bead": {"radius": "3 um", "material": "al"},
            "detector": EMPTY["detector"],
        }
        shares = []
        over = {"source.energy": ([15, 20], "keV"), "bead.material": ["al", "cu"]}
        report = syrisc.assess(scene, "bead", over=over, dose=2, progress=shares.append)
        self.assertEqual(report["best"]["values"], {"source.energy": 15, "bead.material": "cu"})
        self.assertAlmostEqual(report["points"][2]["dose"]["bead"], 2)
        self.assertEqual((sorted(shares), shares[-1]), (shares, 1))
        with self.assertRaises(ZeroDivisionError):
            syrisc.assess(scene, "bead", over=over, dose="2 Gy", progress=lambda share: 1 / 0)
        with self.assertRaisesRegex(syrisc.BadInputError, "did you mean bead"):
            syrisc.assess(scene, "beat", dose=2)

    def test_a_training_pair_comes_from_arrays_of_delta_and_beta(self):
        delta = np.random.default_rng(1).random((8, 12, 12), np.float32) * 1e-6
        scene = {**EMPTY, "volume cell": {"delta": delta, "beta": delta / 100, "voxel_size": "1 um"}}
        names = ["intensity", "mean", "unwrapped_phase", "attenuation", "mu", "labels"]
        results = syrisc.run(scene, quantity=names, as_xarray=True)
        self.assert_converged(results["mean"].values, np.exp(-results["attenuation"].values))
        self.assert_close(results["unwrapped_phase"], -2 * np.pi * 20 / HC * 1e-6 * delta.sum(1), 1e-5)
        self.assertEqual((results["mu"].dims, results["mu"].units), (("y", "z", "x"), "1/m"))
        self.assertEqual(results["labels"].materials, ["vacuum", "cell"])

    def test_none_removes_a_key(self):
        centred = syrisc.run(BEAD, {"bead.position": (0, 0, 0, "um")})
        self.assert_close(syrisc.run(BEAD, {"bead.position": None}), centred, 0)
        self.assertEqual(syrisc.run({**EMPTY, "scan": None, "output": {"file": None}}).shape, (8, 12))

    def test_none_removes_a_section_but_adds_none(self):
        self.assert_close(syrisc.run(BEAD, {"bead": None, "scan": None, "scan.frames": None}), 1, 1e-5)
        self.assert_close(self.image(BEAD, "bead="), 1, 1e-5)
        self.assertEqual(syrisc.run(BEAD, {**SCAN, "scan": None}).shape, (8, 12))
        self.assertEqual(syrisc.run(BEAD, {"output": None}, quantity="thickness").shape, (8, 12))
        with self.assertRaisesRegex(syrisc.BadInputError, "no section"):
            syrisc.run(BEAD, {"baed": None})

    def test_a_pair_in_a_grid_stays_one_value(self):
        lit = {"source.flux": "1e9 ph/s/mm2", "detector.exposure": "1 s", "bead.material": "al"}
        expected = syrisc.assess(BEAD, "bead", {**lit, "detector.blur": "3, 1 um"})["best"]["snr"]
        for blurs in [(1, 2, "um"), "3, 1 um"], (np.array([[1, 2], [3, 1]]), "um"):
            _, second = syrisc.assess(BEAD, "bead", lit, over={"detector.blur": blurs})["points"]
            self.assertAlmostEqual(second["snr"] / expected, 1, 6)

    def test_a_spectrum_and_a_psf_may_be_arrays(self):
        energies = np.arange(10.0, 30.0)
        table = np.column_stack([energies, np.sqrt(30 - energies)])
        psf = np.array([[0, 1, 0], [1, 4, 2], [0, 1, 0]])
        np.savetxt("spectrum.txt", table)
        np.save("psf.npy", psf)

        def image(spectrum, psf):
            return syrisc.run(BEAD, {"source.energy": None, "source.spectrum": spectrum, "detector.psf": psf})

        expected = image("spectrum.txt", "psf.npy")
        for spectrum in table, (energies, table[:, 1]):
            self.assert_close(image(spectrum, psf), expected, 0)
        with self.assertRaisesRegex(syrisc.BadInputError, "two columns or two rows"):
            image(np.ones((3, 3)), psf)

    def test_code_needs_trust_and_other_files_need_force(self):
        self.write("slab.cl", "coord thickness(struct ray ray, global const coord *p) { return 1e-5; }")
        kernel = {"kernel.file": "slab.cl", "kernel.size": (40, 40, 40, "um"), "kernel.material": "grey"}
        self.assertEqual(syrisc.check(EMPTY, kernel)["code"], ["slab.cl"])
        with self.assertRaisesRegex(syrisc.BadInputError, "trust=True"):
            next(syrisc.frames(EMPTY, kernel))
        self.assert_close(syrisc.run(EMPTY, kernel, trust=True), np.exp(-MU * 1e-5), 1e-5)
        np.save("mine.npy", np.zeros(2))
        with self.assertRaisesRegex(syrisc.BadInputError, "force"):
            syrisc.run(EMPTY, {"output.file": "mine.npy"}, write=True)
        syrisc.run(EMPTY, {"output.file": "mine.npy"}, write=True, force=True)
        self.assert_close(np.load("mine.npy"), 1, 1e-6)


class Tools(PackageTest):
    def test_a_plane_wave_gains_its_fresnel_phase(self):
        y, x = np.mgrid[:32, :64]
        wave = np.exp(2j * np.pi * (5 * x / 64 + 3 * y / 32)).astype("c8")
        factor = np.exp(-1j * np.pi * HC / 20 * 0.3 * ((5 / 64e-6) ** 2 + (3 / 64e-6) ** 2))
        result = syrisc.propagate(wave, 20, "30 cm", (1e-6, 2e-6), boundary="periodic")
        self.assertEqual(result.dtype, np.complex64)
        self.assert_close(result, wave * factor, 1e-5)
        with self.assertRaisesRegex(syrisc.BadInputError, "two axes"):
            syrisc.propagate(wave[0], 20, 0.3, 1e-6)

    def test_materials(self):
        water = syrisc.material("water", np.array([20, 30]))
        self.assert_close(water.attenuation, np.array([80.96, 37.56]), 0.1)
        self.assert_close(syrisc.material("H2O", "20 keV", density="2 g/cm3").delta / water.delta[0], 2, 0.01)
        with self.assertRaisesRegex(syrisc.BadInputError, "water"):
            syrisc.material("watr", 20)

    def test_devices_and_version_are_the_commands(self):
        self.assertIn(syrisc.devices()[0]["name"], self.syrisc("devices").stdout)
        self.assertIn(syrisc.__version__, self.syrisc("--version").stdout)

    def test_check_gives_the_commands_report(self):
        self.assertEqual(syrisc.check(BEAD)["datasets"][0]["shape"], self.check(BEAD)["datasets"][0]["shape"])


if __name__ == "__main__":
    unittest.main()
