"""Every example, and the outside acceptance scenes, through the real command."""

import json
import subprocess
import sys
import unittest

from harness import SOURCE, SYRISC, CommandTest


class Examples(CommandTest):
    def test_each_example_runs_without_warnings(self):
        for scene in sorted((SOURCE / "examples").glob("*.ini")):
            with self.subTest(scene.name):
                summary = json.loads(self.syrisc("run", scene, "--json", "--trust").stdout)
                self.assertEqual(summary["warnings"], [])
                self.assertGreater(len(summary["files"]), 0)
                for name in summary["files"]:
                    self.assertGreater((self.folder / name).stat().st_size, 100)

    def test_acceptance_scenes(self):
        command = [sys.executable, self.shared("acceptance/check.py"), SYRISC]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)


if __name__ == "__main__":
    unittest.main()
