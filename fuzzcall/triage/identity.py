"""A finding's id and title. They come from its shrunk case, and from neither the seed nor the version."""

import hashlib
import re
from typing import NamedTuple, get_args

from fuzzcall.strategies.agent_features import API_FEATURES
from fuzzcall.strategies.feature import Subject, Tier
from fuzzcall.strategies.features import FEATURES
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.shared_code import Role, owner
from fuzzcall.values.case import RawCase, RenderedCase
from fuzzcall.values.verdict import APART, SYMPTOMS

HANDLER = "handler"
_OF_REASONING = {"broken_reasoning_marker", "reasoning_marker_in_arguments"}
_VAGUE = ("punctuation", "container", "number", "other_tools")
"""Most often these only carry another feature."""
_IMPLIES = {"odd_number": "number", "empty_container": "container", "many_calls": "parallel_calls"}
_ROUTES = {feature.name: feature.phrase for feature in API_FEATURES}
_TOOL_KINDS = ("namespace", "custom_tool")
_UNMATCHED_ARGUMENT = ("broken_argument_opener", "broken_argument_closer")


class Identity(NamedTuple):
    id: str
    parser: str
    title: str


def _telling(failure: Failure, trigger: tuple[str, ...]) -> str:
    """The one feature that says most about the cause. The others vary with the case that hit it first."""
    tiers = get_args(Tier)
    name = min(trigger, key=lambda name: (tiers.index(FEATURES[name].tier), name in _VAGUE), default="")
    if name == "odd_name" and "other_tools" in trigger and failure.verdict.symptom == "wrong_name":
        return "other_tools"  # One name begins another, however they are spelt.
    # Text that is held back arrives with the next marker, as it does in a delta of several tokens.
    held_prefix = name == "partial_marker_in_text" and "content_beside_call" in trigger
    held_character = name.startswith("non_ascii") and "\ufffd" in failure.trial.output.text
    grouped = held_prefix or held_character or name == "stop_with_last"
    return "grouped_tokens" if failure.verdict.mode == "stream" and grouped else name


def _parser(failure: Failure, trigger: tuple[str, ...], telling: str) -> tuple[Role, str]:
    setup, verdict = failure.target.setup, failure.verdict
    # It is the handler that holds text back for a stop string, and so parts it from its tokens.
    if verdict.area == "finish" or telling == "stop_string":
        return "tool", HANDLER
    syntax, case = failure.trial.output.syntax, failure.case
    reply = failure.trial.replies[verdict.mode]
    leaked = set(syntax.markers_in(f"{reply.reasoning} {reply.content}"))
    swallowed = verdict.symptom == "lost_call" and syntax.call_openers & set(
        syntax.markers_in(reply.reasoning)
    )
    in_reasoning = verdict.area == "text" and (
        "reasoning" in trigger or verdict.symptom == "moved_text" or leaked & syntax.reasoning_markers
    )
    slow_to_reason = verdict.symptom == "superlinear" and {"reasoning", "long_text"} <= set(trigger)
    edited = {edit.marker for edit in case.edits} & syntax.reasoning_markers
    if setup.reasoning_parser and (
        in_reasoning or slow_to_reason or swallowed or edited or _OF_REASONING & set(trigger)
    ):
        return "reasoning", setup.reasoning_parser
    return "tool", setup.tool_parser or setup.reasoning_parser or setup.family


def _telling_turn(failure: Failure) -> str:
    """What a shrunk case still needs of the conversation that it came with."""
    roles = [turn.role for turn in failure.case.request.messages]
    if roles[-1:] == ["tool"]:
        return "a tool's result"
    return "a system turn" if {"system", "developer"} & set(roles) else "these messages" if roles else ""


def _title(failure: Failure, trigger: tuple[str, ...]) -> str:
    subject = Subject(failure.case, failure.trial.output.syntax)
    implied = {_IMPLIES.get(name) for name in trigger}
    phrases = [FEATURES[name].describe(subject) for name in trigger if name not in {*implied, *_ROUTES}]
    if isinstance(failure.case, RawCase):
        phrases = ["output that the template would not write"]
    first, *rest = phrases or ["a plain call" if subject.message.calls else "a plain answer"]
    beside = f", with {' and '.join(rest)}," if rest else ""
    if (turn := _telling_turn(failure)) and not {"after_result", "system_message"} & set(trigger):
        beside = f"{beside.rstrip(',')}, after {turn},"
    route = "".join(f"through {_ROUTES[name]}, " for name in trigger if name in _ROUTES)
    return f"{route}{first}{beside} {SYMPTOMS[failure.verdict.symptom].effect}"


