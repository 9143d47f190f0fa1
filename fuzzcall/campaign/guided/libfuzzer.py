"""One target under libFuzzer, in a fork of its own, so that triage never meets instrumented code."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from fuzzcall.engines.worker.libfuzzer import MOST_BYTES
from fuzzcall.engines.worker_engine import WorkerEngine
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.case import Case, RawCase
from fuzzcall.values.errors import DiscardError, FuzzcallError, UnsupportedError

_PATIENCE = 0.3
"""A hang costs a restart, so it is suspected early. Triage then waits in full."""


def atheris_site() -> Path:
    """The folder that holds atheris. A worker imports it from there, unless its engine has one."""
    spec = find_spec("atheris")
    if not (spec and spec.origin):
        raise FuzzcallError(
            "--mode atheris needs fuzzcall's `atheris` extra, which has wheels for Linux on x86-64 only."
        )
    return Path(spec.origin).parents[1]


def _files_run(target: Target, cases: Sequence[Case]) -> set[str]:
    with target.tracing() as arcs:
        for case in cases:
            run_trial(target, case)
    return {file for file, _, _ in arcs}


class LibFuzzer:
    """Call `pick` and `run` in turn. After a hang or a death it starts again, with an empty corpus."""

    def __init__(self, target: Target, samples: Sequence[Case], seed: int) -> None:
        """Instruments only the files that the samples run: the rest would take many seconds."""
        if not (isinstance(engine := target.engine, WorkerEngine) and engine.traces):
            raise UnsupportedError(f"atheris cannot instrument {engine.name}. Leave out --mode.")
        files = [str(Path(engine.code.root, file)) for file in _files_run(target, samples)]
        self._start = {"site": str(atheris_site()), "files": files, "seed": seed}
        self._engine = engine.sibling()
        self._target, self._instrumented = target, Target(self._engine, target.setup.aim)
        self._instrumented.patience = _PATIENCE
        self.corpus: dict[bytes, RawCase] = {}
        """The members that libFuzzer has picked so far."""

    def pick(self) -> RawCase | None:
        """The member of the corpus to mutate next. None for the blank one that libFuzzer starts with."""
        response = self._engine.tell_libfuzzer(**self._start)
        if response.body is None:
            raise UnsupportedError(f"Install atheris for {self._engine.name}'s own Python: {response.error}.")
        if response.body["pick"] == 0:
            self.corpus.clear()
        if not (data := response.body["parent"]).strip():
            return None
        if data not in self.corpus:
            self.corpus[data] = RawCase.model_validate_json(data)
        return self.corpus[data]

    def run(self, case: Case) -> Trial:
        """Raises DiscardError, as `run_trial` does."""
        data, instrumented = case.model_dump_json(exclude_defaults=True).encode(), self._instrumented
        if len(data) > MOST_BYTES:
            raise DiscardError("the input is too long for libFuzzer")
        self._engine.tell_libfuzzer(mutant=data)
        instrumented.parses, instrumented.engine_cpu = 0, 0.0
        try:
            return run_trial(instrumented, case)
        finally:
            self._target.parses += instrumented.parses
            self._target.engine_cpu += instrumented.engine_cpu
