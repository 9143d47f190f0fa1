"""A worker's two processes, seen from fuzzcall: a parent that holds the engine, and a fork that parses."""

import copy
import os
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import Any

from fuzzcall.engines.worker.wire import receive, send
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import BrokenEngineError, HarnessError, UnsupportedError
from fuzzcall.values.paths import cache_dir

_MAIN = Path(__file__).parent / "worker" / "main.py"
_COMMAND_SECONDS = 1800
_LOG_TAIL_BYTES = 1 << 15
_SETTINGS = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONUNBUFFERED": "1",
    # No threads: they do not survive a fork, and each maps memory.
    "TOKENIZERS_PARALLELISM": "false",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
    "CUDA_VISIBLE_DEVICES": "",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "OTEL_SDK_DISABLED": "true",
}


@dataclass(frozen=True)
class Launch:
    """How to start a worker."""

    python: Path
    driver: str | Path
    """A file, a module, or `module:Class`."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """For the driver's constructor: plain data."""
    path: tuple[Path, ...] = ()
    """Folders to put first on the module path."""


class Worker:
    """Raises HarnessError when the parent fails, and is closed if it died."""

    def __init__(self, label: str, launch: Launch) -> None:
        self._label = label
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._parent, theirs = Pipe()
        self._fork: tuple[int, Connection] | None = None
        self._lazy_imports: list[str] = []
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [launch.python, _MAIN, str(theirs.fileno())],
                    stdin=subprocess.PIPE,  # Never written: the worker dies when it closes.
                    stdout=self._log,
                    stderr=self._log,
                    env=_environment(launch.python),
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                raise HarnessError(f"{label}: cannot run {launch.python}: {error.strerror}.") from error
        self._kill = weakref.finalize(self, _kill_group, self._process, os.getpid())

    @property
    def alive(self) -> bool:
        return self._kill.alive

    def sibling(self) -> "Worker":
        """The same parent, with a fork of its own."""
        other = copy.copy(self)
        other._fork, other._lazy_imports = None, []
        return other

    def command(self, command: str, handle: int | None = None, **arguments: object) -> Any:
        """Run a method of the parent's ForkServer."""
        try:
            send(self._parent, {"command": command, **arguments})
            if handle is not None:
                send_handle(self._parent, handle, self._process.pid)
            if not self._parent.poll(_COMMAND_SECONDS):
                raise TimeoutError
            reply = receive(self._parent)
        except (EOFError, OSError) as error:
            last_words = " ".join(self.log().split())[-300:] or "no output"
            self._abandon()
            raise HarnessError(f"{self._label}: the worker died ({last_words}).") from error
        except BaseException:
            self._abandon()  # The late reply would be taken for the next command's.
            raise
        if "unsupported" in reply:
            raise UnsupportedError(_one_line(reply["unsupported"]))
        if "fault" in reply:
            kind = BrokenEngineError if reply["own"] else HarnessError
            raise kind(f"{self._label} cannot be driven: {_one_line(reply['fault'])}")
        return reply["result"]

    def ask(self, job: JsonObject, seconds: float) -> JsonObject:
        """The fields of the fork's Response. Raises EOFError when it died, TimeoutError when it is silent."""
        jobs = self._jobs()
        try:
            send(jobs, job)
            reply = receive(jobs) if jobs.poll(seconds) else None
        except (EOFError, OSError) as error:
            raise EOFError from error
        except BaseException:
            self.end_fork()
            raise
        if reply is None:
            raise TimeoutError
        if "fault" in reply:
            self.end_fork()
            raise HarnessError(f"{self._label} cannot be driven: {_one_line(reply['fault'])}")
        self._lazy_imports += reply["imported"]
        response: JsonObject = reply["response"]
        return response

    def _jobs(self) -> Connection:
        if self._fork is None:
            ours, theirs = Pipe()
            with theirs:
                self._fork = self.command("fork", theirs.fileno(), warm=self._lazy_imports), ours
            self._lazy_imports = []
        return self._fork[1]

    def end_fork(self) -> int | None:
        """The next job gets a new fork. Gives the exit code, or minus the signal that killed it."""
        if self._fork is None:
            return None
        (child, jobs), self._fork = self._fork, None
        with jobs:
            code: int = self.command("reap", child=child)
        return code

    def log(self) -> str:
        """The end of what the engine printed during the last job."""
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), _LOG_TAIL_BYTES, max(0, size - _LOG_TAIL_BYTES))
        return tail.decode(errors="replace")

    def close(self) -> None:
        with suppress(HarnessError):
            self.end_fork()
        self._abandon()

    def _abandon(self) -> None:
        self._kill()
        self._fork = None
        self._parent.close()
        self._log.close()


def _kill_group(process: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        with process, suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _environment(python: Path) -> dict[str, str]:
    environment = {**os.environ, **_SETTINGS}
    if python.is_relative_to(cache_dir()):
        # Our own environments hold exactly their recipe, and need their bytecode cached.
        for name in ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE"):
            environment.pop(name, None)
    return environment


def _one_line(text: str) -> str:
    return " ".join(text.split())
