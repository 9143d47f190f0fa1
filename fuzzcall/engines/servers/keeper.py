"""Runs a server, then ends its processes and removes its home, even when fuzzcall was killed.

A script, so that it outlives fuzzcall: keeper.py PARENT_PID HOME MEMORY_BYTES COMMAND...
"""

import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress


def keep(parent: int, home: str, memory: int, command: list[str]) -> None:
    told_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())
    # Go and torch reserve far more address space than they use, which rules out RLIMIT_AS.
    with suppress(ValueError):  # a lower limit is in force
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        server = subprocess.Popen(command, process_group=0)
        while os.getppid() == parent and server.poll() is None and not told_to_stop.wait(0.1):
            pass
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    finally:
        shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4:])
