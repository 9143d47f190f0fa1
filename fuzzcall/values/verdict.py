"""A verdict: one way in which a reply is wrong, and whose fault that is."""

from typing import Literal, NamedTuple

from fuzzcall.values.base import Value

Class = Literal["bug", "robustness", "policy", "format"]
FAILING: frozenset[Class] = frozenset({"bug", "robustness"})

Mode = Literal["whole", "stream"]

Area = Literal[
    "time",
    "exception",
    "call",
    "text",
    "protocol",
    "finish",
    "history",
    "interference",
    "events",
    "fields",
    "prompt",
    "grammar",
]
"""Symptoms in one area are often faces of one cause, so shrinking may move between them."""
APART: frozenset[Area] = frozenset({"events", "fields", "prompt", "grammar"})
"""No parser decides these. They are followed beside whatever else is wrong, and one symptom at a time."""


class Symptom(NamedTuple):
    area: Area
    effect: str
    """Ends a finding's title."""


# Most harmful first: a hang, a wrong call that looks valid, a lost call, leaked text.
SYMPTOMS = {
    "hang": Symptom("time", "hangs the parser"),
    "memory": Symptom("time", "exhausts the engine's memory"),
    "died": Symptom("time", "kills the engine's process"),
    "superlinear": Symptom("time", "takes time that grows faster than its length"),
    "wrong_name": Symptom("call", "comes back under the wrong tool name"),
    "wrong_value": Symptom("call", "changes an argument's value"),
    "wrong_type": Symptom("call", "changes an argument's type"),
    "wrong_keys": Symptom("call", "loses or renames an argument"),
    "closed_cut_call": Symptom("call", "returns a call that was cut off as if it were whole"),
    "extra_call": Symptom("call", "yields a call that was never made"),
    "call_order": Symptom("call", "reorders the calls"),
    "invalid_arguments": Symptom("call", "yields arguments that are not a JSON object"),
    "lost_call": Symptom("call", "loses a call"),
    "empty_turn": Symptom("call", "yields a silently empty turn"),
    "raised": Symptom("exception", "makes the engine raise"),
    "not_served": Symptom("exception", "is no longer served"),
    "calls_disagree": Symptom("call", "gives other calls streamed than whole"),
    "interference": Symptom("interference", "changes a reply that it has no bearing on"),
    "nameless_call": Symptom("protocol", "yields a call that has no name"),
    "call_index": Symptom("protocol", "streams call indices that are not 0 to n-1"),
    "call_id": Symptom("protocol", "leaves a call without an id of its own"),
    "name_repeated": Symptom("protocol", "streams a call's name more than once"),
    "id_repeated": Symptom("protocol", "streams a call's id more than once, which the SDK joins"),
    "wrong_item": Symptom("protocol", "comes back as a call to another kind of tool"),
    "event_index": Symptom("events", "streams indices that are reused, skipped or mixed up"),
    "event_order": Symptom("events", "streams events in an order that the API does not allow"),
    "event_ids": Symptom("events", "streams an id that does not stay the same"),
    "deltas_differ": Symptom("events", "streams deltas that do not add up to their item"),
    "final_differs": Symptom("events", "ends its stream with another turn than it streamed"),
    "sdk_raises": Symptom("events", "gives a stream on which the official SDK raises"),
    "missing_field": Symptom("fields", "comes back without a field that the API requires"),
    "cut_call_completed": Symptom("finish", "marks a call that was cut off as completed"),
    "finish_reason": Symptom("finish", "ends with the wrong finish reason"),
    "history_refused": Symptom("history", "yields a reply that the engine refuses as history"),
    "prompt_lacks_tool": Symptom("prompt", "leaves a tool out of the prompt"),
    "prompt_lacks_turn": Symptom("prompt", "leaves part of the conversation out of the prompt"),
    "prompt_lacks_reasoning": Symptom("prompt", "leaves earlier reasoning out of the prompt"),
    "prompt_changes_turn": Symptom("prompt", "puts an earlier turn into the prompt in another form"),
    "grammar_rejects": Symptom("grammar", "is valid, but the engine's grammar does not allow it"),
    "choice_unenforced": Symptom("grammar", "is not held to its `tool_choice`"),
    "schema_unenforced": Symptom("grammar", "is not held to its strict tools"),
    "grammar_restyles": Symptom("grammar", "must be written in another way to pass the engine's grammar"),
    "moved_text": Symptom("text", "mixes up reasoning and content"),
    "lost_text": Symptom("text", "loses text"),
    "leaked_markup": Symptom("text", "leaks markup into the text"),
    "wrong_text": Symptom("text", "changes the text"),
    "text_disagrees": Symptom("text", "gives other text streamed than whole"),
    "unfinished_call": Symptom("call", "returns a call that was cut off"),
    "edge_whitespace": Symptom("text", "changes whitespace at the edges of the text"),
}
_HARM = {name: rank for rank, name in enumerate(SYMPTOMS)}


class Verdict(Value):
    check: str
    symptom: str
    mode: Mode
    class_: Class = "bug"
    excuse: str = ""
    """Why the class is `format` or `policy`."""
    site: str = ""
    detail: str = ""
    """What the check saw that the reply does not show, such as the token that a grammar rejects."""

    @property
    def area(self) -> Area:
        return SYMPTOMS[self.symptom].area

    @property
    def compares_modes(self) -> bool:
        """Whether it says only that two replies differ, and not which is wrong."""
        return self.check in ("stream_equals_nonstream", "split_invariance")

    def same_way(self, other: "Verdict") -> bool:
        """Whether a client meets the same failure in both."""
        # A hang is caught wherever its loop happens to be, and a server does not say where it raised.
        same_site = self.area == "time" or self.site == other.site or not (self.site and other.site)
        return same_site and (self.symptom, self.mode) == (other.symptom, other.mode)

    @property
    def rank(self) -> int:
        """Lower is more harmful."""
        return _HARM[self.symptom]
