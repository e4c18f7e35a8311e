"""Follows each page of the manual in an empty folder."""

import sys
import tempfile
from pathlib import Path

import snippets

failed = False
for page in snippets.pages():
    if page.name in snippets.RUN_ELSEWHERE or (sys.argv[1:] and page.stem not in sys.argv[1:]):
        continue
    with tempfile.TemporaryDirectory() as scratch:
        try:
            warnings = [
                line for line in snippets.follow(page, Path(scratch)).splitlines() if "warning:" in line
            ]
            print(
                f"ok      {page.name}: {len(snippets.blocks(page))} blocks", *warnings, sep="\n", flush=True
            )
        except RuntimeError as error:
            print(f"FAILED  {page.name}: {error}", flush=True)
            failed = True
sys.exit(failed)
