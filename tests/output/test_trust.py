"""A scene is data: its code runs only when the user says so, and no cache hides an edit."""

import os
import unittest

import numpy as np
from harness import CommandTest

SCENE = """
    [source]
    energy = 20 keV
    [kernel slab]
    file = code/slab.cl
    size = 40, 40, 40 um
    material = pmma
    [detector]
    pixels = 8, 8
    pixel_size = 1 um
    distance = 0
"""
FUNCTION = "coord thickness(struct ray ray, global const coord *parameters) { return %s; }\n"


class Trust(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "code").mkdir()

    def thickness(self):
        self.image(SCENE, "output.thickness=t.npy", flags=["--trust"])
        return np.load(self.folder / "t.npy")

    def test_code_runs_only_with_trust(self):
        self.write("code/slab.cl", FUNCTION % "parameters[1000000000]")
        self.assert_refused(SCENE, "--trust", "slab.cl")
        sweep = "[scan]\ntype = sweep\nkey = source.energy\nvalues = 20, 21 keV\n"
        self.assert_refused(SCENE + sweep, "--trust")
        for section in "simulation", "output", "slab":
            self.assert_refused(SCENE, "trust", settings=[f"{section}.trust=on"])
        self.assertIn("--trust", self.syrisc("bench", "speed", *self.scene(SCENE), status=2).stderr)
        self.write("code/slab.cl", FUNCTION % "2e-6")
        self.assertEqual(self.image(SCENE + sweep, flags=["--trust"]).shape, (2, 8, 8))

    def test_check_compiles_none_of_it(self):
        self.write("code/slab.cl", "thickness, in words that no compiler accepts")
        for flags in [], ["--trust"]:
            self.assertEqual(self.check(SCENE, flags=flags)["code"], ["code/slab.cl"])
        self.assertIn("holds code", self.syrisc("check", "scene.ini").stdout)

    def test_an_edit_of_an_included_file_changes_the_image(self):
        self.write(
            "code/slab.cl",
            '/*\n#include "gone.h"\n*/\n#include "a.h"\n#include "a.h"\n' + FUNCTION % "depth()",
        )
        self.write("code/a.h", '#pragma once\n# include "b.h" // depth\ncoord depth(void) { return DEPTH; }')
        for depth in 2e-6, 3e-6:
            self.write("code/b.h", f'#include "a.h"\n#if 0\n#include <math.h>\n#endif\n#define DEPTH {depth}')
            self.assert_close(self.thickness(), depth, 1e-12)
        self.assertEqual(self.check(SCENE)["code"], ["code/slab.cl", "code/a.h", "code/b.h"])
        self.write("code/b.h", f"/* two\nlines */\n#include <{self.folder}/code/a.h>")
        self.assert_refused(SCENE, "b.h:3", "in quotes", flags=["--trust"])

    def test_no_library_is_loaded_from_the_working_folder(self):
        for name in "libc.so.6", "libgsl.so.27", "libgsl.so.28", "libpng16.so.16", "libz.so.1":
            self.write(name, "not a library")
        self.assertIn("syrisc", self.syrisc("--version").stdout)

    def test_a_cache_that_others_may_write_is_passed_over(self):
        cache = self.folder / "cache"

        def programs_read():
            for path in cache.glob("*.bin"):
                os.utime(path, (0, 0))
            self.image(
                SCENE.replace("[kernel slab]\n    file = code/slab.cl", "[box]"),
                env={"SYRISC_CACHE": str(cache)},
            )
            return [path for path in cache.glob("*.bin") if path.stat().st_atime and not path.stat().st_mtime]

        programs_read()
        self.assertTrue(list(cache.glob("*.bin")))
        if not programs_read():
            self.skipTest("this file system does not note reads")
        for mode in 0o770, 0o707:
            cache.chmod(mode)
            self.assertEqual(programs_read(), [])
        cache.chmod(0o755)
        for path in cache.glob("*.bin"):
            path.chmod(0o666)
        self.assertEqual(programs_read(), [])
        self.assertTrue(programs_read())


if __name__ == "__main__":
    unittest.main()