def _id(failure: Failure, code: str, feature: str, effect: str, distinction: str) -> str:
    engine, verdict = failure.target.setup.engine, failure.verdict
    digest = hashlib.sha256(repr((engine, code, verdict.class_, feature, effect, distinction)).encode())
    words = f"{engine[:20]}-{code[:24]}-{feature or verdict.area}"
    return f"{re.sub(r'[^a-z0-9]+', '-', words.lower()).strip('-')}-{digest.hexdigest()[:6]}"


def _of_handler(failure: Failure, trigger: tuple[str, ...], distinction: str) -> Identity:
    """For a fault in an API's handler, a prompt or a grammar. Every format shares those."""
    verdict, api, setup = failure.verdict, failure.case.request.api, failure.target.setup
    code = api if api != "chat" else "grammar" if verdict.area == "grammar" else HANDLER
    rest = tuple(name for name in trigger if name not in _ROUTES)
    if verdict.symptom == "grammar_rejects" and not verdict.excuse:
        feature = _telling(failure, tuple(name for name in rest if FEATURES[name].tier != "delivery"))
        if not feature or FEATURES[feature].tier == "structure" or feature == "no_arguments":
            code = f"{code}-{setup.tool_parser or setup.family}"  # Only the markup is a parser's own.
        effect = verdict.symptom
    elif verdict.area in APART or verdict.area in ("protocol", "finish"):
        kind = next((name for name in rest if name in _TOOL_KINDS), "")
        feature, effect = verdict.symptom, kind + verdict.excuse
    else:
        # A deviation or a quoted marker is only one of many ways to make a parser hand over something odd.
        feature = _telling(failure, tuple(name for name in rest if FEATURES[name].tier == "delivery"))
        feature, effect = "" if verdict.site else feature, verdict.excuse or f"{verdict.area} {verdict.site}"
    return Identity(_id(failure, code, feature, effect, distinction), code, _title(failure, trigger))


def identify(failure: Failure, trigger: tuple[str, ...], distinction: str = "") -> Identity:
    """`distinction` keeps apart failures that features cannot describe."""
    if failure.verdict.area in APART or failure.case.request.api != "chat":
        return _of_handler(failure, trigger, distinction)
    verdict, feature = failure.verdict, _telling(failure, trigger)
    role, parser = _parser(failure, trigger, feature)
    tier = FEATURES[feature].tier if feature else None
    engine = failure.target.setup.engine
    handled = "" if verdict.excuse or verdict.area == "finish" else feature
    code = owner(engine, role, parser, handled, of_time=verdict.area == "time")
    if verdict.excuse:
        feature, effect = "", verdict.excuse
    elif verdict.area == "finish":
        feature, effect = feature if tier == "delivery" else "", "finish"
    elif verdict.area == "time":
        feature = code.features[0] if code.one_fault else feature
        effect = "slow" if verdict.symptom == "superlinear" else "fatal"
    elif code.one_fault:
        feature, effect = code.features[0], ""
    elif verdict.area == "history":
        # The site is that of whichever template or validator turns the reply down.
        effect = "history"
    else:
        # A sharp feature derails a parser in many ways, and all of them are one cause.
        effect = (
            ""
            if tier == "sharp" and isinstance(failure.case, RenderedCase)
            else f"{verdict.area} {verdict.site}"
        )
    separate_tags = len(failure.trial.output.syntax.argument_openers) > 1
    if feature in _UNMATCHED_ARGUMENT and separate_tags and not code.one_fault:
        # A key and a value with tags of their own are read by one pattern, which any missing tag defeats.
        feature = "broken_argument"
    distinction += _telling_turn(failure)
    return Identity(_id(failure, code.name, feature, effect, distinction), parser, _title(failure, trigger))
