"""What every test of the command shares: a scratch folder, and ways to run scenes in it."""

import json
import os
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

import numpy as np

SOURCE = Path(os.environ.get("SYRISC_SOURCE", Path(__file__).resolve().parents[2]))
SHARED = Path(os.environ.get("SYRISC_SHARED", SOURCE.parent / "shared"))
SYRISC = os.environ.get("SYRISC", str(SOURCE / "build" / "syrisc"))
HC = 1.2398419843320026e-9


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def shared(self, name):
        if not (SHARED / name).exists():
            self.skipTest(f"the outside test data {name} is absent")
        return SHARED / name

    def write(self, name, text):
        path = self.folder / name
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def syrisc(self, *arguments, status=0, env=None):
        """Runs the command in the scratch folder and checks its exit status."""
        result = subprocess.run(
            [SYRISC, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def scene(self, text, settings=()):
        """The arguments for a scene with SECTION.KEY=VALUE settings."""
        self.write("scene.ini", text)
        return ["scene.ini", *(f"--set={setting}" for setting in settings)]

    def image(self, text, *settings, flags=(), env=None):
        (self.folder / "image.npy").unlink(missing_ok=True)  # a part may not replace a whole scan
        self.syrisc("run", *self.scene(text, settings), "--quiet", "-o", "image.npy", *flags, env=env)
        return np.load(self.folder / "image.npy")

    def check(self, text, *settings, flags=()):
        return json.loads(self.syrisc("check", *self.scene(text, settings), "--json", *flags).stdout)

    def assert_refused(self, text, *words, settings=(), flags=()):
        """The scene must end with status 2, a message that holds the words, and no new file."""
        arguments = self.scene(text, settings)
        before = set(self.folder.iterdir())
        message = self.syrisc("run", *arguments, "-o", "refused.npy", *flags, status=2).stderr
        for word in words:
            self.assertIn(word, message)
        self.assertEqual(set(self.folder.iterdir()), before)

    def assert_close(self, actual, expected, tolerance):
        """Largest absolute difference."""
        if np.ndim(expected) == np.ndim(actual):
            self.assertEqual(np.shape(actual), np.shape(expected))
        self.assertLessEqual(np.abs(np.asarray(actual) - expected).max(), tolerance)

    def assert_converged(self, image, converged, tolerance=1e-3):
        """What the tolerance promises of each window of 128 x 128 pixels, tried every 16."""
        self.assertEqual(image.shape, converged.shape)
        rows, columns = ({*range(0, n - 128, 16), max(n - 128, 0)} for n in image.shape[-2:])
        windows = [(..., slice(y, y + 128), slice(x, x + 128)) for y in rows for x in columns]
        means = np.array([converged[window].mean((-2, -1)) for window in windows])
        for window, mean in zip(windows, np.maximum(means, means.max(0) / 100), strict=True):
            error = (image[window] - converged[window]) / mean[..., None, None]
            self.assertLessEqual(np.sqrt(np.mean(error**2, (-2, -1))).max(), tolerance)
            self.assertLessEqual(abs(error).max(), 20 * tolerance)
