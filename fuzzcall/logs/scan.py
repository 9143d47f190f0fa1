"""Judging each exchange of a log."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.judge import judge
from fuzzcall.checks.logged import judge_logged
from fuzzcall.families import catalog
from fuzzcall.logs.causes import Causes
from fuzzcall.logs.exchanges import Exchange, Skip
from fuzzcall.logs.responses import Logged
from fuzzcall.logs.tally import Observed, Tally
from fuzzcall.shrink.answers import Answers, Candidate
from fuzzcall.shrink.minimise import UnrepeatedError, failures_in, trials
from fuzzcall.shrink.raw import best_formats_first, raw_cases, syntax_if_any
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.errors import DiscardError, UnsupportedError
from fuzzcall.values.finding import Aim, family_of
from fuzzcall.values.verdict import FAILING, Class, Verdict

_OF_THE_ENVELOPE = ("finish_reason", "call_id")
_MARKUP_TOKEN = re.compile(r"call|think|channel", re.IGNORECASE)


@dataclass(frozen=True)
class Flags:
    aims: Callable[[list[str]], list[Aim]]
    """The targets that the flags name; its argument stands in for `--family` where that is missing."""
    names_format: bool
    failing: Collection[Class] = FAILING


@cache
def _markers_of_any_format() -> frozenset[str]:
    """From the profiles alone, so that no template is fetched."""
    tokens = (token for profile in catalog.profiles() for token in profile.tokens.flags())
    return frozenset(filter(_MARKUP_TOKEN.search, tokens))


def _markers(aims: Sequence[Aim]) -> Collection[str]:
    formats = [catalog.load_aimed(aim) for aim in aims]
    known = {each for format in formats for each in (*syntax_if_any(format).markers, *format.stop_tokens)}
    return known or _markers_of_any_format()


class _Scan:
    def __init__(self, targets: Targets, flags: Flags) -> None:
        self.tally = Tally()
        self.opened: dict[Aim, Target | UnsupportedError] = {}
        self._targets, self._flags = targets, flags
        self._answers, self._causes = Answers(targets, pasted=False), Causes()
        self._aims_for = lru_cache(maxsize=256)(self._choose_aims)

    def _choose_aims(self, model: str) -> list[Aim] | None:
        """None for a model that is known to be of another family than the flags name."""
        served = [profile.slug for profile in catalog.for_served_name(model)]
        aims = self._flags.aims(served) if served or self._flags.names_format else []
        if not served or any(aim.model for aim in aims):
            return aims
        families = set(map(family_of, served))
        same_family = [aim for aim in aims if family_of(aim.format) in families]
        return [aim for aim in aims if aim.format in served] or same_family or None

    def _open(self, aim: Aim) -> Target | UnsupportedError:
        if aim not in self.opened:
            try:
                self.opened[aim] = self._targets.open(aim)
            except UnsupportedError as error:
                self.opened[aim] = error
        return self.opened[aim]

    def examine(self, exchange: Exchange) -> None:
        tally, aims = self.tally, self._aims_for(exchange.model)
        if aims is None:
            tally.skip(Skip(exchange.line, "its model is not of the --family", exchange.model))
            return
        results = list(self._replayed(exchange, aims)) if exchange.raw_output else []
        tried = [each for each in results if isinstance(each, Trial)]
        if tried:
            tally.replayed += 1
            tally.without_answer += tried[0].case.message is None
        for skip in (each for each in results if isinstance(each, Skip)):
            tally.skip(skip)
        if (logged := exchange.logged) is None or any(map(self._failing, (each.verdicts for each in tried))):
            return
        if tried:
            verdicts = _judge_response(tried[0], logged)
        else:
            tally.responses_only += 1
            request = exchange.asked.request
            verdicts = judge_logged(request, _markers(aims), logged.mode, logged.reply, logged.tokens)
        for verdict in self._failing(_as_logged(verdicts, logged))[:1]:
            family = family_of(aims[0].format) if len({family_of(aim.format) for aim in aims}) == 1 else ""
            tally.count(Observed(family, verdict, bool(tried)), exchange.line)

    def _failing(self, verdicts: Iterable[Verdict]) -> list[Verdict]:
        return [verdict for verdict in verdicts if verdict.class_ in self._flags.failing]

    def _replayed(self, exchange: Exchange, aims: Sequence[Aim]) -> Iterator[Trial | Skip]:
        """For each engine, the trial of the raw output, or why there is none."""
        line, text = exchange.line, exchange.raw_output or ""
        if not aims:
            yield Skip(line, "its raw output needs --family, since its model is not known", exchange.model)
        for engine in dict.fromkeys(aim.engine for aim in aims):
            opened = [self._open(aim) for aim in best_formats_first(aims, text) if aim.engine == engine]
            candidates = [
                Candidate(target, case)
                for target in opened
                if isinstance(target, Target)
                for case in raw_cases(target.format, exchange.asked, text, exchange.cut)
            ]
            if not candidates:
                yield Skip(
                    line, f"{engine} cannot read its raw output: choose another --engine", str(opened[0])
                )
                continue
            try:
                trial = self._trial(exchange, candidates)
            except DiscardError as discard:
                yield Skip(line, "its format's template cannot take it", str(discard))
                continue
            reply = trial.unjudged
            yield Skip(line, f"its request was {reply.outcome} on {engine}") if reply else trial

    def _trial(self, exchange: Exchange, candidates: Sequence[Candidate]) -> Trial:
        logged = exchange.logged
        best = self._answers.settle(candidates, logged.reply if logged else None)[0]
        # Growth is not timed, since such a finding would keep its whole length, and so the log's text.
        target, trial = best.target, run_trial(best.target, best.case, times_growth=False)
        self.tally.engines.add(f"{target.engine.name} {target.engine.version}")
        if trial.unjudged:
            return trial
        went_wrong = logged and self._failing(_as_logged(_judge_response(trial, logged), logged))
        if went_wrong and logged and logged.mode == "stream" and not self._failing(trial.verdicts):
            # The server's deltas may have held several tokens.
            others = trials(target, best.case, times_growth=False)
            trial = next((each for each in others if self._failing(each.verdicts)), trial)
        for failure in failures_in(target, trial, self._failing(trial.verdicts)):
            try:
                self.tally.count(self._causes.of(failure), exchange.line)
            except UnrepeatedError:
                self.tally.unrepeated.add(exchange.line)
        return trial


def _judge_response(trial: Trial, logged: Logged) -> list[Verdict]:
    return judge(Evidence(trial.case, trial.output), {logged.mode: [logged.reply]})


def _as_logged(verdicts: Iterable[Verdict], logged: Logged) -> list[Verdict]:
    return [each for each in verdicts if logged.has_envelope or each.symptom not in _OF_THE_ENVELOPE]


def scan(targets: Targets, flags: Flags, exchanges: Iterable[Exchange | Skip]) -> Tally:
    """After Ctrl-C, what was found until then."""
    run = _Scan(targets, flags)
    try:
        for each in exchanges:
            run.tally.lines += 1
            if isinstance(each, Skip):
                run.tally.skip(each)
            else:
                run.examine(each)
    except KeyboardInterrupt:
        run.tally.interrupted = True
    run.tally.parses = sum(each.parses for each in run.opened.values() if isinstance(each, Target))
    return run.tally
