"""A verdict: one way in which a reply is wrong, and whose fault that is."""

from typing import Literal, NamedTuple

from fuzzcall.values.base import Value

Class = Literal["bug", "robustness", "policy", "format"]
FAILING: frozenset[Class] = frozenset({"bug", "robustness"})

Mode = Literal["whole", "stream"]

Area = Literal["time", "exception", "call", "text", "protocol", "finish", "history", "interference"]
"""Symptoms in one area are often faces of one cause, so shrinking may move between them."""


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
    "finish_reason": Symptom("finish", "ends with the wrong finish reason"),
    "history_refused": Symptom("history", "yields a reply that the engine refuses as history"),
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
