"""Scans and motion through the command, measured on the shadow of a weakly absorbing bead."""

import unittest

import h5py
import numpy as np
from harness import CommandTest
from optics import ball, binned, grid, transmit

SCENE = """
    [source]
    energy = 20 keV
    [material smoke]
    delta = 0
    beta = 1e-8
    [sphere bead]
    radius = 6 um
    material = smoke
    [detector]
    pixels = 64, 48
    pixel_size = 1 um
    distance = 0
    [trajectory way]
"""


def moments(image):
    """The shadow's centre and variance along x and y, in pixels from the optical axis."""
    shadow = image[0, 0] - image.astype(float)  # the empty beam is 1 only to rounding
    centres, variances = [], []
    for profile in (shadow.sum(axis=0), shadow.sum(axis=1)):
        places = np.arange(len(profile)) + 0.5 - len(profile) / 2
        centres.append(np.average(places, weights=profile))
        variances.append(np.average((places - centres[-1]) ** 2, weights=profile))
    return np.array(centres), np.array(variances)


def centres(frames):
    return np.array([moments(frame)[0] for frame in frames])


def scan(**keys):
    return [f"scan.{key}={value}" for key, value in keys.items()]


class Scans(CommandTest):
    def test_a_helix_about_an_offset_axis(self):
        helix = scan(type="tomography", frames=6, range="360deg", axis_offset="4um", feed="12um")
        frames = self.image(SCENE, "bead.position=0,0,15um", *helix)
        turns = np.arange(6) / 6
        expected = np.column_stack([4 + 15 * np.sin(2 * np.pi * turns), 12 * (turns - 0.5)])
        self.assert_close(centres(frames), expected, 0.02)

    def test_laminography_draws_an_ellipse(self):
        frames = self.image(
            SCENE, "bead.position=16,0,0um", *scan(type="laminography", frames=4, tilt="30deg")
        )
        self.assert_close(centres(frames), [[16, 0], [0, 8], [-16, 0], [0, -8]], 0.02)

    def test_a_part_equals_the_series(self):
        settings = [
            *scan(type="tomography", frames=5, jitter="1,1,0um", wobble="1deg", rotation="continuous"),
            *("source.flux=1e10ph/s/mm2", "detector.type=counting", "detector.exposure=0.1s"),
            *("bead.trajectory=way", "way.velocity=10,0,0um/s"),
        ]
        whole = self.image(SCENE, *settings)
        np.testing.assert_array_equal(self.image(SCENE, *settings, flags=["--frames", "2:4"]), whole[2:4])

    def test_flats_replay_what_moves_off_the_stage(self):
        series = scan(type="time_series", frames=4, interval="1s")
        diffuser = ("bead.stage=off", "bead.trajectory=way", "way.velocity=3,-2,0um/s", *series)
        for settings, times in [
            (scan(flats=4), [0, 1, 2, 3]),
            (scan(flats=8), [0, 0, 1, 1, 2, 2, 3, 3]),
            (scan(flats=2), [0, 2]),
            (scan(flats=2, flats_replay="off"), [-2, -1]),
        ]:
            self.image(SCENE, *diffuser, *settings)
            self.assert_close(
                centres(np.load(self.folder / "image_flats.npy")), np.outer(times, [3, -2]), 0.02
            )

    def test_the_raster_of_the_sample_is_recorded(self):
        raster = ("way.x=-9, 0, 9um", "way.y=4, -5, 4um", "way.times=0, 1, 2s", "bead.trajectory=way")
        series = scan(type="time_series", frames=3, interval="1s", jitter="1,1,0um")
        frames = self.image(SCENE, *raster, *series, flags=["-o", "raster.h5"])
        with h5py.File(self.folder / "raster.h5") as file:
            positions = 1e6 * np.column_stack([file[f"exchange/position_{axis}"][()] for axis in "xy"])
        self.assert_close(positions, centres(frames), 0.02)
        self.assert_close(positions, [[-9, 4], [0, -5], [9, 4]], 4)

    def test_a_sweep_equals_single_runs(self):
        for key, values in [("bead.radius", ["3um", "9um"]), ("source.energy", ["10keV", "30keV"])]:
            frames = self.image(SCENE, *scan(type="sweep", key=key, values=", ".join(values)))
            for frame, value in zip(frames, values, strict=True):
                self.assert_close(frame, self.image(SCENE, f"{key}={value}"), 1e-6)

    def test_a_sweep_is_checked_before_it_starts(self):
        sweep = scan(type="sweep", key="bead.radius", values="3, -1 um")
        self.assert_refused(SCENE, "greater than 0", settings=sweep)
        self.assert_refused(SCENE, "did you mean radius?", settings=[*sweep, "scan.key=bead.raduis"])

    def test_flats_step_with_the_grating(self):
        text = SCENE + "    [grating g2]\n    period = 8 um\n    thickness = 9 um\n    material = au\n"
        self.image(text, *scan(type="stepping", grating="g2", steps=4, flats=1))
        flats = np.load(self.folder / "image_flats.npy")
        self.assertGreater(np.ptp(flats[0]), 0.5)
        for step in range(1, 4):
            self.assert_close(flats[step], np.roll(flats[0], 2 * step, axis=1), 1e-5)


