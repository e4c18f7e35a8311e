"""The server of `syrisc view`, over HTTP. tests/release/view.py tries the page in a browser."""

import json
import os
import re
import time
import unittest
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np
from harness import CommandTest
from viewing import Viewer

NAME = "<img src=x onerror=alert(1)> & co"
SCENE = f"""\
; A comment that stays.
[source]
energy = 20 keV

[sphere {NAME}]
radius = 9,5 µm    ; so does this one
material = pmma

[sphere]
radius = 3 um
position = 15, 0, 0 um
material = al

[sphere]
radius = 4 um
position = -15, 0, 0 um
material = al

[detector]
pixels = 48, 40
pixel_size = 1 um
distance = 1, 2 cm
"""


class ViewTest(CommandTest):
    def start(self, text, *flags, env=None):
        self.write("scene.ini", text)
        viewer = Viewer(self.folder, "scene.ini", *(() if env else ["--no-browser"]), *flags, env=env)
        self.addCleanup(lambda: self.assertEqual(viewer.close(), 0))
        return viewer

    def computed(self, text):
        self.write("other.ini", text)
        self.syrisc("run", "other.ini", "-q", "-o", "other.npy")
        return np.load(self.folder / "other.npy")

    def test_changes_give_the_image_of_the_downloaded_scene(self):
        viewer = self.start(SCENE, "--set", "source.energy=21 keV", "--memory", "900MiB")
        viewer.set(NAME, "radius", 12)
        viewer.set(NAME, "position", -2.5, 1)
        viewer.set("simulation", "tolerance", 0.005)
        twin = {**viewer.place("sphere", "radius"), "section": 3}
        state = viewer.settled(json.loads(viewer.get("/number", "POST", value=5, **twin))["change"])
        self.assertEqual((state["stage"], state["image"]["tolerance"]), ("done", 0.005))
        self.assertEqual(os.listdir(self.folder), ["scene.ini"])
        self.assertEqual((self.folder / "scene.ini").read_text(), SCENE)

        expected = SCENE.replace("20 keV", "21 keV").replace("9,5 µm", "12 um").replace("= 4 um", "= 5 um")
        expected = expected.replace("pmma\n", "pmma\nposition = 0, -2.5, 0 um\n")
        expected += "\n[simulation]\ntolerance = 0.005\n"
        self.assertEqual(viewer.get("/scene.ini").decode(), expected)
        np.testing.assert_array_equal(
            [viewer.pixels(state, page) for page in (0, 1)], self.computed(expected)
        )
        self.assertRegex(state["check"], "(?s)21 keV.* of 900 MiB")
        for drawing, word in ("/layout.svg", NAME[:12]), ("/spectrum.svg", "Energy (keV)"):
            self.assertIn(word, "".join(ElementTree.fromstring(viewer.get(drawing)).itertext()))

    def test_saving_updates_and_errors_keep_the_image(self):
        viewer = self.start(SCENE + "[simulation]\ntolerance = 1 %\n")
        good = viewer.settled()
        stale = viewer.place(NAME, "radius")
        for wrong in "radius 3 um", "raduis = 3 um":
            self.write("new.ini", SCENE.replace("radius = 3 um", wrong)).replace(self.folder / "scene.ini")
            state = viewer.until(lambda state, wrong=wrong: (state.get("error") or {}).get("text") == wrong)
            self.assertEqual((state["error"]["line"], state["image"]), (10, good["image"]))
        self.assertEqual(viewer.ask("/number", "POST", value=1, **stale)[0], 409)
        self.write("scene.ini", SCENE.replace("48, 40", "40, 40") + "[simulation]\ntolerance = 1 %\n")
        state = viewer.until(lambda state: state["stage"] == "done")
        self.assertEqual((state["error"], viewer.pixels(state).shape), (None, (40, 40)))
        self.assertEqual(viewer.settled(viewer.set(NAME, "radius", -1))["error"]["line"], 6)
        self.assertEqual(viewer.settled(json.loads(viewer.get("/reset", "POST"))["change"])["stage"], "done")

    def test_frames_are_those_of_the_scan_and_inputs_are_watched(self):
        text = """
            [source]
            energy = 20 keV
            flux = 1e9 ph/s/mm2
            [spheres]
            file = balls.csv
            unit = 1 um
            material = al
            [detector]
            type = counting
            exposure = 1 s
            pixels = 48, 40
            pixel_size = 1 um
            distance = 1 cm
            [scan]
            type = tomography
            frames = 3
            range = 180 deg
            flats = 2
            darks = 1
        """
        self.write("balls.csv", "10, 0, 0, 5\n")
        viewer = self.start(text)
        state = viewer.settled(json.loads(viewer.get("/frame", "POST", value=2))["change"])
        self.assertEqual((state["image"]["frame"], state["image"]["frames"]), (2, 3))
        self.assertIn("[3][40][48]", state["check"])
        np.testing.assert_array_equal(viewer.pixels(state), self.computed(text)[2])
        self.write("balls.csv", "10, 0, 0, 8.5\n")
        np.testing.assert_array_equal(
            viewer.pixels(viewer.settled(state["change"] + 1)), self.computed(text)[2]
        )

    def test_a_newer_change_cancels_the_run(self):
        """A literal run takes every energy, so it is planned at once and outlasts the wait."""
        endless = "[simulation]\noversample = 1\n[scan]\ntype = time_series\nframes = 1\nsubsteps = 10000\n"
        moving = "[trajectory drift]\nvelocity = 1, 0, 0 um/s\n[source]\nenergy = 10 to 30 keV step 10 eV\n"
        text = SCENE.replace("[source]\nenergy = 20 keV\n", moving).replace(
            "pmma", "pmma\ntrajectory = drift"
        )
        viewer = self.start(text + "exposure = 1 s\n" + endless)
        viewer.until(lambda state: "layout" in state)
        viewer.set("source", "energy", 10, 1)
        state = viewer.settled(viewer.set("scan", "substeps", 1))
        self.assertEqual((state["stage"], state["image"]["change"]), ("done", 3))

    def test_who_may_ask_for_what(self):
        opener = self.write("xdg-open", '#!/bin/sh\necho "$1" > opened.part; mv opened.part opened\n')
        opener.chmod(0o755)
        path = f"{self.folder}:{os.environ['PATH']}"
        viewer = self.start(SCENE, env={**os.environ, "PATH": path})
        self.assertRegex(viewer.address, r"^http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{32}$")
        listening = re.findall(rf"(\w+):{viewer.port:04X} \w+:0000 0A", Path("/proc/net/tcp").read_text())
        self.assertEqual(listening, ["0100007F"])

        own = f"127.0.0.1:{viewer.port}"
        page = viewer.get("/", headers={"Origin": f"http://{own}"}).decode()
        for name in re.findall(r'(?:src|href)="([^"?]+)\?token=', page):
            self.assertNotRegex(viewer.get(f"/{name}").decode(), r"https?://")
        place = viewer.place(NAME, "radius")
        for method, path in ("GET", "/"), ("GET", "/scene.ini"), ("GET", "/view.js"), ("POST", "/number"):
            for token in None, "", viewer.token[:-1], viewer.token + "0", "0" * 32:
                self.assertEqual(viewer.ask(path, method, token=token, value=1, **place)[0], 403)
            for header in (
                {"Host": f"other.invalid:{viewer.port}"},
                {"Host": "127.0.0.1"},
                {"Origin": "http://other.invalid"},
                {"Origin": f"http://{own}0"},
                {"Origin": "null"},
            ):
                self.assertEqual(viewer.ask(path, method, header, value=1, **place)[0], 403)
        for path in "/xdg-open", "/../xdg-open", f"/{opener}", "/%2e%2e/server.c", "/index.html":
            self.assertEqual(viewer.ask(path)[0], 404)
        self.assertEqual(viewer.ask("/number", value=1, **place)[0], 405)
        for value in "", "nan", "1e999", "0x10", "1 um", "1\n[kernel]", "balls.csv", None:
            self.assertEqual(viewer.ask("/number", "POST", value=value, **place)[0], 400)
        for name, index in ("section", 99), ("key", 99), ("number", 1), ("key", -1), ("key", "material"):
            self.assertEqual(viewer.ask("/number", "POST", value=1, **{**place, name: index})[0], 400)
        offered = {
            key["name"] for part in json.loads(viewer.get("/numbers"))["sections"] for key in part["keys"]
        }
        self.assertFalse(offered & {"material", "file", "type", "inside", "precision"})
        self.assertEqual(viewer.settled()["change"], 1)

        for _ in range(600):
            if not (self.folder / "opened").exists():
                time.sleep(0.1)
        self.assertEqual((self.folder / "opened").read_text().strip(), viewer.address)
        taken = self.syrisc("view", "scene.ini", "--no-browser", "--port", viewer.port, status=1)
        self.assertIn("in use", taken.stderr)

    def test_keys_that_a_preset_or_a_type_brings(self):
        scan = "[scan]\ntype = laminography\ntilt = 30 deg\nframes = 2\n"
        viewer = self.start(SCENE.replace("[source]", "[source]\npreset = topotomo") + scan)
        offered = {
            (part["type"], key["name"]): [number["value"] for number in key["numbers"]]
            for part in json.loads(viewer.get("/numbers"))["sections"]
            for key in part["keys"]
        }
        self.assertEqual([offered["source", "field"], offered["scan", "frames"]], [[1.5], [2]])
        self.assertEqual([offered["scan", "feed"], offered["scan", "range"]], [[0], [None]])
        self.assertNotIn(("source", "weights"), offered)

    def test_a_scene_that_is_wrong_from_the_start(self):
        self.write("scene.ini", SCENE.replace("pixel_size", "pixel_sise"))
        result = self.syrisc("view", "scene.ini", "--no-browser", status=2)
        self.assertIn("scene.ini:21:", result.stderr)
        self.assertEqual(result.stdout, "")


if __name__ == "__main__":
    unittest.main()
