"""CPU seconds of each command, on a small input and on one ten times as large. Linux only.

Usage: python -m scripts.command_times [ROW...]
"""

import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fuzzcall.families import catalog
from fuzzcall.store import crashers
from fuzzcall.store.export import fixture_files, fixture_record, record_line
from fuzzcall.trials.target import Targets
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Call, Case, Message, RenderedCase, Request
from fuzzcall.values.finding import Finding
from tests.probe.stub import completion, stub
from tests.replay.findings import ENGINE, GEMMA, HYPHEN, finding_of

_PR_SET_CHILD_SUBREAPER = 36
_FUZZCALL = ("-m", "fuzzcall")
_TARGET = ("--engine", ENGINE, "--family", GEMMA.format)
_RUN = (*_FUZZCALL, "run", *_TARGET, "--seed", "1", "--jobs", "1", "--cases")
_PROPERTY = """
from hypothesis import HealthCheck, given, settings
from fuzzcall import strategies

@settings(max_examples={count}, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(strategies.{strategy})
def accept(_): pass

accept()
"""

Arguments = tuple[str, ...]
"""For Python."""


class Row(NamedTuple):
    name: str
    prepare: Callable[[int], Arguments]
    """Writes an input of this size into the current folder."""
    sizes: tuple[int, ...] = (0,)
    unit: str = ""


def _cpu_of_children() -> float:
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(row: Row, size: int) -> float:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        command = [sys.executable, *row.prepare(size)]
        before = _cpu_of_children()
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        sys.exit(f"{row.name} failed:\n{done.stdout[-500:]}{done.stderr[-2000:]}")
    return _cpu_of_children() - before


class Inputs:
    """Copies of one real finding, each with an id and a tool of its own."""

    def __init__(self) -> None:
        self._findings: list[Finding] = []

    def findings(self, count: int) -> Iterator[Finding]:
        with Targets() as targets:
            for number in range(len(self._findings), count):
                self._findings.append(finding_of(targets, f"finding-{number}", _calling(f"get-{number}")))
        return islice(self._findings, count)

    def crashers(self, count: int, *arguments: str) -> Arguments:
        for finding in self.findings(count):
            crashers.save(Path("crashers"), finding, fixture_files(finding))
        return (*_FUZZCALL, *arguments)

    def fixtures(self, count: int, *arguments: str) -> Arguments:
        records = filter(None, map(fixture_record, self.findings(count)))
        Path("many.jsonl").write_text("".join(map(record_line, records)))
        return (*arguments, "many.jsonl")


def _calling(name: str, value: str = "x") -> Case:
    request = Request(tools=(HYPHEN.request.tools[0].but(name=name),), thinking=False)
    return RenderedCase(request=request, message=Message(calls=(Call(name=name, arguments={"a": value}),)))


def _tools(tools: list[JsonObject]) -> Arguments:
    Path("tools.json").write_text(json.dumps(tools))
    return "--tools", "tools.json"


def _run_with_tools(count: int) -> Arguments:
    return (*_RUN, "100", *_tools([_calling(f"f{n}").request.tools[0].wire() for n in range(count)]))


def _shrink(words: int) -> Arguments:
    case = _calling("get-time", " ".join(f"w{number % 100}" for number in range(words)))
    assert case.message
    Path("output.txt").write_text(catalog.load(GEMMA.format).render(case.request, case.message)[0])
    return (*_FUZZCALL, "shrink", "output.txt", *_TARGET, *_tools([case.request.tools[0].wire()]))


def _property(strategy: str) -> Callable[[int], Arguments]:
    return lambda count: ("-c", _PROPERTY.format(count=count, strategy=strategy))


@contextmanager
def rows() -> Iterator[list[Row]]:
    inputs = Inputs()
    replay = (*_FUZZCALL, "replay", "--engine", ENGINE)
    pytest = ("-m", "pytest", "-q", "--fuzzcall-engine", ENGINE)
    with stub(lambda body: completion(body, "No call.")) as server:
        probe = (*_FUZZCALL, "probe", "--base-url", server.url, "--model", "m", "--max-requests", "9999")
        yield [
            *(
                Row(name, lambda _, name=name: (*_FUZZCALL, name))
                for name in ("--help", "families", "engines")
            ),
            Row("run", lambda n: (*_RUN, str(n)), (300, 3000), "cases"),
            Row("run --tools", _run_with_tools, (5, 50), "tools"),
            Row("shrink", _shrink, (200, 2000), "words"),
            Row("replay crashers", lambda n: inputs.crashers(n, "replay", "crashers"), (30, 300), "findings"),
            Row("replay fixtures", lambda n: inputs.fixtures(n, *replay), (30, 300), "fixtures"),
            Row("pytest", lambda n: inputs.fixtures(n, *pytest), (30, 300), "fixtures"),
            Row("harvest", lambda n: inputs.crashers(n, "harvest"), (100, 1000), "findings"),
            Row("report", lambda n: inputs.crashers(n, "report"), (100, 1000), "findings"),
            Row("probe", lambda n: (*probe, "--prompts", str(n)), (3, 30), "prompts a bucket"),
            Row("strategies.messages", _property("messages()"), (100, 1000), "examples"),
            Row("strategies.cases", _property(f"cases({GEMMA.format!r})"), (100, 1000), "examples"),
        ]


def main(names: list[str]) -> None:
    # An engine's worker is killed, not waited for. As an orphan it then comes here, with its CPU time.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    print("| command | sizes | small | large | ratio |\n|---|---|---:|---:|---:|")
    with rows() as table:
        for row in (row for row in table if row.name in names or not names):
            small, *large = (measure(row, size) for size in row.sizes)
            sizes = f"{' and '.join(f'{size:,}' for size in row.sizes)} {row.unit}" if large else ""
            growth = f"{large[0]:.1f} | {large[0] / small:.1f}" if large else "|"
            print(f"| `{row.name}` | {sizes} | {small:.1f} | {growth} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
