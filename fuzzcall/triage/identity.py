"""A finding's id and title. They come from its shrunk case, and from neither the seed nor the version."""

import hashlib
import re
from typing import NamedTuple, get_args

from fuzzcall.strategies.feature import Subject, Tier
from fuzzcall.strategies.features import FEATURES
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.shared_code import Role, owner
from fuzzcall.values.verdict import SYMPTOMS

HANDLER = "handler"
_OF_REASONING = {"broken_reasoning_marker", "reasoning_marker_in_arguments"}
_VAGUE = ("punctuation", "container", "number", "other_tools")
"""Most often these only carry another feature."""


class Identity(NamedTuple):
    id: str
    parser: str
    title: str


def _telling(trigger: tuple[str, ...]) -> str:
    """The one feature that says most about the cause. The others vary with the case that hit it first."""
    tiers = get_args(Tier)
    return min(trigger, key=lambda name: (tiers.index(FEATURES[name].tier), name in _VAGUE), default="")


def _parser(failure: Failure, trigger: tuple[str, ...]) -> tuple[Role, str]:
    setup, verdict = failure.target.setup, failure.verdict
    # It is the handler that holds text back for a stop string, and so parts it from its tokens.
    if verdict.area == "finish" or _telling(trigger) == "stop_string":
        return "tool", HANDLER
    syntax, case = failure.trial.output.syntax, failure.case
    leaked = set(syntax.markers_in(failure.trial.replies[verdict.mode].content))
    in_reasoning = verdict.area == "text" and (
        "reasoning" in trigger or verdict.symptom == "moved_text" or leaked & syntax.reasoning_markers
    )
    edited = {edit.marker for edit in case.edits} & syntax.reasoning_markers
    if setup.reasoning_parser and (in_reasoning or edited or _OF_REASONING & set(trigger)):
        return "reasoning", setup.reasoning_parser
    return "tool", setup.tool_parser or setup.reasoning_parser or setup.family


def _title(failure: Failure, trigger: tuple[str, ...]) -> str:
    subject = Subject(failure.case, failure.trial.output.syntax)
    phrases = [FEATURES[name].phrase.format(f"`{FEATURES[name].present(subject)}`") for name in trigger]
    if failure.case.raw:
        phrases = ["output that the template would not write"]
    first, *rest = phrases or ["a plain call" if subject.message.calls else "a plain answer"]
    beside = f", with {' and '.join(rest)}," if rest else ""
    return f"{first}{beside} {SYMPTOMS[failure.verdict.symptom].effect}"


def identify(failure: Failure, trigger: tuple[str, ...], distinction: str = "") -> Identity:
    """`distinction` keeps apart failures that features cannot describe."""
    verdict, feature, (role, parser) = failure.verdict, _telling(trigger), _parser(failure, trigger)
    tier = FEATURES[feature].tier if feature else None
    if verdict.excuse:
        feature, effect = "", verdict.excuse
    elif verdict.area == "finish":
        feature, effect = feature if tier == "delivery" else "", "finish"
    elif verdict.area == "time":
        effect = "slow" if verdict.symptom == "superlinear" else "fatal"
    else:
        # A sharp feature derails a parser in many ways, and all of them are one cause.
        effect = "" if tier == "sharp" and not failure.case.raw else f"{verdict.area} {verdict.site}"
    engine = failure.target.setup.engine
    code = owner(engine, role, parser, feature)
    digest = hashlib.sha256(repr((engine, code, verdict.class_, feature, effect, distinction)).encode())
    words = f"{engine[:20]}-{code[:24]}-{feature or verdict.area}"
    slug = re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-")
    return Identity(f"{slug}-{digest.hexdigest()[:6]}", parser, _title(failure, trigger))
