"""CPU seconds of this process and of every engine that it has started."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


def _engine_seconds() -> float:
    seconds = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            # A fork that has ended is counted among its parent's children.
            seconds += sum(child.cpu_times()[:4])
    return seconds


class Clock:
    """Runs only while it is told to, so that the benchmark's own work is charged to neither side."""

    def __init__(self) -> None:
        self.own = self.engine = 0.0

    @property
    def seconds(self) -> float:
        return self.own + self.engine

    @contextmanager
    def running(self) -> Iterator[None]:
        self.start()
        try:
            yield
        finally:
            self.stop()

    def start(self) -> None:
        self._engine_before = _engine_seconds()
        self._own_before = time.process_time()

    def stop(self) -> None:
        self.own += time.process_time() - self._own_before
        self.engine += _engine_seconds() - self._engine_before
