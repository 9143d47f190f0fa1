"""Whether a reading of raw output is its expected answer: the template must write it as this very output."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from fuzzcall.families.layout import Layout, lay_out
from fuzzcall.families.recognise import recognise
from fuzzcall.families.syntax import Shape, Syntax, syntax_of
from fuzzcall.strategies.feature import Subject
from fuzzcall.strategies.rewrite import is_valid
from fuzzcall.triage.readings import quoting_readings, readings
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.case import Case, Message, RawCase, RenderedCase, Request
from fuzzcall.values.errors import DiscardError, UnsupportedError


class Fit(IntEnum):
    """How well a reading accounts for an output, best first."""

    EXACT = 0
    QUOTES_MARKUP = 1
    """It is written as this output, but so may a reading be that takes the markup as markup."""
    OTHER_WHITESPACE = 2


class Answer(NamedTuple):
    fit: Fit
    case: Case


def _squeezed(text: str) -> str:
    return "".join(text.split())


def holds_a_call(text: str, request: Request, syntax: Syntax) -> bool:
    """Any output is also what the template writes for an answer that quotes all of it."""
    names, markers = [tool.name for tool in request.tools], set(syntax.markers_in(text))
    if syntax.call_head and any(_squeezed(syntax.call_head + name) in _squeezed(text) for name in names):
        return True
    named = any(name in text for name in names)
    return bool(markers & syntax.call_openers and (named or markers & syntax.call_closers))


def _differs_in_whitespace(layout: Layout, text: str) -> bool:
    payloads = (layout.text[span.start : span.end].strip() for span in layout.spans)
    return _squeezed(layout.text) == _squeezed(text) and all(payload in text for payload in payloads)


def answer_from(target: Target, case: RawCase, message: Message, pasted: bool = False) -> Answer | None:
    """None unless the message accounts for the output. Pasting loses and adds newlines at the edges."""
    request, meant = case.request, case.but(message=message)
    try:
        syntax = syntax_of(target.format)
        if Shape.of(request, message) not in target.shapes:
            return None
        layout = lay_out(target.format, request, message)
    except (DiscardError, UnsupportedError):
        return None
    subject = Subject(meant, syntax)
    may_call = request.allows_calls
    if any(holds_a_call(text, request, syntax) for text in subject.prose) if may_call else message.calls:
        return None
    if pasted and layout.text.strip("\n") == case.raw.text.strip("\n"):
        meant = meant.with_text(layout.text)
    known = recognise(target.format, meant)
    if isinstance(known, RawCase):
        loose = not case.raw.truncated and _differs_in_whitespace(layout, case.raw.text)
        return Answer(Fit.OTHER_WHITESPACE, known) if loose else None
    quotes = any(map(syntax.markers_in, subject.prose)) or any(
        syntax.argument_openers.intersection(syntax.markers_in(text)) for text in subject.strings
    )
    return Answer(Fit.QUOTES_MARKUP if quotes else Fit.EXACT, known)


def _own_readings(target: Target, case: RawCase, trial: Trial) -> Iterator[Message]:
    for reply in sorted(trial.replies.values(), key=lambda reply: -len(reply.calls)):
        yield from readings(reply, case.request.tools)
    if not any(verdict.area == "time" for verdict in trial.verdicts):
        yield from quoting_readings(target, case, trial.output.syntax)


def with_answer(target: Target, trial: Trial) -> Trial:
    """The trial of a well-formed call that has this raw output and fails, if a reading gives one."""
    if not isinstance(trial.case, RawCase) or trial.case.message is not None:
        return trial
    for message in _own_readings(target, trial.case, trial):
        answer = answer_from(target, trial.case, message) if message.calls else None
        well_formed = answer and isinstance(answer.case, RenderedCase) and is_valid(answer.case)
        if answer and well_formed and (known := run_trial(target, answer.case)).failures:
            return known
    return trial
