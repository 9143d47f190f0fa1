"""Finding the expected answer of raw output that came without one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from fuzzcall.families.recognise import recognise
from fuzzcall.strategies.rewrite import is_valid
from fuzzcall.trials.target import Target
from fuzzcall.trials.trial import Trial, run_trial
from fuzzcall.values.arguments import rebuild
from fuzzcall.values.case import Message, RawCase, RenderedCase
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.reply import Reply

_MOST_MARKERS_TRIED = 100
_PLACEHOLDER = "QuotedMarker"


def _reading(reply: Reply, restore: Callable[[Any], Any] = lambda value: value) -> Iterator[Message]:
    if reply.calls and all(call.arguments is not None for call in reply.calls):
        calls = tuple(call.but(arguments=rebuild(call.arguments, restore)) for call in reply.message.calls)
        reasoning, content = restore(reply.reasoning.strip()), restore(reply.content.strip())
        yield Message(reasoning=reasoning, content=content, calls=calls)


def _restored(marker: str, value: Any) -> Any:
    return value.replace(_PLACEHOLDER, marker) if isinstance(value, str) else value


def _readings(target: Target, case: RawCase, trial: Trial) -> Iterator[Message]:
    """What the engine makes of raw output, and then of it with one marker taken as quoted text."""
    for reply in sorted(trial.replies.values(), key=lambda reply: -len(reply.calls)):
        yield from _reading(reply)
    if any(verdict.area == "time" for verdict in trial.verdicts):
        return
    text = trial.output.text
    for marker in islice(trial.output.syntax.marker_pattern.finditer(text), _MOST_MARKERS_TRIED):
        hidden = case.with_text(text[: marker.start()] + _PLACEHOLDER + text[marker.end() :])
        with suppress(DiscardError):
            reply = run_trial(target, hidden, modes=["whole"]).replies["whole"]
            yield from _reading(reply, partial(_restored, marker[0]))


def with_answer(target: Target, trial: Trial) -> Trial:
    """A reading that the template writes as this very output is the expected answer."""
    if not isinstance(trial.case, RawCase) or trial.case.message is not None:
        return trial
    declared = {tool.name for tool in trial.case.request.tools}
    for message in _readings(target, trial.case, trial):
        if all(call.name in declared for call in message.calls):
            case = recognise(target.format, trial.case.but(message=message))
            if (
                isinstance(case, RenderedCase)
                and is_valid(case)
                and (known := run_trial(target, case)).failures
            ):
                return known
    return trial
