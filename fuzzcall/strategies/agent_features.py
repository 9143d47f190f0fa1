"""The features of an agent's request: its API, its conversation, and what it asks of a grammar."""

from collections.abc import Iterator

from fuzzcall.strategies.feature import Feature, Subject
from fuzzcall.strategies.rewrite import arguments_for, with_delivery, with_request
from fuzzcall.values.case import Case, Turn
from fuzzcall.values.exchange import Api
from fuzzcall.values.schemas import map_schemas


def _api(api: Api) -> Feature:
    return Feature(
        f"{api}_api",
        f"the {api.title()} API",
        "delivery",
        lambda subject: subject.request.api == api,
        lambda subject: [with_request(subject.case, api="chat")],
    )


def _tool_kind(name: str, phrase: str, field: str, plain: object) -> Feature:
    return Feature(
        name,
        phrase,
        "delivery",
        lambda subject: any(getattr(tool, field) for tool in subject.request.tools),
        lambda s: [with_request(s.case, tools=tuple(tool.but(**{field: plain}) for tool in s.request.tools))],
    )


def _keywords(name: str, phrase: str, *keywords: str) -> Feature:
    def removed(subject: Subject) -> Case:
        tools = (
            tool.but(
                parameters=map_schemas(tool.parameters, lambda s: {k: s[k] for k in s if k not in keywords})
            )
            for tool in subject.request.tools
        )
        return with_request(subject.case, tools=tuple(tools))

    def present(subject: Subject) -> bool:
        called = repr(
            [tool.parameters for tool in subject.request.tools if arguments_for(subject.case, tool)]
        )
        return any(f"'{keyword}':" in called for keyword in keywords) and removed(subject) != subject.case

    return Feature(name, phrase, "detail", present, lambda subject: [removed(subject)])


def _is_system(turn: Turn) -> bool:
    return turn.role in ("system", "developer")


def _with_turns(subject: Subject, turns: list[Turn]) -> Case:
    """One question is what a request with no messages asks."""
    return with_request(subject.case, messages=tuple(turns) if len(turns) > 1 else ())


def _without_system(subject: Subject) -> Iterator[Case]:
    yield _with_turns(subject, [turn for turn in subject.request.messages if not _is_system(turn)])


def _before_any_answer(subject: Subject) -> Iterator[Case]:
    roles = [turn.role for turn in subject.request.messages]
    yield _with_turns(subject, list(subject.request.messages[: [*roles, "assistant"].index("assistant")]))


API_FEATURES = (_api("messages"), _api("responses"))
"""They lead every trigger, so that a failure is first tried through chat."""

REQUEST_FEATURES = (
    _tool_kind("namespace", "a tool in a namespace", "namespace", ""),
    _tool_kind("custom_tool", "a custom tool", "custom", False),
    Feature(
        "after_result",
        "a turn after a tool's result",
        "delivery",
        lambda subject: (
            [turn.role for turn in subject.request.messages[-1:]] == ["tool"] and not subject.request.history
        ),
        _before_any_answer,
    ),
    Feature(
        "system_message",
        "a system message",
        "detail",
        lambda subject: any(map(_is_system, subject.request.messages)),
        _without_system,
    ),
    Feature(
        "strict",
        "a strict tool",
        "delivery",
        lambda subject: subject.request.strict,
        lambda subject: [with_request(subject.case, strict=False)],
    ),
    Feature(
        "default_grammar",
        "the default grammar",
        "delivery",
        lambda subject: subject.case.delivery.guided,
        lambda subject: [with_delivery(subject.case, guided=False)],
    ),
    _keywords("length_bound", "a bound on a length", "minLength", "maxLength", "minItems", "maxItems"),
    _keywords("pattern", "a `pattern`", "pattern"),
    _keywords(
        "numeric_range", "a numeric range", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"
    ),
)
