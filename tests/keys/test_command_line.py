"""Flags, help, templates and bad scenes, as a user meets them."""

import json
import subprocess
import textwrap
import unittest

from harness import SOURCE, SYRISC, CommandTest

SCENE = """
    [source]
    energy = 20 keV
    [sphere bead]
    radius = 5 um
    material = pmma
    [detector]
    pixels = 32, 16
    pixel_size = 1 um
    distance = 1 cm
"""


class Flags(CommandTest):
    def test_mistakes_get_a_suggestion(self):
        for arguments, words in [
            (["rnu"], "did you mean run?"),
            (["sample.ini"], "syrisc run sample.ini"),
            (["run"], "needs SCENE"),
            (["run", "a.ini", "--qiuet"], "did you mean --quiet?"),
            (["run", "a.ini", "--ouptut=a.tif"], "did you mean --output?"),
            (["run", "a.ini", "-z"], "unknown flag -z"),
            (["run", "a.ini", "-o"], "--output needs a value"),
            (["run", "a.ini", "-o", "--quiet"], "--output needs a value"),
            (["run", "a.ini", "--set"], "needs a value"),
            (["run", "a.ini", "--quiet=no"], "takes no value"),
            (["run", "a.ini", "--set", "bead.radius=5", "um"], "needs quotes"),
            (["run", "--", "--absent.ini"], "--absent.ini"),
            (["help", "shpere"], "did you mean sphere?"),
            (["init", "smaple"], "did you mean sample?"),
            ([], "Usage"),
        ]:
            with self.subTest(arguments):
                result = self.syrisc(*arguments, status=2)
                self.assertIn(words, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_every_spelling_of_a_flag_names_the_same_file(self):
        for flags in (["-o", "a.ini"], ["-oa.ini"], ["--output=a.ini"], ["-output", "a.ini"]):
            self.syrisc("init", *flags, "--", "sample")
            self.assertEqual([path.name for path in self.folder.iterdir()], ["a.ini"])
            (self.folder / "a.ini").unlink()

    def test_nothing_that_is_written_replaces_an_input(self):
        self.syrisc("run", *self.scene(SCENE), "-o", "in.png", "-o", "out_flats.npy")
        maps = "".join(
            f"[map {name}]\nfile = {file}\nunit = 1 nm\npixel_size = 1 um\nmaterial = pmma\n"
            for name, file in (("a", "in.png"), ("b", "out_flats.npy"))
        )
        scene = self.scene(
            textwrap.dedent(SCENE) + maps + "[scan]\ntype = tomography\nframes = 2\nflats = 1\n"
        )
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        for command, flags, words in [
            ("run", ["-o", "./in.png"], "also an input"),
            ("run", ["-o", "out.npy"], "out_flats.npy is also an input"),
            ("run", ["--set=output.overview=in.png"], "also an input"),
            ("run", ["-o", "a.npy", "--profile=scene.ini"], "also an input"),
            ("run", ["-o", "a.npy", "--profile=a.npy"], "name of an image"),
            ("check", ["--plot=in.png"], "also an input"),
        ]:
            self.assertIn(words, self.syrisc(command, *scene, *flags, status=2).stderr)
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)

    def test_a_full_standard_output_fails(self):
        for arguments in (["--version"], ["help", "sphere"]):
            with open("/dev/full", "w") as full:
                result = subprocess.run(
                    [SYRISC, *arguments], stdout=full, stderr=subprocess.PIPE, check=False
                )
            self.assertEqual(result.returncode, 1)
            self.assertIn(b"standard output", result.stderr)


