"""The rest of main_job.sh: the viewer's page and, with the argument `python`, the package."""

import subprocess
import sys
import urllib.request
from pathlib import Path

with subprocess.Popen(
    ["syrisc", "view", "sample.ini", "--no-browser"], stdout=subprocess.PIPE, text=True
) as view:
    try:
        page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            view.stdout.readline().strip()
        )
        assert b"<script" in page.read()
    finally:
        view.terminate()

if sys.argv[1:] == ["python"]:
    import numpy as np
    import syrisc

    image = syrisc.run("sample.ini")
    assert np.array_equal(image, syrisc.read("sample.tif")) and image.max() > 1.1
    assert np.array_equal(syrisc.read(Path(__file__).parent / "packed.h5").ravel(), np.arange(4096))
    # A plot's words are black, and without a font there would be none.
    plot = syrisc.read("spectrum.png")
    assert (plot[:, : plot.shape[1] // 10] < plot.max() / 2).sum() > 200
