"""Work on a background thread that can be watched and stopped."""

import atexit
import contextvars
import threading
from collections.abc import Callable, Generator
from typing import Generic, TypeVar

from ..display import paragraphs

Frame = TypeVar("Frame")
Result = TypeVar("Result")
# How many seconds a stopped job is waited for, after an interrupt or at exit.
_GRACE = 5.0
_running: set["Job"] = set()


class Job(Generic[Frame, Result]):
    """Runs `work(stop)`, a generator that yields progress frames and returns the result.

    Only the latest frame is kept, so a slow watcher drops frames and never falls behind.
    """

    def __init__(self, work: Callable[[threading.Event], Generator[Frame, None, Result]]) -> None:
        self.progress: Frame | None = None
        self._stop, self._finished = threading.Event(), threading.Event()
        self._outcome: list[Result] = []
        self._error: BaseException | None = None
        _running.add(self)
        # The kernel finds a thread's cell through the context.
        threading.Thread(target=contextvars.copy_context().run, args=(self._run, work), daemon=True).start()

    @staticmethod
    def of(function: Callable[[], Result]) -> "Job[None, Result]":
        """A job for work that has no frames, and cannot be stopped."""

        def work(_: threading.Event) -> Generator[None, None, Result]:
            yield
            return function()

        return Job(work)

    def _run(self, work: Callable[[threading.Event], Generator[Frame, None, Result]]) -> None:
        try:
            frames = work(self._stop)
            while True:
                self.progress = next(frames)
        except StopIteration as finished:
            self._outcome.append(finished.value)
        except BaseException as error:  # raised again by result(), where the user can see it
            self._error = error
        finally:
            _running.discard(self)
            self._finished.set()

    @property
    def done(self) -> bool:
        return self._finished.is_set()

    def stop(self) -> None:
        """Ask the work to end with the best that it has; returns at once."""
        self._stop.set()

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the job ended in time. A kernel interrupt stops the job too."""
        try:
            return self._finished.wait(timeout)
        except KeyboardInterrupt:
            self.stop()
            self._finished.wait(_GRACE)  # so that whatever handles the interrupt finds the trial
            raise

    def result(self, timeout: float | None = None) -> Result:
        if not self.wait(timeout):
            raise TimeoutError("The job is still running; wait longer, or stop it first.")
        if self._error is not None:
            raise self._error
        return self._outcome[0]

    def __repr__(self) -> str:
        state = "running" if not self.done else "done" if self._error is None else f"failed: {self._error}"
        return f"<Job {state}>"

    def _repr_html_(self) -> str:
        return paragraphs([repr(self)[1:-1]])


@atexit.register
def _end_all() -> None:
    """Stop every job at exit: Python aborts if it ends while a thread is inside PyTorch."""
    for job in (jobs := list(_running)):
        job.stop()
    for job in jobs:
        job.wait(_GRACE)
