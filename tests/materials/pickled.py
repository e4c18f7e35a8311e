"""Pickles with the layout of a syris Material, made without syris or quantities."""

import pickle

import numpy as np


class Material:
    pass


class Unit:
    def __init__(self, name):
        self.name = name

    def __reduce__(self):
        return Unit, (self.name,)


class Quantity:
    def __init__(self, values=(), unit=None):
        self.values, self.unit = np.asarray(values), unit

    def __reduce__(self):
        values = self.values
        return Quantity, (), (1, values.shape, values.dtype, False, values.tobytes(), {Unit(self.unit): 1})


def dumps(energies, unit, indices, protocol):
    material = Material()
    material._refractive_indices = indices
    material._energies = Quantity(energies, unit)
    return pickle.dumps(material, protocol)
