"""What reading a response takes in every API."""

from collections.abc import Iterable
from typing import Any

from fuzzcall.values.base import JsonObject
from fuzzcall.values.exchange import Response
from fuzzcall.values.reply import ProtocolFault, Reply

NO_PARAMETERS = {"type": "object", "properties": {}}


class Faults(dict[ProtocolFault, str]):
    """Each way in which a response breaks its API's rules, with the first place where it does."""

    def note(self, fault: ProtocolFault, where: str = "") -> None:
        self.setdefault(fault, where)

    def require(self, holder: JsonObject, *fields: str) -> None:
        for field in fields:
            if holder.get(field) is None:
                self.note("missing_field", f"{holder.get('type')} has no {field}")

    def require_distinct(self, call_ids: list[str]) -> None:
        if len(set(call_ids) - {""}) < len(call_ids):
            self.note("call_id")


def objects(value: Any) -> list[JsonObject]:
    """The objects in what should be a list of them. An engine may send anything."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def joined(parts: Iterable[JsonObject], field: str) -> str:
    return "".join(str(part.get(field) or "") for part in parts)


def reply_of(response: Response, faults: Faults, **parts: Any) -> Reply:
    if response.outcome != "answered":
        faults = Faults()  # A stream that ends in an error cannot keep to the rules.
    return Reply(
        outcome=response.outcome,
        faults=tuple(sorted(faults)),
        notes={fault: where for fault, where in faults.items() if where},
        error=response.error,
        site=response.site,
        by_accident=response.by_accident,
        forbidden_at=response.forbidden_at,
        **parts,
    )
