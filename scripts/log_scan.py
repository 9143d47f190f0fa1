"""The time and memory that `fuzzcall shrink` takes on a log, and whether it finds just the planted bugs.

Run as `python -m scripts.log_scan LINES [--responses]`. With `--responses`, the log has no raw output.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.sample_log import ENGINE, write_log


def main(lines: int, raw: bool) -> None:
    with TemporaryDirectory() as folder:
        log, report = Path(folder, "log.jsonl"), Path(folder, "report.json")
        planted = write_log(log, lines, raw=raw)
        command = [sys.executable, "-m", "fuzzcall", "shrink", str(log), "--engine", ENGINE, "--json"]
        start, own, total = time.monotonic(), 0, 0
        with report.open("w") as output:
            process = psutil.Popen([*command, "--out", folder], stdout=output, stdin=subprocess.DEVNULL)
            while process.poll() is None:
                with suppress(psutil.Error):
                    sizes = [each.memory_info().rss for each in (process, *process.children(recursive=True))]
                    own, total = max(own, sizes[0]), max(total, sum(sizes))
                time.sleep(0.2)
        result = json.loads(report.read_text())
        found = sorted(finding["lines"] for finding in result["findings"])
        print(
            f"{result['cases']:,} of {lines:,} lines ({log.stat().st_size >> 20} MiB) judged in "
            f"{time.monotonic() - start:.0f} s, with at most {own >> 20} MiB, "
            f"and {total >> 20} MiB with the engines. "
            f"{len(found)} findings. Exactly the planted lines: {found == sorted(planted.values())}."
        )


if __name__ == "__main__":
    main(int(sys.argv[1]), "--responses" not in sys.argv)
