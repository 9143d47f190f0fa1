"""Mutating an output token by token, so that markers and words stay whole."""

from collections.abc import Sequence
from random import Random

from fuzzcall.families.format import Format
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.deliveries import random_splits
from fuzzcall.strategies.payloads import partial_marker, pick
from fuzzcall.values.case import Case, Delivery, Raw, RawCase, Request

MOST_TOKENS = 160
_FRAGMENTS = ("punctuation", "quotes", "backslashes", "whitespace", "lookalikes", "non_ascii", "words")
_REDELIVERED_SHARE = 0.15


def as_raw(format: Format, case: Case) -> RawCase:
    """A rendered case, less its expected answer. Raises DiscardError, as `produce` does."""
    output = produce(format, case)
    request = Request(tools=case.request.tools, thinking=case.request.thinking)
    return RawCase(request=request, raw=Raw(text=output.text, stop_token=output.stop_token))


def _tokens(format: Format, case: Case) -> list[str]:
    output = produce(format, case)
    return [output.token_text(position) for position in range(len(output.ids))]


def _stretch(rng: Random, tokens: Sequence[str]) -> slice:
    start = rng.randint(0, len(tokens))
    return slice(start, start + rng.choice((1, 1, 1, 2, 3, 8, 24)))


def _insertion(rng: Random, format: Format, tokens: list[str], donor: Case) -> list[str]:
    syntax = syntax_of(format)
    match rng.randrange(6):
        case 0:
            return [rng.choice(syntax.markers or ("<x>",))]
        case 1:
            return [partial_marker(rng, syntax)]
        case 2:
            return tokens[_stretch(rng, tokens)]
        case 3:
            theirs = _tokens(format, donor)
            return theirs[_stretch(rng, theirs)]
    return [pick(rng, rng.choice(_FRAGMENTS))]


def mutate(rng: Random, format: Format, parent: RawCase, donor: Case, groups_tokens: bool) -> RawCase:
    """`parent` with a few stretches of tokens deleted, inserted or replaced."""
    tokens = _tokens(format, parent)
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        stretch, action = _stretch(rng, tokens), rng.choice(("delete", "insert", "insert", "replace"))
        if action == "insert":
            stretch = slice(stretch.start, stretch.start)
        tokens[stretch] = [] if action == "delete" else _insertion(rng, format, tokens, donor)
    text = "".join(tokens[:MOST_TOKENS])
    # A model's turn ends at its first stop token.
    for stop in format.stop_tokens:
        text = text.partition(stop)[0]
    mutant = parent.with_text(text or "x")
    if groups_tokens and rng.random() < _REDELIVERED_SHARE:
        splits = rng.choice((None, (), random_splits(rng, len(tokens))))
        return mutant.but(delivery=Delivery(splits=splits, stop_with_last=rng.random() < 0.3))
    return mutant
