#!/usr/bin/env python3
"""Writes large samples for benchmarks. Both fit a cube that reaches from -1 to 1.

make_samples.py mesh 1000000 sample.stl     a closed, bumpy ball of about so many triangles
make_samples.py volume 512 sample.npy       N^3 labels: 1 for a ball, 2 for a network within it
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def bumpy_ball(triangles: int) -> NDArray[np.float64]:
    """A cube's faces, divided and blown up; shape (N, 3, 3). Its bumps give rays more than two surfaces."""
    cells = max(1, round((triangles / 12) ** 0.5))
    steps = np.tan(np.pi / 4 * (2 * np.arange(cells + 1) - cells) / cells)
    steps[[0, -1]] = -1, 1
    u, v = np.meshgrid(steps, steps, indexing="ij")
    faces = []
    for side in (1, -1):
        for axis in range(3):
            grid = np.roll(np.stack([np.full_like(u, side), u, side * v], axis=-1), axis, axis=-1)
            grid /= np.linalg.norm(grid, axis=-1, keepdims=True)
            grid *= 0.85 + 0.15 * np.sin(7 * grid + 1).prod(axis=-1, keepdims=True)
            a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
            faces += [np.stack([a, b, c], axis=-2), np.stack([a, c, d], axis=-2)]
    return np.reshape(faces, (-1, 3, 3))


def write_mesh(triangles: int, path: Path) -> None:
    corners = bumpy_ball(triangles)
    facets = np.zeros(len(corners), FACET)
    facets["corners"] = corners
    with path.open("wb") as file:
        file.write(b"a bumpy ball".ljust(80) + len(facets).to_bytes(4, "little"))
        facets.tofile(file)


def write_volume(size: int, path: Path) -> None:
    """Page by page, so that it needs little memory. The network is a gyroid."""
    at = ((2 * np.arange(size) + 1) / size - 1).astype(np.float32)
    sin, cos, squares = np.sin(20 * at), np.cos(20 * at), at[:, None] ** 2 + at**2
    with path.open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (size,) * 3}
        np.lib.format.write_array_header_1_0(file, header)
        for page in range(size):
            network = sin[:, None] * cos + sin * cos[page] + sin[page] * cos[:, None] > 0.6
            ((squares < 1 - at[page] ** 2) * (1 + network.astype(np.uint8))).tofile(file)


def main() -> None:
    writers = {"mesh": write_mesh, "volume": write_volume}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=writers)
    parser.add_argument("size", type=int)
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    writers[arguments.kind](arguments.size, arguments.file)


if __name__ == "__main__":
    main()
