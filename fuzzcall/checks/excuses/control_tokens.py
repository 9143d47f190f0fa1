"""Control tokens that are no part of a format's output, and that engines skip on purpose."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from fuzzcall.checks.compare import calls_symptom
from fuzzcall.checks.evidence import Evidence
from fuzzcall.checks.excuses.excuse import Excuse
from fuzzcall.families.format import Format
from fuzzcall.families.syntax import Syntax
from fuzzcall.values.arguments import rebuild
from fuzzcall.values.case import Call
from fuzzcall.values.reply import ReplyCall

SKIPPED_TOKEN = Excuse("policy", "a control token in a value is skipped when the output is decoded")
_PROMPT_TAIL = 60
"""Characters. A marker this near a prompt's end is the start of the output, prefilled."""


@cache
def _prompt_switches(format: Format, syntax: Syntax) -> tuple[str, ...]:
    """Tokens that turn thinking on from inside a prompt, and are no part of any output."""
    examples = [shape.example() for shape in syntax.shapes]
    prompts = [format.prompt(request) for request, _ in examples]
    own = [*(format.render(*example)[0] for example in examples), *(p[-_PROMPT_TAIL:] for p in prompts)]
    return tuple(
        token
        for token in syntax.tokens
        if token in syntax.reasoning_markers
        and any(token in prompt for prompt in prompts)
        and not any(token in text for text in own)
    )


def foreign_tokens(evidence: Evidence) -> tuple[str, ...]:
    """Control tokens that are no part of the format's output."""
    syntax = evidence.output.syntax
    # Where the template writes no opener, the token that it leaves out is the format's own.
    if evidence.case.delivery.markers_as_text or not syntax.call_openers:
        return ()
    return (*syntax.unrendered, *_prompt_switches(evidence.output.format, syntax))


def skips_foreign_tokens(evidence: Evidence, meant: Sequence[Call], read: Sequence[ReplyCall]) -> bool:
    """Whether all that is missing is control tokens that are no part of the format's output."""
    if not (calls_symptom(meant, read) and (foreign := foreign_tokens(evidence))):
        return False
    tokens = re.compile("|".join(map(re.escape, foreign)))

    def skipped(value: Any) -> Any:
        return tokens.sub("", value) if isinstance(value, str) else value

    return not calls_symptom(
        [call.but(arguments=rebuild(call.arguments, skipped, skipped)) for call in meant], read
    )
