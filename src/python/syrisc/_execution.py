"""A run on a thread of its own, so that the caller's thread stays free for Ctrl-C."""

import atexit
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from ._library import Image, ImageCallback, ProgressCallback, call, library

Item = TypeVar("Item")
Progress = Callable[[float], object]

_POLL_SECONDS = 0.1
_running: set["Execution[Any]"] = set()


class Execution(Generic[Item]):
    """`receive` gets each image on the library's thread. Iterating gives its results, other than None."""

    def __init__(
        self,
        run: int,
        receive: Callable[[Image], Item | None],
        progress: Progress | None,
        failures: list[BaseException],
    ) -> None:
        self._run, self._receive, self._progress, self._failures = run, receive, progress, failures
        self._items: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(2)
        self._stopping, self._done = threading.Event(), threading.Event()
        self._fraction = 0.0
        self._callbacks = ImageCallback(self._on_image), ProgressCallback(self._on_progress)
        library.syrisc_run_on_frame(run, self._callbacks[0], None)
        library.syrisc_run_on_progress(run, self._callbacks[1], None)
        self._thread = threading.Thread(target=self._execute, name="syrisc", daemon=True)

    def __enter__(self) -> "Execution[Item]":
        _running.add(self)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __iter__(self) -> Iterator[Item]:
        reported = 0.0
        while True:
            if self._progress and self._fraction != reported:
                reported = self._fraction
                self._progress(reported)
            try:
                item = self._items.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if item is None:
                break
            self._room.release()
            yield item
        if self._failures:
            raise self._failures[0]
        if self._progress and reported != 1:
            self._progress(1.0)

    def stop(self) -> None:
        """Returns only once the library has let go of the run, however often Ctrl-C is pressed."""
        self._stopping.set()
        self._room.release()
        while not self._done.is_set():
            try:
                library.syrisc_run_cancel(self._run)
                self._done.wait(_POLL_SECONDS)
            except KeyboardInterrupt:
                continue
        _running.discard(self)

    def _execute(self) -> None:
        try:
            call(library.syrisc_run_execute, self._run)
        except BaseException as failure:
            self._failures.append(failure)
        finally:
            self._items.put(None)
            self._done.set()

    def _on_image(self, _user: object, image: Any) -> bool:
        try:
            if not self._stopping.is_set() and (item := self._receive(image.contents)) is not None:
                self._room.acquire()
                self._items.put(item)
        except BaseException as failure:
            self._failures.append(failure)
        return not (self._failures or self._stopping.is_set())

    def _on_progress(self, _user: object, fraction: float) -> bool:
        self._fraction = fraction
        return not self._stopping.is_set()


@atexit.register
def _stop_all() -> None:
    """An iterator that was left unfinished must not call back into a dying interpreter."""
    for execution in list(_running):
        execution.stop()
