"""The last context is kept, so that the next call finds its kernels ready."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ._library import call, library
from ._values import options

Devices = str | int | Sequence[int] | None

_lock = threading.Lock()
_idle: dict[tuple[bytes | None, ...], int] = {}
os.register_at_fork(after_in_child=_idle.clear)


@contextmanager
def borrow_context(devices: Devices, queues: int | None = None, memory: str | None = None) -> Iterator[int]:
    chosen = options(devices=devices, queues=queues, memory=memory)
    key = tuple(chosen)
    with _lock:
        context = _idle.pop(key, None)
    context = context or call(library.syrisc_context_create, chosen)
    spare = [context]
    try:
        yield context
        library.syrisc_context_release_idle(context)
        with _lock:
            spare = list(_idle.values())
            _idle.clear()
            _idle[key] = context
    finally:
        for unwanted in spare:
            library.syrisc_context_destroy(unwanted)
