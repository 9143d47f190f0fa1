"""The event grammar of a Responses stream."""

from dataclasses import dataclass, field

from fuzzcall.apis.reading import Faults, joined, objects
from fuzzcall.values.base import JsonObject

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_ARGUMENTS = {"function_call": "arguments", "custom_tool_call": "input"}


def is_call(item: JsonObject) -> bool:
    return item.get("type") in _ARGUMENTS


def text_of(item: JsonObject) -> str:
    """What an item's deltas add up to."""
    if is_call(item):
        return str(item.get(_ARGUMENTS[item["type"]]) or "")
    return joined(objects(item.get("content")) or objects(item.get("summary")), "text")


@dataclass
class _Item:
    index: object
    added: JsonObject
    deltas: dict[str, str] = field(default_factory=dict)
    """By the events' type, because reasoning may come as both a text and a summary."""
    done: JsonObject | None = None


class Stream:
    def __init__(self, events: list[JsonObject], faults: Faults) -> None:
        self._faults = faults
        self._items: list[_Item] = []
        for event in events:
            self._add(event)
        for event in events:
            faults.require(event, "sequence_number")
        first, last = (events[0], events[-1]) if events else ({}, {})
        self.final: JsonObject = (last.get("type") in _LAST_EVENTS and last.get("response")) or {}
        if first.get("type") != "response.created" or not self.final:
            faults.note("event_order", "the stream does not run from response.created to a final response")
        elif (first.get("response") or {}).get("id") != self.final.get("id"):
            faults.note("event_ids", "the response's id changes")
        numbers = [number for event in events if isinstance(number := event.get("sequence_number"), int)]
        if numbers != sorted(set(numbers)):
            faults.note("event_order", "sequence_number does not rise")
        if any(item.done is None for item in self._items) and self.final.get("status") == "completed":
            faults.note("event_order", "an item is added and never done")

    @property
    def items(self) -> list[JsonObject]:
        """As agents read them: from `output_item.done`, or else from the final response."""
        done = [item.done for item in self._items if item.done is not None]
        return done if done and len(done) == len(self._items) else objects(self.final.get("output")) or done

    def _add(self, event: JsonObject) -> None:
        kind, faults = str(event.get("type")), self._faults
        if kind.startswith("response.") and kind.count(".") == 2:
            faults.require(event, "output_index", "item" if "output_item" in kind else "item_id")
            if kind == "response.output_item.added":
                self._begin(event.get("output_index"), event.get("item") or {})
            elif item := self._item_of(event, kind):
                if kind == "response.output_item.done":
                    self._end(item, event.get("item") or {})
                elif kind.endswith(".delta"):
                    item.deltas[kind] = item.deltas.get(kind, "") + str(event.get("delta") or "")

    def _begin(self, index: object, added: JsonObject) -> None:
        if index not in (None, len(self._items)):
            self._faults.note("event_index", f"item number {len(self._items)} has the output_index {index}")
        self._items.append(_Item(index, added))

    def _item_of(self, event: JsonObject, kind: str) -> _Item | None:
        named, index = event.get("item_id") or (event.get("item") or {}).get("id"), event.get("output_index")
        unfinished = [item for item in reversed(self._items) if item.done is None]
        by_id = [item for item in unfinished if item.added.get("id") == named]
        by_index = [item for item in unfinished if index is None or item.index == index]
        if both := [item for item in by_id if item in by_index]:
            return both[0]
        if by_id:
            self._faults.note("event_index", f"{kind} has another output_index than its item")
        elif by_index:
            self._faults.note("event_ids", f"{kind} has another id than its item")
        else:
            self._faults.note("event_order", f"{kind} is for an item that is not open")
        if not (by_id or by_index) and kind == "response.output_item.done":
            self._items.append(unannounced := _Item(index, event.get("item") or {}))
            return unannounced
        return next(iter(by_id or by_index), None)

    def _end(self, item: _Item, done: JsonObject) -> None:
        item.done = done
        for name in ("type", "call_id"):
            if item.added.get(name) != done.get(name):
                self._faults.note("event_ids", f"an item's {name} changes between added and done")
        sums = [(text_of(item.added) + text).strip() for text in item.deltas.values() or [""]]
        if text_of(done).strip() not in sums:
            self._faults.note("deltas_differ", f"the deltas of a {done.get('type')} item are not its text")
