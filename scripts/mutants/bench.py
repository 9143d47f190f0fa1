"""A copy of an engine that edits are planted in, and a gate that is timed on it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import cache_from_source
from pathlib import Path
from random import Random
from typing import Any

import psutil

from fuzzcall.campaign import tasks
from fuzzcall.campaign.events import Event, Found, Note, Status
from fuzzcall.campaign.gate.run import run_gate
from fuzzcall.campaign.plan import Plan, Tactics
from fuzzcall.engines import specs
from fuzzcall.engines.revisions import Base
from fuzzcall.families import catalog
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.generate import WEIGHTS, draw_case, draw_edited_case
from fuzzcall.strategies.rewrite import with_delivery
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.errors import DiscardError, FuzzcallError, UnsupportedError
from fuzzcall.values.finding import Aim, Finding
from fuzzcall.values.paths import cache_dir
from scripts.mutants.edits import Edit, Module, applied

RELEASES = {"vllm": "vllm@0.36.0", "sglang": "sglang@1.0.1"}
_HANDLERS = {
    "vllm": ("vllm/entrypoints/openai/chat_completion/",),
    "sglang": ("sglang/srt/entrypoints/openai/serving_chat.py",),
}
_CASES_FOR_COVERAGE = 150
_WALL_SECONDS = 7200


def _cpu_seconds() -> float:
    this = psutil.Process()
    # User and system time, of each process and of the children that it has reaped.
    return sum(sum(process.cpu_times()[:4]) for process in (this, *this.children(recursive=True)))


def _forget_bytecode(file: Path) -> None:
    """Python goes by size and the second of the last change, and two edits can share both."""
    Path(cache_from_source(str(file))).unlink(missing_ok=True)


class _Lane(Executor):
    def submit(self, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = Future[Any]()
        future.set_result(task(*args, **kwargs))
        return future


class _StopError(Exception):
    pass


@dataclass
class Outcome:
    finding: Finding | None = None
    seconds: float = 0.0
    error: str = ""
    """Why the gate would exit with 2."""


class Bench:
    def __init__(self, engine: str, copy: Path) -> None:
        self.engine, self.copy, self.release = engine, copy, RELEASES[engine]
        self.targets = tasks.lane_targets
        self.modules: dict[str, Module] = {}
        source = specs.source_of(self.release)
        assert source is not None
        self._root = source.root
        prefixes = (*self.targets.engine(self.release).code.traced, *_HANDLERS[engine])
        shutil.copytree(source.root / engine, copy / engine, copy_function=os.link)
        for name, path in sorted(source.files().items()):
            if name.endswith(".py") and name.startswith(prefixes):
                self.modules[name] = Module(name, path.read_bytes())

    @property
    def spec(self) -> str:
        return f"{self.engine}@{self.copy}"

    def formats(self, rng: Random, count: int) -> list[str]:
        """Drawn from those that the release reads, no two with one parser."""
        profiles = [each for each in catalog.profiles() if each.renders and self.engine in each.parsers]
        chosen: dict[str | None, str] = {}
        for profile in rng.sample(profiles, len(profiles)):
            with suppress(UnsupportedError):
                if len(chosen) < count:
                    target = self.targets.open(Aim(engine=self.release, format=profile.slug))
                    if target.shapes:
                        chosen.setdefault(target.setup.tool_parser, profile.slug)
        return list(chosen.values())

    def lines_run(self, rng: Random, format: str) -> set[tuple[str, int]]:
        target = self.targets.open(Aim(engine=self.release, format=format))
        functions = tuple((file, name) for file, each in self.modules.items() for name, _ in each.functions())
        syntax = syntax_of(target.format)
        with target.tracing(functions) as arcs:
            for turn in range(_CASES_FOR_COVERAGE):
                with suppress(DiscardError):
                    if turn % 5:
                        case = draw_case(rng, syntax, target.shapes, weights=dict.fromkeys(WEIGHTS, 1))
                        delivery = rng.choice(({}, {}, {"splits": ()}, {"cut": rng.randrange(1, 40)}))
                        run_trial(target, with_delivery(case, **delivery), times_growth=False)
                    else:
                        run_trial(target, draw_edited_case(rng, target.format, syntax, target.shapes))
        return {(file, line) for file, _, line in arcs}

    @contextmanager
    def planted(self, edits: Sequence[Edit]) -> Iterator[None]:
        """The copy's files are hard links to the release's, so they are replaced and never written to."""
        files = {edit.file for edit in edits}
        try:
            for file in files:
                own = [edit for edit in edits if edit.file == file]
                (self.copy / file).unlink()
                (self.copy / file).write_bytes(applied(self.modules[file].source, own))
                _forget_bytecode(self.copy / file)
            yield
        finally:
            self.targets.stop(self.spec)
            for file in files:
                (self.copy / file).unlink()
                os.link(self._root / file, self.copy / file)
                _forget_bytecode(self.copy / file)

    def gate(
        self, seconds: float, seed: int = 0, format: str | None = None, undoing: bool = False
    ) -> Outcome:
        """Runs until the first regression. The clock starts once both engines have been imported."""
        head, base = (self.release, self.spec) if undoing else (self.spec, self.release)
        outcome, against = Outcome(), Base(base, base, None).prepared(print)
        try:
            self.targets.engine(self.spec)
        except FuzzcallError as error:
            return Outcome(error=str(error))
        aims = tuple(
            Aim(engine=head, format=each.slug) for each in catalog.select([format] if format else [])
        )
        start = _cpu_seconds()

        def watch(event: Event) -> None:
            outcome.seconds = _cpu_seconds() - start
            if isinstance(event, Found):
                outcome.finding = event.finding
            if isinstance(event, Note) and event.line.startswith("error"):
                outcome.error = event.line
            if outcome.finding or (isinstance(event, Status) and outcome.seconds >= seconds):
                raise _StopError

        with tempfile.TemporaryDirectory() as out, suppress(_StopError):
            plan = Plan(
                aims, Path(out), seed, _WALL_SECONDS, tactics=Tactics(base=against), chosen=not format
            )
            outcome.error = " ".join(run_gate(plan, [_Lane()], watch).summary.errors)
        return outcome

    def share_broken(self, rng: Random, format: str, count: int) -> float:
        """Of cases drawn with no steering, the share that pass on the release and fail on the copy."""
        base, head = (
            self.targets.open(Aim(engine=spec, format=format)) for spec in (self.release, self.spec)
        )
        head.patience, syntax, broken = 0.25, syntax_of(base.format), []
        for _ in range(count):
            with suppress(DiscardError):
                case = draw_case(rng, syntax, base.shapes)
                fails = run_trial(head, case, times_growth=False).failures
                broken.append(bool(fails) and not run_trial(base, case, times_growth=False).failures)
                if sum(broken) > count / 10:
                    break
        return sum(broken) / len(broken)


@contextmanager
def bench_for(engine: str) -> Iterator[Bench]:
    specs.prepare(RELEASES[engine], print)
    try:
        # In the cache, because a hard link cannot leave its file system.
        with tempfile.TemporaryDirectory(dir=cache_dir(), prefix="mutants-") as folder:
            yield Bench(engine, Path(folder))
    finally:
        tasks.stop_engines()
