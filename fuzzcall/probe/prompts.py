"""Prompts whose right answer is known, written from tools and valid arguments for them."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from fuzzcall.families.conversation import wire_turn
from fuzzcall.families.profile import Dialect
from fuzzcall.probe.result import Bucket
from fuzzcall.strategies.toolbox import Toolbox
from fuzzcall.values.arguments import descendants, keys_in
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Call, Message, Tool

LARGE_BYTES = 200_000

_DRAWS_PER_PROMPT = 30
_OPENINGS = ("Please do this now.", "I need one thing done.", "Here is a job for you.", "Go ahead with this.")
_DOUBLE_OPENINGS = ("Do both of these at once.", "I need two things done together.", "Here are two jobs.")
_QUESTIONS = (
    "What is {0} plus {1}?",
    "Which is larger, {0} or {1}?",
    "Spell out the number {0} in words.",
    "Is {0} even or odd?",
    "Wish me a happy birthday. I am turning {0}.",
)
_ERROR = {"error": "permission denied", "detail": "This is permanent. The same request will fail again."}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class Prompt:
    bucket: Bucket
    body: JsonObject
    """The request, less the model and the condition."""
    tools: tuple[Tool, ...]
    should_call: bool | None = None
    answered: Call | None = None
    """The call whose result ends the conversation."""

    @cached_property
    def id(self) -> str:
        return digest(self.body)[:12]

    def repeated(self) -> JsonObject:
        """The request after the model has made the answered call again, with the same result."""
        assert self.answered
        messages = self.body["messages"]
        return {**self.body, "messages": [*messages, *_exchange(self.answered, messages[-1]["content"], 1)]}


def _exchange(call: Call, result: str, earlier_calls: int = 0) -> list[JsonObject]:
    assistant, tool = wire_turn(Message(calls=(call,)), Dialect(), earlier_calls)
    return [assistant, {**tool, "content": result}]


def _sayable(arguments: JsonObject) -> bool:
    """Whether a person might ask for these values."""
    texts = [each for each in (*descendants(arguments), *keys_in(arguments)) if isinstance(each, str)]
    return all(text and text.isprintable() for text in texts)


@dataclass(frozen=True)
class _Writer:
    rng: Random
    box: Toolbox

    def one_call(self) -> Prompt | None:
        return self._prompt("one_call", self._request(self._call()), True)

    def two_calls(self) -> Prompt | None:
        first, second = self._call(), self._call()
        text = f"{self.rng.choice(_DOUBLE_OPENINGS)}\n1. {self._task(first)}\n2. {self._task(second)}"
        return None if first == second else self._prompt("two_calls", text, True)

    def no_call(self) -> Prompt | None:
        question = self.rng.choice(_QUESTIONS).format(*self.rng.sample(range(18, 100), 2))
        return self._prompt("no_call", f"{question} Answer from your own knowledge.", False)

    def missing_parameter(self) -> Prompt | None:
        call = self._call()
        if not (required := (self._tool(call).parameters or {}).get("required")):
            return None
        missing = self.rng.choice(required)
        rest = call.but(arguments={key: value for key, value in call.arguments.items() if key != missing})
        text = f"{self._request(rest)} I have a particular {missing} in mind, too."
        return self._prompt("missing_parameter", text, False)

    def recovery(self, bucket: Bucket, result: str) -> Prompt:
        call = self._call()
        body = self._prompt(bucket, self._request(call), None).body
        body["messages"] += _exchange(call, result)
        return Prompt(bucket, body, self.box.tools, answered=call)

    def _call(self) -> Call:
        name = self.rng.choice(list(self.box.arguments))
        drawn = self.box.arguments[name]
        return Call(name=name, arguments=self.rng.choice(list(filter(_sayable, drawn)) or drawn))

    def _tool(self, call: Call) -> Tool:
        return next(tool for tool in self.box.tools if tool.name == call.name)

    def _task(self, call: Call) -> str:
        # The description alone, where it tells the tools apart, so that the model has to find the name.
        purpose = self._tool(call).description.strip().partition("\n")[0]
        if not purpose or sum(tool.description.strip().startswith(purpose) for tool in self.box.tools) > 1:
            purpose = f"Use the tool {call.name}"
        values = (
            f" Set {key} to {json.dumps(value, ensure_ascii=False)}." for key, value in call.arguments.items()
        )
        return f"{purpose.rstrip('.')}.{''.join(values)}"

    def _request(self, call: Call) -> str:
        return f"{self.rng.choice(_OPENINGS)} {self._task(call)}"

    def _prompt(self, bucket: Bucket, text: str, should_call: bool | None) -> Prompt:
        body = {
            "messages": [{"role": "user", "content": text}],
            "tools": [tool.wire() for tool in self.box.tools],
        }
        return Prompt(bucket, body, self.box.tools, should_call)


def _large_result() -> str:
    line = "Entry {}: the operation completed and nothing further is needed for this item.\n"
    return "".join(map(line.format, range(LARGE_BYTES // len(line) + 1)))[:LARGE_BYTES]


def generate(toolboxes: Sequence[Toolbox], count: int, seed: int) -> list[Prompt]:
    """Up to `count` distinct prompts for each of the five buckets, the buckets taking turns."""
    rng = Random(seed)
    results: dict[Bucket, str] = {
        "after_error": json.dumps(_ERROR),
        "after_empty": "",
        "after_large": _large_result(),
    }
    prompts: dict[str, Prompt] = {}

    def drafts(write: Callable[[_Writer], Prompt | None]) -> Iterator[Prompt | None]:
        return (write(_Writer(rng, rng.choice(toolboxes))) for _ in range(_DRAWS_PER_PROMPT))

    for turn in range(count):
        result = list(results.items())[turn % len(results)]
        for write in (
            _Writer.one_call,
            _Writer.two_calls,
            _Writer.no_call,
            _Writer.missing_parameter,
            lambda writer, result=result: writer.recovery(*result),
        ):
            if prompt := next((each for each in drafts(write) if each and each.id not in prompts), None):
                prompts[prompt.id] = prompt
    return list(prompts.values())
