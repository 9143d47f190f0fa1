"""Lanes: the processes that run rounds, on this machine or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from typing import Any

from fuzzcall.campaign.tasks import stop_engines
from fuzzcall.values.errors import FuzzcallError

_SECONDS_TO_STOP = 3.0
_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60
_SECONDS_FOR_ANOTHER_WORKER = 3


def _serve_parent() -> None:
    """Ctrl-C is the parent's to handle. Its death ends the lane, and with it the lane's engines."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


class _Process(Executor):
    """One process, which is replaced if it dies."""

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _serve_parent)

    def submit(self, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # The process starts here and inherits the mask, so Ctrl-C cannot break into its imports.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return self._pool.submit(task, *args, **kwargs)
        except BrokenProcessPool:
            self._start()
            return self._pool.submit(task, *args, **kwargs)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _stop_engines(lanes: Sequence[Executor]) -> None:
    with suppress(KeyboardInterrupt):
        wait([lane.submit(stop_engines) for lane in lanes], _SECONDS_TO_STOP)


@contextmanager
def local_lanes(count: int | None = None) -> Iterator[Sequence[Executor]]:
    """One for each core that this process may use, unless a count is given."""
    others = set(multiprocessing.active_children())
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    lanes = [_Process() for _ in range(count or cores or 1)]
    try:
        yield lanes
    finally:
        _stop_engines(lanes)
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        for lane in lanes:
            lane._pool.shutdown()  # Left to the interpreter's exit, this races with the pool's own thread.


@contextmanager
def cluster_lanes(address: str) -> Iterator[Sequence[Executor]]:
    """One lane for each worker. Dask moves a lane's rounds elsewhere when its worker is gone."""
    try:
        from distributed import Client
    except ImportError:
        raise FuzzcallError("--cluster needs Dask. Install fuzzcall with its `cluster` extra.") from None
    try:
        client: Any = Client(address, timeout=_SECONDS_TO_CONNECT)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise FuzzcallError(f"--cluster {address}: {error}. Check that the scheduler runs.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise FuzzcallError(f"--cluster {address}: no worker has joined. Start `dask worker`.") from None
        # Workers that were started together join a moment apart.
        with suppress(TimeoutError):
            while True:
                client.wait_for_workers(len(client.nthreads()) + 1, timeout=_SECONDS_FOR_ANOTHER_WORKER)
        lanes = [
            client.get_executor(workers=[worker], allow_other_workers=True, pure=False)
            for worker in client.nthreads()
        ]
        # Workers outlive a run. An engine that a killed run left on one would hide an edit to its source.
        _stop_engines(lanes)
        try:
            yield lanes
        finally:
            _stop_engines(lanes)
