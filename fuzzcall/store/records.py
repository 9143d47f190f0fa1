"""A fixture record of CanIToolCall's spec 0.x, and fuzzcall's sidecar to it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field, StrictBool, field_validator, model_validator

from fuzzcall.values.base import JsonObject, Value
from fuzzcall.values.case import Call, Case, Message, Tool
from fuzzcall.values.finding import Aim

Accepted = Literal["no_tool_calls", "content_passthrough", "exception"]


class Sidecar(Value):
    """What the spec has no field for."""

    aim: Aim
    case: Case
    after: tuple[Case, ...] = ()


class Sidecars(Value):
    version: Literal[1] = 1
    fixtures: dict[str, Sidecar] = {}


def sidecar_of(file: Path) -> Path:
    return file.with_suffix(".sidecar.json")


class _Open(Value):
    """A later minor version of the spec may add fields."""

    model_config = ConfigDict(extra="ignore")


class _Function(_Open):
    name: str = Field(min_length=1)
    description: str | None = None
    parameters: JsonObject | None = None


class _Tool(_Open):
    function: _Function


class _Call(_Open):
    name: str
    arguments: JsonObject


class Expected(_Open):
    content: str | None
    reasoning_content: str | None
    tool_calls: tuple[_Call, ...]


class ExpectedError(_Open):
    accept: tuple[Accepted, ...] = Field(min_length=1)


class TokenizerPin(_Open):
    repo: str
    revision: str
    mode: str = "hf"


class Finish(_Open):
    reason: Literal["stop", "length"]
    token: str | None = None


class Record(_Open):
    spec_version: str
    id: str = Field(min_length=1)
    family: str
    models: tuple[str, ...] = Field(min_length=1)
    tools: tuple[_Tool, ...]
    raw_output: str
    output_token_ids: tuple[int, ...] | None = None
    tokenizer: TokenizerPin | None = None
    thinking: StrictBool | None = None
    expected: Expected | None = None
    expected_error: ExpectedError | None = None
    tags: tuple[str, ...]
    finish: Finish | None = None
    assumes: tuple[str, ...] = ()

    # The reader fills these in.
    where: str = ""
    sidecar: Sidecar | None = None
    markers: tuple[str, ...] = ()
    """From the folder's family.json."""

    @field_validator("spec_version")
    @classmethod
    def _known_major(cls, version: str) -> str:
        if version.partition(".")[0] != "0":
            raise ValueError(f"fuzzcall reads 0.x, not {version}")
        return version

    @model_validator(mode="after")
    def _one_expectation(self) -> Self:
        if (self.expected is None) == (self.expected_error is None):
            raise ValueError("a record has either expected or expected_error")
        return self

    @property
    def truncated(self) -> bool:
        if self.finish:
            return self.finish.reason == "length"
        return any(tag.strip().lower() == "truncated" for tag in self.tags)

    @property
    def offered(self) -> tuple[Tool, ...]:
        functions = (tool.function for tool in self.tools)
        return tuple(
            Tool(name=f.name, description=f.description or "", parameters=f.parameters) for f in functions
        )

    @property
    def message(self) -> Message | None:
        if (expected := self.expected) is None:
            return None
        return Message(
            reasoning=expected.reasoning_content or "",
            content=expected.content or "",
            calls=tuple(Call(name=call.name, arguments=call.arguments) for call in expected.tool_calls),
        )
