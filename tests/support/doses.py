"""The dose in a water ball with a bead of bone in it, from the chords of spheres in double precision."""

import json

import numpy as np
from nist import JOULES_PER_KEV

RADIUS, BEAD, CENTRE = 10e-3, 3e-3, np.array([3e-3, 1.5e-3, 4e-3])
ENERGIES, PHOTONS = np.array([20, 35]), np.array([0.75e15, 0.25e15]) * 0.5
BALL = """
    [source]
    energy = 20, 35 keV
    weights = 3, 1
    flux = 1e9 ph/s/mm2
    [sphere ball]
    radius = 10 mm
    material = water
    [sphere bead]
    radius = 3 mm
    position = 3, 1.5, 4 mm
    material = bone
    [detector]
    type = counting
    pixels = 23, 21
    pixel_size = 1 mm
    distance = 12 mm
    exposure = 0.5 s
    [simulation]
    propagator = none
"""


def coefficients(test, name):
    """Attenuation and energy absorption per metre at each energy, and the density."""
    table = json.loads(test.syrisc("material", name, "--energy=20, 35 keV", "--json").stdout)
    return (
        np.array(table["attenuation_per_m"]),
        np.array(table["energy_absorption_per_m"]),
        table["density_kg_per_m3"],
    )


def path_before(points, directions, centre, radius):
    along = ((points - centre) * directions).sum(-1)
    half = np.sqrt(np.maximum(radius**2 - ((points - centre) ** 2).sum(-1) + along**2, 0))
    return np.clip(along + half, 0, 2 * half)


def dose_at(points, materials, source=np.inf, bead=CENTRE):
    """At points of the ball, [...][x, y, z], in one exposure. `materials` are the coefficients of both."""
    ways = points / source + [0, 0, 1]
    squares = (ways**2).sum(-1)
    directions = ways / np.sqrt(squares)[..., None]
    in_bone = path_before(points, directions, bead, BEAD)[..., None]
    in_water = path_before(points, directions, 0, RADIUS)[..., None] - in_bone
    water, bone = materials
    power = PHOTONS * ENERGIES * JOULES_PER_KEV * np.exp(-water[0] * in_water - bone[0] * in_bone)
    is_bone = np.linalg.norm(points - bead, axis=-1, keepdims=True) < BEAD
    return (power * np.where(is_bone, bone[1] / bone[2], water[1] / water[2])).sum(-1) / squares
