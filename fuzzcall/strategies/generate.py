"""Drawing a case: a plain call, a few twists, and now and then a deviation.

Everything is drawn from a `random.Random`. Hypothesis supplies one whose choices it controls and shrinks;
a campaign supplies a seeded one.
"""

from collections.abc import Mapping, Sequence
from random import Random

from fuzzcall.families.format import Format
from fuzzcall.families.layout import lay_out
from fuzzcall.families.syntax import Shape, Syntax
from fuzzcall.strategies.deviations import draw_edit
from fuzzcall.strategies.payloads import pick
from fuzzcall.strategies.rewrite import is_valid, message_of, plain_schema, with_message, with_request
from fuzzcall.strategies.toolbox import Toolbox, shipped_toolboxes
from fuzzcall.strategies.twists import TWISTS, Draw
from fuzzcall.values.case import Call, Case, Message, RenderedCase, Request, Tool
from fuzzcall.values.errors import DiscardError

EDITED_SHARE = 0.2
_SHIPPED_TOOLS_SHARE = 0.04
_ORDER = {name: position for position, name in enumerate(TWISTS)}
_BEFORE_AN_EDIT = (
    "parallel_calls",
    "reasoning",
    "content",
    "answer",
    "thinking",
    "literal",
    "container",
    "code",
)

WEIGHTS = {name: twist.weight for name, twist in TWISTS.items()}

PLAIN = RenderedCase(
    request=Request(tools=(Tool(name="f", parameters=plain_schema([{"a": "x"}])),)),
    message=Message(calls=(Call(name="f", arguments={"a": "x"}),)),
)


def _start(rng: Random, toolbox: Toolbox | None) -> Case:
    if toolbox is None:
        return PLAIN
    name = rng.choice(list(toolbox.arguments))
    call = Call(name=name, arguments=rng.choice(toolbox.arguments[name]))
    return RenderedCase(request=Request(tools=toolbox.tools), message=Message(calls=(call,)))


def fit(rng: Random, case: Case, shapes: Sequence[Shape]) -> Case:
    """The nearest case whose parts the format can carry together."""
    message = message_of(case)
    wanted = Shape.of(case.request, message)
    if wanted in shapes:
        return case

    def distance(shape: Shape) -> int:
        return (
            8 * (shape.calls > wanted.calls)
            + 2 * abs(shape.calls - wanted.calls)
            + 3 * (shape.content != wanted.content)
            + 2 * (shape.reasoning != wanted.reasoning)
            + (shape.thinking != wanted.thinking)
        )

    nearest = min(map(distance, shapes))
    shape = rng.choice([shape for shape in shapes if distance(shape) <= nearest])
    case = with_message(
        case,
        reasoning=(message.reasoning or pick(rng, "prose")) if shape.reasoning else "",
        content=(message.content or pick(rng, "prose")) if shape.content else "",
        calls=message.calls if shape.calls == 2 else message.calls[: shape.calls],
    )
    return with_request(case, thinking=shape.thinking)


def _twisted(draw: Draw, case: Case, names: Sequence[str], shapes: Sequence[Shape]) -> Case:
    solo = [name for name in names if TWISTS[name].solo]
    for name in solo[:1] or sorted(names, key=_ORDER.__getitem__):
        case = TWISTS[name].change(draw, case)
    case = fit(draw.rng, case, shapes)
    if not is_valid(case):
        raise DiscardError("the arguments do not fit their schema")
    return case


def draw_case(
    rng: Random,
    syntax: Syntax,
    shapes: Sequence[Shape],
    toolbox: Toolbox | None = None,
    weights: Mapping[str, float] = WEIGHTS,
    parent: Case | None = None,
) -> Case:
    """A case with well-formed output: a new one, or `parent` with one more twist."""
    if toolbox is None and parent is None and rng.random() < _SHIPPED_TOOLS_SHARE:
        toolbox = rng.choice(shipped_toolboxes())
    count = 1 if parent else rng.choice((1, 2, 3, 3, 4, 5))
    names = rng.choices(list(weights), list(weights.values()), k=count)
    return _twisted(Draw(rng, syntax, toolbox), parent or _start(rng, toolbox), names, shapes)


def draw_edited_case(
    rng: Random, format: Format, syntax: Syntax, shapes: Sequence[Shape], toolbox: Toolbox | None = None
) -> Case:
    """A case with one deviation, and little else that could be blamed."""
    names = rng.choices(_BEFORE_AN_EDIT, k=rng.choice((0, 1, 1, 2)))
    case = _twisted(Draw(rng, syntax, toolbox), _start(rng, toolbox), names, shapes)
    edit = draw_edit(rng, lay_out(format, case.request, message_of(case)), syntax)
    return case.but(edits=(edit,)) if edit else case


def long_cases(rng: Random, shapes: Sequence[Shape], words: int) -> list[Case]:
    """One long value, answer and reasoning each: the top rungs of the ladder that times a parser."""
    text = " ".join(["a", "word"] * (words // 2))
    cases = [
        with_message(PLAIN, calls=(Call(name="f", arguments={"a": text}),)),
        with_message(PLAIN, calls=(), content=text),
        with_message(PLAIN, reasoning=text),
    ]
    return [fitted for case in cases if text in repr(fitted := fit(rng, case, shapes))]
