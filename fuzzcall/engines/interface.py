"""What the rest of fuzzcall knows of an engine."""

from typing import Protocol

from fuzzcall.families.format import Format
from fuzzcall.values.base import Value
from fuzzcall.values.exchange import Api, Job, Response


class Parsers(Value):
    """A choice of parsers, named as the engine's own flags name them."""

    tool: str | None = None
    reasoning: str | None = None


class Registry(Value):
    """Every parser that an engine registers."""

    tool: tuple[str, ...] = ()
    reasoning: tuple[str, ...] = ()
    model_types: tuple[str, ...] = ()
    """For an engine that picks its parser by the model's type, the types that have one."""
    fallback: str | None = None
    """The tool parser for a format whose profile names none."""
    always_guided: bool = False
    """Whether no setting lets a model write a call that the engine's grammar forbids."""
    grammars: bool = False
    """Whether it takes `strict` and forced choices for constraints, and a guided job meets its grammars."""
    apis: tuple[Api, ...] = ("chat",)


class Endpoint(Protocol):
    """An engine's handlers, set up for one format."""

    @property
    def parsers(self) -> Parsers:
        """The parsers in use. An engine that picks its own reports what it picked."""

    def run(self, job: Job) -> Response:
        """Answer one job. After a hang or a death the next job finds a fresh worker.

        Raises HarnessError when the fault is fuzzcall's own.
        """


class Engine(Protocol):
    @property
    def name(self) -> str:
        """Such as `vllm`, with no version."""

    @property
    def version(self) -> str: ...

    @property
    def groups_tokens(self) -> bool:
        """Whether the real server can put several tokens in one delta."""

    @property
    def traces(self) -> bool:
        """Whether `Job.trace` yields arcs."""

    def registry(self) -> Registry: ...

    def open(self, format: Format, parsers: Parsers) -> Endpoint:
        """Set up a format, once. `parsers` holds the user's overrides of the profile's choice.

        Raises UnsupportedError when the engine has no parser for it.
        """

    def source_line(self, file: str, line: int) -> str:
        """The text of a line that an arc names."""

    def reset(self) -> None:
        """Forget every earlier request, cheaply. Endpoints stay usable."""

    def close(self) -> None: ...
