"""Limits on a worker's memory, CPU time and life."""

import faulthandler
import fcntl
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from traceback import walk_stack
from types import FrameType

HARD_LIMIT_SIGNAL = signal.SIGVTALRM
_SAMPLES = 8
_SAMPLE_SECONDS = 0.005
_HARD_MARGIN_SECONDS = 0.5


def die_with_host() -> None:
    """Have the kernel kill this process group when standard input closes: the host holds its other end."""
    if sys.platform == "linux":
        lifeline = os.dup(0)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def cap_memory(headroom: int) -> None:
    """Allow this many more bytes. An absolute cap would depend on what the engine has mapped."""
    if sys.platform == "linux":
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        with suppress(ValueError):  # The user's own hard limit is lower.
            hard = resource.getrlimit(resource.RLIMIT_AS)[1]
            resource.setrlimit(resource.RLIMIT_AS, (mapped + headroom, hard))


def peak_memory() -> int:
    """The most bytes that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class Watchdog:
    """Calls `on_hang` with the stack that loops, from a signal handler, so that no `except` is in its way.

    A loop in C never lets the handler run. A second timer then writes the stack to the log and kills.
    """

    def __init__(self, on_hang: Callable[[list[FrameType]], None]) -> None:
        self._on_hang = on_hang
        self._seconds = 0.0
        self._stacks: list[list[FrameType]] = []
        signal.signal(signal.SIGPROF, self._sample)
        faulthandler.register(HARD_LIMIT_SIGNAL, all_threads=False, chain=True)

    def arm(self, seconds: float) -> None:
        self._seconds = seconds
        self._stacks.clear()
        signal.setitimer(signal.ITIMER_PROF, seconds, _SAMPLE_SECONDS)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds + _HARD_MARGIN_SECONDS)

    def disarm(self) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def _sample(self, signum: int, frame: FrameType | None) -> None:
        stack = [outer for outer, _ in walk_stack(frame)][::-1]
        if any(outer.f_code.co_filename == "<frozen importlib._bootstrap>" for outer in stack):
            self.arm(self._seconds)  # A lazy import is slow once, and no hang.
            return
        self._stacks.append(stack)
        if len(self._stacks) == _SAMPLES:
            self.disarm()
            # The frames in every sample hold the loop. What the loop calls differs from run to run.
            self._on_hang([outer for outer in stack if all(outer in other for other in self._stacks)])
