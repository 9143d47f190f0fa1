"""Logs the memory and CPU time of a running campaign, and the size of its folder, once a minute.

Usage: python scripts/footprint.py PID FOLDER
"""

import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil


def main(pid: int, folder: Path) -> None:
    campaign = psutil.Process(pid)
    print("minute  processes  memory MB  disk MB  CPU minutes")
    for minute in count():
        if not campaign.is_running():
            return
        processes, memory, cpu = [campaign, *campaign.children(recursive=True)], 0, 0.0
        for process in processes:
            with suppress(psutil.Error):
                # Forks share most of their pages, and PSS counts each page once.
                memory += process.memory_full_info().pss
                cpu += sum(process.cpu_times()[:4])
        disk = 0
        for file in folder.rglob("*"):
            with suppress(FileNotFoundError):
                disk += file.stat().st_size
        print(
            f"{minute:6}  {len(processes):9}  {memory / 1e6:9.0f}  {disk / 1e6:7.1f}  {cpu / 60:11.1f}",
            flush=True,
        )
        time.sleep(60)


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
