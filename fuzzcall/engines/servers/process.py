"""A server of our own: on loopback, in a scratch home, with none of the user's settings."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from fuzzcall.engines.servers.wire import Client, SilenceError
from fuzzcall.values.errors import HarnessError

LOOPBACK = "127.0.0.1"
PORT = "{port}"
"""Stands for the free port in a launch's command and variables."""
_MEMORY = 4 << 30

_START_SECONDS = 300
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "CUDA_VISIBLE_DEVICES": "-1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "PYTHONUTF8": "1",
}


class StartError(HarnessError):
    """The server ended, or never became ready."""


@dataclass(frozen=True)
class Launch:
    command: tuple[str, ...]
    variables: dict[str, str] = field(default_factory=dict)
    health: str = "/health"


class Process:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._port = _free_port()
        self.client = Client(f"http://{LOOPBACK}:{self._port}")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by stop()
        home = tempfile.mkdtemp(prefix="fuzzcall-server-")
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        variables = {name: self._fill(value) for name, value in launch.variables.items()}
        keeper = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
        self._keeper = subprocess.Popen(
            [*keeper, str(os.getpid()), home, str(_MEMORY), *map(self._fill, launch.command)],
            env={**inherited, **_SETTINGS, "HOME": home, "TMPDIR": home, **variables},
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        try:
            self._wait_until_ready()
        except BaseException:
            self.stop()
            raise

    @property
    def alive(self) -> bool:
        return self._keeper.poll() is None

    def stop(self) -> None:
        self._keeper.terminate()
        self._keeper.wait()
        self._log.close()

    def _fill(self, text: str) -> str:
        return text.replace(PORT, str(self._port))

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.alive and time.monotonic() < deadline:
            with suppress(SilenceError, psutil.Error):
                if self._listens() and self.client.send(self.launch.health).ok:
                    return
            time.sleep(0.05)
        self._log.seek(0)
        last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise StartError(
            f"{self.launch.command[0]} did not start ({last[:300]!r}): check that it runs on its own."
        )

    def _listens(self) -> bool:
        """Another program may have taken the port meanwhile, and must get no request."""
        return any(
            connection.status == psutil.CONN_LISTEN and connection.laddr.port == self._port
            for process in psutil.Process(self._keeper.pid).children(recursive=True)
            for connection in process.net_connections("tcp")
        )


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


class Site:
    """Where an engine's server runs: a program that fuzzcall starts, or an address that the user gave."""

    def __init__(self, place: Path | Client) -> None:
        self.place = place
        self.models: set[str] = set()
        """The models that the running server was given."""
        self._process: Process | None = None

    def client(self, launch: Callable[[Path], Launch]) -> Client:
        """The server, started afresh unless it is already running that way."""
        if isinstance(self.place, Client):
            return self.place
        wanted = launch(self.place)
        if self._process is None or not self._process.alive or self._process.launch != wanted:
            self.stop()
            self._process = Process(wanted)
        return self._process.client

    def stop(self) -> None:
        if self._process is not None:
            self._process.stop()
        self._process = None
        self.models.clear()

    def lost(self, error: SilenceError) -> HarnessError:
        where = self.place.root if isinstance(self.place, Client) else self.place
        return HarnessError(f"{where} does not answer ({error}): check that the server is running.")
