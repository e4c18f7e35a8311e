"""syrisc.h, for ctypes."""

import ctypes
import json
import os
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

import numpy as np

from . import _bundle
from ._errors import BadInputError, SyriscError

BAD_INPUT = 2
AS_JSON = 1
SAMPLES = [np.dtype(code) for code in ("f4", "f8", "u1", "u2", "u4", "c8", "c16")]


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", ctypes.c_char * 1024)]


class Image(ctypes.Structure):
    _fields_ = [
        ("quantity", c_char_p),
        ("kind", c_int),
        ("frame", c_size_t),
        ("distance_index", c_size_t),
        ("angle", c_double),
        ("time", c_double),
        ("position", c_double * 3),
        ("value", c_double),
        ("sample", c_int),
        ("x", c_size_t),
        ("y", c_size_t),
        ("width", c_size_t),
        ("height", c_size_t),
        ("layers", c_size_t),
        ("row_stride", c_size_t),
        ("layer_stride", c_size_t),
        ("pixels", c_void_p),
    ]


ImageCallback = CFUNCTYPE(c_bool, c_void_p, POINTER(Image))
FitCallback = CFUNCTYPE(c_bool, c_void_p, c_size_t, c_double)
ProgressCallback = CFUNCTYPE(c_bool, c_void_p, c_double)
ThicknessCallback = CFUNCTYPE(c_bool, c_void_p, POINTER(c_double), c_size_t, POINTER(c_double))

_HANDLE = _OWNED_TEXT = c_void_p
_OPTIONS = POINTER(c_char_p)
_ERROR = POINTER(Error)

# The result, then the parameters.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "free": (None, _OWNED_TEXT),
    "devices_describe": (_OWNED_TEXT, c_int, _ERROR),
    "material_describe": (_OWNED_TEXT, c_char_p, _OPTIONS, c_int, _ERROR),
    "scene_read": (_HANDLE, c_char_p, _ERROR),
    "scene_parse": (_HANDLE, c_char_p, _ERROR),
    "scene_set": (c_bool, _HANDLE, c_char_p, c_char_p, c_char_p, _ERROR),
    "scene_attach_array": (c_bool, _HANDLE, c_char_p, c_void_p, c_int, c_size_t, c_size_t, c_size_t, _ERROR),
    "scene_attach_callback": (c_bool, _HANDLE, c_char_p, ThicknessCallback, c_void_p, _ERROR),
    "scene_destroy": (None, _HANDLE),
    "context_create": (_HANDLE, _OPTIONS, _ERROR),
    "context_release_idle": (None, _HANDLE),
    "context_on_progress": (None, _HANDLE, ProgressCallback, c_void_p),
    "context_pin": (c_void_p, _HANDLE, c_size_t, _ERROR),
    "context_destroy": (None, _HANDLE),
    "run_create": (_HANDLE, _HANDLE, _HANDLE, _OPTIONS, _ERROR),
    "run_on_frame": (None, _HANDLE, ImageCallback, c_void_p),
    "run_on_progress": (None, _HANDLE, ProgressCallback, c_void_p),
    "run_warning": (c_char_p, _HANDLE, c_size_t),
    "run_summarize": (_OWNED_TEXT, _HANDLE, c_int, _ERROR),
    "run_describe": (_OWNED_TEXT, _HANDLE, c_int, _ERROR),
    "run_draw_layout": (_OWNED_TEXT, _HANDLE, _ERROR),
    "draw_image": (c_void_p, c_void_p, *[c_size_t] * 2, *[c_double] * 2, c_char_p, POINTER(c_size_t), _ERROR),
    "run_geometry": (_OWNED_TEXT, _HANDLE, c_int, _ERROR),
    "run_execute": (c_bool, _HANDLE, _ERROR),
    "run_cancel": (None, _HANDLE),
    "run_destroy": (None, _HANDLE),
    "model_create": (_HANDLE, _HANDLE, _HANDLE, _OPTIONS, _ERROR),
    "model_set": (c_bool, _HANDLE, c_size_t, c_void_p, _ERROR),
    "model_get": (c_bool, _HANDLE, c_size_t, c_void_p, _ERROR),
    "model_plan": (c_bool, _HANDLE, _ERROR),
    "model_image": (c_bool, _HANDLE, c_void_p, _ERROR),
    "model_gradient": (c_bool, _HANDLE, c_void_p, POINTER(c_void_p), _ERROR),
    "model_on_progress": (None, _HANDLE, ProgressCallback, c_void_p),
    "model_describe": (_OWNED_TEXT, _HANDLE, c_int, _ERROR),
    "model_warning": (c_char_p, _HANDLE, c_size_t),
    "model_destroy": (None, _HANDLE),
    "assess": (_OWNED_TEXT, _HANDLE, _HANDLE, _OPTIONS, ProgressCallback, c_void_p, c_int, _ERROR),
    "propagate": (c_bool, _HANDLE, c_void_p, c_int, c_size_t, c_size_t, _OPTIONS, _ERROR),
    "fit": (
        _OWNED_TEXT,
        _HANDLE,
        _HANDLE,
        c_char_p,
        _OPTIONS,
        FitCallback,
        c_void_p,
        c_void_p,
        c_int,
        _ERROR,
    ),
    "reconstruct": (_OWNED_TEXT, _HANDLE, _OPTIONS, _ERROR),
    "retrieve": (_OWNED_TEXT, _HANDLE, c_char_p, _OPTIONS, _ERROR),
    "reader_open": (_HANDLE, c_char_p, _ERROR),
    "reader_count": (c_size_t, _HANDLE, c_int),
    "reader_describe": (POINTER(Image), _HANDLE, c_int, c_size_t, _ERROR),
    "reader_read": (c_bool, _HANDLE, c_int, c_size_t, c_void_p, _ERROR),
    "reader_summarize": (_OWNED_TEXT, _HANDLE, c_int, _ERROR),
    "reader_destroy": (None, _HANDLE),
}


def _load() -> ctypes.CDLL:
    _bundle.prepare()
    bundled = _bundle.PACKAGE / "lib" / "libsyrisc.so"
    path = os.environ.get("SYRISC_LIBRARY") or (str(bundled) if bundled.exists() else "libsyrisc.so.0")
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(f"cannot load libsyrisc: {error}; install it, or set SYRISC_LIBRARY") from error
    for name, (result, *parameters) in _FUNCTIONS.items():
        function = getattr(loaded, f"syrisc_{name}")
        function.restype, function.argtypes = result, parameters
    if _bundle.PLUGINS.exists() and path == str(bundled):
        loaded.H5PLprepend(os.fsencode(_bundle.PLUGINS))  # only the wheel's own HDF5 hears of them
    return loaded


library = _load()


def encode(text: str | os.PathLike[str]) -> bytes:
    data = os.fsencode(text)
    if b"\0" in data:
        raise BadInputError(f"{text!r} holds a NUL character")
    return data


def call(function: Any, *arguments: object) -> Any:
    """Calls a function that ends with an error parameter, and raises its failure."""
    error = Error()
    result = function(*arguments, error)
    if not result:
        kind = BadInputError if error.status == BAD_INPUT else SyriscError
        raise kind(error.message.decode(errors="replace"))
    return result


def describe(function: Any, *arguments: object) -> Any:
    """Calls a function that writes a report, and parses that."""
    text = call(function, *arguments, AS_JSON)
    try:
        return json.loads(ctypes.string_at(text))
    finally:
        library.syrisc_free(text)
