"""A finding's id and title. They come from its shrunk case, and from neither the seed nor the version."""

import hashlib
import re
from typing import NamedTuple

from fuzzcall.strategies.feature import Subject
from fuzzcall.strategies.features import FEATURES
from fuzzcall.triage.failure import Failure
from fuzzcall.values.verdict import SYMPTOMS

HANDLER = "handler"
_OF_REASONING = {"broken_reasoning_marker", "reasoning_marker_in_arguments"}
_OF_SCHEMAS = {"schema_reference", "schema_union", "untyped_schema"}


class Identity(NamedTuple):
    id: str
    parser: str
    trigger: tuple[str, ...]
    title: str


def _telling(trigger: tuple[str, ...]) -> tuple[str, ...]:
    tiers = {FEATURES[name].tier for name in trigger}
    if "sharp" in tiers:
        return tuple(name for name in trigger if FEATURES[name].tier == "sharp")[:1]
    if schema := tuple(name for name in trigger if name in _OF_SCHEMAS):
        return schema[:1]  # Any value that is not a string shows that the schema went unread.
    if tiers & {"delivery", "detail"}:
        return tuple(name for name in trigger if FEATURES[name].tier != "structure")
    return trigger


def _parser(failure: Failure, trigger: tuple[str, ...]) -> str:
    setup, verdict = failure.target.setup, failure.verdict
    if verdict.area == "finish":
        return HANDLER
    in_reasoning = verdict.area == "text" and ("reasoning" in trigger or verdict.symptom == "moved_text")
    edited = {edit.marker for edit in failure.case.edits} & failure.trial.output.syntax.reasoning_markers
    if setup.reasoning_parser and (in_reasoning or edited or _OF_REASONING & set(trigger)):
        return setup.reasoning_parser
    return setup.tool_parser or setup.reasoning_parser or setup.family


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
    verdict, parser, telling = failure.verdict, _parser(failure, trigger), _telling(trigger)
    sharp = bool(telling) and FEATURES[telling[0]].tier == "sharp"
    if verdict.excuse:
        telling, effect = (), verdict.excuse
    elif parser == HANDLER:
        telling, effect = tuple(name for name in telling if FEATURES[name].tier == "delivery"), "finish"
    elif verdict.area == "time":
        effect = "slow" if verdict.symptom == "superlinear" else "fatal"
    else:
        # A sharp feature derails a parser in many ways, and all of them are one cause.
        effect = "" if sharp and not failure.case.raw else f"{verdict.area} {verdict.site}"
    engine = failure.target.setup.engine
    digest = hashlib.sha256(repr((engine, parser, verdict.class_, telling, effect, distinction)).encode())
    words = f"{engine[:20]}-{parser[:24]}-{telling[0] if telling else verdict.area}"
    slug = re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-")
    return Identity(f"{slug}-{digest.hexdigest()[:6]}", parser, telling, _title(failure, trigger))
