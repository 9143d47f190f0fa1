"""What every check is given."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from fuzzcall.families.output import Output
from fuzzcall.families.syntax import Shape
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Call, Case, Message, Request
from fuzzcall.values.errors import DiscardError, UnsupportedError
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Mode


@dataclass(frozen=True)
class Evidence:
    """A case with its output."""

    case: Case
    output: Output

    @cached_property
    def cut(self) -> bool:
        return self.output.is_cut(self.case.delivery)

    @cached_property
    def text(self) -> str:
        """As much of the output as arrived."""
        output = self.output
        arrived = output.arrived(self.case.delivery)
        return output.text[: output.ends[arrived - 1]] if arrived < len(output.ids) else output.text

    @cached_property
    def expected(self) -> Message | None:
        return self.output.expected(self.case.delivery)

    @cached_property
    def deviates(self) -> bool:
        """Whether the model left its template, or called a tool when none was on offer."""
        message = self.output.message
        return not self.output.well_formed or bool(
            message and message.calls and not self.case.request.allows_calls
        )

    @property
    def exact(self) -> bool:
        """Whether there is just one right reply."""
        return not self.deviates and not self.cut

    @property
    def spells_quoted_markers(self) -> bool:
        """Whether a marker in a payload has other tokens than the same marker in the markup."""
        spelt = self.case.delivery.markers_as_text or self.output.format.spells_quoted_markers
        return spelt and self.output.well_formed

    def schema_of(self, name: str) -> JsonObject | None:
        return next((tool.parameters for tool in self.case.request.tools if tool.name == name), None)

    def render(self, message: Message) -> str | None:
        """What the template writes for another answer to this request. None if it cannot."""
        try:
            return self.output.format.render(self.case.request, message)[0]
        except (DiscardError, UnsupportedError):
            return None

    def render_call(self, call: Call) -> str | None:
        """One call's text, from its name on."""
        syntax = self.output.syntax
        shape: Shape | None = next((shape for shape in syntax.shapes if shape.calls == 1), None)
        if shape is None:
            return None
        request, message = shape.example()
        try:
            text = self.output.format.render(request, message.but(calls=(call,)))[0]
        except DiscardError:
            return None
        return text[text.find(call.name, text.find(syntax.call_head) + len(syntax.call_head)) :]


class Seen(NamedTuple):
    """A symptom, with words on where it shows."""

    symptom: str
    detail: str = ""


class Asker(Protocol):
    """Makes the further requests that some checks need, on the same output."""

    @property
    def has_grammars(self) -> bool: ...

    def about(self, evidence: Evidence) -> "Asker":
        """The same for another output."""

    def again(self, case: Case, mode: Mode) -> list[Reply]:
        """The choices for the case with other settings or another delivery."""

    def next_turn(self, mode: Mode, results: list[str]) -> tuple[Reply, str | None]:
        """The answer to a request that holds this mode's reply as history, and that request's prompt.

        Raises DiscardError if the template cannot take it.
        """

    def prompt(self, request: Request) -> str | None:
        """None if the engine does not show it."""

    def sdk_error(self) -> str:
        """What the API's official SDK raises on the stream."""

    def grows_too_fast(self, mode: Mode) -> bool: ...


@dataclass(frozen=True)
class Observation:
    """What came back in one mode."""

    evidence: Evidence
    mode: Mode
    choices: list[Reply]
    unstreamed: Reply | None
    """For a stream, the same output's unstreamed reply, if that was asked for."""
    ask: Asker | None
    """None when the replies are stored ones."""

    @property
    def reply(self) -> Reply:
        return self.choices[0]
