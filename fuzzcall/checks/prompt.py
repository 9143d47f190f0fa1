"""The check `prompt_match`: the engine's prompt holds what the vendor's template writes.

Prompts differ in many harmless ways, such as the order of a schema's keys. So the conversation is sent
with labels for payloads, and only the labels and the markup inside each assistant turn are compared.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from fuzzcall.checks import labels
from fuzzcall.checks.evidence import Observation, Seen
from fuzzcall.checks.labels import LABEL, Labeller
from fuzzcall.families.format import Format
from fuzzcall.values.case import Request, Turn
from fuzzcall.values.errors import DiscardError

_SHOWN = 240


def _meaning(label: str, request: Request) -> str:
    for number, turn in enumerate(request.messages, 1):
        for part in ("reasoning", "content", "calls"):
            if label in repr(getattr(turn, part)):
                return f"the {part} of message {number} ({turn.role})"
    return label


def _written(turn: Turn, own: list[str], prompt: str) -> str:
    """The prompt from the turn's first payload to its last."""
    start, end = min(map(prompt.index, own)), max(prompt.index(label) + len(label) for label in own)
    if turn.calls and prompt.startswith(tuple(LABEL.findall(repr(turn.calls))), start):
        name = prompt.rfind(LABEL.findall(turn.calls[0].name)[0], 0, start)
        start = name if name >= 0 else start
    return prompt[start:end]


def _skeleton(format: Format, text: str) -> list[str]:
    """Labels, added tokens, and the backslashes of JSON that was encoded twice."""
    tokens = sorted((token for token in format.added_tokens if token in text), key=len, reverse=True)
    return re.findall("|".join([LABEL.pattern, r"\\", *map(re.escape, tokens)]), text)


def _difference(format: Format, request: Request, vendors: str, engines: str) -> Seen | None:
    for number, tool in enumerate(request.tools, 1):
        if any(label in vendors and label not in engines for label in LABEL.findall(repr(tool))):
            return Seen("prompt_lacks_tool", f"the prompt lacks tool {number}, or a part of it")
    if format.profile.encoder and format.profile.template:
        return None  # The engine may have rendered with that template, which need not agree with the encoder.
    said = [
        each for each in dict.fromkeys(LABEL.findall(vendors)) if each[-1] in (labels.TEXT, labels.REASONING)
    ]
    if missing := [label for label in said if label not in engines]:
        lost = next((label for label in missing if label[-1] == labels.TEXT), missing[0])
        symptom = "prompt_lacks_turn" if lost[-1] == labels.TEXT else "prompt_lacks_reasoning"
        return Seen(symptom, f"the prompt lacks {_meaning(lost, request)}")
    for wanted, found in zip(said, sorted(said, key=engines.index), strict=True):
        if wanted != found:
            return Seen(
                "prompt_changes_turn", f"{_meaning(found, request)} comes before {_meaning(wanted, request)}"
            )
    for turn in request.messages:
        if turn.role == "assistant" and (own := [label for label in said if label in repr(turn)]):
            wanted, found = _written(turn, own, vendors), _written(turn, own, engines)
            if _skeleton(format, wanted) != _skeleton(format, found):
                detail = f"the template writes {wanted[:_SHOWN]!r}, and the engine {found[:_SHOWN]!r}"
                return Seen("prompt_changes_turn", detail)
    return None


def prompt_differences(format: Format, request: Request, prompt: str | None) -> Iterator[Seen]:
    """`request` is a labelled one, and `prompt` the engine's."""
    with suppress(DiscardError):
        if prompt is not None and (seen := _difference(format, request, format.prompt(request), prompt)):
            yield seen


def prompt_match(seen: Observation) -> Iterator[Seen]:
    request, format = seen.evidence.case.request, seen.evidence.output.format
    # The prompt of a plain question is that of every case, so a fault in it would fail them all.
    if seen.ask and (request.messages or request.history or request.special_tools):
        labelled = Labeller(request, format).request
        yield from prompt_differences(format, labelled, seen.ask.prompt(labelled))
