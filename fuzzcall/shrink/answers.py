"""The search for the right answer to raw output that came without one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from fuzzcall.engines import specs
from fuzzcall.engines.traits import traits_of
from fuzzcall.families.output import produce
from fuzzcall.families.recognise import recognise
from fuzzcall.strategies.rewrite import is_valid
from fuzzcall.triage.answer import Answer, Fit, answer_from, holds_a_call
from fuzzcall.triage.readings import completions, quoting_readings, readings, reply_to
from fuzzcall.trials.target import Target, Targets
from fuzzcall.trials.trial import BOTH
from fuzzcall.values.case import Case, Message, RawCase, RenderedCase
from fuzzcall.values.errors import FuzzcallError
from fuzzcall.values.exchange import FATAL
from fuzzcall.values.finding import Aim
from fuzzcall.values.reply import Reply

_LONGEST_STREAMED_BY_OTHERS = 4000
"""Characters. Many parsers read a stream in quadratic time."""


@dataclass(frozen=True)
class Candidate:
    """One way to take an output. There are several when its format or its thinking switch is not known."""

    target: Target
    case: Case
    source: str = ""
    """Where the case's answer comes from."""


_Sourced = tuple[Message, str]
_Source = Callable[[Target, RawCase], Iterator[_Sourced]]


def _plainly_asked(case: RawCase) -> RawCase:
    """Only what bears on the meaning of the output, so that no fault of a setting spoils a reading."""
    return case.but(request=case.request.but(tool_choice="auto", stop=(), n=1))


def _finished(target: Target, case: RawCase) -> list[RawCase]:
    return [case, *completions(target, case)] if case.raw.truncated else [case]


def _with_no_answer_first(given: Candidate) -> Iterator[Candidate]:
    """An answer may say that a bad call is text. Shrunk as text, it would end on any text that is lost."""
    case = given.case
    if isinstance(case, RawCase) and case.message and case.request.allows_calls:
        syntax = produce(given.target.format, case).syntax
        if holds_a_call(case.message.content, case.request, syntax):
            yield replace(given, case=case.but(message=None))


class Answers:
    def __init__(self, targets: Targets, pasted: bool) -> None:
        self._targets = targets
        self._pasted = pasted
        self._others: dict[Aim, Target | None] = {}
        self._installed = [e.name for e in specs.known() if e.installed and traits_of(e.name).has_releases]

    def settle(self, candidates: Sequence[Candidate], logged: Reply | None = None) -> list[Candidate]:
        """The candidates that an answer accounts for best, each with it. With no answer, the first."""
        given = [replace(each, case=self._recognised(each)) for each in candidates]
        if all(each.case.message is not None for each in given):
            known = [each for each in given if isinstance(each.case, RenderedCase)] or given[:1]
            return [*_with_no_answer_first(candidates[0]), *known]

        def own(target: Target, case: RawCase) -> Iterator[_Sourced]:
            for each in _finished(target, case):
                for reply in (reply_to(target, each, mode) for mode in BOTH):
                    yield from ((m, "the engine's own reading") for m in readings(reply, case.request.tools))
            if logged:
                yield from ((m, "the logged response") for m in readings(logged, case.request.tools))

        found: dict[int, tuple[Fit, Candidate]] = {}
        for source in (own, self._quoting, self._of_other_engines):
            if source == self._quoting and any(fit is Fit.OTHER_WHITESPACE for fit, _ in found.values()):
                continue  # The engine has read the markup, so none of it is quoted.
            for index, each in enumerate(given):
                for answer, name in self._answers(each, source, trusted=source is own):
                    if index not in found or answer.fit < found[index][0]:
                        found[index] = answer.fit, replace(each, case=answer.case, source=name)
                    if answer.fit is Fit.EXACT:
                        break
            if any(fit is Fit.EXACT for fit, _ in found.values()):
                break
        best = min((fit for fit, _ in found.values()), default=None)
        return [each for _, (fit, each) in sorted(found.items()) if fit is best] or given[:1]

    def _recognised(self, candidate: Candidate) -> Case:
        target, case = candidate.target, candidate.case
        if isinstance(case, RawCase) and case.message:
            answer = answer_from(target, case, case.message, self._pasted)
            return answer.case if answer else recognise(target.format, case)
        return case

    def _answers(self, candidate: Candidate, source: _Source, trusted: bool) -> Iterator[tuple[Answer, str]]:
        """A model may break its schema. Only the engine under test is believed to say so."""
        target, case, tried = candidate.target, candidate.case, set()
        if not isinstance(case, RawCase) or not target.format.profile.renders:
            return
        for message, name in source(target, case):
            if repr(message) not in tried:
                tried.add(repr(message))
                answer = answer_from(target, case, message, self._pasted)
                if answer and (trusted or is_valid(answer.case)):
                    yield answer, name

    def _quoting(self, target: Target, case: RawCase) -> Iterator[_Sourced]:
        if reply_to(target, case).outcome not in FATAL:
            for message in quoting_readings(
                target, _plainly_asked(case), produce(target.format, case).syntax
            ):
                yield message, "the engine's reading with a marker taken as quoted text"

    def _of_other_engines(self, target: Target, case: RawCase) -> Iterator[_Sourced]:
        for other in filter(None, (self._other(name, target) for name in self._installed)):
            name = f"the reading of {other.engine.name} {other.engine.version}"
            for each in _finished(target, _plainly_asked(case)):
                modes = BOTH if len(each.raw.text) <= _LONGEST_STREAMED_BY_OTHERS else BOTH[:1]
                for reply in (reply_to(other, each, mode) for mode in modes):
                    yield from ((message, name) for message in readings(reply, case.request.tools))

    def _other(self, engine: str, target: Target) -> Target | None:
        tested = target.setup.aim
        aim = Aim(engine=engine, format=tested.format, model=tested.model)
        if aim not in self._others:
            try:
                self._others[aim] = self._targets.open(aim)
            except FuzzcallError:
                self._others[aim] = None  # It is only a witness.
        return self._others[aim]
