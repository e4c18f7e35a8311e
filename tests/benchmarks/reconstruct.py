"""Times `syrisc reconstruct` on a water cylinder, from the scan's file to the volume's."""

import argparse
import subprocess
import tempfile
import time

SCENE = """
[source]
energy = 40 keV
flux = 1e8 ph/s/mm2
{source}
[cylinder water]
radius = 20 mm
material = water
[detector]
type = counting
bits = 16
exposure = 40 ms
pixels = {size}, {size}
pixel_size = {pixel} mm
distance = 20 cm
[simulation]
oversample = 1
propagator = none
[scan]
type = tomography
frames = {views}
range = 360 deg
flats = 4
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--views", type=int, default=720)
    parser.add_argument("--folder", help="where the files go")
    arguments = parser.parse_args()
    for source, width in ("", 50), ("distance = 40 cm", 75):
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            with open(f"{folder}/water.ini", "w") as scene:
                scene.write(SCENE.format(source=source, pixel=width / arguments.size, **vars(arguments)))
            subprocess.run(["syrisc", "run", "water.ini", "-q", "-o", "scan.nx"], cwd=folder, check=True)
            for name, flags in ("first", []), ("again", []), ("without the truth", ["--truth=off"]):
                start = time.perf_counter()
                command = ["syrisc", "reconstruct", "scan.nx", "-o", "slices.tif", *flags]
                report = subprocess.run(
                    command, cwd=folder, check=True, capture_output=True, text=True
                ).stdout
                print(report * (name == "first") + f"{name}: {time.perf_counter() - start:.2f} s", flush=True)


if __name__ == "__main__":
    main()
