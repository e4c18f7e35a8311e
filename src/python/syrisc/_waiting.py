"""A long call on another thread, so that the caller's stays free for Ctrl-C."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")


def wait_for(
    work: Callable[[Callable[..., bool]], Result],
    progress: Callable[..., object] | None,
    failures: list[BaseException],
) -> Result:
    """`work` gets the library's progress callback, which passes all but its first argument on to `progress`.

    What callbacks leave in `failures` is raised in place of the library's own error.
    """
    stopping = threading.Event()

    def hear(_user: object, *news: object) -> bool:
        try:
            if progress:
                progress(*news)
        except BaseException as failure:
            failures.append(failure)
        return not (failures or stopping.is_set())

    with ThreadPoolExecutor(1, "syrisc") as pool:
        job = pool.submit(work, hear)
        try:
            job.exception()
        finally:
            stopping.set()
            while not job.done():
                with suppress(KeyboardInterrupt):
                    job.exception()
    if failures:
        raise failures[0]
    return job.result()
