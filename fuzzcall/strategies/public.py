"""The generator as Hypothesis strategies."""

from collections.abc import Sequence
from itertools import product
from random import Random

from hypothesis import reject
from hypothesis import strategies as st

from fuzzcall.families import catalog
from fuzzcall.families.format import Format
from fuzzcall.families.output import produce
from fuzzcall.families.syntax import NO_SYNTAX, Shape, syntax_of
from fuzzcall.strategies import generate
from fuzzcall.strategies.deliveries import deliveries
from fuzzcall.strategies.rewrite import message_of
from fuzzcall.strategies.toolbox import Toolbox, arguments, fill
from fuzzcall.values.case import Call, Case, Message, Tool
from fuzzcall.values.errors import DiscardError, FuzzcallError

__all__ = ["arguments", "cases", "messages", "tool_calls"]

_ANY_SHAPE = [
    Shape(None, reasoning, content, calls)
    for reasoning, content, calls in product((False, True), (False, True), (0, 1, 2))
    if content or calls
]


def _mirrored(rng: Random) -> Random:
    """Hypothesis shrinks `random()` towards 0, which is where the generator takes its rare turns."""
    random = rng.random
    rng.random = lambda: 1 - random()  # type: ignore[method-assign]
    return rng


_RANDOMS = st.randoms().map(_mirrored)


def _toolbox(tools: Sequence[Tool] | None) -> Toolbox | None:
    toolbox = None if tools is None else fill(tools, seed=0)
    if toolbox and not toolbox.arguments:
        raise FuzzcallError("No arguments satisfy the schema of any of these tools.")
    return toolbox


def _unrendered(tools: Sequence[Tool] | None) -> st.SearchStrategy[Case]:
    toolbox = _toolbox(tools)
    weights = {name: weight for name, weight in generate.WEIGHTS.items() if name != "no_tools"}

    def draw(rng: Random) -> Case:
        try:
            return generate.draw_case(rng, NO_SYNTAX, _ANY_SHAPE, toolbox, weights)
        except DiscardError:
            reject()

    return _RANDOMS.map(draw)


def messages(tools: Sequence[Tool] | None = None) -> st.SearchStrategy[tuple[tuple[Tool, ...], Message]]:
    """Tools, and a message with reasoning, content and zero to several valid calls to them."""
    return _unrendered(tools).map(lambda case: (case.request.tools, message_of(case)))


def tool_calls(tools: Sequence[Tool] | None = None) -> st.SearchStrategy[tuple[Tool, Call]]:
    """A tool and a call whose arguments are valid under its schema."""
    return (
        messages(tools)
        .filter(lambda pair: pair[1].calls)
        .map(
            lambda pair: (
                next(tool for tool in pair[0] if tool.name == pair[1].calls[0].name),
                pair[1].calls[0],
            )
        )
    )


def cases(
    format: str | Format,
    tools: Sequence[Tool] | None = None,
    *,
    edits: bool = True,
    groups_tokens: bool = True,
) -> st.SearchStrategy[Case]:
    """Whole cases that render in a format such as `"glm/glm47"`: request, message, edits and delivery."""
    loaded = catalog.load(format) if isinstance(format, str) else format
    syntax, toolbox = syntax_of(loaded), _toolbox(tools)

    def draw(rng: Random) -> Case:
        try:
            if edits and rng.random() < generate.EDITED_SHARE:
                case = generate.draw_edited_case(rng, loaded, syntax, syntax.shapes, toolbox)
            else:
                case = generate.draw_case(rng, syntax, syntax.shapes, toolbox)
            output = produce(loaded, case)
        except DiscardError:
            reject()
        return case.but(delivery=rng.choice(list(deliveries(rng, output, case.delivery, groups_tokens))))

    return _RANDOMS.map(draw)
