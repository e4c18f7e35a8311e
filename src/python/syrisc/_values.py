"""Python values, written as a scene file would have them."""

import ctypes
import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real

import numpy as np

from ._library import encode


def spell(value: object) -> str:
    """A text after a number is its unit, as in (0, 0, 5, "um") or (energies, "keV")."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bool | np.bool_):
        return "on" if value else "off"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real):
        return repr(float(value)).removesuffix(".0")
    if not isinstance(value, Iterable) or isinstance(value, Mapping):
        raise TypeError(f"expected a text, a number, a path or a list of them, not {type(value).__name__}")
    items = list(value)
    if len(items) > 1 and isinstance(items[-1], str) and not isinstance(items[-2], str | os.PathLike):
        return f"{spell(items[:-1])} {items[-1]}"
    return ", ".join(map(spell, items))


def with_unit(value: object, unit: str) -> str | None:
    """Gives plain numbers a unit."""
    if value is None:
        return None
    text = spell(value)
    return text if isinstance(value, str) or text[-1:].isalpha() else f"{text} {unit}"


def options(*repeated: tuple[str, object], **values: object) -> "ctypes.Array[ctypes.c_char_p]":
    """A list of options for the library, without those that are None."""
    items = [
        encode(f"{key}={spell(value)}") for key, value in (*repeated, *values.items()) if value is not None
    ]
    return (ctypes.c_char_p * (len(items) + 1))(*items, None)
