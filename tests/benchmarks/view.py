#!/usr/bin/env python3
"""Times how soon the server of `syrisc view` has a preview after a change: view.py [FLAG...]"""

import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))

from harness import SOURCE
from viewing import Viewer

viewer = Viewer(SOURCE, "examples/sample.ini", "--no-browser", *sys.argv[1:])


def seconds_to_image(radius: float) -> str:
    started, change = time.monotonic(), viewer.set("bead", "radius", radius)
    viewer.pixels(viewer.until(lambda state: state["image"]["change"] == change))
    return f"{time.monotonic() - started:.3f}"


try:
    full = viewer.settled()["image"]["seconds"]
    print(f"full image {full:.3f} s", flush=True)
    print("while dragging:", *(seconds_to_image(radius) for radius in range(101, 108)), flush=True)
    for share in 0.3, 0.7:
        time.sleep(0.3 + share * full)
        print(f"cancelling at {share} of the full image:", seconds_to_image(100 + 20 * share), flush=True)
finally:
    viewer.close()
