"""Does what a page of the manual tells its reader to do.

A block goes into the file that the paragraph before it names, and a block of sections that names none changes
the last scene. On its own, such a block is checked within a small scene. Commands and Python run in order.
"""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import tifffile
from harness import SOURCE, SYRISC
from viewing import Viewer

# Commands that build or install, and the scripts that run them.
RUN_ELSEWHERE = {
    "README.md": "tests/release/debian.sh",
    "install.md": "tests/release/packages.sh",
    "performance.md": "tests/benchmarks/table.py",
}
SMALL_SCENE = """
[source]
energy = 20 keV
flux = 1e9 ph/s/mm2
[grating analyser]
period = 4 um
thickness = 5 um
material = au
[sphere bead]
radius = 3 um
material = pmma
[detector]
pixels = 48, 40
pixel_size = 1 um
distance = 1 cm
"""


def pages() -> list[Path]:
    return [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def blocks(page: Path) -> list[tuple[str, str, str | None]]:
    """Each one's language and text, and the name of the file that it is to be saved in."""
    found, parts = [], re.split(r"^```(\w*)\n(.*?)^```\n", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for before, language, text in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        name = re.search(r"\b[Ss]ave\b[^`]*? as `([\w.-]+)`", before.strip().split("\n\n")[-1])
        found.append((language, text, name and name[1]))
    return found


def sections(text: str) -> dict[str, str]:
    return {
        part.split("]")[0]: part.strip() + "\n" for part in re.split(r"^(?=\[)", text, flags=re.MULTILINE)[1:]
    }


def supply_inputs(folder: Path) -> None:
    """What the pages take their reader to have."""
    (folder / "examples").symlink_to(SOURCE / "examples")
    corners = ("0 0 0", "0 .01 0", ".01 0 0", "0 0 .01")
    facets = (
        "facet normal 0 0 0\nouter loop\n"
        + "".join(f"vertex {corners[i]}\n" for i in face)
        + "endloop\nendfacet\n"
        for face in ((0, 1, 2), (0, 2, 3), (0, 3, 1), (1, 3, 2))
    )
    (folder / "gear.stl").write_text(f"solid gear\n{''.join(facets)}endsolid gear\n")
    for name, value in ("slices", 1), ("radios", 900):
        (folder / name).mkdir()
        for i in range(2):
            tifffile.imwrite(folder / name / f"{i}.tif", np.full((64, 64), value, np.uint16))
    for name, value in ("foil", 2), ("flats", 1000), ("darks", 100):
        tifffile.imwrite(folder / f"{name}.tif", np.full((64, 64), value, np.uint16))


class Reader:
    def __init__(self, folder: Path) -> None:
        self.folder, self.scene, self.printed = folder, None, ""
        self.program: list[str] = []
        build = Path(SYRISC).resolve().parent
        self.environment = {
            **os.environ,
            "PATH": f"{build}:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "SYRISC_LIBRARY": str(build / "libsyrisc.so"),
            "PYTHONPATH": str(SOURCE / "src" / "python"),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "OMPI_MCA_btl": "self,vader",
            "OMPI_MCA_plm_rsh_agent": "false",
        }

    def run(self, *command: str, text: str | None = None) -> None:
        done = subprocess.run(
            command, input=text, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{text or command[-1]}\n{done.stdout}{done.stderr}")
        self.printed += done.stdout + done.stderr

    def shell(self, text: str) -> None:
        for line in text.replace("\\\n", " ").splitlines():
            if not line.startswith("syrisc view "):
                self.run("bash", "-eo", "pipefail", "-c", line)
                continue
            viewer = Viewer(self.folder, *shlex.split(line)[2:], "--no-browser")
            state = viewer.settled()
            if viewer.close() or state["stage"] != "done":
                raise RuntimeError(f"{line}\n{state}")

    def check_within_a_scene(self, text: str) -> None:
        (self.folder / "part.ini").write_text("".join({**sections(SMALL_SCENE), **sections(text)}.values()))
        self.run("syrisc", "check", "part.ini")

    def take(self, language: str, text: str, name: str | None) -> None:
        if name:
            (self.folder / name).write_text(text)
            self.scene = self.folder / name if language == "ini" else self.scene
        elif language == "ini" and self.scene:
            self.scene.write_text("\n".join({**sections(self.scene.read_text()), **sections(text)}.values()))
            self.run("syrisc", "check", self.scene.name)
        elif language == "ini":
            self.check_within_a_scene(text)
        elif language == "sh":
            self.shell(text)
        elif language == "python" and "import torch" in text and not importlib.util.find_spec("torch"):
            self.printed += "warning: a block is skipped, since PyTorch is not installed\n"
        elif language == "python":
            self.program.append(text)
        elif language == "c":
            flags = ["-D_GNU_SOURCE", "-DCL_TARGET_OPENCL_VERSION=120", f"-I{SOURCE / 'src'}"]
            self.run("cc", "-fsyntax-only", "-Wall", "-Werror", *flags, "-xc", "-", text=text)
        elif language != "text":
            raise RuntimeError(f"nothing runs this block:\n{text}")


def follow(page: Path, folder: Path, languages: tuple[str, ...] | None = None) -> str:
    """Returns all that was printed."""
    reader = Reader(folder)
    if not any(name for _, _, name in blocks(page)):
        supply_inputs(folder)
    else:
        (folder / "examples").symlink_to(SOURCE / "examples")
    for language, text, name in blocks(page):
        if not languages or language in languages or name:
            reader.take(language, text, name)
    if reader.program:
        reader.run(sys.executable, "-", text="\n".join(reader.program))
    return reader.printed
