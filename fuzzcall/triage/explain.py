"""Why a shrunk case fails: the nearest case that passes, and the lines that only the failing one runs."""

from dataclasses import replace

from fuzzcall.strategies.feature import Subject
from fuzzcall.strategies.features import FEATURES
from fuzzcall.strategies.rewrite import with_delivery
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import without
from fuzzcall.trials.trial import Trial
from fuzzcall.values.finding import Explanation, SourceLine

_MOST_LINES = 12
_QUOTED_MARKERS = {"call_marker_in_arguments", "reasoning_marker_in_arguments", "marker_in_text"}


def _lines_run(failure: Failure, trial: Trial) -> set[tuple[str, int]]:
    job = failure.target.job(trial.case, trial.output, failure.verdict.mode)
    return {(file, line) for file, _, line in failure.target.run(replace(job, trace=True)).arcs}


def _own_lines(failure: Failure, passing: Trial) -> tuple[SourceLine, ...]:
    engine = failure.target.engine
    if not engine.traces or failure.verdict.area == "time":
        return ()
    only = sorted(_lines_run(failure, failure.trial) - _lines_run(failure, passing))[:_MOST_LINES]
    return tuple(SourceLine(file=file, line=line, text=engine.source_line(file, line)) for file, line in only)


def _fails_as_text(failure: Failure, trigger: tuple[str, ...]) -> bool | None:
    if not _QUOTED_MARKERS & set(trigger):
        return None
    trial = failure.retry(with_delivery(failure.case, markers_as_text=True))
    return None if trial is None else failure.shown_by(trial) is not None


def _parser_only(failure: Failure) -> bool:
    if failure.verdict.area in ("time", "grammar", "prompt"):
        return False
    job = failure.target.job(failure.case, failure.trial.output, "whole")
    return failure.target.run(replace(job, guided=True)).outcome == "diverted"


def explain(failure: Failure, trigger: tuple[str, ...]) -> Explanation:
    explanation = Explanation(
        fails_with_marker_as_text=_fails_as_text(failure, trigger), parser_only=_parser_only(failure)
    )
    subject = Subject(failure.case, failure.trial.output.syntax)
    for name in trigger if failure.verdict.symptom != "superlinear" else ():
        for trial in without(failure, name):
            if not trial.failures:
                return explanation.but(
                    passing_output=trial.output.text,
                    passing_change=FEATURES[name].describe(subject),
                    lines=_own_lines(failure, trial),
                )
    return explanation
