"""A round of `--mode atheris`: libFuzzer supplies the cases, and triage is that of any other round."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from fuzzcall.campaign.guided.libfuzzer import LibFuzzer
from fuzzcall.campaign.guided.mutate import MOST_TOKENS, as_raw, mutate
from fuzzcall.campaign.search import Search
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.generate import draw_case
from fuzzcall.triage.answer import with_answer
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import Trial
from fuzzcall.values.case import Case
from fuzzcall.values.errors import DiscardError, UnsupportedError

_SEEDS = 12
_EARLY_SEED_SHARE, _SEED_SHARE = 0.8, 0.05
_KEPT_SHARE = 0.3
_MOST_DRAWS_FOR_A_SEED = 100
_WRONG_ON_ANY_OUTPUT = ("time", "exception")

_running: dict[Target, LibFuzzer] = {}
"""libFuzzer outlives a round, and keeps its corpus for the target's next one."""


class GuidedSearch(Search):
    def _steps(self) -> Iterator[None]:
        if self._target not in _running:
            samples = [self._seed() for _ in range(_SEEDS)]
            _running[self._target] = LibFuzzer(self._target, samples, self._rng.randrange(1, 2**31))
        while self._saved:
            self._try(self._saved.popleft(), shrunk=True)
            yield
        while True:
            try:
                self._step(_running[self._target])
            except DiscardError as discard:
                self._unjudged[f"discarded: {discard}"] += 1
            yield

    def _step(self, fuzzer: LibFuzzer) -> None:
        rng, target, members = self._rng, self._target, len(fuzzer.corpus)
        parent = fuzzer.pick()
        if parent is None or rng.random() < (_EARLY_SEED_SHARE if members < _SEEDS else _SEED_SHARE):
            case = rng.choice(self._kept) if self._kept and rng.random() < _KEPT_SHARE else self._seed()
        else:
            donor = rng.choice(list(fuzzer.corpus.values()))
            case = mutate(rng, target.format, parent, donor, target.engine.groups_tokens)
        self.examine(fuzzer.run(case))
        if parent and len(fuzzer.corpus) > members:
            # Counts branches as a structured round does, and keeps the case for a later run.
            self._traced(parent, produce(target.format, parent))

    def _seed(self) -> Case:
        target, toolbox = self._target, self._round.tactics.toolbox
        for _ in range(_MOST_DRAWS_FOR_A_SEED):
            with suppress(DiscardError):
                drawn = draw_case(self._rng, syntax_of(target.format), target.shapes, toolbox)
                seed = as_raw(target.format, drawn)
                if seed.request.tools and len(produce(target.format, seed).ids) <= MOST_TOKENS:
                    return seed
        raise UnsupportedError(f"{target.format.slug} writes no call of at most {MOST_TOKENS} tokens.")

    def examine(self, trial: Trial, shrunk: bool = False) -> bool:
        """No model may ever write a mutant, so most of its failures count only if the template would."""
        if trial.failures:
            trial = with_answer(self._target, trial)
        if not trial.output.well_formed:
            verdicts = [verdict for verdict in trial.verdicts if verdict.area in _WRONG_ON_ANY_OUTPUT]
            if trial.failures and not verdicts:
                self._unjudged["garbled: it fails, but the template would not write it"] += 1
            trial = replace(trial, verdicts=verdicts)
        return super().examine(trial, shrunk)