class Motion(CommandTest):
    def test_slow_motion_is_not_rounded_to_pixels(self):
        series = scan(type="time_series", frames=5, interval="1s")
        frames = self.image(SCENE, "bead.trajectory=way", "way.velocity=0.3,0,0um/s", *series)
        self.assert_close(centres(frames)[:, 0], 0.3 * np.arange(5), 0.02)

    def test_blur_is_centred_and_grows_with_the_exposure(self):
        moving = ["smoke.beta=3e-7", "bead.trajectory=way", "way.velocity=20,0,0um/s"]
        x, y = grid(64 * 20, 48 * 20, 1e-6 / 20)
        sharp = abs(transmit(ball(x - 5e-6, y, 6e-6), 20, 0, 3e-7)) ** 2
        series = scan(type="time_series", frames=1, start="0.25s")
        for exposure in (0.3, 1):
            (image,) = self.image(SCENE, *moving, *series, f"detector.exposure={exposure}s")
            self.assert_close(moments(image)[0], [5, 0], 0.02)
            reach = round(200 * exposure)
            blurred = np.average(
                [binned(np.roll(sharp, shift, 1), 20) for shift in range(-reach, reach + 1, 4)],
                axis=0,
                weights=[0.5, *[1] * (reach // 2 - 1), 0.5],
            )
            self.assert_converged(image, blurred)

    def test_whole_cycles_of_a_vibration_blur(self):
        _, sharp = moments(self.image(SCENE))
        shaking = [
            "bead.trajectory=way",
            "way.amplitude=0,3,0um",
            "way.frequency=2Hz",
            "detector.exposure=1s",
        ]
        self.assert_close(moments(self.image(SCENE, *shaking))[1] - sharp, [0, 3**2 / 2], 0.1)

    def test_a_member_moves_with_its_group_and_within_it(self):
        settings = [
            *("group cart.trajectory=way", "way.velocity=2,0,0um/s", "way.spin=0,0,90deg/s"),
            *("bead.group=cart", "bead.trajectory=out", "trajectory out.velocity=5,0,0um/s"),
        ]
        frames = self.image(SCENE, *settings, *scan(type="time_series", frames=3, interval="1s"))
        self.assert_close(centres(frames), [[0, 0], [2, 5], [-6, 0]], 0.02)

    def test_the_beam_drifts_through_flats_and_projections(self):
        settings = [
            *("source.flux=1e12ph/s/mm2", "source.beam_size=10um", "source.trajectory=way"),
            *("detector.type=counting", "detector.noise=off", "detector.exposure=0.1s"),
            *("way.velocity=0,3,0um/s", "bead.position=500,0,0um"),
        ]
        frames = self.image(SCENE, *settings, *scan(type="time_series", frames=2, flats=2, interval="1s"))
        beams = np.concatenate([np.load(self.folder / "image_flats.npy"), frames])
        self.assert_close(centres(beams), [[0, -6], [0, -3], [0, 0], [0, 3]], 0.02)


if __name__ == "__main__":
    unittest.main()
