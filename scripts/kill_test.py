"""Kills a campaign at random moments, and checks that nothing is lost. Usage: kill_test.py [KILLS] [SEED]"""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import psutil

from fuzzcall.store import crashers, state
from fuzzcall.store.stored import gather

MARK = "FUZZCALL_KILL_TEST"
"""In the environment of every process that the runs start, so that an orphan can be recognised."""
SECONDS_TO_START, SECONDS_OF_WORK, SECONDS_TO_VANISH = 4, 4, 30


def start(out: Path, seed: int, budget: str) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "fuzzcall", "run", "--json", "--jobs", "2"]
    command += ["--time", budget, "--seed", str(seed), "--out", str(out)]
    return subprocess.Popen(
        command,
        env={**os.environ, MARK: str(out)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def left_behind(out: Path) -> list[psutil.Process]:
    deadline = time.monotonic() + SECONDS_TO_VANISH
    while True:
        left = [
            p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get(MARK) == str(out)
        ]
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(0.2)


def kill_once(out: Path, rng: Random) -> tuple[str, set[str]]:
    """What was killed when, and the findings that the run had announced."""
    said, began = [], time.monotonic()
    with start(out, rng.randrange(10**6), "8h") as run:
        # One kill in four comes during start-up. The others come while findings are being written.
        if rng.random() < 0.25:
            time.sleep(rng.uniform(0, SECONDS_TO_START))
        else:
            said = [next(line for line in run.stderr if line.startswith("found "))]
            time.sleep(rng.choice((0.02, SECONDS_OF_WORK)) * rng.random())
        whom, kill = rng.choice((("the main process", os.kill), ("its process group", os.killpg)))
        kill(run.pid, signal.SIGKILL)
        moment = f"{whom} at {time.monotonic() - began:.2f} s"
        left = left_behind(out)
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert not left, f"left behind: {left}"
        said += run.stderr
    return moment, {line.split()[1].rstrip(":") for line in said if line.startswith("found ")}


def inventory(out: Path) -> tuple[set[str], int]:
    """Reads every file, so that a damaged one raises."""
    if (out / state.FILE).exists():
        with closing(sqlite3.connect(out / state.FILE)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    gather([out])
    for test in out.glob("*/test_repro.py"):
        compile(test.read_text(encoding="utf-8"), test, "exec")
    return {finding.id for finding in crashers.load_all(out)}, sum(p.cases for p in state.load(out).values())


def main() -> None:
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    rng = Random(int(sys.argv[2]) if len(sys.argv) > 2 else 0)
    with tempfile.TemporaryDirectory() as folder:
        out, findings, cases = Path(folder), set(), 0
        for number in range(1, kills + 1):
            moment, announced = kill_once(out, rng)
            expected, fewest = findings | announced, cases
            findings, cases = inventory(out)
            assert findings >= expected, f"lost: {expected - findings}"
            assert cases >= fewest, f"the count of cases fell from {fewest} to {cases}"
            print(
                f"{number:>2}: killed {moment}; {len(findings)} findings and {cases} cases saved", flush=True
            )
        report = json.loads(start(out, 0, "15s").communicate()[0])
        assert not report["errors"], report["errors"]
        after, total = inventory(out)
        assert after >= findings and total == cases + report["cases"]
    print(f"{kills} kills lost nothing and left no process. The next run resumed: {len(after)} findings.")


if __name__ == "__main__":
    main()
