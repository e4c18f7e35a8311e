"""Runs the examples, and writes docs/gallery.md with their pictures. Also draws those of some pages."""

import argparse
import io
import itertools
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

import contrasts
import retrievals
import snippets
from harness import SOURCE, SYRISC

IMAGES = SOURCE / "docs" / "images"
WIDEST, NARROWEST = 800, 320
LOGARITHMIC = {"airy", "zoom_focus", "zone_plate"}
DECADES = 4
PAGES = {
    "beamtime": ["grid"],
    "ct": ["slice"],
    "training": ["samples"],
    "tutorial": ("layout", "slice"),
    "imaging": ("distances", "camera", "thickness"),
    "view": ("layout",),
}

INTRODUCTION = """# Gallery

Each picture comes from `syrisc run examples/NAME.ini`, and `syrisc init NAME` copies an example that needs no
other file. `tests/manual/gallery.py` draws the pictures again and rewrites this page.
"""


def caption(scene: Path) -> str:
    """The first sentence of the scene's opening comment."""
    comment = itertools.takewhile(lambda line: line.startswith(";"), scene.read_text().splitlines())
    return " ".join(line.lstrip("; ") for line in comment).split(". ")[0].rstrip(".") + "."


def logarithmic(path: Path) -> Image.Image:
    values = np.asarray(Image.open(path))
    shades = 1 + np.log10(np.maximum(values / values.max(), 10.0**-DECADES)) / DECADES
    return Image.fromarray(np.round(255 * shades).astype(np.uint8))


def resized(picture: Image.Image) -> Image.Image:
    if picture.width > WIDEST:
        return picture.reduce(-(-picture.width // WIDEST))
    factor = -(-NARROWEST // picture.width)
    return picture.resize((picture.width * factor, picture.height * factor), Image.Resampling.NEAREST)


def draw(scene: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        painter = {**dict.fromkeys(contrasts.EXAMPLES, contrasts), retrievals.EXAMPLE: retrievals}.get(
            scene.stem
        )
        truth = ["--set=output.thickness=thickness.npy"] * bool(painter)
        subprocess.run([SYRISC, "run", scene, "--quiet", "--trust", *truth], cwd=scratch, check=True)
        result = Path(scratch, scene.stem + ".png")
        if painter:
            drawn = io.BytesIO()
            painter.draw(Path(scratch), scene.stem).savefig(drawn, format="png", dpi=88)
            Image.open(drawn).convert("RGB").quantize(128).save(IMAGES / result.name, optimize=True)
            return
        picture = logarithmic(result.with_suffix(".tif")) if scene.stem in LOGARITHMIC else Image.open(result)
        resized(picture.convert("L")).save(IMAGES / result.name, optimize=True)


def draw_page(page: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        snippets.follow(SOURCE / "docs" / f"{page}.md", Path(scratch))
        for name in PAGES[page]:
            picture = Image.open(Path(scratch, f"{name}.png"))
            picture = picture.convert("RGB").quantize(96) if "RGB" in picture.mode else resized(picture)
            picture.save(IMAGES / f"{page}-{name}.png", optimize=True)


def describe(scene: Path) -> str:
    scale = f" The grey scale is logarithmic, over {DECADES} decades." if scene.stem in LOGARITHMIC else ""
    scale += " Each contrast stands above its truth." * (scene.stem in contrasts.EXAMPLES)
    scale += " Its thickness is [retrieved](retrieval.md#iterative) in three ways." * (
        scene.stem == retrievals.EXAMPLE
    )
    return (
        f"## [{scene.stem}](../examples/{scene.name})\n\n{textwrap.fill(caption(scene) + scale, 120)}\n\n"
        f"![{scene.stem}](images/{scene.stem}.png)\n"
    )


def main() -> None:
    scenes = sorted((SOURCE / "examples").glob("*.ini"), key=lambda scene: (scene.stem != "sample", scene))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="draw only these examples, or pages")
    for name in parser.parse_args().names or dict.fromkeys([*PAGES, *(scene.stem for scene in scenes)]):
        print(name, flush=True)
        if name in PAGES:
            draw_page(name)
        if name not in PAGES or SOURCE / "examples" / f"{name}.ini" in scenes:
            draw(SOURCE / "examples" / f"{name}.ini")
    (SOURCE / "docs" / "gallery.md").write_text("\n".join([INTRODUCTION, *map(describe, scenes)]))


if __name__ == "__main__":
    main()
