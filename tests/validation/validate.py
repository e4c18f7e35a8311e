"""Runs every study and writes docs/validation.md. Exits with 1 if a tolerance is missed."""

import argparse
import json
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

Each result below comes from the `syrisc` command, and stands beside a closed form, a separate computation
in NumPy, or another program's output. Nothing here is a comparison with a measured image.

```sh
python3 tests/validation/validate.py           # rewrites this page; needs NumPy, SciPy and Matplotlib
python3 tests/validation/validate.py --check   # only compares
```

Both exit with status 1 if a tolerance is missed. `SYRISC` names the command, if it is not `build/syrisc`.
Other programs' data is not part of the repository: `SYRISC_SHARED` names its folder, and rows that lack it
are skipped.

The error of a single number is relative. That of a curve or an image, whose range is given, is absolute
unless the row says otherwise; the empty beam is 1. In the plots, dots are syrisc and black lines the
reference.
"""


def describe(name: str, study: Study) -> list[str]:
    lines = [f"## {study.title}", "", textwrap.fill(study.text, 120), ""]
    if study.rows:
        lines += ["| | syrisc | Reference | Error | Allowed |", "|---|---|---|---|---|"]
        for row in study.rows:
            error = f"{row.error:.1e}" if row.passed else f"**{row.error:.1e}, missed**"
            lines.append(f"| {row.what} | {row.result} | {row.reference} | {error} | {row.tolerance:.1e} |")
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
    (SOURCE / "docs" / "validation.md").write_text("\n".join(lines))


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
                print(
                    f"{verdict} {row.error:.1e} of {row.tolerance:.1e}  {study.title}: {row.what}", flush=True
                )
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
