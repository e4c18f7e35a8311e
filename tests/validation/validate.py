"""Runs every study and writes docs/validation.md. Exits with 1 if a tolerance is missed."""

import argparse
import json
import re
import sys
import tempfile
import textwrap
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

import beamline
import numerics
import waves
from harness import SOURCE
from study import Command, Study

INTRODUCTION = """# Validation

Each result below comes from the `syrisc` command, and is compared with a closed form, a separate computation
in NumPy, or another program. The error of a single number is relative. That of a curve or an image is the
largest difference unless it says otherwise, and the empty beam is 1. In the plots, dots are syrisc and black
lines the reference.

`tests/validation/validate.py` rewrites this page, or with `--check` only prints every number, and exits with
status 1 if a tolerance is missed. It skips other programs' data unless `SYRISC_SHARED` names their folder.
"""

VERIFYING = """## Verifying your own scene

`syrisc run --verify` computes up to three windows again by brute force, about the roughest pixels of the tile
that needed the most samples. Each gets an even grid that is at least twice as fine as the run's finest patch,
every energy, twice the slices, and source points and instants for half the tolerance.

The summary gives each window's RMS and largest difference as shares of the mean around it, and `--json` lists
them as `verified`. A window that would take long is made smaller. It then holds little but an
edge, so its RMS may exceed the tolerance, which applies to 128 x 128 pixels.

The bars of gratings are sampled too. Where brute force would take minutes, it takes the energies for half the
tolerance, and then a coarser grid, whose `uncertainty` is its RMS difference from one coarser still. If that
fails too, as for grains, a zone plate or a zoom, it says so; compare with a run at a third of the tolerance.
"""


def describe(name: str, study: Study) -> list[str]:
    lines = [f"## {study.title}", "", textwrap.fill(study.text, 120), ""]
    if study.rows:
        for row in study.rows:
            what = re.sub(r": largest difference$| \(\S+\)$", "", row.what)
            verdict = "within" if row.passed else "**beyond**"
            lines.append(f"- {what}: error {row.error:.1e}, {verdict} {row.tolerance:.1e}.")
        lines.append("")
    lines += [f"Skipped for want of the outside data `{absent}`.\n" for absent in study.skipped]
    if study.plot:
        lines += [f"![{study.title}](images/validation-{name}.png)", ""]
    return lines


def write_page(studies: dict[str, Study], summary: str) -> None:
    import pictures  # Matplotlib is needed only here.

    lines = [INTRODUCTION, textwrap.fill(summary, 120), ""]
    for name, study in studies.items():
        lines += describe(name, study)
        if study.plot:
            pictures.draw(study.plot, pictures.IMAGES / f"validation-{name}.png")
    (SOURCE / "docs" / "validation.md").write_text("\n".join([*lines, VERIFYING]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare, but write nothing")
    only_check = parser.parse_args().check
    studies = {}
    with tempfile.TemporaryDirectory() as scratch:
        syrisc = Command(Path(scratch))
        for make in *waves.STUDIES, *numerics.STUDIES, *beamline.STUDIES:
            study = studies[make.__name__] = make(syrisc)
            for row in study.rows:
                verdict = "ok    " if row.passed else "MISSED"
                print(f"{verdict} {row.error:.1e} of {row.tolerance:.1e}  {study.title}: {row.what}")
                print(f"       {row.result} against {row.reference}", flush=True)
            for absent in study.skipped:
                print(f"skipped for want of {absent}  {study.title}")
        run = json.loads(syrisc("run", *syrisc.scene(numerics.BEAD), "-o", "image.npy", "--json"))
        setting = f"{syrisc('--version').splitlines()[0]} on {run['devices'][0]['name']}"
    passed = [row.passed for study in studies.values() for row in study.rows]
    summary = f"**{sum(passed)} of {len(passed)} comparisons are within their tolerance**, with {setting}."
    print(summary.replace("**", ""))
    if not only_check:
        write_page(studies, summary)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
