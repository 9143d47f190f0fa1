"""What every check is given."""

from dataclasses import dataclass
from functools import cached_property

from fuzzcall.families.output import Output
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Case, Message


@dataclass(frozen=True)
class Evidence:
    """A case with its output."""

    case: Case
    output: Output

    @cached_property
    def cut(self) -> bool:
        return self.output.is_cut(self.case.delivery)

    @cached_property
    def expected(self) -> Message | None:
        return self.output.expected(self.case.delivery)

    @property
    def exact(self) -> bool:
        """Whether there is just one right reply."""
        return self.output.well_formed and not self.cut

    def schema_of(self, name: str) -> JsonObject | None:
        return next((tool.parameters for tool in self.case.request.tools if tool.name == name), None)
