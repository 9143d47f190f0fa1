"""Plants each mistake of planted_bugs.toml in a copy of its engine, and sees whether a campaign finds it.

Usage, from the repository's root: python -m scripts.planted_bugs FOLDER [NAME...]

FOLDER keeps baselines and outcomes, so a run resumes. Named mistakes run again.
"""

import ast
import os
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from fuzzcall.campaign.events import Event, Found, Status
from fuzzcall.campaign.plan import Plan
from fuzzcall.campaign.recheck import updated_baseline
from fuzzcall.campaign.run import run_campaign
from fuzzcall.campaign.tasks import recheck, stop_engines
from fuzzcall.engines.environments import Environment
from fuzzcall.store import baseline as baselines
from fuzzcall.store.files import read_value, write_value
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.base import Value
from fuzzcall.values.finding import Aim, Finding
from fuzzcall.values.paths import cache_dir

RELEASES = {"vllm": "0.36.0", "sglang": "1.0.1"}
CPU_SECONDS, SEED = 60, 1
_WALL_SECONDS = 3600


class Mistake(Value):
    name: str
    kind: str
    engine: str
    format: str
    file: str
    scope: str
    old: str
    new: str
    nth: int | None = None

    def applied_to(self, source: str) -> str:
        scopes = (
            node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef | ast.ClassDef)
        )
        (scope,) = (ast.get_source_segment(source, node) or "" for node in scopes if node.name == self.scope)
        parts, nth = scope.split(self.old), self.nth or 1
        if len(parts) <= nth or (self.nth is None and len(parts) > 2):
            sys.exit(f"{self.name}: {self.scope} holds {self.old!r} {len(parts) - 1} times. Set `nth`.")
        return source.replace(scope, self.old.join(parts[:nth]) + self.new + self.old.join(parts[nth:]), 1)


class Outcome(Value):
    hit: Finding | None = None
    seconds: float = 0.0
    masked: tuple[Finding, ...] = ()
    """Caused by the mistake, but with an id that the baseline holds."""


class _Lane(Executor):
    """Plays rounds in this process, and adds up the CPU time of fuzzcall and the engine during them."""

    seconds = 0.0

    def submit(self, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future, before = Future[Any](), _cpu_seconds()
        future.set_result(task(*args, **kwargs))
        self.seconds += _cpu_seconds() - before
        return future


class _StopError(Exception):
    pass


def _cpu_seconds() -> float:
    this = psutil.Process()
    # User and system time, of each process and of the children that it has reaped.
    return sum(sum(process.cpu_times()[:4]) for process in (this, *this.children(recursive=True)))


@contextmanager
def linked_copy(engine: str) -> Iterator[Path]:
    """A folder that passes for a checkout. Its files are hard links: replace them, never write to them."""
    environment = Environment(engine, RELEASES[engine])
    environment.build(print)
    (package,) = environment.python.parent.parent.glob(f"lib/*/site-packages/{engine}")
    with tempfile.TemporaryDirectory(dir=cache_dir(), prefix="planted-") as folder:
        shutil.copytree(package, Path(folder, engine), copy_function=os.link)
        yield Path(folder)


@contextmanager
def planted(mistake: Mistake, copy: Path) -> Iterator[None]:
    file = copy / mistake.engine / mistake.file
    source = mistake.applied_to(file.read_text(encoding="utf-8"))
    link = file.rename(file.with_suffix(".unmodified"))
    try:
        with file.open("x", encoding="utf-8") as fresh:
            fresh.write(source)
        yield
    finally:
        link.replace(file)


def campaign(aim: Aim, ends: Callable[[Finding, float], bool]) -> list[Finding]:
    """What a one-lane run finds until `ends` says so, or the budget is spent."""
    lane, findings = _Lane(), list[Finding]()

    def watch(event: Event) -> None:
        if isinstance(event, Found):
            findings.append(event.finding)
            if ends(event.finding, lane.seconds):
                raise _StopError
        if isinstance(event, Status) and lane.seconds >= CPU_SECONDS:
            raise _StopError

    try:
        recheck(aim, [])  # Starts the engine and loads the format, outside the budget.
        with tempfile.TemporaryDirectory() as out, suppress(_StopError):
            summary = run_campaign(Plan((aim,), Path(out), SEED, _WALL_SECONDS), [lane], watch)
            sys.exit(f"{aim.format}: the campaign ended early. {' '.join(summary.errors)}")
    finally:
        stop_engines()
    return findings


def known_ids(aim: Aim, file: Path) -> set[str]:
    if not file.exists():
        baselines.save(file, updated_baseline({}, campaign(aim, lambda *_: False), ()))
    return set(baselines.load(file, updating=False).known)


def passes(target: Target, finding: Finding) -> bool:
    trials = [run_trial(target, case) for case in (*finding.sample.after, finding.sample.case)]
    return not (trials[-1].failures or trials[-1].unjudged)


def hunt(aim: Aim, known: set[str], unmodified: Target) -> Outcome:
    outcome = Outcome()

    def ends(finding: Finding, seconds: float) -> bool:
        nonlocal outcome
        if seconds <= CPU_SECONDS and passes(unmodified, finding):
            if finding.id in known:
                outcome = outcome.but(masked=(*outcome.masked, finding))
            else:
                outcome = outcome.but(hit=finding, seconds=seconds)
        return outcome.hit is not None

    campaign(aim, ends)
    return outcome


def main(folder: Path, names: list[str]) -> None:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))["mistake"]
    mistakes = [Mistake.model_validate(entry) for entry in listed]
    if unknown := set(names) - {mistake.name for mistake in mistakes}:
        sys.exit(f"No such mistake: {', '.join(sorted(unknown))}. See planted_bugs.toml.")
    chosen = [mistake for mistake in mistakes if not names or mistake.name in names]
    folder.mkdir(parents=True, exist_ok=True)
    hits = 0
    for engine in dict.fromkeys(mistake.engine for mistake in chosen):
        with linked_copy(engine) as copy, closing(Targets()) as releases:
            for mistake in (each for each in chosen if each.engine == engine):
                file = folder / f"{mistake.name}.json"
                if names or not file.exists():
                    aim = Aim(engine=f"{engine}@{copy}", format=mistake.format)
                    known = known_ids(aim, folder / f"baseline-{engine}-{aim.format.replace('/', '-')}.json")
                    unmodified = releases.open(aim.but(engine=f"{engine}@{RELEASES[engine]}"))
                    with planted(mistake, copy):
                        write_value(file, hunt(aim, known, unmodified))
                outcome = read_value(Outcome, file)
                hits += outcome.hit is not None
                print(f"{mistake.name:26} {_told(outcome)}", flush=True)
    print(f"{hits} of {len(chosen)} found")


def _told(outcome: Outcome) -> str:
    if outcome.hit:
        return f"{outcome.seconds:4.1f} s  {outcome.hit.title}"
    return "missed" + "".join(f"; hidden by {finding.id}" for finding in outcome.masked)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