class Help(CommandTest):
    def test_the_reference_page_is_current(self):
        current = self.syrisc("help", "--markdown").stdout == (SOURCE / "docs/keys.md").read_text()
        self.assertTrue(current, "run: build/syrisc help --markdown > docs/keys.md")

    def test_every_key_is_explained(self):
        for topic in json.loads(self.syrisc("help", "--json").stdout):
            for key in topic["keys"]:
                self.assertTrue(key["help"].endswith("."), key)

    def test_a_body_comes_with_the_common_keys(self):
        text = self.syrisc("help", "Sphere").stdout
        for key in ("radius", "position", "material"):
            self.assertIn(f"\n  {key} ", text)

    def test_flags_reach_the_usage_and_the_man_page(self):
        self.assertIn("-o, --output FILE", self.syrisc("run", "--help").stdout)
        self.assertIn("--resume", self.syrisc("help", "run").stdout)
        self.assertIn(r"\&resume", self.syrisc("help", "--man").stdout)

    def test_bash_completes(self):
        script = self.syrisc("help", "--completion").stdout
        for line, expected in [
            ("ru", "run"),
            ("run a.ini --res", "--resume"),
            ("run a.ini --devices g", "gpu"),
            ("help cyl", "cylinder"),
            ("init lami", "laminography"),
            ("retrieve pag", "paganin"),
        ]:
            call = f"""COMP_WORDS=(syrisc {line}); COMP_CWORD={len(line.split())}
                _syrisc syrisc "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """
            result = subprocess.run(["bash", "-c", script + call], capture_output=True, text=True, check=True)
            self.assertEqual(result.stdout.strip(), expected)


class Init(CommandTest):
    def test_it_never_overwrites(self):
        self.syrisc("init")
        self.assertEqual(
            (self.folder / "sample.ini").read_text(), (SOURCE / "examples/sample.ini").read_text()
        )
        self.write("sample.ini", "mine")
        self.assertIn("exists", self.syrisc("init", status=2).stderr)
        self.assertEqual((self.folder / "sample.ini").read_text(), "mine")

    def test_every_template_stands_alone(self):
        names = [line.split()[0] for line in self.syrisc("init", "--list").stdout.splitlines()[1:]]
        self.assertIn("ct", names)
        for name in names:
            self.syrisc("init", name)
            self.syrisc("check", f"{name}.ini")


class BadScenes(CommandTest):
    def test_each_fault_names_its_line_and_cause(self):
        for good, bad, line, words in [
            ("radius = 5 um", "radius = 5", 4, "needs a unit"),
            ("radius = 5 um", "radius = 5 keV", 4, "unit of an energy"),
            ("radius = 5 um", "radius = nan um", 4, "finite"),
            ("radius = 5 um", "radius = -5 um", 4, "greater than 0"),
            ("radius = 5 um", "radius = 1e20 um", 4, "too large"),
            ("radius = 5 um", "raduis = 5 um", 4, "did you mean radius?"),
            ("material = pmma", "radius = 6 um", 5, "repeated"),
            ("material = pmma", "material = absent.txt", 5, "absent.txt"),
            ("[sphere bead]", "[shpere bead]", 3, "did you mean sphere?"),
            ("pixel_size = 1 um", "pixel_size = 1,5 um", 8, "ambiguous"),
            ("pixels = 32, 16", "pixels = 32, 1e9", 7, "too large"),
            ("distance = 1 cm", "dista", 9, "neither"),
        ]:
            with self.subTest(bad):
                self.assert_refused(SCENE.replace(good, bad), f"scene.ini:{line}:", words)

    def test_bad_settings(self):
        self.assert_refused(SCENE, "SECTION.KEY=VALUE", settings=["radius=5um"])
        self.assert_refused(SCENE, "bead.KEY", settings=["sphere.radius=5um"])
        self.assert_refused(SCENE, "overridden", "needs a unit", settings=["bead.radius=5"])

    def test_encodings_read_alike(self):
        expected = self.check(SCENE)
        for encoding in ("utf-8-sig", "utf-16", "latin-1"):
            text = SCENE.replace("um", "µm").replace("\n", "\r\n")
            (self.folder / "scene.ini").write_bytes(text.encode(encoding))
            self.assertEqual(json.loads(self.syrisc("check", "scene.ini", "--json").stdout), expected)


if __name__ == "__main__":
    unittest.main()
