"""How long work runs: its budget, its progress as a generator, and its threads."""

import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from numba import config
from threadpoolctl import ThreadpoolController

from .lazy_torch import torch

Old = TypeVar("Old")
New = TypeVar("New")
Result = TypeVar("Result")


def run_to_end(steps: Generator[object, None, Result]) -> Result:
    """The result, without showing the steps."""
    try:
        while True:
            next(steps)
    except StopIteration as finished:
        return finished.value


def relayed(
    steps: Generator[Old, None, Result], frame: Callable[[Old], New | None]
) -> Generator[New, None, Result]:
    """The same work, reporting other frames, and none where `frame` gives None."""
    try:
        while True:
            if (shown := frame(next(steps))) is not None:
                yield shown
    except StopIteration as finished:
        return finished.value
    finally:
        steps.close()


class Budget:
    """Every loop asks `spent` before more work, so a stopped fit unwinds and returns its best."""

    def __init__(self, steps: int, seconds: float, stop: threading.Event | None = None) -> None:
        self.limit, self.used, self._counts_all = steps, 0, False
        self._deadline, self._stop = time.monotonic() + seconds, stop or threading.Event()

    def aside(self) -> "Budget":
        """For a search whose steps are not counted, but which still ends on time or on Stop."""
        if self._counts_all:
            return self
        return Budget(sys.maxsize, self._deadline - time.monotonic(), self._stop)

    def branch(self) -> "Budget":
        """Like `aside`, but always with a count of its own, for work in another thread. See `charge`."""
        steps = self.limit - self.used if self._counts_all else sys.maxsize
        return Budget(steps, self._deadline - time.monotonic(), self._stop)

    def charge(self, steps: int) -> None:
        """Count the steps of a branch, unless searches are set aside."""
        self.used += steps * self._counts_all

    def all_counted(self) -> "Budget":
        """One with the same limits, from which no search is set aside."""
        other = Budget(self.limit, self._deadline - time.monotonic(), self._stop)
        other._counts_all = True
        return other

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    @property
    def spent(self) -> bool:
        return self.stopped or self.used >= self.limit or time.monotonic() > self._deadline


Item = TypeVar("Item")


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(config.NUMBA_NUM_THREADS, 8), "pycc_widgets")  # type: ignore[attr-defined]


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order. The caller does any piece that no worker has begun, so calls can nest."""
    waiting = [(item, _workers().submit(work, item)) for item in items][::-1]
    try:
        while waiting:
            item, future = waiting.pop()
            yield work(item) if future.cancel() else future.result()
    finally:
        for _, future in waiting:
            future.cancel()


# An abandoned job may be collected, and so leave, while its thread holds the lock.
_lock = threading.RLock()
_restorers: list[Callable[[], None]] = []


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _let_go() -> None:
    """From threadpoolctl 3.8, the thread that set OpenBLAS's count would shut every other one out."""
    for library in _blas().lib_controllers:
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread()


@contextmanager
def single_threaded() -> Iterator[None]:
    """On small matrices more threads only wait for one another.

    The counts belong to the whole process, so the first job sets them and the last restores them.
    """
    with _lock:
        threads = torch.get_num_threads()
        limits = _blas().limit(limits=1)
        _let_go()
        torch.set_num_threads(1)

        def restore() -> None:
            limits.restore_original_limits()
            _let_go()
            torch.set_num_threads(threads)

        _restorers.append(restore)
    try:
        yield
    finally:
        with _lock:
            last = _restorers.pop()
            if not _restorers:
                last()
